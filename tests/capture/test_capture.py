"""Nothing is lost, whatever ends a capture."""

import errno
import json
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from doubles import sysfs
from playing import until
from rigs import codes
from waveform import STEADY_METER

import joulebyte
from joulebyte.capture.recording import recorder as recorder_module
from joulebyte.capture.recording.recorder import Recorder
from joulebyte.capture.recording.rig import Rig
from joulebyte.instruments import trace_log
from joulebyte.instruments.meters.base import CURRENT, MARKER, EdgeFinder, Samples, Tick, Wiring
from joulebyte.instruments.recordings import read_trace

SLOW = Rig.find("virtual", {"rate": "100kHz"})


def seconds_in(run):
    index = run / "trace" / "trace.json"
    return json.loads(index.read_text())["signals"][0]["length"] / 1e5 if index.exists() else 0


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
@pytest.mark.full
def test_a_killed_capture_opens_and_ctrl_c_closes_cleanly(tmp_path, ending):
    run = tmp_path / "run"
    command = sys.executable, "-m", "joulebyte", "capture", "--meter", "virtual", "--rate", "100kHz"
    with subprocess.Popen(
        [*command, "--out", run], stdout=subprocess.PIPE, cwd=tmp_path
    ) as process:
        saved_s = set()
        until(lambda: saved_s.add(seconds_in(run)) or len(saved_s - {0}) > 2)
        process.send_signal(ending)
        process.communicate()
    if ending == signal.SIGKILL:
        with (run / "trace" / "0.values").open("ab") as file:
            file.write(b"\x01\x02\x03")  # a write that was cut in the middle
    before = {path: path.read_bytes() for path in run.rglob("*.*")}
    result, trace = joulebyte.load(run), read_trace(run / "trace")
    assert ("incomplete" in codes(result)) == (ending == signal.SIGKILL)
    assert (process.returncode == 0) == (ending != signal.SIGKILL)
    assert {row.label for row in result.rows} == {"made-up-light", "made-up-heavy"}
    assert len(trace.signals[0]) / 1e5 >= max(saved_s)
    # A kill costs what came since the last checkpoint. A busy machine may delay some of them.
    assert min(np.diff(sorted(saved_s))) < 1
    assert before == {path: path.read_bytes() for path in run.rglob("*.*")}


def test_a_full_disk_ends_the_run_and_keeps_it(tmp_path, monkeypatch):
    def full(file, offset, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    with Recorder(SLOW, tmp_path / "run") as recorder:
        until(lambda: seconds_in(tmp_path / "run") > 1)
        monkeypatch.setattr(trace_log, "_write_at", full)
        assert recorder.has_ended.wait(10)
    assert "No space left" in recorder.fault
    result = joulebyte.load(tmp_path / "run")
    assert "incomplete" in codes(result)
    assert result.trace.duration_s > 1


def test_a_slow_disk_makes_a_gap_and_not_a_backlog(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "MOST_WAITING_BYTES", 300_000)
    may_write, write = threading.Event(), trace_log._write_at
    with Recorder(SLOW, tmp_path / "run") as recorder:
        until(lambda: seconds_in(tmp_path / "run") > 0.6)
        monkeypatch.setattr(trace_log, "_write_at", lambda *args: (may_write.wait(), write(*args)))
        until(lambda: recorder._dropped)
        until(
            lambda: (
                recorder._dropped[0, "current"].end_s - recorder._dropped[0, "current"].start_s
                > 0.3
            )
        )
        assert recorder._waiting_bytes <= 300_000
        may_write.set()
        resumed_s = until(lambda: not recorder._dropped and recorder.recorded_s)
        until(lambda: recorder.recorded_s > resumed_s + 1)
    result = joulebyte.load(tmp_path / "run")
    assert "gap" in codes(result)
    light = next(row for row in result.rows if row.label == "made-up-light")
    assert light.energy_j.value == pytest.approx(3.3 * 6e-3 * 20_000 / 48e6, rel=0.005)


def test_a_meters_own_clock_is_found_from_the_quickest_arrivals():
    clock, random = trace_log.ClockMap(1e-3), np.random.default_rng(0)
    for own_s in np.arange(0, 600, 0.05):
        clock.see(Tick(own_s, 1000 + own_s * 1.00005 + random.exponential(0.02)))
    offset_s, rate = clock.line()
    assert offset_s + rate * np.array([0, 600]) == pytest.approx([1000, 1600.03], abs=2e-3)


def test_a_command_is_a_window_and_one_that_fails_gets_no_figure(cli):
    Path("steady.toml").write_text(STEADY_METER)
    job = "capture", "--meter", "steady.toml", "--pause", "0.1", "--bytes", 100
    result = cli.json(*job, "--repeats", 3, "--out", "run", "--", "sleep", "0.2")
    (row,) = result["rows"]
    assert (row["label"], row["windows"], row["bytes"]) == ("sleep", 3, 100)
    assert 0.2 < row["time_s"]["value"] < result["trace"]["duration_s"] / 3 - 0.1
    assert cli.json("analyze", "run")["rows"] == result["rows"]
    assert "never overwritten" in cli.error(*job, "--out", "run", "--", "true")
    failed = cli.json(*job, "--out", "other", "--", "false", status=1)
    assert failed["failures"][0]["code"] == "command-failed"
    assert not failed["rows"]


def test_doctor_gives_a_fix_for_what_is_missing(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("JOULEBYTE_SYSFS", str(tmp_path))
    assert "modprobe" in cli.json("doctor", "--meter", "rapl", status=2)["items"][0]["detail"]
    sysfs.zone(tmp_path, "intel-rapl:0", "package-0", 5)
    items = {item["name"]: item for item in cli.json("doctor")["items"]}
    assert items["rapl"]["ok"]
    assert all(item["detail"] for item in items.values() if not item["ok"])


def test_a_meters_file_names_its_mistake(cli):
    Path("m.toml").write_text('kind = "ina219"\nshnut = 0.1\n')
    error = cli.error("capture", "--meter", "m.toml", "--out", "run")
    assert all(words in error for words in ("m.toml", "shnut", "'shunt'"))
    assert "'joulescope'" in cli.error("capture", "--meter", "joulscope", "--out", "run")
    assert not Path("run").exists()


def test_a_marker_is_unknown_before_and_after_its_own_stream(tmp_path):
    log = trace_log.TraceLog(tmp_path / "trace", [Wiring("meter", (CURRENT, MARKER))], 0, 0)
    levels = (np.arange(700) // 100 % 2).astype(np.uint8)
    for event in (
        Samples(CURRENT.name, np.ones(1000), 0.0, 1e-3),
        *EdgeFinder().feed(levels, 0.05, 1e-3),
    ):
        log.add(0, event)
    log.checkpoint()
    log.close()
    lost_s = read_trace(tmp_path / "trace").signal(MARKER.name).lost
    assert np.ravel(lost_s) == pytest.approx([0, 0.05, 0.75, 1])
