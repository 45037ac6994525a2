"""Gathers the columns of a table of samples into signals."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from joulebyte.core.clock import Clock
from joulebyte.core.columns import Floats, LazyColumn
from joulebyte.core.trace import LOGIC, Signal
from joulebyte.instruments.screening.extent import NO_EXTENT, BoundedSpool
from joulebyte.instruments.table.layout import Content, Field, TableLayout
from joulebyte.instruments.table.rows import Block

_PINS = re.compile(r"D0\s*-\s*D7", re.IGNORECASE)
# Columns of 0 and 1 that tell of the meter or the battery, and mark no work.
_STATUS = re.compile(
    r"(math )?(overflow|ovf)|cnvr|ready|alert|valid|error|(is )?(charging|plugged( in)?)"
)
# Columns of ON and OFF that tell of a smart plug's relay.
_RELAY = re.compile(r"(\w+ )?status|(relay|switch|plug|outlet|power)( state)?")
_HIGH, _LOW = ("true", "high", "on", "h"), ("false", "low", "off", "l")
_LEVELS = dict.fromkeys(_HIGH, 1.0) | dict.fromkeys(_LOW, 0.0)


class Channel:
    """A column of numbers. One with no unit and only 0 and 1 is a logic level."""

    def __init__(self, field: Field) -> None:
        self.field, self.values = field, BoundedSpool()
        self._is_logic = field.unit is None and not _STATUS.fullmatch(field.title)

    def add(self, block: Block) -> None:
        values = self._decode(block)
        self.values.append(values)
        if self._is_logic and (values.dtype != np.uint8 or self.values.extent[1] > 1):
            self._is_logic = bool(((values == 0) | (values == 1) | (values != values)).all())

    def _decode(self, block: Block) -> Floats:
        return block.values[self.field.index]

    def signals(self, clock: Clock) -> list[Signal]:
        unit = self.field.unit.base if self.field.unit else LOGIC if self._is_logic else None
        if self.values.extent == NO_EXTENT:
            return []
        values = self.values.as_stored() if unit == LOGIC else self.values
        return [Signal(self.field.name, unit, values, clock, is_thread_safe=True)]


class _Words(Channel):
    """A logic level in words, such as TRUE and FALSE."""

    def __init__(self, field: Field, first_word: str) -> None:
        super().__init__(field)
        self._is_logic &= not (first_word in ("on", "off") and _RELAY.fullmatch(field.title))

    def _decode(self, block: Block) -> Floats:
        words = block.texts[self.field.index].str.strip_chars().str.to_lowercase()
        return words.replace_strict(_LEVELS, default=None, return_dtype=pl.Float64).to_numpy()


class _Pin(Channel):
    """One of Nordic's pins. X is a sample in which it changed, and so ends on the other level."""

    _level = 0.0

    def _decode(self, block: Block) -> Floats:
        cells = block.texts[self.field.index].fill_null("").str.strip_chars()
        levels = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
        for row in np.flatnonzero(cells.is_in(["X", "x"]).to_numpy()):
            levels[row] = (levels[row - 1] if row else self._level) != 1
        self._level = levels[-1]
        return levels


class _Pins(Channel):
    """Nordic's string of eight pins, D0 first. X is a sample in which the pin changed."""

    _levels = 0

    def _decode(self, block: Block) -> Floats:
        # A spreadsheet takes the string for a number, and drops its leading zeros.
        cells = block.texts[self.field.index].fill_null("").str.strip_chars()
        known = cells.str.contains("^[01Xx]{1,8}$").to_numpy()
        cells = cells.str.to_uppercase().str.pad_start(8, "0").str.reverse()
        ones, changing = (
            cells.str.replace_many(["1", "X"], digits).str.to_integer(base=2, strict=False)
            .fill_null(0).to_numpy(writable=True)
            for digits in (["1", "0"], ["0", "1"])
        )  # fmt: skip
        for row in np.flatnonzero(changing):
            ones[row] |= changing[row] & ~(ones[row - 1] if row else self._levels)
        self._levels = ones[-1]
        return np.where(known, ones, np.nan)

    def signals(self, clock: Clock) -> list[Signal]:
        def pin(bit: int) -> LazyColumn:
            return LazyColumn(len(self.values), lambda a, b: self.values[a:b] // 2**bit % 2)

        return [Signal(f"D{bit}", LOGIC, pin(bit), clock) for bit in range(8)]


def channel_for(field: Field, layout: TableLayout) -> Channel | None:
    """Return what gathers a column's values, or None if it holds no signal."""
    if _PINS.search(field.name):
        return _Pins(replace(field, content=Content.TEXT))
    if field.content is Content.NUMBER:
        return Channel(field)
    if re.fullmatch(r"D[0-7]", field.name):
        return _Pin(field)
    word = layout.first_cell(field).lower()
    return _Words(field, word) if word in _LEVELS else None
