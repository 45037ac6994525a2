"""Times `joulebyte analyze` as a whole process, against peers that only read or import.

Name parts to run only those: small, jls, windows, csv, report.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pyjls

import joulebyte

BLOCK, RATE = 1_000_000, 1_000_000
COMMAND = [str(Path(sys.executable).with_name("joulebyte")), "analyze"]
PANDAS = [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])"]
IMPORTS = [sys.executable, "-c", "import numpy, polars, pydantic"]
PYJLS = [
    sys.executable,
    "-c",
    """import sys, pyjls
reader = pyjls.Reader(sys.argv[1])
for signal in reader.signals.values():
    for first in range(0, signal.length, 1 << 20):
        reader.fsr(signal.signal_id, first, min(1 << 20, signal.length - first))""",
]


def block(number=0, cycle=100_000, batch=1):
    """Return one second of samples, with one window for each cycle.

    A `batch` of windows lies close together, and the chip stays awake between them.
    """
    noise = np.random.default_rng(number).standard_normal((2, BLOCK), np.float32)
    places = (number * BLOCK + np.arange(BLOCK)) % (batch * cycle) / cycle - 0.4 * batch
    is_awake = (places >= 0) & (places < (0.2 if batch == 1 else batch / 2 - 0.125))
    marker = (is_awake & (places % 0.5 < 0.375)).astype(np.uint8)
    current = 2e-3 + 4e-3 * is_awake + 4e-3 * marker + 1e-4 * noise[0]
    voltage = 3.3 + 1e-3 * noise[1]
    return current.astype(np.float32), voltage.astype(np.float32), marker


def write_jls(path, blocks, cycle=100_000, batch=1):
    with pyjls.Writer(str(path)) as writer:
        writer.source_def(1, "made up", "", "", "", "")
        writer.signal_def(1, 1, sample_rate=RATE, name="current", units="A")
        writer.signal_def(2, 1, sample_rate=RATE, name="voltage", units="V")
        writer.signal_def(3, 1, data_type=pyjls.DataType.U1, sample_rate=RATE, name="gpi", units="")
        for number in range(blocks):
            current, voltage, marker = block(number, cycle, batch)
            columns = current, voltage, np.packbits(marker, bitorder="little")
            for signal, values in enumerate(columns, start=1):
                writer.fsr(signal, number * BLOCK, values)
            writer.flush()


def write_csv(path, blocks, rows=BLOCK):
    names, columns = ["time_s", "current_A", "voltage_V", "marker"], block(0, rows // 10)
    with path.open("wb") as file:
        for number in range(blocks):
            frame = pl.DataFrame([number + np.arange(BLOCK) / RATE, *columns], schema=names)
            frame.head(rows).write_csv(file, include_header=not number, float_precision=6)


def best_of_three(*command):
    """Return the least wall time of a command, with its CPU time and its peak memory in MB."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            _, status, used = os.wait4(job.pid, 0)
        assert status == 0, command
        runs.append(
            (time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
        )
    return min(runs)


def in_turns(ours, peer, turns):
    """Time two commands in turn, since a shared machine is slow for seconds after a write."""
    times = [(best_of_three(*ours), best_of_three(*peer)) for _ in range(turns)]
    return list(map(min, zip(*times, strict=True)))


def show(title, ours, peer):
    print(
        f"{title}: {ours[0] / peer[0]:.2f} × the time ({ours[0]:.2f} s against {peer[0]:.2f} s; "
        f"CPU {ours[1]:.2f} s against {peer[1]:.2f} s), in {ours[2]:.0f} MB"
    )


def written(write, *arguments):
    """Write a file in a process of its own, since a child starts with its parent's peak memory."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write, *arguments).result()
    os.sync()  # or whichever command is timed first shares the cores with the writing
    return arguments[0]


def compare(kind, write, peer_name, peer, blocks):
    for count in (blocks // 10, blocks):
        with tempfile.TemporaryDirectory() as folder:
            path = written(write, Path(folder) / f"trace.{kind}", count)
            times = in_turns([*COMMAND, path], [*peer, path], 3)
        show(f"{kind}, {count} M samples, against {peer_name}", *times)


def many_windows(blocks=24):
    for batch in (1, 10):
        times = []
        for cycle in (blocks * BLOCK // windows for windows in (1_000_000, 1_000)):
            with tempfile.TemporaryDirectory() as folder:
                path = written(write_jls, Path(folder, "trace.jls"), blocks, cycle, batch)
                times.append(best_of_three(*COMMAND, path))
        show(f"A million windows in {blocks} M samples, {batch} at a time, against 1,000", *times)


def small_file():
    with tempfile.TemporaryDirectory() as folder:
        path = written(write_csv, Path(folder, "trace.csv"), 1, 20_000)
        times = in_turns([*COMMAND, path], IMPORTS, 5)
    show("A CSV of 20,000 rows, against importing NumPy, polars and pydantic", *times)
    print(f"--help: {best_of_three(COMMAND[0], '--help')[0]:.2f} s")


def report_size(blocks):
    with tempfile.TemporaryDirectory() as folder:
        trace, run, page = (Path(folder, name) for name in ("trace.jls", "run", "report.html"))
        write_jls(trace, blocks)
        joulebyte.analyze(trace, out=run)
        joulebyte.report(run, out=page)
        sizes = (file.stat().st_size / 1e6 for file in (page, trace))
        print("The report of {} M samples: {:.1f} MB, from {:.0f} MB".format(blocks, *sizes))


if __name__ == "__main__":
    for folder in Path(joulebyte.__file__).parent.glob("*/"):  # as an install does
        compileall.compile_dir(folder, quiet=2)
    parts = {
        "small": small_file,
        "jls": lambda: compare("jls", write_jls, "pyjls", PYJLS, 200),
        "windows": many_windows,
        "csv": lambda: compare("csv", write_csv, "pandas", PANDAS, 50),
        "report": lambda: report_size(200),
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
