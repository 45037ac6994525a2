"""Parquet and NumPy's NPZ. Column names are interpreted like a CSV's headings."""

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from joulebyte.core.clock import RegularClock
from joulebyte.core.columns import Column, LazyColumn, Numbers, Spool, scaled
from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.trace import CHUNK_SIZE, LOGIC, Signal, Trace
from joulebyte.instruments.archive import member_blocks, member_names
from joulebyte.instruments.devices.naming import TableSurvey, free_fields
from joulebyte.instruments.source import Source
from joulebyte.instruments.table.headings import headings_of
from joulebyte.instruments.table.layout import Content, Field, TableLayout, stretches_of
from joulebyte.instruments.table.rows import Block
from joulebyte.instruments.table.samples import devices_of, read_samples, with_given_units
from joulebyte.instruments.table.titles import split_title
from joulebyte.instruments.table.unit_columns import with_unit_columns
from joulebyte.instruments.timing.time_base import TimeBase, find_time_base
from joulebyte.instruments.timing.timeline import Timeline, Timing

OPTIONS = ("time", "rate", "unit")
_SAMPLED_ROWS = 60
_BATCH_ROWS = 1 << 20
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def recognises(source: Source) -> bool:
    return source.head.startswith(b"PAR1") or any(n.endswith(".npy") for n in member_names(source))


def read(source: Source, options: FileOptions) -> Trace:
    is_parquet = source.head.startswith(b"PAR1")
    columns, origin_s = _parquet(source) if is_parquet else (_npz(source), None)
    layout = with_given_units(with_unit_columns(_layout_of(columns)), options)
    has_units = any(field.unit_index is not None for field in layout.fields)
    if has_units or _has_devices(source.path, columns, layout, options):
        # Such rows are no plain columns, and only the reader of text sorts them.
        trace = read_samples(source.rewritten(_lines(columns)), layout, options, is_known=False)
    else:
        numbers = {name: column for name, column in columns.items() if not _is_text(column)}
        trace = trace_of_columns(source.path, numbers, options)
    return replace(trace, origin_s=origin_s)


def _has_devices(
    path: Path, columns: Mapping[str, Column], layout: TableLayout, options: FileOptions
) -> bool:
    if devices_of(path, layout, options):
        return True
    time = find_time_base(path, layout, options)
    free = free_fields(layout, time.fields)
    survey, count = TableSurvey(layout, time, free), max(map(len, columns.values()), default=0)
    words = {f.name: columns[f.name] for f in free if f.content is Content.TEXT}
    numbers = [field for field in layout.fields if field.content is Content.NUMBER]
    for first in range(0, count if free else 0, CHUNK_SIZE):
        part = slice(first, min(first + CHUNK_SIZE, count))
        values = {
            f.index: np.multiply(columns[f.name][part], f.unit.scale if f.unit else 1, dtype=float)
            for f in numbers
        }
        texts = {layout.field(cells.name).index: cells for cells in _cells(words, part)}
        survey.add(Block(np.arange(part.start, part.stop), values, texts))
    return bool(survey.findings())


def _is_text(column: Column) -> bool:
    return column[:1].dtype.kind in "OSU"


def _layout_of(columns: Mapping[str, Column]) -> TableLayout:
    """Return the layout that the columns would have as a CSV with no row of headings."""
    fields = [
        Field(k, name, *split_title(name), Content.TEXT if _is_text(column) else Content.NUMBER)
        for k, (name, column) in enumerate(columns.items())
    ]
    parts = stretches_of(0, max(map(len, columns.values()), default=0))
    excerpts = [list(map(list, _cells(columns, part).fill_null("").rows())) for part in parts]
    rows, headings = excerpts[0][:_SAMPLED_ROWS], headings_of(list(columns))
    return TableLayout(",", ".", fields, [], rows, 0, headings, excerpts)


def _cells(columns: Mapping[str, Column], part: slice) -> pl.DataFrame:
    """Return some rows as text, in which whole numbers have no point."""
    cells = []
    for name, column in columns.items():
        if _is_text(column):
            values = column[part]
            words = pl.Series(
                name,
                np.char.decode(values, "latin-1") if values.dtype.kind == "S" else values,
                pl.String,
            )
            cells.append(words.str.replace_all(r'[\n\r,"]|^[#%/;]+', " ").str.strip_chars())
        else:
            numbers = pl.Series(name, np.asarray(column[part], float))
            cells.append(numbers.cast(pl.String).str.strip_suffix(".0"))
    return pl.DataFrame(cells)


def _lines(columns: Mapping[str, Column]) -> Iterator[str]:
    """Yield the rows as those of a CSV, many at a time."""
    for first in range(0, max(map(len, columns.values())), CHUNK_SIZE):
        cells = _cells(columns, slice(first, first + CHUNK_SIZE))
        yield cells.write_csv(include_header=False, quote_style="never").removesuffix("\n")


