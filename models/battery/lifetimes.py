"""Finds a product's life with each candidate, and says what that rests on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from joulebyte.configs.figure import unsourced_keys
from joulebyte.configs.product import ActivityTable, Load, ProductFile
from joulebyte.core.errors import InputError, unknown_name
from joulebyte.core.lifetime import SLEEP, Life, Lifetimes, no_life
from joulebyte.core.options.base import refuse
from joulebyte.core.options.battery import BatteryOptions
from joulebyte.core.units import format_duration
from joulebyte.core.warnings import ResultWarning, WarningCode
from joulebyte.models.battery import life as lives
from joulebyte.models.battery.activity import Candidate, Link
from joulebyte.models.battery.airtime import require_power
from joulebyte.models.battery.discharge import discharge
from joulebyte.models.battery.gain import gain_s
from joulebyte.models.battery.life import Product
from joulebyte.models.battery.loads.activities import require_settings
from joulebyte.models.battery.loads.alternatives import alternative_of
from joulebyte.models.battery.loads.candidates import candidates_of, waking_together
from joulebyte.models.battery.loads.flags import tables_of
from joulebyte.models.battery.loads.pulses import NoEnergyError
from joulebyte.models.battery.loads.sources import Sources
from joulebyte.models.battery.needs import with_needs
from joulebyte.models.battery.span import Corner, Span
from joulebyte.models.battery.supply import Battery, assumptions, make_battery, mean_voltage
from joulebyte.models.battery.verdict import verdicts

_SAME_VOLTAGE = 0.03  # tuned
_MOST_CURVES = 7  # one for each colour of a plot
_FOR_EVERY_ACTIVITY = ("every", "voltage", "wake_up", "spreading_factor", "radio_on")
_SHORTENED = 0.5  # tuned: a low end below this share of the life needs its cause


def estimate_lifetimes(
    options: BatteryOptions, file: ProductFile | None, sources: Sources
) -> Lifetimes:
    """Return the lives of the product in `file`, or else of the one that the flags describe."""
    candidates, lost = _candidates(options, file, sources)
    products, warnings = _products(options, candidates)
    warnings += lost
    rows, first = [], next(iter(products.values()))
    for number, product in products.items():
        life = lives.life_of(candidates[number].label, product)
        if candidates[number].is_alternative and life.lifetime_s:
            life = life.replace(gained_s=gain_s(first, product))
        rows.append((number, with_needs(life, product, options.life) if options.life else life))
        warnings += lives.rating_warnings(product, life.mean_current_a)
        warnings += (warning for one in product.activities for warning in one.warnings)
    if options.scenario:
        rows.sort(key=lambda pair: pair[1].mean_current_a)
    if options.plot:
        drawn = [
            (n, life.replace(curves=lives.curves_of(products[n])))
            for n, life in rows[:_MOST_CURVES]
        ]
        rows[:_MOST_CURVES] = drawn
    warnings = list(dict.fromkeys([*warnings, *_unsourced(first.battery, _links(candidates))]))
    return Lifetimes(
        setting=_setting(options, file, first),
        rows=[life for _, life in rows],
        notes=[
            *verdicts([(candidates[number], life) for number, life in rows]),
            *_notes(options, first, rows[0][1]),
            *filter(None, [" ".join(note.cause for note in warnings if note.is_note)]),
        ],
        warnings=[warning for warning in warnings if not warning.is_note],
    )


def _candidates(
    options: BatteryOptions, file: ProductFile | None, sources: Sources
) -> tuple[list[Candidate], list[ResultWarning]]:
    """Return the versions of the product, and why any alternative is not among them."""
    common = {name: value for name, value in options.given.items() if name in _FOR_EVERY_ACTIVITY}
    common["battery_v"] = mean_voltage(options)
    common |= {"usual_crypto": options.crypto, "usual_tx_power": options.tx_power}
    stated = file.activity if file else tables_of(options, sources.given)
    tables = [_with_defaults(table, common) for table in stated]
    label = file.name if file else " + ".join(options.load)
    candidates, lost = candidates_of(tables, label, sources), []
    if all(candidate.refusal for candidate in candidates):
        candidates[0].require_energy()
    if not file:
        candidates = list(map(waking_together, candidates))
    elif file.alternative:
        if len(candidates) > 1:
            raise InputError("Alternatives need one product. Give each activity one row or cipher.")
        for table in file.alternative:
            try:
                candidates.append(alternative_of(candidates[0], table, sources))
            except NoEnergyError as error:
                lost.append(no_life(table.name, error))
    _require_effect(options, tables, candidates)
    return candidates, lost


def _with_defaults(table: ActivityTable, common: dict[str, object]) -> Load:
    require_settings(table)
    load = Load.parse(common | table.given)
    return load.replace(wake_up=0) if load.is_radio_alone else load  # its file has its own


def _require_effect(
    options: BatteryOptions, tables: Sequence[Load], candidates: Sequence[Candidate]
) -> None:
    links, given = _links(candidates), options.given
    if options.radio and not any(link.name == "radio" for link in links):
        raise InputError("--radio needs rows with their bytes, or a --scenario.")
    work = [pulse for one in candidates for activity in one.activities for pulse in activity.work]
    labels = [pulse.row.label for pulse in work if pulse.row]
    for label in options.crypto:
        if label not in labels:
            raise unknown_name("phase", label, dict.fromkeys(labels))
    volts = [row.supply_v for one in candidates for row in one.rows if row.supply_v]
    is_other = options.voltage and not any(table.energy for table in tables)
    is_other = is_other and any(
        not math.isclose(one, options.voltage or one, rel_tol=_SAME_VOLTAGE) for one in volts
    )
    tunable = {link.radio.name: link.radio for link in links if link.power_dbm is not None}
    if tunable and options.tx_power is not None:
        require_power(list(tunable.values()), options.tx_power)
    unused: dict[str, dict[str, object]] = {
        "these figures were taken at another voltage": {"voltage": is_other},
        "no radio here has that setting": {
            "spreading_factor": not any(link.spreading_factor for link in links),
            "tx_power": all(link.power_dbm is None for link in links),
            "radio_on": not links,
        },
    }
    refuse({why: [n for n in names if names[n] and n in given] for why, names in unused.items()})


def _products(
    options: BatteryOptions, candidates: Sequence[Candidate]
) -> tuple[dict[int, Product], list[ResultWarning]]:
    """Return, by its number, each candidate that can run on the battery; and why others cannot."""
    products, errors = {}, {}
    for number, candidate in enumerate(candidates):
        activities = candidate.activities
        try:
            candidate.require_energy()
            volts = [pulse.volts for one in activities for pulse in one.work]
            load_v = max(volts or [link.radio.supply.value for link in _links([candidate])])
            battery = make_battery(options, load_v, candidate.rows)
            products[number] = Product(activities, battery, options.sleep)
            products[number].events()
        except InputError as error:
            products.pop(number, None)
            errors[candidate.label] = error
            if candidate.is_alternative:
                raise InputError(f"With {candidate.label}: {error}") from None
            if candidates[-1].is_alternative:
                raise
    if all(candidates[number].is_null for number in products) and errors:
        raise next(iter(errors.values()))
    return products, [no_life(label, error) for label, error in errors.items()]


def _links(candidates: Sequence[Candidate]) -> list[Link]:
    return [one.link for candidate in candidates for one in candidate.activities if one.link]


def _unsourced(battery: Battery, links: Sequence[Link]) -> Iterator[ResultWarning]:
    for part in filter(None, (battery.cell, *(link.radio for link in links))):
        if unsourced := unsourced_keys(part):
            cause = f"These figures of {part.name} have no source: {', '.join(unsourced)}."
            yield WarningCode.BATTERY_UNSOURCED.warn(cause)


def _setting(options: BatteryOptions, file: ProductFile | None, product: Product) -> str:
    cell, count = product.battery.cell, options.series * options.parallel
    size = f"{product.battery.capacity_c / 3.6:,.4g} mAh"
    ideal = f"An ideal {size}" if options.capacity else "No cell"
    what = f"{cell.name} ({size})" if cell else ideal
    has_one_period = len({activity.period_s for activity in product.activities}) == 1
    parts = (
        file and file.name,
        f"{count} × {what}" if count > 1 else what,
        options.scenario,
        has_one_period and f"every {format_duration(product.period_s)}",
        *dict.fromkeys(_described(one.link) for one in product.activities if one.link),
        options.supply != "direct" and options.supply,
    )
    return ", ".join(part for part in parts if isinstance(part, str))


def _described(link: Link) -> str:
    factor = f" SF{link.spreading_factor}" if link.spreading_factor else ""
    power = "" if link.power_dbm is None else f" at {link.power_dbm:g} dBm"
    return link.radio.name + factor + power


def _notes(options: BatteryOptions, product: Product, life: Life) -> Iterator[str]:
    activities = product.activities
    if open_figures := list(assumptions(options, product.battery)):
        yield f"Not given, so the range spans: {'; '.join(open_figures)}."
    if cause := _cause_of_low_end(product, life):
        yield cause
    if any(part.phases for part in life.parts) and not any(one.has_crypto for one in activities):
        yield "No phase is called crypto. For the cipher's cost, name its phase with --crypto."
    if options.sleep is None and SLEEP in life.shares:
        yield "The product sleeps at the idle of its rows; --sleep gives another current."
    if any(one.handshake and not one.link for one in activities):
        yield "No radio is counted, and it often draws the most: give --radio."
    if any(a.link and a.link.radio.session and not a.link.stays_on for a in activities):
        yield "The receiver dozes between packets, but at the low end or with --radio-on."
    for link in (one.link for one in activities if one.link):
        sending = [
            p.airtime_s / p.period_s for p in life.parts if p.name == link.name and p.period_s
        ]
        if (most := link.radio.duty_cycle) and sum(sending) > most.value:
            yield f"{link.name} sends {sum(sending):.1%} of the time; {most.value:.0%} is allowed."
            break


def _cause_of_low_end(product: Product, life: Life) -> str | None:
    span, battery = life.lifetime_s, product.battery
    if not span or span.low is None or span.low >= _SHORTENED * span.value:
        return None
    if discharge(battery, product.events(), Corner.WORST).ended_by != "brown-out":
        return None
    cause = (
        f"The low end is a brown-out: a poor cell sags to {battery.cutoff_v.worst:.3g} V under "
        "the highest pulse."
    )
    usual_v = battery.cutoff_v.likely
    usual = replace(product, battery=replace(battery, cutoff_v=Span.exact(usual_v)))
    low_s, high_s = (usual.lifetime_s(corner) for corner in (Corner.WORST, Corner.BEST))
    if low_s <= span.low:
        return f"{cause} A lower --cutoff or a larger --buffer raises it."
    return (
        f"{cause} If every part runs down to {usual_v:.3g} V, give --cutoff {usual_v:.3g}V: the "
        f"range is then {format_duration(low_s)} to {format_duration(high_s)}."
    )
