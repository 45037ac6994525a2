"""The usual shape of the power in and around a group of windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.spans import ladder
from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats, Indices

# All tuned.
_MOST_WINDOWS = 64
FEW_WINDOWS = 4  # fewer show no scatter, and their mean keeps every burst
_EVEN_CELLS, _CELLS_PER_OCTAVE = 64, 3
_DISTORTED = 0.4  # the share by which trimming may change the size of a window's shape
_TOLERANCE, _WIDEST_TOLERANCE = 0.003, 0.1  # of the power: at the edges, and far from them
_NEAR = 6  # rise times from an edge, at which the tolerance has doubled
_JITTER = 0.15  # samples by which a step may be out of place
_KNOTS = np.array(
    [0, 0.4, 0.8, 1.2, 1.6, 2, 2.5, 3, 3.7, 4.5, 5.5, 7, 10, 15, 25, 50]
)  # rise times
_OUTLYING = 2.5  # standard deviations, at which a burst is cut off
_ANY = 100  # of the power: so large a standard deviation leaves a size free
_ROUNDING = 3  # times its error, since neighbouring cells are rounded alike
_LEAST_UNIT = 0.2  # of the highest power


@dataclass(frozen=True)
class MeanWindow:
    """The power above idle in cells, and by how much a model may miss it, in units of `unit_w`.

    `bounds` and `length` are in samples from the marker's rise, and `rise` is the rise time.
    """

    bounds: Floats
    power: Floats
    noise: Floats
    shared: Floats  # noise that moves many cells at once (rows), in units of each cell's
    length: float
    rise: float
    unit_w: float
    tail: float = 0.0  # the time constant of a slow tail, if earlier windows have left one

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.bounds)

    def whitened(self, power: Floats) -> Floats:
        """Return columns of powers in units of the noise, so that the cells are independent."""
        white, (patterns, shrinking) = power / self.noise[:, None], self._patterns
        return np.asarray(white - shrinking @ (patterns @ white))

    @cached_property
    def _patterns(self) -> tuple[Floats, Floats]:
        """The shapes in which noise moves many cells at once, and what whitening takes of each."""
        rows, middles = self.shared, self.bounds[1:] - self.widths / 2
        if self.tail:
            curves = np.array([middles / middles[-1], np.exp((middles[0] - middles) / self.tail)])
            rows = np.vstack([rows, _ANY * curves / self.noise])
        _, sizes, patterns = np.linalg.svd(rows, full_matrices=False)
        return patterns, patterns.T * (1 - (1 + sizes**2) ** -0.5)

    @cached_property
    def highest(self) -> float:
        """The highest power, or that at which the window alone would draw all that shows."""
        whole = np.maximum(self.power @ self.widths, np.ptp(self.power) * self.tail)
        return float(np.abs(self.power).max(initial=max(float(whole) / max(self.length, 1), 1)))

    @cached_property
    def knots(self) -> Floats:
        """The lags between which a response of no set shape is even."""
        lags = np.unique(np.round(self.rise * _KNOTS, 0))
        return lags[: max(int(np.searchsorted(lags, self.bounds[-1] - self.length)), 3)]


def usual_energies(each_j: Floats, widths: Floats) -> Floats:
    """Return the energy of each cell (columns) in the middle half of the windows (rows).

    That leaves out bursts and ticks. If it loses the load too, which then comes in a converter's
    pulses, the mean is returned.
    """
    outer, mean_j = len(each_j) // 4, each_j.mean(axis=0)
    middle_j = np.sort(each_j, axis=0)[outer : len(each_j) - outer].mean(axis=0)
    shape = np.divide(middle_j, widths, np.zeros(len(widths)), where=widths > 0)
    shape -= middle_j.sum() / widths.sum()
    is_true = abs(shape @ (mean_j - middle_j)) <= _DISTORTED * (shape @ middle_j)
    return np.asarray(middle_j if is_true else mean_j)


def mean_window(fit: IdleFit, windows: Indices, rise: float) -> MeanWindow:
    """Return the shape of some windows. Its first half follows their rises, its second their falls.

    Cells are finest at the edges. `rise` is the rise time in samples.
    """
    train, period_s, windows = fit.train, fit.train.period_s, windows[:_MOST_WINDOWS]
    length = float(np.median(train.lengths_s[windows])) / period_s
    first, last = -fit.lead_s / period_s - rise, length + fit.tail_s / period_s
    near = np.outer([-1, 0, 1], ladder(1, last - first, _CELLS_PER_OCTAVE)).ravel()
    bounds = np.concatenate([np.linspace(first, last, _EVEN_CELLS), near, length + near])
    bounds = np.unique(bounds.clip(first, last).round())
    middles, widths = (bounds[1:] + bounds[:-1]) / 2, np.diff(bounds)
    starts_s, ends_s = train.starts_s[windows, None], train.ends_s[windows, None]
    origins_s = np.where(middles < length / 2, starts_s, ends_s - length * period_s)
    lows_s, highs_s = origins_s + bounds[:-1] * period_s, origins_s + bounds[1:] * period_s
    each_w = fit.excess(lows_s, highs_s) / (widths * period_s)
    each_w -= np.median(each_w - np.median(each_w, axis=0), axis=1, keepdims=True)
    power_w = usual_energies(each_w * widths, widths) / widths

    sizes_w, is_inside = np.abs(power_w), (middles > -1) & (middles < length + 1)
    unit_w = max(float(np.median(sizes_w[is_inside])), _LEAST_UNIT * sizes_w.max()) or 1.0
    # No model is exact, and far from the edges it need not be.
    distances = np.minimum(np.abs(middles), np.abs(middles - length))
    tolerance = np.minimum(_TOLERANCE * (1 + distances / (_NEAR * rise)), _WIDEST_TOLERANCE)
    changes_w = np.abs(np.diff(power_w, prepend=power_w[0], append=power_w[-1]))
    misses_w = [
        np.hypot(_noise(each_w, power_w, widths), _ROUNDING * train.rounding_w),
        tolerance * np.maximum(sizes_w, unit_w),
        _JITTER * np.maximum(changes_w[1:], changes_w[:-1]) / widths,
        _between_knots(fit, (lows_s + highs_s) / 2, middles, power_w),
    ]
    noise = np.linalg.norm(misses_w, axis=0) / unit_w
    shared = _shared((each_w - power_w) / (noise * unit_w))
    return MeanWindow(bounds, power_w / unit_w, noise, shared, length, rise, unit_w)


def _between_knots(fit: IdleFit, times_s: Floats, middles: Floats, power_w: Floats) -> Floats:
    """Return how far each cell's power may be off, where a long trace is known only at knots."""
    knots_s = fit.train.cumulative.times_s
    after = np.searchsorted(knots_s, times_s).clip(1, len(knots_s) - 1)
    apart = np.median(knots_s[after] - knots_s[after - 1], axis=0) / fit.train.period_s - 1
    beside_w = np.interp(middles + np.outer([-1, 1], apart), middles, power_w)
    return np.asarray(np.abs(beside_w - power_w).max(axis=0) / 2)


