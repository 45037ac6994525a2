"""Estimates each window's energy above idle. docs/method.md explains the method."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.delay import shift_to_most_power
from joulebyte.analysis.estimation.energies import NetEnergies, NoFigureError
from joulebyte.analysis.estimation.lone_window.bent_idle import with_bent_idle
from joulebyte.analysis.estimation.lone_window.burst import without_burst
from joulebyte.analysis.estimation.other_work.detection import find_other_work
from joulebyte.analysis.estimation.other_work.empty_windows import miss_their_work
from joulebyte.analysis.estimation.other_work.margins import OtherWork
from joulebyte.analysis.estimation.other_work.neighbours import (
    passes_for_other_work,
    with_tails_returned,
)
from joulebyte.analysis.estimation.other_work.occasional import OccasionalWork, find_occasional_work
from joulebyte.analysis.estimation.other_work.outer_rests import find_outer_rests
from joulebyte.analysis.estimation.other_work.programs import between_edges, without_start_and_end
from joulebyte.analysis.estimation.other_work.unresolved import with_unresolved_work
from joulebyte.analysis.estimation.other_work.usual_cycle import with_usual_cycle
from joulebyte.analysis.estimation.other_work.wake_ups import find_hidden_tail, find_wake_ups
from joulebyte.analysis.estimation.pauses import (
    lie_above_rests,
    without_boot,
    without_far_work,
    without_locked_work,
    without_missed_calls,
)
from joulebyte.analysis.estimation.per_call import NOISY
from joulebyte.analysis.estimation.periodic.ticks import fit_ticks
from joulebyte.analysis.estimation.placebo import Placebos, Residual
from joulebyte.analysis.estimation.response import find_response
from joulebyte.analysis.estimation.rests import from_rests, with_rests_spanned
from joulebyte.analysis.estimation.slow_tail.crediting import (
    with_faint_tail,
    with_hidden_tail,
    with_slow_tail,
    with_tail_in_pauses,
)
from joulebyte.analysis.estimation.slow_tail.search import find_slow_tail
from joulebyte.analysis.estimation.spans import NEARLY_SETTLED, Reach
from joulebyte.analysis.estimation.train import LEAST_PAUSE, Train
from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.signals.integration import DENSE_WINDOWS
from joulebyte.core.columns import Floats
from joulebyte.core.estimate import Estimate
from joulebyte.core.warnings import WarningCode

_LEAST_KEPT = 0.25  # tuned: an undershoot that leaves less of a window's energy is AC coupling


def estimate(
    train: Train,
    settle_s: float | None,
    idle_w: Estimate | None,
    exact_at: Callable[[Floats], CumulativeEnergy],
    is_host: bool,
) -> NetEnergies | None:
    """Return the net energies, or None if the trace shows no idle.

    `exact_at` integrates again with knots at given times, for more windows than have them already.
    `is_host` says that the meter is a processor's own.
    """
    ticks = fit_ticks(train) if len(train) <= DENSE_WINDOWS else None
    left = train.less(ticks.energy_j) if ticks else train
    net = _estimate(left, settle_s, idle_w, exact_at, is_host)
    if net and settle_s is None and not train.holds_all_work:
        net = with_unresolved_work(with_usual_cycle(net, left), left)
        if miss_their_work(net, left):
            cause = "The windows draw nothing above idle, and the work lies in their pauses."
            raise NoFigureError(WarningCode.MARKER_LAG.warn(cause))
    return ticks.noted_in(net, train) if ticks and net else net


def _estimate(
    train: Train,
    settle_s: float | None,
    idle_w: Estimate | None,
    exact_at: Callable[[Floats], CumulativeEnergy],
    is_host: bool,
) -> NetEnergies | None:
    rests = find_outer_rests(train) if settle_s is None else None
    if rests and (net := between_edges(rests, is_host)):
        slow = find_slow_tail(train)  # beneath drift, a tail can pass for work in the pauses
        if not (slow and slow.explains_pauses):
            return with_tail_in_pauses(net, slow, train)
    if train.pause_s < LEAST_PAUSE * train.period_s:
        return from_rests(train, idle_w)
    if is_dense := len(train) <= DENSE_WINDOWS:
        train = without_start_and_end(train, rests)
        train = without_missed_calls(without_boot(train))
        # Detected bursts take in the ticks beside them, so the others only seem to keep away.
        train = train if train.holds_all_work else _without_work_in_pauses(train)
    train = without_burst(train) if len(train) == 1 else train
    net = _from_spans(train, settle_s, idle_w, exact_at)
    if not (net and is_dense and settle_s is None):
        return net
    hidden = find_hidden_tail(train, net)
    if not train.has_few_updates and (wake_ups := find_wake_ups(train, net, hidden)):
        whole = _from_spans(replace(wake_ups.train, holds_all_work=True), None, idle_w, exact_at)
        return whole and wake_ups.split(whole)
    return with_hidden_tail(net, hidden, train) if hidden else net


def _without_work_in_pauses(train: Train) -> Train:
    """Make gaps of unmarked work, unless they would hide a slow tail."""
    left = without_locked_work(without_far_work(train))
    slow = None if left is train else find_slow_tail(train)
    return train if slow and slow.explains_pauses else left


def _from_spans(
    train: Train,
    settle_s: float | None,
    idle_w: Estimate | None,
    exact_at: Callable[[Floats], CumulativeEnergy],
) -> NetEnergies | None:
    """Take hum and a slow tail off, and sum the spans; or count above the rests if that fails."""
    occasional = OccasionalWork() if train.holds_all_work else find_occasional_work(train)
    response = find_response(train, settle_s, occasional)
    train, slow, left, reach = response.train, response.slow, response.left, response.reach
    fit, is_unsettled = reach.fit, reach.unsettled > NEARLY_SETTLED
    unsure_w = abs(slow.error_j).mean() / train.cycle_s if slow and slow.explains_pauses else 0.0
    is_raised = settle_s is None and lie_above_rests(left, fit.lead_s, fit.tail_s, unsure_w)
    if is_raised or is_unsettled or not fit.has_idle:
        net = from_rests(train, idle_w, is_unsettled, is_raised)
        return net and with_tail_in_pauses(net, slow, train)

    def refined(times_s: Floats) -> Train:
        finer = train.on(exact_at(times_s))
        return slow.remove_from(finer) if slow else finer

    residual = Residual(fit)
    other = None if train.holds_all_work else find_other_work(reach, residual, occasional)
    other = None if other and passes_for_other_work(reach) else other
    net = _from_pauses(left, reach, residual, other, refined)
    if slow and slow.is_certain:
        net = with_slow_tail(net, slow, train)
    elif slow:
        net = with_faint_tail(net, slow, train, reach)
    if settle_s is None and ((slow and slow.is_certain) or fit.tail_s > train.pause_s / 3):
        net = with_rests_spanned(net, train)
    if hum := response.hum:
        net = replace(net, periodic=replace(train.cumulative, energy_j=hum.energy_j))
        if hum.is_in_step(train):
            error_j = np.where(train.is_work, hum.error_j(fit), 0.0)
            net = replace(net, errors_j=net.errors_j | {"hum": error_j})
    inside_j = train.cumulative.energy(train.starts_s, train.ends_s) - net.idle_w * train.lengths_s
    inside, kept = inside_j[train.is_work].mean(), net.energy_j[train.is_work].mean()
    scatter, dof = train.scatter(inside_j - net.energy_j, train.is_work)
    if dof > 1 and abs(kept) < _LEAST_KEPT * inside and (inside - kept) ** 2 > 25 * scatter:
        cause = "After each window the reading undershoots by as much as the window drew."
        raise NoFigureError(WarningCode.AC_COUPLED.warn(cause))
    return net


def _from_pauses(
    train: Train,
    reach: Reach,
    residual: Residual,
    other: OtherWork | None,
    refined: Callable[[Floats], Train],
) -> NetEnergies:
    """Sum each span above the spline. The reach was chosen on the first windows."""
    fit, other_j = reach.fit, None
    noise_j, noise_w = fit.apply(residual.at(fit.bounds_s))
    noise_j = other.margins.summed(fit, residual.at, noise_w) if other else noise_j
    span_s, errors_j = fit.spans_s[fit.train.is_counted].mean(), {}
    placebos: Placebos | None = Placebos(
        noise_j, residual.dof(span_s), partial(fit.unseen, span_s), residual.at
    )
    if len(fit.train) < len(train):
        # The span is known to hold all of the energy only as well as the first windows show it.
        error_j = np.sqrt(np.mean(noise_j[:, fit.train.is_counted].mean(axis=1) ** 2))
        errors_j["span"], placebos = error_j * train.is_work, None
        fit = IdleFit(train, fit.lead_s, fit.tail_s)
        times_s = np.append(fit.bounds_s, other.margins.of_spans(fit)) if other else fit.bounds_s
        fit = IdleFit(refined(np.sort(times_s, kind="stable")), fit.lead_s, fit.tail_s)
    energy_j, idle_w = fit.measured
    # One window's noisy background can pass for other work, and so can a slow meter's stairs.
    is_hidden = len(train) == 1 and np.sqrt(np.mean(noise_j**2)) > NOISY * abs(energy_j[0])
    if other and (is_hidden or train.has_few_updates):
        other = replace(other, may_be_none=True)
    if other:
        own_j, more_j = other.energies(fit)
        errors_j |= more_j
        energy_j, other_j, delays_s = own_j, energy_j - own_j, other.margins.delays_s
    else:
        delays_s = shift_to_most_power(train, fit.lead_s, reach.tail_s)
    if reach.unsettled:
        errors_j["settling"] = reach.unsettled * energy_j
    net = NetEnergies(
        span_starts_s=fit.bounds_s[1:-1:2],
        span_ends_s=fit.bounds_s[2:-1:2],
        energy_j=energy_j,
        idle_w=idle_w,
        provenance={"lead_s": fit.lead_s, "tail_s": fit.tail_s, "settling_s": reach.tail_s},
        delays_s=delays_s,
        idle_noise_w=fit.idle_noise_w,
        placebos=placebos,
        errors_j=errors_j,
        other_work_j=other_j,
    )
    if len(train) == 1:
        return with_bent_idle(net, fit)
    return net if other else with_tails_returned(net, fit, reach)
