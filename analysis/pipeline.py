"""Analyses a trace: finds its windows, estimates their energies and makes the rows."""

from collections.abc import Iterator

import numpy as np

from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.estimation.accuracy import accuracy_of
from joulebyte.analysis.estimation.diagnostics import check_row
from joulebyte.analysis.estimation.energies import NetEnergies, NoFigureError
from joulebyte.analysis.estimation.estimator import estimate
from joulebyte.analysis.estimation.meter_errors import with_floor_undone, with_spike_in_doubt
from joulebyte.analysis.estimation.other_work.batches import find_batches
from joulebyte.analysis.estimation.pauses import are_missed_by_chance
from joulebyte.analysis.estimation.per_call import PerCall, per_call
from joulebyte.analysis.estimation.train import UNCOUNTED, Train
from joulebyte.analysis.estimation.uncertainty import WindowMeasurements, with_figures
from joulebyte.analysis.estimation.validity import with_known_faults, without_miswired
from joulebyte.analysis.phases.locate import locate_windows
from joulebyte.analysis.phases.nesting import Nesting
from joulebyte.analysis.signals.channels import Load, choose_load
from joulebyte.analysis.signals.integration import DENSE_WINDOWS, GRID_KNOTS, Integrator, integrator
from joulebyte.analysis.signals.stale import without_stale_readings
from joulebyte.analysis.signals.wrapping import wrapping
from joulebyte.analysis.stated import with_stated
from joulebyte.analysis.summary.ranking import summarise
from joulebyte.analysis.windows.intervals import where_marked
from joulebyte.analysis.windows.locate import LabelledWindows
from joulebyte.analysis.windows.losses import why_no_total
from joulebyte.analysis.windows.step_change import StepChange, step_change
from joulebyte.core.columns import Floats, Indices, Mask
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.result import Failure, LeftOut, Result, Row, TraceSummary
from joulebyte.core.trace import CHUNK_SIZE, Kind, Trace
from joulebyte.core.units import format_count, format_quantity
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.core.window_results import WindowResults

# Why a marked interval is in no row. The first reason that applies is given.
_LEFT_OUT = {
    "stray": (WarningCode.STRAY_EDGES, "that the power shows to be glitches or boot"),
    "partial": (WarningCode.PARTIAL_WINDOW, "cut off by the start or end of the trace"),
    "gap": (WarningCode.GAP, "touched by a gap"),
    "unlabelled": (
        WarningCode.LABEL_ORDER,
        "whose label is in doubt, beside a lost or extra window",
    ),
    "unframed": (WarningCode.UNLABELLED, "with no whole label frame of their own"),
}


def analyze_trace(
    trace: Trace, options: AnalysisOptions, auxiliary: AuxiliaryInputs | None = None
) -> Result:
    return analyze_detailed(trace, options, auxiliary or AuxiliaryInputs())[0]


