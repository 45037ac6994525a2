"""Tails that outlast the pause, other work beside the windows, and pauses that are not idle."""

import numpy as np
import pytest
from faulty_benches import bench
from rigs import IDLE_A, LOAD_A, VOLTS, codes, net, pulses, rig, rig_of, spaced
from scipy.signal import firwin

from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.pipeline import analyze_trace
from joulebyte.core.estimate import Estimate
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.window import ListedWindow


def holds(result, true_j, row=0):
    estimate = result.rows[row].net_energy_j
    return estimate.low <= true_j <= estimate.high


def with_work(made, starts, ends, height, tau=0.0):
    return made.but(current=made.current + height * LOAD_A * pulses(made.times, starts, ends, tau))


def averaged(made, samples):
    """Pass the current through a meter that reports a moving average."""
    excess = np.convolve(made.current - IDLE_A, np.ones(samples) / samples)
    return made.but(current=IDLE_A + excess[: len(made.times)])


def rested(length, pause, tau=0.0, heights=1.0):
    """Twenty-four windows at 100 kS/s, with a rest of 20 ms on both sides."""
    starts, ends = (0.02 + edges for edges in spaced(24, length, pause))
    return rig_of(starts, ends, ends[-1] + 0.02, 1e5, tau, heights=np.resize(heights, 24))


def test_long_calls_with_short_pauses_behind_a_slow_lag():
    starts = 0.02005 + 0.006 * np.arange(20)
    made = rig_of(starts, starts + 0.005, 0.16, 1e4, tau=4e-3)
    result = made.analyze()
    assert net(result) == pytest.approx(made.net_j, rel=0.01)
    assert result.provenance["reach"]["time_constant_s"] == pytest.approx(4e-3, rel=0.05)
    assert "unsettled" in codes(result)


def test_a_slow_tail_is_credited_to_the_window_that_caused_it():
    made = rested(1e-3, 3e-3, tau=5e-3, heights=[1, 0.3])
    result = made.analyze(labels=("dear", "cheap"))
    assert [net(result, 0), net(result, 1)] == pytest.approx(
        [made.net_j, 0.3 * made.net_j], rel=0.01
    )


def test_a_slow_tail_in_a_recording_that_starts_mid_run():
    made = rig(60, 1e-3, 3e-3, tau=3e-3).cut(10_000, 24_000)
    assert net(made.analyze()) == pytest.approx(made.net_j, rel=0.03)


def test_an_average_longer_than_the_pause_is_counted_above_the_rests():
    made = rested(1e-3, 2e-3)
    result = averaged(made, 250).analyze()
    assert net(result) == pytest.approx(made.net_j, rel=0.005)
    assert "unsettled" in codes(result)


@pytest.mark.parametrize("samples", [270, 330, 400, 500])
def test_tails_of_unlike_cases_that_overlap_give_no_wrong_figure(samples):
    made = rested(1e-3, 2e-3, heights=[1, 0.3])
    row = averaged(made, samples).analyze(labels=("a", "b")).rows[0]
    if samples < 300 or row.net_energy_j is None:
        assert (row.energy_j, row.net_energy_j, row.source) == (None, None, None)
        assert "longer pauses" in row.warnings[0].message
    else:
        assert row.net_energy_j.low <= made.net_j <= row.net_energy_j.high


def test_a_given_idle_stands_in_for_rests_that_were_not_recorded():
    whole = rested(1e-3, 2e-3)
    made = averaged(whole, 250).cut(
        round(whole.starts[2] * 1e5) - 5, round(whole.starts[-1] * 1e5) - 5
    )
    assert made.analyze().rows[0].net_energy_j is None
    given = AuxiliaryInputs(idle_w=Estimate.of(VOLTS * IDLE_A))
    result = analyze_trace(made.trace(), AnalysisOptions(voltage="3.3V", gain_error=0), given)
    assert net(result) == pytest.approx(made.net_j, rel=0.01)


def test_settle_fixes_the_tail():
    made = rig(tau=2e-4, pause=6e-3)
    result = made.analyze(settle=2e-4)
    assert result.provenance["reach"]["tail_s"] == 2e-4
    assert net(result) == pytest.approx(made.net_j * (1 - 0.2 / np.e * 1.2), rel=0.01)


