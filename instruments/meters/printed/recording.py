"""Reads a recording of printed readings, whose devices and error codes only the whole shows."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.trace import LOAD_FLAGS, LOGIC, Signal, Trace
from joulebyte.instruments.meters.base import Channel
from joulebyte.instruments.meters.printed.load import voltage_for
from joulebyte.instruments.meters.printed.settling import with_devices_settled
from joulebyte.instruments.screening import screened


def as_a_log(trace: Trace, path: Path, options: FileOptions | None) -> Trace:
    """Return the trace with its devices and load settled, and impossible readings as gaps."""
    given = options.given if options else {}
    trace = with_devices_settled(trace, [given[k] for k in ("current", "power") if given.get(k)])
    return _with_load(_screened(trace, path, given.get("probe", {})), given.get("current"))


def _with_load(trace: Trace, current: str | None) -> Trace:
    """Return the trace with its current, unless that is in doubt, and with that one's voltage."""
    currents = tuple(signal for signal in trace.signals if signal.unit == "A")
    if current:
        load = trace.find(current) or replace(trace, signals=currents).find(current, by_label=False)
    else:
        loaded = {signal.owner for signal in trace.signals if signal.unit in LOAD_FLAGS}
        load = currents[0] if len(currents) == len(loaded) == 1 else None
    if load is None:
        return trace
    channels = {s: Channel(s.name, s.unit, device=s.owner) for s in trace.signals}
    voltage = voltage_for(channels[load], list(channels.values()))
    return replace(trace, load=load.name, voltage=voltage)


def _screened(trace: Trace, path: Path, probes: Collection[str]) -> Trace:
    # A probed channel still lacks its factor, so its size says nothing of a load's.
    probed = {name.lower() for name in probes}
    labels = {signal.label for signal in trace.signals if _is_among(trace, signal, probed)}
    counted = tuple(
        replace(signal, unit="counts")
        if signal.label in labels and signal.unit != LOGIC
        else signal
        for signal in trace.signals
    )
    found = screened(replace(trace, signals=counted), path)
    pairs = zip(found.signals, trace.signals, strict=True)
    return replace(found, signals=tuple(replace(new, unit=old.unit) for new, old in pairs))


def _is_among(trace: Trace, signal: Signal, names: set[str]) -> bool:
    return signal.label.lower() in names or signal in map(trace.find, names)
