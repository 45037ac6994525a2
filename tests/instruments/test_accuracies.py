"""A file that can tell its meter states that meter's accuracy, and no other file states one."""

import numpy as np
import pyjls
import pytest

import joulebyte
from joulebyte.analysis.signals.channels import choose_load
from joulebyte.analysis.signals.wired_accuracy import wired_accuracy
from joulebyte.core.clock import RegularClock
from joulebyte.core.options.analysis import AnalysisOptions
from joulebyte.core.trace import EXACT, Accuracy, Signal, Trace
from joulebyte.instruments import accuracies
from joulebyte.instruments.recordings import read_trace


@pytest.mark.full
@pytest.mark.parametrize(
    ("pattern", "word"),
    [
        ("ppk/*", "PPK2"),
        ("ppk2-csv/bwlr3d*", "PPK2"),
        ("lpm01a/*", "LPM01A"),
        ("eembc-emon/*", "EnergyRunner"),
        ("scope-bin/*", "oscilloscope"),
        ("scope-csv/[kt]*", "oscilloscope"),
        ("scope-csv/rigol*", "oscilloscope"),
        ("jls/bluejoule*", None),
        ("h100-chacha/counter.csv", None),
        ("powerstat/*", None),
        ("sigrok-sr/ds2408*", None),
    ],
)
def test_real_files(shared, pattern, word):
    found = [read_trace(path).accuracy for path in (shared / "recordings").glob(pattern)]
    assert found
    assert all(word in one.source and one.gain if word else one == Accuracy() for one in found)


@pytest.mark.parametrize("model", ["JS110", "js220", "JS320"])
def test_a_jls_file_by_its_model(tmp_path, model):
    with pyjls.Writer(str(tmp_path / "t.jls")) as writer:
        writer.source_def(1, "meter", "Jetperch", model, "", "")
        writer.signal_def(1, 1, sample_rate=1000, name="power", units="W")
        writer.fsr(1, 0, np.ones(100, np.float32))
    accuracy = read_trace(tmp_path / "t.jls").accuracy
    assert model.upper() in accuracy.source if model != "JS320" else accuracy == Accuracy()


def test_an_exported_simulation_is_exact(tmp_path):
    joulebyte.record("virtual", seconds=0.2, out=tmp_path / "run")
    joulebyte.export(tmp_path / "run", tmp_path / "t.npz", resample="10kHz")
    assert read_trace(tmp_path / "t.npz").accuracy == EXACT


def test_a_monitors_offset_falls_as_its_shunt_grows():
    small, large = (accuracies.ina("ina219", ohms).offset_a for ohms in (0.1, 10))
    assert small == pytest.approx(200e-6 / 0.1, rel=0.05)
    assert large < small / 30


def scope_file(path, **channels):
    rows = zip(np.arange(len(channels["CH1"])) / 1e4, *channels.values(), strict=True)
    lines = [f"x-axis,{','.join(channels)}", "second" + ",Volt" * len(channels)]
    path.write_text("\n".join([*lines, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


@pytest.mark.parametrize("is_high_side", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_scope_within_its_limits_has_the_truth_in_its_interval(tmp_path, seed, is_high_side):
    draw = np.random.default_rng(seed)
    marker = np.tile(np.repeat([0, 1, 0], [100, 50, 100]), 8)
    across_v = 1e-3 + 10e-3 * marker + draw.normal(0, 2e-5, len(marker))  # of 1 ohm

    def read(volts):  # a 95% interval is a little narrower than the limits
        return volts * draw.uniform(0.97, 1.03) + draw.uniform(-1.8e-3, 1.8e-3)

    ends = {"CH1": read(3 + across_v), "CH3": read(3 + 0 * across_v)}
    channels = ends if is_high_side else {"CH1": read(across_v)}
    path = scope_file(tmp_path / "t.csv", **channels, CH2=3.3 * marker)
    result = joulebyte.analyze(path, current="-".join(channels), shunt=1, voltage=3, marker="CH2")
    energy = result.rows[0].energy_j
    assert energy.low < 3 * 11e-3 * 5e-3 < energy.high


def test_a_given_voltage_does_not_have_the_accuracy_of_the_meters_channel():
    clock, accuracy = RegularClock(0, 1), accuracies.joulescope("js220")
    signals = Signal("current", "A", np.ones(9), clock), Signal("voltage", "V", np.ones(9), clock)
    trace = Trace(signals, accuracy=accuracy)
    for given, expected in (({}, accuracy.voltage), ({"voltage": "3V"}, None)):
        options = AnalysisOptions.parse(given)
        assert wired_accuracy(trace, choose_load(trace, options), options).voltage == expected
