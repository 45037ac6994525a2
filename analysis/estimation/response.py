"""Finds how far the windows reach into the pauses, with hum and a slow tail taken off."""

from dataclasses import dataclass, replace

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.other_work.occasional import OccasionalWork
from joulebyte.analysis.estimation.periodic.hum import Hum, fit_hum
from joulebyte.analysis.estimation.slow_tail.search import find_slow_tail
from joulebyte.analysis.estimation.slow_tail.tail import CERTAIN, CLEAR, POSSIBLE, SlowTail
from joulebyte.analysis.estimation.spans import Reach, choose_reach
from joulebyte.analysis.estimation.train import Train
from joulebyte.analysis.signals.integration import DENSE_WINDOWS

_CELLS = 16  # tuned: in a pause


@dataclass(frozen=True)
class Response:
    """`train` lacks the hum, `left` the slow tail too, and `reach` is that of what is left."""

    train: Train
    hum: Hum | None
    slow: SlowTail | None
    left: Train
    reach: Reach

    @property
    def span_s(self) -> float:
        return self.reach.lead_s + self.reach.tail_s


def find_response(train: Train, settle_s: float | None, occasional: OccasionalWork) -> Response:
    """Fit a slow tail, then hum to what it leaves, and the tail again if there is hum."""

    def measured(hum: Hum | None, slow: SlowTail | None) -> Response:
        clean = train.less(hum.energy_j) if hum else train
        left = slow.remove_from(clean) if slow else clean
        # What comes before the fitted part of a pause is summed, and not extrapolated.
        least_s = max(slow.first_s if slow and slow.is_certain else 0.0, occasional.tail_s)
        reach = choose_reach(left.head(DENSE_WINDOWS), settle_s, least_s, occasional.lead_s)
        return Response(clean, hum, slow, left, reach)

    def explain(hum: Hum | None, earliest_s: float = 0.0) -> Response:
        if settle_s is not None:
            return measured(hum, None)
        found = measured(*_fit_beside(hum, train, earliest_s))
        slow, tail_s = found.slow, found.reach.tail_s
        if slow and not earliest_s and tail_s > slow.first_s and CERTAIN < slow.sigmas < CLEAR:
            found = explain(hum, tail_s)  # it began within the fast response
            return replace(found, slow=found.slow or replace(slow, sigmas=POSSIBLE))
        return found

    first = explain(None)
    slow, fit, third_s = first.slow, first.reach.fit, train.pause_s / 3
    if len(train) > DENSE_WINDOWS:
        return first
    has_tail = bool(slow and slow.is_certain)

    def is_mains(hum: Hum) -> bool:
        """Return whether it is no remnant of the tail, which keeps step at any frequency."""
        return hum.is_nominal or not (has_tail and hum.is_in_step(train))

    if (hum := fit_hum(fit)) and is_mains(hum):
        is_known = slow and slow.fits_well and slow.sigmas > CLEAR and not hum.is_in_step(train)
        return measured(hum, slow) if is_known else explain(hum)
    # A long span or a tail may hide hum that is in step with the windows.
    may_hide = has_tail or fit.lead_s + fit.tail_s > third_s
    if may_hide and (hum := fit_hum(IdleFit(train, train.period_s, third_s))) and is_mains(hum):
        second = explain(hum)
        is_shorter = second.span_s <= max(third_s, first.span_s)
        if is_shorter and (has_tail or _is_quieter(second.left, fit)):
            return second
    return first


def _is_quieter(train: Train, than: IdleFit) -> bool:
    """Return whether the quiet zones of a fit scatter less on another train.

    A wave that was fitted to work beside the windows runs on through the zones, which lack it.
    """
    cell_s = max(train.pause_s / _CELLS, train.period_s)
    times_s = np.arange(than.bounds_s[0], than.bounds_s[-1], cell_s)
    lows_s = times_s[than.quiet_cells(times_s)[0]]
    fits = IdleFit(train, than.lead_s, than.tail_s), than
    new, old = (np.sum(fit.excess(lows_s, lows_s + cell_s) ** 2) for fit in fits)
    return bool(new < old)


def _fit_beside(
    hum: Hum | None, train: Train, earliest_s: float
) -> tuple[Hum | None, SlowTail | None]:
    """Fit a slow tail beside the hum. Where they are in step, either holds some of the other."""
    clean = train.less(hum.energy_j) if hum else train
    if not (hum and hum.is_in_step(train)):
        return hum, find_slow_tail(clean, earliest_s)
    # The harmonics are taken for the tail's own, unless it then fails to fit.
    slow = find_slow_tail(train, earliest_s, hum.hertz[:1])
    if len(hum.hertz) > 1 and not (slow and slow.fits_well):
        slow = find_slow_tail(clean, earliest_s, hum.hertz) or slow
    left = slow.remove_from(train) if slow else train
    return fit_hum(IdleFit(left, hum.fit.lead_s, hum.fit.tail_s), is_there=True), slow
