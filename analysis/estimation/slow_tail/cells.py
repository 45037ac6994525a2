"""Cuts the pauses into short cells, and models the noise of their energies."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from joulebyte.analysis.estimation.background import spline_basis
from joulebyte.analysis.estimation.slow_tail.disturbed import disturbed_pauses
from joulebyte.analysis.estimation.slow_tail.whitening import Autoregression, Filler
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats, Indices, Mask

# All tuned. Shares are of the usual pause.
EARLIEST, _LEAD = 0.05, 0.03  # how far from the windows the cells of a pause keep
_CELLS, _INSIDE, _OUTSIDE = 20, 6, 26  # in a pause; and on either side of a window's edge
_PARTS = 16  # a cell is trimmed by these parts
_AROUND, _BURST = 7, 7.3  # a burst exceeds the median of these cells by so many usual steps
_DECAYS = (0.25, 0.6, 1.4, 3.5)  # in cycles: time constants whose sums follow any slow tail
_MOST_TAPS, _CELLS_PER_TAP = 24, 10


class Cells:
    """Cells of one length on one grid, around the edges of some windows.

    Cells that are `trimmed` lack ticks and bursts. A tail lifts all of a cell alike, and stays.
    Hum at `hertz` keeps step with the windows, so it is fitted together with a tail.
    A pause with unmarked work is left out, and that work gets a tail of its own.
    `lags` count the cells since the last window, and `places` run from 0 to 1 over all of them.
    """

    def __init__(
        self, train: Train, windows: Indices, trimmed: bool, hertz: tuple[float, ...]
    ) -> None:
        self.train, cumulative, period_s = train, train.cumulative, train.period_s
        cell_s = period_s * max(round(train.pause_s / _CELLS / period_s), 1)
        edges_s = np.array([train.starts_s[windows], train.ends_s[windows]]) - cumulative.start_s
        outwards = np.outer([-1, 1], np.arange(-_INSIDE, _OUTSIDE))
        near = np.unique((edges_s // cell_s)[:, :, None] + outwards[:, None])
        lows_s = cumulative.start_s + cell_s * near[near >= 0]
        lows_s = lows_s[lows_s + cell_s <= cumulative.end_s]
        self.times_s = np.stack([lows_s, lows_s + cell_s])
        self.places = (lows_s - lows_s[0]) / (lows_s[-1] - lows_s[0])
        phases = 2 * np.pi * np.outer(lows_s - lows_s[0], hertz)
        waves = np.hstack([np.sin(phases), np.cos(phases)])
        self._hum = np.hstack([waves, waves * self.places[:, None]])
        self._pauses = np.searchsorted(train.starts_s, lows_s, side="right")
        disturbed = disturbed_pauses(train)
        since = (lows_s[:, None] - np.append(train.starts_s, np.inf)[disturbed]) / train.cycle_s
        since = since[:, since[-1] > 0]
        self._others = np.hstack([np.exp(-since.clip(0) / one) * (since > 0) for one in _DECAYS])
        self.spline_size = int(np.clip(len(windows) / 2.5, 4, 24))
        self._lags_s = lows_s - np.append(-np.inf, train.ends_s)[self._pauses]
        self.lags = np.clip(self._lags_s / cell_s, 0, 2 * _CELLS).astype(np.intp)

        count = min(round(cell_s / period_s), _PARTS) if trimmed else 1
        parts_j = np.diff(cumulative.at(lows_s[:, None] + cell_s * np.arange(count + 1) / count))
        outer = 3 * count // 8
        self.energy_j = count * np.sort(parts_j)[:, outer // 2 : count - outer].mean(axis=1)
        self._least_j = 1e-6 * float(np.sqrt(np.mean(self.energy_j**2))) + 1e-100

        stops_s = np.append(train.starts_s - max(_LEAD * train.pause_s, period_s), np.inf)
        self._is_quiet = (self._lags_s >= period_s) & (lows_s + cell_s <= stops_s[self._pauses])
        self._is_quiet &= ~cumulative.touches_gap(*self.times_s) & ~np.isin(self._pauses, disturbed)
        if trimmed:
            self._is_quiet[self._is_quiet] = ~self._are_bursts(self.energy_j[self._is_quiet])

    def _are_bursts(self, energy_j: Floats) -> Mask:
        around_j = sliding_window_view(np.pad(energy_j, _AROUND // 2, "reflect"), _AROUND)
        limit_j = _BURST * np.quantile(np.abs(np.diff(energy_j)), 0.3) + self._least_j
        return np.asarray(energy_j - np.median(around_j, axis=1) > limit_j)

    def background(self, size: int) -> Floats:
        """Return the shapes of idle in each cell: a spline of `size`, hum, and others' tails."""
        return np.hstack([spline_basis(self.places, size), self._hum, self._others])

    def known(self, first_s: float) -> Mask:
        """Return the cells of the pauses, from `first_s` after each window."""
        return np.asarray(self._is_quiet & (self._lags_s >= first_s))

    def are_enough(self, first_s: float) -> bool:
        return bool(np.sum(np.bincount(self._pauses[self.known(first_s)]) > 3) >= 5)

    def roughness_j(self, first_s: float) -> float:
        return float(np.sqrt(np.mean(np.diff(self.energy_j[self.known(first_s)], 2) ** 2)))

    def noise(self, tails: list[Floats]) -> Autoregression:
        """Model what is left of the cells without idle, the usual pause and any of `tails`."""
        train, known = self.train, self.known(EARLIEST * self.train.pause_s)
        sizes = np.maximum(train.lengths_s, train.period_s) * ~train.is_control
        sizes = np.append(0, sizes / sizes.max())[self._pauses, None]
        usual = sizes * (self.lags[:, None] == np.unique(self.lags[known]))
        shapes = np.column_stack(tails)
        shapes /= np.abs(shapes).max(axis=0) + 1e-300
        design = np.column_stack([self.background(self.spline_size), usual, shapes])
        left_j = self.energy_j - design @ np.linalg.lstsq(design[known], self.energy_j[known])[0]
        noise_j = np.interp(np.arange(len(known)), np.flatnonzero(known), left_j[known])
        order = int(np.clip(known.sum() // _CELLS_PER_TAP, 1, _MOST_TAPS))
        rough = Autoregression(noise_j, known, order, self._least_j)
        noise_j = Filler(rough, known).filled(noise_j[:, None])[:, 0]
        return Autoregression(noise_j, known, order, self._least_j)
