"""Fits a slow tail to what repeats in the pauses of four windows or more."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.estimation.slow_tail.cells import EARLIEST, Cells
from joulebyte.analysis.estimation.slow_tail.regression import WORST_LEVEL, Regression
from joulebyte.analysis.estimation.slow_tail.tail import (
    CERTAIN,
    CLEAR,
    POSSIBLE,
    SHORTEST,
    SlowTail,
    delivered,
)
from joulebyte.analysis.estimation.train import UNCOUNTED, Train
from joulebyte.analysis.signals.integration import DENSE_WINDOWS
from joulebyte.core.columns import Floats, Indices
from joulebyte.core.estimate import NORMAL_95

# All tuned. Shares are of the usual pause.
_FIRST_SHARES = (0.4, 0.2, EARLIEST)  # from where a pause may be free of the faster response
_SLOWEST_FAINT = 4  # in cycles: a faint tail that is slower cannot be told from drift
_SLOWEST_CLEAR = 20  # likewise: a clear one may outlast a short recording
_CARRIED = 3.3  # standard errors, for a tail that only the bursts show to be possible
_WORST_FIT = 4  # the usual pause's misfit, in variances of its noise, for a tail to be possible
_PLAUSIBLE, _PENALTY = 7, 4  # in χ²: how much worse than the best a fit may be, and each unknown
_LARGER = 1.5  # times the best fit's tail
_OTHER_SHAPE = 2  # times the error, for a tail that is no exponential
_STIFF_SIZES = (2, 3, 5, 8)
_SMOOTHER = 0.6  # cells are trimmed if that lowers their noise so far
_MOST_WINDOWS, _MOST_AMPLITUDES = 36, 8


def _columns(cells: Cells, drives: Floats, time_constant_s: float) -> Floats:
    """Return each drive's energy in each cell, and last that of a tail from before."""
    initial = -np.exp((cells.train.cumulative.start_s - cells.times_s) / time_constant_s)
    driven = delivered(cells.train, drives, time_constant_s, cells.times_s)
    totals = np.vstack([driven, [initial]])
    return np.asarray(totals[:, 1] - totals[:, 0]).T


class _Sighting(NamedTuple):
    regression: Regression
    spline_size: int
    sigmas: float


def fit_tail_by_repeats(
    train: Train, earliest_s: float, hertz: tuple[float, ...]
) -> SlowTail | None:
    """Return the slow tail, if the pauses show one.

    Drift moves idle smoothly. A slow tail steps up in each window and decays in each pause.
    """
    windows, pause_s = _first_of_each_kind(train), train.pause_s
    if len(windows) < 4:
        return None
    head = train.head(int(windows[-1]) + 1)
    if not (whole := Cells(head, windows, False, hertz)).are_enough(EARLIEST * head.pause_s):
        return None
    trimmed, late_s = Cells(head, windows, True, hertz), _FIRST_SHARES[0] * pause_s
    is_bursty = trimmed.are_enough(late_s) and (
        trimmed.roughness_j(late_s) < _SMOOTHER * whole.roughness_j(late_s)
    )
    found = _find(trimmed if is_bursty else whole, pause_s, earliest_s)
    if is_bursty and not found:  # a converter's pulses may be what carries the tail
        found = _find(whole, pause_s, late_s, _CARRIED)
    if not (slow := found and _fit(train, *found)):
        return None
    if not slow.fits_well and slow.first_s < late_s:
        # Something else may lie early in the pauses, but it would not pass for a very slow tail.
        may_be_there = slow.is_certain and slow.time_constant_s > train.cycle_s
        possible = replace(slow, sigmas=POSSIBLE) if may_be_there else None
        return fit_tail_by_repeats(train, late_s, hertz) or possible
    is_slow = slow.time_constant_s > SHORTEST * pause_s
    return slow if is_slow and (slow.fits_well or slow.is_certain) else None


def _first_of_each_kind(train: Train) -> Indices:
    """Return the windows whose pauses are fitted."""
    head = train.head(DENSE_WINDOWS)
    kinds = np.where(head.is_counted, _kinds(head), UNCOUNTED)
    present = np.unique(kinds[head.is_counted])
    most = math.ceil(_MOST_WINDOWS / len(present))
    return np.sort(np.concatenate([np.flatnonzero(kinds == kind)[:most] for kind in present]))


def _find(
    cells: Cells, pause_s: float, earliest_s: float, possible: float = POSSIBLE
) -> _Sighting | None:
    shortest_s, found, most, head = SHORTEST * pause_s, None, 0.0, cells.train
    drives = _mean_and_contrasts(head)
    designs = [_columns(cells, drives, shortest_s * 2.0**power)[:, :-1] for power in range(-2, 7)]
    noise = cells.noise([one[:, :1] for one in designs] + [one[:, 1:] for one in designs[2::3]])
    least_variances = np.full(len(designs), np.inf)
    for first_s in (share * pause_s for share in _FIRST_SHARES):
        # A later start is less mixed with the faster response, so it is kept if it is clear.
        if first_s < earliest_s or most > CLEAR or not cells.are_enough(first_s):
            continue
        size, fits = (regression := Regression(cells, noise, first_s)).fit_with_drift(designs)
        best = int(np.argmin(fits.squares))
        variance = fits.variances[best, 0] * (excess := max(fits.excess, fits.misfit))
        sigmas = fits.amplitudes[best, 0] / np.sqrt(variance + 1e-300)
        if best < 2 and sigmas > CERTAIN:  # something faster reaches this far, and so any earlier
            break
        # A negative tail is a meter's AC coupling, which is never faint.
        needed = possible if fits.misfit < _WORST_FIT * fits.level else CERTAIN
        is_there = sigmas < -CLEAR or sigmas > needed
        # More cells that say less hold something faster, which can pass for a faint tail.
        is_there &= abs(sigmas) > CERTAIN or variance <= least_variances[best]
        least_variances = np.minimum(least_variances, fits.variances[:, 0] * excess)
        if is_there and best >= 2 and abs(sigmas) > most:
            found = _Sighting(regression, size, most := abs(sigmas))
    return found


