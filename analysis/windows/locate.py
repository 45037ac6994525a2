"""Finds a trace's windows from a marker, a table or the power itself, and labels them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import cycle
from operator import attrgetter
from typing import Any

import numpy as np

from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.signals.channels import Load, with_probes
from joulebyte.analysis.signals.integration import Integration, Integrator
from joulebyte.analysis.windows.alignment import without_chatter
from joulebyte.analysis.windows.clock_sync import ClockFit, fit_clock, snapped
from joulebyte.analysis.windows.detect.bursts import Bursts
from joulebyte.analysis.windows.detect.detection import Detection, detect
from joulebyte.analysis.windows.edges import Edges, find_edges, without_glitches
from joulebyte.analysis.windows.frames import Frames, read_frames
from joulebyte.analysis.windows.intervals import (
    Gaps,
    MarkedIntervals,
    intervals_between,
    marked_intervals,
    paired_blindly,
)
from joulebyte.analysis.windows.labelling import (
    case_for,
    label_by_kind,
    label_in_order,
    round_of,
)
from joulebyte.analysis.windows.lag import marker_lag
from joulebyte.analysis.windows.losses import (
    lost_to_the_load,
    recorded_parts,
    recorded_total,
    stated_work,
    with_hidden_bursts,
)
from joulebyte.analysis.windows.rounds import UNLABELLED
from joulebyte.analysis.windows.start_pattern import follow_script
from joulebyte.analysis.windows.strays import find_strays, without_dropouts
from joulebyte.analysis.windows.style import marker_style
from joulebyte.core.columns import Floats, Indices, Mask
from joulebyte.core.errors import InputError
from joulebyte.core.export_table import MARKER
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.script import Script
from joulebyte.core.trace import LOGIC, Trace
from joulebyte.core.units import format_count, format_quantity
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.core.window import (
    ASIDE_LABEL,
    CONTROL_LABEL,
    Case,
    ListedWindow,
    MarkerStyle,
    WindowLabel,
    marker_channels,
)

_NAMING = attrgetter("label", "operation", "calls", "bytes", "ad_bytes")


@dataclass(frozen=True)
class LabelledWindows:
    """Every marked interval with its case and call count, as columns."""

    integration: Integration
    stretches: MarkedIntervals
    cases: list[Case]  # distinct
    case_index: Indices  # into `cases`; UNLABELLED (-1) for a stray or an unknown label
    calls: Indices
    is_stray: Mask
    provenance: dict[str, Any]
    warnings: list[ResultWarning]
    frames: Frames | None = None
    edges: Edges | None = None

    @property
    def is_aside(self) -> Mask:
        return np.array([*(case.is_aside for case in self.cases), False])[self.case_index]

    @property
    def is_control(self) -> Mask:
        return np.array([*(case.is_control for case in self.cases), False])[self.case_index]


def listed_windows(
    trace: Trace, options: AnalysisOptions, auxiliary: AuxiliaryInputs, chunk_size: int
) -> list[ListedWindow] | None:
    """Return the table that the windows come from, if any. Refuse sources that conflict."""
    if options.snap and auxiliary.windows:
        named = options.replace(marker=options.marker or "marker")
        marker = _find_marker(trace, named, auxiliary, chunk_size)
        return snapped(auxiliary.windows, marker[1]) if marker else auxiliary.windows
    has_marker = bool(marker_channels(options.marker) or auxiliary.marker)
    if (auxiliary.windows is not None) + options.detect + has_marker > 1:
        raise InputError("--marker, --windows and --detect exclude each other. Give one.")
    if options.sync and auxiliary.windows is None and not has_marker:
        raise InputError("--sync needs --windows, or a marker in another file (--marker FILE:CH).")
    return None if auxiliary.script and not auxiliary.script.symbol_s else auxiliary.windows


def table_columns(
    listed: list[ListedWindow], defaults: list[WindowLabel]
) -> tuple[Floats, Floats, list[WindowLabel], Indices]:
    """Return the starts, the ends, the distinct labels, and each window's index among those."""
    numbers: dict[tuple[Any, ...], int] = {}
    turns = cycle(range(len(defaults)))  # what is set aside takes none
    keys = (
        (row, 0 if str(row[0]).casefold() == ASIDE_LABEL else next(turns))
        for row in map(_NAMING, listed)
    )
    index = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    labels = [_filled_in(ListedWindow(0, 0, *row), defaults[k]) for row, k in numbers]
    starts = np.array([window.start_s for window in listed])
    return starts, np.array([window.end_s for window in listed]), labels, index


