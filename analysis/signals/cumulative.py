"""Running totals of a trace, from which the energy between any two times follows."""

from dataclasses import dataclass, replace

import numpy as np

from joulebyte.core.columns import Floats, Mask

Times = Floats | float


@dataclass(frozen=True, eq=False)
class CumulativeEnergy:
    """Running energy, charge and lost time at the knots `times_s`, linear in between.

    A short trace has a knot at every sample. A long one has them on a coarse grid, and ever
    closer towards each edge of a window, so that its memory does not grow with its length.
    """

    times_s: Floats
    energy_j: Floats
    charge_c: Floats | None
    missing_s: Floats | None  # None where the trace has no gap
    period_s: float  # of the meter's readings
    resolution_w: float = 0.0
    held_s: float = 0.0  # for which the log repeats each reading, if it is faster than the meter

    @property
    def start_s(self) -> float:
        return float(self.times_s[0])

    @property
    def end_s(self) -> float:
        return float(self.times_s[-1])

    def between(self, totals: Floats, starts_s: Times, ends_s: Times) -> Floats:
        early = np.interp(starts_s, self.times_s, totals)
        return np.asarray(np.interp(ends_s, self.times_s, totals) - early)

    def energy(self, starts_s: Times, ends_s: Times) -> Floats:
        return self.between(self.energy_j, starts_s, ends_s)

    def power(self, starts_s: Times, ends_s: Times) -> Floats:
        return self.energy(starts_s, ends_s) / np.maximum(ends_s - starts_s, 1e-300)

    def missing(self, starts_s: Times, ends_s: Times) -> Floats:
        if self.missing_s is None:
            return np.zeros(np.shape(starts_s))
        return self.between(self.missing_s, starts_s, ends_s)

    def touches_gap(self, starts_s: Times, ends_s: Times) -> Mask:
        return self.missing(starts_s, ends_s) > 1e-3 * self.period_s

    def at(self, times_s: Floats) -> Floats:
        return np.interp(times_s, self.times_s, self.energy_j)

    def missing_between(self, times_s: Floats) -> Floats:
        """Return the time lost between each two of the rising `times_s`."""
        if self.missing_s is None:
            return np.zeros(len(times_s) - 1)
        return np.diff(np.interp(times_s, self.times_s, self.missing_s))

    def until(self, end_s: float) -> "CumulativeEnergy":
        """Return the energy up to the last knot that is not after `end_s`."""
        part = slice(np.searchsorted(self.times_s, end_s, side="right"))
        missing_s = None if self.missing_s is None else self.missing_s[part]
        return CumulativeEnergy(
            self.times_s[part], self.energy_j[part], None, missing_s, self.period_s
        )

    def blanked(self, lows_s: Floats, highs_s: Floats) -> "CumulativeEnergy":
        """Return the energy with a gap in place of each of some stretches, given in order."""
        middles_s, steps_s = (self.times_s[1:] + self.times_s[:-1]) / 2, np.diff(self.times_s)
        is_blank = np.searchsorted(lows_s, middles_s) > np.searchsorted(highs_s, middles_s)
        missing_s = np.where(is_blank, steps_s, self.missing_between(self.times_s))
        energy_j = np.where(is_blank, 0, np.diff(self.energy_j))
        energy_j, missing_s = (np.append(0, np.cumsum(steps)) for steps in (energy_j, missing_s))
        return replace(self, energy_j=energy_j, missing_s=missing_s)

    def less(self, totals_j: Floats) -> "CumulativeEnergy":
        """Return the energy less a modelled one, given at the knots. Gaps stay empty."""
        if self.missing_s is not None:
            known = 1 - np.diff(self.missing_s) / np.maximum(np.diff(self.times_s), 1e-300)
            totals_j = np.append(0, np.cumsum(np.diff(totals_j) * known))
        return replace(self, energy_j=self.energy_j - totals_j)
