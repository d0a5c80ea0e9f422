"""The source's data of the records that `lookupField` reads."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from hookmap.store.aws.table import ONLY, Item, Key
from hookmap.store.documents import Documents
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest

WHOLE = ""
"""The name of the only cell of a record that is not an object."""


class Dropped(Struct, frozen=True, array_like=True):
    """An event that a copy has just let go of. History has it only once its run is stored."""

    token: str
    time: int
    arrived: int
    at: int
    """When it was dropped, in seconds."""


class SourceCopy(Struct, frozen=True, omit_defaults=True):
    events: tuple[Entry, ...] = ()
    """Those that still matter. Their cells are the record's members."""
    location: tuple[str, ...] = ()
    checked: int = 0
    """The catalog's revision when it was last held against history. Any push may have stopped its upkeep."""
    paths: tuple[str, ...] | None = None
    """Those that it can answer. None where nothing has been left out."""
    paths_by_token: dict[str, tuple[str, ...] | None] = {}
    """Of the events that were kept with other paths than those."""
    left: dict[str, int] = {}
    """By a digest of the id of each object that has changed from this key to another, the time of that change."""
    replaced: dict[str, dict[str, int]] = {}
    """By token and member, when an older event's value was replaced, if it had stood for long."""
    dropped: tuple[Dropped, ...] = ()
    confirmed_at: int = 0
    """When the source's API last settled a tie of its events."""

    def has(self, event: Entry) -> bool:
        return any(one.token == event.token for one in self.events)

    def paths_of(self, event: Entry) -> tuple[str, ...] | None:
        return self.paths_by_token.get(event.token, self.paths)


class _Release01(Struct, frozen=True):
    data: Any
    location: tuple[str, ...]


def copy_key(mapping_id: str, key: str) -> Key:
    return f"SOURCE#{digest(mapping_id, key, length=32)}", ONLY


def side_name(address: str) -> str:
    """In the place of a key, for what is kept by an `Entry.address`."""
    return f"side {address}"


class SourceCopies:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def get(self, mapping_id: str, key: str) -> SourceCopy:
        return self.revise(mapping_id, key, lambda same: same, save=False)

    def revise(
        self, mapping_id: str, key: str, change: Callable[[SourceCopy], SourceCopy], *, save: bool = True
    ) -> SourceCopy:
        return self.revise_item(copy_key(mapping_id, key), change, save=save)

    def revise_item(
        self, key: Key, change: Callable[[SourceCopy], SourceCopy], *, save: bool = True, expires: int = 0
    ) -> SourceCopy:
        return self._documents.revise(key, self.open, change, save=save, expires=expires)

    def open(self, item: Item | None) -> SourceCopy:
        if item is None or "rank" not in item:
            return self._documents.open(item, SourceCopy) if item else SourceCopy()
        old, rank = (
            self._documents.open(item, _Release01),
            item["rank"],
        )  # The time in 20 digits, the phase, the event's id.
        cells = old.data if type(old.data) is dict else {WHOLE: old.data}
        return SourceCopy((Entry(rank[21:], int(rank[:20]), int(rank[20]), rank[21:], cells),), old.location)
