"""An export's statement as one word, which fits a column's heading and any format's metadata."""

import re
import zlib
from dataclasses import replace

from joulebyte.core.errors import InputError
from joulebyte.core.statement import Statement, joined, spanning
from joulebyte.core.trace import Trace

# Compressed JSON in hexadecimal: it has no delimiter, and nothing that could pass for a unit.
_WORD = re.compile(r"joulebyte_([0-9a-f]+)_statement")
_LONGEST_WORD = 16_000  # half of what a cell of Excel holds
_MOST_BYTES = 1 << 22  # of the JSON


def as_word(statement: Statement) -> str:
    """Return the word, or "" if there is nothing to state. Very many cases are stated as one."""
    if (text := statement.model_dump_json(exclude_defaults=True)) == "{}":
        return ""
    word = f"joulebyte_{zlib.compress(text.encode(), 9).hex()}_statement"
    if len(statement.cases) > 1 and (len(word) > _LONGEST_WORD or len(text) > _MOST_BYTES):
        return as_word(statement.replace(cases=[spanning(statement.cases)]))
    return word


def with_statement(trace: Trace, text: str) -> Trace:
    """Return the trace with what the words in `text` state."""
    if not (statements := list(map(_decoded, _WORD.findall(text)))):
        return trace
    stated = joined(statements)
    accuracy = stated.accuracy
    if accuracy.model_dump(exclude_none=True):
        accuracy = accuracy.replace(source="what the export states")
    return replace(trace, stated=stated, accuracy=accuracy, boundary=stated.boundary)


def with_stated_columns(trace: Trace) -> Trace:
    """Return the trace with what the headings of its columns state, and without those columns."""
    words = [signal.name for signal in trace.signals if _WORD.search(signal.name)]
    signals = tuple(signal for signal in trace.signals if signal.name not in words)
    return with_statement(replace(trace, signals=signals), " ".join(words))


def _decoded(digits: str) -> Statement:
    try:
        unpacker = zlib.decompressobj()
        text = unpacker.decompress(bytes.fromhex(digits), _MOST_BYTES)
        if unpacker.eof:
            return Statement.model_validate_json(text)
    except (zlib.error, ValueError):
        pass
    raise InputError("What this export states of its figures is damaged. Export it again.")
