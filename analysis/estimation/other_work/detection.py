"""Tells other work beside the windows from their own lead and tail.

A supply and a meter can only smear the load. They put nothing before it, and once their fast part
is over they only decay or ring. So power ahead of the window, a later step out of a steady level,
or power that follows only some of the windows, is other work.
"""

from collections.abc import Callable
from itertools import starmap

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.other_work.margins import OtherWork, place_margins
from joulebyte.analysis.estimation.other_work.mean_window import usual_energies
from joulebyte.analysis.estimation.other_work.occasional import OccasionalWork
from joulebyte.analysis.estimation.placebo import Residual
from joulebyte.analysis.estimation.spans import Reach, ladder
from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats, Mask

Average = Callable[..., Floats]
_MEDIAN_VARIANCE = np.pi / 2  # derived: that of a median of normal noise, over that of its mean

# All tuned. A rise time is the time in which the power makes half of its largest step.
_SIGMAS = 4.5
_LEAST_STEP, _LEAST_EDGE = 0.01, 0.05  # of the largest step
_LEAST_LEAD = 1e-3  # of a window's energy
_FAST_PART = 2.5  # in rise times after an edge
_SHARP_SHARE = 0.25  # of a window; with a longer rise time, its own fall cannot be seen
_STAYS_UP = 0.7  # of the power just after the rise
_FEWEST_ALIKE, _MOST_CASES = 4, 3
_MOST_WINDOWS, _POINTS = 64, 2048


