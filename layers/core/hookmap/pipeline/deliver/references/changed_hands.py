"""Wakes those who have named a key, when one of several objects that have had it turns out to have come or gone."""

from collections.abc import Iterable
from dataclasses import dataclass

from hookmap.pipeline.deliver.child_lists.sightings import mark_of
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.holder_reader import HolderReader, next_holder_of
from hookmap.pipeline.deliver.references.late_changes import note_versions, wake_readers
from hookmap.pipeline.deliver.references.wakes import wake_linkers, wake_waiters
from hookmap.pipeline.deliver.units import KeyTaken, MarkedKey, PendingRecord
from hookmap.store.rows.copy_reads import CopyChange
from hookmap.store.rows.source_copies import copy_key
from hookmap.store.store import Store


def note_holders(store: Store, pending: PendingRecord, mappings: MappingSet) -> None:
    """By the mark of each key that it has looked up, which is all that is left of a deleted holder's."""
    followed = filter(pending.meanings.get, pending.record.looked_up)
    names = (copy_key(mappings[name].id, next_holder_of(mark_of(key))) for name, key in followed)
    note_versions(store, pending.run, pending.order.time, dict.fromkeys(names))


@dataclass(frozen=True, slots=True)
class ChangedHands:
    store: Store
    mapping_id: str
    holders: HolderReader
    cause: str
    """The id of the run or the event that shows it."""

    def taken(self, taken: KeyTaken, subject: str) -> None:
        if taken.former and taken.former.key:
            wake_waiters(self.store, self.mapping_id, taken.former.key)
        for one in filter(None, (MarkedKey(mark_of(taken.key), taken.key), taken.former)):
            if self.holders.subjects_of(one.mark) - {subject}:
                self._wake(one, taken.time, has_left_one=bool(taken.former))

    def given_up(self, keys: Iterable[MarkedKey], time: int) -> None:
        for one in keys:
            if len(self.holders.subjects_of(one.mark)) > 1:
                self._wake(one, time, has_left_one=True)

    def merged(self, keys: Iterable[str], time: int) -> None:
        """From then on they mean the survivor, though that may have had no event to say so."""
        for key in keys:
            self._wake_readers(MarkedKey(mark_of(key), key), time)

    def _wake_readers(self, changed: MarkedKey, since: int) -> None:
        change = CopyChange(f"{self.cause} {changed.mark}", max(TIMELESS, since))
        for key in filter(None, (changed.key, next_holder_of(changed.mark))):
            wake_readers(self.store, copy_key(self.mapping_id, key), change)

    def _wake(self, changed: MarkedKey, time: int, *, has_left_one: bool) -> None:
        store, mapping_id, tenancy = self.store, self.mapping_id, self.holders.tenancy(changed.mark)
        self._wake_readers(changed, tenancy.vacant_before(time))
        if has_left_one or tenancy.may_move_links(time):
            keys = (key for one in tenancy.holders for key in (changed.key, *one.keys) if key)
            for key in dict.fromkeys(keys):
                wake_linkers(store, mapping_id, key)
        wake_waiters(store, mapping_id, next_holder_of(changed.mark))
