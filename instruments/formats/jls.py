"""Joulescope's JLS, version 2, through pyjls."""

import re
import struct
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyjls

from joulebyte.core.clock import RegularClock
from joulebyte.core.columns import Column, LazyColumn, Numbers, PackedBits, scaled
from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.trace import LOGIC, Signal, Trace
from joulebyte.core.units import parse_unit
from joulebyte.core.warnings import WarningCode
from joulebyte.instruments import accuracies
from joulebyte.instruments.screening.extent import BoundedColumn
from joulebyte.instruments.source import Source
from joulebyte.instruments.statements import with_statement

OPTIONS = ()
STATEMENT_CHUNK = 0xACC  # the tag of our user data; the viewer passes over tags not its own
_MAGIC, _VERSION_1_MAGIC = b"jlsfmt\r\n", b"\xd3tagfmt"
_LENGTH = struct.Struct("<16xQ")  # zero until the writer closes the file
_CHUNK = struct.Struct("<16xB3xI4xI")  # of a chunk's header: the tag, the payload's length, the CRC
_END_TAG, _CRC32C = 0xFF, 0x82F63B78
_TIME64_PER_S = 1 << 30
_NOMINAL_RATE = re.compile(r"(1|2|25|4|5)0*")  # what a Joulescope's 2 MS/s is divided down to
_PYJLS_ERRORS = (RuntimeError, ValueError, OSError)


def recognises(source: Source) -> bool:
    return source.head.startswith((_MAGIC, _VERSION_1_MAGIC))


def read(source: Source, options: FileOptions) -> Trace:
    if source.head.startswith(_VERSION_1_MAGIC):
        raise InputError(f"{source.path} is JLS version 1. Export it again from the Joulescope UI.")
    was_closed = is_closed(source.plain)
    path = source.plain if was_closed else source.private_copy()  # pyjls repairs a file in place
    readers = _Readers(source, path)
    with readers.lent() as reader:
        return _trace(source, reader, readers, was_closed)


class _Readers:
    """Lends readers of one file, so that each thread has its own."""

    def __init__(self, source: Source, path: Path) -> None:
        self._source, self._path, self._idle = source, path, list[Any]()

    @contextmanager
    def lent(self) -> Iterator[Any]:
        with self._source.parsing("JLS", *_PYJLS_ERRORS):
            try:
                reader = self._idle.pop()
            except IndexError:
                reader = pyjls.Reader(str(self._path))
                weakref.finalize(self._source, reader.close)
            yield reader
            self._idle.append(reader)

    def column(self, definition: Any) -> Column:
        def read_part(first: int, stop: int) -> Numbers:
            with self.lent() as reader:
                return np.asarray(reader.fsr(definition.signal_id, first, stop - first))

        return LazyColumn(definition.length, read_part)


def _trace(source: Source, reader: Any, readers: _Readers, was_closed: bool) -> Trace:
    definitions = [
        definition
        for definition in reader.signals.values()
        if definition.length and definition.sample_rate and _bits(definition) in (1, 8, 16, 32, 64)
    ]
    if not definitions:
        raise InputError(f"{source.path} has no samples. Open the recording, not its annotations.")
    uses = Counter(definition.name for definition in definitions)
    signals = []
    with source.parsing("JLS", *_PYJLS_ERRORS):
        clocks = _utc_clocks(reader, definitions) or _counted_clocks(reader, definitions)
    for definition, clock in zip(definitions, clocks, strict=True):
        name = definition.name
        if uses[name] > 1:
            name = f"{reader.sources[definition.source_id].name}.{name}"
        column = readers.column(definition)
        if _bits(definition) == 1:
            signals.append(Signal(name, LOGIC, PackedBits(column), clock))
        else:
            unit = parse_unit(definition.units or "")
            values = scaled(
                _with_extent(source, reader, definition, column), unit.scale if unit else 1
            )
            signals.append(
                Signal(name, unit.base if unit else None, values, clock, is_thread_safe=True)
            )
    meter = reader.sources[definitions[0].source_id]
    is_simulated = (meter.vendor, meter.model) == ("joulebyte", "simulated")
    unclosed = WarningCode.CUT_OFF.warn(f"{source.path.name} was not closed, so its end is lost.")
    trace = Trace(
        tuple(signals),
        source="simulated" if is_simulated else "measured",
        meter=f"{meter.vendor or ''} {meter.model or ''}".strip() or None,
        warnings=() if was_closed else (unclosed,),
    )
    if meter.vendor != "joulebyte":
        return replace(trace, accuracy=accuracies.joulescope(meter.model or ""))
    chunks: dict[int, object] = {}
    reader.user_data(chunks.__setitem__)
    return with_statement(trace, str(chunks.get(STATEMENT_CHUNK, "")))


