"""sigrok's session file, version 2: a zip of `metadata` and raw chunks."""

import configparser
import re

import numpy as np

from joulebyte.core.clock import RegularClock
from joulebyte.core.columns import Column, LazyColumn, scaled
from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.trace import LOGIC, Signal, Trace
from joulebyte.core.units import parse_quantity
from joulebyte.instruments.archive import member_blocks, member_names, member_text
from joulebyte.instruments.source import Source
from joulebyte.instruments.statements import with_statement
from joulebyte.instruments.table.titles import split_title

OPTIONS = ("rate",)


def recognises(source: Source) -> bool:
    return {"version", "metadata"} <= set(member_names(source))


def read(source: Source, options: FileOptions) -> Trace:
    metadata = configparser.ConfigParser(interpolation=None, strict=False)
    with source.parsing("sigrok", configparser.Error, KeyError, ValueError):
        metadata.read_string(member_text(source, "metadata"))
        device = metadata["device 1"]
        width = int(device.get("unitsize", "1"))
    if not options.rate and device.get("samplerate", "0 Hz").split()[:1] == ["0"]:
        raise InputError(f"{source.path} states no sample rate. Give it with --rate.")
    rate_hz = options.rate or parse_quantity(device["samplerate"], "Hz", f"{source.path}: rate")
    clock, names = RegularClock(0.0, 1 / rate_hz), member_names(source)

    def joined(stem: str, dtype: str) -> Column:
        chunks = [name for name in names if re.fullmatch(rf"{re.escape(stem)}(-\d+)?", name)]
        chunks.sort(key=lambda name: (len(name), name))
        return source.unpacked(member_blocks(source, *chunks), dtype)

    logic = joined(device.get("capturefile", "logic-1"), "u1")
    signals = []
    for key, name in device.items():
        if (probe := re.fullmatch(r"probe(\d{1,4})", key)) and 0 < int(probe[1]) <= 8 * width:
            signals.append(Signal(name, LOGIC, _bit(logic, width, int(probe[1]) - 1), clock))
        elif analog := re.fullmatch(r"analog(\d+)", key):
            unit = split_title(name)[1]  # the file stores none, but a name may hold one
            values = scaled(joined(f"analog-1-{analog[1]}", "<f4"), unit.scale if unit else 1)
            signals.append(Signal(name, unit.base if unit else None, values, clock))
    is_simulated = metadata.get("global", "source", fallback="") == "simulated"
    trace = Trace(tuple(signals), "simulated" if is_simulated else "measured")
    return with_statement(trace, metadata.get("global", "statement", fallback=""))


def _bit(raw: Column, width: int, bit: int) -> Column:
    return LazyColumn(
        len(raw) // width,
        lambda a, b: np.asarray(raw[a * width : b * width][bit // 8 :: width] >> bit % 8 & 1),
    )
