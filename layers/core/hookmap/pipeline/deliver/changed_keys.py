"""Sends a record to the row of its object's newest key, and says which other keys that object has had."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from msgspec import structs

from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.pipeline.deliver.child_lists.items_taken_back import Moves, may_have_set_its_key
from hookmap.pipeline.deliver.child_lists.timelines import key_taken
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.new_runs import pending_records_of
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.order.former_keys import Standing, as_one_object, has_passed_on, standing_in
from hookmap.pipeline.deliver.owners import with_owner
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import KeyHistory, ListRole, MergeRole, PendingRecord
from hookmap.store.rows.child_lists import ITS_OWN, ChildList, Timeline
from hookmap.store.rows.ledger import Entry, RowState

MOST_FORMER_KEYS = 20
_ROW_PASSED_ON = Problem(
    "key_changed",
    "Another record took over this key, and its row, before word came that this one had left it.",
    "move what people typed about this record to its new row",
    "warning",
)


class _Change(NamedTuple):
    keys: Sequence[str]
    """The newest first."""
    event: Entry
    """The last that had the newest."""
    time: int
    redundant: Collection[str]
    outline: Callable[[ChildList], object]
    """What stays the same of a list for as long as the key does."""


@dataclass(frozen=True, slots=True)
class ChangedKeys:
    """Both methods give the records, and one more for each row that they leave to other objects."""

    listed: ChildList
    read_again: Callable[[], ChildList]
    rows: RowIdentity
    bound: BoundMapping

    def of_object(self, pending: PendingRecord) -> list[PendingRecord]:
        """Where `listed` has the keys of the record's own object."""
        listed, by_key = self.listed, _last_events(self.listed)
        is_retry = pending.message.has_come_back or pending.message.redo_runs
        if by_key and pending.record.key not in by_key and pending.child.removal and is_retry:
            # It is from before its object was restored, and an earlier try may have left values in the row of that.
            pending.merge = replace(pending.merge, survivor=next(iter(by_key)))
        if pending.record.key not in by_key or ordering.is_shut_out(listed.events, pending.order):
            return [pending]
        keys = keys_in(listed)
        merged = [key for key in keys if by_key[key].time <= listed.merged_at]
        change, time = by_key[keys[0]], pending.order.time
        if pending.record.key == keys[0] and all(by_key[key].time < time for key in keys[1:]):
            changed_at = min(time, change.time)  # It may show that the key had changed before.
        else:
            changed_at = change.time
        states = self._states_of(keys[1:])
        pending.key_taken = key_taken(listed, ITS_OWN, pending.record.key or "", pending.order)
        return self._following(pending, _Change(keys, change, changed_at, merged, _outline), states)

    def of_items(self, own: Sequence[PendingRecord], *, removes: bool) -> list[PendingRecord]:
        """Where `listed` has the keys of their parent's items. It `removes` the rows of those that have left."""
        listed, history = self.listed, self.listed.item_keys
        items = {pending: history[item] for pending in own if (item := pending.record.item_id) and history.get(item)}
        if not own or ordering.is_shut_out(listed.events, own[0].order):
            return list(own)
        for pending in (one for one in own if one.record.item_id):
            item, key = pending.record.item_id or "", pending.record.key or ""
            pending.key_taken = key_taken(listed, item, key, pending.order)
            if self.bound.mapping.model.filters:
                pending.may_have_set_its_key = may_have_set_its_key(listed, item, pending.order.time)
            pending.keys_of_item = listed.timelines.get(item, Timeline()).keys
            pending.has_outrun_its_row = history.get(item, ())[:1] != pending.keys_of_item[:1]
        states = self._states_of([key for keys in items.values() for key in keys[1:]])
        moves = Moves(listed.timelines)

        def following(pending: PendingRecord) -> list[PendingRecord]:
            keys, item, last = items[pending], pending.record.item_id or "", listed.events[-1]
            pending.vacated_at = partial(moves.vacated_at, item)
            change = _Change(keys, last, last.time, keys if removes else (), partial(_keys_of_item, item))
            return self._following(pending, change, states)

        return [one for pending in own for one in (following(pending) if pending in items else [pending])]

    def _states_of(self, keys: Sequence[str]) -> dict[str, RowState]:
        return dict(zip(keys, self.rows.states_of(keys), strict=True))

    def _following(
        self, pending: PendingRecord, change: _Change, states: Mapping[str, RowState]
    ) -> list[PendingRecord]:
        keys, outline = change.keys, change.outline
        record, newest, merged_ids = pending.record, keys[0], pending.merge.merged_ids
        by_row = {self.rows.row_of(key): key for key in reversed(keys)}  # An address may be spelt in several ways.
        formers = [key for key in keys[1:] if key in by_row.values()]
        removal = structs.replace(change.event, cells={}, creates=False, deletes=True, parent=record.parent)
        removal = with_owner(removal, record, pending.routed.event, self.bound)
        standings = {
            key: standing_in(as_one_object(states[key], record.parent, merged_ids), removal) for key in formers
        }
        shared = [key for key in formers if standings[key] is Standing.SHARES]
        noted = (states[key].left.get(record.parent or "", 0) for key in formers)
        pending.keys = KeyHistory(
            keys,
            formers,
            removal,
            change.time,
            all(standing is Standing.LEFT for standing in standings.values())
            and all(time <= change.time for time in noted)
            and all(states[key].kept_by != pending.run.id for key in formers),
            shared,
            [key for key in formers if key in change.redundant],
            lambda: outline(self.read_again()) == outline(self.listed),
        )
        pending.merge = replace(pending.merge, survivor=None if newest == record.key else newest)
        # An earlier try may have given it a new row, and left the former to others who have since gone too.
        is_retry = pending.message.has_come_back or any(run.departure for run in pending.message.redo_runs.values())
        owned = [key for key in formers if is_retry and standings[key] is Standing.OWNS]
        leaving = shared + owned if owned and self.rows.state_of(newest).record_id else shared
        records = (Record(key, {}, [], deleted=True, parent=record.parent) for key in leaving if key != record.key)
        left = pending_records_of(pending.routed, self.bound.mapping, records)
        for one in left:
            key, one.child = one.record.key or "", ListRole(removal, lives_on=True, moving_run=pending.run.id)
            if (
                key in shared
                and not record.item_id
                and has_passed_on(states[key], record.parent, change.time, self.bound.mapping.id, key)
            ):
                one.record.problems.append(_ROW_PASSED_ON)
            one.run = structs.replace(one.run, departure=True)
            one.merge = MergeRole(merged_ids=merged_ids)
        return [pending, *left]


def keys_in(listed: ChildList) -> list[str]:
    """The newest first."""
    return [*_last_events(listed)][: MOST_FORMER_KEYS + 1]


def _last_events(listed: ChildList) -> dict[str, Entry]:
    """By key, the newest first."""
    last: dict[str, Entry] = {}
    for entry in reversed(ordering.since_deletion(listed.events)):
        last |= {key: entry for key in entry.cells if key not in last}
    return last


def _outline(listed: ChildList) -> object:
    last = _last_events(listed)
    return [*last][:1], [entry.token for entry in [*last.values()][1:]], listed.merged_into, listed.merged_ids


def _keys_of_item(item_id: str, listed: ChildList) -> object:
    return listed.item_keys.get(item_id)
