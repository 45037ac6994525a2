"""The driver of a board that prints readings on a serial port."""

import re
from collections.abc import Iterable
from pathlib import Path

from joulebyte.configs.meter import MeterSettings
from joulebyte.core.errors import InputError
from joulebyte.core.warnings import WarningCode
from joulebyte.instruments import accuracies
from joulebyte.instruments.logs.cues import cue_in
from joulebyte.instruments.meters.base import Event, Meter, Pace, Wiring
from joulebyte.instruments.meters.printed import METER_NAME
from joulebyte.instruments.meters.printed.columns import ColumnReader
from joulebyte.instruments.meters.printed.devices import SeriesByDevice
from joulebyte.instruments.meters.printed.lines import Line, LineSplitter, Remark, Sample
from joulebyte.instruments.meters.printed.load import CHANNEL_FLAGS, with_load_named
from joulebyte.instruments.meters.printed.opening import Opening, opening_of
from joulebyte.instruments.meters.serial_port import SerialLink

SKETCH = Path(__file__).parents[1] / "ina_meter" / "ina_meter.ino"
_BANNER = re.compile(r"# joulebyte meter: (INA\d+), ([\d.]+) ohm")
_USUAL_BAUD = 115200
_SILENCE_S = 15.0
_MOST_OPENING_LINES = 600
_LINES_A_LOOK = 50  # each look at the opening reads all of it, so a long one is looked at less


class PrintedReadings(Meter[SerialLink]):
    description = "A board that prints readings, as serial:PORT or serial:PORT:BAUD"
    usual_rate_hz = 100.0  # about that of our sketch
    options = frozenset({"rate", "marker", *CHANNEL_FLAGS})
    fix = (
        f"Close the serial monitor. If the baud rate is not {_USUAL_BAUD}, give it like "
        f"serial:PORT:9600. A sketch for an INA219 or INA226 is at {SKETCH}."
    )
    permission_fix = "Join the group dialout, and log in again."

    @classmethod
    def pace(cls, settings: MeterSettings) -> Pace:
        rate_hz = settings.rate or cls.usual_rate_hz
        return Pace(rate_hz, rate_hz if settings.marker and settings.uses_marker else None)

    @staticmethod
    def connect(settings: MeterSettings) -> SerialLink:
        if not (named := re.fullmatch(r"(.+?)(?::(\d{3,7}))?", settings.address or "")):
            raise InputError("Name its port, like serial:/dev/ttyUSB0 or serial:COM3.")
        return SerialLink(named[1], int(named[2] or _USUAL_BAUD))

    def start(self) -> Wiring:
        self._heard_s = self._now_s = self.link.now()
        self._splitter, self._events = LineSplitter(self._now_s), list[Event]()
        self._latest, self._has_warned = "", False
        self._opening = self._await_opening()
        samples = [item for item in self._opening.found if isinstance(item, Sample)]
        self._devices = SeriesByDevice(samples, self._opening.naming, self.settings)
        channels, flags = with_load_named(self._devices.channels, self.settings)
        self._devices.give_units(channels)
        self._take(self._opening.found)
        return Wiring(
            METER_NAME,
            channels,
            "own" if self._devices.is_timed else "host",
            flags=flags,
            clock_tolerance=2 * accuracies.RESONATOR,
        )

    def read(self) -> list[Event]:
        for line in self._receive():
            self._take(self._opening.reader.add(line))
        events, self._events = self._events, []
        return events

    def stop(self) -> list[Event]:
        self._take(self._opening.reader.finish())
        for series in self._devices:
            self._events += series.end(self._now_s)
        return self._events

    def _await_opening(self) -> Opening:
        lines, unseen, row_count = list[Line](), 0, 0
        while True:
            new = self._receive()
            lines, unseen = (lines + new), unseen + len(new)
            if unseen > len(lines) // _LINES_A_LOOK:
                opening, count = opening_of(lines)
                if opening:
                    return opening
                self._heard_s = self._now_s if count > row_count else self._heard_s
                unseen, row_count = 0, count
                if len(lines) > _MOST_OPENING_LINES:
                    del lines[: _MOST_OPENING_LINES // 2]

    def _receive(self) -> list[Line]:
        if self._now_s - self._heard_s > _SILENCE_S:
            latest = self._latest[:60]
            raise OSError(f"it prints no readings, but {latest!r}" if latest else "it is silent")
        data, self._now_s = self.link.receive(), self.link.now()
        lines = self._splitter.feed(data, self._now_s)
        for line in lines:
            self._latest = line.text
            if banner := _BANNER.match(line.text):
                self._events.append(accuracies.ina_sketch(banner[1].lower(), float(banner[2])))
        return lines

    def _take(self, found: Iterable[Sample | Remark]) -> None:
        for item in found:
            if isinstance(item, Remark):
                self._note(item)
            elif (events := self._devices.take(item)) is not None:
                self._events += events
                self._heard_s, self._latest = self._now_s, ""
            else:
                self._note(Remark(", ".join(item.readings)))

    def _note(self, remark: Remark) -> None:
        if cue_in([remark.text]):
            return
        for series in self._devices:
            series.note(remark)
        is_amiss = remark.had_readings or isinstance(self._opening.reader, ColumnReader)
        if is_amiss and not self._has_warned:
            cause = f"Some of the board's lines are left out, first {remark.text[:60]!r}."
            self._events.append(WarningCode.SKIPPED_LINES.warn(cause))
            self._has_warned = True
