"""Describes what a product does: activities that repeat, each made of pulses of current."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from joulebyte.configs.power_sources import Handshake
from joulebyte.configs.radio import Radio
from joulebyte.core.errors import InputError
from joulebyte.core.identity import Source
from joulebyte.core.result import Row
from joulebyte.core.warnings import ResultWarning
from joulebyte.models.battery.span import ONE, ZERO, Corner, Span

Levels = tuple[tuple[float, float], ...]  # pairs of a current and how long it flows
WAKE_UP = "wake-up"  # the name of its share


@dataclass(frozen=True)
class Pulse:
    """A charge that is drawn `count` times a period, and counts towards the share called `name`."""

    name: str
    charge_c: Span
    time_s: float | None
    volts: float
    count: float = 1
    peak_a: Span = ZERO
    peak_share: Span = ONE  # of the charge; the rest flows evenly
    is_steady: bool = False  # it flows at `peak_a` throughout, so its length follows its charge
    recorded: Levels = ()  # its shape, where that is known
    recorded_worst: Levels = ()  # for a row: the same, at the worst that its samples allow
    phase: str | None = None
    phase_c: Span | None = None  # a phase's own interval; `charge_c` has that of the whole
    calls: float = 1  # of that phase, in one pulse
    is_crypto: bool = False
    is_bare: bool = False  # a call alone, without the wake-up around it
    overlaps: bool = False  # with the activity's other pulses, so that it takes no time of its own
    airtime_s: float = 0.0
    source: Source | None = None  # None for a figure that was given
    row: Row | None = None  # that it was made from
    replaces: "Pulse | None" = None  # for an alternative's work

    @property
    def own_c(self) -> Span:
        """Its charge with its own interval, which for a phase is not that of the whole."""
        return self.phase_c or self.charge_c

    def mean_a(self, corner: Corner) -> float:
        """Return its mean current, or zero if that is unknown."""
        if self.time_s:
            return self.charge_c.at(corner) / self.time_s
        return self.recorded[-1][0] if self.recorded else 0.0

    def levels(self, corner: Corner) -> Levels:
        """Return the currents of one pulse, and their lengths."""
        charge_c, peak_a, time_s = self.charge_c.at(corner), self.peak_a.at(corner), self.time_s
        if self.recorded_worst:  # the currents share the error of the charge
            shape = self.recorded_worst if corner is Corner.WORST else self.recorded
            return tuple((a * charge_c / self.charge_c.likely, seconds) for a, seconds in shape)
        if self.recorded:
            return self.recorded
        if self.is_steady and peak_a:
            return ((peak_a, charge_c / peak_a),)
        if peak_a <= self.mean_a(corner):
            return ((self.mean_a(corner), time_s or 0.0),)
        peak_s = self.peak_share.at(corner) * charge_c / peak_a
        if not time_s or peak_s >= time_s:
            return ((peak_a, peak_s),)
        return (peak_a, peak_s), ((charge_c - peak_a * peak_s) / (time_s - peak_s), time_s - peak_s)


@dataclass(frozen=True)
class Message:
    """Bytes that go over the air, `count` times a period."""

    sends: bool
    size: Span
    count: float = 1
    cipher_bytes: int = 0  # the tag and nonce that the cipher adds
    key_bytes: int = 0  # keys, signatures and TLS's framing, which even a secured link carries
    is_handshake: bool = False


@dataclass(frozen=True)
class Link:
    """A radio with its settings. `name` is that of its share."""

    name: str
    radio: Radio
    spreading_factor: int | None = None
    power_dbm: float | None = None
    stays_on: bool = False


@dataclass(frozen=True)
class Activity:
    """What a product does once in each period. `null` is the same with the null cipher."""

    label: str
    period_s: float
    work: Sequence[Pulse] = ()
    messages: Sequence[Message] = ()
    link: Link | None = None
    handshake: Handshake | None = None
    wake_up_s: float = 0.0  # as given
    wake_up: Pulse | None = None  # as its recording shows it
    rows: Sequence[Row] = ()
    warnings: Sequence[ResultWarning] = ()
    null: "Activity | None" = None
    code: Hashable = None  # the variant and setting, by which loads of one cipher are paired
    contest: Hashable = None  # equal where only the cipher differs
    refusal: InputError | None = None  # why it has no work: its row gives no energy

    @property
    def name(self) -> str:
        """The name of its work's share."""
        return self.work[0].name if self.work else self.label

    @property
    def source(self) -> Source | None:
        return least_direct([pulse.source for pulse in self.work]) if self.work else "modelled"

    @property
    def has_crypto(self) -> bool:
        return any(pulse.is_crypto for pulse in self.work)

    def with_null(self) -> "Activity":
        """Return it with the null cipher. If that is unknown, it wakes as before at no charge."""
        if self.null or not self.has_crypto:
            other = self.null or self
            return replace(self, work=other.work, messages=other.messages, null=None)
        work = [_without_charge(pulse) if pulse.is_crypto else pulse for pulse in self.work]
        messages = [replace(message, cipher_bytes=0, key_bytes=0) for message in self.messages]
        return replace(self, work=work, messages=messages)


@dataclass(frozen=True)
class Candidate:
    """One version of the product, which gets one life."""

    label: str
    activities: Sequence[Activity]
    contest: Hashable = None
    is_alternative: bool = False  # to the first candidate

    @property
    def rows(self) -> list[Row]:
        return [row for activity in self.activities for row in activity.rows]

    @property
    def refusal(self) -> InputError | None:
        return next((one.refusal for one in self.activities if one.refusal), None)

    def require_energy(self) -> None:
        if self.refusal:
            raise self.refusal

    @property
    def is_null(self) -> bool:
        return {row.cipher or row.label for row in self.rows} - {"x25519"} == {"null"}


def least_direct(sources: Sequence[Source | None]) -> Source | None:
    """Return the source of a figure that rests on all of these."""
    order: tuple[Source, ...] = ("modelled", "simulated", "measured")
    return next((source for source in order if source in sources), None)


def _without_charge(pulse: Pulse) -> Pulse:
    """Return a pulse that draws nothing, but still makes the cell sag as the product's did."""
    levels = pulse.levels(Corner.LIKELY)
    return replace(
        pulse, charge_c=ZERO, time_s=0.0, recorded=levels, recorded_worst=(), phase_c=None
    )
