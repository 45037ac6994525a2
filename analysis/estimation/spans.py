"""Chooses how far before and after a window its energy is summed, by Lepski's rule.

Of spans that grow geometrically, the shortest is taken whose estimate agrees with that of every
longer one. Signs play no part, so ringing and delay need no rule of their own.
"""

from dataclasses import dataclass

import numpy as np

from joulebyte.analysis.estimation.background import IdleFit
from joulebyte.analysis.estimation.pauses import LONGEST_LEAD, share_a_pattern
from joulebyte.analysis.estimation.placebo import Residual, combined
from joulebyte.analysis.estimation.train import FEW_WINDOWS, Train

# All tuned. Shares are of the usual pause.
NEARLY_SETTLED = 0.03  # of a window's energy, by which the longest spans may differ
_SIGMAS = 3.3  # by which two estimates must differ to disagree
_NEGLIGIBLE = 1e-4  # of a window's energy; a smaller difference is agreement
_IN_STEP = 0.7  # of the placebos' spread, below which the noise is never taken to be
_SHORT_ZONES = 1.25  # by which white noise exceeds its estimate where little of a pause is left
_MARGIN_STEPS = 2  # beyond the span that agrees, for the end of a tail that the noise hides
# How far a centred filter rings ahead, and a marker jitters: of a window, and at most.
_NEAR, _NEAR_SHARE = 0.7, 0.17
_EVENED, _LEAST_DOF = 0.5, 6  # of the variance between windows
_LOSS = 0.15  # of the largest gain
_LATE = 0.55  # from where a pause is taken to be quiet, until the tail is known
_LONG_TAILS = (0.6, 0.72, 0.85)  # the last only tests the others


@dataclass(frozen=True)
class Reach:
    """The lead and tail that the windows show, and the fit of idle for the spans that are summed.

    If the tail reaches the longest spans, `unsettled` is the share of the energy between those.
    """

    lead_s: float
    tail_s: float
    fit: IdleFit
    unsettled: float = 0.0


