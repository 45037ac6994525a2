"""Readings that were typed from a meter's display: a label, and a power or a current."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.text import original_cell
from joulebyte.core.units import is_quantity, parse_quantity, parse_unit
from joulebyte.core.warnings import ResultWarning
from joulebyte.core.window import Case, SpotReading
from joulebyte.instruments.table.layout import Content, Field, is_comment, split_line
from joulebyte.instruments.table.numbers import is_missing
from joulebyte.instruments.table.rows import RowReader
from joulebyte.instruments.table.typed import one_spelling, open_typed, operation_in

_QUANTITIES = {"W": "power", "A": "current", "V": "voltage", "s": "time"}
_COUNTS = {"bytes": "bytes", "bytes per call": "bytes", "calls": "calls", "iterations": "calls"}
_TITLES = _COUNTS | {"operation": "operation"}


def read_display_readings(
    path: Path, options: FileOptions
) -> tuple[list[SpotReading], list[ResultWarning]]:
    """Read a table of readings. Units may be in the headings or in the cells."""
    table = open_typed(path, options.decimal, options.sheet)
    source, layout = table.source, table.layout
    fields = _roles(path, [_with_unit(field, options, layout.first_row) for field in layout.fields])
    # Any other cell may be empty, as idle's time is.
    main = fields.get("current") or fields["power"]
    key = main if main.content is Content.NUMBER else fields.get("label")
    for number, line in islice(enumerate(source.lines(), 1), layout.skipped_lines, None):
        cell = "".join(split_line(line, layout.separator)[main.index : main.index + 1])
        if cell and is_missing(cell) and not is_comment(line):
            raise InputError(
                f"{path}, line {number}: {main.name} is {cell!r}. Fill it in, or remove the line."
            )
    reader = RowReader(source, layout, list(fields.values()), key=key)
    readings, spell = [], one_spelling()
    for block in reader:
        for row, line in enumerate(block.lines):
            cells, place = block.cells(row, fields), f"{path}, line {line}"
            numbers = {
                role: _number(cells[role], base, place, layout.decimal)
                for base, role in (*_QUANTITIES.items(), ("1", "bytes"), ("1", "calls"))
                if role in cells
            }
            label = spell(original_cell(str(cells.get("label", "call"))))
            operation = operation_in(str(cells.get("operation", "")))
            watts, amperes, volts, time_s = map(numbers.get, _QUANTITIES.values())
            if not label or (watts is None and amperes is None):
                raise InputError(f"{place}: a reading needs a label, and a power or a current.")
            size = numbers.get("bytes")
            case = Case(label, None if size is None else int(size), None, operation)
            calls = numbers.get("calls") or 1
            readings.append(SpotReading(case, watts, amperes, volts, time_s, calls))
    return readings, [*table.warnings, *reader.warnings]


def _with_unit(field: Field, options: FileOptions, first_row: list[str]) -> Field:
    units = {name.casefold(): unit for name, unit in options.unit.items()}
    cell = "".join(first_row[field.index : field.index + 1]).replace(",", ".")
    if given := units.get(field.name.casefold()):
        return replace(field, unit=parse_unit(given))
    if field.content is Content.TEXT and cell[:1].isdecimal():
        return replace(field, unit=parse_unit(cell.lstrip("0123456789. ")) or field.unit)
    return field


def _roles(path: Path, available: list[Field]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for field in available:
        role = _TITLES.get(field.title) or _QUANTITIES.get(field.unit.base if field.unit else "")
        if role is None and field.content is Content.TEXT:
            role = "label"
        if role in fields and role != "label":
            raise InputError(f"{path} has two columns of {role}. Put each reading on its own line.")
        if role and field.content is not Content.MOMENT:
            fields.setdefault(role, field)
    if not fields.keys() & {"label", "time"} or not fields.keys() & {"power", "current"}:
        raise InputError(f"{path} needs a label, and a column such as current_mA or power_W.")
    return fields


def _number(cell: str | float, base: str, place: str, decimal: str) -> float | None:
    if not isinstance(cell, str):
        return None if np.isnan(cell) else float(cell)
    text = cell.replace(",", ".") if decimal == "," or cell.count(",") == 1 else cell
    if text and base != "1" and is_quantity(text, "1"):
        raise InputError(f"{place}: {cell!r} has no unit, unlike the rest of its column. Add it.")
    return parse_quantity(text, base, place, zero=True) if text else None
