"""Turns a row, a figure or a recording into pulses of current."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from joulebyte.ciphers.builtin import catalogue
from joulebyte.core.columns import Floats
from joulebyte.core.errors import InputError
from joulebyte.core.estimate import NORMAL_95, Estimate
from joulebyte.core.result import Result, Row
from joulebyte.core.window import OPERATION_NAMES
from joulebyte.models.battery.activity import Levels, Pulse
from joulebyte.models.battery.span import ZERO, Span

# A row has its highest sample but not how long that lasted. Tuned: the share of its charge there.
_AT_THE_PEAK = Span(1.0, 0.1, 0.0)
# No source: the current of work whose length is unknown, from Wi-Fi's peaks to none at all.
_UNKNOWN_CURRENT_A = Span(0.5, 0.01, 0.0)
_SCALE_TERMS = ("gain", "shunt", "voltage")
# Not `send`, `receive` or `handshake`, which on a pin are the radio's.
_CRYPTO_LABELS = {
    *("crypto", "cipher", *OPERATION_NAMES, "mac", "sign", "verify"),
    *("keygen", "keyexchange", "encapsulate", "decapsulate"),
}
_WIDTHS, _PARTS = 32, 20  # tuned: the widths at which a trace is searched; the parts for its floor


class NoEnergyError(InputError):
    """A result holds no energy that a life could rest on."""


@dataclass(frozen=True)
class Samples:
    """A trace's running energy at some knots, and its highest reading between each two."""

    times_s: Floats
    energy_j: Floats
    peaks: Floats
    in_amperes: bool  # or else the peaks are watts


@dataclass(frozen=True)
class Recording:
    """An analysed trace. If it is at hand, `read` gives its samples, with knots at some times."""

    result: Result
    read: Callable[[Floats], Samples] | None = None


def energy_of(row: Row) -> Estimate:
    """Return the row's gross energy, if a battery's life can rest on it."""
    if row.energy_j is None or row.energy_j.value <= 0:
        raise NoEnergyError(f"{row.name} has no energy above zero. Measure it with a meter.")
    if row.energy_j.open_side:
        raise NoEnergyError(
            f"The energy of {row.name} is only a lower bound, so it gives no life. "
            "Mend what its result warns of, and record again."
        )
    return row.energy_j


def of_figure(
    name: str, energy_j: float, volts: float, time_s: float | None, peak_a: float | None = None
) -> Pulse:
    return _pulse(name, Span.exact(energy_j / volts), time_s, volts, peak_a)


def of_row(name: str, row: Row, given_v: float | None) -> Pulse:
    """Return the row's gross charge. Other work that its recording showed counts at worst."""
    energy = energy_of(row)
    volts = row.supply_v or (row.charge_c and energy.value / row.charge_c.value) or given_v
    if not volts:
        raise InputError(f"{row.name} has joules but no charge. Give its --voltage.")
    charge_c = Span.of_cost(row.charge_c or energy / volts)
    if row.other_work_j:
        charge_c += Span(Span.of_cost(row.other_work_j).worst / volts, 0, 0)
    time_s = row.time_s.value if row.time_s else None
    pulse = _pulse(name, charge_c, time_s, volts, row.peak_current_a)
    is_bare = bool(row.cipher)
    return replace(pulse, is_crypto=is_crypto(row), is_bare=is_bare, source=row.source, row=row)


def _pulse(
    name: str, charge_c: Span, time_s: float | None, volts: float, peak_a: float | None
) -> Pulse:
    if not time_s:
        current_a = Span(peak_a, peak_a, 0) if peak_a else _UNKNOWN_CURRENT_A
        return Pulse(name, charge_c, None, volts, peak_a=current_a)
    peak = Span.exact(peak_a) if peak_a else ZERO
    return Pulse(name, charge_c, time_s, volts, peak_a=peak, peak_share=_AT_THE_PEAK)


def is_crypto(row: Row) -> bool:
    """Whether the row is a cipher's work alone, which `null` could replace."""
    label = row.label.casefold()
    return bool(row.cipher or row.operation) or label in _CRYPTO_LABELS or label in catalogue()


def of_recording(name: str, recording: Recording, volts: float | None) -> Pulse:
    """Return a whole recording as one pulse, idle included."""
    result, trace = recording.result, recording.result.trace
    if trace is None:
        raise InputError("This result holds no timed trace. Leave --trace out.")
    if trace.has_gaps:
        raise InputError("The trace has gaps, so its total is unknown. Leave --trace out.")
    if trace.charge_c:
        volts = trace.integral_j / trace.charge_c
    if not volts or trace.integral_j <= 0:
        raise InputError("The trace needs an energy above zero, and a current or a --voltage.")
    for failure in result.failures:
        raise InputError(f"The trace gives no life: {failure.message}")
    charge_c, levels = trace.integral_j / volts, Levels()
    scale, offset_w = meter_errors(result.rows)
    if recording.read:
        samples = recording.read(np.empty(0))
        levels = _levels(samples.times_s, samples.energy_j / volts)
        # A trace that falls to nearly nothing shows that the offset is no more than that.
        offset_w = min(offset_w, abs(_floor_w(samples.times_s, samples.energy_j)))
    half_c = math.hypot(scale * charge_c, offset_w * trace.duration_s / volts)
    span_c = Span(charge_c + half_c, charge_c, max(charge_c - half_c, 0))
    peak_a = max((row.peak_current_a or 0 for row in result.rows), default=0)
    source = result.rows[0].source if result.rows else None
    pulse = _pulse(name, span_c, trace.duration_s, volts, peak_a)
    return replace(pulse, recorded=levels, source=source)


def meter_errors(rows: Sequence[Row]) -> tuple[float, float]:
    """Return the half-widths that hold for a whole trace too: a relative one, and an offset."""

    def errors() -> Iterator[tuple[float, float]]:
        for row in rows:
            energy = energy_of(row)
            scale = math.hypot(*(energy.systematic.get(term, 0) for term in _SCALE_TERMS))
            offset_j = energy.systematic.get("offset", 0) * energy.value
            yield scale, offset_j / row.time_s.value if row.time_s else 0

    scale, offset_w = NORMAL_95 * np.max([(0, 0), *errors()], axis=0)
    return float(scale), float(offset_w)


def _floor_w(times_s: Floats, energy_j: Floats) -> float:
    bounds_s = np.linspace(times_s[0], times_s[-1], _PARTS + 1)
    return float(np.min(np.diff(np.interp(bounds_s, times_s, energy_j)) / np.diff(bounds_s)))


def _levels(times_s: Floats, charge_c: Floats) -> Levels:
    """Return the falling currents that give, for every width, the most charge in any such width."""
    length_s = times_s[-1] - times_s[0]
    widths_s = np.geomspace(length_s / (len(times_s) - 1), length_s, _WIDTHS)
    most_c = [np.max(np.interp(times_s + w, times_s, charge_c) - charge_c) for w in widths_s]
    steps_s, steps_c = np.diff(widths_s, prepend=0), np.diff(most_c, prepend=0)
    # Two bursts with a rest between them make a later step higher than an earlier one.
    levels: list[tuple[float, float]] = []
    for step_c, step_s in zip(steps_c[steps_s > 0], steps_s[steps_s > 0], strict=True):
        while levels and levels[-1][0] < step_c / step_s:
            current_a, time_s = levels.pop()
            step_c, step_s = step_c + current_a * time_s, step_s + time_s
        levels.append((float(step_c / step_s), float(step_s)))
    return tuple(levels)
