"""Keeps for lookups the events that have no key because their object was gone when the source was asked for it.

A HubSpot change names only its contact's id. Once that contact is merged away or deleted, nothing gives its email.
"""

from dataclasses import replace
from typing import NamedTuple

from hookmap.api.outcome import Rejected
from hookmap.model.event import Dialect
from hookmap.model.references import SourceData
from hookmap.pipeline.deliver.order.ordering import joined
from hookmap.pipeline.deliver.references.copy_members import assembled, members_of, trimmed_copy
from hookmap.pipeline.deliver.references.copy_views import View, included
from hookmap.pipeline.deliver.references.late_changes import CopiesRead, wake_readers
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.store.rows.copy_reads import CopyChange, CopyVersion
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy, copy_key
from hookmap.store.serialize import digest
from hookmap.store.store import Store

_MOST_EVENTS = 100


class Keyless(NamedTuple):
    events: tuple[Entry, ...]
    read: CopiesRead


def has_lost_its_object(pending: PendingRecord) -> bool:
    failure = pending.routed.lacking and pending.routed.lacking.failure
    is_gone = isinstance(failure, Rejected) and failure.problem.code == "source_object_missing"
    return is_gone and pending.record.key is None and pending.record.data is not None


class KeylessEvents:
    """They are kept by their object's address, for as long as history."""

    def __init__(self, store: Store, mapping_id: str, address: str) -> None:
        self._store = store
        self._mapping_id = mapping_id
        self._name = f"keyless {address}"
        self._key = copy_key(mapping_id, self._name)

    def add(self, entry: Entry, location: tuple[str, ...], dialect: Dialect, paths: frozenset[str]) -> None:
        def with_event(known: SourceCopy) -> SourceCopy:
            events = tuple(joined(known.events, entry, corrects=True))[-_MOST_EVENTS:]
            return trimmed_copy(SourceCopy(events, location), paths, [dialect])

        store = self._store
        store.source_copies.revise(self._mapping_id, self._name, with_event)
        store.table.expire(self._key, int(store.clock.now() + store.history_seconds))
        wake_readers(store, self._key, CopyChange(entry.token, entry.time))

    def read(self, view: View) -> Keyless:
        copy = self._store.source_copies.get(self._mapping_id, self._name)
        events, stamp = included(copy, view).events, digest([one.token for one in copy.events], length=8)
        version = CopyVersion({"": stamp}, {one.token: one.time for one in events}, stamp=stamp)
        return Keyless(events, CopiesRead({self._key: version}, lambda time: self.read(view.at(time)).read.versions))


def with_keyless(found: SourceData, events: tuple[Entry, ...]) -> SourceData:
    """Their members count where they are newer."""
    newer = [(one, name) for one in events for name in one.cells if one.time > found.times.get(name, 0)]
    members = members_of(found.data, found.dialect) | {name: one.cells[name] for one, name in newer}
    times = {**found.times, **{name: one.time for one, name in newer}}
    return replace(found, data=assembled(members), times=times) if newer else found