def trace_of_columns(path: Path, columns: Mapping[str, Column], options: FileOptions) -> Trace:
    """Return the trace in columns of numbers, of one length, which are keyed by their headings."""
    layout = with_given_units(_layout_of(columns), options)
    for name in options.unit:
        layout.field(name)  # refuses one that names nothing
    time = find_time_base(path, layout, options)

    def in_si(field: Field) -> Column:
        return scaled(columns[field.name], field.unit.scale if field.unit else 1)

    units = {f: f.unit.base if f.unit else _logic_or_none(in_si(f)) for f in time.beside(layout)}
    timing = Timing(RegularClock(0.0, time.period_s))
    if time.field:
        timeline = _timeline(path, time, {field.index: in_si(field) for field in time.fields})
        timing = timeline.timing(is_sampled=set(units.values()) != {LOGIC})
    signals = tuple(
        Signal(field.name, unit, timing.arranged(in_si(field)), timing.clock)
        for field, unit in units.items()
    )
    return Trace(
        signals,
        sessions=timing.sessions,
        warnings=(*time.warnings, *timing.warnings),
        is_timed=not time.period_s,
    )


def _timeline(path: Path, time: TimeBase, columns: dict[int, Column]) -> Timeline:
    assert time.field
    timeline, count = Timeline(path, time.field, "row"), len(columns[time.field.index])
    if not count:
        raise InputError(f"{path} holds no samples. Save the recording again.")
    for first in range(0, count, CHUNK_SIZE):
        parts = {k: np.asarray(c[first : first + CHUNK_SIZE], float) for k, c in columns.items()}
        times_s = time.times_s(parts)
        if not np.isfinite(times_s).all():
            raise InputError(f"{path}: {time.field.name} has holes. Leave those rows out.")
        timeline.append(times_s, first + 1 + np.arange(len(times_s)))
    return timeline


def _parquet(source: Source) -> tuple[Mapping[str, Column], float | None]:
    origin_ns, columns, spools = None, dict[str, Column](), dict[str, Spool]()

    def words(name: str, first: int, stop: int) -> Numbers:
        with source.parsing("Parquet", *_POLARS_ERRORS), _without_stderr():
            part = table.select(pl.nth(names.index(name)).cast(pl.String)).slice(
                first, stop - first
            )
            return part.collect().to_series().fill_null("").to_numpy()

    with source.parsing("Parquet", *_POLARS_ERRORS), _without_stderr():
        table = pl.scan_parquet(source.plain, glob=False)
        count, names = table.select(pl.len()).collect().item(), table.collect_schema().names()
        for first in range(0, count, _BATCH_ROWS):
            for column in table.slice(first, _BATCH_ROWS).collect():
                if column.dtype == pl.Datetime:
                    nanoseconds = column.dt.epoch("ns")
                    origin_ns = nanoseconds[0] if origin_ns is None else origin_ns
                    column = ((nanoseconds - origin_ns) / 1e9).alias(f"{column.name} (s)")
                if column.dtype.is_numeric() or column.dtype == pl.Boolean:
                    columns[column.name] = spool = spools.setdefault(column.name, Spool())
                    spool.append(column.cast(pl.Float64).to_numpy())
                elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
                    columns[column.name] = LazyColumn(count, partial(words, column.name))
    return columns, None if origin_ns is None else origin_ns / 1e9


@contextmanager
def _without_stderr() -> Iterator[None]:
    """Hide the backtrace that polars prints when a damaged file makes it panic."""
    with os.fdopen(os.dup(2)) as kept, open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


def _npz(source: Source) -> Mapping[str, Column]:
    """Return the longest one-dimensional arrays. Nothing is unpickled."""
    columns = {}
    for name in (name for name in member_names(source) if name.endswith(".npy")):
        blocks, npy = member_blocks(source, name), np.lib.format
        first = io.BytesIO(next(blocks, b""))
        with source.parsing("NPZ", ValueError):
            is_old = npy.read_magic(first) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
            shape, _, dtype = read_header(first)
        if len(shape) == 1 and dtype.kind in "biufSU" and dtype.itemsize:
            data = chain([first.read()], blocks)
            columns[name.removesuffix(".npy")] = source.unpacked(data, dtype)
    longest = max((len(c) for c in columns.values() if not _is_text(c)), default=0)
    return {name: column for name, column in columns.items() if len(column) == longest > 0}


def _logic_or_none(values: Column) -> str | None:
    parts = (values[start : start + CHUNK_SIZE] for start in range(0, len(values), CHUNK_SIZE))
    return LOGIC if all(((p == 0) | (p == 1) | (p != p)).all() for p in parts) else None
