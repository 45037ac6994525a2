"""Finds the energy that the load drew in each segment, although the meter saw some of it later.

The load is modelled as steps, and the response as one of a few shapes. The model only says how much
energy is still held back at each edge; the rest of each figure is measured.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares, nnls

from joulebyte.analysis.phases.segments import AFTER, BEFORE, BETWEEN, Segments
from joulebyte.analysis.signals.response import Shape, Steps
from joulebyte.core.columns import Floats, Indices, Mask

# All tuned.
_PENALTY, _PLAUSIBLE = 3.5, 7  # in χ²: each unknown, and how much worse than the best a fit may be
_MIMICRY = 0.25  # the share of the misfit that a parameter of the response may take up by chance
_NEAR, _LEAST_NEAR = 4, 8  # how far from an edge the response shows: in time constants, in samples
_LAYOUTS = ((1, 4), (2, 6), (4, 10), (12, 7))  # levels within that reach, and the most in a segment
_EVEN_CELLS, _GROWTH = 10, 1.7  # cells within that reach, and the ratio of those nearer to the edge
_SHORTEST, _SLOWEST = 0.05, 1.0  # time constants and widths: in samples, and in tails
_MOST_ROUNDS = 100  # for each level, to keep them all above the lowest
_MOST_LOOKS, _SHARPER = 3, ((0, 0), (1, 0), (1, 0.6), (3, 0), (3, 0.9))
_MOST_EDGES = 12  # of a window, whose distances are tried as errors of the delay
_STEP = 1e-3  # of a parameter, for its derivative
_UNKNOWN_LEVEL = 3  # times the highest power seen: the error of a level that the trace cannot show


@dataclass(frozen=True)
class Observed:
    """What the meter saw: `excess(windows, times_s)` is the running energy above idle."""

    excess: Callable[[Indices, Floats], Floats]
    knots_s: Floats  # where it is exact
    period_s: float
    has_other_work: bool
    is_clipped: Callable[[Floats, Floats], Mask]  # whether the meter saturated between two times


@dataclass(frozen=True)
class Split:
    """Each segment's energy above idle, and the errors of the mean of each kind of segment.

    `influences_j` has what each window's noise adds through the model. `noise_j2` is the covariance
    of that where windows are too few to show it, and `misfit_j2` that from what the model lacks.
    Each row of `others_j` is another reading that fits too. Where `is_clipped`, energy is missing.
    """

    energy_j: Floats
    influences_j: dict[int, Floats]
    noise_j2: Floats
    misfit_j2: Floats
    others_j: Floats
    is_clipped: Mask
    response_s: float


class _Levels:
    """Divides each segment into steps of `width` from both ends, each with an unknown level."""

    def __init__(self, segments: Segments, width: float, most: int, has_other_work: bool) -> None:
        self._segments, self._width, some = segments, width, segments.fitted
        seen = np.bincount(segments.kinds[some], minlength=segments.kind_count)
        usual = np.bincount(segments.kinds[some], segments.lengths[some], len(seen)) / seen.clip(1)
        self._counts = np.clip(usual // width, 1, most).astype(np.intp)
        self._unknowns = self._counts * (seen > 0)
        self._unknowns[BETWEEN] = 0
        if not has_other_work:  # but the return to sleep may follow the marker
            self._unknowns[AFTER] = self._counts[AFTER] > 1
        self.size = int(self._unknowns.sum())
        times, columns, _ = self.steps(some)
        columns[-1] = self.size
        self.basis = Steps(times, np.eye(self.size + 1, self.size)[columns])

    def steps(self, chosen: Indices) -> tuple[Floats, Indices, Indices]:
        """Return each step's start, its unknown (`size` for none) and its segment."""
        segments, counts = self._segments, self._counts[self._segments.kinds[chosen]]
        owners = np.repeat(chosen, counts)
        kinds, lengths = segments.kinds[owners], segments.lengths[owners]
        numbers = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
        # A lag may have locked onto a step of the load, so slow parts are sought over all times.
        widths = np.minimum(self._width, lengths / (counts := self._counts[kinds]))
        offsets = np.where(
            2 * numbers < counts, numbers * widths, lengths - (counts - numbers) * widths
        )
        times = segments.times[owners] + offsets
        columns = (np.cumsum(self._unknowns) - self._unknowns)[kinds] + numbers
        return times, np.where(numbers < self._unknowns[kinds], columns, self.size), owners


