"""Cuts other work off each window, at margins that a fit of steps places and corrects."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.energies import TWO_READINGS
from joulebyte.analysis.estimation.other_work.evidence import averaged, faded, is_unsound, show_work
from joulebyte.analysis.estimation.other_work.load_steps import LEAST_EDGE, StepFit
from joulebyte.analysis.estimation.other_work.mean_window import mean_window
from joulebyte.analysis.estimation.other_work.step_search import fit_steps
from joulebyte.analysis.estimation.spans import ladder
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats

# All tuned.
_MOST_GROUPS = 4  # that are fitted
_LEAST_AFTER = 0.01  # of a window's energy, where only the fit shows the work
_SETTLED = 0.02  # of what the response holds back of a step
_LEAST_WIDTH, _WIDEST = 2, 3  # of a margin: in samples, and in settling times
_SHORTER = 0.6  # a margin that checks the other
_MISFIT = 0.002  # of a window's energy: the standard uncertainty from what no fit has right
_MANY_STEPS, _SLOW = 6, 0.2  # so many, with a rise of this share of the window, fit any response
_WHOLE = 0.4  # of the window: a rise time in which half of a step is made, if it takes all of it
_FEWEST_WINDOWS = 6  # whose sums are regressed
_MATERIAL, _CLEAR = 0.003, 2  # of the sums' mean and of their noise, that the levels must explain
_NEAREST, _REGRESSED = 0.1, 0.25  # a quantile of what they add; and of that, its uncertainty
_SIGMAS = 4  # by which a window's start shows above idle


class Signs(NamedTuple):
    """What the windows show of other work without a model. `rise` is the rise time in samples."""

    rise: float
    is_sure: bool
    has_step: bool  # work follows them


@dataclass(frozen=True)
class _Margins:
    """Where a window's energy is cut from the work around it. `after_s` is None if none follows.

    The window's edges show `delay_s` after the marker's. Its energy is summed to a width beyond
    them, and the level of the next width is taken off that margin.
    """

    delay_s: float
    before_s: float
    after_s: float | None

    @property
    def delays_s(self) -> tuple[float, float]:
        """When the window has taken over from the work before it, and before the next shows."""
        return self.delay_s + self.before_s, self.delay_s - self.before_s / 2

    def cuts(self, starts_s: Floats, ends_s: Floats, span_ends_s: Floats) -> Floats:
        """Return four times for each window: the sum lies between the inner two."""
        before = [starts_s + self.delay_s - k * self.before_s for k in (2, 1)]
        after = [ends_s + self.delay_s + k * self.after_s for k in (1, 2)] if self.after_s else []
        return np.array([*before, *(after or [span_ends_s] * 2)])

    def of_spans(self, fit: IdleFit) -> Floats:
        return self.cuts(fit.train.starts_s, fit.train.ends_s, fit.bounds_s[2:-1:2])

    def parts(self, fit: IdleFit, totals_at: Callable[[Floats], Floats], idle_w: Floats) -> Floats:
        """Return what some running totals gain above an idle, between each two of the cuts."""
        cuts_s = self.of_spans(fit)
        return np.diff([totals_at(at_s) - idle_w * (at_s - cuts_s[0]) for at_s in cuts_s], axis=0)

    def summed(self, fit: IdleFit, totals_at: Callable[[Floats], Floats], idle_w: Floats) -> Floats:
        return _within(self.parts(fit, totals_at, idle_w))

    @property
    def shorter(self) -> "_Margins":
        return replace(self, after_s=self.after_s and _SHORTER * self.after_s)


def _within(parts: Floats) -> Floats:
    """Return the energy that the parts between the four cuts (the first axis) give."""
    before, inside, after = parts
    return np.asarray(inside - before - after)


class _Fitted(NamedTuple):
    """What a fit of steps says of some margins.

    They overstate a window by `bias_j`, if the two levels beyond them hold `levels_j`.
    """

    bias_j: float
    error_j: float
    levels_j: Floats


def _own(margins: _Margins, fitted: dict[int, _Fitted], fit: IdleFit) -> tuple[Floats, Floats]:
    """Return each window's energy within the margins, and the standard uncertainty of the cut.

    Groups that were not fitted take the first one's bias, less surely.
    """
    train, first = fit.train, next(iter(fitted.values()))
    parts_j = margins.parts(fit, train.cumulative.at, fit.measured[1])
    own_j = _within(parts_j) - first.bias_j
    errors_j = np.full(len(train), np.hypot(first.error_j, first.bias_j / 2))
    for group, (bias_j, error_j, levels_j) in fitted.items():
        is_own = train.groups == group
        added_j, unsure_j = _added_by_levels(own_j[is_own], parts_j[::2, is_own].T - levels_j)
        own_j[is_own] += first.bias_j - bias_j - added_j
        errors_j[is_own] = np.hypot(error_j, unsure_j)
    return own_j, errors_j


def _added_by_levels(sums_j: Floats, more_j: Floats) -> tuple[Floats, float]:
    """Return what each window's sum gains where its levels hold more than the fit's; and the error.

    Work that comes only with some windows is not in the fit, so the sums are regressed on it.
    """
    none = np.zeros(len(sums_j)), 0.0
    if len(sums_j) < _FEWEST_WINDOWS:
        return none
    mean_j = more_j.mean(axis=0)
    solver = np.linalg.pinv(more_j - mean_j, rcond=1e-6)
    added_j = more_j @ np.clip(solver @ sums_j, -1, 1)
    noise_j = np.std(sums_j - added_j, ddof=3)
    if abs(added_j.mean()) < _MATERIAL * abs(sums_j.mean()) or added_j.std() < _CLEAR * noise_j:
        return none
    error_j = noise_j * np.linalg.norm(mean_j @ solver)
    return added_j, float(np.hypot(error_j, _REGRESSED * np.quantile(abs(added_j), _NEAREST)))


@dataclass(frozen=True)
class OtherWork:
    """The margins that cut other work off, and what fits say of them for each group of windows."""

    margins: _Margins
    fitted: dict[int, _Fitted]
    shorter: dict[int, _Fitted]  # the same for shorter margins
    is_sure: bool  # it shows without a model
    may_be_none: bool  # not even a fit shows it well

    def energies(self, fit: IdleFit) -> tuple[Floats, dict[str, Floats]]:
        """Return each window's own energy above idle, and by how much each cause may move it."""
        train, (own_j, error_j) = fit.train, _own(self.margins, self.fitted, fit)
        shorter_j, _ = _own(self.margins.shorter, self.shorter, fit)
        # A control's error is negative, so that it adds to that of the case which it is taken off.
        edges_j = np.where(train.is_control, -1, 1) * np.hypot(error_j, _MISFIT * own_j)
        moved_j = self._doubtful(train, fit.measured[0] - own_j) / 2
        errors_j = {"edges": edges_j, "other work": shorter_j - own_j}
        return own_j + moved_j, errors_j | {"reading": TWO_READINGS * moved_j}

    def _doubtful(self, train: Train, other_j: Floats) -> Floats:
        """Return the other work that may be none. With controls, that is a difference from theirs.

        The controls are meant to take all such work off. The difference counts in full only if the
        case has more of it, and that shows without a model.
        """
        if not (is_control := train.is_control & train.is_counted).any():
            return other_j * self.may_be_none
        groups = np.unique(train.groups, return_inverse=True)[1]
        more_j = (np.bincount(groups, other_j) / np.bincount(groups))[groups]
        more_j -= other_j[is_control].mean()
        return np.where(train.is_work & ((more_j < 0) | (not self.is_sure)), more_j, 0)


