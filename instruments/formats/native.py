"""A trace in a run folder: `trace.json`, and one raw little-endian file for each column."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from joulebyte.core import progress
from joulebyte.core.clock import Clock, RegularClock, StampedClock
from joulebyte.core.columns import Column, LazyColumn, Numbers, file_column, scaled
from joulebyte.core.errors import InputError
from joulebyte.core.identity import Boundary, Source
from joulebyte.core.record import Record
from joulebyte.core.trace import CHUNK_SIZE, Accuracy, Device, Kind, Signal, Trace
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.core.window import ListedWindow, MarkerStyle

INDEX, WINDOWS = "trace.json", "windows.jsonl"
WINDOW = TypeAdapter(ListedWindow)
_LONGEST_LINE = 8192  # of the log: a mark of 1 KiB, with every character escaped
_ROUNDING_S = 1e-7  # by which the ends of streams that were sampled together may differ


class SignalEntry(Record):
    """The metadata of signal N, stored in `N.values` and, with no `period_s`, `N.stamps`.

    Times are on the meter's clock: trace time is `offset_s` + `rate` × meter time.
    """

    name: str
    unit: str | None
    kind: Kind
    dtype: Literal["|u1", "<f4", "<f8"] = "<f8"
    length: int = 0  # values beyond this may be incomplete
    start_s: float = 0.0
    period_s: float | None = None
    offset_s: float = 0.0
    rate: float = 1.0
    lost: tuple[tuple[float, float], ...] = ()
    wraps_at: float | None = None
    device: str | None = None
    named_by: str | None = None
    watched_until_s: float | None = None  # of a logic input that is stored as its edges

    def meter_time(self, trace_s: Any) -> Any:
        return (trace_s - self.offset_s) / self.rate

    def onto(self, other: "SignalEntry") -> Callable[[Any], Any]:
        """Return a function from this signal's meter time to the other's."""
        if (self.offset_s, self.rate) == (other.offset_s, other.rate):
            return lambda time_s: time_s
        return lambda time_s: other.meter_time(self.offset_s + self.rate * time_s)


class TraceEntry(Record):
    signals: list[SignalEntry]
    source: Source
    meter: str | None
    boundary: Boundary
    accuracy: Accuracy = Field(default_factory=Accuracy)
    marker_style: MarkerStyle = MarkerStyle.HIGH
    origin_s: float | None
    load: str | None = None
    in_shots: bool = False
    warnings: tuple[ResultWarning, ...] = ()
    is_complete: bool = True
    fault: str | None = None


_SHARED = TraceEntry.model_fields.keys() - {"signals", "is_complete", "fault"}
_SHARED_BY_SIGNAL = ("name", "unit", "kind", "lost", "wraps_at")


def stored_type(values: Numbers) -> Any:
    return {"u1": "|u1", "f4": "<f4"}.get(values.dtype.str[1:], "<f8")


def write(trace: Trace, folder: Path) -> None:
    folder.mkdir(parents=True)
    entries = []
    for number, signal in enumerate(trace.signals):
        fields = {name: getattr(signal, name) for name in _SHARED_BY_SIGNAL}
        dtype = stored_type(signal.values[:1])
        if isinstance(signal.clock, RegularClock):
            fields |= {"start_s": signal.clock.start_s, "period_s": signal.clock.period_s}
        else:
            _write_column(signal.clock.column, "<f8", folder / f"{number}.stamps")
        _write_column(signal.values, dtype, folder / f"{number}.values")
        entries.append(SignalEntry(length=len(signal), dtype=dtype, **fields))
    entry = TraceEntry(signals=entries, **{name: getattr(trace, name) for name in _SHARED})
    (folder / INDEX).write_text(entry.to_json() + "\n", "utf-8")


def read_entry(folder: Path) -> TraceEntry:
    try:
        return TraceEntry.model_validate_json((folder / INDEX).read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"The trace in {folder} is damaged. Restore the run.") from None


def read(folder: Path, last_windows: int | None = None) -> Trace:
    """Open a stored trace, even one that is still being written or whose writer died.

    With `last_windows`, only so many are read, from the end of their log.
    """
    entry = read_entry(folder)
    stored = [signal for signal in entry.signals if signal.length]
    try:
        signals = [_signal(folder, k, s) for k, s in enumerate(entry.signals) if s.length]
        windows = _windows(folder / WINDOWS, last_windows)
    except (OSError, ValidationError):
        raise InputError(f"The trace in {folder} is damaged. Restore the run.") from None
    if not signals:
        raise InputError(f"{folder} holds no samples. {entry.fault or 'Record for longer.'}")
    span_s = min(s.start_s for s in signals), max(s.end_s for s in signals)
    signals = [_unwatched_as_lost(*pair, *span_s) for pair in zip(signals, stored, strict=True)]
    even = [s for s in signals if isinstance(s.clock, RegularClock)]
    if len({(s.clock, len(s)) for s in even}) > 1:  # a meter's streams begin and end apart
        slack_s = even[0].clock.period_s / 100
        span = max(s.start_s for s in even) + slack_s, min(s.end_s for s in even) - slack_s
        signals = [s.between(*span) if s in even else s for s in signals]
    shared = {name: getattr(entry, name) for name in _SHARED}
    if not entry.is_complete:
        cause = entry.fault or "The recording was cut off, or is still going on."
        shared["warnings"] = WarningCode.INCOMPLETE.warn(cause), *entry.warnings
    return Trace(tuple(signals), windows=windows, **shared)


def _signal(folder: Path, number: int, entry: SignalEntry) -> Signal:
    def column(suffix: str, dtype: str) -> Column:
        whole = file_column(folder / f"{number}.{suffix}", dtype)
        if len(whole) < entry.length:
            raise OSError
        return LazyColumn(entry.length, lambda first, stop: whole[first:stop])

    values, rate, offset_s = column("values", entry.dtype), entry.rate, entry.offset_s
    clock: Clock
    if entry.period_s:
        clock = RegularClock(offset_s + rate * entry.start_s, rate * entry.period_s)
        if entry.lost and entry.dtype != "|u1":
            values = _without_holes(values, (np.array(entry.lost) - entry.start_s) / entry.period_s)
    else:
        clock = StampedClock(scaled(column("stamps", "<f8"), rate, offset_s))
    lost = tuple((offset_s + rate * start, offset_s + rate * end) for start, end in entry.lost)
    device = Device(entry.device, named_by=entry.named_by) if entry.device else None
    return Signal(
        entry.name, entry.unit, values, clock, entry.kind, lost, entry.wraps_at, device=device
    )


def _unwatched_as_lost(signal: Signal, entry: SignalEntry, start_s: float, end_s: float) -> Signal:
    """Add gaps where the trace begins before a logic input's stream, or goes on after it."""
    if entry.watched_until_s is None:
        return signal
    until_s = entry.offset_s + entry.rate * entry.watched_until_s
    outer = [(start_s, signal.start_s), (until_s, end_s)]
    before, after = ([(low, high)] if high - low > _ROUNDING_S else [] for low, high in outer)
    return replace(signal, lost=(*before, *signal.lost, *after))


