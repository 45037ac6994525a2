"""Windows inside windows: from several pins and from nested rows."""

import sys

import numpy as np
import polars as pl
import pytest
from outside import ROOT
from random_wakeups import random_wakeups
from scipy.signal import lfilter
from waveform import STEADY_METER

import joulebyte
from joulebyte import JoulebyteError
from joulebyte.analysis.phases.steps import Steps
from joulebyte.analysis.phases.taps import Taps
from joulebyte.firmware.toolchain import Compiler, link_for_host

PERIOD_S, VOLTS, SLEEP_A, CYCLE = 1e-5, 3.0, 1e-4, 1500
PINS = "wake=D0,crypto=D1,radio=D2"
# For each pin: its stretches in a wake-up, in samples, and the current that it adds.
WAKE_UP = {"D0": ([(0, 300)], 3e-3), "D1": ([(40, 90)], 1e-3), "D2": ([(150, 250)], 8e-3)}
TRUE_MA_SAMPLES = {"wake": 1750, "crypto": 200, "radio": 1100, "unmarked": 450}


def recording(pins=WAKE_UP, count=8, lag=12.0, **changed):
    """Return the columns of a recording with a lag and noise, and the start of each wake-up."""
    random = np.random.default_rng(0)
    starts = CYCLE * np.arange(1, count + 1) + random.integers(0, 50, count)
    columns, load_a = {}, np.zeros(CYCLE * (count + 2))
    for pin, (stretches, amperes) in (pins | changed).items():
        columns[pin] = np.zeros(len(load_a), np.uint8)
        for start in starts:
            for first, stop in stretches:
                columns[pin][start + first : start + stop] = 1
        load_a += amperes * columns[pin]
    kept = np.exp(-1 / lag)
    current_a = SLEEP_A + lfilter([1 - kept], [1, -kept], load_a)
    current_a += random.normal(0, 2e-5, len(load_a))
    return {"time_s": np.arange(len(load_a)) * PERIOD_S, "current_A": current_a, **columns}, starts


@pytest.fixture
def analyze(tmp_path):
    def run(columns, **options):
        pl.DataFrame(columns).write_parquet(path := tmp_path / "wake-ups.parquet")
        return joulebyte.analyze(path, voltage=f"{VOLTS}V", gain_error=0, **options)

    return run


def in_ma_samples(joules):
    return joules / (VOLTS * PERIOD_S * 1e-3)


def nets(result):
    return {row.label: in_ma_samples(row.net_energy_j.value) for row in result.rows}


def assert_parts_add_up(result, outer="wake"):
    whole = next(row for row in result.rows if row.label == outer)
    parts = [row for row in result.rows if row.within == outer]
    assert sum(row.share.value for row in parts) == pytest.approx(1)
    for name in ("energy_j", "net_energy_j"):
        total = sum(getattr(row, name).value * row.calls for row in parts)
        assert total == pytest.approx(getattr(whole, name).value * whole.calls)


def table(path, starts, rows):
    lines = [
        f"{(start + first) * PERIOD_S},{(start + stop) * PERIOD_S},{label}"
        for start in starts
        for label, first, stop in rows
    ]
    path.write_text("\n".join(["start_s,end_s,label", *lines, ""]))
    return str(path)


def test_three_pins_give_rows_within_rows(analyze):
    result = analyze(recording()[0], marker=PINS, bytes=64)
    assert [(row.label, row.within, row.rank) for row in result.rows] == [
        ("wake", None, 1),
        ("crypto", "wake", None),
        ("radio", "wake", None),
        ("unmarked", "wake", None),
    ]
    assert nets(result) == pytest.approx(TRUE_MA_SAMPLES, rel=0.005)
    assert_parts_add_up(result)
    _, crypto, radio, rest = result.rows
    assert [row.time_s.value / PERIOD_S for row in result.rows] == pytest.approx(
        [300, 50, 100, 150]
    )
    assert crypto.share.low < 205 / 1780 < crypto.share.high < 0.12
    assert crypto.charge_c.value * VOLTS == pytest.approx(crypto.energy_j.value)
    assert crypto.energy_per_byte_j.value == pytest.approx(crypto.energy_j.value / 64)
    assert rest.bytes is None
    assert radio.peak_current_a == pytest.approx(11.1e-3, rel=0.02)
    assert [(w.label, w.within) for w in result.windows[:3]] == [
        (row.label, row.within) for row in result.rows[:3]
    ]


