"""Products of several activities, from flags and from files; their ciphers and alternatives."""

from pathlib import Path

import pytest
from lives import DAY, IDEAL, holds, life, result_of, row, wake_up

import joulebyte
from joulebyte.core.estimate import Estimate

HEAD = 'capacity = "1Ah"\nsleep = 0\n'
REPORT = '[[activity]]\nname = "report"\nevery = "2s"\nrun = "wake.json"\n'


@pytest.fixture
def product(tmp_path):
    def written(text, **wake):
        (tmp_path / "parts").mkdir(exist_ok=True)
        (tmp_path / "parts/wake.json").write_text(wake_up(**wake).to_json())
        (tmp_path / "parts/tag.toml").write_text(text)
        return tmp_path / "parts/tag.toml"

    return written


def ciphers(null_j=None, **joules):
    known = joules | ({"null": null_j} if null_j else {})
    return result_of(
        *(
            row(name, energy * size / 16, 1e-3, cipher=name, operation=operation, bytes=size)
            for name, energy in known.items()
            for operation, size in (
                ("encrypt", 16),
                ("decrypt", 16),
                ("encrypt", 64),
                ("decrypt", 64),
            )
        )
    )


def test_each_load_has_its_own_period_and_name():
    rows = result_of(row("ble", 30e-6, 1e-3), row("lora", 36e-3, 0.2), row("idle", 1.0, 1.0))
    found = life(rows, load=["ble@1s", "lora:2@1h"], sleep="3uA", capacity="1Ah")
    parts_a = {"ble": 10e-6, "lora": 24e-3 / 3600, "sleep": 3e-6 * (1 - 4 / 3600)}
    total_a = sum(parts_a.values())
    assert found.lifetime_s.value == pytest.approx(3600 / total_a)
    assert found.shares == pytest.approx({name: a / total_a for name, a in parts_a.items()})
    assert (found.period_s, found.awake_s) == pytest.approx((3600, 4))
    assert found.energy_j == pytest.approx(total_a * 3 * 3600)
    assert found.cost_s is None


def test_loads_of_one_period_wake_once():
    rows = result_of(row("encrypt", 30e-6, 1e-3), row("decrypt", 60e-6, 1e-3))
    flags = {"load": ["encrypt:4", "decrypt:1"], "every": "2s", **IDEAL}
    assert life(rows, **flags).mean_current_a == pytest.approx(30e-6)
    assert life(rows, wake_up="1ms", **flags).mean_current_a == pytest.approx(35e-6)


def test_an_operation_as_a_load_gives_a_life_for_each_cipher_and_size():
    rows = ciphers(a=3e-6, b=6e-6)
    lives = joulebyte.battery(rows, load=["encrypt:4", "decrypt"], every="1s", **IDEAL).rows
    assert [one.mean_current_a for one in lives] == pytest.approx([5e-6, 20e-6, 10e-6, 40e-6])
    assert len({one.label for one in lives}) == 4


def test_the_cost_is_against_the_same_product_with_null():
    flags = {"load": "encrypt 16 B", "every": "1s", "sleep": "9uA", "cell": "cr2032"}
    own, null = joulebyte.battery(ciphers(a=30e-6, null_j=27e-6), **flags).rows
    assert own.cost_s == pytest.approx(null.lifetime_s.value - own.lifetime_s.value)
    assert null.cost_s == 0


def test_with_no_null_row_the_baseline_still_wakes():
    rows = result_of(row("encrypt", 60e-6, 1e-3, operation="encrypt"))
    found = life(rows, every="100s", sleep="2uA", cell="cr2032")
    assert found.ended_by == "brown-out"
    lost = found.cost_s / (found.cost_s + found.lifetime_s.value)
    assert lost == pytest.approx(found.shares["encrypt"], rel=0.02)


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (3e-8, 6e-8, "The cipher does not matter"),
        (3e-3, 3.03e-3, "The choice of cipher does not matter"),
        (3e-3, 6e-3, "matters here: a lasts 100% longer than b"),
    ],
)
def test_the_choice_matters_only_if_the_lives_differ(a, b, words):
    rows = ciphers(a=a, b=b)
    rows = rows.replace(rows=rows.rows[::4])
    assert words in joulebyte.battery(rows, every="1s", sleep="2uA", capacity="1Ah").notes[0]


