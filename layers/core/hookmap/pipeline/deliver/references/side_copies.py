"""What lookups know of an object that no event under its key has told. It is kept by its address, as long as history.

A HubSpot change names only its contact's id. Once that contact is merged away or deleted, nothing gives its email, so
the change has no key; and nothing gives its history, so a replay needs what an earlier try was told.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hookmap.api.outcome import Rejected
from hookmap.model.references import SourceData
from hookmap.pipeline.deliver.order.ordering import joined
from hookmap.pipeline.deliver.references.copy_members import assembled, members_of
from hookmap.pipeline.deliver.references.copy_views import View, included
from hookmap.pipeline.deliver.references.late_changes import CopiesRead, wake_readers
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.store.rows.copy_reads import CopyChange, CopyVersion
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy, copy_key, side_name
from hookmap.store.serialize import digest
from hookmap.store.store import Store

_MOST_EVENTS = 100


class SideEvents(NamedTuple):
    events: tuple[Entry, ...]
    read: CopiesRead


def with_newer(found: SourceData, events: Sequence[Entry]) -> SourceData:
    """The members of these, which are in order, count where they are newer."""
    if not (newer := [(one, name) for one in events for name in one.cells if one.time > found.times.get(name, -1)]):
        return found
    members = members_of(found.data, found.dialect) | {name: one.cells[name] for one, name in newer}
    return replace(found, data=assembled(members), times={**found.times, **{name: one.time for one, name in newer}})


def has_lost_its_object(pending: PendingRecord) -> bool:
    failure = pending.routed.lacking and pending.routed.lacking.failure
    is_gone = isinstance(failure, Rejected) and failure.problem.code == "source_object_missing"
    return is_gone and pending.record.key is None and pending.record.data is not None


class SideCopy:
    def __init__(self, store: Store, mapping_id: str, address: str) -> None:
        self._store = store
        self._mapping_id = mapping_id
        self._name = side_name(address)
        self._key = copy_key(mapping_id, self._name)

    def add(self, entries: Sequence[Entry], location: tuple[str, ...]) -> None:
        def with_events(known: SourceCopy) -> SourceCopy:
            events = list(known.events)
            for entry in entries:
                events = joined(events, entry, corrects=True)
            return SourceCopy(tuple(events[-_MOST_EVENTS:]), location)

        store = self._store
        store.source_copies.revise_item(self._key, with_events, expires=int(store.clock.now() + store.history_seconds))

    def wake_readers(self, late: Entry) -> None:
        wake_readers(self._store, self._key, CopyChange(late.token, late.time))

    def read(self, view: View) -> SideEvents:
        copy = self._store.source_copies.get(self._mapping_id, self._name)
        events = included(copy, view).events
        times = {one.token: one.time for one in events if one.event_id}  # What history told outdates no reader.
        version = CopyVersion({"": digest(times)}, times, stamp=digest(times))
        return SideEvents(events, CopiesRead({self._key: version}, lambda time: self.read(view.at(time)).read.versions))
