"""The writer's side of a changed key: the former key's row is written under the new one, with both leases held.

The former ledger is stored first. Until then it still names the row, so a try that breaks off loses nothing.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from msgspec import structs

from hookmap.api.outcome import Delivered, DeliveryError, Gone, Rejected, Wait
from hookmap.destinations.base import Change, Probe, Row
from hookmap.model.problem import Problem
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import gap_fillers
from hookmap.pipeline.deliver.merge.leftover_cells import carry_over
from hookmap.pipeline.deliver.order.former_keys import Standing, left_by, outlasts_deletion, standing_in
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import Done, PendingRecord
from hookmap.pipeline.deliver.write.entries import entry_of
from hookmap.pipeline.deliver.write.leases import RowLeases
from hookmap.pipeline.deliver.write.notes import NOTHING_TO_DELETE
from hookmap.pipeline.deliver.write.unconfirmed_writes import (
    may_have_taken_the_row,
    of_its_object,
    of_sharers,
    taking_the_row,
    to_be_retried,
    with_values,
)
from hookmap.store.rows.ledger import ANY_KIND, Entry, Lease, RowState
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MAP_AGAIN = Wait(2, "what its row is found by has just changed", "row")
_AFTER_THE_SHARERS_RETRY = Wait(30, "an unanswered write may have shared the row of its former key", "row")
_ROW_KEPT = Problem(
    "key_changed",
    "What the record's row is found by has changed, and that row could not take the new value, so it was kept.",
    "move what you need from it to the record's new row, and delete it if nothing else needs it",
    "warning",
)
_JOINED = Problem("merged", "The record's new key has a row, so the row of this former key was deleted.", level="note")
_HAS_LEFT = Problem("no_row", "The record has changed its key, and this row is no longer its own.", level="note")


@dataclass
class Handover:
    """From the rows of an object's former keys."""

    leases: dict[str, Lease]
    """By key."""
    entries: list[Entry] = field(default_factory=list)
    """Those that the new key's ledger gains, beside any that come with the row."""
    taken: str | None = None
    """The key whose row is to get the new one."""
    kept: list[str] = field(default_factory=list)
    """The keys whose rows stay as they are."""
    deleted: list[str] = field(default_factory=list)
    """The keys whose rows are deleted, as the record has another."""

    def owned(self, pending: PendingRecord) -> dict[str, RowState]:
        """The ledgers of the rows that are the record's alone."""
        assert pending.keys
        removal = pending.keys.removal
        return {key: lease.state for key, lease in self.leases.items() if _standing(lease, removal) is Standing.OWNS}

    def own_in_shared_rows(self, pending: PendingRecord) -> list[Entry]:
        """A new row starts with its object's earlier events, as if that had had it from the first."""
        assert pending.keys
        shared = (self.leases[key].state for key in pending.keys.shared if not pending.record.item_id)
        return [one for state in shared for one in state.entries if one.parent == pending.record.parent and one.creates]

    def ledgers(self, pending: PendingRecord, own: RowState) -> dict[str, RowState]:
        """Those whose rows have to be looked for."""
        return owned | {pending.newest_key: own} if (owned := self.owned(pending)) else {}

    def keep_the_others(self, found: Collection[str], removal: Entry, run_id: str) -> None:
        """Of the rows that were `found`, or that are another kind of object's too: all but those taken or deleted."""
        staying = (
            key
            for key, one in self.leases.items()
            if key in found or one.state.kept_by == run_id or _standing(one, removal) is Standing.CO_OWNS
        )
        self.kept = [key for key in staying if key != self.taken and key not in self.deleted]

    def keep_row(self) -> None:
        self.kept, self.taken = [*self.kept, *filter(None, [self.taken])], None

    @property
    def notes(self) -> tuple[Problem, ...]:
        return (*(_ROW_KEPT.at(value=key) for key in self.kept), *(_JOINED.at(value=key) for key in self.deleted))