class _Cells:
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
        even = reach * np.arange(_EVEN_CELLS + 1) / _EVEN_CELLS
        lags = np.hstack([np.where(lags < reach / _EVEN_CELLS, lags, 0), even])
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
        self._lows, self._highs = bounds.reshape(2, -1)
        self._scales = np.diff(times)[is_cell, None] ** -0.5
        self.values = np.diff(totals)[is_cell] * self._scales[:, 0]
        self.windows = segments.windows[owners[:-1][is_cell]]
        self.window_starts = np.flatnonzero(np.diff(self.windows, prepend=-1))
        kinds, widths = segments.kinds[owners[:-1][is_cell]], np.diff(times)[is_cell]
        means_w = np.bincount(kinds, np.diff(totals)[is_cell]) / np.bincount(kinds, widths).clip(1)
        # A load lies above idle, unless the trace shows a phase below it.
        self.lowest_w = 2 * float(means_w[BETWEEN:].min(initial=0))
        # Cells at the same place in segments of one kind share what the model gets wrong.
        alike = segments.kinds[owners] * places.shape[1] + np.arange(len(owners)) % places.shape[1]
        self.places = np.unique(alike[:-1][is_cell], return_inverse=True)[1]

    def design(self, steps: Steps, shape: Shape, parameters: Floats) -> Floats:
        totals = steps.delivered(shape, parameters, self.times)
        return np.asarray((totals[self._highs] - totals[self._lows]) * self._scales)


def snapped(
    segments: Segments, observed: Observed, chosen: Indices, lags: Floats | float
) -> tuple[Floats, Floats]:
    """Return the knots nearest to some samples after each segment's start, on both time scales."""
    knots_s, starts_s = observed.knots_s, segments.times_s[chosen]
    numbers = np.interp(starts_s + lags * observed.period_s, knots_s, np.arange(len(knots_s)))
    times_s = knots_s[np.round(numbers).astype(np.intp)]
    return segments.times[chosen] + (times_s - starts_s) / observed.period_s, times_s


@dataclass(frozen=True)
class _Fit:
    """The levels that fit the cells best, behind one response."""

    cells: _Cells
    levels: _Levels
    shape: Shape
    parameters: Floats

    @cached_property
    def design(self) -> Floats:
        return self.cells.design(self.levels.basis, self.shape, self.parameters)

    @cached_property
    def _root(self) -> Floats:
        """The Cholesky factor of the normal equations."""
        gram = self.design.T @ self.design
        return np.linalg.cholesky(gram + (1e-10 * np.trace(gram) + 1e-30) * np.eye(len(gram)))

    @cached_property
    def powers_w(self) -> Floats:
        above = self.cells.values - self.cells.lowest_w * self.design.sum(axis=1)
        powers_w = nnls(
            self._root.T,
            np.linalg.solve(self._root, self.design.T @ above),
            maxiter=_MOST_ROUNDS * self.levels.size,
        )[0]
        return np.asarray(powers_w + self.cells.lowest_w)

    @cached_property
    def residuals(self) -> Floats:
        return np.asarray(self.cells.values - self.design @ self.powers_w)

    @cached_property
    def squares(self) -> float:
        return float(self.residuals @ self.residuals) + (1e-7 * self.cells.highest_w) ** 2 + 1e-200

    @property
    def unknowns(self) -> int:
        return self.levels.size + len(self.parameters)

    @property
    def variance(self) -> float:
        return self.squares / max(len(self.residuals) - self.unknowns, 1)

    @cached_property
    def shared_squares(self) -> float:
        """The part of `squares` that is alike in all windows, beyond what noise explains."""
        sums, counts = (
            np.bincount(self.cells.places, self.residuals),
            np.bincount(self.cells.places),
        )
        shared, spare = float(np.sum(sums**2 / counts)), len(self.residuals) - len(counts)
        noise = (self.squares - shared) / spare if spare else self.variance
        return max(shared - noise * (len(counts) - self.unknowns + 2 * np.sqrt(2 * len(counts))), 0)

    @cached_property
    def chance(self) -> float:
        """By how much an unknown lowers `squares` by chance. Bursts and ticks raise that."""
        slopes = np.add.reduceat(self.design * self.residuals[:, None], self.cells.window_starts)
        gains = np.sum(np.linalg.solve(self._root, slopes.T) ** 2)
        return max(float(gains) / self.levels.size, self.variance)

    @property
    def score(self) -> float:
        """The misfit, with a penalty for each unknown. A shape may mimic what the levels lack."""
        mimicry = _MIMICRY * len(self.parameters) * self.shared_squares
        return self.squares + _PENALTY * self.unknowns * self.chance + mimicry

    @property
    def load(self) -> Steps:
        return Steps(self.levels.basis.times, self.levels.basis.levels @ self.powers_w[:, None])


