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
    since: dict[str, int] = {}
    """By path, a time before which no event has a say on it."""
    first_values_at: int = 0
    """Where nothing was known of the reader's time, the later one that was read."""
    stamp: str = ""
    """It changes with the events that the copies have."""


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
    """As `CopyVersion` has them, with the event. None where it outdates any read."""

    def outdates(self, seen: CopyVersion | None) -> bool:
        if seen is None or self.values is None:
            return True
        open_paths = (path for path in seen.values if self.time >= seen.since.get(path, 0))
        differs = any(self.values.get(path, seen.values[path]) != seen.values[path] for path in open_paths)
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
        """`reads` are by the key of their copy, and a change up to `time` may outdate them."""
        self._table.put_many(
            {
                (partition_of(copy), position_of(time) + read.run): {"packed": pack(read), "expires": expires}
                for copy, read in reads.items()
            }
        )

    def page(self, partition: str, after: str, most: int) -> dict[str, CopyRead]:
        items = self._table.query("#pk = :name AND #sk > :after", page=most, name=partition, after=after)
        return {item["sk"]: unpack(item["packed"], CopyRead) for item in islice(items, most)}
