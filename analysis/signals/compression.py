"""Tells a meter that saturates by degrees from the noise, which it shrinks near its limit.

A quieter load, such as a converter that leaves its pulsed mode, changes the noise's shape too.
"""

import numpy as np

from joulebyte.analysis.signals.quantisation import resolution
from joulebyte.core.columns import Floats
from joulebyte.core.trace import Kind, Signal

# All tuned.
_MOST_WINDOWS, _MOST_READINGS, _FEWEST_READINGS = 32, 256, 100  # the last in all
_LAGS, _QUANTILES = (1, 2, 3), (0.1, 0.25, 0.75, 0.9)
_ERROR = 2.5  # of the logarithm of a ratio of quantiles, times the root of the readings
_SIGMAS, _SHRUNK, _ALIKE = 3, 0.25, 0.2  # the last two are logarithms of ratios
_LEAST_STEPS = 2  # of the converter, that the noise must span


def is_compressed(signal: Signal, starts_s: Floats, ends_s: Floats, quiet_s: Floats) -> bool:
    """Return whether the noise late in some windows is a smaller copy of that before `quiet_s`."""
    if signal.kind is Kind.COUNTER:
        return False
    some = slice(None, None, len(starts_s) // _MOST_WINDOWS + 1)
    lengths_s = np.minimum(0.6 * (ends_s - starts_s), _MOST_READINGS * signal.clock.period_s)[some]
    inside, count = _noise(signal, ends_s[some] - signal.clock.period_s, lengths_s)
    outside, _ = _noise(signal, quiet_s[some], lengths_s)
    if count < _FEWEST_READINGS or not (inside.min() > 0 and outside.min() > 0):
        return False
    gains, error = np.log(inside / outside), _ERROR / np.sqrt(count)
    is_shrunk = gains.mean() < -max(_SHRUNK, _SIGMAS * error)
    is_alike = np.abs(gains - gains.mean()).max() < _ALIKE + _SIGMAS * error
    return bool(is_shrunk and is_alike and inside.min() > _LEAST_STEPS * resolution(signal))


def _noise(signal: Signal, ends_s: Floats, lengths_s: Floats) -> tuple[Floats, int]:
    """Return the sizes of quantiles of second differences at several lags, and their count."""
    bounds = (signal.clock.index_at(pair).clip(0) for pair in np.c_[ends_s - lengths_s, ends_s])
    parts = [np.asarray(signal.values[first:stop], float) for first, stop in bounds]
    sizes = []
    for lag in _LAGS:
        bends = np.concatenate([np.diff(one[k::lag], 2) for one in parts for k in range(lag)])
        if not len(bends := bends[np.isfinite(bends)]):
            return np.zeros(1), 0
        sizes.append(np.abs(np.quantile(bends, _QUANTILES) - np.median(bends)))
    return np.array(sizes), len(bends)