def test_the_terminal_shows_rows_within_rows_and_a_run_keeps_them(cli):
    pl.DataFrame(recording()[0]).write_csv("a.csv")
    shown = cli("analyze", "a.csv", "--voltage", "3V", "--marker", PINS, "--out", "run").out
    lines = [line for line in shown.splitlines() if line.split()[:1] in (["1"], ["·"])]
    assert [line.split()[:2] for line in lines] == [
        ["1", "wake"],
        *(["·", label] for label in ("crypto", "radio", "unmarked")),
    ]
    assert "11.5% ±0." in lines[1]
    assert joulebyte.load("run").windows == joulebyte.analyze("run").windows


def test_nested_rows_of_a_table_go_to_any_depth(analyze, tmp_path):
    columns, starts = recording(D3=([(160, 190)], 2e-3))
    rows = [("hash", 160, 190), ("crypto", 40, 90), ("radio", 150, 250), ("wake", 0, 300)]
    result = analyze(columns, windows=table(tmp_path / "windows.csv", starts, rows))
    found = {(r.within, r.label): in_ma_samples(r.net_energy_j.value) for r in result.rows}
    assert found == pytest.approx(
        {
            (None, "wake"): 1810,
            ("wake", "crypto"): 200,
            ("wake", "radio"): 1160,
            ("radio", "hash"): 390,
            ("radio", "unmarked"): 770,
            ("wake", "unmarked"): 450,
        },
        rel=0.005,
    )
    assert_parts_add_up(result)
    assert_parts_add_up(result, "radio")


@pytest.mark.parametrize("second", [("a", 0, 300), ("a", 20, 60), ("b", 200, 400)])
def test_listed_windows_that_overlap_and_do_not_nest_are_refused(analyze, tmp_path, second):
    columns, starts = recording(count=2)
    with pytest.raises(JoulebyteError, match="overlap"):
        analyze(columns, windows=table(tmp_path / "w.csv", starts, [("a", 0, 300), second]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "wake=D0,crypto=D1"),
        ({"marker": "wake=D0,D1"}, "a label for each"),
        ({"marker": "wake=D0,wake=D1"}, "label wake twice"),
        ({"marker": "wake=D0,crypto=D0"}, "pin D0 twice"),
        ({"marker": "wake=D0,crypto=D9"}, "D9"),
        ({"marker": "wake=D0,crypto=D3"}, "D3 has no edge"),
        ({"marker": PINS, "labels": "a,b"}, "Leave --labels out"),
        ({"marker": PINS, "detect": True}, "exclude each other"),
    ],
)
def test_bad_pins_are_refused(analyze, options, words):
    with pytest.raises(JoulebyteError, match=words):
        analyze(recording(count=2, D3=([], 0))[0], **options)


def test_nested_windows_with_no_label_are_named_by_their_depth(analyze, tmp_path):
    columns, starts = recording(count=3)
    rows = [("", 0, 300), ("", 150, 250), ("", 160, 190)]
    result = analyze(columns, windows=table(tmp_path / "windows.csv", starts, rows))
    assert [(row.within, row.label) for row in result.rows[:3]] == [
        (None, "window"),
        ("window", "phase"),
        ("phase", "phase 2"),
    ]


