"""Keeps a program's start-up, its ending and its work between the windows out of idle."""

import numpy as np

from joulebyte.analysis.estimation.delay import shift_to_most_power
from joulebyte.analysis.estimation.energies import TWO_READINGS, NetEnergies
from joulebyte.analysis.estimation.other_work.outer_rests import OuterRests
from joulebyte.analysis.estimation.train import LEAST_PAUSE, Train
from joulebyte.analysis.signals.integration import DENSE_WINDOWS
from joulebyte.core.columns import Floats
from joulebyte.core.warnings import WarningCode

# All tuned.
_MOST_BLOCKS = 64  # in a pause
_MIDDLE = (0.5, 0.7)  # the part of a pause that neither a lead nor a tail can claim
_MATERIAL = 0.02  # of the windows' power above the rests
_OFF, _LONG_CYCLES = 0.01, 3  # with rests so far below a level that lasts so long, it was off
_BUSY = 0.75  # of the windows' power: pauses that draw more are no idle on any reading
_FADES, _GRADUAL = 0.1, 0.7  # a tail falls by so much of its level, and by less of that at once
_FEW = 8  # windows: with fewer, the first and the last spoil what is usual beside them
_BEYOND = 2  # times the range of the other pauses, by which a start-up lies above them
_LEAST_WORK = 0.1  # of the load: ringing can leave the pauses a little below a true rest
_STEADIER = 10  # a ratio of variances that chance does not give
_PARTS, _LEVEL = 16, 0.95  # of a pause; and of a window's highest part, that its first one has
_LAG_ERROR, _EDGE_READINGS = 0.4, 0.1  # of the energy that a lag holds back; of each edge's step


def without_start_and_end(train: Train, rests: OuterRests | None) -> Train:
    """Make a gap of work before the first window and after the last, unless others have it too."""
    stretches_s = [one for side in (-1, 1) if (one := _outer_work(train, rests, side))]
    return train.on(train.cumulative.blanked(*np.sort(stretches_s).T)) if stretches_s else train


def _outer_work(train: Train, rests: OuterRests | None, side: int) -> tuple[float, float] | None:
    """Return the ends of such work, before the windows if `side` is -1 and after them if it is 1.

    With no rests at the ends of the trace, the other pauses say what idle is.
    """
    if not rests and len(train) < _FEW:
        return None
    cumulative, reach_s = train.cumulative, side * train.pause_s / 2
    edges_s = (train.ends_s if side > 0 else train.starts_s)[::-side]  # from that end inwards
    beside_w = cumulative.power(*np.sort([edges_s, edges_s + reach_s], axis=0))
    inside_w = cumulative.power(train.starts_s, train.ends_s)
    idle_w, others_w = rests.idle_w if rests else beside_w[1:].min(), beside_w[1:].max()
    # A window's lead and tail may be as much larger than the others' as its energy is.
    shown_j = ((inside_w - idle_w) * train.lengths_s)[::-side]
    scale = max(shown_j[0] / shown_j[1:].max(), 1) if shown_j[1:].max() > 0 else 1
    if rests:
        is_work = beside_w[0] - idle_w > 2 * scale * (others_w - idle_w) + rests.band_w
        end_s = (rests.last_s if side > 0 else rests.first_s) + side * rests.block_s
        return (edges_s[0], end_s) if is_work else None
    least_w = _LEAST_WORK * abs(inside_w[train.is_work].mean() - idle_w)
    limit_w = others_w + scale * max(_BEYOND * (others_w - idle_w), least_w)
    if beside_w[0] > limit_w:
        return edges_s[0], side * np.inf
    further_w = cumulative.power(*np.sort([edges_s + reach_s, edges_s + 2 * reach_s], axis=0))
    is_work = further_w[0] > max(limit_w, np.median(further_w[1:]) + least_w)
    return (edges_s[0] + reach_s, side * np.inf) if is_work else None


