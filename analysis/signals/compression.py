"""Tells a meter that saturates by degrees from the noise, which it shrinks near its limit.

A quieter load, such as a converter that leaves its pulsed mode, changes the noise's shape too.
"""

from collections.abc import Sequence

import numpy as np

from joulebyte.analysis.signals.quantisation import resolution
from joulebyte.core.columns import Floats
from joulebyte.core.trace import Kind, Signal

# All tuned.
_MOST_WINDOWS, _MOST_READINGS, _FEWEST_READINGS = 32, 256, 100  # the last in all
_LAGS, _QUANTILES = (1, 2, 3), (0.1, 0.25, 0.75, 0.9)
_ERROR = 2.5  # of the logarithm of a ratio of quantiles, times the root of the readings
_SIGMAS, _SHRUNK, _ALIKE = 3, 0.25, 0.2  # the last two are logarithms of ratios
_USUAL = 0.87  # the share of windows that must be quieter
_LEAST_STEPS = 2  # of the converter, that the noise must span


def is_compressed(signal: Signal, windows_s: Floats, zones_s: Floats) -> bool:
    """Return whether the noise late in some windows is a smaller copy of that in their quiet zones.

    The rows of both are the starts and the ends.
    """
    if signal.kind is Kind.COUNTER:
        return False
    period_s = signal.clock.period_s
    lengths_s = np.minimum(0.6 * np.diff(windows_s, axis=0), np.diff(zones_s, axis=0))[0]
    usable = np.flatnonzero(lengths_s > (2 * _LAGS[-1] + 1) * period_s)
    some = usable[:: len(usable) // _MOST_WINDOWS + 1]
    lengths_s = np.minimum(lengths_s[some], _MOST_READINGS * period_s)
    loaded = _readings(signal, windows_s[1, some] - period_s, lengths_s)
    quiet = _readings(signal, zones_s[1, some], lengths_s)
    pairs = [
        pair for pair in zip(loaded, quiet, strict=True) if min(map(len, pair)) > 2 * _LAGS[-1]
    ]
    if (count := sum(len(one) for one, _ in pairs)) < _FEWEST_READINGS:
        return False
    inside, outside = (_noise(parts) for parts in zip(*pairs, strict=True))
    if min(inside.min(), outside.min()) <= 0:
        return False
    gains, error = np.log(inside / outside), _ERROR / np.sqrt(count)
    if gains.mean() > -max(_SHRUNK, _SIGMAS * error):
        return False
    is_alike = np.abs(gains - gains.mean()).max() < _ALIKE + _SIGMAS * error
    # A background may be quiet in some windows by chance, and a limit acts on all.
    is_usual = (
        np.mean([_noise([one]).sum() < _noise([other]).sum() for one, other in pairs]) > _USUAL
    )
    return bool(is_alike and is_usual and inside.min() > _LEAST_STEPS * resolution(signal))


def _readings(signal: Signal, ends_s: Floats, lengths_s: Floats) -> list[Floats]:
    bounds = (signal.clock.index_at(pair).clip(0) for pair in np.c_[ends_s - lengths_s, ends_s])
    parts = (np.asarray(signal.values[first:stop], float) for first, stop in bounds)
    return [part[np.isfinite(part)] for part in parts]


def _noise(parts: Sequence[Floats]) -> Floats:
    """Return the sizes of some quantiles of second differences, in one row for each lag."""
    sizes = []
    for lag in _LAGS:
        steps = (one[lag:] - one[:-lag] for one in parts)
        bends = np.concatenate([one[lag:] - one[:-lag] for one in steps])
        sizes.append(np.abs(np.quantile(bends, _QUANTILES) - np.median(bends)))
    return np.array(sizes)