@pytest.mark.full
@pytest.mark.parametrize(("name", "marker"), [("a.csv", None), ("a.jls", PINS), ("a.sr", "D1")])
def test_an_export_keeps_every_pin(tmp_path, name, marker):
    pl.DataFrame(recording(count=4)[0]).write_parquet(source := tmp_path / "source.parquet")
    joulebyte.export(source, tmp_path / name, voltage="3V", marker=marker)
    result = joulebyte.analyze(tmp_path / name, marker=PINS)
    assert nets(result) == pytest.approx(TRUE_MA_SAMPLES, rel=0.01)
    if marker:  # which the export then needs no flag to find
        assert [row.windows for row in joulebyte.analyze(tmp_path / name).rows] == [4]


@pytest.mark.full
def test_the_export_of_a_phase_has_the_windows_around_it(tmp_path):
    columns, starts = recording(count=4)
    columns["D1"][starts[2] :] = 0
    pl.DataFrame(columns).write_parquet(source := tmp_path / "source.parquet")
    joulebyte.export(source, tmp_path / "a.csv", voltage="3V", marker=PINS, case="crypto")
    assert pl.read_csv(tmp_path / "a.csv").select("D0", "D1").sum().row(0) == (600, 100)


@pytest.mark.full
def test_the_virtual_meter_plays_a_phase_on_each_pin(tmp_path):
    result = joulebyte.record("virtual", marker=PINS, seconds=1, out=tmp_path / "run")
    shares = {row.label: row.share.value for row in result.rows[1:]}
    assert shares == pytest.approx({"crypto": 2 / 8, "radio": 3 / 8, "unmarked": 3 / 8}, rel=0.03)
    with pytest.raises(JoulebyteError, match="on one pin"):
        joulebyte.measure("aes-128-ctr", target="rp2040", meter="virtual", marker=PINS)


NESTED_IN_C = """#include "joulebyte.h"
int main(void) {
    JB_BEGIN(); /* never ended */
    for (int round = 0; round < 9; round++) {
        JB_LABEL("wake", JB_UNKNOWN, 1); JB_BEGIN(); usleep(2000);
        JB_LABEL("crypto", 64, 1); JB_BEGIN(); usleep(4000); JB_END();
        usleep(2000); JB_END(); usleep(20000);
    }
}
"""
NESTED_IN_PYTHON = """import time, joulebyte
for _ in range(9):
    with joulebyte.window("wake"):
        time.sleep(0.002)
        with joulebyte.window("crypto", bytes=64):
            time.sleep(0.004)
        time.sleep(0.002)
    time.sleep(0.02)
"""


@pytest.mark.full
@pytest.mark.parametrize("language", ["C", "Python"])
def test_a_programs_nested_marks_are_phases(tmp_path, language):
    command = [sys.executable, "-c", NESTED_IN_PYTHON]
    if language == "C":
        (tmp_path / "main.c").write_text(NESTED_IN_C)
        compiler, include = Compiler(for_host=True), f"-I{ROOT}/firmware-triggers/marker/src"
        command = [str(link_for_host([compiler.compile(tmp_path / "main.c", [include])], compiler))]
    (meter := tmp_path / "steady.toml").write_text(STEADY_METER)
    result = joulebyte.record(str(meter), command=command, pause=0.1, out=tmp_path / "run")
    marks = [(one.label, one.within, one.bytes) for one in result.windows]
    assert marks == [("wake", None, None), ("crypto", "wake", 64)] * 9
    wake, crypto, rest = (row.time_s.value for row in result.rows)
    assert min(crypto, rest) >= 0.004 and crypto + rest == pytest.approx(wake)


@pytest.mark.parametrize(
    ("lag", "top_a", "delay"),
    [
        (5, 7e-3, 0),
        pytest.param(25, 6e-3, 0, marks=pytest.mark.full),
        pytest.param(5, 9e-3, 70, marks=pytest.mark.full),
    ],
)
def test_clipping_makes_no_phase_dearer(analyze, lag, top_a, delay):
    columns, _ = recording(lag=lag)
    columns["current_A"] = np.roll(columns["current_A"], delay).clip(max=top_a)
    rows = {row.label: row.net_energy_j for row in analyze(columns, marker=PINS).rows}
    for label, true in TRUE_MA_SAMPLES.items():
        assert in_ma_samples(rows[label].low) <= true
    assert rows["radio"].open_side and true_inside(rows["crypto"], "crypto")