def between_edges(rests: OuterRests, is_host: bool) -> NetEnergies | None:
    """Return the windows' own energies above the rests, if work leaves the pauses no idle.

    On a board that work may go on beneath the windows, as a radio's does. Then the pauses are idle
    after all, so the interval spans both readings unless the windows are too steady for that.
    """
    train, beneath_w = rests.train, 0.0
    inside_w = rests.above(train.starts_s, train.ends_s)
    load_w = inside_w[train.is_work].mean()
    has_pauses = train.pause_s >= max(LEAST_PAUSE * train.period_s, 2 * rests.block_s)
    if has_pauses:
        middles_w, blocks_w = _pauses(rests, np.array(_MIDDLE)), _pauses(rests, _blocks(rests))
        if not len(blocks_w) or _fade(rests):
            return None
        busy_w = np.mean(middles_w * (middles_w > rests.band_w))
        is_busy = busy_w > _MATERIAL * load_w and not _is_drift(blocks_w, rests.band_w)
        if not (is_busy or _adjoins_few_windows(rests)):
            return None
        is_off = rests.idle_w < _OFF * blocks_w.mean()
        if is_off and rests.beside_s.min() > _LONG_CYCLES * train.cycle_s:
            return None
        may_be_idle = is_busy and blocks_w.mean() < _BUSY * load_w and not is_host
        if may_be_idle and not _keeps_out_of_windows(rests, blocks_w):
            beneath_w = blocks_w.mean()
    elif not rests.has_work_far.any():
        return None
    if _show_late(rests):
        return None

    held_j, error_j = _held_back(rests)
    more_j, delays_s = np.zeros(len(train)), (0.0, 0.0)
    if has_pauses and (late_j := _late_energy(rests)):
        more_j = np.maximum(late_j - held_j, 0) / 2 * train.is_work
        delays_s = shift_to_most_power(train, 0, train.pause_s / 2)
    moved_j, following_s = beneath_w / 2 * train.lengths_s, train.pauses_s[1:-1]
    other_j = rests.above(train.ends_s[:-1], train.starts_s[1:]) * following_s
    other_j = np.append(other_j, other_j.mean()) - held_j - more_j
    # Pauses too short to show a level may hold a tail.
    error_j = error_j if has_pauses else np.hypot(error_j, TWO_READINGS * other_j)
    cause = "The pauses draw more than the rests at the ends of the trace."
    warning = WarningCode.BUSY_IDLE.warn(f"{cause} The interval spans the ways to count that.")
    return NetEnergies(
        span_starts_s=train.starts_s,
        span_ends_s=train.ends_s,
        energy_j=inside_w * train.lengths_s + held_j + more_j - moved_j,
        idle_w=np.full(len(train), rests.idle_w + beneath_w / 2),
        provenance={"lead_s": 0.0, "tail_s": 0.0, "settling_s": 0.0},
        delays_s=delays_s,
        errors_j={
            "idle": -rests.error_w * train.lengths_s,
            "edges": error_j,
            "reading": TWO_READINGS * (moved_j + more_j),
        },
        errors_w={"idle": rests.error_w, "reading": -TWO_READINGS * beneath_w / 2},
        other_work_j=None if beneath_w else other_j,
        warning=warning if beneath_w else None,
    )


def _show_late(rests: OuterRests) -> bool:
    """Return whether the windows start far lower than they end, as behind a slow meter."""
    train, block_s = rests.train, rests.block_s
    edges_s = np.array([train.starts_s + block_s / 2, train.ends_s - block_s / 2])
    early_w, late_w = rests.above(edges_s, edges_s + block_s / 2)[:, train.is_work].mean(axis=1)
    return bool(early_w < late_w / 3)


def _late_energy(rests: OuterRests) -> float:
    """Return what a slow or late meter may have carried into the usual pause, if that is steady.

    A window that is level from its start shows that the meter is neither.
    """
    train, shares = rests.train, np.linspace(0, 1, _PARTS + 1)
    usual_w = _pauses(rests, shares).mean(axis=0)
    early_w, late_w = np.split(usual_w, 2)
    times_s = (train.starts_s + train.lengths_s * shares[::2, None])[:, train.is_work]
    inside_w = rests.above(times_s[:-1], times_s[1:]).mean(axis=1) - late_w.mean()
    is_level = inside_w[0] > max(_LEVEL * inside_w.max(), rests.band_w)
    if is_level or np.ptp(late_w) > rests.band_w or late_w.mean() < rests.band_w / 2:
        return 0.0
    return max(float(early_w.mean() - late_w.mean()), 0.0) * train.pause_s / 2


def _blocks(rests: OuterRests) -> Floats:
    """Return the shares that cut a pause into blocks, which keep clear of its ends."""
    count = int(np.clip(rests.train.pause_s / rests.block_s, 1, _MOST_BLOCKS))
    return np.linspace(0.1, 0.97, count + 1)


def _pauses(rests: OuterRests, shares: Floats) -> Floats:
    """Return the power above the rests between some `shares` (columns) of the pauses after work."""
    train, pauses_s = rests.train, rests.train.pauses_s[1:-1]
    is_whole = (pauses_s >= train.pause_s / 2) & train.is_work[:-1]
    is_whole &= ~train.cumulative.touches_gap(train.ends_s[:-1], train.starts_s[1:])
    is_whole[DENSE_WINDOWS - 1 :] = False  # only their totals are known
    times_s = train.ends_s[:-1][is_whole, None] + pauses_s[is_whole, None] * shares
    return rests.above(times_s[:, :-1], times_s[:, 1:])