class _Search:
    """Fits each shape of response, with few and with many levels of the load."""

    def __init__(self, segments: Segments, observed: Observed) -> None:
        self._segments, self._observed, self.cells = segments, observed, _Cells(segments, observed)
        kinds, lengths = segments.kinds[segments.fitted], segments.lengths[segments.fitted]
        self._lead, self._tail = (lengths[kinds == k].max(initial=0) + 1 for k in (BEFORE, AFTER))
        self._slowest = _SLOWEST * max(self._tail, self._lead, 2)

    def fits(self) -> list[_Fit]:
        plain = self._levels(np.inf, 1)
        logs = np.arange(-1.5, np.log(self._slowest))
        delays = 2.0 ** np.arange(0, np.log2(self._tail), 0.5)
        guesses = [[0, log] for log in logs] + [[delay, np.log(delay / 8)] for delay in delays]
        lag, near = self._best_of(plain, Shape.LAG, guesses), np.inf
        # Each fit shows where the edges appear, and the next one looks there more closely.
        for _ in range(_MOST_LOOKS):
            if (closer := max(_NEAR * np.exp(lag.parameters[1]), _LEAST_NEAR)) > near / 2:
                break
            near, (delay, log) = closer, lag.parameters
            self.cells = _Cells(self._segments, self._observed, delay, near)
            guesses = [[delay + later * np.exp(log), log - k] for k, later in _SHARPER]
            lag = self._best_of(self._levels(near, _LAYOUTS[0][1]), Shape.LAG, guesses)
        layouts = [self._levels(near / count, most) for count, most in _LAYOUTS]
        layouts = list({one.size: one for one in (*layouts, plain)}.values())
        found = [lag, *self._with_other_levels(lag, layouts)]
        lag = min(found, key=lambda fit: fit.score)
        (delay, log), mean = lag.parameters, max(lag.parameters[0], 0) + np.exp(lag.parameters[1])
        around = np.log(mean) + np.arange(-1.5, 2, 0.5)
        widths = np.arange(0, np.log(self._slowest), 0.2)
        for shape, guesses in {
            Shape.TWO_LAGS: [[0, log - k, slow, 0.4] for k in (1, 3) for slow in around[3:]]
            + [[delay, log - 0.3, slow, 0.2] for slow in logs[logs > log + 1]]
            + [[0, around[0], around[3], 1.15]],
            Shape.RINGING: [
                [0, fast + damping, fast, -np.exp(-damping)]
                for damping in (-0.5, 0.7, 2)
                for fast in around
            ],
            Shape.AVERAGE: [[0, width] for width in widths] + [[delay, log]],
        }.items():
            found.append(self._best_of(lag.levels, shape, guesses))
        best = min(found, key=lambda fit: fit.score)
        if best.shared_squares and best.parameters[0] > _LEAST_NEAR:
            found.append(self._with_other_delay(best, plain))
            best = min(found, key=lambda fit: fit.score)
        return found + ([] if best is lag else self._with_other_levels(best, layouts))

    def _bounds(self, shape: Shape) -> Floats:
        """Return the least and the greatest value of each parameter."""
        limits = shape.limits(_SHORTEST, self._slowest)
        limits[:, 0] = -self._lead, self._tail
        return limits

    def _levels(self, width: float, most: int) -> _Levels:
        return _Levels(self._segments, width, most, self._observed.has_other_work)

    def _with_other_levels(self, fit: _Fit, layouts: list[_Levels]) -> list[_Fit]:
        others = (levels for levels in layouts if levels.size != fit.levels.size)
        return [self._refined(_Fit(self.cells, one, fit.shape, fit.parameters)) for one in others]

    def _with_other_delay(self, fit: _Fit, levels: _Levels) -> _Fit:
        """Return the best fit that ties the marker's edges to other edges of the load."""
        segments, (delay, *response) = self._segments, fit.parameters
        edges = segments.times[segments.windows == segments.windows[segments.fitted[0]]]
        edges = edges[:_MOST_EDGES]
        delays = np.unique(np.append(delay + (edges[:, None] - edges).round(), 0))
        guesses = [[other, *response] for other in delays if other != delay]
        return self._best_of(levels, fit.shape, guesses)

    def _best_of(self, levels: _Levels, shape: Shape, guesses: Sequence[ArrayLike]) -> _Fit:
        starts = np.array(guesses).clip(*self._bounds(shape))
        tried = (_Fit(self.cells, levels, shape, start) for start in starts)
        return self._refined(min(tried, key=lambda fit: fit.squares))

    def _refined(self, fit: _Fit) -> _Fit:
        def at(parameters: Floats) -> _Fit:
            return _Fit(self.cells, fit.levels, fit.shape, parameters)

        (low, high), count = self._bounds(fit.shape), len(fit.parameters)
        scales = np.append(max(np.exp(fit.parameters[1]), 1), np.ones(count - 1))
        best = least_squares(
            lambda parameters: at(parameters).residuals / np.sqrt(fit.squares),
            fit.parameters.clip(low + _STEP, high - _STEP),
            bounds=(low, high),
            x_scale=scales,
            ftol=0.3 / len(fit.residuals),
            max_nfev=25,
        )
        return at(best.x)


