"""Wakes those who have named a key, when one of several objects that have had it turns out to have come or gone."""

from hookmap.pipeline.deliver.child_lists.timelines import mark_of
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.holder_reader import HolderReader, next_holder_of
from hookmap.pipeline.deliver.references.late_changes import wake_readers
from hookmap.pipeline.deliver.references.wakes import wake_linkers, wake_waiters
from hookmap.store.rows.copy_reads import CopyChange
from hookmap.store.rows.source_copies import copy_key
from hookmap.store.store import Store


def wake_namers(
    store: Store, mapping_id: str, holders: HolderReader, key: str, cause: str, time: int, *, has_left_one: bool
) -> None:
    """`cause` is the id of the run or the event of that `time`, whose object may have left this key or another."""
    tenancy = holders.tenancy(key)
    change = CopyChange(f"{cause} {mark_of(key)}", max(TIMELESS, tenancy.vacant_before(time)))
    for other in dict.fromkeys(other for one in tenancy.holders for other in (key, *one.keys)):
        wake_readers(store, copy_key(mapping_id, other), change)
        if has_left_one or tenancy.may_move_links(time):
            wake_linkers(store, mapping_id, other)
    wake_waiters(store, mapping_id, next_holder_of(key))
