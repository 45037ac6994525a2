"""No real window is dropped or misnamed, whatever the marker does."""

from dataclasses import replace

import numpy as np
import pytest
from lost_windows import naming, ordered_bench
from random_benches import judged, random_bench
from rigs import IDLE_A, LOAD_A, VOLTS, codes, net, pulses, rig, rig_of
from window_faults import MARKER_FAULTS, marked_bench, mistake, windows_of

import joulebyte
from joulebyte.analysis.auxiliary import AuxiliaryInputs
from joulebyte.analysis.pipeline import analyze_trace
from joulebyte.core.clock import RegularClock
from joulebyte.core.errors import InputError
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.trace import LOGIC, Signal
from joulebyte.core.window import ListedWindow


def calls(lengths, heights=1.0, pause=0.02, lead=0.0, rate=1e4):
    """Return a rig with windows of these lengths on whole samples, a little over `pause` apart."""
    pauses = pause + np.random.default_rng(0).integers(9, size=len(lengths)) / rate
    ends = lead + np.cumsum(pauses + lengths) - 0.5 / rate
    return rig_of(ends - lengths, ends, ends[-1] + pause, rate, heights=heights)


def microjoules(result):
    return {row.label: row.net_energy_j.value * 1e6 * 3 / VOLTS for row in result.rows}


def without(made, lost):
    starts, ends = np.delete([made.starts, made.ends], lost, axis=1)
    return made.but(marker=pulses(made.times, starts, ends).astype(np.uint8))


@pytest.mark.parametrize("fault", MARKER_FAULTS)
def test_windows_are_found_and_named_on_random_benches(fault):
    mistakes = [mistake(marked_bench(fault, seed)) for seed in range(500, 512)]
    assert "mislabelled" not in mistakes
    assert mistakes.count(None) >= 11


@pytest.mark.full
@pytest.mark.parametrize("fault", MARKER_FAULTS)
def test_many_random_benches(fault):
    mistakes = [mistake(marked_bench(fault, seed)) for seed in range(1000, 1100)]
    assert mistakes.count(None) >= 95


@pytest.mark.parametrize("fault", ["none", "cold start", "marks lost", "repeated", "warm-up"])
def test_no_label_shifts_on_random_benches(fault):
    benches = [ordered_bench(fault, seed, rounds=6) for seed in range(700, 712)]
    found = [naming(bench) for bench in benches if not bench.are_alike]
    assert "shifted" not in found
    assert fault == "warm-up" or found.count("right") >= len(found) / 2


def test_quick_calls_beside_slow_ones_are_no_glitches():
    result = calls(np.tile([3e-4, 0.128], 10)).analyze(labels=("quick", "slow"))
    assert microjoules(result) == pytest.approx({"quick": 9, "slow": 3840}, rel=0.01)


@pytest.mark.parametrize("place", [0, 9])
def test_one_long_call_at_an_end_is_kept(place):
    lengths = np.where(np.arange(10) == place, 0.05, 0.005)
    assert microjoules(calls(lengths).analyze()) == pytest.approx({"window": 285}, rel=0.01)


def test_a_late_start_gives_kinds_with_no_names(tmp_path):
    file = calls(np.tile([2e-3, 4e-3, 8e-3], 6)[1:]).csv(tmp_path / "t.csv")
    result = joulebyte.analyze(file, labels=("a", "b", "c"))
    expected = {"unnamed 1": 240, "unnamed 2": 120, "unnamed 3": 60}
    assert microjoules(result) == pytest.approx(expected, rel=0.01)
    assert "label-order" in codes(result)


def test_a_late_start_is_mended_where_the_sizes_show_the_order():
    result = calls(np.tile([2e-3, 4e-3, 8e-3], 6)[1:]).analyze(bytes=(16, 32, 64))
    times = {row.bytes: row.time_s.value for row in result.rows}
    assert times == pytest.approx({16: 2e-3, 32: 4e-3, 64: 8e-3}, rel=0.01)


def test_an_early_stop_keeps_the_names_if_the_start_was_recorded():
    made = calls(np.tile([2e-3, 4e-3, 8e-3], 6)[:-1], lead=0.1)
    expected = {"a": 60, "b": 120, "c": 240}
    assert microjoules(made.analyze(labels=("a", "b", "c"))) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("lost", [[4], [4, 9], [3, 7, 11]])
def test_lost_windows_of_one_length_are_matched_by_their_energy(lost):
    made = without(calls(np.full(18, 4e-3), np.tile([1, 1.5, 2], 6)), lost)
    found = windows_of(made, labels=("a", "b", "c"))
    assert found.case_index.tolist() == np.delete(np.tile([0, 1, 2], 6), lost).tolist()


