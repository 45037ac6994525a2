"""Gives each device that a board prints a series of its own, whenever it begins."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from joulebyte.configs.meter import MeterSettings
from joulebyte.core.trace import LOAD_FLAGS, LOGIC, Kind
from joulebyte.instruments.logs.labelled import sensor_of
from joulebyte.instruments.logs.tags import TAG_HEADING, UNTAGGED
from joulebyte.instruments.meters.base import Channel, Event
from joulebyte.instruments.meters.printed.clock import BoardClock, clock_label
from joulebyte.instruments.meters.printed.lines import Remark, Sample
from joulebyte.instruments.meters.printed.load import label_of
from joulebyte.instruments.meters.printed.opening import Naming
from joulebyte.instruments.meters.printed.series import Series

_MOST_NAMES = 24  # tuned: each holds files open


class SeriesByDevice:
    """The series of a board's samples, by the name that `naming` gives them.

    Unless the opening shows devices in turn, a name may be a state's. So each sample then goes to
    a series of all rows too, and the one who reads the recording chooses.
    """

    def __init__(self, opening: Sequence[Sample], naming: Naming, settings: MeterSettings) -> None:
        self._naming, self._settings, self._given_units = naming, settings, dict[str, str]()
        by_name = dict[str, list[Sample]]()
        for sample in opening:
            name = naming.name_of(sample) if naming.in_turn else ""
            if name in naming.in_turn or not name:
                by_name.setdefault(name, []).append(sample)
        labels = {name: clock_label(own) for name, own in by_name.items()}
        self.is_timed, origin = all(labels.values()), min(opening, key=lambda one: one.host_s)
        series = {
            name: Series(
                own,
                BoardClock(labels[name] or "", own[0], origin) if self.is_timed else None,
                partial(self._channel, name),
            )
            for name, own in by_name.items()
        }
        self.channels = [channel for own in series.values() for channel in own.channels.values()]
        self._latest = next(iter(series.values()))
        self._all = None if naming.in_turn else series.pop("")
        self._named = series

    def __iter__(self) -> Iterator[Series]:
        return iter([*filter(None, [self._all]), *self._named.values()])

    def give_units(self, channels: Iterable[Channel]) -> None:
        """Take the units that options gave to bare numbers, for the devices that begin later."""
        self._given_units = {label_of(c): c.unit for c in channels if c.unit not in (None, LOGIC)}

    def take(self, sample: Sample) -> list[Event] | None:
        """Return a sample's events, or None if it is of no series."""
        name, events, is_taken = self._naming.name_of(sample), list[Event](), False
        if self._all and not self._naming.column:
            name = name or UNTAGGED
        if name and name not in self._named:
            events += self._begin(name, sample)
        for series in filter(None, (self._all, self._named.get(name))):
            if series is self._all and sample.tag and not series.can_take(sample):
                series.note(Remark(name))  # it tells of something else
                continue
            events += series.widen(sample)
            if series.can_take(sample):
                events += series.take(sample)
                self._latest, is_taken = series, True
        return events if is_taken or events else None

    def _begin(self, name: str, sample: Sample) -> list[Channel]:
        """Begin a series if the sample holds a load, and return its channels."""
        clock, units = self._latest.clock, {reading.unit for reading in sample.readings.values()}
        has_load = units & {"V", *LOAD_FLAGS} or sample.readings.keys() & self._given_units.keys()
        if not has_load or len(self._named) >= _MOST_NAMES or (clock and not clock.times(sample)):
            return []
        for series in () if self._all else self._named.values():
            series.note(Remark(name))  # the name may be theirs, garbled
        series = Series([sample], clock and clock.beside(sample), partial(self._channel, name))
        self._named[name] = series
        return list(series.channels.values())

    def _channel(self, name: str, label: str, unit: str | None, is_late: bool) -> Channel | None:
        naming, settings, full = self._naming, self._settings, f"{name} {label}".strip()
        is_marker = label.lower() == "marker"
        # A number under another heading than a device's may be a reading after all.
        is_name = label == naming.column and bool(name or naming.in_turn)
        if unit == "s" or is_name or (is_marker and not settings.uses_marker):
            return None
        unit = unit or self._given_units.get(label)
        kind = Kind.COUNTER if unit in ("J", "C") else Kind.SAMPLES
        is_marker |= (settings.marker or "").lower() in (full.lower(), label.lower())
        if unit is None and is_marker:
            unit, kind = LOGIC, Kind.EDGES
        # A late `Fan current` is of another device than the `Current` that was there before.
        device = name or sensor_of(label) or label.rsplit(" ", 1)[0] * is_late or None
        named_by = (naming.column or TAG_HEADING) if name and not naming.in_turn else None
        return Channel(full, unit, kind, device, named_by)
