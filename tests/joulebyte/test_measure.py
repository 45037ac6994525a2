"""The main job: from a cipher to a table, a run, a trace and a battery's life."""

import pytest
from folders import toy

import joulebyte

THREE = "ascon-aead128", "chacha20-poly1305", "aes-128-gcm"


def value(row, name):
    return row[name]["value"]


def test_the_model_is_volts_times_amperes_times_time(cli):
    rows = cli.json("measure", *THREE, "--target", "rp2040", "--clock", "160MHz")["rows"]
    assert len(rows) == 3 * 3 * 2
    for row in rows:
        seconds = row["cycles"] / 160e6
        assert value(row, "energy_j") == pytest.approx(3.3 * 33.2e-3 * seconds)
        assert value(row, "net_energy_j") == pytest.approx(3.3 * (33.2e-3 - 0.39e-3) * seconds)
        assert value(row, "energy_per_byte_j") * row["bytes"] == pytest.approx(
            value(row, "energy_j")
        )
        assert row["energy_j"]["low"] < value(row, "energy_j") < row["energy_j"]["high"]
        assert (row["source"], row["boundary"], row["verified"]) == ("modelled", "chip", True)
        assert 0 < row["instructions"] < row["cycles"]
        assert row["code_bytes"] > 1000 > row["stack_bytes"] > 50


@pytest.mark.full
def test_the_virtual_meter_agrees_with_the_model(cli):
    job = "measure", *THREE, "null", "--target", "rp2040,stm32f411"
    modelled, metered = (
        cli.json(*job)["rows"],
        cli.json(*job, "--meter", "virtual")["rows"],
    )
    for model, meter in zip(modelled, metered, strict=True):
        assert meter["source"] == "simulated"
        for name in ("energy_j", "net_energy_j"):
            assert value(meter, name) == pytest.approx(value(model, name), rel=0.02)


def test_the_table_is_ranked_and_names_its_source(cli):
    table = cli("measure", "aes-128-gcm", "null", "--target", "pico", "--bytes", 64).out
    lines = [line.split() for line in table.splitlines() if "  encrypt  " in line]
    assert [(*line[:2], line[-1]) for line in lines] == [
        ("1", "null", "modelled"),
        ("2", "aes-128-gcm", "modelled"),
    ]


def test_per_byte_is_null_at_zero_and_may_count_associated_data():
    flags = {"target": "pico", "bytes": [0, 8], "ad_bytes": 24, "operations": "encrypt"}
    empty, short = joulebyte.measure("ascon-aead128", **flags).rows
    assert empty.energy_per_byte_j is None
    assert short.energy_per_byte_j.value == pytest.approx(short.energy_j.value / 8)
    total = joulebyte.measure("ascon-aead128", per="total", **flags).rows[1]
    assert total.energy_per_byte_j.value == pytest.approx(short.energy_j.value / 32)


@pytest.mark.parametrize("meter", [(), ("--meter", "virtual")])
def test_a_run_gives_its_result_again_and_is_never_overwritten(cli, meter):
    job = "measure", "ascon-aead128", "--target", "pico", "--bytes", 64, "--out", "run", *meter
    first = cli.json(*job)
    assert cli.json("analyze", "run")["rows"] == first["rows"]
    assert joulebyte.load("run").model_dump(mode="json")["rows"] == first["rows"]
    assert "never overwritten" in cli.error(*job)


def test_a_battery_is_sized_from_a_run(cli):
    job = "measure", "ascon-aead128", "--target", "pico", "--bytes", 64, "--operations", "encrypt"
    (row,) = cli.json(*job, "--out", "run")["rows"]
    flags = "--every", "10s", "--sleep", "2uA", "--capacity", "225mAh"
    (life,) = cli.json("battery", "run", *flags)["rows"]
    per_period_c = value(row, "charge_c") + 2e-6 * (10 - value(row, "time_s"))
    assert value(life, "lifetime_s") == pytest.approx(0.225 * 3600 / per_period_c * 10)


def test_wait_states_follow_the_clock_and_a_cold_cache_costs_more():
    def cycles(target, **flags):
        return joulebyte.measure("aes-128-gcm", target=target, bytes=16, **flags).rows[0].cycles

    assert cycles("stm32f103", clock="8MHz") == cycles("stm32f103", clock="24MHz")
    assert cycles("stm32f103", clock="24MHz") < cycles("stm32f103", clock="48MHz")
    assert cycles("stm32f103", clock="48MHz") < cycles("stm32f103")
    assert cycles("rp2040", cold=True) > 1.5 * cycles("rp2040")


def test_flags_reach_the_compiler_and_the_result():
    plain, small = (
        joulebyte.measure("aes-128-gcm", target="pico", bytes=16, cflags=flags).rows[0]
        for flags in ("", "-Oz")
    )
    assert small.code_bytes < plain.code_bytes
    assert "-O2" in plain.compiler
    assert "-Oz" in small.compiler
    assert "-O2" not in small.compiler


def test_given_cycles_are_priced_where_no_simulator_runs(cli):
    (row,) = cli.json("measure", "mine", "--target", "esp32", "--bytes", 64, "--cycles", 24000)[
        "rows"
    ]
    assert value(row, "energy_j") == pytest.approx(3.3 * 0.2614e-3 * 240 * 100e-6)
    assert "--cycles" in cli("measure", "null", "--target", "esp32", status=2).err


def test_a_tree_is_searched_and_code_for_other_chips_is_skipped(cli, tmp_path):
    toy(tmp_path, fault="for (volatile int i = 0; i < 100; i++)")
    toy(tmp_path, implementation="quick")
    toy(tmp_path, implementation="avx2", fault="__builtin_ia32_pause()")
    (toy(tmp_path, implementation="tiny") / "lwc_arch_avr").touch()
    result = cli.json("measure", tmp_path, "--target", "pico", "--bytes", 16)
    assert {skip["label"] for skip in result["skipped"]} == {"toy/avx2", "toy/tiny"}
    speedups = {row["label"]: row["speedup"] for row in result["rows"]}
    assert speedups["toy/ref"] == 1 < speedups["toy/quick"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("ascon-aead12", "--target", "pico"), "ascon-aead128"),
        (("null", "--target", "rp2041"), "rp2040"),
        (("null",), "--target"),
        (("null", "--target", "pico", "--bytes", "1.5"), "whole number"),
        (("null", "--target", "pico", "--clock", "1GHz"), "200 MHz"),
        (("null", "--target", "pico", "--meter", "virtul"), "virtual"),
        (("null", "--target", "pico", "--baseline", "nul"), "'null'"),
        (("null", "--target", "pico", "--per", "totl"), "'total'"),
        (("null", "--target", "pico", "--cc", "no-such-gcc"), "--cc"),
    ],
)
def test_bad_arguments_name_the_fix(cli, arguments, advice):
    assert advice in cli.error("measure", *arguments)


@pytest.mark.parametrize("kind", ["ciphers", "targets", "meters"])
def test_every_list_has_names(cli, kind):
    names = [item["name"] for item in cli.json("list", kind)["items"]]
    assert len(set(names)) == len(names) > 1
    assert all(name in cli("list", kind).out for name in names[:3])
