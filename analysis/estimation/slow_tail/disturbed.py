"""Finds the few pauses in which work that nobody marked feeds a slow tail."""

import numpy as np

from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats, Indices

# All tuned.
_PARTS, _FAST_PARTS = 24, 3  # of a pause; and the first, which hold the faster response
_LONG = 1.5  # usual pauses; no more of a rest is judged
_SIGMAS, _MATERIAL = 6, 0.3  # of the pauses' scatter; and of what a window shows
_NOISE = 1.5  # times the second differences of the parts, a rise that chance gives
_MOST, _MOST_SHARE = 8, 0.35  # pauses; and of all
_BEYOND = 2  # times what any other pause holds, since work in many pauses is background


def disturbed_pauses(train: Train) -> Indices:
    """Return the pauses that hold unusual work or may hide a call. The first rest is number 0."""
    cumulative, pauses_s = train.cumulative, train.pauses_s.copy()
    pauses_s[[0, -1]] = np.minimum(pauses_s[[0, -1]], _LONG * train.pause_s)
    lows_s = np.append(train.starts_s[0] - pauses_s[0], train.ends_s)
    times_s = lows_s[:, None] + pauses_s[:, None] * np.linspace(0, 1, _PARTS + 1)
    parts_w = cumulative.power(times_s[:, :-1], times_s[:, 1:])
    late_w = np.median(parts_w[:, _PARTS // 2 :], axis=1)
    is_lost = cumulative.touches_gap(times_s[:, :-1], times_s[:, 1:])
    parts_w = np.where(is_lost, late_w[:, None], parts_w)

    # A tail only falls, and it begins alike after like windows.
    noise_w = _NOISE * deviation(np.diff(parts_w, 2))
    risen_w = (parts_w - np.minimum.accumulate(parts_w, axis=1) - noise_w).clip(0).mean(axis=1)
    early_s, is_long = np.minimum(pauses_s, train.pause_s / 2), pauses_s >= _LONG * train.pause_s
    early_j = (cumulative.power(lows_s, lows_s + early_s) - late_w) * early_s * ~is_long
    groups = np.append(train.groups[0], train.groups)
    more_j = np.maximum(_unusual(risen_w * pauses_s, groups), _unusual(early_j, groups))
    # A rest may only hold another part of a hum that keeps step.
    slow_w = parts_w[:, _FAST_PARTS:]
    highest_w = np.median(slow_w.max(axis=1) + np.ptp(slow_w, axis=1)) + noise_w
    more_j[[0, -1]] *= slow_w[[0, -1]].max(axis=1) > highest_w

    is_hidden = cumulative.missing(lows_s, lows_s + pauses_s) > train.length_s / 2
    is_hidden[1:] &= is_long[1:]  # a usual pause has no room for a call
    inside_j = (cumulative.power(train.starts_s, train.ends_s) - late_w[:-1]) * train.lengths_s
    shown_j = abs(np.median((inside_j + early_j[1:])[train.is_work]))
    other_j = np.sort(more_j * ~is_hidden)[-1 - min(_MOST, int(_MOST_SHARE * len(train)))]
    is_unusual = more_j > max(_MATERIAL * shown_j, _BEYOND * other_j)
    return np.flatnonzero(is_hidden | is_unusual)[: 2 * _MOST]


def _unusual(values: Floats, groups: Indices) -> Floats:
    """Return by how much each value exceeds the median of its group, where that is no chance."""
    kinds, index = np.unique(groups, return_inverse=True)
    more = values - np.array([np.median(values[groups == kind]) for kind in kinds])[index]
    return np.where(more > _SIGMAS * deviation(more), more, 0.0)
