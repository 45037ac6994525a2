"""Long arrays that are read a slice at a time, so that memory stays flat."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Numbers = NDArray[Any]

_SPOOL_MEMORY_BYTES, _PACKED_CHUNK = 4 << 20, 1 << 17


class Column(Protocol):
    """A one-dimensional array. A NumPy array is one."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Numbers: ...


@dataclass(frozen=True)
class LazyColumn:
    """A column whose slices come from `read(first, stop)`."""

    length: int
    read: Callable[[int, int], Numbers]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice, /) -> Numbers:
        first, stop, _ = part.indices(self.length)
        return self.read(first, stop) if stop > first else np.empty(0)


class PackedBits:
    """Logic levels packed eight to a byte, earliest in bit 0. `packed` is indexed in bits."""

    def __init__(self, packed: Column) -> None:
        self._packed = packed

    def __len__(self) -> int:
        return len(self._packed)

    @cached_property
    def _whole(self) -> Numbers:
        # pyjls 0.17, the newest for Python 3.11, gets bits wrong in reads that begin mid-signal.
        return self._packed[:]

    def __getitem__(self, part: slice, /) -> Numbers:
        first, stop, _ = part.indices(len(self))
        bits = np.unpackbits(self._whole[first // 8 : (stop + 7) // 8], bitorder="little")
        return bits[first % 8 :][: max(stop - first, 0)]

    def changes(self) -> Indices:
        """Return the indices at which the level changes, without unpacking every byte."""
        found, whole = [], self._whole
        for first in range(0, len(whole), _PACKED_CHUNK):
            part = whole[first : first + _PACKED_CHUNK]
            before = whole[first - 1] >> 7 if first else part[0] & 1
            flips = part ^ (part + part + np.append(before, part[:-1] >> 7))
            busy = np.flatnonzero(flips != 0)
            rows, bits = np.nonzero(np.unpackbits(flips[busy, None], axis=1, bitorder="little"))
            found.append(8 * (first + busy[rows]) + bits)
        changes = np.concatenate(found)
        return changes[changes < len(self)]


def scaled(column: Column, factor: float, offset: float = 0.0) -> Column:
    """Return `column` × `factor` + `offset`, computed lazily in float64."""
    if factor == 1 and offset == 0:
        return column
    return LazyColumn(
        len(column),
        lambda first, stop: np.multiply(column[first:stop], factor, dtype=np.float64) + offset,
    )


def file_column(path: Path, dtype: DTypeLike, offset: int = 0) -> Column:
    """Return a raw file's values. They are read, since mapped pages would count as memory."""
    width = np.dtype(dtype).itemsize
    return LazyColumn(
        (path.stat().st_size - offset) // width,
        lambda first, stop: np.fromfile(path, dtype, stop - first, offset=offset + first * width),
    )


class Spool:
    """An appendable column that moves to a temporary file once it is large.

    It stores uint8 until it is first given another type, and float64 from then on.
    """

    def __init__(self) -> None:
        self._file: IO[bytes] = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY_BYTES)  # noqa: SIM115
        self._length = self._narrow = 0
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, values: Numbers) -> None:
        is_narrow = values.dtype == np.uint8 and self._narrow == self._length
        with self._lock:
            self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(values, np.uint8 if is_narrow else float).data)
        self._length += len(values)
        self._narrow += len(values) if is_narrow else 0

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, part: slice, /) -> Floats:
        first, stop, _ = part.indices(self._length)
        return np.asarray(self._read(first, stop), np.float64)

    def as_stored(self) -> Column:
        """Return the values as uint8 if all are stored so, which is quicker to search."""
        return LazyColumn(self._length, self._read) if self._narrow == self._length else self

    def _read(self, first: int, stop: int) -> Numbers:
        middle = min(max(self._narrow, first), stop)
        with self._lock:
            self._file.seek(min(first, self._narrow) + 8 * max(first - self._narrow, 0))
            narrow = np.frombuffer(self._file.read(max(middle - first, 0)), np.uint8)
            wide = np.frombuffer(self._file.read(8 * max(stop - middle, 0)), np.float64)
        if len(narrow) and len(wide):
            return np.concatenate([narrow, wide])
        return narrow if len(narrow) else wide


def runs(mask: Mask) -> Indices:
    """Return the first place of each run of true values, and the place after it, as two rows."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).T


def excerpts(column: Column, pieces: int = 16, size: int = 8192) -> list[Numbers]:
    """Return evenly spread slices of a column, or the whole of a short one."""
    if len(column) <= pieces * size:
        return [column[:]]
    firsts = np.linspace(0, len(column) - size, pieces).astype(int)
    return [column[first : first + size] for first in firsts]
