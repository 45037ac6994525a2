"""Allows for work beside windows that are too short for the meter to show its response.

With so few readings, a delay or a moving average gives the same trace as such work.
"""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.estimation.energies import NetEnergies
from joulebyte.analysis.estimation.other_work.batches import LEAST_READINGS
from joulebyte.analysis.estimation.other_work.neighbours import SHORT_PAUSE
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats
from joulebyte.core.estimate import NORMAL_95

# All tuned.
_SHOWS_RESPONSE, _SHOWS_STEPS = 4, 2  # readings in a window
_SIGMAS, _MATERIAL = 1.5, 0.03  # of the noise, and of the energy
_FADES = 0.7  # of the reading before, the most that a tail keeps
_HIDDEN = 2.5  # times the work beyond the window's readings, since they hold some of it too
_MOST_WINDOWS, _MOST_LAGS = 256, 16


def with_unresolved_work(net: NetEnergies, train: Train) -> NetEnergies:
    """Widen the interval, if no window is long enough to tell its energy from that beside it."""
    readings = train.lengths_s[train.is_work].max() / train.period_s
    if readings >= LEAST_READINGS or np.any(train.is_control & train.is_counted):
        return net
    doubt_j = _in_short_pauses(net, train)
    if readings < _SHOWS_RESPONSE:
        doubt_j = doubt_j + _unlike_a_tail(net, train) * np.abs(net.energy_j)
    if readings < _SHOWS_STEPS and net.other_work_j is not None:
        doubt_j = np.maximum(doubt_j, np.abs(net.other_work_j))
    if not doubt_j.any():
        return net
    error_j = np.hypot(net.errors_j.get("reading", 0), doubt_j / NORMAL_95)
    return replace(net, errors_j=net.errors_j | {"reading": error_j})


def _in_short_pauses(net: NetEnergies, train: Train) -> Floats:
    """Return the energy in and at the ends of the short pauses beside each window."""
    pauses_s, period_s = train.pauses_s[1:-1], train.period_s
    is_short = pauses_s < min(SHORT_PAUSE * train.pause_s, LEAST_READINGS * period_s)
    is_short &= train.is_counted[1:] & train.is_counted[:-1]
    if not is_short.any():
        return np.zeros(len(train))
    inside_j = train.cumulative.energy(train.ends_s[:-1], train.starts_s[1:])
    inside_j = np.abs(inside_j - net.idle_w[1:] * pauses_s) / 2
    # A reading that holds parts of two unlike windows is split evenly.
    shared_j = np.abs(np.diff(net.energy_j)) * (np.diff(train.groups) != 0) * (pauses_s < period_s)
    each_j = is_short * (inside_j + shared_j * min(period_s / train.length_s, 3) / 2)
    return np.asarray(np.append(each_j, 0) + np.append(0, each_j))


def _unlike_a_tail(net: NetEnergies, train: Train) -> float:
    """Return the share in doubt, if power lies before the windows, or after them without fading."""
    cumulative, period_s = train.cumulative, train.period_s
    windows, knots_s = np.flatnonzero(train.is_work)[:_MOST_WINDOWS], cumulative.times_s
    firsts = knots_s.searchsorted(train.starts_s[windows] + 1e-3 * period_s, "right") - 1
    stops = knots_s.searchsorted(train.ends_s[windows] - 1e-3 * period_s)
    first_s, stop_s = knots_s.take([firsts, stops], mode="clip")
    # The parts are the lead, the readings that the window touches, and each later one.
    lows_s, highs_s = net.span_starts_s[windows], net.span_ends_s[windows]
    bounds_s = np.vstack([lows_s, first_s, stop_s + period_s * np.c_[:_MOST_LAGS], highs_s])
    bounds_s = bounds_s.clip(lows_s, highs_s)
    widths_s = np.diff(bounds_s, axis=0)
    parts_j = np.diff(cumulative.at(bounds_s), axis=0) - net.idle_w[windows] * widths_s
    before_j, own_j, *after_j = means_j = parts_j.mean(axis=1)
    fades = _FADES * (train.length_s >= _SHOWS_STEPS * period_s)
    tail_j = fades * np.append(own_j * period_s / widths_s[1].mean(), after_j[:-2]).clip(0)
    more_j = np.append(before_j, after_j[:-1] - tail_j)
    noises_j = np.delete(parts_j, [1, -1], axis=0).std(axis=1) / np.sqrt(max(len(windows) - 2, 1))
    whole_j = means_j.sum()
    if whole_j <= 0 or more_j[more_j > _SIGMAS * noises_j].sum() < _MATERIAL * whole_j:
        return 0.0
    return float(np.clip(_HIDDEN * (1 - own_j / whole_j), 0, 1))
