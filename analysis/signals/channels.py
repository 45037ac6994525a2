"""Chooses the signals of a trace that give the load's current, voltage or power."""

import re
from dataclasses import dataclass, replace

import numpy as np

from joulebyte.analysis.signals.agreement import is_mains, require_agreement
from joulebyte.analysis.signals.dropouts import without_dropouts
from joulebyte.core.columns import LazyColumn, excerpts, scaled
from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.trace import LOGIC, Kind, Signal, Trace
from joulebyte.core.units import is_quantity, parse_quantity
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.core.window import marker_channels

_SUPPLY_NAME = re.compile(r"volt|bus|vcc|vdd|supply|load|vin|vout|bat|spannung|^[vu](?![a-z])")
_NOT_SUPPLY_NAME = re.compile(r"shunt|mark|gpio|trig|^ch(an(nel)?)?[\s_]*\w\b")
_NO_READING_NAME = re.compile(r"max|min|peak|limit|factor|apparent|state|status|good|mode")
_UNIT_NAMES = {"A": "amperes", "V": "volts", "W": "watts", "J": "joules"}
# Tuned: a counter that steps less often than this per reading loses to a power column.
_FINE_COUNTER = 0.5
_SUPPLIES_V, _MOST_LOGIC_V = (0.5, 60), 5.5  # tuned: the span of usual supplies


@dataclass(frozen=True)
class Load:
    """What the load drew: a current, a power or an energy, and the voltage if it is known.

    `drop_ohm` × current comes off `voltage` to give the voltage at the load.
    """

    signal: Signal
    voltage: Signal | float | None = None
    drop_ohm: float = 0.0
    zero: float = 0.0
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def description(self) -> dict[str, str | float | None]:
        voltage = self.voltage.name if isinstance(self.voltage, Signal) else self.voltage
        return {"channel": self.signal.name, "unit": self.signal.unit, "voltage": voltage}


class NoLoadError(InputError):
    """Nothing in the trace is known to be a current, a power or an energy."""


class NoVoltageError(InputError):
    """There is a current, but no voltage to go with it."""


def choose_load(trace: Trace, options: AnalysisOptions, zero: float = 0.0) -> Load:
    trace = with_probes(trace, options.probe)
    named = [flag for flag in ("current", "power", "counter") if getattr(options, flag)]
    if len(named) > 1:
        raise InputError(f"--{named[0]} and --{named[1]} exclude each other. Give one.")
    if options.voltage and options.supply:
        raise InputError("--voltage and --supply exclude each other. Give one.")
    if options.supply and not options.shunt:
        raise InputError("--supply needs --shunt, to take the drop off. Or give --voltage.")
    voltage, warnings = _voltage(trace, options)
    meant = trace.signal(trace.load) if trace.load else None
    signal = (
        _named_signal(trace, options)
        or meant
        or _obvious_signal(trace, voltage, wraps=bool(options.counter_range))
    )
    if signal.unit == "A" and voltage is None:
        volts = ", ".join(other.name for other in trace.signals if other.unit == "V")
        raise NoVoltageError(
            f"{signal.name} is a current, and the voltage is unknown. Give it with --voltage, "
            f"such as --voltage 3.3V{f', or name its channel ({volts})' if volts else ''}."
        )
    if signal.kind is Kind.COUNTER and options.counter_range:
        signal = replace(signal, wraps_at=options.counter_range)
    drop_ohm = options.shunt if options.supply and options.shunt else 0.0
    return _without_dropouts(Load(signal, voltage, drop_ohm, zero, warnings))


def _without_dropouts(load: Load) -> Load:
    signal = without_dropouts(load.signal)
    voltage = without_dropouts(load.voltage) if isinstance(load.voltage, Signal) else None
    warnings = [
        WarningCode.STALE_READINGS.warn(
            f"{one.name} drops to zero at random. Those readings are lost."
        )
        for one in filter(None, (signal, voltage))
    ]
    return replace(
        load,
        signal=signal or load.signal,
        voltage=voltage or load.voltage,
        warnings=(*load.warnings, *warnings),
    )


