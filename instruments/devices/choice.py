"""Narrows a trace of several devices to the one whose load the options name."""

from dataclasses import replace

from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.trace import LOAD_FLAGS, Signal, Trace
from joulebyte.core.window import marker_channels


def of_chosen_device(trace: Trace, options: AnalysisOptions) -> tuple[Trace, AnalysisOptions]:
    """Return the trace without other devices' channels, and the options with the load's full name.

    So a device gets its own voltage, marker and sessions. Channels that the options name stay, as
    does a voltage that goes with no load, if the device has none.
    """
    unit, flag = next(((u, f) for u, f in LOAD_FLAGS.items() if getattr(options, f)), ("", ""))
    if not flag or not any(signal.device for signal in trace.signals):
        return trace, options
    name, unit = getattr(options, flag), "V" if options.shunt and not options.supply else unit
    alike = replace(trace, signals=tuple(s for s in trace.signals if s.unit == unit))
    load = trace.find(name) or alike.find(name, by_label=False)
    if load is None:
        return trace, options
    own = [signal for signal in trace.signals if signal.owner == load.owner]
    loaded = {signal.owner for signal in trace.signals if signal.unit in LOAD_FLAGS}
    has_volts = any(signal.unit == "V" and signal is not load for signal in own)
    names = options.voltage, options.supply, *marker_channels(options.marker), *options.probe
    named = [trace.find(other, by_label=False) for other in names if other]

    def stays(signal: Signal) -> bool:
        is_free = signal.owner not in loaded and not (has_volts and signal.unit == "V")
        return signal in own or signal in named or is_free

    narrowed = replace(trace, signals=tuple(filter(stays, trace.signals)))
    if device := load.device:
        narrowed = replace(
            narrowed, sessions=device.sessions, windows=device.windows or trace.windows
        )
    return narrowed, options.replace(**{flag: load.name})
