"""The runs that have read a copy of a record, by the time of their own event."""

from collections.abc import Mapping
from itertools import islice

from msgspec import Struct

from hookmap.store.aws.table import Key, Table
from hookmap.store.serialize import pack, unpack


class CopyVersion(Struct, frozen=True):
    values: dict[str, str]
    """By path, a digest of what the copy has there."""
    events: dict[str, int]
    """The times of the events that it was made from, by token."""


class CopyRead(Struct, frozen=True):
    run: str
    noted: float
    revision: int = 1
    """The run's, once it is stored with what it has read."""
    version: CopyVersion | None = None
    """None where any change outdates it."""


class CopyChange(Struct, frozen=True):
    """An event that has just been added to a copy."""

    token: str
    time: int
    values: dict[str, str] | None = None
    """As `CopyVersion` has them, with the event. None where they are not known, or spare no reader."""
    overtaken: int = 0
    """The time by which newer events had replaced all that it brought, if they have."""

    def outdates(self, seen: CopyVersion | None) -> bool:
        if seen is None:
            return True
        if self.time < self.overtaken <= max(seen.events.values(), default=0):
            return False
        if self.values is None:
            return True
        differs = any(self.values.get(path, was) != was for path, was in seen.values.items())
        return differs and self.token not in seen.events


def position_of(time: int) -> str:
    """It sorts before the reads of all events from that time on."""
    return f"{max(0, time):020d}"


def partition_of(copy: Key) -> str:
    return f"READERS#{copy[0].partition('#')[2]}#{copy[1]}"


class CopyReads:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, reads: Mapping[Key, CopyRead], time: int, expires: int) -> None:
        """`reads` are by the key of their copy, and `time` is that of their run's event."""
        self._table.put_many(
            {
                (partition_of(copy), position_of(time) + read.run): {"packed": pack(read), "expires": expires}
                for copy, read in reads.items()
            }
        )

    def page(self, partition: str, after: str, most: int) -> dict[str, CopyRead]:
        items = self._table.query("#pk = :name AND #sk > :after", page=most, name=partition, after=after)
        return {item["sk"]: unpack(item["packed"], CopyRead) for item in islice(items, most)}
