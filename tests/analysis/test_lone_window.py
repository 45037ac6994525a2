"""One window, as `capture` and `recording` mark it, with something else going on beside it."""

import numpy as np
import pytest
from faulty_benches import bench
from random_benches import SLOW_TAIL, impulse_response, random_bench
from rigs import IDLE_A, LOAD_A, VOLTS, net, pulses, rig_of

from joulebyte.analysis.estimation.slow_tail.wandering_idle import WanderingIdle
from joulebyte.core.window import ListedWindow


def lone(seed, tau=0.0, heights=1.0):
    before_s, after_s = np.random.default_rng(seed).uniform(0.5, 1.2, 2).round(2)
    starts = np.array([before_s - 1e-6])
    return rig_of(starts, starts + 0.2, before_s + 0.2 + after_s, 100, tau, 1e-5, seed, heights)


@pytest.mark.parametrize("tau", [0, 0.02])
@pytest.mark.parametrize("seed", range(12))
def test_a_burst_in_a_pause_is_neither_the_windows_nor_idle(seed, tau):
    made, random = lone(seed, tau), np.random.default_rng([seed, 2])
    away_s = random.uniform(0.25, 0.45)
    start_s = made.ends[0] + away_s if seed % 3 else made.starts[0] - away_s
    burst = LOAD_A * pulses(made.times, [start_s], [start_s + random.uniform(0.02, 0.05)])
    assert net(made.but(current=made.current + burst).analyze()) == pytest.approx(
        made.net_j, rel=0.01
    )


