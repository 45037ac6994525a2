"""Makes a row from a case's windows, with the uncertainty budget of each figure."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from joulebyte.analysis.estimation.energies import NetEnergies
from joulebyte.analysis.estimation.per_call import PerCall, per_call
from joulebyte.analysis.signals.channels import Load
from joulebyte.analysis.windows.locate import LabelledWindows
from joulebyte.core.clock import StampedClock
from joulebyte.core.columns import Floats
from joulebyte.core.estimate import Estimate
from joulebyte.core.identity import Source
from joulebyte.core.result import Row
from joulebyte.core.trace import Accuracy, Kind

FEW_SAMPLES = 10  # tuned: readings in a window
_LIMIT_TO_STANDARD = 1 / math.sqrt(3)  # derived: a data sheet's ± limit, as an even distribution
_SHARP_SAMPLE = 0.02  # tuned: of one sample's energy, the most that lies outside sharp edges
_PAUSE_SHARE = 0.1  # tuned: a control that leaves less of the time is a pause, not a loop
_IDLE_DOF = 4  # tuned: the least, since the parts of few pauses show their noise too
_CUT_TERMS = ("edges", "other work", "reading")  # errors that move energy to or from other work


@dataclass(frozen=True)
class WindowMeasurements:
    """What the rows of a trace are made from. Arrays have one value for each marked interval."""

    load: Load
    marking: LabelledWindows
    integrals_j: Floats
    charges_c: Floats | None
    peaks: Floats
    net: NetEnergies | None
    given_idle_w: Estimate | None
    accuracy: Accuracy
    expected_idle_a: float | None

    @cached_property
    def durations_s(self) -> Floats:
        return self.marking.stretches.ends_s - self.marking.stretches.starts_s

    @cached_property
    def local_idle_w(self) -> Floats:
        """The idle around each window, or zero where the trace shows none."""
        return self.net.idle_w if self.net else np.zeros(len(self.integrals_j))

    @cached_property
    def gross_energies_j(self) -> Floats:
        if self.net is None:
            return self.integrals_j
        return self.net.energy_j + self.net.idle_w * self.durations_s

    @property
    def net_energies_j(self) -> Floats | None:
        """Each window's energy above idle, whether that was measured or given."""
        net, given = self.net, self.given_idle_w
        if not given:
            return net.energy_j if net else None
        if not net:
            return self.integrals_j - given.value * self.durations_s
        return net.energy_j + (net.idle_w - given.value) * self.durations_s


def with_figures(row: Row, source: Source, fit: PerCall, measurements: WindowMeasurements) -> Row:
    """Return `row` with the energies, charge, time and idle of the fit's windows."""
    budget, windows = _Budget(fit, measurements), fit.case.windows
    peaks, integration = measurements.peaks[windows], measurements.marking.integration
    has_peak = budget.volts and not integration.is_counter and np.isfinite(peaks).any()
    return row.replace(
        source=source,
        idle_kind="given" if measurements.given_idle_w else "local" if measurements.net else None,
        energy_j=budget.gross(),
        net_energy_j=budget.net(),
        other_work_j=budget.other_work(),
        charge_c=budget.charge(),
        time_s=budget.time(),
        idle_power_w=budget.idle_power(),
        settling=_settling(fit, measurements),
        supply_v=budget.volts,
        peak_current_a=float(np.nanmax(peaks)) if has_peak else None,
    )


def _settling(fit: PerCall, measurements: WindowMeasurements) -> dict[int, Estimate]:
    """Return the energy as it stood after the first 2, 4, 8 and so on of the windows."""
    windows, calls = fit.case.windows, measurements.marking.calls
    controls = fit.control.windows if fit.control else windows[:0]
    return {
        count: _Budget(per_call(windows[:count], controls, calls), measurements).gross()
        for count in (2**power for power in range(1, (len(windows) - 1).bit_length()))
    }


