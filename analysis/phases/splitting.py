"""Splits each row of a trace into its phases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from joulebyte.analysis.estimation.energies import TWO_READINGS
from joulebyte.analysis.estimation.per_call import PerCall
from joulebyte.analysis.estimation.uncertainty import WindowMeasurements
from joulebyte.analysis.phases.cells import Observed, above_idle
from joulebyte.analysis.phases.deconvolution import Split, deconvolve
from joulebyte.analysis.phases.nesting import Nesting
from joulebyte.analysis.phases.rows import PhaseRows
from joulebyte.analysis.phases.segments import BETWEEN, Segments
from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.signals.integration import Integration, Integrator
from joulebyte.core import progress
from joulebyte.core.columns import Floats, Indices, Mask
from joulebyte.core.estimate import NORMAL_95
from joulebyte.core.result import Row
from joulebyte.core.warnings import WarningCode
from joulebyte.core.window import Case
from joulebyte.core.window_results import WindowResults

_AT_THE_PEAK = 0.98  # tuned: of the highest reading, where the row is only a lower bound
_SETTLED, _HIGHER = 3, 1.1  # tuned: in rise times; and by how much a peak is a segment's own
_LEAD = 0.5  # tuned: in windows
_WAKING = 0.04  # tuned: so much of a window may lie beyond its edges, and be its own


@dataclass(frozen=True)
class _Family:
    """One outer row's marks, the row of each, and the case of each row."""

    nesting: Nesting
    rows: Indices
    cases: list[Case]
    segments: Segments


def with_phases(
    outer: Sequence[tuple[Row, PerCall | None]],
    nesting: Nesting,
    measurements: WindowMeasurements,
    integrate: Integrator,
) -> tuple[list[Row], list[WindowResults]]:
    """Return each outer row followed by its phases, and the phases' windows."""
    labels = [row.label for row, _ in outer]
    families = [
        _family(nesting, row, fit, measurements, labels.count(row.label) > 1) if fit else None
        for row, fit in outer
    ]
    cuts = [family.segments for family in families if family]
    if not cuts:
        return [row for row, _ in outer], []
    # The edges that come first get knots around them.
    edges_s = [one.times_s[one.fitted] for one in cuts] + [one.times_s for one in cuts]
    integration, rows, windows = integrate(np.concatenate(edges_s)), [], []
    for number, ((row, fit), family) in enumerate(zip(outer, families, strict=True)):
        progress.report("Splitting windows into phases", number, len(outer))
        if not (fit and family):
            rows.append(row)
            continue
        segments, observed = family.segments, _observed(integration, row, fit, measurements)
        if (split := deconvolve(segments, observed)) is None:
            cause = "The windows hold too few readings to tell their phases apart."
            rows.append(row.replace(warnings=[*row.warnings, WarningCode.FEW_SAMPLES.warn(cause)]))
            continue
        row = _spanning_split(row, fit, measurements, segments, split)
        peaks = _peaks(integration, split)
        phases = PhaseRows(
            row, fit, measurements, family.nesting, family.rows, segments, split, peaks
        )
        rows += [row, *phases]
        windows.append(_windows(family, integration.cumulative, phases.net_energies_j))
    return rows, windows


def _peaks(integration: Integration, split: Split) -> Floats:
    """Return each segment's highest reading, without what a higher one before it leaves."""
    starts_s, ends_s = split.shown_s, np.roll(split.shown_s, -1)
    settling_s, period_s = _SETTLED * split.rise_s, integration.cumulative.period_s
    settled_s = np.clip(ends_s - period_s, starts_s, starts_s + settling_s)
    before = integration.peaks_between(starts_s - max(split.rise_s, period_s), starts_s)
    whole, late = (integration.peaks_between(one_s, ends_s) for one_s in (starts_s, settled_s))
    return np.where(whole > _HIGHER * before, whole, late)


def _spanning_split(
    row: Row, fit: PerCall, measurements: WindowMeasurements, segments: Segments, split: Split
) -> Row:
    """Widen the outer row, if the response that its phases show leaves it another energy.

    The edges inside a window tell a slow response from other work better than its own two do.
    """
    net, is_inside = measurements.net, segments.kinds > BETWEEN
    if not (net and row.net_energy_j and row.calls) or fit.control or fit.has_constant:
        return row
    if split.is_clipped.any():
        return row
    counts = np.bincount(segments.kinds[is_inside], minlength=segments.kind_count).astype(float)
    whole_j = net.energy_j[fit.case.windows].sum()
    apart_j = abs(split.energy_j[is_inside].sum() - whole_j)
    unsure_j = NORMAL_95 * math.sqrt(split.variance(counts))
    # Beside other work the window's own figure rests on a shape, which the split does not.
    if net.other_work_j is None and apart_j <= max(unsure_j, _WAKING * abs(whole_j)):
        return row
    error_j = TWO_READINGS * apart_j / row.calls
    changes = {}
    for name, scale in (("energy_j", 1), ("net_energy_j", 1), ("charge_c", row.supply_v)):
        if (figure := getattr(row, name)) and figure.value and scale:
            size = max(error_j / abs(figure.value * scale), figure.systematic.get("edges", 0))
            changes[name] = figure.widened({"edges": size})
    return row.replace(**changes)


