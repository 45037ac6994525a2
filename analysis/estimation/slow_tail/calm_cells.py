"""Cuts the pauses into cells, and takes ticks and bursts out of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.estimation.background import spline_basis
from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats

# All tuned. Shares are of the usual pause.
FEWEST_CELLS = 14
_CELLS, _PARTS = 24, 12  # in a pause, and in a cell
_MOST_CELLS, _MORE_CELLS = 110, 4  # in all, and more for each window
_LEAD, _BEFORE, _AFTER = 0.03, 2, 3  # the cells keep so far from a window, and reach so far
_SIGMAS, _ROUNDS = 3, 6  # by which a part stands out, and how often that is judged
_LEAST_CALM = 0.3  # of a cell's parts


class CalmCells(NamedTuple):
    """The mean power of each cell between its `bounds_s`, and its time since the last window."""

    bounds_s: Floats
    power_w: Floats
    lags_s: Floats  # infinite before the first window

    def after(self, first_s: float) -> "CalmCells":
        return CalmCells(*(column[..., self.lags_s >= first_s] for column in self))

    @property
    def places(self) -> Floats:
        """Where each cell lies, from 0 to 1."""
        return np.asarray((self.bounds_s[0] - self.bounds_s[0, 0]) / np.ptp(self.bounds_s[0]))


def calm_cells(
    train: Train, pause_s: float, shapes_in: Callable[[Floats], Floats]
) -> CalmCells | None:
    """Return the cells without the parts that stand out of a spline and of some shapes.

    `shapes_in` gives the shapes' means between pairs of times.
    """
    times_s = _times_of_parts(train, pause_s)
    if len(times_s) < FEWEST_CELLS:
        return None
    parts_s = np.array([times_s[:, :-1].ravel(), times_s[:, 1:].ravel()])
    power_w, places = train.cumulative.power(*parts_s), parts_s[0] - parts_s[0, 0]
    spline = spline_basis(places / places[-1], 5 + len(train))
    design, is_calm = np.column_stack([spline, shapes_in(parts_s)]), np.ones(len(places), bool)
    for _ in range(_ROUNDS):
        fitted_w = design @ np.linalg.lstsq(design[is_calm], power_w[is_calm], 1e-6)[0]
        off_w = power_w - fitted_w - np.median((power_w - fitted_w)[is_calm])
        is_calm = abs(off_w) <= _SIGMAS * max(deviation(off_w[is_calm]), least_noise_w(train))
    by_cell = np.reshape([fitted_w, (power_w - fitted_w) * is_calm, is_calm], (3, len(times_s), -1))
    fitted_w, left_w, shares = by_cell.mean(axis=-1)
    kept = shares >= _LEAST_CALM
    bounds_s = times_s[kept][:, [0, -1]].T
    lasts_s = np.append(-np.inf, train.ends_s)[np.searchsorted(train.ends_s, bounds_s[0])]
    return CalmCells(bounds_s, fitted_w[kept] + left_w[kept] / shares[kept], bounds_s[0] - lasts_s)


def least_noise_w(train: Train) -> float:
    """Return the noise that rounding leaves, in the meter or in our sums."""
    highest_w = abs(train.cumulative.power(train.starts_s, train.ends_s)).max()
    return float(max(1e-6 * highest_w, train.rounding_w, 1e-50))


def _times_of_parts(train: Train, pause_s: float) -> Floats:
    """Return the bounds of the parts of each cell (rows). No cell touches a window or a gap."""
    cumulative, period_s = train.cumulative, train.period_s
    first_s = max(train.starts_s[0] - _BEFORE * pause_s, cumulative.start_s)
    firsts_s = np.append(first_s, train.ends_s + period_s)
    lasts_s = np.append(train.starts_s - max(_LEAD * pause_s, period_s), cumulative.end_s)
    lasts_s = np.minimum(lasts_s, firsts_s + _AFTER * pause_s)
    shortest_s = (lasts_s - firsts_s).clip(0).sum() / (_MOST_CELLS + _MORE_CELLS * len(train))
    readings = max(pause_s / _CELLS, shortest_s) / period_s
    parts = int(np.clip(round(readings), 1, _PARTS))
    cell_s = parts * period_s * max(round(readings / parts), 1)
    lows_s = np.concatenate([*map(np.arange, firsts_s, lasts_s - cell_s, [cell_s] * len(lasts_s))])
    lows_s = lows_s[~cumulative.touches_gap(lows_s, lows_s + cell_s)]
    return np.asarray(lows_s[:, None] + cell_s * np.linspace(0, 1, parts + 1))
