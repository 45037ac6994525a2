"""Seeded firmware that makes several marked calls each time that it wakes."""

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
from scipy.signal import fftconvolve

from joulebyte.core.clock import RegularClock
from joulebyte.core.trace import Signal, Trace
from joulebyte.core.window import ListedWindow

WITHIN = ("sleeps between calls", "awake between calls", "awake around them too")
LABELS = {"one label": ["a"], "two labels": ["a", "b"], "controls": ["a", "control"]}


def random_batches(seed):
    """Draw batches of calls, whose response may outlast the pauses within a batch.

    Lengths are in samples, and currents in units of the load. The truth is above the sleep.
    """
    random, response, background = np.random.default_rng([seed, 23]).spawn(3)
    within, naming = WITHIN[seed % 3], random.choice(list(LABELS), p=[0.5, 0.35, 0.15])
    sizes = np.full(int(log_uniform(random, 4, 30)), int(log_uniform(random, 2, 12)))
    if random.random() < 0.25:
        sizes += random.integers(0, 3, len(sizes))
    names, firsts = np.resize(LABELS[naming], sizes.sum()), np.cumsum(sizes) - sizes
    length, awake = log_uniform(random, 20, 200), random.uniform(0.2, 0.9)
    overhead = random.uniform(4, 12) * (naming == "controls")  # of the marker and the loop
    own = length * np.select([names == "a", names == "b"], [1, random.uniform(0.4, 2)])
    heights = np.where(names == "b", random.uniform(0.5, 1.5), 1)
    short = length * log_uniform(random, 0.1, 1.5)
    sleep = (length + short) * sizes[0] ** 0.5 * random.uniform(4, 15)
    pauses = short * (1 + random.uniform(0, 0.3) * random.random(len(names)))
    pauses[firsts] = sleep * (1 + random.uniform(0, 0.2) * random.random(len(sizes)))
    ends = np.cumsum(pauses + overhead + own)
    starts, samples = ends - own - overhead, int(ends[-1] + sleep * random.uniform(1, 2))

    current = rectangles(samples, starts, overhead, awake)
    current += rectangles(samples, starts + overhead, own, heights)
    if within != "sleeps between calls":
        between = np.delete(np.arange(len(names)), firsts)
        current += rectangles(samples, ends[between - 1], pauses[between], awake)
    if within == "awake around them too":
        before, after = np.minimum(length * random.uniform(0.2, 2, 2), sleep / 8)
        current += rectangles(samples, starts[firsts] - before, before, awake)
        current += rectangles(samples, ends[firsts - 1], after, random.uniform(0.2, 1.5))
    kind = RESPONSES[response.integers(len(RESPONSES))]
    shape = impulse_response(response, kind, min(2 * length, sleep / 4), samples)
    current, period_s = fftconvolve(current, shape)[:samples], log_uniform(background, 1e-5, 1e-3)
    add_background(current, background, period_s, length, len(names), seed, recorded=False)

    signal = Signal("current", "A", LOAD_A * current, RegularClock(0.0, period_s))
    windows = list(map(ListedWindow, starts * period_s, ends * period_s, names.tolist()))
    true_j = VOLTS * LOAD_A * length * period_s
    return Bench(Trace((signal,)), windows, true_j, frozenset({within, str(naming), kind}))