def test_a_skipped_call_among_like_ones_leaves_no_names():
    found = windows_of(calls(np.full(11, 4e-3)), labels=("a", "b"))
    assert [case.label for case in found.cases] == ["unnamed"]


@pytest.mark.parametrize("lost", [[5], [4, 11], [7, 8]])
def test_the_pace_counts_lost_marks_among_like_windows(lost):
    found = windows_of(without(calls(np.full(20, 4e-3)), lost), labels=("a", "b"))
    assert found.case_index.tolist() == np.delete(np.tile([0, 1], 10), lost).tolist()


@pytest.mark.parametrize(
    ("lengths_s", "rounds", "lost"),
    [((0.012, 5e-3), 2, [0, 3]), ((0.012, 5e-3), 6, [0, 11]), ((6e-3, 0.02, 0.015), 2, [1, 3])],
)
def test_lost_marks_shift_no_label_where_the_count_fits_by_accident(lengths_s, rounds, lost):
    labels = tuple("abc"[: len(lengths_s)])
    made = without(calls(np.tile(lengths_s, rounds), lead=0.2), lost)
    times = {row.label: row.time_s.value for row in made.analyze(labels=labels).rows}
    assert times
    for label, length_s in zip(labels, lengths_s, strict=True):
        assert times.get(label, length_s) == pytest.approx(length_s, rel=0.02)


@pytest.mark.parametrize("skipped", [[5, 12], [6, 8], [15, 17]])
def test_skipped_calls_that_leave_whole_rounds_shift_no_label(skipped):
    truth = np.delete(np.tile([0, 1], 10), skipped)
    index = windows_of(calls(np.array([4e-3, 5e-3])[truth]), labels=("a", "b")).case_index
    assert np.sum(index == truth) >= 15
    assert ((index == truth) | (index < 0)).all()


def test_a_long_pause_in_mid_round_shows_a_late_start():
    made = calls(np.tile([2e-3, 4e-3, 0.1], 6), np.tile([1, 1, 0], 6), pause=5e-3)
    made = without(made, np.arange(2, 18, 3))
    first, stop = np.searchsorted(made.times, [made.starts[1] - 2e-3, made.ends[-3] + 2e-3])
    found = windows_of(made.cut(first, stop), labels=("a", "b"))
    assert [case.label for case in found.cases] == ["unnamed 1", "unnamed 2"]


def test_a_slip_among_many_windows_is_placed_exactly():
    truth = np.delete(np.tile([0, 1, 2], 1500), [700, 2000, 4001])
    made = calls(np.array([1e-3, 2e-3, 3e-3])[truth], pause=1e-3)
    assert windows_of(made, labels=("a", "b", "c")).case_index.tolist() == truth.tolist()


def test_work_is_not_taken_for_controls_that_were_never_seen():
    found = windows_of(calls(np.full(12, 4e-3)), labels=("control", "b"))
    assert not found.is_control.any()


def test_controls_shorter_than_a_sample_shift_no_label():
    made = rig(40, 2e-3, 8e-3, 1e4)
    ends = np.where(np.arange(40) % 2, made.ends, made.starts + 6e-5)
    result = rig_of(made.starts, ends, made.times[-1], 1e4).analyze(labels=("control", "x"))
    (row,) = result.rows
    assert 20 < len(result.windows) < 40
    assert (row.label, row.windows, row.time_s.value) == ("x", 20, pytest.approx(2e-3, rel=0.06))


def test_a_pin_that_floats_for_hundreds_of_pulses():
    made = calls(np.full(20, 1e-3), pause=0.01, lead=0.04, rate=1e5)
    marker, current = made.marker.copy(), made.current + 6e-3 * (made.times < 0.04)
    marker[:4000] = np.repeat(np.random.default_rng(0).integers(0, 2, 2000), 2)
    result = made.but(marker=marker, current=current).analyze()
    assert microjoules(result) == pytest.approx({"window": 30}, rel=0.01)


def test_a_label_that_draws_nothing_is_kept():
    found = windows_of(calls(np.tile([1e-3, 8e-3], 8), np.tile([0, 1], 8)), labels=("hw", "sw"))
    assert found.case_index.tolist() == [0, 1] * 8


@pytest.mark.parametrize("detect", [False, True])
def test_windows_lost_to_overrange_leave_no_mean_of_the_cheap_ones(detect):
    made = calls(np.full(20, 5e-3), np.tile([1, 1, 1, 5], 5))
    made = made.but(current=np.where(made.current > 0.02, np.nan, made.current))
    result = made.analyze(detect=detect)
    assert not result.rows
    assert "overrange" in codes(result)