def _family(
    nesting: Nesting, row: Row, fit: PerCall, measurements: WindowMeasurements, has_namesake: bool
) -> _Family | None:
    """Return the marks in a row's windows, unless it has no phases. A control inside is no phase.

    Among outer rows of one label, a phase with no size takes its window's, which tells it apart.
    """
    marks, windows = nesting.marks, fit.case.windows
    keep = np.array([not (one.case.is_control or one.case.is_aside) for one in marks.labels])
    keep = keep[marks.index] & np.isin(nesting.windows, windows)
    if len((nesting := nesting.where(keep)).levels) < 2:
        return None
    labels = [
        replace(one, case=replace(one.case, bytes=row.bytes))
        if has_namesake and one.case.bytes is None
        else one
        for one in marks.labels
    ]
    nesting = replace(nesting, marks=replace(nesting.marks, labels=labels))
    distinct = list(dict.fromkeys(label.case for label in labels))
    numbers = np.array([distinct.index(label.case) for label in labels])[nesting.marks.index]
    rows, cases = np.zeros(len(numbers), np.intp), [Case(row.label)]
    for level in nesting.levels[1:]:
        keys = rows[nesting.parents[level]] * len(distinct) + numbers[level]
        found, index = np.unique(keys, return_inverse=True)
        rows[level] = len(cases) + index
        for parent, number in zip(*np.divmod(found, len(distinct)), strict=True):
            cases.append(replace(distinct[number], within=cases[parent].label))
    period_s = measurements.marking.integration.cumulative.period_s
    outer, spans_s = nesting.outer, _spans(measurements)[:, windows]
    spans_s = np.array(
        [np.minimum(spans_s[0], outer.starts_s), np.maximum(spans_s[1], outer.ends_s)]
    )
    return _Family(nesting, rows, cases, Segments.of(nesting, rows, spans_s, period_s))


def _spans(measurements: WindowMeasurements) -> Floats:
    """Return the start and end of each span, with all of its tail.

    Other work may begin before a window's lead, and show only later, behind a slow response.
    """
    net, found = measurements.net, measurements.marking.stretches
    if net is None:
        return np.array([found.starts_s, found.ends_s])
    starts_s, ends_s = net.span_starts_s, net.tail_ends_s
    if net.other_work_j is not None:
        earliest_s = np.append(measurements.marking.integration.cumulative.start_s, ends_s[:-1])
        wanted_s = found.starts_s - _LEAD * np.median(measurements.durations_s)
        starts_s = np.minimum(starts_s, np.maximum(wanted_s, earliest_s))
    return np.array([starts_s, ends_s])


def _observed(
    integration: Integration, row: Row, fit: PerCall, measurements: WindowMeasurements
) -> Observed:
    cumulative = integration.cumulative
    net, idle_w = measurements.net, measurements.local_idle_w[fit.case.windows]
    starts_s = measurements.marking.stretches.starts_s[fit.case.windows]
    excess = above_idle(cumulative, starts_s, idle_w, net.periodic if net else None)

    def is_clipped(starts_s: Floats, ends_s: Floats) -> Mask:
        if not (row.energy_j and row.energy_j.open_side):
            return np.zeros(len(starts_s), bool)
        top = min(integration.clipped_peak, _AT_THE_PEAK * np.fmax.reduce(measurements.peaks))
        return np.asarray(integration.peaks_between(starts_s, ends_s) >= top)

    has_other_work = net is None or net.other_work_j is not None or bool(fit.control)
    return Observed(excess, cumulative.times_s, cumulative.period_s, has_other_work, is_clipped)


def _windows(family: _Family, cumulative: CumulativeEnergy, net_j: Floats | None) -> WindowResults:
    is_phase = family.rows > 0
    marks, charge_c = family.nesting.marks.where(is_phase), cumulative.charge_c
    bounds_s = marks.starts_s, marks.ends_s
    return WindowResults.of(
        family.cases,
        family.rows[is_phase],
        start_s=marks.starts_s,
        end_s=marks.ends_s,
        calls=np.array([label.calls for label in marks.labels])[marks.index],
        integral_j=cumulative.energy(*bounds_s),
        charge_c=None if charge_c is None else cumulative.between(charge_c, *bounds_s),
        net_j=None if net_j is None else net_j[is_phase],
    )
