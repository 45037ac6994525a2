"""Checks the mean energy against the usual cycle: the median of like windows and their pauses.

Background is as likely at any lag, so it moves a span and idle alike. Work that keeps to a part of
the pause does not, and a median is blind to it unless it comes at one lag in most pauses.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from joulebyte.analysis.estimation.energies import TWO_READINGS, NetEnergies
from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.robust import MEDIAN_VARIANCE, deviation
from joulebyte.core.columns import Floats, Indices, Mask
from joulebyte.core.warnings import WarningCode

# All tuned.
_FEWEST_WINDOWS, _MOST_WINDOWS, _MOST_GROUPS = 5, 256, 8
_PARTS, _MOST_CELLS = 8, 100  # of a window; of a pause
_AHEAD, _BEHIND = 0.2, 0.75  # of the pause, before a window and after it
_QUIET = 0.25  # the quantile of the usual pause that holds no work
_SIGMAS, _APART = 3, 2.2  # of a cell's noise; and of the estimate's, by which two readings differ
_BULK, _BIAS = (0.15, 0.85), 0.45  # quantiles of a cell; and of their distance, a median's bias
_PULSE = 1.2  # times that distance, the most that one pulse adds to a cell
_ONSET = 0.05  # of the cycle's highest power
_LEAST = 0.01  # of a window's energy


def with_usual_cycle(net: NetEnergies, train: Train) -> NetEnergies:
    """Return energies whose interval holds what the usual cycle shows, where that differs."""
    if "time_constant_s" in net.provenance:
        return net  # a slow tail lifts each cycle above the last
    train = train.less(net.periodic.energy_j) if net.periodic else train
    groups, counts = np.unique(train.groups[train.is_counted], return_counts=True)
    for group in groups[np.argsort(-counts)[:_MOST_GROUPS]]:
        windows = np.flatnonzero(is_own := train.groups == group)[:_MOST_WINDOWS]
        if cycle := _usual_cycle(train, windows, net.provenance["lead_s"]):
            net = _checked(net, cycle, is_own)
    return net


def _checked(net: NetEnergies, cycle: "_Cycle", is_own: Mask) -> NetEnergies:
    train, windows, energies_j = cycle.train, cycle.windows, net.energy_j
    energy_j, noise_j = energies_j[windows].mean(), energies_j[windows].std(ddof=1)
    least_j = _LEAST * abs(
        energy_j if train.is_work[windows[0]] else energies_j[train.is_work].mean()
    )
    margin_j = max(_APART * noise_j / np.sqrt(len(windows)), least_j)
    first_j, second_j = energy_j, energy_j
    if net.placebos:
        surplus_j, bias_j = cycle.surplus(net)
        second_j -= surplus_j * (abs(surplus_j) > np.hypot(margin_j, bias_j))
    # Controls take off what a span holds too much.
    bounds_j = None if train.is_control[train.is_counted].any() else cycle.bounds(net)
    if bounds_j and min(first_j, second_j) - margin_j > bounds_j[1]:
        first_j, second_j = bounds_j
        energies_j = train.cumulative.energy(train.starts_s, train.ends_s)
        energies_j -= net.idle_w * train.lengths_s
        cause = "The power is back at idle soon after each window, so what follows is other work."
        net = replace(net, warning=WarningCode.OTHER_WORK.warn(cause))
    if not (half_j := (second_j - first_j) / 2):
        return net
    energies_j = energies_j + first_j + half_j - energies_j[windows].mean()
    moved_w = min(cycle.idle_w - net.idle_w[windows].mean(), 0) / 2
    error_j = np.where(is_own, TWO_READINGS * half_j, net.errors_j.get("bursts", 0))
    return replace(
        net,
        energy_j=np.where(is_own, energies_j, net.energy_j),
        idle_w=net.idle_w + is_own * moved_w,
        errors_j=net.errors_j | {"bursts": error_j},
        errors_w=net.errors_w | {"bursts": TWO_READINGS * moved_w},
    )


@dataclass(frozen=True)
class _Cycle:
    """The power in and around like windows (rows), in cells of which `ahead` come before them."""

    train: Train
    windows: Indices
    each_w: Floats
    ahead: int
    cell_s: float

    @cached_property
    def usual_w(self) -> Floats:
        return np.asarray(np.median(self.each_w, axis=0))

    @cached_property
    def noise_w(self) -> Floats:
        """The most by which chance moves each cell of the usual cycle."""
        spreads_w = np.apply_along_axis(deviation, 0, self.each_w - self.usual_w)
        spreads_w = np.maximum(spreads_w, np.median(spreads_w))
        errors_w = spreads_w * np.sqrt(MEDIAN_VARIANCE / (len(self.windows) - 2))
        return np.asarray(_SIGMAS * np.hypot(errors_w, self.train.rounding_w))

    @cached_property
    def length_s(self) -> float:
        return float(self.train.lengths_s[self.windows].mean())

    def split(self, values: Floats) -> list[Floats]:
        """Return the cells before the window, in it and after it."""
        return np.split(values, [self.ahead, self.ahead + _PARTS])

    def in_pause(self, values: Floats) -> Floats:
        return np.concatenate(self.split(values)[::2])

    @cached_property
    def bulk_w(self) -> Floats:
        """How far each cell's usual values lie apart."""
        return np.asarray(np.ptp(np.quantile(self.each_w, _BULK, axis=0), axis=0))

    @cached_property
    def background_w(self) -> float:
        """That distance in the quiet part of the pause."""
        return float(np.quantile(self.in_pause(self.bulk_w), _QUIET))

    @cached_property
    def idle_w(self) -> float:
        """The level of the quiet part of the usual pause."""
        pause_w = self.in_pause(self.usual_w)
        quiet_w = np.quantile(pause_w, _QUIET, method="lower")
        # Where each cell holds a pulse or none, chance decides which of these its median shows.
        pulse_w = _PULSE * self.background_w - _SIGMAS * deviation(self.each_w - self.usual_w)
        is_quiet = abs(pause_w - quiet_w) <= max(float(np.median(self.noise_w)), pulse_w)
        return float(pause_w[is_quiet].mean())

    @cached_property
    def more_w(self) -> Floats:
        """By how much the mean of each cell exceeds its median."""
        return np.asarray(self.each_w.mean(axis=0) - self.usual_w)

    @cached_property
    def is_loaded(self) -> Mask:
        """Whether each cell of the usual cycle lies in the window, or else holds power."""
        above_w = abs(self.usual_w - self.idle_w)
        is_loaded = above_w > np.maximum(np.median(self.noise_w), _LEAST * above_w.max())
        is_loaded[self.ahead : self.ahead + _PARTS] = True
        return np.asarray(is_loaded)

    def summed_s(self, net: NetEnergies) -> Floats:
        """Return how much of each cell is counted as the window's."""
        lead_s, tail_s = (net.provenance[name] for name in ("lead_s", "tail_s"))
        before, _, after = self.split(self.usual_w)
        before_s, after_s = (
            np.clip(reach_s - self.cell_s * np.arange(len(cells)), 0, self.cell_s)
            * (net.other_work_j is None)
            for reach_s, cells in ((lead_s, before), (tail_s, after))
        )
        return np.concatenate([before_s[::-1], np.full(_PARTS, self.length_s / _PARTS), after_s])

    def surplus(self, net: NetEnergies) -> tuple[float, float]:
        """Return what the spans hold beyond the usual cycle, less what their idle does.

        The second number is the most of that which the medians' own error explains.
        """
        summed_s, idle_w = self.summed_s(net), net.idle_w[self.windows].mean() - self.idle_w
        # Where the load shows, the calls themselves may vary.
        more_w = np.where(self.is_loaded, self.more_w.clip(*np.sort([0, idle_w])), self.more_w)
        surplus_j = (more_w - idle_w) @ summed_s
        spread_w, inside_w = self.background_w, self.split(self.bulk_w)[1]
        # Where pulses come about once a cell, a median is off by a part of one.
        bias_j = _BIAS * np.hypot(spread_w, np.median(inside_w)) * self.length_s
        noise_j = _BIAS * spread_w / np.sqrt(len(self.windows)) * summed_s.sum()
        return surplus_j, np.hypot(bias_j, noise_j)

    def bounds(self, net: NetEnergies) -> tuple[float, float] | None:
        """Return the least and the most energy above idle that the window can have drawn.

        A tail only fades, so none of it is higher than a flank where the usual pause is low.
        """
        before_w, inside_w, after_w = self.split(self.usual_w)
        _, inside_noise_w, after_noise_w = self.split(self.noise_w)
        idle_w = min(net.idle_w[self.windows].mean(), self.idle_w)
        floor_w = min(after_w.min(), idle_w)  # ringing is as far above idle as below
        least_w = _ONSET * (self.usual_w.max() - idle_w) + 2 * (idle_w - floor_w)
        shows = inside_w - idle_w > np.maximum(least_w, 2 * inside_noise_w)
        # Behind a delay, the window ends as late as it starts.
        first = int(np.ceil(np.argmax(shows) * self.length_s / _PARTS / self.cell_s))
        if shows.sum() <= _PARTS / 2 or first >= len(after_w) - 1:
            return None  # it may be a tick that shows, and the load after a longer delay
        levels_w = after_w - floor_w + after_noise_w
        left_s = self.train.pause_s - self.cell_s * np.arange(len(after_w) - 1)
        _, more_w, late_w = self.split(self.more_w * self.is_loaded)
        tails_j = self.cell_s * np.cumsum(np.append(0, (after_w + late_w.clip(0))[:-2] - idle_w))
        most_j = tails_j + np.maximum(levels_w[:-1], levels_w[1:]) * left_s
        flank = first + int(np.argmin(most_j[first:]))
        low_j, high_j = (inside_w.mean() + np.sort([0, more_w.mean()]) - idle_w) * self.length_s
        carried_j = max(before_w[-flank - 1 :].max() - idle_w, 0) * flank * self.cell_s
        # A marker may come late, so each cell that the lead touches counts in full.
        is_early = np.append(self.summed_s(net)[: self.ahead - 1] > 0, True)
        early_j = self.cell_s * np.maximum(before_w - idle_w, 0)[is_early].sum()
        return max(low_j - carried_j, 0), early_j + high_j + most_j[flank]


