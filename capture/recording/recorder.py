"""Records one rig into a run: a thread for each device, and one that writes."""

import queue
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from joulebyte.capture.recording.rig import Rig, explaining_errors
from joulebyte.capture.runs import store
from joulebyte.core.errors import JoulebyteError, UnavailableError
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.script import Script
from joulebyte.core.window import ASIDE_LABEL, ListedWindow
from joulebyte.instruments.meters.base import Channel, Event, Loss, Meter, Samples, Stamped, Tick
from joulebyte.instruments.meters.exchange import ExchangeWriter, RecordedLink, ReplayedLink
from joulebyte.instruments.trace_log import TraceLog

CHECKPOINT_S = 0.7
MOST_WAITING_BYTES = 64 << 20
_EVENT_BYTES = 500  # what Python spends on one


@dataclass(frozen=True)
class Origin:
    """Time zero, which the recorders of one run share."""

    host_s: float = field(default_factory=time.perf_counter)
    epoch_s: float = field(default_factory=time.time)

    @property
    def elapsed_s(self) -> float:
        return time.perf_counter() - self.host_s


@dataclass(frozen=True)
class _Batch:
    device: int
    events: Sequence[Event | ListedWindow]
    size: int


class Recorder:
    """Records a rig for as long as its context lasts. `options` are stored for the analysis.

    The devices' exchange goes to `record`, with `notes`. Once `has_ended` is set, `fault` says why,
    unless a replay ran out.
    """

    def __init__(
        self,
        rig: Rig,
        folder: Path,
        *,
        origin: Origin | None = None,
        options: Mapping[str, Any] | None = None,
        script: Script | None = None,
        record: Path | None = None,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        self.rig, self.folder, self.origin = rig, folder, origin or Origin()
        self._options, self._script, self._record = dict(options or {}), script, record
        self._notes, self._stopped = dict(notes or {}), set[int]()
        self._exchange: ExchangeWriter | None = None
        self.fault: str | None = None
        self.has_ended, self._may_read = threading.Event(), threading.Event()
        self._reading, self._counting = threading.Lock(), threading.Lock()
        self._waiting: queue.SimpleQueue[_Batch | threading.Event | None] = queue.SimpleQueue()
        self._waiting_bytes = 0
        self._dropped: dict[tuple[int, str | None], Loss] = {}
        self._ticks: set[int] = set()  # the devices that tell their time themselves
        self._first_s: float | None = None
        self.recorded_s = 0.0  # from the meter's first reading to its latest, on its own clock

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._record:
                writer = self.rig.exchange_writer(self._record, self._notes)
                self._exchange = stack.enter_context(closing(writer))
            self.meters = self.rig.connect(stack, self._exchange)
            self.wirings = []
            for meter in self.meters:
                with explaining_errors(meter.settings.kind):
                    self.wirings.append(meter.start())
            self.rig_options = self.rig.analysis_options(self.meters[0], self.wirings)
            try:
                options = AnalysisOptions.parse(self.rig_options | self._options)
                place = store.begin_recording(self.folder, options, self._script)
                self._log = TraceLog(place, self.wirings, self.origin.host_s, self.origin.epoch_s)
            except BaseException:
                for meter in self.meters:
                    with suppress(OSError):
                        meter.stop()
                raise
            stack.callback(self._log.close)
            self._stack = stack.pop_all()
        self.started_s = time.perf_counter()  # a meter can take seconds to start
        self._may_read.set()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._readers = [
            threading.Thread(target=self._read, args=numbered, daemon=True)
            for numbered in enumerate(self.meters)
        ]
        for thread in (self._writer, *self._readers):
            thread.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.has_ended.set()
        self._may_read.set()
        for reader in self._readers:
            reader.join()
        for (device, _), loss in self._dropped.items():
            self._waiting.put(_Batch(device, [loss], 0))
        self._waiting.put(None)
        self._writer.join()
        with suppress(OSError):  # a device that is gone cannot be closed
            self._stack.close()

    def drop_exchange(self) -> None:
        """Stop saving the exchange, and delete its file."""
        if self._exchange and self._record:
            self._exchange.close()
            self._record.unlink()

    def mark(self, window: ListedWindow) -> None:
        """Add a window, whose times are on the host's monotonic clock."""
        start_s, end_s = window.start_s - self.origin.host_s, window.end_s - self.origin.host_s
        self._waiting.put(_Batch(0, [replace(window, start_s=start_s, end_s=end_s)], 0))

    def set_aside(self, start_s: float, end_s: float) -> None:
        """Mark a stretch of the host's monotonic clock as neither work nor idle."""
        self.mark(ListedWindow(start_s, end_s, ASIDE_LABEL))

    def wait(self, seconds: float) -> None:
        """Let the recording go on. If it ends meanwhile, raise UnavailableError."""
        if self.has_ended.wait(max(seconds, 0)):
            raise UnavailableError(self.fault or "The recording has ended.")

    def flush(self) -> None:
        """Return once all that has come in can be read from the run."""
        self._waiting.put(written := threading.Event())
        while not written.wait(CHECKPOINT_S) and self._writer.is_alive():
            pass

    @contextmanager
    def held(self) -> Iterator[list[Event]]:
        """Pause the recorder's threads, while the caller reads the meter into the list."""
        events: list[Event] = []
        self._may_read.clear()
        with self._reading:
            self.flush()
            try:
                yield events
            finally:
                self._offer(0, events)
                self._may_read.set()

    def _fail(self, cause: str) -> None:
        self.fault = self.fault or cause
        self.has_ended.set()

    def _read(self, device: int, meter: Meter[Any]) -> None:
        link, lock = meter.link, self._reading if device == 0 else threading.Lock()
        try:
            with explaining_errors(meter.settings.kind):
                while self._may_read.wait() and not self.has_ended.is_set():
                    if isinstance(link, ReplayedLink) and link.is_at_stop:
                        break
                    with lock:
                        self._offer(device, meter.read())
                if isinstance(link, RecordedLink | ReplayedLink):
                    link.note_stop()
                self._offer(device, meter.stop())
            self._stopped.add(device)
            if len(self._stopped) < len(self.meters):
                return  # a replay goes on until each of its devices has run out
        except JoulebyteError as error:
            self._fail(str(error))
        except Exception as error:  # the run must still close, and say why
            self._fail(
                f"The meter {meter.settings.kind} sent what its driver cannot read: {error!r}."
            )
        self.has_ended.set()

    def _offer(self, device: int, events: list[Event]) -> None:
        """Queue events for writing. If the disk is too slow they become a gap, to bound memory."""
        parts = [event for event in events if isinstance(event, Samples | Stamped)]
        if any(isinstance(event, Tick) for event in events):
            self._ticks.add(device)
        elif parts and self.wirings[device].clock == "own" and device not in self._ticks:
            now_s = self.meters[device].link.now()  # in a replay, the recorded time
            events = [*events, Tick(max(part.end_s for part in parts), now_s)]
        size = sum(part.values.nbytes for part in parts) + _EVENT_BYTES * len(events)
        with self._counting:
            if self._waiting_bytes and self._waiting_bytes + size > MOST_WAITING_BYTES:
                for part in (*parts, *(event for event in events if isinstance(event, Loss))):
                    key = device, part.channel
                    start_s = self._dropped.get(key, part).start_s
                    self._dropped[key] = Loss(part.channel, start_s, part.end_s)
                if channels := [event for event in events if isinstance(event, Channel)]:
                    self._waiting.put(_Batch(device, channels, 0))
                return
            losses = [self._dropped.pop(key) for key in list(self._dropped) if key[0] == device]
            self._waiting_bytes += size
        if events or losses:
            self._waiting.put(_Batch(device, [*losses, *events], size))
        if device == 0 and (parts := [part for part in parts if len(part.values)]):
            self._first_s = parts[0].start_s if self._first_s is None else self._first_s
            self.recorded_s = max(self.recorded_s, *(part.end_s - self._first_s for part in parts))

    def _write(self) -> None:
        due_s: float | None = None  # it sleeps for as long as there is nothing to save
        try:
            while True:
                item: _Batch | threading.Event | None = threading.Event()
                with suppress(queue.Empty):
                    item = self._waiting.get(
                        timeout=due_s and max(due_s - time.perf_counter(), 1e-6)
                    )
                if item is None:
                    break
                if isinstance(item, _Batch):
                    for event in item.events:
                        self._log.add(item.device, event)
                    with self._counting:
                        self._waiting_bytes -= item.size
                    due_s = due_s or time.perf_counter() + CHECKPOINT_S
                    if time.perf_counter() < due_s:
                        continue
                self._log.checkpoint()
                due_s = None
                if isinstance(item, threading.Event):
                    item.set()
            self._log.checkpoint(self.fault is None, self.fault)
        except OSError as error:
            self._fail(f"Cannot go on writing {self.folder}: {error.strerror or error}.")
            with suppress(OSError):
                self._log.checkpoint(False, self.fault)
