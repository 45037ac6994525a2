"""Checks that a table's current, power and energy columns tell of the same load."""

from collections.abc import Sequence

import numpy as np

from joulebyte.core.columns import Floats, LazyColumn, excerpts
from joulebyte.core.errors import InputError
from joulebyte.core.trace import LOAD_FLAGS, Kind, Signal
from joulebyte.core.units import format_quantity

_LEAST_MAINS_V = 85  # the low end of the range that universal supplies take
_MOST_APART = 0.1  # tuned: well beyond what shunt drops and unaligned readings explain
_MOST_APART_IF_SUMMED = 0.01  # tuned: nothing but a wrong step explains more
_PIECES = 4


def is_mains(voltage: Signal | float | None) -> bool:
    """Return whether the voltage may be alternating, so that V × I is only the apparent power."""
    if isinstance(voltage, Signal):
        volts = _sample(voltage)
        voltage = float(np.median(known)) if len(known := volts[np.isfinite(volts)]) else None
    return voltage is not None and voltage > _LEAST_MAINS_V


def require_agreement(loads: Sequence[Signal], voltage: Signal | float | None) -> None:
    """Refuse to choose the first of `loads` if another in the same rows gives another power."""
    first = loads[0]

    def is_beside(signal: Signal) -> bool:
        return signal.clock == first.clock and len(signal) == len(first) and not signal.lost

    others = [signal for signal in loads[1:] if is_beside(signal)]
    has_volts = isinstance(voltage, Signal) and is_beside(voltage)
    if not others or len(first) < 3 or (first.unit == "A" and not has_volts):
        return
    volts = _sample(voltage) if isinstance(voltage, Signal) and has_volts else np.ones(1)
    steps_s = np.diff(_times_s(first))
    is_plain = steps_s <= 2 * np.quantile(steps_s, 0.9, method="lower")
    for other in others:
        (ours, our_step), (theirs, their_step) = (
            _joules(s, volts, steps_s) for s in (first, other)
        )
        used = is_plain & np.isfinite(ours + theirs)
        seconds = steps_s[used].sum()
        if not seconds > 0:
            continue
        watts = np.abs([ours[used].sum(), theirs[used].sum()]) / seconds
        # Readings may be rounded, and one column may be a row ahead of the other.
        slack_w = our_step + their_step + 2 * np.abs(ours[used]).max() / seconds
        most_apart = _MOST_APART_IF_SUMMED if _is_summed(first, other, steps_s) else _MOST_APART
        if watts.min() > 0 and np.ptp(watts) > most_apart * watts.max() + slack_w:
            claims = (
                f"{format_quantity(w, 'W')} by --{LOAD_FLAGS[s.unit or '']} '{s.name}'"
                for s, w in zip((first, other), watts, strict=True)
            )
            raise InputError(
                f"The channels disagree: the mean power is {', and '.join(claims)}. "
                "Give the one that you trust."
            )


def _is_summed(counter: Signal, power: Signal, steps_s: Floats) -> bool:
    """Return whether a script made the counter, as power × a fixed step that the rows lack."""
    if counter.kind is not Kind.COUNTER or power.unit != "W":
        return False
    rises, watts = np.diff(_sample(counter)), _sample(power)[1:]
    used = (rises > 0) & (watts > 0) & (steps_s > 0)

    def scatter(values: Floats) -> float:
        return float(np.quantile(np.abs(values / np.median(values) - 1), 0.9))

    return bool(used.any()) and (
        scatter(rises[used] / watts[used]) < _MOST_APART_IF_SUMMED < scatter(steps_s[used]) / 2
    )


def _sample(signal: Signal) -> Floats:
    return np.concatenate(excerpts(signal.values, _PIECES), dtype=np.float64)


def _times_s(signal: Signal) -> Floats:
    stamps = LazyColumn(len(signal), signal.clock.stamps)
    return np.concatenate(excerpts(stamps, _PIECES), dtype=np.float64)


def _joules(signal: Signal, volts: Floats, steps_s: Floats) -> tuple[Floats, float]:
    """Return the energy of each step, and the power that the signal's last digit stands for."""
    values = _sample(signal)
    levels = np.unique(values[np.isfinite(values)])
    digit = float(np.diff(levels).min()) if len(levels) > 2 else 0.0
    if signal.kind is Kind.COUNTER:
        rises = np.diff(values)
        return np.where(rises >= 0, rises, np.nan), digit / max(np.sum(steps_s), 1e-30)
    if signal.unit == "A":
        values, digit = values * volts, digit * float(np.nan_to_num(np.abs(volts)).max())
    return values[:-1] * steps_s, digit
