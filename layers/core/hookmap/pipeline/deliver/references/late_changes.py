"""Has a run played again when a copy that it read gets an event which happened before the run's own, and came after.

The reader notes its read, looks at the copy again, and is then stored. The late event is added to the copy, and
then looks for reads. So one of the two always sees the other.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.wakes import wake_all
from hookmap.store.aws.table import Key
from hookmap.store.formats import DAY
from hookmap.store.rows.copy_reads import CopyChange, CopyRead, CopyVersion, partition_of, position_of
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.wakes import Wake
from hookmap.store.runs import Run
from hookmap.store.store import Store

Versions = Mapping[Key, CopyVersion]
"""By the key of each copy."""


class CopiesRead(NamedTuple):
    versions: Versions
    read_again: Callable[[int], Versions]
    """As of that time."""


def note_reads(store: Store, run: Run, time: int, read: Sequence[CopiesRead]) -> bool:
    """Call just before the run is stored. False where what it read is outdated already."""
    if time < TIMELESS or not read:
        return True
    note_versions(store, run, time, {copy: version for one in read for copy, version in one.versions.items()})
    return all(_still_holds(one.versions, one.read_again(time), time) for one in read)


def note_versions(store: Store, run: Run, time: int, versions: Mapping[Key, CopyVersion | None]) -> None:
    """With None, any change outdates the read."""
    if time >= TIMELESS:
        now, by_time = store.clock.now(), defaultdict[int, dict[Key, CopyRead]](dict)
        for copy, version in versions.items():
            by_time[_read_until(version, time)][copy] = CopyRead(run.id, now, run.revision + 1, version)
        for until, reads in by_time.items():
            store.copy_reads.add(reads, until, int(now + store.history_seconds))


def _read_until(version: CopyVersion | None, time: int) -> int:
    return max(time, version.first_values_at) if version else time


def _still_holds(seen: Versions, found: Versions, time: int) -> bool:
    def is_outdated(was: CopyVersion, now: CopyVersion) -> bool:
        has_missed_one = any(
            at <= _read_until(was, time) for token, at in now.events.items() if token not in was.events
        )
        # A read without history goes by other events than one with it, so only the stamp shows that one is new.
        return now.stamp != was.stamp and has_missed_one and now.values != was.values

    return seen.keys() == found.keys() and not any(is_outdated(was, found[copy]) for copy, was in seen.items())


def wake_readers(store: Store, copy: Key, change: CopyChange) -> None:
    """A backfill with no time does not say whose events it came before."""
    if change.time >= TIMELESS:
        wake_all(store, Wake(partition_of(copy), position_of(change.time), change))


def wake_runs(store: Store, copy: Key, late: Entry, times: Mapping[str, int]) -> None:
    """For readers that the copy itself names, with their events' times. Some may not be stored yet."""
    now = store.clock.now()
    for run, time in times.items():
        store.copy_reads.add({copy: CopyRead(run, now)}, time, int(now + DAY))
    if times:
        first = min(late.time, *times.values())  # Its own may be only its arrival.
        wake_all(store, Wake(partition_of(copy), position_of(first), CopyChange(late.token, first)))
