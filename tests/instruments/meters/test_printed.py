"""Boards that print readings: others' sketches, and ours on simavr."""

import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
from doubles.terminal import Terminal
from emulation import simavr_program, with_arduino
from playing import play
from rigs import codes
from serial.tools import list_ports

import joulebyte
from joulebyte.capture.recording.recorder import Recorder
from joulebyte.capture.recording.rig import Rig
from joulebyte.instruments.meters.printed import driver
from joulebyte.instruments.recordings import read_trace

# What the example of Adafruit's INA219 library prints. Its "load" is the bus plus the shunt.
ADAFRUIT = (
    "Bus Voltage:   3.30 V\r\nShunt Voltage: 0.20 mV\r\nLoad Voltage:  3.60 V\r\n"
    "Current:       {ma:.2f} mA\r\nPower:         8.00 mW\r\n\r\n"
)


@pytest.mark.parametrize(
    ("line", "heading", "flags"),
    [
        (ADAFRUIT, "Hello!\r\nMeasuring voltage and current with INA219 ...\r\n", {}),
        ("{ms},{ma:.2f},3.3\n", "time_ms,current_mA,bus_V\n", {}),
        ('{{"current_A": {amperes:.5f}}}\n', "", {"voltage": "3.3V"}),
        ("{ma:.2f}\r\n", "", {"current": "col1", "probe": "col1=0.001", "voltage": "3.3V"}),
    ],
)
def test_others_sketches_give_the_true_energy(doubles, tmp_path, line, heading, flags):
    setup = doubles.serial(line, heading)
    setup.flags = flags
    (row,) = play(setup, tmp_path / "run").rows
    # A line that comes in two pieces is stamped late, where the board prints no time.
    assert (row.windows, row.net_energy_j.value) == (6, pytest.approx(setup.wave.net_j, rel=0.015))
    assert row.net_energy_j.low < setup.wave.net_j < row.net_energy_j.high


@pytest.mark.full
@pytest.mark.parametrize(
    ("line", "flags", "words"),
    [
        ("Current: {ma:.2f}\n", {}, r"Current \(no unit\). Give --current"),
        ("Current: {ma:.2f}\n", {"current": "current"}, "--probe"),
        ("Current: {ma:.2f} mA\n", {}, "Give --voltage"),
        ("Current: {ma:.2f} mA\n", {"current": "curent"}, "'Current'"),
        ("\xf8\x80x\xfe", {}, "baud"),
        ("Failed to find INA219 chip\n", {}, "Failed to find"),
    ],
)
def test_what_cannot_be_read_says_what_to_give(doubles, tmp_path, line, flags, words):
    setup = doubles.serial(line)
    setup.flags = flags
    with pytest.raises(joulebyte.JoulebyteError, match=words):
        play(setup, tmp_path / "run")


@pytest.mark.parametrize(
    ("board_s", "has_gap"),
    [(lambda at_s: at_s + 2**32 / 1e6 - 2, False), (lambda at_s: at_s % 3.456, True)],
)
def test_the_boards_clock_may_wrap_or_restart(doubles, tmp_path, board_s, has_gap):
    setup = doubles.serial(board_s=board_s)
    result = play(setup, tmp_path / "run")
    assert ("gap" in codes(result)) == has_gap
    assert result.rows[0].net_energy_j.value == pytest.approx(setup.wave.net_j, rel=0.005)


def test_a_port_that_is_not_there_gets_those_that_are(monkeypatch, tmp_path):
    monkeypatch.setattr(list_ports, "comports", lambda: [SimpleNamespace(device="COM7")])
    (item,) = joulebyte.doctor(f"serial:{tmp_path / 'absent'}").items
    assert "no such port as" in item.detail
    assert "has COM7" in item.detail


class Printer(Terminal):
    """Prints `text` once `is_open`, since opening a port drops what came before."""

    def __init__(self, text):
        self.rest, self.is_open = text, False
        super().__init__()

    def respond(self, received):
        if self.outbox or not self.is_open:
            return b""
        if not self.rest:
            self.has_played.set()
        piece, self.rest = self.rest[:100], self.rest[100:]
        return piece


@pytest.fixture(scope="module")
def sketch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sketch")
    flags = "compiler.cpp.extra_flags=-DDECIMAL_DIG=9 -DMARKER_PIN=2"
    return with_arduino(driver.SKETCH, folder, "-prefs", flags)


def output_of(sketch, chip, seconds):
    command = [simavr_program("simavr_ina.c"), sketch, str(chip), str(seconds)]
    return subprocess.run(command, capture_output=True, check=True).stdout


@pytest.mark.full
@pytest.mark.parametrize("chip", [219, 226])
def test_our_sketch_on_simavr_gives_the_true_energy(sketch, chip, tmp_path, monkeypatch):
    with closing(Printer(output_of(sketch, chip, 3.3))) as board:
        start = driver.PrintedReadings.start
        monkeypatch.setattr(
            driver.PrintedReadings,
            "start",
            lambda meter: (setattr(board, "is_open", True), start(meter))[1],
        )
        with Recorder(Rig.find(f"serial:{board.port}", {}), tmp_path / "run"):
            assert board.has_played.wait(60)
    (row,) = joulebyte.analyze(tmp_path / "run").rows
    assert (row.windows, row.net_energy_j.value) == (6, pytest.approx(3.3 * 0.03 * 0.2, rel=0.003))
    assert "TI's SBOS" in read_trace(tmp_path / "run/trace").accuracy.source


@pytest.mark.full
def test_our_sketch_says_that_its_chip_is_missing(sketch):
    assert b"no INA219 or INA226 answers" in output_of(sketch, 0, 0.1)
