"""Takes idle from the rests before and after the windows, where the pauses never reach it."""

from dataclasses import replace

import numpy as np

from joulebyte.analysis.estimation.delay import shift_to_most_power
from joulebyte.analysis.estimation.energies import TWO_READINGS, NetEnergies, NoFigureError
from joulebyte.analysis.estimation.pauses import BLOCKS
from joulebyte.analysis.estimation.train import Train
from joulebyte.core.columns import Floats
from joulebyte.core.estimate import Estimate
from joulebyte.core.units import format_quantity
from joulebyte.core.warnings import WarningCode

# All tuned.
_REST_CYCLES, _REST_SAMPLES = 3, 64  # the most of a rest that is used, whichever is longer
_SLOPED = 3  # standard errors
_FEWEST_STEADY = 3  # windows
_LARGE = 0.25  # a share of a window's energy


def from_rests(
    train: Train, given_w: Estimate | None, is_unsettled: bool = False, is_raised: bool = False
) -> NetEnergies | None:
    """Count whole cycles above the rests, or span two readings if the pauses may hold work."""
    cumulative, work, pause_s = train.cumulative, train.is_work, train.pause_s
    apart = (
        f"Windows lie {format_quantity(pause_s, 's')} apart, and idle does not return in between."
    )
    idle, last_s = _measure_rests(train)
    if not (idle := given_w if given_w and (idle or is_unsettled) else idle):
        if is_unsettled:
            raise NoFigureError(WarningCode.UNSETTLED.warn(f"{apart} No rest shows it either."))
        return None
    bounds_s = train.bounds(train.period_s, pause_s + train.cycle_s)
    starts_s, ends_s = bounds_s[1:-1:2], np.append(bounds_s[2:-2:2], max(bounds_s[-2], last_s))

    def power(lows_s: Floats, lengths_s: Floats | float) -> Floats:
        return cumulative.power(lows_s, lows_s + lengths_s) - idle.value

    spans_s, quarters_s = ends_s - starts_s, train.pauses_s[:-1] / 4
    whole_j, inside_j = (
        power(starts_s, spans_s) * spans_s,
        power(train.starts_s, train.lengths_s) * train.lengths_s,
    )
    late_w, after_w = (
        power(train.starts_s - quarters_s, quarters_s)[work][1:],
        power(train.ends_s + pause_s / 2, pause_s / 2),
    )
    pause_w = float(late_w.mean()) if len(late_w) and pause_s else 0.0
    over_j = inside_j - pause_w * train.lengths_s
    sharp_j = (power(train.starts_s, train.lengths_s / 5) - pause_w) * train.lengths_s
    whole, inside, over, sharp = (one[work].mean() for one in (whole_j, inside_j, over_j, sharp_j))
    low_j, high_j, moved_w, errors_j = whole_j, whole_j, 0.0, {}
    if (
        is_raised
        and train.pauses_s[-1] >= pause_s
        and after_w[-1] < _LARGE * np.median(after_w[:-1])
    ):
        # What follows every window but the last is no tail, so the chip stays awake in the pauses.
        # If the windows stand out of that level, it may also be the idle that is meant.
        moved_w, spans_s = pause_w / 2 if over > _LARGE * inside else 0.0, train.lengths_s
        # What lies above that level early in a pause may be the window's own, shown late.
        early_s = 0.75 * train.pauses_s[1:-1]
        held_j = np.mean(((power(train.ends_s[:-1], early_s) - pause_w) * early_s)[work[:-1]])
        low_j, high_j = over_j if moved_w else inside_j, inside_j + np.maximum(held_j, 0) * work
    elif sharp > over / 2 and whole > (1 + _LARGE) * inside > 0:
        low_j = inside_j  # a sharp rise shows no lag, so what follows may be the call's or not
    elif np.ptp(train.groups[train.is_counted]) and len(late_w):
        overlap = np.sqrt(np.mean(late_w**2)) * pause_s / abs(whole or 1)
        if overlap > _LARGE:
            raise NoFigureError(WarningCode.UNSETTLED.warn(f"{apart} Their tails overlap."))
        errors_j["overlap"] = 2 * overlap * (whole_j - np.roll(whole_j, 1))
    warning = WarningCode.UNSETTLED.warn(f"{apart} Idle is that of the rests around them.")
    if low_j is not whole_j:
        cause = "The pauses draw more than the rests around the windows."
        warning = WarningCode.BUSY_IDLE.warn(f"{cause} The interval spans the ways to count that.")
    error_w = idle.random or 0.0
    if len(train) == 1 and not given_w and (last_pause_s := min(train.pauses_s[1], pause_s)):
        # A tail lies above idle, so a pause that ends below the rest shows how far idle drifts.
        end_w = power(train.ends_s + 0.75 * last_pause_s, last_pause_s / 4)[0]
        error_w = max(error_w, -float(end_w))
    return NetEnergies(
        span_starts_s=starts_s,
        span_ends_s=ends_s,
        energy_j=(low_j + high_j) / 2,
        idle_w=np.full(len(train), idle.value + moved_w),
        provenance={"lead_s": train.period_s, "tail_s": pause_s, "settling_s": pause_s},
        delays_s=shift_to_most_power(train, 0, pause_s / 2),
        errors_j=errors_j
        | {"idle": -error_w * spans_s, "reading": TWO_READINGS * (high_j - low_j) / 2},
        errors_w={"idle": error_w, "reading": -TWO_READINGS * moved_w},
        warning=warning if is_unsettled or is_raised else None,
    )


