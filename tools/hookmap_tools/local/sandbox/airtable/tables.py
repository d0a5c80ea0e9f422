"""The sandbox's bases, tables and records."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from hookmap.model.schema import Field, Person, Schema

_NATIVE = {
    None: "singleLineText", "text": "singleLineText", "number": "number", "integer": "number", "money": "currency",
    "boolean": "checkbox", "date": "date", "datetime": "dateTime", "select": "singleSelect",
    "multiSelect": "multipleSelects", "person": "singleCollaborator", "people": "multipleCollaborators",
    "link": "multipleRecordLinks", "attachment": "multipleAttachments",
}  # fmt: skip


class ApiError(Exception):
    def __init__(self, status: int, kind: str, message: str | None = None) -> None:
        super().__init__(kind)
        self.status = status
        self.body = {"error": {"type": kind, "message": message} if message else kind}


def made_id(prefix: str, *parts: object) -> str:
    return prefix + hashlib.sha256(repr(parts).encode()).hexdigest()[:14]


@dataclass(slots=True)
class Column:
    id: str
    name: str
    type: str
    choices: dict[str, str] = field(default_factory=dict)
    """Names by id. Cells hold the id, so that a rename shows in every row."""
    added: set[str] = field(default_factory=set)
    """The choices that typecast made, which outlast a seeding that never knew them."""
    maximum: int = 5
    symbol: str = ""
    linked_table: str | None = None

    @classmethod
    def seeded(cls, given: Field, before: "Column | None") -> "Column":
        kind = "formula" if given.read_only else "richText" if given.rich_text else _NATIVE[given.type]
        kind = given.native or ("currency" if given.currency else "percent" if given.percent else kind)
        column = cls(given.id, given.name, kind, maximum=given.maximum or 5, symbol=given.currency or "")
        column.choices = {option.id or made_id("sel", option.name): option.name for option in given.options}
        column.linked_table = given.linked_table and given.linked_table.rpartition("/")[2]
        if before:
            column.added = before.added - column.choices.keys()
            column.choices |= {one: name for one, name in before.choices.items() if one in column.added}
        return column

    def described(self) -> dict[str, Any]:
        choices = {"choices": [{"id": one, "name": name, "color": "blueLight2"} for one, name in self.choices.items()]}
        options = {
            "singleSelect": choices,
            "multipleSelects": choices,
            "number": {"precision": 2},
            "percent": {"precision": 1},
            "currency": {"precision": 2, "symbol": self.symbol},
            "rating": {"max": self.maximum},
            "checkbox": {"icon": "check", "color": "greenBright"},
            "duration": {"durationFormat": "h:mm:ss"},
            "multipleAttachments": {"isReversed": False},
            "date": {"dateFormat": {"name": "iso", "format": "YYYY-MM-DD"}},
            "dateTime": {"timeZone": "utc"},
            "multipleRecordLinks": {
                "linkedTableId": self.linked_table or made_id("tbl", self.id),
                "prefersSingleRecordLink": False,
            },
        }.get(self.type)
        return {"id": self.id, "name": self.name, "type": self.type} | ({"options": options} if options else {})


@dataclass(slots=True)
class Record:
    id: str
    created: float
    cells: dict[str, Any] = field(default_factory=dict)
    """By field id, and none of them empty."""


def _index_key(cell: Any) -> object:
    return cell.lower() if isinstance(cell, str) else cell if isinstance(cell, int | Decimal) else None


class Table:
    def __init__(self, table_id: str, name: str) -> None:
        self.id = table_id
        self.name = name
        self.seeded_name = ""
        self.columns: dict[str, Column] = {}
        self.records: dict[str, Record] = {}
        self._indexes: dict[str, defaultdict[object, set[str]]] = {}

    def seed(self, schema: Schema) -> None:
        if schema.name and self.seeded_name not in ("", schema.name):
            self.name = schema.name
        self.seeded_name = schema.name or self.name
        before = self.columns
        self.columns = {given.id: Column.seeded(given, before.get(given.id)) for given in schema.fields}
        for old in before.values():
            new = self.columns.get(old.id)
            if new is None or _shape(new.type) != _shape(old.type):
                for record in self.records.values():
                    self.write(record, {old.id: None})

    def column(self, name_or_id: str) -> Column:
        found = self.columns.get(name_or_id) or next((c for c in self.columns.values() if c.name == name_or_id), None)
        if found is None:
            raise ApiError(422, "UNKNOWN_FIELD_NAME", f'Unknown field name: "{name_or_id}"')
        return found

    def holding(self, field_id: str, cell: Any) -> set[str]:
        """The records whose cell may be this one, case aside, without reading them all."""
        if field_id not in self._indexes:
            self._indexes[field_id] = defaultdict(set)
            for record in self.records.values():
                self._indexes[field_id][_index_key(record.cells.get(field_id))].add(record.id)
        return self._indexes[field_id].get(_index_key(cell), set())

    def add(self, record: Record) -> Record:
        self.records[record.id] = record
        for index in self._indexes.values():
            index[None].add(record.id)
        return record

    def write(self, record: Record, cells: dict[str, Any]) -> None:
        for field_id, cell in cells.items():
            if field_id in self._indexes:
                self._indexes[field_id][_index_key(record.cells.get(field_id))].discard(record.id)
                self._indexes[field_id][_index_key(cell)].add(record.id)
            if cell is None:
                record.cells.pop(field_id, None)
            else:
                record.cells[field_id] = cell

    def remove(self, record_id: str) -> None:
        record = self.records.pop(record_id)
        for field_id, index in self._indexes.items():
            index[_index_key(record.cells.get(field_id))].discard(record_id)


TEXTS = frozenset({"singleLineText", "multilineText", "richText", "email", "url", "phoneNumber"})
NUMBERS = frozenset({"number", "currency", "percent", "duration"})


def _shape(kind: str) -> str:
    """A field keeps its cells through a change of type only within one of these."""
    return "text" if kind in TEXTS else "number" if kind in NUMBERS else kind


@dataclass(slots=True)
class Base:
    id: str
    tables: dict[str, Table] = field(default_factory=dict)
    people: dict[str, Person] = field(default_factory=dict)
    records_made: int = 0

    def table(self, name_or_id: str) -> Table | None:
        return self.tables.get(name_or_id) or next((t for t in self.tables.values() if t.name == name_or_id), None)

    def new_record(self, table: Table, now: float) -> Record:
        """Ids sort in the order in which they were made."""
        self.records_made += 1
        return table.add(Record(f"rec{made_id('', self.id)[:6]}{self.records_made:08d}", now))
