"""What follows from a record's verdict once it has been written, held back or taken back."""

from collections.abc import Collection

from msgspec import structs

from hookmap.pipeline.deliver.batch import Batch
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.ordering import cells_of
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.rows_left import RowsLeft
from hookmap.pipeline.deliver.units import Done, PendingRecord, subject_of
from hookmap.pipeline.deliver.verdicts.earlier_key import EarlierKey, KeyChange
from hookmap.pipeline.deliver.verdicts.row_history import RowHistory
from hookmap.pipeline.deliver.write.skip import not_taken_back
from hookmap.store.rows.ledger import RowState

_KEY_STAYS = not_taken_back("its row cannot go back to the key that it had before")
_IN_A_KEPT_ROW = not_taken_back("the row of its former key has been left as it was")


def close_verdict(
    batch: Batch, bound: BoundMapping, pending: PendingRecord, done: Done, being_taken_back: Collection[str]
) -> None:
    """Call before its run is stored."""
    run, record, verdict = pending.run, pending.record, pending.run.verdict
    if pending.taking_back or _has_only_changed_the_key(batch, bound, pending):
        _restore_the_row(batch, bound, pending, done, being_taken_back)
    if verdict and pending.taking_back:
        verdict = structs.replace(verdict, state="taken_back")
    elif verdict and not (record.filtered or record.deleted):
        subject = subject_of(record.parent) if record.parent and bound.follows_keys(pending.routed.event) else ""
        verdict = structs.replace(verdict, state="counts", creates=run.held_back_by is None, subject=subject)
    pending.run = structs.replace(run, verdict=verdict)


def _restore_the_row(
    batch: Batch, bound: BoundMapping, pending: PendingRecord, done: Done, being_taken_back: Collection[str]
) -> None:
    """Has its other events played again, which bring back their values and their key."""
    rows, keys, verdict = RowIdentity(batch.store, bound), pending.keys, pending.run.verdict
    history = RowHistory(batch.store, rows, pending)
    key = EarlierKey(batch.store, bound, batch.mappings, pending, history).restore()
    if key is KeyChange.STAYS:
        pending.record.problems.append(_KEY_STAYS)
    elif any(_shows(state, pending.run.id) for state in rows.states_of(pending.own_keys[1:]) if keys):
        pending.record.problems.append(_IN_A_KEPT_ROW)
    # Not again for one that is out of the row already: the others may be what has woken it.
    is_news = pending.taking_back and not (verdict and verdict.state == "taken_back")
    may_have_to_move = keys and not (keys.has_left or pending.taking_back)
    if key is KeyChange.UNDONE:  # Read anew, for a run that was stored before it could see that.
        RowHistory(batch.store, rows, pending).replay(bound.mapping.model.fields, being_taken_back)
    elif is_news or may_have_to_move or done.action or pending.message.has_come_back:
        history.replay(bound.mapping.model.fields, being_taken_back)


def _shows(state: RowState, token: str) -> bool:
    return bool(state.record_id) and any(cell.token == token for cell in cells_of(state.entries).values())


def _has_only_changed_the_key(batch: Batch, bound: BoundMapping, pending: PendingRecord) -> bool:
    """An event gives its object a key when it is mapped, and may be held back on a later try."""
    run, is_held_back = pending.run, pending.record.filtered and bound.mapping.model.on_filtered == "keep"
    if not (is_held_back and (run.revision or pending.message.has_come_back)) or run.has_been_written:
        return False
    if pending.record.item_id:
        return pending.may_have_set_its_key
    return RowsLeft(batch.store, bound, batch.mappings, pending.routed).lead_to_its_row(pending)
