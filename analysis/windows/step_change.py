"""Finds a lasting change in the power of like windows, such as a lead that has come off leaves."""

import math

import numpy as np

from joulebyte.analysis.robust import deviation
from joulebyte.core.columns import Floats
from joulebyte.core.warnings import ResultWarning, WarningCode

# All tuned.
_LOW = 0.15  # of the other windows' power
_SIGMAS, _CHANCE = 4, 0.05
_ALIKE = 2  # the largest ratio of lengths


def step_change(starts_s: Floats, lengths_s: Floats, net_j: Floats) -> ResultWarning | None:
    """Return a refusal, if a stretch of the windows shows next to none of the others' load.

    Their mean is then that of no call, and nothing says which part is right.
    """
    powers_w = net_j / lengths_s.clip(1e-300)
    if (high_w := np.minimum(powers_w[1:], powers_w[:-1]).max(initial=0)) <= 0:
        return None
    is_low = powers_w < _LOW * high_w
    changes, count = np.flatnonzero(np.diff(is_low)) + 1, len(is_low)
    fewer = min(int(is_low.sum()), int(np.sum(~is_low)))
    if len(changes) > 2 or count / math.comb(count, min(fewer, 8)) > _CHANCE:
        return None
    parts_w = powers_w[is_low], powers_w[~is_low]
    noise_w = max(deviation(part - np.median(part)) for part in parts_w)
    low_w, usual_w = map(np.median, parts_w)
    ratio = np.median(lengths_s[is_low]) / np.median(lengths_s[~is_low])
    if usual_w - low_w < _SIGMAS * noise_w or not 1 / _ALIKE < ratio < _ALIKE:
        return None
    return WarningCode.STEP_CHANGE.warn(
        f"At {starts_s[changes[0]]:.6g} s the windows' power changes for a long stretch: "
        f"{is_low.sum()} of {count} draw {low_w / usual_w:.0%} of the others' above idle."
    )
