"""The windows of a trace with the pauses between them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.core.columns import Floats, Indices, Mask

UNCOUNTED = -1
LEAST_PAUSE = 3  # tuned: the readings that a pause needs to show a level
FEW_WINDOWS = 9  # tuned: the most whose repeats may show too little
_LONE_PAUSE = 20  # tuned: the most lengths of a lone window that count as its pause
_FEW_UPDATES = 6  # tuned


@dataclass(frozen=True, eq=False)
class Train:
    """Every marked interval of a trace, in order.

    Windows of one case and call count share a number in `groups`. An interval that is in no row,
    such as a label frame, is UNCOUNTED there, and is still no part of idle.
    """

    cumulative: CumulativeEnergy
    starts_s: Floats
    ends_s: Floats
    groups: Indices
    is_control: Mask
    rounding_w: float = 0.0  # the standard error that the converter's steps leave in any level
    holds_all_work: bool = False  # each interval is a whole burst, so no other work adjoins it

    def __len__(self) -> int:
        return len(self.starts_s)

    @property
    def period_s(self) -> float:
        return self.cumulative.period_s

    @cached_property
    def lengths_s(self) -> Floats:
        return self.ends_s - self.starts_s

    @cached_property
    def is_counted(self) -> Mask:
        return self.groups > UNCOUNTED

    @cached_property
    def is_work(self) -> Mask:
        return self.is_counted & ~self.is_control

    @cached_property
    def pauses_s(self) -> Floats:
        """The pause before each interval, and the one after the last."""
        lows = np.append(self.cumulative.start_s, self.ends_s)
        return np.asarray(np.append(self.starts_s, self.cumulative.end_s) - lows).clip(0)

    @cached_property
    def pause_s(self) -> float:
        """The usual pause after a window."""
        inner = self.pauses_s[1:-1][self.is_counted[:-1]]
        if len(inner):
            return float(np.quantile(inner, 0.6, method="higher"))
        return float(min(self.pauses_s.max(), _LONE_PAUSE * self.lengths_s.max()))

    @cached_property
    def length_s(self) -> float:
        """The length of the usual window."""
        return float(np.median(self.lengths_s[self.is_work]))

    @property
    def cycle_s(self) -> float:
        """The usual window with its pause."""
        return self.length_s + self.pause_s

    def head(self, count: int) -> "Train":
        """Return the first `count` intervals, on a trace that ends where the next begins."""
        count += int(self.is_work.argmax())  # strays before the first window do not count
        if count >= len(self):
            return self
        return replace(
            self,
            cumulative=self.cumulative.until(float(self.starts_s[count])),
            starts_s=self.starts_s[:count],
            ends_s=self.ends_s[:count],
            groups=self.groups[:count],
            is_control=self.is_control[:count],
        )

    def on(self, cumulative: CumulativeEnergy) -> "Train":
        return replace(self, cumulative=cumulative)

    def less(self, totals_j: Floats) -> "Train":
        """Return the train without a modelled energy, given as running totals at the knots."""
        return self.on(self.cumulative.less(totals_j))

    @property
    def has_few_updates(self) -> bool:
        """Whether a meter that holds its readings renews them only a few times in a window."""
        return self.length_s < _FEW_UPDATES * self.cumulative.held_s

    def bounds(self, lead_s: float, tail_s: float) -> Floats:
        """Return the 2n + 2 times that cut the trace into quiet zones and spans, a zone first.

        A span is a window with its lead and tail; two that would overlap share the pause. The
        outer zones stop one pause from the windows, since a board may still be booting beyond it.
        """
        pauses = self.pauses_s
        granted = np.minimum(pauses / ((lead_s + tail_s) or 1), 1)
        leads, tails = lead_s * granted[:-1], tail_s * granted[1:]
        leads[0], tails[-1] = min(lead_s, pauses[0]), min(tail_s, pauses[-1])
        bounds = np.empty(2 * len(self) + 2)
        bounds[1:-1:2], bounds[2:-1:2] = self.starts_s - leads, self.ends_s + tails
        bounds[0] = self.starts_s[0] - min(pauses[0], max(self.pause_s, lead_s))
        bounds[-1] = self.ends_s[-1] + min(pauses[-1], max(self.pause_s, tail_s))
        return np.maximum.accumulate(bounds)

    def scatter(self, values: Floats, windows: Mask) -> tuple[Floats, int]:
        """Return the variance of the mean over `windows` as their scatter shows it, and its dof.

        The last axis of `values` runs over all intervals. Each group has its own mean.
        """
        order = np.flatnonzero(windows)[np.argsort(self.groups[windows], kind="stable")]
        is_first = np.append(True, self.groups[order[1:]] != self.groups[order[:-1]])
        firsts, groups, chosen = (
            np.flatnonzero(is_first),
            np.cumsum(is_first) - 1,
            values[..., order],
        )
        means = np.add.reduceat(chosen, firsts, axis=-1) / np.bincount(groups)
        dof = len(order) - len(firsts)
        return np.sum((chosen - means[..., groups]) ** 2, axis=-1) / max(dof, 1) / len(order), dof
