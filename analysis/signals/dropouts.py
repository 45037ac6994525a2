"""Finds the zeros that a logger writes for single readings that failed.

A failed read of a signed register can give -1 instead, so the usual reading of dips is tried too.
"""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.signals.quantisation import resolution
from joulebyte.core.columns import Floats, Indices, LazyColumn, Mask, Numbers, excerpts, runs
from joulebyte.core.trace import Kind, Signal

# All tuned.
_LONGEST = 16  # zeros in a row
_JUMP = 5  # times the noise or the converter's step, from which a reading drops to zero
_MATERIAL, _MOST_ZEROS = 0.003, 0.3  # of the sum of the readings; and of their number
_FEWEST, _IRREGULAR = 4, 0.3  # dropouts; and the scatter of their distances, over the mean
_ALIKE = 0.4  # the logarithm of the ratio of the readings on either side
_DIP, _MOST_DIPS = 0.25, 0.25  # of its neighbours, a low reading; and of the dropouts


def without_dropouts(signal: Signal) -> Signal | None:
    """Return the signal with NaN for short runs of zeros, if such interrupt it at random."""
    if signal.kind in (Kind.COUNTER, Kind.TOTALS):
        return None
    some = np.concatenate(excerpts(signal.values, size=2048)).astype(float)
    some = some[np.isfinite(some)]
    lows, counts = np.unique(some[_dips(some, 0.0)], return_counts=True)
    for code in dict.fromkeys([0.0, *lows[np.argsort(counts)[-1:]].tolist()]):
        if (least := _level_that_drops(signal, some - code)) is not None:
            return _blanked(signal, code, least)
    return None


def _blanked(signal: Signal, code: float, least: float) -> Signal:
    def read(first: int, stop: int) -> Numbers:
        low = max(first - _LONGEST, 0)
        values = np.array(signal.values[low : stop + _LONGEST], float)
        for start, end in _dropouts(values - code, least).T:
            values[start:end] = np.nan
        return values[first - low : stop - low]

    return replace(signal, values=LazyColumn(len(signal), read))


def _level_that_drops(signal: Signal, values: Floats) -> float | None:
    """Return the level above which no true reading lies next to a zero, if the zeros are false.

    A load that rests at zero stays there for long or keeps a beat, and also leaves other dips.
    """
    if not _FEWEST <= np.count_nonzero(is_zero := values == 0) < _MOST_ZEROS * len(values):
        return None
    others = values[~is_zero]
    step = resolution(replace(signal, values=others))
    least = _JUMP * max(float(np.median(abs(np.diff(others)))), step)
    firsts, stops = _dropouts(values, least)
    if len(firsts) < _FEWEST or _rests(is_zero) > np.sum(stops - firsts):
        return None
    if np.median(abs(np.log(values[stops] / values[firsts - 1]))) > _ALIKE:
        return None  # a counter that was read too early gives its energy in the next reading
    dips = np.count_nonzero(values[_dips(values, least)])
    is_material = (stops - firsts) @ values[stops] > _MATERIAL * abs(values).sum()
    is_random = np.diff(firsts).std() > _IRREGULAR * np.diff(firsts).mean()
    return least if is_material and is_random and dips < _MOST_DIPS * len(firsts) else None


def _dropouts(values: Numbers, least: float) -> Indices:
    """Return the first place and the end of each short run of zeros between readings so high."""
    firsts, stops = found = runs(values == 0)
    padded = np.pad(values, 1)
    is_between = np.minimum(padded[firsts], padded[stops + 1]) > least
    return found[:, is_between & (stops - firsts <= _LONGEST)]


def _dips(values: Floats, least: float) -> Indices:
    """Return the places of readings far below both neighbours, where those lie above `least`."""
    beside = np.minimum(values[:-2], values[2:])
    return 1 + np.flatnonzero((beside > least) & (values[1:-1] < _DIP * beside))


def _rests(is_zero: Mask) -> int:
    """Return how many zeros lie in runs that are too long for dropouts."""
    lengths = np.diff(runs(is_zero), axis=0)
    return int(lengths[lengths > _LONGEST].sum())
