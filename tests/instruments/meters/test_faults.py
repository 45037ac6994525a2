"""The silent failures of each meter."""

import errno
import inspect
import sys
import time

import adafruit_ina219
import gpiod
import numpy as np
import pyjoulescope_driver
import pytest
import smbus2
from doubles import ina, joulescope, sysfs
from playing import play, until
from rigs import codes
from waveform import SLEEP_A, VOLTS, Clock, Waveform

import joulebyte
from joulebyte.capture.recording.recorder import Recorder
from joulebyte.capture.recording.rig import Rig
from joulebyte.configs.meter import MeterSettings
from joulebyte.instruments.meters.base import EdgeFinder, Lag, Loss, Stamped
from joulebyte.instruments.meters.ina import I2cLink, Ina
from joulebyte.instruments.meters.kernel_sensors import Hwmon
from joulebyte.instruments.meters.rapl import Rapl
from joulebyte.instruments.meters.sysfs import SysfsLink


@pytest.mark.parametrize(
    ("double", "real"),
    [
        (joulescope.Driver, pyjoulescope_driver.Driver),
        (ina.Bus, smbus2.SMBus),
        (ina.Line, gpiod.LineRequest),
    ],
)
def test_a_double_has_the_signatures_of_the_real_thing(double, real):
    for name in (key for key in vars(double) if callable(getattr(double, key)) and key[0] != "_"):
        ours, theirs = (
            list(inspect.signature(getattr(kind, name)).parameters) for kind in (double, real)
        )
        assert [word for word in theirs if word in ours] == ours, name
    assert {"config", "consumer", "event_buffer_size"} <= set(
        inspect.signature(gpiod.Chip.request_lines).parameters
    )


@pytest.mark.parametrize("kind", ["joulescope", "ppk2", "gpio"])
def test_a_loss_in_a_window_costs_that_window_alone(doubles, tmp_path, kind):
    if kind == "joulescope":
        setup = doubles.joulescope(dropped=[Waveform(0.05).edges_s[4] + 0.02], window_s=0.05)
    elif kind == "ppk2":
        setup = doubles.ppk2(lost_at=[Waveform(0.02).edges_s[4] + 0.012])
    else:
        setup = doubles.ina("ina226", skipped=[5])
    result = play(setup, tmp_path / "run")
    assert "gap" in codes(result)
    assert 3 <= result.rows[0].windows < 6
    assert result.rows[0].net_energy_j.value == pytest.approx(setup.wave.net_j, rel=0.005)


def test_a_js110_tells_of_a_loss_only_in_its_log(doubles, tmp_path):
    setup = doubles.joulescope("js110", 0.05, skipped=[0.5])
    assert "gap" in codes(play(setup, tmp_path / "run"))


@pytest.mark.parametrize("kind", ["joulescope", "ppk2"])
def test_an_unplugged_meter_leaves_a_run_that_says_so(doubles, tmp_path, kind):
    setup = getattr(doubles, kind)()
    with Recorder(Rig.find(setup.meter, setup.flags), tmp_path / "run") as recorder:
        until(setup.has_played)
        if kind == "ppk2":
            setup.device.close()
        else:
            setup.device.listeners["@/!remove"]("@/!remove", setup.device.path)
        assert recorder.has_ended.wait(10)
    result = joulebyte.load(tmp_path / "run")
    assert f"The meter {kind} failed" in result.warnings[0].message
    assert (result.warnings[0].code, result.rows[0].windows) == ("incomplete", 6)


def test_a_stream_that_stays_behind_the_clock_has_lost_samples_and_a_backlog_has_not():
    def missing(meter_times):
        lag = Lag()
        return max(lag.missing_s(meter_s, 100 + k / 10) for k, meter_s in enumerate(meter_times))

    ticks = np.arange(60) / 10
    assert missing(np.where(ticks < 2, ticks, ticks - 0.64)) == pytest.approx(0.64, abs=0.01)
    assert (
        missing(np.where(ticks < 2, ticks, np.minimum(ticks, 2 + np.maximum(3 * (ticks - 2.8), 0))))
        == 0
    )