def with_probes(trace: Trace, probes: dict[str, float]) -> Trace:
    factors = {trace.signal(name): factor for name, factor in probes.items()}
    signals = tuple(
        replace(signal, values=scaled(signal.values, factors.get(signal, 1)))
        for signal in trace.signals
    )
    return replace(trace, signals=signals)


def _named_signal(trace: Trace, options: AnalysisOptions) -> Signal | None:
    if options.power:
        return _in_unit(trace.signal(options.power), "W")
    if options.counter:
        energy = _in_unit(trace.signal(options.counter), "J")
        return energy if energy.kind is Kind.TOTALS else replace(energy, kind=Kind.COUNTER)
    if options.shunt:
        return _shunt_current(trace, options, options.shunt)
    if options.current:
        return _in_unit(_channel_or_difference(trace, options.current), "A")
    return None


def _shunt_current(trace: Trace, options: AnalysisOptions, ohm: float) -> Signal:
    if options.current:
        signal = _channel_or_difference(trace, options.current)
    else:
        taken = [
            trace.find(n)
            for n in (*marker_channels(options.marker), options.voltage or options.supply or "")
        ]
        free = [s for s in trace.signals if s.unit in ("V", "A") and s not in taken]
        found = [signal for signal in free if "shunt" in signal.name.casefold()] or free
        if len(found) != 1:
            raise InputError("Name the channel that lies across the shunt with --current.")
        signal = found[0]
    if signal.unit == "A" and options.supply:
        return signal
    if signal.unit not in ("V", None, LOGIC):
        raise InputError(f"{signal.name} is in {signal.unit}, not volts. Leave --shunt out.")
    return replace(signal, unit="A", values=scaled(signal.values, 1 / ohm))


def subtracted_channel(trace: Trace, name: str) -> Signal | None:
    """Return the second channel of a difference such as CH1-CH2, or None for a plain name."""
    pair = _pair(trace, name)
    return pair[1] if pair else None


def _channel_or_difference(trace: Trace, name: str) -> Signal:
    pair = _pair(trace, name)
    return _difference(*pair, name) if pair else trace.signal(name)


def _pair(trace: Trace, name: str) -> tuple[Signal, Signal] | None:
    for dash in re.finditer("-", "" if trace.find(name) else name):
        plus, minus = trace.find(name[: dash.start()]), trace.find(name[dash.end() :])
        if plus and minus:
            return plus, minus
    return None


def _difference(plus: Signal, minus: Signal, name: str) -> Signal:
    if (plus.clock, len(plus), plus.unit) != (minus.clock, len(minus), minus.unit):
        raise InputError(f"{name}: the two channels differ in clock or unit. Choose two alike.")
    values = LazyColumn(
        len(plus), lambda a, b: np.subtract(plus.values[a:b], minus.values[a:b], dtype=np.float64)
    )
    return replace(plus, name=name, values=values, lost=plus.lost + minus.lost)


def _in_unit(signal: Signal, unit: str) -> Signal:
    if signal.unit in (None, LOGIC):
        shunt = " If it is the voltage across a shunt, give --shunt." if unit == "A" else ""
        raise InputError(
            f"{signal.name} has no unit. Give it, as in --unit '{signal.name}=m{unit}'.{shunt}"
        )
    if signal.unit != unit:
        advice = "Give the shunt with --shunt." if signal.unit + unit == "VA" else "Name another."
        raise InputError(f"{signal.name} is in {signal.unit}, not {_UNIT_NAMES[unit]}. {advice}")
    return signal


def _voltage(
    trace: Trace, options: AnalysisOptions
) -> tuple[Signal | float | None, tuple[ResultWarning, ...]]:
    given = options.voltage or options.supply
    if given is None:
        return trace.signal(trace.voltage) if trace.voltage else _obvious_voltage(
            trace, options
        ), ()
    signal = trace.find(given)
    if signal is None and is_quantity(given, "V"):
        return parse_quantity(given, "V", "--voltage" if options.voltage else "--supply"), ()
    signal = signal or _channel_or_difference(trace, given)
    if signal.unit is None and _can_only_be_volts(signal):
        cause = f"{signal.name} has no unit, and is taken to be in volts."
        return signal, (WarningCode.UNIT_ASSUMED.warn(cause),)
    return _in_unit(signal, "V"), ()


