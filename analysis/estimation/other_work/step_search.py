"""Searches for the loads and responses that explain a mean window.

Steps are added where they help most, and removed where they do not pay for their unknowns.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from joulebyte.analysis.estimation.other_work.cascades import Cascade
from joulebyte.analysis.estimation.other_work.load_steps import LEAST_EDGE, StepFit
from joulebyte.analysis.estimation.other_work.mean_window import MeanWindow
from joulebyte.analysis.signals.response import Shape

# All tuned.
PLAUSIBLE = 10  # in χ²: how much worse than the best a fit may be
WORST_MISFIT = 8  # that a sound fit has
_FEW_STEPS, _MOST_STEPS, _MOST_DELAYS = 4, 12, 4
_CLEAR_GAIN = 0.3  # of the misfit, that a step takes away although the response is a guess
_SHARP = 0.6  # a time constant too short to have a shape
_AHEAD = 0.02  # of all the energy: less of it before the window may be background
_MOST_RADIANS = 20  # in a time constant: what rings for longer is work that pulses
_CLOSE = 4  # samples: steps so close may be one, behind a short response


def fit_steps(seen: MeanWindow) -> list[StepFit]:
    """Return the fits that were found, the best first."""
    found = [lag := _searched(_start(seen, Shape.LAG, seen.rise / 2))]
    has_pairs = np.diff(np.sort(lag.times)).min() < _CLOSE
    if has_shape := np.exp(lag.parameters[1]) > _SHARP or lag.misfit > 2 or has_pairs:
        found += _with_other_shapes(lag)
    found = _with_delays(found)
    if has_shape and not _is_plain(_best(found)):
        found += _with_delays([_searched(one) for one in _cascades(_best(found))])
    if has_shape and not _is_plain(_best(found)) and len(_best(found).others) > 1:
        found += _in_free_form(_best(found))
    if has_shape and not _is_plain(_best(found)):
        centred = _centred(best := _best(found))
        found += [centred] if centred.verdict < best.verdict + PLAUSIBLE else []
    if not (best := _best(found)).is_confined and not _has_work_ahead(best):
        found += _without_other_work(best)
    found.append(_best(found).with_another_step().refined())
    return sorted(found, key=lambda fit: fit.verdict)


def fit_steps_on_a_tail(seen: MeanWindow) -> list[StepFit]:
    """Return the fits whose response ends in the mean window's slow tail, the best first."""
    starts = [
        _start(seen, Shape.LAG, seen.tail),
        StepFit(seen, Shape.TWO_LAGS, np.array([0, *np.log([0.5, seen.tail]), 0.9])),
        StepFit(seen, Shape.TWO_LAGS, np.array([0, *np.log([seen.rise / 2, seen.tail]), 0.4])),
    ]
    found = _with_delays([_searched(one) for one in starts])
    if len((best := _best(found)).others) > _FEW_STEPS or best.misfit > 2:
        found += _in_free_form(best)
    if not _best(found).is_confined:
        inside = (replace(one, stays_inside=True, is_on_time=False) for one in starts)
        found += [_searched(one.refined(), is_guess=False) for one in inside]
    return sorted(found, key=lambda fit: fit.verdict)


def _best(fits: list[StepFit]) -> StepFit:
    return min(fits, key=lambda fit: fit.verdict)


def _has_work_ahead(fit: StepFit) -> bool:
    """Return whether there is power before the window, which no response could put there."""
    return bool(fit.times.min() <= -fit.seen.rise and fit.parts[0] > _AHEAD * fit.parts.sum())


def _is_plain(fit: StepFit) -> bool:
    """Return whether few steps, all inside the window, leave nothing to explain."""
    return fit.is_confined and len(fit.others) < _FEW_STEPS and fit.misfit < 2


def _start(seen: MeanWindow, shape: Shape, time_constant: float) -> StepFit:
    return StepFit(seen, shape, np.array([0, np.log(time_constant)]))


def _with_other_shapes(lag: StepFit) -> list[StepFit]:
    seen, log = lag.seen, lag.parameters[1]
    if _is_plain(lag) and lag.misfit == 1:
        return []
    found = [_searched(_start(seen, Shape.AVERAGE, 1.8 * seen.rise))]
    if min(len(fit.others) for fit in (lag, *found)) > _FEW_STEPS:
        # Close steps look like one slow step, and a lag mimics an average by pairs of steps.
        first, second = np.sort(lag.times)[:2]
        widths = 0.7 * seen.rise, max(second - first, 1), _reach(lag)
        found += [_searched(_start(seen, Shape.AVERAGE, width)) for width in widths]
    if len((average := _best(found)).others) >= _FEW_STEPS:  # half the width fits with an echo
        found.append(_searched(_start(seen, Shape.AVERAGE, 2 * np.exp(average.parameters[1]))))
    for shape, response in (
        (Shape.TWO_LAGS, [log - 0.5, log + 1.5, 0.2]),
        (Shape.RINGING, [log + 0.7, log, -0.5]),
    ):
        parameters = np.append(lag.parameters[0], response)
        found.append(_searched(replace(lag, shape=shape, parameters=parameters).refined()))
    if (steps := len(_best(found).others)) > _FEW_STEPS:  # each may stand for half a wave
        radian = np.log(max(np.median(np.diff(np.sort(lag.times))), 1) / np.pi)
        rings = StepFit(seen, Shape.RINGING, np.array([0, radian + 2, radian, 0]))
        rings = _searched(rings.refined(), is_guess=False)
        is_damped = rings.parameters[1] - rings.parameters[2] < np.log(_MOST_RADIANS)
        if len(rings.others) < steps - 1 and is_damped:
            found.append(rings)
    return found


