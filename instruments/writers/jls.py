"""JLS version 2, with the windows as annotations for the Joulescope viewer."""

from itertools import product
from pathlib import Path

import numpy as np
import pyjls

from joulebyte.core.errors import UnavailableError
from joulebyte.core.export_table import CURRENT, JLS_MARKER, MARKER, POWER, VOLTAGE, ExportTable
from joulebyte.core.text import printable
from joulebyte.core.trace import CHUNK_SIZE, LOGIC
from joulebyte.instruments.formats.jls import STATEMENT_CHUNK, is_closed
from joulebyte.instruments.statements import as_word

# The viewer knows signals by these names.
_NAMES = {CURRENT: "current", VOLTAGE: "voltage", POWER: "power", MARKER: JLS_MARKER}


def write_jls(table: ExportTable, path: Path) -> None:
    """Write the file, and read it back: pyjls does not report a write that fails."""
    try:
        is_whole = _is_whole(path, _write(table, path))
    except RuntimeError:
        is_whole = False
    if not is_whole:
        with path.open("ab") as file:
            file.write(bytes(1 << 20))  # this raises the cause, if it still holds
        raise UnavailableError(f"{path.name} could not be written whole. Check the disk.")


def _is_whole(path: Path, count: int) -> bool:
    """Return whether the file was closed, and each signal has `count` samples with good CRCs."""
    if not is_closed(path):
        return False
    with pyjls.Reader(str(path)) as reader:
        signals = [signal for signal in reader.signals.values() if signal.signal_id]
        if not signals or any(signal.length < count for signal in signals):
            return False
        for signal, first in product(signals, range(0, count, CHUNK_SIZE)):
            reader.fsr(signal.signal_id, first, min(CHUNK_SIZE, count - first))
    return True


def _write(table: ExportTable, path: Path) -> int:
    """Write the table, and return the number of its samples."""
    rate_hz = round(1 / table.period_s)
    ids = {name: number for number, name in enumerate(table.units, start=1)}
    # Beside other pins the marker keeps its name, by which it is known among them.
    has_pins = list(table.units.values()).count(LOGIC) > 1
    names = _NAMES | {MARKER: MARKER} if has_pins else _NAMES
    with pyjls.Writer(str(path)) as writer:
        writer.source_def(1, "joulebyte", "joulebyte", table.source, "", "")
        if stated := as_word(table.statement):
            writer.user_data(STATEMENT_CHUNK, stated)
        for name, unit in table.units.items():
            writer.signal_def(
                ids[name],
                1,
                data_type=pyjls.DataType.U1 if unit == LOGIC else pyjls.DataType.F32,
                sample_rate=rate_hz,
                name=names.get(name, printable(name)),
                units="" if unit in (None, LOGIC) else unit,
            )
        written, bits = 0, {name: np.empty(0, np.uint8) for name in table.units}
        for block in table.rows():
            for name, values in block.columns.items():
                if table.units[name] != LOGIC:
                    writer.fsr(ids[name], written, np.array(values, np.float32))
                    continue
                # Bits go in whole bytes, so the odd ones wait for the next block.
                levels = np.append(bits[name], np.nan_to_num(values).astype(np.uint8))
                whole = len(levels) // 8 * 8
                if whole:
                    packed = np.packbits(levels[:whole], bitorder="little")
                    writer.fsr(ids[name], written // 8 * 8, packed)
                bits[name] = levels[whole:]
            written += len(block.bounds_s) - 1
        for name, rest in bits.items():
            if len(rest):
                padded = np.pad(rest, (0, 8 - len(rest)), mode="edge")
                writer.fsr(ids[name], written // 8 * 8, np.packbits(padded, bitorder="little"))
        for signal_id in ids.values():
            for sample in (0, max(written - 1, 1)):
                writer.utc(signal_id, sample, round(sample / rate_hz * pyjls.time64.SECOND))
        for number, window in enumerate(table.windows, start=1):
            start = round((window.start_s - table.start_s) * rate_hz)
            end = round((window.end_s - table.start_s) * rate_hz)
            words = dict.fromkeys(filter(None, (window.label, window.operation)))
            label = printable(" ".join(words))
            # The viewer pairs markers that are named 1a and 1b.
            writer.annotation(1, start, None, pyjls.AnnotationType.VMARKER, 0, f"{number}a")
            writer.annotation(1, start, None, pyjls.AnnotationType.TEXT, 0, label)
            writer.annotation(1, end, None, pyjls.AnnotationType.VMARKER, 0, f"{number}b")
    return written