class FormerRows:
    def __init__(self, store: Store, bound: BoundMapping, rows: RowIdentity, leases: RowLeases) -> None:
        self._store = store
        self._bound = bound
        self._rows = rows
        self._leases = leases

    def spare(self, pending: PendingRecord, lease: Lease, entry: Entry) -> Lease | Done:
        """Releases the row of a former key, where a deletion has nothing to take from it."""
        # A try that broke off may have kept it already, and not said so.
        is_kept = lease.state.left.get(entry.parent or "") == entry.time
        is_left = pending.child.lives_on and self._bound.joins_by_match
        if is_left and (is_kept or standing_in(lease.state, entry) is Standing.OWNS):
            self._leases.release(lease, _kept(lease.state, entry.parent, entry.time))
            return Done("filtered", None, lease.state.record_id, lease.state.url, notes=(_ROW_KEPT,))
        if pending.child.if_written and not _may_have_written(lease, entry):
            self._leases.release(lease)
            return Done("delivered", notes=(NOTHING_TO_DELETE,))
        standing = standing_in(lease.state, entry) if pending.child.lives_on else None
        if standing:
            is_spared = standing is not Standing.SHARES
        else:
            has_left = pending.record.deleted and entry.parent in lease.state.left
            is_spared = has_left and outlasts_deletion(lease.state, entry)
        if not is_spared:
            return lease
        self._leases.release(lease)
        # The others have gone too, since its object left the row to them.
        is_the_last = standing in (Standing.OWNS, Standing.CO_OWNS)
        return Done("filtered", notes=(_HAS_LEFT,), reopens=pending.child.moving_run if is_the_last else "")

    def claim(self, pending: PendingRecord, own: Lease) -> Handover | Wait | None:
        """None where there is nothing to hand over."""
        assert pending.keys
        keys = pending.keys
        if keys.has_left and not (keys.removal.parent in own.state.left or may_have_taken_the_row(own.unconfirmed)):
            return None
        handover = Handover({})
        for key in keys.formers:
            if not isinstance(lease := self._leases.claim(pending, self._rows.row_of(key), is_former=True), Lease):
                self.release(handover)
                return lease
            handover.leases[key] = lease = self._without_past_sharers(lease, keys.removal)
            is_in_doubt = of_sharers(to_be_retried(lease, self._store.clock.now()), keys.removal)
            if is_in_doubt and standing_in(lease.state, keys.removal) is Standing.OWNS:
                self.release(handover)
                return _AFTER_THE_SHARERS_RETRY
        standings = ((key, standing_in(lease.state, keys.removal)) for key, lease in handover.leases.items())
        if all(key in keys.shared for key, standing in standings if standing is Standing.SHARES) and keys.still_holds():
            return handover
        self.release(handover)
        return MAP_AGAIN

    def _without_past_sharers(self, lease: Lease, removal: Entry) -> Lease:
        """One whose retry has gone to another row leaves its unanswered write behind in this one's ledger."""
        sharers = of_sharers(lease.unconfirmed, removal) if lease.state.record_id else frozenset()
        settled = self._store.runs.settled(write.token for write in sharers)
        return replace(lease, unconfirmed=lease.unconfirmed - {write for write in sharers if write.token in settled})

    def take_over(self, pending: PendingRecord, handover: Handover, own: RowState, rows: Mapping[str, Row]) -> RowState:
        """Gives the ledger that the write starts from. `rows` are those of its `ledgers`. Raises `DeliveryError`."""
        assert pending.keys
        owned = handover.owned(pending)
        found = {key: rows[key] for key in owned if key in rows}
        latest = next(iter(found), None)
        target = rows.get(pending.newest_key) or (found[latest] if latest else None)
        if latest and target and found[latest].id == target.id:
            handover.taken, handover.entries = latest, list(own.entries)
            own = _with_row(owned.pop(latest), found[latest], own)
        for key, state in owned.items():
            if not (key in pending.keys.redundant and target):
                handover.entries += () if key in found else state.entries
            elif key not in found or self._delete(pending, key, found[key], target, [*own.entries, *state.entries]):
                handover.deleted += [key] if key in found or state.record_id else []
                handover.entries += () if pending.record.item_id else gap_fillers(state, pending.keys.removal.time)
        handover.entries += handover.own_in_shared_rows(pending) if not (target or own.record_id) else ()
        handover.keep_the_others(found, pending.keys.removal, pending.run.id)
        return own

    def _delete(self, pending: PendingRecord, key: str, row: Row, target: Row, entries: list[Entry]) -> bool:
        """False where the app will not let the row go. An item passes nothing on to another parent's row."""
        bound = self._bound
        if target.id == row.id:
            return False
        if not pending.record.item_id:
            written = (field for entry in (entry_of(pending, bound), *entries) for field in entry.cells)
            probes = Probe(key, row.id), Probe(pending.newest_key, target.id)
            carry_over(bound, *probes, {bound.key_field or "", *written}, pending.run.id)
        token = pending.run.id + digest(key, length=8)
        (outcome,) = bound.adapter.send(bound.schema, [Change(key, {}, token, row.id, True, bound.key_field)])
        if isinstance(outcome, Rejected) and outcome.problem.code == "destination_refused":
            return False
        if not isinstance(outcome, Delivered | Gone):
            raise DeliveryError(outcome)
        return True

    def complete(self, pending: PendingRecord, handover: Handover) -> None:
        assert pending.keys
        removal, time = pending.keys.removal, pending.keys.changed_at
        for key, lease in handover.leases.items():
            standing, state = _standing(lease, removal), lease.state
            # Under all of its ids, as a write of a merged object may be on its way.
            moved = left_by(state, pending.holder_ids, time)
            if key in handover.kept:
                self._leases.release(lease, structs.replace(_kept(state, removal.parent, time), kept_by=pending.run.id))
            elif standing is Standing.OWNS:
                self._leases.commit(lease, RowState(left=moved.left), frozenset())
            else:
                has_left = standing is Standing.UNKNOWN or removal.parent in state.left
                self._leases.release(lease, moved if has_left else state)

    def release(self, handover: Handover) -> None:
        for lease in handover.leases.values():
            self._leases.release(lease)

    def release_unanswered(self, handover: Handover, entry: Entry, closed_until: float) -> None:
        for key, lease in handover.leases.items():
            sent = {taking_the_row(entry)} if key == handover.taken else set()
            self._leases.commit(lease, lease.state, lease.unconfirmed | sent, closed_until)


