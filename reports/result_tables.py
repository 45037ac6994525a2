"""The tables of a result: the ranking, size fits, settling and figures of merit."""

from collections.abc import Iterable, Iterator

from joulebyte.core import cells
from joulebyte.core.cases import Cases, grouped, phases_of, told_apart
from joulebyte.core.cells import Cell
from joulebyte.core.estimate import Estimate
from joulebyte.core.identity import Setting, Variant
from joulebyte.core.result import Crossover, Merit, Result, Row, SizeFit
from joulebyte.core.text_table import Line, TextTable, make_table
from joulebyte.core.units import format_quantity
from joulebyte.reports.warnings import assumptions

BOUNDARIES = {
    "chip": "the chip's rail",
    "board": "the board's input",
    "package": "the CPU package",
    "unknown": "an unknown boundary",
}
ENERGIES = {"net": "above idle", "gross": "gross", None: ""}
_INDENT = "· "
_GROSS, _NET = ("per byte", "per call"), ("above idle per byte", "above idle per call")
_DETAILS = (
    *("sent", "received", "speed-up", "flash", "RAM", "cycles", "rate", "peak memory"),
    *("idle", "charge", "windows"),
)


def ram_bytes(row: Row) -> int | None:
    """Return the static RAM plus the peaks of stack and heap."""
    if row.ram_bytes is None:
        return None
    return row.ram_bytes + (row.stack_bytes or 0) + (row.heap_bytes or 0)


def place(result: Result, target: str) -> str:
    """Return a target's name, with the name of the board that the user gave for it."""
    alias = result.provenance.get("aliases", {}).get(target)
    return f"{target} ({alias})" if alias else target


def by_setting(rows: Iterable[Row], cases: Cases) -> dict[str, list[Row]]:
    """Group rows by setting, under a title that names it."""
    groups = grouped(rows, cases.setting)
    return {title: groups[setting] for setting, title in told_apart(groups, _title).items()}


def by_task(rows: Iterable[Row]) -> list[list[Row]]:
    """Group the rows of one setting by task: the smallest task first, and its cheapest row."""

    def cost(row: Row) -> float:
        return float(row.net_energy_j or row.energy_j or row.power_w or row.time_s or 0)

    groups = [sorted(group, key=cost) for group in grouped(rows, lambda row: row.task).values()]
    for group in groups:
        if all(row.rank for row in group):
            group.sort(key=lambda row: row.rank or 0)
    return sorted(groups, key=lambda group: (group[0].bytes or 0, group[0].task.ad_bytes))


def ranking_tables(result: Result) -> Iterator[TextTable]:
    cases = Cases(result.rows)
    for title, rows in by_setting(result.rows, cases).items():
        phases = phases_of(rows)
        inner = {id(row) for within in phases.values() for row in within}
        sections = (
            [line for row in group for line in _lines_with_phases(row, cases, phases)]
            for group in by_task(row for row in rows if id(row) not in inner)
        )
        notes = [*_notes(rows), *assumptions(result.notes, rows)]
        if target := rows[0].target:
            title = title.replace(target, place(result, target), 1)
        spare = _spare_columns(rows)
        yield make_table(title, *sections, notes=notes, source=rows[0].source, spare=spare)


def fit_tables(result: Result) -> list[TextTable]:
    def line(fit: SizeFit) -> Line:
        return {
            "case": fit.label,
            "target": fit.target or "",
            "": (fit.variant or Variant(fit.label)).stated(fit.operation) or "",
            "set-up": cells.with_interval(fit.setup_j, "J"),
            "per byte": cells.with_interval(fit.per_byte_j, "J/B"),
            "per AD byte": cells.with_interval(fit.per_ad_byte_j, "J/B"),
            "energy": ENERGIES[fit.energy],
            "source": fit.source,
        }

    fits, notes = result.fits, list(map(_crossover_note, result.crossovers))
    source = "measured" if all(fit.source == "measured" for fit in fits) else None
    title = "Set-up cost and cost per byte"
    table = make_table(title, map(line, fits), notes=notes, source=source, spare=["energy"])
    return [table] if fits else []


def settling_tables(result: Result) -> list[TextTable]:
    cases, counts = Cases(result.rows), sorted({n for row in result.rows for n in row.settling})

    def cell(energy: Estimate | None) -> cells.Number:
        repeats_alone = energy and Estimate.of(energy.value, energy.random, energy.dof)
        return cells.with_interval(repeats_alone, "J")

    def line(row: Row) -> Line:
        return {
            "case": cases.name(row),
            **{f"{n} windows": cell(row.settling.get(n)) for n in counts},
            "all": cell(row.energy_j),
            "source": row.source or "",
        }

    lines = [line(row) for row in result.rows if row.settling]
    title = "Energy per call as repeats grow, with the random part of its interval"
    return [make_table(title, lines)] if lines else []


def merit_tables(result: Result) -> list[TextTable]:
    def lines(merit: Merit) -> Iterator[Line]:
        for entry in merit.best:
            best = entry.label + cases.tag(entry)
            yield {
                "cipher": merit.cipher,
                "merit": cells.Number(f"{merit.figure:.2f}", value=merit.figure)
                if merit.figure
                else cells.UNKNOWN,
                "target": entry.target,
                "best": "" if best == merit.cipher else best,
                "code": cells.count(entry.code_bytes),
                "RAM": cells.count(entry.ram_bytes),
                "cycles": cells.count(entry.cycles),
            }

    cases = Cases(result.rows)
    title = "Figure of merit, lower being better; RAM holds the data, the IV and the keys too"
    return [make_table(title, *map(lines, result.merits))] if result.merits else []