def is_closed(path: Path) -> bool:
    """Return whether a file has its stated length, and ends with an undamaged last chunk."""
    with path.open("rb") as file:
        head, size = file.read(_LENGTH.size), path.stat().st_size
        if size < 2 * _CHUNK.size or _LENGTH.unpack(head) != (size,):
            return False
        file.seek(size - _CHUNK.size)
        last = file.read()
    crc = 0xFFFFFFFF
    for byte in last[:-4]:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (_CRC32C if crc & 1 else 0)
    return _CHUNK.unpack(last) == (_END_TAG, 0, crc ^ 0xFFFFFFFF)


def _with_extent(source: Source, reader: Any, definition: Any, column: Column) -> Column:
    """Return the column with the extent in the file's summaries, which spares a pass over it."""
    with source.parsing("JLS", *_PYJLS_ERRORS):
        summary = reader.fsr_statistics(definition.signal_id, 0, definition.length, 1)[0]
    extent = float(summary[pyjls.SummaryFSR.MIN]), float(summary[pyjls.SummaryFSR.MAX])
    return BoundedColumn(len(column), lambda first, stop: column[first:stop], extent)


def _bits(definition: Any) -> int:
    return int(definition.data_type >> 8 & 0xFF)


def _utc_clocks(reader: Any, definitions: list[Any]) -> list[RegularClock] | None:
    """Return the clocks that the UTC entries give, if the file is an export of the viewer.

    An export states each signal's estimated rate, cut to a whole number, and has an entry at each
    end. A direct recording states the nominal rate, at which its sample counter is exact.
    """
    if all(_NOMINAL_RATE.fullmatch(str(definition.sample_rate)) for definition in definitions):
        return None
    lines = []
    for definition in definitions:
        entries: list[Numbers] = []
        reader.utc(definition.signal_id, 0, entries.append)
        pairs = np.concatenate(entries).tolist() if entries else []
        if len(pairs) < 2 or not (pairs[-1][0] > pairs[0][0] and pairs[-1][1] > pairs[0][1]):
            return None
        (first, first_utc), (last, last_utc) = pairs[0], pairs[-1]
        period = (last_utc - first_utc) / (last - first)
        lines.append((first_utc - round(first * period), period / _TIME64_PER_S))
    origin = min(start for start, _ in lines)
    clocks = [RegularClock((start - origin) / _TIME64_PER_S, period) for start, period in lines]
    # UTC has only nanoseconds, so a stated rate that it bears out is the more exact.
    pairs_of_clocks = zip(clocks, definitions, strict=True)
    slips_s = [
        abs(c.period_s - 1 / d.sample_rate) * d.length + c.start_s for c, d in pairs_of_clocks
    ]
    return clocks if max(slips_s) > 10 / _TIME64_PER_S else None


def _counted_clocks(reader: Any, definitions: list[Any]) -> list[RegularClock]:
    """Return each signal's clock at its stated rate, counted from the earliest start."""

    def counted_s(definition: Any) -> float:
        return float(definition.sample_id_offset / definition.sample_rate)

    # Within one instrument the sample counter is exact. Between instruments only UTC can tell.
    first = {d.source_id: d for d in sorted(definitions, key=counted_s)[::-1]}
    starts_s = np.array([counted_s(d) - counted_s(first[d.source_id]) for d in definitions])
    if len(first) > 1:
        utc = [reader.sample_id_to_timestamp(first[d.source_id].signal_id, 0) for d in definitions]
        starts_s += np.subtract(utc, min(utc)) / _TIME64_PER_S
    pairs = zip(starts_s.tolist(), definitions, strict=True)
    return [RegularClock(start_s, 1 / definition.sample_rate) for start_s, definition in pairs]
