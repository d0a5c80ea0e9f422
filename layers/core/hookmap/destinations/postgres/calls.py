"""What the adapter asks of a database, as data, so that a sandbox can answer it too. Values are in SQL's text form."""

from typing import Literal

from msgspec import Struct

Text = str | list[str | None] | None


class Match(Struct, frozen=True):
    """Picks rows by their id, by a column's value, or by both."""

    id: list[str] = []
    column: str | None = None
    values: list[Text] = []
    """The column holds one of these. Beside an id, it may be empty instead."""
    any_case: bool = False


class Write(Struct, frozen=True):
    action: Literal["insert", "update", "upsert", "delete"]
    match: Match
    cells: dict[str, Text] = {}
    defaults: list[str] = []
    """The cells that an insert leaves to their defaults."""


class Call(Struct, frozen=True):
    """One transaction."""

    action: Literal["describe", "number", "access", "find", "list", "write"]
    table: tuple[str, str]
    id_columns: list[str] = []
    read: list[str] = []
    matches: list[Match] = []
    after: list[str] = []
    """The last id of the page before."""
    writes: list[Write] = []
    types: dict[str, str] = {}
    """What the values were checked against. Nothing is written if a column now has another type."""


class Column(Struct, frozen=True):
    name: str
    type: str
    """As `format_type` spells it, with a domain replaced by its base and an enum's name by `enum`."""
    labels: list[str] = []
    not_null: bool = False
    has_default: bool = False
    generated: bool = False
    unique: bool = False
    primary: bool = False
    references: str | None = None
    """The `schema.table` whose primary key it holds."""
    is_referenced: bool = False
    """By a foreign key."""


class Error(Struct, frozen=True):
    code: str
    """The SQLSTATE."""
    message: str
    column: str | None = None


class Written(Struct, frozen=True):
    ids: list[list[str | None]] = []
    """Of the rows that were written."""
    created: bool = False
    error: Error | None = None


class Found(Struct, frozen=True):
    id: list[str | None]
    cells: list[str | None]
    """The JSON of each column that was to be read."""


class Answer(Struct, frozen=True):
    error: Error | None = None
    columns: list[Column] = []
    oid: int = 0
    column_numbers: dict[str, int] = {}
    denied: list[str] = []
    """The privileges on the table that the role lacks."""
    row_security: bool = False
    found: list[list[Found]] = []
    """Up to two rows for each match, or one page."""
    written: list[Written] = []


PAGE = 1000
TLS_REFUSED, SEVERAL_ROWS, NO_ID, NOT_WRITTEN, RETYPED = "HM001", "21000", "HM002", "HM003", "HM004"
"""In the place of a SQLSTATE, for what the server does not report as an error of its own."""
