"""Decides what an export states: all that its figures rest on, and its samples do not show."""

from collections.abc import Iterator

import numpy as np

from joulebyte.analysis.estimation.accuracy import given_limits
from joulebyte.analysis.estimation.uncertainty import WindowMeasurements
from joulebyte.analysis.signals.wired_accuracy import wired_accuracy
from joulebyte.analysis.stated import SCALE_TERMS, overheads
from joulebyte.core.columns import Mask
from joulebyte.core.estimate import Estimate
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.result import Result
from joulebyte.core.statement import FIGURES, StatedCase, StatedFigure, Statement, name_of
from joulebyte.core.trace import Accuracy, Trace
from joulebyte.core.window import Case
from joulebyte.core.window_results import WindowResults

# The errors that an analysis of the export finds again, besides those of the estimator. Any other
# term is stated, whatever added it.
_FOUND_AGAIN = {*SCALE_TERMS, "offset", "resolution", "floor", "sampling", "idle"}


def statement_of(
    trace: Trace,
    options: AnalysisOptions,
    result: Result,
    measurements: WindowMeasurements,
    is_counted: Mask,
) -> Statement:
    """Return the statement of an export with no controls. `is_counted` marks the rows' windows."""
    marking = measurements.marking
    counts = set(marking.calls[is_counted].tolist()) - {0}
    is_measured = trace.source == "measured"  # a simulated meter has no limits
    return Statement(
        accuracy=_accuracy(trace, options, measurements) if is_measured else Accuracy(),
        boundary=options.boundary or trace.boundary,
        idle_w=measurements.given_idle_w,
        settle_s=options.settle or None,
        calls=counts.pop() if not marking.frames and len(counts) == 1 and counts != {1} else None,
        cases=_if_any(list(_cases(result, measurements, is_counted))),
    )


def of_windows(statement: Statement, windows: WindowResults) -> Statement:
    """Return the statement of an export with these windows. Controls show the overhead anew."""

    def plain(case: StatedCase) -> StatedCase:
        figures = {name: one.replace(overhead=None) for name, one in case.figures.items()}
        return case.replace(figures=_stated(figures))

    labels = set(windows.labels)
    cases = [case for case in statement.cases if not case.name or case.name[0] in labels]
    if any(Case(label).is_control for label in labels):
        cases = list(map(plain, cases))
    return statement.replace(cases=_if_any(cases))


def _if_any(cases: list[StatedCase]) -> list[StatedCase]:
    """Return the cases, unless none states anything. An empty one keeps the others' from a row."""
    return cases if any(case.figures for case in cases) else []


def _stated(figures: dict[str, StatedFigure]) -> dict[str, StatedFigure]:
    return {name: figure for name, figure in figures.items() if figure != StatedFigure()}


def _accuracy(trace: Trace, options: AnalysisOptions, measurements: WindowMeasurements) -> Accuracy:
    """Return the limits of the load. What is unknown stays so, and gets its allowance again."""
    known = wired_accuracy(trace, measurements.load, options)
    if options.gain_error == 0:  # an exact meter has no other error than those that were given
        known = Accuracy(gain=0, offset_a=0, shunt=0, voltage=0)
    known = known.replace(**given_limits(options))
    if options.zero is not None and known.offset_a is None:
        known = known.replace(offset_a=0)
    # The export shows no shunt, so its allowance has to travel too.
    return known.replace(offset_v=None, shunt=measurements.accuracy.shunt, source=None)


def _cases(
    result: Result, measurements: WindowMeasurements, is_counted: Mask
) -> Iterator[StatedCase]:
    marking, net = measurements.marking, measurements.net
    found_again = {*_FOUND_AGAIN, *(net.errors_j if net else ()), *(net.errors_w if net else ())}
    numbers = {name_of(case): number for number, case in enumerate(marking.cases)}
    for row in (row for row in result.rows if row.energy_j and not row.within):
        windows = np.flatnonzero(is_counted & (marking.case_index == numbers[name_of(row)]))
        taken_off = overheads(row, windows, measurements)
        figures = {
            name: StatedFigure(
                terms={k: size for k, size in figure.systematic.items() if k not in found_again},
                overhead=taken_off.get(name),
                is_lower_bound=figure.open_side > 0,
            )
            for name in FIGURES
            if isinstance(figure := getattr(row, name), Estimate)
        }
        is_bound = any(figure.is_lower_bound for figure in figures.values())
        warnings = row.warnings if is_bound else []
        yield StatedCase(name=name_of(row), figures=_stated(figures), warnings=warnings)