class _Budget:
    """The estimates of one row. Its arrays hold the fit's windows alone."""

    def __init__(self, fit: PerCall, measurements: WindowMeasurements) -> None:
        self._fit, self._measurements, self._net = fit, measurements, measurements.net
        self._integration = measurements.marking.integration
        windows, count = fit.case.windows, len(fit.case.windows)
        durations_s = self._durations_s = measurements.durations_s[fit.windows]
        if fit.value(durations_s) < _PAUSE_SHARE * (durations_s[:count] @ fit.case.weights):
            durations_s[count:] = 0
        self._time_s = fit.value(durations_s)
        self._samples = float(durations_s[:count].mean()) / self._integration.cumulative.period_s
        total_c = 0 if measurements.charges_c is None else measurements.charges_c[windows].sum()
        self.volts = float(measurements.integrals_j[windows].sum() / total_c) if total_c else None

    @cached_property
    def _gross_j(self) -> Floats:
        net, windows = self._net, self._fit.windows
        if net is None:
            return self._measurements.integrals_j[windows]
        return net.energy_j[windows] + net.idle_w[windows] * self._durations_s

    def gross(self) -> Estimate:
        errors_j = {"offset": self._offset_w * self._time_s}
        if self._net and self._has_unsure_length:  # the idle in it is as unsure as its length
            idle_w = self._net.idle_w[self._fit.case.windows].mean()
            errors_j["sampling"] = idle_w * self._time_s * self._sampling_error
        return self._estimate(self._gross_j, errors_j)

    def net(self) -> Estimate | None:
        if given := self._measurements.given_idle_w:
            errors_j = {"idle": (given.random or 0.0) * self._time_s}
            return self._estimate(self._gross_j - given.value * self._durations_s, errors_j)
        if self._net is None:
            return None
        return self._estimate(self._net.energy_j[self._fit.windows], {}, is_net=True)

    def other_work(self) -> Estimate | None:
        """Return the work beside the windows. It loses what a misplaced cut gives to them."""
        fit, net = self._fit, self._net
        if net is None or net.other_work_j is None:
            return None
        value = fit.value(values := net.other_work_j[fit.windows])
        cuts_j = {
            name: fit.value(net.errors_j[name][fit.windows])
            for name in _CUT_TERMS
            if name in net.errors_j
        }
        terms = {
            name: -math.copysign(size, value) for name, size in _relative(cuts_j, value).items()
        }
        return Estimate.of(value, *fit.uncertainty(values), self._scale_terms | terms)

    def charge(self) -> Estimate | None:
        """Return the charge between the edges, plus the rest of the energy at its own voltage."""
        measurements, net, windows = self._measurements, self._net, self._fit.windows
        if measurements.charges_c is None or not self.volts:
            return None
        cumulative, outside_v = self._integration.cumulative, self.volts
        if net and cumulative.charge_c is not None:
            spans = net.span_starts_s[windows[:64]], net.span_ends_s[windows[:64]]
            if span_c := cumulative.between(cumulative.charge_c, *spans).sum():
                outside_v = cumulative.energy(*spans).sum() / span_c or self.volts
        outside_j = self._gross_j - measurements.integrals_j[windows]
        values = (measurements.charges_c[windows] + outside_j / outside_v) * self.volts
        energy = self._estimate(values, {"offset": self._offset_w * self._time_s})
        terms = {name: size for name, size in energy.systematic.items() if name != "voltage"}
        return Estimate.of(energy.value, energy.random, energy.dof, terms) / self.volts

    def time(self) -> Estimate:
        terms = {"sampling": self._sampling_error} if self._has_unsure_length else {}
        return Estimate.of(self._time_s, *self._fit.uncertainty(self._durations_s), terms)

    def idle_power(self) -> Estimate | None:
        net, windows = self._net, self._fit.case.windows
        if self._measurements.given_idle_w or net is None:
            return self._measurements.given_idle_w
        value = float(net.idle_w[windows].mean())
        errors_w = {"offset": self._offset_w, "resolution": self._integration.rounding_w}
        terms = self._scale_terms | _relative(errors_w | net.errors_w, value)
        return Estimate.of(value, net.idle_noise_w, max(len(net.idle_w), _IDLE_DOF), terms)

    def _estimate(
        self, values: Floats, errors_j: dict[str, float], is_net: bool = False
    ) -> Estimate:
        fit, net = self._fit, self._net
        value, levels = fit.value(values), 2 if is_net else 1  # each is rounded on its own
        rounding_j = self._integration.rounding_w * math.sqrt(levels) * self._time_s
        errors_j = errors_j | {"resolution": rounding_j}
        for name, moves_j in net.errors_j.items() if net else ():
            idle_w = net.errors_w.get(name, 0) if net and not is_net else 0
            moved_j = fit.value(moves_j[fit.windows]) + idle_w * self._time_s
            errors_j[name] = math.hypot(moved_j, errors_j.get(name, 0))
        terms = self._scale_terms | _relative(errors_j, value)
        if self._is_sampled_in_step:
            terms["sampling"] = self._sampling_error
        return Estimate.of(value, *fit.uncertainty(values, net.placebos if net else None), terms)

    @property
    def _scale_terms(self) -> dict[str, float]:
        accuracy = self._measurements.accuracy
        limits = {"gain": accuracy.gain, "shunt": accuracy.shunt, "voltage": accuracy.voltage}
        return {name: limit * _LIMIT_TO_STANDARD for name, limit in limits.items() if limit}

    @property
    def _offset_w(self) -> float:
        offset_a = self._measurements.accuracy.offset_a or 0.0
        return offset_a * abs(self.volts or 0.0) * _LIMIT_TO_STANDARD

    @cached_property
    def _ticks(self) -> Floats:
        """The start of each of the case's windows, in sample periods."""
        cumulative, marking = self._integration.cumulative, self._measurements.marking
        starts_s = marking.stretches.starts_s[self._fit.case.windows]
        return (starts_s - cumulative.start_s) / cumulative.period_s

    @cached_property
    def _has_one_length(self) -> bool:
        durations_s = self._durations_s[: len(self._fit.case.windows)]
        return bool(np.ptp(durations_s) < 0.1 * self._integration.cumulative.period_s)

    @cached_property
    def _has_unsure_length(self) -> bool:
        """Whether the marker shows whole samples, and too few or alike for scatter to tell."""
        return bool(
            self._measurements.marking.provenance["from"] in ("marker", "frames")
            and (self._has_one_length or self._samples < FEW_SAMPLES)
            and np.abs(self._ticks - self._ticks.round()).max() < 0.01
        )

    @cached_property
    def _is_sampled_in_step(self) -> bool:
        """Whether every window may gain or lose the same part of a sample.

        That needs point samples of sharp edges, on a timer that also starts the windows; or a
        logger that changes its pace at the edges, and does not say just when.
        """
        clock = self._measurements.load.signal.clock
        if isinstance(clock, StampedClock) and clock.paces_s:
            return True
        if self._measurements.load.signal.kind is not Kind.SAMPLES or not self._has_unsure_length:
            return False
        period_s = self._integration.cumulative.period_s
        is_sharp = not self._net or self._net.provenance["settling_s"] < 1.5 * period_s
        inside_j = self._fit.value(self._measurements.integrals_j[self._fit.windows])
        outside_j = self._fit.value(self._gross_j) - inside_j
        is_sharp |= abs(outside_j) * self._samples < _SHARP_SAMPLE * abs(inside_j)
        is_even = len(self._ticks) > 2 and np.ptp(np.diff(self._ticks)) < 0.1
        return self._samples < 0.999 * FEW_SAMPLES or bool(is_sharp and is_even)

    @property
    def _sampling_error(self) -> float:
        """The relative error of a length that is known to ± one sample.

        Where windows differ by a sample, the longer ones are a binomial count. Its scatter
        understates its error near the ends, by about two windows (Agresti and Coull, 1998).
        """
        samples = 0.5 if self._has_one_length else min(2 / len(self._ticks), 0.5)
        return samples / max(self._samples, 1)


def _relative(errors: dict[str, float], value: float) -> dict[str, float]:
    return {name: abs(size / value) for name, size in errors.items() if value}
