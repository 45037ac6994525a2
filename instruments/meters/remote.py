"""A meter on a joulebyte daemon. The daemon records, and this driver downloads the new data."""

import os
from contextlib import closing
from typing import Any
from urllib.parse import quote, urlsplit

import numpy as np
from pydantic import ValidationError

from joulebyte.configs.meter import MeterSettings
from joulebyte.core.columns import Numbers
from joulebyte.core.errors import InputError, unknown_name
from joulebyte.core.extras import extra
from joulebyte.core.options.base import refuse
from joulebyte.instruments.formats.native import SignalEntry, TraceEntry
from joulebyte.instruments.meters.base import (
    Channel,
    Event,
    Link,
    Loss,
    Meter,
    Pace,
    Samples,
    Stamped,
    Tick,
    Watched,
    Wiring,
)

# What the daemon may tell the analysis: only how its meter is wired.
_FORWARDED = MeterSettings.model_fields.keys() | {"sync"}
_POLL_S, _PAGE = 0.5, 1 << 21


class HttpLink(Link):
    """The link to a daemon. Its token comes from the environment, so no run stores it."""

    def __init__(self, settings: MeterSettings) -> None:
        self._httpx, token = extra("httpx", "daemon"), os.environ.get("JOULEBYTE_TOKEN")
        if not token:
            raise InputError("Put the daemon's token in JOULEBYTE_TOKEN.")
        socket = _place(settings)[0] if settings.kind == "unix" else None
        self._client = self._httpx.Client(
            base_url="http://daemon" if socket else _place(settings)[0],
            transport=self._httpx.HTTPTransport(uds=socket),
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=60,
            trust_env=False,
        )

    def json(self, method: str, path: str, body: object = None) -> Any:
        try:
            return self._request(method, path, body).json()
        except ValueError:
            raise OSError("the server there is not a joulebyte daemon") from None

    def content(self, path: str) -> bytes:
        return bytes(self._request("GET", path, None).content)

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, path: str, body: object) -> Any:
        try:
            reply = self._client.request(method, path, json=body)
        except self._httpx.HTTPError as error:
            raise OSError(str(error)) from None
        if not reply.is_success:
            raise OSError(f"it answered {reply.status_code} {reply.text[:400]}")
        return reply


def _place(settings: MeterSettings) -> tuple[str, str]:
    """Return the daemon's address, and the name of its meter if one is given."""
    if settings.kind == "unix":
        path, _, name = (settings.address or "").partition(":")
        return path, name
    url = urlsplit(f"{settings.kind}:{settings.address or ''}")
    return f"{url.scheme}://{url.netloc}", url.path.strip("/")


def _offer(link: HttpLink, settings: MeterSettings) -> dict[str, Any]:
    offers = {offer["name"]: offer for offer in link.json("GET", "/meters")}
    name = _place(settings)[1]
    if not name and len(offers) > 1:
        raise InputError(f"This daemon has {', '.join(offers)}. Put one after its address.")
    if name and name not in offers:
        raise unknown_name("meter on this daemon", name, offers)
    offer = dict(offers[name or next(iter(offers))])
    if settings.span and not offer.get("takes_span", True):  # an older daemon does not say
        refuse({"the daemon's meter is no scope, or has a span of its own": ["span"]})
    return offer


