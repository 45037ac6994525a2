"""Tells from the power how a marker marks its windows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.windows.alignment import aligned
from joulebyte.analysis.windows.edges import Edges
from joulebyte.analysis.windows.intervals import pulse_stamps, pulse_windows
from joulebyte.core.columns import Floats, Mask
from joulebyte.core.window import MarkerStyle

# All tuned.
_EDGES_TRIED = 4096
_AGREEMENT = 0.8  # the net share of the evidence that must point one way
_PULSE_SHARE = 0.3  # of the window, at most
_SIGMAS = 5


def marker_style(
    edges: Edges, cumulative: CumulativeEnergy, is_work: Sequence[bool] = (True,)
) -> MarkerStyle:
    """Return the style that the power bears out, which is `high` unless it clearly shows another.

    `is_work` says which labels of a round are no controls.
    Negative power means reversed leads, so it is turned round.
    """
    first = max(len(edges.times_s) - _EDGES_TRIED, 0) // 4 * 2
    times = edges.times_s[first : first + _EDGES_TRIED].clip(cumulative.start_s, cumulative.end_s)
    if len(times) < 2:
        return MarkerStyle.HIGH
    if cumulative.energy_j[-1] < 0:
        cumulative = replace(cumulative, energy_j=-cumulative.energy_j)
    tried = Edges(times, edges.starts_high, edges.period_s)
    moved = aligned(pulse_stamps(tried), cumulative)
    bounds = edges.times_s[[0, 0, -1, -1]] + np.diff(times).max() * np.array([-1, 0, 0, 1])
    bounds = bounds.clip(moved.start_s, moved.end_s)
    if _are_pulses(tried, moved, moved.power(bounds[0::2], bounds[1::2]).max(), np.array(is_work)):
        return MarkerStyle.PULSES
    is_low = _works_while_low(times, edges.starts_high, aligned(times, cumulative))
    return MarkerStyle.LOW if is_low and _rests_high(edges, cumulative) else MarkerStyle.HIGH


def _works_while_low(times_s: Floats, starts_high: bool, cumulative: CumulativeEnergy) -> bool:
    lengths, powers = np.diff(times_s), cumulative.power(times_s[:-1], times_s[1:])
    if len(lengths) == 1:
        before_w = cumulative.power(np.array([cumulative.start_s]), times_s[:1])
        return bool(starts_high and powers[0] > before_w[0])
    falls = np.arange(len(lengths) - 1) % 2 == starts_high
    votes = np.where(falls, 1, -1) * np.diff(powers) * np.minimum(lengths[1:], lengths[:-1])
    votes = votes[~cumulative.touches_gap(times_s[:-2], times_s[2:])]
    # One long pulse at boot must not outvote the windows, of which half may be controls.
    limit = np.sort(np.abs(votes))[-min(len(votes) // 2, 5) :][:1].sum()
    return bool(votes.clip(-limit, limit).sum() > _AGREEMENT * np.abs(votes).clip(0, limit).sum())


def _rests_high(edges: Edges, cumulative: CumulativeEnergy) -> bool:
    """Return whether the pin is high when nothing is marked.

    Work that lets the CPU sleep draws less than the pauses, but its pin rests low.
    """
    lengths = np.diff(edges.times_s, prepend=cumulative.start_s, append=cumulative.end_s)
    is_high = np.arange(len(lengths)) % 2 != edges.starts_high
    if is_high[0] and is_high[-1]:
        return True
    inner_low_s = lengths[1:-1][~is_high[1:-1]].max(initial=0)
    if not is_high[-1] and lengths[-1] > 1.2 * inner_low_s:
        return False
    return bool(lengths[1:][is_high[1:]].sum() > lengths[1:][~is_high[1:]].sum())


def _are_pulses(edges: Edges, cumulative: CumulativeEnergy, rest_w: float, is_work: Mask) -> bool:
    """Return whether the marker's pulses are alike, and pair into windows that hold the work."""
    runs = np.diff(edges.times_s)
    if len(runs) < 7:
        return False
    widths = min(runs[0::2], runs[1::2], key=np.median)
    width_s = float(np.median(widths))
    if np.mean(np.abs(widths - width_s) <= 0.2 * width_s + 1.01 * edges.period_s) < _AGREEMENT:
        return False
    starts, ends = pulse_windows(edges, cumulative)
    is_known = np.isfinite(ends - starts)
    starts, ends = starts[is_known], ends[is_known]
    if len(starts) < 2 or (ends - starts).min() <= 0:
        return False
    pauses = starts[1:] - ends[:-1]
    pauses = np.append(pauses, min(cumulative.end_s - ends[-1], pauses.min()))
    has_pause = np.append(np.ones(len(starts) - 1, bool), pauses[-1] > 2 * width_s)
    windows = np.array([starts, ends, pauses.clip(edges.period_s or width_s)])
    choices = [has_pause]
    if is_work.any() and not is_work.all():
        # Controls may draw nothing, and the trace may start anywhere in a round.
        turns = (np.roll(is_work, turn) for turn in range(len(is_work)))
        choices += [has_pause & np.resize(turn, len(starts)) for turn in turns]
    return any(_enclose_work(windows[:, chosen], width_s, cumulative, rest_w) for chosen in choices)


def _enclose_work(
    windows_s: Floats, width_s: float, cumulative: CumulativeEnergy, rest_w: float
) -> bool:
    """Return whether the load comes on at one short pulse, and stays on until the next.

    The rows of `windows_s` are the starts, the ends and the pauses that follow.
    """
    starts, ends, pauses = windows_s
    if len(starts) < 2 or width_s > _PULSE_SHARE * np.median(ends - starts):
        return False
    quarter = (ends - starts) / 4
    idle = cumulative.power(ends + pauses / 2, ends + pauses)
    opening, early, late = (
        cumulative.power(low, high) - idle
        for low, high in (
            (starts, starts + width_s),
            (starts + quarter, ends - 2 * quarter),
            (ends - quarter, ends),
        )
    )
    closing = cumulative.power(ends, ends + width_s) - idle
    level = np.median(late)
    is_clear = np.mean(late > level / 4) >= _AGREEMENT and level > 0.02 * abs(np.median(idle))
    # Labels may differ in power, so the pauses also show what the noise is.
    noise = cumulative.power(ends + pauses - np.minimum(quarter, pauses / 4), ends + pauses) - idle
    is_clear &= late.mean() * np.sqrt(len(late)) > _SIGMAS * min(
        late.std(), 2 * np.abs(noise).max()
    )
    is_clear &= (
        np.median(cumulative.power(starts, ends) - cumulative.power(ends, ends + pauses))
        > level / 2
    )
    # If the pulses or the ends of the trace draw less than that idle, it is work of a second kind.
    lowest = min(np.median(opening), np.median(closing), rest_w - np.quantile(idle, 0.1))
    is_clear &= lowest > -level / 4 and width_s < np.median(pauses) / 2
    # Short windows of their own would stand above the stretch between them, or decay into it.
    highest = max(np.median(opening) / 1.5, np.median(closing) / 1.5, np.median(early) / 3)
    return bool(is_clear and highest < level and np.median(early) > level / 4)
