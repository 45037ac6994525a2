"""Finds a trace's windows with the phases in them, from several pins or from nested rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.phases.nesting import OUTERMOST, Marks, Nesting, parents_of, refuse_overlap
from joulebyte.analysis.phases.pins import nest_pins, pin_intervals
from joulebyte.analysis.signals.channels import Load, with_probes
from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.signals.integration import Integrator
from joulebyte.analysis.windows.edges import Edges, find_edges
from joulebyte.analysis.windows.intervals import Gaps, intervals_between, paired_blindly
from joulebyte.analysis.windows.labelling import round_of
from joulebyte.analysis.windows.lag import lateness, marker_lag
from joulebyte.analysis.windows.locate import (
    Finder,
    LabelledWindows,
    listed_windows,
    mark_windows,
    table_columns,
)
from joulebyte.analysis.windows.strays import find_strays
from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.trace import Signal, Trace
from joulebyte.core.window import ListedWindow, MarkerStyle, named_pins

_ROUNDING = 1e-6  # tuned: the share of its length by which a listed window may overlap another
_SKEW = 1.5  # tuned, in samples: how far apart two pins that are set together may be seen


def locate_windows(
    trace: Trace,
    options: AnalysisOptions,
    auxiliary: AuxiliaryInputs,
    load: Load,
    integrate: Integrator,
    chunk_size: int,
) -> tuple[LabelledWindows, Nesting | None]:
    """Return the outermost windows, and if any has a phase, all marks on the trace's clock."""
    listed = listed_windows(trace, options, auxiliary, chunk_size)
    pins = labelled_pins(trace, options)
    if pins and options.labels:
        raise InputError("The pins of --marker name the windows. Leave --labels out.")
    source = with_probes(trace, options.probe)
    signals = {label: auxiliary.pins.get(label) or source.signal(pins[label]) for label in pins}
    if len(signals) == 1:
        options = options.replace(labels=list(signals))
        auxiliary = replace(auxiliary, marker=signals.popitem()[1])
    finder = Finder(options, load, integrate)
    if listed is not None:
        # A processor's counter and the marks of its programs are stamped by one clock.
        share_a_clock = trace.boundary == "package" and tuple(listed) == trace.windows
        may_lag = not (options.sync or options.snap or share_a_clock)
        marking, nesting = _from_table(listed, options, finder, may_lag)
    elif signals:
        marking, nesting = _from_pins(signals, options, finder, integrate, chunk_size)
    else:
        return mark_windows(trace, options, auxiliary, finder, chunk_size), None
    return marking, nesting if nesting and len(nesting.levels) > 1 else None


def labelled_pins(trace: Trace, options: AnalysisOptions) -> dict[str, str]:
    """Return each label's channel. One channel's own name may have an equals sign in it too."""
    return {} if trace.find(options.marker or "") else named_pins(options.marker)


def _with_phases_named(listed: list[ListedWindow]) -> Iterator[ListedWindow]:
    """Name each window that has no label and lies in a longer one: `phase`, in that `phase 2`."""
    around: list[ListedWindow] = []
    for window in listed:
        while around and (around[-1].end_s < window.end_s or around[-1] == window):
            around.pop()
        if around and not (window.label or window.operation):
            yield replace(window, label=f"phase {len(around)}".removesuffix(" 1"))
        else:
            yield window
        around.append(window)


def _from_table(
    listed: list[ListedWindow], options: AnalysisOptions, finder: Finder, may_lag: bool
) -> tuple[LabelledWindows, Nesting]:
    listed = sorted(listed, key=lambda window: (window.start_s, -window.end_s))
    starts, ends, labels, index = table_columns(listed, round_of(options))
    marks, slack_s = Marks(starts, ends, index, labels), _ROUNDING * (ends - starts)
    parents = np.full(len(marks), OUTERMOST)
    if np.any(ends[:-1] - starts[1:] > slack_s[1:]):
        *_, labels, index = table_columns(list(_with_phases_named(listed)), round_of(options))
        parents = parents_of(marks := replace(marks, labels=labels, index=index), slack_s)
    nesting = Nesting.of(marks, parents)
    outer, slack_s = nesting.outer, slack_s[nesting.levels[0]]
    for first in np.flatnonzero(outer.ends_s[:-1] - outer.starts_s[1:] > slack_s[1:])[:1]:
        refuse_overlap(*outer.starts_s[first : first + 2])
    finder.provenance["from"] = "table"
    return _placed(nesting, finder, None, may_lag)


