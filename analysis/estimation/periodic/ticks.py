"""Fits a periodic tick, so that it can be taken off as idle.

One that keeps step with the windows, as that of an RTOS does with a task that it wakes, falls at
the same places in every window. It does not average out.
"""

from dataclasses import dataclass, replace

import numpy as np

from joulebyte.analysis.estimation.energies import NetEnergies
from joulebyte.analysis.estimation.periodic.free_ticks import free_running_tick
from joulebyte.analysis.estimation.periodic.hum import MAINS_HZ
from joulebyte.analysis.estimation.periodic.rest_ticks import Pattern, tick_in_rests
from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.signals.integration import GRID_KNOTS
from joulebyte.core.columns import Floats

# All tuned.
_FEWEST_WINDOWS, _MOST_WINDOWS = 4, 64
_READINGS, _JITTER = 1.5, 0.01  # by which a window may start off its timer; or of the cycle
_FEWEST_REPEATS, _MOST_TICKS = 3, 256  # in a pause; in a cycle
_MOST_IN_THE_REST = 8  # ticks before the first window, that make up for too few in a pause
_FEWEST_CELLS, _MOST_CELLS, _MOST_LAGS = 4, 256, 1 << 12  # in a tick's period; in a pause
_LEAST = 1e-6  # of the power: a smaller pattern is rounding
_ALIKE = 3  # a pattern's variance, over that by which its repeats differ
_MISFIT, _BLUR = 0.03, 0.15  # standard errors: of the running total's swing; of the largest cell


@dataclass(frozen=True)
class Ticks:
    """The ticks' running energy about their mean, and its standard uncertainty over any span."""

    energy_j: Floats  # at the trace's knots
    error_j: float

    def noted_in(self, net: NetEnergies, train: Train) -> NetEnergies:
        """Return an estimate that was made without the ticks, with them and their error."""
        periodic_j = self.energy_j + (net.periodic.energy_j if net.periodic else 0)
        # A control's error is negative, so that it adds to that of the case which it is taken off.
        error_j = np.where(train.is_control, -self.error_j, self.error_j)
        errors_j = net.errors_j | ({"tick": error_j} if self.error_j else {})
        periodic = replace(train.cumulative, energy_j=periodic_j)
        return replace(net, periodic=periodic, errors_j=errors_j)


def fit_ticks(train: Train) -> Ticks | None:
    """Return the ticks that keep step with the windows, or else those on a clock of their own."""
    pattern = _tick_in_step(train) or free_running_tick(train)
    if not pattern or _is_hum(pattern.cells_j, pattern.tick_s):
        return None
    cells = len(pattern.cells_j)
    totals_j = np.append(0, np.cumsum(pattern.cells_j - pattern.cells_j.mean()))
    places = (train.cumulative.times_s - pattern.first_s) / pattern.tick_s % 1 * cells
    energy_j = np.interp(places, np.arange(cells + 1), totals_j)
    return Ticks(energy_j - energy_j[0], pattern.error_j)


def _tick_in_step(train: Train) -> Pattern | None:
    """Return the pattern that repeats up to each window, if the windows are on a timer."""
    starts_s = train.starts_s[train.is_counted]
    if len(starts_s) < _FEWEST_WINDOWS:
        return None
    cycle_s, first_s = np.polyfit(places := np.arange(len(starts_s)), starts_s, 1)
    timer_s = first_s + cycle_s * places
    if np.abs(starts_s - timer_s).max() > max(_READINGS * train.period_s, _JITTER * cycle_s):
        return None
    return _tick_in_pauses(train, timer_s) or tick_in_rests(train, timer_s)


