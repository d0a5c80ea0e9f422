"""An event that is held back changes no key, so one that is taken back gives its object the key that it had before."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import chain

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.pipeline.deliver.changed_keys import keys_in
from hookmap.pipeline.deliver.child_lists.child_rows import ChildRows
from hookmap.pipeline.deliver.child_lists.items_taken_back import (
    changes_its_key,
    has_its_keys_to_itself,
    rows_due_to,
    taken_back,
)
from hookmap.pipeline.deliver.child_lists.sightings import mark_of
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.order import ordering, pruning
from hookmap.pipeline.deliver.order.former_keys import holders_of
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.verdicts.row_history import RowHistory
from hookmap.pipeline.events import order_of, source_of, stored_event, time_of_run
from hookmap.store.rows.child_lists import ChildList
from hookmap.store.rows.ledger import Entry
from hookmap.store.runs import Run, is_run_of
from hookmap.store.serialize import digest
from hookmap.store.store import Store


class KeyChange(Enum):
    """The one that the event has made."""

    NONE = auto()
    UNDONE = auto()
    STAYS = auto()


class EarlierKey:
    """Use once the event has left the ledger. The runs that are then played again move the row."""

    def __init__(
        self,
        store: Store,
        bound: BoundMapping,
        mappings: MappingSet,
        pending: PendingRecord,
        history: RowHistory,
    ) -> None:
        self._store = store
        self._bound = bound
        self._children = ChildRows(store, bound, mappings)
        self._pending = pending
        self._history = history

    def restore(self) -> KeyChange:
        pending, runs = self._pending, self._history.of_its_object()
        if pending.keys is None:
            return KeyChange.NONE
        if item := pending.record.item_id:
            return self._restore_item(item, runs)
        counting = [*self._newest_of(runs), *self._in_ledger()]
        withdrawn = {pending.order.event_id, *self._history.events_taken_back} - {one.event_id for one in counting}
        change = KeyChange.NONE

        def revised(known: ChildList) -> ChildList:
            nonlocal change
            listed = _without(known, withdrawn, counting)
            if (newest := keys_in(listed)[:1]) == keys_in(known)[:1]:
                change = KeyChange.NONE
            else:
                change = KeyChange.UNDONE if self._can_go_back(newest[0], listed.events[-1]) else KeyChange.STAYS
            return known if change is KeyChange.STAYS else listed

        self._children.revise(pending.record.parent or "", revised)
        return change

    def _restore_item(self, item: str, runs: Sequence[Run]) -> KeyChange:
        pending, key, change = self._pending, self._pending.newest_key, KeyChange.NONE
        keys = {run.key for run in runs}.union(*(entry.cells for entry in self._in_ledger()))
        has_other_events = bool(runs) or any(one.creates for one in self._history.state.entries)
        if not pending.may_have_set_its_key:
            return KeyChange.STAYS if keys and key not in keys else KeyChange.NONE

        def revised(known: ChildList) -> ChildList:
            nonlocal change
            if has_its_keys_to_itself(known, item):
                known, change = self._with_item_back(known, item, runs, has_other_events=has_other_events)
            else:
                has_set_it = pending.record.key == key and changes_its_key(known, item, pending.order.time)
                stays = has_set_it or (has_other_events and key not in keys)
                change = KeyChange.STAYS if stays else KeyChange.NONE
            return known

        self._children.revise(pending.record.parent or "", revised)
        return change

    def _with_item_back(
        self, known: ChildList, item: str, runs: Sequence[Run], *, has_other_events: bool
    ) -> tuple[ChildList, KeyChange]:
        listed = taken_back(known, item, self._pending.order.time)
        was, key = (next(iter(one.item_keys.get(item, ())), "") for one in (known, listed))
        due = rows_due_to(listed, item)
        if due == set() and not self._history.state.record_id:
            # Or its older events would make the row again, under the key that is held back.
            others = {other: keys for other, keys in listed.item_keys.items() if other != item}
            return structs.replace(listed, item_keys=others), KeyChange.NONE
        if key == was and (due is None or mark_of(key) in due or not has_other_events):
            return listed, KeyChange.NONE
        last = next((one for one in chain(self._newest_of(runs), self._in_ledger()) if key in one.cells), None)
        if last and was in listed.item_keys.get(item, ())[1:] and self._can_go_back(key, last):
            return listed, KeyChange.UNDONE
        return known, KeyChange.STAYS

    def _can_go_back(self, key: str, last: Entry) -> bool:
        """What another object has done under that key, such as being deleted, would count against this one's events."""
        own, state = self._pending.record.parent, RowIdentity(self._store, self._bound).state_of(key)
        if own in holders_of(state):  # Its row has not left.
            return True
        is_in_history = last.arrived[0] > (self._store.clock.now() - self._store.history_seconds) * 10**6
        can_move = is_in_history or not self._history.state.record_id
        deletions = (one for one in state.entries if one.deletes)
        is_restored = all(one.phase == Phase.DELETED and one.time < last.time for one in deletions)
        return can_move and is_restored and all(one.parent == own for one in state.entries)

    def _newest_of(self, runs: Sequence[Run]) -> Iterator[Entry]:
        connections, newest = self._bound.mapping.connections, max(map(time_of_run, runs), default=0)
        for run in (run for run in runs if time_of_run(run) == newest):
            if run.key and (stored := stored_event(self._store, run, connections)):
                yield _listing(order_of(*stored, source_of(stored[0], connections)), run.key)

    def _in_ledger(self) -> Iterator[Entry]:
        mapping_id, keys = self._bound.mapping.id, self._pending.own_keys
        own = (
            one for one in self._history.state.entries if one.parent == self._pending.record.parent and not one.deletes
        )
        return (_listing(one, key) for one in own for key in keys if is_run_of(one.token, mapping_id, key))


def _listing(order: Entry, key: str) -> Entry:
    entry = Entry(digest(order.event_id), order.time, order.phase, order.event_id, {key: True})
    return structs.replace(
        entry, succession=order.succession, stage=order.stage, arrived=order.arrived, test_mode=order.test_mode
    )


def _without(listed: ChildList, withdrawn: set[str], counting: Sequence[Entry]) -> ChildList:
    """A key that only those events had becomes the oldest, as the row has to be found under it."""
    keys, first = keys_in(listed), next(iter(ordering.since_deletion(listed.events)), None)
    if first is None or not keys:
        return listed
    # One whose key was pruned away goes too, or it would not get that back when it is played again.
    events = [one for one in listed.events if one.deletes or (one.cells and one.event_id not in {"", *withdrawn})]
    for entry in counting:
        events = events if ordering.is_shut_out(events, entry) else ordering.joined(events, entry, corrects=True)
    start, had = first.time + 1 if first.deletes else 0, {key for one in events for key in one.cells}
    for place, key in enumerate(key for key in reversed(keys) if key not in had):
        former = Entry(digest(key), start + place, Phase.UPDATED, "", {key: True}, test_mode=first.test_mode)
        events = ordering.joined(events, former, corrects=False)
    return structs.replace(listed, events=pruning.pruned(events))
