"""What is exported reads back to the same energy, here and in other tools."""

import re
import subprocess

import numpy as np
import pandas as pd
import pyjls
import pytest
from made_files import FILES, write
from outside import program

import joulebyte
from joulebyte.instruments.recordings import read_trace

SUFFIXES = "csv", "parquet", "npz", "jls", "sr", "vcd"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "run"
    flags = {"target": "pico", "bytes": 64, "operations": "encrypt", "meter": "virtual"}
    return folder, joulebyte.measure("ascon-aead128", "null", out=folder, **flags)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_reads_back_with_no_flags(cli, run, suffix):
    folder, result = run
    cli("export", folder, f"t.{suffix}")
    again = cli.json("analyze", f"t.{suffix}")
    assert again["trace"]["integral_j"] == pytest.approx(result.trace.integral_j, rel=1e-6)
    integrals = [window["integral_j"] for window in again["windows"]]
    assert integrals == pytest.approx([w.integral_j for w in result.windows], rel=0.02, abs=1e-7)
    assert {row["source"] for row in again["rows"]} == {"simulated"}


ODD_TRACES = {
    "uneven": [(k + 0.3 * (k % 3 == 1), 1 + k % 7) for k in range(90)],
    "slow": [(1767261600 + 60 * k, 1 + k % 7) for k in range(90)],
    "lost": [(k / 100, "nan" if 30 < k < 40 else 1 + k % 7) for k in range(90)],
    "sessions": [(k + 500 * (k > 40), 1 + k % 7) for k in range(90)],
}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", ODD_TRACES)
def test_uneven_slow_and_broken_traces_read_back(cli, tmp_path, name, suffix):
    rows = "".join(f"{seconds},{watts}\n" for seconds, watts in ODD_TRACES[name])
    (tmp_path / "t.csv").write_text("time_s,power_W\n" + rows)
    joulebyte.export("t.csv", f"u.{suffix}")
    first, again = (joulebyte.analyze(path).trace for path in ("t.csv", f"u.{suffix}"))
    assert again.integral_j == pytest.approx(first.integral_j, rel=1e-5)
    assert again.has_gaps == first.has_gaps


@pytest.mark.full
@pytest.mark.parametrize("name", FILES)
def test_every_layout_reads_back_from_every_export(tmp_path, name):
    path, flags = write(tmp_path, name)
    for suffix in SUFFIXES:
        joulebyte.export(path, tmp_path / f"u.{suffix}", **flags)
        assert joulebyte.analyze(tmp_path / f"u.{suffix}").trace.integral_j == pytest.approx(6)


@pytest.mark.parametrize("rate", ["50kHz", "3333"])
def test_reducing_keeps_the_energy(cli, run, rate):
    cli("export", run[0], "t.csv", "--resample", rate)
    table = pd.read_csv("t.csv")
    assert list(table)[:5] == ["time_s", "current_A", "voltage_V", "power_W", "marker"]
    energy_j = table.power_W.sum() * (table.time_s[1] - table.time_s[0])
    assert energy_j == pytest.approx(run[1].trace.integral_j, rel=1e-6)


def test_a_time_range_and_a_case(cli, run):
    cli("export", run[0], "range.parquet", "--start", "2ms", "--end", "3ms")
    times = pd.read_parquet("range.parquet").time_s
    assert (len(times), times[0]) == (1000, pytest.approx(2e-3))
    cli("export", run[0], "case.csv", "--case", "ascon-aead128", "--windows-out", "w.csv")
    assert set(pd.read_csv("w.csv").label) == {"ascon-aead128", "control"}
    windows = cli.json("analyze", "case.csv", "--windows", "w.csv")["windows"]
    expected = [w.integral_j for w in run[1].windows if w.label == "ascon-aead128"]
    assert [w["integral_j"] for w in windows if w["label"] != "control"] == pytest.approx(expected)


def test_a_table_of_windows_keeps_the_frames_out_of_idle(cli, run):
    cli("export", run[0], "t.csv", "--windows-out", "w.csv")
    pd.read_csv("t.csv").drop(columns="marker").to_csv("bare.csv", index=False)
    rows = cli.json("analyze", "bare.csv", "--windows", "w.csv")["rows"]
    found = {row["label"]: row["net_energy_j"]["value"] for row in rows}
    expected = {row.label: row.net_energy_j.value for row in run[1].rows}
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.full
def test_pyjls_and_numpy_open_ours(cli, run):
    cli("export", run[0], "t.jls")
    cli("export", run[0], "t.npz")
    labels = []
    with pyjls.Reader("t.jls") as reader:
        power = reader.signal_lookup("power")
        watts = reader.fsr(power.signal_id, 0, power.length)
        reader.annotations(1, 0, lambda *annotation: labels.append(annotation[-1]))
    with np.load("t.npz") as arrays:
        assert watts == pytest.approx(arrays["power_W"], rel=1e-6)
    expected = sum(window.label == "ascon-aead128" for window in run[1].windows)
    assert labels.count("ascon-aead128 encrypt") == expected > 0


