"""What a destination table can hold, in the same words for every app. `mappings/schemas/NAME.json` is one of these."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

FieldType = Literal[
    "text", "number", "integer", "money", "boolean", "date", "datetime",
    "select", "multiSelect", "person", "people", "link", "attachment",
]  # fmt: skip


class _Shape(Struct, frozen=True, omit_defaults=True, rename="camel", forbid_unknown_fields=True):
    pass


class Option(_Shape, frozen=True):
    name: str
    """What people see, and what the engine gives."""
    id: str | None = None
    """What the API wants instead, if anything. A value that equals it matches too."""
    group: str | None = None
    """The id of the option, in another field, that this one belongs to: a HubSpot stage's pipeline."""


class Person(_Shape, frozen=True):
    id: str
    email: str | None = None
    username: str | None = None
    name: str | None = None
    active: bool = True


class Field(_Shape, frozen=True):
    id: str
    """Survives a rename."""
    name: str
    type: FieldType | None = None
    """None takes the value as it is."""
    native: str | None = None
    """The app's own name for the type, for its adapter."""
    label: str | None = None
    """A second name that a mapping may use, where people see one name and the API another."""
    options: tuple[Option, ...] = ()
    read_only: bool = False
    required: bool = False
    """A new record cannot do without it."""
    unique: bool = False
    """The app lets no two rows share a value."""
    primary: bool = False
    """Its value is the row's id, or a part of it."""
    null_takes_default: bool = False
    """It cannot be empty, and the app fills it in a new row that leaves it out."""
    fixed_options: bool = False
    """`createOptions` cannot work here."""
    rich_text: bool = False
    """The app reads the text as Markdown, so a source's Markdown is kept and other text is escaped."""
    keeps_date: bool = False
    """A `datetime` that can hold a plain date too, which therefore stays one."""
    keeps_currency: bool = False
    """A `number` whose adapter can store the currency beside it, so that money reaches it as `Money`."""
    currency: str | None = None
    """What the app shows beside every number: a symbol such as `$`, or an ISO 4217 code."""
    takes_numbers: bool = False
    """It has no type but tells numbers from text, so a number that a source sends as text reaches it as a number."""
    percent: bool = False
    """A `number` that the app shows as a percentage, and stores as a fraction: 0.25 for 25%."""
    float64: bool = False
    """The app keeps numbers as doubles, so an integer past 2**53 is a `precision_loss`."""
    max_length: int | None = None
    maximum: int | None = None
    """The highest rating."""
    linked_table: str | None = None
    """For a link: the `Schema.id` of the table that it points into."""

    @property
    def holds_fraction(self) -> bool:
        """Airtable has a type for it, which is all that a stored schema may say."""
        return self.percent or self.native == "percent"


class Schema(_Shape, frozen=True):
    id: str = ""
    """Names the table within its app for good: the same after a rename, and different for any other table."""
    name: str = ""
    fields: tuple[Field, ...] = ()
    people: tuple[Person, ...] = ()
    open: bool = False
    """Any field name is welcome, as in a Slack message or an HTTP body."""
    bindings: dict[str, str] = {}
    """A mapping's name for a field to that field's id, which is how a renamed field keeps working."""
    timezone: str | None = None
    """The table's own zone, where its cells hold times without one."""

    def field(self, name: str) -> Field | None:
        """The field that a mapping means by `name`."""
        if name in self.bindings:
            return self.by_id(self.bindings[name])
        for part in ("name", "id", "label"):
            found = [field for field in self.fields if getattr(field, part) == name]
            if found:
                return found[0] if len(found) == 1 else None
        return None

    def names_of(self, field_ids: Iterable[str]) -> list[str]:
        """Without those that it no longer has."""
        return [field.name for field in map(self.by_id, field_ids) if field]

    def by_id(self, field_id: str) -> Field | None:
        return next((field for field in self.fields if field.id == field_id), None)
