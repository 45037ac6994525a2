"""Decides whether a new result costs more energy than an old one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import product

from joulebyte.core.cases import Cases, grouped
from joulebyte.core.comparison import WORST_FIRST, Change, Comparison, Verdict
from joulebyte.core.errors import InputError
from joulebyte.core.estimate import Estimate
from joulebyte.core.result import Result, Row, comparable_energies
from joulebyte.core.units import format_quantity
from joulebyte.core.warnings import WarningCode
from joulebyte.core.window import UNMARKED_LABEL

_SLACK = {"supply_v": 0.03, "clock_hz": 1e-3}  # tuned: the share by which like settings may differ
# The errors that two recordings of one meter share. A target's terms, with a dot, are shared too.
_OF_THE_METER = ("gain", "shunt", "voltage", "offset", "sampling")
_IDLE_MARGIN = 1.5  # derived: half-widths of 95% that make three standard uncertainties
_SAME_SPREAD = 0.01  # tuned: other draws of a few hundred inputs differ by 5% or more
_BYPASS_FALL, _BYPASS_SLACK = 0.1, 0.15  # tuned
_ONE_METER = "Both results are taken to come from one meter, whose error cancels."
_ONE_MODEL = (
    "These are the model's own figures, without its error against silicon. A board may show a "
    "different change."
)


def compare_results(old: Result, new: Result, tolerance: float, allow_unlike: bool) -> Comparison:
    """Judge each old row against the new row that is most like it. The worst verdict decides."""
    partners = _partners(old.rows, new.rows)
    pairs = [(row, partners[id(row)]) for row in old.rows if id(row) in partners]
    failed = {(failure.label, failure.target): failure for failure in new.failures}
    if not old.rows:
        raise InputError("The old result has no figure. See its failures, and measure it again.")
    if new.rows and not pairs and all((r.full_label, r.target) not in failed for r in old.rows):
        raise InputError("The two results have no case in common. Run both with the same flags.")
    with_figures = (pair for pair in pairs if all(row.energy_j or row.time_s for row in pair))
    unlike = dict.fromkeys(text for pair in with_figures for text in _differences(*pair))
    if unlike and not allow_unlike:
        raise InputError(f"The settings differ: {'; '.join(unlike)}. Pass --allow-unlike to go on.")
    old_cases, new_cases, changes = Cases(old.rows), Cases(new.rows), []
    for row in old.rows:
        name, reason = old_cases.name(row), "The new result lacks this case."
        change = Change(label=row.label, name=name, verdict="inconclusive", reason=reason)
        if partner := partners.get(id(row)):
            change = change.replace(**_judged(row, partner, tolerance))
        elif failure := failed.get((row.full_label, row.target)):
            verdict = "fail" if failure.is_check else "inconclusive"
            change = change.replace(verdict=verdict, reason=failure.message)
        changes.append(change)
    for failure in old.failures:  # its case may have got worse, and nobody can tell
        if any(row.full_label == failure.label and not failure.is_check for row in new.rows):
            reason = f"The old result has no figure: {failure.message}"
            named = {"label": failure.label, "name": failure.label}
            changes.append(Change(**named, verdict="inconclusive", reason=reason))
    notes = {_ONE_METER: _share_a_meter, _ONE_MODEL: _share_a_model}
    paired = set(map(id, partners.values()))
    return Comparison(
        verdict=min((change.verdict for change in changes), key=WORST_FIRST.index),
        tolerance=tolerance,
        rows=changes,
        added=[new_cases.name(row) for row in new.rows if id(row) not in paired],
        notes=[note for note, holds in notes.items() if any(holds(*pair) for pair in pairs)],
        warnings=[WarningCode.UNLIKE.warn(f"The settings differ: {text}.") for text in unlike],
    )


def judge(ratio: Estimate | None, tolerance: float) -> tuple[Verdict, str]:
    """Return pass or fail if the interval supports it, otherwise inconclusive; and the reason."""
    if ratio is None:
        return "inconclusive", "An energy is unknown, only a bound, or cannot be told from zero."
    if ratio.low is not None and ratio.value > 1 + tolerance + 1e-12 and ratio.low > 1:
        least, rise = ("at least ", ratio.low - 1) if ratio.open_side else ("", ratio.value - 1)
        return "fail", f"It takes {least}{rise:.1%} more energy."
    if ratio.open_side:
        return "inconclusive", "An energy is only a bound. See the warnings of its result."
    if ratio.high is None:
        return "inconclusive", "There is no interval. Record five windows or more."
    if ratio.value <= 1 + tolerance + 1e-12 and ratio.high <= 1 + 2 * tolerance + 1e-12:
        return "pass", ""
    return "inconclusive", "The interval is too wide for this tolerance. Record more windows."


def _judge_part(ratio: Estimate | None, tolerance: float, share: float) -> tuple[Verdict, str]:
    """Judge the unmarked rest, which has this share of its window, and the errors of all its edges.

    Where its own interval is too wide, it passes if the window would with that change.
    """
    found = judge(ratio, tolerance)
    is_small = found[0] == "inconclusive" and 0 < share < 1
    return ("pass", "") if is_small and judge(ratio, tolerance / share)[0] == "pass" else found


def _partners(olds: Sequence[Row], news: Sequence[Row]) -> dict[int, Row]:
    """Pair rows of one name, the closest in setting and then in build first. Keys are old ids."""

    def distance(pair: tuple[Row, Row]) -> tuple[int, bool, int]:
        old, new = pair
        words = set((old.compiler or "").split()) ^ set((new.compiler or "").split())
        settings = len(list(_differences(old, new)))
        return settings, old.implementation != new.implementation, len(words)

    partners: dict[int, Row] = {}
    taken, candidates = set(), grouped(news, lambda row: row.name)
    for name, rows in grouped(olds, lambda row: row.name).items():
        for old, new in sorted(product(rows, candidates.get(name, [])), key=distance):
            if id(old) not in partners and id(new) not in taken:
                partners[id(old)] = new
                taken.add(id(new))
    return partners


def _differences(old: Row, new: Row) -> Iterator[str]:
    for name, before in asdict(old.setting).items():
        after = getattr(new, name)
        if name not in _SLACK and before != after:
            yield f"{name} {before} against {after}"
        elif name in _SLACK and before and after and abs(after / before - 1) > _SLACK[name]:
            yield f"{name} {before:.3g} against {after:.3g}"


def _judged(old: Row, new: Row, tolerance: float) -> dict[str, object]:
    """Judge the energy above idle, the gross energy and the idle power. The worst decides."""
    if _share_a_model(old, new):
        is_paired = _share_inputs(old, new)
        old, new = _without_model_errors(old, is_paired), _without_model_errors(new, is_paired)
    kind, is_shared = comparable_energies([old, new])[0], _share_a_meter(old, new)
    before, after = (row.net_energy_j if kind == "net" else row.energy_j for row in (old, new))
    ratio, gross = _ratio(before, after, is_shared), _ratio(old.energy_j, new.energy_j, is_shared)
    share = old.share.value if old.share and old.label == UNMARKED_LABEL else 1
    gross_verdict, gross_reason = _judge_part(gross, tolerance, share)
    findings = [
        _judge_part(ratio, tolerance, share),
        (gross_verdict, f"With idle included: {gross_reason}"),
    ]
    if new.other_work_j:
        whole = _ratio(_with_other_work(old), _with_other_work(new), is_shared)
        if (found := judge(whole, tolerance))[0] == "fail":
            findings.append(("fail", f"With the work beside the windows: {found[1]}"))
    idle_rise = None
    if (old_w := old.idle_power_w) and (new_w := new.idle_power_w):
        idle_rise = _idle_rise(old_w, new_w, is_shared)
        findings += _judge_idle(old_w.value, idle_rise, ratio, tolerance)
    if (old.net_energy_j is None) != (new.net_energy_j is None):
        findings.append(("inconclusive", "Only one of the results has an energy above idle."))
    if old.verified and not new.verified:
        findings.append(("inconclusive", "The new cipher is unverified."))
    verdict, reason = min(findings, key=lambda finding: WORST_FIRST.index(finding[0]))
    figures = {"old_j": before, "new_j": after, "ratio": ratio, "gross_ratio": gross}
    facts = {"energy": kind, "source": new.source, "idle_rise_w": idle_rise}
    return {"verdict": verdict, "reason": reason, **figures, **facts}


def _with_other_work(row: Row) -> Estimate | None:
    return row.energy_j and row.energy_j + (row.other_work_j or 0.0)


def _share_a_meter(old: Row, new: Row) -> bool:
    """Whether both were measured, and neither name nor accuracy shows that the meters differ."""
    gains = {row.energy_j.systematic.get("gain") for row in (old, new) if row.energy_j}
    return old.source == new.source != "modelled" and old.meter == new.meter and len(gains) == 1


def _share_a_model(old: Row, new: Row) -> bool:
    """Whether one model of one chip lies behind both, itself or through a virtual meter."""
    is_modelled = old.source == new.source != "measured" and old.model is not None
    return is_modelled and (old.target, old.clock_hz) == (new.target, new.clock_hz)


def _share_inputs(old: Row, new: Row) -> bool:
    """Whether two simulations took the same paths, so that the luck of their inputs cancels.

    Inputs are seeded alike. A change that sends them down other paths moves their spread.
    """
    if not (old.source == "modelled" and old.cycles_spread and new.cycles_spread):
        return False
    return abs(new.cycles_spread / old.cycles_spread - 1) < _SAME_SPREAD


def _without_model_errors(row: Row, is_paired: bool) -> Row:
    """Return the row with only the errors of its counts and its meter, so that a gate is sharp."""
    figures = {name: getattr(row, name) for name in ("energy_j", "net_energy_j", "idle_power_w")}
    if is_paired:
        figures = {name: one and Estimate.of(one.value, 0.0) for name, one in figures.items()}
    return row.replace(
        **{
            name: figure.widened({term: 0 for term in figure.systematic if "." in term})
            for name, figure in figures.items()
            if figure
        }
    )


def _as_old(figure: Estimate, shares_meter: bool) -> Estimate:
    """Rename the errors that the new result does not share, so that they do not cancel."""
    terms = {
        name if "." in name or (shares_meter and name in _OF_THE_METER) else f"old {name}": size
        for name, size in figure.systematic.items()
    }
    return figure.replace(systematic=terms)


def _ratio(before: Estimate | None, after: Estimate | None, shares_meter: bool) -> Estimate | None:
    if not (before and after) or min(before.value, after.value) <= 0 or (before.low or 1) <= 0:
        return None
    return None if before.open_side and after.open_side else after / _as_old(before, shares_meter)


def _idle_rise(before: Estimate, after: Estimate, shares_meter: bool) -> Estimate:
    if shares_meter:  # one meter has one offset, though its allowance follows the peak
        before, after = before.widened({"offset": 0}), after.widened({"offset": 0})
    return after - _as_old(before, shares_meter)


def _judge_idle(
    old_w: float, rise: Estimate, ratio: Estimate | None, tolerance: float
) -> list[tuple[Verdict, str]]:
    """Return a finding only for a change that noise cannot explain."""
    margin_w = _IDLE_MARGIN * (rise.value - rise.low) if rise.low is not None else 0
    powers = f"from {format_quantity(old_w, 'W')} to {format_quantity(old_w + rise.value, 'W')}"
    if rise.value - margin_w > tolerance * abs(old_w):
        return [("fail", f"Idle rose {powers}.")]
    # A bypass scales idle and work alike, so it may hide any work that fell less than idle did.
    has_fallen = old_w > 0 and rise.value + margin_w < -_BYPASS_FALL * old_w
    least = (1 - _BYPASS_SLACK) * (1 + rise.value / old_w) if has_fallen else math.inf
    if ratio and least < ratio.value < 1 - tolerance:
        cause = f"Idle fell {powers}, along with the work. Check that all current passes the meter."
        return [("inconclusive", cause)]
    return []
