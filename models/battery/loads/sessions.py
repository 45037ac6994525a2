"""Makes an activity of a TLS session for each cipher: its records, handshake and messages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from joulebyte.configs.power_sources import Scenario
from joulebyte.configs.product import Load
from joulebyte.core.cases import Cases, grouped
from joulebyte.core.errors import InputError
from joulebyte.core.identity import Setting, Variant
from joulebyte.core.result import Result, Row
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.models.battery.activity import Activity, Message, Pulse
from joulebyte.models.battery.loads import pulses
from joulebyte.models.battery.loads.sizes import pulse_at
from joulebyte.models.battery.loads.sources import Sources
from joulebyte.models.battery.loads.traffic import handshake_messages
from joulebyte.models.battery.span import Span

_RECORD_HEADER, _EXPLICIT_NONCE = 5, 8  # bytes, in TLS 1.2 (RFC 5246 and RFC 5288)
_KEY_EXCHANGES = 2  # a key pair, and the shared secret
PAPERS_TARGET = "rp2040"
_SMALL_SIZES = 64, 256  # from which a chip that cannot hold a record is extrapolated


def modelled(scenario: Scenario, table: Load, sources: Sources) -> Result:
    """Return the model's rows for every record of the scenario."""
    exchange = ["x25519"] if scenario.handshake == "full" else []
    return sources.simulate(
        [*(table.cipher or ["all-aead"]), "null", *exchange],
        target=table.target or PAPERS_TARGET,
        clock=table.clock,
        bytes=_sizes(scenario),
        ad_bytes=scenario.ad_bytes,
    )


def of_scenario(
    scenario: Scenario, table: Load, rows: Sequence[Row], period_s: float, sources: Sources
) -> list[Activity]:
    """Return one session for each variant and setting."""

    def code(row: Row) -> tuple[Variant, Setting]:
        label = row.label if row.task.operation else "cipher"  # rows labelled encrypt and decrypt
        return replace(row.variant, label=label), cases.setting(row)

    def session(label: str, group: list[Row]) -> Activity:
        exchange = _exchange(group[0], rows, sources) if scenario.handshake == "full" else None
        try:
            made = _session(scenario, table, _completed(scenario, group, sources), exchange)
        except pulses.NoEnergyError as error:
            made = Activity(label, period_s, refusal=error)
        return replace(made, label=label, period_s=period_s, rows=group, code=code(group[0]))

    cases = Cases(rows)
    usable = (r for r in rows if r.operation in ("encrypt", "decrypt") and r.bytes is not None)
    if not (groups := grouped(usable, code)):
        raise InputError(
            "A scenario needs rows that encrypt, with their --bytes. For a library's sessions, "
            f"run `measure --scenario {scenario.name}`."
        )
    has_places = len({(variant.library, setting.target) for variant, setting in groups}) > 1
    sessions = []
    for (variant, setting), group in groups.items():
        places = filter(None, (variant.library, setting.target)) if has_places else ()
        label = " on ".join([variant.label + cases.tag(group[0]), *places])
        nulls = [g for (v, s), g in groups.items() if (v.label, s) == ("null", setting)]
        null = nulls[0] if nulls else _modelled_beside(scenario, group[0], "null", sources)
        bare = session(label, null) if null else None
        bare = bare if bare and not bare.refusal else None
        sessions.append(replace(session(label, group), null=bare))
    return sessions


def _sizes(scenario: Scenario) -> list[int]:
    return sorted({*_SMALL_SIZES, *(size for _, size, _ in scenario.records)})


def _modelled_beside(scenario: Scenario, row: Row, cipher: str, sources: Sources) -> list[Row]:
    """Return the cipher's rows for the scenario, if `row` is of the very same model."""
    if row.source != "modelled":
        return []
    sizes, ad_bytes = _sizes(scenario), scenario.ad_bytes
    rows = sources.simulate_beside(row, [cipher], bytes=sizes, ad_bytes=ad_bytes)
    return [r for r in rows if r.setting == row.setting and r.operation in ("encrypt", "decrypt")]


def _completed(scenario: Scenario, rows: list[Row], sources: Sources) -> list[Row]:
    """Return rows of every size that is needed, if the same build can be run again."""
    first, had = rows[0], {(row.operation, row.bytes, row.task.ad_bytes) for row in rows}
    if all((*record[:2], scenario.ad_bytes) in had for record in scenario.records):
        return rows
    again = _modelled_beside(scenario, first, first.cipher, sources) if first.cipher else []
    builds = {(row.variant, row.total_code_bytes) for row in again}
    built = first.variant, first.total_code_bytes or first.code_bytes  # all that older runs have
    return again if built in builds else rows


def _exchange(beside: Row, rows: Sequence[Row], sources: Sources) -> Row:
    """Return the key exchange of the same setting: the run's own, or else a modelled X25519."""
    cases = Cases(rows)
    own = [r for r in rows if (r.target, r.clock_hz) == (beside.target, beside.clock_hz)]
    if not any(row.operation == "keyexchange" for row in own):
        own = sources.simulate_beside(beside, ["x25519"])
    if not (exchanges := [row for row in own if row.operation == "keyexchange"]):
        raise InputError(
            f"A full handshake needs a key exchange, and {cases.name(beside)} has no chip to model "
            "it on. Measure x25519 in the same run, or run `measure --scenario`."
        )
    return min(exchanges, key=lambda r: (r.source != beside.source, r.compiler != beside.compiler))


def _session(scenario: Scenario, table: Load, rows: list[Row], exchange: Row | None) -> Activity:
    first, name = rows[0], table.name or "crypto"
    work, warnings = list[Pulse](), list[ResultWarning]()
    for operation, size, count in scenario.records:
        if not (alike := [row for row in rows if row.operation == operation]):
            cause = f"There is no row to {operation}, so it is assumed to cost as the other does."
            warnings.append(WarningCode.ASSUMED.warn(cause))
        # Associated data is taken to cost what the message does, where no row has this much of it.
        by_fit = sorted(alike or rows, key=lambda row: row.task.ad_bytes == scenario.ad_bytes)
        known = {
            (row.bytes or 0) + row.task.ad_bytes: pulses.of_row(name, row, table.volts)
            for row in by_fit
        }
        if size + scenario.ad_bytes not in known:
            cause = "Some records are estimated from other sizes, which widens the range."
            warnings.append(WarningCode.SIZE_EXTRAPOLATED.warn(cause))
        work.append(replace(pulse_at(known, size + scenario.ad_bytes), count=count, is_crypto=True))
    if exchange:
        pulse = pulses.of_row("handshake", exchange, table.volts)
        work.append(replace(pulse, count=_KEY_EXCHANGES, is_crypto=False))
    added = (first.tag_bytes or 0) + min(first.nonce_bytes or 0, _EXPLICIT_NONCE)
    return Activity(
        label=first.label,
        period_s=scenario.every,
        work=work,
        messages=list(_messages(scenario, added)),
        handshake=scenario.handshake,
        warnings=[*warnings, WarningCode.ASSUMED.warn(_scope(scenario))],
        contest=first.target,
    )


def _messages(scenario: Scenario, added: int) -> Iterator[Message]:
    yield from handshake_messages(scenario.handshake)
    for operation, length, count in scenario.records:
        yield Message(operation == "encrypt", Span.exact(_RECORD_HEADER + length), count, added)


def _scope(scenario: Scenario) -> str:
    if scenario.handshake == "full":
        return "The handshake's key exchange is included; its hashing and signatures are not."
    return f"A {scenario.handshake} handshake has no public-key work; its hashing is left out."
