"""Turns the samples of one device into the events of its channels."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from statistics import median

import numpy as np

from joulebyte.core.trace import Kind
from joulebyte.core.warnings import WarningCode
from joulebyte.instruments.meters.base import Channel, Event, Loss, Stamped, reading
from joulebyte.instruments.meters.printed.clock import BoardClock
from joulebyte.instruments.meters.printed.lines import Remark, Sample

_LONG_STEP = 1.5  # in usual steps: halfway to one missing sample
_ARRIVAL_S = 0.05  # tuned: by how much the host's stamps may be uneven
_HABIT, _MOST_CHANNELS = 2, 32  # tuned: a label that comes once may be garbled


class Series:
    """One device's `channels`, by label. They begin as those of its fullest `opening` sample.

    `channel_of` returns the channel for a label, its unit and whether it is late, or else None.
    """

    def __init__(
        self,
        opening: Sequence[Sample],
        clock: BoardClock | None,
        channel_of: Callable[[str, str | None, bool], Channel | None],
    ) -> None:
        readings = max((sample.readings for sample in opening), key=len)
        self._units = {label: found.unit for label, found in readings.items()}
        channels = {label: channel_of(label, unit, False) for label, unit in self._units.items()}
        self.channels = {label: channel for label, channel in channels.items() if channel}
        self._channel_of, self._new_labels = channel_of, Counter[str]()
        self.clock, self._levels = clock, dict[str, bool]()
        self._steps_s = deque[float](maxlen=31)
        self._latest: tuple[float, float] | None = None  # the stamp, and the host's time
        self._remarked = self._has_lost = False

    def can_take(self, sample: Sample) -> bool:
        is_own = not self.channels.keys().isdisjoint(sample.readings)
        return is_own and (not self.clock or self.clock.times(sample))

    def widen(self, sample: Sample) -> Iterator[Channel]:
        """Yield a new channel for each reading that began late, and has recurred."""
        for label, found in sample.readings.items():
            if label not in self._units and found.unit in ("A", "V", "W", "J"):
                self._new_labels[label] += 1
                is_due = self._new_labels[label] == _HABIT and len(self._units) < _MOST_CHANNELS
                if is_due and (channel := self._channel_of(label, found.unit, True)):
                    self._units[label], self.channels[label] = found.unit, channel
                    yield channel

    def note(self, remark: Remark) -> None:
        """Take a line that may stand for lost samples. The board's next time tells for certain."""
        self._remarked = True
        self._has_lost |= remark.had_readings and not self.clock

    def take(self, sample: Sample) -> Iterator[Event]:
        is_sound = not self.clock or self.clock.advance(sample)
        at_s = self.clock.elapsed_s if self.clock else sample.host_s
        if self._latest:
            step_s = at_s - self._latest[0]
            if not is_sound or self._has_lost or self._is_loss(step_s, not self.clock):
                yield from self._losses(self._latest[0], at_s, with_counters=not is_sound)
            else:
                self._steps_s.append(step_s)
        self._latest, self._remarked, self._has_lost = (at_s, sample.host_s), False, False
        for label, channel in self.channels.items():
            found = sample.readings.get(label)
            value = found.value if found and found.unit == self._units[label] else math.nan
            if channel.kind is Kind.EDGES:
                if math.isnan(value) or self._levels.get(label) == bool(value):
                    continue
                value = self._levels[label] = bool(value)
                yield Stamped(channel.name, np.array([value]), np.array([at_s]))
                continue
            if found and math.isnan(found.value) and channel.unit in ("A", "V"):
                cause = f"{channel.name} went beyond the range, and is a gap there."
                yield WarningCode.CLIPPING.warn(cause)
            yield from reading(at_s, **{channel.name: value})

    def end(self, host_s: float) -> Iterator[Event]:
        """Yield a gap up to `host_s`, if only remarks have come in place of the last samples."""
        if self._latest and self._is_loss(step_s := host_s - self._latest[1], True):
            at_s = self._latest[0] + step_s
            yield from self._losses(self._latest[0], at_s, with_counters=True)
            sampled = (c.name for c in self.channels.values() if c.kind is not Kind.EDGES)
            yield from reading(at_s, **dict.fromkeys(sampled, math.nan))

    def _is_loss(self, step_s: float, is_by_arrival: bool) -> bool:
        usual_s = median(self._steps_s) if self._steps_s else math.inf
        return self._remarked and step_s > _LONG_STEP * usual_s + _ARRIVAL_S * is_by_arrival

    def _losses(self, start_s: float, end_s: float, with_counters: bool) -> Iterator[Loss]:
        """Yield a loss for each channel. A counter loses nothing with a reading."""
        for channel in self.channels.values():
            if with_counters or channel.kind is not Kind.COUNTER:
                yield Loss(channel.name, start_s, end_s)