@pytest.mark.parametrize("after", range(10, 22))
def test_a_counter_that_catches_up_in_its_last_reading_leaves_the_energy_as_it_is(after):
    made = rig_of(np.array([0.2]), np.array([0.3]), 0.3 + after / 100, 100, heights=0.0)
    made.current[-7:] = IDLE_A * np.array([*[0.1] * 6, 6.4])
    (row,) = made.but(marker=None).analyze(made.table).rows
    assert row.energy_j.value == pytest.approx(VOLTS * IDLE_A * 0.1, rel=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_pulses_in_both_pauses_stay_idle(seed):
    made = lone(seed)
    ticks = LOAD_A * (np.arange(len(made.times)) % 10 == seed)
    (row,) = made.but(current=made.current + ticks).analyze().rows
    assert row.idle_power_w.value == pytest.approx(VOLTS * (IDLE_A + LOAD_A / 10), rel=0.1)


def test_a_window_that_the_meter_shows_late_is_no_burst():
    made = rig_of(np.array([1.0]), np.array([1.1]), 2.5, 1000)
    result = made.but(marker=None).analyze([ListedWindow(0.85, 0.95)])
    assert net(result) == pytest.approx(made.net_j, rel=0.02)


def test_noise_that_makes_the_figure_unsure_gives_it_an_interval():
    made = lone(0)
    assert made.analyze().rows[0].net_energy_j.low is None
    noises = np.random.default_rng(0).normal(0, LOAD_A / 4, (20, len(made.times)))
    rows = [
        made.but(current=made.current + one, marker=None).analyze(made.table).rows[0]
        for one in noises
    ]
    assert sum(row.net_energy_j.low <= made.net_j <= row.net_energy_j.high for row in rows) >= 17


def share_over_a_bent_idle(seed):
    made, random = lone(seed), np.random.default_rng([seed, 3])
    turns = made.times / random.uniform(1.5, 4) + random.random()
    idle = LOAD_A * (1 + random.uniform(0.05, 0.3) * np.sin(2 * np.pi * turns))
    return made.but(current=made.current + idle).analyze().rows[0].net_energy_j / made.net_j


@pytest.mark.parametrize("seed", [342, 571, 816])
def test_an_idle_that_sinks_below_the_rest_is_in_the_interval(seed):
    figure = share_over_a_bent_idle(seed)
    assert figure.low <= 1 <= figure.high


def test_an_idle_that_bends_is_followed_beneath_the_window():
    errors = []
    for figure in map(share_over_a_bent_idle, range(24)):
        errors.append(abs(figure.value - 1))
        assert figure.low <= 1 <= figure.high if figure.has_interval else errors[-1] < 0.02
    assert np.quantile(errors, 0.75) < 0.02


@pytest.mark.parametrize("seed", range(8))
def test_hum_that_aliases_to_one_column_twice_makes_no_tail_likelier(seed):
    random, places = np.random.default_rng(seed), np.linspace(0, 1, 27)
    power_w = np.sin(3 * places) + random.normal(0, 1e-4, len(places))
    is_after = (places > 0.4)[:, None]
    tails = is_after * np.exp(-places[:, None] / np.geomspace(1, 20, 30))
    choices = [is_after * random.uniform(0.2, 1, count) for count in (1, 2)]
    once, twice = (WanderingIdle(places, 1e-7).fit(power_w, tails, [one]) for one in choices)
    assert twice.scores.max() < once.scores.max()


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_tail_that_outlasts_the_pause_is_fitted_to_a_few_windows(count):
    misses = []
    for seed in range(12):
        made = bench(np.random.default_rng([seed, count]), (count, count + 1), (40, 200))
        response = impulse_response(made.random, SLOW_TAIL, made.pause / 2, made.samples)
        made = made.but(response=response, noise=made.noise / 3)
        if net := made.analyze(table=made.table).rows[0].net_energy_j:
            true_j = made.truths()["a"]["net_energy_j"]
            half_j = net.high - net.value if net.has_interval else 0
            misses.append(abs(net.value - true_j) > max(half_j, 0.02 * true_j))
    assert len(misses) >= 8 and sum(misses) <= 1


def is_far_off(net, true_j):
    half_j = net.high - net.value if net and net.has_interval else 0
    return bool(net) and abs(net.value - true_j) > max(2 * half_j, 0.02 * true_j)


@pytest.mark.parametrize("calls", [1, 2, 4, 6])
def test_ticks_hum_and_drift_hide_no_slow_tail_of_a_few_windows(calls):
    benches = [random_bench(seed, extras=False, slow=True, calls=calls) for seed in range(700, 708)]
    assert sum(is_far_off(one.net(), one.true_j) for one in benches) <= 1


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_noisy_load_that_comes_long_after_its_few_windows_is_not_missed(count):
    for seed in range(10):
        made = bench(np.random.default_rng([count, seed]), (count, count + 1), (40, 200))
        response = np.arange(made.samples) == int(made.pause * (0.1 + 0.025 * seed))
        made = made.but(response=response.astype(float), noise=4 * made.noise)
        net = made.analyze(table=made.table).rows[0].net_energy_j
        assert not is_far_off(net, made.truths()["a"]["net_energy_j"]), seed


@pytest.mark.usefixtures("shared")
@pytest.mark.parametrize(("seed", "calls"), [(10032, 2), (10062, 4)])
def test_a_span_that_shows_only_recorded_noise_is_not_taken_for_the_whole(seed, calls):
    made = random_bench(seed, recorded=True, extras=False, calls=calls)
    net = made.net()
    assert net.low < made.true_j < net.high


@pytest.mark.parametrize("count", [2, 3, 5, 8])
@pytest.mark.parametrize("pauses", [4, 12])
def test_a_tail_that_outlasts_the_whole_recording_is_not_cut_short(count, pauses):
    made = bench(np.random.default_rng([count, pauses]), (count, count + 1), (40, 200))
    lag = pauses * made.pause
    response = 0.4 * np.exp(-np.arange(made.samples) / lag) * -np.expm1(-1 / lag)
    response[0] += 0.6
    made = made.but(response=response, noise=made.noise / 30)
    net = made.analyze(table=made.table).rows[0].net_energy_j
    assert net and not is_far_off(net, made.truths()["a"]["net_energy_j"])
