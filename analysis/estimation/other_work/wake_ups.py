"""Splits a wake-up whose tail outlasts the pause into the window's own energy and other work.

Margins cannot cut such work off, since all of the wake-up feeds the tail. But the tail scales every
step alike, so the steps' heights give the window's share of the whole.
"""

from dataclasses import dataclass, replace

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.energies import TWO_READINGS, NetEnergies, NoFigureError
from joulebyte.analysis.estimation.other_work.evidence import averaged, is_unsound, show_work
from joulebyte.analysis.estimation.other_work.load_steps import LEAST_EDGE, StepFit
from joulebyte.analysis.estimation.other_work.mean_window import FEW_WINDOWS, mean_window
from joulebyte.analysis.estimation.other_work.profile import Profile
from joulebyte.analysis.estimation.other_work.step_search import fit_steps_on_a_tail
from joulebyte.analysis.estimation.placebo import Residual
from joulebyte.analysis.estimation.slow_tail.search import find_slow_tail
from joulebyte.analysis.estimation.slow_tail.tail import SlowTail
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats
from joulebyte.core.warnings import WarningCode

# All tuned.
_LEAD, _TAIL = 0.35, 0.55  # of the pause, in which the steps are sought
_WORK = 0.1  # of the pause, that work is taken to last until it is fitted
_LIKELY = 4  # standard errors by which a tail stands out
_MOST_GROUPS = 3  # that are fitted
_MOST_STEPS = 6  # outside the window
_WORST_RATIO = 5  # between the tail's time constants, before the work is known and after
_MISFIT = 0.02  # of a window's energy: the standard uncertainty from what no fit has right


@dataclass(frozen=True)
class WakeUps:
    """The windows widened to their wake-ups, with their share of each and its uncertainty."""

    train: Train
    shares: dict[int, tuple[float, float]]  # by group
    time_constant_s: float  # of the tail that those were fitted with
    alone: NetEnergies  # the estimate for the windows as they are marked

    def split(self, whole: NetEnergies) -> NetEnergies:
        """Take the other work off. A group that was not fitted has the first one's, less surely."""
        ratio = whole.provenance.get("time_constant_s", self.time_constant_s) / self.time_constant_s
        was_credited = "time_constant_s" in self.alone.provenance
        is_lost = was_credited and not (whole.warning or "response" in whole.errors_j)
        if is_lost or max(ratio, 1 / ratio) > _WORST_RATIO:
            cause = "Other work lies beside the windows, and no one tail fits the pauses after it."
            raise NoFigureError(WarningCode.UNSETTLED.warn(cause))
        groups = np.unique(self.train.groups, return_inverse=True)[1]
        means_j = (np.bincount(groups, whole.energy_j) / np.bincount(groups))[groups]
        first, (share, error) = next(iter(self.shares.items()))
        first_j = means_j[self.train.groups == first][0]
        other_j = np.full(len(groups), (1 - share) * first_j)
        error_j = np.hypot(error * first_j, other_j / 2)
        for group, (share, error) in self.shares.items():
            windows = self.train.groups == group
            other_j[windows], error_j[windows] = np.outer([1 - share, error], means_j[windows])
        own = 1 - np.divide(other_j, means_j, np.zeros(len(groups)), where=means_j != 0)
        errors_j = {name: own * moves_j for name, moves_j in whole.errors_j.items()}
        moved_j = np.zeros(len(groups))
        if self.train.is_work.sum() < FEW_WINDOWS:  # the work may be a burst of the background
            moved_j = (self.alone.energy_j - whole.energy_j + other_j) / 2
            errors_j["reading"] = TWO_READINGS * abs(moved_j)
            errors_j["response"] = np.maximum(
                errors_j.get("response", 0), self.alone.errors_j.get("response", 0)
            )
        return replace(
            whole,
            energy_j=whole.energy_j - other_j + moved_j,
            errors_j=errors_j | {"edges": np.hypot(error_j, errors_j.get("edges", 0))},
            other_work_j=other_j + (0 if whole.other_work_j is None else whole.other_work_j),
        )