def _usual_cycle(train: Train, windows: Indices, lead_s: float) -> _Cycle | None:
    """Return the cycle of those windows that have whole pauses, if there are enough."""
    cell_s = max(train.length_s / _PARTS, train.pause_s / _MOST_CELLS, train.period_s)
    before_s, after_s = max(train.pause_s * _AHEAD, lead_s + cell_s), train.pause_s * _BEHIND
    starts_s, ends_s = train.starts_s[windows], train.ends_s[windows]
    is_whole = (train.pauses_s[windows] > before_s) & (train.pauses_s[windows + 1] > after_s)
    is_whole &= windows < len(train) - 1  # its span may hold the tails of all
    is_whole &= ~train.cumulative.touches_gap(starts_s - before_s, ends_s + after_s)
    if is_whole.sum() < _FEWEST_WINDOWS or train.pause_s * _AHEAD < cell_s:
        return None
    starts_s, ends_s, ahead = starts_s[is_whole, None], ends_s[is_whole, None], before_s // cell_s
    times_s = np.hstack(
        [
            starts_s - cell_s * np.arange(ahead, 0, -1),
            starts_s + (ends_s - starts_s) * np.arange(_PARTS) / _PARTS,
            ends_s + cell_s * np.arange(after_s // cell_s + 1),
        ]
    )
    each_w = train.cumulative.power(times_s[:, :-1], times_s[:, 1:])
    levels_w = np.median(each_w - np.median(each_w, axis=0), axis=1)
    # The drift between the cycles is carried through each, and the rest of its level is its own.
    each_w -= np.gradient(levels_w, ends_s[:, 0]).mean() * (times_s[:, 1:] - ends_s)
    each_w -= (levels_w - levels_w.mean())[:, None]
    return _Cycle(train, windows[is_whole], each_w, int(ahead), cell_s)
