"""Joins the numbers of a table whose separator and decimal mark are both commas."""

import re
from collections.abc import Iterator

from joulebyte.core.errors import InputError
from joulebyte.instruments.source import Source
from joulebyte.instruments.table.layout import find_separator, split_line

_SPLIT = re.compile(r"(?<![^,]) *([-+]?\d+),(\d+(?:[eE][-+]?\d+)?) *(?![^,])")
_HEAD_LINES = 200


def with_numbers_joined(source: Source) -> Source:
    """Return a table with semicolons between cells, if rows have more cells than its heading."""
    head = [line for line in source.head_text.split("\n")[:_HEAD_LINES] if line.strip()]
    if (
        source.is_binary
        or not head
        or re.search('[";\t]', "".join(head))
        or find_separator(head) != ","
    ):
        return source
    count, widths = len(split_line(head[0], ",")), [line.count(",") + 1 for line in head[1:]]
    if count < 2 or 2 * sum(width > count for width in widths) <= len(widths):
        return source
    return source.rewritten(_joined(source, count))


def _joined(source: Source, count: int) -> Iterator[str]:
    for number, line in enumerate(source.lines(), 1):
        if (surplus := line.count(",") + 1 - count) > 0:
            whole_cells = sum(cell.strip(" +-").isdigit() for cell in line.split(","))
            line, joins = _SPLIT.subn(lambda found: f"{found[1]}\0{found[2]}", line)
            # With a whole number to spare, `1,2,3` may be 1.2 and 3, or 1 and 2.3.
            if joins != surplus or whole_cells > 2 * joins:
                raise InputError(
                    f"{source.path}, line {number}: cannot tell which commas are decimal marks. "
                    "Save it with semicolons between cells."
                )
        yield line.replace(",", ";").replace("\0", ",")
