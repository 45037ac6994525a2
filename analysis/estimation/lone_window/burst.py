"""Keeps a burst of other work beside a lone window out of its span and out of idle.

Among repeated windows, their scatter shows such a burst for what it is. Here only its shape can:
a response that has died away does not return.
"""

import numpy as np

from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats

# All tuned.
_MOST_BLOCKS, _FEWEST_BLOCKS = 128, 8  # that the longer pause is cut into
_FIRST_BLOCK = 2  # a burst that begins sooner cannot be told from the window's edge
_EMPTY = 0.1  # of the window's power
_SIGMAS, _EDGE_SIGMAS = 6, 1.5  # by which a burst stands out, and its edges


def without_burst(train: Train) -> Train:
    """Make a gap of a stretch that stands out of one pause, after the power was back at idle."""
    cumulative, period_s = train.cumulative, train.period_s
    block_s = period_s * np.ceil(train.pause_s / period_s / _MOST_BLOCKS)
    pauses_s = np.minimum(train.pauses_s, train.pause_s)
    before_s, after_s = (np.linspace(0, one, round(one / block_s) + 1) for one in pauses_s)
    sides_s = [train.starts_s[0] - before_s, train.ends_s[0] + after_s]
    sides_w = [np.diff(cumulative.at(times_s)) / np.diff(times_s) for times_s in sides_s]
    all_w = np.concatenate(sides_w)
    if len(all_w) < _FEWEST_BLOCKS:
        return train
    idle_w, noise_w = np.median(all_w), deviation(np.diff(all_w)) / np.sqrt(2)
    found = [_burst(np.abs(side_w - idle_w), noise_w) for side_w in sides_w]
    if bool(found[0]) == bool(found[1]):
        return train  # what stands out of both pauses recurs, and is idle
    side = 0 if found[0] else 1
    low_s, high_s = np.sort(sides_s[side][found[side]])
    load_w = cumulative.power(train.starts_s, train.ends_s)[0] - idle_w
    may_be_late_window = high_s - low_s >= train.lengths_s[0] and (
        cumulative.power(low_s, high_s) - idle_w > 2 * load_w
    )
    # Behind a delay, the window's load ends as late as it starts.
    late_s = high_s - train.ends_s[0] - 2 * block_s
    is_its_end = 0 < late_s < train.lengths_s[0] and (
        cumulative.power(train.starts_s, train.starts_s + late_s / 2)[0] - idle_w < _EMPTY * load_w
    )
    may_recur = high_s - low_s > pauses_s[1 - side]
    if may_be_late_window or is_its_end or may_recur:
        return train
    return train.on(cumulative.blanked(np.array([low_s]), np.array([high_s])))


def _burst(sizes_w: Floats, noise_w: float) -> list[int]:
    """Return the bounds of the blocks that rise far above those before them, or none."""
    for first in range(_FIRST_BLOCK, len(sizes_w)):
        limit_w = 2 * sizes_w[first // 2 : first].max() + _SIGMAS * noise_w
        if sizes_w[first] > limit_w:
            last = np.flatnonzero(sizes_w > limit_w)[-1]
            calm = np.flatnonzero(sizes_w <= _EDGE_SIGMAS * noise_w)
            low = calm[calm < first].max(initial=first // 2)
            return [int(low), int(calm[calm > last].min(initial=len(sizes_w) - 1)) + 1]
    return []