def analyze_detailed(
    trace: Trace,
    options: AnalysisOptions,
    auxiliary: AuxiliaryInputs,
    chunk_size: int = 2 * CHUNK_SIZE,  # tuned
    grid_knots: int = GRID_KNOTS,
) -> tuple[Result, WindowMeasurements]:
    """Return the result, and the measurements of each window that it was made from."""

    def located(load: Load) -> tuple[Integrator, LabelledWindows, Nesting | None]:
        integrate = integrator(load, chunk_size, grid_knots)
        return integrate, *locate_windows(trace, options, auxiliary, load, integrate, chunk_size)

    integrate, marking, nesting = located(load := choose_load(trace, options, auxiliary.zero))
    edges_s = marking.stretches.starts_s, marking.stretches.ends_s
    if with_gaps := without_stale_readings(load, marking.integration, *edges_s):
        integrate, marking, nesting = located(load := with_gaps)
    cumulative, found = marking.integration.cumulative, marking.stretches
    left_out = _reasons_to_leave_out(marking)
    is_kept = ~marking.is_aside & ~np.any(list(left_out.values()), axis=0)
    try:
        is_host = (options.boundary or trace.boundary) == "package"
        net, refusal = _net(marking, is_kept, load, integrate, options, auxiliary, is_host), None
    except NoFigureError as error:
        net, refusal = None, error.warning
    if net and net.is_cut is not None:
        left_out["partial"] |= is_kept & net.is_cut
        is_kept &= ~net.is_cut
    if net:
        spans = net.span_starts_s, net.span_ends_s
        is_blurred = np.any([*map(marking.integration.is_blurred, spans)], axis=0)
        is_lost = where_marked(cumulative, marking.edges).touches_gap(*spans)
        left_out["gap"] |= is_kept & (is_lost | is_blurred)
        is_kept &= ~left_out["gap"]
        # The trace may end within the last tail, although the pauses are long enough.
        room_s = cumulative.end_s - found.ends_s[-1] + cumulative.period_s
        is_cut = room_s < net.provenance["settling_s"] and not net.warning
        if is_cut and is_kept[-1] and is_kept.sum() > 2:
            left_out["partial"][-1], is_kept[-1] = True, False
    peaks = _peaks(marking, net)
    accuracy, assumed = accuracy_of(trace, load, options, np.fmax.reduce(np.abs(peaks), initial=0))
    measurements = WindowMeasurements(
        load=load,
        marking=marking,
        integrals_j=cumulative.energy(found.starts_s, found.ends_s),
        charges_c=None
        if cumulative.charge_c is None
        else cumulative.between(cumulative.charge_c, found.starts_s, found.ends_s),
        peaks=peaks,
        net=net,
        given_idle_w=auxiliary.idle_w,
        accuracy=accuracy,
        expected_idle_a=auxiliary.expected_idle_a,
    )
    outer = list(_rows(trace, measurements, is_kept, options, refusal))
    may_be_inverted = marking.provenance["from"] == "marker" and not options.marker_style
    rows, miswired = without_miswired([row for row, _ in outer], may_be_inverted)
    windows = _windows(measurements, is_kept)
    if nesting and rows:
        from joulebyte.analysis.phases.splitting import with_phases  # SciPy is slow to import

        rows, phases = with_phases(outer, nesting, measurements, integrate)
        windows = WindowResults.joined([windows, *phases]).in_order()
    result = Result(
        rows=rows,
        windows=windows,
        left_out=_left_out(measurements, left_out),
        failures=[*_failed_self_tests(marking), *miswired],
        trace=TraceSummary(
            duration_s=cumulative.end_s - cumulative.start_s - _missing_s(marking),
            integral_j=cumulative.energy_j[-1],
            has_gaps=marking.integration.lacks_part_of_total,
            charge_c=None if cumulative.charge_c is None else cumulative.charge_c[-1],
        ),
        warnings=[
            *trace.warnings,
            *load.warnings,
            *marking.integration.warnings,
            *marking.warnings,
            *([] if trace.in_shots else _trace_warnings(trace, marking, left_out)),
            *assumed,
        ],
        provenance={
            "load": load.description,
            "period_s": cumulative.period_s,
            "windows": marking.provenance,
            "reach": net.provenance if net else None,
        },
    )
    if not result.rows and not result.failures:
        message = "No whole window with work in it is left. See the warnings, and check the marker."
        if marking.provenance["from"] == "marker" and not options.marker:
            message += f" If {marking.provenance['marker']} is no marker, give --marker none."
        if marking.provenance["from"] == "trace" and found.has_gap.any():
            message = why_no_total(marking.integration, options)
        failure = Failure(label="trace", code="no-windows", message=message)
        result = result.replace(failures=[failure])
    return summarise(result, options.per, options.baseline), measurements


