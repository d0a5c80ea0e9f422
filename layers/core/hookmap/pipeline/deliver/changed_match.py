"""Under `matchOn` with no key field: a record for each row that another has left, as its value has changed."""

from msgspec import structs

from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.new_runs import new_run
from hookmap.pipeline.deliver.order.former_keys import Standing, outlasts_deletion, standing_in
from hookmap.pipeline.deliver.owners import with_owner
from hookmap.pipeline.deliver.row_identity import LeftRow, RowIdentity
from hookmap.pipeline.deliver.units import ListRole, MergeRole, PendingRecord
from hookmap.pipeline.deliver.write.matched_rows import is_shared
from hookmap.store.rows.ledger import RowState


def for_rows_left(pending: PendingRecord, rows: RowIdentity, bound: BoundMapping) -> list[PendingRecord]:
    if (key := pending.record.key) is None or not (left := rows.rows_left_by(key)):
        return []
    now = rows.matched_row(key)
    return [one for row in left if row.row != now and (one := _for_row(pending, key, row, rows.read(row.row), bound))]


def _for_row(
    pending: PendingRecord, key: str, left: LeftRow, state: RowState, bound: BoundMapping
) -> PendingRecord | None:
    """It takes the record's values out of a row that others have, or else says that the row was kept, or deletes it."""
    record, routed, departure = pending.record, pending.routed, Record(key, {}, [], deleted=True)
    removal = structs.replace(pending.order, creates=False, deletes=True, succession=None, stage=None)
    owned = with_owner(removal, departure, routed.event, bound)
    deletes = record.deleted and not (outlasts_deletion(state, owned) or is_shared(key, state, bound))
    if not deletes:
        removal, owned = (structs.replace(one, time=left.removal_time) for one in (removal, owned))
        has_yet_to_warn = state.left.get(owned.parent or "") == left.removal_time and left.time == pending.order.time
        if not has_yet_to_warn and standing_in(state, owned) not in (Standing.SHARES, Standing.OWNS):
            return None
    run = structs.replace(
        new_run(routed.arrival, routed.event, bound.mapping, key, f"left {left.row} {left.time}"), departure=True
    )
    role = ListRole(removal, lives_on=not deletes)
    return PendingRecord(routed, departure, run, child=role, merge=MergeRole(survivor=left.row))
