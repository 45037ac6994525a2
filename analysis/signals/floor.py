"""Finds noise that a converter cuts off at its lowest reading, which makes idle read high."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.signals.readings import known_readings
from joulebyte.core.columns import Floats
from joulebyte.core.trace import Signal

# All tuned.
_MOST_STRETCHES, _MOST_READINGS = 32, 1024  # the second of each stretch
_FEWEST, _PILE = 5, 2.5  # readings at the floor; and times those at the next level
_LEAST_CUT, _MOST_CUT = 0.02, 0.85  # of the readings
_BELOW = 0.3  # deviations: an idle further below the floor needs an offset, or is no noise
_QUANTILES = (0.25, 0.5, 0.75, 0.95)  # of the other readings; ticks may move the last
_ALIKE, _NORMAL = 2, 1.35  # ratios of the deviations that these give
_MOST_NOISE = 0.25  # of the windows' highest reading
_WHITE = 0.6  # of how often white noise would cross the floor


class CutNoise(NamedTuple):
    """By how much the mean reads high, in the signal's unit. If not `is_sure`, it may be right."""

    bias: float
    is_sure: bool


def cut_noise(signal: Signal, windows_s: Floats, zones_s: Floats) -> CutNoise | None:
    """Fit a censored normal distribution to the quiet zones, if their readings pile up at a floor.

    The rows of both arrays are the starts and the ends.
    """
    values, normal = _some_readings(signal, zones_s), NormalDist()
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 3 or counts[0] < max(_FEWEST, _PILE * counts[1] if levels[0] else 0):
        return None  # coarse steps show no pile, but zero is a likely floor
    bounds, shares = (levels[1:] + levels[:-1]) / 2, np.cumsum(counts)[:-1] / len(values)
    if not _LEAST_CUT < (cut := float(shares[0])) < _MOST_CUT:
        return None
    places = shares.searchsorted(cut + (1 - cut) * np.array(_QUANTILES)).clip(1, len(shares) - 1)
    z = normal.inv_cdf(cut)
    distances = [normal.inv_cdf(share) - z for share in shares[places]]
    deviations = (bounds[places] - bounds[0]) / distances
    bulk, top = deviations[:-1], _some_readings(signal, windows_s).max(initial=-np.inf)
    noise = float(bulk[-1])
    # Ticks and a converter's pulses rise from a floor too, but in another shape, or much higher.
    if bulk.max() > _ALIKE * bulk.min() or noise > _MOST_NOISE * (top - levels[0]):
        return None
    z -= (bounds[0] - levels[0]) / noise  # now that of the floor itself
    bias = noise * (normal.pdf(z) + z * normal.cdf(z))
    is_white = np.mean(np.diff(values == levels[0])) > _WHITE * 2 * cut * (1 - cut)
    is_normal = deviations.max() < _NORMAL * deviations.min()
    return CutNoise(bias, bool(z < _BELOW and is_white and is_normal))


def _some_readings(signal: Signal, stretches_s: Floats) -> Floats:
    lows_s, highs_s = stretches_s[:, :: stretches_s.shape[1] // _MOST_STRETCHES + 1]
    lows_s = np.maximum(lows_s, highs_s - _MOST_READINGS * signal.clock.period_s)
    return np.concatenate([[], *known_readings(signal, lows_s, highs_s)])
