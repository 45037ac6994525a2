"""Finds gaps that follow the load, as those of a meter beyond its range do."""

import numpy as np

from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.windows.detect.bursts import Bursts
from joulebyte.analysis.windows.intervals import MarkedIntervals, gap_bounds
from joulebyte.core.columns import Mask

_CHANCE = 0.01  # tuned: gaps that lie less likely than this were caused by the windows
_MANY = 5  # tuned: windows


def with_hidden_bursts(bursts: Bursts, cumulative: CumulativeEnergy) -> Bursts:
    """Add the gaps that recur in the pauses, each about as long as a burst."""
    if cumulative.missing_s is None:
        return bursts
    gaps = Bursts(*(bounds := gap_bounds(cumulative)), np.zeros(len(bounds[0])), bursts.bin_s)
    following = np.searchsorted(bursts.ends_s, gaps.starts_s)
    is_hidden = np.append(bursts.starts_s, np.inf)[following] > gaps.ends_s
    usual_s = np.median(bursts.lengths_s)
    is_hidden &= np.abs(gaps.lengths_s - usual_s) < 0.1 * usual_s + 2 * bursts.bin_s
    is_habit = is_hidden.sum() >= max(2, len(gaps) / 2) and usual_s > 8 * bursts.bin_s
    return bursts.plus(gaps.where(is_hidden)) if is_habit else bursts


def lost_to_the_load(
    found: MarkedIntervals, cumulative: CumulativeEnergy, has_overloads: bool
) -> Mask:
    """Return the windows whose own load made their gaps. The others are then no fair sample."""
    is_lost = np.zeros(len(found), bool)
    if not found.has_gap.any() or cumulative.missing_s is None:
        return is_lost
    from scipy.special import gammaincc

    margin_s, lengths = 2 * cumulative.period_s, found.lengths_s
    starts, ends = gap_bounds(cumulative)
    window = (np.searchsorted(found.starts_s, starts + margin_s, side="right") - 1).clip(0)
    depth_s = starts + margin_s - found.starts_s[window]
    # A gap that outlasts its window by far has another cause.
    inside = (depth_s >= 0) & (starts < found.ends_s[window])
    inside &= ends < found.ends_s[window] + lengths[window] / 2 + margin_s
    if not inside.any():
        return is_lost
    # The chance that a gap at a random time starts this soon after some window does (Fisher's test)
    chances = len(found) * np.minimum(depth_s[inside], lengths.mean()).clip(margin_s)
    chances = (chances / (cumulative.end_s - cumulative.start_s)).clip(0, 1)
    is_lost[window[inside]] = True
    known_s = lengths - cumulative.missing(found.starts_s, found.ends_s)
    powers = cumulative.energy(found.starts_s, found.ends_s) / known_s.clip(margin_s)
    is_dearer = powers[is_lost].mean() > 1.1 * powers[~found.has_gap].max(initial=0)
    longest_s = lengths[~found.has_gap & ~found.is_cut].max(initial=0)
    # Where a gap hides the end of a window, its length is not known.
    is_timed = np.isin(np.arange(len(found)), window[inside & (ends < found.ends_s[window])])
    is_dearer |= bool(np.any(lengths[is_timed] > 1.1 * longest_s + margin_s))
    is_dearer |= has_overloads and bool(np.any(is_lost & found.has_gap))
    is_hidden = (
        known_s[is_lost].sum() < (0.5 if is_lost.sum() > 1 else 0.1) * lengths[is_lost].sum()
    )
    is_caused = gammaincc(len(starts), -np.log(chances).sum()) < _CHANCE
    return is_lost & bool(is_dearer or (is_caused and (is_hidden or is_lost.sum() >= _MANY)))
