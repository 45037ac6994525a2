"""The command `inspect`."""

from pathlib import Path
from typing import Unpack

from joulebyte.analysis.inspection import Inspection, inspect_trace
from joulebyte.api.arguments import Data, as_files
from joulebyte.api.keywords import InputKeywords
from joulebyte.capture.runs.recordings import open_recording
from joulebyte.core.options.analysis import AnalysisOptions, InputOptions


def inspect(source: str | Path | Data, **keywords: Unpack[InputKeywords]) -> Inspection:
    """Return the signals of a recording."""
    with as_files(source, keywords) as (path, given):
        options = AnalysisOptions.parse(InputOptions.parse(given).given)
        trace = open_recording(path, options, all_devices=True).trace
        trace.require_durations()
        return inspect_trace(trace)
