"""Carries a bench's faults into a row's figures: as a bound, a wider interval, or no figure.

Ranks, fits, comparisons and battery lives then follow from the estimates alone.
"""

import math
from collections.abc import Callable

import numpy as np

from joulebyte.analysis.estimation.energies import NetEnergies
from joulebyte.analysis.estimation.per_call import NOISY
from joulebyte.analysis.estimation.uncertainty import WindowMeasurements
from joulebyte.analysis.robust import deviation
from joulebyte.analysis.signals.compression import is_compressed
from joulebyte.analysis.signals.integration import DENSE_WINDOWS
from joulebyte.analysis.windows.intervals import gap_bounds
from joulebyte.analysis.windows.step_change import StepChange
from joulebyte.core.columns import Indices
from joulebyte.core.estimate import NORMAL_95, Estimate, own_term
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.result import Failure, Row
from joulebyte.core.trace import Trace
from joulebyte.core.units import format_count, format_quantity
from joulebyte.core.warnings import ResultWarning, WarningCode

_NO_LOAD_W = 50e-6  # tuned: less than any chip draws while it runs a cipher at a megahertz
_NOISY_NO_LOAD_W = 1e-3  # tuned: likewise, where the reading cannot be told from zero
_UNPOWERED = 0.02  # tuned: of the other windows' power, idle included
_CLEAR = 4  # tuned: times their scatter, by which that power must lie above zero
_FEWEST_POWERED = 5  # tuned: fewer windows may differ so by their background
_BURDEN_SHARE = 0.01  # of the voltage
_AT_THE_PEAK = 0.98  # tuned: of the highest reading, where a driver has reported clipping
_CANCELLED = 0.2  # tuned: of the windows' energy, the most that AC coupling leaves in a trace
_DOUBT = 0.02  # tuned: a relative standard uncertainty
_SEEN = 0.25  # tuned: of a window's energy, the most that shows beside an overload's gap
_GLITCH_SAMPLES, _BESIDE_SAMPLES = 3.5, 3  # tuned
_MATERIAL = 0.005  # tuned: of a window's power
_CUT_SHORT = {WarningCode.INCOMPLETE.code, WarningCode.CUT_OFF.code}
_ENERGIES = ("energy_j", "net_energy_j")


def without_miswired(rows: list[Row], may_be_inverted: bool) -> tuple[list[Row], list[Failure]]:
    """Return the rows; or a failure for each, if they show that the bench is miswired.

    `may_be_inverted` says that nothing states which level of the marker is the work.
    """
    dearest = max(rows, key=lambda row: abs(float(row.energy_j or 0)), default=None)
    fault = dearest and _wiring_fault(dearest)
    if rows and may_be_inverted and all(map(draws_less_than_idle, rows)):
        fault = fault or WarningCode.REVERSED_LEADS.warn(
            "The windows draw less than idle. If the pin is low during the work, give "
            "--marker-style low; if the work lets the CPU sleep, --marker-style high."
        )
    if not fault:
        return rows, []
    return [], [Failure(label=row.label, bytes=row.bytes, **dict(fault)) for row in rows]


def draws_less_than_idle(row: Row) -> bool:
    gross, net = row.energy_j, row.net_energy_j
    return bool(gross and net and net.value < -max(3 * (net.random or 0), 0.01 * gross.value))


def _wiring_fault(row: Row) -> ResultWarning | None:
    gross, net, idle = row.energy_j, row.net_energy_j, row.idle_power_w
    if gross is None or row.time_s is None or row.time_s.value <= 0:
        return None
    power_w = gross.value / row.time_s.value
    is_noise = all(one and abs(one.value) < 3 * (one.random or 0) for one in (gross, idle))
    if net and abs(power_w) < (_NOISY_NO_LOAD_W if is_noise else _NO_LOAD_W):
        cause = (
            f"Windows are marked, but the meter sees only {format_quantity(power_w, 'W')} in them."
        )
        return WarningCode.SECOND_SUPPLY.warn(cause)
    if (gross.value if gross.high is None else gross.high) < 0:
        return WarningCode.REVERSED_LEADS.warn("The energy is negative.")
    return None


