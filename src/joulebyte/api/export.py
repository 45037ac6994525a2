"""The command `export`."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Unpack

from joulebyte.analysis.export.selection import prepare, select, selected_spans
from joulebyte.analysis.export.waveforms import pins_of
from joulebyte.api.arguments import Data, as_files, path_of
from joulebyte.api.keywords import ExportKeywords
from joulebyte.capture.runs import store
from joulebyte.capture.runs.recordings import open_recording, require_effect_on
from joulebyte.core.errors import InputError, unknown_name
from joulebyte.core.files import atomically, require_writable
from joulebyte.core.identity import Source
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.options.base import Route
from joulebyte.core.options.output import ExportOptions
from joulebyte.core.record import Record
from joulebyte.core.result import Row
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.instruments.writers import FROM_ZERO, IN_WHOLE_HERTZ, WRITERS, write_table
from joulebyte.instruments.writers.tables import write_window_table

_PLOTS = (".png", ".svg", ".pdf")


class Exported(Record):
    path: str
    source: Source
    columns: list[str]
    warnings: list[ResultWarning]


def export(
    source: str | Path | Data, out: str | Path, **keywords: Unpack[ExportKeywords]
) -> Exported:
    """Write a recording, or a run's trace, in the format that the suffix of `out` names."""
    with as_files(source, keywords) as (file, given):
        return _export(file, path_of(out, "`out`"), given)


def _is_out_of_range(row: Row) -> bool:
    if row.energy_j:
        return bool(row.energy_j.open_side)
    return any(warning.code == WarningCode.OVERRANGE.code for warning in row.warnings)


def _export(source: Path, path: Path, keywords: Mapping[str, Any]) -> Exported:
    suffix, options = path.suffix.lower(), ExportOptions.parse(keywords)
    if suffix not in (*WRITERS, *_PLOTS):
        raise unknown_name("export format", suffix, (*WRITERS, *_PLOTS))
    options.require_effect(keywords, {Route.SAMPLES: suffix in WRITERS})
    given = AnalysisOptions.parse(options.given_of(AnalysisOptions))
    outputs = [path, options.windows_out] if options.windows_out else [path]
    require_writable(outputs, options.force, [source, *store.named_files(given).values()])
    loaded = open_recording(source, given)
    loaded.trace.require_durations()
    table, plot, result = prepare(loaded.trace, loaded.options, loaded.auxiliary)
    require_effect_on(result, given)
    if options.resample and any(map(_is_out_of_range, result.rows)):
        raise InputError("The meter clipped, and --resample would hide that. Leave it out.")
    warnings = list(loaded.trace.warnings)
    with ExitStack() as stack:
        scratch, *windows_out = (stack.enter_context(atomically(output)) for output in outputs)
        if suffix in WRITERS:
            table, lost = select(table, plot, options, suffix in IN_WHOLE_HERTZ)
            write_table(table, scratch)
            warnings += lost
        elif plot:
            from joulebyte.reports.trace_plot import save_trace_plot  # Matplotlib is slow to load

            starts, ends = selected_spans(options, plot)
            pins = pins_of(loaded.trace, loaded.options, loaded.auxiliary)
            save_trace_plot(plot, pins, result, (starts[0], ends[-1]), options.case, scratch)
        else:
            raise InputError("A plot needs a current or a power. Name --current or --power.")
        if windows_out:
            zero_s = table.start_s if suffix in FROM_ZERO else 0.0
            write_window_table(table.windows, windows_out[0], zero_s)
    return Exported(
        path=str(path), source=table.source, columns=list(table.units), warnings=warnings
    )
