"""Combines the bursts that several scales of time show into one list."""

from dataclasses import dataclass

import numpy as np

from joulebyte.analysis.signals.cumulative import CumulativeEnergy
from joulebyte.analysis.windows.detect.bursts import Bursts
from joulebyte.analysis.windows.detect.idle_pulses import RESOLVED, UNRESOLVED, is_idle_pulse
from joulebyte.core.columns import Floats, Indices, Mask, Numbers

# All tuned.
_EXPLAINED = 0.6  # the share of a coarse burst that finer ones must hold, or it is weak work
_SUDDEN = 0.45  # of its height, which weak work gains within an eighth of its length
_TRAIN = 4  # pulses
_UNSMEARED = 4  # bins, across which no scale smears a burst or a pause
_DENSE = 20  # a broken burst, and the pause outside it, last this many of its own pauses


@dataclass(frozen=True)
class Combiner:
    """Takes the finest scale's bursts, and mends them where a coarser scale sees more."""

    overview: CumulativeEnergy
    span_s: tuple[float, float]
    period_s: float
    cases: int

    def is_idle(self, bursts: Bursts) -> Mask:
        return is_idle_pulse(bursts, self.span_s, self.period_s, self.cases)

    def combine(self, found: list[Bursts]) -> tuple[Bursts, list[int]]:
        """Return the bursts, and which of the scales they come from."""
        first = self._finest_sound(found)
        bursts, used = self._without_dips(self._without_ringing(found[first])), [first]
        for number, coarse in enumerate(found[first + 1 :], first + 1):
            coarser = found[min(number + 1, len(found) - 1)]
            mended = (
                self._with_weak_work(bursts, coarse)
                or self._with_trains(bursts, coarse, coarser)
                or self._with_pieces_joined(bursts, coarse, coarser)
                or self._with_low_steps(bursts, coarse)
            )
            if mended:
                bursts, used = mended, [*used, number]
        return bursts, used

    def _finest_sound(self, found: list[Bursts]) -> int:
        """Return the finest scale, unless it takes swells of idle for bursts.

        Coarser scales then show bursts that recur, and take far less of the time.
        """

        def busy_s(bursts: Bursts) -> float:
            return float(np.ptp(np.clip([bursts.starts_s, bursts.ends_s], *self.span_s), 0).sum())

        for number, fine in enumerate(found[:-2]):
            coarser = found[number + 1 : number + 3]
            is_long = np.median(fine.lengths_s) > _UNSMEARED * coarser[-1].bin_s
            is_wider = all(one.recur and busy_s(fine) > 2 * busy_s(one) for one in coarser)
            if not (is_long and is_wider and not fine.recur):
                return number
        return max(len(found) - 2, 0)

    def _without_ringing(self, bursts: Bursts) -> Bursts:
        """Drop each lower burst that follows a swing below idle. It is part of a tail."""
        if len(bursts) < 2:
            return bursts
        starts, ends = bursts.starts_s[1:], bursts.ends_s[:-1]
        pauses_w, pauses_s = self.overview.power(ends, starts), starts - ends
        heights = bursts.energies_j / bursts.lengths_s.clip(bursts.bin_s)
        idle_w = np.average(pauses_w, weights=pauses_s + self.period_s)
        is_ring = (pauses_w < idle_w - heights[1:] / 3) & (heights[1:] < 0.9 * heights[:-1])
        is_ring &= (pauses_s < 4 * bursts.lengths_s[1:] + 2 * bursts.bin_s) & (pauses_s > 0)
        return bursts.where(np.append(True, ~is_ring))

    def _without_dips(self, bursts: Bursts) -> Bursts:
        """Join bursts that a dip of a sample or two parts, unless all pauses are that short."""
        lengths, pauses = bursts.lengths_s, bursts.starts_s[1:] - bursts.ends_s[:-1]
        dip_s = UNRESOLVED * bursts.bin_s
        is_dip = (pauses < dip_s) & (pauses < np.maximum(lengths[1:], lengths[:-1]) / 3)
        if not is_dip.any():
            return bursts
        # Idle's pulses that lie this near by chance stay idle's, or they would bias the energy.
        is_idle, lengths = self.is_idle(bursts), np.where(np.isfinite(lengths), lengths, 0)
        idle_s = max(self.span_s[1] - self.span_s[0] - lengths.sum(), dip_s)
        expected = 2 * np.sum(~is_idle) * dip_s * is_idle.sum() / idle_s
        is_beside = is_dip & (is_idle[1:] | is_idle[:-1])
        if is_beside.sum() <= 2 * expected + 2:
            is_dip &= ~is_beside
        pieces = lengths[1:][is_dip]
        is_habit = is_dip.mean() > 0.8 and pieces.std() < 0.2 * pieces.mean()
        return bursts if is_habit else bursts.joined(is_dip)

    def _with_weak_work(self, fine: Bursts, coarse: Bursts) -> Bursts | None:
        """Add the bursts that the noise of the finer scale hid, or broke into pieces."""
        totals, margin_s = np.append(0, np.cumsum(fine.energies_j)), 2 * coarse.bin_s
        held_j = totals[np.searchsorted(fine.starts_s, coarse.ends_s + margin_s)]
        held_j -= totals[np.searchsorted(fine.ends_s, coarse.starts_s - margin_s)]
        is_weak = (held_j < _EXPLAINED * coarse.energies_j) & (coarse.lengths_s > 4 * coarse.bin_s)
        if not self._are_sudden(coarse.where(is_weak & np.isfinite(coarse.lengths_s)), fine):
            return None
        owners = _owners(fine, coarse)
        is_inside = np.append(is_weak, False)[owners]
        mended = fine.where(~is_inside).plus(coarse.where(is_weak))
        # Calls that go on outside as well are work, and here merely lie on a raised idle.
        outside = np.isin(mended.starts_s, fine.starts_s)
        is_resolved = np.median(fine.lengths_s) > RESOLVED * self.period_s
        weak_j = np.sum((coarse.energies_j - held_j)[is_weak])
        if not (fine.recur and is_resolved and fine.energies_j.sum() > weak_j):
            outside &= ~self.is_idle(mended)
        if is_inside.any() and outside.sum() >= 3:
            inside_j, outside_j = fine.energies_j[is_inside], mended.energies_j[outside]
            if 0.7 < np.median(inside_j) / np.median(outside_j) < 1.4:
                return None
        return mended

    def _are_sudden(self, weak: Bursts, fine: Bursts) -> bool:
        """Return whether weak bursts start and stop at once, where hum and drift swell and fade.

        The edges of finer bursts that recur are their own, and do not count.
        """
        calls = fine.where(np.isfinite(fine.lengths_s) & fine.recur)
        times_s = np.append(self.span_s[0], np.column_stack([calls.starts_s, calls.ends_s]))
        totals_j = np.append(0, np.cumsum(calls.energies_j)).repeat(2)[:-1]

        def energy(lows_s: Floats, highs_s: Floats) -> float:
            before_j, after_j = np.interp([lows_s, highs_s], times_s, totals_j)
            return float(np.sum(self.overview.energy(lows_s, highs_s) - after_j + before_j))

        widths_s = weak.lengths_s / 8
        rise_j, fall_j = (
            energy(at, at + widths_s) - energy(at - widths_s, at)
            for at in (weak.starts_s, weak.ends_s)
        )
        before_j, after_j = np.interp([weak.starts_s, weak.ends_s], times_s, totals_j)
        own_j = np.sum(weak.energies_j - after_j + before_j)
        return bool(8 * min(rise_j, -fall_j) > _SUDDEN * own_j)

    def _with_trains(self, fine: Bursts, coarse: Bursts, coarser: Bursts) -> Bursts | None:
        """Join the pulses of a converter that fires faster under load into one burst."""
        owners = _owners(fine, coarse)
        counts, sums, squares = (
            np.bincount(owners + 1, fine.energies_j**k, len(coarse) + 1)[1:] for k in (0, 1, 2)
        )
        # A train's pulses are alike, which a burst of work with idle's pulses beside it is not.
        is_train = (counts >= max(_TRAIN, counts.max() / 50)) & (sums**2 > 0.6 * counts * squares)
        if not _persist(is_train, counts, fine, coarser):
            return None
        is_inside = np.append(is_train, False)[owners]
        joins = is_inside[1:] & (np.diff(owners) == 0)
        pauses = fine.starts_s[1:] - fine.ends_s[:-1]
        pause_s = np.median(pauses[joins])
        outer_s = np.inf if joins.all() else np.median(pauses[~joins])
        if pause_s > outer_s / 2:
            return None
        # The coarse edges may take in a pulse of idle's, or miss one of the train's.
        longest_s = 1.15 * np.quantile(pauses[joins], 0.9) + self.period_s
        if longest_s < outer_s:
            is_inner = np.append(False, joins[:-1]) & np.append(joins[1:], False)
            joins = (joins & is_inner) | (is_inside[1:] | is_inside[:-1]) & (pauses < longest_s)
        mended = fine.joined(joins)
        is_joined = np.diff(np.flatnonzero(np.concatenate([[True], ~joins, [True]]))) > 1
        shares = mended.energies_j / np.median(fine.energies_j[is_inside])
        room = np.concatenate([[np.inf], mended.starts_s[1:] - mended.ends_s[:-1], [np.inf]])
        is_lone = ~is_joined & (np.minimum(room[1:], room[:-1]) > 2 * pause_s)
        is_lone &= (shares > 1 / 3) & (shares < 3)
        if is_lone.sum() >= 3:
            are_pulses = self.is_idle(mended)[is_lone].mean() > 0.5
        else:  # calls in batches, unless they are too short to be told apart
            length_s, limit_s = np.median(fine.lengths_s[is_inside]), UNRESOLVED * fine.bin_s
            are_pulses = is_train.sum() > 1 and min(3 * length_s, length_s + pause_s) <= 3 * limit_s
        if not are_pulses:
            return None
        # A train's load began and ended about half a pause outside its first and last pulse.
        room = np.minimum(room, pause_s) / 2
        starts, ends = mended.starts_s - room[:-1] * is_joined, mended.ends_s + room[1:] * is_joined
        return Bursts(starts, ends, mended.energies_j, max(fine.bin_s, float(pause_s)))

    def _with_pieces_joined(self, fine: Bursts, coarse: Bursts, coarser: Bursts) -> Bursts | None:
        """Join the many unlike pieces into which a load that swings down to idle falls."""
        owners, is_finite = _owners(fine, coarse), np.isfinite(fine.lengths_s)
        lengths = np.where(is_finite, fine.lengths_s, 0)
        counts, sums, squares = (
            np.bincount(owners + 1, lengths**k, len(coarse) + 1)[1:] for k in (0, 1, 2)
        )
        is_broken = (counts >= _TRAIN * self.cases) & (sums > coarse.lengths_s / 2)
        is_broken &= sums**2 < 0.7 * counts * squares
        if not is_broken.any() or abs(len(coarser) - len(coarse)) > len(coarse) / 20:
            return None
        is_inside = np.append(is_broken, False)[owners]
        joins = is_inside[1:] & (np.diff(owners) == 0)
        pauses, broken_s = fine.starts_s[1:] - fine.ends_s[:-1], coarse.lengths_s[is_broken]
        outer_s = (self.span_s[1] - self.span_s[0] - broken_s.sum()) / (np.sum(~is_inside) + 1)
        longest_s = _DENSE * np.median(pauses[joins])
        if longest_s >= min(outer_s, np.median(broken_s)):
            return None
        return fine.joined(joins & (pauses < 1.5 * longest_s))

    def _with_low_steps(self, fine: Bursts, coarse: Bursts) -> Bursts | None:
        """Join the bursts between which the load goes on, at a level that finer noise hid."""
        owners, is_work = _owners(fine, coarse), ~self.is_idle(fine)
        pauses = fine.starts_s[1:] - fine.ends_s[:-1]
        is_between = is_work[1:] & is_work[:-1] & (pauses > _UNSMEARED * coarse.bin_s)
        joins = is_between & (owners[1:] >= 0) & (np.diff(owners) == 0)
        if joins.sum() <= len(coarse) / 2:
            return None
        # Pauses that last as long as the others are no step of the load, but a swell of idle.
        work = fine.where(is_work)
        is_apart = np.diff(_owners(work, coarse)) != 0
        others = (work.starts_s[1:] - work.ends_s[:-1])[is_apart]
        is_usual = len(others) > 1 and 0.7 < np.median(pauses[joins]) / np.median(others) < 1.4
        return None if is_usual and work.recur else fine.joined(joins)


def _persist(is_group: Mask, counts: Numbers, fine: Bursts, coarser: Bursts) -> bool:
    """Return whether there are groups of fine bursts, and the next scale has as many."""
    if not is_group.any():
        return False
    later = np.bincount(_owners(fine, coarser) + 1, minlength=1)[1:]
    groups = int(is_group.sum())
    return abs(int(np.sum(later >= counts[is_group].min())) - groups) <= groups / 20


def _owners(fine: Bursts, coarse: Bursts) -> Indices:
    """Return the coarse burst in which each fine one starts or ends, or -1."""
    at = np.searchsorted(coarse.starts_s, fine.ends_s) - 1
    return np.where(fine.starts_s < coarse.ends_s[at], at, -1)
