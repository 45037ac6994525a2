"""Settles from a whole recording whether the names that a board printed are those of devices."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from joulebyte.core.trace import LOAD_FLAGS, LOGIC, Device, Kind, Signal, Trace
from joulebyte.core.warnings import WarningCode
from joulebyte.instruments.devices.survey import ALL_ROWS, NameSurvey, Sharing
from joulebyte.instruments.table.layout import Content, Field
from joulebyte.instruments.table.titles import split_title


def with_devices_settled(trace: Trace, wanted: Collection[str]) -> Trace:
    """Return the channels of each name, those of all rows, or both where it could be either.

    A load that is `wanted` by its device's name shows that this is a device.
    """
    named = [signal for signal in trace.signals if signal.device and signal.device.named_by]
    if not named:
        return _without_strays(trace)
    whole = replace(trace, signals=tuple(signal for signal in trace.signals if signal not in named))
    labels = {signal.label for signal in named}
    pins = [s for s in whole.signals if s.unit == LOGIC and s.name not in labels]  # another input's
    apart = replace(trace, signals=(*named, *pins))
    all_rows = (_of_all_rows(signal) for signal in whole.signals if signal not in pins)
    both = replace(trace, signals=(*apart.signals, *all_rows))
    sharing = _sharing(named, max(map(len, whole.signals), default=0))
    if sharing is Sharing.ONE_LOAD:
        is_named = [any(s.name.lower().startswith(n.lower()) for s in both.signals) for n in wanted]
        return both if any(is_named) and not all(map(whole.find, wanted)) else whole
    apart = _without_strays(apart)
    if len({signal.device.name for signal in apart.signals if signal.device}) < 2:
        return apart
    return apart if sharing is Sharing.AT_ONCE else _without_strays(both)


def _of_all_rows(signal: Signal) -> Signal:
    device = Device(f"{ALL_ROWS} {signal.device.name}" if signal.device else ALL_ROWS)
    return replace(signal, name=f"{ALL_ROWS} {signal.name}", device=device)


def _sharing(named: list[Signal], row_count: int) -> Sharing:
    heading = (named[0].device and named[0].device.named_by) or ""
    loads = [s for s in named if s.unit in LOAD_FLAGS] or [s for s in named if s.unit == "V"]
    loads.sort(key=lambda signal: signal.kind is Kind.COUNTER)
    by_name = dict[str, Signal]()
    for signal in loads:
        name = signal.device.name if signal.device else ""
        by_name.setdefault(name.removeprefix(f"{heading} "), signal)
    counts = [len(signal) for signal in by_name.values()]
    if len(by_name) < 2 or 2 * sum(counts) < row_count:  # a count has too many names to record
        return Sharing.ONE_LOAD
    times = np.concatenate([signal.clock.stamps(0, len(signal)) for signal in by_name.values()])
    values = np.concatenate([signal.values[:] for signal in by_name.values()])
    order = np.argsort(times, kind="stable")
    cells = pl.Series(list(by_name)).gather(np.repeat(np.arange(len(counts)), counts)[order])
    content = Content.NUMBER if all(map(str.isdigit, by_name)) else Content.TEXT
    survey = NameSurvey(Field(0, heading, split_title(heading)[0], None, content))
    survey.add(cells, times[order], values[order])
    return survey.sharing()


def _without_strays(trace: Trace) -> Trace:
    """Leave out the names that only one row has, such as a garbled one."""
    devices = {signal: signal.device.name for signal in trace.signals if signal.device}
    strays = set(devices.values()) - {name for s, name in devices.items() if len(s) > 1}
    kept = tuple(signal for signal in trace.signals if devices.get(signal) not in strays)
    causes = (f"Only one row is of {name!r}, and is left out." for name in sorted(strays))
    warnings = (*trace.warnings, *map(WarningCode.SKIPPED_LINES.warn, causes))
    return replace(trace, signals=kept, warnings=warnings) if kept else trace
