"""Under `matchOn` with no key field, moves a record whose value has changed out of a row that it cannot take along."""

from msgspec import structs

from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.new_runs import new_run
from hookmap.pipeline.deliver.order.former_keys import Standing, standing_in
from hookmap.pipeline.deliver.owners import with_owner
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import ListRole, MergeRole, PendingRecord
from hookmap.pipeline.deliver.write.match_values import changes_its_value, is_shared_with_others, match_value_of

_ROW_KEPT = Problem(
    "key_changed",
    "The record now matches another's row and is written there, so the row that it had was kept.",
    "move what you need from that row, and delete it if nothing else needs it",
    "warning",
)


def following_its_match(pending: PendingRecord, rows: RowIdentity, bound: BoundMapping) -> list[PendingRecord]:
    """The record, and one that takes its values out of the row that it leaves to others."""
    key, value = pending.record.key or "", match_value_of(pending, bound)
    if value is None or (row := rows.matched_row(key)) is None:
        return [pending]
    if changes_its_value(pending, state := rows.read(row), bound):
        other_row, is_shared = rows.row_holding(value), is_shared_with_others(pending, state, bound)
        if other_row or is_shared:
            rows.rematch(key, row, other_row or rows.settle_match(value, f"{key} {pending.run.id}"))
            pending.record.problems += [] if is_shared else [_ROW_KEPT.at(value=state.url or state.record_id)]
    removal = structs.replace(pending.order, creates=False, deletes=True, succession=None, stage=None)
    owned = with_owner(removal, pending.record, pending.routed.event, bound)
    if (left := rows.row_left_by(key)) is None or standing_in(rows.read(left), owned) is not Standing.SHARES:
        return [pending]
    run = structs.replace(
        new_run(pending.routed.arrival, pending.routed.event, bound.mapping, key, "left"), departure=True
    )
    record, role = Record(key, {}, [], deleted=True), ListRole(removal, lives_on=True)
    return [pending, PendingRecord(pending.routed, record, run, child=role, merge=MergeRole(survivor=left))]
