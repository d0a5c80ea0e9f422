"""Migrates the ledger entries that release 0.1.0 stored, when a new event arrives for their row.

They lack their arrival, their mode and their parent, and their time was never checked.
"""

from collections.abc import Sequence

from msgspec import structs

from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.order.contest import UNKNOWN_KIND
from hookmap.pipeline.events import MOST_SECONDS_AHEAD, stored_event
from hookmap.store.rows.ledger import NOT_RECORDED, Entry
from hookmap.store.runs import is_run_of
from hookmap.store.store import Store


def is_from_the_future(entry: Entry, now: float) -> bool:
    return entry.time > (now + MOST_SECONDS_AHEAD) * 10**6


def without_future_times(entries: Sequence[Entry], new: Entry, now: float) -> tuple[Entry, ...]:
    """An entry dated far ahead would make every later event stale, so it goes just before the new one."""
    return tuple(structs.replace(one, time=new.time - 1) if is_from_the_future(one, now) else one for one in entries)


def kept_apart(entries: Sequence[Entry], mapping: LiveMapping, key: str) -> tuple[Entry, ...]:
    """Another mapping's entry may be of another kind of object, whose values this one's events must not withdraw."""
    foreign = {
        one.token for one in entries if one.arrived == NOT_RECORDED and not is_run_of(one.token, mapping.id, key)
    }
    return tuple(structs.replace(one, kind=UNKNOWN_KIND) if one.token in foreign else one for one in entries)


def completed(store: Store, mapping: LiveMapping, entries: Sequence[Entry], new: Entry) -> tuple[Entry, ...]:
    """Reads their mode or parent from history, if the new event needs it. Once that has expired, they count as live."""
    entries = without_future_times(entries, new, store.clock.now())
    old = [entry for entry in entries if entry.arrived == NOT_RECORDED and not (entry.test_mode or entry.parent)]
    if not (old and (new.test_mode or (new.deletes and new.parent))):
        return entries
    runs = store.runs.get_many(entry.token for entry in old)
    found = {
        token: routed[1] for token, run in runs.items() if (routed := stored_event(store, run, mapping.connections))
    }
    test_mode = bool(found) and all(event.test_mode for event in found.values())

    def complete(entry: Entry) -> Entry:
        parent = mapping.bare.parent(found[entry.token]) if entry.token in found and not entry.deletes else None
        return structs.replace(entry, test_mode=test_mode, parent=parent)

    return tuple(complete(entry) if entry in old else entry for entry in entries)
