"""Finds an idle that reads high, because the meter shows nothing below some floor."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.robust import deviation
from joulebyte.analysis.signals.readings import known_readings
from joulebyte.core.columns import Floats, Mask
from joulebyte.core.trace import Signal

# All tuned.
_MOST_STRETCHES, _MOST_READINGS = 32, 1024  # the second of each stretch
_FEWEST_READINGS = 100  # that show the shape of noise
_FEWEST, _PILE = 5, 2.5  # readings at the floor; and times those at the next level
_LEAST_CUT, _MOST_CUT = 0.02, 0.85  # of the readings; beyond that, the windows must be as noisy
_BELOW = 0.3  # deviations: an idle further below the floor needs an offset, or is no noise
_QUANTILES = (0.25, 0.5, 0.75, 0.95)  # of the other readings; ticks may move the last
_ALIKE, _NORMAL = 2, 1.35  # ratios of the deviations that these give
_MOST_NOISE = 0.25  # of the windows' highest reading
_WHITE = 0.6  # of how often white noise would cross a level
_NEAR_ZERO, _DENSE = (0.02, 0.15), 0.22  # quantiles; and the highest ratio of the two readings
_LEAST_STEPS = 1.2  # of the converter: noise that would show at any level


class IdleBias(NamedTuple):
    """By how much idle may read high, in the signal's unit. If `is_sure`, it does."""

    size: float
    is_sure: bool = False


def idle_bias(signal: Signal, windows_s: Floats, zones_s: Floats) -> IdleBias | None:
    """Return the bias that quiet zones show. The rows of both arrays are starts and ends."""
    quiet, loaded = _some_readings(signal, zones_s), _some_readings(signal, windows_s)
    if min(len(quiet), len(loaded)) < _FEWEST:
        return None
    noise = deviation(np.diff(loaded, 2)) / np.sqrt(6)  # derived, for white noise
    found = _cut_off(quiet, loaded.max(), noise) or _below_range(quiet, loaded, noise)
    return max(filter(None, (found, _mirrored(quiet, loaded.max()))), default=None)


def _cut_off(quiet: Floats, top: float, loaded_noise: float) -> IdleBias | None:
    """Fit a censored normal distribution, if the readings pile up at their lowest."""
    levels, counts = np.unique(quiet, return_counts=True)
    if len(levels) < 3 or counts[0] < max(_FEWEST, _PILE * counts[1] if levels[0] else 0):
        return None  # coarse steps show no pile, but zero is a likely floor
    bounds, shares = (levels[1:] + levels[:-1]) / 2, np.cumsum(counts)[:-1] / len(quiet)
    if (cut := float(shares[0])) < _LEAST_CUT:
        return None
    places = shares.searchsorted(cut + (1 - cut) * np.array(_QUANTILES)).clip(1, len(shares) - 1)
    z = (normal := NormalDist()).inv_cdf(cut)
    distances = [normal.inv_cdf(share) - z for share in shares[places]]
    deviations = (bounds[places] - bounds[0]) / distances
    bulk, noise = deviations[:-1], float(deviations[-2])
    # Ticks and a converter's pulses rise from a floor too, but in another shape, or much higher.
    most = _ALIKE * loaded_noise if cut > _MOST_CUT else _MOST_NOISE * (top - levels[0])
    if bulk.max() > _ALIKE * bulk.min() or noise > most:
        return None
    z -= (bounds[0] - levels[0]) / noise  # now that of the floor itself
    is_normal = deviations.max() < _NORMAL * deviations.min()
    is_sure = z < _BELOW and is_normal and _is_white(quiet == levels[0])
    return IdleBias(noise * (normal.pdf(z) + z * normal.cdf(z)), bool(is_sure))


def _below_range(quiet: Floats, loaded: Floats, loaded_noise: float) -> IdleBias | None:
    """Allow for any idle down to zero, if the pauses lie flat where the windows are noisy."""
    floor, steps = float(quiet.min()), np.diff(np.unique(loaded))
    if floor <= 0 or np.mean(quiet == floor) < _MOST_CUT or len(loaded) < _FEWEST_READINGS:
        return None
    is_noisy = len(steps) and loaded_noise > _LEAST_STEPS * steps.min()
    is_noisy = is_noisy and _is_white(np.diff(loaded[loaded > floor]) > 0)
    return IdleBias(floor / 2) if is_noisy and loaded.min() >= floor else None


def _mirrored(quiet: Floats, top: float) -> IdleBias | None:
    """Allow for a log of the current's size alone, if white noise reaches zero and ends there."""
    if len(quiet) < _FEWEST_READINGS or quiet.min() < 0:
        return None
    lowest, low, usual, high = np.quantile(quiet, [*_NEAR_ZERO, 0.5, 0.84])
    if not 0 < lowest < _DENSE * low or high > _MOST_NOISE * top or not _is_white(quiet > usual):
        return None
    # Derived: the density at zero times the variance, for normal noise around zero.
    return IdleBias(float(min(_NEAR_ZERO[1] / low * (high - usual) ** 2, usual)))


def _is_white(is_above: Mask) -> bool:
    """Return whether readings cross a level about as often as white noise would."""
    share = is_above.mean()
    return bool(np.mean(np.diff(is_above)) > _WHITE * 2 * share * (1 - share))


def _some_readings(signal: Signal, stretches_s: Floats) -> Floats:
    lows_s, highs_s = stretches_s[:, :: stretches_s.shape[1] // _MOST_STRETCHES + 1]
    lows_s = np.maximum(lows_s, highs_s - _MOST_READINGS * signal.clock.period_s)
    return np.concatenate([[], *known_readings(signal, lows_s, highs_s)])
