"""Gives a window back the part of its tail that falls into another that follows at once."""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.energies import NetEnergies
from joulebyte.analysis.estimation.other_work.detection import find_other_work
from joulebyte.analysis.estimation.placebo import Residual
from joulebyte.analysis.estimation.spans import Reach, ladder
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Mask

# All tuned.
SHORT_PAUSE = 0.25  # of the usual one
_MOST_TAILS = 64
_END_SHARE = 0.05  # of the settling time, over which the power at a window's end is taken
_ERROR = 0.15  # of what is moved, for a response that is no single lag


def passes_for_other_work(reach: Reach) -> bool:
    """Return whether all that lies beside the windows is other windows, which follow at once."""
    train = reach.fit.train
    if not (is_cut := _are_followed_at_once(train, reach)).any():
        return False
    is_first = np.append(True, ~is_cut[:-1])
    joined = replace(train, starts_s=train.starts_s[is_first], ends_s=train.ends_s[~is_cut])
    joined = replace(joined, groups=train.groups[is_first], is_control=train.is_control[is_first])
    if not joined.is_work.any():
        return False
    fit = IdleFit(joined, reach.fit.lead_s, reach.fit.tail_s)
    return not find_other_work(replace(reach, fit=fit), Residual(fit))


def with_tails_returned(net: NetEnergies, fit: IdleFit, reach: Reach) -> NetEnergies:
    """Move each tail that an unlike window holds back to the window that caused it.

    A tail is taken to scale with the power at the window's end, as it does behind one lag. Its
    shape is that after the windows that a whole pause follows.
    """
    train, pauses_s = fit.train, fit.train.pauses_s[1:]
    is_cut = _are_followed_at_once(train, reach)
    whole = np.flatnonzero(train.is_work & (pauses_s >= fit.lead_s + fit.tail_s))[:_MOST_TAILS]
    if not is_cut.any() or not len(whole):
        return net
    end_s = np.minimum(max(train.period_s, _END_SHARE * reach.tail_s), train.lengths_s)
    end_w = fit.excess(train.ends_s - end_s, train.ends_s) / np.maximum(end_s, train.period_s)
    if end_w[whole].mean() <= 0:
        return net
    lags_s = np.array([0, *ladder(train.period_s, fit.tail_s, 8), fit.tail_s])
    ends_s = train.ends_s[whole, None]
    beyond_s = fit.excess(ends_s + lags_s, ends_s + fit.tail_s).sum(axis=0) / end_w[whole].sum()
    lost_j = is_cut * end_w * np.interp(net.span_ends_s - train.ends_s, lags_s, beyond_s)
    moved_j = lost_j - np.append(0, lost_j[:-1])
    errors_j = net.errors_j | {"overlap": _ERROR * moved_j}
    return replace(net, energy_j=net.energy_j + moved_j, errors_j=errors_j)


def _are_followed_at_once(train: Train, reach: Reach) -> Mask:
    is_close = train.pauses_s[1:] < min(reach.tail_s, SHORT_PAUSE * train.pause_s)
    is_close[:-1] &= train.groups[1:] != train.groups[:-1]
    is_close[-1] = False
    return is_close
