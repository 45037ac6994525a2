"""The two formats of Nordic's Power Profiler app. Each sample is a current in µA, with eight pins.

`.ppk2` is a zip of `metadata.json` and `session.raw`. The older `.ppk` is raw deflate around a BSON
document (two in version 3.0) and two ring buffers, each after its length; slots that were never
written hold NaN.
"""

import json
import re
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from joulebyte.core.clock import RegularClock
from joulebyte.core.columns import Column, LazyColumn, Numbers, scaled
from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.trace import LOGIC, Signal, Trace
from joulebyte.core.units import format_count
from joulebyte.core.warnings import WarningCode
from joulebyte.instruments import accuracies
from joulebyte.instruments.archive import member_blocks, member_names, member_text
from joulebyte.instruments.source import Source, require_bounded

OPTIONS = ()
_RECORD = np.dtype([("microamperes", "<f4"), ("pins", ">u2")])
_BLOCK = 4 << 20
_ERRORS = (ValueError, KeyError, TypeError, RecursionError, zlib.error, struct.error)
_BSON_START = re.compile(rb"....[\x01-\x12][A-Za-z]{4}\w*\0", re.DOTALL)  # length, type, name
_STAND_IN_A = 0.2e-6  # `value ?? 0.2` in the app's deviceActions.ts
_DEEP_SLEEP_A, _NOISY_SLEEP_A = 1e-6, 10e-6  # tuned: noise reaches the stand-in once, not twice
_HIGH, _BOTH = 2, 3  # a pin has two bits, one for each level seen during the sample


def recognises(source: Source) -> bool:
    if "session.raw" in member_names(source):
        return True
    try:
        return b"samplesPerSecond\0" in zlib.decompressobj(-15).decompress(source.head, 4096)
    except zlib.error:
        return False


def read(source: Source, options: FileOptions) -> Trace:
    with source.parsing("Power Profiler", *_ERRORS):
        rate_hz, current, pins = (_ppk2 if member_names(source) else _ppk)(source)
        if not 0 < rate_hz < 1e9:
            raise ValueError(f"its rate is {rate_hz}")
    clock = RegularClock(0.0, 1 / rate_hz)
    logic = [Signal(f"D{k}", LOGIC, _pin(pins, k), clock) for k in range(8) if len(pins)]
    load = Signal("current", "A", scaled(current, 1e-6), clock)
    accuracy = accuracies.ppk2(load.values) if logic else accuracies.PPK
    return with_lost_samples(Trace((load, *logic), meter="Nordic PPK", accuracy=accuracy))


def _ppk2(source: Source) -> tuple[float, Column, Column]:
    rate_hz = json.loads(member_text(source, "metadata.json"))["metadata"]["samplesPerSecond"]
    records = source.unpacked(member_blocks(source, "session.raw"), _RECORD)

    def part(name: str) -> Column:
        return LazyColumn(len(records), lambda a, b: records[a:b][name])

    return float(rate_hz), part("microamperes"), part("pins")


def _ppk(source: Source) -> tuple[float, Column, Column]:
    stream = _Inflated(source)
    document = b"".join(stream.blocks(min(stream.length() - 4, _BLOCK)))
    rate_hz, written = _number(document, "samplesPerSecond"), int(_number(document, "index"))
    if _BSON_START.match(stream.peek(64)):  # the state of the chart
        b"".join(stream.blocks(min(stream.length() - 4, _BLOCK)))
    slots = stream.length() // 4
    if not 0 <= written <= slots:
        raise ValueError("its index lies outside its buffer")
    newer = source.unpacked(stream.blocks(4 * written), "<f4")
    has_wrapped = written < slots and not np.isnan(np.frombuffer(stream.peek(4), "<f4")[0])

    def with_older(first: Column, dtype: str) -> Column:
        blocks = stream.blocks(np.dtype(dtype).itemsize * (slots - written))
        older = source.unpacked((block for block in blocks if has_wrapped), dtype)

        def read_part(start: int, stop: int) -> Numbers:
            rest = first[max(start - len(older), 0) : max(stop - len(older), 0)]
            return np.concatenate([older[start:stop].astype(dtype), rest.astype(dtype)])

        return LazyColumn(len(older) + len(first), read_part)

    current = with_older(newer, "<f4")
    pin_bytes = stream.length() if stream.peek(4) else 0
    if pin_bytes == 2 * slots:
        return (
            rate_hz,
            current,
            with_older(source.unpacked(stream.blocks(2 * written), "<u2"), "<u2"),
        )
    if pin_bytes != slots:  # the first PPK has no pins
        return rate_hz, current, np.empty(0)
    levels = with_older(source.unpacked(stream.blocks(written), "u1"), "u1")  # a bit for each pin
    pairs = sum((np.arange(256) >> k & 1) + 1 << 2 * k for k in range(8))
    return rate_hz, current, LazyColumn(len(levels), lambda a, b: np.take(pairs, levels[a:b]))


