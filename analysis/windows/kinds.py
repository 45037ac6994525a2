"""Sorts windows into kinds by their length and power."""

import numpy as np

from joulebyte.core.columns import Floats, Indices

# All tuned.
_QUANTILES = 256  # a longer list is thinned to this many values, which also drops its outliers
_GAP_OVER_SPREAD = 16  # divided by the neighbours that give the spread; a chance gap is smaller
_WIDE, _WIDE_OVER_SPREAD = 0.3, 3  # a gap of this share of the values need only be this much more
_RESOLUTION = 1.5  # samples


def sort_into_kinds(
    lengths_s: Floats, powers_w: Floats, period_s: float, least: float, apart: float
) -> tuple[Indices, Indices]:
    """Return each window's kind by length alone, and by length and power, numbered from 0.

    Two kinds have an empty stretch between them in length, or in power above idle. It is far wider
    than their own spread and at least the share `least`, or it spans the factor `apart`.
    """
    kinds = np.searchsorted(_cuts(lengths_s, _RESOLUTION * period_s, least, apart), lengths_s)
    count = int(kinds.max(initial=-1)) + 1
    by_length = kinds.copy()
    for kind in range(count):
        members = np.flatnonzero(kinds == kind)
        powers = powers_w[members]
        blur = _RESOLUTION * period_s / max(lengths_s[members[0]], period_s)
        cuts = _cuts(powers, max(blur, 2 * least) * np.abs(powers).max(), 0, 2 * apart)
        levels = np.searchsorted(cuts, powers)
        kinds[members] = np.where(levels, count + levels - 1, kind)
        count += len(cuts)
    return by_length, kinds


def _cuts(values: Floats, resolution: float, least: float, apart: float) -> Floats:
    """Return the values that lie in the empty stretches between kinds."""
    ordered = np.sort(values)
    found = np.flatnonzero(ordered[1:] > apart * np.abs(ordered[:-1]) + resolution).tolist()
    count = min(len(ordered), _QUANTILES)
    ranks = ((np.arange(count) + 0.5) * len(ordered) / count).astype(int)
    sample, near = ordered[ranks], min(max(count // 16, 2), 8)
    span = 1 + max(count // 40, count > 8)  # an odd value or two may lie between kinds
    lows = np.arange(near, count - near - span)
    highs = lows + span
    spread = np.maximum(sample[lows] - sample[lows - near], sample[highs + near] - sample[highs])
    narrow = np.maximum(_GAP_OVER_SPREAD / near * spread, least * sample[lows])
    wide = np.maximum(_WIDE_OVER_SPREAD * spread, _WIDE * np.abs(sample[lows]))
    needed = np.minimum(narrow, wide).clip(resolution)
    for low in lows[sample[highs] - sample[lows] > needed]:
        steps = np.diff(ordered[ranks[low] : ranks[low + span] + 1])
        if steps.max() > 0:
            found.append(ranks[low] + steps.argmax())
    at = np.unique(np.array(found, np.intp))
    return (ordered[at] + ordered[at + 1]) / 2
