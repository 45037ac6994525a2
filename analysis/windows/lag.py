"""Tells from the power whether windows are marked later or earlier than their work."""

import numpy as np

from joulebyte.analysis.robust import MEDIAN_VARIANCE, deviation
from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.windows.intervals import MarkedIntervals
from joulebyte.core.columns import Floats
from joulebyte.core.errors import InputError
from joulebyte.core.units import format_quantity

# All tuned.
_WINDOWS_TRIED, _LAGS_TRIED, _MOST_LAGS = 64, 256, 2048
_STEP_SHARE = 1 / 4  # of the window: the stretch on each side of an edge that shows a step
_SIGMAS = 5
_LONGEST_DELAY = 0.5  # of the pause: power that comes later than this is no tail
_FEWEST_DRIFTING, _LEAST_DRIFT = 8, 0.03  # windows; and of a window, in all
_STEADY = 10  # times the scatter of the lags, that a drift adds up to
_PARTS = 16  # of a cycle, the lowest of which is idle
_LEVEL = 0.15  # by which the parts of a level may differ
_LEAST_LEVEL, _LEAST_STEP = 0.05, 0.02  # of the work beside a window, that show its own
_FAR_LAGS, _LAGS_PER_STEP, _FAR_BETTER, _FAR_SIGMAS = 1 << 15, 4, 1.5, 3

_DRIFTING = "The windows drift against the work in the power. Fit their clock with --sync."


def marker_lag(found: MarkedIntervals, cumulative: CumulativeEnergy) -> float:
    """Return the time by which the windows come after the work that they mark, or zero.

    Refuse windows that even then fit the power far better elsewhere.
    """
    if _drifts(found, cumulative):
        raise InputError(_DRIFTING)
    lag_s = _nearest_lag(found, cumulative)
    if lag_s and _hold_work_of_their_own(found, cumulative, lag_s):
        return 0.0
    lag_s = lag_s and _or_the_other_way(found, cumulative, lag_s)
    far_s = _far_lag(found, cumulative, lag_s)
    if far_s and not _hold_work_of_their_own(found, cumulative, far_s):
        raise InputError(
            f"The windows miss the work, and fit the power {format_quantity(abs(far_s), 's')} "
            f"{'earlier' if far_s > 0 else 'later'}. Fit their clock with --sync."
        )
    return lag_s


