"""The usual power before, in and after some windows, with the noise of its steps."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.other_work.mean_window import usual_energies
from joulebyte.analysis.estimation.placebo import Residual
from joulebyte.analysis.estimation.spans import ladder
from joulebyte.analysis.robust import MEDIAN_VARIANCE, deviation
from joulebyte.core.columns import Floats, Mask

Average = Callable[..., Floats]

# All tuned.
SIGMAS, FEWEST_ALIKE = 4.5, 4
_MOST_WINDOWS, _POINTS = 64, 2048


class Profile:
    """The usual energy above idle of some windows, by the lag from their rise and their fall."""

    def __init__(
        self, fit: IdleFit, residual: Residual, windows: Mask, length_s: float = 0
    ) -> None:
        self._fit, self._residual, self._windows, train = fit, residual, windows, fit.train
        length_s = length_s or max(float(np.median(train.lengths_s[windows])), train.period_s)
        self.length_s = length_s
        self._some = np.flatnonzero(windows)[:: windows.sum() // _MOST_WINDOWS + 1]
        self._lows_s = np.c_[[-fit.lead_s, -fit.lead_s - length_s]]
        self._highs_s = np.c_[[fit.tail_s + length_s, fit.tail_s]]
        low_s, high_s = self._lows_s.min(), self._highs_s.max()
        near_s = np.outer([-1, 0, 1], ladder(train.period_s, high_s - low_s, 4)).clip(low_s, high_s)
        readings = np.append(np.linspace(low_s, high_s, _POINTS), near_s) / train.period_s
        self.lags_s = train.period_s * np.unique(np.round(readings))
        edges_s = np.array([train.starts_s, train.ends_s])[:, self._some, None]
        times_s = edges_s + self.lags_s.clip(self._lows_s, self._highs_s)[:, None]
        widths_s = np.diff(times_s[:, 0])
        parts_j = list(
            map(usual_energies, fit.excess(times_s[..., :-1], times_s[..., 1:]), widths_s)
        )
        self._totals_j = np.cumsum(np.pad(parts_j, ((0, 0), (1, 0))), axis=1)

    def power(self, bounds_s: Floats) -> Floats:
        """Return the power between bounds (the first axis), at the rise and at the fall."""
        totals_j = [np.interp(bounds_s, self.lags_s, totals) for totals in self._totals_j]
        return np.asarray(np.diff(totals_j, axis=1) / np.diff(bounds_s, axis=0))

    def steps(self, scale_s: float) -> Floats:
        """Return by how much the step at each lag exceeds the noise, at the rise and the fall."""
        lags_s, offsets_s = self.lags_s, np.array([-scale_s, 0, scale_s])
        sizes_w = np.abs(np.diff(self.power(offsets_s[:, None] + lags_s), axis=1))[:, 0]
        noise_w = self._placebo(self._fit.train.ends_s, offsets_s, np.array([1, -1]))
        is_inside = (lags_s - scale_s >= self._lows_s) & (lags_s + scale_s <= self._highs_s)
        is_seen = (is_inside | (np.abs(lags_s) <= scale_s)) & (
            np.diff(lags_s, prepend=lags_s[0]) < 1.1 * scale_s
        )
        return np.where(is_seen, sizes_w - SIGMAS * noise_w, 0)

    @cached_property
    def largest_step(self) -> tuple[float, float]:
        """Its size beyond the noise, and the rise time: that in which half of it is made."""
        fit = self._fit
        scales_s = ladder(fit.train.period_s, fit.lead_s + self.length_s + fit.tail_s)
        steps_w = np.array([self.steps(scale_s) for scale_s in scales_s])
        peak_w = float(steps_w.max())
        # An edge lasts, so it shows three scales up as well. A spike does not.
        is_edge = (steps_w[:-3] > peak_w / 2) & (steps_w[3:] > peak_w / 3)
        return peak_w, scales_s[int(np.argmax(np.append(is_edge.any(axis=(1, 2)), True)))]

    def blocks(
        self, edges_s: Floats, bounds_s: Floats, signs: Floats, is_robust: bool
    ) -> tuple[Floats, float]:
        """Return the power between bounds over all the windows, and the variance of a sum of it.

        A median `is_robust` against bursts, and a mean sees a converter's pulses.
        """
        times_s = edges_s[:, None] + bounds_s
        each_w = self._fit.excess(times_s[:, :-1], times_s[:, 1:]) / np.diff(bounds_s)
        average, ours_w = np.median if is_robust else np.mean, each_w[self._windows]
        power_w = average(ours_w, axis=0)
        if is_robust:
            spread_w = deviation(ours_w - power_w)
            scatter = (
                MEDIAN_VARIANCE * spread_w**2 * float(signs @ signs) / max(len(ours_w) - 2, 0.1)
            )
        else:
            scatter = float(self._fit.train.scatter(each_w @ signs, self._windows)[0])
        variance = max(scatter, self._placebo(edges_s, bounds_s, signs, average) ** 2)
        return power_w, variance + self._fit.train.rounding_w**2 * float(signs @ signs)

    def differ_after(self, first_s: float, least_w: float) -> bool:
        """Return whether, at some lag after `first_s`, like windows differ far beyond the noise.

        A response is the same after each of them. Work of varying length is not.
        """
        train, tail_s = self._fit.train, self._fit.tail_s
        groups = train.groups[self._some]
        alike = self._some[groups == np.sort(groups)[len(groups) // 2]]
        ends_s = train.ends_s[alike[train.pauses_s[alike + 1] > tail_s]]
        if len(ends_s) < FEWEST_ALIKE:
            return False
        for lag_s in (one for one in ladder(train.period_s, 0.9 * tail_s, 8) if one >= first_s):
            width_s = max(lag_s / 10, train.period_s)
            lows_s, highs_s = ends_s + lag_s, ends_s + lag_s + width_s
            low_w, high_w = np.quantile(self._fit.excess(lows_s, highs_s) / width_s, [0.2, 0.8])
            noise_w = np.std(self._residual.at(highs_s) - self._residual.at(lows_s)) / width_s
            if high_w - abs(low_w) > max(SIGMAS * noise_w, least_w, high_w / 2):
                return True
        return False

    def _placebo(
        self, edges_s: Floats, bounds_s: Floats, signs: Floats, average: Average = np.mean
    ) -> float:
        totals_j = [self._residual.at(edges_s[self._some] + lag) for lag in bounds_s]
        parts_j = average(np.diff(totals_j, axis=0), axis=2)
        return float(np.sqrt(np.mean((signs / np.diff(bounds_s) @ parts_j) ** 2)))
