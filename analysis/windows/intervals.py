"""Pairs a marker's edges into the intervals that it marks."""

from bisect import insort
from dataclasses import dataclass

import numpy as np

from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.windows.alignment import aligned
from joulebyte.analysis.windows.edges import Edges
from joulebyte.core.columns import Floats, Indices, Mask, runs
from joulebyte.core.window import MarkerStyle

_EEMBC_DEBOUNCE_S, _BOUNCE_S = 50e-6, 5e-6  # EEMBC's dead time; tuned
_LEAST_STEP = 0.25  # tuned: a share of the usual step in power at a pulse
_CUTS_TRIED = 1024


@dataclass(frozen=True)
class MarkedIntervals:
    """Marked intervals in order of time, clipped to the trace."""

    starts_s: Floats
    ends_s: Floats
    is_cut: Mask  # by the start or the end of the trace
    has_gap: Mask

    def __len__(self) -> int:
        return len(self.starts_s)

    @property
    def lengths_s(self) -> Floats:
        return self.ends_s - self.starts_s

    @property
    def is_whole(self) -> Mask:
        return ~(self.is_cut | self.has_gap)

    def joined(self, joins: Mask) -> "MarkedIntervals":
        """Return the intervals with each pause of `joins` closed."""
        if not joins.any():
            return self
        firsts = np.flatnonzero(np.append(True, ~joins))
        return MarkedIntervals(
            self.starts_s[firsts],
            np.maximum.reduceat(self.ends_s, firsts),
            np.logical_or.reduceat(self.is_cut, firsts),
            np.logical_or.reduceat(self.has_gap, firsts),
        )

    def where(self, keep: Mask | Indices) -> "MarkedIntervals":
        return MarkedIntervals(
            self.starts_s[keep], self.ends_s[keep], self.is_cut[keep], self.has_gap[keep]
        )


@dataclass(frozen=True)
class Gaps:
    """Where the power or the marker is unknown."""

    cumulative: CumulativeEnergy
    edges: Edges | None = None

    def touch(self, starts_s: Floats, ends_s: Floats) -> Mask:
        return self.length(starts_s, ends_s) > 1e-3 * self.cumulative.period_s

    def length(self, starts_s: Floats, ends_s: Floats) -> Floats:
        missing = self.cumulative.missing(starts_s, ends_s)
        if not self.edges or not self.edges.lost_s:
            return missing
        bounds = np.maximum.accumulate(np.array(sorted(self.edges.lost_s)).ravel())
        totals = np.cumsum(np.diff(bounds, prepend=bounds[0]) * (np.arange(len(bounds)) % 2))
        lost = np.interp(ends_s, bounds, totals) - np.interp(starts_s, bounds, totals)
        return np.maximum(missing, lost)


def where_marked(cumulative: CumulativeEnergy, edges: Edges | None) -> CumulativeEnergy:
    """Make a gap of the power wherever the marker is unknown, since it may hold calls there."""
    if not edges:
        return cumulative
    lows_s, highs_s = edges.unknown_s.clip(cumulative.start_s, cumulative.end_s).T
    is_new = highs_s - lows_s - cumulative.missing(lows_s, highs_s) > 1.5 * cumulative.period_s
    if not is_new.any():
        return cumulative
    return cumulative.blanked(np.sort(lows_s[is_new]), np.sort(highs_s[is_new]))


def gap_bounds(cumulative: CumulativeEnergy) -> tuple[Floats, Floats]:
    """Return the start and the end of each gap in the power."""
    times = cumulative.times_s
    is_lost = cumulative.touches_gap(times[:-1], times[1:])
    firsts, stops = runs(is_lost)
    return times[firsts], times[stops]


def mean_powers(found: MarkedIntervals, cumulative: CumulativeEnergy) -> tuple[Floats, Floats]:
    """Return the mean power in each interval, and in the pauses before, between and after them.

    That of a pause is NaN where it is unknown.
    """
    bounds = np.empty(2 * len(found) + 2)
    bounds[0], bounds[-1] = cumulative.start_s, cumulative.end_s
    bounds[1:-1:2], bounds[2:-1:2] = found.starts_s, found.ends_s
    lengths = np.diff(bounds)
    powers = np.diff(np.interp(bounds, cumulative.times_s, cumulative.energy_j))
    powers /= lengths.clip(1e-6 * cumulative.period_s)
    pauses = powers[0::2]
    pauses[lengths[0::2] <= cumulative.period_s / 2] = np.nan
    pauses[cumulative.touches_gap(bounds[0::2], bounds[1::2])] = np.nan
    return powers[1::2], pauses


def intervals_between(
    starts_s: Floats, ends_s: Floats, gaps: Gaps, margin_s: float = 0
) -> MarkedIntervals:
    cumulative = gaps.cumulative
    slack = 1e-3 * cumulative.period_s
    is_cut = (starts_s < cumulative.start_s - slack) | (ends_s > cumulative.end_s + slack)
    starts, ends = np.clip([starts_s, ends_s], cumulative.start_s, cumulative.end_s)
    return MarkedIntervals(starts, ends, is_cut, gaps.touch(starts - margin_s, ends + margin_s))