def _with_delays(fits: list[StepFit]) -> list[StepFit]:
    least = min(fit.score for fit in fits)
    good = (fit for fit in fits if fit.score < least + 2 * PLAUSIBLE)
    delayed = (one for fit in good for one in islice(fit.delayed(), _MOST_DELAYS))
    if not (found := [_pruned(one.refined()) for one in delayed]):
        return fits
    # A step that lay close to an edge was taken for it, and is sought again.
    is_simple = len((best := _best(found)).others) <= _MOST_STEPS / 2
    return fits + found + ([_searched(best, is_guess=False)] if is_simple else [])


def _cascades(best: StepFit) -> list[StepFit]:
    """Return responses of more stages, for which the steps of `best` may stand in."""
    seen, rise = best.seen, best.seen.rise
    width = np.exp(best.parameters[1]) if best.shape is Shape.AVERAGE else 1.5 * rise
    delay = 0 if best.is_on_time else best.parameters[0]
    low_pass = np.log([max(rise / 2.4, 0.3), 0.5, max(rise / 2.2, 0.3), 0.95])
    late = StepFit(seen, Cascade.LOW_PASS, np.append(max(delay - rise, rise / 4), low_pass))
    averaged = StepFit(seen, Cascade.AVERAGED_LAG, np.append(delay, np.log([width, rise / 4])))
    return [replace(late, is_on_time=False), replace(averaged, is_on_time=not delay)]


def _centred(best: StepFit) -> StepFit:
    """Try a filter of zero phase, which smears each step both ways."""
    parameters = np.log([1, 1.8 * best.seen.rise, max(best.seen.rise / 4, 0.3)])
    start = StepFit(best.seen, Cascade.CENTRED, parameters)
    found = [_searched(start), _searched(start.in_free_form().refined(), is_guess=False)]
    return _best([*found, _searched(found[0].in_free_form().refined(), is_guess=False)])


def _in_free_form(best: StepFit) -> list[StepFit]:
    """Try whether the steps only stand in for a response of another shape."""
    starts = [replace(best, others=np.empty(0)), best]
    return [_searched(one.in_free_form().refined(), is_guess=False) for one in starts]


def _reach(fit: StepFit) -> float:
    """Return how long after the window the last edge has passed."""
    last = fit.times[np.abs(fit.heights[:-1]) > LEAST_EDGE].max(initial=0)
    return float(max(last + np.exp(fit.parameters[1]) - fit.seen.length, 1))


def _without_other_work(best: StepFit) -> list[StepFit]:
    """Return fits with steps inside the window alone, behind a response that reaches further."""
    seen = best.seen
    is_inside = (best.others > best.times[0]) & (best.others < best.times[1])
    starts = [
        _start(seen, Shape.AVERAGE, _reach(best)),
        _cascades(best)[0],
        replace(best, others=best.others[is_inside], is_on_time=False),
    ]
    found = [_searched(replace(one, stays_inside=True).refined(), is_guess=False) for one in starts]
    found.append(_searched(replace(starts[0], stays_inside=True)))
    return found + _in_free_form(_best(found))


def _searched(fit: StepFit, is_guess: bool = True) -> StepFit:
    """Add steps, and prune them. A response that `is_guess` stays until there are enough."""
    for rounds, least_gain in ((0, _CLEAR_GAIN), (3, 0))[not is_guess :]:
        while len(fit.others) < _MOST_STEPS:
            more = fit.with_another_step().refined(rounds)
            # Either edge of a pulse may explain little alone, and so may one of two pulses.
            ahead = 3 if fit.misfit > WORST_MISFIT else int(not rounds or fit.misfit > 2)
            for _ in range(ahead):
                if not _pays(more, fit, least_gain):
                    more = more.with_another_step().refined(rounds)
            if not _pays(more, fit, least_gain):
                break
            fit = more
        fit = _pruned(fit.refined())
    return fit


def _pays(more: StepFit, fit: StepFit, least_gain: float) -> bool:
    return more.score < fit.score and more.squares <= (1 - least_gain) * fit.squares


def _pruned(fit: StepFit) -> StepFit:
    fewer = (one.refined(4) for one in fit.with_a_step_less())
    return next((_pruned(one) for one in fewer if one.score <= fit.score), fit)
