"""Holds rows and lives to limits, by their intervals."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from joulebyte.core.budget import Finding, Side, format_metric
from joulebyte.core.cases import Cases, matching
from joulebyte.core.cells import shown
from joulebyte.core.comparison import Verdict
from joulebyte.core.errors import InputError, unknown_name
from joulebyte.core.estimate import NORMAL_95, Estimate
from joulebyte.core.lifetime import NO_LIFE_BECAUSE, Lifetimes
from joulebyte.core.result import Result, Row
from joulebyte.core.warnings import WarningCode

_ROUNDING = 1e-12
_METER_TERMS = ("gain", "shunt")


@dataclass(frozen=True)
class Limit:
    metric: str
    side: Side
    value: float
    unit: str


def check_rows(result: Result, limits: Sequence[Limit], labels: Sequence[str]) -> list[Finding]:
    """Judge the rows that `labels` name, or all but phases. A case that failed never passes."""
    cases, failed = Cases(result.rows), {failure.label for failure in result.failures}
    for label in labels:
        if not matching(result.rows, label) and label not in failed:
            raise unknown_name("case", label, map(cases.name, result.rows))
    named = {id(row) for label in labels for row in matching(result.rows, label)}
    rows = [row for row in result.rows if (id(row) in named if labels else not row.within)]
    if any(limit.metric == "share" for limit in limits) and not any(row.within for row in rows):
        raise InputError("Only a phase has a share. Name one with --case.")
    findings = [
        _finding(limit, _of_row(row, limit), row.label, cases.name(row)).replace(source=row.source)
        for row in rows
        for limit in limits
        if row.within or limit.metric != "share"
    ]
    for failure in result.failures:
        # A label may name an operation or a size, and then any failed case may have been one.
        if failure.label in labels or not labels or {row.label for row in rows} - set(labels):
            verdict: Verdict = "fail" if failure.is_check else "inconclusive"
            label = failure.label
            findings.append(
                Finding(label=label, name=label, verdict=verdict, reason=failure.message)
            )
    if not findings:
        raise InputError("This result has no row to check.")
    return findings


def check_lives(
    found: Lifetimes, limits: Sequence[Limit], labels: Sequence[str]
) -> Iterator[Finding]:
    """Judge the lives that `labels` name, or all but the alternatives. A lost one never passes."""

    def is_named(name: str) -> bool:
        return any(f" {label} " in f" {name} " for label in labels)

    causes = [one.cause for one in found.warnings if one.code == WarningCode.NO_LIFE.code]
    lost = [(cause.partition(NO_LIFE_BECAUSE)[0], cause) for cause in causes]
    names = [*(life.label for life in found.rows), *(name for name, _ in lost)]
    for label in labels:
        if not any(f" {label} " in f" {name} " for name in names):
            raise unknown_name("case", label, names)
    for life in found.rows:
        if is_named(life.label) if labels else not life.gained_s:
            for limit in limits:
                figure = life.lifetime_s if limit.metric == "life" else life.current_a
                if figure and not figure.has_interval and life.source is None:
                    figure = _exact(figure.value)  # every figure in it was given
                finding = _finding(limit, figure, life.label, life.label)
                yield finding.replace(source="modelled")
    for name, cause in lost:
        if is_named(name) or not labels:
            yield Finding(label=name, name=name, verdict="inconclusive", reason=cause)


def _finding(limit: Limit, figure: Estimate | None, label: str, name: str) -> Finding:
    verdict, reason = _judged(limit, figure)
    budget = {"metric": limit.metric, "side": limit.side, "limit": limit.value, "unit": limit.unit}
    return Finding(label=label, name=name, verdict=verdict, reason=reason, figure=figure).replace(
        **budget
    )


def _judged(limit: Limit, figure: Estimate | None) -> tuple[Verdict, str]:
    """Return pass or fail if the whole interval lies on that side of the limit; and the reason."""
    if figure is None:
        return "inconclusive", f"The {limit.metric} is unknown here."
    if figure.low is None and figure.high is None:
        return "inconclusive", "There is no interval. Record five windows or more."
    low = -math.inf if figure.low is None else figure.low
    high = math.inf if figure.high is None else figure.high
    sign, slack = 1 if limit.side == "max" else -1, _ROUNDING * limit.value
    nearest, furthest = sorted(sign * (end - limit.value) for end in (low, high))
    found, allowed = (format_metric(one, limit.unit) for one in (shown(figure), limit.value))
    if furthest <= slack:
        return "pass", ""
    if nearest > slack:
        return "fail", f"{found} is {'over' if sign > 0 else 'under'} the budget of {allowed}."
    if figure.open_side:
        return "inconclusive", f"The {limit.metric} is only a bound."
    return "inconclusive", f"{allowed} lies inside the interval."


def _of_row(row: Row, limit: Limit) -> Estimate | None:
    if limit.metric == "peak":
        return _peak(row)
    if limit.metric == "idle" and limit.unit == "A":
        if not (row.idle_power_w and row.supply_v):
            return None
        return (row.idle_power_w / row.supply_v).widened({"voltage": 0})
    ram = (
        None
        if row.ram_bytes is None
        else row.ram_bytes + (row.stack_bytes or 0) + (row.heap_bytes or 0)
    )
    counts = {"cycles": row.cycles, "flash": row.code_bytes, "ram": ram}
    if limit.metric in counts:
        return None if (count := counts[limit.metric]) is None else _exact(count)
    return {
        "energy": row.energy_j,
        "net": row.net_energy_j,
        "per-byte": row.energy_per_byte_j,
        "charge": row.charge_c,
        "time": row.time_s,
        "idle": row.idle_power_w,
        "share": row.share,
    }[limit.metric]


def _peak(row: Row) -> Estimate | None:
    """Return the highest sample with the meter's errors; or else the mean current, as a bound."""
    if not (row.charge_c and row.time_s):
        return None
    mean_a = row.charge_c / row.time_s
    if not (peak_a := row.peak_current_a):
        return mean_a.as_lower_bound()
    terms = row.charge_c.systematic
    errors_a = [peak_a * terms.get(name, 0) for name in _METER_TERMS]
    half_a = NORMAL_95 * math.hypot(*errors_a, mean_a.value * terms.get("offset", 0))
    return Estimate(value=peak_a, low=peak_a - half_a, high=peak_a + half_a)


def _exact(value: float) -> Estimate:
    return Estimate(value=value, low=value, high=value)
