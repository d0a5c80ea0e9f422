"""Under `matchOn` with no key field: whether a record's value has changed, and whether its row can follow. Pure."""

from hookmap.model.values import is_blank
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.owners import with_owner
from hookmap.pipeline.deliver.row_identity import folded
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.write.skip import is_skipped
from hookmap.store.rows.ledger import RowState
from hookmap.store.runs import is_run_of
from hookmap.store.serialize import digest, untagged


def must_leave(pending: PendingRecord, state: RowState, bound: BoundMapping) -> bool:
    """For the writer, whose ledger may have gained the other record since this one was mapped."""
    return changes_its_value(pending, state, bound) and is_shared_with_others(pending, state, bound)


def match_value_of(pending: PendingRecord, bound: BoundMapping) -> str | None:
    """None for a record that stays where it is."""
    record, model = pending.record, bound.mapping.model
    value = record.fields.get(name := model.destination.match_on or "")
    if (
        is_blank(value)
        or is_skipped(pending, model)
        or name in (record.rules or ())
        or model.destination.mode != "upsert"
    ):
        return None
    owner = with_owner(pending.order, record, pending.routed.event, bound).parent
    return folded(value) if owner == digest(record.key) and not record.parent else None


def changes_its_value(pending: PendingRecord, state: RowState, bound: BoundMapping) -> bool:
    """As the newest event of a record that the row has had."""
    held, value = ordering.cells_of(state.entries).get(bound.match_field or ""), match_value_of(pending, bound)
    if (
        not (held and value)
        or folded(untagged(held.value)) == value
        or ordering.is_shut_out(state.entries, pending.order)
    ):
        return False
    own = [entry for entry in state.entries if is_run_of(entry.token, bound.mapping.id, pending.record.key or "")]
    others = [entry for entry in own if entry.token != pending.run.id]
    return bool(others) and ordering.in_order([*others, order := pending.order])[-1] is order


def is_shared_with_others(pending: PendingRecord, state: RowState, bound: BoundMapping) -> bool:
    holders = ordering.parents_of(state.entries)
    living = (entry for entry in state.entries if entry.creates and (entry.parent in holders or not entry.parent))
    return any(not is_run_of(entry.token, bound.mapping.id, pending.record.key or "") for entry in living)