def place_margins(fit: IdleFit, signs: Signs) -> OtherWork | None:
    """Fit steps to the groups of windows that take longest, and to a control.

    Where the signs leave other work open, the fits may show that there is none.
    """
    train, fitted, shorter = fit.train, {}, {}
    groups, index = np.unique(train.groups[train.is_counted], return_inverse=True)
    order = groups[
        np.argsort(-np.bincount(index, (train.lengths_s * train.is_work)[train.is_counted]))
    ]
    chosen = dict.fromkeys([*order[: _MOST_GROUPS - 1].tolist(), int(order[-1])])

    @cache
    def fits_of(group: int) -> list[StepFit]:
        return fit_steps(mean_window(fit, np.flatnonzero(train.groups == group), signs.rise))

    cases = [group for group in chosen if train.is_work[train.groups == group].any()]
    controls_j = fit.measured[0][train.is_counted & train.is_control]
    shared = controls_j.sum() / max(len(controls_j), 1) / train.period_s
    shown = (fits for fits in map(fits_of, cases) if signs.is_sure or show_work(fits, shared))
    if not (first := next(shown, None)):
        return None
    margins, may_be_none = _margins(first[0], fit, signs.has_step), False
    for group in chosen:
        best, *_ = fits = fits_of(group)
        fitted[group] = _fitted(fits, margins, fit)
        shorter[group] = _fitted(fits, margins.shorter, fit)
        is_open = is_unsound(best) or _may_be_late(best)
        if group in cases and not signs.is_sure and (is_open or _is_contrived(best)):
            may_be_none = True
        elif group in cases and is_open:
            late_j = best.seen.unit_w * train.period_s * max(best.parts[2], _unexplained(best))
            error_j = np.hypot(fitted[group].error_j, late_j / np.sqrt(3))
            fitted[group] = fitted[group]._replace(error_j=error_j)
    return OtherWork(margins, fitted, shorter, signs.is_sure, may_be_none)


