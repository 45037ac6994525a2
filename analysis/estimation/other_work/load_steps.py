"""A mean window and what lies around it, as a load of few steps behind a response.

Two steps are tied to the window's edges. Times are in samples from the marker's rise.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from joulebyte.analysis.estimation.other_work.cascades import Cascade, averages
from joulebyte.analysis.estimation.other_work.mean_window import MeanWindow
from joulebyte.analysis.signals.response import UNIT_STEP, Shape
from joulebyte.core.columns import Floats, Mask

# All tuned. Powers are in units of the window's.
_PENALTY = 5.0  # in χ², for each unknown
# As how many unknowns it counts that the edges show late or early, and more if by a whole window.
_LATE, _EARLY, _FAR = 1.2, 2.2, 2.5
_FREE_FORM, _FAULT = 4, 3  # likewise: a response of no set shape; each fault of a load
_SWAPPED, _AS_WIDE = 2, 0.03  # faults, of an average that is within this share of the window
_SKEW = 0.6  # the standard deviation of a marker that is on time
_SHARE = 0.15  # that of each average's share in a free-form response
_HEIGHT = 2  # that of a step, in the highest power
LEAST_EDGE = 0.05  # a smaller step is no edge
_NEXT_TO_NOTHING = 0.02  # of the window's energy
_CENTRED_REACH = 7  # rise times
_ROUNDS = 8
_NUDGE = 1e-3  # of an unknown, for its derivative
_SHORTEST = 0.2  # time constant
_TAIL_RANGE = np.array([0.5, 2])  # of a slow tail's time constant, as the pauses gave it


@dataclass(frozen=True)
class StepFit:
    """A response, whose first parameter is its delay, and the times at which other steps show.

    A free-form response gives `shares` of its shape's place to moving averages, each of which
    runs from one of the mean window's knots to the next.
    """

    seen: MeanWindow
    shape: Shape | Cascade
    parameters: Floats
    others: Floats = field(default_factory=lambda: np.empty(0))
    shares: Floats = field(default_factory=lambda: np.empty(0))
    is_on_time: bool = True
    stays_inside: bool = False  # whether the other steps must lie within the window

    @cached_property
    def times(self) -> Floats:
        """When each step shows: the window's rise, its fall, and the others."""
        return np.append(self.parameters[0] + np.array([0, self.seen.length]), self.others)

    @cached_property
    def heights(self) -> Floats:
        """The size of each step, and last the level before the first."""
        design = self._design
        return np.asarray(np.linalg.solve(design.T @ design, design.T @ self._values), float)

    @cached_property
    def squares(self) -> float:
        skew = self.parameters[0] / _SKEW if self.is_on_time else 0
        priors = skew**2 + self.shares @ self.shares / _SHARE**2
        return float(self._residuals @ self._residuals + priors)

    @property
    def unknowns(self) -> float:
        count = len(self.parameters) + 2 * len(self.others) + _FREE_FORM * bool(len(self.shares))
        if self.is_on_time:
            return count
        lengths = float(self.parameters[0]) / max(self.seen.length, 1)
        return count + (_LATE if lengths > 0 else _EARLY) + _FAR * min(abs(lengths), 1)

    @property
    def misfit(self) -> float:
        """The variance of the residuals in units of the noise's, and at least one."""
        return max(self.squares / max(len(self.seen.power) - self.unknowns, 1), 1)

    @property
    def score(self) -> float:
        """-2 log likelihood, with a penalty for each unknown. A poor fit raises the noise."""
        count = len(self.seen.power)
        beyond = count * np.log(max(self.squares / count, 1))
        return float(min(self.squares, count) + beyond + _PENALTY * self.unknowns)

    @cached_property
    def faults(self) -> float:
        """How unphysical the load is: asleep while it sets the marker, or negative, by how far."""
        order = np.argsort(self.times, kind="stable")
        levels, lasts = np.cumsum(self.heights[order]), np.diff(self.times[order], append=np.inf)
        rise, fall = np.argsort(order)[:2]
        levels /= LEAST_EDGE * max(levels[lasts > 1].max(), 1)
        depth = -levels[lasts > 1].min() / 2
        is_asleep = min(levels[rise], levels[fall - 1]) < 1
        return float(is_asleep + depth * (depth > 1) + _SWAPPED * self._swaps_load_and_response)

    @property
    def _swaps_load_and_response(self) -> bool:
        """Whether it takes the window for a moving average, and a longer average for the load.

        The two give the same trace.
        """
        if self.shape not in (Shape.AVERAGE, Cascade.AVERAGED_LAG):
            return False
        length = self.seen.length
        is_as_wide = abs(np.exp(self.parameters[1]) - length) < 1 + _AS_WIDE * length
        return bool(is_as_wide and self.goes_on)

    @property
    def goes_on(self) -> bool:
        """Whether the load makes no step where the window ends."""
        sizes = np.abs(self.heights[:-1])
        return bool(sizes[1] < LEAST_EDGE * sizes.max())

    @property
    def verdict(self) -> float:
        """The score of a finished fit. On the way to it, a load may well be unphysical."""
        return self.score + _PENALTY * _FAULT * self.faults

    @cached_property
    def parts(self) -> Floats:
        """The energy that the load draws before the window, in it, and after it."""
        return self.parts_of(self.heights[:-1])

    def parts_of(self, heights: Floats) -> Floats:
        # Less is an error of idle. Behind a slow response, steps are far higher than the power.
        is_left_on = abs(heights.sum()) > LEAST_EDGE * max(2, np.abs(self.heights[:2]).min())
        last = self.seen.bounds[-1] if is_left_on else self.times.max()
        times = np.array([self.seen.bounds[0], *self.times[:2], last]) - self.parameters[0]
        return np.asarray(np.diff(self.drawn(times) @ heights))

    @property
    def is_outside(self) -> Mask:
        """Whether each of the other steps lies outside the window."""
        return np.asarray((self.others < self.times[0]) | (self.others > self.times[1]))

    @property
    def is_confined(self) -> bool:
        """Whether the load draws next to nothing outside the window."""
        before, own, after = np.abs(self.parts)
        return bool(before + after < _NEXT_TO_NOTHING * own)

    def delivered(self, at: Floats) -> Floats:
        """Return the running energy that the meter sees of each step, for a height of one."""
        return self._totals(self._response, at[:, None] - self.times)

    def drawn(self, at: Floats) -> Floats:
        """Return the running energy that the load draws, likewise."""
        return UNIT_STEP.total(at[:, None] + self.parameters[0] - self.times)

    def variance(self, quantity: "Quantity") -> float:
        heights = self.heights[:-1]
        taller = heights + _NUDGE * np.eye(len(heights) + 1, len(heights))
        nearby = map(self._moved, _NUDGE * np.eye(len(self._gram) - len(self.heights)))
        moved = [quantity(self, one) for one in taller] + [quantity(one, heights) for one in nearby]
        gradient = (np.array(moved) - quantity(self, heights)) / _NUDGE
        return float(self.misfit * gradient @ np.linalg.solve(self._gram, gradient))

    @property
    def _blur(self) -> float:
        """The distance within which two steps show as one."""
        return float(1.5 + min(np.exp(self.parameters[1]), self.seen.rise) / 3)

    @property
    def _response(self) -> Floats:
        return np.append(0, self.parameters[1:])

    def _averages(self, response: Floats, lags: Floats) -> Floats:
        """Return what each moving average (the last axis) has delivered of a step."""
        knots = self.seen.knots[: len(self.shares) + 1]
        if self.shape is not Cascade.CENTRED:
            return averages(lags, knots)
        late, early = (averages(lags, sign * knots, np.exp(response[2])) for sign in (1, -1))
        return (late + early) / 2

    def _shaped(self, response: Floats, lags: Floats) -> Floats:
        if isinstance(self.shape, Cascade):
            return self.shape.delivered(response, lags)
        return UNIT_STEP.delivered(self.shape, response, lags)

    def _totals(self, response: Floats, lags: Floats) -> Floats:
        totals = self._shaped(response, lags)
        if not len(self.shares):
            return totals
        return np.asarray(
            (1 - self.shares.sum()) * totals + self._averages(response, lags) @ self.shares
        )

    def _in_cells(self, totals: Floats) -> Floats:
        return self.seen.whitened((totals[1:] - totals[:-1]) / self.seen.widths[:, None])

    def _columns(self, response: Floats, times: Floats) -> Floats:
        return self._in_cells(self._totals(response, self.seen.bounds[:, None] - times))

    @cached_property
    def _steps(self) -> Floats:
        return self._columns(self._response, self.times)

    @cached_property
    def _design(self) -> Floats:
        """The cells, then rows by which the load ends as the power does, and no step is huge."""
        cells = np.hstack([self._steps, self.seen.whitened(np.ones((len(self._steps), 1)))])
        size = cells.shape[1]
        sums, each = np.full(size, 1 / LEAST_EDGE), np.eye(size) / (_HEIGHT * self.seen.highest)
        sums[-1] *= not self.seen.tail
        return np.vstack([cells, sums, each])

    @cached_property
    def _values(self) -> Floats:
        seen, zeros = self.seen, np.zeros(len(self.times) + 1)
        last = 0 if seen.tail else seen.power[-1] / LEAST_EDGE
        return np.concatenate([seen.whitened(seen.power[:, None])[:, 0], [last], zeros])

    @cached_property
    def _residuals(self) -> Floats:
        return self._values - self._design @ self.heights

    @cached_property
    def _jacobian(self) -> Floats:
        """The derivatives by the heights, the parameters, the other steps' times and the shares."""
        heights, response = self.heights[:-1], self._response
        by_time = (self._columns(response, self.times + _NUDGE) - self._steps) * heights
        by_shape = [
            (self._columns(response + move, self.times) - self._steps) @ heights
            for move in _NUDGE * np.eye(len(response))[1:]
        ]
        slopes = np.column_stack([by_time[:, :2].sum(axis=1), *by_shape, by_time[:, 2:]]) / _NUDGE
        if len(self.shares):
            lags = self.seen.bounds[:, None] - self.times
            gains = self._averages(response, lags) - self._shaped(response, lags)[..., None]
            slopes = np.hstack([slopes, self._in_cells(heights @ gains)])
        below = np.zeros((len(self.heights) + 1, slopes.shape[1]))
        return np.hstack([self._design, np.vstack([slopes, below])])

    @cached_property
    def _gram(self) -> Floats:
        """The normal equations. Weak priors keep each unknown within what the cells can show."""
        reach = 1 + np.exp(self.parameters[1])
        sizes = np.full(len(self.parameters) + len(self.others), reach)
        sizes[1 : len(self.parameters)] = 1
        sizes[0] = _SKEW if self.is_on_time else reach
        sizes = np.append(sizes, np.full(len(self.shares), _SHARE))
        priors = np.append(np.zeros(len(self.heights)), sizes**-2)
        return np.asarray(self._jacobian.T @ self._jacobian + np.diag(priors))

    def _moved(self, move: Floats) -> "StepFit":
        size, count = len(self.parameters), len(self.parameters) + len(self.others)
        limits = self.shape.limits(_SHORTEST, self.seen.bounds[-1] - self.seen.bounds[0])
        if self.seen.tail:
            limits[:, 1 + (self.shape is Shape.TWO_LAGS)] = np.log(self.seen.tail * _TAIL_RANGE)
        parameters = (self.parameters + move[:size]).clip(*limits)
        others, shares = self.others + move[size:count], self.shares + move[count:]
        if self.stays_inside:
            others = others.clip(parameters[0], parameters[0] + self.seen.length)
        return replace(self, parameters=parameters, others=others, shares=shares)

    def refined(self, rounds: int = _ROUNDS) -> "StepFit":
        """Return the fit after some steps of Gauss and Newton's method."""
        fit, count, size = self, len(self.heights), len(self.parameters)
        for _ in range(rounds):
            slopes = fit._jacobian.T @ fit._residuals
            slopes[count] -= fit.parameters[0] / _SKEW**2 if self.is_on_time else 0
            slopes[len(slopes) - len(fit.shares) :] -= fit.shares / _SHARE**2
            move = np.linalg.solve(fit._gram, slopes)[count:]
            for share in np.array([1, 0.4, 0.1]) / max(np.abs(move[1:size]).max(), 1):
                if (tried := fit._moved(share * move)).squares < fit.squares:
                    break
            fit, gain = min(fit, tried, key=lambda one: one.squares), fit.score - tried.score
            if gain < 0.5:
                break
        return fit

    def in_free_form(self) -> "StepFit":
        knots = self.seen.knots
        if self.shape is Cascade.CENTRED:
            knots = knots[knots <= max(_CENTRED_REACH * self.seen.rise, knots[2])]
        return replace(self, shares=np.zeros(len(knots) - 1))

    def with_another_step(self) -> "StepFit":
        """Return the fit with a step where one helps most."""
        times = self.seen.bounds[1:-1]
        columns = np.vstack(
            [self._columns(self._response, times), np.full(len(times), 1 / LEAST_EDGE)]
        )
        basis = np.linalg.qr(self._design)[0]
        known = basis[: len(columns)].T @ columns
        sizes = np.sum(columns**2, axis=0) - np.sum(known**2, axis=0) + 1
        gains = (self._residuals[: len(columns)] @ columns) ** 2 / sizes
        gains *= np.abs(times[:, None] - self.times).min(axis=1) > self._blur
        if self.stays_inside:
            gains *= (times > self.times[0]) & (times < self.times[1])
        return replace(self, others=np.append(self.others, times[np.argmax(gains)]))

    def with_a_step_less(self) -> Iterator["StepFit"]:
        """Yield the fit without the step that is least sure: with its time fixed, and free."""
        count, weakest = len(self.times), []
        for gram in (self._design.T @ self._design, self._gram) if len(self.others) else ():
            sureness = self.heights[2:count] ** 2 / np.diag(np.linalg.inv(gram))[2:count]
            weakest.append(int(np.argmin(sureness)))
        for index in dict.fromkeys(weakest):
            yield replace(self, others=np.delete(self.others, index))

    def delayed(self) -> Iterator["StepFit"]:
        """Yield the fit with the window's edges tied to other steps, the likeliest first."""
        length, sizes = self.seen.length, np.abs(self.heights[:-1])
        if self.is_on_time and sizes[:2].min() > LEAST_EDGE:  # both show where the marker says
            return
        times = self.times[sizes > LEAST_EDGE]
        delays = np.append(times, times - length)
        bounds = self.seen.bounds  # a sharp step is placed only to within its cell
        cells = np.tile(np.interp(times, bounds[1:], np.diff(bounds)), 2)
        hits = np.abs(delays[:, None] - delays) < self._blur + (cells[:, None] + cells) / 4
        is_pair = hits[:, : len(times)].any(axis=1) & hits[:, len(times) :].any(axis=1)
        is_open = is_pair | (np.abs(delays) < length / 3) | (delays == times.min(initial=np.inf))
        is_open &= np.abs(delays - self.times[0]) > _SKEW
        for index in np.lexsort((np.abs(delays), ~is_pair)):
            if is_open[index]:
                is_open &= ~hits[index]
                apart = np.where(hits[index], abs(delays - delays[index]), np.inf).reshape(2, -1)
                others = np.delete(times, apart.argmin(axis=1)[np.isfinite(apart).any(axis=1)])
                parameters = np.append(delays[index], self.parameters[1:])
                yield replace(self, parameters=parameters, others=others, is_on_time=False)


Quantity = Callable[[StepFit, Floats], float]  # of a fit, if its steps had those heights
