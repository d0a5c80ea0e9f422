"""Under `keep`, a record whose filter looks up a deleted one still updates the row that it has had since it passed."""

from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.ordering import since_deletion
from hookmap.pipeline.deliver.references.late_changes import note_versions, wake_readers
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import Done, PendingRecord
from hookmap.pipeline.deliver.write.entries import entry_of
from hookmap.store.aws.table import Key
from hookmap.store.rows.copy_reads import CopyChange
from hookmap.store.rows.source_copies import copy_key
from hookmap.store.runs import is_run_of
from hookmap.store.store import Store


def update_or_hold_back(store: Store, bound: BoundMapping, pending: PendingRecord) -> None:
    record, has_fields = pending.record, pending.record.may_update
    record.may_update = has_fields and _can_have_a_row_of_its_own(bound, record)
    pending.updates = record.may_update and _has_its_row(store, bound, pending)
    if has_fields and not pending.updates:
        record.drop_fields()
        pending.links = {}


def still_lacks_its_row(store: Store, bound: BoundMapping, pending: PendingRecord) -> bool:
    """Call just before the run is stored. An earlier event that passes then has it played again."""
    note_versions(store, pending.run, pending.order.time, {_row_of(pending): None})
    return not _has_its_row(store, bound, pending)


def wake_updates(store: Store, bound: BoundMapping, pending: PendingRecord, done: Done) -> None:
    if bound.mapping.updates_in_doubt and done.action and not (pending.record.filtered or bound.traits.is_final):
        wake_readers(store, _row_of(pending), CopyChange(pending.run.id, pending.order.time))


def _can_have_a_row_of_its_own(bound: BoundMapping, record: Record) -> bool:
    """A post updates nothing. An event that is held back must not decide on a row that may pass to another."""
    may_pass_on = bound.joins_by_match or record.item_id or record.parent not in (None, record.key)
    return record.key is not None and not (bound.traits.is_final or may_pass_on)


def _has_its_row(store: Store, bound: BoundMapping, pending: PendingRecord) -> bool:
    """Another object or mapping may have made the one under its key."""
    key = pending.record.key or ""
    state, new = RowIdentity(store, bound).state_of(key), entry_of(pending, bound)
    entries = (one for one in since_deletion(state.entries) if is_run_of(one.token, bound.mapping.id, key))
    own = (one for one in entries if one.subject in ("", new.subject) and not one.deletes)
    return bool(state.record_id) and any(one.time <= new.time for one in own)


def _row_of(pending: PendingRecord) -> Key:
    return copy_key(pending.run.mapping_id, pending.record.key or "")[0], "own row"