def test_packed_levels_make_one_pulse():
    levels = np.unpackbits(np.array([0xF8, 0xFF, 0x07], np.uint8), bitorder="little")
    edges, _ = EdgeFinder().feed(levels, 0.0, 1.0)
    assert (edges.stamps_s.tolist(), edges.values.tolist()) == ([0, 3, 19], [0, 1, 0])


class Steady:
    def __init__(self, amperes):
        self.means = lambda *part: [amperes]


class Adafruit:
    """The I2C bus that CircuitPython's drivers expect, on the same registers."""

    def __init__(self, bus):
        self.bus, self.try_lock, self.unlock = bus, lambda: True, lambda: None

    def writeto(self, address, buffer, start=0, end=None):
        if len(data := bytes(buffer[start:end])) > 1:
            self.bus.write_i2c_block_data(address, data[0], list(data[1:]))

    def writeto_then_readfrom(
        self, address, out, into, out_start=0, out_end=None, in_start=0, in_end=None
    ):
        into[in_start:in_end] = bytes(
            self.bus.read_i2c_block_data(address, out[out_start], len(into[in_start:in_end]))
        )


@pytest.mark.parametrize(("amperes", "volts"), [(0.1, 3.3), (-0.16, 26.0), (3.1, 5.0)])
def test_adafruits_driver_decodes_the_same_registers_alike(monkeypatch, amperes, volts):
    bus = ina.Bus("ina219", Steady(amperes), clock := Clock(), volts)
    theirs = adafruit_ina219.INA219(Adafruit(bus))
    expected = theirs.current / 1000, theirs.bus_voltage
    clock.install(monkeypatch, I2cLink, 0)
    monkeypatch.setattr(smbus2, "SMBus", lambda number: bus)
    meter = Ina(MeterSettings(kind="ina219", shunt="0.1"), I2cLink(1, 0x40))
    meter.start()
    ours = [event.values[0] for event in meter.read()[:2]]
    assert ours == pytest.approx(expected)
    assert ours == pytest.approx([amperes, volts])
    bus.registers[0] = 0x399F  # a brown-out
    assert any(isinstance(event, Loss) for event in meter.read())


def test_a_relative_is_not_read_as_an_ina219(doubles, tmp_path):
    setup = doubles.ina("ina226")
    setup.meter = "ina219"
    with pytest.raises(joulebyte.JoulebyteError, match="relative"):
        play(setup, tmp_path / "run")


def totals(root, monkeypatch, zones, readings):
    """RAPL's joules after each zone has gone through its readings, 0.4 s apart."""
    (clock := Clock()).install(monkeypatch, SysfsLink, 0)
    folders = [sysfs.zone(root, *zone) for zone in zones]
    meter = Rapl(MeterSettings(kind="rapl"), SysfsLink())
    meter.start()
    events = []
    for counts in readings:
        for folder, count in zip(folders, counts, strict=True):
            sysfs.put(folder, energy_uj=count)
        clock.advance(0.4)
        events += meter.poll()
    found = {event.channel: event.values[-1] for event in events if isinstance(event, Stamped)}
    return found, [event for event in events if isinstance(event, Loss)]


@pytest.mark.parametrize(
    ("zone", "readings", "joules", "losses"),
    [
        ((262143000000,), [671150], 1.0, 0),
        ((0, 1_000_000), [400_000, 800_000, 200_000, 600_000, 0, 400_000], 2.4, 0),
        ((5_000_000,), [6_000_000, 100, 1_000_100], 2.0, 1),  # a reset, and no wrap
        ((0,), [1_000_000, "", 3_000_000], 3.0, 1),
    ],
)
def test_rapl_wraps_resets_and_failed_reads(doubles, monkeypatch, zone, readings, joules, losses):
    zones = [("intel-rapl:0", "package-0", *zone)]
    found, lost = totals(doubles.root, monkeypatch, zones, [[count] for count in readings])
    assert (found, len(lost)) == ({"package": pytest.approx(joules, abs=61e-6)}, losses)


