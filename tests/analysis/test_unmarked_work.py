"""A program's start-up, its ending and its work between the windows are no idle."""

from dataclasses import replace

import numpy as np
import pytest
from faulty_benches import bench
from random_benches import judged, random_bench, scores
from random_programs import (
    BETWEEN,
    RADIOS,
    random_errands,
    random_program,
    random_radio,
    random_surroundings,
)
from rigs import IDLE_A, LOAD_A, VOLTS, codes, net, pulses, rig_of, spaced

from joulebyte.core.clock import RegularClock
from joulebyte.core.trace import Kind, Signal, Trace


@pytest.mark.parametrize("between", BETWEEN)
def test_the_interval_holds_whatever_a_program_does_between_its_windows(between):
    found = [judged(random_program(seed, between)) for seed in range(5000, 5008)]
    assert sum(holds or error < 0.02 for _, holds, error, _ in found) >= 7


@pytest.mark.full
def test_intervals_hold_over_300_programs():
    assert scores([judged(random_program(seed)) for seed in range(20_000, 20_300)])[1] >= 0.9


@pytest.mark.full
def test_work_that_varies_in_length_or_adjoins_only_some_windows_is_not_theirs():
    found = [judged(random_surroundings(seed)) for seed in range(5000, 5016)]
    assert sum(holds or error < 0.02 for _, holds, error, _ in found) >= 14


@pytest.mark.full
def test_intervals_hold_over_200_such_surroundings():
    _, coverage, error, _ = scores([judged(random_surroundings(s)) for s in range(20_000, 20_200)])
    assert coverage >= 0.9 and error < 0.05


@pytest.mark.parametrize("place", RADIOS)
def test_a_radio_that_lasts_as_long_as_the_call_is_not_taken_for_it(place):
    found = [judged(random_radio(seed, place)) for seed in range(4)]
    assert all(holds or error < 0.02 for _, holds, error, _ in found)


@pytest.mark.full
def test_intervals_hold_beside_100_radios():
    _, coverage, error, _ = scores([judged(random_radio(seed)) for seed in range(5000, 5100)])
    assert coverage >= 0.9 and error < 0.05


@pytest.mark.parametrize("seed", [175, 189, 249, 330, 343, 382, 395])
def test_jobs_that_keep_to_a_part_of_the_pause_are_neither_idle_nor_a_tail(seed):
    _, _, error, half_width = judged(random_errands(seed))
    assert error < 1.2 * half_width < 1.2


@pytest.mark.full
def test_intervals_hold_beside_100_such_jobs():
    assert scores([judged(random_errands(seed)) for seed in range(5000, 5100)])[1] >= 0.9


@pytest.mark.parametrize("delay", [0, 15, 40])
@pytest.mark.parametrize("share", [0.05, 0.12, 0.3])
def test_a_few_dear_calls_count_in_full(share, delay):
    made = bench(random := np.random.default_rng(delay), (250, 251), (50, 51), reach=0)
    heights = np.where(random.random(250) < share, 4.0, 1.0)
    made = made.but(heights=heights, response=np.append(np.zeros(delay), 1))
    assert net(made.analyze()) == pytest.approx(made.truths()["a"]["net_energy_j"], rel=0.005)


@pytest.mark.parametrize("late", [0.5, 1])
@pytest.mark.parametrize("length", [20, 30, 50, 100])
def test_a_marker_that_is_a_reading_late_loses_nothing_on_a_quiet_meter(length, late):
    made = bench(np.random.default_rng(length), length=(length, length + 1), reach=0)
    made = made.but(noise=0 * made.noise)
    result = made.analyze(marker=made.boxes(made.starts + late, made.lengths) > 0.5)
    assert net(result) == pytest.approx(made.truths()["a"]["net_energy_j"], rel=0.01)
    assert "other-work" not in codes(result)


@pytest.mark.parametrize("every", [3, 4])
@pytest.mark.parametrize("apart_s", [1e-4, 2e-4, 3e-4])
def test_a_radio_that_follows_only_some_calls_is_not_theirs(every, apart_s):
    starts, ends = spaced(24, 1e-3, 6e-3)
    made = rig_of(starts, ends, ends[-1] + 1e-2, 1e5, 3e-5)
    firsts = ends[1::every] + apart_s
    radio = 6 * LOAD_A * pulses(made.times, firsts, firsts + 1e-3, 3e-5)
    figure = made.but(current=made.current + radio).analyze().rows[0].net_energy_j
    assert figure.low <= made.net_j <= figure.high
    assert figure.value == pytest.approx(made.net_j, rel=0.2)


def counted(bench, readings):
    """Return the bench as a counter shows it, with so many readings in each window."""
    (current,), window = bench.trace.signals, bench.windows[0]
    period_s = current.clock.period_s
    step = round((window.end_s - window.start_s) / period_s / readings)
    joules = np.append(0, np.cumsum(VOLTS * period_s * (current.values + LOAD_A)))[::step]
    counter = Signal("energy", "J", joules, RegularClock(0.0, step * period_s), Kind.COUNTER)
    return replace(bench, trace=Trace((counter,)))


