"""HubSpot's API: the properties that its events leave out, and each property's history, which shows missed changes."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

from hookmap.api.statuses import Refused, RefusedError
from hookmap.destinations.hubspot import client
from hookmap.destinations.hubspot.settings import INFO, VERSION, Connection
from hookmap.model.event import Event
from hookmap.model.jsontext import Json
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.values import EPOCH
from hookmap.readers.base import CHANGED_AT, Found, Gap, Interest, Names, Past, Reader, Wanted, Window, no_history
from hookmap.readers.client import REFUSALS, missing
from hookmap.sources.hubspot.source import OBJECT_TYPES
from hookmap.sources.kit.members import text_of

BATCH = 50
"""The most that HubSpot reads at once with their history."""
_COMPLETED = "hookmap-completed"
_TYPE_ID = re.compile(r"\d+-\d+", re.ASCII)
_CREATION, _CHANGE = "creation", "propertyChange"
_AS_OF = "as of"
_SAME_EDIT_MILLISECONDS = 1000
"""Allowed between the times of the properties that one edit sets."""
_CHANGES_KEPT = 20
"""Of each property, HubSpot keeps so many at least."""
_COMPLETED_ACTIONS = (_CREATION, _CHANGE, "restore", "merge")
_DELETIONS = ("deletion", "privacyDeletion")


class Client(client.Client):
    statuses = (*(rule for rule in client.Client.statuses if not isinstance(rule, Refused)), *REFUSALS)


class HubSpotReader(Reader):
    credential = INFO.credential
    overlap_seconds = 3600
    """Its search lags."""
    window_seconds = float("inf")
    """A search finds a record only by its last change, so a shorter window would read the same ones again."""

    @staticmethod
    def hints_in(event: Event) -> dict[str, str]:
        kind, _, action = event.type.partition(".")
        type_id, name = text_of(event.body.get("objectTypeId")), text_of(event.body.get("propertyName"))
        if action not in (_CREATION, _CHANGE) or not _TYPE_ID.fullmatch(type_id):
            return {}
        hints = {f"records:{kind}:{type_id}": "", "portal": text_of(event.body.get("portalId"))}
        return hints | ({f"property:{type_id}:{name}": ""} if name else {})

    def check_access(self, interest: Interest) -> None:
        for _, type_id in self._kinds(interest.listens):
            next(self._id_pages(type_id, self.context.clock.now()))
            self._types_of(type_id)

    @staticmethod
    def gaps(event: Event, interest: Interest) -> list[Gap]:
        held = event.body.get("properties", {})
        is_completed = event.type.partition(".")[2] in _COMPLETED_ACTIONS
        if not (is_completed and type(held) is dict and (address := HubSpotReader.address_of(event))):
            return []
        kind, type_id, object_id = address.rsplit(":", 2)
        follows_changes = interest.listens(f"{kind}.{_CHANGE}")
        lacking = () if _COMPLETED in event.headers else sorted(_properties(interest.reads) - held.keys())
        keys = _properties(interest.names_looked_up_by)
        looked_up = (_properties(interest.looked_up) | keys) - {text_of(event.body.get("propertyName"))}
        gaps, required = [], not (follows_changes or event.merged_keys)
        if lacking:
            gaps.append(Gap((type_id, object_id, *lacking), partial(_fill, event), required=required))
        if looked_up and event.as_it_was is None:
            wanted = _AS_OF, type_id, object_id, str(_milliseconds(event.time.isoformat())), *sorted(looked_up)
            gaps.append(Gap(wanted, partial(_fill_the_past, event, keys), required=False))
        return [] if gaps and follows_changes and interest.awaits_another_change(event) else gaps

    @staticmethod
    def address_of(event: Event) -> str:
        kind, _, action = event.type.partition(".")
        type_id, object_id = (text_of(event.body.get(name)) for name in ("objectTypeId", "objectId"))
        can_be_read = (
            action in (*_COMPLETED_ACTIONS, *_DELETIONS) and _TYPE_ID.fullmatch(type_id) and object_id.isdecimal()
        )
        return f"{kind}:{type_id}:{object_id}" if can_be_read else ""

    def unsent_changes(self, address: str, time: float, interest: Interest, body: Json) -> Past:
        kind, type_id, object_id = address.rsplit(":", 2)
        subscribed = self.hinted(f"property:{type_id}:") if interest.listens(f"{kind}.{_CHANGE}") else []
        names = _properties(interest.looked_up) - set(subscribed).intersection(body.get("properties") or ())
        if (asked := (type_id, object_id, *sorted(names))) not in self._histories:
            try:
                self._histories[asked] = self._histories_of(type_id, [object_id], names).get(object_id) if names else {}
            except RefusedError:
                self._histories[asked] = None
        if (history := self._histories[asked]) is None:
            return Past({}, is_whole=False)
        known, parts = self._as_of(type_id, history, names, round(time * 1000)), dict[int, dict[str, Json]]()
        for name, (since, value) in known.items():
            parts.setdefault(since * 1000, {"properties": {}})["properties"][name] = value
        return Past(parts, is_whole=len(known) == len(names))

    def fetch(self, wanted: Sequence[Wanted]) -> Iterator[tuple[Wanted, Any]]:
        by_type: defaultdict[tuple[str, bool], list[Wanted]] = defaultdict(list)
        for one in wanted:
            by_type[(one[1], True) if one[0] == _AS_OF else (one[0], False)].append(one)
        for (type_id, is_past), own in by_type.items():
            for start in range(0, len(own), BATCH):
                batch = own[start : start + BATCH]
                try:
                    yield from (self._fetch_the_past if is_past else self._fetch_batch)(type_id, batch)
                except RefusedError as error:
                    yield from ((one, error.failure.problem) for one in batch)

    def objects(self, interest: Interest, since: float | None) -> Iterator[list[Found]]:
        if not (kinds := self._kinds(interest.listens)):
            raise ProblemError.of(no_history("HubSpot", "the creation or changes of contacts, deals or other records"))
        names = _properties(interest.reads)
        for kind, type_id in kinds:
            event_type = next(filter(interest.listens, (f"{kind}.{_CREATION}", f"{kind}.{_CHANGE}")))
            for ids in self._id_pages(type_id, since):
                yield [
                    Found(
                        event_type,
                        self._body(event_type, type_id, one) | {"properties": self._values(type_id, one, names)},
                        {CHANGED_AT: text_of(one.get("updatedAt"))},
                    )
                    for one in self._read(type_id, ids, "properties", names)
                ]

    def deletion_of(self, object_id: str, interest: Interest) -> Found | None:
        type_id, _, number = object_id.partition(":")
        kind = next((kind for kind, its_id in self._kinds(interest.listens) if its_id == type_id), None)
        if kind is None or not (number.isascii() and number.isdecimal()):
            return None
        if self._read(type_id, [number], "properties", ()):  # An id that has been merged away gives the survivor.
            return None
        return Found(f"{kind}.deletion", self._body(f"{kind}.deletion", type_id, {"id": number}))

    def feeds(self, interest: Interest) -> Collection[str]:
        return [f"records:{kind}:{type_id}" for kind, type_id in self._kinds(interest.types.__contains__)]

    def changes(
        self, feed: str, interest: Interest, window: Window, is_known: Callable[[str], bool]
    ) -> Iterator[list[Found]]:
        _, kind, type_id = feed.split(":")
        # Each property has a subscription of its own, and only webhooks show which there are.
        names = self.hinted(f"property:{type_id}:") if f"{kind}.{_CHANGE}" in interest.types else []
        for ids in self._id_pages(type_id, window.since):
            records = self._read(type_id, ids, "propertiesWithHistory", names)
            yield [
                Found(body["subscriptionType"], body)
                for record in records
                for body in self._events_of(kind, type_id, record)
                if body["subscriptionType"] in interest.types
                and window.since <= body["occurredAt"] / 1000 <= window.until
            ]

    @staticmethod
    def identity(event: Event) -> str | None:
        action = event.type.partition(".")[2]
        parts = {_CREATION: (), _CHANGE: ("propertyName", "occurredAt")}.get(action)
        if parts is None:
            return None
        return ":".join([event.type, *(text_of(event.body.get(name)) for name in ("objectTypeId", "objectId", *parts))])

    @staticmethod
    def is_covered_by(event: Event, past: Event) -> bool:
        name = event.body.get("propertyName")
        return past.type == event.type and (not name or (past.time == event.time and name in past.id.split(":")))

    def _kinds(self, listens: Callable[[str], bool]) -> list[tuple[str, str]]:
        """The first word of their event types, and their type id. Only webhooks tell what `object.*` is about."""
        hinted = (name.partition(":")[::2] for name in self.hinted("records:"))
        kinds = dict.fromkeys([*OBJECT_TYPES.items(), *hinted])
        return [one for one in kinds if listens(f"{one[0]}.{_CREATION}") or listens(f"{one[0]}.{_CHANGE}")]

    def _events_of(self, kind: str, type_id: str, record: Json) -> Iterator[Json]:
        def body(action: str, time: str) -> Json:
            return self._body(f"{kind}.{action}", type_id, record) | {"eventId": 0, "occurredAt": _milliseconds(time)}

        yield body(_CREATION, record["createdAt"])
        for name, history in (record.get("propertiesWithHistory") or {}).items():
            for past in history:
                value = self._as_sent(type_id, name, past.get("value") or "")
                change = {"propertyName": name, "propertyValue": value, "changeSource": past.get("sourceType")}
                yield body(_CHANGE, past["timestamp"]) | change

    def _body(self, event_type: str, type_id: str, record: Json) -> Json:
        body = {"subscriptionType": event_type, "objectTypeId": type_id, "objectId": int(record["id"])}
        return body | ({"portalId": int(portal)} if (portal := self.hints.get("portal", "")).isdecimal() else {})

    def _fetch_batch(self, type_id: str, batch: Sequence[Wanted]) -> list[tuple[Wanted, Any]]:
        ids, names = list(dict.fromkeys(one[1] for one in batch)), {name for one in batch for name in one[2:]}
        # An id that has been merged away gives the survivor, under its own id, and so counts as missing.
        records = {record["id"]: record for record in self._read(type_id, ids, "properties", names)}
        return [
            (one, self._values(type_id, records[one[1]], one[2:]))
            if one[1] in records
            else (one, self._missing(type_id, one[1]))
            for one in batch
        ]

    def _fetch_the_past(self, type_id: str, batch: Sequence[Wanted]) -> Iterator[tuple[Wanted, Any]]:
        ids, names = list(dict.fromkeys(one[2] for one in batch)), {name for one in batch for name in one[4:]}
        histories = self._histories_of(type_id, ids, names)
        for one in batch:
            if (history := histories.get(one[2])) is None:
                yield one, self._missing(type_id, one[2])
            else:
                known = self._as_of(type_id, history, one[4:], int(one[3]))
                yield one, {name: value for name, (_, value) in known.items()}

    def _histories_of(self, type_id: str, ids: Sequence[str], names: Collection[str]) -> dict[str, Json]:
        read = self._read(type_id, ids, "propertiesWithHistory", names)
        return {record["id"]: record.get("propertiesWithHistory") or {} for record in read}

    def _as_of(
        self, type_id: str, history: Json, names: Collection[str], time: int
    ) -> dict[str, tuple[int, str | None]]:
        """Each value, and since when it had stood. Without those that the history may no longer have."""
        known = {}
        for name in names:
            changes = [(_milliseconds(one["timestamp"]), one.get("value") or None) for one in history.get(name) or ()]
            earlier = [change for change in changes if change[0] < time + _SAME_EDIT_MILLISECONDS]
            if earlier or len(changes) < _CHANGES_KEPT:
                since, value = max(earlier, key=itemgetter(0), default=(0, None))
                known[name] = min(since, time), self._as_sent(type_id, name, value)
        return known

    def _missing(self, type_id: str, object_id: str) -> Problem:
        return missing(f"HubSpot has no record {object_id} of type {type_id}", self.context.connection)

    def _read(self, type_id: str, ids: Sequence[str], member: str, names: Collection[str]) -> list[Json]:
        if not ids:
            return []
        body = {"inputs": [{"id": one} for one in ids], "properties": [], "propertiesWithHistory": []}
        path = f"crm/objects/{VERSION}/{type_id}/batch/read?archived=false"
        records: list[Json] = self._client.read(path, body | {member: sorted(names)})["results"]
        return records

    def _id_pages(self, type_id: str, since: float | None) -> Iterator[list[str]]:
        """By id, as a search gives only its first 10,000 results."""
        modified = "lastmodifieddate" if type_id == OBJECT_TYPES["contact"] else "hs_lastmodifieddate"
        recent = [{"propertyName": modified, "operator": "GTE", "value": str(int((since or 0) * 1000))}]
        last = "0"
        while True:
            filters = [*(recent if since else ()), {"propertyName": "hs_object_id", "operator": "GT", "value": last}]
            order = [{"propertyName": "hs_object_id", "direction": "ASCENDING"}]
            query = {"filterGroups": [{"filters": filters}], "sorts": order, "properties": ["hs_object_id"]}
            hits = self._client.search(f"crm/objects/{VERSION}/{type_id}/search", query)
            ids = [hit["id"] for _, hit in zip(range(4 * BATCH), hits, strict=False)]
            for start in range(0, len(ids) or 1, BATCH):
                yield ids[start : start + BATCH]
            if len(ids) < 4 * BATCH:
                return
            last = ids[-1]

    def _values(self, type_id: str, record: Json, names: Collection[str]) -> Json:
        return {
            name: self._as_sent(type_id, name, value) for name, value in record["properties"].items() if name in names
        }

    def _as_sent(self, type_id: str, name: str, value: str | None) -> str | None:
        """A webhook has dates and times as epoch milliseconds."""
        looks_like_a_date = value and re.match(r"\d{4}-\d\d-\d\d", value)
        if value and looks_like_a_date and self._types_of(type_id).get(name) in ("date", "datetime"):
            return str(_milliseconds(value))
        return value

    def _types_of(self, type_id: str) -> dict[str, str]:
        if type_id not in self._types:
            listed = self._client.read(f"crm/properties/{VERSION}/{type_id}?archived=false")["results"]
            self._types[type_id] = {one["name"]: one["type"] for one in listed}
        return self._types[type_id]

    @cached_property
    def _histories(self) -> dict[tuple[str, ...], Json | None]:
        return {}

    @cached_property
    def _types(self) -> dict[str, dict[str, str]]:
        return {}

    @cached_property
    def _client(self) -> Client:
        """With the account's id, it shares the rate limit of the mappings that write there."""
        own = {key: self.connection[key] for key in ("baseUrl", "requestsPerTenSeconds") if key in self.connection}
        return Client(Connection.model_validate(own), self.context, self.hints.get("portal", ""))


def _properties(reads: Collection[Names]) -> set[str]:
    return {names[1] for names in reads if len(names) == 2 and names[0] == "properties"}


def _fill(event: Event, values: Json) -> None:
    event.body["properties"] = values | event.body.get("properties", {})
    event.partial = False
    event.headers = {**event.headers, _COMPLETED: "true"}  # A property that HubSpot does not have stays absent.


def _fill_the_past(event: Event, keys: Collection[str], values: Json) -> None:
    """Under the key that it has now, a late event would show its record to have had that while another did."""
    if earlier_keys := {name: values[name] for name in keys if values.get(name)}:
        event.body["properties"] = event.body.get("properties", {}) | earlier_keys
    event.as_it_was = {"properties": values}


def _milliseconds(text: str) -> int:
    time = datetime.fromisoformat(text)
    return (time.replace(tzinfo=time.tzinfo or UTC) - EPOCH) // timedelta(milliseconds=1)