def true_inside(net, label):
    return net.has_interval and net.low <= TRUE_MA_SAMPLES[label] / in_ma_samples(1) <= net.high


def test_no_marker_takes_the_whole_trace(analyze):
    result = analyze(recording(count=2)[0], marker="none")
    assert [row.label for row in result.rows] == ["trace"]
    assert result.rows[0].energy_j.value == pytest.approx(result.trace.integral_j)


def test_pins_that_never_nest_are_rivals(analyze):
    columns, _ = recording({"D0": ([(0, 50)], 3e-3), "D1": ([(700, 750)], 2e-3)})
    result = analyze(columns, marker="aes=D0,chacha=D1")
    assert [(row.within, row.rank) for row in result.rows] == [(None, 2), (None, 1)]
    assert nets(result) == pytest.approx({"aes": 150, "chacha": 100}, rel=0.01)
    assert nets(analyze(columns, marker="aes=D0")).keys() == {"aes"}


@pytest.mark.full
def test_phases_that_run_at_once_share_that_stretch(analyze):
    result = analyze(recording(D1=([(120, 170)], 1e-3))[0], marker=PINS)
    assert_parts_add_up(result)
    crypto = result.rows[1]
    assert (
        in_ma_samples(crypto.net_energy_j.low) < 120 < 360 < in_ma_samples(crypto.net_energy_j.high)
    )
    assert [warning.code for warning in crypto.warnings] == ["overlap"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("radio", "outer", "true"), [((220, 320), "wake", 1750), ((290, 390), "wake + radio", 1750)]
)
def test_a_phase_that_sticks_out_is_counted(analyze, radio, outer, true):
    result = analyze(recording(D2=([radio], 8e-3))[0], marker=PINS)
    assert nets(result)[outer] == pytest.approx(true, rel=0.005)
    assert nets(result)["crypto"] == pytest.approx(200, rel=0.01)
    assert_parts_add_up(result, outer)


def spoil(columns, starts, fault):
    pins = [name for name in columns if name.startswith("D")]
    if fault == "active low":
        columns["D1"] = 1 - columns["D1"]
    elif fault == "dropout and spike":
        columns["D2"][starts[2] + 200], columns["D1"][starts[3] + 120] = 0, 1
    elif fault == "late pins":
        columns |= {pin: np.roll(columns[pin], 60) for pin in pins}
    elif fault == "pull-ups at boot":
        for pin in pins:
            columns[pin][20:700] = 1
    elif fault == "gap":
        columns["current_A"][starts[4] + 50 : starts[4] + 70] = np.nan
    elif fault == "cut off":
        return {name: one[starts[0] + 60 : starts[-1] + 200] for name, one in columns.items()}
    elif fault == "analog pins":
        columns |= {pin: 3.3 * columns[pin] for pin in pins}
    return columns


@pytest.mark.full
@pytest.mark.parametrize(
    "fault",
    [
        "active low",
        "dropout and spike",
        "late pins",
        "pull-ups at boot",
        "gap",
        "cut off",
        "analog pins",
    ],
)
def test_faulty_pins(analyze, fault):
    result = analyze(spoil(*recording(), fault), marker=PINS)
    assert nets(result) == pytest.approx(TRUE_MA_SAMPLES, rel=0.02)
    assert len(result.rows) == 4
    assert_parts_add_up(result)


