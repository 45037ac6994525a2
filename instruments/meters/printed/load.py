"""Tells the analysis which of a board's printed channels are the load's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from joulebyte.configs.meter import MeterSettings
from joulebyte.core.errors import InputError, unknown_name
from joulebyte.core.units import is_quantity
from joulebyte.instruments.meters.base import Channel

CHANNEL_FLAGS = "current", "shunt", "voltage", "supply"
_Units = dict[str, str | None]


def with_load_named(
    printed: Sequence[Channel], settings: MeterSettings
) -> tuple[tuple[Channel, ...], dict[str, object]]:
    """Return the channels and their options, or refuse now if the load will be in doubt.

    A bare number that an option names gets its unit here.
    """
    flags = settings.flags("marker", *CHANNEL_FLAGS)
    channels = {channel.name: channel for channel in printed}
    scaled, named = {name.lower() for name in settings.probe}, dict[str, str]()
    for option in flags.keys() - {"shunt"}:
        if not is_quantity(name := flags[option], "V"):
            named[option] = label = _printed_name(name, printed)
            if channels[label].unit is None:
                unit = "A" if option == "current" and not settings.shunt else "V"
                if name.lower() not in scaled:
                    raise InputError(
                        f"The board prints no unit for {name}. Give the factor to {unit}, "
                        f"like --probe '{name}=0.001'."
                    )
                channels[label] = replace(channels[label], unit=unit)
    units = {name: channel.unit for name, channel in channels.items()}
    if not settings.current and ("A" in units.values() or "W" not in units.values()):
        loaded = (own.values() for own in _by_device(printed).values())
        if sum("W" in own or {"A", "V"} <= {*own} for own in loaded) > 1:
            raise _choose(units, "--current")
        if not (currents := _in(units, "A")) or len(currents) > 1:
            raise _choose(units, "--current")
        named["current"] = currents[0]
    is_open = "current" in named and not (settings.voltage or settings.supply)
    if is_open and not voltage_for(channels[named["current"]], printed):
        raise _choose(units, "--voltage")
    return tuple(channels.values()), flags


def label_of(channel: Channel) -> str:
    """Return a channel's name without its device's."""
    return channel.name.removeprefix(channel.device or "").strip()


def _printed_name(name: str, printed: Sequence[Channel]) -> str:
    """Return the channel with this name, or one like it of a device that has yet to begin."""
    wanted = name.lower()
    found = [c for c in printed if c.name.lower() == wanted]
    found = found or [c for c in printed if (c.device or "").lower() == wanted and c.unit == "A"]
    found = found or [c for c in printed if wanted.endswith(f" {label_of(c).lower()}")]
    found = found or [c for c in printed if label_of(c).lower() == wanted]
    if not found:
        raise unknown_name("printed channel", name, (channel.name for channel in printed))
    return found[0].name


def voltage_for(current: Channel, channels: Sequence[Channel]) -> str | None:
    """Return the voltage of this current's device, or else of one that has no load of its own."""
    devices = _by_device(channels)
    units = devices[current.device]
    if "V" not in units.values():
        unloaded = (own for own in devices.values() if {"A", "W"}.isdisjoint(own.values()))
        units = units | {name: unit for own in unloaded for name, unit in own.items()}
    # An INA's bus voltage is that at the load, whatever a sketch calls the others.
    volts = [name for name in _in(units, "V") if name != current.name]
    found = [name for name in volts if "bus" in name.lower()]
    found = found or [name for name in volts if "shunt" not in name.lower()]
    return found[0] if len(found) == 1 else None


def _by_device(channels: Sequence[Channel]) -> dict[str | None, _Units]:
    devices = defaultdict[str | None, _Units](dict)
    for channel in channels:
        devices[channel.device][channel.name] = channel.unit
    return devices


def _in(units: _Units, unit: str) -> list[str]:
    return [name for name in units if units[name] == unit]


def _choose(units: _Units, flag: str) -> InputError:
    printed = ", ".join(f"{label} ({units[label] or 'no unit'})" for label in units)
    return InputError(f"The board prints {printed or 'nothing else'}. Give {flag}.")