def _can_only_be_volts(signal: Signal) -> bool:
    """Return whether these values make a supply voltage in volts, and in no other usual unit."""
    values = np.concatenate(excerpts(signal.values))
    level = np.nanmedian(values)
    could_be_tenths = level > _MOST_LOGIC_V and not np.any(values % 1 > 0)  # as 33 is for 3.3 V
    return bool(_SUPPLIES_V[0] < level < _SUPPLIES_V[1] and not could_be_tenths)


def _obvious_voltage(trace: Trace, options: AnalysisOptions) -> Signal | None:
    taken = [trace.find(name) for name in (options.current or "", *marker_channels(options.marker))]
    volts = [signal for signal in trace.signals if signal.unit == "V" and signal not in taken]
    volts = [signal for signal in volts if _SUPPLY_NAME.search(signal.name.casefold())]
    volts = [signal for signal in volts if not _NOT_SUPPLY_NAME.search(signal.name.casefold())]
    return volts[0] if len(volts) == 1 else None


def _obvious_signal(trace: Trace, voltage: Signal | float | None, wraps: bool) -> Signal:
    trace.require_one_device()
    currents, powers, energies = (
        [signal for signal in trace.signals if signal.unit == unit] for unit in "AWJ"
    )
    totals = [signal for signal in energies if signal.kind is Kind.TOTALS]
    counters = [
        replace(signal, kind=Kind.COUNTER)
        for signal in energies
        if signal.kind is Kind.COUNTER
        or (signal.kind is not Kind.TOTALS and (wraps or _share_of_steps(signal, -1) < 0.02))
    ]
    fine = [signal for signal in counters if _share_of_steps(signal, 1) > _FINE_COUNTER]
    is_apparent = bool(currents) and is_mains(voltage)
    if is_apparent and not (powers or counters or totals):
        raise InputError(
            f"At the voltage of the mains, {currents[0].name} × the voltage overstates the power. "
            f"Log the power too; or, if the supply is direct, give --current '{currents[0].name}'."
        )
    choices = [
        ("--current", currents if voltage is not None and not is_apparent else []),
        ("--counter", totals or fine),
        ("--power", powers),
        ("--current", [] if is_apparent else currents),
        ("--counter", counters),
    ]
    for flag, found in choices:
        if len(found) == 1 and len(currents) > 1 and not trace.meter:
            raise InputError(
                f"Several channels could be the load: {', '.join(s.name for s in currents)}. Name "
                f"one with --current, or give {flag} '{found[0].name}'."
            )
        if len(found) == 1:
            if not trace.meter and not totals:  # a meter's own file is of one load
                rivals = [one[0] for _, one in choices[:3] if len(one) == 1 and one is not found]
                require_agreement([*found, *rivals], voltage)
            return found[0]
        if found:
            names = ", ".join(signal.name for signal in found)
            raise InputError(f"Several channels could be the load: {names}. Name one with {flag}.")
    names = ", ".join(f"{signal.name} ({signal.unit or 'no unit'})" for signal in trace.signals)
    raise NoLoadError(
        f"No channel is a current, a power or an energy counter: {names}. Name one with --current "
        "(and --shunt for volts), --power or --counter, and give a missing unit with --unit"
        f"{_example_unit(trace)}."
    )


def _example_unit(trace: Trace) -> str:
    """Return an example of --unit for the channel whose name best tells its quantity."""
    found = [
        (signal, word, unit)
        for word, unit in (("power", "W"), ("current", "A"), ("energy", "J"))
        for signal in trace.signals
        if signal.unit in (None, LOGIC)
        and word in signal.name.casefold()
        and not _NO_READING_NAME.search(signal.name.casefold())
    ]
    if not found:
        return ""
    signal, _, unit = min(found, key=lambda f: (f[0].unit == LOGIC, f[0].label.casefold() != f[1]))
    return f", as in --unit '{signal.name}={unit}' or '{signal.name}=m{unit}'"


def _share_of_steps(signal: Signal, sign: int) -> float:
    """Return the share of steps that rise, or that fall. One fall may be a wrap, and is free."""
    steps = np.concatenate([np.diff(part) for part in excerpts(signal.values)])
    return float((np.sum(np.sign(steps) == sign) - (sign < 0)) / max(len(steps), 1))