class Remote(Meter[HttpLink]):
    description = "A daemon's meter, as http://HOST:PORT/NAME or unix:SOCKET:NAME"
    usual_rate_hz = 1 / _POLL_S
    options = frozenset({"span", "current", "shunt", "voltage", "supply"})
    connect = staticmethod(HttpLink)
    fix = "Check that the daemon runs, its address, and JOULEBYTE_TOKEN."

    @classmethod
    def pace(cls, settings: MeterSettings) -> Pace:
        with closing(HttpLink(settings)) as link:
            offer = _offer(link, settings)
        return Pace(
            offer["rate_hz"],
            offer["marker_hz"],
            offer.get("takes_span", True),
            source_v=offer.get("source_v"),
        )

    def start(self) -> Wiring:
        name = _offer(self.link, self.settings)["name"]
        # If this client vanishes, the daemon frees the meter again.
        request = {"meters": [name], "span_s": self.settings.span, "ends_unwatched": True}
        run = self.link.json("POST", "/runs", request)
        self._run = f"/runs/{quote(run['id'])}"
        self._trace = f"{self._run}/traces/{quote(name)}"
        entry = self._entry()
        self._lengths = [0] * len(entry.signals)
        self._losses: set[Loss] = set()
        self._is_behind, self._is_in_shots = False, entry.in_shots
        flags = {key: value for key, value in run["flags"][name].items() if key in _FORWARDED}
        return Wiring(
            name=entry.meter or name,
            channels=tuple(map(_channel, entry.signals)),
            clock="shots" if entry.in_shots else "own",
            boundary=entry.boundary,
            load=entry.load,
            flags=flags | self.settings.flags("current", "shunt", "voltage", "supply"),
            source=entry.source,
            accuracy=entry.accuracy,
        )

    def read(self) -> list[Event]:
        self.link.wait(0 if self._is_behind else _POLL_S)
        entry = self._entry()
        events = self._new_events(entry)
        if not events and (entry.is_complete or entry.fault):
            raise OSError(entry.fault or "the run was stopped there")
        if not self._is_in_shots and entry.signals[0].length:
            # The daemon read its clock before the answer came, so this is never early.
            there_s, here_s = self.link.json("GET", self._run)["elapsed_s"], self.link.now()
            events.append(Tick(entry.signals[0].meter_time(there_s), here_s))
        return events

    def stop(self) -> list[Event]:
        self.link.json("POST", f"{self._run}/stop")
        entry = self._entry()
        events = self._new_events(entry)
        while self._is_behind:
            events += self._new_events(entry)
        return events

    def _entry(self) -> TraceEntry:
        try:
            return TraceEntry.model_validate(self.link.json("GET", self._trace))
        except ValidationError:
            raise OSError("its version of joulebyte differs too much from this one") from None

    def _new_events(self, entry: TraceEntry) -> list[Event]:
        """Download the new data, timed on the first signal's clock, which regular ones share."""
        events, watched = list[Event](), list[Event]()
        main, self._is_behind = entry.signals[0], False
        for number, signal in enumerate(entry.signals):
            if number == len(self._lengths):
                events.append(_channel(signal))
                self._lengths.append(0)
            first = self._lengths[number]
            count = min(signal.length - first, _PAGE)
            if count > 0:
                events.append(self._part(number, signal, main, first, count))
                self._lengths[number] += count
                self._is_behind |= self._lengths[number] < signal.length
            if signal.watched_until_s is not None and self._lengths[number] == signal.length:
                watched.append(Watched(signal.name, signal.onto(main)(signal.watched_until_s)))
            lost = {Loss(signal.name, *map(signal.onto(main), pair)) for pair in signal.lost}
            events += sorted(lost - self._losses, key=lambda loss: loss.start_s)
            self._losses |= lost
        return [*events, *watched, entry.accuracy, *entry.warnings] if events else []

    def _part(
        self, number: int, signal: SignalEntry, main: SignalEntry, first: int, count: int
    ) -> Event:
        def column(name: str, dtype: str) -> Numbers:
            path = f"{self._trace}/{number}/{name}?first={first}&count={count}"
            return np.frombuffer(self.link.content(path), dtype)

        values = column("values", signal.dtype)
        if signal.period_s:
            start_s = signal.start_s + first * signal.period_s
            return Samples(signal.name, values, start_s, signal.period_s)
        return Stamped(signal.name, values, signal.onto(main)(column("stamps", "<f8")))


def _channel(signal: SignalEntry) -> Channel:
    return Channel(signal.name, signal.unit, signal.kind, signal.device, signal.named_by)
