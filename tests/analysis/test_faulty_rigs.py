"""The rigs of known truth in ../shared/faults, through the command line."""

import runpy

import pytest

# The rigs' script leaves its files for the garbage collector to close.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")

# The trace holds the answer. Those that test how windows are found are with the windows' tests.
ATTAINABLE = (
    *("inside_a_wake", "two_levels_inside_a_wake", "uart_print_after", "loop_without_sleep"),
    *("lc_ringing", "lc_ringing_q4", "lc_ringing_crowded", "hum_locked", "hum60_locked"),
    *("slow_second_tail", "second_tail_crowded", "bulk_capacitor", "unipolar_clipping"),
    *("pfm_converter", "rtos_tick", "ble_advertising", "wifi_beacon", "rapl_background"),
)
# The trace shows that there are two readings.
AMBIGUOUS = (
    *("inactivity_timer", "range_switch_spike", "half_dithered_8bit"),
    *("point_sampled_locked", "thermal_leakage"),
)


@pytest.fixture
def analyzed(cli, shared, tmp_path, monkeypatch):
    """Return a function that makes a rig's file, and gives its row and its true energy."""
    monkeypatch.setenv("RIGS_OUT", str(tmp_path))
    rigs = runpy.run_path(shared / "faults/benches.py")["RIGS"]

    def analyze(name, seed):
        path, flags, true_j = rigs[name](seed)
        return cli.json("analyze", path, *flags, "--gain-error", "0")["rows"][0], true_j

    return analyze


def passes(name, row, true_j, widened=1):
    """An attainable rig is within 1% or inside ±15%; an ambiguous one is inside its interval."""
    error_j = abs(row["net_energy_j"]["value"] - true_j)
    half_j = row["net_energy_j"]["high"] - row["net_energy_j"]["value"]
    if name in AMBIGUOUS:
        return error_j <= widened * half_j
    return error_j <= 0.01 * true_j or (error_j <= widened * half_j and half_j <= 0.15 * true_j)


@pytest.mark.parametrize("name", [*ATTAINABLE, *AMBIGUOUS])
def test_a_rig_is_never_far_outside_its_interval(analyzed, name):
    assert passes(name, *analyzed(name, 100), widened=2)


@pytest.mark.full
@pytest.mark.parametrize("name", [*ATTAINABLE, *AMBIGUOUS])
def test_a_rig_passes_as_often_as_a_95_percent_interval_must(analyzed, name):
    assert sum(passes(name, *analyzed(name, seed)) for seed in range(200, 205)) >= 4


@pytest.mark.parametrize(("name", "seed"), [("wifi_beacon", 50004), ("rtos_tick", 50001)])
def test_pulses_on_a_clock_of_their_own_are_taken_off(analyzed, name, seed):
    row, true_j = analyzed(name, seed)
    low_j, high_j = (row["net_energy_j"][end] for end in ("low", "high"))
    assert (low_j, high_j) == pytest.approx((true_j, true_j), rel=0.005)


@pytest.mark.parametrize("seed", [8800, 8807, 8837])
def test_a_pulsed_idle_is_no_marker_that_jitters(analyzed, seed):
    assert passes("pfm_converter", *analyzed("pfm_converter", seed))


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("pfm_converter", 8803),  # one pulse or none in each cell of the usual pause
        ("pfm_converter", 8808),
        ("unipolar_clipping", 9902),  # five readings at the highest level, by chance
        ("unipolar_clipping", 20018),
        ("slow_second_tail", 20064),  # a far larger tail beneath a sinking idle fits too
        ("bulk_capacitor", 30011),  # what the fitted tail leaves lies just above both rests
    ],
)
def test_chance_in_the_noise_leaves_a_rig_within_a_percent(analyzed, name, seed):
    row, true_j = analyzed(name, seed)
    assert row["net_energy_j"]["high"] is not None
    assert row["net_energy_j"]["value"] == pytest.approx(true_j, rel=0.01)


@pytest.mark.parametrize("seed", [30026, 30029])
def test_a_tail_that_fits_poorly_by_chance_stays_in_the_interval(analyzed, seed):
    assert passes("thermal_leakage", *analyzed("thermal_leakage", seed))


@pytest.mark.parametrize("seed", [7700, 7702])
def test_a_load_of_seven_steps_is_not_at_a_last_code(analyzed, seed):
    assert passes("half_dithered_8bit", *analyzed("half_dithered_8bit", seed))


def test_ac_coupling_gives_no_figure_and_says_why(analyzed):
    row, _ = analyzed("ac_coupled", 100)
    assert row["energy_j"] is None and row["net_energy_j"] is None
    assert "DC coupling" in row["warnings"][0]["message"]


def test_a_regulators_pulses_are_idle(cli, shared):
    file, table = (shared / f"faults/files/pulsed-idle{end}.csv" for end in ("", "-windows"))
    flags = "--rate", "10kHz", "--voltage", "3V", "--windows", table
    (row,) = cli.json("analyze", file, *flags)["rows"]
    assert row["idle_power_w"]["value"] == pytest.approx(9.55e-3, rel=0.005)
    assert row["net_energy_j"]["value"] == pytest.approx(100.9e-6, rel=0.002)
