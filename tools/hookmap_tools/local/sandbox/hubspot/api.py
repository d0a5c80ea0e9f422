"""The local HubSpot's rate limits and errors, and its routes for schemas, owners and files."""

import hashlib
import re
from collections import deque
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from uuid import UUID, uuid4

from hookmap.model import jsontext
from hookmap.model.clock import Clock
from hookmap.model.jsontext import Json
from hookmap.model.schema import Person, Schema
from hookmap.net.http import Request, Response, Transport
from hookmap_tools.local.sandbox.app import App, retry_header
from hookmap_tools.local.sandbox.forms import read_form
from hookmap_tools.local.sandbox.hubspot import seeding
from hookmap_tools.local.sandbox.hubspot.objects import Answer, Objects, paged
from hookmap_tools.local.sandbox.hubspot.search import search
from hookmap_tools.local.sandbox.hubspot.state import ApiError, ObjectType, Property, Record, invalid, not_found
from hookmap_tools.local.sandbox.hubspot.values import for_people, from_people

_CATEGORIES = {
    400: "VALIDATION_ERROR", 401: "INVALID_AUTHENTICATION", 403: "MISSING_SCOPES", 404: "OBJECT_NOT_FOUND",
    409: "CONFLICT", 423: "LOCKED", 477: "MIGRATION_IN_PROGRESS", 500: "INTERNAL_ERROR",
}  # fmt: skip


