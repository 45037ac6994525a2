"""`--detect` finds the work at full resolution, through idle's pulses, and sorts it into kinds."""

import numpy as np
import pytest
from burst_kinds import METERS, kinds_bench, sorting
from random_benches import judged, random_bench, without_marks
from rigs import IDLE_A, LOAD_A, VOLTS, codes, noise
from window_faults import (
    BACKGROUNDS,
    RATE,
    Bench,
    boxes,
    lagged,
    mistake,
    unmarked_bench,
    windows_of,
)

import joulebyte
from joulebyte.analysis.pipeline import analyze_trace
from joulebyte.analysis.signals.channels import choose_load
from joulebyte.analysis.signals.integration import integrator
from joulebyte.analysis.windows.detect.detection import detect
from joulebyte.core.options.analysis import AnalysisOptions


def unmarked(count, starts, lengths, heights=1.0, extra=0.0, sigma=2e-5):
    load = LOAD_A * (boxes(count, starts, starts + lengths, heights) + extra)
    return Bench(IDLE_A + load + noise(count, sigma, 0), None, starts, starts + lengths, None).rig()


def in_little_memory(made, bins):
    load = choose_load(made.trace(), AnalysisOptions(voltage="3V"))
    overview = integrator(load, grid_knots=bins)(np.empty(0)).cumulative
    bursts = detect(load, overview, most_bins=bins).bursts
    return np.array([bursts.starts_s, bursts.ends_s])


@pytest.mark.parametrize("kind", BACKGROUNDS)
def test_bursts_are_found_and_sorted_on_random_benches(kind):
    assert [mistake(unmarked_bench(kind, seed)) for seed in range(500, 508)].count(None) >= 7


@pytest.mark.full
@pytest.mark.parametrize("kind", BACKGROUNDS)
def test_many_random_benches(kind):
    assert [mistake(unmarked_bench(kind, seed)) for seed in range(1000, 1100)].count(None) >= 93


@pytest.mark.parametrize("meter", METERS[:-1])
def test_each_kind_gets_a_row_however_coarse_the_meter(meter):
    found = [sorting(kinds_bench(meter, seed)) for seed in range(500, 520)]
    assert found.count("right") >= 18


@pytest.mark.full
@pytest.mark.parametrize("meter", METERS)
def test_many_benches_of_several_kinds(shared, meter):
    found = [sorting(kinds_bench(meter, seed)) for seed in range(1000, 1100)]
    assert sum(map(found.count, ("pooled", "joined", "dropped"))) <= 4
    assert found.count("right") >= 88


@pytest.mark.parametrize("seed", [1, 2, 3, 17, 22])
def test_the_rows_of_a_coarse_counter_have_the_energies_of_its_kinds(seed):
    bench = kinds_bench("counter", seed)
    rows = analyze_trace(bench.trace, AnalysisOptions(**bench.options)).rows
    assert sorted(row.net_energy_j.value for row in rows) == pytest.approx(bench.joules, rel=0.05)


@pytest.mark.parametrize(
    "seed",
    [
        *(74, 1027, 1115),  # a low step at a burst's edge is no other work
        *(177, 744),  # nor does a dip or a low step part it in two
        *(30, 411, 480, 1101),  # humps of idle do not turn the calls into its pulses
        *(671, 806),  # a tick goes on within the calls
        *(382, 840),  # undershoots and hum do not pull the level of idle down
    ],
)
def test_the_first_kind_has_the_energy_of_a_call(seed, request):
    if seed % 3 == 0:
        request.getfixturevalue("shared")
    _, _, error, half_width = judged(without_marks(seed, recorded=True))
    assert error < max(half_width, 0.01) < 0.15


def test_hum_in_step_with_the_calls_is_no_tail():
    for bench in (random_bench(529, extras=False), without_marks(529)):
        _, holds, _, half_width = judged(bench)
        assert holds and half_width < 0.15


def test_small_and_large_bursts_each_get_a_row():
    made = unmarked(17_500, np.cumsum(np.tile([1480, 220], 10)) - 1280, np.tile([20, 1280], 10))
    joules = VOLTS * LOAD_A * np.array([1280, 20]) / RATE
    rows = {row.label: row.net_energy_j.value for row in made.analyze(detect=True).rows}
    assert rows == pytest.approx({"window 1": joules[0], "window 2": joules[1]}, rel=0.01)
    rows = {
        row.bytes: row.net_energy_j.value
        for row in made.analyze(detect=True, bytes=(16, 1024)).rows
    }
    assert rows == pytest.approx({1024: joules[0], 16: joules[1]}, rel=0.01)