def with_rests_spanned(net: NetEnergies, train: Train) -> NetEnergies:
    """Span the count of whole cycles above the rests, if a steady idle lies clearly off them.

    A response that rings on through the pauses is at the same phase in all of them.
    """
    rests, idle_w = _measure_rests(train)[0], net.idle_w[len(train) // 4 : -1 - len(train) // 8]
    if not rests or len(idle_w) < _FEWEST_STEADY:
        return net
    off_w = float(idle_w.mean()) - rests.value
    if abs(off_w) < max(_SLOPED * (rests.random or 0), float(np.ptp(idle_w))):
        return net
    error_w = off_w / np.sqrt(3)
    return replace(
        net,
        errors_j=net.errors_j | {"rests": error_w * train.cycle_s * train.is_work},
        errors_w=net.errors_w | {"rests": -error_w},
    )


def _measure_rests(train: Train) -> tuple[Estimate | None, float]:
    """Return the rests' power, and where the last one begins.

    Each is weighed by how steady it is, since one that follows a window may still hold a tail.
    """
    cumulative, pauses_s, cycle_s = train.cumulative, train.pauses_s, train.cycle_s
    most_s = max(_REST_CYCLES * cycle_s, _REST_SAMPLES * train.period_s)
    settling_s = np.clip(pauses_s[1:] / 2, cycle_s, max(most_s, len(train) * cycle_s / 4))
    lows_s = train.ends_s + np.minimum(settling_s, 0.9 * pauses_s[1:])
    lows_s = np.append(train.starts_s[0] - min(most_s, pauses_s[0]), lows_s)
    highs_s = np.minimum(
        np.append(train.starts_s - train.period_s, cumulative.end_s), lows_s + most_s
    )
    is_rest = pauses_s > _REST_CYCLES * cycle_s
    is_rest[0] = pauses_s[0] > train.pause_s / 4
    is_rest[-1] |= is_rest[:-1].any() and pauses_s[-1] > 0.95 * train.pause_s
    is_rest &= (highs_s - lows_s >= BLOCKS * train.period_s) & ~cumulative.touches_gap(
        lows_s, highs_s
    )
    if not is_rest.any():
        return None, lows_s[-1]
    times_s = np.linspace(lows_s[is_rest], highs_s[is_rest], BLOCKS + 1)
    blocks_w = cumulative.power(times_s[:-1], times_s[1:])
    levels_w, variances = blocks_w.mean(axis=0), blocks_w.var(axis=0, ddof=1) / BLOCKS
    weights = 1 / (variances + (1e-9 * np.abs(levels_w).max()) ** 2 + 1e-100)
    power_w = float(weights @ levels_w / weights.sum())
    disagreement = weights @ (levels_w - power_w) ** 2 / max(len(levels_w) - 1, 1)
    error_w = 1.2 * np.sqrt(max(disagreement, 1) / weights.sum())  # 1.2: Student's t for 7 dof
    if is_rest.sum() == 1:  # no second rest shows where its drift leads
        middle_s = (train.starts_s[0] + train.ends_s[-1] + train.pause_s) / 2
        error_w = np.hypot(error_w, _drift_until(middle_s, times_s[:, 0], blocks_w[:, 0]))
    return Estimate.of(power_w, float(error_w)), lows_s[-1]


def _drift_until(time_s: float, bounds_s: Floats, blocks_w: Floats) -> float:
    """Return how far a slope that some blocks clearly show would move their mean by a time."""
    offsets_s = (bounds_s[1:] + bounds_s[:-1]) / 2 - bounds_s.mean()
    slope = offsets_s @ blocks_w / (offsets_s @ offsets_s)
    variance = np.var(blocks_w - slope * offsets_s, ddof=2) / (offsets_s @ offsets_s)
    return float(np.sqrt(max(slope**2 - _SLOPED**2 * variance, 0)) * abs(time_s - bounds_s.mean()))