def mark_windows(
    trace: Trace,
    options: AnalysisOptions,
    auxiliary: AuxiliaryInputs,
    finder: "Finder",
    chunk_size: int,
) -> LabelledWindows:
    """Find and label windows that no table lists, from a script, the power or one marker."""
    if auxiliary.script and not auxiliary.script.symbol_s:
        return finder.from_script(auxiliary.script)
    if options.detect:
        return finder.from_power()
    if marker := _find_marker(trace, options, auxiliary, chunk_size):
        # A file's style is known only where it differs from the default.
        known = None if trace.marker_style is MarkerStyle.HIGH else trace.marker_style
        return finder.from_marker(*marker, options.marker_style or known)
    return finder.from_whole_trace(trace.sessions)


def _find_marker(
    trace: Trace, options: AnalysisOptions, auxiliary: AuxiliaryInputs, chunk_size: int
) -> tuple[str, Edges] | None:
    named = auxiliary.marker
    if options.marker and not named:
        if not marker_channels(options.marker):
            return None
        named = with_probes(trace, options.probe).signal(options.marker)
    candidates = [named] if named else [s for s in trace.signals if s.unit == LOGIC]
    found = {signal.name: find_edges(signal, chunk_size) for signal in candidates}
    moving = {name: edges for name, edges in found.items() if len(edges.times_s)}
    if not moving and named:
        raise InputError(
            f"The marker {named.name} has no edge. Check its wire and ground, "
            "or find the windows with --detect."
        )
    if MARKER in moving:  # an export has it beside the pins that it was made from
        return MARKER, moving[MARKER]
    if len(moving) > 1:
        names = ", ".join(moving)
        first, second, *_ = moving
        raise InputError(
            f"Several channels have edges: {names}. Name one with --marker, or label each, as in "
            f"--marker wake={first},crypto={second}. --marker none takes the whole trace."
        )
    return next(iter(moving.items()), None)


