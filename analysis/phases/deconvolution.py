"""Finds the energy that the load drew in each segment, although the meter saw some of it later.

The load is modelled as steps, and the response as one of a few shapes or as a smooth curve of any
shape. The model only says how much energy is still held back at each edge; the rest of each figure
is measured.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from joulebyte.analysis.estimation.energies import TWO_READINGS
from joulebyte.analysis.phases.cells import Observed, snapped
from joulebyte.analysis.phases.fits import Fit, Levels, best_of_each_sort
from joulebyte.analysis.phases.search import Search
from joulebyte.analysis.phases.segments import BETWEEN, Segments
from joulebyte.analysis.phases.steps import Response, Steps
from joulebyte.core.columns import Floats, Indices, Mask

# All tuned.
_PLAUSIBLE = 7  # in χ²: how much worse than the best a fit may be
_LACKING = 2  # and times what the best lacks, since then no shape is the true one
_STEP = 1e-3  # of a parameter, for its derivative
_UNKNOWN_LEVEL = 3  # times the highest power seen: the error of a level that the trace cannot show
_UNEVEN = 0.2  # how far the load strays from its level, where the trace cannot show that
_SKEW = 0.1  # in samples: the error of the delay where the load is uneven, and so mimics it
_RISE_SKEW = 0.05  # in rise times: more of that, where the fit has several levels in a phase
_ON_TIME = 1.5  # in samples: a spike at an edge can pass for so short a delay
_SETTLED = 4  # in rise times: a sharp response blurs no further, however late it comes
_RESOLVED, _TRADED = 0.2, 0.3  # of a segment: the blur that it bears; the error beyond that
_FLAT_ENOUGH = 5e-3  # of the trace: flat phases that miss it by no more than this may still be true
_FLAT_ENOUGH_IF_LACKING = 0.05  # the same, where the best fit misses it too


@dataclass(frozen=True)
class Split:
    """Each segment's energy above idle, and the errors of the mean of each kind of segment.

    `influences_j` has what each window's noise adds through the model. `noise_j2` is the covariance
    of that where windows are too few to show it, and `misfit_j2` that from what the model lacks.
    Each row of `others_j` is another reading that fits too. Where `is_clipped`, energy is missing.
    Each segment begins to show at `shown_s`, and a step then takes `rise_s`.
    """

    energy_j: Floats
    influences_j: dict[int, Floats]
    noise_j2: Floats
    misfit_j2: Floats
    others_j: Floats
    is_clipped: Mask
    response_s: float
    shown_s: Floats
    rise_s: float

    def model_variance(self, counts: Floats) -> float:
        """Return what the model leaves unsure of a sum with so many segments of each kind."""
        furthest_j = np.abs(self.others_j @ counts).max()
        return float(counts @ self.misfit_j2 @ counts + (TWO_READINGS * furthest_j) ** 2)

    def variance(self, counts: Floats) -> float:
        """Return `model_variance`, with the noise that enters through the model."""
        return float(self.model_variance(counts) + counts @ self.noise_j2 @ counts)


def deconvolve(segments: Segments, observed: Observed) -> Split | None:
    """Return the segments' energies, or None if the meter is too slow to show any of them."""
    search = Search(segments, observed)
    if len(search.cells.values) < 2 * segments.kind_count:
        return None
    fits = search.fits()
    best, period_s = min(fits, key=lambda fit: fit.score), observed.period_s
    every = np.arange(len(segments.times))
    # Each edge is read where it shows, so that less rests on the model.
    times, times_s = snapped(segments, observed, every, best.delay)
    seen_j = np.diff(observed.excess(segments.windows, times_s), append=0)

    def held_j(
        steps: Steps, shape: Response, parameters: Floats, chosen: Indices, skew: float = 0
    ) -> Floats:
        """Return how much more is held back at the end of each segment than at its start."""
        held = steps.total(segments.times[chosen]) - steps.delivered(
            shape, parameters, times[chosen] - skew
        )
        return np.diff(held, axis=0, append=held[-1:]) * period_s

    some = segments.fitted
    members = segments.kinds[some[:-1]] == np.arange(segments.kind_count)[:, None]
    means = members / members.sum(axis=1, keepdims=True).clip(1)

    def by_kind(steps: Steps, shape: Response, parameters: Floats, skew: float = 0) -> Floats:
        return np.asarray(means @ held_j(steps, shape, parameters, some, skew)[:-1])

    starts, columns, owners = best.levels.steps(every)
    is_unfitted = ~members.any(axis=1)[segments.kinds] & (segments.kinds > BETWEEN)
    seen_w = np.where(is_unfitted, seen_j / (segments.lengths * period_s).clip(1e-300), 0)
    load = Steps(starts, (np.append(best.powers_w, 0)[columns] + seen_w[owners])[:, None])
    chosen_j = by_kind(best.load, best.shape, best.parameters)
    others_j = [
        (by_kind(fit.load, fit.shape, fit.parameters) - chosen_j)[:, 0]
        for fit in _plausible(fits, best, observed.has_other_work)
    ]
    influences_j, noise_j2, misfit_j2 = _errors(best, search.finest, by_kind)
    if replace(best, levels=search.plain).shared_squares:
        skew = _SKEW + _RISE_SKEW * best.rise * (not best.levels.layout.is_flat)
        skew_j = by_kind(best.load, best.shape, best.parameters, skew) - chosen_j
        misfit_j2 = misfit_j2 + skew_j @ skew_j.T
    if observed.has_other_work:
        unresolved_j = period_s * _unresolved(best, means @ segments.lengths[some[:-1]])
        misfit_j2 = misfit_j2 + np.diag(unresolved_j**2)
    return Split(
        energy_j=seen_j + held_j(load, best.shape, best.parameters, every)[:, 0],
        influences_j=influences_j,
        noise_j2=noise_j2,
        misfit_j2=misfit_j2,
        others_j=np.array(others_j),
        is_clipped=observed.is_clipped(times_s, np.append(times_s[1:], times_s[-1])),
        response_s=period_s * float(fits[0].parameters[0] + np.exp(fits[0].parameters[1])),
        shown_s=times_s if abs(best.delay) > _ON_TIME else segments.times_s,
        rise_s=period_s * best.rise,
    )


