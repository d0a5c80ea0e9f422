"""The ledger's side of a merge: close the former records, follow them to the survivor, and retire leftover rows."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from hookmap.api.outcome import DeliveryError, Wait
from hookmap.destinations.base import Probe
from hookmap.model.problem import Problem
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.merge.leftover_cells import carry_over
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import Done, PendingRecord, Result
from hookmap.pipeline.deliver.write.leases import RowLeases
from hookmap.store.rows.ledger import Entry, Lease, RowState


class MergedRows:
    def __init__(self, bound: BoundMapping, rows: RowIdentity, leases: RowLeases) -> None:
        self._bound = bound
        self._rows = rows
        self._leases = leases

    def close_formers(self, pending: PendingRecord) -> dict[str, Lease] | Wait:
        """Points the absorbed records' ledgers at this one, and gives them as they were closed."""
        absorbs = pending.merge.absorbs
        if not absorbs:
            return {}
        formers, survivor, chain = {}, pending.record.key, self._rows.merge_chain(pending.row)
        onward = {state.merged_into for state in chain}
        primary = survivor if pending.routed.event.survivor_is_primary else absorbs[0]
        for key in absorbs:
            if key in onward or key == pending.merge.survivor:
                continue
            if not isinstance(lease := self._leases.claim(pending, self._rows.row_of(key)), Lease):
                return lease
            state = lease.state
            if state.merged_into is None:
                state = structs.replace(
                    state, merged_into=survivor, secondary=key != primary, merged_at=pending.order.time
                )
            self._leases.release(lease, state)
            if state.merged_into == survivor:
                formers[key] = replace(lease, state=state)
        return formers

    def claim_survivor(self, pending: PendingRecord, along: Sequence[Entry]) -> Lease | Result:
        """Claims the record's own row, or redirects the record to the one that it has been merged into."""
        for _ in range(MOST_HOPS):
            lease = self._leases.claim(pending, pending.row, along)
            if not isinstance(lease, Lease) or not (survivor := lease.state.merged_into) or pending.merge.is_leftover:
                return lease
            self._leases.release(lease)
            if pending.record.deleted:  # It names the former record, and not the survivor.
                return _merged(survivor)
            if self._bound.plan.can_merge:  # Its object holds no row any more.
                pending.record.parent = None
            secondary = pending.merge.secondary or lease.state.secondary
            merged_at = lease.state.merged_at if lease.state.secondary else pending.merge.merged_at
            pending.row = self._rows.row_of(survivor)
            pending.merge = replace(pending.merge, survivor=survivor, secondary=secondary, merged_at=merged_at)
        return Wait(60, "the records that it was merged with lead in a circle", "row")

    def retire(self, pending: PendingRecord, lease: Lease) -> RowState | Result:
        """The survivor's ledger, if this former record has a row to delete. Otherwise the lease is released."""
        state, key = lease.state, pending.record.key or ""
        chain = self._rows.merge_chain(self._rows.row_of(state.merged_into)) if state.merged_into else []
        taken_over = next((one.absorbed[key] for one in chain if key in one.absorbed), None)
        if taken_over is None:
            self._leases.release(lease)
            return Wait(10, "the record that it was merged into has not been written yet", "row")
        if not taken_over and (state.record_id or lease.unconfirmed):
            return chain[-1]
        self._leases.release_as_gone(lease)
        return _merged(state.merged_into or "")

    def keep_typed_cells(self, pending: PendingRecord, leftover: RowState, survivor: RowState) -> Result | None:
        """Call before the leftover row is deleted. Gives the failure, if there is one."""
        if not (leftover.record_id and survivor.record_id):
            return None
        written = (field for state in (leftover, survivor) for entry in state.entries for field in entry.cells)
        rows = Probe(pending.row, leftover.record_id), Probe(leftover.merged_into or "", survivor.record_id)
        try:
            carry_over(self._bound, *rows, {*written, self._bound.key_field or ""}, pending.run.id)
        except DeliveryError as error:
            return error.failure
        return None


def _merged(survivor: str) -> Done:
    return Done("filtered", notes=(Problem("merged", f"This record has been merged into {survivor}.", level="note"),))
