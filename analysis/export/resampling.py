"""Cuts or resamples an export table, without changing its energy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from joulebyte.core.columns import Floats, Numbers, runs
from joulebyte.core.errors import InputError
from joulebyte.core.export_table import CURRENT, POWER, VOLTAGE, ExportTable, Rows
from joulebyte.core.trace import CHUNK_SIZE, LOGIC

MOST_ROWS = 4_000_000_000
# Tuned: short runs of rows between long steps would pass for rows that a host stamped in bunches.
_MOST_EMPTY_ROWS = 1024


def within(table: ExportTable, starts_s: Floats, ends_s: Floats) -> ExportTable:
    """Keep the rows whose middle lies in one of these intervals. The rest become gaps."""
    edges_s = np.column_stack([starts_s, ends_s]).ravel()

    def rows() -> Iterator[Rows]:
        last_s = None
        for block in table.rows():
            bounds = block.bounds_s
            if bounds[0] > edges_s[-1]:
                return
            inside = np.searchsorted(edges_s, (bounds[:-1] + bounds[1:]) / 2, side="right") % 2 == 1
            for first, stop in runs(inside).T:
                if last_s is not None and bounds[first] - last_s > 1e-3 * table.period_s:
                    yield _gap(table, last_s, bounds[first])
                part = {name: values[first:stop] for name, values in block.columns.items()}
                yield Rows(bounds[first : stop + 1], part)
                last_s = bounds[stop]

    if (first := next(rows(), None)) is None:
        span = f"{table.start_s:.9g} to {table.end_s:.9g} s"
        raise InputError(f"No sample lies in that range: the trace runs from {span}.")
    return replace(
        table,
        rows=rows,
        start_s=float(first.bounds_s[0]),
        end_s=min(table.end_s, float(edges_s[-1])),
        is_even=table.is_even and len(starts_s) == 1,
    )


def _gap(table: ExportTable, start_s: float, end_s: float) -> Rows:
    """Return empty rows at the table's pace. The last one takes the rest of a long gap."""
    count = min(max(round((end_s - start_s) / table.period_s), 1), _MOST_EMPTY_ROWS)
    low, unknown = np.zeros(count, np.uint8), np.full(count, np.nan)
    columns: dict[str, Numbers] = {
        n: low if u == LOGIC else unknown for n, u in table.units.items()
    }
    return Rows(np.append(start_s + table.period_s * np.arange(count), end_s), columns)


def resampled(table: ExportTable, period_s: float) -> ExportTable:
    """Return the mean of each period. A last, partial period is scaled to keep its energy."""
    if (table.end_s - table.start_s) / period_s > MOST_ROWS:
        raise InputError(f"That makes over {MOST_ROWS:,} samples. Give a lower --resample.")

    def rows() -> Iterator[Rows]:
        done, carried, end_s = 0, dict.fromkeys(table.units, np.zeros(2)), table.start_s
        for block in table.rows():
            end_s = float(block.bounds_s[-1])
            totals = {name: _running(block, name, carried[name]) for name in table.units}
            whole = int((end_s - table.start_s) / period_s + 1e-6)
            for first in range(done, whole, CHUNK_SIZE):
                periods = np.arange(first, min(first + CHUNK_SIZE, whole) + 1)
                bounds, means = table.start_s + period_s * periods, {}
                for name, running in totals.items():
                    at = np.array([np.interp(bounds[1:], block.bounds_s, part) for part in running])
                    area, lost = np.diff(at, prepend=0)
                    means[name] = np.where(lost > 1e-4 * period_s, np.nan, area / period_s)
                    running -= at[:, -1:]
                yield Rows(bounds, _consistent(means, table))
            done, carried = max(whole, done), {name: sums[:, -1] for name, sums in totals.items()}
        start_s = table.start_s + done * period_s
        if (rest_s := end_s - start_s) > 1e-4 * period_s:
            means = {}
            for name, (rest, lost_s) in carried.items():
                width_s = period_s if table.units[name] in ("A", "W") else rest_s
                means[name] = np.array([np.nan if lost_s else rest / width_s])
            yield Rows(np.array([start_s, start_s + period_s]), _consistent(means, table))

    return replace(table, rows=rows, period_s=period_s, is_even=True)


def _running(block: Rows, name: str, carried: Floats) -> Floats:
    """Return two running sums that start at `carried`: the column's area, and its time in gaps."""
    values, unknown = block.columns[name], np.isnan(block.columns[name])
    steps = np.diff(block.bounds_s) * np.array([np.where(unknown, 0, values), unknown])
    return np.cumsum(np.column_stack([carried, steps]), axis=1)


def _consistent(means: dict[str, Floats], table: ExportTable) -> dict[str, Numbers]:
    """Weight the mean voltage by charge, so that V × I still equals the mean power."""
    if means.keys() >= {CURRENT, VOLTAGE, POWER}:
        with np.errstate(divide="ignore", invalid="ignore"):
            weighted = means[POWER] / means[CURRENT]
        is_sane = np.abs(weighted - means[VOLTAGE]) < 0.5 * np.abs(means[VOLTAGE])
        means[VOLTAGE] = np.where(is_sane, weighted, means[VOLTAGE])
    return {
        name: (values >= 0.5).view(np.uint8) if table.units[name] == LOGIC else values
        for name, values in means.items()
    }
