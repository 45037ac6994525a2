"""Tells windows that miss their work, as behind a long delay, from calls that cost nothing."""

import numpy as np

from joulebyte.analysis.estimation.energies import NetEnergies
from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.robust import deviation

# All tuned.
_MOST_WINDOWS, _MOST_CELLS, _FEWEST = 256, 64, 4  # the last of either
_SOME = 0.75  # the quantile of the pauses that must hold a burst
_CLEAR, _SIGMAS = 10, 3  # standard deviations of a cell, and of the mean energy
_NONE, _SMALL = 0.003, 0.3  # of a burst's energy


def miss_their_work(net: NetEnergies, train: Train) -> bool:
    """Return whether the windows show no energy, while their pauses hold bursts of far more."""
    count = min(int(train.pause_s / max(train.length_s, train.period_s)), _MOST_CELLS)
    windows = np.flatnonzero(train.is_work & (train.pauses_s[1:] > train.pause_s / 2))
    windows = windows[:: len(windows) // _MOST_WINDOWS + 1]
    if min(count, len(windows)) < _FEWEST:
        return False
    pauses_s = np.minimum(train.pauses_s[windows + 1], 2 * train.pause_s)
    times_s = train.ends_s[windows] + np.linspace(0, pauses_s, count + 1)
    cells_j = np.diff(train.cumulative.at(times_s), axis=0)
    cells_j -= np.median(cells_j, axis=0)
    energies_j = net.energy_j[windows]
    mean_j, error_j = abs(energies_j.mean()), _SIGMAS * energies_j.std() / np.sqrt(len(windows) - 1)
    if train.cumulative.touches_gap(times_s[0], times_s[-1]).mean() > _SOME:
        return bool(mean_j < error_j)  # the work may be what the meter lost
    burst_j = np.quantile(cells_j.max(axis=0), _SOME)
    is_empty = mean_j < max(error_j, _NONE * burst_j) and mean_j + error_j < _SMALL * burst_j
    return bool(is_empty and burst_j > _CLEAR * deviation(cells_j))