class Sandbox(App):
    def __init__(self, clock: Clock | None = None, download: Transport | None = None) -> None:
        super().__init__(clock, download)
        self.account = seeding.new_account()
        self.requests_per_ten_seconds = 100
        self.requests_left_today = 250_000
        self.search_lag = 10.0
        self.largest_file = 20 * 2**20
        self.withheld_scopes: set[str] = set()
        """Of those for records, such as `crm.objects.deals.write`."""
        self._recent: deque[float] = deque()
        self._recent_searches: deque[float] = deque()

    @staticmethod
    def table_id(destination: Mapping[str, Any], made_up: UUID) -> str:
        return str(destination["object"])

    def seed(self, destination: Mapping[str, Any], schema: Schema) -> None:
        with self.lock:
            seeding.seed(self.account, destination["object"], schema)

    def rows(self, destination: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        with self.lock:
            kind = seeding.type_named(self.account, destination["object"])
            return {one.id: self._row(kind, one) for one in kind.records.values() if not one.archived} if kind else {}

    def edit(self, destination: Mapping[str, Any], row_id: str | None, cells: Mapping[str, Any] | None) -> str:
        with self.lock:
            if not (kind := seeding.type_named(self.account, destination["object"])):
                raise KeyError(destination["object"])
            record = kind.records[row_id] if row_id else Record(str(next(self.account.ids)))
            columns = {column.shown_as: column for column in kind.properties.values()}
            values = dict(record.values)
            for name, typed in (cells or {}).items():
                if other := self.account.find_type(kind.link_columns.get(name, "")):
                    for one in (*self.account.linked(kind, record.id, other), *(typed or ())):
                        self.account.link(kind, record.id, other, one, linked=one in (typed or ()))
                else:
                    values[columns[name].name] = from_people(kind, columns[name], typed)
            # What a person did is taken to be long enough ago for a search to see it.
            kind.store(record, None if cells is None else values, self.clock.now() - self.search_lag)
            return record.id

    def is_write(self, request: Request) -> bool:
        return request.method != "GET" and not urlsplit(request.url).path.endswith(("/search", "/batch/read"))

    def admit(self, request: Request) -> Response | None:
        if self.requests_left_today <= 0:
            return _throttled("DAILY", None)
        now = self.clock.now()
        windows = [(self._recent, 10, self.requests_per_ten_seconds, "TEN_SECONDLY_ROLLING")]
        if urlsplit(request.url).path.endswith("/search"):
            windows.append((self._recent_searches, 1, 5, "SECONDLY"))
        for times, seconds, most, policy in windows:
            while times and times[0] <= now - seconds:
                times.popleft()
            if len(times) >= most:
                return _throttled(policy, None)
        for times, *_ in windows:
            times.append(now)
        self.requests_left_today -= 1
        return None

    def failure(self, status: int, retry_after: int | None) -> Response:
        if status == 429:
            return _throttled("TEN_SECONDLY_ROLLING", retry_after)
        if status not in _CATEGORIES:
            return Response(status, b"<html><body>The gateway failed.</body></html>", retry_header(retry_after))
        error = ApiError(status, _CATEGORIES[status], f"The request failed: {_CATEGORIES[status]}.")
        return _respond(status, error.body | {"correlationId": str(uuid4())}, retry_after)

    def handle(self, request: Request) -> Response:
        try:
            if not re.fullmatch(r"Bearer \S+", request.headers.get("authorization", "")):
                raise ApiError(401, "INVALID_AUTHENTICATION", "Authentication credentials not found.")
            return _respond(*self._route(request))
        except ApiError as error:
            return _respond(error.status, error.body | {"correlationId": str(uuid4())})

    def _route(self, request: Request) -> Answer:
        url, account, now = urlsplit(request.url), self.account, self.landed_at or self.clock.now()
        path, query = [unquote(part) for part in url.path.split("/")[1:]], dict(parse_qsl(url.query))
        match request.method, *path:
            case "POST", "files", "2026-03", "files":
                return 201, self._upload(request)
            case "POST", "crm", "objects", "2026-09", kind, "search":
                return 200, search(account.type(kind), _json_body(request, 3000), now - self.search_lag)
            case method, "crm", "objects", "2026-09", kind, *rest:
                scope = f"crm.objects.{kind}.{'write' if self.is_write(request) else 'read'}"
                if scope in self.withheld_scopes:
                    context = {"requiredGranularScopes": [scope]}
                    raise ApiError(403, "MISSING_SCOPES", "The token lacks a scope.", context=context)
                body = _json_body(request) if method in ("POST", "PATCH") else {}
                return Objects(account, account.type(kind), now).answer(method, rest, query, body)
            case "POST", "crm", "associations", "2026-09", kind, other, "batch", "associate", "default":
                return Objects(account, account.type(kind), now).associate_all(other, _json_body(request))
            case "PATCH", "crm", "properties", "2026-09", kind, name:
                return 200, _set_options(self._property(kind, name), _json_body(request))
            case "GET", *_:
                return 200, self._describe(path, query)
        raise not_found("Resource")

    def _describe(self, path: list[str], query: Json) -> Json:
        account = self.account
        match path:
            case "account-info", "2026-09", "details":
                own, *others = account.currencies
                currencies = {"companyCurrency": own, "additionalCurrencies": others}
                return {"portalId": account.portal, "uiDomain": "app.hubspot.com", **currencies}
            case "crm", "properties", "2026-09", kind:
                return {"results": [_described(column) for column in account.type(kind).properties.values()]}
            case "crm", "properties", "2026-09", kind, name:
                return _described(self._property(kind, name))
            case "crm", "pipelines", "2026-09", kind:
                return {"results": account.type(kind).pipelines}
            case "crm", "owners", "2026-09":
                archived = query.get("archived") == "true"
                owners = [_owner(one, index) for index, one in enumerate(account.owners.values())]
                queue = {"id": "900001", "type": "QUEUE", "firstName": "Support", "archived": False}
                return paged([one for one in (*owners, queue) if one["archived"] == archived], query, 100)
            case "crm-object-schemas", "2026-09", "schemas":
                if not (customs := [self._custom(kind) for kind in account.types.values() if kind.custom]):
                    context = {"requiredGranularScopes": ["custom-object-read"]}
                    raise ApiError(403, "MISSING_SCOPES", "The token lacks a scope.", context=context)
                return {"results": customs}
        raise not_found("Resource")

    def _custom(self, kind: ObjectType) -> Json:
        pairs = [
            (one.id, other.id)
            for one in self.account.types.values()
            for other in filter(None, map(self.account.find_type, one.link_columns.values()))
            if kind in (one, other)
        ]
        return {
            "objectTypeId": kind.id,
            "name": kind.name,
            "fullyQualifiedName": f"p{self.account.portal}_{kind.name}",
            "labels": {"singular": kind.name.title().removesuffix("s"), "plural": kind.name.title()},
            "requiredProperties": kind.required,
            "associations": [{"fromObjectTypeId": own, "toObjectTypeId": other} for own, other in pairs],
        }

    def _property(self, kind: str, name: str) -> Property:
        if column := self.account.type(kind).properties.get(name):
            return column
        raise not_found("Property")

    def _upload(self, request: Request) -> Json:
        form = read_form(request)
        if not {"file", "fileName", "options"} <= set(form) or not {"folderPath", "folderId"} & set(form):
            raise invalid("An upload needs file, fileName, options, and folderPath or folderId.")
        content, file_id = form["file"].content, str(next(self.account.ids))
        if len(content) > self.largest_file:
            raise ApiError(413, "VALIDATION_ERROR", "The file is too large for this account.")
        self.account.files[file_id] = {
            "id": file_id,
            "name": form["fileName"].content.decode(),
            "access": jsontext.loads(form["options"].content).get("access"),
            "size": len(content),
            "sha256": hashlib.sha256(content).hexdigest(),
            "url": f"https://files.example.com/{file_id}",
        }
        return self.account.files[file_id]

    def _row(self, kind: ObjectType, record: Record) -> dict[str, Any]:
        cells = {
            column.shown_as or name: for_people(self.account, kind, column, record.values[name])
            for name, column in kind.properties.items()
            if name in record.values
        }
        for name, wanted in kind.link_columns.items():
            if other := self.account.find_type(wanted):
                cells[name] = self.account.linked(kind, record.id, other) or None
        return {name: value for name, value in cells.items() if value is not None}


def _described(column: Property) -> Json:
    return {
        "name": column.name,
        "label": column.label,
        "type": column.type,
        "fieldType": column.field_type,
        "options": column.options,
        "hasUniqueValue": column.unique and column.name != "email",
        "calculated": False,
        "showCurrencySymbol": column.shows_currency,
        "externalOptions": column.external,
        "modificationMetadata": {"readOnlyValue": column.read_only, "readOnlyOptions": column.fixed_options},
        **({"numberDisplayHint": "percentage"} if column.percent else {}),
        **({"referencedObjectType": "OWNER"} if column.owners else {}),
    }


def _set_options(column: Property, body: Json) -> Json:
    options = body.get("options", column.options)
    if column.fixed_options or column.external:
        raise invalid(f"The options of {column.name} are read only.")
    if any(len({option[key] for option in options}) < len(options) for key in ("label", "value")):
        raise invalid("Each option needs a label and a value of its own.")
    column.options = options
    return _described(column)


def _owner(person: Person, index: int) -> Json:
    first, _, last = (person.name or "").partition(" ")
    named = {"email": person.email, "firstName": first, "lastName": last}
    owner = {"id": person.id, "userId": 70_000 + index, "type": "PERSON", "archived": not person.active}
    return owner | {key: value for key, value in named.items() if value}


def _json_body(request: Request, longest: int | None = None) -> Json:
    body = request.body if isinstance(request.body, bytes) else b""
    parsed = Response(200, body).json()
    if not isinstance(parsed, dict) or not request.headers.get("content-type", "").startswith("application/json"):
        raise invalid("Invalid input JSON.")
    if longest and len(body.decode()) > longest:
        raise invalid(f"The body has more than {longest} characters.")
    return parsed


def _throttled(policy: str, retry_after: int | None) -> Response:
    body = {"status": "error", "errorType": "RATE_LIMIT", "policyName": policy, "message": "You reached your limit."}
    return _respond(429, body, retry_after)


def _respond(status: int, body: Json, retry_after: int | None = None) -> Response:
    headers = {"content-type": "application/json", **retry_header(retry_after)}
    return Response(status, b"" if status == 204 else jsontext.dumps(body), headers)
