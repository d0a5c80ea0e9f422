"""Under `keep`, a record whose filter looks up a deleted one still updates the row that it has had since it passed."""

from collections.abc import Sequence
from functools import partial

from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.former_keys import holders_of
from hookmap.pipeline.deliver.order.ordering import cells_of, since_deletion
from hookmap.pipeline.deliver.references.late_changes import note_versions, wake_readers
from hookmap.pipeline.deliver.row_identity import RowIdentity, folded
from hookmap.pipeline.deliver.units import Done, PendingRecord
from hookmap.pipeline.deliver.write.entries import entry_of
from hookmap.store.aws.table import Key
from hookmap.store.rows.copy_reads import CopyChange
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import copy_key
from hookmap.store.runs import is_run_of
from hookmap.store.serialize import untagged
from hookmap.store.store import Store


def update_or_hold_back(store: Store, bound: BoundMapping, pending: PendingRecord) -> None:
    record, pending.updates, pending.has_its_row = pending.record, False, None
    if not record.may_update:
        return
    if record.key is not None and not bound.traits.is_final:  # A post updates nothing.
        pending.has_its_row = partial(_has_its_row, RowIdentity(store, bound), bound, pending, entry_of(pending, bound))
        pending.updates = pending.has_its_row()
    if not pending.updates:
        record.drop_fields()
        pending.links = {}


def still_lacks_its_row(store: Store, pending: PendingRecord) -> bool:
    """Call just before the run is stored. An earlier event that passes then has it played again."""
    if pending.updates or pending.has_its_row is None:
        return True
    note_versions(store, pending.run, pending.order.time, {_row_of(pending): None})
    return not pending.has_its_row()


def wake_updates(store: Store, bound: BoundMapping, pending: PendingRecord, done: Done) -> None:
    is_news = done.action or (done.status == "stale" and not pending.run.replay)  # Or it would wake itself for ever.
    if bound.mapping.updates_in_doubt and is_news and not (pending.record.filtered or bound.traits.is_final):
        wake_readers(store, _row_of(pending), CopyChange(pending.run.id, pending.order.time))


def _has_its_row(rows: RowIdentity, bound: BoundMapping, pending: PendingRecord, new: Entry) -> bool:
    """Another object or mapping may have made the one under its key, or its object may have left that."""
    state = rows.state_of(key := pending.record.key or "")
    living = since_deletion(state.entries)
    is_still_there = new.parent is None or new.parent in holders_of(state)
    if not (state.record_id and is_still_there and _changes_no_key(bound, pending, new, living)):
        return False
    entries = (one for one in living if is_run_of(one.token, bound.mapping.id, key) and not one.deletes)
    return any(
        one.time <= new.time for one in entries if one.subject in ("", new.subject) and one.parent in (None, new.parent)
    )


def _changes_no_key(bound: BoundMapping, pending: PendingRecord, new: Entry, living: Sequence[Entry]) -> bool:
    """The ledger does not tell a list's items apart, and under `matchOn` a new value may lead to another row."""
    if pending.record.item_id and bound.follows_item_keys(pending.routed.event):
        return pending.keys is not None and pending.keys.every[0] == pending.record.key
    if not bound.joins_by_match or (field := bound.match_field) not in new.cells:
        return True
    held = cells_of(living).get(field)
    return held is not None and folded(untagged(held.value)) == folded(untagged(new.cells[field]))


def _row_of(pending: PendingRecord) -> Key:
    return copy_key(pending.run.mapping_id, pending.record.key or "")[0], "own row"
