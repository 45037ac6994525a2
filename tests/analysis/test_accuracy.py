"""Net energy and its interval, against traces whose truth is known in closed form."""

import numpy as np
import pytest
from hard_cases import CASES
from random_benches import BACKGROUNDS, RESPONSES, SLOW_TAIL, judged, outcomes, random_bench, scores
from random_programs import random_rtos, random_slow_wake_up, random_timer
from rigs import IDLE_A, LOAD_A, VOLTS, codes, net, rig


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("seed", range(4))
def test_hard_rigs_with_default_options(name, seed):
    make, within = CASES[name]
    result, made = make(seed)
    assert net(result) == pytest.approx(made.net_j, rel=within)


def test_a_row_has_each_quantity_of_the_definitions():
    made = rig(tau=50e-6)
    (row,) = made.analyze(calls=10, bytes=(64,)).rows
    gross_j = VOLTS * (LOAD_A + IDLE_A) * 1e-4
    assert row.energy_j.value == pytest.approx(gross_j, rel=0.003)
    assert row.energy_per_byte_j.value == pytest.approx(gross_j / 64, rel=0.003)
    assert row.net_energy_per_byte_j.value == pytest.approx(made.net_j / 640, rel=0.003)
    assert row.charge_c.value == pytest.approx(gross_j / VOLTS, rel=0.003)
    assert row.time_s.value == pytest.approx(1e-4, rel=0.003)
    assert row.idle_power_w.value == pytest.approx(VOLTS * IDLE_A, rel=0.003)
    assert (row.calls, row.windows, row.supply_v) == (200, 20, pytest.approx(VOLTS))


def test_the_integral_stays_strictly_between_the_edges():
    made = rig(100, 20e-6, 300e-6, 1e7, tau=11e-6)
    result = made.analyze()
    inside_j = np.mean([w.integral_j for w in result.windows]) - VOLTS * IDLE_A * 20e-6
    enclosed = 1 - 11 / 20 * (1 - np.exp(-20 / 11))
    assert inside_j / made.net_j == pytest.approx(enclosed, rel=0.01)
    assert "46% of the energy" in str(result.rows[0].notes)
    assert "outside-edges" in codes(result)


def test_net_energy_is_never_clipped_at_zero():
    made = rig()
    result = made.but(current=0.02 - made.current).analyze(marker_style="high")
    assert net(result) == pytest.approx(-made.net_j, rel=0.003)


def test_intervals_mostly_hold_the_truth():
    _, coverage, error, half_width = scores(outcomes(range(5000, 5040), recorded=False))
    assert coverage >= 0.85 and error < 0.04 and half_width < 0.015


@pytest.mark.full
@pytest.mark.parametrize("seed", [60286, 60896])
def test_a_wake_up_that_the_controls_share_is_not_cut_off_twice(seed):
    assert judged(random_bench(seed))[1]


def test_a_chance_gap_in_the_low_step_of_a_load_costs_only_its_window():
    assert judged(random_bench(60217))[2] < 0.01


@pytest.mark.full
def test_intervals_hold_inside_a_wake_up():
    _, coverage, error, _ = scores(outcomes(range(6000, 6040), recorded=False, wake=True))
    assert coverage >= 0.875 and error < 0.04


@pytest.mark.full
def test_the_95_percent_interval_holds_over_500_random_benches(shared):
    found = outcomes(range(20_000, 20_500))
    _, coverage, error, half_width = scores(found)
    assert 0.93 <= coverage <= 0.97 and error < 0.025 and half_width < 0.01
    by_kind = {kind: scores(found, kind)[1] for kind in (*RESPONSES, *BACKGROUNDS)}
    assert min(by_kind.values()) >= 0.9, by_kind


@pytest.mark.parametrize("seed", [35, 127, 155, 170, 191, 218])
def test_hum_and_a_tail_are_told_apart_on_a_timer_in_step_with_the_mains(seed):
    _, holds, _, half_width = judged(random_timer(seed))
    assert holds and half_width < 0.2


@pytest.mark.full
def test_ticks_in_step_with_the_calls_are_idle():
    _, coverage, error, half_width = scores([judged(random_rtos(seed)) for seed in range(20, 50)])
    assert coverage >= 0.9 and error < 0.01 and half_width < 0.005


@pytest.mark.parametrize("seed", [20_015, 20_145])
def test_a_tick_in_the_window_is_not_the_load_that_a_long_delay_shows_later(seed):
    assert judged(random_rtos(seed))[2] < 0.02


def test_a_long_moving_average_is_no_other_work():
    _, holds, _, half_width = judged(random_rtos(160))
    assert holds and half_width < 0.02


@pytest.mark.parametrize("seed", [41_191, 42_095, 41_516])
def test_a_clear_tail_is_neither_hum_nor_work_in_the_pauses(seed):
    _, holds, _, half_width = judged(random_bench(seed, slow=True))
    assert holds and half_width < 0.15


def test_a_tail_is_not_lost_to_a_doubtful_wake_up(shared):
    _, holds, error, _ = judged(random_bench(41_262, recorded=True, slow=True))
    assert holds or np.isinf(error)


@pytest.mark.parametrize("seed", [190, 265, 277])
def test_work_ahead_of_the_windows_is_no_hum(seed):
    _, holds, _, half_width = judged(random_bench(seed))
    assert holds and half_width < 0.01


@pytest.mark.full
def test_a_tail_that_outlasts_the_pause_seldom_gives_a_wrong_figure(shared):
    found = outcomes(range(20_000, 20_150), slow=True)
    with_figure = [one for one in found if np.isfinite(one[2])]
    assert len(with_figure) > 0.8 * len(found) and scores(with_figure)[1] >= 0.9


@pytest.mark.full
@pytest.mark.parametrize("ticks_apart", [(1,), (2, 3)])
def test_the_rests_show_a_tick_that_comes_too_seldom_in_a_pause(ticks_apart):
    found = [judged(random_rtos(seed, ticks_apart)) for seed in range(30, 50)]
    _, coverage, _, half_width = scores(found)
    assert coverage >= 0.9 and half_width < 0.012


@pytest.mark.parametrize("seed", [82, 112, 134])
def test_the_tick_that_starts_each_call_is_idle(seed):
    _, holds, error, _ = judged(random_rtos(seed, (1,)))
    assert holds and error < 0.005


@pytest.mark.parametrize("seed", [446, 533])
def test_bursts_that_meet_in_the_rests_by_chance_are_no_tick(seed):
    assert "tick" not in random_bench(seed, extras=False).net().systematic


def test_hum_in_the_rest_is_no_tick():
    assert judged(random_bench(70_588))[1]


@pytest.mark.full
@pytest.mark.parametrize(
    "draw",
    [
        lambda: random_bench(1108, wake=True),  # ringing of a few samples, which steps can mimic
        lambda: random_rtos(13),  # an average that is longer than the window
        lambda: random_bench(1344, recorded=True),  # the same, over an uneven idle
    ],
)
def test_a_response_is_not_taken_for_other_work(draw, shared):
    _, _, error, half_width = judged(draw())
    assert error < 0.005 and half_width < 0.01


@pytest.mark.full
@pytest.mark.parametrize(
    "draw",
    [
        lambda: random_rtos(53, (1,)),  # a long average, or work that goes on
        lambda: random_bench(41_340, slow=True),  # a hump of drift, or work in the pauses
        lambda: random_timer(347),  # a tail that shows only well away from the windows
        lambda: random_slow_wake_up(73, None, SLOW_TAIL),  # likewise, beside other work
    ],
)
def test_the_interval_spans_a_second_reading(draw):
    assert judged(draw())[1]
