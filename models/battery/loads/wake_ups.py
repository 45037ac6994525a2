"""Finds what waking up costs, which the analysis took off a row and a product has to pay."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from joulebyte.core.columns import Floats
from joulebyte.core.estimate import Estimate
from joulebyte.core.result import Row
from joulebyte.core.window import Case
from joulebyte.core.window_results import WindowResults
from joulebyte.models.battery.activity import WAKE_UP, Pulse
from joulebyte.models.battery.loads.pulses import meter_errors, of_row
from joulebyte.models.battery.span import ZERO, Corner, Span


def wake_up_of(row: Row, windows: WindowResults, volts: float | None) -> Pulse | None:
    """Return what each of the row's windows cost beside its calls, if its recording shows that."""
    energy_j, time_s = _overhead(row, windows) if row.source != "modelled" else (ZERO, 0.0)
    if row.other_work_j and row.calls and row.windows:
        # It is given per call, and one call's part is in the work already.
        calls = max(row.calls / row.windows - 1, 0)
        energy_j += Span(Span.of_cost(row.other_work_j).worst * calls, 0, 0)
    if not energy_j.worst:
        return None
    work = of_row(WAKE_UP, row, volts)
    if work.is_bare:  # it is the harness that woke, and a product may do with less
        energy_j = replace(energy_j, best=0)
    charge_c = energy_j * (1 / work.volts)
    # What is drawn outside the marker has no length of its own, but no more than the work's peak.
    most_a = max(work.peak_a.likely, work.mean_a(Corner.LIKELY))
    time_s = max(time_s, charge_c.likely / most_a if most_a else 0)
    return Pulse(WAKE_UP, charge_c, time_s, work.volts, source=row.source)


def dearest_wake_up(wake_ups: Iterable[Pulse | None]) -> Pulse | None:
    """Return the one that counts for work that wakes together."""
    return max(filter(None, wake_ups), key=lambda pulse: pulse.charge_c.worst, default=None)


def _overhead(row: Row, windows: WindowResults) -> tuple[Span, float]:
    """Return the gross energy and the time of a window with no calls."""
    controls, own = controls_and_own(row, windows)
    if not (shown := controls or (own if _has_constant(row, own) else None)):
        return ZERO, 0.0
    calls = shown.columns["calls"]
    times_s = shown.ends_s - shown.starts_s - (not controls) * calls * float(row.time_s or 0)
    time_s = max(_at_no_calls(calls, times_s).value, 0)
    if own and row.time_s:
        taken_s = np.mean(own.ends_s - own.starts_s - own.columns["calls"] * row.time_s.value)
        time_s = time_s if taken_s > time_s / 2 else 0.0  # or else the control is a pause
    energies_j = _energies_j(row, shown)
    if not controls:  # what the row leaves of its own windows
        energies_j = energies_j - calls * float(row.net_energy_j or row.energy_j or 0)
    energy = _at_no_calls(calls, energies_j)
    if row.net_energy_j:
        energy += float(row.idle_power_w or 0) * time_s
    scale, offset_w = meter_errors([row])
    scatter_j = 0 if energy.high is None else energy.high - energy.value
    half_j = math.hypot(scatter_j, scale * energy.value, offset_w * time_s)
    if energy.value <= half_j:
        return Span(max(energy.value + half_j, 0), 0, 0), 0.0
    # Controls of one length do not show how much of them is the loop around the calls.
    loops = 1 if np.ptp(calls) else max(int(calls[0]), 1)
    return Span(energy.value + half_j, energy.value, (energy.value - half_j) / loops), time_s


def controls_and_own(row: Row, windows: WindowResults) -> tuple[WindowResults, WindowResults]:
    """Return the controls on the row's target, and the windows of its own case."""
    cases, firsts = np.unique(windows.columns["case"], return_index=True)
    controls, own = [], []
    for case, one in zip(cases, windows[firsts], strict=True):
        if one.within or one.target not in (None, row.target):
            continue
        if Case(one.label).is_control:
            controls.append(case)
        elif (one.label, one.operation, one.bytes) == (row.label, row.operation, row.bytes):
            own.append(case)
    index = windows.columns["case"]
    return windows[np.isin(index, controls)], windows[np.isin(index, own)]


def _has_constant(row: Row, own: WindowResults) -> bool:
    """Return whether the row is less than its windows: a line's slope, or as an export states."""
    calls, energy = own.columns["calls"], row.net_energy_j or row.energy_j
    if len(own) != row.windows or not own or not energy:
        return False
    return not math.isclose(_energies_j(row, own).sum(), energy.value * calls.sum(), rel_tol=1e-6)


def _energies_j(row: Row, windows: WindowResults) -> Floats:
    return windows.columns["net_j" if row.net_energy_j else "integral_j"]


def _at_no_calls(calls: Floats, values: Floats) -> Estimate:
    """Return the intercept of a line through the values, or their mean if the calls are alike."""
    design = np.column_stack([np.ones(len(calls)), calls / max(calls.max(), 1)])
    design = design if np.ptp(calls) else design[:, :1]
    projector, dof = np.linalg.pinv(design), len(values) - design.shape[1]
    value, residuals = float(projector[0] @ values), values - design @ (projector @ values)
    if dof < 1:
        return Estimate.of(value)
    variance = residuals @ residuals / dof * (projector[0] @ projector[0])
    return Estimate.of(value, math.sqrt(variance), dof)
