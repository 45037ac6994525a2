"""Seeded programs that mark only some of their work."""

import numpy as np
from filters import FILTERS, filter_response
from random_benches import (
    LOAD_A,
    RESPONSES,
    SLOW_TAIL,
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
BESIDE = ("work after", "work before and after", "no other work")
RADIOS = ("a radio after", "a radio before", "a radio on both sides", "a radio after a wake-up")
BEHIND = ("a capacitor", "a moving average", "a meter's filter", SLOW_TAIL)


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
    return bench_of(current, starts, length, 1e-3, kinds)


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
    return bench_of(current, starts, length, period_s, kinds)


def random_radio(seed, place=None):
    """Draw calls beside a radio that draws far more, and for about as long as they last."""
    random, response, background = np.random.default_rng([seed, 23]).spawn(3)
    place = place or RADIOS[seed % len(RADIOS)]
    count, length = int(log_uniform(random, 10, 50)), log_uniform(random, 25, 200)
    pause = length * random.uniform(5, 15)
    starts = np.cumsum(length + pause * (1 + random.uniform(0, 0.25) * random.random(count)))
    samples = int(starts[-1] + length + pause * random.uniform(1, 3))
    gaps, (sent, heard) = length * random.uniform(0.1, 0.8, 2), length * random.uniform(0.8, 1.2, 2)
    steps = [(0, length, 1.0)]
    if place != "a radio before":
        steps.append((length + gaps[0], sent, random.uniform(2, 12)))
    if place in ("a radio before", "a radio on both sides"):
        steps.append((-gaps[1] - heard, heard, random.uniform(2, 12)))
    if place == "a radio after a wake-up":
        awake = random.uniform(0.5, 0.9)
        steps += [(-gaps[1], gaps[1], awake), (length, gaps[0], awake)]
    current = sum(rectangles(samples, starts + at, *step) for at, *step in steps)
    kind = RESPONSES[response.integers(len(RESPONSES))]
    current = fftconvolve(current, impulse_response(response, kind, length / 3, samples))[:samples]
    period_s = log_uniform(background, 1e-5, 1e-3)
    add_background(current, background, period_s, length, count, seed, recorded=False)
    return bench_of(current, starts, length, period_s, {place})


def random_errands(seed):
    """Draw one or two other jobs that come before or after some or all calls, at any distance."""
    random, response, background = np.random.default_rng([seed, 24]).spawn(3)
    count, length = int(log_uniform(random, 10, 50)), log_uniform(random, 25, 200)
    pause = length * random.uniform(4, 15)
    starts = np.cumsum(length + pause * (1 + random.uniform(0, 0.25) * random.random(count)))
    samples = int(starts[-1] + length + pause * random.uniform(1, 3))
    current, kinds = rectangles(samples, starts, length, 1.0), set()
    for side in random.choice(["work before", "work after"], random.choice([1, 1, 2])):
        width = min(length * log_uniform(random, 0.2, 3), 0.35 * pause)
        least = (pause - width) * max(random.uniform(-0.15, 0.7), 0) ** 2
        jitter, spread = random.integers(2, size=2) * random.random(2)
        gaps = least + jitter * (0.9 * pause - width - least) * random.random(count)
        widths = width * (1 - 0.7 * spread * random.random(count))
        firsts = starts + length + gaps if side == "work after" else starts - gaps - widths
        heights = log_uniform(random, 0.2, 6) * (random.random(count) < random.uniform(0.1, 1.4))
        current += rectangles(samples, firsts, widths, heights)
        kinds.add(str(side))
    kind = RESPONSES[response.integers(len(RESPONSES))]
    current = fftconvolve(current, impulse_response(response, kind, length / 2, samples))[:samples]
    period_s = log_uniform(background, 1e-5, 1e-3)
    add_background(current, background, period_s, length, count, seed, recorded=False)
    return bench_of(current, starts, length, period_s, kinds)


def random_slow_wake_up(seed, beside=None, behind=None):
    """Draw a wake-up behind a response that may outlast it.

    With no other work the window's own load has steps instead, which could pass for such work.
    """
    random, response, background = np.random.default_rng([seed, 19]).spawn(3)
    beside, behind = beside or BESIDE[seed % len(BESIDE)], behind or BEHIND[seed % len(BEHIND)]
    count, length = int(log_uniform(random, 10, 50)), log_uniform(random, 20, 200)
    pause = length * log_uniform(random, 3, 15)
    starts = np.cumsum(pause * (1 + 0.2 * random.random(count)) + length) + pause * random.random()
    samples = int(starts[-1] + length + pause * random.uniform(1, 3))
    if beside == "no other work":
        cuts = length * np.r_[0, np.sort(random.random(random.integers(1, 5))), 1]
        levels = np.exp(random.uniform(-1.5, 1, len(cuts) - 1))
        steps = cuts[:-1], np.diff(cuts), levels * length / (levels @ np.diff(cuts))
    else:
        before, after = np.minimum(length * np.exp(random.uniform(-2.3, 1.1, 2)), pause / 4)
        levels = random.uniform(0.2, 1.5, 2) * ["before" in beside, 1]
        steps = (0, -before, length), (length, before, after), (1, *levels)
    current = sum(rectangles(samples, starts + at, *step) for at, *step in zip(*steps, strict=True))
    room = min(2 * length, pause / 4)
    if behind == "a meter's filter":
        shape = filter_response(response, FILTERS[response.integers(len(FILTERS))], room)
    else:
        kind = {"a capacitor": "one lag", "a moving average": "moving average"}.get(behind, behind)
        shape = impulse_response(response, kind, pause / 2 if kind == SLOW_TAIL else room, samples)
    current, period_s = fftconvolve(current, shape)[:samples], log_uniform(background, 1e-5, 1e-3)
    add_background(current, background, period_s, length, count, seed, recorded=False)
    return bench_of(current, starts, length, period_s, {beside, behind})


def random_timer(seed):
    """Draw calls on a timer that keeps step with the mains, so that hum and a tail look alike."""
    random, response = np.random.default_rng([seed, 20]).spawn(2)
    has_hum, is_slow = seed % 2, seed // 2 % 2
    count, length = int(log_uniform(random, 10, 50)), log_uniform(random, 20, 200)
    cycle, waves = length * random.uniform(5, 21), random.choice([1, 1, 2, 3, 5])
    starts = cycle * (np.arange(count) + random.uniform(0.5, 3))
    samples = int(starts[-1] + cycle * random.uniform(1, 2))
    kind = SLOW_TAIL if is_slow else RESPONSES[response.integers(len(RESPONSES))]
    shape = impulse_response(response, kind, (cycle - length) / 2, samples)
    current = fftconvolve(rectangles(samples, starts, length, 1.0), shape)[:samples]
    current += log_uniform(random, 0.002, 0.5)
    current += log_uniform(random, 0.002, 0.05) * random.standard_normal(samples)
    turns = waves * random.uniform(0.998, 1.002) * np.arange(samples) / cycle + random.random()
    current += has_hum * log_uniform(random, 0.005, 0.2) * np.sin(2 * np.pi * turns)
    period_s = waves / random.choice([50, 60]) / cycle
    return bench_of(current, starts, length, period_s, {kind, "hum" if has_hum else "no hum"})


def random_rtos(seed, ticks_apart=(4, 5, 8, 10, 20, 50)):
    """Draw calls that come every so many ticks. Half of them start just after a tick."""
    random, response = np.random.default_rng([seed, 21]).spawn(2)
    count, length = int(log_uniform(random, 10, 50)), log_uniform(random, 20, 200)
    cycle = length * random.uniform(5, 21)
    every = cycle / random.choice(ticks_apart)
    starts = cycle * (np.arange(count) + random.uniform(1, 4))
    samples = int(starts[-1] + cycle * random.uniform(1, 3))
    width = min(length * log_uniform(random, 0.01, 0.2), every / 5)
    lag = width * random.uniform(1, 2) if seed % 2 else random.uniform(0, every)
    ticks = np.arange((starts[0] - lag) % every, samples, every)
    starts += width * random.choice([0, 0.5]) * random.random(count)  # the scheduler's delay varies
    current = rectangles(samples, starts, length, 1.0)
    current += rectangles(samples, ticks, width, random.uniform(0.3, 1))
    kind = RESPONSES[response.integers(len(RESPONSES))]
    shape = impulse_response(response, kind, (cycle - length) / 2, samples)
    current = fftconvolve(current, shape)[:samples] + log_uniform(random, 0.002, 0.5)
    current += log_uniform(random, 0.002, 0.05) * random.standard_normal(samples)
    return bench_of(current, starts, length, log_uniform(random, 1e-5, 1e-3), {kind})


def random_filtered(seed, counts=(2, 31)):
    """Draw a few calls behind a meter's filter, over any background."""
    random, response, background = np.random.default_rng([seed, 22]).spawn(3)
    count, length = int(log_uniform(random, *counts)), log_uniform(random, 20, 150)
    pause = length * random.uniform(4, 15)
    starts = np.cumsum(length + pause * (1 + 0.3 * random.random(count)))
    samples, kind = int(starts[-1] + length + 1.5 * pause), FILTERS[seed % len(FILTERS)]
    shape = filter_response(response, kind, pause / 2)
    current = fftconvolve(rectangles(samples, starts, length, 1.0), shape)[:samples]
    period_s = log_uniform(random, 1e-5, 1e-3)
    add_background(current, background, period_s, length, count, seed, False)
    return bench_of(current, starts, length, period_s, {kind})


def bench_of(current, starts, length, period_s, kinds):
    signal = Signal("current", "A", LOAD_A * current, RegularClock(0.0, period_s))
    windows = [ListedWindow(one * period_s, (one + length) * period_s, "a") for one in starts]
    return Bench(Trace((signal,)), windows, VOLTS * LOAD_A * length * period_s, frozenset(kinds))
