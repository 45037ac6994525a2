"""Follows an idle that bends beneath a lone window, as a Gaussian process.

Two pauses give the spline only a line. Their parts show how idle curves, and how smoothly.
"""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.energies import NetEnergies
from joulebyte.core.columns import Floats

# All tuned.
_CELLS, _FEWEST_CELLS, _POINTS = 64, 12, 24  # in both pauses; and in the span
_SCALES = np.geomspace(1 / 32, 1 / 2, 9)  # of a bend, as a share of the whole stretch
_RATIOS = np.append(0, np.geomspace(1, 1e6, 13))  # of the bends' variance to that of the noise
_PRIORS = np.where(_RATIOS, 1, len(_RATIOS) - 1)  # a straight idle is as likely as a bent one
_DOUBT = 0.3  # of the bend: a standard error, since a tail's end can pass for it


def with_bent_idle(net: NetEnergies, fit: IdleFit) -> NetEnergies:
    """Return a lone window's energy above the curve that its pauses suggest."""
    cumulative, (low_s, start_s, end_s, high_s) = fit.train.cumulative, fit.bounds_s
    cell_s = max(fit.zones_s.sum() / _CELLS, fit.train.period_s)
    lows_s = np.append(
        np.arange(start_s - cell_s, low_s, -cell_s), np.arange(end_s, high_s - cell_s, cell_s)
    )
    lows_s = lows_s[~cumulative.touches_gap(lows_s, lows_s + cell_s)]
    if len(lows_s) < _FEWEST_CELLS or not lows_s.min() < start_s < lows_s.max():
        return net
    power_w = cumulative.power(lows_s, lows_s + cell_s)
    span_s = start_s + (end_s - start_s) * (np.arange(_POINTS) + 0.5) / _POINTS
    places = (np.append(lows_s + cell_s / 2, span_s) - low_s) / (high_s - low_s)
    scores, bends_w, variances = np.hstack([_kriged(places, power_w, one) for one in _SCALES])
    weights = np.exp(scores - scores.max()) * np.tile(_PRIORS, len(_SCALES))
    bend_w = np.average(bends_w, weights=weights)
    variance = np.average(variances + (bends_w - bend_w) ** 2, weights=weights)
    error_w = np.sqrt(variance + (_DOUBT * bend_w) ** 2)
    # Beside other work, between the window and all of the span is summed.
    summed_s = fit.spans_s if net.other_work_j is None else (fit.spans_s + fit.train.lengths_s) / 2
    return replace(
        net,
        energy_j=net.energy_j - bend_w * summed_s,
        idle_w=net.idle_w + bend_w,
        errors_j=net.errors_j | {"idle": -error_w * summed_s},
        errors_w=net.errors_w | {"idle": error_w},
    )


def _kriged(places: Floats, power_w: Floats, scale: float) -> Floats:
    """Return for each ratio the log likelihood, and the mean and variance of the bend.

    `places` are those of the cells, and then of the span. The bend is how far the span's idle
    lies above the line through the cells.
    """
    count = len(power_w)
    line = np.vander(places, 2)
    # Contrasts of the cells, and the span's mean less its least-squares line: no line moves them.
    contrasts = np.linalg.qr(line[:count], "complete")[0][:, 2:]
    by_line = line[count:].mean(axis=0) @ np.linalg.pinv(line[:count])
    bend = np.append(-by_line, np.full(_POINTS, 1 / _POINTS))
    kernel = np.exp(-(((places[:, None] - places) / scale) ** 2) / 2)
    sizes, axes = np.linalg.eigh(contrasts.T @ kernel[:count, :count] @ contrasts)
    axes = contrasts @ axes
    seen_w, shared = power_w @ axes, _RATIOS[:, None] * (bend @ kernel[:, :count] @ axes)
    totals = 1 + _RATIOS[:, None] * sizes.clip(0)
    noises = np.mean(seen_w**2 / totals, axis=1) + 1e-300
    scores = -(len(sizes) * np.log(noises) + np.log(totals).sum(axis=1)) / 2
    unknown = _RATIOS * (bend @ kernel @ bend) - np.sum(shared**2 / totals, axis=1)
    return np.array([scores, (shared / totals) @ seen_w, noises * unknown.clip(0)])
