"""The noise of an estimate, from the same estimate made where there is no window."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.core.columns import Floats
from joulebyte.core.estimate import effective_dof

_FEWEST_SHIFTS, _MOST_SHIFTS, _MOST_VALUES = 16, 96, 1 << 14  # tuned, for speed
_MOST_CELLS = 1 << 17  # likewise
_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples fall in step with no period
_PRIOR_DOF = 8.0  # tuned: the weight of the windows' scatter against the placebos


class Residual:
    """What is left of the quiet zones after the fit of idle. It is zero in the spans."""

    def __init__(self, fit: IdleFit) -> None:
        origin_s, period_s = fit.train.cumulative.start_s, fit.train.period_s
        skipped = math.ceil((fit.bounds_s[0] - origin_s) / period_s - 1e-3)
        self._start_s, self._windows = origin_s + skipped * period_s, len(fit.train)
        duration_s = fit.bounds_s[-1] - fit.bounds_s[0]
        self._cell_s = period_s * math.ceil(duration_s / period_s / _MOST_CELLS)
        count = max(int(duration_s / self._cell_s), 1)
        times_s = self._start_s + self._cell_s * np.arange(count + 1)
        cells, zones = fit.quiet_cells(times_s)
        excess_j = np.zeros(count)
        excess_j[cells] = np.diff(fit.train.cumulative.at(times_s))[cells]
        excess_j[cells] -= fit.curve(times_s[cells] + self._cell_s / 2) * self._cell_s
        # The fit took up a part of the noise in the zones' means, which is put back.
        means_j = np.bincount(zones, excess_j[cells]) / np.maximum(np.bincount(zones), 1)
        excess_j[cells] += means_j[zones] * (max(1 - fit.fitted_share, 0.3) ** -0.5 - 1)
        # Scaled so that white noise has the variance that it would have with no span blanked.
        excess_j *= math.sqrt(count / max(len(cells), 1))
        self._quiet_s = len(cells) * self._cell_s
        self._totals_j = np.cumsum(np.concatenate([[0], excess_j, excess_j]))
        shifts = np.clip(_MOST_VALUES // self._windows, _FEWEST_SHIFTS, _MOST_SHIFTS)
        self._shifts = (np.arange(1, shifts + 1)[:, None] * _GOLDEN % 1 * count).astype(np.intp)

    def at(self, times_s: Floats) -> Floats:
        """Return the running total at `times_s`, in one row for each shift around the trace."""
        places = (times_s - self._start_s) / self._cell_s
        whole = np.floor(places).astype(np.intp)
        cells = self._shifts + whole
        before = self._totals_j.take(cells, mode="clip")
        totals_j = self._totals_j[1:].take(cells, mode="clip")
        totals_j -= before  # in place, since new arrays cost more than the arithmetic
        totals_j *= places - whole
        totals_j += before
        return np.asarray(totals_j)

    def dof(self, length_s: float) -> float:
        """Return how many independent placebos of that length evenly spaced windows allow."""
        return max(self._quiet_s / (self._windows + 1) / length_s, 1.0)


@dataclass(frozen=True)
class Placebos:
    """The energy that each window (columns) shows at each shift (rows)."""

    energy_j: Floats
    dof: float
    unseen: Callable[[float], float]  # IdleFit.unseen, for a number of windows
    at: Callable[[Floats], Floats]  # Residual.at, for other stretches than the windows


def combined(
    placebo: float,
    placebo_dof: float,
    scatter: float,
    scatter_dof: float | None,
    expected: float,
    unseen: float,
) -> tuple[float, float | None]:
    """Return the standard uncertainty of a mean and its degrees of freedom, from its variances.

    Placebos see noise that is in step with the windows, which their `scatter` cannot show, but
    there are few independent ones; so the two are pooled. Scatter beyond what is `expected` of the
    background comes from the calls themselves, and counts in full.
    """
    weight = placebo_dof / (placebo_dof + _PRIOR_DOF)
    by_placebo = weight * placebo
    chance = math.sqrt(2 / (scatter_dof or math.inf))  # derived: the standard error of a variance
    by_scatter = (1 - weight) * (scatter + (unseen - 1) * min(scatter, 3 * expected))
    by_scatter += weight * max(scatter - (1 + chance) * expected, 0)
    sizes, total = np.sqrt([by_placebo, by_scatter]), math.sqrt(by_placebo + by_scatter)
    dofs = 2 * placebo_dof + _PRIOR_DOF, scatter_dof  # tuned: placebos that overlap add some
    return total, effective_dof(total, zip(sizes, dofs, strict=True))