@pytest.mark.full
@pytest.mark.parametrize("suffix", ["sr", "vcd"])
def test_sigrok_opens_ours(cli, run, suffix):
    cli("export", run[0], f"t.{suffix}")
    kind = ["-I", "vcd"] if suffix == "vcd" else []
    command = [program("sigrok-cli"), "-i", f"t.{suffix}", *kind, "-C", "marker", "-O", "bits"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lines = (line[7:] for line in shown.splitlines() if line.startswith("marker:"))
    (marker,) = (
        signal for signal in cli.json("inspect", run[0])["signals"] if signal["name"] == "marker"
    )
    assert "".join(lines).replace(" ", "").count("01") == marker["rising_edges"] > 0


@pytest.mark.full
def test_gtkwave_converts_ours_and_back(cli, run):
    cli("export", run[0], "t.vcd")
    subprocess.run([program("vcd2fst"), "t.vcd", "t.fst"], check=True)
    subprocess.run([program("fst2vcd"), "t.fst", "-o", "again.vcd"], check=True)
    again = joulebyte.analyze("again.vcd")
    assert again.trace.integral_j == pytest.approx(run[1].trace.integral_j, rel=1e-6)
    assert len(again.windows) == len(run[1].windows)


def test_an_unclosed_jls_is_read_and_left_as_it_is(cli, tmp_path):
    writer = pyjls.Writer("open.jls")
    writer.source_def(1, "meter", "", "", "", "")
    writer.signal_def(1, 1, sample_rate=1000, name="power", units="W")
    writer.fsr(1, 0, np.ones(1_000_000, np.float32))
    writer.flush()
    content = (tmp_path / "open.jls").read_bytes()
    writer.close()
    (tmp_path / "cut.jls").write_bytes(content)
    result = cli.json("analyze", "cut.jls")
    assert result["trace"]["integral_j"] == pytest.approx(result["trace"]["duration_s"])
    assert "cut-off" in [warning["code"] for warning in result["warnings"]]
    assert (tmp_path / "cut.jls").read_bytes() == content


def test_frames_outrank_labels_and_say_so(cli, run):
    cli("export", run[0], "t.csv")
    assert {row["label"] for row in cli.json("analyze", "t.csv")["rows"]} == {
        "ascon-aead128",
        "null",
    }
    assert "--labels would have no effect" in cli.error("analyze", "t.csv", "--labels", "mine")


def test_labels_stay_text_and_nothing_is_replaced_unasked(cli, tmp_path):
    samples = (f"{k / 1000},{1 + k // 50 % 2},{k // 50 % 2}\n" for k in range(650))
    (tmp_path / "t.csv").write_text("time_s,power_W,marker\n" + "".join(samples))
    job = "export", "t.csv", "u.csv", "--labels", "=1+1", "--windows-out", "w.csv"
    cli(*job)
    assert set(pd.read_csv("w.csv").label) == {"'=1+1"}
    assert cli.json("analyze", "u.csv", "--windows", "w.csv")["rows"][0]["label"] == "=1+1"
    assert "--force" in cli.error(*job)
    cli(*job, "--force")
    assert "input" in cli.error("export", "t.csv", "t.csv", "--force")


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("svg", b"<?xml")])
def test_plots(cli, run, tmp_path, suffix, magic):
    cli("export", run[0], f"t.{suffix}")
    assert (tmp_path / f"t.{suffix}").read_bytes().startswith(magic)


def test_a_plots_close_up_is_of_work(cli, run, tmp_path):
    cli("export", run[0], "t.svg")
    assert re.search("One window: (ascon-aead128|null)", (tmp_path / "t.svg").read_text("utf-8"))


def test_two_joulescopes_in_one_file_are_aligned_by_utc(tmp_path):
    with pyjls.Writer(str(tmp_path / "t.jls")) as writer:
        for source in (1, 2):
            writer.source_def(source, f"meter{source}", "", "", "", "")
        for signal, source, first, utc_s in [(1, 1, 500, 12.25), (2, 1, 250, 12), (3, 2, 9000, 10)]:
            writer.signal_def(signal, source, sample_rate=1000, name=f"p{signal}", units="W")
            writer.fsr(signal, first, np.ones(1000, np.float32))
            for second in (0, 1):
                stamp = round((utc_s + second) * pyjls.time64.SECOND)
                writer.utc(signal, first + 1000 * second, stamp)
    starts_s = [signal.start_s for signal in read_trace(tmp_path / "t.jls").signals]
    assert starts_s == pytest.approx([2.25, 2, 0])
