"""Learns from a board's first lines what it prints, and of which devices."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from joulebyte.core.columns import Floats
from joulebyte.core.units import Unit
from joulebyte.instruments.devices.naming import devices_in
from joulebyte.instruments.devices.vocabulary import (
    could_name_devices,
    is_titled_as_devices,
    names_states,
)
from joulebyte.instruments.meters.printed.columns import ColumnReader
from joulebyte.instruments.meters.printed.labels import LabelReader
from joulebyte.instruments.meters.printed.lines import Line, Remark, Sample
from joulebyte.instruments.table.layout import Content, Field, TableLayout
from joulebyte.instruments.table.numbers import is_number
from joulebyte.instruments.table.titles import split_title

_OPENING_SAMPLES = 4  # show which columns there are; the first may be cut
_ROUNDS, _MOST_IN_TURN = 3, 16  # tuned: how many rounds show devices, and how many are awaited
_TIME = Field(1, "time", "time", Unit("s"), Content.NUMBER)
_QUICK_STEP_S = 0.1  # tuned: rows so close may be one round, and waiting for more costs little


@dataclass(frozen=True)
class Naming:
    """What may name a sample's device: its cell in `column`, or else its tag.

    `in_turn` has the devices that the opening shows. With none, only the whole recording tells.
    """

    column: str | None
    in_turn: frozenset[str] = frozenset()

    def name_of(self, sample: Sample) -> str:
        if self.column is None:
            return sample.tag
        word = sample.words.get(self.column, "")
        return f"{self.column} {word}" if word[:1].isdigit() else word


@dataclass(frozen=True)
class Opening:
    """What a board has printed so far, and the reader and naming of all that follows."""

    found: list[Sample | Remark]
    reader: ColumnReader | LabelReader
    naming: Naming


def opening_of(lines: Sequence[Line]) -> tuple[Opening | None, int]:
    """Return the opening if these lines are enough to tell it, and how many rows they hold."""
    texts = [line.text for line in lines]
    table, labels = ColumnReader(texts), LabelReader(texts)
    # With no heading, a number in each block of labelled lines, as in `INA 1`, looks like a row.
    is_table = table.row_count >= labels.row_count * (1 if table.has_units else 4)
    reader = table if is_table else labels
    if reader.row_count < _OPENING_SAMPLES:
        return None, reader.row_count
    found = _after_boot([item for line in lines for item in reader.add(line)])
    samples = [item for item in found if isinstance(item, Sample)]
    tags = reader.tags if isinstance(reader, LabelReader) else frozenset()
    if len(samples) < _OPENING_SAMPLES - 1 or not (naming := _naming(samples, tags)):
        return None, reader.row_count
    return Opening(found, reader, naming), reader.row_count


def _after_boot(found: list[Sample | Remark]) -> list[Sample | Remark]:
    """Leave out a boot loader's figures, and the first sample, which may be cut."""
    samples = {at: item for at, item in enumerate(found) if isinstance(item, Sample)}
    readings = [reading for sample in samples.values() for reading in sample.readings.values()]
    uses = Counter(r.label for r in readings if r.unit) or Counter(r.label for r in readings)
    recurring = {label for label, count in uses.items() if count == max(uses.values())}
    first = next((at for at, sample in samples.items() if recurring & sample.readings.keys()), 0)
    return found[first + 1 :]


def _naming(samples: list[Sample], tags: frozenset[str]) -> Naming | None:
    """Return the samples' naming, or None while more could show that devices take turns."""
    labels = [] if tags else list(dict.fromkeys(label for s in samples for label in s.words))
    cells = {label: [s.words.get(label, "") for s in samples] for label in labels}
    fields = {label: _field(label, cells[label]) for label in labels}
    labels = [label for label in labels if could_name_devices(fields[label])]
    titled = [label for label in labels if is_titled_as_devices(fields[label])]
    times, steps_s = _times(samples), np.diff([sample.host_s for sample in samples])
    is_quick = np.abs(steps_s).min() < _QUICK_STEP_S
    names = [
        cells[label]
        for label in labels
        if label in titled or fields[label].content is Content.TEXT or is_quick
    ]
    if not all(map(_are_all_known, [*names, [sample.tag for sample in samples]])):
        return None
    if in_turn := next((k for k in labels if _take_turns(fields[k], cells[k], times)), None):
        uses = Counter(map(Naming(in_turn).name_of, samples))
        return Naming(in_turn, frozenset(name for name, count in uses.items() if count > 1))
    if tags or (any(sample.tag for sample in samples) and not titled):
        return Naming(None, tags)
    words = [label for label in labels if fields[label].content is Content.TEXT]
    words.sort(key=lambda label: names_states(fields[label], cells[label]))
    steady = [label for label in labels if len(set(cells[label])) == 1 and all(cells[label])]
    return Naming(next(iter(titled + words + steady), None))


def _are_all_known(names: list[str]) -> bool:
    """Return whether each name has had its rounds, or so many have come that it never will."""
    uses = Counter(names)
    is_a_count = len(uses) > _MOST_IN_TURN and len(uses) == len(names)
    return min(uses.values()) >= _ROUNDS or is_a_count or len(names) > _ROUNDS * _MOST_IN_TURN


def _field(label: str, cells: list[str]) -> Field:
    content = Content.TEXT if all(cells) and not any(map(is_number, cells)) else Content.NUMBER
    return Field(0, label, split_title(label)[0], None, content)


def _take_turns(field: Field, cells: list[str], times: Floats | None) -> bool:
    """Return whether these cells would name devices in a file."""
    stamps = [""] * len(cells) if times is None else list(map(str, times))
    rows = [list(row) for row in zip(cells, stamps, strict=True)]
    layout = TableLayout(",", ".", [field, _TIME], [], rows, 0)
    return devices_in(layout, None if times is None else _TIME) is not None


def _times(samples: list[Sample]) -> Floats | None:
    """Return the samples' printed times in any unit: those of a column that only rises."""
    for label, reading in samples[0].readings.items():
        if reading.unit in ("s", None) and all(label in sample.readings for sample in samples):
            times = np.array([sample.readings[label].value for sample in samples])
            if np.all(np.diff(times) >= 0) and len(set(times)) >= _ROUNDS:
                return times
    return None
