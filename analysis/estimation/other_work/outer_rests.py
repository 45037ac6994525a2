"""Finds the rests at the very ends of a trace, before a program starts up and after it has ended.

Unlike drift and tails, a program's work leaves and meets them in a step.
"""

from dataclasses import dataclass

import numpy as np

from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats, Mask

# All tuned.
_BLOCKS, _MOST_BLOCKS = 4, 1 << 15  # in the shorter of a window and a pause; in the trace
_LEAST_CYCLES, _FEWEST_BLOCKS = 0.8, 4  # of a rest
_SIGMAS, _LEAST_STEP = 5, 0.03  # by which work stands out: of the noise, and of the load
_NEAR = 0.45  # of the pause: power so near a window may be its lead or tail
_STEP_BLOCKS, _LEVEL = 3, 0.2  # a step is over within these blocks, but for this share


@dataclass(frozen=True)
class OuterRests:
    """The steady power `idle_w` at both ends of a trace, and its standard uncertainty.

    Blocks of `block_s` that lie within `band_w` of it hold no work. All others lie between
    `first_s` and `last_s`.
    """

    train: Train
    idle_w: float
    error_w: float
    band_w: float
    block_s: float
    first_s: float
    last_s: float

    def above(self, lows_s: Floats, highs_s: Floats) -> Floats:
        """Return the mean power above the rests between pairs of times."""
        return self.train.cumulative.power(lows_s, highs_s) - self.idle_w

    @property
    def sides_s(self) -> Floats:
        """The start-up and the ending (rows), each from its rest to the nearest window within."""
        starts_s, ends_s = self.train.starts_s, self.train.ends_s
        first_s = starts_s[ends_s > self.first_s].min(initial=starts_s[-1])
        last_s = ends_s[starts_s < self.last_s].max(initial=ends_s[0])
        return np.array([(self.first_s, first_s), (self.last_s, last_s)])

    @property
    def beside_s(self) -> Floats:
        """How long each of those lasts."""
        return np.asarray(np.diff(self.sides_s)[:, 0] * [1, -1])

    @property
    def has_work_far(self) -> Mask:
        """Whether each of those is longer than a lead or a tail."""
        return self.beside_s > max(_NEAR * self.train.pause_s, 2 * self.block_s)

    def is_step(self, quiet_s: float, edge_s: float) -> bool:
        """Return whether the power rises at once to a level, from `quiet_s` towards an edge."""
        piece_s = np.clip((edge_s - quiet_s) / (_STEP_BLOCKS + 1), -self.block_s, self.block_s)
        times_s = quiet_s + piece_s * np.arange(_STEP_BLOCKS + 2)
        *first_w, next_w = self.above(*np.sort([times_s[:-1], times_s[1:]], axis=0))
        step_w, band_w = max(first_w), self.band_w
        return bool(step_w > 2 * band_w and next_w - step_w < max(_LEVEL * step_w, band_w / 2))


def find_outer_rests(train: Train) -> OuterRests | None:
    """Return the rests, if they agree, and all between them begins and ends in a step."""
    cumulative, length_s = train.cumulative, train.length_s
    shortest_s = min(length_s, train.pause_s) if train.pause_s > length_s / 8 else length_s
    block_s = max(shortest_s / _BLOCKS, (cumulative.end_s - cumulative.start_s) / _MOST_BLOCKS)
    block_s = train.period_s * np.ceil(block_s / train.period_s)
    count = max(int(_LEAST_CYCLES * train.cycle_s / block_s), _FEWEST_BLOCKS)
    if len(train) < 2 or train.pauses_s[[0, -1]].min() < (count + 1) * block_s:
        return None
    lows_s = np.arange(cumulative.start_s, cumulative.end_s - block_s, block_s)
    lows_s = lows_s[~cumulative.touches_gap(lows_s, lows_s + block_s)]
    if len(lows_s) < 3 * count:
        return None
    blocks_w = cumulative.power(lows_s, lows_s + block_s)
    ends_w = np.array([blocks_w[:count], blocks_w[-count:]])
    idle_w, apart_w = float(ends_w.mean()), float(np.ptp(ends_w.mean(axis=1)))
    noise_w = np.sqrt(ends_w.var(axis=1, ddof=1).mean())
    load_w = cumulative.power(train.starts_s, train.ends_s)[train.is_work].mean() - idle_w
    band_w = max(_SIGMAS * noise_w, _LEAST_STEP * load_w)
    busy = np.flatnonzero((blocks_w := blocks_w - idle_w) > band_w)
    is_lowest = np.quantile(blocks_w, 0.02) > -band_w and apart_w < band_w / 2
    if not (is_lowest and len(busy) and load_w > band_w):
        return None
    first_s, last_s = lows_s[busy[0]], lows_s[busy[-1]] + block_s
    error_w = float(np.hypot(noise_w / np.sqrt(count), apart_w / 2))
    rests = OuterRests(train, idle_w, error_w, band_w, block_s, first_s, last_s)
    far_s = rests.sides_s[rests.has_work_far]
    return rests if all(rests.is_step(*side_s) for side_s in far_s) else None
