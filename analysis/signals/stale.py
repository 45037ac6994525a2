"""Finds stretches in which a logger repeated its last reading, or wrote zeros, for lost ones."""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.signals.channels import Load
from joulebyte.analysis.signals.integration import Integration
from joulebyte.core.columns import Floats, Mask, runs
from joulebyte.core.units import format_count
from joulebyte.core.warnings import WarningCode

# All tuned.
LEAST_RUN = 10  # equal readings
_MOST_REPEATS = 0.1  # of the other readings, so that chance gives no such run
_LEAST_NOISY = 0.5  # of the readings in the pauses
_IDLE = 0.75  # the quantile of the readings that lies above idle
_FINE = 3e-5  # of the load: none stays within so small a step of the converter
_CLOSEST, _ON_A_STEP = 10, 0.05  # pairs of readings that show that step; and how well
_ROUNDING = 1e-9  # of a reading: a smaller change is a computed trace's, and no noise
_FEWEST_TURNS = 30  # from rising to falling or back, which show noise


def without_stale_readings(
    load: Load, integration: Integration, starts_s: Floats, ends_s: Floats
) -> Load | None:
    """Return the load with a gap for each run of equal readings, if one lies in the work.

    A meter that is otherwise noisy never stands still, but at the top of its range.
    """
    if integration.is_counter:
        return None
    times_s, energy_j = integration.cumulative.times_s, integration.cumulative.energy_j
    peaks = np.where(energy_j[1:] == energy_j[:-1], 0, integration.peaks)  # the voltage may be zero
    if (missing_s := integration.cumulative.missing_s) is not None:
        peaks = np.where(np.diff(missing_s) > 0, np.nan, peaks)
    is_repeat = abs(np.diff(peaks)) <= _ROUNDING * abs(peaks[1:])
    if np.count_nonzero(is_repeat) < LEAST_RUN:
        return None
    firsts, lasts = runs(is_repeat)
    is_long = lasts - firsts + 1 >= LEAST_RUN
    is_stale = is_long & (peaks[firsts] < np.nanmax(peaks))
    lows_s, highs_s = times_s[firsts[is_stale]], times_s[lasts[is_stale] + 1]
    levels, in_window = peaks[firsts[is_stale]], starts_s.searchsorted(highs_s)
    in_window = in_window > ends_s.searchsorted(lows_s, "right")
    # Behind a delay, the load shows after its window.
    if not np.any(in_window | (levels > np.nanquantile(peaks, _IDLE))):
        return None
    in_runs = np.zeros(len(peaks), np.int8)
    in_runs[firsts[is_long]], in_runs[lasts[is_long]] = 1, -1
    is_free, is_known = in_runs.cumsum()[:-1] == 0, np.isfinite(np.diff(peaks))
    is_turn = np.append(False, np.diff(np.sign(np.diff(peaks))) != 0) & ~is_repeat

    def is_noisy(part: Mask, least_share: float) -> bool:
        free = part & is_known & is_free
        is_enough = free.sum() > least_share * np.sum(part & is_known)
        is_enough &= is_turn[free].sum() > _FEWEST_TURNS
        return bool(is_enough and is_repeat[free].mean() < _MOST_REPEATS)

    is_pause = starts_s.searchsorted(times_s[1:-1]) == ends_s.searchsorted(times_s[1:-1])
    if not is_noisy(is_pause, _LEAST_NOISY):
        return None
    # A coarse meter may show a load as steadier than a pulsed idle, but not in only some places.
    if abs(level := np.median(levels)) > abs(np.nanmedian(peaks)):
        is_loaded = peaks[1:] / level > 0.5
        if _is_coarse(peaks[1:][is_loaded] / level) and not is_noisy(is_loaded & ~is_pause, 0):
            return None
    cause = (
        f"{load.signal.name} stands still amid its noise {format_count(len(lows_s), 'time')}, "
        f"first at {lows_s[0]:.6g} s. Those readings count as lost."
    )
    lost = (*load.signal.lost, *zip(lows_s.tolist(), highs_s.tolist(), strict=True))
    warnings = (*load.warnings, WarningCode.STALE_READINGS.warn(cause))
    return replace(load, signal=replace(load.signal, lost=lost), warnings=warnings)


def _is_coarse(shares: Floats) -> bool:
    """Return whether readings near a level, as shares of it, may lie on a converter's steps."""
    gaps = np.sort(np.diff(np.unique(shares)))[:_CLOSEST]
    if not len(gaps):
        return True
    steps = gaps[0] / np.arange(1, _CLOSEST)[:, None]
    is_whole = np.all(abs(gaps / steps - np.round(gaps / steps)) < _ON_A_STEP, axis=1)
    return bool(np.any(is_whole & (steps[:, 0] > _FINE)))
