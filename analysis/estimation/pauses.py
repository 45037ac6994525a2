"""Tests whether the pauses are idle, by holding them against the rests and against each other."""

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.robust import MEDIAN_VARIANCE, deviation

# All tuned.
LONGEST_LEAD = 0.35  # of the pause
BLOCKS = 8
_SIGMAS = 4
_MATERIAL = 0.005  # of a window's energy
_NO_REST = 20  # times more material, where no rest can show that a pattern is background
_CLEAR_SHARES = (0.28, 0.22, 0.17, 0.13, 0.1)  # of the pause, on each side of a window
_CLEAR_OF_A_CALL = 0.8  # of the pause, likewise
_LOCKED_BLOCKS = 25  # in a pause
_AWAKE_SHARE = 0.02  # of the load
_BUILT_UP = 0.85  # of the pauses' usual level
_STEADIER = 30  # a ratio of variances that chance does not give


def lie_above_rests(train: Train, lead_s: float, tail_s: float, unsure_w: float) -> bool:
    """Return whether the power steps down from the pauses to the rest at each end of the trace.

    `unsure_w` is the standard error that a fitted tail, taken off, leaves in the pauses.
    """
    cumulative, pause_s, zone_s = train.cumulative, train.pause_s, train.pause_s - lead_s - tail_s
    lows_s, highs_s = train.ends_s[:-1] + tail_s, train.starts_s[1:] - lead_s
    usable = (highs_s - lows_s > zone_s / 2) & ~cumulative.touches_gap(lows_s, highs_s)
    levels_w, verdicts = cumulative.power(lows_s, highs_s)[usable], []
    load_w = np.mean(cumulative.power(train.starts_s, train.ends_s)[train.is_work])
    first_s, last_s = train.starts_s[0] - lead_s, train.ends_s[-1] + 0.95 * pause_s
    last_s += np.clip(cumulative.end_s - last_s - train.cycle_s, 0, 2 * train.cycle_s)
    for low_s, high_s, near_w in (
        (max(first_s - train.cycle_s, cumulative.start_s), first_s, levels_w[:4]),
        (last_s, min(last_s + train.cycle_s, cumulative.end_s), levels_w[::-1][:4]),
    ):
        known_s = high_s - low_s - float(cumulative.missing(low_s, high_s))
        if len(near_w) > 1 and known_s > max(0.1 * pause_s, 2 * train.period_s):
            rest_w = float(cumulative.energy(low_s, high_s)) / known_s
            limit_w = abs(load_w - rest_w) / 2
            if len(levels_w) >= 5:
                roughness = np.mean(np.diff(levels_w, 2) ** 2) * max(zone_s / 4 / known_s, 1)
                limit_w = max(_SIGMAS * np.sqrt(roughness), 8 * _MATERIAL * limit_w)
            rest_w += _SIGMAS * unsure_w
            is_step = min(near_w[0], 2 * near_w[0] - near_w[1]) - rest_w > limit_w
            # A response that is longer than a cycle leaves the windows no higher than the pauses.
            flat_w = max(2 * abs(load_w - levels_w.mean()), levels_w[1:].std())
            is_late = len(levels_w) >= 5 and np.median(near_w) - rest_w > flat_w
            # It has built up by the end, where a hump of drift has fallen.
            is_late &= levels_w[-2:].mean() - rest_w > _BUILT_UP * (levels_w.mean() - rest_w)
            verdicts.append(is_step or is_late)
    return bool(verdicts) and all(verdicts)


