import os
from typing import Any

import joulebyte
from joulebyte.cli.command import Json, Source, command
from joulebyte.cli.output import show_result, showing_progress
from joulebyte.core.options.output import AnalyzeOptions

_REUSED_BYTES = 16 << 20  # tuned


@command(
    AnalyzeOptions,
    "scope.csv --current CH1 --shunt 10 --supply 3.3V --marker CH2 "
    "--labels encrypt,decrypt --bytes 64",
)
def run(source: Source, *, as_json: Json = False, **options: Any) -> None:
    # Spare BLAS threads would spin on the cores that read the trace. No program is started here.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would search every package for one
    # Once it has freed so large a block, glibc reuses the memory of arrays: see mallopt(3).
    bytes(_REUSED_BYTES)
    with showing_progress():
        result = joulebyte.analyze(source, **options)
    show_result(result, as_json, AnalyzeOptions)