def test_rows_of_other_sizes_are_no_rivals():
    notes = joulebyte.battery(ciphers(a=3e-3), every="1s", sleep="2uA", capacity="1Ah").notes
    assert "choice" not in notes[0]


def test_phases_are_parts_of_their_wake_up_and_no_loads_of_their_own():
    (found,) = joulebyte.battery(wake_up(), every="1s", **IDEAL).rows
    assert found.shares == pytest.approx({"wake": 1})
    assert found.parts[0].phases == pytest.approx({"crypto": 0.25, "radio": 0.5, "unmarked": 0.25})
    assert found.cost_s == pytest.approx(3600 / 30e-6 - 3600 / 40e-6)
    assert found.awake_s == pytest.approx(10e-3)


def test_a_file_adds_up_its_activities(product, tmp_path):
    path = product(
        f'{HEAD}voltage = "3V"\n{REPORT}'
        '[[activity]]\nname = "sensor"\nevery = "1min"\nenergy = "90uJ"\ntime = "9ms"\ncount = 2\n'
        '[[activity]]\nname = "log"\nevery = "10s"\nrecording = "log.csv"\nunit = "I=mA"\n'
        '[[activity]]\nname = "uplink"\nevery = "1h"\nradio = "lora"\nsent = 12\n'
        "spreading_factor = 9\n"
    )
    (path.parent / "log.csv").write_text(
        "time_s,I\n" + "".join(f"{k / 100},2\n" for k in range(10))
    )
    found, alone = life(path), life(load="lora:12B@1h", spreading_factor=9, **IDEAL)
    parts_a = {"report": 20e-6, "sensor": 1e-6, "log": 20e-6, "uplink": alone.mean_current_a}
    assert {k: v * found.mean_current_a for k, v in found.shares.items()} == pytest.approx(parts_a)
    assert (found.label, found.airtime_s) == ("tag", pytest.approx(0.205824))
    assert life(path, capacity="2Ah").lifetime_s.value == pytest.approx(2 * found.lifetime_s.value)


def test_alternatives_replace_the_crypto_phase(product, cli):
    path = product(
        f"{HEAD}{REPORT}"
        '[[alternative]]\nname = "hardware"\nenergy = "6uJ"\ntime = "1ms"\n'
        '[[alternative]]\nname = "other build"\nrun = "other.json"\n'
        '[[alternative]]\nname = "much the same"\nenergy = "31uJ"\ntime = "3ms"\n',
        error=0.05,
    )
    (path.parent / "other.json").write_text(wake_up(crypto_j=90e-6).to_json())
    answer = joulebyte.battery(path)
    base, hardware, other, same = answer.rows
    assert base.gained_s is None
    assert hardware.gained_s.value == pytest.approx(3600 / 16e-6 - 3600 / 20e-6)
    assert other.gained_s.value == pytest.approx(3600 / 30e-6 - 3600 / 20e-6)
    # The lives' own ranges overlap more than the gain is in doubt.
    assert hardware.gained_s.low > 0 and other.gained_s.high < 0 and holds(same.gained_s, 0)
    printed = cli("battery", path).out
    for words in ("hardware gains 521 days", "other build loses", "much the same may gain or lose"):
        assert words in printed


def test_a_clipped_run_is_named_and_takes_only_its_own_life(product):
    alternatives = (
        '[[alternative]]\nname = "hardware"\nrun = "clipped.json"\n'
        '[[alternative]]\nname = "cheap"\nenergy = "3uJ"\ntime = "1ms"\n'
    )
    path, clipped = product(HEAD + REPORT + alternatives), row("crypto", 1e-6, 1e-3)
    clipped["energy_j"] = Estimate.of(1e-6, 1e-8).as_lower_bound()
    (path.parent / "clipped.json").write_text(result_of(clipped).to_json())
    found = joulebyte.battery(path)
    assert [one.mean_current_a for one in found.rows] == pytest.approx([20e-6, 15.5e-6])
    (warning,) = found.warnings
    assert warning.cause.startswith("hardware has no life") and "clipped.json" in warning.cause
    assert joulebyte.check(path, min="life=1day").verdict == "inconclusive"
    with pytest.raises(joulebyte.JoulebyteError, match=r"clipped\.json: .* lower bound"):
        joulebyte.battery(product(HEAD + REPORT.replace("wake.json", "clipped.json")))


