"""Integrates V·I·dt over a trace in one pass, chunk by chunk, into float64 totals."""

from array import array
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import starmap

import numpy as np

from joulebyte.analysis.signals.channels import Load
from joulebyte.analysis.signals.counters import CounterReader, steadied
from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.signals.quantisation import (
    RailWatch,
    dead_band,
    held_for,
    resolution,
    rounding_error,
)
from joulebyte.analysis.signals.readings import Intervals, Readings, intervals_of, map_readings
from joulebyte.core import progress
from joulebyte.core.clock import RegularClock
from joulebyte.core.columns import Floats, Indices, Mask
from joulebyte.core.errors import InputError
from joulebyte.core.trace import CHUNK_SIZE, Kind, Signal
from joulebyte.core.warnings import ResultWarning

GRID_KNOTS = 1 << 20  # tuned: bounds the memory of the running totals
DENSE_WINDOWS = 1 << 12  # tuned: only this many windows get knots around their edges
_MARKED_GRID_SHARE = 8  # tuned: knots crowd around known edges, so the rest can be coarser
_NEGLIGIBLE_LOSS = 1e-3  # tuned: a share of the total, below the error of any usual meter
_LONG_COUNTER_STEP = 20  # tuned, in usual steps: the energy of a longer one has no known time


@dataclass(frozen=True)
class Integration:
    """The running totals, and the highest current (or power) between each two knots."""

    cumulative: CumulativeEnergy
    peaks: Floats
    clipped_peak: float  # a peak this high means that the meter saturated
    is_counter: bool
    warnings: list[ResultWarning] = field(default_factory=list)
    rounding_w: float = 0.0  # the standard error that the converter leaves in a mean
    watts_per_raw: float = 1.0

    def peaks_between(self, starts_s: Floats, ends_s: Floats) -> Floats:
        times, last = self.cumulative.times_s, len(self.peaks) - 1
        slack = 1e-6 * self.cumulative.period_s
        firsts = np.clip(np.searchsorted(times, starts_s + slack, side="right") - 1, 0, last)
        stops = np.clip(np.searchsorted(times, ends_s - slack), firsts + 1, last + 1)
        padded = np.append(self.peaks, -np.inf)
        return np.fmax.reduceat(padded, np.column_stack([firsts, stops]).ravel())[::2]

    @property
    def lacks_part_of_total(self) -> bool:
        """Whether the gaps would add to the trace's total, if they hid its highest reading."""
        times_s = self.cumulative.times_s
        return bool(self.lacks_part_between(times_s[:1], times_s[-1:])[0])

    def lacks_part_between(self, starts_s: Floats, ends_s: Floats) -> Mask:
        """Return `lacks_part_of_total` for each of some parts of the trace."""
        cumulative = self.cumulative
        if cumulative.missing_s is None:
            return np.zeros(len(starts_s), bool)
        sums = cumulative.energy_j if cumulative.charge_c is None else cumulative.charge_c
        totals = cumulative.between(sums, starts_s, ends_s)
        hidden = cumulative.missing(starts_s, ends_s) * np.fmax.reduce(np.abs(self.peaks))
        return np.asarray(~(hidden <= _NEGLIGIBLE_LOSS * np.abs(totals)))

    def is_blurred(self, times_s: Floats) -> Mask:
        """Return whether each time lies where a counter went unread for long."""
        knots = self.cumulative.times_s
        if not self.is_counter or len(knots) > GRID_KNOTS / 2:
            return np.zeros(len(times_s), bool)
        steps = np.diff(knots)
        long = steps > _LONG_COUNTER_STEP * np.quantile(steps, 0.9, method="lower")
        # A coarse counter is slow at idle too, but then the step brings no more than others do.
        long &= np.diff(self.cumulative.energy_j) > 3 * np.median(np.diff(self.cumulative.energy_j))
        inside = np.clip(np.searchsorted(knots, times_s) - 1, 0, len(steps) - 1)
        return np.asarray(long[inside] & (times_s > knots[0]) & (times_s < knots[-1]))


