"""Seeded random benches of known energy. The load, the response and the background are drawn apart.

Lengths are in samples and currents in units of the load, until the trace is made. The benches
share no code with the analysis or the virtual meter.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from outside import SHARED
from scipy.signal import fftconvolve

from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.pipeline import analyze_trace
from joulebyte.core.clock import RegularClock
from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.trace import LOGIC, Kind, Signal, Trace
from joulebyte.core.window import ListedWindow
from joulebyte.instruments.recordings import read_trace

VOLTS, LOAD_A = 3.0, 5e-3
RESPONSES = ("no response", "one lag", "two lags", "ringing", "moving average", "delay")
BACKGROUNDS = ("hum", "tick", "bursts", "drift", "recorded")
SLOW_TAIL = "a tail that outlasts the pause"
# Stretches in which the recorded device stays in one state: file, first sample, last sample.
RECORDED = (
    ("eembc-emon/js110_arty_kws/trace1-energy.bin", 3200, 13200),
    ("eembc-emon/lpm01a_l4r5zi_ad/trace1-energy.bin", 1500, 8000),
    ("ppk2-csv/lora_tx_run_00001.csv.gz", 44000, 84000),
    ("ppk2-csv/ppk2rs_pins.csv", 0, 52000),
    ("ppk/feather_20dBm.ppk", 0, 12000),
    ("ppk/feather_20dBm.ppk", 28500, 41000),
    ("ppk/bwlr3d_sensor_read.ppk", 0, 2200),
    ("lpm01a/lpm01a_lib_example.csv", 1500, 2000),
)


@dataclass(frozen=True)
class Bench:
    trace: Trace
    windows: list[ListedWindow]  # given as a table, unless the trace has a marker
    true_j: float  # of the label "a"; where calls vary, the mean that they are drawn around
    kinds: frozenset[str]

    def analyze(self, **options):
        if self.trace.signals[0].unit == "A":
            options["voltage"] = f"{VOLTS}V"
        if "marker" in self.kinds:
            options["labels"] = tuple(dict.fromkeys(window.label for window in self.windows))
        auxiliary = AuxiliaryInputs(None if "marker" in self.kinds else self.windows)
        return analyze_trace(self.trace, AnalysisOptions(gain_error=0, **options), auxiliary)

    def net(self, **options):
        try:
            rows = self.analyze(**options).rows
        except InputError:
            return None
        return next((row.net_energy_j for row in rows if row.label == "a"), None)


class UnmarkedBench(Bench):
    """A bench whose windows are left to `--detect`, whose first kind should be theirs."""

    def net(self):
        options = AnalysisOptions(gain_error=0, voltage=f"{VOLTS}V", detect=True)
        try:
            rows = analyze_trace(Trace(self.trace.signals[:1]), options).rows
        except InputError:
            return None
        return next((row.net_energy_j for row in rows if row.label in ("window", "window 1")), None)


def without_marks(seed, recorded=False):
    return UnmarkedBench(**vars(random_bench(seed, recorded and seed % 3 == 0, extras=False)))


def random_bench(seed, recorded=False, extras=True, slow=False, wake=False, calls=None):
    """Draw a bench. Its response dies within half a pause, unless it is `slow`.

    `extras` allows controls, labels, counters, gaps, surrounding work and calls that vary.
    `wake` puts each window inside other work, which may be shorter than the response.
    `calls` fixes the number of windows.
    """
    layout, load, response, background, meter = np.random.default_rng([seed, 16]).spawn(5)
    kinds = set()

    def has(random, kind, chance):
        if random.random() < chance:
            kinds.add(kind)
        return kind in kinds

    labels = ["a"]
    if has(layout, "labels", 0.25 * extras):
        labels += ["b", "c"][: layout.integers(1, 3)]
    if has(layout, "controls", 0.2 * extras * (not wake)):
        labels.append("control")
    count = max(int(layout.integers(10, 51)) // len(labels), 6) * len(labels)
    names = np.resize(labels, count := calls or count)
    length = float(round(log_uniform(layout, 20, 300)))
    pause = round(length * layout.uniform(4, 20))
    scales = {"a": 1, "b": layout.uniform(0.4, 2), "c": layout.uniform(0.4, 2), "control": 0}
    lengths = np.array([length * scales[name] for name in names])
    heights = np.ones(count)
    if has(load, "calls that vary", 0.15 * extras):
        varied = lengths if load.random() < 0.5 else heights
        varied *= 1 + log_uniform(load, 0.003, 0.05) * load.standard_normal(count)
    pauses = np.full(count, float(pause))
    if not has(layout, "locked", 0.5):
        pauses *= 1 + layout.uniform(0.02, 0.3) * layout.random(count)
    overhead = 4.0 if "controls" in kinds else 0.0  # of the marker and the loop
    starts = np.cumsum(pauses + lengths + overhead) - lengths - overhead
    starts += round(pause * layout.uniform(0, 2))
    starts = starts if layout.random() < 0.5 else starts.round()
    ends = starts + lengths + overhead
    samples = int(ends[-1] + pause * layout.uniform(1, 2))

    levels = load.uniform(0.4, 1.6, load.integers(2, 5)) if has(load, "stepped", 0.5) else [1.0]
    levels = np.divide(levels, np.mean(levels))
    current = rectangles(samples, starts, overhead, 0.7)
    for index, level in enumerate(levels):
        step = lengths / len(levels)
        current += rectangles(samples, starts + overhead + index * step, step, level * heights)

    room = pause / 2  # within which the response dies
    if "controls" in kinds:
        awake = length * load.uniform(0.05, 0.3)
        current += rectangles(samples, np.append(starts - awake, ends), awake, 0.7)
        room -= awake
    elif wake:
        before, after = length * load.uniform(0.1, 1, 2)
        current += rectangles(samples, starts - before, before, load.uniform(0.2, 1.5))
        current += rectangles(samples, ends, after, load.uniform(0.2, 1.5))
        room = length / 3
    elif has(load, "surrounding work", 0.15 * extras * (not slow)):
        before, after = np.minimum(length * load.uniform(0.7, 3, 2), [0.2 * pause, 0.3 * pause])
        if load.random() < 0.5:
            current += rectangles(samples, starts - before, before, load.uniform(0.2, 1.5))
        current += rectangles(samples, ends, after, load.uniform(0.2, 1.5))
        room = length / 4  # a slower response would blend the two beyond telling
    kind = RESPONSES[response.integers(len(RESPONSES))]
    kind = SLOW_TAIL if slow else kind
    kinds.add(kind)
    current = fftconvolve(current, impulse_response(response, kind, room, samples))[:samples]

    period_s = log_uniform(meter, 1e-5, 1e-3)
    kinds |= add_background(current, background, period_s, length, count, seed, recorded)

    clock, amperes = RegularClock(0.0, period_s), LOAD_A * current
    if has(meter, "counter", 0.1 * extras):
        step_j = VOLTS * LOAD_A * period_s / 100
        joules = np.append(0, np.cumsum(VOLTS * period_s * (amperes + LOAD_A - amperes.min())))
        signals = [Signal("energy", "J", joules // step_j * step_j, clock, Kind.COUNTER)]
    else:
        if has(meter, "gaps", 0.15 * extras):
            for first in meter.integers(0, samples, meter.integers(1, 4)):
                amperes[first : first + int(length * meter.uniform(0.1, 2))] = np.nan
        signals = [Signal("current", "A", amperes, clock)]
        if has(meter, "marker", 0.5):
            marker = rectangles(samples, starts, ends - starts, 1.0) > 0.5
            signals.append(Signal("marker", LOGIC, marker.astype(np.uint8), clock))
    windows = [
        ListedWindow(start * period_s, end * period_s, str(name))
        for start, end, name in zip(starts, ends, names, strict=True)
    ]
    return Bench(
        Trace(tuple(signals)), windows, VOLTS * LOAD_A * length * period_s, frozenset(kinds)
    )


def add_background(current, random, period_s, length, count, angle, recorded):
    """Add idle, noise and faults to `count` windows of `length`, and return the faults' names."""
    samples, times, kinds = len(current), np.arange(len(current)), set()
    current += log_uniform(random, 0.002, 0.5)
    current += log_uniform(random, 0.002, 0.05) * random.standard_normal(samples)
    if recorded:
        kinds.add("recorded")
        current += log_uniform(random, 0.01, 0.15) * recorded_noise(random, samples)
    if random.random() < 1 / 3:
        kinds.add("hum")
        hertz = random.choice([50, 60]) + random.uniform(-0.1, 0.1)
        phase = 2 * np.pi * (hertz * period_s * times + random.random())
        current += log_uniform(random, 0.01, 0.2) * np.sin(phase)
    if random.random() < 1 / 3:
        kinds.add("tick")
        every = max(length * log_uniform(random, 0.2, 5), 10)
        ticks = np.arange(-random.uniform(0, every), samples, every)
        width = every * log_uniform(random, 0.01, 0.1)
        current += rectangles(samples, ticks, width, random.uniform(0.2, 1))
    if random.random() < 1 / 3:
        kinds.add("bursts")
        bursts = random.uniform(0, samples, int(count * log_uniform(random, 0.3, 5)))
        widths = random.exponential(length * log_uniform(random, 0.02, 0.15), len(bursts))
        current += rectangles(samples, bursts, widths, random.uniform(0.2, 1))
    if random.random() < 1 / 3:
        kinds.add("drift")
        share = times / samples
        shapes = share, np.exp(-3 * share), np.sin(random.uniform(2, 9) * share + angle)
        size = random.choice([-1, 1]) * log_uniform(random, 0.01, 0.5)
        current += size * shapes[random.integers(3)] + abs(size)

    return kinds


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def rectangles(samples, starts, lengths, heights):
    """Return the mean of some rectangles over each sample."""
    starts, lengths, heights = np.broadcast_arrays(starts, lengths, heights)
    edges = np.clip(np.append(starts, starts + lengths), 0, samples)
    steps, whole = np.append(heights, -heights), edges.astype(int)
    late = steps * (edges - whole)
    changes = np.bincount(np.append(whole, whole + 1), np.append(steps - late, late), samples + 2)
    return np.cumsum(changes)[:samples]