def test_overrange_in_one_label_spares_the_other():
    made = calls(np.full(20, 5e-3), np.tile([1, 1, 1, 5], 5))
    made = made.but(current=np.where(made.current > 0.02, np.nan, made.current))
    assert microjoules(made.analyze(labels=("a", "b"))) == pytest.approx({"a": 150}, rel=0.01)


@pytest.mark.parametrize("style", ["low", "pulses"])
def test_the_style_is_told_from_the_power_unless_it_is_stated(style):
    made = calls(np.full(10, 5e-3))
    edges = np.append(made.starts, made.ends)
    marker = 1 - made.marker if style == "low" else pulses(made.times, edges, edges + 2e-4)
    made = made.but(marker=marker.astype(np.uint8))
    result = made.analyze()
    assert microjoules(result) == pytest.approx({"window": 150}, rel=0.01)
    assert (result.provenance["windows"]["style"], "marker-style" in codes(result)) == (style, True)
    assert windows_of(made, marker_style="high").provenance["style"] == "high"


def test_short_pauses_between_two_kinds_of_work_are_no_pulses():
    made = calls(np.full(20, 0.02), np.tile([3, 1], 10), pause=4e-3)
    assert windows_of(made).provenance["style"] == "high"


def test_reversed_leads_and_work_that_sleeps_do_not_invert_the_marker():
    made = calls(np.full(10, 5e-3))
    for current in (-made.current, 0.02 - made.current):
        assert windows_of(made.but(current=current)).provenance["style"] == "high"


def test_a_marker_that_drops_for_one_sample_in_every_window():
    made = calls(np.full(4, 2e-3), pause=2e-3)
    marker = made.marker.copy()
    marker[np.searchsorted(made.times, made.starts) + 10] = 0
    (row,) = made.but(marker=marker).analyze().rows
    assert (row.windows, row.time_s.value) == (4, pytest.approx(2e-3))


@pytest.mark.parametrize("apart", [1e-5, 5e-5])
def test_calls_in_a_loop_that_never_sleeps_stay_apart(apart):
    starts = 0.020005 + np.arange(40) * (1e-3 + apart)
    made = rig_of(starts, starts + 1e-3, 0.085, 1e5)
    awake = IDLE_A + LOAD_A * pulses(made.times, starts[0], starts[-1] + 1e-3)
    found = windows_of(made.but(current=awake))
    assert found.case_index.tolist() == [0] * 40


@pytest.mark.parametrize("lag_s", [5e-5, 3e-4, 1.5e-3, -1.5e-3])
def test_a_marker_or_a_table_that_lags_is_moved(lag_s):
    made = rig(pause=9e-3)
    table = [
        ListedWindow(a + lag_s, b + lag_s) for a, b in zip(made.starts, made.ends, strict=True)
    ]
    late = made.but(marker=np.roll(made.marker, round(lag_s * 1e5)))
    for result in (late.analyze(), made.but(marker=None).analyze(table)):
        assert net(result) == pytest.approx(made.net_j, rel=0.01)
        assert result.provenance["windows"]["lag_s"] == pytest.approx(lag_s, abs=1.5e-5)
        assert "marker-lag" in codes(result)


def test_a_table_that_also_drifts_is_refused():
    made = rig(60, pause=9e-3).but(marker=None)
    edges = 2e-3 + 1.0006 * np.column_stack([made.starts, made.ends])
    with pytest.raises(InputError, match="--sync"):
        made.analyze([ListedWindow(*row) for row in edges])


def stamped(made, edges, style):
    edges = np.sort(edges)
    toggles = np.searchsorted(edges, made.times) % 2
    marker = toggles if style == "toggle" else pulses(made.times, edges, edges + 2e-4)
    return made.but(marker=marker.astype(np.uint8))


@pytest.mark.parametrize("style", ["toggle", None])
def test_toggles_and_pulses_with_controls_that_draw_nothing(style):
    made = calls(np.tile([1e-3, 5e-3], 3), np.tile([0, 1], 3))
    made = stamped(made, np.append(made.starts, made.ends), style)
    result = made.analyze(labels=("control", "a"), marker_style=style)
    assert microjoules(result) == pytest.approx({"a": 150}, rel=0.01)


