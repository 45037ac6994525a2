"""The tags before a log's readings, such as `INA219:`, which tell its sensors apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from statistics import median_low

from joulebyte.instruments.logs.labelled import names_sensor, readings_in

TAG_HEADING, UNTAGGED = "prefix", "untagged"  # a heading that says nothing of what tags name
# ESPHome's `[sensor:093]` and `'Plug Power':`, or a name whose colon no value follows.
_TAG = re.compile(
    r"\s*(?:\[(?P<module>[\w .-]{1,40})(?::\d+)?\]:?|'(?P<quoted>[^'\t\"]{1,60})':"
    r"|(?P<name>[^\W\d][\w.-]{0,30}(?: \w{1,30})?):(?= *[^\W\d])(?! *(?:ovf|nan|inf)\b))",
    re.IGNORECASE,
)
_NO_SENSOR = re.compile(r"[EWIDVC]|VV|(?i:info|debug|warn(ing)?|error|trace|verbose|ok)|[\d. ]+")


def split_tag(line: str) -> tuple[str, str]:
    """Return a line's tag, or "", and the rest. Levels such as `[INFO]` are no part of a tag."""
    words: list[str] = []
    while not names_sensor(line) and (found := _TAG.match(line)):
        line, word = line[found.end() :], found[found.lastgroup or 0].strip()
        if found["quoted"]:
            words = [word]
        elif not _NO_SENSOR.fullmatch(word):
            words.append(word)
    return " ".join(words), line


def tags_in_turn(lines: Iterable[str]) -> frozenset[str]:
    """Return the tags of several sensors that take turns.

    Tags that all stay for several samples, such as `idle:` and `send:`, are phases of one load.
    """
    uses = (
        (tag, (reading.label, reading.unit))
        for tag, rest in map(split_tag, lines)
        for reading in readings_in(rest)
        if tag and reading.unit not in (None, "s")
    )
    samples_per_turn = defaultdict[str, list[int]](list)
    for tag, turn in groupby(uses, key=itemgetter(0)):
        samples_per_turn[tag].append(max(Counter(turn).values()))
    recurring = {tag: counts for tag, counts in samples_per_turn.items() if len(counts) > 1}
    take_turns = len(recurring) > 1 and 1 in map(median_low, recurring.values())
    return frozenset(recurring if take_turns else ())