@pytest.mark.full
@pytest.mark.parametrize("offset_s", [0, 7.3])
def test_pins_in_a_logic_analysers_file(analyze, tmp_path, offset_s):
    columns, _ = recording()
    pins = {"time_s": columns["time_s"] + offset_s} | {pin: columns.pop(pin) for pin in WAKE_UP}
    pl.DataFrame(pins).write_csv(path := tmp_path / "logic.csv")
    result = analyze(columns, marker=f"{path}:{PINS}", sync=bool(offset_s), out=tmp_path / "run")
    assert nets(result) == pytest.approx(TRUE_MA_SAMPLES, rel=0.01)
    assert nets(joulebyte.analyze(tmp_path / "run")) == nets(result)


@pytest.mark.full
def test_work_around_the_outer_pin_goes_to_no_phase(analyze):
    result = analyze(recording(awake=([(-100, 0), (300, 420)], 2e-3))[0], marker=PINS)
    assert nets(result)["crypto"] == pytest.approx(200, rel=0.01)
    assert nets(result)["radio"] == pytest.approx(1100, rel=0.01)
    assert_parts_add_up(result)


@pytest.mark.full
@pytest.mark.parametrize("seed", [11, 16, 35, 51])  # each response or delay outlasts the window
def test_work_that_may_be_the_windows_own_stays_in_its_interval(seed):
    wakeups = random_wakeups(seed, faults=seed % 2 == 0, is_surrounded=True)
    ((_, holds, _, half_width),) = wakeups.outcomes(wakeups.analyze(), ["wake"])
    assert holds and half_width < 1.5


@pytest.mark.full
def test_many_calls_in_one_window_give_an_interval(analyze):
    calls = [(first, first + 20) for first in range(10, 290, 35)]
    result = analyze(recording(count=1, D1=(calls, 1e-3), D2=([], 0))[0], marker="all=D0,aes=D1")
    aes = result.rows[1].net_energy_j
    assert 77 < in_ma_samples(aes.low) < 80 < in_ma_samples(aes.high) < 83


@pytest.mark.full
@pytest.mark.parametrize(
    ("seed", "response"),
    [(0, "moving average"), (15, "moving average"), (10, "two lags"), (4, "delay")],
)
def test_a_response_is_found_although_a_wrong_one_fits_nearby(seed, response):
    wakeups = random_wakeups(seed, response)
    assert max(error for _, _, error, _ in wakeups.outcomes(wakeups.analyze())) < 0.1


@pytest.mark.full
@pytest.mark.parametrize(
    ("seed", "response", "is_surrounded"),
    [
        (1025, "one lag", True),  # other work begins in the middle of the margin
        (1005, "moving average", True),
        (1005, "delay", True),  # the highest edge fits another mark too
        (1032, "moving average", True),  # a lag at the wrong mark fits better than at the right one
        (1008, "moving average", True),  # half the width fits nearly as well
        (1016, "moving average", False),  # the window's own edges show other work that is not there
        (1023, "ringing", False),  # it rings on past the steps inside a phase
        (1032, "moving average", False),  # it hides the steps inside short phases
        (1025, "delay", False),  # as long as a step of the load
    ],
)
def test_intervals_hold_where_the_load_mimics_a_response(seed, response, is_surrounded):
    faults = not is_surrounded or seed % 2 == 0
    wakeups = random_wakeups(seed, response, faults, is_surrounded)
    found = list(wakeups.outcomes(wakeups.analyze(), wakeups.true_j))
    assert all(holds for _, holds, _, _ in found)
    assert np.median([half_width for *_, half_width in found]) < 0.08


@pytest.mark.full
@pytest.mark.parametrize(
    ("seed", "response"), [(3000, "Bessel"), (3300, "lag and average"), (3102, "Butterworth")]
)
def test_a_response_of_no_known_shape_is_undone(seed, response):
    wakeups = random_wakeups(seed, response)
    found = list(wakeups.outcomes(wakeups.analyze()))
    assert all(holds for _, holds, _, _ in found)
    assert np.median([error for _, _, error, _ in found]) < 0.035


