"""A file of existing records, JSON or CSV, as the bodies that one mapping takes. `backfill` and `preview` share it."""

import io
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from hookmap.engine.plan import Plan
from hookmap.mapping.model import MappingFile
from hookmap.model import jsontext
from hookmap.model.jsontext import Json
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.wording import first_few
from hookmap.paths import compile_path
from hookmap.project.folder import unreadable
from hookmap.sources import source_for
from hookmap.sources.kit.body import parse_body
from hookmap.sources.kit.sample import sample_events
from hookmap_tools.operations.ingest.csv_files import shopify, stripe
from hookmap_tools.operations.ingest.csv_files.layout import Exported, Layout
from hookmap_tools.operations.ingest.csv_files.plain import PlainCsv
from hookmap_tools.operations.ingest.csv_files.table import CsvTable
from hookmap_tools.operations.ingest.readers import json_records, list_name

Peekable = io.BufferedReader | io.BufferedRandom
LARGEST_BODY = 10 * 2**20
_STARTS_AS_CSV = re.compile(rb"\s*[^\s{\[<].*[,;\t]", re.DOTALL).match
_CSV_SUFFIXES = (".csv", ".tsv")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_MOST_NAMED = 100


class ExportFile:
    def __init__(self, file: Path, model: MappingFile, plan: Plan, connection: Json) -> None:
        self._file = file
        self._model = model
        self._plan = plan
        self._connection = connection
        self._source = source_for(connection)
        self._around: tuple[str, ...] = ()
        self._in_list = False
        self.passed_over: Counter[str] = Counter()
        """The records whose event the mapping does not listen to, by that event's type."""
        self.unused_columns: list[str] = []
        self.unread_fields: list[str] = []
        """The mapping's fields that read something which the export has no column for."""

    def __iter__(self) -> Iterator[Exported]:
        """The file is read once, so it may be a pipe."""
        try:
            stream = self._file.open("rb")
        except OSError as error:
            raise ProblemError.of(unreadable(self._file, error)) from None
        with stream:
            yield from self.records_in(stream)

    def records_in(self, stream: Peekable) -> Iterator[Exported]:
        try:
            if self._is_csv(stream):
                with io.TextIOWrapper(stream, encoding="utf-8-sig") as lines:
                    yield from self._from_csv(lines)
            else:
                records = json_records(stream, self._file, self._connection["type"])
                yield from (Exported(place, record) for place, record in records)
        except ProblemError as error:
            raise ProblemError.of(replace(error.problem, file=str(self._file))) from None

    def is_export(self, start: bytes) -> bool:
        """Whether a file that starts so holds something else than webhooks' bodies."""
        suffix, kind = self._file.suffix.lower(), self._connection["type"]
        if suffix in _CSV_SUFFIXES or len(start) > LARGEST_BODY:
            return True
        try:
            document = parse_body(start)
        except ProblemError:
            return suffix not in _JSON_SUFFIXES and _STARTS_AS_CSV(start.removeprefix(BOM_UTF8)) is not None
        try:
            typed = any(event.type for event in sample_events(self._source, start))
        except ProblemError:
            return isinstance(document, list) and isinstance(next(iter(document), None), dict | list)
        if list_name(document, kind):
            return True
        bare = isinstance(document, dict) and self._source.envelop(document) is not document
        return bare and ("object" in document if kind == "stripe" else not typed)

    def body_of(self, record: Any) -> bytes:
        if not isinstance(record, dict):
            raise ProblemError("unreadable_body", "This is not a JSON object.", fix="take it out", value=record)
        if self._connection["type"] == "shopify" and str(record.get("id")).startswith("gid://"):
            message = "This is from Shopify's GraphQL API, whose ids and names are not those of its webhooks."
            raise ProblemError("unreadable_body", message, fix="reshape it as a webhook's body, with the numeric id")
        return jsontext.dumps(self._enveloped(record))

    def _enveloped(self, record: Json) -> Any:
        body = [record] if self._in_list else record
        for name in reversed(self._around):
            body = {name: body}
        return self._source.envelop(body)

    def remarks(self) -> Iterator[Problem]:
        if self.unused_columns:
            message = f"These columns have no counterpart in a webhook: {first_few(self.unused_columns, _MOST_NAMED)}."
            yield Problem("unused_columns", message, level="note")
        if self.unread_fields:
            message = (
                f"The file has no column for what these fields read: {first_few(self.unread_fields, _MOST_NAMED)}."
            )
            yield Problem("missing_columns", message, "add the columns, or load with --from-source", "warning")

    def _is_csv(self, stream: Peekable) -> bool:
        if (suffix := self._file.suffix.lower()) in (*_CSV_SUFFIXES, *_JSON_SUFFIXES):
            return suffix in _CSV_SUFFIXES
        return stream.peek().removeprefix(BOM_UTF8).lstrip()[:1] not in b"{["

    def _from_csv(self, lines: io.TextIOWrapper) -> Iterator[Exported]:
        layout = self._layout_of(CsvTable(lines))
        self.unused_columns = list(layout.unused)
        count, is_first = 0, True
        for exported in layout.records(self._plan.listens):
            count += 1
            if exported.record is None or (exported.event_type and not self._plan.listens(exported.event_type)):
                self.passed_over[exported.event_type] += 1
                continue
            if is_first:
                self.unread_fields, is_first = self._fields_without(layout, exported.record), False
            yield exported
        if not count:
            raise ProblemError("no_records", "The file has a header and no rows.", fix="give a record a row")

    def _layout_of(self, table: CsvTable) -> Layout:
        kind, source = self._connection["type"], self._model.source
        if kind == "stripe" and stripe.is_dashboard_export(table.columns):
            return stripe.StripeExport(table)
        if kind == "shopify" and shopify.is_admin_export(table.columns):
            orders = shopify.ShopifyOrders(table)
            if "line_items" in (source.record or "") and source.key is None:
                message = "The export has no ids for line items, so their rows could not be matched with webhooks'."
                raise ProblemError("unreadable_csv", message, fix="load them with --from-source")
            return orders
        path = compile_path(source.record or "$")
        # A row is a record, unless its columns are named from the body's root.
        if (
            kind != "stripe"
            and path.pattern
            and not any(one.startswith(f"{path.pattern[0]}.") for one in table.columns)
        ):
            self._around, self._in_list = path.pattern, path.many
        return PlainCsv(table, self._connection)

    def _fields_without(self, layout: Layout, record: Json) -> list[str]:
        """Only the source knows where a body has its record, and that may depend on the record."""
        above = next(_routes_to(record, self._enveloped(record)), ())
        held = [_dotted((*above, path)) for path in layout.paths]
        has_column: dict[str, bool] = {}
        for event_type in self._model.source.events or [""]:
            for field, paths in self._plan.reads_for(event_type).items():
                is_held = any(one.startswith(_dotted(names)) for names in paths for one in held)
                has_column[field] = is_held or has_column.get(field, False)
        return [field for field, is_held in has_column.items() if not is_held]


def _routes_to(record: Json, within: Any) -> Iterator[tuple[str, ...]]:
    """List positions are left out, as in what a plan reads."""
    if within is record:
        yield ()
    elif isinstance(within, list):
        yield from (route for item in within for route in _routes_to(record, item))
    elif isinstance(within, dict):
        yield from ((name, *route) for name, value in within.items() for route in _routes_to(record, value))


def _dotted(names: tuple[str, ...]) -> str:
    return "".join(f"{name}." for name in names)
