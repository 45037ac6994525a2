"""Finds a lasting change in the power of like windows, sudden or slow.

A loose lead, a wrong range and a limit that sinks all leave one. The mean is then that of no call,
and nothing says which part is right.
"""

import math
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats, Mask
from joulebyte.core.warnings import ResultWarning, WarningCode

# All tuned.
_LOST, _LEAST = 0.15, 0.04  # of the higher power: a lower one that is none; the least change
_SIGMAS, _CHANCE = 4, 0.05
_ALIKE = 1.5  # the largest ratio of lengths
_FEWEST_BLOCKS, _MOST_BLOCKS = 6, 20  # of windows, whose means show a drift
_SMOOTH_SIGMAS = 2.4  # by which neighbours are more alike than chance makes them
_BEYOND = 2  # blocks
_CLEAR = 2  # times the background's noise, by which the blocks differ


class StepChange(NamedTuple):
    """The power above idle of the lowest part and of the highest, as shares of the mean."""

    low: float
    high: float
    is_lost: bool  # one stretch shows next to none of the others' load
    warning: ResultWarning


def step_change(
    starts_s: Floats, lengths_s: Floats, net_j: Floats, noise_j: float
) -> StepChange | None:
    """Return the change, if a stretch of the windows draws clearly more or less than the others.

    `noise_j` is what the background leaves in one window's energy.
    """
    powers_w = net_j / lengths_s.clip(1e-300)
    noise_w = noise_j / max(lengths_s.mean(), 1e-300)
    step, drift = _step(powers_w), _drift(powers_w, noise_w)
    if not (found := list(filter(None, (step, drift)))):
        return None
    low_w, high_w = np.min(found), np.max(found)
    is_low = powers_w < np.clip([low_w, high_w], powers_w.min(), powers_w.max()).mean()
    if high_w - low_w < _LEAST * high_w or high_w <= 0:
        return None
    if not 1 / _ALIKE < np.median(lengths_s[is_low]) / np.median(lengths_s[~is_low]) < _ALIKE:
        return None
    warning = WarningCode.STEP_CHANGE.warn(
        f"The windows' power changes for a long stretch: near {np.median(starts_s[is_low]):.3g} s "
        f"they draw {max(low_w / high_w, 0):.0%} of the others' above idle."
    )
    mean_w = abs(net_j.sum() / lengths_s.sum()) or high_w
    is_lost = bool(step and step[0] < min(_LOST * step[1], step[1] - _SIGMAS * noise_w))
    return StepChange(low_w / mean_w, high_w / mean_w, is_lost, warning)


def _step(powers_w: Floats) -> tuple[float, float] | None:
    """Return the levels of one stretch and of the other windows, if they lie clearly apart."""
    if len(powers_w) < 3 or (top_w := np.minimum(powers_w[1:], powers_w[:-1]).max()) <= 0:
        return None
    bottom_w = np.maximum(powers_w[1:], powers_w[:-1]).min()
    is_low = powers_w < _LOST * top_w
    if not _is_one_stretch(is_low):
        is_low = powers_w < (top_w + bottom_w) / 2
    if not _is_one_stretch(is_low):
        return None
    parts_w = powers_w[is_low], powers_w[~is_low]
    noise_w = max(deviation(part - np.median(part)) for part in parts_w)
    low_w, high_w = map(np.median, parts_w)
    return (low_w, high_w) if high_w - low_w > _SIGMAS * noise_w else None


def _drift(powers_w: Floats, noise_w: float) -> tuple[float, float] | None:
    """Return the lowest level and the highest, if von Neumann's ratio shows that they drift."""
    if (count := min(len(powers_w), _MOST_BLOCKS)) < _FEWEST_BLOCKS:
        return None
    levels_w = np.array([np.median(block) for block in np.array_split(powers_w, count)])
    limit = 1 - _SMOOTH_SIGMAS * math.sqrt((count - 2) / (count**2 - 1))
    is_smooth = np.mean(np.diff(levels_w) ** 2) < 2 * limit * levels_w.var(ddof=1)
    is_clear = levels_w.std() > _CLEAR * noise_w / math.sqrt(len(powers_w) // count)
    if not (is_smooth and is_clear):
        return None
    # The drift began before the first block, and goes on after the last.
    outer_w, inner_w = levels_w[[0, -1]], levels_w[[1, -2]]
    levels_w = np.append(levels_w, outer_w + _BEYOND * (outer_w - inner_w))
    return levels_w.min(), levels_w.max()


def _is_one_stretch(is_low: Mask) -> bool:
    """Return whether the low windows or the others lie together, and chance would not do that."""
    count, fewer = len(is_low), min(int(is_low.sum()), int(np.sum(~is_low)))
    changes = np.count_nonzero(np.diff(is_low))
    places = 2 if changes == 1 else count
    return bool(changes <= 2 and fewer > 1 and places / math.comb(count, min(fewer, 8)) <= _CHANCE)
