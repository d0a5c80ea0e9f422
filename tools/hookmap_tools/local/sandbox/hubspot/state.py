"""The local HubSpot's state and errors."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any

from babel.numbers import list_currencies

from hookmap.model.jsontext import Json
from hookmap.model.schema import Person


class ApiError(Exception):
    def __init__(self, status: int, category: str, message: str, **more: Any) -> None:
        super().__init__(message)
        self.status = status
        self.body: Json = {"status": "error", "category": category, "message": message, **more}


def invalid(message: str, **more: Any) -> ApiError:
    return ApiError(400, "VALIDATION_ERROR", message, **more)


def bad_property(code: str, name: str, message: str) -> ApiError:
    detail = {"code": code, "message": message, "context": {"propertyName": [name]}}
    return invalid("Property values were not valid.", errors=[detail])


def not_found(what: str = "Object") -> ApiError:
    return ApiError(404, "OBJECT_NOT_FOUND", f"{what} not found.")


@dataclass
class Property:
    name: str
    label: str
    type: str = "string"
    field_type: str = "text"
    shown_as: str | None = None
    """Its name in `rows`, where it was seeded under another."""
    options: list[Json] = field(default_factory=list)
    external: bool = False
    owners: bool = False
    unique: bool = False
    read_only: bool = False
    fixed_options: bool = False
    shows_currency: bool = False
    percent: bool = False


@dataclass
class Record:
    id: str
    values: dict[str, str] = field(default_factory=dict)
    history: list[tuple[float, dict[str, str] | None]] = field(default_factory=list)
    """Its values from each time on, or None once archived. The search index is some seconds behind in this."""
    archived: bool = False


@dataclass
class ObjectType:
    id: str
    name: str
    properties: dict[str, Property] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    pipelines: list[Json] = field(default_factory=list)
    link_columns: dict[str, str] = field(default_factory=dict)
    """The other object's name or id, by the name that `rows` shows its associations under."""
    records: dict[str, Record] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    """The record that each merged-away id now leads to."""
    holders: dict[tuple[str, str], str] = field(default_factory=dict)
    """The record's id for each unique property and value."""

    @property
    def custom(self) -> bool:
        return self.id.startswith("2-")

    @property
    def stage_names(self) -> tuple[str, str]:
        return ("pipeline", "dealstage") if self.name == "deals" else ("hs_pipeline", "hs_pipeline_stage")

    def record(self, wanted: str, id_property: str | None = None) -> Record:
        if id_property:
            if id_property not in self.properties or not self.properties[id_property].unique:
                raise invalid(f"Unable to perform update/upsert by non-unique {self.id} property {id_property}.")
            wanted = self.holders.get((id_property, wanted.lower() if id_property == "email" else wanted), "")
        record = self.records.get(self.merged.get(wanted, wanted))
        if not record or record.archived:
            raise not_found()
        return record

    def store(self, record: Record, values: dict[str, str] | None, now: float) -> None:
        """No values archives it."""
        for held in record.values.items():
            self.holders.pop(held, None)
        record.archived = values is None
        record.values = {name: text for name, text in (values or {}).items() if text}
        for name, text in record.values.items():
            if name in self.properties and self.properties[name].unique:
                self.holders[name, text] = record.id
        record.history.append((now, None if record.archived else record.values))
        self.records[record.id] = record


@dataclass
class Account:
    portal: int = 1234567
    types: dict[str, ObjectType] = field(default_factory=dict)
    owners: dict[str, Person] = field(default_factory=dict)
    links: dict[tuple[str, str, str], list[str]] = field(default_factory=dict)
    """The associated ids, by one's type id, its record id and the other's type id."""
    files: dict[str, Json] = field(default_factory=dict)
    currencies: list[str] = field(default_factory=lambda: ["USD", *sorted(list_currencies() - {"USD"})])
    """Those that the account has enabled, its own first."""
    ids: "count[int]" = field(default_factory=lambda: count(1001))

    def find_type(self, wanted: str) -> ObjectType | None:
        return self.types.get(wanted) or next((one for one in self.types.values() if one.name == wanted), None)

    def type(self, wanted: str) -> ObjectType:
        """As a path may name it: a custom object only by its id."""
        found = self.find_type(wanted)
        if not found or (found.custom and wanted != found.id):
            error = invalid(f"Unable to infer object type from: {wanted}")
            del error.body["category"]
            raise error
        return found

    def linked(self, kind: ObjectType, record_id: str, other: ObjectType) -> list[str]:
        ids = self.links.get((kind.id, record_id, other.id), ())
        return [one for one in ids if one not in other.records or not other.records[one].archived]

    def link(self, kind: ObjectType, record_id: str, other: ObjectType, other_id: str, *, linked: bool) -> None:
        for key, value in (((kind.id, record_id, other.id), other_id), ((other.id, other_id, kind.id), record_id)):
            ids = self.links.setdefault(key, [])
            if linked and value not in ids:
                ids.append(value)
            elif not linked and value in ids:
                ids.remove(value)
