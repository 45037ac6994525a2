"""What the estimator returns."""

import math
from dataclasses import dataclass, field

import numpy as np

from joulebyte.analysis.estimation.placebo import Placebos
from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.core.columns import Floats, Mask
from joulebyte.core.warnings import ResultWarning

# Derived: with this much of half their distance as its standard uncertainty, the 95% interval
# around the middle of two readings reaches both, with room for the noise.
TWO_READINGS = 1 / math.sqrt(2)


@dataclass(frozen=True)
class NetEnergies:
    """Arrays have one value for each marked interval. A span is a window with its lead and tail.

    `errors_j` and `errors_w` say by how much each named cause may move the energies and idle.
    A window's own power shows from `delays_s` after its start to those after its end. One that
    `is_cut` has no energy, since the trace holds only a part of its batch.
    """

    span_starts_s: Floats
    span_ends_s: Floats
    energy_j: Floats
    idle_w: Floats
    provenance: dict[str, float]
    delays_s: tuple[float, float] = (0.0, 0.0)
    idle_noise_w: float = 0.0
    placebos: Placebos | None = None
    errors_j: dict[str, Floats] = field(default_factory=dict)
    errors_w: dict[str, float] = field(default_factory=dict)
    other_work_j: Floats | None = None
    is_cut: Mask | None = None
    warning: ResultWarning | None = None
    periodic: CumulativeEnergy | None = None  # the hum and ticks that were fitted and taken off

    @property
    def tail_ends_s(self) -> Floats:
        """The end of each span. A tail that outlasts the pause takes all of it."""
        if "time_constant_s" not in self.provenance:
            return self.span_ends_s
        return np.append(self.span_starts_s[1:], self.span_ends_s[-1])


class NoFigureError(Exception):
    """No reading fits the trace. The warning says what to change on the bench."""

    def __init__(self, warning: ResultWarning) -> None:
        self.warning = warning
