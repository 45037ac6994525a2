"""A value with its uncertainty, combined as the GUM (JCGM 100:2008) describes."""

import math
import zlib
from collections.abc import Iterable, Mapping

from pydantic import Field

from joulebyte.core.record import Record

NORMAL_95 = 1.959963984540054  # derived: the 97.5th percentile of the normal distribution
_ROUNDING = 1e-12  # tuned: what floating point leaves of a term that cancels
_ANGLES = 4096  # tuned: gives Student's t to a ten-thousandth


class Estimate(Record):
    """A value and its 95% interval. `low` and `high` are None where no interval can be given.

    With only one of them it is a bound: the truth may lie any distance beyond `value`.

    `random` is a standard uncertainty with `dof` degrees of freedom (None: infinitely many).
    `systematic` maps names to relative standard uncertainties. One name is one error, shared by
    every estimate that lists it; a negative term lowers this value when it raises the others.

    `+ - * /` work on estimates and exact numbers. They propagate uncertainty to first order, and
    treat the random parts as independent. If an operand has no interval, the result has none; if
    it is a bound, so is the result.
    """

    value: float
    low: float | None = None
    high: float | None = None
    random: float | None = None
    dof: float | None = None
    systematic: dict[str, float] = Field(default_factory=dict)

    __array_ufunc__ = None  # makes a NumPy number on the left defer to the operators below

    @classmethod
    def of(
        cls,
        value: float,
        random: float | None = None,
        dof: float | None = None,
        systematic: Mapping[str, float] | None = None,
    ) -> "Estimate":
        """Return the estimate with its interval computed. Without `random` it has none."""
        terms = {name: size for name, size in (systematic or {}).items() if abs(size) > _ROUNDING}
        if random is None:
            return cls(value=value, systematic=terms)
        combined = math.hypot(random, *(value * size for size in terms.values()))
        half = combined * coverage_factor(effective_dof(combined, [(random, dof)]))
        low, high = value - half, value + half
        return cls(value=value, low=low, high=high, random=random, dof=dof, systematic=terms)

    def widened(self, terms: Mapping[str, float]) -> "Estimate":
        """Return this estimate with more systematic terms."""
        wider = Estimate.of(self.value, self.random, self.dof, self.systematic | dict(terms))
        return _open_towards(wider, self.open_side)

    def as_lower_bound(self) -> "Estimate":
        return self.replace(low=self.value if self.low is None else self.low, high=None)

    @property
    def has_interval(self) -> bool:
        return self.low is not None and self.high is not None

    @property
    def open_side(self) -> int:
        """1 for a lower bound, -1 for an upper bound, and otherwise 0."""
        return (self.high is None) - (self.low is None)

    @property
    def largest_term(self) -> str | None:
        """The name of the term that widens the interval most."""
        terms = {name: abs(self.value * size) for name, size in self.systematic.items()}
        if self.random:
            terms["random"] = self.random
        return term_kind(max(terms, key=terms.__getitem__)) if terms else None

    def __float__(self) -> float:
        return self.value

    def __neg__(self) -> "Estimate":
        return self * -1

    def __add__(self, other: "Estimate | float") -> "Estimate":
        return weighted_sum([(self, 1), (_as_estimate(other), 1)])

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return self + -other

    def __rsub__(self, other: float) -> "Estimate":
        return -self + other

    def __mul__(self, other: "Estimate | float") -> "Estimate":
        other = _as_estimate(other)
        parts = [(self, other.value), (other, self.value)]
        return _propagate(self.value * other.value, parts, _weighted_terms((self, 1), (other, 1)))

    def __truediv__(self, other: "Estimate | float") -> "Estimate":
        other = _as_estimate(other)
        ratio = self.value / other.value
        parts = [(self, 1 / other.value), (other, -ratio / other.value)]
        return _propagate(ratio, parts, _weighted_terms((self, 1), (other, -1)))

    def __rtruediv__(self, other: float) -> "Estimate":
        return _as_estimate(other) / self

    __radd__, __rmul__ = __add__, __mul__


def own_term(kind: str, owner: object) -> str:
    """Return the name of a systematic error that only the figures of `owner` share."""
    return f"{kind}#{zlib.crc32(repr(owner).encode()):08x}"


def term_kind(name: str) -> str:
    """Return a term's name without the tag that `own_term` adds."""
    return name.partition("#")[0]


def weighted_sum(parts: list[tuple[Estimate, float]]) -> Estimate:
    """Return the sum of each estimate times its weight."""
    total = sum(part.value * weight for part, weight in parts)
    errors = _weighted_terms(*((part, part.value * weight) for part, weight in parts))
    if total:
        return _propagate(total, parts, {name: size / total for name, size in errors.items()})
    # No error can be stated relative to zero, so what does not cancel counts as random.
    return _propagate(total, [*parts, (Estimate.of(0, math.hypot(*errors.values())), 1)], {})


def effective_dof(combined: float, parts: Iterable[tuple[float, float | None]]) -> float | None:
    """Return the Welch-Satterthwaite degrees of freedom of (uncertainty, dof) parts."""
    if combined == 0:
        return None
    inverse = sum((size / combined) ** 4 / dof for size, dof in parts if dof)
    return 1 / inverse if inverse > _ROUNDING else None


def _as_estimate(operand: Estimate | float) -> Estimate:
    return operand if isinstance(operand, Estimate) else Estimate(value=operand, random=0.0)


def _weighted_terms(*operands: tuple[Estimate, float]) -> dict[str, float]:
    """Sum the systematic terms by name, each times its operand's weight."""
    terms: dict[str, float] = {}
    for operand, weight in operands:
        for name, size in operand.systematic.items():
            terms[name] = terms.get(name, 0) + weight * size
    return terms


def _propagate(
    value: float, operands: list[tuple[Estimate, float]], terms: dict[str, float]
) -> Estimate:
    """Combine the random parts of (operand, sensitivity coefficient) pairs."""
    parts = [(one.random * slope, one.dof) for one, slope in operands if one.random is not None]
    sides = {math.copysign(1, slope) * one.open_side for one, slope in operands if slope} - {0}
    if len(parts) < len(operands) or len(sides) > 1:
        result = Estimate.of(value, systematic=terms)
    else:
        random = math.hypot(*(size for size, _ in parts))
        result = Estimate.of(value, random, effective_dof(random, parts), terms)
    return _open_towards(result, sum(sides))


def _open_towards(estimate: Estimate, side: float) -> Estimate:
    if side < 0:
        high = estimate.value if estimate.high is None else estimate.high
        return estimate.replace(low=None, high=high)
    return estimate.as_lower_bound() if side > 0 else estimate


def coverage_factor(dof: float | None) -> float:
    """Return Student's t for 95%. SciPy has it, but takes longer to import than most analyses."""
    if dof is None:
        return NORMAL_95
    import numpy as np  # the model never needs it

    # With t = √dof · tan(angle), the density of the angle is cos(angle) ** (dof - 1).
    edges = np.linspace(0, min(math.pi / 2, 8 / math.sqrt(dof)), _ANGLES + 1)
    totals = np.append(0, np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (dof - 1)))
    return math.sqrt(dof) * math.tan(np.interp(0.95 * totals[-1], totals, edges))
