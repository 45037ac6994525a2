"""sigrok's session file, for PulseView. It stores no units, so the channels' names carry them."""

import zipfile
from pathlib import Path

import numpy as np

from joulebyte.core.export_table import ExportTable
from joulebyte.core.text import printable
from joulebyte.core.trace import LOGIC
from joulebyte.instruments.statements import as_word


def write_sr(table: ExportTable, path: Path) -> None:
    logic = [name for name, unit in table.units.items() if unit == LOGIC]
    analog = dict(enumerate((n for n in table.units if n not in logic), start=len(logic) + 1))
    settings: dict[str, object] = {"samplerate": f"{round(1 / table.period_s)} Hz"}
    if logic:
        settings |= {"capturefile": "logic-1", "total probes": len(logic)}
    settings["total analog"] = len(analog)
    settings |= {f"probe{number}": name for number, name in enumerate(logic, start=1)}
    settings |= {f"analog{number}": name for number, name in analog.items()}
    if logic:
        settings["unitsize"] = -(-len(logic) // 8)
    # libsigrok reads nothing under [global].
    lines = ["[global]", f"source={table.source}", f"statement={as_word(table.statement)}"]
    lines += "", "[device 1]"
    lines += (printable(f"{key}={value}").replace("\\", "/") for key, value in settings.items())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("version", "2")
        archive.writestr("metadata", "\n".join(lines) + "\n")
        for chunk, block in enumerate(table.rows(), start=1):
            if logic:
                levels = np.column_stack([block.columns[name] == 1 for name in logic])
                packed = np.packbits(levels, axis=1, bitorder="little")
                archive.writestr(f"logic-1-{chunk}", packed.tobytes())
            for number, name in analog.items():
                values = block.columns[name].astype("<f4")
                archive.writestr(f"analog-1-{number}-{chunk}", values.tobytes())
