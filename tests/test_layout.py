"""The folders keep the layout that the architecture page gives, and editors can follow it."""

import ast
import subprocess
import sys
from collections import Counter

import jedi
import pytest
from outside import ROOT

import joulebyte

MAY_IMPORT = {
    "core": set(),
    "configs": {"core"},
    "ciphers": {"core"},
    "analysis": {"core"},
    "instruments": {"core", "configs"},
    "firmware": {"core", "configs", "ciphers"},
    "models": {"core", "configs", "ciphers", "firmware"},
    "reports": {"core", "analysis"},
    "capture": {"core", "configs", "ciphers", "analysis", "instruments", "firmware", "models"},
}
# Within a folder, each subpackage or module may import only those before it.
ORDERS = {
    "analysis": "robust auxiliary signals windows estimation stated phases summary pipeline "
    "export inspection spot_readings",
    "capture": "parallel repeats runs recording measure board host daemon measurement calibration "
    "doctor",
    "models": "cores boot execution checks workloads power virtual battery",
}


def sources_of(name):
    folder = ROOT / {"firmware": "firmware-triggers"}.get(name, name)
    return {path: path.relative_to(folder).with_suffix("").parts for path in folder.rglob("*.py")}


def imports_of(path):
    """The parts of each name that it imports from joulebyte, such as ["core", "units", ...]."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1:] for name in names if name.startswith("joulebyte."))


@pytest.mark.parametrize("name", MAY_IMPORT)
def test_a_folder_imports_only_its_column(name):
    assert len(sources_of(name)) > 1
    allowed = MAY_IMPORT[name] | {name}
    beyond = [
        (path.name, parts)
        for path in sources_of(name)
        for parts in imports_of(path)
        if parts[0] not in allowed
    ]
    assert not beyond


@pytest.mark.parametrize("name", ORDERS)
def test_a_subpackage_imports_only_those_before_it(name):
    order, sources = ["__init__", *ORDERS[name].split()], sources_of(name)
    assert {parts[0] for parts in sources.values()} == set(order)
    backwards = [
        (path.name, imported)
        for path, parts in sources.items()
        for imported in imports_of(path)
        if imported[0] == name and order.index(imported[1]) > order.index(parts[0])
    ]
    assert not backwards
    assert max(Counter(path.parent for path in sources).values()) <= 18


def test_every_public_name_loads_and_is_documented():
    assert len(joulebyte.__all__) >= 21
    assert all(getattr(joulebyte, name).__doc__ for name in joulebyte.__all__)


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("from joulebyte import measure", "src/joulebyte/api/measure.py"),
        ("from joulebyte.analysis.pipeline import analyze_trace", "analysis/pipeline.py"),
        ("from joulebyte.firmware.toolchain import Compiler", "firmware-triggers/toolchain.py"),
    ],
)
def test_go_to_definition_reaches_the_checkout(line, file):
    project, environment = jedi.Project(ROOT), jedi.InterpreterEnvironment()
    script = jedi.Script(
        line, path=ROOT / "capture/new.py", project=project, environment=environment
    )
    assert [found.module_path.resolve() for found in script.goto(follow_imports=True)] == [
        ROOT / file
    ]


@pytest.mark.full
def test_mypy_checks_the_keywords_in_a_users_script(tmp_path):
    (tmp_path / "script.py").write_text(
        "import joulebyte\n"
        'result = joulebyte.measure("null", "xtea", target="pico", bytes=[16, "1KiB"], clock=8e6)\n'
        'joulebyte.battery(result, every="1s", cell="cr2032", supply="ldo")\n'
        'joulebyte.doctor(meter="rapl")\n'
        'joulebyte.measure("null", targt="pico")\n'
        'joulebyte.analyze("t.csv", per="totl")\n'
        "result.rows[0].energy\n"
    )
    command = [sys.executable, "-m", "mypy", "script.py"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    errors = [line.split(":")[1] for line in printed.splitlines() if ": error: " in line]
    assert errors == ["5", "6", "7"], printed
