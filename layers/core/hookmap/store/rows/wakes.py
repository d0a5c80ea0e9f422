"""How far Sweep has come in waking the runs that depend on a record."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from hookmap.store.aws.table import ONLY, ConditionError, Key, Table, sortable
from hookmap.store.rows.copy_reads import CopyChange
from hookmap.store.serialize import pack, unpack


class Wake(NamedTuple):
    partition: str
    after: str = ""
    """The name to go on after."""
    change: CopyChange | None = None
    """For a partition of readers: only those that it outdates are woken."""

    @property
    def key(self) -> Key:
        return f"WAKE#{self.partition}", self.change.token if self.change else ONLY


class Wakes:
    def __init__(self, table: Table) -> None:
        self._table = table

    def leave(self, wake: Wake, now: float) -> None:
        change = pack(wake.change) if wake.change else None
        self._table.put(wake.key, {"ok": "wakes", "os": sortable(now), "after": wake.after, "packed": change})

    def unfinished(self) -> Iterator[Wake]:
        for listed in self._table.query("#ok = :wakes", index="open", wakes="wakes"):
            if item := self._table.get((listed["pk"], listed["sk"])):
                change = unpack(item["packed"], CopyChange) if "packed" in item else None
                yield Wake(item["pk"].removeprefix("WAKE#"), item["after"], change)

    def advance(self, wake: Wake, after: str | None) -> None:
        """None ends it. Nothing changes if the record has landed again, and so has started from the top."""
        with suppress(ConditionError):
            if after is None:
                self._table.delete(wake.key, "#after = :was", was=wake.after)
            else:
                self._table.update(wake.key, "SET #after = :after", "#after = :was", after=after, was=wake.after)