def _may_have_written(lease: Lease, deletion: Entry) -> bool:
    """Whether the deleted object has."""
    if not lease.state.entries:
        return bool(lease.unconfirmed) and of_its_object(lease.unconfirmed, deletion) == lease.unconfirmed
    kinds = {one.kind for one in lease.state.entries if one.parent == deletion.parent}
    return bool(kinds) and (deletion.kind in (*kinds, ANY_KIND) or not deletion.is_own_parent)


def _standing(lease: Lease, removal: Entry) -> Standing:
    """An unanswered write, or one that was taken back, may have made the row for this object, or have shared it."""
    standing = standing_in(lease.state, removal)
    if of_sharers(lease.unconfirmed, removal):
        return Standing.CO_OWNS if standing is Standing.OWNS else standing
    own = of_its_object(lease.unconfirmed, removal)  # The others are of objects that were only leaving the key.
    may_have_made = (own or (lease.state.made and not lease.unconfirmed)) and not any(
        entry.creates for entry in lease.state.entries
    )
    may_be_back = standing is Standing.LEFT and with_values(own) and not lease.state.entries
    return Standing.OWNS if (standing is Standing.UNKNOWN and may_have_made) or may_be_back else standing


def _with_row(former: RowState, row: Row, own: RowState) -> RowState:
    """The former key's ledger, as the new key's. One with no entries is of a row that an unanswered write made."""
    made = former.made or not former.entries
    return structs.replace(former, record_id=row.id, url=row.url or former.url, made=made, left=own.left)


def _kept(state: RowState, owner: str | None, time: int) -> RowState:
    """The object's values stay, and no longer hold the row, or count against another object's."""
    entries = (
        structs.replace(one, is_idle=True, gives_way=True) if one.parent == owner else one for one in state.entries
    )
    return structs.replace(left_by(state, [owner], time), entries=tuple(entries))
