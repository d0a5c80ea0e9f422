"""Takes and releases the leases on one mapping's rows."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from hookmap.api.outcome import Wait
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.former_keys import as_one_object
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.write.entries import entry_of
from hookmap.pipeline.deliver.write.unconfirmed_writes import taking_the_row, unconfirmed_write_of
from hookmap.store.rows.ledger import Entry, Lease, RowState, Taken, row_key
from hookmap.store.rows.unconfirmed import Unconfirmed
from hookmap.store.store import Store

ROW_BUSY = Wait(2, "another worker is writing this row", "row")


class RowLeases:
    def __init__(self, store: Store, bound: BoundMapping, deadline: float) -> None:
        self._store = store
        self._bound = bound
        # A worker cannot outlive its deadline, so nothing that it sent can land after this.
        self._lease_end = deadline + bound.traits.settle_seconds

    def claim(
        self, pending: PendingRecord, row: str, along: Sequence[Entry] = (), *, is_former: bool = False
    ) -> Lease | Wait:
        """`along` are other entries whose values the write may carry. A row that `is_former` may get another key."""
        entry = entry_of(pending, self._bound)
        write = unconfirmed_write_of(entry, self._bound.traits, along, is_new_row=entry.creates)
        write = taking_the_row(entry) if is_former else write
        now = self._store.clock.now()
        lease = self._store.ledger.claim(row_key(self._bound.scope, row), write, now, self._lease_end)
        if not isinstance(lease, Taken):
            state = self._bound.ledger_names.from_store(lease.state)
            return replace(lease, state=as_one_object(state, pending.record.parent, pending.merge.merged_ids))
        if lease.writing:
            return ROW_BUSY
        return Wait(lease.until - now, "an earlier write to this row may still land", "row")

    def commit(
        self, lease: Lease, state: RowState, unconfirmed: Unconfirmed, closed_until: float | None = None
    ) -> None:
        self._store.ledger.commit(lease, self._bound.ledger_names.to_store(state), unconfirmed, closed_until)

    def release(self, lease: Lease, state: RowState | None = None) -> None:
        """For when nothing was sent to the destination."""
        self.commit(lease, state or lease.state, lease.unconfirmed)

    def release_as_gone(self, lease: Lease) -> None:
        """The row is now another record's."""
        state = structs.replace(lease.state, record_id=None, url=None, entries=())
        self.commit(lease, state, frozenset())