@pytest.mark.parametrize("style", ["low", "pulses"])
@pytest.mark.parametrize("heights", [(0, 1), (1, 0), (0, 1.3, 0.5)])
def test_two_rounds_with_controls_show_the_style(style, heights):
    made = calls(np.full(2 * len(heights), 5e-3), np.tile(heights, 2))
    pulsed = stamped(made, np.append(made.starts, made.ends), style)
    made = pulsed if style == "pulses" else made.but(marker=1 - made.marker)
    labels = tuple(f"at {height}" if height else "control" for height in heights)
    expected = {f"at {height}": 150 * height for height in heights if height}
    assert microjoules(made.analyze(labels=labels)) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("style", ["toggle", None])
def test_toggles_and_pulses_after_the_pin_has_floated(style):
    made = calls(np.full(6, 5e-3), lead=0.1)
    marker = stamped(made, np.append(made.starts, made.ends), style).marker
    marker[:1000] = np.repeat(np.random.default_rng(0).integers(0, 2, 250), 4)
    result = made.but(marker=marker).analyze(marker_style=style)
    assert microjoules(result) == pytest.approx({"window": 150}, rel=0.01)
    assert "stray-edges" in codes(result)


@pytest.mark.parametrize("style", ["toggle", None])
@pytest.mark.parametrize("lag_s", [2e-3, 7e-3, -4e-3])
def test_toggles_and_pulses_that_lag(style, lag_s):
    made = calls(np.tile([5e-3, 8e-3], 4), pause=0.03)
    made = stamped(made, np.append(made.starts, made.ends) + lag_s, style)
    result = made.analyze(marker_style=style, labels=("a", "b"))
    assert microjoules(result) == pytest.approx({"a": 150, "b": 240}, rel=0.01)


def test_a_drifting_idle_between_toggles_is_no_work():
    made = calls(np.full(6, 5e-3), lead=0.3)
    made = made.but(current=made.current + 1.5 * LOAD_A * made.times / made.times[-1])
    found = windows_of(made, marker_style="toggle")
    assert found.stretches.starts_s == pytest.approx(made.starts, abs=1e-4)


@pytest.mark.parametrize("style", ["toggle", "pulses"])
@pytest.mark.parametrize("lost", [4, 14])
def test_the_power_gives_a_lost_toggle_or_pulse(style, lost):
    made = calls(np.full(10, 5e-3))
    made = stamped(made, np.delete(np.append(made.starts, made.ends), lost), style)
    result = made.analyze(marker_style=style)
    assert result.rows[0].windows == 10
    assert microjoules(result) == pytest.approx({"window": 150}, rel=0.01)


def test_a_table_that_is_several_windows_off_needs_sync():
    starts = 0.2 + np.cumsum(np.random.default_rng(1).uniform(0.015, 0.05, 8))
    made = rig_of(starts, starts + 5e-3, starts[-1] + 0.2, 1e4).but(marker=None)
    table = [ListedWindow(start + 0.11, start + 0.115) for start in starts]
    with pytest.raises(InputError, match="--sync"):
        made.analyze(table)
    assert net(made.analyze(table, sync=True)) == pytest.approx(made.net_j, rel=0.02)


@pytest.mark.parametrize("style", ["low", "pulses"])
def test_sync_tells_the_style(style):
    starts = np.cumsum(np.random.default_rng(2).uniform(0.02, 0.06, 8))
    made = rig_of(starts, starts + 5e-3, starts[-1] + 0.05, 1e4)
    edges = np.append(made.starts, made.ends)
    marker = 1 - made.marker if style == "low" else stamped(made, edges, style).marker
    pin = Signal("D0", LOGIC, marker, RegularClock(3.0, 1e-4))
    options = AnalysisOptions(voltage=f"{VOLTS}V", sync=True)
    result = analyze_trace(made.but(marker=None).trace(), options, AuxiliaryInputs(marker=pin))
    assert result.provenance["windows"]["style"] == style
    assert net(result) == pytest.approx(made.net_j, rel=0.02)


def test_a_warm_up_is_not_taken_for_an_early_stop():
    made = calls(np.append(0.012, np.tile([8e-3, 4e-3], 4)), lead=0.2)
    assert not {"a", "b"} & set(microjoules(made.analyze(labels=("a", "b"))))


def test_a_first_call_that_lost_its_mark_is_no_rest():
    made = without(calls(np.tile([8e-3, 4e-3], 4)), [0])
    assert not {"a", "b"} & set(microjoules(made.analyze(labels=("a", "b"))))


