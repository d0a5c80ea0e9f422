"""HubSpot's API for reading the records that its webhooks are about, with each property's history.

These records are apart from those of the sandbox that mappings write to, which answers all other calls to the host.
"""

import operator
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from urllib.parse import urlsplit

from hookmap.model.clock import Clock
from hookmap.model.jsontext import Json
from hookmap.net.http import Request, Response
from hookmap_tools.local.source_apis.base import Asked, Refusal, SourceApi, answer

_TYPE_IDS = {"contact": "0-1", "company": "0-2", "deal": "0-3", "ticket": "0-5", "product": "0-7", "line_item": "0-8"}
_CATEGORIES = {400: "VALIDATION_ERROR", 401: "INVALID_AUTHENTICATION", 403: "MISSING_SCOPES", 404: "OBJECT_NOT_FOUND"}
_OPERATORS = {"GT": operator.gt, "GTE": operator.ge, "LT": operator.lt, "LTE": operator.le}


@dataclass
class _Record:
    id: str
    created: int
    history: defaultdict[str, dict[int, tuple[str, str]]] = field(default_factory=lambda: defaultdict(dict))
    """By property and time, the value and what changed it."""

    def modified(self, until: float = float("inf")) -> int:
        times = (self.created, *(time for changes in self.history.values() for time in changes))
        return max((time for time in times if time <= until), default=-1)


