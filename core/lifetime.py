"""The result of `battery`."""

from typing import Literal

from pydantic import Field

from joulebyte.core.estimate import Estimate
from joulebyte.core.identity import Source
from joulebyte.core.record import Record
from joulebyte.core.warnings import ResultWarning, WarningCode

Ending = Literal["charge", "brown-out", "shelf life"]
SLEEP, SELF_DISCHARGE = "sleep", "self-discharge"  # the names of these parts
NO_LIFE_BECAUSE = " has no life: "  # between the label and the cause, in a warning


def no_life(label: str, cause: object) -> ResultWarning:
    return WarningCode.NO_LIFE.warn(f"{label}{NO_LIFE_BECAUSE}{cause}")


class Part(Record):
    """One thing that draws on the battery. Its energy and times are for its own period."""

    name: str
    share: float  # of the battery's charge
    period_s: float | None = None
    energy_j: float | None = None
    time_s: float | None = None
    airtime_s: float = 0.0
    source: Source | None = None
    phases: dict[str, float] = Field(default_factory=dict)  # shares, which add up to `share`


class Curves(Record):
    """What the plots show: the likely discharge, and the life at other periods."""

    times_s: list[float]
    charge_left: list[float]
    resting_v: list[float] | None  # this and the next two are None for an ideal cell
    lowest_v: list[float] | None
    cutoff_v: float | None
    periods_s: list[float]
    lifetimes_s: list[Estimate]


class Life(Record):
    """The modelled battery life with one candidate. `source` is that of its work's energy.

    `low` and `high` of the life are a range: with all that is uncertain at its worst, and best.
    """

    label: str
    source: Source | None
    lifetime_s: Estimate | None
    ended_by: Ending | None
    mean_current_a: float
    current_a: Estimate  # the same, with its range
    shares: dict[str, float]  # of the charge, by the name of each part
    cost_s: float | None = None  # the life lost, against the same product with the null cipher
    gained_s: Estimate | None = None  # of an alternative, over the product as it is
    # For one period, which is the longest of the activities':
    period_s: float
    energy_j: float  # at the load, sleep included
    awake_s: float | None
    airtime_s: float  # spent sending
    parts: list[Part]
    curves: Curves | None = None  # with --plot
    # With --life: the capacity, period and cells that would reach it.
    needed_capacity_c: float | None = None
    needed_period_s: float | None = None
    cells_that_last: list[str] | None = None


class Lifetimes(Record):
    setting: str
    rows: list[Life]
    notes: list[str] = Field(default_factory=list)
    warnings: list[ResultWarning] = Field(default_factory=list)
