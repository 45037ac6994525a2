"""Meters, supplies and markers that do more than delay and smear the load."""

import numpy as np
import pytest
from random_benches import judged
from random_odd_rigs import ODDITIES, random_odd_rig


def are_right(oddity, seeds):
    """Return whether each bench is near its interval or within 1%, or has no figure."""
    found = (judged(random_odd_rig(seed, oddity)) for seed in seeds)
    return [error < max(1.2 * half, 0.01) or np.isinf(error) for _, _, error, half in found]


@pytest.mark.parametrize("oddity", ODDITIES)
def test_the_figure_is_right_or_its_interval_reaches_the_truth(oddity):
    assert all(are_right(oddity, range(4)))


@pytest.mark.full
@pytest.mark.parametrize("oddity", ODDITIES)
def test_that_holds_on_nine_benches_in_ten(oddity):
    assert np.mean(are_right(oddity, range(5000, 5030))) >= 0.9
