"""Opens a recording in any format, which is recognised from its content."""

from contextlib import nullcontext
from dataclasses import replace
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from joulebyte.core.columns import scaled
from joulebyte.core.errors import InputError
from joulebyte.core.export_table import SIMULATED
from joulebyte.core.extras import plugin_errors
from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.trace import EXACT, Trace
from joulebyte.core.units import parse_unit
from joulebyte.instruments.formats import eembc, native, scope_waveform
from joulebyte.instruments.layouts import otii
from joulebyte.instruments.screening import screened
from joulebyte.instruments.screening.units import require_plausible_watts
from joulebyte.instruments.source import Source
from joulebyte.instruments.statements import with_stated_columns
from joulebyte.instruments.workbook import is_workbook, open_source

# The modules that read a format, in the order in which they are tried. CSV takes whatever is left.
_BINARY = ("jls", "eembc", "sigrok", "nordic", "arrays", "vcd")
# How the files begin whose modules load a heavy library, which no other file should wait for.
_BEGINNINGS = {"formats.jls": (b"jlsfmt", b"\xd3tagfmt"), "formats.arrays": (b"PAR1", b"PK")}
_TOOLS = ("powerstat", "turbostat", "perf", "battery_report", "scope_waveform")
_LAYOUTS = (
    *(
        "powermetrics",
        "keithley",
        "n6705",
        "monsoon",
        "otii",
        "nordic_csv",
        "power_gadget",
        "nvidia_smi",
    ),
    *("pyjoules", "tegrastats"),
)
_FORMATS = (
    *(f"formats.{name}" for name in (*_BINARY, *_TOOLS)),
    *(f"layouts.{name}" for name in _LAYOUTS),
    *("logs.records", "logs.sketch", "logs.monitor", "logs.tuples", "formats.csv_reader"),
)
_TABLE_OPTIONS = frozenset(FileOptions.model_fields) - {"sheet"}


def read_trace(
    path: Path, options: FileOptions | None = None, last_windows: int | None = None
) -> Trace:
    """Open a recording. Of a run's logged windows, read only the `last_windows`, if given."""
    if main_file(path).name == native.INDEX:
        trace = _exact_if_simulated(native.read(main_file(path).parent, last_windows))
        from joulebyte.instruments.meters import printed  # loads what every driver needs

        if trace.meter != printed.METER_NAME:
            return trace
        from joulebyte.instruments.meters.printed.recording import as_a_log  # loads polars

        return as_a_log(trace, path, options)
    options = options or FileOptions()
    source = open_source(main_file(path), options.sheet)
    reader, plugin = _format_of(source)
    with plugin_errors(plugin) if plugin else nullcontext():
        trace = with_stated_columns(reader.read(source, options))
        signals = tuple(s for s in trace.signals if len(s) and s.name != SIMULATED)
    if not signals:
        raise InputError(f"{source.path} holds no samples. Save the recording again.")
    is_simulated = any(signal.name == SIMULATED for signal in trace.signals)
    trace = replace(trace, signals=signals, source="simulated" if is_simulated else trace.source)
    if plugin or "unit" not in getattr(reader, "OPTIONS", _TABLE_OPTIONS):
        trace = _with_given_units(trace, options)
    with plugin_errors(plugin) if plugin else nullcontext():
        trace = screened(_exact_if_simulated(trace), source.path)
        require_plausible_watts(trace, source.path, options.unit)
    return trace


def read_marker_file(path: Path, options: FileOptions) -> Trace:
    """Read the file that marks another, with those of the other's options that fit it too."""
    headings = open_source(main_file(path)).head_text.casefold()
    units = {
        name: text
        for name, text in options.unit.items()
        if name.casefold() in headings and (unit := parse_unit(text)) and unit.base == "s"
    }
    return read_trace(path, FileOptions(decimal=options.decimal, unit=units))


def _exact_if_simulated(trace: Trace) -> Trace:
    return replace(trace, accuracy=EXACT) if trace.source == "simulated" else trace


def usable_options(path: Path, trace: Trace) -> frozenset[str]:
    """Return the names of the `FileOptions` that affect how `path` was read into `trace`.

    A format's `OPTIONS` need not list `unit`, which is applied to every format.
    """
    if main_file(path).name == native.INDEX:
        return frozenset()
    if is_workbook(source := Source(main_file(path))):
        usable = _TABLE_OPTIONS | {"sheet"}
    else:
        usable = frozenset({"unit", *getattr(_format_of(source)[0], "OPTIONS", _TABLE_OPTIONS)})
    return usable - {"rate"} if trace.is_timed else usable


def _format_of(source: Source) -> tuple[Any, str | None]:
    """Return the module that reads this file, and its name if it is a plug-in."""
    for point in entry_points(group="joulebyte.formats"):
        with plugin_errors(point.name):
            if (reader := point.load()).recognises(source):
                return reader, point.name
    # They are imported one by one, since polars is slow to load.
    names = (name for name in _FORMATS if source.head.startswith(_BEGINNINGS.get(name, b"")))
    readers = (import_module(f"joulebyte.instruments.{name}") for name in names)
    return next(reader for reader in readers if reader.recognises(source)), None


def main_file(path: Path) -> Path:
    """Return the file to open for a path, which may be a folder or half of a pair."""
    if not path.is_dir():
        return scope_waveform.header_of(path)
    traces = [*path.glob(native.INDEX), *path.glob("*-energy.bin")]
    if len(traces) != 1:
        raise InputError(f"{path} is a folder, and not a run. Name one of the files in it.")
    return traces[0]


def files_of(path: Path) -> list[Path]:
    """List every file of a recording, the main one first."""
    main = main_file(path)
    if main.name == native.INDEX:
        patterns = native.WINDOWS, "[0-9]*.values", "[0-9]*.stamps"
        return [main, *(file for pattern in patterns for file in main.parent.glob(pattern))]
    source = Source(main)
    reader = next((paired for paired in (eembc, otii) if paired.recognises(source)), scope_waveform)
    return [main, *reader.companions(main)]


def _with_given_units(trace: Trace, options: FileOptions) -> Trace:
    signals = list(trace.signals)
    for name, text in options.unit.items():
        signal, unit = trace.signal(name), parse_unit(text)
        assert unit is not None
        given = replace(signal, unit=unit.base, values=scaled(signal.values, unit.scale))
        signals[trace.signals.index(signal)] = given
    return replace(trace, signals=tuple(signals))
