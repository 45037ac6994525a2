"""Windows with other windows, missed calls or other work next to them."""

import numpy as np
import pytest
from rigs import LOAD_A, VOLTS, codes, pulses, rig_of, spaced

import joulebyte
from joulebyte.analysis.summary.regression import compare_results
from joulebyte.core.errors import InputError
from joulebyte.core.window import ListedWindow


def holds(figure, truth):
    return figure.low <= truth <= figure.high


@pytest.mark.full
@pytest.mark.parametrize("seed", range(12))
def test_a_window_that_follows_another_at_once_is_not_charged_its_tail(seed):
    random = np.random.default_rng(seed)
    tau_s, apart_s = random.uniform(3e-5, 2e-4), random.choice([0, 5e-5])
    lengths_s, heights = random.uniform(4e-4, 2e-3, 2), random.uniform(0.3, 2, 2)
    firsts, _ = spaced(12, 4e-3, 1e-2, seed)
    starts = np.add.outer(firsts, [0, lengths_s[0] + apart_s]).ravel()
    ends, labels = starts + np.tile(lengths_s, 12), ["a", "b"] * 12
    made = rig_of(
        starts, ends, ends[-1] + 1e-2, 2e5, tau_s, seed=seed, heights=np.tile(heights, 12)
    )
    result = made.but(marker=None).analyze(list(map(ListedWindow, starts, ends, labels)))
    rows = sorted(result.rows, key=lambda row: row.label)
    for row, truth in zip(rows, VOLTS * LOAD_A * heights * lengths_s, strict=True):
        assert row.net_energy_j.value == pytest.approx(truth, rel=0.05)
        assert holds(row.net_energy_j, truth)


@pytest.mark.parametrize("count", [5, 6, 10, 30])
@pytest.mark.parametrize("pause_s", [5e-4, 3e-3])
def test_a_call_that_nobody_marked_is_not_idle(count, pause_s):
    starts, ends = spaced(count, 1e-3, pause_s, count)
    made = rig_of(starts, ends, ends[-1] + pause_s, 1e5)
    marked = [window for number, window in enumerate(made.table) if number != 2]
    (row,) = made.but(marker=None).analyze(marked).rows
    assert row.net_energy_j.value == pytest.approx(made.net_j, rel=0.01)


@pytest.mark.parametrize("lag_s", [-2e-3, 1e-3, 2e-3])
def test_a_gate_fails_on_new_work_beside_the_windows(lag_s):
    starts, ends = spaced(20, 1e-3, 2e-2)
    old, new = (rig_of(starts, ends, ends[-1] + 2e-2, 1e5, seed=seed) for seed in (1, 2))
    more = LOAD_A * pulses(new.times, starts + lag_s, starts + lag_s + 2e-3) / 3
    new = new.but(current=new.current + more).analyze()
    assert compare_results(old.analyze(), new, 0.02, False).verdict == "fail"
    assert compare_results(new, new, 0.02, False).verdict == "pass"


@pytest.mark.parametrize("rate", [1e-3, 3e-3, 1e-2])
def test_a_table_that_starts_in_step_and_then_drifts_needs_sync(rate):
    starts, ends = spaced(20, 1e-3, 8e-3)
    made = rig_of(starts, ends, ends[-1] + 2e-2, 1e5, 1e-4).but(marker=None)
    table = list(map(ListedWindow, starts * (1 + rate), ends * (1 + rate)))
    with pytest.raises(InputError, match="--sync"):
        made.analyze(table)
    (row,) = made.analyze(table, sync=True).rows
    assert row.net_energy_j.value == pytest.approx(made.net_j, rel=0.01)


@pytest.mark.parametrize("dear", [[5], [5, 17]])
def test_a_few_longer_windows_that_lose_samples_leave_no_cheap_mean(dear):
    starts, ends = spaced(24, 1e-3, 2e-2)
    ends[dear] += 5e-4
    made = rig_of(starts, ends, ends[-1] + 2e-2, 1e5)
    made.current[pulses(made.times, ends[dear] - 4e-4, ends[dear] - 1e-4) > 0] = np.nan
    result = made.analyze()
    assert not result.rows and "overrange" in codes(result)


def test_nor_does_an_overload_in_one_window(tmp_path):
    starts, ends = spaced(24, 1e-3, 2e-2)
    made = rig_of(starts, ends, ends[-1] + 2e-2, 1e5)
    made.current[pulses(made.times, ends[[5]] - 4e-4, ends[[5]] - 1e-4) > 0] = 9.9e37
    result = joulebyte.analyze(made.csv(tmp_path / "a.csv"))
    assert not result.rows and "overrange" in codes(result)


def test_a_row_that_is_set_aside_takes_no_turn_of_the_labels():
    starts, ends = spaced(5, 1e-3, 3e-3)
    made = rig_of(starts, ends, ends[-1] + 3e-3, 1e5, heights=np.array([3, 1, 2, 1, 2]))
    table = list(map(ListedWindow, starts, ends, ["aside", None, None, None, None]))
    result = made.but(marker=None).analyze(table, labels=("a", "b"))
    assert result.row("b").net_energy_j.value == pytest.approx(2 * made.net_j, rel=0.02)


def test_a_slow_tail_is_fitted_in_a_long_train_that_begins_with_an_aside():
    starts, ends = spaced(110, 1e-3, 2e-3)
    made = rig_of(starts + 1e-2, ends + 1e-2, ends[-1] + 3e-2, 5e4, tau=1.5e-3)
    table = list(map(ListedWindow, made.starts, made.ends, ["aside", *["a"] * 109]))
    (row,) = made.but(marker=None).analyze(table).rows
    assert row.net_energy_j.value == pytest.approx(made.net_j, rel=0.03)