class _Profile:
    """The usual energy above idle of some windows, by the lag from their rise and their fall."""

    def __init__(self, fit: IdleFit, residual: Residual, windows: Mask, length_s: float) -> None:
        self._fit, self._residual, self._windows, train = fit, residual, windows, fit.train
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
        return np.where(is_seen, sizes_w - _SIGMAS * noise_w, 0)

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
            scatter = _MEDIAN_VARIANCE * spread_w**2 * (signs @ signs) / max(len(ours_w) - 2, 0.1)
        else:
            scatter = float(self._fit.train.scatter(each_w @ signs, self._windows)[0])
        return power_w, max(scatter, self._placebo(edges_s, bounds_s, signs, average) ** 2)

    def differ_after(self, first_s: float, least_w: float) -> bool:
        """Return whether, at some lag after `first_s`, like windows differ far beyond the noise.

        A response is the same after each of them. Work of varying length is not.
        """
        train, tail_s = self._fit.train, self._fit.tail_s
        groups = train.groups[self._some]
        alike = self._some[groups == np.sort(groups)[len(groups) // 2]]
        ends_s = train.ends_s[alike[train.pauses_s[alike + 1] > tail_s]]
        if len(ends_s) < _FEWEST_ALIKE:
            return False
        for lag_s in (one for one in ladder(train.period_s, 0.9 * tail_s, 8) if one >= first_s):
            width_s = max(lag_s / 10, train.period_s)
            lows_s, highs_s = ends_s + lag_s, ends_s + lag_s + width_s
            low_w, high_w = np.quantile(self._fit.excess(lows_s, highs_s) / width_s, [0.2, 0.8])
            noise_w = np.std(self._residual.at(highs_s) - self._residual.at(lows_s)) / width_s
            if high_w - abs(low_w) > max(_SIGMAS * noise_w, least_w, high_w / 2):
                return True
        return False

    def _placebo(
        self, edges_s: Floats, bounds_s: Floats, signs: Floats, average: Average = np.mean
    ) -> float:
        totals_j = [self._residual.at(edges_s[self._some] + lag) for lag in bounds_s]
        parts_j = average(np.diff(totals_j, axis=0), axis=2)
        return float(np.sqrt(np.mean((signs / np.diff(bounds_s) @ parts_j) ** 2)))


def find_other_work(
    reach: Reach, residual: Residual, occasional: OccasionalWork | None = None
) -> OtherWork | None:
    """Look for other work within the span: beside all windows, and beside those of single cases."""
    train, known = reach.fit.train, occasional or OccasionalWork()
    if reach.lead_s + reach.tail_s < 4 * train.period_s and not known.tail_s:
        return None
    groups, counts = np.unique(train.groups[train.is_work], return_counts=True)
    singles = groups[counts >= _FEWEST_ALIKE][:_MOST_CASES] if len(groups) > 1 else ()
    choices = (train.is_work, *(train.groups == group for group in singles))
    return next(filter(None, (_beside(one, reach, residual, known) for one in choices)), None)


def _beside(
    windows: Mask, reach: Reach, residual: Residual, known: OccasionalWork
) -> OtherWork | None:
    """Look beside some windows. What the controls show too is theirs to take off."""
    fit, train, period_s = reach.fit, reach.fit.train, reach.fit.train.period_s
    is_ahead, is_behind = map(bool, known)
    length_s = max(float(np.median(train.lengths_s[windows])), period_s)
    work, controls = _Profile(fit, residual, windows, length_s), None
    scales_s = ladder(period_s, fit.lead_s + length_s + fit.tail_s)
    steps_w = np.array([work.steps(scale_s) for scale_s in scales_s])
    if (peak_w := steps_w.max()) <= 0:
        return None
    # An edge lasts, so it shows three scales up as well. A spike does not.
    is_edge = (steps_w[:-3] > peak_w / 2) & (steps_w[3:] > peak_w / 3)
    rise_s = scales_s[int(np.argmax(np.append(is_edge.any(axis=(1, 2)), True)))]
    is_sharp = rise_s <= _SHARP_SHARE * length_s
    delay_s = _delay(work, rise_s, peak_w, length_s) if is_sharp else rise_s / 2
    last_s = delay_s
    if (is_control := train.is_counted & train.is_control).any():
        controls = _Profile(fit, residual, is_control, length_s)
        moving_s = controls.lags_s[controls.steps(2 * rise_s)[1] > _LEAST_EDGE * peak_w]
        last_s = moving_s.max(initial=last_s)

    def contrast(
        edges_s: Floats, bounds_s: Floats, signs: Floats, is_robust: bool = False
    ) -> tuple[Floats, float]:
        """Return the power between bounds less the controls', and the limit of a sum's noise."""
        power_w, variance = work.blocks(edges_s, bounds_s, signs, is_robust)
        less_w, more = controls.blocks(edges_s, bounds_s, signs, is_robust) if controls else (0, 0)
        return power_w - less_w, _SIGMAS * np.sqrt(variance + more)

    def has_power_before(lag_s: float) -> bool:
        if (ahead_s := lag_s + reach.lead_s) < period_s:
            return False
        (power_w,), noise_w = contrast(train.starts_s, np.array([-reach.lead_s, lag_s]), np.ones(1))
        return bool(power_w > noise_w + _LEAST_LEAD * peak_w * length_s / ahead_s)

    def has_step_after(origin_s: float, is_robust: bool) -> bool:
        for scale_s in ladder(period_s, fit.tail_s / 2, 4):
            bounds_s = origin_s + max(_FAST_PART * rise_s, scale_s) + scale_s * np.arange(5)
            if bounds_s[2] > fit.tail_s or bounds_s[-1] > train.pause_s - reach.lead_s:
                break
            power_w, noise_w = contrast(train.ends_s, bounds_s, np.array([0, 0, -1, 1]), is_robust)
            first, second, third = np.abs(np.diff(power_w))
            # Decays and ringing obey a recurrence that bounds each step by the two before it.
            limit_w = (
                2 * second
                + first
                + max(noise_w, peak_w * (_LEAST_EDGE if is_robust else _LEAST_STEP))
            )
            if scale_s >= rise_s / 2 and third > limit_w:
                return True
        return False

    def stays_up() -> bool:
        """Return whether the power, which rose at once, fails to fall at once."""
        bounds_s = delay_s + rise_s * np.array([1, 2.5])
        (power_w,), noise_w = contrast(train.ends_s, bounds_s, np.ones(1))
        return bool(power_w > noise_w + _STAYS_UP * work.power(bounds_s)[0, 0])

    early_s, is_quick = delay_s - 2 * rise_s, bool(is_sharp and delay_s < length_s / 2)
    is_sure = is_ahead or has_power_before(min(early_s, -period_s) if controls else early_s)
    tries = [(last_s, False), *[(delay_s, True)] * is_quick]
    has_step = is_behind or ((is_sharp or is_sure) and any(starmap(has_step_after, tries)))
    if is_quick and not (has_step or controls):
        has_step = work.differ_after(last_s + 2 * _FAST_PART * rise_s, _LEAST_EDGE * peak_w)
    if not (is_sure or has_step or has_power_before(-period_s) or (is_quick and stays_up())):
        return None
    return place_margins(fit, rise_s / period_s, is_sure or has_step, has_step)


def _delay(work: _Profile, rise_s: float, peak_w: float, length_s: float) -> float:
    """Return the lag at which the window's own edges show: the nearest that fits."""
    lags_s, steps = work.lags_s, work.steps(2 * rise_s) / peak_w
    at_rise, at_fall = steps > _LEAST_EDGE
    onset_s, near = lags_s[np.argmax(at_rise)], (lags_s >= 0) & (lags_s <= 2 * rise_s)
    if not (at_rise[near].any() or (onset_s < 0 and at_fall[near].any())):
        # Work at the window's own level hides one of its edges.
        lone_s = lags_s[(at_rise | at_fall) & (np.abs(lags_s) < length_s / 4)]
        lone_s = min(lone_s, key=abs, default=0.0) if onset_s < 0 else onset_s
        near = (
            np.abs(lags_s - min(lags_s[at_rise & at_fall], key=abs, default=lone_s)) <= 4 * rise_s
        )
    sizes = np.where(near, np.maximum(steps, 0).sum(axis=0), 0)
    if sizes.max() < _LEAST_EDGE:
        return 0.0
    # The mean delay of the larger edge is where a sharp step would have given the same energy.
    lag_s, after_s = lags_s[np.argmax(sizes)], min(5 * rise_s, length_s / 4)
    bounds_s = lag_s + np.array([-3 * rise_s, -2 * rise_s, after_s, 1.4 * after_s])
    low_w, middle_w, high_w = max(
        work.power(bounds_s), key=lambda levels: abs(levels[2] - levels[0])
    )
    late_s = after_s - (middle_w - low_w) / (high_w - low_w or 1) * (after_s + 2 * rise_s)
    return float(lag_s + np.clip(late_s, -rise_s, rise_s))
