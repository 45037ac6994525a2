"""Tells a converter that wraps round at the end of its range from the jumps that it leaves.

A supply and a meter smear every step alike, and no load gives current back. So readings that reach
one end of the range by degrees and show at the other at once, or jump far past zero, are no load's.
"""

import numpy as np

from joulebyte.analysis.signals.readings import known_readings
from joulebyte.analysis.signals.stale import LEAST_RUN
from joulebyte.core.columns import Floats, Indices
from joulebyte.core.trace import Kind, Signal
from joulebyte.core.warnings import ResultWarning, WarningCode

# All tuned.
_MOST_EDGES, _NEAR = 24, 2048  # that are looked at; and the readings on each side of one
_ENDS = (0.001, 0.999)  # the quantiles that are the ends of the range
_JUMP, _AWAY = 0.6, 0.15  # of the range: a wrap, and how far idle lies from the end that it left
_NOISE = 10  # times the usual change between readings, that a jump exceeds
_GRADUAL = 0.45  # of a jump: a sharp edge that falls between two readings leaves half or more
_STAY = 2.5  # readings on one side: what rings more slowly makes no jump
_RETURNS, _MATERIAL = 0.5, 0.01  # of the readings; and of all that lies above idle


def wrapping(signal: Signal, edges_s: Floats) -> ResultWarning | None:
    """Return a refusal, if the readings near some edges wrap round."""
    if signal.kind is not Kind.SAMPLES:
        return None
    values = _near(signal, edges_s[np.isfinite(edges_s)][:_MOST_EDGES])
    if len(values) < 3:
        return None
    changes, width = abs(np.diff(values)), float(np.ptp(np.quantile(values, _ENDS)))
    jumps = np.flatnonzero(changes > max(_JUMP * width, _NOISE * np.median(changes)))
    if len(jumps) < 4 or not (_change_sign(values, jumps) or _are_undone(values, jumps, width)):
        return None
    cause = "jumps from one end of its range to the other, as when a meter overflows."
    return WarningCode.OVERRANGE.warn(f"{signal.name} {cause}")


def _change_sign(values: Floats, jumps: Indices) -> bool:
    """Return whether the jumps go far past zero, and the readings stay a while on either side."""
    sides = np.median(np.sort([values[jumps], values[jumps + 1]], axis=0), axis=1)
    if min(-sides[0], sides[1]) < max(np.ptp(sides) / 4, 2 * abs(np.median(values))):
        return False
    is_there = values / sides[:, None] > 0.5
    return bool(np.all(is_there.sum(axis=1) > _STAY * np.diff(is_there).sum(axis=1) / 2))


def _are_undone(values: Floats, jumps: Indices, width: float) -> bool:
    """Return whether between jumps the readings leave an end of the range, idle, and come back."""
    changes, idle, counts = np.diff(values), np.median(values), np.diff(jumps)
    means, sizes = np.add.reduceat(values, jumps + 1)[:-1] / counts, changes[jumps]
    away = (np.array([values[jumps[:-1] + 1], values[jumps[1:]]]) - means) * np.sign(sizes[:-1])
    is_pair = sizes[1:] * sizes[:-1] < 0
    is_wrapped = sizes[:-1] * (np.sign(sizes[:-1]) @ counts) < 0  # the shorter of the two states
    returns = is_pair & ~is_wrapped & (away.min(axis=0) > _AWAY * width)
    steps = abs(changes)
    steps[jumps] = 0
    returns &= np.maximum.reduceat(steps, jumps)[:-1] < _GRADUAL * abs(sizes[:-1])
    if returns.sum() < 2 or counts[returns].sum() < _RETURNS * counts.sum():
        return False
    is_stale = (np.add.reduceat(changes != 0, jumps + 1)[:-1] == 1) & (counts >= LEAST_RUN)
    wrapped = counts[is_pair & is_wrapped & ~is_stale].sum()  # stale readings are gaps instead
    return bool(wrapped * width > _MATERIAL * abs(values - idle).sum())


def _near(signal: Signal, edges_s: Floats) -> Floats:
    """Return the known readings near some rising times, each once."""
    near_s = _NEAR * signal.clock.period_s
    lows_s = np.maximum(edges_s - near_s, np.append(-np.inf, edges_s[:-1] + near_s))
    return np.concatenate([np.empty(0), *known_readings(signal, lows_s, edges_s + near_s)])
