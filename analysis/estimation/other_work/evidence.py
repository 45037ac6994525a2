"""Weighs the fits of a mean window against each other. They come in order, the best first."""

import numpy as np

from joulebyte.analysis.estimation.other_work.load_steps import Quantity, StepFit
from joulebyte.analysis.estimation.other_work.step_search import PLAUSIBLE, WORST_MISFIT
from joulebyte.core.estimate import NORMAL_95

# All tuned.
_LEAST_OTHER = 0.04  # of a window's energy
_TEMPER = 4  # in χ²; plain likelihood has 2
_SURE_STEPS = 6
_LEAST_WEIGHT = 0.05  # of all fits: the interval reaches one that has so much
_CLOSE, _FIRST_STAIR = 1.3, 5  # rise times from an edge
_FEWEST_STAIRS, _NEXT_STAIR, _HIGHER = 2, 4, 1.3  # the last two: of the lag and the size before
_DOUBT = 30  # in χ²: what noise that the windows share can give to other work


def show_work(fits: list[StepFit], shared: float = 0.0) -> bool:
    """Return whether the best fit has work beside the window.

    `shared` is what a control has too, in watts times samples.
    """
    before, own, after = (best := fits[0]).parts
    beside = before + after - shared / best.seen.unit_w
    if shared and not best.is_on_time:
        return False  # the fit may have taken an edge of the wake-up for the window's
    is_needed = not any(one.is_confined for one in fits if one.verdict < best.verdict + _DOUBT)
    if is_needed and is_unsound(best):
        return True  # its parts mean nothing, but no load inside the window fits
    return bool((is_needed or not best.faults) and beside > _LEAST_OTHER * abs(own))


def is_unsound(best: StepFit) -> bool:
    """Return whether even the best fit cannot say where the window's own energy ends."""
    return best.faults > 1 or best.misfit > WORST_MISFIT


def faded(best: StepFit) -> float:
    """Return the energy of the steps that follow an edge of the window like a second response.

    Work on a rail of its own is smeared otherwise than the call, so they may be either one's.
    """
    order, energies = np.argsort(best.others), []
    for edge in best.times[:2]:
        lags, sizes = best.others[order] - edge, best.heights[2:-1][order]
        is_close = abs(lags) < _CLOSE * (best.seen.rise + 1)  # it only sharpens or blunts the edge
        energies.append(abs(lags @ (sizes * is_close)))
        lags, sizes = lags[lags > 0], sizes[lags > 0]
        reach = np.append(_FIRST_STAIR * best.seen.rise, _NEXT_STAIR * (lags + 1))[: len(lags)]
        goes_on = (lags < reach) & (abs(sizes) < _HIGHER * abs(np.append(np.inf, sizes[:-1])))
        is_stair = np.logical_and.accumulate(goes_on & (sizes * sizes[:1] > 0))
        energies.append(abs(lags @ (sizes * is_stair)) * (is_stair.sum() >= _FEWEST_STAIRS))
    return float(max(energies))


def averaged(fits: list[StepFit], quantity: Quantity) -> tuple[float, float]:
    """Return the mean of a quantity over the plausible fits, and its standard uncertainty.

    Each counts by its likelihood, which is tempered since none of them is the truth. The best one
    with no other work has the benefit of the doubt.
    """
    alone = next((one for one in fits if one.is_confined), None)
    worse = np.array([one.verdict - fits[0].verdict - _DOUBT * (one is alone) for one in fits])
    # With many steps, the search finds a good fit partly by luck.
    worse = worse / max(len(fits[0].others) - _SURE_STEPS, 1)
    values = np.array([quantity(one, one.heights[:-1]) for one in fits])
    weights = np.exp(-worse.clip(0) / _TEMPER) * (worse < PLAUSIBLE)
    mean = float(np.average(values, weights=weights))
    variance = fits[0].variance(quantity) + np.average((values - mean) ** 2, weights=weights)
    furthest = np.abs(values - mean)[weights > _LEAST_WEIGHT * weights.sum()].max(initial=0)
    return mean, float(max(np.sqrt(variance), furthest / NORMAL_95))