@pytest.mark.parametrize("tau", [0, 2e-5])
@pytest.mark.parametrize(("before", "after"), [(0, 1), (0.6, 0), (1.4, 0.3)])
def test_other_work_is_shown_apart(before, after, tau):
    made = rig(pause=12e-3, tau=tau)
    made = with_work(made, made.starts - 1e-3, made.starts, before, tau)
    result = with_work(made, made.ends, made.ends + 2e-3, after, tau).analyze()
    (row,) = result.rows
    assert net(result) == pytest.approx(made.net_j, rel=0.01)
    assert row.other_work_j.value == pytest.approx((before + 2 * after) * made.net_j, rel=0.02)
    assert row.idle_power_w.value == pytest.approx(VOLTS * IDLE_A, rel=0.002)
    assert "other-work" in codes(result)


@pytest.mark.parametrize("samples", [8, 15, 24])
def test_work_that_is_as_short_as_the_response_is_shown_apart(samples):
    made = rig(pause=12e-3)
    made = with_work(made, made.starts - 3e-4, made.starts, 0.5)
    result = averaged(with_work(made, made.ends, made.ends + 2e-4, 0.7), samples).analyze()
    assert net(result) == pytest.approx(made.net_j, rel=0.01)
    assert result.rows[0].other_work_j.value == pytest.approx(0.29 * made.net_j, rel=0.03)


@pytest.mark.parametrize("samples", [-40, 30, 250])
def test_a_shift_between_the_windows_and_the_power_is_no_other_work(samples):
    made = rig(pause=8e-3)
    result = made.but(current=np.roll(made.current, samples), marker=None).analyze(made.table)
    assert net(result) == pytest.approx(made.net_j, rel=0.003)
    assert result.rows[0].other_work_j is None


def test_a_print_that_follows_the_calls_but_not_the_controls_is_other_work():
    starts, _ = spaced(30, 1e-3, 10e-3)
    ends = starts + 5e-5 + 1e-3 * (np.arange(30) % 2)
    made = rig_of(starts, ends, ends[-1] + 10e-3, 1e5)
    result = with_work(made, ends[1::2], ends[1::2] + 2e-3, 0.3).analyze(labels=("control", "a"))
    assert net(result) == pytest.approx(VOLTS * LOAD_A * 1e-3, rel=0.01)


def test_interrupts_that_come_anywhere_are_idle():
    made = rig(40, pause=8e-3)
    ticks = np.random.default_rng(0).uniform(0, made.times[-1], 400)
    result = with_work(made, ticks, ticks + 5e-5, 0.5).analyze()
    assert holds(result, made.net_j) and net(result) == pytest.approx(made.net_j, rel=0.02)
    assert result.rows[0].idle_power_w.value > 1.2 * VOLTS * IDLE_A


def test_unmarked_work_that_keeps_away_from_the_windows_is_not_idle():
    made = rig(pause=8e-3)
    bursts = made.ends + np.random.default_rng(0).uniform(2.5e-3, 5.5e-3, 20)
    result = with_work(made, bursts, bursts + 3e-4, 1).analyze()
    assert net(result) == pytest.approx(made.net_j, rel=0.003)


def test_pauses_above_both_rests_leave_two_readings_of_idle():
    made = rested(1e-3, 2e-3)
    result = with_work(made, made.ends[:-1], made.starts[1:], 0.3).analyze()
    assert holds(result, made.net_j) and holds(result, 0.7 * made.net_j)
    assert "busy-idle" in codes(result)


def test_a_last_window_whose_tail_is_cut_off_is_left_out():
    made = rig(tau=2e-4, pause=6e-3)
    result = made.cut(0, round(made.ends[-1] * 1e5) + 5).analyze()
    assert [window.reason for window in result.left_out] == ["partial"]
    assert net(result) == pytest.approx(made.net_j, rel=0.003)


@pytest.mark.parametrize("tau", [0, 2e-5])
def test_more_windows_than_are_searched_on_a_coarse_grid(tau):
    made = rig(6000, 4e-4, 15e-4, tau=tau)
    result = made.analyze()
    assert len(made.times) > 1 << 20 and result.rows[0].windows == 6000
    assert holds(result, made.net_j) and net(result) == pytest.approx(made.net_j, rel=0.001)