def choose_reach(
    train: Train, settle_s: float | None, least_s: float = 0.0, least_lead_s: float = 0.0
) -> Reach:
    """Find the lead, the tail with that lead, and the lead again.

    `settle_s` fixes the tail. Otherwise at least `least_s` of it is summed, and `least_lead_s`
    of the lead.
    """
    period_s, pause_s = train.period_s, train.pause_s

    def noise(lead_s: float, tail_s: float) -> Residual | None:
        """Return the residual, unless placebos would take the windows' own pattern for noise."""
        fit = IdleFit(train, lead_s, tail_s)
        return Residual(fit) if fit.has_idle and not share_a_pattern(fit) else None

    def find_lead(tail_s: float, residual: Residual | None) -> float:
        longest_s = period_s * (min(LONGEST_LEAD * pause_s, 0.8 * (pause_s - tail_s)) // period_s)
        leads = ladder(period_s, longest_s, 1.5)
        leads += [longest_s] * int(longest_s > 1.1 * leads[-1])
        leads = [lead_s for lead_s in leads if lead_s >= least_lead_s] or leads[-1:]
        fits = [IdleFit(train, lead_s, tail_s) for lead_s in leads]
        return leads[_first_to_agree(fits, residual, is_lead=True)]

    lead_s = find_lead(_LATE * pause_s if settle_s is None else settle_s, None)
    if settle_s is not None:
        return Reach(lead_s, settle_s, IdleFit(train, lead_s, settle_s))
    room_s = pause_s - lead_s
    tails = ladder(period_s, 0.52 * room_s)
    tails += [share * room_s for share in _LONG_TAILS if share * room_s > tails[-1]]
    fits = [IdleFit(train, lead_s, tail_s) for tail_s in tails]
    step = _first_to_agree(fits, noise(lead_s, min(_LATE * pause_s, 0.75 * room_s)))
    if len(train) <= FEW_WINDOWS and _shows_nothing(fits[step]):
        least_s = max(least_s, 0.5 * room_s)  # no span can show that it holds all of the energy
    wanted = max(step + _MARGIN_STEPS, int(np.searchsorted(tails, least_s)))
    tail_s = tails[max(min(wanted, len(tails) - 2), 0)]
    lead_s = find_lead(tail_s, noise(lead_s, tail_s)) if lead_s > period_s else lead_s
    fit = IdleFit(train, 1.25 * lead_s if lead_s > period_s else lead_s, tail_s)
    if not fit.has_idle:
        return Reach(lead_s, tails[step], fit)
    if unsettled := _unsettled(fits, step, share_a_pattern(fit)):
        return Reach(lead_s, tails[step], fit, unsettled)
    is_sharp = lead_s == tails[step] == period_s and _has_only_noise_beside(fit)
    return Reach(lead_s, tails[step], IdleFit(train, 0.0, 0.0) if is_sharp else fit)


def _shows_nothing(fit: IdleFit) -> bool:
    """Return whether the mean energy of the spans is lost in their noise."""
    if not fit.has_idle:
        return False
    is_work, placebos_j = fit.train.is_work, fit.apply(Residual(fit).at(fit.bounds_s))[0]
    noise_j = np.sqrt(np.mean(placebos_j[:, is_work].mean(axis=1) ** 2))
    return bool(abs(fit.measured[0][is_work].mean()) < _SIGMAS * noise_j)


def _unsettled(fits: list[IdleFit], step: int, rings: bool) -> float:
    """Return the share of the energy that the longest tails leave in doubt, if `step` is late."""
    if not (rings or 0 < step >= len(fits) - 1 - _MARGIN_STEPS):
        return 0.0
    means_j = [one.measured[0][one.train.is_work].mean() for one in fits if one.has_idle]
    shares = np.divide(means_j, abs(means_j[-1]) or 1)
    spread = float(np.ptp(shares[-5:] if rings else shares[-3:]))
    if rings or step == len(fits) - 1:
        return spread
    # The tails agree, so what is left is no more than the next term of a geometric series.
    gains = np.abs(np.diff(shares[: step + 1]))
    next_gain = gains[-1] ** 2 / gains[-2] if len(gains) > 1 and gains[-2] else np.inf
    return min(spread, float(next_gain), NEARLY_SETTLED)


def _has_only_noise_beside(fit: IdleFit) -> bool:
    """Return whether the readings beside both edges lie on the other side of idle."""
    train = fit.train
    lows_s = np.array([train.starts_s - train.period_s, train.ends_s])
    sign = np.sign(fit.measured[0][train.is_counted].mean())
    beside_j = sign * fit.excess(lows_s, lows_s + train.period_s)
    scatter, dof = train.scatter(beside_j, train.is_counted)
    return bool(dof and np.all(beside_j[:, train.is_counted].mean(axis=1) + np.sqrt(scatter) < 0))


def ladder(period_s: float, longest_s: float, per_octave: float = 2) -> list[float]:
    """Return whole numbers of readings that grow geometrically from one."""
    octaves = np.log2(max(longest_s / period_s, 1))
    readings = np.unique(np.round(2 ** np.arange(0, octaves + 1e-6, 1 / per_octave)))
    return [period_s * count for count in readings.tolist()]


def _first_to_agree(fits: list[IdleFit], residual: Residual | None, is_lead: bool = False) -> int:
    """Return the index of the first fit whose mean energy agrees with that of all later ones.

    Only a centred filter rings ahead of a window, so a long lead can only add to its energy.
    """
    fits = [fit for fit in fits if fit.has_idle]
    if len(fits) < 2:
        return 0
    train, counted = fits[0].train, fits[0].train.is_counted
    if not residual and not train.scatter(train.lengths_s, counted)[1]:
        residual = Residual(fits[-1])  # lone windows have no scatter
    # Looked up edge by edge, the times lie close together, which is ten times as fast.
    totals_j = train.cumulative.at(np.column_stack([fit.bounds_s for fit in fits])).T
    energies = np.array([fit.apply(row)[0] for fit, row in zip(fits, totals_j, strict=True)])
    placebos = [fit.apply(residual.at(fit.bounds_s))[0] for fit in fits if residual]
    least_j = _NEGLIGIBLE * abs(energies[-1, counted].mean())
    sign = np.sign(np.median(train.cumulative.power(train.starts_s, train.ends_s)))
    scatters, scatter_dof = train.scatter(energies, counted)
    near_s = min(_NEAR * train.length_s, _NEAR_SHARE * train.pause_s)

    def evens_out(short: int, long: int) -> bool:
        """Return whether the longer span takes in work that a jittering marker leaves outside.

        It evens out a pulsed idle too, but then takes from as many windows as it adds to.
        """
        if scatter_dof < _LEAST_DOF or _EVENED * scatters[short] <= max(scatters[long], least_j**2):
            return False
        gains_j = sign * (energies[long] - energies[short])[counted]
        return bool(-gains_j.min() < _LOSS * gains_j.max())

    def chance_j(short: int, long: int) -> float:
        """Return the most by which noise makes two mean energies differ."""
        added_s = fits[long].lead_s + fits[long].tail_s - fits[short].lead_s - fits[short].tail_s
        scatter, dof = train.scatter(energies[long] - energies[short], counted)
        # What moves from idle to the span counts twice: as energy, and as less idle.
        gain = 1 + fits[short].spans_s.sum() / fits[short].zones_s.sum()
        unseen = fits[long].unseen(added_s, counted.sum(), gain)
        size, freedom = float(np.sqrt(scatter * unseen)), float(dof) or None
        if residual:
            noise = placebos[long] - placebos[short]
            variance = np.mean(noise[:, counted].mean(axis=1) ** 2)
            expected = train.scatter(noise, counted)[0].mean() if dof else variance
            seen, count = float(scatter) if dof else variance, residual.dof(added_s)
            size, freedom = combined(variance, count, seen, freedom, expected, unseen)
            size = max(size, _IN_STEP * np.sqrt(variance))
        limit_j = _SIGMAS * (1 + 1 / max(freedom or np.inf, 2)) * size  # a little of Student's t
        return float(limit_j * (_SHORT_ZONES if fits[long].tail_s > train.pause_s / 2 else 1))

    def agree(short: int, long: int) -> bool:
        is_near = (fits[long].lead_s if is_lead else fits[long].tail_s) < near_s
        if is_near and evens_out(short, long):
            return False
        gain_j = (energies[long] - energies[short])[counted].mean()
        gain_j = sign * gain_j if is_lead and not is_near else abs(gain_j)
        return bool(gain_j <= max(chance_j(short, long), least_j))

    steps = range(len(fits))
    return next(short for short in steps if all(agree(short, long) for long in steps[short + 1 :]))
