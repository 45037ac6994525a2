"""Makes an activity of each row of a result that a load names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from joulebyte.configs.power_sources import Scenario
from joulebyte.configs.product import Load
from joulebyte.core.cases import Cases, matching, phases_of
from joulebyte.core.errors import unknown_name
from joulebyte.core.result import Row
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.core.window import UNMARKED_LABEL
from joulebyte.models.battery.activity import Activity, Pulse
from joulebyte.models.battery.loads import pulses, traffic
from joulebyte.models.battery.loads.sources import Sources

Phases = Mapping[int, Sequence[Row]]  # by the `id` of the row that they lie in


def of_rows(
    table: Load, rows: Sequence[Row], scenario: Scenario | None, period_s: float, sources: Sources
) -> list[Activity]:
    """Return an activity for each row that the table names, or for each that is no phase.

    `scenario` is the one whose whole sessions the rows are, if any.
    """
    cases, phases = Cases(rows), phases_of(rows)
    chosen = matching(rows, table.row) if table.row else [row for row in rows if not row.within]
    if not chosen:
        raise unknown_name("row", table.row or "", map(cases.name, rows))
    is_unique = len({row.label for row in chosen}) == len(chosen)
    labels = dict.fromkeys(row.label for row in rows)
    for label in table.crypto:
        if label not in labels:
            raise unknown_name("phase", label, labels)
    crypto = table.crypto or [label for label in table.usual_crypto if label in labels]

    def activity(row: Row, name: str) -> Activity:
        try:
            work = _work(pulses.of_row(name, row, table.volts), row, phases, crypto)
        except pulses.NoEnergyError as error:
            return Activity(row.label, period_s, rows=[row], refusal=error)
        messages = traffic.messages_of(row, scenario)
        return Activity(
            label=row.label,
            period_s=period_s,
            work=[replace(pulse, count=table.count) for pulse in work],
            messages=[replace(one, count=table.count) for one in messages],
            handshake=traffic.handshake_of(row, scenario),
            rows=[row],
            warnings=list(_notes(row)),
        )

    def with_null(row: Row) -> Activity:
        name = table.name or _share_name(row)
        null_row = _null_beside(row, rows, sources)
        null = activity(null_row, name) if null_row else None
        return replace(
            activity(row, name),
            label=row.label if is_unique else cases.name(row),
            null=null if null and not null.refusal else None,
            code=(row.variant, cases.setting(row)),
            contest=(row.task, row.target),
        )

    return list(map(with_null, chosen))


def _share_name(row: Row) -> str:
    """Return "crypto" for a cipher's row, so that ciphers share a column; or else its label."""
    return "crypto" if row.cipher else row.label


def _null_beside(row: Row, rows: Sequence[Row], sources: Sources) -> Row | None:
    """Return the null cipher's row for the same task and setting: the run's, or a modelled one."""
    if not pulses.is_crypto(row):
        return None

    def among(others: Sequence[Row]) -> Row | None:
        cases = Cases([row, *others])
        alike = [
            other
            for other in others
            if "null" in (other.cipher, other.label)
            and (other.task, cases.setting(other)) == (row.task, cases.setting(row))
        ]
        return min(alike, key=lambda other: other.compiler != row.compiler, default=None)

    if (null := among(rows)) or row.source != "modelled":
        return null
    tasks = [other.task for other in rows if other.operation in ("encrypt", "decrypt")]
    if row.task not in tasks:
        return None
    sizes, ad_sizes = sorted({t.bytes or 0 for t in tasks}), sorted({t.ad_bytes for t in tasks})
    return among(sources.simulate_beside(row, ["null"], bytes=sizes, ad_bytes=ad_sizes))


def _work(whole: Pulse, row: Row, phases: Phases, crypto: Sequence[str]) -> list[Pulse]:
    """Return a pulse for each of the row's innermost phases, or the whole if it has none."""

    def is_crypto(phase: Row) -> bool:
        return phase.label in crypto if crypto else pulses.is_crypto(phase)

    def innermost(outer: Row, share: float) -> Iterator[tuple[Row, str, float]]:
        """Yield each with its name and its share of `row`. The cipher's phase stays whole."""
        for phase in phases.get(id(outer), ()):
            if phase.share and (own := share * phase.share.value) > 0:
                inner = [] if is_crypto(phase) else list(innermost(phase, own))
                # What a phase's own phases leave of it is still that phase's work.
                is_rest = phase.label == UNMARKED_LABEL and outer is not row
                yield from inner or [(phase, outer.label if is_rest else phase.label, own)]

    if is_crypto(row) or not (parts := list(innermost(row, 1.0))):
        return [replace(whole, is_crypto=is_crypto(row))]
    total, calls = sum(share for *_, share in parts), row.calls or 1
    busy_s = sum(float(phase.time_s or 0) * (phase.calls or 1) / calls for phase, *_ in parts)
    # Phases that run at once have shared the charge, so they share the time too.
    squeeze = min(whole.time_s / busy_s, 1) if whole.time_s and busy_s else 1

    def part(phase: Row, name: str, share: float) -> Pulse:
        own, times = pulses.of_row(whole.name, phase, whole.volts), (phase.calls or 1) / calls
        charge_c = whole.charge_c * (share / total)
        return replace(
            own,
            charge_c=charge_c,
            phase_c=own.charge_c * (charge_c.likely / own.charge_c.likely),
            time_s=own.time_s and own.time_s * times * squeeze,
            phase=name,
            calls=times,
            is_crypto=is_crypto(phase),
        )

    return [part(*one) for one in parts]


def _notes(row: Row) -> Iterator[ResultWarning]:
    if row.other_work_j:
        cause = f"The other work beside {row.label} counts only at the low end of the range."
        yield WarningCode.ASSUMED.warn(cause)
