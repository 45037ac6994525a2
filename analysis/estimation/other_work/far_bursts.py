"""Allows for bursts in the pauses that are larger than any which falls in a window.

They may be background that the windows put off or took in, and then the mean of idle is right. Or
they missed the windows, by chance or by design, and then idle is lower.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from joulebyte.analysis.estimation.energies import TWO_READINGS, NetEnergies
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats

_median: Callable[..., Floats] = np.ma.median  # NumPy gives it no types

# All tuned.
_CELLS, _MOST_CELLS = 16, 48  # in the usual pause; and in any pause or window
_FEWEST_ALIKE = 5  # windows
_LARGER = 2  # times the most by which a window departs from the usual one
_SIGMAS = 2  # of the noise, by which the bursts must move the energy


def without_far_bursts(train: Train, net: NetEnergies) -> Train | None:
    """Make a gap of such bursts, if they move `net` by more than its noise."""
    cumulative, cell_s = train.cumulative, max(train.pause_s / _CELLS, train.period_s)
    is_alike = np.bincount(train.groups + 1)[train.groups + 1] >= _FEWEST_ALIKE
    if not net.placebos or not (usable := train.is_counted & is_alike).any():
        return None
    # Each row has the cells from a window's start to the next one's, counted from its end.
    starts_s, ends_s = train.starts_s[usable, None], train.ends_s[usable, None]
    inside = min(int(np.ceil((ends_s - starts_s).max() / cell_s)), _MOST_CELLS)
    bounds_s = ends_s + cell_s * np.arange(-inside, _MOST_CELLS + 1)
    nexts_s = np.append(net.span_starts_s[1:], cumulative.end_s)[usable, None]
    bounds_s = bounds_s.clip(starts_s, np.maximum(nexts_s, ends_s))
    lows_s, highs_s = bounds_s[:, :-1], bounds_s[:, 1:]
    is_unknown = (highs_s <= lows_s) | cumulative.touches_gap(lows_s, highs_s)
    cells_j = np.ma.masked_where(is_unknown, cumulative.energy(lows_s, highs_s))
    levels_w = _median((cells_j / (highs_s - lows_s))[:, inside:], axis=1)
    cells_j -= levels_w[:, None] * (highs_s - lows_s)
    for group in np.unique(groups := train.groups[usable]):
        cells_j[groups == group] -= _median(cells_j[groups == group], axis=0)
    is_burst = (cells_j > _LARGER * abs(cells_j[:, : inside + 1]).max()).filled(False)
    is_burst |= (np.roll(is_burst, 1, axis=1) | np.roll(is_burst, -1, axis=1)) & ~is_unknown
    has_work = net.other_work_j is not None
    is_burst &= lows_s > ends_s + net.provenance["tail_s" if has_work else "settling_s"]

    zones_s = (bounds_s[:, -1] - net.span_ends_s[usable]).clip(train.period_s)
    summed_s = train.lengths_s if has_work else net.span_ends_s - net.span_starts_s
    moved_j = cells_j.filled(0)[is_burst].sum() * summed_s[usable].mean() / zones_s.sum()
    if moved_j <= _SIGMAS * net.placebos.energy_j[:, usable].mean(axis=1).std():
        return None
    return train.on(cumulative.blanked(lows_s[is_burst], highs_s[is_burst]))


def spanning(net: NetEnergies, quiet: NetEnergies) -> NetEnergies:
    """Return energies whose interval holds those with the bursts and those without."""
    moved_j, moved_w = (quiet.energy_j - net.energy_j) / 2, (quiet.idle_w - net.idle_w) / 2
    return replace(
        net,
        energy_j=net.energy_j + moved_j,
        idle_w=net.idle_w + moved_w,
        errors_j=net.errors_j | {"bursts": TWO_READINGS * moved_j},
        errors_w=net.errors_w | {"bursts": TWO_READINGS * float(moved_w.mean())},
    )
