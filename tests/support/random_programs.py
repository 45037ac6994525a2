"""Seeded programs that mark only some of their work."""

import numpy as np
from random_benches import (
    LOAD_A,
    RESPONSES,
    VOLTS,
    Bench,
    add_background,
    impulse_response,
    log_uniform,
    rectangles,
)
from scipy.signal import fftconvolve, lfilter

from joulebyte.core.clock import RegularClock
from joulebyte.core.trace import Signal, Trace
from joulebyte.core.window import ListedWindow

BETWEEN = ("sleeps", "works", "works, then sleeps", "sleeps, then works", "works now and then")


def random_program(seed, between=None):
    """Draw a program's start-up, what it does between its windows, and how it ends.

    Lengths are in samples, and currents in units of the load. The truth is above the rests.
    """
    random = np.random.default_rng([seed, 17])
    between = between or BETWEEN[seed % len(BETWEEN)]
    count, length = int(log_uniform(random, 3, 30)), log_uniform(random, 20, 200)
    pause = length * log_uniform(random, 0.5, 8)
    pauses = pause * (1 + random.uniform(0, 0.3) * random.random(count))
    rests = (pause + length) * random.uniform(1, 4, 2)
    start_up, ending = (pause + length) * random.uniform(0, 3, 2) * (random.random(2) < 0.7)
    starts = rests[0] + start_up + np.cumsum(pauses + length) - pauses[0] - length
    ends, level = starts + length, random.uniform(0.3, 1.2)
    samples = int(ends[-1] + ending + rests[1])

    gaps, share = starts[1:] - ends[:-1], random.uniform(0.2, 0.8)
    lows, lengths = {
        "sleeps": (ends[:0], 0),
        "works": (ends[:-1], gaps),
        "works, then sleeps": (ends[:-1], share * gaps),
        "sleeps, then works": (starts[1:] - share * gaps, share * gaps),
        "works now and then": (
            ends[:-1] + gaps * random.uniform(0, 1 - share, count - 1),
            share * gaps * (random.random(count - 1) < 0.6),
        ),
    }[between]
    current = rectangles(samples, starts, length, 1.0) + rectangles(samples, lows, lengths, level)
    current += rectangles(samples, [rests[0], ends[-1]], [start_up, ending], level)
    kinds = {between}
    if random.random() < 0.5:
        kinds.add("behind a supply")
        decay = np.exp(-1 / (min(length, pause) * random.uniform(0.01, 0.06)))
        current = lfilter([1 - decay], [1, -decay], current)
    current += log_uniform(random, 0.01, 0.5)
    current += log_uniform(random, 0.002, 0.05) * random.standard_normal(samples)
    return _bench(current, starts, length, 1e-3, kinds)


def random_surroundings(seed):
    """Draw firmware whose work beside the windows varies in length, or comes only with some."""
    random, response, background = np.random.default_rng([seed, 18]).spawn(3)
    count, length = int(log_uniform(random, 8, 60)), log_uniform(random, 30, 200)
    pause = length * log_uniform(random, 2, 15)
    starts = (
        np.cumsum(pause * (1 + random.uniform(0, 0.2) * random.random(count)) + length) - length
    )
    samples, kinds = int(starts[-1] + length + pause), set()
    current = rectangles(samples, starts, length, 1.0)
    for side in (["after"], ["before"], ["after", "before"])[random.integers(3)]:
        lengths = np.full(count, pause * random.uniform(0.1, 0.4 if side == "after" else 0.25))
        if random.random() < 0.5:
            kinds.add(f"varying work {side}")
            lengths *= 1 - random.uniform(0.1, 0.8) * random.random(count)
        else:
            kinds.add(f"occasional work {side}")
            lengths *= (np.arange(count) + random.integers(8)) % random.integers(2, 9) == 0
        firsts = starts + length if side == "after" else starts - lengths
        current += rectangles(samples, firsts, lengths, random.uniform(0.2, 1.5))
    kind = RESPONSES[response.integers(len(RESPONSES))]
    current = fftconvolve(current, impulse_response(response, kind, length / 5, samples))[:samples]
    period_s = log_uniform(background, 1e-5, 1e-3)
    kinds |= add_background(current, background, period_s, length, count, seed, recorded=False)
    return _bench(current, starts, length, period_s, kinds)


def _bench(current, starts, length, period_s, kinds):
    signal = Signal("current", "A", LOAD_A * current, RegularClock(0.0, period_s))
    windows = [ListedWindow(one * period_s, (one + length) * period_s, "a") for one in starts]
    return Bench(Trace((signal,)), windows, VOLTS * LOAD_A * length * period_s, frozenset(kinds))
