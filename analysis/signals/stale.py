"""Finds stretches in which a logger repeated its last reading, or wrote zeros, for lost ones."""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.signals.channels import Load
from joulebyte.analysis.signals.integration import Integration
from joulebyte.core.columns import Floats, Mask
from joulebyte.core.units import format_count
from joulebyte.core.warnings import WarningCode

# All tuned.
_LEAST_RUN = 10  # equal readings
_MOST_REPEATS = 0.1  # of the other readings, so that chance gives no such run
_LEAST_NOISY, _FEWEST_NOISY = 0.5, 100  # of the readings: a share, and a count


def without_stale_readings(
    load: Load, integration: Integration, starts_s: Floats, ends_s: Floats
) -> Load | None:
    """Return the load with a gap for each run of equal readings, if one lies in a window.

    A meter that is otherwise noisy never stands still, but at the top of its range.
    """
    peaks, times_s = integration.peaks, integration.cumulative.times_s
    if (missing_s := integration.cumulative.missing_s) is not None:
        peaks = np.where(np.diff(missing_s) > 0, np.nan, peaks)
    is_repeat = peaks[1:] == peaks[:-1]
    if integration.is_counter or np.count_nonzero(is_repeat) < _LEAST_RUN:
        return None
    firsts, lasts = np.flatnonzero(np.diff(is_repeat, prepend=False, append=False)).reshape(-1, 2).T
    is_long = lasts - firsts + 1 >= _LEAST_RUN
    is_stale = is_long & (peaks[firsts] < np.nanmax(peaks))
    lows_s, highs_s = times_s[firsts[is_stale]], times_s[lasts[is_stale] + 1]
    # Behind a delay, a window begins at idle, so only its later half counts.
    middles_s = (starts_s + ends_s) / 2
    if not np.any(ends_s.searchsorted(lows_s, "right") < middles_s.searchsorted(highs_s)):
        return None
    in_runs = np.zeros(len(peaks), np.int8)
    in_runs[firsts[is_long]], in_runs[lasts[is_long]] = 1, -1
    is_free, is_known = in_runs.cumsum()[:-1] == 0, np.isfinite(np.diff(peaks))

    def is_noisy(part: Mask) -> bool:
        repeats = is_repeat[part & is_known & is_free]
        is_enough = len(repeats) > max(_LEAST_NOISY * np.sum(part & is_known), _FEWEST_NOISY)
        return bool(is_enough and repeats.mean() < _MOST_REPEATS)

    is_pause = starts_s.searchsorted(times_s[1:-1]) == ends_s.searchsorted(times_s[1:-1])
    # A load may be steadier than a pulsed idle, but it is never zero.
    if not is_noisy(is_pause) or (peaks[firsts[is_stale]].any() and not is_noisy(~is_pause)):
        return None
    cause = (
        f"{load.signal.name} stands still amid its noise {format_count(len(lows_s), 'time')}, "
        f"first at {lows_s[0]:.6g} s. Those readings count as lost."
    )
    lost = (*load.signal.lost, *zip(lows_s.tolist(), highs_s.tolist(), strict=True))
    warnings = (*load.warnings, WarningCode.STALE_READINGS.warn(cause))
    return replace(load, signal=replace(load.signal, lost=lost), warnings=warnings)