@pytest.mark.parametrize(("wake_s", "loop_s"), [(1e-3, 0), (0, 4e-6)])
@pytest.mark.parametrize("counts", [[100], [50, 400]])
def test_controls_of_another_count_leave_the_truth_in_the_interval(wake_s, loop_s, counts):
    counts = np.column_stack([np.full(8, 1000), np.resize(counts, 8)]).ravel()
    is_work = counts < 1000
    made = calls(wake_s + counts * (loop_s + 4e-5 * is_work)).but(marker=None)
    table = [
        ListedWindow(start, end, "a" if work else "control", calls=int(count))
        for start, end, work, count in zip(made.starts, made.ends, is_work, counts, strict=True)
    ]
    energy = made.analyze(table).rows[0].net_energy_j
    assert energy.low < VOLTS * LOAD_A * 4e-5 < energy.high
    if len(set(counts)) > 2:
        assert energy.value == pytest.approx(VOLTS * LOAD_A * 4e-5, rel=0.01)


@pytest.mark.parametrize("early", [0.6, 0.75, 0.9])
@pytest.mark.parametrize("lengths_s", [(2e-3, 2e-3), (2e-3, 4e-3)])
def test_a_table_that_is_early_by_most_of_a_pause_keeps_its_labels(early, lengths_s):
    lengths, heights = np.tile(lengths_s, 10), np.array([1, 0.8])
    ends = np.cumsum(lengths + 8e-3) + 0.02
    made = rig_of(ends - lengths, ends, ends[-1] + 0.02, 5e4, heights=np.tile(heights, 10))
    table = map(ListedWindow, made.starts - early * 8e-3, ends - early * 8e-3, "ab" * 10)
    rows = sorted(made.but(marker=None).analyze(list(table)).rows, key=lambda row: row.label)
    assert [row.net_energy_j.value for row in rows] == pytest.approx(
        VOLTS * LOAD_A * heights * lengths_s, rel=0.01
    )


def test_windows_that_come_once_in_each_round_are_real_though_a_lag_hides_them():
    bench = random_bench(685, slow=True)
    assert bench.analyze().rows[0].windows == 18 and judged(bench)[1]


def test_a_warm_up_of_a_length_between_two_kinds_does_not_join_them():
    lengths = np.append(1.5e-3, np.tile([1e-3, 2.5e-3], 6))
    ends = np.cumsum(lengths + 6e-3)
    rows = rig_of(ends - lengths, ends, ends[-1] + 6e-3, 1e5).analyze(labels=("a", "b")).rows
    assert sorted(row.windows for row in rows) in ([6, 6], [6, 7], [1, 6, 6])


def test_labels_in_blocks_of_unlike_power_do_not_pass_for_a_drifting_table():
    made = rig(30, pause=9e-3).but(marker=None)
    made = made.but(
        current=IDLE_A
        + (made.current - IDLE_A) * np.where(made.times < made.starts[15] - 4e-3, 1, 0.4)
    )
    table = map(ListedWindow, made.starts + 2e-3, made.ends + 2e-3, 15 * "a" + 15 * "b")
    result = made.analyze(list(table))
    assert [net(result, 0), net(result, 1) / 0.4] == pytest.approx([made.net_j] * 2, rel=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_calls_where_the_marker_was_not_recorded_are_not_idle(seed):
    made, random = rig(count=8, seed=seed), np.random.default_rng(seed)
    trace, pause = made.trace(), random.uniform(0.1, 0.9)
    current, marker = trace.signals
    # The marker stops in a pause, and the current goes on into the next call.
    until_s = made.ends[5] + pause * (made.starts[6] - made.ends[5])
    if seed % 2:
        current = current.between(0, made.starts[6] + random.uniform(0.2, 1) * 1e-3)
        marker = marker.between(0, until_s)
    else:
        levels = np.where((made.times > until_s) & (made.times < made.ends[6] + 1e-4), np.nan, 1)
        marker = replace(marker, values=levels * made.marker)
    options = AnalysisOptions(voltage=f"{VOLTS}V", gain_error=0)
    (row,) = analyze_trace(replace(trace, signals=(current, marker)), options).rows
    assert row.net_energy_j.value == pytest.approx(made.net_j, rel=0.005)
    assert row.idle_power_w.value == pytest.approx(VOLTS * IDLE_A, rel=0.005)


def test_a_programs_own_marks_are_never_moved_on_its_processors_counter():
    starts = 0.2 + np.cumsum(np.random.default_rng(1).uniform(0.015, 0.05, 8))
    made = rig_of(starts, starts + 5e-3, starts[-1] + 0.2, 1e4).but(marker=None)
    naps = [ListedWindow(start + 0.11, start + 0.115) for start in starts]
    trace = replace(made.trace(), windows=tuple(naps), boundary="package")
    result = analyze_trace(trace, AnalysisOptions(voltage=f"{VOLTS}V"), AuxiliaryInputs(naps))
    assert [window.start_s for window in result.windows] == pytest.approx(starts + 0.11)