def with_known_faults(
    row: Row,
    windows: Indices,
    change: StepChange | None,
    measurements: WindowMeasurements,
    trace: Trace,
    options: AnalysisOptions,
) -> Row:
    """Return the row of these windows with wider intervals, or with bounds, where faults show."""
    row = _with_both_levels(row, change) if change else row
    row = _with_doubt_shown(_with_false_steps(row), measurements)
    row = _with_burden(row, measurements, options)
    row = _with_level(row, measurements, options)
    if _has_lost_dear_windows(windows, measurements):
        cause = "Its dearest windows seem lost beyond the meter's range, so it is a lower bound."
        row = _as_lower_bound(row, WarningCode.OVERRANGE.warn(cause))
    if count := _unpowered_windows(windows, measurements):
        cause = f"The meter sees next to nothing in {format_count(count, 'window')}"
        warning = WarningCode.SECOND_SUPPLY.warn(f"{cause}, so the mean is a lower bound.")
        row = _changed(_as_lower_bound(row, warning), ("idle_power_w",), Estimate.as_lower_bound)
    if _may_hold_glitches(windows, measurements):
        cause = "Its shortest windows may be glitches too, so the mean is a lower bound."
        row = _as_lower_bound(row, WarningCode.STRAY_EDGES.warn(cause))
        row = _changed(row, ("time_s",), Estimate.as_lower_bound)
    codes = {warning.code for warning in trace.warnings}
    is_whole_trace = measurements.marking.provenance["from"] == "trace"
    if is_whole_trace and codes & _CUT_SHORT and options.given.keys() & {"bytes", "calls"}:
        # The stated work may have gone on after the recording ended.
        row = _changed(row, (*_ENERGIES, "charge_c", "time_s"), Estimate.as_lower_bound)
    return _with_clipping(row, windows, measurements, WarningCode.CLIPPING.code in codes)


def _with_both_levels(row: Row, change: StepChange) -> Row:
    """Span both parts of a row whose windows change their power for a long stretch."""
    term = {own_term("step change", change): max(1 - change.low, change.high - 1) / math.sqrt(3)}
    names = (*_ENERGIES, "charge_c", "idle_power_w", "other_work_j")
    row = _changed(row, names, lambda one: one.widened(term))
    return row.replace(settling={}, warnings=[*row.warnings, change.warning])


def _with_false_steps(row: Row) -> Row:
    """Span the other work too, where a coarse converter may have made its steps out of a tail."""
    net, other = row.net_energy_j, row.other_work_j
    if not (net and other and net.systematic.get("resolution", 0) > _DOUBT):
        return row
    error_j = abs(other.value) / math.sqrt(3)

    def spanning(one: Estimate, scale: float = 1.0) -> Estimate:
        size = error_j / (abs(one.value * scale) or math.inf)
        return one.widened({"other work": max(size, one.systematic.get("other work", 0))})

    row = _changed(row, ("charge_c",), lambda one: spanning(one, row.supply_v or math.inf))
    return _changed(row, _ENERGIES, spanning)


def _with_doubt_shown(row: Row, measurements: WindowMeasurements) -> Row:
    """Give a lone window an interval, if the trace leaves more doubt than calls usually vary."""
    net = row.net_energy_j
    if not (net and measurements.net and net.random is None):
        return row
    if math.hypot(*(net.systematic.get(name, 0) for name in measurements.net.errors_j)) < NOISY:
        return row

    def shown(one: Estimate) -> Estimate:
        return Estimate.of(one.value, one.random or 0.0, one.dof, one.systematic)

    warnings = [one for one in row.warnings if one.code != WarningCode.ONE_WINDOW.code]
    return _changed(row, (*_ENERGIES, "charge_c"), shown).replace(warnings=warnings)


def _with_clipping(
    row: Row, windows: Indices, measurements: WindowMeasurements, is_reported: bool
) -> Row:
    """Return the row with lower bounds, if the meter saturated in any of its windows."""
    peaks, net, integration = measurements.peaks, measurements.net, measurements.marking.integration
    found = measurements.marking.stretches
    if net:  # all that is counted may saturate, and not only where the window's peak is read
        edges_s, spans_s = (found.starts_s, found.ends_s), (net.span_starts_s, net.span_ends_s)
        counted_s = spans_s if net.other_work_j is None else edges_s
        peaks = np.fmax(peaks, integration.peaks_between(*counted_s))
    top = integration.clipped_peak
    if is_reported:
        top = min(top, _AT_THE_PEAK * np.fmax.reduce(peaks))
    if count := int(np.count_nonzero(peaks[windows] >= top)):
        cause = f"The meter saturates in {format_count(count, 'window')}"
    elif net and _is_compressed(windows[:DENSE_WINDOWS], measurements, net):
        cause = "The noise shrinks in the windows, as it does where a meter nears its limit"
    else:
        return row
    return _as_lower_bound(row, WarningCode.CLIPPING.warn(f"{cause}: the energy is a lower bound."))


