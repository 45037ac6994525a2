"""Tells apart the rows of devices, or of quantities, that take turns in one table."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl

from joulebyte.core.columns import Floats
from joulebyte.instruments.devices.survey import MOST_DEVICES, NameSurvey, Sharing
from joulebyte.instruments.devices.turns import names_devices
from joulebyte.instruments.devices.vocabulary import DEVICE_TITLE, could_name_devices
from joulebyte.instruments.table.layout import Content, Field, TableLayout
from joulebyte.instruments.table.moments import MomentReader
from joulebyte.instruments.table.numbers import parse_numbers
from joulebyte.instruments.table.rows import Block
from joulebyte.instruments.table.unit_columns import VALUE_TITLE, unit_of
from joulebyte.instruments.timing.epochs import is_epoch
from joulebyte.instruments.timing.time_base import TimeBase

_QUANTITIES = {"A": "current", "V": "voltage", "W": "power", "J": "energy", "C": "charge"}
_Rows = Sequence[list[str]]


@dataclass(frozen=True)
class Devices:
    """`of` gives the device of each of a block's rows, from the columns `fields`."""

    of: Callable[[Block], pl.Series]
    fields: tuple[Field, ...] = ()


def devices_in(layout: TableLayout, time: Field | None = None) -> Devices | None:
    """Return the devices, if columns name them in turn or a column holds several quantities."""
    mixed = [f.unit_index for f in layout.fields if f.unit_index is not None and not f.unit]
    units = [layout.fields[index] for index in mixed]
    free = free_fields(layout, [time] if time else [])
    keys = [f for f in free for unit in units[:1] if _names_quantities(layout, f, unit)]
    # One column may name the hosts, and another the GPUs of each.
    while key := _next_key(layout, [f for f in free if f not in keys], keys, units, time):
        keys.append(key)
    if not keys and not units:
        return None
    keys.sort(key=lambda field: field.index)
    named = list(map(named_by, keys))

    def name_of(block: Block) -> pl.Series:
        parts = [devices.of(block) for devices in named]
        names = parts[0] if parts else pl.Series([""] * len(block.lines))
        for part in parts[1:]:
            names = names + " " + part
        for unit in units:
            names = _with_quantities(names, block.texts[unit.index])
        return names

    return Devices(name_of, (*(devices.fields[0] for devices in named), *units))


def named_by(field: Field, prefix: str = "") -> Devices:
    """Return the devices that a column names. Numbers follow its heading, or else `prefix`."""
    prefix = prefix or ("" if field.content is Content.TEXT else f"{field.name} ")
    return Devices(
        lambda block: prefix + block.texts[field.index].fill_null("").str.strip_chars(),
        (replace(field, content=Content.TEXT),),
    )


def divided(devices: Devices | None, field: Field) -> Devices:
    """Return the devices that one more column tells apart."""
    more = named_by(field)
    if devices is None:
        return more
    return Devices(lambda b: more.of(b) + " " + devices.of(b), (*more.fields, *devices.fields))


def free_fields(layout: TableLayout, used: Sequence[Field]) -> list[Field]:
    """Return the columns that could name devices, those of words first."""
    taken = {field.unit_index for field in layout.fields} | {field.index for field in used}
    free = [f for f in layout.fields if f.index not in taken and could_name_devices(f)]
    return sorted(free, key=lambda field: field.content is not Content.TEXT)


class TableSurvey:
    """Follows the columns `free` through all rows, for devices that sampled rows do not show."""

    def __init__(self, layout: TableLayout, time: TimeBase, free: Sequence[Field]) -> None:
        self._time, self._load = time, _load_field(layout)
        self._free, self._surveys = free, list[NameSurvey]()

    def add(self, block: Block) -> None:
        if not self._free or (self._surveys and not any(s.is_open for s in self._surveys)):
            return
        stamps = self._time.field
        times = self._time.times_s(block.values) if stamps else None
        if not self._surveys:
            is_moment = stamps is not None and stamps.content is Content.MOMENT
            is_dated = is_moment or (times is not None and is_epoch(times[0]))
            self._surveys = [NameSurvey(field, is_dated) for field in self._free]
        loads = block.values.get(self._load.index) if self._load else None
        loads = np.full(len(block.lines), np.nan) if loads is None else loads
        for survey in self._surveys:
            if survey.is_open:
                index = survey.field.index
                is_text = index in block.texts
                survey.add(
                    block.texts[index] if is_text else pl.Series(block.values[index]), times, loads
                )

    def findings(self) -> list[tuple[Field, Sharing]]:
        """Return the columns that name devices."""
        found = ((survey.field, survey.sharing()) for survey in self._surveys)
        return [(field, sharing) for field, sharing in found if sharing is not Sharing.ONE_LOAD]


