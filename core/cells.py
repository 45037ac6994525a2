"""Formats numbers and estimates as the cells of a table."""

from dataclasses import dataclass, field, replace

from joulebyte.core.estimate import Estimate
from joulebyte.core.units import duration_parts, with_prefix


@dataclass(frozen=True)
class Number:
    """A numeric cell. Its parts stay separate, so that LaTeX can typeset the number and unit."""

    digits: str
    prefix: str = ""
    unit: str = ""
    margin: str = ""
    value: float | None = field(default=None, compare=False)  # what a page sorts it by
    ends: "tuple[Number, Number] | None" = None  # of the range that it or its margin spells out

    def __str__(self) -> str:
        return " ".join(filter(None, (self.digits, self.prefix + self.unit, self.margin)))


Cell = str | Number
UNKNOWN = Number("–")


def quantity(value: Estimate | float | None, unit: str, digits: int = 3) -> Number:
    """Show a value with an SI prefix. An estimate has a digit more, unless it is ±1% or wider."""
    if isinstance(value, Estimate) and (_half_width(value) or 0) < 0.01:
        digits += 1
    if value is None:
        return UNKNOWN
    return Number(*with_prefix(shown(value), digits), unit, bound(value), shown(value))


def shown(value: Estimate | float) -> float:
    """Return a figure's value; or of a bound its end, as the truth may lie short of the value."""
    if isinstance(value, Estimate) and value.open_side:
        return next(end for end in (value.low, value.high) if end is not None)
    return float(value)


def bound(value: Estimate | float) -> str:
    """Return the words that mark a figure as only a bound, or ""."""
    return ("", "or more", "or less")[value.open_side if isinstance(value, Estimate) else 0]


def with_interval(estimate: Estimate | None, unit: str) -> Number:
    return replace(quantity(estimate, unit), margin=plus_minus(estimate))


def plus_minus(estimate: Estimate | None) -> str:
    """Return the 95% interval as a share of the value, such as `±1.2%`; or `or more`; or ""."""
    share = _half_width(estimate)
    if share is None:
        return bound(estimate or 0)
    return f"±{percent(share)}" if share >= 1e-4 else "±<0.01%"


def percent(share: float) -> Number:
    size = abs(share)
    decimals = 0 if size >= 0.095 or not size else 1 if size >= 0.00095 else 2
    return Number(f"{share:.{decimals}%}", value=share)


def ratio(estimate: Estimate | None) -> Number:
    if estimate is None:
        return UNKNOWN
    digits = f"{shown(estimate):#.3g}".removesuffix(".")
    margin = plus_minus(estimate) if estimate.random else bound(estimate)
    return Number(f"{digits}×", margin=margin, value=estimate.value)


def count(number: int | None) -> Number:
    return UNKNOWN if number is None else Number(f"{number:,}", value=number)


def duration(seconds: float | None) -> Number:
    return UNKNOWN if seconds is None else Number(*duration_parts(seconds), value=seconds)


def _half_width(estimate: Estimate | None) -> float | None:
    if estimate is None or estimate.low is None or estimate.high is None or not estimate.value:
        return None
    return (estimate.high - estimate.low) / 2 / abs(estimate.value)


def share(part: Estimate | None) -> Cell:
    """Return a share with the half-width of its interval in points, such as `12.3% ±0.4`."""
    if part is None:
        return ""
    margin = "" if part.high is None else f"±{100 * (part.high - part.value):.1f}"
    return Number(f"{part.value:.1%}", margin=margin, value=part.value)
