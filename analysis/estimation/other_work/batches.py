"""Finds windows that come in batches, within which the power does not return to idle."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from joulebyte.analysis.estimation.train import UNCOUNTED, Train
from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats, Indices, Mask

# All tuned.
_FEWEST_WINDOWS, LEAST_READINGS = 4, 8  # in all; and in a window, for it to be split off
_LONGER = 3  # times the longest pause within a batch, that the shortest between two lasts
_FEWEST_SHORT = 0.02  # of the pauses: fewer hardly move a mean
_QUIET = (0.5, 0.7)  # the part of a long pause that neither a lead nor a tail can claim
_FEW_LONG, _BLOCKS, _STEPS = 2, 24, 3  # long pauses; blocks in each; steps that lead to sleep
_MATERIAL, _SIGMAS = 0.02, 4  # by which short pauses stand out: of the load, and of the noise


@dataclass(frozen=True)
class Batches:
    """The `train` has one interval for each batch, and `owners` the batch of each of `windows`."""

    windows: Train
    train: Train
    owners: Indices

    @property
    def awake_w(self) -> float:
        """The power above sleep in the short pauses, if that may be idle instead; else zero.

        It may where the recording sleeps only once, and begins and ends awake.
        """
        train, cumulative = self.windows, self.windows.cumulative
        if len(self.train) > 2:
            return 0.0
        ends_s = np.append(cumulative.start_s, train.ends_s)
        levels_w = cumulative.power(*(ends_s + share * train.pauses_s for share in _QUIET))
        levels_w -= levels_w[np.count_nonzero(self.owners == 0)]
        awake_w = float(np.median(levels_w))
        return awake_w * bool(levels_w[[0, -1]].min() > awake_w / 2 > 0)


def find_batches(train: Train) -> Batches | None:
    """Return the batches, if the pauses have distinct lengths and the short ones show no idle."""
    if train.holds_all_work:  # the edges of a detected burst are not those of its load
        return None
    if len(train) < _FEWEST_WINDOWS or train.length_s < LEAST_READINGS * train.period_s:
        return None
    pauses_s = train.pauses_s[1:-1].clip(train.period_s)
    ordered_s = np.sort(pauses_s)
    limits_s = np.append(0, ordered_s[:-1][ordered_s[1:] >= _LONGER * ordered_s[:-1]])
    for shortest_s, longest_s in reversed(list(pairwise(limits_s))):
        is_long = pauses_s > longest_s
        if _show_no_idle(train, ~is_long & (pauses_s > shortest_s), is_long):
            return _joined(train, is_long)
    return None


def _joined(train: Train, is_long: Mask) -> Batches:
    is_first = np.append(True, is_long)
    firsts = np.flatnonzero(is_first)
    # Square roots of distinct numbers seldom add up alike, so a sum stands for a batch's cases.
    contents = np.add.reduceat(np.sqrt(train.groups + np.pi), firsts).round(6)
    is_counted = np.logical_or.reduceat(train.is_counted, firsts)
    if len(firsts) > 2:  # the recording may begin or end within a batch
        is_counted[[0, -1]] &= train.pauses_s[[0, -1]] > train.pauses_s[1:-1][~is_long].max()
    joined = replace(
        train,
        starts_s=train.starts_s[firsts],
        ends_s=train.ends_s[np.append(is_long, True)],
        groups=np.where(is_counted, np.unique(contents, return_inverse=True)[1], UNCOUNTED),
        is_control=np.zeros(len(firsts), bool),
        holds_all_work=True,
    )
    return Batches(train, joined, np.cumsum(is_first) - 1)


def _largest_step(train: Train, is_long: Mask) -> float:
    """Return the largest step in the long pauses or into the pauses beside them, less the usual."""
    before = np.flatnonzero(is_long)  # the window before each
    times_s = np.linspace(train.ends_s[before], train.starts_s[before + 1], _BLOCKS + 1)
    lows_s, highs_s = train.starts_s - train.pauses_s[:-1] / 2, train.starts_s
    beside_w = train.cumulative.power(lows_s, highs_s)
    levels_w = train.cumulative.power(times_s[:-1], times_s[1:])
    levels_w = np.vstack([beside_w[before], levels_w, beside_w.take(before + 2, mode="clip")])
    steps_w = np.diff(levels_w, axis=0)
    return float(np.abs(steps_w).max() - 2 * deviation(steps_w))


def _show_no_idle(train: Train, is_short: Mask, is_long: Mask) -> bool:
    """Return whether the short pauses end above idle, or what follows a batch outlasts them."""
    cumulative, pauses_s, ends_s = train.cumulative, train.pauses_s[1:-1], train.ends_s[:-1]
    is_known = ~cumulative.touches_gap(ends_s, ends_s + pauses_s)
    is_short = is_known & is_short & train.is_counted[1:] & train.is_counted[:-1]
    is_long = is_known & is_long
    if not is_long.any() or is_short.sum() < max(2, _FEWEST_SHORT * len(train)):
        return False
    quiet_w = cumulative.power(*(ends_s + share * pauses_s for share in _QUIET))[is_long]
    idle_w = np.interp(ends_s, (ends_s + pauses_s / 2)[is_long], quiet_w)
    loads_w = cumulative.power(train.starts_s, train.ends_s)[:-1] - idle_w
    least_w = _MATERIAL * abs(loads_w[train.is_counted[:-1]].mean())

    def stands_out(lows_s: Floats, highs_s: Floats, chosen: Mask) -> bool:
        above_w = (cumulative.power(lows_s, highs_s) - idle_w)[chosen]
        if len(above_w) < 2:
            return False
        noise_w = np.sqrt(above_w.var(ddof=1) / len(above_w) + quiet_w.var() / len(quiet_w))
        return bool(max(least_w, _SIGMAS * noise_w) < np.median(above_w) < most_w)

    short_s = np.median(pauses_s[is_short])
    # So few long pauses may lie in a dip of drift, which unlike sleep is reached by degrees.
    most_w = _STEPS * _largest_step(train, is_long) if len(quiet_w) <= _FEW_LONG else np.inf
    reach_s = np.minimum(short_s + train.length_s, _QUIET[0] * pauses_s)
    return stands_out(ends_s + pauses_s / 2, ends_s + pauses_s, is_short) or stands_out(
        ends_s + short_s, ends_s + reach_s, is_long & train.is_counted[:-1] & (reach_s > short_s)
    )