@pytest.mark.parametrize("rate_hz", [0.5, 2, 10, 100])
def test_rapl_holds_no_reading_back_for_long(doubles, monkeypatch, rate_hz):
    """With the recorder's checkpoints, a killed run must lose less than a second."""
    Clock().install(monkeypatch, SysfsLink, 0)
    sysfs.zone(doubles.root, "intel-rapl:0", "package-0")
    meter = Rapl(MeterSettings(kind="rapl", rate=rate_hz), SysfsLink())
    meter.start()
    meter.poll()
    ages_s = [meter.link.now() - event.start_s for _ in range(60) for event in meter.read()]
    assert max(ages_s) <= 0.25 + 1e-9


def test_rapl_counts_nothing_twice(doubles, monkeypatch):
    zones = [
        ("intel-rapl:0", "package-0-die-0", 7),
        ("intel-rapl:0:0", "core"),
        ("intel-rapl:0:1", "dram"),
        ("intel-rapl:1", "psys"),
        ("intel-rapl:2", "package-0-die-1", 7),
        ("intel-rapl:3", "package-1", 7),
        ("intel-rapl-mmio:0", "package-0"),
    ]
    counts = [10_000_007, 6_000_000, 2_000_000, 20_000_000, 10_000_007, 3_000_007, 10_000_000]
    found, _ = totals(doubles.root, monkeypatch, zones, [counts])
    assert found == {"package": 13, "core": 6, "dram": 2, "psys": 20}


