"""Finds the step of a meter's converter, and whether it saturated, from the readings."""

import math
import threading

import numpy as np

from joulebyte.core.columns import Floats, Numbers, excerpts
from joulebyte.core.trace import Signal

_PILE_SIGMAS = 4  # tuned: of the count at the level below; fewer at the top may be the noise's tail
_MOST_STALE = 10  # tuned: readings at the end of a log
_TOGGLING = 0.2  # tuned, in squared steps: what a level between two steps shows with little noise
_MOSTLY = 0.9  # tuned: noise of half a step or more moves a larger share of readings further
_LAST_CODES = [2**bits - 1 for bits in range(7, 17)]
_SURE_LEVELS = 5  # tuned: more than these do not lie on a converter's codes by chance
_MOSTLY_ZERO = 0.3  # tuned: of the readings
_FEWEST_UPDATES = 30  # tuned
_FEW_LEVELS = 16  # tuned
_SLOW_PERIOD_S = 0.1  # tuned: a meter this slow may be a display with few digits


def resolution(signal: Signal) -> float:
    """Return the step between the levels of the readings, or zero if none shows."""
    values = np.concatenate(excerpts(signal.values, size=2048)).astype(np.float64)
    levels = np.unique(values[np.isfinite(values)])
    if len(levels) >= 4:
        step = float(np.diff(levels).min())
        ticks = np.diff(levels) / step
        if np.mean(np.abs(ticks - ticks.round()) < 0.1) > 0.95 and np.mean(ticks < 1.5) >= 0.3:
            return step
    if not 2 <= len(levels) <= _FEW_LEVELS:
        return 0.0
    # Few levels may be those of a clean load, unless the readings waver between them.
    if _are_multiples(levels, step := float(np.diff(levels).min())) and _wavers(values, step):
        return step
    # A meter with a display may show only two levels, but their digits give its step away.
    return last_digit(levels) if signal.clock.period_s >= _SLOW_PERIOD_S else 0.0


def last_digit(values: Floats) -> float:
    """Return the largest power of ten that all the values are multiples of, or zero."""
    highest = math.floor(math.log10(np.abs(values).max() or 1e-10))
    steps = (10.0**exponent for exponent in range(highest, -10, -1))
    return next((step for step in steps if _are_multiples(values, step)), 0.0)


def _are_multiples(values: Floats, step: float) -> bool:
    return bool(np.allclose(values / step, np.round(values / step), rtol=0, atol=1e-3))


def _wavers(values: Floats, step: float) -> bool:
    """Return whether readings flicker by one step, or pass through a level on their way."""
    values = values[np.isfinite(values)]
    changes = np.flatnonzero(np.diff(values))
    moves, runs = np.round(np.diff(values)[changes] / step), np.diff(changes)
    if len(runs) < 3:
        return False
    passes = moves[:-1] == moves[1:]
    flickers = (np.abs(moves[1:]) == 1) & (runs == 1)
    has_both = passes[moves[1:] > 0].any() and passes[moves[1:] < 0].any()
    return bool(has_both or (flickers.sum() > 0 and len(set(runs[~flickers].tolist())) > 2))


def rounding_error(signal: Signal, step: float) -> float:
    """Return the standard error that rounding to `step` leaves in the mean of a steady level.

    Noise with a variance of v squared steps averages it out, by the factor exp(-2π²v).
    """
    if not step:
        return 0.0
    jumps = np.concatenate([np.diff(part.astype(float)) for part in excerpts(signal.values)]) / step
    variance = np.nanmean(np.minimum(jumps**2, 4)) / 2 if np.isfinite(jumps).any() else 0.0
    return float(step / np.sqrt(12) * np.exp(-2 * np.pi**2 * max(variance - _TOGGLING, 0)))