def _tick_in_pauses(train: Train, timer_s: Floats) -> Pattern | None:
    """Return the pattern that the usual pause shows, if it repeats there or in the first rest."""
    cumulative, cycle_s = train.cumulative, timer_s[1] - timer_s[0]
    pause_s = cycle_s - train.lengths_s[train.is_counted].max()
    nexts_s = timer_s[1:][~cumulative.touches_gap(timer_s[:-1], timer_s[1:])][:_MOST_WINDOWS]
    if len(nexts_s) < _FEWEST_WINDOWS - 1 or pause_s <= 0:
        return None
    # A long trace is known only at knots, which lie further apart than its readings.
    step_s = max(train.period_s, (cumulative.end_s - cumulative.start_s) / GRID_KNOTS)
    lags_s = np.linspace(-pause_s, 0, min(int(2 * pause_s / step_s), 2 * _MOST_LAGS) + 2)
    usual_j = cumulative.at(nexts_s[:, None] + lags_s).mean(axis=0)

    most = min(int(cycle_s / step_s / _FEWEST_CELLS), _MOST_TICKS)
    # A pattern also recurs at multiples of its period, so the shortest is taken.
    for tick_s in cycle_s / np.arange(most, cycle_s / pause_s, -1):
        count = int(pause_s / tick_s)
        cells = min(int(tick_s / step_s), _MOST_CELLS, _MOST_LAGS // count)
        edges_s = tick_s / cells * np.arange(-count * cells, 1)
        cells_j = np.diff(np.interp(edges_s, lags_s, usual_j))
        if needs_rest := count < _FEWEST_REPEATS:
            if len(rest_j := _in_the_rest(train, timer_s[0], tick_s, cells)) < 2 * cells:
                continue
            cells_j = np.append(rest_j, cells_j)
        if found := _shared_pattern(cells_j, cells, is_strict=needs_rest):
            return Pattern(timer_s[0], tick_s, *found)
    return None


def _in_the_rest(train: Train, first_s: float, tick_s: float, cells: int) -> Floats:
    """Return the cells of the ticks before the first window, which starts at `first_s`.

    The last tick is left out, since work may lead up to each window.
    """
    rest_s, end_s = train.pauses_s[np.argmax(train.is_counted)], first_s - tick_s
    count = int(np.clip(rest_s / tick_s - 1, 0, _MOST_IN_THE_REST))
    edges_s = end_s + tick_s / cells * np.arange(-count * cells, 1)
    is_whole = not train.cumulative.touches_gap(edges_s[0], end_s)
    return np.diff(train.cumulative.at(edges_s)) if is_whole else np.empty(0)


def _shared_pattern(energy_j: Floats, cells: int, is_strict: bool) -> tuple[Floats, float] | None:
    """Return what most runs of `cells` have in common, about its mean; and its sums' error.

    Runs that are no mean over many windows may agree by chance, so it `is_strict` about those.
    """
    repeats_j = _repeats(energy_j, cells)
    differences = np.sort(np.mean(np.diff(repeats_j, axis=0) ** 2, axis=1)) / 2
    middle = len(differences) // 2 if is_strict else (len(differences) - 1) // 2
    variance = differences[middle] + (_LEAST * energy_j.mean()) ** 2
    if repeats_j.var() <= _ALIKE * variance:
        return None
    pattern_j = np.median(repeats_j, axis=0)
    if pattern_j.var() <= _ALIKE * variance:
        return None
    if repeats_j[-1] @ pattern_j < pattern_j @ pattern_j / 2:  # the pauses lack what the rest has
        return None
    # The bend of a tail looks the same in each run too, but moves with the cuts between them.
    pattern_j, half = pattern_j - pattern_j.mean(), cells // 2
    shifted_j = np.median(_repeats(energy_j[half : half - cells], cells), axis=0)
    if np.roll(shifted_j, half) @ pattern_j < pattern_j @ pattern_j / 4:
        return None
    # Derived: a median has π/2 of a mean's variance, and a Brownian bridge a sixth of a walk's.
    noise_j = np.sqrt(np.pi / 2 * variance / len(repeats_j) * cells / 6)
    misfit_j = np.hypot(_MISFIT * np.ptp(pattern_j.cumsum()), _BLUR * np.ptp(pattern_j))
    return pattern_j, float(np.hypot(noise_j, misfit_j))


def _repeats(energy_j: Floats, cells: int) -> Floats:
    """Return runs of `cells` as rows, without the level and slope that a tail or drift gives."""
    rows_j = energy_j.reshape(-1, cells)
    levels_j = rows_j.mean(axis=1, keepdims=True)
    slopes_j = np.gradient(levels_j, axis=0) * ((np.arange(cells) + 0.5) / cells - 0.5)
    return np.asarray(rows_j - levels_j - slopes_j)


def _is_hum(pattern_j: Floats, period_s: float) -> bool:
    """Return whether a pattern is a wave of the mains, whose own fit lets its phase wander."""
    power = np.abs(np.fft.rfft(pattern_j)) ** 2
    return bool(MAINS_HZ[0] < 1 / period_s < MAINS_HZ[1] and power[1] > power[2:].sum())
