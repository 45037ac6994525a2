"""Whitens the noise of a series with missing values, so that least squares may be used on it.

An autoregression predicts hum, ticks and a wandering idle from the values beside them. It runs
forwards and backwards, so that both ends of the series count. A value that it fails to predict,
such as a step, is given less weight.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from joulebyte.core.columns import Floats, Indices, Mask

# Both tuned.
_OUTLYING = 4  # in median errors of prediction
_PENALTY = 3  # in χ², for each tap


class Autoregression:
    """The filter that makes `noise` white. No noise is taken to be smaller than `least`."""

    def __init__(self, noise: Floats, is_known: Mask, order: int, least: float) -> None:
        places = np.arange(len(noise))
        self.predicted: Indices = np.append(places[order:], places[:-order])
        rows = sliding_window_view(noise, order + 1)
        rows, is_used = np.vstack([rows[:, ::-1], rows]), is_known[self.predicted]
        weights = np.ones(len(rows))
        for _ in range(3):
            self._taps = _fit_taps((rows * weights[:, None])[is_used], least)
            errors = np.abs(rows @ self._taps)
            limit = _OUTLYING * max(float(np.median(errors[is_used])), least)
            weights = limit / np.maximum(errors, limit)
        size = max(float(np.sqrt(np.mean((weights * errors)[is_used] ** 2))), least)
        # Each value is predicted twice, so each error has half of a unit variance.
        self._weights = (weights / size / np.sqrt(2)).reshape(2, -1, 1)

    def errors(self, columns: Floats) -> Floats:
        """Return the weighted error of each prediction, for each column."""
        rows = sliding_window_view(columns, len(self._taps), axis=0)
        both = np.moveaxis(rows @ np.column_stack([self._taps[::-1], self._taps]), -1, 0)
        return np.asarray(both * self._weights).reshape(len(self.predicted), -1)

    def gradient(self, columns: Floats) -> Floats:
        """Return the product of the inverse covariance and the columns."""
        errors = self.errors(columns).reshape(2, -1, columns.shape[1])
        forwards, backwards = self._reaching(errors * self._weights)
        return np.asarray(forwards @ self._taps + backwards @ self._taps[::-1])

    def precision(self, places: Indices) -> Floats:
        """Return the part of the inverse covariance that lies between `places`."""
        size, sides = len(self._taps), self._reaching(self._weights**2)[:, :, 0]
        bands = np.zeros((sides.shape[1], size + 1))
        for squares, taps in zip(sides, (self._taps[::-1], self._taps), strict=True):
            later = sliding_window_view(np.append(taps, np.zeros(size)), size + 1)
            bands += squares @ (taps[:, None] * later)[::-1]
        apart = np.minimum(np.abs(places[:, None] - places), size)
        return np.asarray(bands[np.minimum(places[:, None], places), apart])

    def _reaching(self, values: Floats) -> Floats:
        """Arrange the predictions' values so that each place has those in which it takes part."""
        order = len(self._taps) - 1
        padded = np.pad(values, ((0, 0), (order, order), (0, 0)))
        return sliding_window_view(padded, order + 1, axis=1)


def _fit_taps(rows: Floats, least: float) -> Floats:
    """Fit the first column to as many of the next ones as are worth their number."""
    count, size = rows.shape
    rows = np.roll(rows, -1, axis=1)
    gram = rows.T @ rows
    gram += (count * least**2 + 1e-12 * np.trace(gram)) * np.eye(size)
    left = np.cumsum(np.linalg.cholesky(gram)[-1, ::-1] ** 2)[::-1]  # by each order
    order = int(np.argmin(count / 2 * np.log(left) + _PENALTY * np.arange(size)))
    taps = np.append(1.0, np.zeros(size - 1))
    taps[1 : order + 1] = -np.linalg.solve(gram[:order, :order], gram[:order, -1])
    return taps


class Filler:
    """Gives the missing values of a series the likeliest values under a model of its noise."""

    def __init__(self, model: Autoregression, is_known: Mask) -> None:
        self._model, self._missing = model, np.flatnonzero(~is_known)
        self._precision = model.precision(self._missing)
        self._precision.flat[:: len(self._missing) + 1] *= 1 + 1e-10

    def filled(self, columns: Floats) -> Floats:
        columns = columns.copy()
        columns[self._missing] = 0
        gradient = self._model.gradient(columns)[self._missing]
        columns[self._missing] = -np.linalg.solve(self._precision, gradient)
        return columns
