"""A fault of the bench travels with the figure, into ranks, comparisons, lives and exports."""

import numpy as np
import pytest

import joulebyte
from joulebyte.analysis.pipeline import analyze_trace
from joulebyte.core.clock import RegularClock
from joulebyte.core.errors import InputError
from joulebyte.core.estimate import Estimate
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.trace import LOGIC, Signal, Trace
from joulebyte.core.warnings import WarningCode

PERIOD_S, VOLTS = 1e-4, 3.0
IDEAL = {"every": "1s", "sleep": "2uA", "capacity": "225mAh"}
GOOD, WORSE, TWO = [(50, 0.011)] * 10, [(50, 0.016)] * 10, [(50, 0.031), (60, 0.016)] * 10


def record(calls, idle_a=1e-3, noise_a=2e-5, pause=200, seed=0):
    """`calls` are (samples, amperes). Gives the current and the marker."""
    random, current, marker = np.random.default_rng(seed), [], []
    for length, amperes in [*calls, (0, 0)]:
        gap = pause + int(random.integers(9))
        current += [idle_a] * gap + [amperes] * length
        marker += [0] * gap + [1] * length
    return np.array(current) + random.normal(0, noise_a, len(current)), np.array(marker, np.uint8)


def analysed(samples, marker, unit="A", meter=None, **options):
    clock = RegularClock(0, PERIOD_S)
    signals = Signal("current", unit, samples, clock), Signal("marker", LOGIC, marker, clock)
    return analyze_trace(Trace(signals, meter=meter), AnalysisOptions(voltage=VOLTS, **options))


def saved(path, current, marker):
    table = np.column_stack([np.arange(len(current)) * PERIOD_S, current, marker])
    np.savetxt(path, table, "%.7g", ",", header="time_s,current_A,marker", comments="")
    return path


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.fixture(scope="module")
def good():
    return analysed(*record(GOOD, seed=1))


def test_a_clean_trace_has_a_note_and_no_warning(cli, tmp_path):
    ran = cli("analyze", saved(tmp_path / "t.csv", *record(GOOD)), "--voltage", "3V")
    assert "warning" not in ran.err
    assert "allow for a --gain-error of 5%" in " ".join(ran.out.split())


def test_a_clipped_row_is_a_lower_bound_everywhere(good, cli, tmp_path):
    current, marker = record(WORSE)
    path = saved(tmp_path / "t.csv", np.minimum(current, 0.011), marker)
    result = joulebyte.analyze(path, voltage=VOLTS, bytes=16, out=tmp_path / "run")
    for again in (result, joulebyte.analyze(tmp_path / "run"), joulebyte.load(tmp_path / "run")):
        (row,) = again.rows
        for figure in (row.energy_j, row.net_energy_j, row.net_energy_per_byte_j, row.charge_c):
            assert figure.low <= figure.value and figure.high is None
        assert (row.rank, row.peak_current_a) == (None, None)
    assert row.net_energy_j.low == pytest.approx(140.9e-6, rel=1e-3)  # less the meter's error
    assert "140.9 µJ or more" in cli("analyze", "run").out
    result = joulebyte.analyze(path, voltage=VOLTS)
    assert joulebyte.compare(good, result).verdict == "inconclusive"
    assert joulebyte.compare(result, good).verdict == "inconclusive"
    assert joulebyte.compare(result, result).rows[0].ratio is None
    for source, keywords in ((result, {}), (path, {"voltage": VOLTS})):
        with pytest.raises(InputError, match="only a lower bound"):
            joulebyte.battery(source, **IDEAL | {"every": "10s"}, **keywords)
    with pytest.raises(InputError, match="--resample would hide"):
        joulebyte.export(path, tmp_path / "e.csv", voltage=VOLTS, resample="2kHz")
    joulebyte.export(path, tmp_path / "e.csv", voltage=VOLTS)
    assert joulebyte.analyze(tmp_path / "e.csv").rows[0].energy_j.high is None


def test_an_overflow_gives_no_figure_and_no_export_hides_it(good, tmp_path):
    current, marker = record(WORSE, idle_a=1e-5, noise_a=2e-4)
    current[marker & np.roll(marker, 35) > 0] += 0.008
    path = saved(tmp_path / "t.csv", (current + 0.02) % 0.04 - 0.02, marker)
    result = joulebyte.analyze(path, voltage=VOLTS)
    assert result.rows[0].energy_j is None
    assert joulebyte.compare(good, result).verdict == "inconclusive"
    with pytest.raises(InputError, match="--resample would hide"):
        joulebyte.export(path, tmp_path / "e.csv", voltage=VOLTS, resample="2kHz")


