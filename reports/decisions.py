"""The tables of `compare` and `check`, and JUnit for a build server."""

from collections import Counter
from xml.etree import ElementTree

from joulebyte.core import cells
from joulebyte.core.budget import Budget, Finding, format_metric
from joulebyte.core.comparison import Change, Comparison
from joulebyte.core.text import printable
from joulebyte.core.text_table import Line, TextTable, make_table
from joulebyte.reports.result_tables import ENERGIES

_SIDES = {"max": "at most", "min": "at least"}


def comparison_table(comparison: Comparison) -> TextTable:
    def line(change: Change) -> Line:
        return {
            "case": change.name,
            "old": cells.quantity(change.old_j, "J"),
            "new": cells.quantity(change.new_j, "J"),
            "change": _rise(change),
            "energy": ENERGIES[change.energy],
            "source": change.source or "",
            "verdict": change.verdict,
            "why": change.reason,
        }

    changes, added = comparison.rows, "; ".join(comparison.added)
    notes = [*([f"Only in the new result: {added}."] if added else []), *comparison.notes]
    title = f"Energy per call, tolerance {100 * comparison.tolerance:g}%: {comparison.verdict}"
    return make_table(title, map(line, changes), notes=notes, source=changes[0].source)


def _rise(change: Change) -> cells.Number:
    if (ratio := change.ratio) is None:
        return cells.UNKNOWN
    half = (ratio.high or 0) - ratio.value if ratio.has_interval else 0
    margin = f"±{half:.1%}" if half else cells.bound(ratio)
    return cells.Number(f"{cells.shown(ratio) - 1:+.1%}", margin=margin)


def budget_table(budget: Budget) -> TextTable:
    def line(finding: Finding) -> Line:
        return {
            "case": finding.name,
            "budget": _limit(finding),
            "found": _found(finding),
            "source": finding.source or "",
            "verdict": finding.verdict,
            "why": finding.reason,
        }

    title, source = f"Budget: {budget.verdict}", budget.rows[0].source
    return make_table(title, map(line, budget.rows), notes=budget.notes, source=source)


def _limit(finding: Finding) -> str:
    if finding.limit is None:
        return ""
    return f"{finding.metric} {_SIDES[finding.side]} {format_metric(finding.limit, finding.unit)}"


def _found(finding: Finding) -> cells.Number:
    if (figure := finding.figure) is None:
        return cells.UNKNOWN
    value, low, high = (
        format_metric(end, finding.unit) if end is not None else None
        for end in (cells.shown(figure), figure.low, figure.high)
    )
    ends = f"({low} to {high})" if low and high and low != high else cells.bound(figure)
    return cells.Number(value or "", margin=ends)


def as_junit(answer: Comparison | Budget) -> str:
    """Return JUnit XML. An inconclusive case is an error, so that a gate cannot pass on it."""
    verdicts = [row.verdict for row in answer.rows]
    # Readers add up the times, and one that is absent spoils the sum. Judging takes none.
    suite = ElementTree.Element(
        "testsuite",
        name="joulebyte",
        tests=str(len(verdicts)),
        failures=str(verdicts.count("fail")),
        errors=str(verdicts.count("inconclusive")),
        skipped="0",
        time="0",
    )
    seen = Counter[str]()
    for row in answer.rows:
        group, name, figure = _test_case(row)
        seen[name] += 1  # GitLab keeps only one case of each name
        name += f" ({seen[name]})" if seen[name] > 1 else ""
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=name, time="0")
        if row.verdict != "pass":
            kind, reason = "failure" if row.verdict == "fail" else "error", printable(row.reason)
            ElementTree.SubElement(
                case, kind, message=reason
            ).text = reason  # GitLab shows the text
        ElementTree.SubElement(case, "system-out").text = (
            f"{figure} ({row.source})" if row.source else figure
        )
    return ElementTree.tostring(suite, "unicode", xml_declaration=True) + "\n"


def _test_case(row: Change | Finding) -> tuple[str, str, str]:
    """Return the class name, the name and the figure of a case."""
    if isinstance(row, Change):
        return "energy", printable(row.name), str(_rise(row))
    name = f"{row.name}: {row.metric} {_SIDES[row.side]}" if row.metric else row.name
    return "budget", printable(name), str(_found(row))
