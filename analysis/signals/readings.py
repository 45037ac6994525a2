"""Reads a load as consecutive intervals of constant power, a chunk at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import starmap
from typing import TypeVar

import numpy as np

from joulebyte.analysis.signals.channels import Load
from joulebyte.core.clock import RegularClock, StampedClock
from joulebyte.core.columns import Floats, Indices, Numbers
from joulebyte.core.read_ahead import map_in_threads, read_ahead
from joulebyte.core.trace import Kind, Signal

T = TypeVar("T")


@dataclass(frozen=True)
class EvenIntervals:
    """Intervals of one length, whose bounds are never all computed."""

    clock: RegularClock
    count: int

    def bounds_at(self, indices: Indices) -> Floats:
        return self.clock.stamps_at(indices)

    def containing(self, times_s: Floats) -> Indices:
        return self.clock.index_at(times_s)

    def integrals(self, values: Numbers, firsts: Indices) -> Floats:
        # A meter's float32 is summed as such between two knots, which is three times as fast.
        sums = np.add.reduceat(
            values, firsts, dtype=np.float32 if values.dtype == np.float32 else float
        )
        return np.multiply(sums, self.clock.period_s, dtype=np.float64)


@dataclass(frozen=True)
class UnevenIntervals:
    bounds: Floats

    @property
    def count(self) -> int:
        return len(self.bounds) - 1

    def bounds_at(self, indices: Indices) -> Floats:
        return self.bounds[indices]

    def containing(self, times_s: Floats) -> Indices:
        return np.searchsorted(self.bounds, times_s, side="right") - 1

    def integrals(self, values: Numbers, firsts: Indices) -> Floats:
        return np.add.reduceat(values * np.diff(self.bounds), firsts)


Intervals = EvenIntervals | UnevenIntervals


@dataclass(frozen=True)
class Readings:
    """One chunk of a load. NaN is a gap, and `raw` is the current or power as it was read."""

    intervals: Intervals
    power_w: Numbers
    current_a: Numbers | None
    volts: Numbers | float | None
    raw: Numbers
    share_done: float


def sampled_readings(load: Load, chunk_size: int) -> Iterator[Readings]:
    return map_readings(lambda _, readings: readings, load, chunk_size)


def map_readings(
    function: Callable[[int, Readings], T], load: Load, chunk_size: int
) -> Iterator[T]:
    """Yield `function` of each chunk's first index and its readings. It may run on any thread."""
    signal, firsts = load.signal, range(0, len(load.signal), chunk_size)

    def read(first: int) -> tuple[int, Numbers, Intervals, Numbers | float | None]:
        raw = signal.values[first : first + chunk_size]
        intervals = intervals_of(signal, first, first + len(raw))
        return first, raw, intervals, _volts(load, intervals, first)

    def apply(first: int, raw: Numbers, intervals: Intervals, volts: Numbers | float | None) -> T:
        values = raw / _widths(signal, intervals) if signal.kind is Kind.TOTALS else raw
        if isinstance(intervals, UnevenIntervals):
            intervals, rows, is_gap = _split_long_steps(signal, intervals)
            values = np.where(is_gap, np.nan, values[rows])
            volts = volts[rows] if isinstance(volts, np.ndarray) else volts
        values = _without_losses(signal, intervals, values)
        share_done = (first + len(raw)) / len(signal)
        return function(first, convert(load, intervals, values, volts, raw, share_done))

    if all(one.is_thread_safe for one in (signal, load.voltage) if isinstance(one, Signal)):
        return map_in_threads(lambda first: apply(*read(first)), firsts)
    return starmap(apply, read_ahead(map(read, firsts)))


def even_power(load: Load, start_s: float, count: int) -> Floats:
    """Return the mean power in `count` periods from `start_s`. NaN is a gap."""
    period_s = load.signal.clock.period_s
    span_s = start_s - 2 * period_s, start_s + (count + 2) * period_s
    voltage = load.voltage.between(*span_s) if isinstance(load.voltage, Signal) else load.voltage
    part = replace(load, signal=load.signal.between(*span_s), voltage=voltage)
    (readings,) = sampled_readings(part, len(part.signal))
    intervals, power = readings.intervals, np.asarray(readings.power_w, np.float64)
    if isinstance(intervals, EvenIntervals):
        return power[round((start_s - intervals.clock.start_s) / period_s) :][:count]
    bounds, widths = start_s + period_s * np.arange(count + 1), np.diff(intervals.bounds)
    energy, lost = (
        np.diff(np.interp(bounds, intervals.bounds, np.append(0, np.cumsum(values * widths))))
        for values in (np.nan_to_num(power), np.isnan(power))
    )
    return np.where(lost > 1e-3 * period_s, np.nan, energy / period_s)