def test_a_change_of_gain_passes_no_comparison(good):
    current, marker = record(WORSE)
    current[: len(current) * 2 // 3] /= 2
    result = analysed(current, marker)
    assert holds(result.rows[0].net_energy_j, 225e-6)
    assert joulebyte.compare(good, result).verdict != "pass"


def test_a_bound_above_the_old_figure_fails(good):
    current, marker = record(WORSE)
    comparison = joulebyte.compare(good, analysed(np.minimum(current, 0.014), marker))
    assert comparison.verdict == "fail"
    assert "at least 29.9%" in comparison.rows[0].reason


def test_only_the_clipped_rows_lose_their_rank_and_fit():
    current, marker = record([(50, 0.031), (60, 0.008)] * 10)
    clipped, whole = analysed(np.minimum(current, 0.015), marker, labels="a,b").rows
    assert (clipped.rank, whole.rank) == (None, 1)
    assert holds(whole.net_energy_j, VOLTS * 0.007 * 60 * PERIOD_S)
    assert not analysed(np.minimum(current, 0.015), marker, bytes="16,64").fits


@pytest.mark.parametrize(("factor", "code"), [(-1, "reversed-leads"), (5e-4, "second-supply")])
def test_wrong_wiring_gives_no_figure(good, factor, code):
    current, marker = record(WORSE)
    result = analysed(factor * current, marker)
    assert ([failure.code for failure in result.failures], result.rows) == ([code], [])
    assert joulebyte.compare(good, result).verdict == "inconclusive"
    with pytest.raises(InputError, match="no figure"):
        joulebyte.battery(result, **IDEAL)


def test_windows_that_draw_less_than_idle_neither_rank_nor_pass(good):
    current, marker = record(WORSE)
    result = analysed(0.02 - current, marker, marker_style="high")
    assert result.rows[0].rank is None
    assert joulebyte.compare(good, result).verdict != "pass"


def test_reversed_leads_are_bad_input_and_the_advice_works(cli, tmp_path):
    current, marker = record(TWO)
    job = "analyze", saved(tmp_path / "t.csv", -current, marker), "--voltage=3V", "--labels=a,b"
    assert "--probe" in cli(*job, status=2).err
    assert [row["rank"] for row in cli.json(*job, "--probe", "current_A=-1")["rows"]] == [2, 1]


def test_compare_judges_gross_energy_and_idle(good):
    busy = joulebyte.compare(good, analysed(*record(WORSE, idle_a=0.013)))
    assert (busy.verdict, busy.rows[0].ratio.value < 1) == ("fail", True)
    asleep, restless = (
        analysed(*record(GOOD, idle_a=a, seed=round(a * 1e6))) for a in (3e-6, 6e-5)
    )
    assert joulebyte.compare(asleep, restless).rows[0].reason.startswith("Idle rose")
    assert joulebyte.compare(restless, asleep).verdict == "pass"
    current, marker = record(WORSE)
    for share in (0.01, 0.3, 0.6):  # of the current that passes the meter
        assert joulebyte.compare(good, analysed(share * current, marker)).verdict == "inconclusive"
    both_better = analysed(*record([(50, 0.004)] * 10, idle_a=8e-4))
    assert joulebyte.compare(good, both_better).verdict == "pass"


def test_the_meters_error_is_in_the_interval_and_cancels_for_one_meter(good):
    current, marker = record(GOOD)
    high = analysed(1.03 * current, marker)
    assert holds(high.rows[0].net_energy_j, 150e-6)
    exact = analysed(1.03 * current, marker, gain_error=0)
    assert (exact.rows[0].energy_j.systematic.keys() & {"gain", "offset"}, exact.notes) == (
        set(),
        [],
    )
    comparison = joulebyte.compare(good, high)
    assert (comparison.verdict, len(comparison.notes)) == ("fail", 1)
    for other in ({"meter": "another"}, {"gain_error": "3%"}):
        comparison = joulebyte.compare(
            good, analysed(1.03 * current, marker, **other), allow_unlike=True
        )
        assert (comparison.verdict, comparison.notes) == ("inconclusive", [])


def test_an_idle_within_the_unknown_offset_is_no_sleep_current():
    current, marker = record(GOOD, idle_a=2e-6, noise_a=1e-6)
    result = analysed(current + 2e-4, marker)
    assert holds(result.rows[0].energy_j, 165e-6)
    with pytest.raises(InputError, match="no sleep current"):
        joulebyte.battery(result, every="10s", cell="cr2032")
    stated = analysed(current, marker, offset_error="50nA")
    assert joulebyte.battery(stated, every="10s", cell="cr2032").rows[0].lifetime_s


@pytest.mark.parametrize("ohms", [5, 33, 100])
def test_the_interval_spans_both_sides_of_a_shunt(ohms):
    current, marker = record(GOOD)
    (row,) = analysed(
        ohms * current, marker, unit="V", current="current", shunt=ohms, gain_error=0
    ).rows
    assert holds(row.net_energy_j, 150e-6)
    assert holds(row.net_energy_j, 150e-6 * (1 - 0.012 * ohms / VOLTS))


def test_a_bound_stays_one_through_arithmetic():
    bound, plain = Estimate.of(10, 0.1).as_lower_bound(), Estimate.of(2, 0.1)
    for lower in (
        bound * 2,
        bound / plain,
        bound - plain,
        bound + bound,
        bound.widened({"a": 0.1}),
    ):
        assert lower.high is None and lower.low < lower.value
    for upper in (-bound, plain / bound, plain - bound):
        assert upper.low is None and upper.high > upper.value
    assert (bound / bound).low is (bound - bound).high is None


def firmware(random):
    """The keywords of `record` for some firmware on some bench."""
    load_a = 10 ** random.uniform(-2.5, -1.3)
    return {
        "calls": [(int(random.integers(40, 200)), load_a)] * int(random.integers(8, 25)),
        "idle_a": load_a * 10 ** random.uniform(-3.5, -0.7),
        "noise_a": load_a * 10 ** random.uniform(-3.3, -1.8),
        "pause": int(random.integers(150, 600)),
    }


def spoilt(current, marker, old_peak_a, random):
    """Each fault but the clipping is drawn apart. The clipping may hide all of the rise."""
    if random.random() < 0.4:
        current = np.minimum(current, old_peak_a * random.uniform(0.6, 1.1))
    if random.random() < 0.3:
        current = -current
    if random.random() < 0.3:
        marker = 1 - marker
    for first in random.integers(len(current), size=random.choice([0, 0, 2, 8])):
        current[first : first + random.integers(5, 150)] = np.nan
    return current, marker


def verdicts(seeds):
    """For each seed, the verdicts on unchanged firmware and on a spoilt record of worse."""
    for seed in seeds:
        random = np.random.default_rng(seed)
        old = firmware(random)
        before = analysed(*record(**old, seed=3 * seed))
        unchanged = joulebyte.compare(before, analysed(*record(**old, seed=3 * seed + 1))).verdict
        (length, load_a), rise = old["calls"][0], random.uniform(1.08, 1.8)
        call = (length, load_a * rise) if random.random() < 0.7 else (round(length * rise), load_a)
        new = old | {"calls": [call] * len(old["calls"])}
        if random.random() < 0.3:
            new["idle_a"] += load_a * random.uniform(0.02, 0.9)
        try:
            after = analysed(*spoilt(*record(**new, seed=3 * seed + 2), load_a, random))
            yield unchanged, joulebyte.compare(before, after).verdict
        except InputError:
            yield unchanged, "refused"


@pytest.mark.full
def test_compare_passes_unchanged_firmware_and_never_a_spoilt_record_of_worse():
    unchanged, worse = zip(*verdicts(range(60)), strict=True)
    assert unchanged.count("pass") >= 0.9 * len(unchanged)
    assert "pass" not in worse
    assert {"fail", "inconclusive"} <= set(worse)


def test_work_that_a_recording_may_have_cut_short_is_a_lower_bound():
    signal = Signal("power", "W", np.ones(100), RegularClock(0, 0.1))
    trace = Trace((signal,), warnings=(WarningCode.INCOMPLETE.warn("The disk was full."),))
    assert analyze_trace(trace, AnalysisOptions(bytes=100)).rows[0].energy_per_byte_j.open_side == 1
    assert analyze_trace(trace, AnalysisOptions()).rows[0].energy_j.open_side == 0
