"""Sums a trace into the cells that a response is fitted to: fine near an edge, else coarse."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from joulebyte.analysis.phases.segments import AFTER, BEFORE, BETWEEN, Segments
from joulebyte.analysis.phases.steps import Response, Steps
from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.core.columns import Floats, Indices, Mask

# Tuned: the cells within a response's reach, and the ratio of those nearer to the edge.
EVEN_CELLS, _GROWTH = 10, 1.7
_NEVER_CLOSER = 5e-4  # tuned: no model of a load and a response is truer than this share


@dataclass(frozen=True)
class Observed:
    """What the meter saw: `excess(windows, times_s)` is the running energy above idle."""

    excess: Callable[[Indices, Floats], Floats]
    knots_s: Floats  # where it is exact
    period_s: float
    has_other_work: bool
    is_clipped: Callable[[Floats, Floats], Mask]  # whether the meter saturated between two times


def above_idle(
    cumulative: CumulativeEnergy,
    starts_s: Floats,
    idle_w: Floats,
    periodic: CumulativeEnergy | None,
) -> Callable[[Indices, Floats], Floats]:
    """Return `Observed.excess` for windows that start at `starts_s`, each with its own idle."""

    def excess(windows: Indices, times_s: Floats) -> Floats:
        background_j = idle_w[windows] * (times_s - starts_s[windows])
        if periodic:
            background_j += periodic.at(times_s)
        return cumulative.at(times_s) - background_j

    return excess


class Cells:
    """The energies of the fitted segments, in cells that grow with their distance from an edge.

    All that lies beyond `near` is one cell, so that steps of the load there do no harm. A cell
    in which the meter saturated is left out, since it would pull the load down to the limit.
    """

    def __init__(
        self, segments: Segments, observed: Observed, delay: float = 0.0, near: float = np.inf
    ) -> None:
        some = segments.fitted[:-1][segments.kinds[segments.fitted[:-1]] != BETWEEN]
        lengths = segments.lengths[some, None]
        is_quiet = (segments.kinds[some, None] == AFTER) & (not observed.has_other_work)
        reach = np.where(is_quiet, lengths, np.minimum(near, lengths))
        lags = np.unique(
            np.round(_GROWTH ** np.arange(np.log(lengths.max() + 1) / np.log(_GROWTH)))
        )
        even = reach * np.arange(EVEN_CELLS + 1) / EVEN_CELLS
        lags = np.hstack([np.where(lags < reach / EVEN_CELLS, lags, 0), even])
        late = np.where(lengths - lags > reach, lengths - lags, lengths)
        # The far end of a margin is no edge.
        late = np.where(segments.kinds[some, None] == AFTER, lengths, late)
        is_before = segments.kinds[some, None] == BEFORE
        lags = np.where(is_before & (lags < lengths - reach), 0, lags)
        places = np.sort(np.hstack([lags, late[:, ::2]]), axis=1)
        # The cells follow the edges to where they show, and still fill each span.
        ends = segments.times[segments.kinds == BETWEEN][segments.windows[some]]
        places = np.minimum(places + max(delay, 0), (ends - segments.times[some])[:, None])
        places[np.diff(segments.windows[some], prepend=-1) > 0, 0] = 0
        owners = np.repeat(some, places.shape[1])
        times, times_s = snapped(segments, observed, owners, places.ravel())
        totals = observed.excess(segments.windows[owners], times_s) / observed.period_s
        is_cell = (np.diff(times_s) > 0) & (np.diff(segments.windows[owners]) == 0)
        powers_w = np.diff(totals)[is_cell] / np.diff(times)[is_cell]
        self.highest_w = float(np.abs(powers_w).max(initial=0))
        is_cell &= ~observed.is_clipped(times_s[:-1], times_s[1:])
        self.times, bounds = np.unique(
            [times[:-1][is_cell], times[1:][is_cell]], return_inverse=True
        )
        scales, cells = np.diff(times)[is_cell] ** -0.5, np.arange(is_cell.sum())
        entries = np.append(-scales, scales), (np.tile(cells, 2), bounds.ravel())
        self._differences = csr_array(entries, (len(cells), len(self.times)))
        self.values = np.diff(totals)[is_cell] * scales
        self.windows = segments.windows[owners[:-1][is_cell]]
        self.window_starts = np.flatnonzero(np.diff(self.windows, prepend=-1))
        kinds, widths = segments.kinds[owners[:-1][is_cell]], np.diff(times)[is_cell]
        means_w = np.bincount(kinds, np.diff(totals)[is_cell]) / np.bincount(kinds, widths).clip(1)
        # A load lies above idle, unless the trace shows a phase below it.
        self.lowest_w = 2 * float(means_w[BETWEEN:].min(initial=0))
        # Cells at the same place in segments of one kind share what the model gets wrong.
        alike = segments.kinds[owners] * places.shape[1] + np.arange(len(owners)) % places.shape[1]
        self.places = np.unique(alike[:-1][is_cell], return_inverse=True)[1]
        self.squares = float(self.values @ self.values)
        self.least_misfit = _NEVER_CLOSER**2 * self.squares / (self.places.max(initial=0) + 1)

    def design(self, steps: Steps, shape: Response, parameters: Floats) -> Floats:
        return self.of(steps.delivered(shape, parameters, self.times))

    def of(self, totals: Floats) -> Floats:
        """Return what the cells hold of running energies (columns) that are given at `times`."""
        return np.asarray(self._differences @ totals)


def snapped(
    segments: Segments, observed: Observed, chosen: Indices, lags: Floats | float
) -> tuple[Floats, Floats]:
    """Return the knots nearest to some samples after each segment's start, on both time scales."""
    knots_s, starts_s = observed.knots_s, segments.times_s[chosen]
    numbers = np.interp(starts_s + lags * observed.period_s, knots_s, np.arange(len(knots_s)))
    times_s = knots_s[np.round(numbers).astype(np.intp)]
    return segments.times[chosen] + (times_s - starts_s) / observed.period_s, times_s
