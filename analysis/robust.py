"""Statistics that a few wild values cannot move."""

import numpy as np

from joulebyte.core.columns import Floats

MEDIAN_VARIANCE = np.pi / 2  # derived: that of a median of normal noise, over that of its mean


def deviation(residuals: Floats) -> float:
    """Return the standard deviation of normal noise with the same median size."""
    return 1.4826 * float(np.median(np.abs(residuals)))


def median_by_size(values: Floats) -> float:
    """Return the value at which half of the sum is reached. Small values count for little."""
    ordered = np.sort(values)
    return float(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])
