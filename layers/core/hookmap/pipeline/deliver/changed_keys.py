"""Sends a record to the row of its object's newest key, and says which other keys that object has had."""

from collections.abc import Callable
from dataclasses import replace

from msgspec import structs

from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.new_runs import pending_records_of
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.order.former_keys import Standing, standing_in
from hookmap.pipeline.deliver.owners import with_owner
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import KeyHistory, ListRole, PendingRecord
from hookmap.store.rows.child_lists import ChildList
from hookmap.store.rows.ledger import Entry

MOST_FORMER_KEYS = 20


def following_its_key(
    pending: PendingRecord,
    listed: ChildList,
    read_again: Callable[[], ChildList],
    rows: RowIdentity,
    bound: BoundMapping,
) -> list[PendingRecord]:
    """The record, and one for each row that it leaves to other objects. `listed` are the keys of its object."""
    record, by_key = pending.record, _last_events(listed)
    if record.key not in by_key or ordering.is_shut_out(listed.events, pending.order):
        return [pending]
    newest, *others = by_key
    formers = [key for key in others if rows.row_of(key) != rows.row_of(newest)][:MOST_FORMER_KEYS]
    removal = structs.replace(by_key[newest], cells={}, creates=False, deletes=True, parent=record.parent)
    removal = with_owner(removal, record, pending.routed.event, bound)
    standings = {key: standing_in(state, removal) for key, state in zip(formers, rows.states_of(formers), strict=True)}
    has_left = all(standings[key] is Standing.LEFT for key in formers)
    shared = [key for key in formers if standings[key] is Standing.SHARES]
    pending.keys = KeyHistory(formers, removal, has_left, shared, lambda: _outline(read_again()) == _outline(listed))
    pending.merge = replace(pending.merge, survivor=None if newest == record.key else newest)
    records = (Record(key, {}, [], deleted=True, parent=record.parent) for key in shared if key != record.key)
    left = pending_records_of(pending.routed, bound.mapping, records)
    for one in left:
        one.child, one.run = ListRole(removal, lives_on=True), structs.replace(one.run, departure=True)
    return [pending, *left]


def _last_events(listed: ChildList) -> dict[str, Entry]:
    """By key, the newest first."""
    last: dict[str, Entry] = {}
    for entry in reversed(ordering.since_deletion(listed.events)):
        last |= {key: entry for key in entry.cells if key not in last}
    return last


def _outline(listed: ChildList) -> object:
    """Stays the same for as long as the key does."""
    last = _last_events(listed)
    return [*last][:1], [entry.token for entry in [*last.values()][1:]]