def _noise(each_w: Floats, usual_w: Floats, widths: Floats) -> Floats:
    """Return the standard uncertainty of each cell: from the windows' scatter, if they show it."""
    white = widths**-0.5
    if len(each_w) < FEW_WINDOWS:
        return np.asarray(white * deviation(np.diff(usual_w) / np.hypot(white[1:], white[:-1])))
    spread_w = np.ptp(np.quantile(each_w, [0.25, 0.75], axis=0), axis=0) / 2
    spread_w = np.maximum(spread_w, white * deviation((each_w - usual_w) / white))
    return np.asarray(spread_w / np.sqrt(len(each_w) - 1))


def _shared(scatter: Floats) -> Floats:
    """Return the principal components of the windows' scatter (rows) that chance does not give."""
    count, cells = scatter.shape
    if count < FEW_WINDOWS:
        return scatter[:0]
    scatter = (scatter / np.sqrt(count - 1)).clip(-_OUTLYING, _OUTLYING) / np.sqrt(count - 1)
    _, sizes, patterns = np.linalg.svd(scatter, full_matrices=False)
    # Derived: Marchenko and Pastur's bound for independent cells.
    excess = sizes**2 - np.mean(scatter**2) * (np.sqrt(count) + np.sqrt(cells)) ** 2
    return np.asarray(np.sqrt(excess[excess > 0, None]) * patterns[excess > 0])