def _is_compressed(windows: Indices, measurements: WindowMeasurements, net: NetEnergies) -> bool:
    found, cumulative = measurements.marking.stretches, measurements.marking.integration.cumulative
    lows_s = np.where(windows > 0, net.span_ends_s[windows - 1], cumulative.start_s)
    edges_s = np.array([found.starts_s[windows], found.ends_s[windows]]) + np.c_[net.delays_s].T
    zones_s = np.array([lows_s, net.span_starts_s[windows]])
    step = cumulative.resolution_w / measurements.marking.integration.watts_per_raw
    return is_compressed(measurements.load.signal, step, edges_s, zones_s)


def _as_lower_bound(row: Row, warning: ResultWarning) -> Row:
    row = _changed(row, (*_ENERGIES, "charge_c"), Estimate.as_lower_bound)
    return row.replace(peak_current_a=None, settling={}, warnings=[*row.warnings, warning])


def _unpowered_windows(windows: Indices, measurements: WindowMeasurements) -> int:
    """Count windows of the usual length that read next to no power, or have the other sign.

    Such windows lead the fit of idle and the span astray, so the raw readings are judged.
    """
    if not measurements.net or len(windows) < _FEWEST_POWERED:
        return 0
    found, cumulative = measurements.marking.stretches, measurements.marking.integration.cumulative
    starts_s, ends_s = found.starts_s[windows], found.ends_s[windows]
    pauses_s = np.append(found.starts_s[1:], cumulative.end_s)[windows] - ends_s
    # Behind a delay, the load shows only in the pause.
    cycle_ends_s = ends_s + pauses_s.clip(0, np.median(pauses_s))
    powers_w = cumulative.power(starts_s, np.array([ends_s, cycle_ends_s]))
    levels_w = np.quantile(abs(powers_w), 0.75, axis=1)
    seen_w, usual_w = powers_w[levels_w.argmax()], levels_w.max()
    is_high = abs(seen_w) >= usual_w
    if usual_w <= _CLEAR * deviation(abs(seen_w[is_high]) - usual_w):
        return 0
    seen_w *= np.copysign(1, seen_w[is_high].sum())
    is_long = ends_s - starts_s > np.median(ends_s - starts_s) / 2
    return int(np.sum(is_long & (seen_w < _UNPOWERED * usual_w)))


def _may_hold_glitches(windows: Indices, measurements: WindowMeasurements) -> bool:
    """Return whether a marker that glitches also left windows as short as that among long ones."""
    marking = measurements.marking
    is_faulty = any(one.code == WarningCode.STRAY_EDGES.code for one in marking.warnings)
    if not (is_faulty or marking.is_stray.any()) or np.ptp(marking.calls[windows]):
        return False
    samples = measurements.durations_s[windows] / marking.integration.cumulative.period_s
    return bool(samples.min() < _GLITCH_SAMPLES and samples.max() > 4 * _GLITCH_SAMPLES)


def _has_lost_dear_windows(kept: Indices, measurements: WindowMeasurements) -> bool:
    """Return whether a gap in the span of one of this case's windows looks like an overload.

    A response can move such a gap out of its window, and other gaps can hide its pattern.
    """
    marking, net = measurements.marking, measurements.net
    integration, cumulative = marking.integration, marking.integration.cumulative
    if net is None or cumulative.missing_s is None or integration.is_counter:
        return False
    is_own = (marking.case_index == marking.case_index[kept[0]]) & ~marking.is_stray
    is_own[kept] = False
    starts_s, ends_s = net.span_starts_s, net.span_ends_s
    lost = np.flatnonzero(is_own & cumulative.touches_gap(starts_s, ends_s))
    if not len(lost):
        return False
    lows_s, highs_s = gap_bounds(cumulative)
    gap = np.searchsorted(lows_s, starts_s[lost] - cumulative.period_s).clip(0, len(lows_s) - 1)
    # The readings beside it stand above those of every whole window,
    peaks = integration.peaks_between(starts_s, ends_s)
    top = peaks[kept].max() + max(np.ptp(peaks[kept]), (1 - _AT_THE_PEAK) * peaks[kept].max())
    near_s = _BESIDE_SAMPLES * cumulative.period_s
    beside = integration.peaks_between(lows_s[gap] - near_s, highs_s[gap] + near_s)
    if len(kept) > 2 and np.any(np.fmin(beside, peaks[lost]) > top):
        return True
    is_within = (lows_s[gap] > starts_s[lost] - cumulative.period_s) & (
        highs_s[gap] <= ends_s[lost]
    )
    # or it lasts as long as the work and hides it, or the meter names it an overload.
    lengths_s, spans = measurements.durations_s[lost], (starts_s[lost], ends_s[lost])
    fits = abs(highs_s[gap] - lows_s[gap] - lengths_s) < 0.1 * lengths_s + 2 * cumulative.period_s
    known_s = spans[1] - spans[0] - cumulative.missing(*spans)
    seen_j = cumulative.energy(*spans) - np.median(net.idle_w[kept]) * known_s
    is_hidden = fits & (seen_j < _SEEN * np.median(net.energy_j[kept]))
    return bool(np.any(is_within & (is_hidden | measurements.load.signal.has_overloads)))


