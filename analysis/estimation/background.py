"""Fits idle to all that lies outside the spans, as a slow spline."""

from functools import cache, cached_property

import numpy as np

from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats, Indices

# Tuned: the spline has one coefficient for this many quiet zones, up to a limit.
_ZONES_PER_COEFFICIENT, _MOST_COEFFICIENTS = 2, 32
_SHORT_ZONE = 0.12  # tuned: of the longest
_STIFFNESS = 1e-3  # tuned: just enough to carry the spline across stretches with no zone
_FEWEST_PARTS = 24  # tuned: of all zones, whose scatter gives the noise of idle
_MOST_BLOCKS = 128  # tuned: zones are pooled into this many, so the fit's cost does not grow


def spline_basis(shares: Floats, size: int) -> Floats:
    """Return `size` functions at each of `shares` in [0, 1]: powers, or else cubic B-splines."""
    if size < 4:
        return np.asarray(shares[:, None] ** np.arange(max(size, 1)))
    apart = np.abs(shares[:, None] * (size - 3) - np.arange(-1, size - 1))
    far, near = np.maximum(2 - apart, 0), np.maximum(1 - apart, 0)
    return np.asarray((far * far * far - 4 * near * near * near) / 6)


class IdleFit:
    """The least-squares spline through the quiet zones, for one choice of lead and tail.

    The fit is linear, so it applies alike to the trace and to placebos.
    """

    def __init__(self, train: Train, lead_s: float, tail_s: float) -> None:
        self.train, self.lead_s, self.tail_s = train, lead_s, tail_s
        self.bounds_s = train.bounds(lead_s, tail_s)
        known_s = np.diff(self.bounds_s) - train.cumulative.missing_between(self.bounds_s)
        self.zones_s, self.spans_s = np.maximum(known_s[::2], 0), known_s[1::2]
        self._stride = -(-len(self.zones_s) // _MOST_BLOCKS)
        zones = int(np.sum(self.zones_s > 0.1 * train.period_s))
        self.has_idle = bool(self.zones_s.sum() > 0.5 * train.period_s)
        # A line runs through both of two zones, so one reading of a short one would tilt it.
        is_line = np.sum(self.zones_s > _SHORT_ZONE * self.zones_s.max()) > 1
        fewest = min(zones, 2 if is_line or zones > 2 else 1)
        self._size = min(max(int(zones / _ZONES_PER_COEFFICIENT), fewest), _MOST_COEFFICIENTS)
        self.fitted_share = self._size / max(zones, 1)  # of the zones' degrees of freedom

    def _basis(self, times_s: Floats) -> Floats:
        low_s, high_s = self.bounds_s[0], self.bounds_s[-1]
        return spline_basis((times_s - low_s) / (high_s - low_s), self._size)

    def _pooled(self, values: Floats) -> Floats:
        return np.add.reduceat(values, np.arange(0, values.shape[-1], self._stride), axis=-1)

    def _mean_basis(self, lows_s: Floats, highs_s: Floats, weights: Floats) -> Floats:
        """Return the mean of each basis function over each block, by two-point quadrature."""
        origin_s, weights = self.bounds_s[0], weights + 1e-9 * self.train.period_s
        middles, total = (lows_s + highs_s) / 2 - origin_s, self._pooled(weights)
        centres = self._pooled(weights * middles) / total
        squares = self._pooled(weights * (middles**2 + (highs_s - lows_s) ** 2 / 12)) / total
        spreads = np.sqrt(np.maximum(squares - centres**2, 0))
        centres += origin_s
        return (self._basis(centres - spreads) + self._basis(centres + spreads)) / 2

    @cached_property
    def _solver(self) -> Floats:
        basis = self._mean_basis(self.bounds_s[::2], self.bounds_s[1::2], self.zones_s)
        gram = basis.T * self._pooled(self.zones_s) @ basis
        if self._size >= 4:
            # A few long zones must not make the spline too stiff for the usual ones.
            usual_s = np.minimum(self.zones_s, 2 * np.median(self.zones_s[self.zones_s > 0]))
            stiffness = _STIFFNESS * np.trace(gram) * usual_s.sum() / self.zones_s.sum()
            gram += stiffness / self._size * _bending(self._size)
        return np.linalg.solve(gram + 1e-12 * np.trace(gram) * np.eye(len(gram)), basis.T).T

    @cached_property
    def _span_basis(self) -> Floats:
        return self._mean_basis(self.bounds_s[1:-1:2], self.bounds_s[2:-1:2], self.spans_s)

    def coefficients(self, zones_j: Floats) -> Floats:
        return self._pooled(zones_j) @ self._solver

    def apply(self, totals_j: Floats) -> tuple[Floats, Floats]:
        """Return each span's energy above idle and its idle power, from totals at `bounds_s`."""
        parts_j = np.diff(totals_j)
        blocks_w = self.coefficients(parts_j[..., ::2]) @ self._span_basis.T
        idle_w = np.repeat(blocks_w, self._stride, axis=-1)[..., : len(self.spans_s)]
        return parts_j[..., 1::2] - idle_w * self.spans_s, idle_w

    @cached_property
    def measured(self) -> tuple[Floats, Floats]:
        return self.apply(self.train.cumulative.at(self.bounds_s))

    @property
    def idle_noise_w(self) -> float:
        """The standard uncertainty of the mean idle, from the scatter between the zones.

        Few zones may agree by chance, so it is no less than the scatter between their parts.
        """
        cumulative, errors_w = self.train.cumulative, []
        for parts in {1, -(-_FEWEST_PARTS // len(self.zones_s))}:
            times_s = np.linspace(self.bounds_s[::2], self.bounds_s[1::2], parts + 1)
            edges_s = times_s[:-1].ravel(), times_s[1:].ravel()
            known_s = np.maximum(edges_s[1] - edges_s[0] - cumulative.missing(*edges_s), 0)
            parts_j, count = cumulative.energy(*edges_s), np.count_nonzero(known_s)
            left_j = parts_j - known_s * parts_j.sum() / known_s.sum()
            errors_w.append(np.sqrt(left_j @ left_j * count / max(count - 1, 1)) / known_s.sum())
        return float(max(errors_w))

    def unseen(self, length_s: float, windows: float, gain: float = 1.0) -> float:
        """Return the variance of a mean over that many windows, as a multiple of their scatter's.

        Neighbours share the error of idle, so their scatter misses it. Derived for white noise
        in stretches of `length_s`, which the fit amplifies by `gain`.
        """
        share = length_s / self.zones_s.sum()
        seen = 1 + (self._size - 1) * (gain**2 * share + (gain**2 - 1) / max(windows, 1))
        return float(gain**2 * (1 + share * windows) / seen)

    def curve(self, times_s: Floats, zones_j: Floats | None = None) -> Floats:
        """Return the spline at each time, as fitted to the trace or to other zone totals."""
        grid_s, basis, fitted_w = self._grid
        return np.interp(
            times_s, grid_s, fitted_w if zones_j is None else basis @ self.coefficients(zones_j)
        )

    @cached_property
    def _grid(self) -> tuple[Floats, Floats, Floats]:
        grid_s = np.linspace(self.bounds_s[0], self.bounds_s[-1], 32 * self._size + 2)
        basis, zones_j = self._basis(grid_s), np.diff(self.train.cumulative.at(self.bounds_s))[::2]
        return grid_s, basis, basis @ self.coefficients(zones_j)

    def excess(self, lows_s: Floats, highs_s: Floats) -> Floats:
        """Return the energy above idle between pairs of times. A gap adds none."""
        cumulative = self.train.cumulative
        known_s = highs_s - lows_s - cumulative.missing(lows_s, highs_s)
        return cumulative.energy(lows_s, highs_s) - known_s * self.curve((lows_s + highs_s) / 2)

    def quiet_cells(self, times_s: Floats) -> tuple[Indices, Indices]:
        """Return the cells between `times_s` that lie whole in a zone, and the zone of each."""
        slack_s = 1e-3 * self.train.period_s
        first = np.searchsorted(self.bounds_s, times_s[:-1] + slack_s)
        is_quiet = (first % 2 == 1) & (
            first == np.searchsorted(self.bounds_s, times_s[1:] - slack_s)
        )
        cells = np.flatnonzero(
            is_quiet & (self.train.cumulative.missing_between(times_s) < slack_s)
        )
        return cells, first[cells] // 2


@cache
def _bending(size: int) -> Floats:
    differences = np.diff(np.eye(size), 3, axis=0)
    return differences.T @ differences
