"""Tells a meter that saturates at no fixed reading from the noise, which shrinks near its limit.

A quieter load, such as a converter that leaves its pulsed mode, changes the noise's shape too.
"""

from collections.abc import Sequence

import numpy as np

from joulebyte.analysis.signals.readings import known_readings
from joulebyte.core.columns import Floats
from joulebyte.core.trace import Kind, Signal

# All tuned.
_MOST_WINDOWS, _MOST_READINGS, _FEWEST_READINGS = 32, 256, 64  # the last in all
_MOST_SEARCHED = 8192  # readings of a window
_SHARES = (0.5, 0.125)  # of a window: the stretches whose level is highest
_LAGS, _QUANTILES = (1, 2, 3), (0.1, 0.25, 0.75, 0.9)
_ERROR = 2.5  # of the logarithm of a ratio of quantiles, times the root of the readings
_SIGMAS, _SHRUNK, _ALIKE = 3, 0.25, 0.2  # the last two are logarithms of ratios
_USUAL = 0.87  # the share of windows that must be quieter
_LEAST_STEPS = 0.7  # of the converter, in the pauses' noise: with less, it depends on the level
_DITHER, _DITHER_STEPS = 0.2, 0.5  # of that noise; and of a step


def is_compressed(signal: Signal, step: float, windows_s: Floats, zones_s: Floats) -> bool:
    """Return whether the noise at the top of windows is a smaller copy of that in quiet zones.

    `step` is the converter's. The rows of both arrays are the starts and the ends.
    """
    if signal.kind is Kind.COUNTER:
        return False
    period_s, fewest = signal.clock.period_s, 2 * _LAGS[-1] + 2
    is_usable = np.minimum(np.diff(windows_s, axis=0), np.diff(zones_s, axis=0)) > fewest * period_s
    usable = np.flatnonzero(is_usable)
    some = usable[:: len(usable) // _MOST_WINDOWS + 1]
    loaded, quiet = (
        known_readings(signal, np.maximum(lows_s, highs_s - most * period_s), highs_s)
        for (lows_s, highs_s), most in (
            (windows_s[:, some], _MOST_SEARCHED),
            (zones_s[:, some], _MOST_READINGS),
        )
    )
    for share in _SHARES:
        pairs = [
            (_highest(one, size), other[-size:])
            for one, other in zip(loaded, quiet, strict=True)
            if (size := min(max(int(share * len(one)), fewest), len(one), len(other))) >= fewest
        ]
        if _shrinks(pairs, step):
            return True
    return False


def _highest(readings: Floats, size: int) -> Floats:
    totals = np.append(0, np.cumsum(readings))
    return readings[np.argmax(totals[size:] - totals[:-size]) :][:size]


def _shrinks(pairs: list[tuple[Floats, Floats]], step: float) -> bool:
    """Return whether the noise in the first of each pair is a smaller copy of that in the other."""
    if (count := sum(len(one) for one, _ in pairs)) < _FEWEST_READINGS:
        return False
    # A background may be quiet in some windows by chance, and a limit acts on all.
    sizes = np.array([np.abs(np.diff(pair, 2)).mean(axis=1) for pair in pairs])
    if np.mean(sizes[:, 0] < sizes[:, 1]) <= _USUAL:
        return False
    noise = np.median(sizes[:, 1]) / 2  # derived, for normal noise
    if noise <= _LEAST_STEPS * step:
        return False
    # Dither gives a shape to noise that has vanished, or is finer than the converter's steps.
    dither, random = max(_DITHER * noise, _DITHER_STEPS * step), np.random.default_rng(0)
    inside, outside = (
        _noise([random.normal(one, dither) for one in parts]) for parts in zip(*pairs, strict=True)
    )
    gains, error = np.log(inside / outside), _ERROR / np.sqrt(count)
    is_alike = np.abs(gains - gains.mean()).max() < _ALIKE + _SIGMAS * error
    return bool(is_alike and gains.mean() < -max(_SHRUNK, _SIGMAS * error))


def _noise(parts: Sequence[Floats]) -> Floats:
    """Return the sizes of some quantiles of second differences, in one row for each lag."""
    sizes = []
    for lag in _LAGS:
        steps = (one[lag:] - one[:-lag] for one in parts)
        bends = np.concatenate([one[lag:] - one[:-lag] for one in steps])
        sizes.append(np.abs(np.quantile(bends, _QUANTILES) - np.median(bends)))
    return np.array(sizes)
