"""Estimates windows that come in batches, with pauses too short or too busy to reach idle.

Idle is the sleep between the batches. Each batch is estimated as one window, and its windows are
then split off as its phases are.
"""

from dataclasses import replace
from typing import NamedTuple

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


class _Parts(NamedTuple):
    """Each window's energy and its error. `beside` the batches lies that share of their energy."""

    energy_j: Floats
    errors_j: Floats
    delays_s: tuple[float, float]
    beside: float


def split_batches(batches: Batches, whole: NetEnergies) -> NetEnergies | None:
    """Return each window's part of the `whole` batches, or None if the meter is too slow.

    A batch whose span touches a gap is not split. Its windows get that span, and so are left out.
    """
    train, owners = batches.windows, batches.owners
    spans_s = np.array([whole.span_starts_s, whole.tail_ends_s])
    is_whole = batches.train.is_counted & ~train.cumulative.touches_gap(*spans_s)
    if not is_whole.any() or not (parts := _parts(batches, whole, is_whole, spans_s)):
        return None
    energy_j, whole_j = parts.energy_j, whole.energy_j[is_whole]
    shares = energy_j / whole_j.mean()
    errors_j = {name: shares * moves_j[owners] for name, moves_j in whole.errors_j.items()}
    # A control's error is negative, so that it adds to that of the case which it is taken off.
    errors_j["edges"] = np.where(train.is_control, -parts.errors_j, parts.errors_j)
    if "time_constant_s" in whole.provenance:
        # What lies beside a batch may be other work, or a tail that the split did not follow.
        moved_j = energy_j * parts.beside / 2
        energy_j, errors_j["reading"] = energy_j + moved_j, TWO_READINGS * moved_j

    is_work = train.is_work & is_whole[owners]
    other_j = whole_j.sum() - energy_j.sum()
    other_j += 0 if whole.other_work_j is None else whole.other_work_j[is_whole].sum()
    has_other = is_work.any() and other_j > _LEAST_OTHER * abs(energy_j.sum())
    errors_w, raised_w = whole.errors_w, batches.awake_w / 2
    if raised_w:
        energy_j = energy_j - raised_w * train.lengths_s
        errors_j["sleep"] = TWO_READINGS * raised_w * train.lengths_s
        errors_w = errors_w | {"sleep": -TWO_READINGS * raised_w}
    starts_s, ends_s = spans_s[:, owners]
    inner = 1 + np.flatnonzero((np.diff(owners) == 0) & is_whole[owners[1:]])
    bounds_s = train.starts_s[inner] - (1 - _TAIL) * train.pauses_s[inner]
    starts_s[inner] = ends_s[inner - 1] = bounds_s
    return replace(
        whole,
        span_starts_s=starts_s,
        span_ends_s=ends_s,
        energy_j=energy_j,
        idle_w=whole.idle_w[owners] + raised_w,
        errors_w=errors_w,
        delays_s=parts.delays_s,
        placebos=_placebos(batches, whole),
        errors_j=errors_j,
        other_work_j=train.is_work * other_j / is_work.sum() if has_other else None,
        is_cut=~batches.train.is_counted[owners],
    )


def _parts(batches: Batches, whole: NetEnergies, is_whole: Mask, spans_s: Floats) -> _Parts | None:
    """Split some of the whole batches. The others' windows hold back as much as their like."""
    train, owners = batches.windows, batches.owners
    is_chosen = _first_of_each_content(batches, is_whole)
    chosen, windows = np.flatnonzero(is_chosen), np.flatnonzero(is_chosen[owners])
    known, groups = np.unique(train.groups[windows], return_inverse=True)
    segments = _segments(batches, chosen, windows, groups, spans_s)
    if (split := deconvolve(segments, _observed(batches, whole, chosen))) is None:
        return None
    own, periodic = segments.firsts[len(chosen) :], whole.periodic
    energy_j = train.cumulative.energy(train.starts_s, train.ends_s)
    energy_j -= whole.idle_w[owners] * train.lengths_s
    energy_j -= periodic.energy(train.starts_s, train.ends_s) if periodic else 0
    held_j, counts = split.energy_j[own] - energy_j[windows], np.bincount(groups)
    usual_j = np.bincount(groups, held_j) / counts
    errors_j = _edge_errors(split, segments, own, groups)
    if not np.array_equal(is_chosen, is_whole):
        spread_j = np.sqrt(np.bincount(groups, (held_j - usual_j[groups]) ** 2)) / counts
        errors_j = np.hypot(errors_j, spread_j)
    index = np.searchsorted(known, train.groups).clip(max=len(known) - 1)
    energy_j += usual_j[index]
    energy_j[windows] = split.energy_j[own]
    delay_s = float(np.median((split.shown_s - segments.times_s)[own]))
    inside_j = split.energy_j[segments.kinds > BETWEEN].sum()
    return _Parts(
        energy_j=energy_j * is_whole[owners],
        errors_j=errors_j[index] * is_whole[owners],
        delays_s=(delay_s + split.rise_s, delay_s),
        beside=whole.energy_j[chosen].sum() / inside_j - 1,
    )


def _first_of_each_content(batches: Batches, is_whole: Mask) -> Mask:
    """Return the whole batches that are split: some of each content, and one with each case."""
    contents, owners = batches.train.groups, batches.owners
    order = np.flatnonzero(is_whole)[np.argsort(contents[is_whole], kind="stable")]
    repeats = np.arange(len(order)) - np.searchsorted(contents[order], contents[order])
    order = order[np.argsort(repeats, kind="stable")]
    sizes = np.bincount(owners)[order]
    is_chosen, windows = np.zeros(len(contents), bool), np.flatnonzero(is_whole[owners])
    is_chosen[order[np.cumsum(sizes) - sizes < DENSE_WINDOWS]] = True
    firsts = np.unique(batches.windows.groups[windows], return_index=True)[1]
    is_chosen[owners[windows[firsts]]] = True
    return is_chosen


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
    """Return for each group what the model leaves unsure of its mean over the segments `own`."""
    errors_j = np.zeros(groups.max() + 1)
    for group in range(len(errors_j)):
        members = own[groups == group]
        counts = np.bincount(segments.kinds[members], minlength=segments.kind_count) / len(members)
        misfit_j = _MISFIT * split.energy_j[members].mean()
        errors_j[group] = np.sqrt(split.variance(counts) + misfit_j**2)
    is_fitted = np.bincount(groups, np.isin(own, segments.fitted)) > 0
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