class HubSpotApi(SourceApi):
    hosts = ("api.hubapi.com",)
    rate = (100, 10)

    def __init__(self, clock: Clock | None = None) -> None:
        super().__init__(clock)
        self.search_lag = 10.0
        self.property_types: dict[str, str] = {}
        """By name. A property that a webhook brings is a `string` unless it is here."""
        self._records: defaultdict[str, dict[str, _Record]] = defaultdict(dict)
        self._recycled: dict[tuple[str, str], _Record] = {}
        self._merged: dict[tuple[str, str], str] = {}

    def takes(self, request: Request) -> bool:
        url, body = urlsplit(request.url), request.body if isinstance(request.body, bytes) else b""
        is_read = url.path.endswith("/batch/read") or url.path.startswith("/crm/properties/")
        is_sorted_search = url.path.endswith("/search") and "sorts" in Response(200, body).json_object()
        return super().takes(request) and ((is_read and url.query == "archived=false") or is_sorted_search)

    def take_in(self, body: Json, headers: Mapping[str, str]) -> None:
        kind, _, action = str(body.get("subscriptionType")).partition(".")
        type_id, key = str(body.get("objectTypeId") or _TYPE_IDS.get(kind)), str(body.get("objectId"))
        if type(time := body.get("occurredAt")) is not int or not key.isdecimal():
            return
        records = self._records[type_id]
        if action in ("deletion", "privacyDeletion"):
            if (deleted := records.pop(key, None)) and action == "deletion":
                self._recycled[type_id, key] = deleted
        elif action == "restore":
            records.setdefault(key, self._recycled.pop((type_id, key), _Record(key, 0)))
        elif action == "merge":
            self._merge(type_id, body)
        elif action in ("creation", "propertyChange") and (type_id, key) not in self._merged:
            record = records.setdefault(key, _Record(key, 0))
            record.created = time if action == "creation" else record.created
            if name := body.get("propertyName"):
                self.property_types.setdefault(name, "string")
                record.history[name][time] = body.get("propertyValue") or "", body.get("changeSource", "CRM_UI")

    def _merge(self, type_id: str, body: Json) -> None:
        records, primary = self._records[type_id], str(body.get("primaryObjectId") or body["objectId"])
        survivor = _Record(str(body.get("newObjectId") or primary), 0)
        for key in (*map(str, body.get("mergedObjectIds") or ()), primary, survivor.id):
            for name, changes in records.pop(key, survivor).history.items():
                if changes and (changes[max(changes)][0] or name not in survivor.history):  # Empty is a gap.
                    survivor.history[name] = changes
            if key != survivor.id:
                self._merged[type_id, key] = survivor.id
        records[survivor.id] = survivor

    def error(self, status: int, message: str) -> Response:
        body = {"status": "error", "message": "Bad token" if status == 401 else message}
        more = {"policyName": "TEN_SECONDLY_ROLLING"} if status == 429 else {"category": _CATEGORIES.get(status)}
        return answer(body | more, status)

    def handle(self, asked: Asked) -> Response:
        self.require(asked.path[3])
        match asked.method, *asked.path:
            case "GET", "crm", "properties", _, _:
                return answer({"results": [{"name": name, "type": kind} for name, kind in self.property_types.items()]})
            case "POST", "crm", "objects", _, type_id, "search":
                return answer(self._search(type_id, asked.json()))
            case "POST", "crm", "objects", _, type_id, "batch", "read":
                return self._read(type_id, asked.json())
        raise Refusal(404, "Resource not found")

    def _search(self, type_id: str, query: Json) -> Json:
        indexed_until, start = (self.clock.now() - self.search_lag) * 1000, int(query.get("after", 0))
        modified = "lastmodifieddate" if type_id == "0-1" else "hs_lastmodifieddate"
        if (size := query.get("limit", 10)) > 200 or start >= 10_000:
            raise Refusal(400, "A search has at most 200 results a page, and 10,000 in all.")

        def meets(record: _Record, condition: Json) -> bool:
            values = {"hs_object_id": int(record.id), modified: record.modified(indexed_until)}
            held = values.get(condition["propertyName"])
            return held is not None and _OPERATORS[condition["operator"]](held, int(condition["value"]))

        (group,) = query["filterGroups"]
        records = sorted(self._records[type_id].values(), key=lambda record: int(record.id))
        hits = [{"id": one.id} for one in records if all(meets(one, condition) for condition in group["filters"])]
        paging = {"paging": {"next": {"after": str(start + size)}}} if start + size < len(hits) else {}
        return {"total": len(hits), "results": hits[start : start + size], **paging}

    def _read(self, type_id: str, body: Json) -> Response:
        ids = [one["id"] for one in body["inputs"]]
        if len(ids) > (50 if body.get("propertiesWithHistory") else 100):
            raise Refusal(400, "The batch is too large.")
        found = {key: self._records[type_id].get(self._merged.get((type_id, key), key)) for key in ids}
        kept = 45 if type_id == _TYPE_IDS["contact"] else 20  # Changes of each property.
        results = [self._shown(record, body, kept) for record in found.values() if record]
        if not (absent := [key for key, record in found.items() if not record]):
            return answer({"status": "COMPLETE", "results": results})
        errors = [{"status": "error", "category": "OBJECT_NOT_FOUND", "context": {"ids": absent}}]
        return answer({"status": "COMPLETE", "results": results, "numErrors": 1, "errors": errors}, 207)

    def _shown(self, record: _Record, body: Json, kept: int) -> Json:
        def history(name: str) -> list[Json]:
            changes = sorted(record.history.get(name, {}).items(), reverse=True)[:kept]
            return [
                {"value": self._as_read(name, value), "timestamp": _iso(time), "sourceType": source}
                for time, (value, source) in changes
            ]

        names = [name for name in body.get("properties", ()) if name in self.property_types]
        return {
            "id": record.id,
            "properties": {name: next((one["value"] for one in history(name)), None) for name in names},
            "propertiesWithHistory": {name: history(name) for name in body.get("propertiesWithHistory", ())},
            "createdAt": _iso(record.created),
            "updatedAt": _iso(record.modified()),
            "archived": False,
        }

    def _as_read(self, name: str, value: str) -> str:
        length = {"date": 10, "datetime": 24}.get(self.property_types[name])
        return _iso(int(value))[:length] if length and value else value


def _iso(milliseconds: int) -> str:
    seconds, part = divmod(milliseconds, 1000)
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.{part:03d}Z"
