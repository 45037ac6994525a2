from pathlib import Path

import pytest

import joulebyte

# Table 7 of the Raspberry Pi study: milliamperes, and the watts that it prints.
TABLE_7 = {
    "AES": ((680, 3.41), (630, 3.16), (610, 3.06)),
    "SPECK": ((600, 3.01), (560, 2.81), (570, 2.86)),
    "CLEFIA": ((700, 3.51), (670, 3.36), (680, 3.41)),
}
LINES = [
    (name, operation, *pair)
    for name, pairs in TABLE_7.items()
    for operation, pair in zip(("roundtrip", "encrypt", "decrypt"), pairs, strict=True)
]


@pytest.mark.parametrize(
    ("heading", "line", "idle", "flags"),
    [
        ("label,operation,current_mA", "{},{},{}", "idle,,520", ("--voltage", "5.02V")),
        ("Cipher;Operation;Voltage (V);Current (mA)", "{};{};5,02;{}", "Idle;;5,02;520", ()),
        ("cipher,operation,voltage,current", "{},{},5.02 V,{} mA", "", ("--idle", "2.6104W")),
    ],
)
def test_the_pi_papers_table_gives_its_watts(cli, heading, line, idle, flags):
    Path("t.csv").write_text("\n".join([heading, idle, *(line.format(*entry) for entry in LINES)]))
    rows = cli.json("analyze", "t.csv", "--readings", *flags, "--out", "run")["rows"]
    for row, (name, operation, _, watts) in zip(rows, LINES, strict=True):
        assert (row["label"], row["operation"], row["energy_j"]) == (name, operation, None)
        assert row["power_w"]["value"] == pytest.approx(watts, abs=0.005)
        assert row["net_power_w"]["value"] == pytest.approx(watts - 2.61, abs=0.005)
    assert cli.json("analyze", "run")["rows"] == rows


def test_columns_come_in_any_order_and_idle_needs_no_time(cli):
    Path("t.csv").write_text("bytes,time_ms,power_W,label\n,,2,idle\n8,1,3,a\n8,2,4,b\n")
    rows = cli.json("analyze", "t.csv", "--readings")["rows"]
    assert [row["net_energy_j"]["value"] for row in rows] == pytest.approx([1e-3, 4e-3])


def test_times_make_joules_and_a_missing_unit_is_refused(cli):
    Path("t.csv").write_text(
        "label,power_W,time_s,calls,bytes\nidle,2\naes,3,10,1000,8\naes,3.2,10,1000,8\n"
    )
    (row,) = cli.json("analyze", "--readings", "t.csv")["rows"]
    assert row["net_energy_per_byte_j"]["value"] == pytest.approx(1.1 * 0.01 / 8)
    Path("u.csv").write_text("label,current\naes,680\n")
    assert "current_mA" in cli.error("analyze", "u.csv", "--readings", "--voltage", "5V")


def test_the_error_of_the_time_is_carried_into_the_energy(cli):
    lines = ["label,power_W,time_s", "idle,2", "idle,2.001", "a,3,8", "a,3.001,10", "a,3.002,12"]
    Path("t.csv").write_text("\n".join(lines))
    (row,) = cli.json("analyze", "--readings", "t.csv", "--gain-error", 0)["rows"]
    (allowed,) = cli.json("analyze", "--readings", "t.csv")["rows"]
    assert allowed["net_energy_j"]["systematic"] == {"gain": pytest.approx(0.05 / 3**0.5)}
    shares = [row[key]["high"] / row[key]["value"] for key in ("energy_j", "net_energy_j")]
    assert shares == pytest.approx([row["time_s"]["high"] / 10] * 2, rel=1e-3)


def read(tmp_path, lines):
    (path := tmp_path / "r.csv").write_text("\n".join(["label,power_W,time_s", *lines]))
    return joulebyte.analyze(path, readings=True, gain_error=0)


def test_equal_times_leave_the_scatter_of_the_power_in_the_energy(tmp_path):
    (row,) = read(tmp_path, ["idle,1.0,", "idle,1.1,", "a,2.0,2.5", "a,2.3,2.5", "a,2.1,2.5"]).rows
    assert row.time_s.low < 2.451 < 2.549 < row.time_s.high
    assert row.energy_j.random > 2.5 * row.power_w.random > 0.2


def test_a_lone_reading_scatters_as_the_repeated_ones_do(tmp_path):
    repeats = [f"a,{watts}," for watts in (1.900, 2.101, 1.950, 2.049, 2.000)]
    (row,) = read(tmp_path, ["idle,1.000,", *repeats]).rows
    assert row.idle_power_w.random == pytest.approx(0.04, rel=0.02)
    assert row.net_power_w.has_interval
    assert not read(tmp_path, ["idle,1.000,", "a,2.001,"]).rows[0].net_power_w.has_interval
