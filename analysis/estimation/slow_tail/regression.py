"""Fits shapes of a tail to the cells of the pauses, by generalised least squares."""

from typing import NamedTuple

import numpy as np

from joulebyte.analysis.estimation.slow_tail.cells import Cells
from joulebyte.analysis.estimation.slow_tail.whitening import Autoregression, Filler
from joulebyte.core.columns import Floats

WORST_LEVEL = 2.5  # tuned: in variances of the noise, the most that a good fit leaves


class Fits(NamedTuple):
    """The χ², amplitudes and variances of each design, and how well the best one fits.

    Variances are too small by the factor `excess`, where the noise is larger than its model.
    `misfit` is the mean square of what the usual pause leaves, in variances of the model.
    """

    squares: Floats
    amplitudes: Floats
    variances: Floats
    excess: float
    misfit: float
    level: float  # the mean square of all that is left, likewise


class Regression:
    """The cells from `first_s` after each window to just before the next."""

    def __init__(self, cells: Cells, noise: Autoregression, first_s: float) -> None:
        self.cells, self.first_s = cells, max(first_s, cells.train.period_s)
        self._is_known = cells.known(first_s)
        self._noise, self._filler = noise, Filler(noise, self._is_known)

    def fit(self, designs: list[Floats], spline_size: int) -> Fits:
        """Fit each design, with a spline of `spline_size` for idle."""
        cells, width = self.cells, designs[0].shape[1]
        size = (background := cells.background(spline_size)).shape[1]
        columns = np.column_stack([background, *designs, cells.energy_j])
        white = self._noise.errors(self._filler.filled(columns))
        idle = np.linalg.qr(white[:, :size])[0]
        white = white[:, size:] - idle @ (idle.T @ white[:, size:])
        shapes = np.moveaxis(white[:, :-1].reshape(-1, len(designs), width), 1, 0)
        inverse = np.linalg.pinv(shapes.mT @ shapes, hermitian=True)
        amplitudes = inverse @ (shapes.mT @ white[:, -1:])
        tails = (shapes @ amplitudes)[..., 0]
        lefts = white[:, -1] - tails
        best = int(np.argmin(squares := np.sum(lefts**2, axis=1)))
        level = squares[best] / max(self._is_known.sum() - size - width, 1)
        return Fits(
            squares,
            amplitudes[..., 0],
            np.diagonal(inverse, 0, 1, 2),
            max(1, level, self._scatter(tails[best], lefts[best], spline_size)),
            self._misfit(lefts[best]),
            level,
        )

    def fit_with_drift(self, designs: list[Floats]) -> tuple[int, Fits]:
        """Return the size of a spline that follows the drift of idle, and the fits with it."""
        fits = self.fit(designs, size := self.cells.spline_size)
        while fits.level > WORST_LEVEL and (larger := 3 * size // 2) <= len(self.cells.train):
            if (closer := self.fit(designs, larger)).level > fits.level / 2:
                break
            size, fits = larger, closer
        return size, fits

    def _scatter(self, tail: Floats, left: Floats, size: int) -> float:
        """Return how much the windows disagree on the tail, in variances (a sandwich estimate)."""
        train, times_s = self.cells.train, self.cells.times_s[0, self._noise.predicted]
        nearest = np.searchsorted((train.ends_s[:-1] + train.starts_s[1:]) / 2, times_s)
        scores = np.bincount(nearest, tail * left)
        count = np.count_nonzero(scores)
        return float(
            scores @ scores / (tail @ tail + 1e-300) * count / max(count - size / 2 - 1, 1)
        )

    def _misfit(self, left: Floats) -> float:
        predicted = self._noise.predicted
        lags, left = self.cells.lags[predicted], left * (is_known := self._is_known[predicted])
        sums, sizes = np.bincount(lags, left), np.bincount(lags, is_known)
        return (
            2
            * float(np.sum(sums**2 / np.maximum(sizes, 1), where=sizes > 4))
            / max(sum(sizes > 4), 1)
        )
