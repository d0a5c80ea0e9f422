"""Under `matchOn` with no key field: the record for the row that another has left, as its value has changed."""

from msgspec import structs

from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.new_runs import new_run
from hookmap.pipeline.deliver.order.former_keys import Standing, outlasts_deletion, standing_in
from hookmap.pipeline.deliver.owners import with_owner
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import ListRole, MergeRole, PendingRecord
from hookmap.pipeline.deliver.write.matched_rows import is_shared


def for_row_left(pending: PendingRecord, rows: RowIdentity, bound: BoundMapping) -> list[PendingRecord]:
    """It takes the record's values out of a row that others have, or else says that the row was kept, or deletes it."""
    record, routed = pending.record, pending.routed
    if record.key is None or (left := rows.row_left_by(record.key)) is None:
        return []
    departure, state = Record(record.key, {}, [], deleted=True), rows.read(left)
    removal = structs.replace(pending.order, creates=False, deletes=True, succession=None, stage=None)
    owned = with_owner(removal, departure, routed.event, bound)
    deletes = record.deleted and not (outlasts_deletion(state, owned) or is_shared(record.key, state, bound))
    if not deletes and standing_in(state, owned) not in (Standing.SHARES, Standing.OWNS):
        return []
    run = structs.replace(new_run(routed.arrival, routed.event, bound.mapping, record.key, "left"), departure=True)
    role = ListRole(removal, lives_on=not deletes)
    return [PendingRecord(routed, departure, run, child=role, merge=MergeRole(survivor=left))]
