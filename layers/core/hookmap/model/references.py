"""How the two reference steps see other mappings' records, with the looking done by whoever calls the engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from hookmap.model.event import Dialect
from hookmap.model.problem import Problem
from hookmap.model.values import Value


@dataclass(frozen=True, slots=True)
class SourceData:
    data: Value
    """A record as its source sent it."""
    location: tuple[str, ...] = ()
    """Where it lay in its body, which `dialect` needs in order to say what its fields mean."""
    dialect: Dialect = field(default_factory=Dialect)
    test_mode: bool = False
    is_as_it_was: bool = False
    """It was read as of a time, and is known to be what the record held then."""
    is_newer: bool = False
    """It is known to differ from what the record held at the time of the event that reads it."""
    is_older: bool = False
    """No event has told what it held at that time, and the source could not say."""
    is_deleted: bool = False
    """The record was deleted before the event, and these are its last values. Only a filter reads them."""
    last_values: "Callable[[], SourceData | None] | None" = field(default=None, compare=False)
    """Where it was deleted before the event. They are read from history, so only on demand."""
    address: str = ""
    """By which to ask the source."""
    times: Mapping[str, int] = field(default_factory=dict)
    """With an `address`, those of the events that its members are from."""
    tied_events: tuple[str, ...] = ()
    """The ids of two that disagree on what is read, and that only their arrival puts in order."""


@dataclass(frozen=True, slots=True)
class Unavailable:
    """A record that has been seen, and that there is no point in waiting for."""

    held_back_by: str | None
    """What keeps it from having a row, such as a filter. None where it was deleted."""
    was_there: bool = False
    """It was deleted after the event that refers to it. Its row is gone, or what it held then is no longer stored."""
    last_values: Callable[[], SourceData | None] | None = field(default=None, compare=False)
    """As `SourceData` has them."""


DELETED = Unavailable(None)
DELETED_SINCE = Unavailable(None, was_there=True)
UNRESOLVED_CODES = ("missing_reference", "filtered_reference", "deleted_reference")
AWAITED_CODES = (*UNRESOLVED_CODES, "last_values")
"""A run with one of these is played again when that record has an event."""
LOOKUP_IN_DOUBT = Problem(
    "filter_in_doubt",
    "A filter looks up a record that is missing or deleted, so nothing shows whether this event passes.",
    "compare the row with the source",
    "warning",
)


def as_filters_read(found: SourceData | Unavailable | None) -> SourceData | Unavailable | None:
    """A deleted record's values are written nowhere, but still say whether its events are wanted.

    Those of one that was made again later do not: they could delete the rows of the first one's events.
    """
    if not (found and found.last_values):
        return found
    return found.last_values() or (found if isinstance(found, Unavailable) else DELETED)


class References(Protocol):
    def row_id(self, mapping: str, key: str) -> str | Unavailable | None: ...

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None: ...


@dataclass(frozen=True, slots=True)
class GivenReferences:
    """References from a test file or an option, by mapping name and key."""

    row_ids: Mapping[tuple[str, str], str] = field(default_factory=dict)
    data: Mapping[tuple[str, str], SourceData] = field(default_factory=dict)

    def row_id(self, mapping: str, key: str) -> str | None:
        return self.row_ids.get((mapping, key))

    def source_data(self, mapping: str, key: str) -> SourceData | None:
        return self.data.get((mapping, key))


NO_REFERENCES = GivenReferences()
