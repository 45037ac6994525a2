"""What is known of a trace's figures that its samples do not show. Every export carries it."""

import math
from collections.abc import Sequence

from pydantic import Field

from joulebyte.core.estimate import Estimate, own_term, term_kind
from joulebyte.core.identity import Boundary
from joulebyte.core.record import Record
from joulebyte.core.result import CaseCounts
from joulebyte.core.trace import Accuracy
from joulebyte.core.warnings import ResultWarning
from joulebyte.core.window import Case

FIGURES = ("energy_j", "net_energy_j", "other_work_j", "charge_c", "time_s", "idle_power_w")


class StatedFigure(Record):
    """How one figure of a row differs from what the samples of its windows give."""

    terms: dict[str, float] = Field(default_factory=dict)  # further systematic errors
    overhead: Estimate | None = None  # taken off each window; energies are per volt of supply
    is_lower_bound: bool = False


class StatedCase(Record):
    """The stated figures of one row, by their names in `Row`."""

    name: tuple[str, str | None, int | None, int | None] | None = None  # see `name_of`
    figures: dict[str, StatedFigure]
    warnings: list[ResultWarning] = Field(default_factory=list)  # that explain a bound


class Statement(Record):
    """The inputs of an analysis that still apply to its export, and what each row had besides."""

    accuracy: Accuracy = Field(default_factory=Accuracy)
    boundary: Boundary = "unknown"
    idle_w: Estimate | None = None  # where it was given
    settle_s: float | None = Field(None, gt=0)
    calls: int | None = Field(None, gt=0)  # in each window of the marker, or with none in the trace
    cases: list[StatedCase] = Field(default_factory=list)

    def case(self, row: CaseCounts) -> StatedCase | None:
        """Return what is stated of a row. One of another name may hold the windows of any case."""
        named = [case for case in self.cases if case.name == name_of(row)] or self.cases
        return named[0] if len(named) == 1 else spanning(named) if named else None


def name_of(row: CaseCounts | Case) -> tuple[str, str | None, int | None, int | None]:
    return row.label, row.operation, row.bytes, row.ad_bytes or None


def spanning(cases: Sequence[StatedCase]) -> StatedCase:
    """Return a case with no name that holds for each of these, and for any mix of their windows."""
    names = dict.fromkeys(name for case in cases for name in case.figures)
    figures = {
        name: _spanning_figure([case.figures.get(name, StatedFigure()) for case in cases])
        for name in names
    }
    warnings = {warning.code: warning for case in cases for warning in case.warnings}
    return StatedCase(figures=figures, warnings=list(warnings.values()))


def joined(statements: Sequence[Statement]) -> Statement:
    """Return what holds for exports that were put end to end: the worst, or what all agree on."""
    limits = [dict(one.accuracy) for one in statements]
    worst = {
        name: max((one[name] for one in limits if one[name] is not None), default=None)
        for name in limits[0]
    }
    agreed = {
        name: value
        for name, value in statements[0]
        if all(getattr(other, name) == value for other in statements)
    }
    cases = [case for one in statements for case in one.cases]
    return Statement(**agreed | {"accuracy": Accuracy(**worst), "cases": cases})


def _spanning_figure(figures: Sequence[StatedFigure]) -> StatedFigure:
    terms: dict[str, float] = {}
    for name, size in (term for figure in figures for term in figure.terms.items()):
        name = name if name == term_kind(name) else own_term(term_kind(name), None)
        terms[name] = max(terms.get(name, 0), size, key=abs)
    is_bound = any(figure.is_lower_bound for figure in figures)
    return StatedFigure(terms=terms, overhead=_spanning_overhead(figures), is_lower_bound=is_bound)


def _spanning_overhead(figures: Sequence[StatedFigure]) -> Estimate | None:
    if not (known := [figure.overhead for figure in figures if figure.overhead]):
        return None
    values = [float(figure.overhead or 0) for figure in figures]
    middle, half = (max(values) + min(values)) / 2, (max(values) - min(values)) / 2
    noisiest = max(known, key=lambda one: math.inf if one.random is None else one.random)
    if noisiest.random is None:
        return Estimate.of(middle)
    return Estimate.of(middle, math.hypot(noisiest.random, half / math.sqrt(3)), noisiest.dof)