def with_lost_samples(trace: Trace) -> Trace:
    """Return the trace with a gap for each run of the app's stand-in for a lost sample.

    The stand-in is 0.2 µA with every pin low. In a sleep that deep it may be a reading, and stays.
    """
    load, *pins = trace.signals
    found = [np.empty(0, np.intp)]
    for first, amperes in load.chunks():
        rows = np.flatnonzero(np.abs(amperes - _STAND_IN_A) < 1e-6 * _STAND_IN_A)
        for pin in pins if len(rows) else ():
            rows = rows[pin.values[first : first + len(amperes)][rows] != 1]
        found.append(first + rows)
    rows = np.concatenate(found)
    firsts, lasts = rows[np.diff(rows, prepend=-2) > 1], rows[np.diff(rows, append=-1) != 1]
    lost = tuple(
        (float(load.bounds(first, first + 1)[0]), float(load.bounds(last, last + 1)[1]))
        for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)
        if np.max([*load.values[max(first - 1, 0) : first], *load.values[last : last + 2]])
        > (_DEEP_SLEEP_A if last > first else _NOISY_SLEEP_A)
    )
    if not lost:
        return trace
    cause = (
        f"The app lost samples in {format_count(len(lost), 'place')}, from {lost[0][0]:.6g} s, "
        "and stored 0.2 µA for them."
    )
    signals = tuple(replace(signal, lost=signal.lost + lost) for signal in trace.signals)
    return replace(trace, signals=signals, warnings=(*trace.warnings, WarningCode.GAP.warn(cause)))


def _number(document: bytes, key: str) -> float:
    """Return the first number named `key` in BSON, where a type byte precedes each name."""
    found = re.search(rb"([\x01\x10])" + key.encode() + rb"\0", document)
    if found is None:
        raise KeyError(key)
    layout = "<d" if found[1] == b"\x01" else "<i"
    return float(struct.unpack_from(layout, document, found.end())[0])


def _pin(pins: Column, number: int) -> Column:
    def read_levels(first: int, stop: int) -> Numbers:
        before = min(first, 1)
        seen = pins[first - before : stop] >> 2 * number & 3
        # A sample that saw both levels ends on the one that the sample before it did not have.
        levels = (seen == _HIGH) | ((seen == _BOTH) & (np.append(0, seen[:-1]) != _HIGH))
        return np.asarray(levels[before:], np.uint8)

    return LazyColumn(len(pins), read_levels)


class _Inflated:
    def __init__(self, source: Source) -> None:
        self._path, self._input = source.path, source.blocks()
        self._inflater, self._ready, self._total = zlib.decompressobj(-15), b"", 0

    def peek(self, count: int) -> bytes:
        while len(self._ready) < count and not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or next(self._input, b"")
            more = self._inflater.decompress(packed, _BLOCK)
            if not packed and not more:
                break
            self._ready += more
            self._total += len(more)
            require_bounded(self._path, self._total)
        return self._ready[:count]

    def length(self) -> int:
        return int(struct.unpack("<I", b"".join(self.blocks(4)))[0])

    def blocks(self, count: int) -> Iterator[bytes]:
        while count > 0:
            block = self.peek(1) and self._ready[:count]
            if not block:
                raise ValueError("it ends early")
            self._ready, count = self._ready[len(block) :], count - len(block)
            yield block
