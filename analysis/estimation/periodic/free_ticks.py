"""Finds pulses on a clock of their own, such as a beacon or a tick that the windows do not follow.

They average out only over many windows. Their period is exact, so they can be taken off instead.
"""

import numpy as np

from joulebyte.analysis.estimation.periodic.rest_ticks import Pattern
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats, Indices, Mask

# All tuned. Shares are of the usual pause.
_FEWEST_WINDOWS, _MOST_CELLS = 3, 1 << 17
_LEAD, _TAIL = 0.05, 0.3  # how far from the windows the quiet zones keep
_SKEWED = 1  # pulses skew the cells by more, and hum, ringing and noise do not
_CORRELATED, _AS_WELL = 0.5, 0.8  # at the period; and of the best lag, for a shorter one
_LEAST_OVERLAP = 0.1  # of the quiet cells, for a lag to be judged
_SHORTEST, _MOST_PHASES = 6, 2048  # cells in a period
_FEWEST_REPEATS = 8  # of each phase
_IN_STEP = 0.8  # the length of the mean of the windows' phases, as unit vectors
_EXPLAINED = 0.5  # of the variance of the quiet cells
_ALIKE = 0.25  # by which the pulses in the windows may differ from those in the pauses


def free_running_tick(train: Train) -> Pattern | None:
    """Return what recurs with one period all through the pauses, if the windows show it too."""
    if train.is_work.sum() < _FEWEST_WINDOWS:
        return None
    cumulative, period_s = train.cumulative, train.period_s
    bounds_s = train.bounds(_LEAD * train.pause_s, _TAIL * train.pause_s)
    cell_s = period_s * np.ceil(np.ptp(bounds_s) / period_s / _MOST_CELLS)
    first_s = cumulative.start_s + period_s * np.ceil((bounds_s[0] - cumulative.start_s) / period_s)
    times_s = np.arange(first_s, bounds_s[-1], cell_s)
    energy_j = np.diff(cumulative.at(times_s))
    is_known = cumulative.missing_between(times_s) == 0
    zones, is_quiet = _stretches(times_s, bounds_s[::2], bounds_s[1::2], is_known)
    if is_quiet.sum() < _SHORTEST * _FEWEST_REPEATS:
        return None
    quiet_j = _about_means(energy_j, zones, is_quiet)
    if abs(np.mean(quiet_j[is_quiet] ** 3)) <= _SKEWED * quiet_j[is_quiet].std() ** 3:
        return None
    if not (cells := _period(quiet_j, is_quiet)):
        return None
    tick_s, count = cells * cell_s, min(int(cells), _MOST_PHASES)
    if abs(np.exp(2j * np.pi * train.starts_s[train.is_work] / tick_s).mean()) > _IN_STEP:
        return None  # the windows' own work and tails would fold into the pattern
    phases = ((np.arange(len(energy_j)) + 0.5) / cells % 1 * count).astype(np.intp)
    repeats = np.bincount(phases[is_quiet], minlength=count)
    if repeats.min() < _FEWEST_REPEATS:
        return None
    pattern_j, left_j = np.zeros(count), quiet_j
    for _ in range(3):  # the pattern and the zones' means each hold some of the other
        pattern_j += np.bincount(phases, left_j, count) / repeats
        left_j = _about_means(energy_j - pattern_j[phases], zones, is_quiet)
    windows, is_inside = _stretches(times_s, train.starts_s, train.ends_s, is_known)
    due_j = _about_means(pattern_j[phases], windows, is_inside)
    is_in_windows = abs(due_j @ (energy_j - due_j)) < _ALIKE * due_j @ due_j
    if not is_in_windows or left_j.var() > (1 - _EXPLAINED) * quiet_j.var():
        return None
    # What the pattern misses stays in the pauses too, where the placebos find it.
    return Pattern(first_s, tick_s, pattern_j * cells / count, error_j=0.0)


def _stretches(
    times_s: Floats, lows_s: Floats, highs_s: Floats, is_known: Mask
) -> tuple[Indices, Mask]:
    """Return the stretch before each cell's end, and whether it holds all of the cell."""
    places = np.searchsorted(lows_s, times_s[:-1], side="right")
    return places, is_known & (times_s[1:] <= np.append(-np.inf, highs_s)[places])


def _about_means(energy_j: Floats, stretches: Indices, is_in: Mask) -> Floats:
    """Return each cell less the mean of its stretch, and zero for those that are in none."""
    means_j = np.bincount(stretches, energy_j * is_in) / np.bincount(stretches, is_in).clip(1)
    return np.asarray((energy_j - means_j[stretches]) * is_in)


def _period(quiet_j: Floats, is_quiet: Mask) -> float | None:
    """Return the first peak of the autocorrelation, in cells, refined by ever later peaks."""
    count = len(quiet_j)
    spectra = np.fft.rfft([quiet_j, is_quiet], 2 << count.bit_length())
    products, overlaps = np.fft.irfft(abs(spectra) ** 2)[:, :count]
    is_judged = overlaps > _LEAST_OVERLAP * overlaps[0]
    correlations = is_judged * products / overlaps.clip(1) / (products[0] / overlaps[0])
    early = correlations[: count // _FEWEST_REPEATS].copy()
    early[: max(np.argmax(early < 0), _SHORTEST)] = 0  # a pulse is like itself
    if early.max() < _CORRELATED:
        return None
    lag = int(np.argmax(early > _AS_WELL * early.max()))
    cells, multiple = float(lag + early[lag : 3 * lag // 2].argmax()), 1
    while (lag := round(multiple * cells)) + 4 < 0.8 * count:
        lag += int(correlations[lag - 3 : lag + 4].argmax()) - 3
        before, peak, after = correlations[lag - 1 : lag + 2]
        if peak > max(_CORRELATED / 2, before, after) and is_judged[lag - 3 : lag + 4].all():
            # Derived: the tip of a triangle, which a square pulse gives.
            cells = (lag + (after - before) / 2 / (peak - min(before, after))) / multiple
        multiple += (multiple + 1) // 2
    return cells
