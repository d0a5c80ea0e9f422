"""Under `matchOn` with no key field: whether a row follows a record whose value has changed, or is left by it.

A record is led to another row only under the lease of the one that it is led to now, and so is a value. So what a
worker finds while it holds a row's lease stays true until it has written.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from hookmap.api.outcome import DeliveryError, DeliveryFailure, Wait
from hookmap.destinations.base import Probe
from hookmap.model.clock import Clock
from hookmap.model.values import is_blank
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.order.former_keys import holders_of
from hookmap.pipeline.deliver.row_identity import LeftRow, RowIdentity, folded
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.write.former_rows import MAP_AGAIN
from hookmap.pipeline.deliver.write.leases import RowLeases
from hookmap.pipeline.deliver.write.notes import ROW_MAY_REMAIN
from hookmap.pipeline.deliver.write.unconfirmed_writes import earlier_tries, fingerprint, to_be_retried, to_new_rows
from hookmap.store.rows.ledger import Entry, Lease, RowState
from hookmap.store.rows.unconfirmed import Unconfirmed
from hookmap.store.runs import is_run_of
from hookmap.store.serialize import digest, untagged

_AFTER_THE_CHANGE = Wait(2, "the newer event that gives its row a value is still to be written", "row")
_AFTER_THE_RETRY = Wait(30, "an unanswered write may have changed which row has its value", "row")


class MatchedRows:
    def __init__(self, bound: BoundMapping, rows: RowIdentity, leases: RowLeases, clock: Clock) -> None:
        self._bound = bound
        self._field = bound.match_field or ""
        self._rows = rows
        self._leases = leases
        self._clock = clock

    def placed(self, pending: PendingRecord, entry: Entry, lease: Lease) -> Entry | DeliveryFailure:
        """What is to be written to the leased row. A `Wait` where that is not, or no longer, the record's."""
        key, state = pending.record.key or "", lease.state
        if pending.merge.survivor or pending.run.relink:
            return entry
        if self._rows.matched_row(key) not in (None, pending.row):
            return MAP_AGAIN
        if self._has_left_a_try_behind(pending):
            pending.record.problems.append(ROW_MAY_REMAIN)
        own = [one for one in state.entries if is_run_of(one.token, self._bound.mapping.id, key)]
        if self._has_to_wait(key, entry, lease, is_newcomer=not own):
            return _AFTER_THE_RETRY
        if is_blank(value := untagged(entry.cells.get(self._field))):
            return self._without_value(entry) if is_shared(key, state, self._bound) else entry
        if self._value_of(state) == folded(value) or (own and ordering.is_shut_out(state.entries, entry)):
            return entry
        if any(left.time > entry.time for left in self._rows.rows_left_by(key)):
            return self._without_value(entry) if own or self._value_of(state) else _AFTER_THE_CHANGE
        others = [one for one in own if one.token != entry.token and (one.deletes or self._field in one.cells)]
        if ordering.in_order([*others, entry])[-1] is not entry:
            return entry
        try:
            return self._with_its_value(pending, entry, lease, own)
        except DeliveryError as error:
            return error.failure

    def _with_its_value(self, pending: PendingRecord, entry: Entry, lease: Lease, own: Sequence[Entry]) -> Entry | Wait:
        """For a record's newest value, which the row does not have."""
        key = pending.record.key or ""
        has_settled = any(lease.state.record_id or self._field in one.cells for one in own)
        if has_settled and (entry.deletes or self._field in entry.rules):
            return entry
        is_anothers = lease.state.record_id and not own  # Then no earlier try of this event was sent there.
        unanswered = self._recent(lease) - earlier_tries(entry, lease.unconfirmed)
        if self._any_lacks(entry.cells[self._field], unanswered if is_anothers else self._to_be_retried(lease, entry)):
            return _AFTER_THE_RETRY
        stays = has_settled and entry.parent != digest(key)  # An item of a list cannot be taken out of a row alone.
        vacant = pending.row if stays or self._may_take_along(key, entry, lease.state, own) else f"{key} {lease.owner}"
        if isinstance(row := self._row_for(pending, entry, vacant), Wait):
            return row
        if stays or row == pending.row:
            return entry
        if own and row == vacant and (wait := self._bring_along(pending, entry, own, row)):
            return wait
        self._rows.move(key, LeftRow(pending.row, entry.time, max([entry.time, *(one.time + 1 for one in own)])), row)
        return MAP_AGAIN

    def _without_value(self, entry: Entry) -> Entry:
        return ordering.with_cells(entry, {field: cell for field, cell in entry.cells.items() if field != self._field})

    def _has_to_wait(self, key: str, entry: Entry, lease: Lease, *, is_newcomer: bool) -> bool:
        """For the retry of a write that may have made the row, or taken it along to another value."""
        if entry.deletes and not lease.state.record_id:  # It has no value to find that row by.
            return bool(to_new_rows(self._to_be_retried(lease, entry)))
        held = ordering.cells_of(lease.state.entries).get(self._field) if is_newcomer else None
        others = frozenset(one for one in self._recent(lease) if not is_run_of(one.token, self._bound.mapping.id, key))
        return held is not None and self._any_lacks(held.value, others)

    def _may_take_along(self, key: str, entry: Entry, state: RowState, own: Sequence[Entry]) -> bool:
        """Not where someone has made a row with the new value by hand. Raises `DeliveryError`."""
        if is_shared(key, state, self._bound) or ordering.is_shut_out(state.entries, entry):
            return False
        if not (own and state.record_id):
            return not state.record_id
        probe = Probe(key, field=self._field, value=untagged(entry.cells[self._field]))
        return all(row.id == state.record_id for row in self._bound.adapter.find(self._bound.schema, [probe])[0])

    def _row_for(self, pending: PendingRecord, entry: Entry, vacant: str) -> str | Wait:
        """The row that has the entry's value, or else the `vacant` one, which that now leads to."""
        value = folded(untagged(entry.cells[self._field]))
        holder = self._rows.lead_value_to(value, vacant)
        if holder == pending.row != vacant:
            return self._rows.lead_value_to(value, vacant, instead_of=holder)
        has_it = holder == vacant or self._value_of(self._rows.read(holder)) == value
        return holder if has_it else self._take_value(pending, entry, holder, vacant)

    def _take_value(self, pending: PendingRecord, entry: Entry, holder: str, vacant: str) -> str | Wait:
        """From a row that no longer has it, or has not got it yet."""
        if isinstance(lease := self._leases.claim(pending, holder), Wait):
            return lease
        cell, value = entry.cells[self._field], folded(untagged(entry.cells[self._field]))
        try:
            if self._value_of(lease.state) == value:
                return holder
            if any(self._mark(cell) in write.fingerprints for write in self._to_be_retried(lease, entry)):
                return _AFTER_THE_RETRY
            return self._rows.lead_value_to(value, vacant, instead_of=holder)
        finally:
            self._leases.release(lease)

    def _bring_along(self, pending: PendingRecord, entry: Entry, own: Sequence[Entry], row: str) -> Wait | None:
        """A record's new row starts with its earlier events, as if it had had that row from the first."""
        if isinstance(lease := self._leases.claim(pending, row), Wait):
            return lease
        value = {self._field: entry.cells[self._field]}
        entries = tuple(structs.replace(one, cells=one.cells | value) if one.cells else one for one in own)
        self._leases.release(lease, RowState(entries=entries) if lease.state == RowState() else lease.state)
        return None

    def _value_of(self, state: RowState) -> str | None:
        held = ordering.cells_of(state.entries).get(self._field)
        return folded(untagged(held.value)) if held else None

    def _mark(self, cell: Any) -> str:
        return fingerprint(self._field, untagged(cell))

    def _any_lacks(self, cell: Any, writes: Unconfirmed) -> bool:
        return any(self._mark(cell) not in write.fingerprints for write in writes)

    def _recent(self, lease: Lease) -> Unconfirmed:
        return to_be_retried(lease, self._clock.now())

    def _to_be_retried(self, lease: Lease, entry: Entry) -> Unconfirmed:
        """Other events' unanswered writes. An event that has one itself waits for none, as they may wait for it."""
        return frozenset() if earlier_tries(entry, lease.unconfirmed) else self._recent(lease)

    def _has_left_a_try_behind(self, pending: PendingRecord) -> bool:
        """Whether an earlier try may have made a row, under a ledger that the record has since left."""
        is_retry = pending.run.revision or pending.message.has_come_back
        rows = (left.row for left in self._rows.rows_left_by(pending.record.key or "")) if is_retry else ()
        unmade = (lease for row in rows if row != pending.row and not (lease := self._rows.peek(row)).state.record_id)
        return any(one.token == pending.run.id for lease in unmade for one in to_new_rows(lease.unconfirmed))


def is_shared(key: str, state: RowState, bound: BoundMapping) -> bool:
    holders = holders_of(state)
    living = (entry for entry in state.entries if entry.creates and (entry.parent in holders or not entry.parent))
    return any(not is_run_of(entry.token, bound.mapping.id, key) for entry in living)