def _without_holes(values: Column, holes: Numbers) -> Column:
    """Put NaN in the gaps, which were never written and so read as zeros."""
    bounds = holes.round().astype(np.int64)

    def read(first: int, stop: int) -> Numbers:
        part = values[first:stop]
        for low, high in bounds[(bounds[:, 1] > first) & (bounds[:, 0] < stop)] - first:
            part[max(low, 0) : high] = np.nan
        return part

    return LazyColumn(len(values), read)


def _windows(path: Path, most: int | None) -> tuple[ListedWindow, ...]:
    """Read the logged windows, or the last `most`. A line that is still being written is none."""
    if not path.exists():
        return ()
    with path.open("rb") as file:
        if most:
            file.seek(max(path.stat().st_size - (most + 2) * _LONGEST_LINE, 0))
        lines = file.read().split(b"\n")[:-1]
    return tuple(map(WINDOW.validate_json, lines[-most:] if most else lines))


def _write_column(column: Column, dtype: str, path: Path) -> None:
    with path.open("wb") as file:
        for first in range(0, len(column), CHUNK_SIZE):
            file.write(np.asarray(column[first : first + CHUNK_SIZE], dtype).tobytes())
            progress.report("Saving the trace", min(first + CHUNK_SIZE, len(column)), len(column))
