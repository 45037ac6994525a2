"""Value change dump (IEEE 1364), for GTKWave and PulseView."""

import math
import re
from pathlib import Path

import numpy as np
import polars as pl

from joulebyte.core.export_table import ExportTable
from joulebyte.core.trace import LOGIC
from joulebyte.instruments.statements import as_word

_UNITS = ("s", "ms", "us", "ns", "ps", "fs")


def write_vcd(table: ExportTable, path: Path) -> None:
    digits = min(max(math.ceil(-math.log10(table.period_s) - 1e-9), 0), 15)
    ticks = table.period_s * 10**digits
    if not table.is_even or abs(ticks - round(ticks)) > 1e-9:
        digits = min(digits + 4, 15)
    codes = {name: f"s{number}" for number, name in enumerate(table.units)}
    header = [
        f"$comment joulebyte: {table.source} {as_word(table.statement)} $end",
        f"$timescale {10 ** (-digits % 3)} {_UNITS[-(-digits // 3)]} $end",
        "$scope module trace $end",
        *(
            f"$var {'wire 1' if unit == LOGIC else 'real 64'} {codes[name]} {_word(name)} $end"
            for name, unit in table.units.items()
        ),
        "$upscope $end\n$enddefinitions $end\n",
    ]
    last: dict[str, float] = dict.fromkeys(table.units, np.inf)
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        stamps = np.zeros(1, np.int64)
        for block in table.rows():
            stamps = np.round((block.bounds_s - table.start_s) * 10**digits).astype(np.int64)
            changes = []
            for name, values in block.columns.items():
                column = pl.Series(values, dtype=pl.Float64)
                if table.units[name] == LOGIC:
                    digit = column.cast(pl.UInt8, strict=False).cast(pl.String).fill_null("x")
                    text = digit + codes[name]
                else:
                    text = "r" + column.cast(pl.String) + f" {codes[name]}"
                is_new = values != np.append(last[name], values[:-1])
                changes.append(pl.when(pl.Series(is_new)).then(text))
                last[name] = values[-1]
            lines = pl.select(
                stamp=pl.Series(stamps[:-1]),
                changes=pl.concat_str(changes, separator="\n", ignore_nulls=True),
            ).filter(pl.col("changes") != "")
            # GTKWave's vcd2fst needs each change on a line of its own.
            lines.select(pl.format("#{}\n{}", "stamp", "changes")).write_csv(
                file, include_header=False, quote_style="never"
            )
        file.write(f"#{stamps[-1]}\n".encode())


def _word(name: str) -> str:
    return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "signal"
