"""The records that never reach the writer, and how their runs end. Pure."""

from hookmap.mapping.model import MappingFile
from hookmap.model.event import Phase
from hookmap.model.problem import Problem
from hookmap.pipeline.deliver.order.false_times import is_ahead
from hookmap.pipeline.deliver.units import Done, PendingRecord
from hookmap.pipeline.deliver.write.notes import DELETED_SINCE, lookup_in_doubt
from hookmap.store.rows.ledger import RowState

_WRITTEN_BEFORE = Problem(
    "written_before",
    "This record was written before, and its row was left as it is.",
    "set onFiltered to keep the row in step",
    "note",
)


def not_taken_back(reason: str) -> Problem:
    return Problem(
        "not_taken_back",
        f"This event was written, and no longer passes the filters. Not all was taken back, as {reason}.",
        "compare the destination with the source, and remove by hand what should not be there",
        "warning",
    )


def is_skipped(pending: PendingRecord, model: MappingFile) -> bool:
    record = pending.record
    keeps_row = record.filtered and model.on_filtered == "keep" and not (pending.taking_back or pending.updates)
    return record.failed or record.key is None or pending.child.warning_only or keeps_row


def skipped_outcome(pending: PendingRecord, state: RowState | None, model: MappingFile) -> Done | None:
    """None if the record fails. `state` is its row's ledger."""
    record = pending.record
    if not record.filtered:
        if record.failed and state and _is_deleted_since(pending, state):
            record.problems = [problem for problem in record.problems if problem.level != "error"]
            return Done("stale", notes=(DELETED_SINCE,))
        return None if record.failed else Done("filtered")
    # A filtered record's errors do not matter, unless it has a row or a late event may yet make one.
    if state and not state.record_id and model.on_filtered != "update":
        record.problems = [problem for problem in record.problems if problem.level != "error"]
    elif record.failed:
        return None
    if state and state.record_id:
        is_explained = pending.child.warning_only or any(
            one.code in ("not_taken_back", "filter_in_doubt") for one in record.problems
        )
        notes = () if is_explained else (lookup_in_doubt(record) or _WRITTEN_BEFORE,)
        return Done("filtered", None, state.record_id, state.url, notes=notes)
    return Done("filtered")


def _is_deleted_since(pending: PendingRecord, state: RowState) -> bool:
    """Then no fix would have it written. It may have failed only for want of the members that went with its record."""
    if state.record_id or state.merged_into or not state.entries or pending.keys or pending.record.deleted:
        return False
    last = state.entries[-1]
    is_own = last.parent in (None, pending.record.parent) and last.test_mode == pending.order.test_mode
    return (
        is_own
        and last.deletes
        and last.phase == Phase.DELETED
        and last.time > pending.order.time
        and not is_ahead(last)
    )