def _with_burden(row: Row, measurements: WindowMeasurements, options: AnalysisOptions) -> Row:
    """Span both sides of the shunt, where a constant `--voltage` may lie before a large drop."""
    volts, ohms = measurements.load.voltage, options.shunt
    if not (options.voltage and isinstance(volts, float) and ohms and row.charge_c and row.time_s):
        return row
    mean_a = row.charge_c.value / (row.time_s.value or np.inf)
    if (share := mean_a * ohms / volts) <= _BURDEN_SHARE:
        return row
    # The shunt's loss is R·I², so above idle it takes the share R·(I + idle) / V, at most.
    idle_a = float(row.idle_power_w or 0) / volts
    most_a = max(row.peak_current_a or 0, mean_a) + idle_a
    terms = {"burden": -most_a * ohms / volts / NORMAL_95}
    warning = WarningCode.BURDEN_VOLTAGE.warn(
        f"The shunt drops {share:.1%} of the constant --voltage, so the interval spans both sides."
    )
    row = _changed(row, _ENERGIES, lambda energy: energy.widened(terms))
    of_idle = {"burden": -abs(idle_a) * ohms / volts / math.sqrt(3)}
    row = _changed(row, ("idle_power_w",), lambda power: power.widened(of_idle))
    return row.replace(warnings=[*row.warnings, warning])


def _with_level(row: Row, measurements: WindowMeasurements, options: AnalysisOptions) -> Row:
    """Return the row with lower bounds, if idle reads further below zero than the meter explains.

    Behind AC coupling it takes back what the windows drew, however little that is.
    """
    idle, net, integration = row.idle_power_w, row.net_energy_j, measurements.marking.integration
    if not (idle and net and measurements.net and row.time_s and row.idle_kind == "local"):
        return row
    offset_w = (measurements.accuracy.offset_a or 0) * abs(row.supply_v or 0)
    if idle.value == 0 and idle.random is not None:  # no error can be stated relative to it
        error_w = math.hypot(idle.random, integration.rounding_w, offset_w / math.sqrt(3))
        return row.replace(idle_power_w=Estimate.of(0, error_w, idle.dof))
    is_explained = options.zero is not None or options.offset_error is not None
    is_cancelled = not is_explained and _sums_to_zero(row, measurements)
    error_w = offset_w if idle.high is None else 1.5 * (idle.high - idle.value)
    least_w = _MATERIAL * net.value / (row.time_s.value or np.inf)
    if not (is_cancelled or (least_w > 0 and -idle.value > max(error_w, least_w))):
        return row
    cause = (
        "The pauses read below zero, so the load's level is unknown and its energy a lower bound. "
        "If that is the meter's offset, give --zero."
    )
    least = net.as_lower_bound()  # idle is zero or more
    return row.replace(
        energy_j=least,
        net_energy_j=least if is_cancelled else net,
        charge_c=least / row.supply_v if row.charge_c and row.supply_v else None,
        idle_power_w=None,
        peak_current_a=None,
        settling={},
        warnings=[*row.warnings, WarningCode.AC_COUPLED.warn(cause)],
    )


def _sums_to_zero(row: Row, measurements: WindowMeasurements) -> bool:
    """Return whether the pauses take back what the windows drew."""
    assert measurements.net and row.idle_power_w
    cumulative = measurements.marking.integration.cumulative
    below_j = -row.idle_power_w.value * (cumulative.end_s - cumulative.start_s)
    drawn_j = np.nansum(measurements.net.energy_j), np.nansum(measurements.integrals_j)
    return bool(abs(cumulative.energy_j[-1]) < _CANCELLED * max(*drawn_j, below_j))


def _changed(row: Row, names: tuple[str, ...], change: Callable[[Estimate], Estimate]) -> Row:
    return row.replace(**{name: change(one) for name in names if (one := getattr(row, name))})
