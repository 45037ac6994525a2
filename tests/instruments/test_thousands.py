"""A mark that groups thousands is never taken for a decimal one, in a log or in a table."""

import openpyxl
import pytest

import joulebyte
from joulebyte.instruments.logs.labelled import readings_in

MILLIWATTS = [602, 607, 1495, 1502] * 5


def joules(path, lines, **flags):
    path.write_text("\n".join(lines) + "\n")
    return joulebyte.analyze(path, rate=1, **flags).trace.integral_j


def spelled(value, form, marks):
    return format(value, form).translate(str.maketrans(",.", marks))


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'.", "\u202f,"])
def test_a_logs_decimals_show_which_mark_groups(tmp_path, marks):
    lines = [f"Power: {spelled(p, ',.1f', marks)} mW" for p in MILLIWATTS]
    assert joules(tmp_path / "a.log", lines) == pytest.approx(21.03)


@pytest.mark.full
@pytest.mark.parametrize("quiet", [0, 3000])
@pytest.mark.parametrize("marks", [",.", ".,"])
@pytest.mark.parametrize(
    "heading, row", [("Firmware: 1.2", "Power: {} mW"), ("load\tP (mW)", "7\t{}")]
)
def test_thousands_among_whole_numbers_need_the_flag(tmp_path, heading, row, marks, quiet):
    values = [600] * quiet + MILLIWATTS[:3] + [600] * (quiet + 2)
    lines = [heading, *(row.format(spelled(p, ",", marks)) for p in values)]
    with pytest.raises(joulebyte.JoulebyteError, match=r"1[.,]495.*--decimal"):
        joules(tmp_path / "a.txt", lines)
    assert joules(tmp_path / "a.txt", lines, decimal=marks[1]) == pytest.approx(sum(values) / 1e3)


@pytest.mark.parametrize(
    "cells",
    [
        ("1.495", "2.500"),
        ("0", "1.500"),
        ("5", "4.995"),
        ("602", "1.495", "1.5"),
        ("1200", "1.495"),
    ],
)
@pytest.mark.parametrize("heading, row", [("", "Power: {} W"), ("load\tP (W)", "7\t{}")])
def test_ordinary_decimals_need_no_flag(tmp_path, heading, row, cells):
    lines = [heading, *(row.format(cell) for cell in cells * 6)]
    assert joules(tmp_path / "a.txt", lines) == pytest.approx(6 * sum(map(float, cells)))


def test_a_workbooks_numbers_have_no_mark_to_doubt(tmp_path):
    book = openpyxl.Workbook()
    for row in [("time_s", "power_W"), *enumerate([60, 1.495] * 4)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert joulebyte.analyze(tmp_path / "a.xlsx").trace.integral_j == pytest.approx(245.98)


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("P: 1,234,567 uW", [1.234567]),
        ("P: 1.234.567 uW", [1.234567]),
        ("P=1,5 W,I=1,2345 A", [1.5, 1.2345]),
        ("n: 1 500 samples", [1]),
        ("CH 1 500 mA", []),
    ],
)
def test_digits_are_grouped_only_in_threes_and_in_one_reading(line, values):
    assert [reading.value for reading in readings_in(line)] == pytest.approx(values)
