"""Tells from the shape of a column whether it names devices that take turns, or a load's state."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from joulebyte.core.columns import Floats, Mask, Numbers
from joulebyte.instruments.devices.vocabulary import STATE, WORK_TITLE, is_titled_as_devices
from joulebyte.instruments.table.layout import Content, Field

_LEVELS = {"0", "1"}, {"rx", "tx"}  # a pin's or a radio's, or else the names of two boards
_IN_TURN = 0.7  # tuned: the share of rows that keep to the round, which messages may disturb
_STEADY, _AT_ONCE = 0.25, 0.2  # tuned, as shares of a step: its scatter, and what is no step
_OFTEN, _ALWAYS = 0.4, 0.9  # tuned, as shares of the rows
_FEWEST_ROUNDS, _FAR = 3, 3  # tuned


def names_devices(field: Field, names: list[str], times: Floats | None, loads: Floats) -> bool:
    """Return whether these cells of consecutive rows, with their stamps and loads, name devices.

    Rows of one moment are of several loads. So are rows that each keep a pace of their own, or
    that report a level of their own at any time. Where the rows just alternate at an even pace,
    only the heading can tell.
    """
    uses = Counter(names)
    most = max(uses.values(), default=0)
    in_rounds = _in_rounds([name for name in names if uses[name] > most / 4])  # some are garbled
    usual = [name for name, count in uses.items() if count >= _FEWEST_ROUNDS]
    are_few = len(usual) > 1 and sum(uses[name] for name in usual) >= _IN_TURN * len(names)
    changes = np.array([a != b for a, b in pairwise(names)])
    steps = np.abs(np.diff(times)) if times is not None and are_few else None
    have_paces = are_few and times is not None and _have_paces(np.array(names), usual, times)
    at_any_time = steps is not None and _at_any_time(changes, steps)
    if is_titled_as_devices(field):
        return in_rounds >= _IN_TURN or have_paces or at_any_time
    is_text = field.content is Content.TEXT
    if not are_few or any(map(STATE.fullmatch, usual)):
        return False
    if not is_text and not all(re.fullmatch(r"\d+(\.0)?", name) for name in usual):
        return False
    are_levels = {name.lower().removesuffix(".0") for name in usual} in _LEVELS
    take_turns = in_rounds > _ALWAYS or have_paces
    if take_turns and steps is not None and steps.any():
        within = 0 if are_levels else _AT_ONCE * steps.mean()  # a pulse's edges are close too
        if np.mean(steps[changes] <= within) > _OFTEN:
            return True
    if are_levels:
        return False
    if have_paces and in_rounds < _IN_TURN:
        return True
    are_apart = at_any_time and _keep_levels(changes, loads)
    return is_text and (take_turns or are_apart) and not WORK_TITLE.search(field.title)


def _in_rounds(names: list[str]) -> float:
    """Return the share of the names that come in rounds, in a fixed order or in any."""
    count = len(set(names))
    if not 1 < count <= len(names) / 2:
        return 0
    repeats = [a == b for a, b in zip(names, names[count:], strict=False)]
    changes = [a != b for a, b in pairwise(names)]
    rounds = (names[k : k + count] for k in range(0, len(names) - count + 1, count))
    are_whole = [len(set(one)) == count for one in rounds]
    return float(max(min(np.mean(repeats), np.mean(changes)), np.mean(are_whole)))


def _have_paces(names: Numbers, usual: list[str], times: Floats) -> bool:
    """Return whether each name keeps a steady pace, which the others' rows do not hold up."""
    is_lone = False
    for name in usual:
        rows = np.flatnonzero(names == name)
        steps, are_across = np.abs(np.diff(times[rows])), np.diff(rows) > 1
        are_usual = np.abs(steps - np.median(steps)) < _STEADY * np.median(steps)
        if not are_across.any() or min(are_usual.mean(), are_usual[are_across].mean()) < _IN_TURN:
            return False
        # A state that is stamped again as it changes lasts for two rows at least.
        is_lone |= are_across.mean() >= _IN_TURN
    return is_lone


def _at_any_time(changes: Mask, steps: Floats) -> bool:
    """Return whether names mingle at no steady pace. A state logged on change never repeats."""
    is_steady = np.mean(np.abs(steps - np.median(steps)) <= _STEADY * np.median(steps)) > _OFTEN
    return bool(not is_steady and _STEADY < changes.mean() < _ALWAYS)


def _keep_levels(changes: Mask, loads: Floats) -> bool:
    """Return whether the load moves far more where the name changes than where it stays."""
    moves = np.nan_to_num(np.abs(np.diff(loads)))
    return bool(np.median(moves[changes]) > _FAR * np.median(moves[~changes]))