def _mean_and_contrasts(train: Train) -> Floats:
    """Return the drive of all work, and those by which each further kind may differ from it."""
    lengths_s, kinds = np.maximum(train.lengths_s, train.period_s), _kinds(train)
    common_s = lengths_s * ~train.is_control
    contrasts_s = (kinds == np.unique(kinds[train.is_work])[1:, None]) * common_s
    shares = contrasts_s @ common_s / (common_s @ common_s)
    return np.vstack([common_s, contrasts_s - shares[:, None] * common_s])


class _Candidate(NamedTuple):
    """One fit of the tail. Its score is χ², with a penalty for the unknowns."""

    spline_size: int
    score: float
    time_constant_s: float
    initial_j: float
    power_w: Floats
    variance: Floats

    def distance_w(self, best: "_Candidate", pause_s: float) -> Floats:
        """Return how far from the best fit's powers this one's may lie, if it is plausible."""
        room = best.score + _PLAUSIBLE - self.score
        ratio = abs(self.power_w).max() / (abs(best.power_w).max() or 1)
        if self.spline_size > best.spline_size and ratio > _LARGER:
            # Idle would have to sink just as that larger tail builds up, which is a coincidence.
            room -= _PENALTY * np.log(ratio / _LARGER)
        if room <= 0:
            return np.zeros(len(self.power_w))
        # The span sums what comes early, so only the rest depends on the fit.
        slowest_s = max(self.time_constant_s, best.time_constant_s)
        beyond = min(3.5 * np.exp(-pause_s / 2 / slowest_s), 1)
        return np.asarray(
            beyond * (abs(self.power_w - best.power_w) + np.sqrt(room * self.variance))
        )


def _fit(train: Train, regression: Regression, size: int, sigmas: float) -> SlowTail:
    """Fit an amplitude for each kind of window. Its error spans all fits that are plausible."""
    kinds, lengths_s = _kinds(train), np.maximum(train.lengths_s, train.period_s)
    cells = regression.cells
    fitted = len(cells.train)
    present = np.unique(kinds[:fitted])
    kinds, count = np.minimum(np.searchsorted(present, kinds), len(present) - 1), len(present)
    drives = ((kinds == np.arange(count)[:, None]) * lengths_s)[:, :fitted]
    slowest_s = train.cycle_s * (fitted if sigmas > CERTAIN else min(fitted, _SLOWEST_FAINT))
    if sigmas > CLEAR:
        slowest_s = max(slowest_s, _SLOWEST_CLEAR * train.cycle_s)
    rows: list[_Candidate] = []
    # Drift and a tail can stand in for each other, so idle is tried as stiff and as supple curves.
    idles = [(size, False), *((one, False) for one in _STIFF_SIZES if one < size), (2, True)]
    for unknowns, has_initial in idles:
        low_s, high_s = SHORTEST * train.pause_s / 2, slowest_s
        for _ in range(6):  # ever closer around the time constants that fit
            grid_s = np.geomspace(low_s, high_s, 12)
            designs = [_columns(cells, drives, one)[:, : count + has_initial] for one in grid_s]
            fits = regression.fit(designs, unknowns)
            if not rows:
                excess = fits.excess  # of the supplest, for all, so that their scores compare
                fits_well = fits.misfit < _WORST_FIT and fits.level < WORST_LEVEL
            scores = fits.squares / excess
            fitting = np.flatnonzero(scores <= scores.min() + _PLAUSIBLE)
            if len(fitting) > 4:
                break
            low_s, high_s = grid_s[np.clip([fitting[0] - 1, fitting[-1] + 1], 0, 11)]
        scores += _PENALTY * (unknowns + 4 * has_initial)
        powers_w, variances = fits.amplitudes, fits.variances * excess
        columns = powers_w[:, -1] * has_initial, powers_w[:, :count], variances[:, :count]
        rows += map(partial(_Candidate, unknowns), scores, grid_s.tolist(), *columns)
    best = min(rows, key=lambda row: row.score)
    error_w = np.max([row.distance_w(best, train.pause_s) for row in rows], axis=0) / NORMAL_95
    error_w *= 1 if fits_well else _OTHER_SHAPE
    # A control's error is negative, so that it adds to that of the case which it is taken off.
    error_j = error_w[kinds] * np.where(train.is_control, -lengths_s, lengths_s)
    energy_j, first_s = best.power_w[kinds] * lengths_s, regression.first_s
    return SlowTail(
        best.time_constant_s, energy_j, error_j, best.initial_j, sigmas, fits_well, first_s
    )


def _kinds(train: Train) -> Indices:
    """Return the group of each window, with those of like power merged if there are many."""
    _, groups = np.unique(train.groups, return_inverse=True)
    if groups.max() < _MOST_AMPLITUDES:
        return groups
    power = np.bincount(groups, train.cumulative.power(train.starts_s, train.ends_s))
    ranks = np.argsort(np.argsort(power / np.bincount(groups)))
    return np.asarray(ranks[groups] * _MOST_AMPLITUDES // len(ranks))
