"""The runs that have read a copy of a record, by the time of their own event."""

from collections.abc import Mapping
from itertools import islice

from msgspec import Struct

from hookmap.store.aws.table import Key, Table
from hookmap.store.serialize import pack, unpack


class CopyVersion(Struct, frozen=True):
    values: str
    """A digest of what the copy holds."""
    events: dict[str, int]
    """The times of the events that it was made from, by token."""


class Reading(Struct, frozen=True):
    run: str
    revision: int
    """The run's, once it is stored with what it has read."""
    noted: float
    version: CopyVersion


class CopyChange(Struct, frozen=True):
    """An event that has just been added to a copy."""

    token: str
    time: int
    values: str
    """As `CopyVersion` has it, with the event."""
    counts: bool
    """Newer events have not replaced all that it brought."""

    def outdates(self, seen: CopyVersion) -> bool:
        is_news = self.counts or all(self.time >= time for time in seen.events.values())
        return is_news and self.values != seen.values and self.token not in seen.events


def position_of(time: int) -> str:
    """It sorts before the readings of all events from that time on."""
    return f"{max(0, time):020d}"


def partition_of(copy: Key) -> str:
    return f"READERS#{copy[0].partition('#')[2]}#{copy[1]}"


class Readers:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, readings: Mapping[Key, Reading], time: int, expires: int) -> None:
        """`readings` are by the key of their copy, and `time` is that of their run's event."""
        self._table.put_many(
            {
                (partition_of(copy), position_of(time) + reading.run): {"packed": pack(reading), "expires": expires}
                for copy, reading in readings.items()
            }
        )

    def page(self, partition: str, after: str, most: int) -> dict[str, Reading]:
        items = self._table.query("#pk = :name AND #sk > :after", page=most, name=partition, after=after)
        return {item["sk"]: unpack(item["packed"], Reading) for item in islice(items, most)}
