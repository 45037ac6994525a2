"""Traces and their signals: the form that every meter's and file's data takes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from joulebyte.core.clock import Clock, RegularClock, StampedClock
from joulebyte.core.columns import Column, Floats, LazyColumn, Numbers, scaled
from joulebyte.core.errors import InputError, unknown_name
from joulebyte.core.identity import Boundary, Source
from joulebyte.core.record import Record
from joulebyte.core.warnings import ResultWarning
from joulebyte.core.window import ListedWindow, MarkerStyle

if TYPE_CHECKING:
    from joulebyte.core.statement import Statement

LOGIC = "logic"
CHUNK_SIZE = 1 << 18
LOAD_FLAGS = {"A": "current", "W": "power", "J": "counter"}  # the option that names each unit
_QUANTITY = re.compile(r"(?<![a-z])(current|voltage|power|energy|charge)(?![a-z])")


class Kind(StrEnum):
    """How a signal's values relate to their stamps."""

    SAMPLES = "samples"  # each holds until the next, the last for one period
    MEANS = "means"  # of the interval that ends at the stamp
    TOTALS = "totals"  # of the interval that ends at the stamp
    COUNTER = "counter"  # cumulative
    EDGES = "edges"  # the level from the stamp on


@dataclass(frozen=True, eq=False)
class Device:
    """One of several devices in a log, with its own `sessions` and `windows`.

    `named_by` is the heading under which a board printed a name that may also be a state's.
    """

    name: str
    sessions: tuple[tuple[float, float], ...] = ()
    windows: tuple[ListedWindow, ...] = ()
    named_by: str | None = None


@dataclass(frozen=True, eq=False)
class Signal:
    """One channel with its own clock. `unit` is SI, LOGIC, or None where the file does not say.

    A gap is a NaN, a (start, end) in `lost`, or a step far beyond the clock's usual spacing.
    """

    name: str
    unit: str | None
    values: Column
    clock: Clock
    kind: Kind = Kind.SAMPLES
    lost: tuple[tuple[float, float], ...] = ()
    wraps_at: float | None = None
    is_thread_safe: bool = False  # several threads may read its values at once
    has_overloads: bool = False  # some of its NaN were a meter's code for an overload
    device: Device | None = None  # its name begins the signal's

    @property
    def label(self) -> str:
        """The name without its device's."""
        return self.name.removeprefix(self.device.name).strip() if self.device else self.name

    @property
    def owner(self) -> str:
        """What the signals of one device share, even as `Desk Power` and `Desk Voltage`."""
        name = self.device.name.casefold() if self.device else ""
        return " ".join(_QUANTITY.sub("", name).split())

    def __len__(self) -> int:
        return len(self.values)

    def chunks(self, size: int = CHUNK_SIZE) -> Iterator[tuple[int, Numbers]]:
        """Yield each chunk's first index and values."""
        for first in range(0, len(self), size):
            yield first, self.values[first : first + size]

    def bounds(self, first: int, stop: int) -> Floats:
        """Return the stop − first + 1 times that bound the values from `first` to `stop`."""
        if self.kind in (Kind.MEANS, Kind.TOTALS):
            first, stop = first - 1, stop - 1
        if isinstance(self.clock, RegularClock):
            return self.clock.stamps(first, stop + 1)
        stamps = self.clock.stamps(max(first, 0), min(stop + 1, len(self)))
        period = 0.0 if self.kind in (Kind.COUNTER, Kind.EDGES) else self.clock.period_s
        opening_s = stamps[0] - period if self.clock.opening_s is None else self.clock.opening_s
        before = [opening_s] if first < 0 else []
        after = [stamps[-1] + period] if stop >= len(self) else []
        return np.concatenate([before, stamps, after])

    @property
    def start_s(self) -> float:
        return float(self.bounds(0, 1)[0])

    @property
    def end_s(self) -> float:
        last = self.bounds(len(self) - 1, len(self))
        return float(last[0 if self.kind is Kind.COUNTER else 1])

    def shifted(self, by_s: float) -> "Signal":
        clock: Clock = (
            RegularClock(self.clock.start_s + by_s, self.clock.period_s)
            if isinstance(self.clock, RegularClock)
            else StampedClock(
                scaled(self.clock.column, 1, by_s),
                None if self.clock.opening_s is None else self.clock.opening_s + by_s,
                self.clock.gap_beyond_s,
            )
        )
        return replace(self, clock=clock, lost=tuple((a + by_s, b + by_s) for a, b in self.lost))

    def between(self, start_s: float, end_s: float) -> "Signal":
        """Return the part from the value at `start_s` to the last one stamped before `end_s`."""
        first, last = np.clip(self.clock.index_at(np.array([start_s, end_s])), 0, len(self) - 1)
        count = int(last - first) + int(
            self.clock.stamps(last, last + 1)[0] < end_s or last == first
        )

        def part(column: Column) -> Column:
            return LazyColumn(count, lambda a, b: column[int(first) + a : int(first) + b])

        clock: Clock = (
            RegularClock(float(self.clock.stamps(first, first + 1)[0]), self.clock.period_s)
            if isinstance(self.clock, RegularClock)
            else StampedClock(part(self.clock.column), gap_beyond_s=self.clock.gap_beyond_s)
        )
        return replace(self, values=part(self.values), clock=clock)

    def at(self, times_s: Floats) -> Floats:
        """Return the value at each of the sorted `times_s`, or NaN where there is none."""
        index = self.clock.index_at(times_s) + (self.kind in (Kind.MEANS, Kind.TOTALS))
        known = (index >= 0) & (index < len(self)) & (times_s >= self.start_s)
        if self.kind is not Kind.EDGES:
            known &= times_s <= self.end_s
        values = np.full(len(times_s), np.nan)
        if known.any():
            wanted = index[known]
            values[known] = self.values[wanted[0] : wanted[-1] + 1][wanted - wanted[0]]
        return values