def _next_key(
    layout: TableLayout,
    free: list[Field],
    keys: list[Field],
    units: list[Field],
    time: Field | None,
) -> Field | None:
    """Return a column that names devices among the rows that agree in `keys` and `units`."""
    for stretch in layout.stretches() if free else ():
        groups = defaultdict[tuple[str, ...], list[list[str]]](list)
        for row in stretch:
            quantities = (_quantity(_cell(row, unit)) for unit in units)
            groups[*(_cell(row, key) for key in keys), *quantities].append(row)
        for rows in groups.values():
            counts = {f: len({_cell(row, f) for row in rows}) for f in free}
            if time and 1 < len(rows) == len(stretch) and len({_cell(r, time) for r in rows}) == 1:
                # The table is one look at each device.
                titled = (f for f in free if DEVICE_TITLE.fullmatch(f.title))
                if key := next((f for f in titled if counts[f] == len(rows)), None):
                    return key
            varied = [f for f in free if 1 < counts[f] < len(rows)]
            timed, times = _timed(rows, time, layout.decimal) if varied else (rows, None)
            loads = _loads(timed, layout) if varied else np.empty(0)
            for field in varied:
                # A message has fewer cells than a row, and names nothing.
                named = np.array([bool(_cell(row, field)) for row in timed], bool)
                names = [_cell(row, field) for row in timed if _cell(row, field)]
                if names_devices(
                    field, names, None if times is None else times[named], loads[named]
                ):
                    return field
    return None


def _timed(rows: _Rows, time: Field | None, decimal: str) -> tuple[_Rows, Floats | None]:
    """Return the rows that have stamps, and those stamps in any unit."""
    if time is None:
        return rows, None
    cells = pl.Series([_cell(row, time) for row in rows], dtype=pl.String)
    if time.content is Content.MOMENT:
        times = MomentReader(time.unit).parse(cells)[0]
    else:
        times = parse_numbers(cells, decimal, time.unit)[0]
    known = np.isfinite(times)
    return [row for row, is_known in zip(rows, known, strict=True) if is_known], times[known]


def _loads(rows: _Rows, layout: TableLayout) -> Floats:
    """Return the readings of the column that is likeliest to be the load, or else NaN."""
    if field := _load_field(layout):
        cells = pl.Series([_cell(row, field) for row in rows], dtype=pl.String)
        return parse_numbers(cells, layout.decimal, field.unit)[0]
    return np.full(len(rows), np.nan)


def _load_field(layout: TableLayout) -> Field | None:
    """Return the column that is likeliest to be the load. Volts may lie across a shunt."""
    ranks = {"A": 0, "W": 0, None: 0, "J": 1, "V": 2}
    bases = {
        field: field.unit.base if field.unit else None
        for field in layout.fields
        if field.content is Content.NUMBER and (field.unit or VALUE_TITLE.fullmatch(field.title))
    }
    return min((f for f in bases if bases[f] in ranks), key=lambda f: ranks[bases[f]], default=None)


def _names_quantities(layout: TableLayout, field: Field, unit: Field) -> bool:
    """Return whether a column of words has several, and each goes with one quantity alone."""
    rows = (row for stretch in layout.stretches() for row in stretch if _cell(row, unit))
    pairs = {(_cell(row, field), _quantity(_cell(row, unit))) for row in rows}
    is_function = len({name for name, _ in pairs}) == len(pairs)
    return field.content is Content.TEXT and is_function and 1 < len(pairs) <= MOST_DEVICES


def _with_quantities(names: pl.Series, units: pl.Series) -> pl.Series:
    """Return the names, each with the word for its unit's quantity unless it has that already."""
    units = units.fill_null("")
    words = units.replace_strict({cell: _quantity(cell) for cell in units.unique()})
    name, word = pl.col("name"), pl.col("word")
    has_word = name.str.to_lowercase().str.contains(word, literal=True)
    whole = pl.when(has_word).then(name).otherwise(name + " " + word).str.strip_chars()
    return pl.DataFrame({"name": names, "word": words}).select(whole).to_series()


@lru_cache
def _quantity(cell: str) -> str:
    unit = unit_of(cell)
    return _QUANTITIES.get(unit.base, "") if unit else ""


def _cell(row: list[str], field: Field) -> str:
    return row[field.index] if field.index < len(row) else ""
