"""Compares the last bursts of a recording with its script, for a meter with no marker input.

The analysis names windows only after a start pattern, which may be a whole round away. A few bursts
from anywhere in the round already show whether the harness runs, and how fast.
"""

from dataclasses import dataclass

import numpy as np

from joulebyte.analysis.robust import deviation
from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.windows.detect.scales import Binned
from joulebyte.analysis.windows.start_pattern import planned_bursts
from joulebyte.core.columns import Floats, Mask
from joulebyte.core.script import START_PATTERN, Script

# All tuned.
_LEAST_BURSTS, _MOST_BURSTS = 4, 8
_BURST_SPREAD, _PAUSE_SPREAD = 1.7, 1.3  # between the largest and least ratio to the plan
_BINS_PER_BURST, _CLEAR = 3, 5  # bursts stand so many standard deviations above a bin's noise
_SPEEDUPS = 1, 3, 9  # a fast clock's bursts show only in shorter bins
_STEPS = 2  # a span of so many of the longest step holds both work and sleep


@dataclass(frozen=True)
class Slowdown:
    """How many times longer than planned the calls take, and the harness's own busy waits."""

    calls: float
    waits: float


def recent_swing_w(cumulative: CumulativeEnergy, script: Script) -> float | None:
    """Return how far the power moved in the last steps, or None if the recording is shorter."""
    span_s = _STEPS * script.longest_step_s
    if cumulative.end_s - cumulative.start_s < span_s:
        return None
    bounds_s = np.arange(cumulative.end_s - span_s, cumulative.end_s, script.burst_s)
    if cumulative.touches_gap(bounds_s[:1], bounds_s[-1:])[0]:
        return None
    return float(np.ptp(cumulative.power(bounds_s[:-1], bounds_s[1:])))


def slowdown_of(cumulative: CumulativeEnergy, script: Script) -> Slowdown | None:
    """Match the last whole bursts to their place in the round. Return None if they fit nowhere."""
    tries = (_matched(cumulative, script, script.burst_s / speedup) for speedup in _SPEEDUPS)
    return next(filter(None, tries), None)


def _matched(cumulative: CumulativeEnergy, script: Script, shortest_s: float) -> Slowdown | None:
    if not _stands_out(cumulative, shortest_s):
        return None
    bursts = planned_bursts(cumulative, shortest_s)
    is_whole = np.isfinite(bursts.lengths_s) & (bursts.lengths_s > shortest_s / 4)
    bursts = bursts.where(np.flatnonzero(is_whole)[-_MOST_BURSTS:])
    if len(bursts) < _LEAST_BURSTS:
        return None
    lengths_s, pauses_s, is_window = _planned(script)
    places = (np.arange(len(lengths_s))[:, None] + np.arange(len(bursts))) % len(lengths_s)
    ratios = bursts.lengths_s / lengths_s[places]
    rests = (bursts.starts_s[1:] - bursts.ends_s[:-1]) / pauses_s[places[:, :-1]]
    misfits = np.maximum(_spread(ratios, _BURST_SPREAD), _spread(rests, _PAUSE_SPREAD))
    best = int(np.argmin(misfits))
    found, are_calls = ratios[best], is_window[places[best]]
    if misfits[best] > 1 or not are_calls.any():
        return None
    return Slowdown(float(np.median(found[are_calls])), float(np.median(found[~are_calls])))


def _stands_out(cumulative: CumulativeEnergy, burst_s: float) -> bool:
    bins = round(_BINS_PER_BURST * (cumulative.end_s - cumulative.start_s) / burst_s)
    if bins < _BINS_PER_BURST * 2 * _LEAST_BURSTS:
        return False
    power_w = Binned.of(cumulative, bins).power_w
    low_w, high_w = np.quantile(power_w, [0.1, 0.9])
    return bool(high_w - low_w > _CLEAR * deviation(np.diff(power_w)) / np.sqrt(2))


def _planned(script: Script) -> tuple[Floats, Floats, Mask]:
    """Return the length of each burst of a round, the pause after it, and which are windows."""
    bursts = [(units * script.burst_s, script.burst_s, False) for units in START_PATTERN]
    for index, pause_s in script.order:
        window = script.windows[index]
        # The announcement includes one call that warms up, after one that seals what is decrypted.
        calls = 2 if window.case.operation == "decrypt" else 1
        preparing_s = window.setup_s + calls * window.duration_s / window.calls
        bursts.append((script.burst_s + preparing_s, pause_s, False))
        bursts.append((window.duration_s, pause_s, True))
    lengths_s, pauses_s, is_window = map(np.array, zip(*bursts, strict=True))
    return lengths_s, pauses_s, is_window


def _spread(ratios: Floats, most: float) -> Floats:
    """Return how far each row's ratios differ from each other, where 1 is the factor `most`."""
    return np.asarray(np.ptp(np.log(ratios.clip(1e-9)), axis=1) / np.log(most))
