"""Seeded benches of known energy, each with the fault that raises one warning or note.

A bench draws its layout, response and noise first, and then its fault, from mild to severe. Lengths
are in samples and currents in units of the load, until the trace is made.
"""

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from random_benches import (
    LOAD_A,
    RESPONSES,
    VOLTS,
    add_background,
    impulse_response,
    log_uniform,
    rectangles,
)
from scipy.signal import fftconvolve, lfilter

import joulebyte
from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.pipeline import analyze_trace
from joulebyte.core.clock import RegularClock
from joulebyte.core.errors import InputError
from joulebyte.core.frame import Frame
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.trace import LOGIC, Kind, Signal, Trace
from joulebyte.core.warnings import WarningCode
from joulebyte.core.window import ListedWindow

PERIOD_S = 1e-4
WATTS = VOLTS * LOAD_A
JOULES = WATTS * PERIOD_S  # of the load in one sample
EXACT = {"voltage": f"{VOLTS}V", "gain_error": 0}
BENCHES = {}  # by code: functions of a random generator, that return a result and its truths


@dataclass(frozen=True)
class Bench:
    random: np.random.Generator
    starts: np.ndarray
    lengths: np.ndarray
    heights: np.ndarray
    names: np.ndarray
    samples: int
    response: np.ndarray
    idle: float
    noise: np.ndarray
    extra: np.ndarray | float = 0.0  # a load that is no part of the calls
    options: dict = field(default_factory=dict)

    but = replace

    @property
    def ends(self):
        return self.starts + self.lengths

    @property
    def pause(self):
        return float(np.min(self.starts[1:] - self.ends[:-1], initial=self.starts[0]))

    @property
    def current(self):
        load = self.boxes(self.starts, self.lengths, self.heights) + self.extra
        return fftconvolve(load, self.response)[: self.samples] + self.idle + self.noise

    @property
    def marker(self):
        return self.boxes(self.starts, self.lengths) > 0.5

    @property
    def table(self):
        rows = zip(self.starts * PERIOD_S, self.ends * PERIOD_S, map(str, self.names), strict=True)
        return [ListedWindow(*row) for row in rows]

    def boxes(self, starts, lengths, heights=1.0):
        return rectangles(self.samples, starts, lengths, heights)

    def awake_between_rests(self, rest, level):
        """Return the bench with a `rest` at each end, and pauses that draw `level`."""
        samples = self.samples + 2 * rest
        made = self.but(
            starts=self.starts + rest, samples=samples, noise=np.resize(self.noise, samples)
        )
        return made.but(extra=made.boxes(made.ends[:-1], made.starts[1:] - made.ends[:-1], level))

    def truths(self, *only):
        """Return each label's figures, or `only` some of them."""
        found = {}
        for name in dict.fromkeys(map(str, self.names)):
            own = self.names == name
            net, length = np.mean((self.lengths * self.heights)[own]), self.lengths[own].mean()
            figures = {
                "net_energy_j": JOULES * net,
                "energy_j": JOULES * (net + self.idle * length),
                "time_s": PERIOD_S * length,
                "idle_power_w": WATTS * self.idle,
            }
            found[name] = {key: figures[key] for key in only or figures}
        return found

    def analyze(self, load=None, marker=None, table=None, trace=(), inputs=(), **options):
        """Analyse `load`, a signal or an array, with the marker unless there is a `table`."""
        clock = RegularClock(0.0, PERIOD_S)
        load = self.current if load is None else load
        signals = [load if isinstance(load, Signal) else Signal("load", "A", LOAD_A * load, clock)]
        if table is None and not options.get("detect"):
            pin = self.marker if marker is None else marker
            signals.append(Signal("marker", LOGIC, pin.astype(np.uint8), clock))
        if table is None:
            options.setdefault("labels", tuple(dict.fromkeys(map(str, self.names))))
        options = {key: value for key, value in (EXACT | options).items() if value is not None}
        return analyze_trace(
            Trace(tuple(signals), **dict(trace)),
            AnalysisOptions(**options),
            AuxiliaryInputs(table, **dict(inputs)),
        )

    def lines(self, times=None, current=None):
        times = np.arange(self.samples) * PERIOD_S if times is None else times
        amperes = LOAD_A * (self.current if current is None else current)
        return [
            f"{t:.7f},{a:.6g},{m:d}" for t, a, m in zip(times, amperes, self.marker, strict=True)
        ]


