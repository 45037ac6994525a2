"""Value change dump (IEEE 1364): single wires, the bits of vectors, and reals."""

import math
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from joulebyte.core.clock import StampedClock
from joulebyte.core.columns import Spool, scaled
from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import FileOptions
from joulebyte.core.trace import CHUNK_SIZE, LOGIC, Kind, Signal, Trace
from joulebyte.core.units import Unit
from joulebyte.instruments.source import Source
from joulebyte.instruments.statements import with_statement
from joulebyte.instruments.table.titles import split_title

OPTIONS = ()
_LEVELS = {"0": 0.0, "1": 1.0}
_EXPONENTS = {"s": 0, "ms": -3, "us": -6, "ns": -9, "ps": -12, "fs": -15}
_WIDEST_VECTOR = 64


def recognises(source: Source) -> bool:
    head = source.head_text
    return bool(re.search(r"^\s*\$(var|timescale)\s", head, re.MULTILINE)) and "$end" in head


@dataclass
class _Changes:
    name: str
    is_real: bool
    ticks: Spool = field(default_factory=Spool)
    values: Spool = field(default_factory=Spool)
    pending: "array[float]" = field(default_factory=lambda: array("d"))

    def add(self, tick: float, value: float) -> None:
        if self.pending and self.pending[-2] == tick:  # the last change of an instant stands
            self.pending[-1] = value
            return
        if len(self.pending) >= CHUNK_SIZE:
            self.flush()
        self.pending.extend((tick, value))

    def flush(self) -> None:
        pairs = np.array(self.pending)
        self.ticks.append(pairs[0::2])
        self.values.append(pairs[1::2])
        self.pending = array("d")


def read(source: Source, options: FileOptions) -> Trace:
    texts = (block.decode() for block in source.text_blocks())
    words = (word for text in texts for word in text.split())
    with source.parsing("VCD", ValueError, KeyError, IndexError, OverflowError):
        tick_s, by_code = _definitions(source, words)
        end = _follow(words, by_code)
    wires = [wire for bits in by_code.values() for wire in bits if wire.pending]
    uses, signals = Counter(wire.name.rpartition("/")[2] for wire in wires), []
    for wire in wires:
        wire.add(end, wire.pending[-1])
        wire.flush()
        short = wire.name.rpartition("/")[2]
        name = short if uses[short] == 1 else wire.name
        unit = split_title(short)[1] if wire.is_real else Unit(LOGIC)
        values = scaled(wire.values, unit.scale if unit else 1)
        clock = StampedClock(scaled(wire.ticks, tick_s), gap_beyond_s=math.inf)  # values hold
        signals.append(Signal(name, unit.base if unit else None, values, clock, Kind.EDGES))
    ours = source.head_text.partition("$comment joulebyte: ")[2].partition("$end")[0]
    trace = Trace(tuple(signals), "simulated" if ours.startswith("simulated") else "measured")
    return with_statement(trace, ours)


def _until_end(words: Iterator[str]) -> list[str]:
    return list(takewhile(lambda word: word != "$end", words))


def _definitions(source: Source, words: Iterator[str]) -> tuple[float, dict[str, list[_Changes]]]:
    """Parse the header. Return a tick's length, and each identifier's bits, lowest first."""
    timescale, scopes, by_code = None, [], dict[str, list[_Changes]]()
    for keyword in words:
        body = _until_end(words) if keyword.startswith("$") else []
        if keyword == "$enddefinitions":
            break
        if keyword == "$timescale":
            timescale = re.fullmatch(r"(\d{1,9})([munpf]?s)", "".join(body).lower())
        elif keyword == "$scope":
            scopes.append(body[-1])
        elif keyword == "$upscope":
            del scopes[-1:]
        elif keyword == "$var":
            is_real, width = body[0].startswith("real"), int(body[1])
            name = "/".join([*scopes, re.sub(r" ?\[\d+:\d+\]$", "", " ".join(body[3:]))])
            bits = [f"{name}[{bit}]" for bit in range(min(width, _WIDEST_VECTOR))]
            names = [name] if is_real or width == 1 else bits
            by_code.setdefault(body[2], [_Changes(bit, is_real) for bit in names])
    if timescale is None or not int(timescale[1]):
        raise InputError(f"{source.path} states no $timescale. Export it again.")
    return int(timescale[1]) * 10.0 ** _EXPONENTS[timescale[2]], by_code


def _follow(words: Iterator[str], by_code: dict[str, list[_Changes]]) -> float:
    """Apply the value changes, and return the last tick."""
    tick = 0.0
    for word in words:
        kind, rest = word[0], word[1:]
        if kind == "#":
            if (later := float(int(rest))) < tick:
                raise ValueError(f"time goes backwards at {word}")
            tick = later
        elif kind in "rR":
            for wire in by_code[next(words, "")]:
                wire.add(tick, float(rest))
        elif kind in "bB":
            bits = by_code[next(words, "")]
            digits = rest.rjust(len(bits), "0" if rest[0] == "1" else rest[0])
            for wire, digit in zip(bits, reversed(digits), strict=False):
                wire.add(tick, _LEVELS.get(digit, math.nan))
        elif word == "$comment":
            _until_end(words)
        elif kind != "$":
            by_code[rest][0].add(tick, _LEVELS.get(kind, math.nan))
    return tick
