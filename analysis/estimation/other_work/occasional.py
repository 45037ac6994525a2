"""Finds work that adjoins only some of the windows, such as a print after every fifth call.

The mean window hides it in its scatter. But background is as likely anywhere in a pause, while
this work keeps to the edges.
"""

import math
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats

# All tuned.
_BLOCKS, _MOST_WINDOWS = 25, 256  # in a pause; in all
_BEFORE, _AFTER = 8, 12  # the blocks that work may take, ahead of a window and behind it
_FAR = slice(10, 18)  # those after a window that show the background
_LEVELS = (0.1, 0.2, 0.4, 0.8)  # of the windows' power, by which work may stand out
_USUAL = 0.3  # the quantile of like windows that has no such work
_STEP = 0.7  # of its level, by which work falls within two blocks
_CHANCE = 5e-4


class OccasionalWork(NamedTuple):
    """How far it reaches ahead of the windows and behind them. Zero is not at all."""

    lead_s: float = 0.0
    tail_s: float = 0.0


def find_occasional_work(train: Train) -> OccasionalWork:
    block_s, cumulative = train.pause_s / _BLOCKS, train.cumulative
    has_room = np.minimum(train.pauses_s[:-1], train.pauses_s[1:]) > 0.75 * train.pause_s
    windows = np.flatnonzero(train.is_work & has_room)[:_MOST_WINDOWS]
    starts_s, ends_s = train.starts_s[windows, None], train.ends_s[windows, None]
    lags_s = block_s * np.arange(_FAR.stop + 1)
    is_whole = ~cumulative.touches_gap(starts_s - lags_s[_BEFORE], ends_s + lags_s[-1])[:, 0]
    if is_whole.sum() < 8 or block_s < train.period_s / 2:
        return OccasionalWork()
    starts_s, ends_s, groups = starts_s[is_whole], ends_s[is_whole], train.groups[windows[is_whole]]
    before_w = -np.diff(cumulative.at(starts_s - lags_s[: _BEFORE + 1])) / block_s
    after_w = np.diff(cumulative.at(ends_s + lags_s)) / block_s
    idle_w = np.median(after_w[:, _FAR], axis=1, keepdims=True)
    load_w = float(np.mean(cumulative.power(starts_s, ends_s) - idle_w))
    if load_w <= 0:
        return OccasionalWork()
    before_w, after_w, far_w = before_w - idle_w, after_w - idle_w, after_w[:, _FAR] - idle_w
    for side_w in (before_w, after_w):
        for group in np.unique(groups):
            usual_w = np.quantile(side_w[groups == group], _USUAL, axis=0)
            side_w[groups == group] -= 1.5 * np.maximum(usual_w, 0)  # a tail varies too
    sides_w = before_w, after_w[:, :_AFTER]
    return OccasionalWork(*(block_s * _blocks_of_work(one, far_w, load_w) for one in sides_w))


def _blocks_of_work(beside_w: Floats, far_w: Floats, load_w: float) -> int:
    """Return how far work reaches, if the two blocks at the edge hold it too often for chance."""
    pairs_w = np.minimum(abs(far_w[:, :-1]), abs(far_w[:, 1:]))
    # Work ends in a step, where hum and drift only fade.
    levels_w = beside_w[:, :2].min(axis=1)
    levels_w *= np.max(beside_w[:, :-2] - beside_w[:, 2:], axis=1) > _STEP * levels_w
    for least_w in load_w * np.array(_LEVELS):
        has_work = levels_w > least_w
        near, share = int(has_work.sum()), 1 / (1 + pairs_w.shape[1])
        hits = near + int(np.sum(pairs_w > least_w))
        is_often = near > 2 * share * hits and _binomial_tail(near, hits, share) < _CHANCE
        if is_often or near == hits > 1:
            goes_on = np.quantile(beside_w[has_work], 0.7, axis=0) > least_w / 2
            return int(np.argmin(np.append(goes_on, False))) + 1
    return 0


def _binomial_tail(least: int, trials: int, chance: float) -> float:
    counts = np.arange(1, trials + 1)
    steps = np.log((trials + 1 - counts) / counts * chance / (1 - chance))
    return float(np.exp(trials * math.log1p(-chance) + np.cumsum(steps))[least - 1 :].sum())