def with_faint_tail(seed):
    """A third of each window's energy comes through a lag of two pauses."""
    starts, ends = spaced(30, 1e-3, 8e-3, seed)
    fast, slow = (rig_of(starts, ends, ends[-1] + 8e-3, 5e4, tau, seed=seed) for tau in (0, 16e-3))
    return fast.but(current=(2 * fast.current + slow.current) / 3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("background", ["wide ticks", "slow hum", "wander"])
def test_a_slow_tail_is_seen_beneath_a_larger_background(background, seed):
    made, random = with_faint_tail(seed), np.random.default_rng(seed)
    ticks = np.arange(random.uniform(0, 3e-3), made.times[-1], 3.1e-3)
    extra = {
        "wide ticks": 0.6 * pulses(made.times, ticks, ticks + 4e-4),
        "slow hum": 0.06 * np.sin(2 * np.pi * (37 * made.times + random.random())),
        "wander": np.cumsum(random.normal(0, 3e-4, len(made.times))),
    }[background]
    (row,) = made.but(current=made.current + LOAD_A * extra).analyze().rows
    assert row.net_energy_j is None or row.net_energy_j.low <= made.net_j <= row.net_energy_j.high


def test_other_work_may_take_a_third_of_the_pause_ahead_of_a_window():
    made = rig(24, 1.6e-3, 3.7e-3, jitter=0.05)
    busy = with_work(made, made.starts - 1.1e-3, made.starts, 1.1)
    result = with_work(busy, made.ends, made.ends + 1.2e-3, 1.1).analyze()
    assert net(result) == pytest.approx(made.net_j, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_work_that_comes_late_in_every_pause_is_not_idle_among_bursts(seed):
    made = rig(12, pause=4e-3, seed=seed)
    bursts = np.random.default_rng(seed).uniform(0, made.times[-1], 15)
    busy = with_work(made, bursts, bursts + 1e-4, 0.5)
    (row,) = with_work(busy, made.ends + 2.2e-3, made.ends + 3e-3, 0.7).analyze().rows
    assert row.net_energy_j.value == pytest.approx(made.net_j, rel=0.03)


@pytest.mark.parametrize("printing", [0, 1])
def test_a_print_after_one_label_is_not_its_energy(printing):
    made = rig(24, pause=6e-3, tau=1e-5, sigma=3e-4)
    ends = made.ends[printing::2]
    result = with_work(made, ends, ends + 9e-4, 0.6, 1e-5).analyze(labels=("a", "b"))
    assert [net(result, 0), net(result, 1)] == pytest.approx([made.net_j] * 2, rel=0.02)


def test_short_work_at_the_windows_own_level_is_not_a_tail():
    made = rig(30, 2.8e-4, 1e-3)
    (row,) = averaged(with_work(made, made.ends, made.ends + 1e-4, 1), 4).analyze().rows
    assert row.net_energy_j.value == pytest.approx(made.net_j, rel=0.05)


def test_a_slow_tail_is_fitted_for_each_label_that_comes_in_a_long_block():
    starts, ends = spaced(90, 1e-3, 3e-3)
    made = rig_of(starts, ends, ends[-1] + 3e-3, 5e4, 6e-3, heights=np.repeat([1, 0.3], 45))
    table = list(map(ListedWindow, starts, ends, 45 * "a" + 45 * "b"))
    result = made.but(marker=None).analyze(table)
    assert [net(result, 0), net(result, 1) / 0.3] == pytest.approx([made.net_j] * 2, rel=0.02)


@pytest.mark.parametrize("bits", [4, 7, 11])
def test_work_that_pulses_after_each_window_is_not_its_tail(bits):
    made = rig(20, 3e-4, 3e-3, tau=1e-5)
    firsts = np.add.outer(made.ends, (np.arange(bits) + 0.5) * 8e-4 / bits).ravel()
    result = with_work(made, firsts, firsts + 4e-4 / bits, 0.6, 1e-5).analyze()
    assert net(result) == pytest.approx(made.net_j, rel=0.05)


@pytest.mark.full
@pytest.mark.parametrize("seed", range(4))
def test_a_filter_that_rings_ahead_of_each_edge_is_not_surely_other_work(seed):
    random = np.random.default_rng(seed)
    made = bench(random, count=(10, 14), length=(40, 120), apart=(8, 12), reach=0)
    taps = int(made.lengths[0] * random.uniform(1.5, 2.5))
    (row,) = made.but(response=firwin(taps, 6 / taps)).analyze().rows
    assert row.net_energy_j.low < made.truths()["a"]["net_energy_j"] < row.net_energy_j.high
