"""A trace as rows on one clock, ready to be exported."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from joulebyte.core.columns import Floats, Numbers
from joulebyte.core.identity import Source
from joulebyte.core.statement import Statement
from joulebyte.core.window_results import WindowResults

TIME, CURRENT, VOLTAGE, POWER, MARKER = "time_s", "current_A", "voltage_V", "power_W", "marker"
JLS_MARKER = "gpi[0]"  # the Joulescope viewer knows a pin by this name
MARKER_NAMES = MARKER, JLS_MARKER
SIMULATED = "simulated"  # a column of ones, so that the label survives in any table


@dataclass(frozen=True)
class Rows:
    """A block of rows. Row k lasts from `bounds_s[k]` to `bounds_s[k + 1]`, and NaN is a gap."""

    bounds_s: Floats
    columns: dict[str, Numbers]


@dataclass(frozen=True)
class ExportTable:
    """A table to export. `rows()` yields consecutive blocks from `start_s` to `end_s`."""

    units: dict[str, str | None]  # of each column, in order
    rows: Callable[[], Iterator[Rows]]
    start_s: float
    end_s: float
    period_s: float
    is_even: bool
    source: Source
    windows: WindowResults = field(default_factory=WindowResults.of)
    statement: Statement = field(default_factory=Statement)