def _reasons_to_leave_out(marking: LabelledWindows) -> dict[str, Mask]:
    found, is_open = marking.stretches, ~marking.is_aside
    reasons = {}
    for reason, applies in (
        ("stray", marking.is_stray),
        ("partial", found.is_cut),
        ("gap", found.has_gap),
        ("unframed" if marking.frames else "unlabelled", marking.case_index < 0),
    ):
        reasons[reason] = applies & is_open
        is_open = is_open & ~applies
    return reasons


def _net(
    marking: LabelledWindows,
    is_kept: Mask,
    load: Load,
    integrate: Integrator,
    options: AnalysisOptions,
    auxiliary: AuxiliaryInputs,
    is_host: bool,
) -> NetEnergies | None:
    found, cumulative = marking.stretches, marking.integration.cumulative
    groups = np.where(is_kept, marking.calls * len(marking.cases) + marking.case_index, UNCOUNTED)
    train = Train(
        where_marked(cumulative, marking.edges),
        found.starts_s,
        found.ends_s,
        groups,
        marking.is_control,
        marking.integration.rounding_w,
        holds_all_work=marking.provenance["from"] == "power",
    )
    are_sessions = marking.provenance["from"] == "trace" and len(found) > 1  # with no idle between
    if are_sessions or not train.is_work.any():
        return None
    if marking.provenance["from"] == "marker" and are_missed_by_chance(train):
        cause = "The windows are shorter than a sample, so the marker misses some calls."
        raise NoFigureError(WarningCode.FEW_SAMPLES.warn(cause))
    edges_s = np.column_stack([found.starts_s[:DENSE_WINDOWS], found.ends_s[:DENSE_WINDOWS]])
    if wraps := wrapping(load.signal, edges_s.ravel()):
        raise NoFigureError(wraps)

    def estimated(train: Train) -> NetEnergies | None:
        return estimate(
            train,
            options.settle,
            auxiliary.idle_w,
            lambda times_s: where_marked(integrate(times_s).cumulative, marking.edges),
            is_host,
        )

    net = None
    batches = find_batches(train) if options.settle is None else None
    if batches and (whole := estimated(batches.train)):
        from joulebyte.analysis.phases.batches import split_batches  # SciPy is slow to import

        net = split_batches(batches, whole)
    if not (net := net or estimated(train)) or marking.integration.is_counter:
        return net
    net = with_floor_undone(net, train, load.signal, marking.integration.watts_per_raw)
    has_ranges = load.signal.unit == "A" and load.signal.kind is Kind.SAMPLES
    return with_spike_in_doubt(net, train) if has_ranges else net


def _peaks(marking: LabelledWindows, net: NetEnergies | None) -> Floats:
    """Return the highest reading of each window, where its own power shows."""
    found, (rise_s, fall_s) = marking.stretches, net.delays_s if net else (0.0, 0.0)
    ends_s = found.ends_s + fall_s
    return marking.integration.peaks_between(np.minimum(found.starts_s + rise_s, ends_s), ends_s)


def _by_case(marking: LabelledWindows, chosen: Mask) -> list[Indices]:
    """Return the chosen windows of each case, in the order in which the cases first appear."""
    windows = np.flatnonzero(chosen)
    windows = windows[np.argsort(marking.case_index[windows], kind="stable")]
    firsts = np.flatnonzero(np.diff(marking.case_index[windows], prepend=-1))
    return sorted(np.split(windows, firsts)[1:], key=lambda part: part[0])


def _rows(
    trace: Trace,
    measurements: WindowMeasurements,
    is_kept: Mask,
    options: AnalysisOptions,
    refusal: ResultWarning | None,
) -> Iterator[tuple[Row, PerCall | None]]:
    marking = measurements.marking
    controls = np.flatnonzero(is_kept & marking.is_control)
    for windows in _by_case(marking, is_kept & ~marking.is_control):
        case = marking.cases[marking.case_index[windows[0]]]
        is_verified = bool(marking.frames and marking.frames.passed[windows].all())
        row = Row(
            label=case.label,
            operation=case.operation,
            bytes=case.bytes,
            ad_bytes=case.ad_bytes,
            boundary=options.boundary or trace.boundary,
            meter=trace.meter,
            calls=int(marking.calls[windows].sum()),
            windows=len(windows),
            verified=is_verified,
            verified_by="the firmware's self-test" if is_verified else None,
        )
        change = _step_change(windows, measurements)
        if refused := refusal or (change and change.is_lost and change.warning):
            yield row.replace(warnings=[refused]), None
            continue
        fit = per_call(windows, controls, marking.calls)
        row = with_figures(row, trace.source, fit, measurements)
        row = row.replace(warnings=check_row(row, fit, measurements, options))
        row = with_known_faults(row, windows, change, measurements, trace, options)
        yield with_stated(row, trace.stated, fit, measurements), fit


