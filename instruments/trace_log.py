"""Writes a trace as it arrives, so that after a crash it opens up to its last checkpoint."""

import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict
from io import FileIO
from pathlib import Path

import numpy as np

from joulebyte.core.columns import Numbers
from joulebyte.core.files import move_over
from joulebyte.core.trace import Accuracy
from joulebyte.core.warnings import ResultWarning
from joulebyte.core.window import ListedWindow
from joulebyte.instruments.formats import native
from joulebyte.instruments.meters.base import (
    Channel,
    Event,
    Loss,
    Samples,
    Stamped,
    Tick,
    Watched,
    Wiring,
)

_BUCKET_S = 5.0  # tuned


class ClockMap:
    """Maps meter time to host time. Data never arrives early, so it fits the least delays."""

    def __init__(self, most_drift: float) -> None:
        self._most_drift = most_drift
        self._quickest: dict[int, tuple[float, float]] = {}  # the delay, and the meter time

    def see(self, tick: Tick) -> None:
        bucket, seen = int(tick.meter_s // _BUCKET_S), (tick.host_s - tick.meter_s, tick.meter_s)
        self._quickest[bucket] = min(self._quickest.get(bucket, seen), seen)

    def line(self) -> tuple[float, float]:
        """Return the offset and rate for which host time is offset + rate × meter time."""
        if not self._quickest:
            return 0.0, 1.0
        lags, times = np.array(sorted(self._quickest.values(), key=lambda pair: pair[1])).T
        half = len(lags) // 2
        slopes = (lags[-half:] - lags[:half]) / (times[-half:] - times[:half]) if half > 1 else [0]
        drift = float(np.median(slopes))
        drift = drift if abs(drift) < self._most_drift else 0.0
        return float(np.min(lags - drift * times)), 1 + drift


def _write_at(file: FileIO, offset: int, content: memoryview) -> None:
    file.seek(offset)
    rest = content.cast("B")
    while len(rest):
        rest = rest[file.write(rest) :]


class _SignalLog:
    def __init__(self, channel: Channel, stem: Path, files: ExitStack) -> None:
        self._fields = asdict(channel)
        self._stem, self._stack = stem, files
        self.files: dict[str, FileIO] = {}
        self._length, self._latest_s = 0, -np.inf
        self._lost: list[tuple[float, float]] = []

    def entry(self, offset_s: float, rate: float) -> native.SignalEntry:
        timing = {"offset_s": offset_s, "rate": rate, "lost": tuple(self._lost)}
        return native.SignalEntry(length=self._length, **self._fields, **timing)

    def lose(self, start_s: float, end_s: float) -> None:
        if self._lost and self._lost[-1][0] <= start_s <= self._lost[-1][1]:
            start_s, end_s = self._lost[-1][0], max(self._lost.pop()[1], end_s)
        self._lost.append((start_s, end_s))

    def watch(self, until_s: float) -> None:
        self._fields["watched_until_s"] = until_s

    def add(self, part: Samples | Stamped) -> None:
        fields, values, first = self._fields, part.values, self._length
        dtype = fields.setdefault("dtype", native.stored_type(values))
        if isinstance(part, Stamped):
            stamps = np.maximum(part.stamps_s, self._latest_s)
            self._put("stamps", first, stamps.astype("<f8"))
            self._latest_s = stamps[-1]
        else:
            start_s = fields.setdefault("start_s", part.start_s)
            period_s = fields.setdefault("period_s", part.period_s)
            if not np.isclose(period_s, part.period_s, rtol=1e-6, atol=0):
                raise OSError("the meter's sample rate changed")
            place = round((part.start_s - start_s) / period_s)
            if place > first:
                self.lose(start_s + first * period_s, start_s + place * period_s)
            values, first = values[max(first - place, 0) :], max(first, place)
        self._put("values", first, np.ascontiguousarray(values, dtype))
        self._length = first + len(values) if len(values) else self._length

    def _put(self, suffix: str, first: int, values: Numbers) -> None:
        if suffix not in self.files:
            self.files[suffix] = self._stack.enter_context(FileIO(f"{self._stem}.{suffix}", "x"))
        if len(values):
            _write_at(self.files[suffix], first * values.itemsize, values.data)


class TraceLog:
    """Writes events to a trace folder. `wirings` are the meter's, then any marker device's.

    Time zero is `origin_s` on the host's monotonic clock, and `epoch_s` in POSIX time.
    """

    def __init__(
        self, folder: Path, wirings: Sequence[Wiring], origin_s: float, epoch_s: float
    ) -> None:
        folder.mkdir(parents=True)
        self._folder, self._wirings = folder, wirings
        self._origin_s, self._epoch_s = origin_s, epoch_s
        self._files, self._signals = ExitStack(), dict[tuple[int, str], _SignalLog]()
        for device, wiring in enumerate(wirings):
            for channel in wiring.channels:
                self._open(device, channel)
        self._clocks = [ClockMap(wiring.clock_tolerance) for wiring in wirings]
        self._accuracy = wirings[0].accuracy
        self._warnings: dict[ResultWarning, None] = {}
        self._windows = self._files.enter_context(FileIO(folder / native.WINDOWS, "x"))
        self.checkpoint()

    def add(self, device: int, event: Event | ListedWindow) -> None:
        if isinstance(event, Samples | Stamped):
            self._signals[device, event.channel].add(event)
        elif isinstance(event, Loss):
            for (owner, name), signal in self._signals.items():
                if owner == device and event.channel in (name, None):
                    signal.lose(event.start_s, event.end_s)
        elif isinstance(event, Watched):
            self._signals[device, event.channel].watch(event.until_s)
        elif isinstance(event, Channel):
            self._open(device, event)
        elif isinstance(event, Tick):
            self._clocks[device].see(event)
        elif isinstance(event, Accuracy):
            self._accuracy = self._accuracy if device else event
        elif isinstance(event, ResultWarning):
            self._warnings[event] = None
        else:
            line = native.WINDOW.dump_json(event, exclude_none=True) + b"\n"
            _write_at(self._windows, self._windows.tell(), memoryview(line))

    def _open(self, device: int, channel: Channel) -> None:
        stem = self._folder / str(len(self._signals))
        self._signals.setdefault((device, channel.name), _SignalLog(channel, stem, self._files))

    def checkpoint(self, is_complete: bool = False, fault: str | None = None) -> None:
        """Flush the data to disk, and only then replace the index that counts it."""
        entries, main = [], self._wirings[0]
        lines = [clock.line() for clock in self._clocks]
        for (device, _), signal in self._signals.items():
            offset_s, rate = lines[device]
            if self._wirings[device].clock != "shots":
                offset_s -= self._origin_s
            for file in signal.files.values():
                os.fsync(file.fileno())
            entries.append(signal.entry(offset_s, rate))
        index = native.TraceEntry(
            signals=entries,
            source=main.source,
            meter=main.name,
            boundary=main.boundary,
            accuracy=self._accuracy,
            origin_s=None if main.clock == "shots" else self._epoch_s,
            load=main.load,
            in_shots=main.clock == "shots",
            warnings=tuple(self._warnings),
            is_complete=is_complete,
            fault=fault,
        )
        scratch = self._folder / f"{native.INDEX}.new"
        with FileIO(scratch, "w") as file:
            _write_at(file, 0, memoryview(index.model_dump_json().encode()))
            os.fsync(file.fileno())
        if is_complete or fault:
            move_over(scratch, self._folder / native.INDEX)
        else:
            with suppress(PermissionError):  # on Windows a reader holds it; the next one will do
                scratch.replace(self._folder / native.INDEX)

    def close(self) -> None:
        self._files.close()