@pytest.mark.parametrize("readings", [0.8, 1.5, 3])
def test_a_radio_beside_windows_of_few_readings_stays_in_the_interval(readings):
    found = [judged(counted(random_radio(seed), readings)) for seed in range(12)]
    assert sum(holds or error == np.inf for _, holds, error, _ in found) >= 11


def test_windows_of_few_readings_with_nothing_beside_them_have_one_reading():
    starts, ends = spaced(40, 1.5e-3, 1e-2)
    made = rig_of(starts, ends, ends[-1] + 1e-2, 1e3)
    figure = made.but(marker=None).analyze(made.table).rows[0].net_energy_j
    assert figure.low <= made.net_j <= figure.high and "reading" not in figure.systematic


@pytest.mark.parametrize("seed", [14, 29, 42])
def test_steps_of_a_wake_up_that_lie_a_window_apart_do_not_move_the_window(seed):
    assert judged(random_bench(seed, recorded=False, wake=True))[2] < 0.02


@pytest.mark.parametrize("slip_s", [1.5e-4, 2e-4, 2.5e-4])
def test_adverts_that_slide_through_the_pauses_leave_the_truth_in_the_interval(slip_s):
    starts = 6e-3 + 5e-3 * np.arange(10)
    made = rig_of(starts, starts + 4e-4, starts[-1] + 1e-2, 1e5, 5e-5)
    firsts = starts[0] - 4e-4 + (5e-3 - slip_s) * np.arange(-1, 11)
    adverts = LOAD_A * pulses(made.times, firsts, firsts + 2e-4, 5e-5)
    figure = made.but(current=made.current + adverts).analyze().rows[0].net_energy_j
    assert figure.low <= made.net_j <= figure.high


def test_strong_drift_does_not_hide_a_slow_tail():
    assert "unsettled" in codes(random_bench(40_094, slow=True).analyze())


def test_a_slow_tail_that_ends_at_a_control_is_no_work():
    assert judged(random_bench(127, slow=True))[1]


def test_on_a_host_work_that_fills_the_pauses_leaves_a_sharp_figure():
    found = [judged(random_program(seed, "works"), boundary="package") for seed in range(8)]
    assert np.median([error + half_width for *_, error, half_width in found]) < 0.03


@pytest.mark.parametrize("seed", range(4))
def test_work_in_some_pauses_does_not_cost_the_windows_their_long_tail(seed):
    random = np.random.default_rng(seed)
    tau_s, (starts, ends) = random.uniform(2e-4, 5e-4), spaced(24, 1e-3, 8e-3, seed)
    made = rig_of(starts + 1e-2, ends + 1e-2, ends[-1] + 3e-2, 1e5, tau_s, seed=seed)
    firsts = made.ends[: -1 : random.integers(2, 5)] + random.uniform(3.5e-3, 5e-3)
    sensor = LOAD_A * pulses(made.times, firsts, firsts + 1e-3, tau_s)
    figure = made.but(current=made.current + sensor).analyze().rows[0].net_energy_j
    assert figure.low <= made.net_j <= figure.high
    assert figure.value == pytest.approx(made.net_j, rel=0.05)


def switched(level_a, rest_s):
    """Windows above a level, which lasts from `rest_s` before them until as long after."""
    starts, ends = (0.02 + rest_s + edges for edges in spaced(12, 1e-3, 3e-3))
    made = rig_of(starts, ends, ends[-1] + rest_s + 0.02, 1e5, sigma=2e-6)
    is_on = pulses(made.times, 0.02, ends[-1] + rest_s)
    return made.but(current=made.current - (1 - is_on) * (IDLE_A - level_a))


def test_a_board_that_is_off_at_both_ends_keeps_its_idle():
    made = switched(0, 0.02)
    result = made.analyze()
    assert net(result) == pytest.approx(made.net_j, rel=0.003)
    assert "busy-idle" not in codes(result)


def test_a_level_that_goes_on_beneath_the_windows_leaves_both_readings():
    made = switched(IDLE_A / 4, 0.005)
    (row,) = made.analyze().rows
    above_rests_j = made.net_j * (1 + 0.75 * IDLE_A / LOAD_A)
    assert row.net_energy_j.low < made.net_j < above_rests_j < row.net_energy_j.high
    assert row.energy_j.value == pytest.approx(VOLTS * (IDLE_A + LOAD_A) * 1e-3, rel=0.005)


def test_a_hump_of_drift_is_no_work():
    starts, ends = (0.02 + edges for edges in spaced(30, 1e-3, 3e-3))
    made = rig_of(starts, ends, ends[-1] + 0.02, 1e5)
    share = np.clip((made.times - starts[0]) / (ends[-1] - starts[0]), 0, 1)
    (row,) = (
        made.but(current=made.current + 0.3 * LOAD_A * np.sin(np.pi * share) ** 2).analyze().rows
    )
    assert row.net_energy_j.value == pytest.approx(made.net_j, rel=0.005)
    assert row.net_energy_j.high < 1.02 * made.net_j
