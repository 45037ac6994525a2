"""An input file's bytes and text, gzipped or not. The file is never changed."""

import codecs
import gzip
import re
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from joulebyte.core import progress
from joulebyte.core.columns import Column, LazyColumn, Numbers, file_column
from joulebyte.core.errors import InputError, JoulebyteError, explained, shortage_in
from joulebyte.core.files import encoding_of
from joulebyte.core.text import as_typed, printable

LONGEST_LINE = 1 << 20
LARGEST_UNPACKED = 32 << 30
_HEAD = 1 << 16
_BLOCK = 8 << 20
_GZIP_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error)
_ZEROS = re.compile(r"\0{8,}")  # a crash, or a second writer, leaves them in a text file
_NON_ASCII = bytes(range(128, 256))


class Source:
    """An input file. `head` is its first 64 KiB or so, and `head_text` the same as text."""

    def __init__(self, path: Path) -> None:
        self.path = self._file = path
        try:
            with path.open("rb") as file:
                self._gzipped = file.read(2) == b"\x1f\x8b"
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        self._read_head()

    def _read_head(self) -> None:
        self.head = next(self.blocks(_HEAD), b"")
        if not self.head.strip():
            raise InputError(f"{self.path} is empty. Save the recording again.")

    @cached_property
    def plain(self) -> Path:
        """The path of the uncompressed content, valid while this object lives."""
        return self.private_copy() if self._gzipped else self._file

    def private_copy(self) -> Path:
        """Copy the content to a writable file that lasts as long as this object."""
        return self._kept(self.blocks(), self.path.name.removesuffix(".gz"))

    def rewritten(self, lines: Iterable[str]) -> "Source":
        """Return a source that holds these lines, and has this one's name in messages."""
        other = Source.__new__(Source)
        other.path, other._gzipped = self.path, False
        other._file = other._kept((f"{line}\n".encode(errors="replace") for line in lines), "text")
        other._read_head()
        return other

    def lines(self) -> Iterator[str]:
        """Yield the lines, without colour codes."""
        for block in self.text_blocks():
            yield from as_typed(block.decode().removesuffix("\n")).split("\n")

    def unpacked(self, blocks: Iterable[bytes], dtype: DTypeLike) -> Column:
        """Write raw values to a temporary file, and return them as a column."""
        return self.column(self._kept(blocks, "values"), dtype)

    def column(self, path: Path, dtype: DTypeLike, offset: int = 0) -> Column:
        """Return the raw values in one of this object's files, which the column keeps alive."""
        column = file_column(path, dtype, offset)
        return LazyColumn(len(column), partial(self._read, column))

    def damaged(self, kind: str, cause: BaseException) -> JoulebyteError:
        return damaged(self.path, kind, cause)

    @contextmanager
    def parsing(self, kind: str, *errors: type[BaseException]) -> Iterator[None]:
        """Report any of `errors` as damage to this file."""
        try:
            yield
        except errors as error:
            raise self.damaged(kind, error) from None

    def _read(self, column: Column, first: int, stop: int) -> Numbers:
        return column[first:stop]  # a method, so that the column holds a reference to `self`

    def _kept(self, blocks: Iterable[bytes], name: str) -> Path:
        folder = tempfile.mkdtemp(prefix="joulebyte-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with (Path(folder) / name).open("wb") as file:
            file.writelines(blocks)
        return Path(folder) / name

    @cached_property
    def head_text(self) -> str:
        head = self.head
        text = head.decode() if _is_plain(head) else self._decoder(head).decode(head)
        return as_typed(text).replace("\r\n", "\n").replace("\r", "\n")

    @property
    def is_binary(self) -> bool:
        return "\0" in self.head_text.rstrip("\0")  # a crash can pad a text file with zeros

    def text_blocks(self, size: int = _BLOCK) -> Iterator[bytes]:
        """Yield blocks of whole lines in UTF-8, each ended by `\\n` except perhaps the last."""
        decoder, rest = None, b""
        for block in self.blocks(size):
            if not _is_plain(block):
                decoder = decoder or self._decoder(block if self.head.isascii() else self.head)
                block = _ZEROS.sub("", decoder.decode(block)).encode()
            text = rest + block if rest else block
            cut = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
            text, rest = text[:cut], text[cut:]
            if len(rest) > LONGEST_LINE:
                raise InputError(
                    f"{self.path} has a line of over {LONGEST_LINE:,} bytes. "
                    "Save it with one sample on each line."
                )
            if text:
                yield _with_newlines(text)
        if rest:
            yield _with_newlines(rest)

    @staticmethod
    def _decoder(block: bytes) -> codecs.IncrementalDecoder:
        sample = block if len(block) < _HEAD else block.rstrip(_NON_ASCII)  # no half character
        return codecs.getincrementaldecoder(encoding_of(sample))(errors="replace")

    def blocks(self, size: int = _BLOCK) -> Iterator[bytes]:
        total, unpacked = self._file.stat().st_size, 0
        with self._file.open("rb") as raw, self.parsing("gzip", *_GZIP_ERRORS):
            file = gzip.GzipFile(fileobj=raw) if self._gzipped else raw
            while block := file.read(size if self._gzipped else _to_a_line_end(raw, size)):
                unpacked += len(block)
                if self._gzipped:
                    require_bounded(self.path, unpacked)
                if size > _HEAD:
                    progress.report(f"Reading {self.path.name}", raw.tell(), total)
                yield block


def _is_plain(block: bytes) -> bool:
    """Return whether a block is plain ASCII, which is UTF-8 already."""
    return bool(np.frombuffer(block, np.int8).min(initial=1) > 0)  # one pass, free of the GIL


def _to_a_line_end(file: BinaryIO, size: int) -> int:
    """Return `size` extended to a line end, so that the block needs no copy to be split."""
    start = file.tell()
    file.seek(start + size)
    more = len(file.readline(256))
    file.seek(start)
    return size + more


def damaged(path: Path, kind: str, cause: BaseException) -> JoulebyteError:
    """Return the error for a file that could not be parsed, unless the fault is this computer's."""
    if shortage_in(cause) or getattr(cause, "filename", None):
        return explained(cause)
    brief = printable(str(cause))[:120] or type(cause).__name__
    return InputError(f"{path} is a damaged {kind} file ({brief}). Copy it again.")


def require_bounded(path: Path, unpacked_bytes: int) -> None:
    if unpacked_bytes > LARGEST_UNPACKED:
        raise InputError(f"{path} unpacks to over {LARGEST_UNPACKED >> 30} GiB. Split it.")


def _with_newlines(text: bytes) -> bytes:
    return text.replace(b"\r", b"" if b"\n" in text else b"\n")