def test_pulses_as_high_as_the_work_are_idle():
    starts = np.array([400, 900, 1400])
    idle = (np.arange(1700) % 10 == 5) * (1 - boxes(1700, starts, starts + 20))
    result = unmarked(1700, starts, 20, extra=idle, sigma=2e-4).analyze(detect=True)
    assert [w.end_s - w.start_s for w in result.windows] == pytest.approx([2e-4] * 3, rel=0.02)
    assert "idle-pulses" in codes(result)


@pytest.mark.parametrize("response", ["lag", "moving average"])
def test_the_foot_of_a_slow_rise_belongs_to_its_burst(response):
    starts = 600 + np.cumsum(np.random.default_rng(3).integers(900, 1000, 30))
    load = LOAD_A * boxes(starts[-1] + 900, starts, starts + 80)
    load = lagged(load, 8) if response == "lag" else np.convolve(load, np.full(60, 1 / 60))
    made = Bench(IDLE_A + load + noise(len(load), 4e-4, 0), None, starts, starts + 80, None).rig()
    (row,) = made.analyze(detect=True).rows
    assert row.net_energy_j.value == pytest.approx(made.net_j, rel=0.01)


def test_a_boot_does_not_turn_the_calls_into_idle():
    starts = np.append(200, 3000 + 300 * np.arange(50))
    found = windows_of(unmarked(18_500, starts, np.append(2000, [20] * 50)), detect=True)
    assert sorted(np.bincount(found.case_index)) == [1, 50]


def test_weak_work_that_the_noise_hides_is_found_beside_strong_work():
    starts = 3000 + 6000 * np.arange(16)
    made = unmarked(100_000, starts, np.tile([50, 2000], 8), np.tile([1, 0.1], 8), sigma=4e-4)
    assert np.bincount(windows_of(made, detect=True).case_index).tolist() == [8, 8]


def test_a_long_trace_is_searched_at_full_resolution():
    starts = np.add.outer(3000 + 10_000 * np.arange(40), 15 * np.arange(10)).ravel()
    made = unmarked(405_000, starts, 5)
    assert in_little_memory(made, 1 << 14) == pytest.approx(
        np.array([made.starts, made.ends]), abs=1e-6
    )


@pytest.mark.parametrize("pulsed", [False, True])
def test_bursts_may_be_longer_than_what_is_held_at_once(pulsed):
    extra = pulsed * (np.arange(400_000) % 10 == 0)
    made = unmarked(400_000, 50_003 + 110_000 * np.arange(3), 40_000, extra=extra)
    found = in_little_memory(made, 1 << 13)
    assert found == pytest.approx(np.array([made.starts, made.ends]), abs=2e-4 if pulsed else 1e-6)


@pytest.mark.parametrize("name", ["js110_arty_kws", "lpm01a_l4r5zi_ad"])
def test_each_marked_window_of_a_real_recording_lies_in_one_burst(shared, name):
    file = shared / "recordings/eembc-emon" / name / "trace1-energy.bin"
    marked, found = joulebyte.analyze(file).windows, joulebyte.analyze(file, detect=True).windows
    found = [window for window in found if window.label in ("window", "window 1")]
    assert len(found) == len(marked) == 5
    for burst, window in zip(found, marked, strict=True):
        # The runner warms up before it marks, and prints afterwards.
        assert -0.005 < window.start_s - burst.start_s < 0.6
        assert -0.005 < burst.end_s - window.end_s < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_calls_behind_a_converter_that_gives_all_charge_in_pulses(seed):
    random, charge = np.random.default_rng(seed), 2 * LOAD_A
    starts = 3000 * np.arange(1, 31) + random.integers(300, size=30)
    drawn = np.cumsum(LOAD_A * (boxes(94_000, starts, starts + 20) + 6e-4)) / charge
    current = lagged(charge * np.diff(np.floor(drawn + random.random()), prepend=0), 0.8)
    made = Bench(current + noise(94_000, 4e-6, seed), None, starts, starts + 20, None).rig()
    (row,) = made.analyze(detect=True).rows
    assert (row.windows, row.net_energy_j.value) == (30, pytest.approx(made.net_j, rel=0.01))


def test_a_short_call_between_each_two_long_ones_is_work_however_uneven_the_pauses():
    lengths = np.tile([90, 230], 15)
    ends = np.cumsum(lengths + np.random.default_rng(31).integers(50, 300, 30))
    rows = unmarked(ends[-1] + 100, ends - lengths, lengths).analyze(detect=True).rows
    assert [row.windows for row in rows] == [15, 15]


def test_calls_on_the_crests_of_hum_are_not_joined():
    assert judged(without_marks(86))[2] < 0.01
