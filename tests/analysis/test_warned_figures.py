"""No warning or note stands beside a figure whose interval misses the truth.

Every code has benches of known energy, or names the test that holds it to a truth, or says why it
stands beside no figure. A new code fails here until it does one of these.
"""

import re
from pathlib import Path

import faulty_runs  # noqa: F401  (it adds its benches)
import numpy as np
import pytest
from faulty_benches import (
    BENCHES,
    a_marker_that_glitches,
    a_meter_that_loses_the_load_for_a_while,
    awake_from_the_first_window_to_the_last,
    bench,
    from_text,
    outcome,
    outcomes,
    work_that_lets_the_cpu_sleep,
)
from rigs import codes

import joulebyte
from joulebyte.core.warnings import WarningCode

TESTS = Path(__file__).parents[1]
TESTED_ELSEWHERE = {
    "assumed": "test_the_range_holds_the_life_for_any_usual_value_of_what_was_not_given",
    "battery-unsourced": "test_measured_lora_packets_lie_inside_the_range",
    "beyond-rating": "test_makers_figures_that_no_file_was_fitted_to",
    "cheapest": "test_each_variant_is_what_it_is_alone_and_best_keeps_the_least",
    "cycles-supplied": "test_supplied_cycles_give_the_energies_that_were_measured",
    "meter-calibration": "test_unusable_constants_give_way_to_nominal_ones",
    "no-life": "test_a_clipped_row_takes_only_the_lives_that_rest_on_it",
    "pulse-unknown": "test_the_range_holds_the_life_for_any_usual_value_of_what_was_not_given",
    "session-parts": "test_a_session_is_the_sum_of_its_records",
    "size-extrapolated": "test_the_range_holds_a_size_that_no_row_has",
    "stubbed": "test_a_function_takes_the_cycles_that_it_takes_from_a_toml",
}
NO_FIGURE_OF_ITS_OWN = {
    "no-energy": "There is only time.",
    "no-trigger": "Nothing was recorded.",
    "one-compiler": "Each figure is that of its own build, which the row names.",
    "shallow-memory": "The trace has its true rate, so `few-samples` covers it.",
    "unlike": "It is refused, or gives the ratio of two figures with their intervals.",
    "unverified": "The figure is that of the code that ran, right or wrong.",
}
SLOW = {"overlap": 5, "data-dependent": 8, "first-call": 3, "imprecise": 8, "recomputed": 4}


def test_every_code_is_held_to_a_truth_or_has_no_figure():
    accounted = [*BENCHES, *TESTED_ELSEWHERE, *NO_FIGURE_OF_ITS_OWN]
    assert sorted(accounted) == sorted(kind.code for kind in WarningCode)
    sources = "".join(path.read_text("utf-8") for path in TESTS.rglob("test_*.py"))
    assert set(TESTED_ELSEWHERE.values()) <= set(re.findall(r"(?m)^def (test_\w+)", sources))


