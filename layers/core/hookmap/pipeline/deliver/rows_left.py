"""Adds the records for rows that an event leaves behind: an item has left its list, or an object has another key."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs

from hookmap.model.record import Record
from hookmap.pipeline.deliver.carry_over.copies import carried_by
from hookmap.pipeline.deliver.changed_keys import MOST_FORMER_KEYS, ChangedKeys, keys_in
from hookmap.pipeline.deliver.child_lists.child_rows import ChildRows
from hookmap.pipeline.deliver.child_lists.late_lists import has_written_before
from hookmap.pipeline.deliver.child_lists.parent_deletion import deletion_since
from hookmap.pipeline.deliver.child_lists.records import with_departures
from hookmap.pipeline.deliver.child_lists.timelines import has_not_ended_by, key_taken, keys_given_up, with_held_back
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.merge.records import stand_in_for_survivor
from hookmap.pipeline.deliver.order.former_keys import holders_of
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.source_now import SourceNow
from hookmap.pipeline.deliver.units import MarkedKey, PendingRecord, RoutedEvent
from hookmap.store.rows.child_lists import ITS_OWN, ChildList, Timeline
from hookmap.store.store import Store


class RowsLeft:
    def __init__(
        self,
        store: Store,
        bound: BoundMapping,
        mappings: MappingSet,
        routed: RoutedEvent,
        source_now: SourceNow | None = None,
    ) -> None:
        self._bound = bound
        self._routed = routed
        self._is_referred_to = bound.mapping.name in mappings.referrals
        self._children = ChildRows(store, bound, mappings, source_now)
        self._rows = RowIdentity(store, bound)

    def added_to(self, own: list[PendingRecord], records: Sequence[Record], parent: str) -> list[PendingRecord]:
        """`own` are the event's `records`, without a deletion that names only `parent`."""
        bound, event = self._bound, self._routed.event
        if bound.follows_keys(event):
            return self._with_unwritten_noted(self._of_object(own, records, parent))
        if bound.plan.is_own_parent(event) and not bound.mapping.model.source.delete_on:
            return own
        listed = self._with_departures(own, records, parent)
        self._with_other_ids(listed, parent)
        if not bound.follows_item_keys(event):
            return listed
        return self._changed_keys(parent).of_items(listed, removes=self._children.removes)

    def is_a_repeat(self) -> bool:
        """Ask after `added_to`. Of a deletion whose keys have been forgotten."""
        return self._children.listed.emptied_by == self._routed.event.id and not self._routed.message.redo_runs

    def given_up(self) -> list[MarkedKey]:
        """Ask after `added_to`. The keys that others may name, of the items that the list is the first to lack."""
        may_be_named = self._is_referred_to and self._bound.follows_item_keys(self._routed.event)
        return list(keys_given_up(self._children.listed, self._routed.order.time)) if may_be_named else []

    def merged_away(self) -> list[str]:
        """Ask after `added_to`. The keys that others may name, of the objects that the event merges into another."""
        event = self._routed.event
        if not (event.merged_keys and self._is_referred_to and self._bound.follows_keys(event)):
            return []
        lists = map(self._children.list_of, self._bound.plan.merged_ids(event))
        keys = (key for one in lists for key in (*keys_in(one), *one.timelines.get(ITS_OWN, Timeline()).keys))
        return list(dict.fromkeys(keys))

    def _with_unwritten_noted(self, own: list[PendingRecord]) -> list[PendingRecord]:
        """An object that the filters hold back still has its key, which so no longer means one who has left it."""
        routed = self._routed
        for pending in own if self._is_referred_to and not routed.event.test_mode else ():
            key, parent = pending.record.key, pending.record.parent
            if key and parent and not (pending.keys or pending.run.departure or pending.record.deleted):
                if self._bound.mapping.model.source.delete_on:
                    self._with_key_noted(pending)
                held_back = partial(with_held_back, event=routed.order, key=key, from_file=routed.arrival.is_snapshot)
                pending.key_taken = key_taken(self._children.revise(parent, held_back), ITS_OWN, key, routed.order)
        return own

    def _of_object(self, own: list[PendingRecord], records: Sequence[Record], parent: str) -> list[PendingRecord]:
        plan, event = self._bound.plan, self._routed.event
        is_held_back = self._bound.mapping.model.on_filtered == "keep" and all(record.filtered for record in records)
        if event.merged_keys and len(keys := plan.merged_keys(event)) < 2:
            last, had_keys = self._children.merge(plan.merged_ids(event), parent, self._routed.order.time)
            keys = keys if last == parent else keys_in(self._children.list_of(last))
            if had_keys and keys and (is_held_back or not any(record.key for record in records)):
                survivor = stand_in_for_survivor(self._routed, self._bound.mapping, keys[0], last)
                return [*own, *self._following([survivor], [survivor.record], last, is_own=last == parent)]
        if any(map(self._awaits_members, own)):
            is_held_back = not self._children.has_event(parent, self._routed)
        elif is_held_back and own and self._is_referred_to and self._bound.mapping.model.source.delete_on:
            # Or lookups would read it, though it has been deleted.
            is_held_back = not deletion_since(self._children.list_of(parent).events, own[0].order)
        return own if is_held_back else self._following(own, records, parent)

    def _awaits_members(self, pending: PendingRecord) -> bool:
        """An event that is held back changes no key, and only its carried members may show whether it is."""
        carried = self._bound.mapping.model.on_filtered == "keep" and carried_by(pending, self._bound)
        return bool(carried and not pending.record.deleted and not carried.settles_filters(pending.record.data))

    def keys_of_object(self, pending: PendingRecord) -> list[str]:
        """Under which its members may be stored, the one that they belong under first. Empty if it has been deleted."""
        record = pending.record
        if record.deleted or not (record.parent and self._bound.follows_keys(self._routed.event)):
            return [pending.newest_key]
        listed = self._with_key_noted(pending)
        if pending.child.removal:
            return [*keys_in(listed), *listed.unwritten_keys] or [pending.newest_key]
        return [] if deletion_since(listed.events, pending.order) else [*keys_in(listed), *listed.unwritten_keys]

    def _with_key_noted(self, pending: PendingRecord) -> ChildList:
        """So that its object's other events, and its deletion, find what is stored under a key that has no row."""

        def with_key(known: ChildList) -> ChildList:
            keys = known.unwritten_keys
            if pending.newest_key in (*keys_in(known), *keys) or deletion_since(known.events, pending.order):
                return known
            first, others = keys[:1], (*keys[1:], pending.newest_key)  # The members stay under the first.
            return structs.replace(known, unwritten_keys=(*first, *others[-MOST_FORMER_KEYS:]))

        return self._children.revise(pending.record.parent or "", with_key)

    def let_through(self, pending: PendingRecord) -> None:
        """Call once it has its members. Where it leaves a row to others, the writer has it mapped again."""
        record = pending.record
        is_done = (record.filtered and not pending.updates) or record.deleted or pending.keys or pending.child.removal
        if record.parent and self._bound.follows_keys(self._routed.event) and not is_done:
            self._following([pending], [record], record.parent)
            pending.keys = pending.keys and replace(pending.keys, shared=())

    def lead_to_its_row(self, pending: PendingRecord) -> bool:
        """For a record that is held back now, and may have passed before. True if its row may have a key of its own."""
        record, children = pending.record, self._children
        if not (record.parent and self._bound.follows_keys(self._routed.event)):
            return False
        record.parent = children.survivor_of(record.parent)
        children.listed = children.list_of(record.parent)
        self._with_other_ids([pending], record.parent)
        self._changed_keys(record.parent).of_object(pending)
        # It cannot take its object out of a row that others share. The event that has changed the key does that.
        if (keys := pending.keys) and keys.shared:
            has_moved = record.parent in holders_of(self._rows.state_of(pending.newest_key))
            formers = [key for key in keys.formers if has_moved and key not in keys.shared]
            pending.keys = replace(keys, formers=formers, shared=())
            pending.merge = pending.merge if has_moved else replace(pending.merge, survivor=keys.shared[0])
        is_listed = any(one.event_id == pending.order.event_id for one in children.listed.events)
        return keys is not None and (is_listed or not keys.has_left)

    def _following(
        self, own: list[PendingRecord], records: Sequence[Record], parent: str, *, is_own: bool = True
    ) -> list[PendingRecord]:
        """Unless the event `is_own`, it is from before the object took part in a merge, and shows no key of that."""
        deleted = any(record.deleted for record in records)
        listed = self._with_departures(own, records, parent, is_own=is_own)
        former_id, former, order = parent, self._children.listed, self._routed.order
        is_late = bool(former.merged_into) and has_not_ended_by(former, order.time)
        for _ in range(0 if deleted else MOST_HOPS):  # A former record's deletion is not the survivor's.
            if not (survivor := self._children.listed.merged_into):
                break
            for record in records:
                record.parent = parent = survivor
            listed = self._with_departures(own, records, parent, is_own=not is_late)
        self._with_other_ids(listed, parent)
        if deleted or len(listed) != 1:
            return listed
        following = self._changed_keys(parent).of_object(pending := listed[0])
        if is_late:
            pending.merge = replace(pending.merge, former_id=former_id)
            pending.key_taken = key_taken(former, ITS_OWN, pending.record.key or "", order)
        return following

    def _with_departures(
        self, own: list[PendingRecord], records: Sequence[Record], parent: str, *, is_own: bool = True
    ) -> list[PendingRecord]:
        departures = self._children.departures(self._routed, parent, records, is_own=is_own)
        if departures is None:
            return own
        if removals := departures.late.removals:  # A row that was never written from the list is not its to remove.
            in_event, states = {record.key for record in records}, self._rows.states_of(list(removals))
            due = {
                key: removal
                for (key, removal), state in zip(removals.items(), states, strict=True)
                if key in in_event or has_written_before(state, removal)
            }
            departures = replace(departures, late=departures.late._replace(removals=due))
        return with_departures(own, self._routed, self._bound.mapping, departures, parent)

    def _with_other_ids(self, own: Sequence[PendingRecord], parent: str) -> None:
        others = (*self._children.listed.merged_ids, self._bound.plan.default_id(self._routed.event))
        for pending in own:
            pending.merge = replace(pending.merge, merged_ids=[one for one in others if one and one != parent])

    def _changed_keys(self, parent: str) -> ChangedKeys:
        read_again = partial(self._children.list_of, parent)
        return ChangedKeys(self._children.listed, read_again, self._rows, self._bound)