class Finder:
    """Makes labelled windows from each source, and keeps the warnings and facts of the search."""

    def __init__(self, options: AnalysisOptions, load: Load, integrate: Integrator) -> None:
        self._load = load
        self._options, self._round, self._integrate = options, round_of(options), integrate
        self._is_work = [not label.case.is_control for label in self._round]
        self.warnings: list[ResultWarning] = []
        self.provenance: dict[str, Any] = {}

    def from_whole_trace(self, sessions: Sequence[tuple[float, float]] = ()) -> LabelledWindows:
        """Return one window for the trace, or for each recording in it, or each recorded part."""
        self.provenance = {"from": "trace"}
        if len(self._round) > 1:
            raise InputError("Several labels or sizes need --marker, --windows or --detect.")
        integration = self._integrate(np.ravel(sessions).astype(float))
        cumulative = integration.cumulative
        if cumulative.missing_s is None and np.diff(np.ravel(sessions))[1::2].any():
            sessions = ()  # a counter went on counting between them
        span_s = cumulative.start_s, cumulative.end_s
        starts, ends = np.clip(sessions or [span_s], *span_s).T
        has_gap = integration.lacks_part_between(starts, ends)
        found = MarkedIntervals(starts, ends, np.zeros(len(starts), bool), has_gap)
        noun = "session" if sessions else "trace"
        cause = f"The file holds {len(sessions)} recordings, one after another."
        # Work that is stated of the whole was not done in each part.
        if not stated_work(self._options) and (parts := recorded_parts(found, integration)):
            found, noun, self.provenance["parts"] = parts, "part", len(parts)
            cause = f"Gaps leave {format_count(len(parts), 'recorded part')}."
        labels = round_of(self._options, noun)
        if noun != "trace":
            cause += f" {recorded_total(cumulative)} The rest of the time is in no total."
            self.warnings.append(WarningCode.ROW_ORDER.warn(cause))
            case = labels[0].case
            names = (f"{case.label} {number + 1}" for number in range(len(found)))
            labels = [replace(labels[0], case=replace(case, label=name)) for name in names]
        return self._result(integration, found, labels, np.arange(len(found)))

    def from_marker(self, name: str, edges: Edges, stated: MarkerStyle | None) -> LabelledWindows:
        self.provenance = {"from": "marker", "marker": name}
        if frames := read_frames(edges, stated):
            return self._from_frames(frames, edges)
        synced = None
        if self._options.sync:
            edges, synced = self._synced(edges, stated)
        if stated is MarkerStyle.TOGGLE:
            edges = without_glitches(edges)
        integration = self._integrate(edges.times_s)
        driven = without_chatter(edges, integration.cumulative)
        style = stated or synced or marker_style(driven, integration.cumulative, self._is_work)
        # At a level, each pulse of a floating pin is judged as a stray.
        if driven is not edges and style in (MarkerStyle.PULSES, MarkerStyle.TOGGLE):
            cause = f"{name} floats before {driven.times_s[0]:.6g} s, so those edges are left out."
            self.warnings.append(WarningCode.STRAY_EDGES.warn(cause))
            edges = driven
        self.provenance["style"] = style.value
        if not stated and style is not MarkerStyle.HIGH:
            cause = f"The power shows that {name} marks windows in the style '{style.value}'."
            self.warnings.append(WarningCode.MARKER_STYLE.warn(cause))
        found = marked_intervals(edges, style, integration.cumulative)
        if style in (MarkerStyle.HIGH, MarkerStyle.LOW):
            count, cases = len(found), len(self._round)
            found = without_dropouts(found, integration.cumulative, edges.glitch_s, cases)
            if joins := count - len(found):
                cause = f"{name} rang or dropped out {format_count(joins, 'time')} in a window."
                self.warnings.append(WarningCode.STRAY_EDGES.warn(cause))
        # A long trace is known exactly only near its edges, so a second look refines the first.
        total_s = 0.0
        for _ in range(0 if self._options.sync else 2):
            if not (lag_s := marker_lag(found, integration.cumulative)):
                break
            total_s += lag_s
            edges = on_clock(ClockFit(-lag_s, 0, 0), edges)
            integration = self._integrate(edges.times_s)
            starts, ends = found.starts_s - lag_s, found.ends_s - lag_s
            moved = intervals_between(starts, ends, Gaps(integration.cumulative, edges))
            found = replace(moved, is_cut=moved.is_cut | found.is_cut)
        if total_s:
            self.note_lag(total_s)
        return self._in_order(integration, found, edges)

    def from_power(self) -> LabelledWindows:
        self.provenance = {"from": "power"}
        detection = self._detect()
        if detection.idle_pulses:
            cause = f"Counted as idle: {format_count(detection.idle_pulses, 'small pulse')}."
            self.warnings.append(WarningCode.IDLE_PULSES.warn(cause))
        bursts = with_hidden_bursts(detection.bursts, self._integrate(np.empty(0)).cumulative)
        integration = self._integrate(np.column_stack([bursts.starts_s, bursts.ends_s]).ravel())
        gaps = Gaps(integration.cumulative)
        found = intervals_between(bursts.starts_s, bursts.ends_s, gaps, bursts.bin_s)
        if len(self._round) > 1:
            return self._in_order(integration, found, None)
        kinds = label_by_kind(found, gaps, self._round[0], detection.resolution_s)
        return self._result(integration, found, kinds.labels, kinds.index)

    def from_script(self, script: Script) -> LabelledWindows:
        self.provenance = {"from": "script"}
        gaps = Gaps(self._integrate(np.empty(0)).cumulative)
        return self.from_listed(*follow_script(gaps, script))

    def _synced(self, edges: Edges, stated: MarkerStyle | None) -> tuple[Edges, MarkerStyle]:
        """Return another clock's edges on the trace's, and the style in which they fit it."""
        bursts, overview = self._detect().bursts, self._integrate(np.empty(0)).cumulative
        refusals = {}
        # Pulses come first, since either pulse of a pair may also pass for a window in a burst.
        # The pauses of an active-low pin may pass for windows too, but it starts and ends high.
        rests_high = edges.starts_high and len(edges.times_s) % 2 == 0
        levels = [MarkerStyle.HIGH, MarkerStyle.LOW][:: -1 if rests_high else 1]
        for style in (stated,) if stated else (MarkerStyle.PULSES, *levels):
            clean = edges if style is MarkerStyle.PULSES else without_glitches(edges)
            try:
                moved = on_clock(self._fit_clock(*paired_blindly(clean, style), bursts), edges)
            except InputError as refusal:
                refusals[style] = refusal
                continue
            is_trusted = style in (stated, MarkerStyle.HIGH)
            if is_trusted or style is marker_style(moved, overview, self._is_work):
                return moved, style
        raise refusals[stated or MarkerStyle.HIGH]

    def _from_frames(self, frames: Frames, edges: Edges) -> LabelledWindows:
        is_high = np.isinf(frames.edges_s[0]) == edges.starts_high
        style = MarkerStyle.HIGH if is_high else MarkerStyle.LOW
        self.provenance |= {"from": "frames", "style": style.value, "symbol_s": frames.symbol_s}
        labels = [_filled_in(label, self._round[0]) for label in frames.labels]
        if self._options.labels:
            cause = "The trace's frames name its windows, so --labels is not used."
            self.warnings.append(WarningCode.LABEL_ORDER.warn(cause))
        found = self.from_listed(frames.starts_s, frames.ends_s, labels, frames.label_index, edges)
        return replace(found, frames=replace(frames, edges_s=self.on_trace_clock(frames.edges_s)))

    def from_listed(
        self,
        starts: Floats,
        ends: Floats,
        labels: list[WindowLabel],
        index: Indices,
        edges: Edges | None = None,
    ) -> LabelledWindows:
        if self._options.sync:
            busy = np.array([*(not label.case.is_control for label in labels), True])[index]
            busy &= np.isfinite(ends - starts)
            fit = self._fit_clock(starts[busy], ends[busy], self._detect().bursts)
            with np.errstate(invalid="ignore"):
                starts, ends = (np.where(np.isinf(t), t, fit.apply(t)) for t in (starts, ends))
            edges = edges and on_clock(fit, edges)
        integration = self._integrate(np.column_stack([starts, ends]).ravel())
        found = intervals_between(starts, ends, Gaps(integration.cumulative, edges))
        return replace(self._result(integration, found, labels, index), edges=edges)

    def _in_order(
        self, integration: Integration, found: MarkedIntervals, edges: Edges | None
    ) -> LabelledWindows:
        cumulative, cases = integration.cumulative, len(self._round)
        has_control = any(label.case.is_control for label in self._round)
        glitch_s = edges.glitch_s if edges else 0.0
        is_stray = find_strays(found, cumulative, glitch_s, cases, has_control)
        named = label_in_order(found.where(~is_stray), Gaps(cumulative, edges), self._round)
        self.warnings += named.warnings
        index = np.full(len(found), UNLABELLED)
        index[~is_stray] = named.index
        marking = self._result(integration, found, named.labels, index)
        return replace(marking, is_stray=is_stray, edges=edges)

    def _detect(self) -> Detection:
        return detect(self._load, self._integrate(np.empty(0)).cumulative, len(self._round))

    def on_trace_clock(self, times_s: Floats) -> Floats:
        """Return times of the windows' source, moved as the windows were."""
        if sync := self.provenance.get("sync"):
            return ClockFit(**sync).apply(times_s)
        return times_s - float(self.provenance.get("lag_s", 0))

    def note_lag(self, lag_s: float) -> None:
        source, self.provenance["lag_s"] = self.provenance["from"], lag_s
        cause = (
            f"The {source} comes {format_quantity(abs(lag_s), 's')} "
            f"{'after' if lag_s > 0 else 'before'} the work, so the windows are moved by that."
        )
        self.warnings.append(WarningCode.MARKER_LAG.warn(cause))

    def _result(
        self, totals: Integration, found: MarkedIntervals, labels: list[WindowLabel], index: Indices
    ) -> LabelledWindows:
        if len(found) and (found.ends_s == found.starts_s).all():
            raise InputError(
                f"No window lies within the trace, which runs from {totals.cumulative.start_s:.9g} "
                f"to {totals.cumulative.end_s:.9g} s. If they are on another clock, pass --sync."
            )
        numbers: dict[Case, int] = {}
        cases = [numbers.setdefault(label.case, len(numbers)) for label in labels]
        case_index = np.array([*cases, UNLABELLED])[index]
        is_lost = lost_to_the_load(found, totals.cumulative, self._load.signal.has_overloads)
        if is_lost.any() and self.provenance["from"] != "trace":
            is_biased = np.isin(case_index, case_index[is_lost])
            is_biased |= (case_index[is_lost] == UNLABELLED).any()
            found = replace(found, has_gap=found.has_gap | is_biased)
            cause = (
                f"The load itself caused the gaps in {format_count(int(is_lost.sum()), 'window')}. "
                "Others of the same label would give too low a mean, so they are left out too."
            )
            self.warnings.append(WarningCode.OVERRANGE.warn(cause))
        return LabelledWindows(
            totals,
            found,
            cases=list(numbers),
            case_index=case_index,
            calls=np.array([*(label.calls for label in labels), 1])[index],
            is_stray=np.zeros(len(found), bool),
            provenance=self.provenance,
            warnings=self.warnings,
        )

    def _fit_clock(self, starts_s: Floats, ends_s: Floats, bursts: Bursts) -> ClockFit:
        if not len(starts_s):
            raise InputError("--sync needs at least one whole window that is not a control.")
        fit = fit_clock(starts_s, ends_s, bursts)
        self.provenance["sync"] = asdict(fit)
        return fit


def on_clock(fit: ClockFit, edges: Edges) -> Edges:
    lost = tuple((a, b) for a, b in fit.apply(np.array(edges.lost_s)))
    start_s, end_s = (
        float(fit.apply(np.array(at_s))) if np.isfinite(at_s) else at_s for at_s in edges.recorded_s
    )
    return replace(
        edges, times_s=fit.apply(edges.times_s), lost_s=lost, recorded_s=(start_s, end_s)
    )


def _filled_in(window: ListedWindow, default: WindowLabel) -> WindowLabel:
    """Complete a listed window's label from the options. One of no calls is a control."""
    label = window.label or window.operation or default.case.label
    case = case_for(
        CONTROL_LABEL if window.calls == 0 else label,
        default.case.bytes if window.bytes is None else window.bytes,
        default.case.ad_bytes if window.ad_bytes is None else window.ad_bytes,
        window.operation or (None if window.label else default.case.operation),
    )
    return WindowLabel(case, default.calls if window.calls is None else window.calls)
