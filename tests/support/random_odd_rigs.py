"""Seeded benches whose meter, supply or marker does more than delay and smear the load.

Lengths are in samples, and currents in units of the load.
"""

from typing import NamedTuple

import numpy as np
from random_benches import log_uniform, rectangles
from random_programs import bench_of
from scipy import signal


class Calls(NamedTuple):
    random: np.random.Generator
    starts: np.ndarray
    length: float
    pause: float
    samples: int

    def boxes(self, after=0.0, length=1.0, height=1.0):
        """Return a load at each call. Its start and its length are in lengths of a call."""
        starts = self.starts + after * self.length
        return rectangles(self.samples, starts, length * self.length, height)

    def lagged(self, load, most=0.15):
        """Return a load behind a capacitor, of a time constant up to `most` lengths."""
        memory = np.exp(-1 / (self.length * log_uniform(self.random, 0.01, most)))
        return signal.lfilter([1 - memory], [1, -memory], load)


def centred_filter(calls):
    random, load = calls.random, calls.boxes()
    if random.random() < 0.3:  # within a wake-up
        before, after = random.uniform(0.3, 1, 2)
        load += calls.boxes(-before, before, random.uniform(0.2, 0.7))
        load += calls.boxes(1, after, random.uniform(0.2, 0.7))
    load = calls.lagged(load, 0.2) if random.random() < 0.4 else load
    taps = int(max(calls.length * log_uniform(random, 0.05, 1), 4)) | 1
    if not (choice := random.integers(5)):
        stages = signal.butter(random.integers(1, 7), min(3 / taps, 0.8), output="sos")
        return signal.sosfiltfilt(stages, load)
    shape = (
        signal.firwin(taps, min(2 * random.uniform(1, 4) / taps, 0.9)),
        signal.savgol_coeffs(taps, 2),
        signal.windows.gaussian(taps, taps / 6),
        np.ones(taps),
    )[choice - 1]
    return signal.fftconvolve(load, shape / shape.sum(), "same")


def notch_filter(calls):
    wave = calls.pause * log_uniform(calls.random, 0.3, 4)
    notch = signal.iirnotch(2 / wave, log_uniform(calls.random, 1, 15))
    return calls.lagged(signal.lfilter(*notch, calls.boxes()))


def long_ringing(calls):
    random, lags, load = calls.random, np.arange(calls.samples), calls.boxes()
    wave, share = calls.pause * log_uniform(random, 0.3, 4), log_uniform(random, 0.05, 0.5)
    shape = np.exp(-lags / wave / log_uniform(random, 0.2, 2)) * np.sin(2 * np.pi * lags / wave)
    rung = signal.fftconvolve(load, shape / shape.sum())[: calls.samples]
    return calls.lagged((1 - share) * load + share * rung)


def work_on_another_rail(calls):
    random = calls.random
    before, after = random.uniform(0.2, 1.2, 2)
    other = calls.boxes(-before, before, log_uniform(random, 0.3, 4))
    other += calls.boxes(1, after, log_uniform(random, 0.3, 4) * (random.random() < 0.3))
    return calls.lagged(calls.boxes(), 0.3) + calls.lagged(other, 0.2)


def current_limit(calls):
    drawn, most = np.cumsum(calls.boxes()), calls.random.uniform(0.4, 0.9)
    allowed = most * np.arange(calls.samples)
    return np.diff(allowed + np.minimum.accumulate(drawn - allowed), prepend=0)


def held_readings(calls):
    """The meter averages each block and smooths the blocks, and the log repeats its reading."""
    random, size = calls.random, int(calls.length * log_uniform(calls.random, 0.1, 1.2))
    load = calls.boxes() + log_uniform(random, 0.003, 0.1) * random.standard_normal(calls.samples)
    means = np.add.reduceat(load, np.arange(0, calls.samples, size)) / size
    memory = np.exp(-1 / (random.uniform(0.01, 2) * min(calls.pause / size / 12, 1)))
    return np.repeat(signal.lfilter([0, 1 - memory], [1, -memory], means), size)[: calls.samples]


def jittering_marker(calls):
    random = calls.random
    late = log_uniform(random, 0.03, 0.4) * random.uniform(-1, 1, len(calls.starts))
    return calls.lagged(calls.boxes(late))


ODDITIES = (
    centred_filter,
    notch_filter,
    long_ringing,
    work_on_another_rail,
    current_limit,
    held_readings,
    jittering_marker,
)


def random_odd_rig(seed, oddity=None):
    random, oddity = np.random.default_rng([seed, 23]), oddity or ODDITIES[seed % len(ODDITIES)]
    count, length = int(log_uniform(random, 8, 50)), log_uniform(random, 25, 200)
    pause = length * random.uniform(3, 10)
    pauses = pause * (1 + random.choice([0, 0.2, 0.5]) * random.random(count))
    starts = np.cumsum(length + pauses) + pause * random.uniform(0, 2)
    samples = int(starts[-1] + length + pause * random.uniform(1, 3))
    current = oddity(Calls(random, starts, length, pause, samples)) + log_uniform(random, 0.01, 0.3)
    if oddity is not held_readings:
        current += log_uniform(random, 0.003, 0.03) * random.standard_normal(samples)
    return bench_of(current, starts, length, 1e-5, {oddity.__name__.replace("_", " ")})
