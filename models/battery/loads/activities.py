"""Makes the activities that a table describes: one, or one for each row or cipher that fits it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from joulebyte.configs.lookup import find
from joulebyte.configs.power_sources import Scenario
from joulebyte.configs.product import ActivityTable, Load
from joulebyte.configs.radio import Radio
from joulebyte.core.errors import InputError
from joulebyte.core.lifetime import no_life
from joulebyte.core.result import Result, Row
from joulebyte.core.toml import validated
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.models.battery.activity import Activity, Candidate, Message
from joulebyte.models.battery.airtime import has_power, make_link, usual_message
from joulebyte.models.battery.loads import calls, pulses, sessions
from joulebyte.models.battery.loads.shapes import with_shapes
from joulebyte.models.battery.loads.sources import Sources, rows_of
from joulebyte.models.battery.loads.wake_ups import dearest_wake_up, wake_up_of
from joulebyte.models.battery.span import Corner, Span
from joulebyte.models.workloads.simulation import SIZELESS_OPERATIONS

_FLAT = 1.1  # tuned: a pulse whose peak is within this factor of its mean needs no shape


def activities_of(table: Load, sources: Sources) -> list[Activity]:
    try:
        made = [replace(one, wake_up_s=table.wake_up) for one in _work(table, sources)]
        if all(one.refusal for one in made):
            Candidate("", made).require_energy()
    except pulses.NoEnergyError as error:
        if path := table.run or table.recording:  # a product may have several
            raise pulses.NoEnergyError(f"{path}: {error}") from None
        raise
    if table.battery_v and not table.voltage:
        made = list(map(_noting_voltage, made))
    return [_with_radio(one, table) if table.radio and not one.refusal else one for one in made]


def require_settings(table: ActivityTable) -> None:
    """Refuse a setting that the table states itself, and that its radio lacks."""
    radio = find(Radio, table.radio) if table.radio else None
    if radio and table.spreading_factor and not radio.lora:
        raise InputError(f"{table.name}: {radio.name} has no spreading_factor. Remove it.")
    if radio and table.tx_power is not None and not radio.transmit_by_power:
        raise InputError(f"{table.name}: {radio.name} has data for one tx_power. Remove it.")


def _noting_voltage(activity: Activity) -> Activity:
    if all(row.charge_c or row.supply_v for row in activity.rows):
        return activity
    cause = "The load has no voltage, so its power is taken to be drawn at the battery's."
    return replace(activity, warnings=[*activity.warnings, WarningCode.ASSUMED.warn(cause)])


def _noting_windows(name: str, rows: Sequence[Row]) -> Iterator[ResultWarning]:
    if (windows := max((row.windows or 0 for row in rows), default=0)) > 1:
        yield WarningCode.ASSUMED.warn(
            f"All of {name}, with its {windows} windows, is the load of one period. For one "
            "window a period, give the --marker."
        )


def _work(table: Load, sources: Sources) -> Sequence[Activity]:
    name = table.name or "load"
    if table.energy:
        if not table.voltage:
            raise InputError(f"The energy of {name} needs its voltage, like --voltage 3V.")
        pulse = pulses.of_figure(name, table.energy, table.voltage, table.time, table.peak)
        return [Activity(name, _period_s(table), [replace(pulse, count=table.count)])]
    if (table.recording or table.trace) and not table.is_marked:
        recording = _recording(table, sources)
        pulse = replace(pulses.of_recording(name, recording, table.volts), count=table.count)
        period_s = table.every or table.count * (pulse.time_s or 0)
        rows = [row for row in recording.result.rows if not row.within]
        notes = list(_noting_windows(name, rows)) if table.every else []
        return [Activity(name, period_s, [pulse], rows=rows, warnings=notes)]
    if table.is_radio_alone:
        return [Activity(name, _period_s(table))]
    scenario = find(Scenario, table.scenario) if table.scenario else None
    recording = _analysed(table, scenario, sources)
    result = recording.result
    rows, keys = rows_of(result), result.provenance.get("scenario")
    stated = validated(keys, Scenario, "the run's scenario") if keys else None
    if scenario and not stated:
        period_s = table.every or scenario.every
        made = sessions.of_scenario(scenario, table, rows, period_s, sources)
    elif scenario and stated and scenario.name != stated.name:
        raise InputError(f"These rows are sessions of {stated.name}. Leave --scenario out.")
    else:
        period_s = _period_s(table, stated.every if stated else None)
        made = _shaped(calls.of_rows(table, rows, stated, period_s, sources), recording)
    if "wake_up" not in table.given:
        made = [one if one.refusal else _with_wake_up(one, result, table) for one in made]
    labels = {row.label for row in rows}
    lost = [no_life(one.label, one.message) for one in result.failures if one.label not in labels]
    return [replace(one, warnings=[*one.warnings, *lost]) for one in made]


def _shaped(activities: list[Activity], recording: pulses.Recording) -> list[Activity]:
    """Return the activities with their recorded shapes, if any has a peak of unknown length."""
    work = [pulse for one in activities for pulse in one.work]
    if not (
        recording.read and any(p.peak_a.likely > _FLAT * p.mean_a(Corner.LIKELY) for p in work)
    ):
        return activities
    windows = recording.result.windows
    samples = recording.read(np.append(windows.starts_s, windows.ends_s))
    return [with_shapes(one, windows, samples) for one in activities]


def _with_wake_up(activity: Activity, result: Result, table: Load) -> Activity:
    wake_up = dearest_wake_up(wake_up_of(row, result.windows, table.volts) for row in activity.rows)
    if not (wake_up and wake_up.charge_c.likely):
        return replace(activity, wake_up=wake_up)
    cause = "Each period has one wake-up, as the recording shows it; --wake-up gives another."
    warnings = [*activity.warnings, WarningCode.ASSUMED.warn(cause)]
    return replace(activity, wake_up=wake_up, warnings=warnings)


def _recording(table: Load, sources: Sources) -> pulses.Recording:
    if path := table.recording or sources.path:
        return sources.record(path, table.reading)
    assert sources.given
    return pulses.Recording(sources.given)


def _analysed(table: Load, scenario: Scenario | None, sources: Sources) -> pulses.Recording:
    if table.run:
        return sources.record(table.run, {})
    if table.recording or table.trace:
        return _recording(table, sources)
    if sources.given and not table.cipher:
        return sources.record(sources.path, {}) if sources.path else pulses.Recording(sources.given)
    return pulses.Recording(_modelled(table, scenario, sources))


def _modelled(table: Load, scenario: Scenario | None, sources: Sources) -> Result:
    if scenario and table.library:
        chip = {"target": table.target or sessions.PAPERS_TARGET, "clock": table.clock}
        return sources.simulate(
            table.cipher, library=table.library, scenario=table.scenario, **chip
        )
    if scenario:
        return sessions.modelled(scenario, table, sources)
    if not table.cipher:
        raise InputError("Give a run, a product, a --scenario, or --energy 300uJ --voltage 3V.")
    is_sizeless = table.operation in (*SIZELESS_OPERATIONS, "handshake")
    if not table.target or (table.bytes is None and not is_sizeless):
        needs = "target" if is_sizeless else "target and its bytes"
        raise InputError(f"To model {table.name}, give its {needs}.")
    sizes = {} if is_sizeless else {"bytes": table.bytes, "ad_bytes": table.ad_bytes}
    return sources.simulate(
        table.cipher,
        target=table.target,
        clock=table.clock,
        library=table.library or None,
        operations=table.operation,
        **sizes,
    )


def _period_s(table: Load, otherwise_s: float | None = None) -> float:
    if not (period_s := table.every or otherwise_s):
        raise InputError(f"Give the period of {table.name or 'the load'}, like --every 10s.")
    return period_s


def _with_radio(activity: Activity, table: Load) -> Activity:
    radio = find(Radio, table.radio or "")
    name = table.radio_name or (table.name if table.is_radio_alone else f"{table.name} radio")
    power_dbm, usual_dbm = table.tx_power, table.usual_tx_power
    if power_dbm is None and usual_dbm is not None and has_power(radio, usual_dbm):
        power_dbm = usual_dbm
    link = make_link(name or "", radio, table.spreading_factor, power_dbm, table.radio_on)
    sizes = {True: table.sent, False: table.received}
    stated = [Message(k, Span.exact(size), table.count) for k, size in sizes.items() if size]
    if table.sent is not None or table.received is not None:  # these replace what rows imply
        null = activity.null and replace(activity.null, messages=stated)
        return replace(activity, link=link, messages=stated, null=null)
    if not table.is_radio_alone:
        if not activity.messages and not table.radio_name:
            raise InputError(f"{table.name} has no bytes for its radio. Give `sent` or `received`.")
        return replace(activity, link=link if activity.messages else None)
    message = replace(usual_message(link), count=table.count)
    worst, likely = message.size.worst, message.size.likely
    cause = f"{name} is taken to send {likely:g} B, and the range spans 1 to {worst:g} B."
    return replace(
        activity, link=link, messages=[message], warnings=[WarningCode.ASSUMED.warn(cause)]
    )
