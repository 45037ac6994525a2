"""Fits a slow tail to too few windows for it to repeat, by its shape alone."""

import numpy as np

from joulebyte.analysis.estimation.background import spline_basis
from joulebyte.analysis.estimation.slow_tail.fit import (
    PENALTY,
    PLAUSIBLE,
    POSSIBLE,
    SHORTEST,
    SlowTail,
    delivered,
)
from joulebyte.analysis.estimation.slow_tail.regression import WORST_LEVEL
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats, Mask
from joulebyte.core.estimate import NORMAL_95

# All tuned. Shares are of the usual pause.
_MOST_WINDOWS = 4
_CELLS, _FEWEST_CELLS = 16, 8  # in a pause; and after the first window
_FIRST, _LEAD, _RESTS = 0.3, 0.03, 2  # the cells keep so far from the windows, and reach so far
_DECAYS = np.geomspace(SHORTEST / 2, 5, 60)
_STANDS_OUT = 5  # in χ², from a line
_PARTS = 5  # of a cell, whose median lacks ticks
_IDLE_SIZES = (1, 2, 4)  # of a spline for the idle beneath a tail
_BENT_SIZES = (3, 4, 6)  # of a spline for a drift that bends


def fit_tail_of_few(train: Train, earliest_s: float) -> SlowTail | None:
    """Return the tail, if it fits the pauses better than a line, and as well as a bend or a step.

    It is certain only if it fits well and beats those too. The windows feed it by their lengths.
    """
    first_s = max(_FIRST * train.pause_s, earliest_s)
    if len(train) > _MOST_WINDOWS or train.pause_s <= 0:
        return None
    bounds_s = _cells(train, first_s)
    is_after = bounds_s[0] > train.starts_s[0]
    if is_after.sum() < _FEWEST_CELLS:
        return None
    parts_s = np.linspace(bounds_s[0], bounds_s[1], _PARTS + 1)
    power_w = np.median(train.cumulative.power(parts_s[:-1], parts_s[1:]), axis=0)
    places = (bounds_s[0] - bounds_s[0, 0]) / np.ptp(bounds_s[0])
    drive_s, constants_s = train.lengths_s * ~train.is_control, _DECAYS * train.pause_s
    totals = np.array([delivered(train, drive_s, one, bounds_s) for one in constants_s])
    tails = (totals[:, 1] - totals[:, 0]) / (bounds_s[1] - bounds_s[0])
    idles = [spline_basis(places, size) for size in _IDLE_SIZES]
    fits = [[_fitted(power_w, idle, one) for one in tails] for idle in idles]
    squares, heights_w, variances = np.moveaxis(np.array(fits), -1, 0)
    unknowns = np.array(_IDLE_SIZES)[:, None] + 2
    least = (1e-6 * abs(power_w).max()) ** 2 + 1e-100
    noise = max(np.min(squares / (len(power_w) - unknowns)), least)
    scores = squares / noise + PENALTY * unknowns
    best = np.unravel_index(scores.argmin(), scores.shape)
    line, other = _scores_of_drift(power_w, places, is_after, noise) - scores[best]
    is_there = line > _STANDS_OUT and other > -PLAUSIBLE and heights_w[best] > 0
    fits_well = noise < WORST_LEVEL * max(_roughness(power_w, bounds_s), train.rounding_w**2)
    if not (is_there and (fits_well or other > 0) and _DECAYS[best[1]] > SHORTEST):
        return None
    room = scores[best] + PLAUSIBLE - scores
    off_w = abs(heights_w - heights_w[best]) + np.sqrt(room.clip(0) * variances * noise)
    energy_j, error_j = np.outer([heights_w[best], off_w[room > 0].max() / NORMAL_95], drive_s)
    sigmas = np.sqrt(max(min(line, other) * fits_well, POSSIBLE**2))
    time_constant_s = float(constants_s[best[1]])
    return SlowTail(time_constant_s, energy_j, error_j, 0.0, sigmas, fits_well, first_s)


def _scores_of_drift(power_w: Floats, places: Floats, is_after: Mask, noise: float) -> Floats:
    """Return the score of a line with no tail, and that of the best bend or step."""
    step = np.column_stack([np.ones(len(places)), is_after])
    line, *others = (
        _fitted(power_w, basis[:, :-1], basis[:, -1])[0] / noise + PENALTY * basis.shape[1]
        for basis in (*(spline_basis(places, size) for size in (2, *_BENT_SIZES)), step)
    )
    return np.array([line, min(others)])


def _roughness(power_w: Floats, bounds_s: Floats) -> float:
    """Return the variance of the noise, from the second differences of cells that adjoin."""
    cell_s = bounds_s[1, 0] - bounds_s[0, 0]
    adjoin = bounds_s[0, 2:] - bounds_s[0, :-2] < 2.5 * cell_s
    return float(np.sum(np.diff(power_w, 2)[adjoin] ** 2) / 6 / max(adjoin.sum(), 1))


def _cells(train: Train, first_s: float) -> Floats:
    """Return the starts and ends of cells that lie in the pauses, clear of the windows."""
    cumulative, pause_s = train.cumulative, train.pause_s
    cell_s = train.period_s * max(round(pause_s / _CELLS / train.period_s), 1)
    firsts_s = np.append(train.starts_s[0] - _RESTS * pause_s, train.ends_s + first_s)
    lasts_s = np.append(train.starts_s - max(_LEAD * pause_s, train.period_s), cumulative.end_s)
    firsts_s = firsts_s.clip(cumulative.start_s)
    lasts_s = np.minimum(lasts_s, firsts_s + _RESTS * pause_s)
    lows_s = np.concatenate([*map(np.arange, firsts_s, lasts_s - cell_s, [cell_s] * len(lasts_s))])
    lows_s = lows_s[~cumulative.touches_gap(lows_s, lows_s + cell_s)]
    return np.array([lows_s, lows_s + cell_s])


def _fitted(values: Floats, idle: Floats, shape: Floats) -> tuple[float, float, float]:
    """Return the sum of squares, and the shape's amplitude with its variance for noise of one."""
    columns = np.column_stack([values, shape])
    left, own = (columns - idle @ np.linalg.lstsq(idle, columns)[0]).T
    variance = 1 / (own @ own + 1e-100)
    amplitude = variance * (own @ left)
    return float(np.sum((left - amplitude * own) ** 2)), float(amplitude), float(variance)