Integrator = Callable[[Floats], Integration]


def integrator(
    load: Load, chunk_size: int = CHUNK_SIZE, grid_knots: int = GRID_KNOTS
) -> Integrator:
    """Return a function that integrates with knots at given edges. A short trace is read once."""

    @cache
    def overview() -> Integration:
        return _integrate(load, np.empty(0), chunk_size, grid_knots)

    def at_edges(edges_s: Floats) -> Integration:
        edges_s = edges_s[np.isfinite(edges_s)]
        is_fine = len(load.signal) <= grid_knots or not len(edges_s)
        knots = max(
            grid_knots // _MARKED_GRID_SHARE,
            min(grid_knots, 32 * len(edges_s[: 2 * DENSE_WINDOWS])),
        )
        return overview() if is_fine else _integrate(load, edges_s, chunk_size, knots)

    return at_edges


def _integrate(load: Load, edges_s: Floats, chunk_size: int, grid_knots: int) -> Integration:
    """Integrate the load, with totals that are exact at each of `edges_s`."""
    signal = load.signal
    stride = -(-len(signal) // grid_knots)
    wanted_s = _near_edges(edges_s, signal.clock.period_s, stride)
    counter = CounterReader(load) if signal.kind is Kind.COUNTER else None
    # On an even clock, the knots of all chunks are found at once.
    is_even = isinstance(signal.clock, RegularClock) and not counter
    knots = _knots(intervals_of(signal, 0, len(signal)), wanted_s, stride) if is_even else None
    rails = RailWatch()

    def add_up(first: int, readings: Readings) -> tuple[dict[str, Floats], float]:
        if knots is None:
            firsts = _knots(readings.intervals, wanted_s, stride)
        else:
            low, high = knots.searchsorted([first + 1, first + readings.intervals.count])
            firsts = knots[low - 1 : high] - first
            firsts[0] = 0
        sums = _sums(readings, firsts, is_first=not first)
        if signal.unit != "A" and isinstance(load.voltage, Signal):
            sums["no_voltage"] = _energy_with_no_voltage(readings)
        if readings.raw is not readings.current_a or rails.may_count(sums["peak"].max()):
            rails.add(readings.raw)
        return sums, readings.share_done

    # These grow in place, where the chunks' own arrays would stay with their threads' heaps.
    parts = defaultdict[str, "array[float]"](lambda: array("d", [0]))
    for sums, share_done in (
        starmap(add_up, enumerate(counter.readings(chunk_size)))
        if counter
        else map_readings(add_up, load, chunk_size)
    ):
        for name, values in sums.items():
            parts[name].frombytes(np.asarray(values, float).tobytes())
        progress.report("Integrating", share_done, 1)
    if not parts:
        raise InputError(f"{signal.name} needs two readings or more. Record for longer.")

    def running(name: str) -> Floats:
        totals = np.frombuffer(parts[name])
        return totals.cumsum(out=totals)

    times = np.frombuffer(parts["times"])[1:]
    energy, missing = running("energy"), running("missing")
    if missing[-1] >= (1 - 1e-9) * (times[-1] - times[0]):
        raise InputError(f"{signal.name} holds no usable reading. Check the channel and the file.")
    if "no_voltage" in parts and running("no_voltage")[-1] > _NEGLIGIBLE_LOSS * abs(energy[-1]):
        # The energy is known and its charge is not.
        return _integrate(replace(load, voltage=None), edges_s, chunk_size, grid_knots)
    period_s = signal.clock.period_s
    if counter and stride == 1:
        times = times if missing[-1] else steadied(times, energy)
        period_s = float(np.quantile(np.diff(times), 0.75, method="lower"))
    charge = running("charge") if "charge" in parts else None
    cumulative = CumulativeEnergy(times, energy, charge, missing if missing[-1] else None, period_s)
    peaks = np.frombuffer(parts["peak"])[1:]
    if counter:
        return Integration(cumulative, peaks, np.inf, True, counter.warnings)
    step, watts = resolution(signal), _watts_per_raw(load, cumulative)
    return Integration(
        replace(cumulative, resolution_w=step * watts, held_s=held_for(times, peaks)),
        peaks,
        clipped_peak=0.99 * np.nanmax(peaks) if rails.clips(signal) else np.inf,
        is_counter=False,
        rounding_w=max(rounding_error(signal, step), dead_band(signal, step) / 2) * watts,
        watts_per_raw=watts,
    )


def _near_edges(edges_s: Floats, period_s: float, stride: int) -> Floats:
    """Return each edge, and around the first ones, times whose spacing grows to the grid's."""
    if stride == 1:
        return np.empty(0)
    dense_s, sparse_s = np.split(edges_s, [2 * DENSE_WINDOWS + 1])
    spacing = np.quantile(np.diff(dense_s), 0.75) / period_s if len(dense_s) > 2 else np.inf
    lags = np.unique(
        np.round(2 ** np.arange(0, np.log2(max(min(4 * stride, spacing), 4)) + 0.5, 0.5))
    )
    around_s = np.add.outer(dense_s, np.concatenate([-lags, [0], lags]) * period_s)
    return np.sort(np.append(around_s, sparse_s), kind="stable")


def _knots(intervals: Intervals, wanted_s: Floats, stride: int) -> Indices:
    """Return the indices of the intervals that begin at a knot."""
    if stride == 1:
        return np.arange(intervals.count)
    bounds_s = intervals.bounds_at(np.array([0, intervals.count]))
    times_s = wanted_s[slice(*np.searchsorted(wanted_s, bounds_s))]
    knots = [np.arange(0, intervals.count, stride)]
    if len(times_s):  # a time between two bounds needs both
        slack_s = 1e-4 * (bounds_s[1] - bounds_s[0]) / intervals.count
        lows = intervals.containing(times_s + slack_s)
        highs = intervals.containing(times_s - slack_s) + 1
        knots += [lows, highs[highs != lows]]
    merged = np.concatenate(knots)
    merged.clip(0, intervals.count - 1, out=merged).sort(kind="stable")
    return np.asarray(merged[np.append(True, merged[1:] > merged[:-1])])  # np.unique is slower


def _sums(readings: Readings, firsts: Indices, is_first: bool) -> dict[str, Floats]:
    intervals, power, current = readings.intervals, readings.power_w, readings.current_a
    sums = {
        "times": intervals.bounds_at(np.concatenate([firsts[not is_first :], [intervals.count]])),
        "energy": intervals.integrals(power, firsts),
        "missing": np.zeros(len(firsts)),
    }
    if not np.isfinite(sums["energy"]).all():
        lost = ~np.isfinite(power)
        sums["missing"] = intervals.integrals(lost, firsts)
        sums["energy"] = intervals.integrals(np.where(lost, 0, power), firsts)
        current = None if current is None else np.where(lost, 0, current)
    if current is not None:
        sums["charge"] = intervals.integrals(current, firsts)
    sums["peak"] = np.maximum.reduceat(power if current is None else current, firsts)
    return sums


def _energy_with_no_voltage(readings: Readings) -> Floats:
    is_unknown = np.isnan(np.nan if readings.volts is None else readings.volts)
    power = np.where(is_unknown & np.isfinite(readings.power_w), np.abs(readings.power_w), 0)
    return readings.intervals.integrals(power, np.zeros(1, int))


def _watts_per_raw(load: Load, cumulative: CumulativeEnergy) -> float:
    if load.signal.kind is Kind.TOTALS:
        return 1 / cumulative.period_s
    if load.signal.unit == "A" and cumulative.charge_c is not None and cumulative.charge_c[-1]:
        return abs(float(cumulative.energy_j[-1] / cumulative.charge_c[-1])) or 1.0
    return 1.0
