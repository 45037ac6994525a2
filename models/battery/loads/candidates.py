"""Combines activities into the versions of a product whose lives are compared."""

from collections.abc import Sequence
from dataclasses import replace

from joulebyte.configs.product import Load
from joulebyte.core.cases import grouped
from joulebyte.core.errors import InputError
from joulebyte.models.battery.activity import Activity, Candidate
from joulebyte.models.battery.loads.activities import activities_of
from joulebyte.models.battery.loads.sources import Sources
from joulebyte.models.battery.loads.wake_ups import dearest_wake_up

MOST_NAMED = 6


def candidates_of(tables: Sequence[Load], label: str | None, sources: Sources) -> list[Candidate]:
    """Return one candidate, or one for each cipher and size that the tables leave open."""
    choices = [activities_of(table, sources) for table in tables]
    leaders, made = max(choices, key=len), []
    for leader in leaders:
        partners = [[leader] if some is leaders else _partners(leader, some) for some in choices]
        for table, found in zip(tables, partners, strict=True):
            if len(found) > 1:
                names = "; ".join(one.label for one in found[:MOST_NAMED])
                raise InputError(f"{table.name!r} matches several rows. Name one: {names}.")
        if all(partners):
            name = label if label and len(leaders) == 1 else leader.label
            made.append(Candidate(name, [found[0] for found in partners], leader.contest))
    if not made:
        raise InputError("No cipher has a row for every load. Name each row in full.")
    return made


def _partners(leader: Activity, others: Sequence[Activity]) -> Sequence[Activity]:
    """Return the activities that go with `leader`: those of its cipher, and then of its size."""

    def sizes(activity: Activity) -> list[tuple[int | None, int]]:
        return [(row.bytes, row.task.ad_bytes) for row in activity.rows]

    if len(others) > 1 and any(other.code == leader.code for other in others):
        others = [other for other in others if other.code == leader.code]
    elif len(others) > 1 and len({other.code for other in others}) > 1:
        return []
    alike = [other for other in others if sizes(other) == sizes(leader)]
    return alike if len(others) > 1 and alike else others


def waking_together(candidate: Candidate) -> Candidate:
    """Return the candidate with its activities of one period and radio as one, which wakes once."""

    def joined(parts: Sequence[Activity]) -> Activity:
        return replace(
            parts[0],
            label=" + ".join(part.label for part in parts),
            work=[pulse for part in parts for pulse in part.work],
            messages=[message for part in parts for message in part.messages],
            handshake=next((part.handshake for part in parts if part.handshake), None),
            wake_up_s=max(part.wake_up_s for part in parts),
            wake_up=dearest_wake_up(part.wake_up for part in parts),
            rows=[row for part in parts for row in part.rows],
            warnings=[warning for part in parts for warning in part.warnings],
            refusal=Candidate("", parts).refusal,
        )

    groups = grouped(candidate.activities, lambda one: (one.period_s, one.link and one.link.name))
    activities = [
        replace(joined(alike), null=joined([one.with_null() for one in alike]))
        for alike in groups.values()
    ]
    return replace(candidate, activities=activities)