def _unexplained(best: StepFit) -> float:
    """Return the energy that the mean window shows beyond the fit's."""
    return float(best.seen.power @ best.seen.widths - best.parts.sum())


def _is_contrived(best: StepFit) -> bool:
    """Return whether a fit needs more than one step outside the window, or a response to suit it.

    A filter that is none of our shapes calls for the same.
    """
    is_edge = np.abs(best.heights[2:-1]) > LEAST_EDGE
    return bool(np.sum(best.is_outside & is_edge) > 1 or len(best.shares))


def _may_be_late(best: StepFit) -> bool:
    """Return whether what follows the window may be its own energy, which the meter shows late.

    That is so if its load is unphysical, if nothing shows where it starts, or if its steps could
    stand in for any response. A rise that lasts the whole window, and a load that goes on
    unchanged, may also swap places. And a supply at its limit stretches a load that starts with
    the window.
    """
    seen = best.seen
    if best.faults:
        return True
    if len(best.others) > _MANY_STEPS and seen.rise > _SLOW * seen.length:
        return True
    is_first = best.parts[0] < _LEAST_AFTER * best.parts[1]
    if best.goes_on and (is_first or seen.rise > _WHOLE * seen.length):
        return True
    start = best.parameters[0]
    is_early = (seen.bounds[1:] > start) & (seen.bounds[:-1] < start + seen.length / 2)
    weights = is_early / seen.noise**2
    return bool(weights @ seen.power < _SIGMAS * np.sqrt(weights.sum()))


def _margins(best: StepFit, fit: IdleFit, has_step: bool) -> _Margins:
    """Return margins in which the response settles, and wider ones where no step is in the way."""
    period_s, seen, delay = fit.train.period_s, best.seen, best.parameters[0]
    _, own, after = np.abs(best.parts)
    lags = np.array(ladder(1, max(fit.tail_s / period_s, 1), 4))
    *_, late = held = lags - best.delivered(delay + lags)[:, 0]
    settling = lags[np.abs(held - late) > _SETTLED * max(abs(late), 1)].max(initial=_LEAST_WIDTH)
    later = best.others[np.abs(best.heights[2:-1]) > LEAST_EDGE] - (seen.length + delay + late)
    width = np.clip(later[later > -late].min(initial=np.inf) / 3, settling, _WIDEST * settling)
    width = max(min(width, (lags[-1] - delay - late) / 2), _LEAST_WIDTH)
    return _Margins(
        delay_s=(delay + late) * period_s,
        before_s=(_LEAST_WIDTH + 2 * abs(late)) * period_s,
        after_s=width * period_s if has_step or after > _LEAST_AFTER * own else None,
    )


def _fitted(fits: list[StepFit], margins: _Margins, fit: IdleFit) -> _Fitted:
    best, period_s = fits[0], fit.train.period_s
    start_s, end_s = np.array([0, best.seen.length]) * period_s
    cuts = margins.cuts(start_s, end_s, end_s + fit.tail_s) / period_s
    bias, error = averaged(
        fits,
        lambda one, heights: (
            _within(np.diff(one.delivered(cuts) @ heights, axis=0)) - one.parts_of(heights)[1]
        ),
    )
    levels = np.diff(best.delivered(cuts) @ best.heights[:-1])[::2]
    unit_j = best.seen.unit_w * period_s
    error = np.hypot(error, TWO_READINGS * faded(best))
    return _Fitted(unit_j * bias, unit_j * error, unit_j * levels)