@pytest.mark.full
@pytest.mark.parametrize(
    ("code", "function"),
    [(code, function) for code, functions in BENCHES.items() for function in functions],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_the_intervals_beside_a_warning_hold_the_truth(code, function):
    found = outcomes(function, SLOW.get(code, 24))
    assert sum(code in one.codes for one in found) >= len(found) / 4
    # Of so few 95% intervals, which come in related fours, more than a fifth seldom miss.
    assert sum(len(one.misses) for one in found) <= 1 + sum(one.figures for one in found) / 5
    assert sum(one.is_far_off for one in found) <= 1


@pytest.mark.parametrize(
    ("code", "seeds"),
    [
        ("ac-coupled", (0, 4, 18, 111, 156, 158)),  # too slow for an undershoot, or too quick
        ("burden-voltage", (138, 139, 145)),  # idle lies on either side of the shunt too
        ("drift", (78900003, 78900009)),  # a hump of idle, which is no work in the pauses
        (
            "few-samples",
            (44000054, 44000152, 44000154, 44000203),
        ),  # missed by the marker
        ("idle-pulses", (24801040,)),  # ticks that seem to keep away from the bursts
        ("impossible-reading", (2501027, 2501031)),  # overloads that a delay moves past the window
        ("overrange", (4, 6, 7, 22)),
        ("one-window", (61501000,)),  # behind a delay, which may be other work
        ("stray-edges", (27, 58100000, 58100013)),  # glitches that pass for windows
        ("reversed-leads", (2, 4)),  # with an offset, so that the current stays positive
    ],
)
def test_benches_that_gave_wrong_figures(code, seeds):
    assert not any(outcome(BENCHES[code][0], seed).is_far_off for seed in seeds)


def test_the_edges_of_work_that_draws_less_than_idle_count_in_full():
    found = outcomes(work_that_lets_the_cpu_sleep, 30)
    assert sum("a net_energy_j" in one.misses for one in found) <= 3


@pytest.mark.parametrize("seed", [22, 94020015, 94020040])
def test_awake_pauses_behind_a_delay_are_no_slow_tail(seed):
    assert not outcome(awake_from_the_first_window_to_the_last, seed).is_far_off


@pytest.mark.parametrize("seed", [27, 58101007])
def test_glitches_behind_a_delay_are_dropped(seed):
    result, truths = a_marker_that_glitches(np.random.default_rng([seed, 17]))
    net = result.rows[0].net_energy_j
    assert net.has_interval and net.value == pytest.approx(truths["a"]["net_energy_j"], rel=0.01)


@pytest.mark.parametrize(("step", "lag"), [(0.63, 8), (0.55, 20), (1.2, 0)])
def test_a_converter_of_two_or_three_levels_is_in_the_interval(step, lag):
    made = bench(np.random.default_rng(1), reach=0)
    made = made.but(response=np.ones(lag + 1) / (lag + 1), idle=0.12 if lag else 0.59)
    read = np.round(made.current / step) * step
    assert len(set(read)) <= 3
    (row,) = made.analyze(read).rows
    for name, truth in made.truths("net_energy_j", "energy_j", "idle_power_w")["a"].items():
        assert getattr(row, name).low < truth < getattr(row, name).high


@pytest.mark.parametrize("seed", [50, 167, 485])
def test_a_lost_load_that_leads_the_span_astray_leaves_no_wrong_figure(seed):
    assert not outcome(a_meter_that_loses_the_load_for_a_while, seed).is_far_off


@pytest.mark.parametrize("seed", range(4))
def test_a_range_that_is_exceeded_at_both_ends_is_a_bound(seed):
    made = bench(np.random.default_rng(seed), length=(80, 150), reach=0)
    made = made.but(response=np.exp(-np.arange(60) / 6) / 6.5, noise=made.noise / 5)
    counts = np.round((made.current - made.idle - 0.1) * 400).clip(0, 255)
    assert made.analyze(made.idle + 0.1 + counts / 400).rows[0].net_energy_j.open_side == 1


def test_clipping_that_a_delay_moves_past_the_windows_is_a_bound():
    made = bench(np.random.default_rng(4), apart=(8, 10), reach=0)
    made = made.but(response=np.append(np.zeros(int(1.2 * made.lengths[0])), 1))
    (row,) = made.analyze(np.minimum(made.current, made.idle + 0.7), table=made.table).rows
    assert row.net_energy_j.open_side == 1


@pytest.mark.parametrize("seed", range(6))
def test_a_converter_that_stops_pulsing_under_load_is_no_saturation(seed):
    made = bench(random := np.random.default_rng(seed), reach=0)
    ripple = np.arange(made.samples) / random.uniform(4, 30) % 1 - 0.5
    assert "clipping" not in codes(made.analyze(made.current + 0.2 * ripple * (made.marker == 0)))


def test_zeros_for_failed_reads_of_the_voltage_leave_no_wrong_figure():
    made = bench(random := np.random.default_rng(5), reach=0)
    volts = 3.0 * (random.random(made.samples) > 0.05)
    data = {"time_s": np.arange(made.samples) * 1e-4, "current_A": made.current, "voltage_V": volts}
    result = joulebyte.analyze(data | {"marker": made.marker})
    assert "stale-readings" in codes(result) and not any(row.energy_j for row in result.rows)


def test_an_idle_that_reads_as_zero_is_not_stale():
    made = bench(np.random.default_rng(5), reach=0)
    result = made.analyze(made.current * np.roll(made.marker, 3))
    assert "stale-readings" not in codes(result) and result.rows[0].net_energy_j.has_interval


def test_nor_is_a_load_that_is_steadier_than_a_pulsed_idle():
    made = bench(random := np.random.default_rng(5), length=(100, 150), reach=0)
    load = 1 + 0.003 * random.standard_normal(made.samples)
    read = np.where(made.marker, load, random.uniform(0, 0.4, made.samples)).round(2)
    assert "stale-readings" not in codes(made.analyze(read))


def test_nor_is_a_steady_load_on_a_display_that_changes_its_range():
    made = bench(np.random.default_rng(5), reach=0)
    read = [float(f"{one:.4g}") for one in np.where(made.marker, 1, made.current / 100)]
    assert "stale-readings" not in codes(made.analyze(np.array(read)))


@pytest.mark.parametrize("is_regular", [True, False])
def test_nor_is_a_load_that_rests_at_zero_within_its_windows(is_regular):
    made = bench(random := np.random.default_rng(5), length=(100, 150), reach=0)
    is_on = np.arange(made.samples) % 9 > 0 if is_regular else random.random(made.samples) > 0.1
    assert "stale-readings" not in codes(
        made.analyze((made.current * is_on * made.marker).round(3))
    )


def test_nor_is_a_gap():
    made = bench(np.random.default_rng(5), reach=0)
    read = made.current
    read[int(made.starts[2]) - 30 : int(made.ends[2]) + 30] = np.nan
    assert "stale-readings" not in codes(made.analyze(read))


@pytest.mark.parametrize("seed", range(6))
def test_sharp_edges_between_readings_are_no_overflow(seed):
    made = bench(np.random.default_rng(seed), reach=0)
    made = made.but(heights=np.resize([1, 1.3, 0.7], len(made.starts)))
    assert "overrange" not in codes(made.analyze())


def test_an_unsigned_register_that_overflows_behind_a_capacitor_gives_no_figure():
    made = bench(np.random.default_rng(1), length=(80, 81), reach=0)
    made = made.but(response=np.exp(-np.arange(100) / 8) / 8.5, idle=0.1)
    (row,) = made.analyze(made.current % 0.8).rows
    assert (row.net_energy_j, [one.code for one in row.warnings]) == (None, ["overrange"])


@pytest.mark.parametrize("seed", [22630028, 22630033, 22630055])
def test_windows_that_miss_their_work_give_no_figure(seed):
    found = outcome(BENCHES["step-change"][0], seed)
    assert "marker-lag" in found.codes and not found.figures


def test_a_call_that_costs_nothing_has_a_figure():
    made = bench(np.random.default_rng(1), reach=0)
    (row,) = made.but(heights=0 * made.heights, idle=0.5).analyze(table=made.table).rows
    assert row.net_energy_j.low < 0 < row.net_energy_j.high


def test_windows_of_two_powers_in_turn_keep_their_mean():
    made = bench(np.random.default_rng(5), count=(20, 21), reach=0)
    made = made.but(heights=np.resize([1.9, 0.1], 20))
    assert made.analyze().rows[0].net_energy_j.value == pytest.approx(
        made.truths()["a"]["net_energy_j"], rel=0.02
    )


def test_a_clean_load_of_two_levels_is_no_coarse_converter():
    made = bench(np.random.default_rng(1), reach=0)
    assert "resolution" not in codes(made.analyze(made.marker * 1.0))


def test_an_offset_below_zero_leaves_the_energy_above_idle():
    made = bench(np.random.default_rng(2), reach=0)
    (row,), truths = made.analyze(made.current - 0.9).rows, made.truths()["a"]
    assert row.net_energy_j.has_interval
    assert row.net_energy_j.value == pytest.approx(truths["net_energy_j"], rel=0.01)
    assert (row.energy_j.open_side, row.idle_power_w) == (1, None)
    assert row.energy_j.low < truths["energy_j"]


def test_windows_that_all_draw_less_than_idle_need_their_style_stated():
    made = bench(np.random.default_rng(3), reach=0)
    (failure,) = made.analyze(2 - made.current).failures
    assert "--marker-style" in failure.message
    (row,) = made.analyze(2 - made.current, marker_style="high").rows
    assert row.net_energy_j.value == pytest.approx(-made.truths()["a"]["net_energy_j"], rel=0.01)


def test_the_last_digit_of_a_display_is_in_the_interval():
    lines = ["idle,0.52"] * 5 + ["a,0.56"] * 4 + ["a,0.57"] * 1
    (row,) = from_text(lines, "label,current_A", readings=True, voltage="5V").rows
    assert row.net_power_w.low < 5 * (0.562 - 0.5245) < 5 * (0.562 - 0.5155) < row.net_power_w.high


@pytest.mark.parametrize("seed", range(9))
def test_awake_pauses_behind_any_response_leave_the_calls_their_energy(seed):
    random = np.random.default_rng(seed)
    made = bench(random, count=(8, 12), apart=(5, 8), reach=0)
    rest, lags = 3 * int(made.pause), np.arange(int(made.lengths[0] * random.uniform(0.3, 1.8)))
    response = (lags == lags[-1], lags >= 0, np.exp(-6 * lags / len(lags)))[seed % 3]
    made = made.awake_between_rests(rest, random.uniform(0.3, 0.8))
    (row,) = made.but(response=response / response.sum()).analyze().rows
    for name, truth in made.truths("net_energy_j", "energy_j")["a"].items():
        assert getattr(row, name).low < truth < getattr(row, name).high


def test_the_idle_around_a_lone_window_has_an_interval_that_holds():
    benches = [bench(np.random.default_rng(seed), count=(1, 2), reach=0) for seed in range(20)]
    idles = [(one.analyze().rows[0].idle_power_w, one.truths()["a"]) for one in benches]
    assert sum(idle.low < truths["idle_power_w"] < idle.high for idle, truths in idles) >= 18