def _unresolved(best: Fit, lengths: Floats) -> Floats:
    """Return the error of each kind of segment that a response of no known shape may blur.

    Beside other work no edge starts from idle, so the load and the response can trade features.
    """
    is_early = best.delay < -1 - _RISE_SKEW * best.rise  # which no true response is
    blur = min(abs(best.delay) + best.rise, _SETTLED * best.rise) * (best.is_free or is_early)
    levels_w, is_inside = abs(best.levels.means(best.powers_w)), np.arange(len(lengths)) > BETWEEN
    usual_w = np.average(levels_w, weights=lengths * is_inside + 1e-300)
    blurred = np.clip(blur - _RESOLVED * lengths, 0, lengths) * is_inside
    # A segment that is blurred all through may be the one that draws most.
    top_w = max(levels_w[is_inside].max(), best.cells.highest_w) * blurred / lengths.clip(1e-300)
    return np.asarray(_TRADED * np.max([levels_w, top_w], axis=0).clip(usual_w) * blurred)


def _plausible(fits: Sequence[Fit], best: Fit, has_other_work: bool) -> list[Fit]:
    """Return the fits that may be true.

    The best of each sort need only fit as closely, whatever its unknowns. So the distance to a
    response of any shape counts, and that to flat phases where many levels may be mimicking one.
    Beside other work, a search for such a response ends where its start leads it, so all count.
    """
    limit = _PLAUSIBLE * best.chance + _LACKING * best.shared_squares
    share = _FLAT_ENOUGH_IF_LACKING if best.shared_squares else _FLAT_ENOUGH
    slack = share**2 * best.cells.squares * (not best.levels.layout.is_flat)
    is_open = has_other_work and best.is_free
    return [fit for fit in fits if fit.score <= best.score + limit or (is_open and fit.is_free)] + [
        fit
        for fit in best_of_each_sort(fits)
        if fit.cost <= best.cost + limit + slack * fit.levels.layout.is_flat
    ]


def _errors(
    fit: Fit, finest: Levels, by_kind: Callable[[Steps, Response, Floats], Floats]
) -> tuple[dict[int, Floats], Floats, Floats]:
    """Carry the residuals through the fit, to first order, into what each kind holds back."""
    load, shape, cells = fit.load, fit.shape, fit.cells

    def slopes(function: Callable[[Steps, Response, Floats], Floats], of_levels: Floats) -> Floats:
        moves = _STEP * np.eye(len(fit.parameters))
        ups, downs = (
            [function(load, shape, fit.parameters + k * m) for m in moves] for k in (1, -1)
        )
        return np.hstack([of_levels, (np.hstack(ups) - np.hstack(downs)) / (2 * _STEP)])

    jacobian = slopes(cells.design, fit.design)
    gradients = slopes(by_kind, by_kind(fit.levels.basis, shape, fit.parameters))
    priors = np.full(jacobian.shape[1], _UNKNOWN_LEVEL * cells.highest_w + 1e-30)
    priors[fit.levels.size :] = 1
    if not fit.is_free:
        priors[fit.levels.size] += abs(fit.parameters[0]) + np.exp(fit.parameters[1])
    jacobian, gradients = jacobian * priors, gradients * priors
    gram = jacobian.T @ jacobian
    variance = max(fit.variance, 1e-13 * np.trace(gram))
    rough = np.pad(fit.levels.roughness, (0, len(fit.parameters))) * priors
    assumed = variance * np.eye(len(gram)) + rough.T @ rough
    ridged = gram + assumed
    gains = np.linalg.solve(ridged, gradients.T)
    by_cell = jacobian @ gains
    influences_j = {
        int(window): fit.residuals[cells.windows == window] @ by_cell[cells.windows == window]
        for window in np.unique(cells.windows)
    }
    unseen = variance * gains.T @ assumed @ gains
    shared = fit.shared_squares / max(cells.places.max() + 1 - fit.unknowns, 1)
    shared = max(shared, cells.least_misfit)
    white = by_cell.T @ by_cell
    # The load may have steps that the levels lack. Those count as far as the residuals allow them.
    sizes_w = _UNEVEN * fit.levels.means(np.abs(fit.powers_w))[finest.kinds]
    steps = cells.design(finest.basis, shape, fit.parameters) * sizes_w
    biases = by_cell.T @ steps - by_kind(finest.basis, shape, fit.parameters) * sizes_w
    left = steps - jacobian @ np.linalg.solve(ridged, jacobian.T @ steps)
    visible = left.T @ left
    noise = max(fit.chance + shared, 1e-13 * np.trace(visible))
    spread = np.linalg.solve(visible + noise * np.eye(len(visible)), biases.T)
    likely = spread.T @ (left.T @ fit.residuals)
    uneven = noise * biases @ spread + np.outer(likely, likely)
    return influences_j, fit.variance * white, shared * white + unseen + uneven
