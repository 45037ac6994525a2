"""Credits a slow tail to the windows that caused it, and takes it from idle."""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.energies import TWO_READINGS, NetEnergies, NoFigureError
from joulebyte.analysis.estimation.slow_tail.tail import CLEAR, SlowTail
from joulebyte.analysis.estimation.spans import NEARLY_SETTLED, Reach
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats
from joulebyte.core.units import format_quantity
from joulebyte.core.warnings import WarningCode

# Both tuned.
_WORST_ERROR = 0.4  # of a window's energy
_SLOWEST = 0.25  # of the time that the windows take: a faint tail that is slower may be drift


def with_faint_tail(net: NetEnergies, slow: SlowTail, train: Train, reach: Reach) -> NetEnergies:
    """Widen the interval by a slow tail that may be noise."""
    without = replace(slow, sigmas=CLEAR).remove_from(train)
    left_j, all_j = (
        IdleFit(one, reach.fit.lead_s, reach.fit.tail_s).measured[0] for one in (without, train)
    )
    more_j = np.maximum(slow.energy_j + left_j - all_j, 0)
    # So faint a tail is known only to about its own size.
    error_j = np.copysign(np.hypot(TWO_READINGS * more_j, slow.energy_j), slow.error_j)
    return _in_doubt(net, error_j, train, all_j)


def with_hidden_tail(net: NetEnergies, slow: SlowTail, train: Train) -> NetEnergies:
    """Widen the interval by a slow tail that only a part of the pauses shows.

    An estimate with a warning has allowed for a tail already.
    """
    error_j = TWO_READINGS * abs(slow.energy_j)
    return net if net.warning else _in_doubt(net, error_j, train, net.energy_j)


def with_tail_in_pauses(net: NetEnergies, slow: SlowTail | None, train: Train) -> NetEnergies:
    """Widen an estimate that takes the pauses for work, if a faint tail fits them too."""
    is_busy = net.warning and net.warning.code == WarningCode.BUSY_IDLE.code
    if not (is_busy and slow and slow.fits_well):
        return net
    return _with_error(net, np.hypot(slow.energy_j, slow.error_j), train)


def _in_doubt(net: NetEnergies, error_j: Floats, train: Train, all_j: Floats) -> NetEnergies:
    work = train.is_work
    warning = WarningCode.UNSETTLED.warn(
        f"Windows lie {format_quantity(train.pause_s, 's')} apart, and the pauses show a faint "
        "tail that outlasts them. The noise hides how much energy it holds."
    )
    is_wide = error_j[work].mean() > NEARLY_SETTLED * abs(all_j[work].mean())
    return replace(_with_error(net, error_j, train), warning=warning if is_wide else None)


def with_slow_tail(net: NetEnergies, slow: SlowTail, train: Train) -> NetEnergies:
    """Add a slow tail that is certain."""
    work, energy_j = train.is_work, net.energy_j + slow.energy_j
    cause = (
        f"Windows lie {format_quantity(train.pause_s, 's')} apart, and their tails decay with a "
        f"time constant of {format_quantity(slow.time_constant_s, 's')}."
    )
    largest_j = max(abs(energy_j[work].sum()), abs(net.energy_j[work].sum()))
    error_j = slow.error_j
    if slow.sigmas < CLEAR and slow.time_constant_s > _SLOWEST * np.ptp(train.ends_s):
        error_j = np.copysign(np.maximum(abs(error_j), TWO_READINGS * abs(slow.energy_j)), error_j)
    if error_j[work].sum() > _WORST_ERROR * largest_j:
        raise NoFigureError(WarningCode.UNSETTLED.warn(f"{cause} Their energy cannot be fitted."))
    warning = WarningCode.UNSETTLED.warn(f"{cause} Their energy comes from that fit.")
    is_large = np.hypot(slow.energy_j, error_j)[work].sum() > NEARLY_SETTLED * largest_j
    return replace(
        _with_error(net, error_j, train),
        energy_j=energy_j,
        provenance=net.provenance | {"time_constant_s": slow.time_constant_s},
        warning=warning if is_large else None,
    )


def _with_error(net: NetEnergies, error_j: Floats, train: Train) -> NetEnergies:
    """Add the tail's error. What the windows gain by it, idle loses."""
    error_w = float(np.abs(error_j[train.is_counted]).mean()) / train.cycle_s
    errors_w = net.errors_w | {"response": -error_w}
    return replace(net, errors_j=net.errors_j | {"response": error_j}, errors_w=errors_w)