class Accuracy(Record):
    """Data-sheet limits (±) of a measuring chain. None is unknown.

    The offsets are in SI units, and the rest are fractions. `voltage` is that of the meter's own
    voltage channel or supply, and `shunt` is 0 where `gain` covers the shunt.
    """

    gain: float | None = None
    offset_a: float | None = None
    offset_v: float | None = None  # of a voltage input, which matters across a shunt
    shunt: float | None = None
    voltage: float | None = None
    source: str | None = None  # where the limits come from, in words that can follow "from"


EXACT = Accuracy(gain=0, offset_a=0, shunt=0, voltage=0, source="a simulation")


@dataclass(frozen=True, eq=False)
class Trace:
    """Signals on one time base, and what is known of the meter that recorded them."""

    signals: tuple[Signal, ...]
    source: Source = "measured"
    meter: str | None = None
    boundary: Boundary = "unknown"
    accuracy: Accuracy = field(default_factory=Accuracy)
    marker_style: MarkerStyle = MarkerStyle.HIGH
    origin_s: float | None = None  # POSIX time of time zero, if known
    load: str | None = None  # the signal to analyse, if several could be the load
    voltage: str | None = None  # the signal with the load's voltage, if several could have it
    in_shots: bool = False  # a scope's shots laid end to end, so gaps are not lost data
    sessions: tuple[tuple[float, float], ...] = ()  # of appended recordings: starts and ends
    windows: tuple[ListedWindow, ...] = ()  # listed in the file itself
    warnings: tuple[ResultWarning, ...] = ()
    is_timed: bool = False  # its times are the file's, and --rate did not replace them
    has_durations: bool = True  # False if the file holds energies alone, and its times stand in
    stated: "Statement | None" = None  # what is known of its figures, beyond its samples

    def require_durations(self) -> None:
        if not self.has_durations:
            raise InputError(
                f"{self.meter}'s file holds energies, but not how long they took. Give that with "
                "--rate, as 1/seconds: 0.5Hz is 2 s."
            )

    def find(self, name: str, by_label: bool = True) -> Signal | None:
        """Find a signal by its exact name, else ignoring case, its unit, or its device's name.

        The last holds only `by_label`, and while no two devices have loads.
        """
        wanted = name.strip().casefold()
        for matches in (
            [signal for signal in self.signals if signal.name == name],
            [signal for signal in self.signals if _squeezed(signal.name) == _squeezed(name)],
            [signal for signal in self.signals if _has_title(signal.name, wanted)],
            self._labelled(name) if by_label and not self._rivals() else [],
        ):
            if len(matches) == 1:
                return matches[0]
        return None

    def signal(self, name: str) -> Signal:
        if (found := self.find(name)) is not None:
            return found
        if self._labelled(name):
            self.require_one_device()
        raise unknown_name("channel", name, (signal.name for signal in self.signals))

    def require_one_device(self) -> None:
        """Refuse to choose among the loads of several devices."""
        if loads := self._rivals():
            flags = " or ".join(dict.fromkeys(f"--{LOAD_FLAGS[s.unit or '']}" for s in loads))
            names = ", ".join(signal.name for signal in loads)
            raise InputError(f"Several channels could be the load: {names}. Name one with {flags}.")

    def _labelled(self, name: str) -> list[Signal]:
        own = [signal for signal in self.signals if signal.device]
        exact = [signal for signal in own if _squeezed(signal.label) == _squeezed(name)]
        return exact or [s for s in own if _has_title(s.label, name.strip().casefold())]

    def _rivals(self) -> list[Signal]:
        """Return the devices' loads, if several devices have one."""
        loads = [signal for signal in self.signals if signal.unit in LOAD_FLAGS]
        return loads if len({signal.owner for signal in loads}) > 1 else []


def _squeezed(name: str) -> str:
    return "".join(name.casefold().split())


def _has_title(name: str, title: str) -> bool:
    name = name.casefold()
    return name.startswith(title) and name[len(title) : len(title) + 1] in tuple(" _([/")
