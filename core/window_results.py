"""The windows of a result. There may be millions, so they are kept as columns."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from joulebyte.core.columns import Floats, Indices, Mask, Numbers
from joulebyte.core.errors import InputError
from joulebyte.core.record import Record
from joulebyte.core.window import Case

if TYPE_CHECKING:
    import polars as pl

_FLOATS = ("start_s", "end_s", "integral_j", "charge_c", "net_j")
_COLUMNS = np.dtype([("case", np.int32), ("calls", np.int64), *((n, float) for n in _FLOATS)])
_OF_CASE = {
    "label": str,
    "bytes": int,
    "ad_bytes": int,
    "operation": str,
    "within": str,
    "target": str,
}
_CHUNK = 1 << 16


class WindowResult(Record):
    """One window. `integral_j` lies strictly between its edges, as a vendor's viewer shows it."""

    label: str
    start_s: float
    end_s: float
    calls: int
    bytes: int | None
    integral_j: float
    charge_c: float | None = None
    net_j: float | None = None
    operation: str | None = None
    ad_bytes: int | None = None
    target: str | None = None
    within: str | None = None  # for a phase: the label of the window that it lies in


@dataclass(frozen=True, eq=False)
class WindowResults(Sequence[WindowResult]):
    """Reads as a list of `WindowResult`. Unknown is NaN in `columns`, whose `case` is an index."""

    columns: Numbers
    cases: Sequence[tuple[Any, ...]]  # with the fields of _OF_CASE

    @classmethod
    def of(
        cls,
        cases: Sequence[Case] = (),
        case_index: ArrayLike = (),
        kept: Mask | None = None,
        /,
        **columns: ArrayLike | None,
    ) -> Self:
        """Return the windows that have these cases, and these `calls`, `start_s` and so on.

        If `kept` is given, the others are left out.
        """
        described = [
            (case.label, case.bytes, case.ad_bytes, case.operation, case.within, None)
            for case in cases
        ]
        return cls(_filled(case_index, columns, kept), described)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        columns, cases = [np.empty(0, _COLUMNS)], list[tuple[Any, ...]]()
        for part in parts:
            columns.append(part.columns.copy())
            columns[-1]["case"] += len(cases)
            cases += part.cases
        return cls(np.concatenate(columns), cases)

    @classmethod
    def read_parquet(cls, path: Path) -> Self:
        import polars as pl

        try:
            table = pl.scan_parquet(path, glob=False)
            if "within" not in table.collect_schema():  # stored before there were phases
                table = table.with_columns(within=pl.lit(None, pl.String))
            cases = table.select(*_OF_CASE).unique(maintain_order=True).collect(engine="streaming")
            numbered = cases.lazy().with_row_index("case")
            table = table.join(numbered, list(_OF_CASE), nulls_equal=True, maintain_order="left")
            found = table.select("case", "calls", *_FLOATS).collect(engine="streaming").to_dict()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise InputError(f"{path} is damaged. Restore it, or analyse its run again.") from None
        return cls(_filled(found.pop("case"), found), cases.rows())

    @property
    def starts_s(self) -> Floats:
        return self.columns["start_s"]

    @property
    def ends_s(self) -> Floats:
        return self.columns["end_s"]

    @property
    def labels(self) -> Numbers:
        return np.array([case[0] for case in self.cases], object).take(self.columns["case"])

    @property
    def is_phase(self) -> Mask:
        return np.array([case[-2] is not None for case in self.cases], bool).take(
            self.columns["case"]
        )

    def in_order(self) -> Self:
        """Return the windows by their starts, each before those that lie in it."""
        return self[np.lexsort((self.is_phase, -self.ends_s, self.starts_s))]

    def on_target(self, target: str) -> Self:
        return type(self)(self.columns, [(*case[:-1], target) for case in self.cases])

    def tables(self) -> Iterator["pl.DataFrame"]:
        """Yield the windows in tables of a bounded length."""
        import polars as pl

        cases = pl.DataFrame(self.cases, _OF_CASE, orient="row")
        for first in range(0, len(self), _CHUNK):
            part = self.columns[first : first + _CHUNK]
            numbers = pl.DataFrame({n: part[n] for n in ("calls", *_FLOATS)}, nan_to_null=True)
            yield cases[part["case"]].hstack(numbers).select(*WindowResult.model_fields)

    def write_parquet(self, path: Path) -> None:
        import polars as pl

        file = io.BytesIO()  # so that a full disk raises OSError
        pl.concat(self.tables()).write_parquet(file, compression="lz4", statistics=False)
        path.write_bytes(file.getbuffer())

    def __len__(self) -> int:
        return len(self.columns)

    @overload
    def __getitem__(self, which: int) -> WindowResult: ...
    @overload
    def __getitem__(self, which: slice | Mask | Indices) -> Self: ...
    def __getitem__(self, which: int | slice | Mask | Indices) -> WindowResult | Self:
        if isinstance(which, slice | np.ndarray):
            return type(self)(self.columns[which], self.cases)
        case, calls, *numbers = self.columns[which].item()
        known = {n: value for n, value in zip(_FLOATS, numbers, strict=True) if value == value}
        return WindowResult(
            calls=calls, **known, **dict(zip(_OF_CASE, self.cases[case], strict=True))
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    @classmethod
    def _from_list(cls, windows: list[WindowResult]) -> Self:
        cases: dict[tuple[Any, ...], int] = {}
        described = (tuple(getattr(window, name) for name in _OF_CASE) for window in windows)
        index = [cases.setdefault(case, len(cases)) for case in described]
        columns = {name: [getattr(w, name) for w in windows] for name in ("calls", *_FLOATS)}
        return cls(_filled(index, columns), list(cases))

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        """Validate and serialise as a list of `WindowResult`."""
        items = handler.generate_schema(list[WindowResult])
        return core_schema.no_info_wrap_validator_function(
            lambda value, parse: value if isinstance(value, cls) else cls._from_list(parse(value)),
            items,
            serialization=core_schema.plain_serializer_function_ser_schema(
                list, return_schema=items
            ),
        )


def _filled(case_index: ArrayLike, values: dict[str, Any], kept: Mask | None = None) -> Numbers:
    columns = np.zeros(np.size(case_index) if kept is None else kept.sum(), _COLUMNS)
    values = {"calls": 0} | values | {"case": case_index}
    for name in ("case", "calls", *_FLOATS):
        value = values.get(name)  # None becomes NaN
        columns[name] = value if kept is None or value is None else value[kept]
    return columns
