"""Gives the pulses of a row the currents that its recording shows, in place of a guess."""

from dataclasses import replace

import numpy as np

from joulebyte.core.columns import Floats, Indices, Mask, Numbers
from joulebyte.core.window import UNMARKED_LABEL
from joulebyte.core.window_results import WindowResults
from joulebyte.models.battery.activity import Activity, Levels, Pulse
from joulebyte.models.battery.loads.pulses import Samples
from joulebyte.models.battery.loads.wake_ups import controls_and_own

# All tuned.
_STEP, _STEPS = 1.04, 128  # the ratio of neighbouring levels, and how many lie below the peak
_LEAST_SHARE = 0.8  # of a pulse's charge: with less between its edges, they do not show its shape


def with_shapes(activity: Activity, windows: WindowResults, samples: Samples) -> Activity:
    """Return the activity with the shape of each pulse, as its heaviest windows have it."""
    outer = controls_and_own(activity.rows[0], windows)[1]
    middles_s = (samples.times_s[:-1] + samples.times_s[1:]) / 2
    spans = np.flatnonzero(_inside(outer, middles_s))
    middles_s, widths_s = middles_s[spans], np.diff(samples.times_s)[spans]
    owners = np.searchsorted(outer.starts_s, middles_s, "right") - 1
    energies_j, calls = np.diff(samples.energy_j)[spans], outer.columns["calls"][owners].clip(1)

    def shaped(pulse: Pulse) -> Pulse:
        own = _covered_by(pulse, windows, middles_s) & (energies_j > 0)
        charges_c = energies_j[own] / pulse.volts / calls[own]
        if not own.any() or charges_c.sum() < _LEAST_SHARE * len(outer) * pulse.charge_c.likely:
            return pulse
        means_a = energies_j[own] / pulse.volts / widths_s[own]
        # Between two knots of a long trace, all the charge may have flowed at the highest reading.
        peaks_a = np.fmax(
            samples.peaks[spans][own] / (1 if samples.in_amperes else pulse.volts), means_a
        )
        likely, worst = (_levels(one, charges_c, owners[own]) for one in (means_a, peaks_a))
        return replace(pulse, recorded=likely, recorded_worst=worst)

    return replace(activity, work=list(map(shaped, activity.work)))


def _covered_by(pulse: Pulse, windows: WindowResults, times_s: Floats) -> Mask:
    """Return which of the times in the outer windows belong to this pulse."""
    if not (pulse.row and (parent := pulse.row.within)):
        return np.ones(len(times_s), bool)
    labels, within = windows.labels, _within(windows)
    if pulse.row.label != UNMARKED_LABEL:
        return _inside(windows[(labels == pulse.row.label) & (within == parent)], times_s)
    is_marked = _inside(windows[within == parent], times_s)
    return _inside(windows[labels == parent], times_s) & ~is_marked


def _within(windows: WindowResults) -> Numbers:
    _, firsts, index = np.unique(windows.columns["case"], return_index=True, return_inverse=True)
    return np.array([one.within for one in windows[firsts]], object)[index]


def _inside(windows: WindowResults, times_s: Floats) -> Mask:
    begun, ended = (
        np.sort(one).searchsorted(times_s) for one in (windows.starts_s, windows.ends_s)
    )
    return np.asarray(begun > ended)


def _levels(currents_a: Floats, charges_c: Floats, windows: Indices) -> Levels:
    """Return falling currents that last as long as any one window draws each of them or more."""
    levels_a = currents_a.max() / _STEP ** np.arange(_STEPS)
    steps = (np.log(levels_a[0] / currents_a) / np.log(_STEP)).astype(np.intp).clip(max=_STEPS - 1)
    windows = np.unique(windows, return_inverse=True)[1]
    size = _STEPS * (windows.max() + 1)
    times_s = np.bincount(windows * _STEPS + steps, charges_c / levels_a[steps], size)
    lengths_s = np.diff(times_s.reshape(-1, _STEPS).cumsum(axis=1).max(axis=0), prepend=0)
    return tuple(
        zip(levels_a[lengths_s > 0].tolist(), lengths_s[lengths_s > 0].tolist(), strict=True)
    )
