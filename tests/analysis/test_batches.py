"""Several marked calls in each wake-up, with pauses between them that never reach idle."""

import numpy as np
import pytest
from random_batches import random_batches
from random_benches import judged, scores
from rigs import IDLE_A, LOAD_A, VOLTS, codes, pulses, rig_of, spaced

from joulebyte.core.window import ListedWindow

LENGTH_S, PAUSE_S, AWAKE = 4e-4, 1.5e-4, 0.5


def batches(count=6, calls=4, awake=AWAKE, tau_s=3e-5):
    firsts, _ = spaced(count, calls * (LENGTH_S + PAUSE_S), 8e-3)
    starts = np.add.outer(firsts, (LENGTH_S + PAUSE_S) * np.arange(calls))
    ends = starts + LENGTH_S
    made = rig_of(starts.ravel(), ends.ravel(), ends.max() + 1e-2, 1e5, tau_s)
    between = pulses(made.times, ends[:, :-1].ravel(), starts[:, 1:].ravel(), tau_s)
    return made.but(current=made.current + awake * LOAD_A * between)


def assert_right(figure, truth):
    assert figure.low <= truth <= figure.high
    assert figure.value == pytest.approx(truth, rel=0.02)


def test_idle_is_the_sleep_and_the_time_awake_between_calls_is_other_work():
    made = batches()
    (row,) = made.analyze().rows
    assert_right(row.net_energy_j, made.net_j)
    assert row.idle_power_w.value == pytest.approx(VOLTS * IDLE_A, rel=0.01)
    awake_j = VOLTS * AWAKE * LOAD_A * PAUSE_S * 3 / 4
    assert row.other_work_j.value == pytest.approx(awake_j, rel=0.1)


def test_a_tail_that_outlasts_the_short_pauses_is_no_other_work():
    made = batches(awake=0, tau_s=2e-4)
    (row,) = made.analyze().rows
    assert_right(row.net_energy_j, made.net_j)
    assert row.other_work_j is None


def test_a_few_calls_may_be_repeated_at_once():
    firsts, _ = spaced(16, 2 * LENGTH_S, 6e-3)
    again = firsts[[2, 7, 8, 13]] + LENGTH_S + PAUSE_S
    starts = np.sort(np.append(firsts, again))
    made = rig_of(starts, starts + LENGTH_S, starts[-1] + 8e-3, 1e5, 3e-5)
    between = AWAKE * LOAD_A * pulses(made.times, again - PAUSE_S, again, 3e-5)
    (row,) = made.but(current=made.current + between).analyze().rows
    assert_right(row.net_energy_j, made.net_j)


def test_detected_calls_keep_the_tails_that_lie_between_them():
    made = batches(count=10, calls=2, awake=0, tau_s=0)
    averaged = IDLE_A + np.convolve(made.current - IDLE_A, np.full(16, 1 / 16))[: len(made.times)]
    (row,) = made.but(current=averaged, marker=None).analyze(detect=True).rows
    assert_right(row.net_energy_j, made.net_j)


def test_batches_that_the_recording_cuts_are_left_out_whole():
    made = batches()
    first, stop = np.searchsorted(made.times, made.starts[[1, -2]] + LENGTH_S / 2)
    result = made.cut(first, stop).analyze()
    assert_right(result.rows[0].net_energy_j, made.net_j)
    assert result.rows[0].windows == 16 and "partial-window" in codes(result)


def test_so_is_a_batch_with_a_gap():
    made = batches()
    made.current[pulses(made.times, made.ends[5] + 3e-5, made.ends[5] + 9e-5) > 0] = np.nan
    result = made.analyze()
    assert_right(result.rows[0].net_energy_j, made.net_j)
    assert result.rows[0].windows == 20 and "gap" in codes(result)


@pytest.mark.parametrize("dip", [0.1, 0.3])
def test_one_long_pause_in_a_dip_of_drift_is_no_sleep(dip):
    starts, ends = (at + 0.04 * (np.arange(16) >= 8) for at in spaced(16, 1e-3, 5e-3))
    made = rig_of(starts, ends, ends[-1] + 1e-2, 1e5)
    drift = dip * LOAD_A * (1 + np.cos(2 * np.pi * made.times / made.times[-1])) / 2
    (row,) = made.but(current=made.current + drift).analyze().rows
    assert_right(row.net_energy_j, made.net_j)


@pytest.mark.full
def test_a_case_that_comes_only_after_thousands_of_windows_gets_its_own_energy():
    made = batches(1200, tau_s=1e-4)
    late = np.arange(len(made.starts)) >= 4400
    more = LOAD_A * pulses(made.times, made.starts[late], made.ends[late], 1e-4)
    table = list(map(ListedWindow, made.starts, made.ends, np.where(late, "b", "a").tolist()))
    result = made.but(current=made.current + more, marker=None).analyze(table)
    assert_right(result.row("a").net_energy_j, made.net_j)
    assert_right(result.row("b").net_energy_j, 2 * made.net_j)


@pytest.mark.full
def test_calls_in_a_batch_may_have_phases():
    made = batches()
    halves = map(ListedWindow, made.starts + LENGTH_S / 4, made.ends - LENGTH_S / 4, ["core"] * 24)
    calls = map(ListedWindow, made.starts, made.ends, ["call"] * 24)
    result = made.but(marker=None).analyze([*calls, *halves])
    assert_right(result.row("call").net_energy_j, made.net_j)
    assert_right(result.row("core").net_energy_j, made.net_j / 2)


@pytest.mark.full
@pytest.mark.parametrize(("count", "calls"), [(2, 30), (3, 1500), (1200, 4)])
def test_batches_may_be_few_or_many(count, calls):
    made = batches(count, calls)
    assert_right(made.analyze().rows[0].net_energy_j, made.net_j)


@pytest.mark.full
def test_intervals_hold_on_random_batches():
    found = [judged(random_batches(seed)) for seed in range(5000, 5036)]
    _, coverage, _, half_width = scores(found)
    assert coverage >= 0.85 and half_width < 0.02


def test_a_recording_that_sleeps_only_once_spans_both_idles():
    starts, ends = spaced(20, LENGTH_S, 2e-3)
    starts[10:], ends[10:] = starts[10:] + 0.1, ends[10:] + 0.1
    made = rig_of(starts, ends, ends[-1] + 3e-3, 1e5, 3e-5)
    is_awake = (made.times < ends[9] + 3e-3) | (made.times > starts[10] - 3e-3)
    (row,) = made.but(current=made.current + 0.2 * LOAD_A * is_awake).analyze().rows
    assert row.net_energy_j.low < made.net_j < 1.2 * made.net_j < row.net_energy_j.high
    gross_j = 1.2 * made.net_j + VOLTS * IDLE_A * LENGTH_S
    assert_right(row.energy_j, gross_j)
    assert row.energy_j.high < 1.05 * gross_j