def _from_pins(
    signals: dict[str, Signal],
    options: AnalysisOptions,
    finder: Finder,
    integrate: Integrator,
    chunk_size: int,
) -> tuple[LabelledWindows, Nesting]:
    if len(options.bytes) > 1:
        raise InputError("Several pins take one size. List windows that differ with --windows.")
    pins = {label: find_edges(signal, chunk_size) for label, signal in signals.items()}
    for label in (label for label, edges in pins.items() if not len(edges.times_s)):
        raise InputError(
            f"The pin {signals[label].name} has no edge. Check its wire, or leave {label} out."
        )
    times_s = np.sort(np.concatenate([edges.times_s for edges in pins.values()]))
    lost_s = tuple(stretch for edges in pins.values() for stretch in edges.lost_s)
    starts_s, ends_s = zip(*(edges.recorded_s for edges in pins.values()), strict=True)
    period_s = max(edges.period_s for edges in pins.values())
    edges = Edges(times_s, False, period_s, lost_s, (max(starts_s), min(ends_s)))
    finder.provenance |= {"from": "marker", "marker": options.marker}
    cumulative, bounds = integrate(times_s[: 0 if options.sync else None]).cumulative, []
    for label, pin in pins.items():
        if options.sync:
            bounds.append(np.array(paired_blindly(pin, options.marker_style or MarkerStyle.HIGH)))
            continue
        found, warnings = pin_intervals(label, pin, options.marker_style, cumulative)
        finder.warnings += warnings
        # A window that the trace cuts off is made to lie a little beyond it, and so stays cut off.
        is_outside = np.array(
            [found.starts_s <= cumulative.start_s, found.ends_s >= cumulative.end_s]
        )
        beyond_s = np.c_[[-1, 1]] * cumulative.period_s * (is_outside & found.is_cut)
        bounds.append(np.array([found.starts_s, found.ends_s]) + beyond_s)
    starts, ends = np.concatenate(bounds, axis=1)
    if not len(starts):
        raise InputError("The pins of --marker mark no whole window. Record for longer.")
    index = np.repeat(np.arange(len(pins)), [one.shape[1] for one in bounds])
    marks = Marks(starts, ends, index, round_of(options.replace(labels=list(pins))))
    nesting, warnings = nest_pins(marks, _SKEW * max(edges.period_s, cumulative.period_s))
    finder.warnings += warnings
    marking, nesting = _placed(nesting, finder, edges, may_lag=not options.sync)
    is_stray = np.zeros(len(marking.stretches), bool)
    for case in np.unique(marking.case_index[~marking.is_control]):
        own = marking.case_index == case
        found, cumulative = marking.stretches.where(own), marking.integration.cumulative
        is_stray[own] = find_strays(found, cumulative, edges.glitch_s, 1, has_control=False)
    return replace(marking, is_stray=is_stray), nesting


def _placed(
    nesting: Nesting, finder: Finder, edges: Edges | None, may_lag: bool
) -> tuple[LabelledWindows, Nesting]:
    """Put the marks on the trace's clock, and move them if they lag behind the work."""

    def place(lag_s: float) -> LabelledWindows:
        outer = nesting.outer
        starts, ends = outer.starts_s - lag_s, outer.ends_s - lag_s
        starts[1:] = np.maximum(starts[1:], ends[:-1])
        return finder.from_listed(starts, ends, outer.labels, outer.index, edges)

    marking = place(0.0)
    if may_lag and (lag_s := _lag(nesting, marking.integration.cumulative)):
        finder.note_lag(lag_s)
        marking = place(lag_s)
    marks, move = nesting.marks, finder.on_trace_clock
    marks = replace(marks, starts_s=move(marks.starts_s), ends_s=move(marks.ends_s))
    return marking, replace(nesting, marks=marks)


def _lag(nesting: Nesting, cumulative: CumulativeEnergy) -> float:
    """Return the time by which the marks come after the work, or zero."""
    outer = nesting.outer
    is_work = np.array([not (one.case.is_aside or one.case.is_control) for one in outer.labels])
    work = outer.where(is_work[outer.index])
    found = intervals_between(work.starts_s, work.ends_s, Gaps(cumulative))
    return (marker_lag if len(nesting.levels) < 2 else lateness)(found, cumulative)
