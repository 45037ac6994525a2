"""Other systems: Windows' own Python under Wine, and the simulators compiled for each."""

import json
import os
import subprocess
from importlib.metadata import distribution
from pathlib import Path

import pytest
from outside import ROOT, program
from waveform import STEADY_METER

import joulebyte
from joulebyte.firmware.toolchain import Compiler, run_tool

pytestmark = pytest.mark.full
SIMULATORS = [*ROOT.glob("models/cores/*.c"), *ROOT.glob("models/boot/*.c")]
EXAMPLE = ROOT / "examples/h100-chacha"

# Each step runs in the one process, since Wine takes seconds to import NumPy.
ON_WINDOWS = r"""
import json, subprocess, sys, threading, time
from pathlib import Path
import httpx, joulebyte
from joulebyte.core.options.measure import BuildOptions

counter, windows = sys.argv[1:]
seen = {"platform": sys.platform}
result = joulebyte.analyze(counter, windows=windows)
seen["joules"] = [row.net_energy_j.value for row in result.rows]
joulebyte.report(result, out="report.html")
for name, job in {
    "rapl": lambda: joulebyte.record("rapl", seconds=1, out="never"),
    "unix": lambda: joulebyte.daemon("virtual", listen="unix:a", runs="never-runs"),
    "host": lambda: joulebyte.measure("sha-256", target="host"),
}.items():
    try:
        job()
    except joulebyte.JoulebyteError as error:
        seen[name] = str(error)
seen["flags"] = BuildOptions.parse({"cflags": r'-IC:\lib "-IC:\my files" -DA=\"b\"'}).cflags

def read_all_along():
    while not is_done.wait(0.01):
        try:
            with open("run/trace/trace.json"):
                seen["reads"] = seen.get("reads", 0) + 1
                is_done.wait(0.9)  # longer than a checkpoint's period
        except OSError:
            pass

is_done, _ = threading.Event(), Path("run").mkdir()
threading.Thread(target=read_all_along).start()
marking = "import joulebyte, time\nwith joulebyte.window('µ', bytes=8): time.sleep(0.25)"
try:
    result = joulebyte.record(
        "steady.toml", out="run", rate="2kHz", pause=0.8, command=[sys.executable, "-c", marking]
    )
finally:
    is_done.set()
seen["marked"] = [(row.label, row.bytes, row.time_s.value) for row in result.rows]
seen["failures"] = len(result.failures)
for name in ("trace.csv", "trace.jls"):
    joulebyte.export("run", name)

command = [sys.executable, "-m", "joulebyte"]
said = subprocess.run([*command, "analyze", "run", "--json"], capture_output=True).stdout
seen["json"] = json.loads(said.decode("utf-8"))["rows"][0]["label"]

words = ["daemon", "--meter", "virtual", "--listen", "127.0.0.1:0", "--runs", "runs"]
daemon = subprocess.Popen([*command, *words], stderr=subprocess.PIPE, encoding="utf-8")
try:
    address = next(line for line in daemon.stderr if "Listening" in line).split()[2]
    token = {"Authorization": "Bearer " + Path("runs/token").read_text()}
    with httpx.Client(base_url=address, headers=token, timeout=120, trust_env=False) as client:
        run = client.post("/runs").json()["id"]
        subprocess.run([*command, "mark", "job", "--", "cmd", "/c", "exit"], check=True)
        time.sleep(0.3)
        client.post(f"/runs/{run}/stop").raise_for_status()
        seen["daemon"] = [row["label"] for row in client.get(f"/runs/{run}/result").json()["rows"]]
finally:
    daemon.kill()
Path("seen.json").write_text(json.dumps(seen))
"""


def zig_cc(system, *words):
    run_tool([*Compiler(for_host=True).command, "-target", system, *map(str, words)])


@pytest.mark.parametrize(
    "system", ["x86_64-windows-gnu", "aarch64-macos", "x86_64-macos", "aarch64-linux-gnu"]
)
def test_the_simulators_compile_for(tmp_path, system):
    for source in SIMULATORS:
        flags = "-std=c99", "-O0", "-Wall", "-Werror", "-c", "-o", tmp_path / f"{source.stem}.o"
        zig_cc(system, *flags, source)
    assert len(list(tmp_path.glob("*.o"))) == len(SIMULATORS) > 2


def test_windows_analyses_exports_reports_records_and_marks(tmp_path):
    python = os.environ.get("JOULEBYTE_WINDOWS_PYTHON")
    if not python:
        pytest.skip("JOULEBYTE_WINDOWS_PYTHON is not set")
    (metadata := tmp_path / "metadata/joulebyte-0.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text(distribution("joulebyte").read_text("METADATA"))
    (tmp_path / "steps.py").write_text(ON_WINDOWS, "utf-8")
    (tmp_path / "steady.toml").write_text(STEADY_METER)
    missing = ROOT / "tests/support/emulators/bcryptprimitives.c"
    library = Path(python).with_name("bcryptprimitives.dll")
    zig_cc("x86_64-windows-gnu", "-shared", missing, "-ladvapi32", "-o", library)
    files = EXAMPLE / "counter.csv", EXAMPLE / "longest-windows.csv"
    settings = {
        "PYTHONPATH": f"Z:{ROOT / 'src'};Z:{metadata.parent}",
        "WINEPREFIX": str(Path(python).parent / "wine"),
        "WINEPATH": f"Z:{Path(python).parent};Z:{Path(python).parent / 'Library/bin'}",
        "WINEDEBUG": "-all",
        # No offer to download .NET, no debugger that waits, and no WMI, which Wine 8 has only in
        # part. NumPy needs Microsoft's C library.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,wbemprox=;ucrtbase=n,b",
    }
    environment = {key: os.environ[key] for key in ("PATH", "HOME")} | settings
    done = subprocess.run(
        [program("wine"), python, "steps.py", *(f"Z:{path}" for path in files)],
        cwd=tmp_path,
        env=environment,
        input=b"",
        capture_output=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    seen = json.loads((tmp_path / "seen.json").read_text())

    here = joulebyte.analyze(files[0], windows=files[1])
    assert seen["platform"] == "win32"
    assert seen["joules"] == pytest.approx([row.net_energy_j.value for row in here.rows])
    assert "chacha" in (tmp_path / "report.html").read_text("utf-8").lower()
    assert seen["flags"] == [r"-IC:\lib", r"-IC:\my files", '-DA="b"']

    ((label, size, time_s),) = seen["marked"]
    assert (label, size, seen["json"], seen["failures"]) == ("µ", 8, "µ", 0)
    assert time_s >= 0.24
    assert seen["reads"] >= 2
    integral_j = joulebyte.load(tmp_path / "run").trace.integral_j
    for name in ("trace.csv", "trace.jls"):
        exported = joulebyte.analyze(tmp_path / name)
        assert exported.trace.integral_j == pytest.approx(integral_j, rel=1e-3)
    assert "only for Linux" in seen["rapl"]
    assert "needs Linux" in seen["host"]
    assert seen["daemon"] == ["job"]
    assert seen["unix"].startswith("Windows has no such socket")
