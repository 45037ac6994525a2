"""Turns readings of a meter's display into rows: watts, and joules where times are given."""

import math
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.signals.quantisation import last_digit
from joulebyte.analysis.signals.wired_accuracy import UNKNOWN_GAIN
from joulebyte.analysis.summary.ranking import summarise
from joulebyte.core.cases import grouped
from joulebyte.core.errors import InputError
from joulebyte.core.estimate import Estimate
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.result import Result, Row
from joulebyte.core.units import parse_quantity
from joulebyte.core.warnings import WarningCode
from joulebyte.core.window import Case, SpotReading

_IDLE = Case("idle")
_COARSEST = 0.1  # no source: a round time, such as 60 s, is good to this share of itself


class _Scatter(NamedTuple):
    """The standard deviation of a reading, as a share of it."""

    share: float
    dof: int


def _pooled_scatter(groups: Iterable[Sequence[float]]) -> _Scatter | None:
    if not (repeated := [one for one in map(np.array, groups) if len(one) > 1 and one.sum()]):
        return None
    shares = np.concatenate([one / one.mean() - 1 for one in repeated])
    dof = len(shares) - len(repeated)
    return _Scatter(math.sqrt(shares @ shares / dof), dof)


def _mean(
    values: Sequence[float],
    step: float,
    usual: _Scatter | None,
    weights: Sequence[float] | None = None,
) -> Estimate:
    """Return the mean of readings that were rounded to `step`. A lone one scatters as `usual`."""
    mean, count = statistics.fmean(values, weights), len(values)
    if count > 1:
        spread, dof = statistics.stdev(values) / math.sqrt(count), count - 1
    elif usual:
        spread, dof = abs(mean) * usual.share, usual.dof
    else:
        return Estimate.of(mean)
    # Few readings may agree by chance, so rounding does not make up for their degrees of freedom.
    return Estimate.of(mean, math.hypot(spread, step / math.sqrt(12)), dof if spread else None)


def _call_times(group: Sequence[SpotReading]) -> list[float]:
    return [reading.call_s for reading in group if reading.call_s]


def analyze_readings(
    readings: Sequence[SpotReading], options: AnalysisOptions, idle: Estimate | None
) -> Result:
    """Return a row for each case. Without `idle`, the readings labelled `idle` give it."""
    given_v = parse_quantity(options.voltage, "V", "--voltage") if options.voltage else None
    groups = grouped(readings, lambda r: _IDLE if r.case.label.casefold() == "idle" else r.case)

    def watts(reading: SpotReading) -> float:
        if reading.amperes is not None and (volts := given_v or reading.volts):
            return reading.amperes * volts
        if reading.watts is None:
            raise InputError(f"{reading.case.label} has a current and no voltage. Give --voltage.")
        return reading.watts

    gain = UNKNOWN_GAIN if options.gain_error is None else options.gain_error

    amperes = [reading.amperes for reading in readings if reading.amperes is not None]
    shown = amperes if len(amperes) == len(readings) else list(map(watts, readings))
    digit = last_digit(np.array(shown)) if shown else 0.0
    tick_s = last_digit(np.array([reading.time_s or 0.0 for reading in readings] or [0.0]))
    of_power = _pooled_scatter(list(map(watts, group)) for group in groups.values())
    of_time = _pooled_scatter(map(_call_times, groups.values()))

    def mean_power(group: Sequence[SpotReading]) -> Estimate:
        # Weighted by time, its product with the mean time is the mean energy.
        times = _call_times(group)
        step = digit * ((given_v or group[0].volts or 1) if shown is amperes else 1)
        mean = _mean(
            list(map(watts, group)), step, of_power, times if len(times) == len(group) else None
        )
        return mean.widened({"gain": gain / math.sqrt(3)})

    def mean_time(group: Sequence[SpotReading]) -> Estimate | None:
        if not (times := _call_times(group)):
            return None
        step_s = tick_s / min(reading.calls for reading in group if reading.time_s)
        return _mean(times, min(step_s, _COARSEST * max(times)), of_time)

    idle_readings = groups.pop(_IDLE, [])
    if idle is None and idle_readings:
        idle = mean_power(idle_readings)
    elif idle and idle.random is None:
        idle = Estimate.of(idle.value, 0.0)  # a number given with --idle is taken as exact
    rows = []
    for case, group in groups.items():
        power = mean_power(group)
        net = power - idle if idle else None
        time_s = mean_time(group)
        rows.append(
            Row(
                label=case.label,
                operation=case.operation,
                bytes=case.bytes if case.bytes is not None else next(iter(options.bytes), None),
                source="measured",
                meter="display",
                boundary=options.boundary or "unknown",
                idle_kind="given" if idle else None,
                supply_v=given_v or group[0].volts,
                windows=len(group),
                power_w=power,
                net_power_w=net,
                idle_power_w=idle,
                time_s=time_s,
                energy_j=power * time_s if time_s else None,
                net_energy_j=net * time_s if net and time_s else None,
            )
        )
    if not rows:
        raise InputError("The table has only idle readings. Add a line for each case.")
    spot = WarningCode.SPOT_READING.warn(
        f"These are spot readings, with a --gain-error of {100 * gain:g}%."
    )
    return summarise(Result(rows=rows, warnings=[spot]), options.per, options.baseline)
