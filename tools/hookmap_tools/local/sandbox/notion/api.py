"""The routes, rate limit and errors of the local Notion."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit
from uuid import NAMESPACE_URL, uuid4, uuid5

from hookmap.destinations.notion.schema import CURRENCY_FORMATS
from hookmap.model import jsontext
from hookmap.model.clock import Clock
from hookmap.model.jsontext import Json
from hookmap.model.schema import Field, Schema
from hookmap.net.http import Request, Response, Transport
from hookmap_tools.local.sandbox.app import App, retry_header
from hookmap_tools.local.sandbox.notion import bodies, uploads
from hookmap_tools.local.sandbox.notion.queries import compile_filter
from hookmap_tools.local.sandbox.notion.state import (
    ApiError,
    Page,
    Property,
    Source,
    Workspace,
    dashed,
    invalid,
    not_found,
)
from hookmap_tools.local.sandbox.notion.values import Router, for_api, for_people, from_people

_PROPERTY_TYPES = {
    "number": "number", "integer": "number", "money": "number", "boolean": "checkbox",
    "date": "date", "datetime": "date", "select": "select", "multiSelect": "multi_select",
    "person": "people", "people": "people", "link": "relation", "attachment": "files",
}  # fmt: skip
_NUMBER_FORMATS = {"USD": "dollar", "GBP": "pound", "€": "euro", "¥": "yen", "₹": "rupee", "₩": "won"} | {
    shown: name for name, shown in CURRENCY_FORMATS.items()
}
_ERROR_CODES = {
    400: "validation_error", 401: "unauthorized", 403: "restricted_resource", 404: "object_not_found",
    409: "conflict_error", 429: "rate_limited", 500: "internal_server_error", 503: "service_unavailable",
    504: "gateway_timeout", 529: "service_overload",
}  # fmt: skip
_BOT = {"object": "user", "id": "00000000-0000-4000-8000-000000000b07", "type": "bot", "name": "hookmap"}


class Sandbox(App):
    def __init__(self, clock: Clock | None = None, download: Transport | None = None) -> None:
        super().__init__(clock, download)
        self.workspace = Workspace()
        self.requests_per_minute = 180
        self.query_lag = 1.0
        """Seconds for which a query misses a new page."""
        self.query_limit = 10_000
        self.capabilities = {"read", "insert", "update"}
        self.largest_file = 5 * 2**30
        self.linked_views: set[str] = set()
        """The ids of databases that only show another's pages."""
        self._windows: dict[str, tuple[float, int]] = {}

    def seed(self, destination: Mapping[str, Any], schema: Schema) -> None:
        with self.lock:
            database, wanted = _database_id(destination), destination.get("dataSource")
            source = self.workspace.sources.get(dashed(schema.id)) if schema.id else self._named_source(destination)
            if not source or source.database != database:
                made_up = str(uuid5(NAMESPACE_URL, f"{database}/{wanted}"))
                source_id = made_up if source else dashed(schema.id or made_up)
                source = self.workspace.sources.setdefault(source_id, Source(source_id, wanted or "Table", database))
            source.name = schema.name or source.name
            columns = [_property(field) for field in schema.fields if field.native != "body"]
            if all(column.type != "title" for column in columns):
                taken = {column.name for column in columns}
                columns.append(Property("title", "Page title" if "Title" in taken else "Title", "title"))
            for column in columns:
                column.seeded = frozenset(column.options)
                if known := source.properties.get(column.id):
                    column.options |= known.options_made(besides=column.options)
            source.properties = {column.id: column for column in columns}
            self.workspace.people |= {person.id: person for person in schema.people if person.active}

    def rows(self, destination: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        with self.lock:
            source = self._named_source(destination)
            return {
                page.id: {
                    column.name: seen
                    for column in page.source.properties.values()
                    if (seen := for_people(column, page.values.get(column.id))) is not None
                }
                | ({destination["body"]: page.markdown} if page.markdown and "body" in destination else {})
                for page in self.workspace.pages.values()
                if page.source is source and not page.in_trash
            }

    def edit(self, destination: Mapping[str, Any], row_id: str | None, cells: Mapping[str, Any] | None) -> str:
        with self.lock:
            if not (source := self._named_source(destination)):
                raise KeyError(destination["database"])
            page = self.workspace.pages[row_id] if row_id else Page(str(uuid4()), source, self.clock.now())
            self.workspace.pages[page.id] = page
            page.in_trash = cells is None
            for name, typed in (cells or {}).items():
                if name == destination.get("body"):
                    page.markdown = typed or ""
                    continue
                column = source.property(name)
                page.values[column.id] = from_people(column, typed)
            return page.id

    def is_write(self, request: Request) -> bool:
        return request.method != "GET" and not urlsplit(request.url).path.endswith("/query")

    def admit(self, request: Request) -> Response | None:
        now, token = self.clock.now(), request.headers.get("authorization", "")
        ends, used = self._windows.get(token, (now, 0))
        if now >= ends:
            ends, used = now + 60, 0
        self._windows[token] = (ends, used + 1)
        return self.failure(429, math.ceil(ends - now)) if used >= self.requests_per_minute else None

    def failure(self, status: int, retry_after: int | None) -> Response:
        headers = retry_header(retry_after)
        if status not in _ERROR_CODES:
            return Response(status, b"<html><body>The gateway failed.</body></html>", headers)
        error = ApiError(status, _ERROR_CODES[status], f"The request failed: {_ERROR_CODES[status]}.")
        details = {"rate_limit_reason": "public_api_request_rate_limit"} if status == 429 else {}
        return _error(error, headers, details)

    def handle(self, request: Request) -> Response:
        try:
            if not re.fullmatch(r"Bearer \S+", request.headers.get("authorization", "")):
                raise ApiError(401, "unauthorized", "API token is invalid.")
            if request.headers.get("notion-version") != "2026-03-11":
                raise ApiError(400, "missing_version", "Notion-Version should be 2026-03-11.")
            url = urlsplit(request.url)
            route = [request.method, *map(unquote, url.path.removeprefix("/v1/").split("/"))]
            needed = "update" if request.method == "PATCH" else "insert" if self.is_write(request) else "read"
            if route[1] != "users" and needed not in self.capabilities:
                raise ApiError(403, "restricted_resource", "Insufficient permissions for this endpoint.")
            if route[1] == "file_uploads":
                answer = self._upload(route, request)
            elif request.method == "GET":
                answer = self._read(route[1:], dict(parse_qsl(url.query)))
            else:
                answer = self._act(route, _json_body(request))
        except ApiError as error:
            return _error(error, {}, {})
        return Response(200, jsontext.dumps(answer), {"content-type": "application/json"})

    def _read(self, path: list[str], query: Json) -> Json:
        match path:
            case ["databases", wanted]:
                found = [one for one in self.workspace.sources.values() if one.database == dashed(wanted)]
                if not found and dashed(wanted) not in self.linked_views:
                    raise not_found("database", wanted)
                listed = [{"id": one.id, "name": one.name} for one in found]
                return {"object": "database", "id": dashed(wanted), "data_sources": listed}
            case ["data_sources", wanted]:
                source = self._source(wanted)
                described = {column.name: _describe(column) for column in source.properties.values()}
                return {"object": "data_source", "id": source.id, "properties": described}
            case ["users"]:
                users = [
                    {"object": "user", "id": one.id, "type": "person", "name": one.name}
                    | {"person": {"email": one.email} if one.email else {}}
                    for one in self.workspace.people.values()
                ]
                return _paged([*users, _BOT | {"bot": {}}], query)
            case ["users", "me"]:
                return _BOT | {"bot": {"workspace_limits": {"max_file_upload_size_in_bytes": self.largest_file}}}
            case ["pages", wanted]:
                return _show(self._page(wanted))
            case ["pages", wanted, "markdown"]:
                return bodies.shown(self._page(wanted))
            case ["pages", wanted, "properties", property_id]:
                page = self._page(wanted)
                for column in page.source.properties.values():
                    if unquote(column.id) == property_id and column.type in ("people", "relation"):
                        items = for_api(column, page.values.get(column.id))
                        each = {"object": "property_item", "type": column.type, "id": column.id}
                        about: Json = {"id": column.id, "next_url": None, "type": column.type, column.type: {}}
                        part = _paged([each | {column.type: item} for item in items], query)
                        return part | {"type": "property_item", "property_item": about}
        raise _bad_url()

    def _act(self, route: list[str], body: Json) -> Json:
        match route:
            case ["POST", "data_sources", wanted, "query"]:
                source, now = self._source(wanted), self.clock.now()
                fits = compile_filter(source, body.get("filter", {"and": []}))
                pages = [
                    page
                    for page in self.workspace.pages.values()
                    if page.source is source and not page.in_trash and page.indexed_at <= now and fits(page)
                ]
                if body.get("sorts") == [{"timestamp": "created_time", "direction": "ascending"}]:
                    pages.sort(key=lambda page: page.created_time)
                listed = _paged(pages[: self.query_limit], body)
                if len(pages) > self.query_limit and not listed["has_more"]:
                    listed["request_status"] = {"type": "incomplete"}
                return listed | {"results": [_show(page) for page in listed["results"]]}
            case ["POST", "pages"]:
                if "data_source_id" not in body.get("parent", {}):
                    raise invalid("body.parent.data_source_id should be defined.")
                source = self._source(body["parent"]["data_source_id"])
                indexed_at = (self.landed_at or self.clock.now()) + self.query_lag
                markdown = bodies.stored(body.pop("markdown", ""))
                return self._save(Page(str(uuid4()), source, indexed_at, markdown=markdown), body)
            case ["PATCH", "pages", wanted, "markdown"]:
                bodies.update(self._page(wanted), body)
                return bodies.shown(self._page(wanted))
            case ["PATCH", "pages", wanted]:
                page = self._page(wanted)
                if page.in_trash and body.get("in_trash") is not False:
                    raise invalid("Can't edit a block that is in the trash.")
                return self._save(page, body)
        raise _bad_url()

    def _save(self, page: Page, body: Json) -> Json:
        if unknown := set(body) - {"parent", "properties", "in_trash"}:
            raise invalid(f"body.{min(unknown)} should be not present.")
        intake, values = Router(self.workspace, self.clock.now()), {}
        for name, given in body.get("properties", {}).items():
            column = page.source.property(name)
            values[column.id] = intake.take(column, given)
        for column, option_id, name in intake.new_options:
            column.options[option_id] = name
        page.values |= values
        page.in_trash = body.get("in_trash", page.in_trash)
        self.workspace.pages[page.id] = page
        return _show(page)

    def _upload(self, route: list[str], request: Request) -> Json:
        match route:
            case ["POST", _]:
                upload = uploads.open_upload(_json_body(request), self.clock.now())
                self.workspace.uploads[upload.id] = upload
            case ["POST", _, wanted, "send" | "complete" as action] if wanted in self.workspace.uploads:
                upload = self.workspace.uploads[wanted]
                if action == "send":
                    uploads.take_part(upload, request, self.largest_file)
                else:
                    uploads.complete(upload)
            case _:
                raise _bad_url()
        return {"object": "file_upload", "id": upload.id, "status": upload.status, "filename": upload.filename}

    def _named_source(self, destination: Mapping[str, Any]) -> Source | None:
        database, wanted = _database_id(destination), destination.get("dataSource")
        sources = [one for one in self.workspace.sources.values() if one.database == database]
        return next((one for one in sources if not wanted or wanted == one.name or dashed(wanted) == one.id), None)

    def _source(self, wanted: str) -> Source:
        if source := self.workspace.sources.get(dashed(wanted)):
            return source
        raise not_found("data_source", wanted)

    def _page(self, wanted: str) -> Page:
        page = self.workspace.pages.get(dashed(wanted))
        if page and page.source.id in self.workspace.sources:
            return page
        raise not_found("page", wanted)


def _database_id(destination: Mapping[str, Any]) -> str:
    return dashed(re.split("[?#]", destination["database"].strip())[0].rstrip("/").replace("-", "")[-32:])


def _property(field: Field) -> Property:
    usual = "formula" if field.read_only else _PROPERTY_TYPES.get(field.type or "", "rich_text")
    options = {option.id or str(uuid5(NAMESPACE_URL, option.name)): option.name for option in field.options}
    kind = field.native or ("title" if field.id == "title" else usual)
    shown = "percent" if field.percent else _NUMBER_FORMATS.get(field.currency or "", "number")
    return Property(field.id, field.name, kind, options, field.linked_table and dashed(field.linked_table), shown)


def _describe(column: Property) -> Json:
    details: Json = {}
    if column.type in ("select", "status", "multi_select"):
        details["options"] = [{"id": one, "name": name, "color": "default"} for one, name in column.options.items()]
    elif column.type == "number":
        details["format"] = column.number_format
    elif column.related:
        details["data_source_id"] = column.related
    return {"id": column.id, "name": column.name, "type": column.type, column.type: details}


def _show(page: Page) -> Json:
    properties = {}
    for column in page.source.properties.values():
        value = for_api(column, page.values.get(column.id))
        more = {"has_more": len(value) > 25} if column.type == "relation" else {}
        shown = value[:25] if column.type in ("people", "relation") else value
        properties[column.name] = {"id": column.id, "type": column.type, column.type: shown, **more}
    return {
        "object": "page",
        "id": page.id,
        "parent": {"type": "data_source_id", "data_source_id": page.source.id, "database_id": page.source.database},
        "created_time": page.created_time,
        "in_trash": page.in_trash,
        "url": f"https://www.notion.so/{page.id.replace('-', '')}",
        "properties": properties,
    }


def _paged(items: Sequence[Any], paging: Json) -> Json:
    size, cursor = str(paging.get("page_size", 100)), str(paging.get("start_cursor", 0))
    if not (size.isdecimal() and cursor.isdecimal() and 1 <= int(size) <= 100):
        raise invalid("page_size should be from 1 to 100, and start_cursor one that was given out.")
    end = int(cursor) + int(size)
    more = end < len(items)
    results = items[int(cursor) : end]
    return {"object": "list", "results": results, "has_more": more, "next_cursor": str(end) if more else None}


def _json_body(request: Request) -> Json:
    body = request.body if isinstance(request.body, bytes) else b""
    if len(body) > 500 * 1024:
        raise invalid("The request body is larger than 500 KB.")
    parsed = Response(200, body).json()
    if not isinstance(parsed, dict) or not request.headers.get("content-type", "").startswith("application/json"):
        raise ApiError(400, "invalid_json", "The body could not be read as JSON.")
    return parsed


def _bad_url() -> ApiError:
    return ApiError(400, "invalid_request_url", "Invalid request URL.")


def _error(error: ApiError, headers: dict[str, str], details: Json) -> Response:
    body = {"object": "error", "status": error.status, "code": error.code, "message": str(error)}
    body |= {"request_id": str(uuid4()), "additional_data": details}
    return Response(error.status, jsontext.dumps(body), {"content-type": "application/json", **headers})
