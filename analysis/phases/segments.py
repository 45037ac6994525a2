"""Cuts windows and their margins into segments, at every edge of a phase."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from joulebyte.analysis.phases.nesting import OUTERMOST, Nesting
from joulebyte.core.columns import Floats, Indices

BEFORE, AFTER, BETWEEN = 0, 1, 2  # the kinds of segment that lie outside the windows
_OUTSIDE = 3
# All tuned.
_MOST_KINDS = 40  # above this, segments are not told apart by their neighbours
_FITTED, _EACH_KIND = 192, 4  # segments that the response is fitted to
_LONGEST_PAUSE = 20  # in spans: a longer one is shortened, to keep sums precise


@dataclass(frozen=True)
class Segments:
    """Stretches in which the same phases run. Arrays have one value for each, in order of time.

    `times` counts samples, with the long pauses shortened. Segments of one kind run the same
    phases, and have the same neighbours.
    """

    times: Floats
    times_s: Floats
    windows: Indices
    kinds: Indices
    firsts: Indices  # of each mark: its first segment, and the one after its last
    stops: Indices
    leaves: tuple[Indices, Indices]  # pairs of a mark, and a segment in which it has no phase
    most_fitted: int = _FITTED

    @classmethod
    def of(cls, nesting: Nesting, rows: Indices, spans_s: Floats, period_s: float) -> "Segments":
        """Cut `spans_s`, the start and end of each window's span. `rows` has each mark's row."""
        marks, windows = nesting.marks, nesting.windows
        lengths = (spans_s[1] - spans_s[0]) / period_s
        pauses = np.append(spans_s[0, 1:] - spans_s[1, :-1], 0) / period_s
        cycles = lengths + pauses.clip(1e-2, 1 + _LONGEST_PAUSE * lengths)
        origins = np.cumsum(cycles) - cycles
        edges_s = np.concatenate([marks.starts_s, marks.ends_s, *spans_s])
        owners = np.concatenate([windows, windows, *np.indices(spans_s.shape)[1]])
        places = origins[owners] + (edges_s - spans_s[0, owners]) / period_s
        times, one_of_each, numbers = np.unique(places, return_index=True, return_inverse=True)
        firsts, stops, _, lasts = np.split(numbers, np.cumsum([len(marks)] * 2 + [len(cycles)]))
        leaves = _leaves(nesting.parents, firsts, stops)
        # Square roots of distinct numbers seldom add up alike, so a sum stands for a set of rows.
        running = np.bincount(leaves[1], np.sqrt(rows[leaves[0]] + np.pi), len(times)).round(9)
        kinds = _OUTSIDE + np.unique(running, return_inverse=True)[1]
        is_late = np.arange(len(times)) >= stops[nesting.levels[0]][owners[one_of_each]]
        kinds[running == 0] = np.where(is_late, AFTER, BEFORE)[running == 0]
        kinds[lasts] = BETWEEN
        windows = owners[one_of_each]
        return cls(times, edges_s[one_of_each], windows, _in_context(kinds), firsts, stops, leaves)

    @cached_property
    def lengths(self) -> Floats:
        return np.diff(self.times, append=self.times[-1])

    @cached_property
    def kind_count(self) -> int:
        return int(self.kinds.max()) + 1

    @cached_property
    def fitted(self) -> Indices:
        """The segments of the first windows, and of those in which each kind first appears."""
        order = np.argsort(self.kinds, kind="stable")
        repeats = np.arange(len(order)) - np.searchsorted(self.kinds[order], self.kinds[order])
        urgency = np.full(self.windows[-1] + 1, _EACH_KIND)
        np.minimum.at(urgency, self.windows[order], repeats)
        wanted = np.argsort(urgency, kind="stable")
        sizes = np.bincount(self.windows)[wanted]
        chosen = wanted[np.cumsum(sizes) - sizes < self.most_fitted]
        return np.flatnonzero(np.isin(self.windows, chosen))[: 2 * _FITTED]


def _leaves(parents: Indices, firsts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    counts = stops - firsts
    marks, offsets = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - stops
    segments, is_leaf = np.arange(len(marks)) - offsets[marks], np.ones(len(marks), bool)
    is_leaf[(offsets[parents[marks]] + segments)[parents[marks] != OUTERMOST]] = False
    return marks[is_leaf], segments[is_leaf]


def _in_context(kinds: Indices) -> Indices:
    """Tell apart the segments of a kind by what comes before and after them."""
    is_inside, size = kinds >= _OUTSIDE, kinds.max() + 1
    around = np.where(is_inside, kinds, 0)
    for keys in ((kinds * size + np.roll(around, 1)) * size + np.roll(around, -1), kinds):
        numbers = np.unique(keys[is_inside], return_inverse=True)[1]
        if numbers.max(initial=0) < _MOST_KINDS:
            break
    kinds = kinds.copy()
    kinds[is_inside] = _OUTSIDE + numbers
    return kinds
