"""Parses blocks of rows that hold only numbers, several blocks at a time."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from joulebyte.core.columns import Floats
from joulebyte.core.read_ahead import map_in_threads
from joulebyte.instruments.table.layout import SPACES, Content, Field, TableLayout

_BLOCKS_AHEAD = 3  # tuned: enough that polars never waits for its next block
Columns = dict[int, Floats]


class PlainParser:
    """Is twice as fast as a parser that allows for text, and gives up for good when it fails."""

    def __init__(self, layout: TableLayout, fields: Sequence[Field]) -> None:
        self._layout, self._fields = layout, fields
        self._is_plain = (
            layout.separator != SPACES
            and len(layout.first_row) == len(layout.fields)
            and all(f.content is Content.NUMBER and f.unit_index is None for f in fields)
        )
        self._schema = {
            str(field.index): pl.UInt8 if cell in ("0", "1") and not field.unit else pl.Float64
            for field, cell in zip(layout.fields, layout.first_row, strict=False)
        }

    def parsed(self, texts: Iterable[bytes]) -> Iterator[tuple[bytes, Columns | None]]:
        """Yield each text with its columns, or with None if it needs another parser."""
        return map_in_threads(lambda text: (text, self._columns(text)), texts, _BLOCKS_AHEAD)

    def _columns(self, text: bytes) -> Columns | None:
        has_commas = self._layout.decimal == ","
        if not self._is_plain or not text.endswith(b"\n") or (has_commas and b"." in text):
            return None
        try:
            frame = pl.read_csv(
                text,
                has_header=False,
                separator=self._layout.separator,
                schema=self._schema,
                decimal_comma=has_commas,
                quote_char=None,
            )
        except pl.exceptions.PolarsError:
            self._is_plain = False
            return None
        return finite_columns(frame, self._fields)


def finite_columns(frame: pl.DataFrame, fields: Iterable[Field]) -> Columns | None:
    """Return these columns of numbers in SI units, or None if any cell has no finite value."""
    columns = {}
    for field in fields:
        numbers = frame[str(field.index)].to_numpy()
        if numbers.dtype != np.uint8 and not np.isfinite(numbers).all():
            return None
        scale = field.unit.scale if field.unit else 1
        columns[field.index] = numbers if scale == 1 else numbers * float(scale)
    return columns
