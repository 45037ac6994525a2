"""A tail that outlasts the pause, as one exponential that runs on through later windows."""

from dataclasses import dataclass

import numpy as np

from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats

# All tuned.
SHORTEST = 1 / 6  # of the usual pause: a shorter time constant dies within it
POSSIBLE, CERTAIN, CLEAR = 2.4, 6, 15  # standard errors by which the tail stands out


@dataclass(frozen=True)
class SlowTail:
    """The energy that each window delivers through a lag, and its standard uncertainty."""

    time_constant_s: float
    energy_j: Floats
    error_j: Floats
    initial_j: float  # still to come from before the trace
    sigmas: float  # by how many standard errors it stands out
    fits_well: bool
    first_s: float  # how long after each window the fit begins

    @property
    def is_certain(self) -> bool:
        return self.sigmas > CERTAIN

    @property
    def explains_pauses(self) -> bool:
        return self.is_certain and self.fits_well

    def remove_from(self, train: Train) -> Train:
        """Return the train with this tail taken off its trace, if the tail is certain."""
        if not self.is_certain:
            return train
        times_s = train.cumulative.times_s
        totals_j = delivered(train, self.energy_j, self.time_constant_s, times_s)
        totals_j -= self.initial_j * np.exp((times_s[0] - times_s) / self.time_constant_s)
        return train.less(totals_j - totals_j[0])


def delivered(train: Train, energy_j: Floats, time_constant_s: float, times_s: Floats) -> Floats:
    """Return the energy that has passed a first-order lag by each time."""
    lengths = np.maximum(train.lengths_s / time_constant_s, 1e-9)
    held_j = energy_j * -np.expm1(-lengths) / lengths  # as each window ends
    step = 1
    while step < len(train):  # a prefix sum that decays
        decay = np.exp((train.ends_s[:-step] - train.ends_s[step:]) / time_constant_s)
        held_j[..., step:] += decay * held_j[..., :-step]
        step *= 2
    count = np.searchsorted(train.ends_s, times_s, side="right")
    last, running = np.maximum(count - 1, 0), np.minimum(count, len(train) - 1)
    decay = np.exp(np.minimum(train.ends_s[last] - times_s, 0) / time_constant_s)
    ended_j = (np.cumsum(energy_j, axis=-1)[..., last] - held_j[..., last] * decay) * (count > 0)
    inside = (
        np.maximum(times_s - train.starts_s[running], 0) * (count < len(train)) / time_constant_s
    )
    return np.asarray(ended_j + (energy_j / lengths)[..., running] * (inside + np.expm1(-inside)))
