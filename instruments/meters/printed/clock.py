"""The time that a board prints with its readings."""

import math
import re
from collections.abc import Sequence

import numpy as np

from joulebyte.instruments.meters.printed.lines import Sample
from joulebyte.instruments.timing.stamps import Unwrapper

_MOST_BACKLOG_S = 2.0  # by which the board's clock may gain on the host's in one step; tuned
_MOST_HELD_S = 30.0  # tuned: for how long a board may hold one device's readings back
_HOST_JITTER_S = 0.1  # tuned
_DURATION = re.compile(r"delta|dur|interval|period|^dt", re.IGNORECASE)


def clock_label(samples: Sequence[Sample]) -> str | None:
    """Return the label of the time, if every sample has a later one than the sample before."""
    for label, reading in samples[-1].readings.items():
        times_s = np.array([s.readings[label].value for s in samples if label in s.readings])
        is_time = reading.unit == "s" and not _DURATION.search(label)
        is_whole = len(times_s) == len(samples)
        if is_time and is_whole and np.all(np.diff(Unwrapper(1.0).unwrap(times_s)[0]) > 0):
            return label
    return None


class BoardClock:
    """Follows a board's time through wraps, resets and garbled lines.

    It starts at the sample `first`. Time zero is at `origin`, which may be another device's.
    """

    def __init__(self, label: str, first: Sample, origin: Sample) -> None:
        self.label, self._host_s = label, first.host_s
        self._printed_s, self._step_s = first.readings[label].value, 0.0
        since_s = self._printed_s - origin.readings[label].value if label in origin.readings else -1
        host_since_s = first.host_s - origin.host_s
        self.elapsed_s = since_s if 0 <= since_s < host_since_s + _MOST_BACKLOG_S else host_since_s

    def beside(self, first: Sample) -> "BoardClock":
        """Return the clock of a device whose `first` sample has just come."""
        clock, host_step_s = BoardClock(self.label, first, first), first.host_s - self._host_s
        step_s = first.readings[self.label].value - self._printed_s
        is_sound = -min(self.elapsed_s, _MOST_HELD_S) <= step_s < host_step_s + _MOST_BACKLOG_S
        clock.elapsed_s = self.elapsed_s + (step_s if is_sound else host_step_s)
        return clock

    def times(self, sample: Sample) -> bool:
        """Return whether the sample has a time."""
        return self.label in sample.readings and math.isfinite(sample.readings[self.label].value)

    def advance(self, sample: Sample) -> bool:
        """Move to this sample's time. Return False if only the host's clock could tell it."""
        printed_s, host_step_s = sample.readings[self.label].value, sample.host_s - self._host_s
        step_s = printed_s - self._printed_s
        if step_s < 0:
            step_s = self._step_across_wrap_s(printed_s, host_step_s)
        is_sound = 0 <= step_s < host_step_s + _MOST_BACKLOG_S
        self.elapsed_s += step_s if is_sound else host_step_s
        self._step_s = step_s if is_sound and step_s else self._step_s
        self._printed_s, self._host_s = printed_s, sample.host_s
        return is_sound

    def _step_across_wrap_s(self, printed_s: float, host_step_s: float) -> float:
        """Return the step to an earlier time, which stays negative unless the timer overflowed."""
        usual_s = self._step_s or host_step_s
        stamps_s = np.array([self._printed_s - usual_s, self._printed_s, printed_s])
        step_s = float(np.diff(Unwrapper(1.0).unwrap(stamps_s)[0])[-1])
        # A reset shortly before the timer's end looks the same, but not on the host's clock.
        is_usual = abs(step_s - usual_s) < usual_s / 2 and host_step_s < step_s + _MOST_BACKLOG_S
        return step_s if is_usual or abs(step_s - host_step_s) < _HOST_JITTER_S else -1.0
