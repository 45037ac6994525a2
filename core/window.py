"""Windows of a trace, and what ran in them."""

from dataclasses import dataclass
from enum import StrEnum

from joulebyte.core.errors import InputError

CONTROL_LABEL, ASIDE_LABEL = "control", "aside"
UNMARKED_LABEL = "unmarked"  # the row of what its phases leave of a window
NO_MARKER = "none"
OPERATION_NAMES = ("encrypt", "decrypt", "hash", "keysetup", "roundtrip")


class MarkerStyle(StrEnum):
    HIGH = "high"
    LOW = "low"
    TOGGLE = "toggle"
    PULSES = "pulses"


@dataclass(frozen=True)
class Case:
    """The label, sizes and operation of one row. Windows of equal cases are repeats."""

    label: str
    bytes: int | None = None
    ad_bytes: int | None = None
    operation: str | None = None
    within: str | None = None  # for a phase: the label of what it lies in

    @property
    def is_control(self) -> bool:
        """Whether this is the empty window, whose energy comes off the others."""
        return self.label.casefold() == CONTROL_LABEL

    @property
    def is_aside(self) -> bool:
        """Whether this is neither work nor idle, as a label frame or a warm-up is."""
        return self.label.casefold() == ASIDE_LABEL


@dataclass(frozen=True)
class WindowLabel:
    """The case and call count of one planned window."""

    case: Case
    calls: int = 1


@dataclass(frozen=True)
class ListedWindow:
    """A row of a table of windows. None stands where the table has no such column."""

    start_s: float
    end_s: float
    label: str | None = None
    operation: str | None = None
    calls: int | None = None
    bytes: int | None = None
    ad_bytes: int | None = None


@dataclass(frozen=True)
class SpotReading:
    """What a meter's display showed while a case ran, and how long its calls took."""

    case: Case
    watts: float | None
    amperes: float | None
    volts: float | None
    time_s: float | None
    calls: float = 1

    @property
    def call_s(self) -> float | None:
        return self.time_s and self.time_s / self.calls


def named_pins(marker: str | None) -> dict[str, str]:
    """Return the channel of each label in a marker like `wake=D0,crypto=D1`; none for a channel."""
    if "=" not in (text := marker or ""):
        return {}
    pairs = [
        (a.strip(), b.strip()) for a, _, b in (item.partition("=") for item in text.split(","))
    ]
    if not all(map(all, pairs)):
        raise InputError(f"--marker: write {text!r} like wake=D0,crypto=D1, with a label for each.")
    for names, kind in zip(zip(*pairs, strict=True), ("label", "pin"), strict=True):
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"--marker names the {kind} {repeated[0]} twice. Give each once.")
    if any(label.casefold() == UNMARKED_LABEL for label, _ in pairs):
        raise InputError(f"--marker: '{UNMARKED_LABEL}' is what no pin marks. Use another label.")
    return dict(pairs)


def marker_channels(marker: str | None) -> list[str]:
    """Return the channels that a marker names."""
    if not marker or marker.casefold() == NO_MARKER:
        return []
    return list(named_pins(marker).values()) or [marker]
