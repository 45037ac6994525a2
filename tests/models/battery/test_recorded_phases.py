"""From a recording with pins to a life and its alternatives, against the currents that made it."""

from pathlib import Path

import numpy as np
import pytest
from lives import IDEAL, life, result_of, row

import joulebyte
from joulebyte.core.units import format_duration

# Each step: samples of 0.1 ms, milliamperes, and the pins that are high.
ASLEEP, AWAKE = (300, 0, ""), (20, 2, "0")
ONCE = [AWAKE, (30, 4, "01"), AWAKE, (20, 10, "02"), AWAKE]
THRICE = [AWAKE, *[(30, 4, "01"), AWAKE] * 3]
MARKER = "wake=D0,crypto=D1,radio=D2"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(steps, name="t.csv"):
    """Write six wake-ups, and return the charge of one."""
    whole = [*[ASLEEP, *steps] * 6, ASLEEP]
    levels = [[ma * 1e-3, *(pin in pins for pin in "012")] for _, ma, pins in whole]
    samples = np.repeat(levels, [count for count, _, _ in whole], axis=0)
    table = np.column_stack([np.arange(len(samples)) * 1e-4, samples])
    np.savetxt(name, table, "%.7g", ",", header="time_s,current_A,D0,D1,D2", comments="")
    return sum(count * ma for count, ma, _ in steps) * 1e-7


def product(marker, alternative, activity=""):
    Path("p.toml").write_text(
        'capacity = "1Ah"\nsleep = 0\nvoltage = "3V"\n[[activity]]\nname = "report"\nevery = "1s"\n'
        f'recording = "t.csv"\nmarker = "{marker}"\n{activity}\n'
        f'[[alternative]]\nname = "other"\n{alternative}\n'
    )
    return joulebyte.battery("p.toml")


def near(value):
    return pytest.approx(value, rel=0.005)


def test_each_wake_up_of_a_recording_is_one_period():
    charge_c = record(ONCE)
    found = life("t.csv", marker=MARKER, voltage="3V", every="1s", **IDEAL)
    assert (found.mean_current_a, found.awake_s) == near((charge_c, 11e-3))
    assert found.parts[0].phases == near({"crypto": 12 / 44, "radio": 20 / 44, "unmarked": 12 / 44})
    assert found.cost_s == near(3600 / 32e-6 - 3600 / 44e-6)
    whole = life("t.csv", marker="none", voltage="3V", every="1s", **IDEAL)
    assert whole.mean_current_a == near(6 * charge_c)


def test_a_phase_keeps_what_its_own_phases_leave():
    record([AWAKE, (10, 10, "02"), (20, 4, "012"), (10, 10, "02"), AWAKE])
    found = life("t.csv", marker=MARKER, voltage="3V", every="1s", **IDEAL)
    assert found.parts[0].phases == near({"crypto": 8 / 36, "radio": 20 / 36, "unmarked": 8 / 36})


@pytest.mark.parametrize(
    ("label", "left_c"), [("sign", 12e-6), ("Ascon-AEAD128", 12e-6), ("send", 32e-6)]
)
def test_each_phase_that_names_an_operation_or_a_cipher_is_the_ciphers(label, left_c):
    record(ONCE)
    found = life("t.csv", marker=f"wake=D0,encrypt=D1,{label}=D2", voltage=3, every="1s", **IDEAL)
    assert found.cost_s == near(3600 / left_c - 3600 / 44e-6)


def test_a_whole_recording_of_several_windows_says_so():
    record([(30, 4, "0")])
    notes = joulebyte.battery("t.csv", voltage="3V", every="1s", **IDEAL).notes
    assert any("with its 6 windows" in note for note in notes)


@pytest.mark.full
def test_the_ciphers_phase_may_have_any_name_and_phases_of_its_own():
    record([AWAKE, (20, 4, "01"), (20, 6, "012"), (20, 4, "01"), AWAKE])
    flags = {"marker": "wake=D0,aes=D1,key=D2", "voltage": "3V", "every": "1s", **IDEAL}
    unnamed = joulebyte.battery("t.csv", **flags)
    assert unnamed.rows[0].cost_s is None and any("--crypto" in note for note in unnamed.notes)
    assert life("t.csv", crypto="aes", **flags).cost_s == near(3600 / 8e-6 - 3600 / 36e-6)
    assert life("t.csv", crypto="key", **flags).cost_s == near(3600 / 24e-6 - 3600 / 36e-6)


@pytest.mark.full
def test_phases_that_overlap_take_no_more_time_than_their_wake_up():
    record([AWAKE, (30, 4, "01"), (20, 12, "012"), (30, 10, "02"), AWAKE])
    assert life("t.csv", marker=MARKER, voltage="3V", every="1s", **IDEAL).awake_s == near(12e-3)