def bench(random, count=(8, 30), length=(20, 150), apart=(3, 10), labels="a", reach=0.4):
    """Draw a sound bench. Its response dies within `reach` of a pause."""
    names = np.array([*labels] * max(int(random.integers(*count)) // len(labels), 1))
    usual = log_uniform(random, *length)
    sizes = {name: random.uniform(1.3, 1.8) ** place for place, name in enumerate(labels)}
    lengths = np.array([usual * sizes[name] for name in names])
    pause = max(usual * random.uniform(*apart), 30)
    ends = np.cumsum(lengths + pause * (1 + 0.3 * random.random(len(names))))
    samples = int(ends[-1] + pause * random.uniform(1, 2))
    kind = RESPONSES[random.integers(len(RESPONSES))] if reach else RESPONSES[0]
    response = impulse_response(random, kind, max(reach * pause, 3.1), samples)
    noise = log_uniform(random, 0.002, 0.05) * random.standard_normal(samples)
    idle = log_uniform(random, 0.01, 0.5)
    return Bench(
        random, ends - lengths, lengths, np.ones(len(names)), names, samples, response, idle, noise
    )


def from_text(lines, heading="time_s,current_A,marker", end="\n", **options):
    with TemporaryDirectory() as folder:
        path = Path(folder, "trace.csv")
        path.write_text("\n".join([heading, *lines]) + end)
        options = {key: value for key, value in (EXACT | options).items() if value is not None}
        return joulebyte.analyze(path, **options)


def raises(code):
    def register(function):
        BENCHES.setdefault(code, []).append(function)
        return function

    return register


def some(random, count, most=0.3):
    """Return the places of one or more among `count`."""
    return random.choice(count, max(1, int(count * random.uniform(0, most))), replace=False)


# The meter and the wiring


@raises("ac-coupled")
def behind_a_capacitor(random):
    made = bench(random)
    memory = np.exp(-1 / (made.lengths[0] * log_uniform(random, 0.3, 300)))
    current = made.current  # the capacitor has long been charged to the mean
    passed = lfilter([memory, -memory], [1, -memory], current - current.mean())
    return made.analyze(passed), made.truths()


@raises("accuracy-unknown")
def a_meter_within_a_scopes_limits(random):
    made = bench(random)
    read = made.current * random.uniform(0.96, 1.04) + random.uniform(-0.02, 0.02)
    return made.analyze(read, gain_error=None), made.truths()


@raises("burden-voltage")
def a_large_shunt(random):
    made = bench(random)
    ohms, current = log_uniform(random, 0.01, 0.25) * VOLTS / LOAD_A, made.current
    truths = made.truths()
    if random.random() < 0.7:  # the voltage is that before the shunt
        watts = LOAD_A * current * (VOLTS - ohms * LOAD_A * current)
        idle_w = LOAD_A * made.idle * (VOLTS - ohms * LOAD_A * made.idle)
        net_j = (watts - WATTS * made.noise - idle_w).sum() * PERIOD_S / len(made.starts)
        gross_j = net_j + idle_w * truths["a"]["time_s"]
        truths["a"] |= {"net_energy_j": net_j, "energy_j": gross_j, "idle_power_w": idle_w}
    volts = Signal("load", "V", ohms * LOAD_A * current, RegularClock(0.0, PERIOD_S))
    return made.analyze(volts, current="load", shunt=ohms), truths


@raises("clipping")
def a_narrow_range_that_the_driver_reports(random):
    """The readings gain noise after the limit, so only the driver knows."""
    made = bench(random)
    clean = made.current - made.noise
    read = np.minimum(clean, made.idle + random.uniform(0.2, 0.95) * (clean.max() - made.idle))
    said = {"warnings": (WarningCode.CLIPPING.warn(""),)}
    return made.analyze(read + made.noise, trace=said), made.truths()


@raises("clipping")
def a_narrow_range(random):
    made = bench(random)
    top = made.idle + (made.current.max() - made.idle) * random.uniform(0.1, 1)
    return made.analyze(np.minimum(made.current, top)), made.truths()


@raises("clipping")
def an_amplifier_that_saturates_by_degrees(random):
    made = bench(random, reach=0)
    above, top = made.current - made.idle, random.uniform(0.4, 1)
    return made.analyze(made.idle + top * np.tanh(above / top)), made.truths()


@raises("clipping")
def a_limit_that_wavers_and_has_noise_after_it(random):
    """It may cut off only a peak of the work, and a converter may follow it."""
    made = bench(random, count=(16, 40), length=(80, 200), reach=0)
    made = made.but(noise=random.normal(0, noise := 0.01, made.samples))
    heights = made.heights * random.choice([0, 1])
    peaks = made.boxes(
        made.starts + random.uniform(0, 0.7) * made.lengths, made.lengths / 4, heights
    )
    ripple = random.uniform(0, 0.02) * np.sin(np.arange(made.samples) / random.uniform(30, 300))
    top = (made.current + peaks).max() * random.uniform(0.6, 0.85)
    read = np.minimum(made.current + peaks, top + ripple)
    read += random.normal(0, noise * random.uniform(0, 0.3), made.samples)
    step = noise * log_uniform(random, 0.01, 1)
    return made.analyze(np.round(read / step) * step), made.but(
        heights=made.heights + heights / 4
    ).truths()


@raises("clipping")
def a_quiet_converter_at_its_last_code(random):
    made, last = bench(random), 2 ** random.integers(7, 13) - 1
    step = (made.idle + (made.current.max() - made.idle) * random.uniform(0.3, 0.9)) / last
    made = made.but(noise=made.noise / made.noise.std() * step * random.uniform(0.2, 0.5))
    return made.analyze(np.minimum(np.round(made.current / step), last) * step), made.truths()


@raises("stale-readings")
def a_logger_that_fills_in_lost_readings(random):
    """It repeats its last reading or writes zeros, once for long or for many packets."""
    made = bench(random, count=(20, 60))
    size = int(log_uniform(random, 16, made.samples / 4))
    is_lost = np.repeat(random.random(made.samples // size + 1) < 0.03, size)[: made.samples]
    is_lost[int(made.ends[5]) - size // 2 - 4 :][:size] = True
    last = np.maximum.accumulate(np.where(is_lost, 0, np.arange(made.samples)))
    read = made.current[last] if random.random() < 0.5 else made.current * ~is_lost
    return made.analyze(read), made.truths()


@raises("stale-readings")
def a_logger_that_writes_a_code_for_each_failed_read(random):
    made = bench(random, count=(20, 60))
    is_lost = random.random(made.samples) < log_uniform(random, 0.004, 0.2)
    read = np.where(is_lost, random.choice([0, -0.2]), made.current)
    return made.analyze(read), made.truths("energy_j", "net_energy_j")


@raises("stale-readings")
def a_meter_that_saturates_below_its_highest_reading(random):
    """Its range is lowered during the recording, or just after it starts."""
    made = bench(random)
    read, first = made.current, int(made.samples * max(random.uniform(-0.3, 0.7), 0))
    read[first:] = np.minimum(read[first:], made.idle + random.uniform(0.5, 0.9))
    read[0] = 3
    return made.analyze(read), made.truths()


@raises("stale-readings")
def a_voltage_that_drops_out(random):
    made = bench(random, count=(20, 60))
    size = int(random.uniform(16, 200))
    is_lost = np.repeat(random.random(made.samples // size + 1) < 0.04, size)[: made.samples]
    clock = RegularClock(0.0, PERIOD_S)
    signals = (
        Signal("current", "A", LOAD_A * made.current, clock),
        Signal("voltage", "V", VOLTS * ~is_lost, clock),
    )
    options, inputs = AnalysisOptions(gain_error=0), AuxiliaryInputs(made.table)
    return analyze_trace(Trace(signals), options, inputs), made.truths()


@raises("step-change")
def a_meter_that_loses_the_load_for_a_while(random):
    """A lead comes off or is turned round, or the logger changes its unit."""
    made = bench(random, count=(16, 40))
    first, stop = np.cumsum(made.samples * random.uniform([0, 0.25], [0.5, 0.7])).astype(int)
    read = made.current
    read[first:stop] = (made.noise, -read, read / 1000)[random.integers(3)][first:stop]
    return made.analyze(read), made.truths()


@raises("step-change")
def a_meter_whose_gain_changes(random):
    made = bench(random, count=(16, 40))
    is_off = (np.arange(made.samples) > made.samples * random.uniform(0.2, 0.8)) ^ random.integers(
        2
    )
    gain = log_uniform(random, 1.1, 6) ** random.choice([-1, 1])
    return made.analyze(made.current * np.where(is_off, gain, 1)), made.truths()


@raises("step-change")
def a_limit_or_a_gain_that_sinks_by_degrees(random):
    made = bench(random, count=(16, 40), reach=0)
    clean, share = made.current - made.noise, np.linspace(0, 1, made.samples)
    if random.random() < 0.5:
        read = np.minimum(clean, made.idle + 1.4 - random.uniform(0.6, 0.9) * share)
    else:
        shape = random.choice([share ** random.uniform(1, 3), 1 - np.exp(-3 * share)])
        read = clean * (1 - random.uniform(0.1, 0.4) * shape)
    return made.analyze(read + made.noise), made.truths("net_energy_j")


@raises("counter-drop")
def a_counter_that_restarts(random):
    made = bench(random)
    made = made.but(idle=made.idle + 0.3, heights=1 + 0.03 * random.normal(size=len(made.starts)))
    joules = np.append(0, np.cumsum(JOULES * np.maximum(made.current, 1e-3)))
    if random.random() < 0.5:
        joules %= joules[-1] * log_uniform(random, 0.03, 0.9)
    else:
        for at in np.sort(random.integers(made.samples, size=random.integers(1, 6))):
            joules[at:] -= joules[at]
    counter = Signal("load", "J", joules, RegularClock(0.0, PERIOD_S), Kind.COUNTER)
    return made.analyze(counter, table=made.table, voltage=None), made.truths()


@raises("few-samples")
def short_windows_of_a_meter_that_averages(random):
    made = bench(random, count=(10, 120), length=(0.5, 9), apart=(5, 30), reach=0.2)
    return made.analyze(table=made.table if random.random() < 0.5 else None), made.truths()


@raises("few-samples")
def short_windows_of_point_samples(random):
    made = bench(random, count=(10, 120), length=(0.5, 9), apart=(5, 30), reach=0)
    pin = np.zeros(made.samples + 1)
    np.add.at(pin, np.ceil([made.starts, made.ends]).astype(int), [[1], [-1]])
    pin = np.cumsum(pin)[:-1]
    return made.analyze(pin + made.idle + made.noise, pin), made.truths()


@raises("gap")
def lost_samples_and_no_marker(random):
    """No row may pass for the whole, unless the loss is too small to matter."""
    made = bench(random)
    current, first = made.current, random.integers(made.samples)
    total_j = JOULES * current.sum()
    current[first : first + int(made.samples * log_uniform(random, 1e-4, 0.5)) + 1] = np.nan
    result = made.analyze(current, np.zeros(made.samples), labels=None)
    return result, {"trace": {"energy_j": total_j}}


@raises("gap")
def lost_samples(random):
    made = bench(random)
    current = made.current
    for first in random.integers(made.samples, size=random.integers(1, 12)):
        current[first : first + int(made.lengths[0] * log_uniform(random, 0.05, 8))] = np.nan
    return made.analyze(current), made.truths()


@raises("idle-below-offset")
def an_offset_above_idle(random):
    made, limit = bench(random).but(idle=1e-3), log_uniform(random, 0.003, 0.2)
    read = made.current + limit * random.uniform(-1, 1)
    return made.analyze(read, offset_error=limit * LOAD_A), made.truths()


@raises("overrange")
def dear_calls_beyond_the_range(random):
    made = bench(random)
    heights = np.ones(len(made.starts))
    heights[some(random, len(heights), 0.6)] = random.uniform(1.5, 4)
    current = made.but(heights=heights).current
    current[current > 1.1 * made.current.max()] = np.nan
    return made.analyze(current), made.but(heights=heights).truths()


@raises("overrange")
def a_register_that_overflows(random):
    made = bench(random)
    made = made.but(extra=made.boxes(made.starts, made.lengths * random.uniform(0.1, 0.4), 0.6))
    top = made.idle + (made.current.max() - made.idle) * random.uniform(0.7, 0.95)
    net_j = JOULES * (made.lengths.mean() + made.extra.sum() / len(made.starts))
    return made.analyze((made.current + top) % (2 * top) - top), {"a": {"net_energy_j": net_j}}


@raises("resolution")
def a_meter_that_writes_zero_for_small_readings(random):
    made = bench(random, reach=0)
    made = made.but(response=np.exp(-np.arange(30) / 3) * (1 - np.exp(-1 / 3)), idle=made.idle / 2)
    least = made.idle * random.uniform(1, 1.5) + 3 * made.noise.std()
    return made.analyze(made.current * (made.current > least)), made.truths()


@raises("resolution")
def a_coarse_converter(random):
    made, step = bench(random), log_uniform(random, 0.03, 0.6)  # a coarser one may show two levels
    return made.analyze(np.round(made.current / step) * step), made.truths()


@raises("reversed-leads")
def swapped_leads(random):
    made = bench(random)
    offset = random.choice([0, log_uniform(random, 0.01, 3)])  # as of a bidirectional amplifier
    return made.analyze(offset - made.current), made.truths()


@raises("reversed-leads")
def swapped_leads_and_an_inverted_marker(random):
    made = bench(random)
    read = np.minimum(made.current, made.idle + random.uniform(0.6, 2))
    return made.analyze(-read, ~made.marker), made.truths()


@raises("reversed-leads")
def work_that_lets_the_cpu_sleep(random):
    made = bench(random).but(idle=random.uniform(1.2, 4))
    made = made.but(heights=-made.heights)
    return made.analyze(marker_style="high"), made.truths()


@raises("second-supply")
def a_bypassed_meter(random):
    made = bench(random)
    return made.analyze(made.current * log_uniform(random, 1e-5, 2e-3)), made.truths()


@raises("second-supply")
def a_lead_that_comes_and_goes(random):
    made = bench(random, count=(20, 40), length=(60, 150), reach=0.1)
    size = int(made.pause * random.uniform(0.5, 2))
    is_on = np.repeat(random.random(made.samples // size + 1) > 0.3, size)[: made.samples]
    read = (made.current - made.noise) * is_on + made.noise
    return made.analyze(read), made.truths("energy_j", "net_energy_j")


# Idle and other work


@raises("busy-idle")
def a_busy_loop_between_windows(random):
    made = bench(random).but(idle=log_uniform(random, 3, 100))
    return made.analyze(), made.truths()


@raises("busy-idle")
def awake_from_the_first_window_to_the_last(random):
    """The chip stays awake in the pauses, and the calls draw what they draw."""
    made = bench(random, apart=(1, 8), reach=0.1)
    rest = int(random.uniform(1.5, 6) * np.diff(made.starts).mean())
    made = made.awake_between_rests(rest, log_uniform(random, 0.03, 0.9))
    return made.analyze(), made.truths()


@raises("drift")
def an_idle_that_moves(random):
    made = bench(random)
    share = np.arange(made.samples) / made.samples
    shape = (share, np.exp(-3 * share), np.sin(random.uniform(2, 9) * share))[random.integers(3)]
    drift = log_uniform(random, 0.2, 5) * (shape - shape.min())
    idle = made.idle + drift[made.marker].mean()
    return made.analyze(made.current + drift), made.but(idle=idle).truths()


@raises("edges-only")
def no_pause_between_windows(random):
    made = bench(random, reach=0)
    made = made.but(starts=np.cumsum(made.lengths) - made.lengths)
    current = made.current[: int(np.ceil(made.ends[-1]))]
    return made.analyze(current, table=made.table), made.truths()


@raises("idle-pulses")
def ticks_and_no_marker(random):
    made = bench(random, length=(40, 200), reach=0.02)
    every = made.lengths[0] * random.uniform(0.7, 4)
    firsts = np.arange(random.uniform(0, every), made.samples, every)
    width, height = log_uniform(random, 1, 6), random.uniform(0.3, 1.5)
    idle = made.idle + width * height / every  # the trace's own mean is off by a part of a tick
    truths = made.but(idle=idle).truths("net_energy_j", "idle_power_w")
    return made.but(extra=made.boxes(firsts, width, height)).analyze(detect=True), truths


@raises("idle-unexpected")
def a_debugger_left_on(random):
    made = bench(random)
    expected_a = LOAD_A * made.idle / log_uniform(random, 5, 1000)
    return made.analyze(inputs={"expected_idle_a": expected_a}), made.truths()


@raises("no-control")
def a_sound_bench(random):
    made = bench(random)
    return made.analyze(), made.truths()


@raises("one-window")
def a_lone_call(random):
    made = bench(random, count=(1, 2), length=(100, 2000))
    return made.analyze(), made.truths()


@raises("other-work")
def work_beside_the_windows(random):
    made = bench(random, apart=(6, 20), reach=0.012)
    before, after = np.minimum(made.lengths[0] * random.uniform(0.7, 3, 2), 0.25 * made.pause)
    extra = made.boxes(made.ends, after, log_uniform(random, 0.1, 3))
    if random.random() < 0.5:
        extra += made.boxes(made.starts - before, before, log_uniform(random, 0.1, 3))
    return made.but(extra=extra).analyze(), made.truths()


@raises("outliers")
def some_dear_calls(random):
    made = bench(random)
    scales = np.ones(len(made.starts))
    scales[some(random, len(scales), 0.2)] = 1 + log_uniform(random, 0.05, 2)
    made = made.but(
        **{"heights": scales} if random.random() < 0.5 else {"lengths": made.lengths * scales}
    )
    return made.analyze(), made.truths()


@raises("outliers")
def interrupts_in_some_windows_of_a_noisy_bench(random):
    made = bench(random)
    extra = np.zeros(made.samples)
    add_background(extra, random, PERIOD_S, made.lengths[0], len(made.starts), 0, False)
    heights = np.ones(len(made.starts))
    heights[some(random, len(heights), 0.15)] += log_uniform(random, 0.3, 3)
    made = made.but(heights=heights)
    return made.analyze(made.current + extra), made.truths("net_energy_j")


@raises("outside-edges")
def a_slow_supply(random):
    made = bench(random, length=(20, 60), apart=(10, 30))
    lag = -np.diff(np.exp(-np.arange(made.samples + 1) / (made.pause * random.uniform(0.01, 0.08))))
    made = made.but(response=lag)
    return made.analyze(), made.truths()


@raises("unsettled")
def a_tail_beyond_the_pause(random):
    made = bench(random, apart=(1, 6))
    made = made.but(
        response=impulse_response(
            random, "a tail that outlasts the pause", made.pause / 2, made.samples
        )
    )
    return made.analyze(), made.truths()


@raises("varying")
def calls_of_unlike_length(random):
    made = bench(random, apart=(6, 15), reach=0.2)
    spread = random.uniform(0.4, 1.2) * random.uniform(-1, 1, len(made.starts))
    made = made.but(lengths=made.lengths * np.exp(spread))
    return made.analyze(), made.truths()


# The marker and the labels


@raises("label-order")
def windows_that_were_not_marked(random):
    made = bench(random, count=(12, 40), labels="abc"[: random.integers(2, 4)], reach=0.1)
    is_marked = np.ones(len(made.starts), bool)
    is_marked[some(random, len(is_marked), 0.15)] = False
    marker = made.boxes(made.starts[is_marked], made.lengths[is_marked]) > 0.5
    made = made if random.random() < 0.5 else made.but(heights=1.0 * is_marked)
    return made.analyze(marker=marker), made.but(heights=np.ones(len(is_marked))).truths()


@raises("marker-lag")
def a_late_or_early_marker(random):
    made = bench(random, reach=0.02)
    lag = random.choice([-1, 1]) * made.pause * log_uniform(random, 0.02, 0.45)
    late = made.but(starts=made.starts + lag)
    table = late.table if random.random() < 0.5 else None
    return made.analyze(marker=late.marker, table=table), made.truths()


@raises("marker-style")
def an_inverted_or_pulsed_marker(random):
    made = bench(random, reach=0.05)
    pulses = made.boxes(np.append(made.starts, made.ends), random.integers(2, 5)) > 0.5
    return made.analyze(marker=pulses if random.random() < 0.5 else ~made.marker), made.truths()


@raises("partial-window")
def a_trace_that_starts_or_ends_in_a_window(random):
    made = bench(random)
    first, stop = (made.starts + made.lengths * random.uniform(0.05, 0.95))[[0, -1]].astype(int)
    part = (slice(first, stop), slice(first, None), slice(stop))[random.integers(3)]
    return made.analyze(made.current[part], made.marker[part]), made.truths()


@raises("stray-edges")
def a_marker_that_glitches(random):
    made = bench(random, reach=0.1)
    count = int(len(made.starts) * log_uniform(random, 0.1, 2)) + 1
    glitches = made.boxes(random.integers(made.samples, size=count), random.integers(1, 4, count))
    return made.analyze(marker=made.marker ^ (glitches > 0.5)), made.truths()


@raises("unlabelled")
def damaged_frames(random):
    made, symbol = bench(random, count=(6, 14), labels="ab", reach=0.05), 4
    edges, starts, now = [], [], made.pause
    for number, (name, length) in enumerate(zip(made.names, made.lengths, strict=True)):
        edges.append(now + symbol * np.cumsum([0, *Frame(str(name), sequence=number).runs()]))
        starts.append(edges[-1][-1] + made.pause)
        now = starts[-1] + length + made.pause
    made = made.but(starts=np.array(starts), samples=int(now))
    made = made.but(noise=made.noise.std() * random.standard_normal(made.samples))
    marker = made.marker
    for frame in edges:
        marker |= made.boxes(frame[::2], frame[1::2] - frame[::2]) > 0.5
    for number in some(random, len(edges), 0.5):
        first = int(random.uniform(*edges[number][[0, -1]]))
        marker[first : first + int(symbol * log_uniform(random, 1, 20))] = random.random() < 0.5
    return made.analyze(marker=marker, labels=None), made.truths()


@raises("overlap")
def phases_that_overlap(random):
    made = bench(random, length=(150, 400), reach=0.02)
    length, (one, other) = made.lengths[0], random.uniform(0.5, 3, 2)
    shared = length * log_uniform(random, 0.02, 0.25)
    phases = {"one": (0.1 * length, 0.4 * length), "other": (0.5 * length - shared, 0.35 * length)}
    table, extra = made.table, 0.0
    for (name, (offset, width)), height in zip(phases.items(), (one, other), strict=True):
        table += made.but(
            starts=made.starts + offset,
            lengths=np.full(len(made.starts), width),
            names=np.full(len(made.starts), name),
        ).table
        extra += made.boxes(made.starts + offset, width, height)
    awake = random.random()  # the part of the shared stretch's base load that is the first's
    nets = {
        "one": 0.4 * length * (1 + one) - (1 - awake) * shared,
        "other": 0.35 * length * (1 + other) - awake * shared,
        "a": length * (1 + 0.4 * one + 0.35 * other),
    }
    truths = {name: {"net_energy_j": JOULES * net} for name, net in nets.items()}
    return made.but(extra=extra).analyze(table=table), truths


# The file


def small(random):
    return bench(random, count=(6, 14), length=(20, 60), apart=(3, 6))


@raises("cut-off")
def a_file_that_ends_in_a_line(random):
    made = small(random)
    *lines, last = made.lines()[: int(made.samples * random.uniform(0.4, 1))]
    cut = last[: random.integers(1, len(last) - 1)]
    return from_text([*lines, cut], end="", labels="a"), made.truths()


@raises("incomplete")
def a_recording_that_was_stopped(random):
    made = bench(random)
    stop, cut = int(made.samples * random.uniform(0.3, 1)), WarningCode.INCOMPLETE.warn("")
    result = made.analyze(made.current[:stop], made.marker[:stop], trace={"warnings": (cut,)})
    return result, made.truths()


@raises("impossible-reading")
def overload_codes(random):
    """They come by chance, or in place of the readings of dear calls."""
    made = small(random)
    top, code = 1.1 * made.current.max(), random.choice([9.9e37, 9.91e37, -9.9e37]) / LOAD_A
    if random.random() < 0.5:
        heights = np.ones(len(made.starts))
        heights[some(random, len(heights), 0.5)] = random.uniform(1.5, 4)
        made = made.but(heights=heights)
        current = np.where(made.current > top, code, made.current)
    else:
        current = made.current
        current[some(random, made.samples, 0.003)] = code
    return from_text(made.lines(current=current), labels="a"), made.truths()


@raises("skipped-lines")
def errors_in_place_of_rows(random):
    made = small(random)
    lines = made.lines()
    for first in 50 + some(random, made.samples - 100, 0.004):
        count = random.choice([1, 1, 5])
        lines[first : first + count] = ["read error"] * count
    if random.random() < 0.5:
        return from_text(lines, labels="a"), made.truths()
    untimed = [line.split(",", 1)[-1] for line in lines]
    return from_text(untimed, "current_A,marker", labels="a", rate=1 / PERIOD_S), made.truths()


@raises("time-stamps")
def stamps_of_the_host(random):
    """Rows arrive in bunches, or after a stall, or have a coarse clock."""
    made = small(random)
    times, bunch = np.arange(made.samples, dtype=float), int(log_uniform(random, 3, 60))
    match random.integers(3):
        case 0:
            times = (times // bunch + 1) * bunch + 0.02 * (times % bunch)
        case 1:
            for first in random.integers(50, made.samples - 100, 4):
                times[first : first + bunch] = first + bunch - 1 + 0.01 * np.arange(bunch)
            times = np.sort(times)
        case 2:
            step = bunch * random.uniform(1, 1.3)
            times = times // step * step
    return from_text(made.lines(times * PERIOD_S), labels="a"), made.truths()


@raises("row-order")
def rows_out_of_order(random):
    made = small(random)
    lines, at = made.lines(), int(made.samples * random.uniform(0.1, 0.9))
    orders = lines[::-1], lines[at:] + lines[:at]
    return from_text(orders[random.integers(2)], labels="a"), made.truths()


@raises("rows-left-out")
def a_total_below_the_rows(random):
    made = small(random)
    total = f"{random.choice(['Total', 'Average', 'max'])},{LOAD_A * made.current.sum():.6g},"
    return from_text([*made.lines(), total], labels="a"), made.truths()


@raises("unit-assumed")
def columns_with_no_unit(random):
    made, per_second = small(random), random.choice([1e3, 1e6])
    times = (1.7e9 + np.arange(made.samples) * PERIOD_S) * per_second
    lines = [f"{line},{VOLTS}" for line in made.lines(times)]
    result = from_text(lines, "time,current_A,marker,bus", labels="a", voltage="bus")
    return result, made.truths()


@raises("spot-reading")
def readings_from_a_display(random):
    count, spread = random.integers(2, 8), log_uniform(random, 0.003, 0.1)
    idle_w, net_w, time_s = random.uniform(0.3, 3), random.uniform(0.2, 3), random.uniform(1, 5)
    digits = random.integers(1, 4)

    def read(true):
        return np.round(true * (1 + spread * random.standard_normal(count)), digits)

    lines = [f"idle,{watts}," for watts in read(idle_w)]
    lines += [f"a,{w},{s}" for w, s in zip(read(idle_w + net_w), read(time_s), strict=True)]
    truths = {"net_energy_j": net_w * time_s, "energy_j": (net_w + idle_w) * time_s}
    truths |= {"net_power_w": net_w, "idle_power_w": idle_w, "time_s": time_s}
    return from_text(lines, "label,power_W,time_s", readings=True, voltage=None), {"a": truths}


@dataclass(frozen=True)
class Outcome:
    """`misses` has, for each figure that misses, its error in half-widths and as a share."""

    codes: set[str]
    figures: int
    misses: dict[str, tuple[float, float]]

    @property
    def is_far_off(self):
        return any(widths > 2 and abs(share) > 0.02 for widths, share in self.misses.values())


def outcome(function, seed):
    try:
        result, truths = function(np.random.default_rng([seed, 17]))
    except InputError:
        return Outcome({"refused"}, 0, {})
    remarks = [one for holder in (result, *result.rows) for one in holder.warnings + holder.notes]
    figures = {
        f"{row.label} {name}": (figure, truth)
        for row in result.rows
        for name, truth in truths.get(row.label, {}).items()
        if (figure := getattr(row, name))
    }
    misses = {name: miss for name, pair in figures.items() if (miss := _miss(*pair))}
    return Outcome({one.code for one in (*remarks, *result.failures)}, len(figures), misses)


def _miss(figure, truth):
    """A figure with no interval is right within 2%, and any is right to a ten-thousandth."""
    if truth is None:  # there should be no figure
        return np.inf, np.inf
    error = figure.value - truth
    end = figure.low if error > 0 else figure.high
    if end is None and figure.open_side:
        return None
    reach = max(0.02 * abs(truth) if end is None else abs(end - figure.value), 1e-4 * abs(truth))
    return (abs(error) / reach, error / truth) if abs(error) > reach else None


def outcomes(function, count, first=0):
    """Return the outcomes of a bench, on seeds that no other bench has."""
    first += zlib.crc32(function.__name__.encode()) % 1000 * 100_000
    return [outcome(function, seed) for seed in range(first, first + count)]