def dead_band(signal: Signal, step: float) -> float:
    """Return how far above its first step a meter may still write zero, if its idle reads so.

    It shows where a noisy load passes through lower levels, and then jumps to zero.
    """
    values = np.abs(np.concatenate(excerpts(signal.values)), dtype=float)
    shown = values[values > 0]
    if np.mean(values == 0) < _MOSTLY_ZERO or len(shown) <= _SURE_LEVELS:
        return 0.0
    is_noisy = np.mean(np.diff(shown) != 0) > 0.5
    is_gradual = len(np.unique(shown[shown < np.quantile(shown, 0.9) / 2])) > _SURE_LEVELS
    return max(float(shown.min()) - step, 0) if is_noisy and is_gradual else 0.0


def held_for(times_s: Floats, values: Floats) -> float:
    """Return how long a meter holds each reading, if the log repeats it meanwhile; else zero."""
    is_new = values[1:] != values[:-1]
    if not _FEWEST_UPDATES < np.count_nonzero(is_new) < len(values) / 2:
        return 0.0
    changes = np.flatnonzero(is_new)
    short_s, usual_s = np.quantile(np.diff(times_s[changes]), [0.1, 0.5])
    is_steady = usual_s < 1.5 * short_s and np.ptp(times_s) < 2 * usual_s * len(changes)
    return float(usual_s) * bool(is_steady and len(np.unique(values[changes])) > _FEW_LEVELS)


def _is_last_code(top: float, levels: Numbers) -> bool:
    """Return whether the levels are codes of a converter whose highest code is `top`."""
    shares = levels[np.isfinite(levels)].astype(float) / (top or np.inf)
    for codes in (shares * last for last in _LAST_CODES if len(shares) > 2):
        is_shown = len(codes) > _SURE_LEVELS or np.diff(codes).min() < 1.5
        # A few coarse steps fit any last code that their number divides, as 7 does 511.
        is_shown &= top > 0 and np.gcd.reduce(codes.round().astype(int)) == 1
        if is_shown and np.abs(codes - codes.round()).max() < 0.05:
            return True
    return False


class RailWatch:
    """Counts the readings at the highest level, and at the level below it, from any thread."""

    def __init__(self) -> None:
        self._counts: dict[float, int] = {}
        self._least, self._lock = -math.inf, threading.Lock()

    def may_count(self, top: float) -> bool:
        """Return whether readings up to `top` could reach either level."""
        return not top < self._least

    def add(self, raw: Numbers) -> None:
        near = raw[raw >= self._least]
        if not len(near) or not np.isfinite(top := float(near.max())):
            return
        below = near[near < top]
        with self._lock:
            for level in (top, float(below.max())) if len(below) else (top,):
                count = int(np.count_nonzero(near == level))
                self._counts[level] = self._counts.get(level, 0) + count
            self._counts = dict(sorted(self._counts.items())[-2:])
            if len(self._counts) == 2:
                self._least = min(self._counts)

    def clips(self, signal: Signal) -> bool:
        """Return whether readings pile up at a converter's last code, or amid noise elsewhere."""
        if len(self._counts) < 2:
            return False
        (_, next_count), (top, count) = self._counts.items()
        if count - next_count < max(next_count, _PILE_SIGMAS * math.sqrt(next_count)):
            return False
        levels = np.unique(np.concatenate(excerpts(signal.values, size=2048))).astype(float)
        # The first code is zero, or else the lowest reading if the range is exceeded at both ends.
        if any(_is_last_code(top - first, levels - first) for first in (0.0, levels[0])):
            return True
        if count <= _MOST_STALE and np.all(signal.values[len(signal) - count :] == top):
            return False  # a source that stops updating repeats its last reading
        parts = (part.astype(float) for part in excerpts(signal.values))
        jumps = np.concatenate([np.abs(np.diff(part))[part[1:] < top] for part in parts])
        jumps = np.nan_to_num(jumps, nan=np.inf)
        if len(jumps) <= 20 or np.mean(jumps == 0) >= 0.6:
            return False
        # A quiet level between two steps toggles, though one on a step stands still.
        return bool(np.mean(jumps < 1.5 * jumps[jumps > 0].min()) < _MOSTLY)
