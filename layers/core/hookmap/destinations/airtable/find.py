"""Finding rows. A formula narrows the table down, and hookmap itself decides which of those rows fit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from hookmap.api.outcome import rejected
from hookmap.destinations.airtable import cells
from hookmap.destinations.airtable.client import Client
from hookmap.destinations.base import Probe, Row
from hookmap.destinations.kit.exact_match import exact_matches, is_email
from hookmap.destinations.kit.values import name_in_mapping
from hookmap.model.jsontext import Json
from hookmap.model.schema import Field, Schema
from hookmap.model.values import Money, Value


class Table:
    def __init__(self, client: Client, schema: Schema, name: str) -> None:
        """`name` serves only where the schema, being made up offline, has no id in this base."""
        base, _, table_id = schema.id.partition("/")
        self.client = client
        self.schema = schema
        self.path = f"{client.base}/{quote(table_id if base == client.base and table_id else name, safe='')}"

    def url_of(self, record_id: str) -> str:
        return f"https://airtable.com/{self.path}/{record_id}"

    def find(self, probes: Sequence[Probe]) -> list[list[Row]]:
        found = zip(probes, exact_matches(probes, self._search, self._fits), strict=True)
        return [
            [replace(self._row(record, probe.read), is_whole=self._is_whole(record, probe)) for record in records]
            for probe, records in found
        ]

    def _is_whole(self, record: Json, probe: Probe) -> bool:
        if not probe.asks_if_whole or record.get("commentCount"):
            return False
        unread = map(self.schema.by_id, record["fields"].keys() - set(probe.read))
        return all(field and field.native in cells.COMPUTED for field in unread)

    def rows(self, field_ids: Sequence[str]) -> Iterator[Row]:
        return (self._row(record, field_ids) for record in self._list((), set(field_ids)))

    def missing(self, record_ids: Iterable[str]) -> set[str]:
        """Asked of the list route, because the route for one record also answers for the base's other tables."""
        absent = set(record_ids)
        if absent:
            absent -= {record["id"] for record in self._list([_has_id(one) for one in sorted(absent)], set())}
        return absent

    def _search(self, probes: Sequence[Probe]) -> Iterator[Json]:
        terms = [self._term(probe) for probe in probes]
        if any(probe.asks_if_whole for probe in probes):
            return self._list(terms, set(), recordMetadata=["commentCount"])
        return self._list(terms, {field_id for probe in probes for field_id in (*probe.read, probe.field) if field_id})

    def _list(self, terms: Sequence[str], fields: set[str], **options: list[str]) -> Iterator[Json]:
        body: Json = {"returnFieldsByFieldId": True, **options}
        if terms:
            body["filterByFormula"] = f"OR({','.join(terms)})"
        if fields:
            body["fields"] = sorted(fields)

        def page(cursor: Json) -> Json:
            request = self.client.request("POST", f"{self.path}/listRecords", body | cursor)
            return self.client.call(request, scope="data.records:read")

        return self.client.paging.items(page, "records")

    def _term(self, probe: Probe) -> str:
        if probe.record_id:
            return _has_id(probe.record_id)
        cell, value = f"{{{probe.field}}}", probe.value
        if isinstance(value, date):
            unit = "second" if isinstance(value, datetime) else "day"
            # IS_SAME is an error on an empty cell, and one error spoils the row for every other term.
            return f"IF({cell},IS_SAME({cell},{_literal(cells.encode(None, value))},'{unit}'))"
        if isinstance(value, int | Decimal | Money):
            return f"{cell}={Decimal(cells.encode(None, value)):f}"
        if self._is_email(probe):
            return f"LOWER({cell})=LOWER({_literal(value)})"
        return f"{cell}={_literal(str(value))}"

    def _fits(self, probe: Probe, record: Json) -> bool:
        if probe.record_id:
            return bool(record["id"] == probe.record_id)
        cell = record["fields"].get(probe.field)
        if isinstance(cell, dict):
            cell = cell.get("text")
        if isinstance(cell, str) and self._is_email(probe):
            return bool(cell.lower() == probe.value.lower())
        return bool(cell == cells.encode(None, probe.value))

    def _is_email(self, probe: Probe) -> bool:
        if not isinstance(probe.value, str):
            return False
        return cells.TYPES.native_of(self.schema.by_id(probe.field or "")) == "email" or is_email(probe.value)

    def _row(self, record: Json, read: Sequence[str]) -> Row:
        held = record["fields"]
        values = {one: self._decode(one, held[one]) for one in read if one in held}
        return Row(record["id"], values, self.url_of(record["id"]))

    def _decode(self, field_id: str, cell: Any) -> Value:
        field = self.schema.by_id(field_id) or Field(field_id, field_id)
        try:
            return cells.TYPES.of(field).decode(cell)
        except (ValueError, TypeError, KeyError, AttributeError):
            message, name = f"The field is no longer a {field.native} field.", name_in_mapping(self.schema, field)
            raise rejected("wrong_type", message, "replay it", stale_schema=True, field=name) from None


def _has_id(record_id: str) -> str:
    return f"RECORD_ID()={_literal(record_id)}"


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"
