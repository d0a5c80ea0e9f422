"""The `Destination` contract. Order, leases, duplicates, `mode` and `write` are left to the pipeline."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from hookmap.api.context import AdapterContext
from hookmap.api.credentials import Credential
from hookmap.api.limits import Limit
from hookmap.api.outcome import Outcome
from hookmap.mapping.model import MappingFile, Settings
from hookmap.model.jsontext import Json
from hookmap.model.problem import Problem
from hookmap.model.schema import Field, Person, Schema
from hookmap.model.values import Value


@dataclass(frozen=True, slots=True)
class AppInfo:
    """What the CLI, the console and the local stack need to know about an app."""

    title: str
    hosts: tuple[str, ...]
    """The hosts of its API. Empty where each connection names its own."""
    credential: Credential
    table_keys: tuple[str, ...]
    """The keys under `destination:` that together name a table."""
    signs_requests: bool = False
    """hookmap signs what it sends, so the connection takes a signing secret though it receives no webhooks."""
    lists_rows: bool = True
    """False where what was written cannot be read back, so that `rows` only raises `cannot_read_back`."""
    checks_in_build: bool = True
    """False where `build` refuses no value, so that a preview that shows no request can save the time."""


class WritePreview(Protocol):
    """A write as the app would get it, such as an HTTP `Request` or an SQL statement with its parameters."""

    def to_json(self) -> Json: ...


@dataclass(frozen=True, slots=True)
class Traits:
    batch: int
    """The most changes that `send` and the most probes that `find` take at once."""
    settle_seconds: float
    """How long after sending a write may still land or stay hidden from `find`."""
    upserts: bool = False
    """A change with a `key_field` and no `record_id` finds its row by itself, so no `find` need come first."""
    own_rows: bool = False
    """Each mapping's records are its own (messages, requests), where a table's rows are shared between mappings."""
    every_event: bool = False
    """Each event is written, however late it comes."""
    is_final: bool = False
    """A second write for one event would act twice, as a post does, so late events correct nothing."""
    takes_dead_links: bool = False
    """Another row may link to a deleted one without complaint, so a row is looked at before it is linked to."""
    keeps_others_links: bool = False
    """A write adds its links and takes back only those that hookmap made."""
    links_only: bool = False
    """A file goes as its URL, so no copy is made."""
    pace: Limit | None = None
    """About how many records its rate limit lets through, where that is few enough for a backlog to form."""
    pace_of: Callable[[Mapping[str, Value]], Limit] | None = None
    """Replaces `pace` where the limit depends on a record's fields."""
    rewritten: Mapping[str, Callable[[Value], str]] = field(default_factory=dict)
    """The ids of fields that do not read back as they were written, each with what makes a value's mark: a short word
    by which the adapter knows that value again. `Change.unconfirmed_marks` holds those of unanswered writes."""
    calls_are_scarce: bool = False
    """The app caps a month's calls, so a quiet mapping keeps its schema until a write shows that it has changed."""
    lookalike: Callable[[Field], Field] | None = None
    """What a field may have become with no write showing it, or else the field itself. An old schema is read again
    before a value is sent that the lookalike would get in another form."""


@dataclass(frozen=True, slots=True)
class FileCopy:
    """An attachment's bytes, in hookmap's bucket."""

    name: str
    """The attachment's, or a better one where its URL gave none."""
    content_type: str
    size: int
    chunks: Callable[[], Iterator[bytes]]
    link: Callable[[], str]
    """A signed URL that lasts for hours."""