def test_rapl_without_permission_gives_the_fix_and_the_risk(doubles, monkeypatch, cli):
    sysfs.zone(doubles.root, "intel-rapl:0", "package-0")
    text = SysfsLink.text

    def guarded(link, name):
        if name.endswith("energy_uj"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return text(link, name)

    monkeypatch.setattr(SysfsLink, "text", guarded)
    error = cli.error("capture", "--meter", "rapl", "--seconds", 1, "--out", "run")
    assert all(words in error for words in ("permission", "udev", "side channel"))


def test_a_laptop_on_its_charger_is_refused(doubles, cli):
    sysfs.put(
        doubles.root / "class/power_supply/BAT0", type="Battery", status="Charging", power_now=5
    )
    assert "charger" in cli.error("capture", "--meter", "battery", "--seconds", 1, "--out", "run")


@pytest.mark.parametrize(
    ("make", "flags", "named"),
    [
        (lambda doubles: doubles.ina("ina260"), {"shunt": 0.1}, "--shunt"),
        (lambda doubles: doubles.ppk2(), {"source": "3.3V", "voltage": "1.8V"}, "--voltage"),
        (lambda doubles: doubles.joulescope(), {"marker": "none", "logic": "1.8V"}, "--logic"),
    ],
)
def test_an_option_without_effect_in_this_configuration_is_refused(
    doubles, tmp_path, make, flags, named
):
    setup = make(doubles)
    setup.flags |= flags
    with pytest.raises(joulebyte.JoulebyteError, match=named):
        play(setup, tmp_path / "run")


def test_a_given_voltage_replaces_the_one_that_a_joulescope_records(doubles, tmp_path):
    setup = doubles.joulescope()
    setup.flags["voltage"] = "1.65V"
    (row,) = play(setup, tmp_path / "run").rows
    assert row.net_energy_j.value == pytest.approx(setup.wave.net_j / 2, rel=0.002)


def test_a_js220s_filtered_current_keeps_in_step_with_its_marker(doubles, tmp_path):
    setup = doubles.joulescope(window_s=0.001, seconds=1.1)
    setup.flags["rate"] = "100kHz"
    result = play(setup, tmp_path / "run")
    inside_j = result.windows[-1].integral_j - VOLTS * SLEEP_A * 0.001
    assert inside_j == pytest.approx(setup.wave.net_j, rel=0.015)


@pytest.mark.parametrize(
    ("model", "flags", "words"),
    [
        *(("js320", {"rate": rate}, "--rate") for rate in ("2MHz", "500kHz", "500Hz")),
        ("js220", {"rate": "300kHz"}, "--rate"),
        ("js110", {"logic": "1.2V"}, "1.8 V"),
    ],
)
def test_a_setting_that_a_joulescope_lacks_is_refused(doubles, tmp_path, model, flags, words):
    setup = doubles.joulescope(model)
    setup.flags |= flags
    with pytest.raises(joulebyte.JoulebyteError, match=words):
        play(setup, tmp_path / "run")


def test_a_js110_takes_its_nearest_logic_level(doubles, tmp_path):
    setup = doubles.joulescope("js110", 0.005)
    setup.flags["logic"] = "2V"
    with Recorder(Rig.find(setup.meter, setup.flags), tmp_path / "run"):
        assert setup.device.topics["s/extio/voltage"] == 2100


@pytest.mark.parametrize(("tree_uohms", "kernel_ma"), [(20_000, 250), (None, 500), (None, 2000)])
def test_an_ina238_has_no_file_for_its_shunt(doubles, tree_uohms, kernel_ma):
    """Without a device tree the kernel assumes 10 or 2.5 mΩ, by its version."""
    files = {"name": "ina238", "in0_input": 5, "in1_input": 3300, "curr1_input": kernel_ma}
    folder = sysfs.put(doubles.root / "class/hwmon/hwmon1", **files)
    if tree_uohms:
        (sysfs.put(folder / "of_node") / "shunt-resistor").write_bytes(tree_uohms.to_bytes(4))
    meter = Hwmon(MeterSettings(kind="hwmon", shunt=0.1), SysfsLink())
    meter.start()
    assert meter.read()[0].values == pytest.approx([0.05])


@pytest.mark.parametrize(("vendor", "zones"), [("0000", 2), ("0002", 1)])
def test_amds_zone_of_one_core_is_not_offered(doubles, vendor, zones):
    sysfs.zone(doubles.root, "intel-rapl:0", "package-0")
    sysfs.zone(doubles.root, "intel-rapl:0:0", "core")
    alias = f"cpu:type:x86,ven{vendor}fam0019mod0021:feature:,0000"
    sysfs.put(doubles.root / "devices/system/cpu", modalias=alias)
    assert len(Rapl(MeterSettings(kind="rapl"), SysfsLink()).start().channels) == zones
    if zones == 1:
        with pytest.raises(joulebyte.JoulebyteError, match="only one core"):
            Rapl(MeterSettings(kind="rapl", address="core"), SysfsLink()).start()


def test_a_battery_that_powerstat_would_count_twice_is_refused(doubles, cli):
    uevent = "POWER_SUPPLY_POWER_NOW=7500000\nPOWER_SUPPLY_CURRENT_NOW=625000"
    sysfs.put(doubles.root / "class/power_supply/BAT0", type="Battery", uevent=uevent)
    assert "--meter battery" in cli.error("capture", "--meter", "powerstat", "--out", "run")


def test_no_stamp_comes_from_the_clock_that_is_coarse_on_windows(monkeypatch, tmp_path):
    monkeypatch.setattr(time, "monotonic", lambda fine=time.monotonic: fine() // 0.5 * 0.5 - 99)
    command = [sys.executable, "-Sc", "import time; time.sleep(0.1)"]
    result = joulebyte.record("virtual", command=command, pause=0.2, out=tmp_path / "run")
    (window,) = result.windows
    assert window.end_s - window.start_s > 0.1
    assert (window.end_s - window.start_s) % 0.5 > 1e-6
    assert 0 < window.start_s < result.trace.duration_s + 60


@pytest.mark.parametrize(
    ("printed", "meter", "words"),
    [
        ('error=1 error_msg="Command not registered"', "pi5", "not registered.*Raspberry Pi 5"),
        ("VDD_CORE_A current(7)=1.0A\nVDD_CORE_V volt(15)=0.9V", "pi5:core", "from: VDD_CORE"),
    ],
)
def test_a_pi_without_such_a_rail_says_so(doubles, tmp_path, printed, meter, words):
    with pytest.raises(joulebyte.JoulebyteError, match=words):
        play(doubles.program("vcgencmd", printed, None, meter), tmp_path / "run")
