"""Fits one shape at a time to cells whose idle wanders, as a Gaussian process.

How smoothly idle wanders, and how far, is unknown. So each choice is fitted, with its likelihood.
"""

from typing import NamedTuple

import numpy as np

from joulebyte.core.columns import Floats

# All tuned.
_SCALES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)  # of a smooth bend, as a share of the whole stretch
_RATIOS = np.append(0, np.geomspace(10, 1e9, 11))  # of idle's largest variance to the noise's
_PRIORS = np.where(_RATIOS, 1, len(_RATIOS) - 1)  # a straight idle is as likely as a bent one
_COLUMN = 2.5  # in log likelihood, the cost of a column that may be needless
_RIDGE = 1e-10  # so that two columns may be alike


class ShapeFits(NamedTuple):
    """The fits of each idle (rows) with each shape (columns). Scores are log likelihoods."""

    scores: Floats
    amplitudes: Floats
    variances: Floats
    bare_scores: Floats  # with no shape


class WanderingIdle:
    """Cells at `places` from 0 to 1, whose idle is a line and a random curve."""

    def __init__(self, places: Floats, least_noise: float) -> None:
        contrasts = np.linalg.qr(np.vander(places, 2), "complete")[0][:, 2:]
        apart = abs(places[:, None] - places)
        smooth = [np.exp(-((apart / scale) ** 2) / 2) for scale in _SCALES]
        walks = [-apart, apart**3]  # of the level, and of the slope
        sizes, axes = np.linalg.eigh(contrasts.T @ np.array(smooth + walks) @ contrasts)
        self._axes, self._least_variance = contrasts @ axes, least_noise**2
        self._weights = 1 / (1 + _RATIOS[:, None] * (sizes / sizes[:, -1:]).clip(0)[:, None])

    def fit(self, values: Floats, shapes: Floats, choices: list[Floats]) -> ShapeFits:
        """Fit each of `shapes`, beside each of the `choices` of further columns."""
        weights, count = self._weights, self._weights.shape[-1]
        both = self._axes.mT @ np.column_stack([values, shapes])
        squares, products = (1 + _RIDGE) * weights @ both**2, weights @ (both * both[..., :1])
        priors = np.log(weights).sum(axis=-1, keepdims=True) / 2 + np.log(_PRIORS)[:, None]
        rows = []
        for columns in choices:
            others, ridge = self._axes.mT @ columns, np.eye(columns.shape[1])
            weighted = weights[:, :, None] * others.mT[:, None]
            gram = weighted @ others[:, None] * (1 + _RIDGE * ridge) + 1e-100 * ridge
            # Where columns are alike, an inverse rounds off enough to pass for a perfect fit.
            taken = np.linalg.solve(gram, shared := weighted @ both[:, None])
            left = squares - np.sum(shared * taken, axis=-2)
            common = products - np.sum(shared * taken[..., :1], axis=-2)
            rows.append(np.broadcast_arrays(left, common, priors - _COLUMN * len(ridge)))
        squares, products, priors = np.concatenate(rows, axis=1).reshape(3, -1, both.shape[-1])
        inverses = 1 / squares.clip(1e-100)
        inverses[:, 0] = 0  # which makes the first column the fit with no shape
        noises = ((squares[:, :1] - products**2 * inverses) / count).clip(self._least_variance)
        # An amplitude is as likely in each decade, so one that must be exact is a coincidence.
        chances = -np.log1p(products**2 * inverses / noises) / 2
        scores = priors + chances - count / 2 * np.log(noises)
        amplitudes, variances = products * inverses, noises * inverses
        return ShapeFits(scores[:, 1:], amplitudes[:, 1:], variances[:, 1:], scores[:, 0])
