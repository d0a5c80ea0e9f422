"""For each parent, the records that a mapping has expanded from its list, such as a product's variants."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct, structs

from hookmap.store.aws.table import ONLY, Item, Key, Table
from hookmap.store.documents import Documents
from hookmap.store.formats import HISTORY_SECONDS
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest, unpack

ITS_OWN = ""
"""In the place of an item's id, the parent itself."""
NO_KEY = ""
"""The mark of an object that is deleted, merged, or out of its list."""


class Seen(IntEnum):
    IN_AN_EVENT = 0
    BEING_MADE = 1
    IN_A_FILE = 2


class Sighting(NamedTuple):
    time: int
    mark: str
    """Of the key that the object had then."""
    seen: Seen = Seen.IN_AN_EVENT
    is_held_back: bool = False
    """The event was not written, and so changed no row's key."""


class Timeline(Struct, frozen=True, omit_defaults=True):
    sightings: tuple[Sighting, ...] = ()
    """The oldest first."""
    keys: tuple[str, ...] = ()
    """Those that the marks stand for, the newest first. An erasure takes them out."""


class ChildList(Struct, frozen=True, omit_defaults=True):
    events: tuple[Entry, ...] = ()
    """Those that still matter. Their cells are the keys that they list, and `deletes` marks a list that is complete."""
    members: tuple[str, ...] = ()
    """The keys whose rows follow the list."""
    kept: tuple[str, ...] = ()
    """The keys that have left it and whose rows stay until the parent is deleted."""
    left: dict[str, str] = {}
    """By key, the id of the event that took it out, until its run is settled: a retry must find the same work."""
    emptied_by: str = ""
    """The id of the deletion whose keys have been taken out of `left`. A repeat of it has nothing to do."""
    settings: str = ""
    """A digest of how the mapping finds records and keys."""
    mixed: bool = False
    """Lists with no item in common have come under a parent's id that may be the hook's own."""
    item_keys: dict[str, tuple[str, ...]] = {}
    """By the id of each item whose key may change, those that it has had, the newest first."""
    timelines: dict[str, Timeline] = {}
    """By the same id, or `ITS_OWN`, the times at which it had each key."""
    whole_at: tuple[int, ...] = ()
    """The times of the last lists that named every item, so that one which comes late is known to have been absent."""
    held_back: dict[str, int] = {}
    """By the mark of each listed key that is held back and not followed, when a whole list last lacked it, or 0."""
    parted: dict[str, str] = {}
    """By each key whose row has parted from its item, the id of the event that did it, until its run has said so."""
    unwritten_keys: tuple[str, ...] = ()
    """An object's keys that have no row, as the filters held it back. Its members and lookup data may be under them."""
    merged_into: str | None = None
    """The id of the object that has taken over these keys."""
    primary: str | None = None
    """The id of the first of those that were merged into that one, which may be its own."""
    merged_ids: tuple[str, ...] = ()
    """Of the objects whose keys this one has taken over."""
    merged_at: int = 0
    """When it last did."""


class ChildLists:
    def __init__(self, table: Table, documents: Documents) -> None:
        self._table = table
        self._documents = documents

    def get(self, name: str) -> ChildList:
        return self._documents.get(_key(name), ChildList) or ChildList()

    def revise(
        self, scope: str, mapping_id: str, parent: str, change: Callable[[ChildList], ChildList], *, save: bool = True
    ) -> ChildList:
        family: list[Item] = []

        def read(item: Item | None) -> ChildList:
            if item:
                return self._documents.open(item, ChildList)
            family.extend(self._table.partition(f"FAMILY#{digest(scope, parent, length=32)}"))
            return _from_release_0_1(family)

        listed = self._documents.revise(_key(list_name(scope, mapping_id, parent)), read, change, save=save)
        if save and listed.settings:  # Another mapping of the table has until then to read them too.
            expires = int(self._documents.clock.now() + HISTORY_SECONDS)
            self._table.put_many({(one["pk"], one["sk"]): {"expires": expires, **one} for one in family})
        return listed


def list_name(scope: str, mapping_id: str, parent: str) -> str:
    return digest(scope, mapping_id, parent, length=32)


def _key(name: str) -> Key:
    return f"CHILDREN#{name}", ONLY


def _from_release_0_1(items: list[Item]) -> ChildList:
    """It kept an item for each key, and one for the parent's deletion, for all the mappings of a table together."""
    deletions = (structs.replace(unpack(item["packed"], Entry), cells={}) for item in items if "packed" in item)
    return ChildList(tuple(deletions), tuple(item["key"] for item in items if "key" in item))