def marked_intervals(
    edges: Edges, style: MarkerStyle, cumulative: CumulativeEnergy
) -> MarkedIntervals:
    gaps = Gaps(cumulative, edges)
    margin_s = 0.5 * (edges.period_s or cumulative.period_s)
    if style is MarkerStyle.PULSES:
        starts, ends = pulse_windows(edges, aligned(pulse_stamps(edges), cumulative))
    elif style is MarkerStyle.TOGGLE:
        starts, ends = _toggle_windows(edges, aligned(edges.times_s, cumulative))
    else:
        starts, ends = edges.bounds_at(style is MarkerStyle.HIGH).reshape(-1, 2).T
    return _joined_across_gaps(intervals_between(starts, ends, gaps, margin_s), gaps, margin_s)


def paired_blindly(edges: Edges, style: MarkerStyle) -> tuple[Floats, Floats]:
    """Return starts and ends from the edges alone, for when the power is on another clock."""
    times = edges.times_s
    if style is MarkerStyle.PULSES:
        times = pulse_stamps(edges)
        times = times[len(times) % 2 :]
    elif style is not MarkerStyle.TOGGLE:
        times = times[int(edges.starts_high == (style is MarkerStyle.HIGH)) :]
    return times[0:-1:2], times[1::2]


def pulse_stamps(edges: Edges) -> Floats:
    """Return the leading edge of each pulse. The pin rests at the level that it has for longer."""
    times, lengths = edges.times_s, np.diff(edges.times_s)
    starts_in_pulse = len(lengths) > 1 and np.median(lengths[0::2]) > np.median(lengths[1::2])
    stamps = times[int(starts_in_pulse) :: 2]
    if len(stamps) < 2:
        return stamps
    # EEMBC's dead time would swallow real windows where they are that short.
    steps = np.diff(stamps)
    has_long_windows = np.count_nonzero(steps > _EEMBC_DEBOUNCE_S) > 0.6 * len(steps)
    dead_s = _EEMBC_DEBOUNCE_S if has_long_windows else _BOUNCE_S
    return np.asarray(stamps[np.append(True, steps > dead_s)])


def pulse_windows(edges: Edges, cumulative: CumulativeEnergy) -> tuple[Floats, Floats]:
    """Pair pulses into windows. A gap may hide a pulse, so the pairing restarts after each."""
    stamps, gaps = pulse_stamps(edges), Gaps(cumulative, edges)
    if not gaps.touch(stamps[:1], stamps[-1:]).any() and (mended := _mended(stamps, cumulative)):
        return mended
    starts, ends = [], []
    breaks = np.flatnonzero(gaps.touch(stamps[:-1], stamps[1:])) + 1
    runs = np.split(stamps, breaks)
    closings = np.append(np.nextafter(stamps[breaks], -np.inf), np.inf)
    for number, run in enumerate(runs):
        parity = _busy_parity(run, gaps.cumulative)
        if parity is None:
            # The first stamp of an odd number comes from boot; before a gap, the last is open.
            parity = len(run) % 2 if number == len(runs) - 1 else 0
        if parity and number and len(run):
            starts.append(np.array([min(np.nextafter(runs[number - 1][-1], np.inf), run[0])]))
            ends.append(run[:1])
        paired = run[parity:]
        if len(paired) % 2:
            paired = np.append(paired, closings[number])
        starts.append(paired[0::2])
        ends.append(paired[1::2])
    return np.concatenate(starts), np.concatenate(ends)


def _toggle_windows(edges: Edges, cumulative: CumulativeEnergy) -> tuple[Floats, Floats]:
    """Pair the edges of a pin that toggles at both ends of a window, or once between two."""
    times = edges.times_s
    if (mended := _mended(times, cumulative)) and _rests_between(*mended, cumulative):
        return mended
    parity = _busy_parity(times, cumulative)
    starts, ends = edges.bounds_at(edges.starts_high != (parity != 1)).reshape(-1, 2).T
    if len(times) <= 2 or (parity is not None and _rests_between(starts, ends, cumulative)):
        return starts, ends
    return times[:-1], times[1:]


def _steps_at(times_s: Floats, cumulative: CumulativeEnergy) -> tuple[Floats, Mask]:
    """Return how the power changes at each of the inner times, and where that is a clear step.

    Half of the windows may be controls, whose edges show nothing.
    """
    steps = np.diff(cumulative.power(times_s[:-1], times_s[1:]))
    return steps, np.abs(steps) > _LEAST_STEP * np.quantile(np.abs(steps), 0.7, method="lower")