@pytest.mark.full
@pytest.mark.parametrize(
    ("seed", "response", "is_surrounded"),
    [
        (3200, "CIC", False),  # it is longer than every phase
        (3252, "CIC", True),  # a narrower average fits, if the load is blurred instead
        (3054, "Bessel", True),  # the window's own figure takes its tail for other work
        (20059, "Chebyshev", True),  # it rings on beyond the spline, and uneven phases make up
        (4304, "moving average", False),  # a level for each sample fits with no response
        (4454, "delay", True),  # bursts raise the idle, and miss all calls of a rare phase
    ],
)
def test_intervals_hold_where_the_trace_leaves_the_response_open(seed, response, is_surrounded):
    wakeups = random_wakeups(seed, response, is_surrounded=is_surrounded)
    assert all(holds for _, holds, _, _ in wakeups.outcomes(wakeups.analyze(), wakeups.true_j))


@pytest.mark.parametrize("first", [0, 1e9])
def test_steps_pass_taps_as_samples_pass_a_filter(first):
    random = np.random.default_rng(0)
    lengths, levels = random.integers(1, 9, 30), np.append(random.random(29), 0)
    weights = random.normal(0.2, 0.3, 12)
    weights /= weights.sum()
    taps = Taps(np.arange(13) + 2.5, weights, np.zeros((12, 0)), noise=1)
    steps = Steps(first + np.cumsum(lengths) - lengths, levels[:, None])
    true = lfilter(np.r_[0, 0, 0, weights], 1, np.repeat(levels, lengths))
    # Between whole samples the energy is a line, so a tap of one sample has the mean of three.
    true = lfilter([1 / 8, 3 / 4, 1 / 8], 1, true).cumsum()[1:]
    at = first + np.arange(len(true)) + 1.0
    assert steps.delivered(taps, taps.start, at)[:, 0] == pytest.approx(true, abs=1e-9)
    assert steps.by_tap(taps.knots, at) @ weights == pytest.approx(true, abs=1e-9)


def test_a_rest_too_small_to_move_its_window_does_not_hold_a_gate_open(analyze):
    old = analyze(recording(count=5, lag=2)[0], marker=PINS)

    def with_rest(result, factor, spread):
        *rows, rest = result.rows
        figures = {
            name: (getattr(rest, name) * factor).widened({"edges of unmarked": spread})
            for name in ("energy_j", "net_energy_j")
        }
        return result.replace(rows=[*rows, rest.replace(**figures)])

    changes = (1, 0.05), (1, 0.3), (1.1, 0.01)
    verdicts = [joulebyte.compare(old, with_rest(old, *change)).verdict for change in changes]
    assert verdicts == ["pass", "inconclusive", "fail"]


@pytest.mark.full
def test_random_wake_ups():
    held = []
    for seed in range(20):
        wakeups = random_wakeups(seed, "one lag", faults=False)
        assert_parts_add_up(result := wakeups.analyze())
        held += [holds and error < 0.1 for _, holds, error, _ in wakeups.outcomes(result)]
    assert np.mean(held) >= 0.9


@pytest.mark.full
@pytest.mark.parametrize("delay", [0, 40])
def test_a_phase_has_its_own_peak_and_not_that_of_the_one_before(delay):
    columns, _ = recording(lag=5, D2=([(40, 140)], 8e-3), D1=([(140, 200)], 1e-3))
    columns["current_A"] = np.roll(columns["current_A"], delay)
    result = joulebyte.analyze(columns, marker=PINS, voltage="3V")
    peaks_a = [result.row(label).peak_current_a - SLEEP_A for label in ("radio", "crypto")]
    assert peaks_a == pytest.approx([11e-3, 4e-3], rel=0.05)


@pytest.mark.full
@pytest.mark.parametrize(("seed", "response"), [(90_087, "elliptic"), (90_288, "ringing")])
def test_phases_that_a_response_of_no_known_shape_blurs_are_unsure(seed, response):
    made = random_wakeups(seed, response, is_surrounded=True)
    assert all(error < 1.5 * half for _, _, error, half in made.outcomes(made.analyze()))