def test_an_alternative_stands_for_each_call_of_the_phase():
    record(THRICE)
    _, other = product("wake=D0,crypto=D1", 'energy = "6uJ"\ntime = "1ms"').rows
    assert (other.mean_current_a, other.awake_s) == near((16e-6 + 3 * 2e-6, 11e-3))


@pytest.mark.full
def test_another_builds_recording_brings_its_own_calls():
    record(THRICE), record(ONCE, "other.csv")
    joulebyte.analyze("other.csv", voltage="3V", marker="wake=D0,hw=D1,radio=D2", out="run")
    with pytest.raises(joulebyte.JoulebyteError, match="among hw, radio"):
        product("wake=D0,crypto=D1", 'run = "run"')
    _, other = product("wake=D0,crypto=D1", 'run = "run"\ncrypto = "hw"').rows
    assert (other.mean_current_a, other.source) == (near(16e-6 + 12e-6), "measured")


@pytest.mark.full
def test_a_measured_cipher_replaces_each_phase_by_its_operation():
    record(ONCE)
    joules = {("x", "encrypt"): 3e-6, ("x", "decrypt"): 9e-6, ("null", "encrypt"): 1e-7}
    rows = (row(name, j, 1e-3, cipher=name, operation=op) for (name, op), j in joules.items())
    Path("x.json").write_text(result_of(*rows).to_json())
    _, other = product("wake=D0,encrypt=D1,decrypt=D2", 'run = "x.json"').rows
    assert other.mean_current_a == near(12e-6 + 1e-6 + 3e-6)


def test_a_row_of_another_size_is_not_swapped_in_unasked():
    for name, size in (("old", 1024), ("new", 16)):
        rows = result_of(row(name, 3e-6, 1e-3, cipher=name, operation="encrypt", bytes=size))
        Path(f"{name}.json").write_text(rows.to_json())
    Path("p.toml").write_text(
        '[[activity]]\nname = "a"\nevery = 1\nrun = "old.json"\n'
        '[[alternative]]\nname = "b"\nrun = "new.json"\n'
    )
    with pytest.raises(joulebyte.JoulebyteError, match="b has 16 B, and a 1,024 B"):
        joulebyte.battery("p.toml", **IDEAL)


@pytest.mark.full
def test_a_post_quantum_alternative_pays_for_its_keys_on_the_air():
    record(ONCE)
    kem = 'cipher = "ml-kem-768"\noperation = "encapsulate"\ntarget = "nrf52840"'
    assert any("sends 1,088 B and receives 1,184 B" in note for note in product(MARKER, kem).notes)
    base, other = product("wake=D0,crypto=D1", kem, 'radio = "802.15.4"\nsent = 20').rows
    assert base.airtime_s == pytest.approx((20 + 17) * 32e-6)
    assert other.airtime_s == pytest.approx((20 + 1088 + 10 * 17) * 32e-6 + 11 * 352e-6)
    assert other.gained_s.high < 0


@pytest.mark.parametrize("marker", [pytest.param(MARKER, marks=pytest.mark.full), "D0"])
def test_a_pulse_sags_as_its_recording_shows(marker):
    """Behind 47 µF, 0.1 ms at 60 mA do little, and the same peak for 2 ms is a brown-out."""
    flags = {"every": "1s", "sleep": "2uA", "cell": "cr2032", "cutoff": "2V", "buffer": "47uF"}
    found = []
    for first in ((3, 20, "0"), (1, 60, "0"), (20, 60, "0")):
        record([first, *ONCE])
        joulebyte.analyze("t.csv", marker=marker, voltage="3V", out=f"run{len(found)}")
        found.append(life(f"run{len(found)}", **flags).lifetime_s)
    gentle, spike, long = found
    guessed = life(joulebyte.load("run1"), **flags).lifetime_s  # a result has no samples
    assert guessed.low < 0.7 * gentle.low < spike.low < gentle.low
    assert long.low < 0.05 * spike.low
    assert life("t.csv", marker=marker, voltage="3V", **flags).lifetime_s == long


def test_a_range_that_an_unknown_cutoff_widens_comes_with_that_of_the_usual_one():
    flags = {"energy": "300uJ", "time": "6ms", "voltage": "3V", "every": "10s", "sleep": "2uA"}
    unknown = joulebyte.battery(cell="cr2032", **flags)
    usual, high = (life(None, cell="cr2032", cutoff=v, **flags).lifetime_s for v in ("2V", "2.7V"))
    assert unknown.rows[0].lifetime_s.low == high.low < 0.1 * usual.low
    ends = " to ".join(map(format_duration, (usual.low, usual.high)))
    assert any(note.endswith(f"--cutoff 2V: the range is then {ends}.") for note in unknown.notes)
