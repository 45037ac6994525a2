"""CSV, Parquet and NPZ: a time column, then the table's columns."""

import csv
import math
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from joulebyte.core.columns import Numbers, Spool
from joulebyte.core.export_table import SIMULATED, TIME, ExportTable
from joulebyte.core.text import inert_cell
from joulebyte.core.trace import CHUNK_SIZE, LOGIC
from joulebyte.core.window_results import WindowResult
from joulebyte.instruments.statements import as_word


def write_csv(table: ExportTable, path: Path) -> None:
    with path.open("wb") as file:
        for number, frame in enumerate(_frames(table)):
            frame.rename(inert_cell).write_csv(file, include_header=number == 0)


def write_parquet(table: ExportTable, path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        parts = []
        for number, frame in enumerate(_frames(table)):
            parts.append(Path(folder) / f"{number}.parquet")
            frame.write_parquet(parts[-1], compression="uncompressed")
        pl.scan_parquet(parts, glob=False).sink_parquet(path)


def write_npz(table: ExportTable, path: Path) -> None:
    spools: dict[str, Spool] = {}
    for columns in column_blocks(table):
        for name, values in columns.items():
            spools.setdefault(name, Spool()).append(values)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, spool in spools.items():
            dtype = "|u1" if _is_logic(table, name) else "<f8"
            header = {"descr": dtype, "fortran_order": False, "shape": (len(spool),)}
            with archive.open(f"{name.replace('/', '_')}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                for first in range(0, len(spool), CHUNK_SIZE):
                    member.write(spool[first : first + CHUNK_SIZE].astype(dtype).tobytes())


def write_window_table(windows: Sequence[WindowResult], path: Path, zero_s: float) -> None:
    """Write windows in the layout that `--windows` reads, with times that count from `zero_s`."""
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(
            ["start_s", "end_s", "label", "operation", "calls", "bytes_per_call", "ad_bytes"]
        )
        for w in windows:
            texts = inert_cell(w.label), inert_cell(w.operation or "")
            table.writerow(
                [w.start_s - zero_s, w.end_s - zero_s, *texts, w.calls, w.bytes, w.ad_bytes]
            )


def _is_logic(table: ExportTable, name: str) -> bool:
    return name != TIME and table.units.get(name, LOGIC) == LOGIC


def column_blocks(table: ExportTable) -> Iterator[dict[str, Numbers]]:
    """Yield the table block by block, as columns under their headings, the time first."""
    decimals = 9 - math.floor(math.log10(table.period_s))  # hides the rounding of k × period
    # Columns of ones: their headings outlast whatever another program does to the rows.
    headings = [SIMULATED] * (table.source == "simulated")
    headings += filter(None, [as_word(table.statement)])
    for block in table.rows():
        times = block.bounds_s[:-1]
        columns = {TIME: times.round(decimals) if abs(times[-1]) < 1e6 * table.period_s else times}
        for name, values in block.columns.items():
            if _is_logic(table, name):
                columns[name] = np.nan_to_num(values).astype(np.uint8)
            else:
                columns[name] = values.astype(float)
        yield columns | dict.fromkeys(headings, np.ones(len(times), np.uint8))


def _frames(table: ExportTable) -> Iterator[pl.DataFrame]:
    return (pl.DataFrame(columns, nan_to_null=True) for columns in column_blocks(table))