def _step_change(windows: Indices, measurements: WindowMeasurements) -> StepChange | None:
    if not (net := measurements.net):
        return None
    columns = measurements.marking.stretches.starts_s, measurements.durations_s, net.energy_j
    starts_s, lengths_s, net_j = (column[windows] for column in columns)
    noise_j = float(net.placebos.energy_j[:, windows].std()) if net.placebos else 0.0
    return step_change(starts_s, lengths_s, net_j, noise_j)


def _failed_self_tests(marking: LabelledWindows) -> Iterator[Failure]:
    for label in marking.frames.failed if marking.frames else ():
        yield Failure(label=label, code="self-test", message="It gave wrong answers on the board.")


def _windows(measurements: WindowMeasurements, is_kept: Mask) -> WindowResults:
    marking = measurements.marking
    columns = {
        "start_s": marking.stretches.starts_s,
        "end_s": marking.stretches.ends_s,
        "calls": marking.calls,
        "integral_j": measurements.integrals_j,
        "charge_c": measurements.charges_c,
        "net_j": measurements.net_energies_j,
    }
    kept = None if is_kept.all() else is_kept
    return WindowResults.of(marking.cases, marking.case_index, kept, **columns)


def _left_out(measurements: WindowMeasurements, reasons: dict[str, Mask]) -> list[LeftOut]:
    marking, records = measurements.marking, []
    labels = [*(case.label for case in marking.cases), None]
    for reason, applies in reasons.items():
        starts_s, ends_s = marking.stretches.starts_s[applies], marking.stretches.ends_s[applies]
        known_s = ends_s - starts_s - marking.integration.cumulative.missing(starts_s, ends_s)
        records += [
            LeftOut(
                label=labels[case],
                start_s=start_s,
                end_s=end_s,
                reason=reason,
                coverage=seen_s / (end_s - start_s) if end_s > start_s else 0,
                observed_j=observed_j,
            )
            for case, start_s, end_s, seen_s, observed_j in zip(
                marking.case_index[applies],
                starts_s,
                ends_s,
                known_s,
                measurements.integrals_j[applies],
                strict=True,
            )
        ]
    return sorted(records, key=lambda record: record.start_s)


def _missing_s(marking: LabelledWindows) -> float:
    missing_s = marking.integration.cumulative.missing_s
    return 0.0 if missing_s is None else float(missing_s[-1])


def _trace_warnings(
    trace: Trace, marking: LabelledWindows, reasons: dict[str, Mask]
) -> Iterator[ResultWarning]:
    cumulative, missing_s = marking.integration.cumulative, _missing_s(marking)
    if trace.sessions:  # the time between them is no loss
        spans_s = np.transpose(trace.sessions)
        missing_s = float(cumulative.missing(*spans_s)[cumulative.touches_gap(*spans_s)].sum())
    if missing_s:
        yield WarningCode.GAP.warn(
            f"{format_quantity(missing_s, 's')} of the trace are lost, and are in no total."
        )
    for reason, applies in reasons.items():
        if len(starts_s := marking.stretches.starts_s[applies]):
            code, words = _LEFT_OUT[reason]
            count = format_count(len(starts_s), "marked stretch")
            yield code.warn(f"Left out: {count} {words}, from {starts_s[0]:.6g} s.")