def impulse_response(random, kind, room, samples):
    """Return a response of unit area. All but the slow tail die within `room` samples."""
    lags = np.arange(samples)
    reach = log_uniform(random, min(3, room), room)

    def lag(time_constant):
        return -np.diff(np.exp(-np.arange(samples + 1) / time_constant))

    if kind == SLOW_TAIL:
        share = min(random.uniform(0.1, 1.3), 1)
        return (1 - share) * lag(0.5) + share * lag(2 * room * log_uniform(random, 0.25, 3))
    share = random.uniform(0.1, 0.5)
    shape = {
        "no response": lags == 0,
        "one lag": lag(reach / 6),
        "two lags": (1 - share) * lag(reach / 6 / random.uniform(3, 30)) + share * lag(reach / 6),
        "ringing": np.exp(-6 * lags / reach)
        * np.sin(2 * np.pi * (lags + 1) / max(reach / random.uniform(2, 12), 5)),
        "moving average": lags < reach,
        "delay": lags == int(reach),
    }[kind]
    return shape / shape.sum()


@cache
def _stretch(index):
    file, first, stop = RECORDED[index]
    signals = read_trace(SHARED / "recordings" / file).signals
    values = next(signal for signal in signals if signal.unit in ("A", "J")).values[first:stop]
    return (values - values.mean()) / values.std()


def recorded_noise(random, samples):
    """Return a real recording's noise with unit variance, mirrored where it is too short."""
    values = _stretch(int(random.integers(len(RECORDED))))
    there_and_back = np.append(values, values[::-1])
    return there_and_back[(random.integers(len(values)) + np.arange(samples)) % len(there_and_back)]


def judged(bench, **options):
    """Return (kinds, holds, error, half-width). No figure counts as a miss."""
    net = bench.net(**options)
    if net is None or net.low is None or net.high is None:
        return bench.kinds, False, np.inf, np.inf
    error, half_width = abs(net.value - bench.true_j), (net.high - net.low) / 2
    return bench.kinds, error <= half_width, error / bench.true_j, half_width / bench.true_j


def outcomes(seeds, recorded=True, **choices):
    """Judge the bench of each seed. Every third has a real background."""
    return [judged(random_bench(seed, recorded and seed % 3 == 0, **choices)) for seed in seeds]


def scores(found, kind=None):
    """Return the count, the coverage, the 90% quantile of errors and the median half-width."""
    holds, errors, widths = np.transpose([row[1:] for row in found if not kind or kind in row[0]])
    return len(holds), holds.mean(), np.quantile(errors, 0.9, method="higher"), np.median(widths)
