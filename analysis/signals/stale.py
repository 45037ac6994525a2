"""Finds stretches in which a logger repeated its last reading, or wrote zeros, for lost ones."""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.signals.channels import Load
from joulebyte.analysis.signals.integration import Integration
from joulebyte.core.columns import Floats
from joulebyte.core.units import format_count
from joulebyte.core.warnings import WarningCode

# All tuned.
_LEAST_RUN = 10  # equal readings
_MOST_REPEATS = 0.1  # of the other readings, so that chance gives no such run
_LEAST_NOISY = 0.5  # of the time outside the windows


def without_stale_readings(
    load: Load, integration: Integration, starts_s: Floats, ends_s: Floats
) -> Load | None:
    """Return the load with a gap for each run of equal readings, if one lies in a window.

    A meter that is noisy at idle is never quite steady under load, but at the top of its range.
    """
    peaks, times_s = integration.peaks, integration.cumulative.times_s
    is_repeat = peaks[1:] == peaks[:-1]
    if integration.is_counter or np.count_nonzero(is_repeat) < _LEAST_RUN:
        return None
    firsts, lasts = np.flatnonzero(np.diff(is_repeat, prepend=False, append=False)).reshape(-1, 2).T
    is_long = lasts - firsts + 1 >= _LEAST_RUN
    repeats = np.sum((lasts - firsts)[~is_long])
    if repeats > _MOST_REPEATS * (len(peaks) - np.sum((lasts - firsts)[is_long])):
        return None
    is_stale = is_long & (peaks[firsts] < np.nanmax(peaks))
    lows_s, highs_s = times_s[firsts[is_stale]], times_s[lasts[is_stale] + 1]
    if not len(lows_s):
        return None
    bounds_s, totals_s = (
        np.c_[lows_s, highs_s].ravel(),
        np.cumsum(np.c_[0 * lows_s, highs_s - lows_s]),
    )

    def within_s(firsts_s: Floats) -> float:
        return float(np.diff(np.interp([firsts_s, ends_s], bounds_s, totals_s), axis=0).sum())

    pauses_s = times_s[-1] - times_s[0] - np.sum(ends_s - starts_s)
    is_noisy = totals_s[-1] - within_s(starts_s) < (1 - _LEAST_NOISY) * pauses_s
    # Behind a delay, a window begins at idle.
    if not (is_noisy and within_s((starts_s + ends_s) / 2) > integration.cumulative.period_s):
        return None
    cause = (
        f"{load.signal.name} stands still amid its noise {format_count(len(lows_s), 'time')}, "
        f"first at {lows_s[0]:.6g} s. Those readings count as lost."
    )
    lost = (*load.signal.lost, *zip(lows_s.tolist(), highs_s.tolist(), strict=True))
    warnings = (*load.warnings, WarningCode.STALE_READINGS.warn(cause))
    return replace(load, signal=replace(load.signal, lost=lost), warnings=warnings)
