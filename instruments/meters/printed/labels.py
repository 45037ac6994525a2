"""Reads labelled readings a line at a time, as a board prints them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from joulebyte.instruments.logs.labelled import Reading, SampleGatherer, readings_in, words_in
from joulebyte.instruments.logs.monitor import split_stamp
from joulebyte.instruments.logs.tags import split_tag, tags_in_turn
from joulebyte.instruments.meters.printed.lines import Line, Remark, Sample

# A logger's stamp, such as ESP-IDF's `I (120)`, stands before the tag.
_STAMP = re.compile(r"^(?:[EWIDV] )?[^A-Za-z'\[]*\d[^\w'\[]+")
_MOST_TAGS = 32
_HABIT = 3  # tuned: a line that the opening has so often is part of the layout, like a rule


@dataclass
class _Printer:
    """Gathers the lines of one tag. `begun` is the open sample, as yet without its readings."""

    gatherer: SampleGatherer = field(default_factory=SampleGatherer)
    begun: Sample = field(default_factory=lambda: Sample({}, 0.0))
    untagged: set[str] = field(default_factory=set)  # the labels of samples with no tag

    def add(self, text: str, new: Sample) -> Iterator[Sample]:
        if new.tag != self.begun.tag and self._is_anothers(text, new.tag):
            yield from map(self.filled, self.gatherer.finish())
        if not self.gatherer.is_open:
            self.begun = new
        for readings in self.gatherer.add(text):
            yield self.filled(readings)
            self.begun = new

    def _is_anothers(self, text: str, tag: str) -> bool:
        """Return whether a line is of another sample. A bare one may go on from a tagged one."""
        labels = {reading.label for reading in readings_in(text) if reading.unit}
        return bool(labels if tag else labels & self.untagged)

    def filled(self, readings: dict[str, Reading]) -> Sample:
        if not self.begun.tag:
            self.untagged |= readings.keys()
        numbers = {label: f"{r.value:g}" for label, r in readings.items() if r.unit is None}
        return replace(self.begun, readings=readings, words=numbers | self.begun.words)


class LabelReader:
    """Turns labelled lines into samples. `tags` are those that take turns in the `opening`.

    `row_count` says how often its commonest label comes. One with no unit counts half, since a
    boot loader prints several such.
    """

    def __init__(self, opening: Sequence[str]) -> None:
        uses = Counter((r.label, r.unit) for text in opening for r in readings_in(text))
        self.row_count = max((n if unit else n // 2 for (_, unit), n in uses.items()), default=0)
        self.tags = tags_in_turn(map(_unstamped, opening))
        self._habits = {text for text, count in Counter(opening).items() if count >= _HABIT}
        self._printers = {tag: _Printer() for tag in ("", *sorted(self.tags))}
        self._words, self._held = dict[str, str](), list[Remark]()

    def add(self, line: Line) -> Iterator[Sample | Remark]:
        tag, rest = split_tag(_unstamped(line.text))
        self._words |= words_in(line.text)
        new = Sample({}, line.host_s, self._words, tag)
        if self.tags and len(self._printers) < _MOST_TAGS and readings_in(rest):
            self._printers.setdefault(tag, _Printer())
        printer, text = (tag, rest) if tag and tag in self._printers else ("", line.text)
        for sample in self._printers[printer].add(text, new):
            yield sample
            yield from self._held
            self._held = []
        if readings_in(line.text):
            self._words = {}
        elif line.text not in self._habits and not line.text.startswith("#"):
            self._held = [Remark(line.text)]  # it follows the sample that is still open

    def finish(self) -> Iterator[Sample | Remark]:
        """Yield the samples that a remark shows to be over. Any other may lack its last lines."""
        for printer in self._printers.values() if self._held else ():
            yield from map(printer.filled, printer.gatherer.finish())
        yield from self._held


def _unstamped(text: str) -> str:
    return _STAMP.sub("", split_stamp(text)[1])