def _drifts(found: MarkedIntervals, cumulative: CumulativeEnergy) -> bool:
    """Return whether the lag at which like windows enclose most energy changes along a line."""
    length_s, period_s = float(np.median(found.lengths_s)), cumulative.period_s
    alike = np.flatnonzero(found.is_whole & (abs(found.lengths_s - length_s) < length_s / 5))
    if len(alike) < _FEWEST_DRIFTING or length_s < 3 * period_s:
        return False
    alike = alike[:: len(alike) // _WINDOWS_TRIED + 1]
    starts, ends = found.starts_s[alike], found.ends_s[alike]
    reach_s = min(np.median(np.diff(found.starts_s)) / 2, 4 * length_s)
    tried_s = np.linspace(-reach_s, reach_s, 2 * _LAGS_TRIED + 1)[:, None]
    lags_s = tried_s[cumulative.energy(starts - tried_s, ends - tried_s).argmax(axis=0), 0]
    half = len(alike) // 2
    slope = np.median((lags_s[-half:] - lags_s[:half]) / (starts[-half:] - starts[:half]))
    off_s, total_s = lags_s - slope * starts, slope * np.ptp(starts)
    # Work that comes a little late is counted as a tail.
    least_s = max(3 * period_s, length_s * (_LEAST_DRIFT if slope > 0 else 1))
    if abs(total_s) < max(least_s, _STEADY * np.quantile(abs(off_s - np.median(off_s)), 0.8)):
        return False
    last = found.where(alike[-half:])  # bursts of another period slide past the windows too
    return not _hold_work_of_their_own(last, cumulative, float(np.median(lags_s[-half:])))


def _hold_work_of_their_own(
    found: MarkedIntervals, cumulative: CumulativeEnergy, lag_s: float
) -> bool:
    """Return whether the windows hold work where they are, beside the work that a lag would fit.

    That work may be far larger, as a radio's is. It can hide the near edge, but not a level or a
    step at the far one.
    """
    whole = np.flatnonzero(found.is_whole)
    chosen = whole[found.lengths_s[whole] >= np.quantile(found.lengths_s[whole], 0.75) / 2]
    starts, ends = (at[chosen[:_WINDOWS_TRIED]] for at in (found.starts_s, found.ends_s))
    length_s, cycle_s = np.median(ends - starts), np.median(np.diff(found.starts_s))
    width_s = min(_STEP_SHARE * min(length_s, 2 * (cycle_s - length_s)), abs(lag_s) / 3)
    is_beside = length_s / 5 < abs(lag_s) < cycle_s - length_s  # or the next call may be in them
    if len(starts) < 3 or not is_beside:
        return False
    # Two stretches lie outside the far edge, and three inside it.
    edges_s, inwards_s = (ends, -width_s) if lag_s > 0 else (starts, width_s)
    bounds_s = edges_s + inwards_s * np.arange(-2, 4)[:, None]
    times_s = starts + cycle_s * np.linspace(0, 1, _PARTS + 1)[:, None]
    parts_w = cumulative.power(times_s[:-1], times_s[1:])
    idle_w = parts_w[np.median(parts_w, axis=1).argmin()]
    powers_w = cumulative.power(*np.sort([bounds_s[:-1], bounds_s[1:]], axis=0)) - idle_w
    moved_w = np.median(cumulative.power(starts - lag_s, ends - lag_s) - idle_w)

    def shows(each_w: Floats, least: float) -> bool:
        usual_w = np.median(each_w)
        noise_w = deviation(each_w - usual_w) * np.sqrt(MEDIAN_VARIANCE / (len(each_w) - 2))
        return bool(usual_w > max(_SIGMAS * noise_w, least * moved_w))

    beyond_w, outside_w, *inside_w = np.median(powers_w, axis=1)
    is_level = np.abs(np.diff(inside_w)).min() < _LEVEL * inside_w[1]
    if is_level and shows(powers_w[3], _LEAST_LEVEL):
        return True
    if abs(lag_s) < length_s / 2:
        return False  # a step may be that of the other work, behind a response
    # A tail falls ever more slowly, and a step does not.
    fall_w = max(inside_w[0] - outside_w, outside_w - beyond_w)
    is_tail = lag_s > 0 and fall_w < inside_w[1] - inside_w[0]
    return (
        shows(powers_w[2:4].mean(axis=0) - powers_w[:2].mean(axis=0), _LEAST_STEP) and not is_tail
    )


def _or_the_other_way(found: MarkedIntervals, cumulative: CumulativeEnergy, lag_s: float) -> float:
    """Return the lag, or that to the calls on the windows' other side if it encloses one more.

    Evenly spaced windows fit both, but for the first and the last.
    """
    starts, ends = found.starts_s[found.is_whole], found.ends_s[found.is_whole]
    other_s = lag_s - np.sign(lag_s) * np.median(np.diff(starts))
    idle_w = np.median(cumulative.power(ends[:-1] - lag_s, starts[1:] - lag_s))

    def enclosed_j(by_s: float) -> Floats:
        lows, highs = np.clip([starts - by_s, ends - by_s], cumulative.start_s, cumulative.end_s)
        return np.asarray(cumulative.energy(lows, highs) - idle_w * (highs - lows))

    near_j = enclosed_j(lag_s)
    return float(other_s) if enclosed_j(other_s).sum() > near_j.sum() + near_j.mean() / 2 else lag_s


def _far_lag(found: MarkedIntervals, cumulative: CumulativeEnergy, near_s: float) -> float:
    """Return a lag at which the power steps at the windows' edges far more than at `near_s`."""
    chosen = np.flatnonzero(found.is_whole)[:_WINDOWS_TRIED]
    if len(chosen) < 2 or cumulative.energy_j[-1] <= 0:
        return 0.0
    starts, ends = found.starts_s[chosen] - near_s, found.ends_s[chosen] - near_s
    lengths, pause_s = ends - starts, float(np.median(starts[1:] - ends[:-1]))
    length_s, period_s = float(np.median(lengths)), cumulative.period_s
    if min(length_s, pause_s) < 3 * period_s:
        return 0.0
    width_s = max(_STEP_SHARE * min(length_s, 2 * pause_s), period_s)
    step_s = width_s / _LAGS_PER_STEP
    low_s = max(cumulative.start_s, starts[0] - _FAR_LAGS * step_s)
    high_s = min(cumulative.end_s, starts[0] + 2 * _FAR_LAGS * step_s)
    is_near = ends < starts[0] + _FAR_LAGS * step_s
    starts, ends = starts[is_near], ends[is_near]
    at = np.arange(low_s + width_s, high_s - width_s, step_s)
    if len(starts) < 2 or len(at) < 2:
        return 0.0
    steps_w = cumulative.power(at, at + width_s) - cumulative.power(at - width_s, at)
    steps_w[cumulative.touches_gap(at - width_s, at + width_s)] = 0
    places = np.round((np.array([starts, ends]) - at[0]) / step_s).astype(np.intp)
    margin = int(np.ptp(places))
    padded, count = np.pad(steps_w, margin), len(at) + margin
    rises, falls = (
        sign * sum(padded[first : first + count] for first in edges - places.min()) / len(starts)
        for sign, edges in zip((1, -1), places, strict=True)
    )
    lags = (margin + places.min() - np.arange(count)) * step_s
    # Power that comes late is the response's. Work that lets the CPU sleep steps down.
    is_own = (lags <= step_s) & (lags >= -max(2 * width_s, _LONGEST_DELAY * pause_s))
    own_w = np.minimum(np.abs(rises), np.abs(falls))[is_own].max(initial=0)
    best = int(np.argmax(scores := np.minimum(rises, falls)))
    noise_w = steps_w.std() / np.sqrt(len(starts))
    if scores[best] <= max(_FAR_BETTER * own_w, _FAR_SIGMAS * noise_w):
        return 0.0
    # Ticks and the ends of longer work can meet the edges by chance, but do not fill the windows.
    starts, ends = starts - lags[best], ends - lags[best]
    is_inside = (starts > at[0]) & (ends < at[-1])
    starts, ends = starts[is_inside], ends[is_inside]
    if len(starts) < 2:
        return 0.0
    third = (ends - starts) / 3
    flanks = cumulative.power(starts - width_s, starts), cumulative.power(ends, ends + width_s)
    inside_w = cumulative.power(starts + third, ends - third) - np.maximum(*flanks)
    filled_w = min(inside_w.mean(), np.quantile(inside_w, 0.75))  # not by a spike or two
    is_box = min(filled_w, scores[best]) > 0.6 * np.max([rises, falls])
    return near_s + float(lags[best]) if is_box else 0.0


def _nearest_lag(found: MarkedIntervals, cumulative: CumulativeEnergy) -> float:
    """Return the lag that is less than a window and its pause, or zero.

    The power must rise and fall one and the same time from both edges. Power that comes a little
    late is left alone: it is the response of the supply and the meter, and is counted as a tail.
    """
    lengths, period_s = found.lengths_s, cumulative.period_s
    whole = np.flatnonzero(found.is_whole)
    if len(whole) < 3 or cumulative.energy_j[-1] <= 0:
        return 0.0
    chosen = whole[lengths[whole] >= np.quantile(lengths[whole], 0.75) / 2]
    chosen = chosen[:: len(chosen) // _WINDOWS_TRIED + 1]
    starts, ends = found.starts_s[chosen], found.ends_s[chosen]
    length_s = float(np.median(ends - starts))
    pause_s = float(np.median(found.starts_s[1:] - found.ends_s[:-1]))
    width_s = max(_STEP_SHARE * min(length_s, 2 * pause_s), period_s)
    if len(chosen) < 3 or min(length_s, pause_s) < 3 * period_s:
        return 0.0

    def steps(edges_s: Floats, lags_s: Floats) -> Floats:
        at = edges_s - lags_s[:, None]
        at = at.clip(cumulative.start_s + width_s, cumulative.end_s - width_s)
        return cumulative.power(at, at + width_s) - cumulative.power(at - width_s, at)

    def both(lags_s: Floats) -> tuple[Floats, Floats]:
        return steps(starts, lags_s).mean(axis=1), -steps(ends, lags_s).mean(axis=1)

    reach_s = min(0.75 * (length_s + pause_s), _MOST_LAGS * width_s / 4)
    lags = np.arange(-reach_s, reach_s, width_s / 2)
    # Evenly spaced windows fit as well a whole period away, so the nearer lag is preferred.
    scores = np.minimum(*both(lags)) * (1 - 0.2 * np.abs(lags) / reach_s)
    lags = lags[scores.argmax()] + np.linspace(-width_s, width_s, 129)
    rises, falls = both(lags)
    rise_s, fall_s = lags[rises.argmax()], lags[falls.argmax()]
    lag_s = float(lags[(rises + falls).argmax()])
    if abs(lag_s) < max(1.5 * period_s, 0.005 * length_s):
        return 0.0
    if abs(rise_s - fall_s) > max(min(0.3 * abs(lag_s), 0.1 * length_s), period_s):
        return 0.0
    lag = np.array([lag_s])
    for step in (steps(starts, lag)[0], -steps(ends, lag)[0]):
        if step.mean() * np.sqrt(len(step) - 1) <= _SIGMAS * step.std():
            return 0.0
    # A window inside other work has steps at its own edges, and unequal ones further out.
    tip_s = min(abs(lag_s), width_s)
    tip = cumulative.power(ends - tip_s, ends) - cumulative.power(ends, ends + tip_s)
    if abs(tip.mean()) > rises.max() / 3 or not 0.5 < rises.max() / falls.max() < 2:
        return 0.0
    levels = (starts - np.linspace(-reach_s, reach_s, 33)[:, None]).clip(
        cumulative.start_s + width_s, cumulative.end_s
    )
    idle = np.quantile(cumulative.power(levels - width_s, levels).mean(axis=1), 0.1)
    marked, moved = (cumulative.power(starts - by, ends - by).mean() - idle for by in (0, lag_s))
    is_tail = -_LONGEST_DELAY * pause_s < lag_s < 0
    if marked >= (moved / 4 if is_tail else moved):
        return 0.0
    # Windows that drift miss the steps, but a label that draws less only has smaller ones.
    heights = np.maximum(cumulative.power(starts - lag_s, ends - lag_s) - idle, moved / 5)
    steps_w = (steps(starts, lag) - steps(ends, lag))[0]
    if len(starts) > 8 and _differs_by_third(steps_w) and _differs_by_third(steps_w / heights):
        raise InputError(_DRIFTING)
    return lag_s


def _differs_by_third(values: Floats) -> bool:
    thirds = np.array_split(values, 3)
    means, spread = [third.mean() for third in thirds], max(third.std() for third in thirds)
    return bool(min(means) < 0.75 * max(means) - 2 * spread / np.sqrt(len(thirds[-1])))


def lateness(found: MarkedIntervals, cumulative: CumulativeEnergy) -> float:
    """Return how long before the windows their work begins, if it also ends that early; else zero.

    Unlike `marker_lag`, this needs no steps at the edges, which those of phases would drown.
    """
    pauses_s, period_s = found.starts_s[1:] - found.ends_s[:-1], cumulative.period_s
    chosen = np.flatnonzero(found.is_whole[1:] & (pauses_s > 4 * period_s))[:_WINDOWS_TRIED]
    if len(chosen) < 3:
        return 0.0
    starts, ends, pauses_s = found.starts_s[chosen + 1], found.ends_s[chosen + 1], pauses_s[chosen]
    idle_w = cumulative.power(starts - 0.6 * pauses_s, starts - 0.45 * pauses_s)
    reach = 0.4 * np.median(pauses_s) / period_s
    lags_s = period_s * np.unique(np.geomspace(1, reach, _LAGS_TRIED).round())[:, None]
    ahead_j, last_j = (
        cumulative.energy(at - lags_s, at) - idle_w * lags_s for at in (starts, ends)
    )
    best = int(np.argmax((gains_j := ahead_j - last_j).mean(axis=1)))
    gain_j, whole_j = gains_j[best], cumulative.energy(starts, ends) - idle_w * (ends - starts)
    is_clear = gain_j.mean() * np.sqrt(len(gain_j) - 1) > _SIGMAS * gain_j.std()
    if not is_clear or gain_j.mean() < max(2 * abs(last_j[best].mean()), 0.005 * whole_j.mean()):
        return 0.0
    # A response makes the best fit too short, so the lag is taken on to where the work begins.
    ahead_j = ahead_j.mean(axis=1)
    powers_w = np.diff(ahead_j[best:]) / np.diff(lags_s[best:, 0])
    is_idle = np.append(powers_w < 0.05 * ahead_j[best] / lags_s[best, 0], True)
    return float(lags_s[best + np.argmax(is_idle), 0])