def _title(setting: Setting) -> str:
    where = setting.target or setting.meter or "Recording"
    if setting.clock_hz:
        where += f" at {format_quantity(setting.clock_hz, 'Hz')}"
    if setting.supply_v and setting.target:
        where += f" and {setting.supply_v:.3g} V"
    if setting.source is None:
        return f"{where}: no figure of energy"
    return f"{where}: {setting.source}, at {BOUNDARIES[setting.boundary]}"


def _lines_with_phases(
    row: Row, cases: Cases, phases: dict[int, list[Row]], depth: int = 0
) -> Iterator[Line]:
    """Yield the row's line, and below it those of its phases, indented."""
    line = _ranking_line(row, cases)
    yield {**line, "#": "", "case": _INDENT * depth + row.label, "idle": ""} if depth else line
    for phase in phases[id(row)]:
        yield from _lines_with_phases(phase, cases, phases, depth + 1)


def _ranking_line(row: Row, cases: Cases) -> Line:
    time_s, memory = row.time_s, row.peak_memory_bytes
    rate = row.bytes / time_s.value if row.bytes and time_s and time_s.value > 0 else None
    return {
        "#": cells.count(row.rank),
        "case": cases.short_name(row),
        "": row.task.operation or "",
        "bytes": cells.count(row.bytes),
        "AD": cells.count(row.ad_bytes or None),
        **_energies(row),
        "share": cells.share(row.share),
        "power": cells.with_interval(row.power_w, "W"),
        "above idle": cells.with_interval(row.net_power_w, "W"),
        "ratio": cells.ratio(row.net_ratio or row.ratio),
        "speed-up": cells.Number(f"{row.speedup:.2f}×", value=row.speedup) if row.speedup else "",
        "time": cells.quantity(time_s, "s") if row.energy_j else cells.with_interval(time_s, "s"),
        "rate": cells.quantity(rate, "B/s") if rate else "",
        "cycles": cells.count(row.cycles),
        "flash": cells.count(row.code_bytes),
        "RAM": cells.count(ram_bytes(row)),
        "peak memory": cells.quantity(memory, "B") if memory else "",
        "charge": "" if row.cycles else cells.quantity(row.charge_c, "C"),
        "idle": "" if row.cycles else cells.quantity(row.idle_power_w, "W"),
        "windows": "" if row.cycles else cells.count(row.windows),
        "source": (row.source or "") + (", unverified" if row.cipher and not row.verified else ""),
    }


def _energies(row: Row) -> Line:
    """Return the energies per byte and per call. The first that is known shows the interval."""

    def pair(per_byte: Estimate | None, per_call: Estimate | None) -> tuple[Cell, Cell]:
        show = cells.quantity if per_byte else cells.with_interval
        return cells.with_interval(per_byte, "J/B"), show(per_call, "J")

    line = dict(zip(_GROSS, pair(row.energy_per_byte_j, row.energy_j), strict=True))
    if has_net(row):
        line |= zip(_NET, pair(row.net_energy_per_byte_j, row.net_energy_j), strict=True)
    return line


def has_net(row: Row) -> bool:
    """Whether the energy above idle says more than the gross. A model's idle is all but zero."""
    return bool(row.net_energy_j) and row.source != "modelled"


def _spare_columns(rows: list[Row]) -> list[str]:
    """Return the columns that may give way. Those that the rank follows from never do."""
    energies = [row for row in rows if row.energy_j]
    first, second = (_NET, _GROSS) if all(map(has_net, energies)) else (_GROSS, _NET)
    per_call = first[1:] if all(row.energy_per_byte_j for row in energies) else ()
    return [*per_call, *(["time"] if energies else []), *second, *_DETAILS]


def _crossover_note(crossover: Crossover) -> str:
    where = ", ".join(filter(None, (crossover.target, crossover.operation, crossover.source)))
    if crossover.extrapolated:
        where += ", beyond the sizes run"
    cheaper, dearer = crossover.cheaper_below, crossover.cheaper_above
    size = crossover.bytes
    span = f"; between {max(size.low or 0, 0):,.0f} and {size.high:,.0f}" if size.high else ""
    return f"{cheaper} costs less than {dearer} below {size.value:,.0f} bytes ({where}{span})."


def listed(rows: Iterable[Row], field: str, separator: str = "; ") -> str:
    """Join the distinct values that the rows have in a field of text."""
    return separator.join(dict.fromkeys(value for row in rows if (value := getattr(row, field))))


def _notes(rows: list[Row]) -> Iterator[str]:
    built = dict.fromkeys(
        row.implementation if row.library else f"{row.label} is {row.implementation}"
        for row in rows
        if row.implementation
    )
    facts = {
        "Implementations": ", ".join(built),
        "Compiler": listed(rows, "compiler"),
        "Model": listed(rows, "model"),
        "Meter": listed(rows, "meter") if rows[0].target else "",
        "Idle": listed(rows, "idle_kind"),
        "Largest uncertainty": listed(rows, "largest_uncertainty"),
    }
    if any(facts.values()):
        yield " ".join(f"{name}: {text}." for name, text in facts.items() if text)
    if any(row.energy_j and row.energy_j.has_interval for row in rows):
        yield "± is a 95% interval. Rows that cannot be told apart share a rank."
    if any(row.within for row in rows):
        yield "A phase's figures are for one call of it. Its share is of the row that it lies in."
    outer = [row for row in rows if not row.within]
    if len(outer) > 1 and any(row.energy_j and not row.rank for row in outer):
        yield "A row with no interval has no rank."
