"""The output of `nvidia-smi --query-gpu=... --format=csv`, which has a row for each GPU in turn."""

from dataclasses import replace

import numpy as np
import polars as pl

from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.trace import Trace
from joulebyte.core.units import Unit
from joulebyte.instruments.devices.naming import Devices, named_by
from joulebyte.instruments.layouts.headings import has_headings
from joulebyte.instruments.source import Source
from joulebyte.instruments.table.layout import Content, Field, TableLayout, find_layout
from joulebyte.instruments.table.moments import MomentReader
from joulebyte.instruments.table.rows import Block
from joulebyte.instruments.table.samples import read_samples

_DRAWS = ("power.draw.instant", "power.draw", "power.draw.average")  # the least smoothed first
_IDENTITIES = ("index", "uuid", "pci.bus id", "serial")
_WITHIN_ROUND = 0.2  # tuned: the most that one round's rows lie apart, as a share of the interval


def recognises(source: Source) -> bool:
    return has_headings(source, r"power\.draw(\.\w+)?(\[w\])?")


def read(source: Source, options: FileOptions) -> Trace:
    layout = find_layout(source, options.decimal)
    draws = [field for title in _DRAWS for field in layout.fields if field.title == title]
    stamps = [field for field in layout.fields if field.content is Content.MOMENT]
    # Limits are in watts too, and a use or a state of 0 and 1 is no marker.
    others = (f for f in layout.fields if f not in draws + stamps and "time" not in f.title)
    layout = layout.changed(
        *(replace(field, unit=Unit("W")) for field in draws),
        *(replace(field, content=Content.TEXT) for field in others),
    )
    trace = read_samples(source, layout, options, _gpus(layout, stamps))
    signals = trace.signals
    if draws and len(loads := [s for s in signals if s.name.endswith(draws[0].name)]) == 1:
        trace = replace(trace, load=loads[0].name)
    return replace(trace, meter="nvidia-smi", boundary="board")


def _gpus(layout: TableLayout, stamps: list[Field]) -> Devices | None:
    """Return the GPUs by a column that names them, or else by their place in each round."""
    for field in (
        field for title in _IDENTITIES for field in layout.fields if field.title == title
    ):
        return named_by(field, "GPU ")
    count = _rows_in_a_round(layout.cells(stamps[0])[:60]) if stamps else 1
    seen = 0

    def by_place(block: Block) -> pl.Series:
        nonlocal seen
        seen += len(block.lines)
        return "GPU " + pl.Series(np.arange(seen - len(block.lines), seen) % count).cast(pl.String)

    return Devices(by_place) if count > 1 else None


def _rows_in_a_round(cells: list[str]) -> int:
    times_s = MomentReader().parse(pl.Series(cells, dtype=pl.String))[0]
    steps = np.diff(times_s[np.isfinite(times_s)])
    sizes = np.diff(np.flatnonzero(steps > _WITHIN_ROUND * steps.max(initial=0)), prepend=-1)
    return int(sizes[0]) if len(sizes) > 1 and not np.ptp(sizes) else 1
