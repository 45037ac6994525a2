"""Finds a lasting change in the power of like windows, as a loose lead or a wrong range leaves.

Their mean is then that of no call, and nothing says which part is right.
"""

import math
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats, Mask
from joulebyte.core.warnings import ResultWarning, WarningCode

# All tuned.
_LOST, _LEAST = 0.15, 0.05  # of the higher power: a lower one that is none; the least change
_SIGMAS, _CHANCE = 4, 0.05
_ALIKE = 2  # the largest ratio of lengths


class StepChange(NamedTuple):
    """The power above idle of the lower part and of the higher, as shares of the mean."""

    low: float
    high: float
    warning: ResultWarning

    @property
    def is_lost(self) -> bool:
        """Whether one part shows next to none of the other's load."""
        return self.low < _LOST * self.high


def step_change(starts_s: Floats, lengths_s: Floats, net_j: Floats) -> StepChange | None:
    """Return the change, if a stretch of the windows draws clearly more or less than the others."""
    powers_w = net_j / lengths_s.clip(1e-300)
    if len(powers_w) < 3 or (top_w := np.minimum(powers_w[1:], powers_w[:-1]).max()) <= 0:
        return None
    bottom_w = np.maximum(powers_w[1:], powers_w[:-1]).min()
    is_low = powers_w < _LOST * top_w
    if not _is_one_stretch(is_low):
        is_low = powers_w < (top_w + bottom_w) / 2
    if not _is_one_stretch(is_low):
        return None
    parts_w = powers_w[is_low], powers_w[~is_low]
    noise_w = max(deviation(part - np.median(part)) for part in parts_w)
    low_w, high_w = map(np.median, parts_w)
    ratio = np.median(lengths_s[is_low]) / np.median(lengths_s[~is_low])
    if high_w - low_w < max(_SIGMAS * noise_w, _LEAST * high_w) or not 1 / _ALIKE < ratio < _ALIKE:
        return None
    at_s, mean_w = starts_s[1:][np.diff(is_low)][0], abs(net_j.sum() / lengths_s.sum()) or high_w
    warning = WarningCode.STEP_CHANGE.warn(
        f"At {at_s:.6g} s the windows' power changes for a long stretch: "
        f"{is_low.sum()} of {len(is_low)} draw {low_w / high_w:.0%} of the others' above idle."
    )
    return StepChange(low_w / mean_w, high_w / mean_w, warning)


def _is_one_stretch(is_low: Mask) -> bool:
    """Return whether the low windows or the others lie together, and chance would not do that."""
    count, fewer = len(is_low), min(int(is_low.sum()), int(np.sum(~is_low)))
    changes = np.count_nonzero(np.diff(is_low))
    places = 2 if changes == 1 else count
    return bool(changes <= 2 and fewer > 1 and places / math.comb(count, min(fewer, 8)) <= _CHANCE)
