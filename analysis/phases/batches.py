"""Estimates windows that come in batches, with pauses too short or too busy to reach idle.

Idle is the sleep between the batches. Each batch is estimated as one window, and its windows are
then split off as its phases are.
"""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.estimation.energies import TWO_READINGS, NetEnergies
from joulebyte.analysis.estimation.other_work.batches import Batches
from joulebyte.analysis.estimation.placebo import Placebos
from joulebyte.analysis.phases.cells import Observed, above_idle
from joulebyte.analysis.phases.deconvolution import Split, deconvolve
from joulebyte.analysis.phases.nesting import OUTERMOST, Marks, Nesting
from joulebyte.analysis.phases.segments import BETWEEN, Segments
from joulebyte.analysis.signals.integration import DENSE_WINDOWS
from joulebyte.core.columns import Floats, Indices, Mask

# All tuned.
_TAIL = 0.75  # of a pause within a batch: the part that lies in the span before it
_MISFIT = 0.002  # of a window's energy: the standard uncertainty from what no fit has right
_LEAST_OTHER = 0.02  # of the windows' energy


def split_batches(batches: Batches, whole: NetEnergies) -> NetEnergies | None:
    """Return each window's part of the `whole` batches, or None if the meter is too slow.

    A batch whose span touches a gap is not split. Its windows get that span, and so are left out.
    """
    train, owners = batches.windows, batches.owners
    spans_s = np.array([whole.span_starts_s, whole.tail_ends_s])
    is_whole = batches.train.is_counted & ~train.cumulative.touches_gap(*spans_s)
    chosen, windows = np.flatnonzero(is_whole), np.flatnonzero(is_whole[owners])
    if not len(chosen):
        return None
    groups = np.unique(train.groups, return_inverse=True)[1][windows]
    segments = _segments(batches, chosen, windows, groups, spans_s)
    if (split := deconvolve(segments, _observed(batches, whole, chosen))) is None:
        return None
    own = segments.firsts[len(chosen) :]
    energy_j, edges_j = np.zeros((2, len(train)))
    energy_j[windows] = split.energy_j[own]
    edges_j[windows] = _edge_errors(split, segments, own, groups)
    # A control's error is negative, so that it adds to that of the case which it is taken off.
    edges_j[train.is_control] *= -1
    shares = energy_j / whole.energy_j[chosen].mean()
    errors_j = {name: shares * moves_j[owners] for name, moves_j in whole.errors_j.items()}
    errors_j["edges"] = edges_j
    if "time_constant_s" in whole.provenance:
        # What lies beside a batch may be other work, or a tail that the split did not follow.
        inside_j = split.energy_j[segments.kinds > BETWEEN].sum()
        moved_j = energy_j * (whole.energy_j[chosen].sum() / inside_j - 1) / 2
        energy_j, errors_j["reading"] = energy_j + moved_j, TWO_READINGS * moved_j

    is_work = train.is_work & is_whole[owners]
    other_j = whole.energy_j[chosen].sum() - energy_j.sum()
    other_j += 0 if whole.other_work_j is None else whole.other_work_j[chosen].sum()
    has_other = is_work.any() and other_j > _LEAST_OTHER * abs(energy_j.sum())
    starts_s, ends_s = spans_s[:, owners]
    inner = windows[1:][np.diff(owners[windows]) == 0]
    bounds_s = train.starts_s[inner] - (1 - _TAIL) * train.pauses_s[inner]
    starts_s[inner] = ends_s[inner - 1] = bounds_s
    delay_s = float(np.median((split.shown_s - segments.times_s)[own]))
    return replace(
        whole,
        span_starts_s=starts_s,
        span_ends_s=ends_s,
        energy_j=energy_j,
        idle_w=whole.idle_w[owners],
        delays_s=(delay_s + split.rise_s, delay_s),
        placebos=_placebos(batches, whole),
        errors_j=errors_j,
        other_work_j=train.is_work * other_j / is_work.sum() if has_other else None,
        is_cut=~batches.train.is_counted[owners],
    )


def _segments(
    batches: Batches, chosen: Indices, windows: Indices, groups: Indices, spans_s: Floats
) -> Segments:
    """Cut the `chosen` batches at the edges of their `windows`. The batches' marks come first."""
    train, outer = batches.windows, batches.train
    marks = Marks(
        np.append(outer.starts_s[chosen], train.starts_s[windows]),
        np.append(outer.ends_s[chosen], train.ends_s[windows]),
        np.append(np.zeros(len(chosen), np.intp), 1 + groups),
        labels=[],
    )
    parents = np.searchsorted(chosen, batches.owners[windows])
    nesting = Nesting.of(marks, np.append(np.full(len(chosen), OUTERMOST), parents))
    return Segments.of(nesting, marks.index, spans_s[:, chosen], train.period_s)


def _observed(batches: Batches, whole: NetEnergies, chosen: Indices) -> Observed:
    cumulative = batches.windows.cumulative
    idle_w, starts_s = whole.idle_w[chosen], batches.train.starts_s[chosen]
    excess = above_idle(cumulative, starts_s, idle_w, whole.periodic)

    def is_clipped(starts_s: Floats, _: Floats) -> Mask:
        return np.zeros(len(starts_s), bool)  # a row that is clipped becomes a bound later

    return Observed(excess, cumulative.times_s, cumulative.period_s, True, is_clipped)


def _edge_errors(split: Split, segments: Segments, own: Indices, groups: Indices) -> Floats:
    """Return for each of the segments `own` what the model leaves unsure of its group's mean."""
    errors_j = np.zeros(len(own))
    for group in np.unique(groups):
        members = own[groups == group]
        counts = np.bincount(segments.kinds[members], minlength=segments.kind_count) / len(members)
        misfit_j = _MISFIT * split.energy_j[members].mean()
        errors_j[groups == group] = np.sqrt(split.variance(counts) + misfit_j**2)
    is_fitted = np.isin(groups, groups[np.isin(own, segments.fitted)])
    return np.where(is_fitted, errors_j, errors_j.max())


def _placebos(batches: Batches, whole: NetEnergies) -> Placebos | None:
    """Return the placebos of the windows, each with its part of the error of idle."""
    train, owners, placebos = batches.windows, batches.owners, whole.placebos
    if not placebos or len(train) > DENSE_WINDOWS:
        return None
    starts_s, ends_s = whole.span_starts_s, whole.span_ends_s
    shares = train.lengths_s / (ends_s - starts_s)[owners]
    idle_j = placebos.at(ends_s) - placebos.at(starts_s) - placebos.energy_j
    noise_j = placebos.at(train.ends_s) - placebos.at(train.starts_s) - shares * idle_j[:, owners]
    return replace(
        placebos, energy_j=noise_j, unseen=lambda count: placebos.unseen(count * shares.mean())
    )