@dataclass(frozen=True, slots=True)
class Change:
    """One write to one row. No two changes in a batch share a key."""

    key: str
    cells: Mapping[str, Value]
    """What to write, by field id, in the forms that `Record.fields` lists. None clears. Holds the key field too."""
    token: str
    """Letters and digits: the same on every retry of this write, and on no other write."""
    record_id: str | None = None
    """None creates the row (or upserts it, where `Traits.upserts`)."""
    delete: bool = False
    key_field: str | None = None
    match_field: str | None = None
    row: Mapping[str, Value] = field(default_factory=dict)
    """The newest known value of every field, for an app that takes a record whole."""
    mentioned: Sequence[str] = ()
    """The ids of the fields that this event has, whether or not a newer event has overtaken them."""
    new_options: frozenset[str] = frozenset()
    """The ids of the fields that may gain options. In any other, an unknown option is `Rejected`."""
    files: Mapping[str, FileCopy] = field(default_factory=dict)
    """By `Attachment.url`. One that is missing here, or too large for the app, goes as its link, with a note."""
    unconfirmed_since: float | None = None
    """When an earlier try of this very write was sent, whose outcome is unknown."""
    written: Mapping[str, Value] = field(default_factory=dict)
    """What hookmap last delivered to this row, by field id, for an app where only that is hookmap's to take back."""
    former_keys: Sequence[str] = ()
    """The keys of the records that were merged into this one. Its row may still hold one of them."""
    receipt: str | None = None
    """The last `Delivered.receipt` for this row."""
    unconfirmed_marks: frozenset[str] = frozenset()
    """Those of `Traits.rewritten` are among them, for each earlier write to this row whose outcome is unknown."""


@dataclass(frozen=True, slots=True)
class Probe:
    """A row to look for: by `record_id` if that is set, else by `field` and `value`, else by `key` alone.

    Beside a `record_id`, they are the row's key, for an app where an id can pass to another record.
    """

    key: str
    record_id: str | None = None
    field: str | None = None
    value: Value = None
    read: Sequence[str] = ()
    """The ids of the fields whose values are wanted."""
    unconfirmed_since: float | None = None
    """When a write to this row was sent whose outcome is unknown."""
    asks_if_whole: bool = False
    """For `Row.is_whole`, which may take another call."""


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    cells: Mapping[str, Value] = field(default_factory=dict)
    """By field id, in the same forms as `Change.cells`. Empty cells, and unticked boxes, are left out."""
    url: str | None = None
    is_whole: bool = False
    """Deleting it would surely lose only the fields that were read, and no body, comment or reference to it."""


@dataclass(frozen=True, slots=True)
class Numbering:
    """The numbers that an app gives a table and, by field id, its columns. They outlast a rename, but not a restore."""

    table: int
    columns: Mapping[str, int]
    has_table: Callable[[str], bool]
    """Asks whether the table with this `Schema.id` is still there."""


class Destination(Protocol):
    """The methods that read raise `DeliveryError`; `send` never does.

    The `schema` that the methods take is the mapping's own view: it has a `Field` for each of its fields.
    """

    info: ClassVar[AppInfo]
    connection_settings: ClassVar[type[Settings]]
    """The keys of a connection of this type, beside `type`, `timezone` and `locale`."""
    target_settings: ClassVar[type[Settings]]
    """This app's own keys under `destination:`."""

    def __init__(self, connection: Any, settings: Any, context: AdapterContext) -> None:
        """Opens no connection and reads no credential, since checks and previews make adapters too."""

    @classmethod
    def extra_fields(cls, destination: Mapping[str, Any]) -> Sequence[Field]:
        """Fields that a mapping's unchecked `destination:` adds to the table's, such as a page's body."""

    def traits(self, schema: Schema, key_field: str | None) -> Traits: ...

    def check(self, mapping: MappingFile, schema: Schema | None) -> list[Problem]:
        """What can never work in this app. Pure. Each problem's `where` names the key at fault."""

    def schema(self, known: Schema | None) -> Schema:
        """Without people. `known` is the last one read, by whose id a renamed table is still found."""

    def numbering(self) -> Numbering | None:
        """Only for an app whose ids are names, and so change in a rename."""

    def people(self) -> Sequence[Person]: ...

    def find(self, schema: Schema, probes: Sequence[Probe]) -> Sequence[Sequence[Row]]:
        """For each probe, the rows that fit it exactly (an email in any case). Two stand for more."""

    def rows(self, schema: Schema, field_ids: Sequence[str]) -> Iterator[Row]:
        """Every row of the table, once, with these fields. Pages are fetched as they are needed."""

    def check_access(self, schema: Schema) -> list[Problem]:
        """What the credential may not do to this table, as far as the app shows that without a row changing."""

    def build(self, schema: Schema, change: Change) -> WritePreview:
        """The main write that `send` would make for this change alone, without credentials. Pure, for previews."""

    def send(self, schema: Schema, changes: Sequence[Change]) -> Sequence[Outcome]:
        """One outcome a change, in order. A bad record fails alone. Deleting a row that is gone is `Delivered`."""