def known_readings(signal: Signal, lows_s: Floats, highs_s: Floats) -> list[Floats]:
    """Return a signal's values between pairs of times, without those that are NaN."""
    bounds = (signal.clock.index_at(pair).clip(0) for pair in np.c_[lows_s, highs_s])
    parts = (np.asarray(signal.values[first:stop], float) for first, stop in bounds)
    return [part[np.isfinite(part)] for part in parts]


def intervals_of(signal: Signal, first: int, stop: int) -> Intervals:
    if isinstance(signal.clock, RegularClock):
        start_s = float(signal.bounds(first, first + 1)[0])
        return EvenIntervals(RegularClock(start_s, signal.clock.period_s), stop - first)
    return UnevenIntervals(signal.bounds(first, stop))


def middles(intervals: Intervals) -> Floats:
    bounds = intervals.bounds_at(np.arange(intervals.count + 1))
    return (bounds[:-1] + bounds[1:]) / 2


def convert(
    load: Load,
    intervals: Intervals,
    values: Numbers,
    volts: Numbers | float | None,
    raw: Numbers,
    share_done: float,
) -> Readings:
    """Return the readings for `values`, which are amperes for a current and otherwise watts."""
    if load.zero:
        values = np.subtract(values, load.zero, dtype=np.float64)
    if load.signal.unit != "A":
        with np.errstate(divide="ignore", invalid="ignore"):
            current = None if volts is None else np.nan_to_num(values / volts, posinf=0, neginf=0)
        return Readings(intervals, values, current, volts, raw, share_done)
    assert volts is not None
    if load.drop_ohm:
        volts = volts - values * load.drop_ohm
    power = np.multiply(values, volts, dtype=np.float32 if values.dtype == np.float32 else float)
    return Readings(intervals, power, values, volts, raw, share_done)


def _volts(load: Load, intervals: Intervals, first: int) -> Numbers | float | None:
    voltage, signal = load.voltage, load.signal
    if not isinstance(voltage, Signal):
        return voltage
    if (voltage.clock, len(voltage), voltage.kind) == (signal.clock, len(signal), signal.kind):
        volts = voltage.values[first : first + intervals.count]
    else:
        volts = voltage.at(middles(intervals))
    return _without_losses(voltage, intervals, volts)


def _widths(signal: Signal, intervals: Intervals) -> Floats | float:
    if isinstance(intervals, EvenIntervals):
        return intervals.clock.period_s
    assert isinstance(signal.clock, StampedClock)
    widths = np.diff(intervals.bounds)
    usual = (widths > 0) & (widths <= signal.clock.longest_step_s)
    return np.where(usual, widths, signal.clock.period_s)


def _split_long_steps(
    signal: Signal, intervals: UnevenIntervals
) -> tuple[UnevenIntervals, Indices, Numbers]:
    """Split each step over lost rows into one period of its value, and a gap."""
    clock = signal.clock
    assert isinstance(clock, StampedClock)
    bounds, rows = intervals.bounds, np.arange(intervals.count)
    long = np.flatnonzero(np.diff(bounds) > clock.longest_step_s)
    holds = signal.kind is Kind.SAMPLES
    cuts = bounds[long] + clock.period_s if holds else bounds[long + 1] - clock.period_s
    is_gap = np.insert(np.zeros(len(rows), bool), long + holds, True)
    return UnevenIntervals(np.insert(bounds, long + 1, cuts)), np.insert(rows, long, long), is_gap


def _without_losses(signal: Signal, intervals: Intervals, values: Numbers) -> Numbers:
    if not signal.lost:
        return values
    starts, ends = np.array(sorted(signal.lost)).T
    times = middles(intervals)
    latest = np.searchsorted(starts, times, side="right") - 1
    return np.where((latest >= 0) & (times < np.maximum.accumulate(ends)[latest]), np.nan, values)
