"""Under `matchOn` with no key field: whether a row follows a record whose value has changed, or is left by it."""

from hookmap.model.values import is_blank
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.order.former_keys import holders_of
from hookmap.pipeline.deliver.row_identity import RowIdentity, folded
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.write.unconfirmed_writes import to_new_rows
from hookmap.store.rows.ledger import Entry, Lease, RowState
from hookmap.store.runs import is_run_of
from hookmap.store.serialize import digest, untagged


def rematch(pending: PendingRecord, entry: Entry, lease: Lease, rows: RowIdentity, bound: BoundMapping) -> bool:
    """Call with the row's lease. True where the record has been given another row."""
    key, state = pending.record.key or "", lease.state
    if not (state.entries or lease.unconfirmed) or (value := _changed_value(key, entry, state, bound)) is None:
        return False
    if not (state.record_id or is_shared(key, state, bound)):  # With no row to take along, it is like a newcomer.
        row = rows.settle_match(value, pending.row)
    elif held := rows.row_holding(value):
        row = held
    elif is_shared(key, state, bound):
        row = rows.settle_match(value, f"{key} {pending.run.id}")
    else:
        rows.take_match(value, row := pending.row)
    if row != pending.row:
        rows.rematch(key, pending.row, row)
    return row != pending.row


def has_left_a_try_behind(pending: PendingRecord, rows: RowIdentity) -> bool:
    """Whether an earlier try may have made a row, under a ledger that the record has since left."""
    is_retry = pending.run.revision or pending.message.received.receives > 1
    if not is_retry or (left := rows.row_left_by(pending.record.key or "")) is None:
        return False
    lease = rows.peek(left)
    return not lease.state.record_id and any(one.token == pending.run.id for one in to_new_rows(lease.unconfirmed))


def is_shared(key: str, state: RowState, bound: BoundMapping) -> bool:
    holders = holders_of(state)
    living = (entry for entry in state.entries if entry.creates and (entry.parent in holders or not entry.parent))
    return any(not is_run_of(entry.token, bound.mapping.id, key) for entry in living)


def _changed_value(key: str, entry: Entry, state: RowState, bound: BoundMapping) -> str | None:
    """That of the record's newest event, where the row has another, or none."""
    field = bound.match_field or ""
    held, value = ordering.cells_of(state.entries).get(field), untagged(entry.cells.get(field))
    if is_blank(value) or (held and folded(untagged(held.value)) == folded(value)):
        return None
    if entry.parent != digest(key) or not entry.creates or field in entry.rules:
        return None
    if ordering.is_shut_out(state.entries, entry):
        return None
    own = [one for one in state.entries if is_run_of(one.token, bound.mapping.id, key) and one.token != entry.token]
    return folded(value) if ordering.in_order([*own, entry])[-1] is entry else None