def deconvolve(segments: Segments, observed: Observed) -> Split | None:
    """Return the segments' energies, or None if the meter is too slow to show any of them."""
    search = _Search(segments, observed)
    if len(search.cells.values) < 2 * segments.kind_count:
        return None
    fits = search.fits()
    best, period_s = min(fits, key=lambda fit: fit.score), observed.period_s
    every = np.arange(len(segments.times))
    # Each edge is read where it shows, so that less rests on the model.
    times, times_s = snapped(segments, observed, every, best.parameters[0])
    seen_j = np.diff(observed.excess(segments.windows, times_s), append=0)

    def held_j(steps: Steps, shape: Shape, parameters: Floats, chosen: Indices) -> Floats:
        """Return how much more is held back at the end of each segment than at its start."""
        held = steps.total(segments.times[chosen]) - steps.delivered(
            shape, parameters, times[chosen]
        )
        return np.diff(held, axis=0, append=held[-1:]) * period_s

    some = segments.fitted
    members = segments.kinds[some[:-1]] == np.arange(segments.kind_count)[:, None]
    means = members / members.sum(axis=1, keepdims=True).clip(1)

    def by_kind(steps: Steps, shape: Shape, parameters: Floats) -> Floats:
        return np.asarray(means @ held_j(steps, shape, parameters, some)[:-1])

    starts, columns, owners = best.levels.steps(every)
    is_unfitted = ~members.any(axis=1)[segments.kinds] & (segments.kinds > BETWEEN)
    seen_w = np.where(is_unfitted, seen_j / (segments.lengths * period_s).clip(1e-300), 0)
    load = Steps(starts, (np.append(best.powers_w, 0)[columns] + seen_w[owners])[:, None])
    limit = _PLAUSIBLE * best.chance + best.shared_squares
    chosen_j = by_kind(best.load, best.shape, best.parameters)
    others_j = [
        (by_kind(fit.load, fit.shape, fit.parameters) - chosen_j)[:, 0]
        for fit in fits
        if fit.score <= best.score + limit
    ]
    return Split(
        seen_j + held_j(load, best.shape, best.parameters, every)[:, 0],
        *_errors(best, by_kind),
        others_j=np.array(others_j),
        is_clipped=observed.is_clipped(times_s, np.append(times_s[1:], times_s[-1])),
        response_s=period_s * float(fits[0].parameters[0] + np.exp(fits[0].parameters[1])),
    )


def _errors(
    fit: _Fit, by_kind: Callable[[Steps, Shape, Floats], Floats]
) -> tuple[dict[int, Floats], Floats, Floats]:
    """Carry the residuals through the fit, to first order, into what each kind holds back."""
    load, shape, cells = fit.load, fit.shape, fit.cells

    def slopes(function: Callable[[Steps, Shape, Floats], Floats], of_levels: Floats) -> Floats:
        moves = _STEP * np.eye(len(fit.parameters))
        ups, downs = (
            [function(load, shape, fit.parameters + k * m) for m in moves] for k in (1, -1)
        )
        return np.hstack([of_levels, (np.hstack(ups) - np.hstack(downs)) / (2 * _STEP)])

    jacobian = slopes(cells.design, fit.design)
    gradients = slopes(by_kind, by_kind(fit.levels.basis, shape, fit.parameters))
    priors = np.full(fit.unknowns, _UNKNOWN_LEVEL * cells.highest_w + 1e-30)
    priors[fit.levels.size :] = 1
    priors[fit.levels.size] += abs(fit.parameters[0]) + np.exp(fit.parameters[1])
    jacobian, gradients = jacobian * priors, gradients * priors
    gram = jacobian.T @ jacobian
    gains = np.linalg.solve(
        gram + max(fit.variance, 1e-13 * np.trace(gram)) * np.eye(len(gram)), gradients.T
    )
    by_cell = jacobian @ gains
    influences_j = {
        int(window): fit.residuals[cells.windows == window] @ by_cell[cells.windows == window]
        for window in np.unique(cells.windows)
    }
    unseen = gradients.T - gram @ gains
    shared = fit.shared_squares / max(cells.places.max() + 1 - fit.unknowns, 1)
    white = by_cell.T @ by_cell
    return influences_j, fit.variance * white, shared * white + unseen.T @ unseen
