"""What the meters' doubles are fed: the virtual bench's current, with a known energy."""

from functools import cached_property

import numpy as np

from joulebyte.configs.meter import VirtualMeter
from joulebyte.models.virtual.meter import record
from joulebyte.models.virtual.schedule import Activity, lay_out

VOLTS, SLEEP_A, ACTIVE_A = 3.3, 2e-3, 32e-3
# A meter's file for a program's marks. Made-up work would fall on them by chance, and could be
# refused as a tail.
STEADY_METER = 'kind = "virtual"\nrate = "10kHz"\ngain = 0\noffset = "1mA"\n'


class Waveform:
    """Six windows of `window_s` behind a small capacitor, sampled finely."""

    def __init__(self, window_s):
        rate = 2000 / window_s
        meter = VirtualMeter(kind="virtual", rate=rate, averages=True, decoupling=window_s / 200)
        work = [
            Activity(window_s, ACTIVE_A, window_s * (1.5 + 0.13 * (k * k % 5))) for k in range(6)
        ]
        schedule = lay_out(work, SLEEP_A, ACTIVE_A, meter, seed=0)
        current, _, marker = record(schedule, meter, VOLTS).signals
        self.period_s, self.duration_s = 1 / rate, len(current) / rate
        self.current, self.marker = current.values[:], marker.values[:]
        self.edges_s = np.column_stack([schedule.starts_s, schedule.ends_s]).ravel()
        self.net_j = VOLTS * (ACTIVE_A - SLEEP_A) * window_s

    @cached_property
    def _charge(self):
        totals = np.append(0, np.cumsum(self.current)) * self.period_s
        return np.arange(len(totals)) * self.period_s, totals

    def charge(self, times_s):
        beyond_s = np.maximum(np.asarray(times_s) - self.duration_s, 0)
        return np.interp(times_s, *self._charge) + SLEEP_A * beyond_s

    def means(self, first, count, period_s):
        return np.diff(self.charge((first + np.arange(count + 1)) * period_s)) / period_s

    def levels(self, first, count, period_s, pin=0):
        """Pin 0 marks each window, and pin 1 its second quarter."""
        starts_s, lengths_s = self.edges_s[::2, None], np.diff(self.edges_s)[::2, None]
        edges_s = (starts_s + lengths_s * [0.25, 0.5]).ravel() if pin else self.edges_s
        times_s = (first + np.arange(count)) * period_s
        return (np.searchsorted(edges_s, times_s, side="right") % 2).astype(np.uint8)


class Clock:
    """Stands in for a link's clock, so that slow meters take no time."""

    def __init__(self):
        self.now_s, self.on_tick = 0.0, lambda: None

    def install(self, monkeypatch, link_class, origin_s):
        monkeypatch.setattr(link_class, "now", lambda _: origin_s + self.now_s)
        monkeypatch.setattr(link_class, "wait", lambda _, seconds: self.advance(max(seconds, 0)))

    def advance(self, seconds):
        self.now_s += seconds
        self.on_tick()
