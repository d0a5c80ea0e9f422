"""Notes that Sweep takes up when they are due, on writes under a schema that may no longer have held."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec import Struct

from hookmap.store.aws.table import Key, Table, sortable
from hookmap.store.serialize import pack, unpack


class Reread(Struct, frozen=True):
    """A mapping has written under a copy of its schema, and may get no event that would renew that."""

    mapping_id: str
    expiry: float
    """Of that copy."""

    @property
    def key(self) -> Key:
        return f"REREAD#{self.mapping_id}", sortable(self.expiry)


class Recheck(Struct, frozen=True):
    """Runs may have written to fields whose unit had changed."""

    mapping_id: str
    version: int
    fields: tuple[str, ...]
    """As that version names them."""
    since: float
    until: float
    """The runs after this are done with."""

    @property
    def key(self) -> Key:
        return f"RECHECK#{self.mapping_id}", sortable(self.since)


Note = TypeVar("Note", Reread, Recheck)


class Timers(Generic[Note]):
    def __init__(self, table: Table, shape: type[Note], list_name: str) -> None:
        self._table = table
        self._shape: type[Note] = shape
        self._list_name = list_name

    def put(self, note: Note, due: float) -> None:
        self._table.put(note.key, {"packed": pack(note), "ok": self._list_name, "os": sortable(due)})

    def due(self, now: float) -> Iterator[Note]:
        condition = "#ok = :list AND #os <= :now"
        for listed in self._table.query(condition, index="open", list=self._list_name, now=sortable(now)):
            if item := self._table.get((listed["pk"], listed["sk"])):
                yield unpack(item["packed"], self._shape)

    def delete(self, note: Note) -> None:
        self._table.delete_many([note.key])