@pytest.mark.parametrize(
    "flags",
    [
        {"load": ["encrypt", "decrypt"], "every": "2s"},
        {"load": ["encrypt@2s", "decrypt@3s"], "radio": "ble"},
        {"scenario": "weather-station"},
        {"every": "2s"},
    ],
)
@pytest.mark.parametrize("clipped", ["aes", "null"])
def test_a_clipped_row_takes_only_the_lives_that_rest_on_it(flags, clipped):
    whole = ciphers(null_j=1e-6, aes=30e-6, ascon=10e-6)
    exchange = result_of(row("x25519", 1e-3, 0.1, cipher="x25519", operation="keyexchange")).rows
    whole = whole.replace(rows=[*whole.rows, *(exchange if "scenario" in flags else [])])
    rows = [
        one.replace(energy_j=one.energy_j.as_lower_bound())
        if (one.label, one.operation) == (clipped, "decrypt")
        else one
        for one in whole.rows
    ]
    before, after = (
        joulebyte.battery(r, **flags, **IDEAL) for r in (whole, whole.replace(rows=rows))
    )
    lives, kept = ({one.label: one.lifetime_s for one in r.rows} for r in (before, after))
    lost = [one.cause.split(" has no life")[0] for one in after.warnings if one.code == "no-life"]
    assert lost and all(label.startswith(clipped) for label in lost)
    assert kept == {label: one for label, one in lives.items() if label not in lost}
    assert any(label.startswith("ascon") for label in kept)


def test_a_budget_on_a_row_with_no_life_is_inconclusive():
    known = {"energy_j": Estimate.of(1e-6, 1e-8)}
    bound = {"energy_j": known["energy_j"].as_lower_bound()}
    rows = result_of(row("a", 1e-6, 1e-3) | bound, row("b", 1e-6, 1e-3) | known)
    flags = {"min": "life=1day", "every": "1s", **IDEAL}
    verdicts = [joulebyte.check(rows, case=case, **flags).verdict for case in ("a", "b", None)]
    assert verdicts == ["inconclusive", "pass", "inconclusive"]


def test_a_gains_range_holds_it_for_any_radio_and_cell_within_theirs(tmp_path):
    for name, size in (("old", 32), ("new", 1088)):
        keys = row(name, 1e-4, 0.01, operation="encapsulate", sent_bytes=size)
        (tmp_path / f"{name}.json").write_text(result_of(keys).to_json())
    (path := tmp_path / "p.toml").write_text(
        'cell = "lipo"\ncutoff = "3V"\nsleep = "300uA"\n[[activity]]\nname = "a"\nevery = "6h"\n'
        'run = "old.json"\nradio = "radio.toml"\n[[alternative]]\nname = "b"\nrun = "new.json"\n'
    )

    def gained(scale, **flags):
        figures = {"bit_rate": 1e4, "payload": 100, "overhead": 5, "supply": 3, "start_up": 0.01}
        figures |= {"transmit_current": 0.05 * scale, "receive_current": 0.01 * scale, "error": 0.5}
        tables = (f'[{key}]\nvalue = {value}\nsource = "me"\n' for key, value in figures.items())
        (tmp_path / "radio.toml").write_text('name = "mine"\n' + "".join(tables))
        return joulebyte.battery(path, **flags).rows[1].gained_s

    span = gained(1)
    assert span.high < 0
    for scale, capacity in ((1.45, "570mAh"), (0.55, "430mAh")):
        assert holds(span, gained(scale, capacity=capacity).value)


def test_the_error_of_a_chips_model_cancels_in_a_gain(tmp_path):
    for name, joules in (("old", 30e-6), ("new", 20e-6)):
        energy = Estimate.of(joules, 0, systematic={"chip.power": 0.3, f"chip.mix of {name}": 0.02})
        keys = {"energy_j": energy, "charge_c": energy / 3, "source": "modelled", "cipher": name}
        (tmp_path / f"{name}.json").write_text(result_of(row(name, 1, 1e-3) | keys).to_json())
    (path := tmp_path / "p.toml").write_text(
        '[[activity]]\nname = "a"\nevery = "1s"\nrun = "old.json"\n'
        '[[alternative]]\nname = "b"\nrun = "new.json"\n'
    )
    gain = joulebyte.battery(path, **IDEAL).rows[1].gained_s
    assert gain.low > 0
    assert all(holds(gain, 3600 * 3 * (1 / 20e-6 - 1 / 30e-6) / error) for error in (0.6, 1.5))


