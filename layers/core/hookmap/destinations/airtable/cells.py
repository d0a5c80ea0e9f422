"""Airtable's field types: values to cells and back, and what a cell cannot hold."""

from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from hookmap.destinations.kit.field_types import FieldTypes, NativeType
from hookmap.destinations.kit.values import amount_of, check_writable, to_the_millisecond
from hookmap.model.problem import ProblemError
from hookmap.model.schema import Field
from hookmap.model.values import Attachment, Money, Value, is_blank, plain

MAX_CELL_LENGTH = 100_000
MERGEABLE = frozenset({"singleLineText", "multilineText", "number", "singleSelect", "date"})
"""The types that Airtable can upsert on."""
COMPUTED = frozenset({
    "aiText", "autoNumber", "button", "count", "createdBy", "createdTime", "formula", "lastModifiedBy",
    "lastModifiedTime", "multipleLookupValues", "rollup",
})  # fmt: skip
"""Nobody types into these. A type that hookmap does not know is read-only too, and may hold someone's work."""
_LARGEST_EXACT_INTEGER = 2**53
_FORMS: dict[str, tuple[type, ...]] = {
    "number": (int, Decimal, Money),
    "integer": (int, Decimal),
    "boolean": (bool,),
    "date": (date,),
    "datetime": (datetime,),
    "attachment": (Attachment,),
}
"""What one value of each type is, where that is not text."""


def _scalar(value: Value) -> Any:
    if isinstance(value, datetime):
        return to_the_millisecond(value)
    return plain(amount_of(value))


_TEXT = NativeType("text", _scalar, searchable=True, max_length=MAX_CELL_LENGTH)
_NUMBER = NativeType("number", _scalar, searchable=True)  # Precision only affects display, so none is an integer.
TYPES = FieldTypes(
    {
        **dict.fromkeys(("singleLineText", "multilineText", "email", "url", "phoneNumber"), _TEXT),
        **dict.fromkeys(("number", "currency", "percent", "duration"), _NUMBER),
        "richText": replace(_TEXT, searchable=False),
        "barcode": replace(_TEXT, encode=lambda text: {"text": text} if text else None, decode=lambda c: c.get("text")),
        "rating": NativeType("integer", lambda stars: stars or None),  # No stars is an empty cell, and 0 is refused.
        "checkbox": NativeType("boolean", _scalar, empty=False),
        "date": NativeType("date", _scalar, date.fromisoformat, searchable=True),
        "dateTime": NativeType("datetime", _scalar, datetime.fromisoformat, searchable=True),
        "singleSelect": NativeType("select", lambda name: None if is_blank(name) else _scalar(name), searchable=True),
        "multipleSelects": NativeType("multiSelect", _scalar, empty=[]),
        "singleCollaborator": NativeType("person", lambda person: {"id": person}, lambda cell: cell["id"]),
        "multipleCollaborators": NativeType("people", _scalar, lambda cell: [one["id"] for one in cell], empty=[]),
        "multipleRecordLinks": NativeType("link", _scalar, empty=[]),
        "multipleAttachments": NativeType(
            "attachment",
            lambda files: [{"url": file.url, "filename": file.name} for file in files],
            lambda cell: [Attachment(file["url"], file["filename"]) for file in cell],
            empty=[],
        ),
    },
    other=NativeType(None, _scalar, searchable=True),  # As a key, a computed field is refused for being read-only.
    assumed={None: "", "integer": "number", "money": "currency"},
)


def encode(field: Field | None, value: Value) -> Any:
    native = TYPES.of(field)
    return native.empty if value is None else native.encode(value)


def check(field: Field, value: Value) -> None:
    """Raise for whatever Airtable would refuse or, under typecast, would quietly bend into something else."""
    native = TYPES.native_of(field)
    kind = TYPES[native].type
    check_writable(field, "Airtable")
    if value is None or kind is None:
        return
    items = value if isinstance(value, list) else [value]
    forms = _FORMS.get(kind, (str,))
    # A bool is an int and a datetime is a date, but not to Airtable.
    lookalike = {"number": bool, "integer": bool, "date": datetime}.get(kind, ())
    if isinstance(value, list) != (TYPES[native].empty == []) or any(
        not isinstance(item, forms) or isinstance(item, lookalike) for item in items
    ):
        fix = "change the field's type in Airtable, or its steps in the mapping"
        raise ProblemError("wrong_type", f"An Airtable {native} field cannot hold this value.", fix=fix)
    if kind == "text":
        _check_length(value)
    elif kind == "number":
        _check_number(amount_of(value))
    elif native == "rating" and value not in range((field.maximum or 10) + 1):
        message = f"This rating is a whole number from 0 to {field.maximum or 10}."
        raise ProblemError("out_of_range", message, fix="scale it with steps, or use a number field")


def _check_length(text: str) -> None:
    if len(text) > MAX_CELL_LENGTH:
        message = f"An Airtable cell holds {MAX_CELL_LENGTH:,} characters, and this has {len(text):,}."
        raise ProblemError("too_long", message, fix="add a truncate step")


def _check_number(number: int | Decimal) -> None:
    if not -_LARGEST_EXACT_INTEGER <= number <= _LARGEST_EXACT_INTEGER:
        message = f"Airtable would round a number beyond {_LARGEST_EXACT_INTEGER:,}."
        raise ProblemError("precision_loss", message, fix="make the field a text field in Airtable")