def _mended(stamps: Floats, cumulative: CumulativeEnergy) -> tuple[Floats, Floats] | None:
    """Return the windows if a lost or an extra stamp swaps the pairing, else None."""
    if len(stamps) < 7:
        return None
    steps, is_step = _steps_at(stamps, cumulative)
    clear, index = np.flatnonzero(is_step) + 1, np.arange(len(stamps))
    even_opens = (steps[is_step] > 0) == (clear % 2 == 0)
    if not 0 < np.count_nonzero(np.diff(even_opens)) <= max(len(clear) / 8, len(clear) >= 4):
        return None
    # A stamp with no step takes its part from the steps around it. Where they differ, it has none.
    before = even_opens[(np.searchsorted(clear, index, side="right") - 1).clip(0)]
    after = even_opens[np.searchsorted(clear, index).clip(0, len(clear) - 1)]
    is_known, opens = before == after, before == (index % 2 == 0)
    is_pair = is_known[:-1] & is_known[1:]
    known = np.flatnonzero(is_known)
    firsts = np.flatnonzero(opens[known[:-1]] & ~opens[known[1:]])
    starts, ends = stamps[known[firsts]].tolist(), stamps[known[firsts + 1]].tolist()
    is_used = np.isin(stamps, starts + ends)
    # A call that lost one stamp would count as idle, so the power gives that edge.
    least_w = 2 * _LEAST_STEP * np.median(np.abs(steps[is_step]))
    for at in np.flatnonzero(~is_pair | (opens[1:] == opens[:-1])):
        edge_s, rise_w = _sharpest_step(stamps[at], stamps[at + 1], cumulative)
        own = at + int(rise_w > 0)
        is_taken = np.searchsorted(starts, edge_s) != np.searchsorted(ends, edge_s)
        if abs(rise_w) > least_w and not is_used[own] and not is_taken:
            insort(starts, min(edge_s, stamps[own]))
            insort(ends, max(edge_s, stamps[own]))
    return np.array(starts), np.array(ends)


def _sharpest_step(
    start_s: float, end_s: float, cumulative: CumulativeEnergy
) -> tuple[float, float]:
    """Return the time that best splits a stretch into two levels, and the rise in power there."""
    cuts = np.linspace(start_s, end_s, _CUTS_TRIED)[1:-1]
    starts, ends = np.full((len(cuts), 2), [start_s, end_s]).T
    rises = cumulative.power(cuts, ends) - cumulative.power(starts, cuts)
    best = np.argmax(np.abs(rises) * (cuts - starts) * (ends - cuts))
    return float(cuts[best]), float(rises[best])


def _busy_parity(times_s: Floats, cumulative: CumulativeEnergy) -> int | None:
    """Return 0 if the even intervals between the times draw more, 1 if the odd, else None."""
    if len(times_s) < 3:
        return None
    steps, is_step = _steps_at(times_s, cumulative)
    rises = (steps * (-1) ** np.arange(len(steps)))[is_step]
    if not len(rises):
        return None
    agreement, usual_w = np.mean(np.sign(rises)), cumulative.power(times_s[:-1], times_s[1:])
    is_large = abs(np.median(rises)) > 0.02 * abs(np.median(usual_w))
    if abs(agreement) < (0.5 if len(rises) >= 6 else 1) or not is_large:
        return None
    return int(agreement > 0)


def _rests_between(starts_s: Floats, ends_s: Floats, cumulative: CumulativeEnergy) -> bool:
    """Return whether what lies between the windows is idle, and not work of a second kind."""
    if len(starts_s) < 2:
        return True
    is_whole = np.isfinite(ends_s - starts_s)
    others = cumulative.power(ends_s[:-1], starts_s[1:])
    beside = np.append(others, others[-1])[is_whole]
    rise_w = np.quantile(cumulative.power(starts_s[is_whole], ends_s[is_whole]) - beside, 0.75)
    edges_s = np.column_stack([starts_s, ends_s]).ravel()
    first_s, last_s = edges_s[np.isfinite(edges_s)][[0, -1]]
    reach_s = np.median(starts_s[1:] - ends_s[:-1])
    bounds = [[first_s - reach_s, last_s], [first_s, last_s + reach_s]]
    starts, ends = np.clip(bounds, cumulative.start_s, cumulative.end_s)
    is_known = ends - starts > cumulative.period_s
    # How far the power drops outside the marked part, beyond what idle's drift explains
    drops = others[[0, -1]] - cumulative.power(starts, ends)
    if len(others) > 1:
        drops -= (others[[1, -2]] - others[[0, -1]]).clip(0)
    elif is_known.all():
        drops[:] = drops.mean()
    drop_w = drops[is_known].max(initial=0)
    return bool(drop_w < 0.35 * (rise_w + drop_w))


def _joined_across_gaps(found: MarkedIntervals, gaps: Gaps, margin_s: float) -> MarkedIntervals:
    """Join the halves of a window that a gap split: a logic input reads low in a gap."""
    pauses = found.starts_s[1:] - found.ends_s[:-1]
    lost = gaps.length(found.ends_s[:-1], found.starts_s[1:])
    joined = found.has_gap[1:] & found.has_gap[:-1] & (pauses != 0)
    joined &= lost >= pauses - 4 * margin_s
    return found.joined(joined)
