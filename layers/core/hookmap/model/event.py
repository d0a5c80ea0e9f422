"""A webhook once its source has read it, and what a source knows about its own fields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from hookmap.model.meaning import Extent, Meaning
from hookmap.model.names import split_words
from hookmap.model.problem import Problem

EXPANDED = "$expanded"
"""In an object that was fetched in place of an id: that id, which a path that ends there still reads."""


class Phase(IntEnum):
    """Orders the events of one record that carry the same time."""

    CREATED = 0
    UPDATED = 1
    DELETED = 2


class Stage(NamedTuple):
    """How far an object is in its lifecycle. Of two events that tie, the one with the higher rank came later."""

    subject: str
    """The object, such as `invoice:in_1`. Stages of different objects say nothing about each other."""
    rank: tuple[int, ...]
    """Empty where the object has gone back, as on a reopening. Then no rank of it counts within that tie."""
    is_time: bool = False
    """The rank is when the object last changed, by a clock that the sender's other objects share."""


@dataclass(slots=True)
class Event:
    type: str
    """Empty where the source names none."""
    id: str
    """The same for a repeat of this event, and for no other event of the connection."""
    time: datetime
    """When it happened, by the source; else when it arrived. Aware."""
    body: Any
    headers: Mapping[str, str] = field(default_factory=dict)
    phase: Phase = Phase.UPDATED
    stage: Stage | None = None
    undated: bool = False
    """The source gave no time, and its object never goes back to an earlier `stage`."""
    test_mode: bool = False
    merged_keys: tuple[str, ...] = ()
    """The default keys of the records that this event merges into its own, the one whose values count most first."""
    survivor_is_primary: bool = False
    """Of a merge: its own record's values count for more than any of those."""
    format1_id: str | None = None
    """The id under which release 0.1.0 stored this event's runs, where that differs from `id`."""
    partial: bool = False
    """The members that `Dialect.partial` names hold only what has changed."""
    abridged: bool = False
    """It is a record from a file, which may lack members whatever its source sends."""
    shortened: bool = False
    """An erasure has taken items out of its lists."""
    as_sent: "Event | None" = field(default=None, repr=False, compare=False)
    """Where it has only just been shortened. It has the erased values, so nothing of it may be stored."""
    as_it_was: dict[str, dict[str, Any]] | None = None
    """For lookups alone: parts of the body's members, as the source says that they were at the event's time."""
    unwanted: Problem | None = None
    """Why the connection's settings keep it from every mapping."""
    unreadable: Problem | None = None
    """Why this item of a batch fails alone. Its time is then a stand-in, and its id may be `place_id`."""
    place_id: str | None = None
    """Of an item in a batch: its request and position, which stay the same when `eventId` is corrected."""


@dataclass(frozen=True, slots=True)
class Succession:
    """Short digests that tell which of two events with the same time came first (Stripe's `previous_attributes`)."""

    before: str
    """Of the whole record as it was."""
    after: str
    changes: dict[str, tuple[str, str]]
    """Of each changed value, before and after, by path."""


def before_action(event_type: str) -> str:
    """`charge.refund` of `charge.refund.updated`, and `orders` of `orders/paid`."""
    return event_type.replace("/", ".").rpartition(".")[0] or event_type


@dataclass(frozen=True, slots=True)
class Dialect:
    """All that the engine needs to know of a source."""

    record: Callable[[str], str] = lambda event_type: "$"
    """The default record path for an event type."""
    key: Callable[[str], tuple[str, ...]] = lambda event_type: ("id",)
    """The default key for an event type: paths whose values are joined with ':'. Empty means the event's id."""
    kind: Callable[[str], str] = before_action
    """The kind of object that an event type or pattern is about. Empty for a pattern that names a family of kinds."""
    id_kind: Callable[[str], str] = lambda event_type: ""
    """The kind within which the default key is unique, where objects of other kinds may have the same one."""
    key_optional: bool = False
    """With no key set and none found, the event's id serves, so that each event makes a new record."""
    meaning: Callable[[tuple[str, ...]], Meaning | None] = lambda names: None
    """What the value means that these member names lead to from the body's root. List positions are left out."""
    money_unit: Literal["minor", "major"] | None = None
    unit_unconfirmed: bool = False
    """Its amounts are likely in cents, but a mapping has to say."""
    exponents: Mapping[str, int] = field(default_factory=dict)
    """Where this source departs from ISO 4217, by upper-case code."""
    extent: Callable[[tuple[str, ...], Mapping[str, Any]], Extent] = lambda names, holder: Extent.UNKNOWN
    """Of the list that these member names lead to, given the object that holds it."""
    earlier_value: Callable[[tuple[str, ...]], tuple[str, ...] | None] = lambda names: None
    """For a member that is left out once it is removed: where an event that removes it gives what it was."""
    is_sent_whole: Callable[[tuple[str, ...]], bool] | None = None
    """Whether the object that these member names lead to has every member that applies to it."""
    whole_records: bool = False
    """So has each default record: a member that it leaves out is empty."""
    absent_means: Literal["unchanged", "unknown"] | None = None
    """Of a member that an event leaves out, where the sender may send only what has changed."""
    partial: frozenset[str] = frozenset()
    """The members of a record that hold only what the event changed, as HubSpot's `properties` does."""
    merge_event: Callable[[str], str | None] = lambda event_type: None
    """The type of the event that merges the kind of record that this event type (or pattern) is about."""
    under_key: Callable[[Any, str], Any] = lambda record, key: record
    """The record of such an event, had it one of `Event.merged_keys` for its default key."""

    @property
    def sends_whole(self) -> bool:
        return self.whole_records or self.is_sent_whole is not None

    def object_kind(self, event_type: str) -> str:
        """As `kind`. A sender that names no kinds may show them by where its records are, or by its event types."""
        record = self.record(event_type)
        if self.whole_records and record != self.record(""):
            return record
        first, dot, _ = event_type.replace("/", ".").partition(".")
        return self.kind(event_type) or (first if dot else "")

    def noun(self, event_type: str) -> str:
        """`subscription` for `customer.subscription.updated`, and `product` for `products/update`."""
        return "".join(split_words(self.object_kind(event_type))[-1:]).lower().removesuffix("s")

    @property
    def may_count_cents(self) -> bool:
        return self.money_unit == "minor" or self.unit_unconfirmed
