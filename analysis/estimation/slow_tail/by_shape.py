"""Fits a slow tail by its shape alone, which needs no repeats.

Idle is continuous across a window, however it wanders, and a tail is not.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from joulebyte.analysis.estimation.slow_tail.calm_cells import (
    FEWEST_CELLS,
    CalmCells,
    calm_cells,
    least_noise_w,
)
from joulebyte.analysis.estimation.slow_tail.tail import POSSIBLE, SHORTEST, SlowTail, delivered
from joulebyte.analysis.estimation.slow_tail.wandering_idle import WanderingIdle
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats
from joulebyte.core.estimate import NORMAL_95

# All tuned. Shares are of the usual pause.
_FIRST_SHARES = (0.55, 0.3, 0.15, 0.03)  # from where a pause may be free of a faster response
_DECAYS = np.geomspace(1 / 40, 18, 124)
_IS_SLOW = _DECAYS > SHORTEST
_FASTER = (10, 22)  # the places in `_DECAYS` of a faster tail beneath the slow one
_MAINS_HZ = (50.0, 60.0)
_FEWEST_AFTER = 8  # cells after the first window
_POSSIBLE, _CERTAIN = 0.5, 6  # in log likelihood: by how much the tail beats idle alone
_SURPRISE = 8  # likewise: by how much earlier cells may fit worse than later ones, and 1 for each
_GRID_ERROR = 0.015  # of the tail's energy, from the steps of `_DECAYS`
_TURNS = 2


def fit_tail_by_shape(train: Train, earliest_s: float, hertz: tuple[float, ...]) -> SlowTail | None:
    """Return the tail, if the pauses are likelier with it. It is certain if it beats a step too."""
    # Only the pause after a lone window can show its tail.
    pause_s = train.pause_s if len(train) > 1 else min(train.pause_s, train.pauses_s[1])
    if pause_s < _FEWEST_AFTER * train.period_s:
        return None
    constants_s, drive_s = _DECAYS * pause_s, train.lengths_s * ~train.is_control

    def shapes_in(bounds_s: Floats) -> Floats:
        tails = _tails(train, drive_s, constants_s[::20], bounds_s)
        return np.hstack([tails, _waves(bounds_s, _MAINS_HZ + hertz)])

    if not (cells := calm_cells(train, pause_s, shapes_in)):
        return None
    fit, tails = None, _tails(train, drive_s, constants_s, cells.bounds_s)
    for first_s in np.unique((pause_s * np.array(_FIRST_SHARES)).clip(earliest_s))[::-1].tolist():
        late = cells.after(first_s)
        if len(late.lags_s) < FEWEST_CELLS or np.isfinite(late.lags_s).sum() < _FEWEST_AFTER:
            continue
        idle = WanderingIdle(late.places, least_noise_w(train))
        earlier = _Fit(late, first_s, idle, tails[cells.lags_s >= first_s], hertz)
        if fit and not earlier.agrees_with(fit):
            break
        fit = earlier
    if not fit or fit.slow - fit.none < _POSSIBLE:
        return None
    if fit.slow - max(fit.none, fit.step) > _CERTAIN:
        return _for_each_group(train, fit, drive_s, constants_s)
    return fit.tail(train, drive_s, constants_s, POSSIBLE)


class _Fit:
    """The log likelihood of some cells with a `slow` tail, with `none`, and with a `step` in idle.

    `tails` has the power in each cell (rows) for each of `_DECAYS`.
    """

    def __init__(
        self,
        cells: CalmCells,
        first_s: float,
        idle: WanderingIdle,
        tails: Floats,
        hertz: tuple[float, ...],
    ) -> None:
        self.cells, self.first_s, self.idle, self.hertz = cells, first_s, idle, hertz
        guesses = [hertz] if hertz else [(one,) for one in _MAINS_HZ]
        hums = [_waves(cells.bounds_s, one) for one in ((), *guesses)]
        faster = [tails[:, :0], *(tails[:, [place]] for place in _FASTER)]
        self._choices = [np.hstack(pair) for pair in product(hums, faster)]
        shapes = np.column_stack([tails, np.isfinite(cells.lags_s)])
        fits = idle.fit(cells.power_w, shapes, self._choices)
        scores, self._powers_w, self._variances = (one[:, :-1] for one in fits[:3])
        self._scores = np.where(_IS_SLOW & (self._powers_w > 0), scores, -np.inf)
        self.slow = _total(self._scores) - np.log(_IS_SLOW.sum())
        fast = _total(scores[:, ~_IS_SLOW]) - np.log(np.sum(~_IS_SLOW))
        self.none = np.logaddexp(_total(fits.bare_scores), fast) - np.log(2)
        self.step = _total(fits.scores[:, -1])

    def agrees_with(self, later: "_Fit") -> bool:
        """Return whether the cells that a later fit lacks are as likely as its own."""
        own, theirs = (max(one.slow, one.none, one.step) for one in (self, later))
        count, fewer = (len(one.cells.lags_s) - 2 for one in (self, later))
        return bool(theirs * count / fewer - own <= _SURPRISE + count - fewer)

    def powers(self, shapes: Floats) -> tuple[Floats, Floats]:
        """Fit some shapes (columns) at once, and return the amplitude of each and its variance."""
        amplitudes, variances = np.zeros((2, shapes.shape[1]))
        for place in range(shapes.shape[1]):
            choices = [np.hstack([one, np.delete(shapes, place, axis=1)]) for one in self._choices]
            fits = self.idle.fit(self.cells.power_w, shapes[:, [place]], choices)
            best = fits.scores.argmax()
            amplitudes[place], variances[place] = fits.amplitudes[best, 0], fits.variances[best, 0]
        return amplitudes, variances

    def tail(self, train: Train, drive_s: Floats, constants_s: Floats, sigmas: float) -> SlowTail:
        """Return the likeliest tail. Its error reaches 95% of the others, by their likelihood."""
        weights = np.exp(self._scores - self._scores.max())
        best, likely = weights.sum(axis=0).argmax(), weights > 1e-4
        power_w = np.average(self._powers_w[:, best], weights=weights[:, best])
        off_w = np.hypot((self._powers_w - power_w) / NORMAL_95, np.sqrt(self._variances))
        error_w = np.quantile(off_w[likely], 0.95, weights=weights[likely], method="inverted_cdf")
        error_j = np.hypot(error_w, _GRID_ERROR * power_w) * drive_s
        return SlowTail(
            float(constants_s[best]), power_w * drive_s, error_j, 0.0, sigmas, True, self.first_s
        )


def _for_each_group(
    train: Train, fit: _Fit, drive_s: Floats, constants_s: Floats
) -> SlowTail | None:
    """Return a tail that is certain, which each group of windows may feed with its own power.

    The powers and the time constant are fitted in turn.
    """
    tail, cells = fit.tail(train, drive_s, constants_s, np.inf), fit.cells
    members = train.groups == np.unique(train.groups)[:, None]
    if len(members) == 1:
        return tail
    drives_s = members * np.maximum(train.lengths_s, train.period_s)
    for _ in range(_TURNS):
        each = _tails(train, drives_s, np.array([tail.time_constant_s]), cells.bounds_s)
        powers_w, variances = fit.powers(each[..., 0].T)
        drive_s = powers_w @ drives_s
        tails = _tails(train, drive_s, constants_s, cells.bounds_s)
        refit = _Fit(cells, fit.first_s, fit.idle, tails, fit.hertz)
        if not np.isfinite(refit.slow):
            return None
        tail = refit.tail(train, drive_s, constants_s, np.inf)
    error_j = np.hypot(tail.error_j, np.sqrt(variances) @ drives_s)
    # A control's error is negative, so that it adds to that of the case which it is taken off.
    return replace(tail, error_j=np.where(train.is_control, -error_j, error_j))


def _tails(train: Train, drive_s: Floats, constants_s: Floats, bounds_s: Floats) -> Floats:
    """Return a tail's mean power between each pair of times, for each time constant (last axis)."""
    totals = np.stack([delivered(train, drive_s, one, bounds_s) for one in constants_s], axis=-1)
    return np.asarray(np.diff(totals, axis=-3)[..., 0, :, :] / np.diff(bounds_s, axis=0).T)


def _waves(bounds_s: Floats, hertz: tuple[float, ...]) -> Floats:
    phases = 2 * np.pi * np.outer(bounds_s[0] - bounds_s[0, 0], hertz)
    return np.hstack([np.sin(phases), np.cos(phases)])


def _total(scores: Floats) -> float:
    """Return the logarithm of the sum of some likelihoods."""
    top = scores.max()
    return float(top + np.log(np.exp(scores - top).sum())) if np.isfinite(top) else -np.inf
