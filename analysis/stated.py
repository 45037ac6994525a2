"""Gives a row what its trace states of it, so that an export reads back to the same figures."""

import math

from joulebyte.analysis.estimation.per_call import PerCall
from joulebyte.analysis.estimation.uncertainty import WindowMeasurements
from joulebyte.core.columns import Indices
from joulebyte.core.estimate import Estimate, own_term, term_kind
from joulebyte.core.export_table import MARKER_NAMES
from joulebyte.core.result import Row
from joulebyte.core.statement import FIGURES, StatedFigure, Statement, name_of
from joulebyte.core.warnings import WarningCode

SCALE_TERMS = ("gain", "shunt", "voltage")
_ROUNDING = 1e-9  # tuned: of a figure
_TAKEN_OFF = "The wake-up and loop overhead that the export states are taken off."


def overheads(row: Row, windows: Indices, measurements: WindowMeasurements) -> dict[str, Estimate]:
    """Return, by figure, what was taken off each of the row's windows. Energies are per volt."""
    calls, found = float(measurements.marking.calls[windows].mean()), {}
    for name, values in (
        ("energy_j", measurements.gross_energies_j),
        ("net_energy_j", measurements.net_energies_j),
        ("time_s", measurements.durations_s),
    ):
        if values is None or not (figure := getattr(row, name)):
            continue
        mean = float(values[windows].mean())
        if not math.isclose(mean, figure.value * calls, rel_tol=_ROUNDING):
            # The figure's scatter includes that of the overhead.
            random = figure.random and figure.random * calls
            taken_off = Estimate.of(mean - figure.value * calls, random, figure.dof)
            found[name] = taken_off / _volts(row, name)
    return found


def with_stated(
    row: Row, stated: Statement | None, fit: PerCall, measurements: WindowMeasurements
) -> Row:
    """Return the row with the overhead, the errors and the bounds that are stated of its case."""
    if not (case := stated and stated.case(row)):
        return row
    # The overhead is that of the exported windows, and not of any others in the same trace.
    found = measurements.marking.provenance
    is_exported = found.get("marker") in MARKER_NAMES or (
        found["from"] != "trace" and case.name == name_of(row)
    )
    if is_exported and not fit.control:
        row = _less_overhead(row, case.figures, fit, measurements)
    # Rows that take one spanning case do not thereby share their own errors.
    owner = None if case.name else name_of(row)
    changes = {
        name: _known(figure, case.figures[name], owner)
        for name in FIGURES
        if name in case.figures and (figure := getattr(row, name))
    }
    of_gross = case.figures.get("energy_j", StatedFigure())
    settling = {count: _known(one, of_gross, owner) for count, one in row.settling.items()}
    codes = {warning.code for warning in row.warnings}
    warnings = [*row.warnings, *(one for one in case.warnings if one.code not in codes)]
    row = row.replace(**changes, settling=settling, warnings=warnings)
    return row.replace(peak_current_a=None, settling={}) if of_gross.is_lower_bound else row


def _known(figure: Estimate, stated: StatedFigure, owner: object) -> Estimate:
    terms = {
        own_term(term_kind(name), owner) if owner and name != term_kind(name) else name: size
        for name, size in stated.terms.items()
    }
    figure = figure.widened(terms)
    return figure.as_lower_bound() if stated.is_lower_bound else figure


def _less_overhead(
    row: Row, stated: dict[str, StatedFigure], fit: PerCall, measurements: WindowMeasurements
) -> Row:
    """Take off what the controls showed, but for what a line through the calls took off already."""
    windows, changes = fit.case.windows, {}
    done = overheads(row, windows, measurements)
    calls = float(measurements.marking.calls[windows].mean())
    for name in ("energy_j", "net_energy_j", "time_s"):
        figure, overhead = getattr(row, name), stated.get(name, StatedFigure()).overhead
        if figure and overhead:
            rest = overhead - float(done.get(name, 0))
            if name not in done or abs(rest.value) > (rest.random or 0):
                changes[name] = _less(figure, rest * (_volts(row, name) / calls))
    if not changes:
        return row
    if row.charge_c and row.energy_j and row.supply_v and (gross := changes.get("energy_j")):
        fall = Estimate.of(row.energy_j.value - gross.value, gross.random, gross.dof)
        changes["charge_c"] = _less(row.charge_c, fall / row.supply_v)
    warnings = [one for one in row.warnings if one.code != WarningCode.NO_CONTROL.code]
    warnings.append(WarningCode.ASSUMED.warn(_TAKEN_OFF))
    return row.replace(**changes, settling={}, warnings=warnings)


def _less(figure: Estimate, overhead: Estimate) -> Estimate:
    """Return the difference. One meter measured both, so its scale errors keep their shares."""
    scales = {name: size for name, size in figure.systematic.items() if name in SCALE_TERMS}
    return (figure - overhead).widened(scales)


def _volts(row: Row, name: str) -> float:
    """Return the unit of a stated overhead, which so holds for any --voltage."""
    return 1.0 if name == "time_s" else row.supply_v or 1.0
