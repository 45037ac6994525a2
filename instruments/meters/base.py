"""The interface of every live meter. A driver reaches its device only through its link."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from joulebyte.configs.meter import MeterSettings
from joulebyte.core.columns import Floats, Numbers
from joulebyte.core.identity import Boundary, Source
from joulebyte.core.trace import LOGIC, Accuracy, Kind
from joulebyte.core.warnings import ResultWarning


@dataclass(frozen=True)
class Channel:
    """A meter's channel. `device` and `named_by` are those of a `Device`, if there are several."""

    name: str
    unit: str | None
    kind: Kind = Kind.SAMPLES
    device: str | None = None
    named_by: str | None = None


CURRENT, VOLTAGE = Channel("current", "A"), Channel("voltage", "V")
MARKER = Channel("marker", LOGIC, Kind.EDGES)


def logic_channel(name: str) -> Channel:
    return replace(MARKER, name=name)


@dataclass(frozen=True)
class Wiring:
    """The channels of a started meter, and in `flags` the analysis options that they need.

    `clock` says what times refer to: the "host" monotonic clock, the meter's "own", or a scope's
    "shots" laid end to end. `load` names the channel to analyse, if several could be it.
    """

    name: str
    channels: tuple[Channel, ...]
    clock: Literal["host", "own", "shots"] = "host"
    boundary: Boundary = "unknown"
    load: str | None = None
    flags: dict[str, Any] = field(default_factory=dict)
    source: Source = "measured"
    accuracy: Accuracy = field(default_factory=Accuracy)
    clock_tolerance: float = 1e-3  # the most by which its "own" clock is taken to run off


@dataclass(frozen=True)
class Samples:
    """Evenly spaced values of one channel. Missing time between two blocks is a gap."""

    channel: str
    values: Numbers
    start_s: float
    period_s: float

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.values) * self.period_s


@dataclass(frozen=True)
class Stamped:
    """Values of one channel, each with a timestamp."""

    channel: str
    values: Numbers
    stamps_s: Floats

    @property
    def start_s(self) -> float:
        return float(self.stamps_s[0])

    @property
    def end_s(self) -> float:
        return float(self.stamps_s[-1])


@dataclass(frozen=True)
class Loss:
    """Lost data in one channel, or in all of the meter's if `channel` is None."""

    channel: str | None
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Watched:
    """How far a logic input has been read. Its edges alone cannot tell that."""

    channel: str
    until_s: float


@dataclass(frozen=True)
class Tick:
    """One instant on both clocks. If a driver sends none, arrival times align the clocks."""

    meter_s: float
    host_s: float


# An `Accuracy` replaces the wiring's for the whole trace, as when a worse range comes into use.
# A `Channel` announces one that the wiring lacks, before its first values.
Event = Samples | Stamped | Loss | Watched | Tick | Accuracy | Channel | ResultWarning


@dataclass(frozen=True)
class Pace:
    """The sample rates of a meter and its marker input (None if it has none).

    `source_v` is what the meter will supply to the board, if anything.
    """

    rate_hz: float
    marker_hz: float | None = None
    source_v: float | None = field(default=None, kw_only=True)
    takes_span: bool = True  # False if the length of a shot is known to be no choice


class Link:
    """A connection to a device, and the clock. Methods pass plain data and raise OSError."""

    def now(self) -> float:
        """Return the host's time. On Windows, `monotonic` steps by 16 ms before Python 3.13."""
        return time.perf_counter()

    def wait(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def close(self) -> None:
        """Release the device."""


LinkT = TypeVar("LinkT", bound=Link)


class Meter(ABC, Generic[LinkT]):
    """A meter driver. `description` is its line in `joulebyte list meters`."""

    description: ClassVar[str]
    usual_rate_hz: ClassVar[float]
    has_marker_input: ClassVar[bool] = False
    # The meter options that affect this driver; any other is refused. None is all but `source`.
    options: ClassVar[frozenset[str] | None] = None
    reads_at_edges: ClassVar[bool] = False  # a host program can read it at each window's edges
    needs_linux: ClassVar[bool] = False
    # The advice shown when the device cannot be reached, and when permission is denied.
    fix: ClassVar[str] = "Check its cable and its address."
    permission_fix: ClassVar[str] = "Install the udev rules that `joulebyte doctor` names."

    def __init__(self, settings: MeterSettings, link: LinkT) -> None:
        self.settings, self.link = settings, link
        self.rate_hz = settings.rate or self.usual_rate_hz

    @classmethod
    def pace(cls, settings: MeterSettings) -> Pace:
        rate_hz = settings.rate or cls.usual_rate_hz
        return Pace(rate_hz, rate_hz if cls.has_marker_input and settings.uses_marker else None)

    @staticmethod
    @abstractmethod
    def connect(settings: MeterSettings) -> LinkT:
        """Open the connection to the device at `settings.address`."""

    def identify(self) -> None:
        """Check that the device answers, without switching on any supply."""
        return

    @abstractmethod
    def start(self) -> Wiring:
        """Configure the device, start it, and describe what it will deliver."""

    @abstractmethod
    def read(self) -> list[Event]:
        """Return new events, waiting briefly if there are none. Raise OSError on a disconnect."""

    def stop(self) -> list[Event]:
        """Stop the device, and return the remaining events."""
        return []


def reading(stamp_s: float, **values: float) -> list[Event]:
    """Return the events for one reading of each named channel."""
    stamps = np.array([stamp_s])
    return [Stamped(name, np.array([value], float), stamps) for name, value in values.items()]


class EdgeFinder:
    """Turns the samples of a logic input into marker edges, which are far smaller to store."""

    def __init__(self, channel: str = MARKER.name) -> None:
        self._channel, self._level, self._end_s = channel, -1, np.nan

    def feed(self, levels: Numbers, start_s: float, period_s: float) -> list[Event]:
        if not len(levels):
            return []
        events: list[Event] = []
        if start_s > self._end_s + period_s / 2:
            events.append(Loss(self._channel, self._end_s, start_s))
        changes = np.flatnonzero(levels[1:] != levels[:-1]) + 1
        changes = changes if levels[0] == self._level else np.append(0, changes)
        self._level, self._end_s = int(levels[-1]), start_s + len(levels) * period_s
        if len(changes):
            events.append(Stamped(self._channel, levels[changes], start_s + changes * period_s))
        return [*events, Watched(self._channel, self._end_s)]


class Lag:
    """Detects unreported sample loss: the sample count falls behind the host's clock."""

    _TOLERANCE_S, _PATIENCE_S, _MOST_DRIFT = 0.1, 1.0, 5e-4  # tuned

    def __init__(self) -> None:
        self._usual_s = self._least_late_s = np.inf
        self._host_s = self._late_since_s = 0.0
        self.on_time_until_s = 0.0  # on the stream's clock

    def missing_s(self, meter_s: float, host_s: float) -> float:
        """Return the time lost, or zero while a backlog could still explain the delay."""
        lag_s = host_s - meter_s
        self._usual_s = min(self._usual_s + self._MOST_DRIFT * (host_s - self._host_s), lag_s)
        self._host_s, late_s = host_s, lag_s - self._usual_s
        if late_s < self._TOLERANCE_S:
            self.on_time_until_s, self._least_late_s = meter_s, np.inf
            return 0.0
        if late_s < self._least_late_s - self._TOLERANCE_S / 2:  # it is still catching up
            self._late_since_s, self._least_late_s = host_s, late_s
        return late_s if host_s - self._late_since_s > self._PATIENCE_S else 0.0