def find_hidden_tail(train: Train, net: NetEnergies) -> SlowTail | None:
    """Return a slow tail that shows only well away from the windows, as work beside them hides it.

    `net` is the estimate for the windows as they are.
    """
    if "time_constant_s" in net.provenance or not _may_be_wake_ups(train):
        return None
    work_s = _WORK * train.pause_s
    if not net.warning and net.other_work_j is None and net.provenance["lead_s"] < work_s / 2:
        return None
    slow = find_slow_tail(_widened(_without_periodic(train, net), train.pause_s, work_s))
    if slow and not slow.fits_well and net.other_work_j is not None:
        return None  # that work may reach further
    # Work of varying length fades like a faint tail, but within the pause.
    is_likely = slow and slow.sigmas > _LIKELY and slow.time_constant_s > train.pause_s / 2
    return slow if slow and (slow.is_certain or is_likely) else None


def find_wake_ups(train: Train, net: NetEnergies, hidden: SlowTail | None) -> WakeUps | None:
    """Return the wake-ups, if there are no controls, a slow tail, and work beside the windows."""
    tail_s = net.provenance.get("time_constant_s")
    tail_s = hidden.time_constant_s if hidden and hidden.is_certain else tail_s
    if not (tail_s and _may_be_wake_ups(train)):
        return None
    clean = _without_periodic(train, net)
    if not (fit := IdleFit(clean, _LEAD * train.pause_s, _TAIL * train.pause_s)).has_idle:
        return None
    work = Profile(fit, Residual(fit), train.is_work)
    groups, index = np.unique(train.groups[train.is_work], return_inverse=True)
    order = groups[np.argsort(-np.bincount(index, train.lengths_s[train.is_work]))]
    shares, reaches = {}, np.zeros((len(train), 2))
    for group in order[:_MOST_GROUPS].tolist():
        windows = np.flatnonzero(train.groups == group)
        seen = mean_window(fit, windows, work.largest_step[1] / train.period_s)
        fits = fit_steps_on_a_tail(replace(seen, tail=tail_s / train.period_s))
        if not show_work(fits):
            shares[group] = 1.0, 0.0
            continue
        share, error = averaged(fits, _share)
        reaches[windows if reaches.any() else train.is_work] = _reach(fits[0])
        doubt = 0.5 if is_unsound(fits[0]) else _MISFIT * share
        if fits[0].is_outside.sum() > _MOST_STEPS:  # they may follow a ripple, and be no work
            doubt = max(doubt, (1 - share) / np.sqrt(3))
        shares[group] = share, float(np.hypot(error, doubt))
    if not reaches.any():
        return None
    widened = _widened(train, *reaches.T * train.period_s)
    return WakeUps(widened, shares, tail_s, net)


def _may_be_wake_ups(train: Train) -> bool:
    return not (train.holds_all_work or np.any(train.is_control & train.is_counted))


def _without_periodic(train: Train, net: NetEnergies) -> Train:
    return train.less(net.periodic.energy_j) if net.periodic else train


def _widened(train: Train, leads_s: Floats | float, tails_s: Floats | float) -> Train:
    starts_s = train.starts_s - np.minimum(leads_s, _LEAD * train.pauses_s[:-1])
    ends_s = train.ends_s + np.minimum(tails_s, _TAIL * train.pauses_s[1:])
    return replace(train, starts_s=starts_s, ends_s=ends_s)


def _share(fit: StepFit, heights: Floats) -> float:
    before, own, after = fit.parts_of(heights)
    return float(own / (own + max(before + after, 0)))


def _reach(best: StepFit) -> Floats:
    """Return how far the load reaches before the window and after it."""
    sizes = np.abs(best.heights[:-1])
    times = np.append(best.times[sizes > LEAST_EDGE * sizes.max()], best.times[:2])
    return np.array([best.times[0] - times.min(), times.max() - best.times[1]])