@pytest.mark.full
def test_the_plots_name_what_they_show(product, cli):
    path = product(HEAD + REPORT)
    cli("battery", path, "--plot", "life.svg")
    drawn = Path("life.svg").read_text("utf-8")
    assert all(words in drawn for words in ("report: crypto", "Charge left", "Life against period"))
    assert "--force" in cli.error("battery", path, "--plot", "life.svg")


def test_a_modelled_alternative_is_labelled_and_spans_the_boards_current(product):
    swap = 'name = "ascon"\ncipher = "ascon-aead128"\ntarget = "pico"\nbytes = 64\n'
    base, ascon = joulebyte.battery(product(f"{HEAD}{REPORT}[[alternative]]\n{swap}")).rows
    (call,) = joulebyte.measure("ascon-aead128", target="pico", bytes=64, operations="encrypt").rows
    assert (base.source, ascon.source) == ("measured", "modelled")
    assert ascon.mean_current_a == pytest.approx((30e-6 + call.charge_c.value) / 2)
    on_board_s = 3600 / ((30e-6 + call.time_s.value * 10e-6 / 3e-3) / 2)
    assert ascon.gained_s.high == pytest.approx(on_board_s - base.lifetime_s.value)


@pytest.mark.full
def test_the_plotted_curves_are_the_products_own(tmp_path):
    flags = {"every": "1s", "sleep": "2uA", "cell": "cr2032", "cutoff": "2.2V"}
    found = life(wake_up(), plot=tmp_path / "life.png", **flags)
    curves = found.curves
    assert curves.times_s[-1] == pytest.approx(found.lifetime_s.value)
    assert curves.lowest_v[-1] < 2.2 < curves.lowest_v[-2]
    again = life(wake_up(), **flags | {"every": curves.periods_s[5]}).lifetime_s
    assert curves.lifetimes_s[5].low == pytest.approx(again.low) and again.value > DAY


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEAD, "activity: it is missing"),
        (HEAD + REPORT + REPORT, "a name of its own"),
        (HEAD + REPORT + 'energy = "1mJ"', "run and energy exclude each other"),
        (HEAD + REPORT + "sent = 3", "sent needs radio"),
        (HEAD + REPORT + 'marker = "D0"', "marker needs recording"),
        ('crypto = "cypto"\n' + HEAD + REPORT, "Did you mean 'crypto'"),
        (HEAD + REPORT + 'crypto = "cypto"', "Did you mean 'crypto'"),
        (HEAD + REPORT + 'row = "woke"', "Did you mean 'wake'"),
        (HEAD + REPORT + 'evry = "1s"', "Did you mean 'every'"),
        (HEAD + REPORT + 'radio = "ble"', "no bytes"),
        (HEAD + REPORT + 'radio = "ble"\nsent = 1\nspreading_factor = 9', "no spreading"),
        (HEAD + REPORT.replace("2s", "5ms"), "longer than its period"),
        ((HEAD + REPORT + REPORT.replace("rep", "exp")).replace("2s", "15ms"), "133%"),
        (HEAD + REPORT.replace('every = "2s"', ""), "period of report"),
        (HEAD + REPORT + 'row = "radio"\n[[alternative]]\nname = "x"\nenergy = 1', "nothing to"),
        (HEAD + REPORT + '[[alternative]]\nname = "x"\ncipher = "null"', "target and its bytes"),
        (HEAD + '[[activity]]\nname = "x"\nevery = "1s"', "needs one of"),
        ('radio = "ble"\n' + HEAD + REPORT, "belongs in an"),
    ],
)  # fmt: skip
def test_a_bad_file_is_refused_with_the_cause(product, cli, text, words):
    assert words in cli.error("battery", product(text))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--load blee@1s", "Did you mean 'ble'"),
        ("--load ble@soon", "like 10ms"),
        ("--load ble", "period of ble"),
        ("--load ble@1s --every 2s", "--every would have no effect"),
        ("--load wearable:12B@1s", "only a radio"),
    ],
)
def test_a_bad_load_is_refused_with_the_cause(cli, flags, words):
    assert words in cli.error("battery", *flags.split(), "--sleep", "1uA", "--cell", "cr2032")