def _adjoins_few_windows(rests: OuterRests) -> bool:
    """Return whether a program has few windows, and all beside them is work that ends in a step."""
    train, block_s = rests.train, rests.block_s
    if len(train) >= _FEW or not rests.has_work_far.any():
        return False
    starts_s, ends_s = train.starts_s[1:], train.ends_s[:-1]
    lags_s = block_s * np.arange(train.pause_s / block_s + 1)
    times_s = ends_s[:, None] + lags_s
    after_s = lags_s[np.argmin(rests.above(times_s, times_s + block_s) > rests.band_w, axis=1)]
    is_followed = after_s > 2 * block_s
    is_preceded = rests.above(starts_s - 2 * block_s, starts_s - block_s / 2) > 2 * rests.band_w
    steps = map(rests.is_step, (ends_s + after_s)[is_followed], ends_s[is_followed])
    return bool(np.any(is_followed | is_preceded) and all(steps))


def _fade(rests: OuterRests) -> bool:
    """Return whether the usual pause after work falls by degrees, as a tail does."""
    usual_w = np.median(_pauses(rests, np.linspace(0.2, 0.95, 13)), axis=0)
    usual_w = usual_w[: max(int(np.argmin(usual_w)) + 1, 7)]  # work may lead up to the next window
    fall_w = usual_w[:3].mean() - usual_w[-3:].mean()
    is_gradual = np.max(usual_w[:-2] - usual_w[2:]) < _GRADUAL * fall_w
    return bool(is_gradual and fall_w > _FADES * usual_w.mean())


def _is_drift(blocks_w: Floats, band_w: float) -> bool:
    """Return whether the pauses are flat, and rise only by degrees from the first or the last."""
    levels_w = np.median(blocks_w, axis=1)
    is_flat = np.median(levels_w - blocks_w.min(axis=1)) < band_w
    usual_w = np.median(levels_w)
    return bool(is_flat and usual_w > band_w / 2 and levels_w[[0, -1]].min() < usual_w / 2)


def _keeps_out_of_windows(rests: OuterRests, blocks_w: Floats) -> bool:
    """Return whether the work comes and goes in the pauses, while the windows stay alike."""
    train = rests.train
    centres_s = (train.starts_s + train.ends_s) / 2
    half_s = np.minimum(train.pause_s / blocks_w.shape[1], train.lengths_s) / 2
    scatter, dof = train.scatter(rests.above(centres_s - half_s, centres_s + half_s), train.is_work)
    limit = _STEADIER * (1 + 4 / max(dof, 1)) * scatter * train.is_work.sum()
    return bool(dof and blocks_w.var() > limit and blocks_w.min() < blocks_w.max() / 2)


def _held_back(rests: OuterRests) -> tuple[Floats, Floats]:
    """Return the energy that a lag carries out of each window, less that carried in; and its error.

    That is the lag's mean delay times the rise in power from the window's start to its end. The
    delay is how much later than the marker the power steps, at the usual edge.
    """
    train, block_s = rests.train, rests.block_s
    edges_s, near_s = np.array([train.starts_s, train.ends_s]), max(block_s / 4, train.period_s)
    before_w = rests.above(edges_s - near_s, edges_s)
    settled_w = rests.above(edges_s + block_s, edges_s + block_s + near_s)
    late_j = (settled_w - rests.above(edges_s, edges_s + block_s)) * block_s
    steps_w = settled_w - before_w
    is_clear = abs(steps_w) > max(abs(steps_w).max() / 2, 2 * rests.band_w)
    delay_s = np.median(late_j[is_clear] / steps_w[is_clear]) if is_clear.any() else 0.0
    # A lag that outlasts a block shows in both edges, unlike the load's steps or other work.
    delay_s = max(delay_s, min(_time_constant(rests, one_s) for one_s in edges_s))
    held_j = delay_s * (before_w[1] - before_w[0])
    blurred_j = _EDGE_READINGS * train.period_s * np.abs(steps_w).sum(axis=0)
    return held_j, np.hypot(_LAG_ERROR * held_j, blurred_j)


def _time_constant(rests: OuterRests, edges_s: Floats) -> float:
    """Return the lag with which the usual power approaches a level after some edges.

    Behind a lag τ, the energy since an edge is level · time - τ · (power - power at the edge).
    """
    train = rests.train
    reach_s = min(train.length_s, train.pause_s / 2)
    if (count := min(int(reach_s / train.period_s), _PARTS)) < _PARTS / 2:
        return 0.0
    lags_s = np.linspace(0, reach_s, count + 1)
    times_s = edges_s[train.is_work][:DENSE_WINDOWS, None] + np.append(-lags_s[1] / 2, lags_s)
    before_w, *after_w = np.median(rests.above(times_s[:, :-1], times_s[:, 1:]), axis=0)
    power_w = np.array(after_w)
    energy_j = (np.cumsum(power_w) - power_w / 2) * lags_s[1]
    design = np.column_stack([lags_s[1:] - lags_s[1] / 2, before_w - power_w])
    return float(np.clip(np.linalg.lstsq(design, energy_j)[0][1], 0, reach_s))
