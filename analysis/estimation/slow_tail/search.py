"""Looks for a slow tail by its repeats, and with few windows also by its shape."""

from joulebyte.analysis.estimation.slow_tail.by_repeats import fit_tail_by_repeats
from joulebyte.analysis.estimation.slow_tail.by_shape import fit_tail_by_shape
from joulebyte.analysis.estimation.slow_tail.tail import CLEAR, SlowTail
from joulebyte.analysis.estimation.train import FEW_WINDOWS, Train


def find_slow_tail(
    train: Train, earliest_s: float = 0.0, hertz: tuple[float, ...] = ()
) -> SlowTail | None:
    """Return the slow tail, if the pauses show one from `earliest_s` after each window.

    It is told from hum at `hertz` by fitting both at once.
    """
    repeated = fit_tail_by_repeats(train, earliest_s, hertz)
    if len(train) > FEW_WINDOWS or (repeated and abs(repeated.sigmas) > CLEAR):
        return repeated
    shaped = fit_tail_by_shape(train, earliest_s, hertz)
    return shaped if shaped and shaped.is_certain else repeated or shaped
