"""A row's lookups are as of its last event. So are those of its correction, unless the object has changed since."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.ordering import cells_of, since_deletion
from hookmap.pipeline.deliver.references.first_named import time_named
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.write.entries import entry_of
from hookmap.pipeline.events import LOOKED_UP_AT
from hookmap.pipeline.reading.history import Snapshot
from hookmap.store.rows.ledger import RowState
from hookmap.store.runs import is_run_of


def mapped_as_of_its_rows(
    snapshot: Snapshot,
    mapped: Callable[[Snapshot], list[PendingRecord]],
    rows: RowIdentity,
    bound: BoundMapping,
    compared: Collection[str],
) -> list[PendingRecord]:
    """`compared` are the ids of the fields that tell whether it has changed."""
    now = mapped(snapshot)
    if not (keys := [one.record.key for one in now if one.record.key and one.record.looked_up]):
        return now
    states = dict(zip(keys, rows.states_of(keys), strict=True))
    own = (one for key in keys for one in states[key].entries if is_run_of(one.token, bound.mapping.id, key))
    if (last := max(own, key=time_named, default=None)) is None or last.deletes:
        return now
    headers = snapshot.arrival.headers | {LOOKED_UP_AT: str(last.looked_up_at or time_named(last))}
    then = mapped(replace(snapshot, arrival=replace(snapshot.arrival, headers=headers)))
    return then if _are_as_written(then, states, bound, compared) else now


def _are_as_written(
    records: Sequence[PendingRecord], states: dict[str, RowState], bound: BoundMapping, compared: Collection[str]
) -> bool:
    for pending in (one for one in records if not one.record.filtered):
        if pending.record.failed or (state := states.get(pending.record.key or "")) is None:
            return False
        entry, written = entry_of(pending, bound), cells_of(since_deletion(state.entries))
        fields = (field for field in entry.cells if field in compared and field not in entry.rules)
        if any(entry.cells[field] != (written[field].value if field in written else None) for field in fields):
            return False
    return True
