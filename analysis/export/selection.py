"""Prepares a trace for export, and selects the part that was asked for."""

import math
from dataclasses import replace

import numpy as np

from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.export.plot_data import TracePlotData, plot_data_of
from joulebyte.analysis.export.resampling import resampled, within
from joulebyte.analysis.export.stating import of_windows, statement_of
from joulebyte.analysis.export.table import load_table, plain_table
from joulebyte.analysis.export.windows import windows_within
from joulebyte.analysis.phases.locate import labelled_pins
from joulebyte.analysis.pipeline import analyze_detailed
from joulebyte.analysis.signals.channels import NoLoadError, NoVoltageError, with_probes
from joulebyte.analysis.windows.clock_sync import ClockFit
from joulebyte.analysis.windows.edges import Edges, find_edges
from joulebyte.analysis.windows.locate import on_clock
from joulebyte.core.columns import Floats
from joulebyte.core.errors import InputError, unknown_name
from joulebyte.core.export_table import MARKER, ExportTable
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.options.output import ExportOptions
from joulebyte.core.result import Result
from joulebyte.core.statement import Statement
from joulebyte.core.trace import LOGIC, Accuracy, Trace
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.core.window import ASIDE_LABEL, NO_MARKER
from joulebyte.core.window_results import WindowResults


def prepare(
    trace: Trace, options: AnalysisOptions, auxiliary: AuxiliaryInputs
) -> tuple[ExportTable, TracePlotData | None, Result]:
    """Return a trace as a table, with its plot and its result if it has a current or a power."""
    has_voltage, pins = True, _pins(trace, options, auxiliary)
    is_named = options.marker or options.detect or auxiliary.marker or auxiliary.windows
    if pins and not is_named and MARKER not in pins:
        options = options.replace(marker=NO_MARKER)
    try:
        try:
            result, measurements = analyze_detailed(trace, options, auxiliary)
        except NoVoltageError:
            has_voltage = False
            result, measurements = analyze_detailed(trace, options.replace(voltage="1V"), auxiliary)
    except NoLoadError:
        table = plain_table(with_probes(trace, options.probe))
        limits = trace.accuracy.replace(source=None) if trace.source == "measured" else Accuracy()
        stated = trace.stated or Statement(accuracy=limits, boundary=trace.boundary)
        return replace(table, statement=stated), None, Result()
    if sync := result.provenance["windows"].get("sync") if options.marker else None:
        pins = {name: on_clock(ClockFit(**sync), edges) for name, edges in pins.items()}
    pins.pop(MARKER, None)
    table = load_table(measurements.load, measurements.marking, pins, trace.source, has_voltage)
    plot = plot_data_of(result, measurements, trace.source)
    stated = statement_of(trace, options, result, measurements, plot.windows.is_counted)
    table = replace(table, statement=stated)
    if result.provenance["windows"]["from"] != "trace":
        table = replace(
            table, windows=windows_within(plot, np.array([-np.inf]), np.array([np.inf]))
        )
    return table, replace(plot, unit="W" if has_voltage else "A"), result


def _pins(trace: Trace, options: AnalysisOptions, auxiliary: AuxiliaryInputs) -> dict[str, Edges]:
    """Return the edges of every pin that moves, by its name, unless there is only one."""
    signals = {signal.name: signal for signal in trace.signals if signal.unit == LOGIC}
    probed = with_probes(trace, options.probe)
    for label, name in labelled_pins(trace, options).items():
        signal = auxiliary.pins.get(label) or probed.signal(name)
        signals[signal.name] = signal
    if len(signals) < 2:
        return {}
    found = {name: find_edges(signal) for name, signal in signals.items()}
    moving = {name: edges for name, edges in found.items() if len(edges.times_s)}
    return moving if len(moving) > 1 else {}


def selected_spans(
    selection: ExportOptions, plot: TracePlotData | None, with_controls: bool = False
) -> tuple[Floats, Floats]:
    """Return the starts and ends to export. A case's windows keep their tails and some idle."""
    if selection.start >= selection.end:
        raise InputError("--end must lie after --start.")
    if selection.case is None:
        return np.array([selection.start]), np.array([selection.end])
    labels = plot.windows.labels if plot else np.empty(0, object)
    phases, chosen = plot.phases if plot else WindowResults.of(), labels == selection.case
    if plot:  # a phase brings the window that it lies in
        inside_s = phases.ends_s[phases.labels == selection.case]
        chosen[np.searchsorted(plot.windows.starts_s, inside_s) - 1] = True
    if not plot or not chosen.any():
        known = dict.fromkeys([*labels, *phases.labels])
        raise unknown_name("case", selection.case, filter(None, known))
    if with_controls:
        chosen |= plot.windows.is_control
    starts, ends = plot.windows.span_starts_s, plot.windows.span_ends_s
    middles = np.concatenate([[-np.inf], (ends[:-1] + starts[1:]) / 2, [np.inf]])
    reach = 3 * (ends - starts)
    bounds = np.maximum(middles[:-1], starts - reach), np.minimum(middles[1:], ends + reach)
    low, high = (np.clip(part[chosen], selection.start, selection.end) for part in bounds)
    return low, high


def select(
    table: ExportTable, plot: TracePlotData | None, selection: ExportOptions, in_whole_hertz: bool
) -> tuple[ExportTable, list[ResultWarning]]:
    """Cut and resample the table. Some formats need even samples at a whole number of hertz."""
    if selection.given.keys() & {"start", "end", "case"}:
        # The controls come off the case. Only a table of windows can tell them from its work.
        spans = selected_spans(selection, plot, with_controls=bool(selection.windows_out))
        table = within(table, *spans)
        if plot and table.windows:
            table = replace(table, windows=windows_within(plot, *spans))
        else:  # the calls were those of the whole trace
            table = replace(table, statement=table.statement.replace(calls=None))
    if table.windows:
        table = replace(table, statement=of_windows(table.statement, table.windows))
    rate_hz, warnings = selection.resample, []
    if in_whole_hertz:
        wanted_hz = rate_hz or 1 / table.period_s
        whole_hz = math.ceil(wanted_hz * (1 - 1e-9))
        if rate_hz or not table.is_even or not math.isclose(whole_hz, wanted_hz, rel_tol=1e-9):
            rate_hz = whole_hz
    counted = table.windows[table.windows.labels != ASIDE_LABEL]
    shortest_s = np.min(counted.ends_s - counted.starts_s, initial=math.inf)
    if selection.resample and rate_hz and shortest_s * rate_hz < 2:
        cause = "At this rate the marker loses the shortest windows; the energy is kept."
        warnings.append(WarningCode.FEW_SAMPLES.warn(cause))
    return resampled(table, 1 / rate_hz) if rate_hz else table, warnings