def share_a_pattern(fit: IdleFit) -> bool:
    """Return whether the quiet zones share a pattern that the rest before the windows lacks."""
    train, zone_s = fit.train, fit.train.pause_s - fit.lead_s - fit.tail_s
    usable = (train.is_counted & (fit.zones_s[1:] >= 0.99 * zone_s))[:-1]
    stop_s = train.starts_s[0] - max(fit.lead_s, LONGEST_LEAD * train.pause_s)
    rest_s = min(stop_s - train.cumulative.start_s, train.pause_s, BLOCKS * zone_s)
    if usable.sum() < 3 or zone_s < BLOCKS * train.period_s:
        return False
    block_s = zone_s / BLOCKS
    firsts_s = np.array([fit.bounds_s[2:-2:2], fit.bounds_s[3:-1:2] - zone_s])  # from either end
    lows_s = firsts_s[:, usable, None] + block_s * np.arange(BLOCKS)
    before_s = stop_s - block_s * np.arange(rest_s // block_s)
    blocks_j, rest_j = (
        fit.excess(lows_s, lows_s + block_s),
        fit.excess(before_s - block_s, before_s),
    )
    blocks_j -= blocks_j.mean(axis=-1, keepdims=True)
    chance = blocks_j.var(axis=1, ddof=1).mean() / usable.sum()
    least_j = _MATERIAL * fit.measured[0][train.is_work].mean() / BLOCKS
    limit = max(_STEADIER * chance, (_NO_REST * least_j) ** 2)
    if rest_s >= zone_s / 2:
        limit = max(_SIGMAS * (rest_j.var() + 2 * chance), least_j**2)
    return bool(blocks_j.mean(axis=1).var(axis=-1).max() > limit)


def without_boot(train: Train) -> Train:
    """Make a gap of the boot: all up to the last uncounted pulse before the windows.

    One such pulse, like a label frame, ends a boot only if the board was awake before it.
    """
    cumulative, first = train.cumulative, int(np.argmax(train.is_counted))
    if first == 1:
        edges_s = train.starts_s[0] - min(train.pause_s, train.pauses_s[0]), train.starts_s[0]
        pause_w = cumulative.power(train.ends_s[0], train.starts_s[1])
        load_w = np.mean(cumulative.power(train.starts_s, train.ends_s)[train.is_work])
        awake_j = cumulative.energy(*edges_s) - pause_w * np.ptp(edges_s)
        if awake_j <= _AWAKE_SHARE * (load_w - pause_w) * np.ptp(edges_s):
            return train
    if not first:
        return train
    return train.on(cumulative.blanked(np.array([-np.inf]), train.ends_s[[first - 1]]))


def are_missed_by_chance(train: Train) -> bool:
    """Return whether no call shows on a marker for more than one sample, and some pauses hold more.

    A sampled marker then shows only the calls that a sample happens to hit.
    """
    pauses_s = train.pauses_s[1:-1]
    if train.is_work.sum() < 5 or train.lengths_s[train.is_work].max() > 1.5 * train.period_s:
        return False
    return bool(pauses_s.max() > 1.5 * pauses_s.min() + train.period_s)


def without_missed_calls(train: Train) -> Train:
    """Make a gap of the middle of each long pause that holds a call which nobody marked.

    Background would show in the usual pauses too.
    """
    cumulative, follows_one = train.cumulative, train.is_counted[:-1]
    pauses_s, lows_s, highs_s = train.pauses_s[1:-1], train.ends_s[:-1], train.starts_s[1:]
    if not follows_one.any():
        return train
    # Among a few pauses, the train's usual one may be the long one itself.
    clear_s = _CLEAR_OF_A_CALL * np.quantile(pauses_s[follows_one], 0.6, method="lower")
    is_long = pauses_s > 2 * clear_s + train.length_s / 2
    is_usual = ~is_long & (pauses_s > clear_s)
    if not is_long.any() or is_usual.sum() < 2:
        return train
    late_w = cumulative.power(highs_s - clear_s / 2, highs_s)[is_usual]
    windows_j = cumulative.energy(train.starts_s, train.ends_s) - late_w.mean() * train.lengths_s
    lows_s, highs_s = lows_s[is_long] + clear_s, highs_s[is_long] - clear_s
    excess_w = cumulative.power(lows_s, highs_s) - late_w.mean()
    is_call = excess_w * (highs_s - lows_s) > abs(np.median(windows_j[train.is_work])) / 2
    is_call &= excess_w > _SIGMAS * late_w.std(ddof=1) * (1 + 4 / len(late_w))
    if not is_call.any():
        return train
    return train.on(cumulative.blanked(lows_s[is_call], highs_s[is_call]))


def without_far_work(train: Train) -> Train:
    """Make a gap of the middle of each pause, if it holds bursts that keep away from the windows.

    Background would come near the windows too, so these are unmarked work.
    """
    cumulative, starts_s, ends_s = train.cumulative, train.starts_s, train.ends_s
    least_s = max(train.length_s / 2, BLOCKS * train.period_s)
    for clear_s in train.pause_s * np.array(_CLEAR_SHARES):
        usable = train.is_counted & (train.pauses_s[1:] > 3 * clear_s)
        usable &= ~cumulative.touches_gap(starts_s - clear_s, ends_s + train.pauses_s[1:])
        if clear_s < least_s or usable.sum() < 5:
            continue
        lags_s = clear_s * np.arange(1, 1 / _CLEAR_SHARES[-1])[:, None]
        before_w = cumulative.power(starts_s - clear_s, starts_s - 0.3 * clear_s)
        after_w = cumulative.power(ends_s + 0.7 * clear_s, ends_s + clear_s) - before_w
        far_s = (ends_s + lags_s).T  # window by window, which is faster to look up
        far_w = cumulative.power(far_s, far_s + clear_s).T - before_w
        far_w *= lags_s + 2 * clear_s <= train.pauses_s[1:]
        # A delayed window or a locked tick is alike in all pauses, so it adds no variance.
        variances, means_w = train.scatter(far_w, usable)[0], far_w[:, usable].mean(axis=1)
        is_bursty = variances.sum() * usable.sum() > means_w @ means_w / 2
        is_clear = variances.max() * usable.sum() > _STEADIER * np.mean(after_w[usable] ** 2)
        if is_bursty and is_clear and means_w.sum() > 3 * np.sqrt(variances.sum()):
            if _may_be_pulses(train, clear_s, before_w[usable][0], means_w.sum() * clear_s):
                return train
            lows_s = np.append(cumulative.start_s, ends_s + clear_s)
            highs_s = np.append(starts_s - clear_s, cumulative.end_s)
            return train.on(cumulative.blanked(lows_s[lows_s < highs_s], highs_s[lows_s < highs_s]))
    return train


def _may_be_pulses(train: Train, clear_s: float, idle_w: float, pause_j: float) -> bool:
    """Return whether what a pause holds above `idle_w` is small, and the first rest holds it too.

    A converter's pulses can keep away from the windows, since each window starts them anew.
    """
    high_s = train.starts_s[0] - clear_s
    low_s = max(high_s - 2 * train.cycle_s, train.cumulative.start_s)
    if high_s - low_s < train.pause_s / 2 or train.cumulative.touches_gap(low_s, high_s):
        return False
    load_w = np.mean(train.cumulative.power(train.starts_s, train.ends_s)[train.is_work]) - idle_w
    rest_j = (train.cumulative.power(low_s, high_s) - idle_w) * train.cycle_s
    return bool(pause_j < load_w * train.length_s / 3 and pause_j / 2 < rest_j < 3 * pause_j)


def without_locked_work(train: Train) -> Train:
    """Make a gap of one burst that comes in every pause, too far from the windows for a span.

    It keeps its distance either from the window before it or from the next.
    """
    cumulative, block_s = train.cumulative, train.pause_s / _LOCKED_BLOCKS
    lags_s = block_s * np.arange(int(0.9 * _LOCKED_BLOCKS) + 1)
    usable = train.is_work & (train.pauses_s[1:] >= lags_s[-1])
    usable &= ~cumulative.touches_gap(train.starts_s, train.ends_s + train.pauses_s[1:])
    usable[-1] = False
    if usable.sum() < 4 or block_s < train.period_s:
        return train
    starts_s, ends_s = train.starts_s[usable], train.ends_s[usable]
    nexts_s = train.starts_s[1:][usable[:-1]]
    after_w = np.diff(cumulative.at(ends_s[:, None] + lags_s)) / block_s
    ahead_w = -np.diff(cumulative.at(nexts_s[:, None] - lags_s)) / block_s
    levels_w = np.median(after_w, axis=1, keepdims=True)
    after_w, ahead_w, late = after_w - levels_w, ahead_w - levels_w, _LOCKED_BLOCKS // 3
    is_ahead = ahead_w[:, 2 : 2 - late].var(axis=0).sum() < after_w[:, late:].var(axis=0).sum()
    usual_w = np.median(blocks_w := ahead_w if is_ahead else after_w, axis=0)
    load_w = np.median(cumulative.power(starts_s, ends_s) - levels_w[:, 0])
    noise_w = deviation(blocks_w - usual_w) * np.sqrt(MEDIAN_VARIANCE / len(ends_s))
    peak_w = usual_w[_LOCKED_BLOCKS // 4 :].max()
    (burst,) = np.nonzero(abs(usual_w[2:]) > peak_w / 4)
    # A meter's delay would leave the windows empty, and hum and ticks come more than once.
    is_clear = max(2 * _SIGMAS * noise_w, _AWAKE_SHARE * load_w) < peak_w < 4 * load_w
    if not is_clear or not len(burst) or np.ptp(burst) >= len(burst) or burst[0] < 2:
        return train
    if np.median((after_w if is_ahead else ahead_w)[:, 0]) > peak_w / 4:
        return train  # it may run on into the window on the other side
    reach_s = block_s * (burst[[0, -1]] + [1, 5])
    if reach_s[1] < (LONGEST_LEAD if is_ahead else 0.55) * train.pause_s:
        return train  # a span can reach it, and show it as other work
    if is_ahead:
        stretches_s = train.starts_s - np.minimum(reach_s[::-1, None], train.pauses_s[:-1])
    else:
        stretches_s = train.ends_s + np.minimum(reach_s[:, None], train.pauses_s[1:])
    return train.on(cumulative.blanked(*stretches_s[:, train.is_work]))
