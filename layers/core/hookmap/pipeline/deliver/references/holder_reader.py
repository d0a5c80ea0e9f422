"""Reads who has had the keys of one mapping, and where those objects and their rows are now."""

from collections.abc import Callable, Sequence
from functools import cache

from hookmap.pipeline.deliver.child_lists.child_rows import ChildRows
from hookmap.pipeline.deliver.child_lists.sightings import mark_of, turns_of, written_keys
from hookmap.pipeline.deliver.child_lists.timelines import has_not_ended_by
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.order.former_keys import holders_of
from hookmap.pipeline.deliver.references.tenancy import Holder, Tenancy
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import Meant, Occasion, subject_of
from hookmap.store.rows.child_lists import ITS_OWN, NO_KEY, Timeline
from hookmap.store.rows.key_holders import Holding, ObjectId
from hookmap.store.rows.ledger import RowState
from hookmap.store.store import Store


def next_holder_of(mark: str) -> str:
    """What a run waits for where a key may yet turn out to mean another object. It stands in the place of a key."""
    return f"holder of {mark}"


class HolderReader:
    """It remembers what it reads."""

    def __init__(
        self, store: Store, bound: BoundMapping, mappings: MappingSet, ledger: Callable[[str], RowState] | None = None
    ) -> None:
        self._store = store
        self._bound = bound
        self._mappings = mappings
        self._children = ChildRows(store, bound, mappings)
        self._indexed = cache(self._children.holders.of)
        self._list = cache(store.child_lists.get)
        self._ledger = ledger or cache(RowIdentity(store, bound).state_of)

    def is_placeholder(self, key: str) -> bool:
        return self._indexed(mark_of(key)) is None

    def _holdings(self, mark: str) -> list[Holding]:
        return self._indexed(mark) or []

    def subjects_of(self, mark: str) -> set[str]:
        """Of all that have had the key."""
        return {one.holder.subject for one in self._holdings(mark)}

    def is_plain(self, key: str) -> bool:
        """Whether it means the row and the copy that are under it, whenever it was named."""
        return len(self._holdings(mark_of(key))) < 2

    def tenancy(self, mark: str) -> Tenancy:
        holders = (self._holder(own, mark) for own in dict.fromkeys(one.holder for one in self._holdings(mark)))
        return Tenancy(mark, [one for one in holders if one.sightings])

    def meant(self, key: str, since: int, occasion: Occasion) -> Meant | None:
        """None where that is whatever is under the key."""
        if self.is_plain(key):
            return None
        tenancy = self.tenancy(mark_of(key)).seen_in(test_mode=occasion.test_mode)
        holders = tenancy.meant(since, occasion.time, self._strangers(key))
        row_key = self._row_key(max(holders, key=tenancy.end_for), key) if holders else key
        if deleted := tenancy.deleted_since(since, occasion.time):  # A link follows the record that is made again.
            return Meant("", row_key, deleted, was_there=True)
        if not holders:
            return None
        meant = self._meant_holder(holders, key, row_key, tenancy, since, occasion)
        return meant._replace(came_later=tenancy.comes_after(holders[0], occasion.time))

    def _meant_holder(
        self, holders: Sequence[Holder], key: str, row_key: str, tenancy: Tenancy, since: int, occasion: Occasion
    ) -> Meant:
        first, is_stand_in = self._moved_on(holders[0]), False
        if is_merged := first.survivor and occasion.time >= first.sightings[-1].time:
            first, is_stand_in = self._as_merged(first, occasion.time, mark_of(key))
        last = first.sightings[-1]
        if not (now := _key_now(first, key)):
            was_there = last.mark == NO_KEY and occasion.time < last.time
            is_in_history = was_there and occasion.time < tenancy.end_for(holders[0]) and not self._is_erased(first)
            return Meant("", row_key, (holders[0].id.subject,) if is_in_history else (), was_there=was_there)
        if is_merged and not (first.survivor or is_stand_in):
            return Meant(now, row_key, ())
        sharers = [one for one in (first, *holders[1:]) if _key_now(one, key) == now]
        formers = {key, *(former for one in (holders[0], *sharers) for former in one.keys)} - {now}
        came = max(turns_of(one.sightings)[-1].time for one in sharers) if formers or first.survivor else 0
        gone = tenancy.sharers_deleted_since(since, occasion.time) if not formers else ()
        subjects = (*(one.id.subject for one in sharers), *gone)
        return Meant(now, row_key, subjects, tuple(sorted(formers)), came, is_stand_in=is_stand_in)

    def _as_merged(self, merged: Holder, time: int, mark: str) -> tuple[Holder, bool]:
        """The object that it had become by then. True if that was never seen, so that a primary stands in for it."""
        listed, best = self._list(merged.id.list_name), (merged, True)
        for _ in range(MOST_HOPS):
            if not listed.merged_into or has_not_ended_by(listed, time):
                break
            for parent, is_stand_in in ((listed.primary, True), (listed.merged_into, False)):
                holder = self._holder(self._children.holders.id_of(parent, ITS_OWN), mark) if parent else None
                if holder and holder.sightings and holder.sightings[0].time <= time:
                    best = holder, is_stand_in
            listed = self._list(self._children.list_name_of(listed.merged_into))
        return best

    def _is_erased(self, holder: Holder) -> bool:
        """Under any of its keys. History still has the events that had another."""
        if (erased := self._store.erasures.read()) is None:
            return False
        return any((erased.time_of(one.mark) or 0) * 10**6 > one.time for one in holder.sightings)

    def is_outdated(self, key: str) -> bool:
        """Whether the key's holders or their rows have come or gone since they were read."""
        return HolderReader(self._store, self._bound, self._mappings)._outline(key) != self._outline(key)

    def _outline(self, key: str) -> object:
        if self.is_plain(key):
            return None
        tenancy = self.tenancy(mark_of(key))
        places = [(one.id, _key_now(one, key), self._row_key(one, key)) for one in tenancy.holders]
        return places, [(stay.start, stay.end) for stay in tenancy.stays], bool(self._strangers(key))

    def _strangers(self, key: str) -> list[int]:
        """The times of the row's live events whose objects are not known."""
        known = {one.holder.parent for one in self._holdings(mark_of(key))}
        live = (entry for entry in self._ledger(key).entries if entry.creates and not entry.test_mode)
        return [entry.time for entry in live if subject_of(entry.parent or "") not in known]

    def _moved_on(self, holder: Holder) -> Holder:
        """An item that has left its list may be in another's. Its last key is no longer its own if another has that."""
        for _ in range(MOST_HOPS):
            if holder.sightings[-1].mark != NO_KEY or holder.survivor or not holder.keys:
                break
            tenancy = self.tenancy(mark_of(holder.keys[0]))
            if not (heirs := [one for one in tenancy.holders if tenancy.end_for(one) > tenancy.end_for(holder)]):
                break
            holder = next((one for one in heirs if one.id.item == holder.id.item), holder._replace(keys=()))
        return holder

    def _row_key(self, holder: Holder, named: str) -> str:
        """Its row has a former key until the change is written."""
        holder = self._moved_on(holder)
        owner = subject_of(holder.survivor) if holder.survivor else holder.id.parent
        keys = holder.row_keys if holder.keys else ()

        def is_its_row(key: str) -> bool:
            """The ledger does not tell the items of one list apart."""
            if holder.id.item and key != keys[0] and len(self.subjects_of(mark_of(key))) > 1:
                return False
            return owner in map(subject_of, holders_of(self._ledger(key)))

        return next(filter(is_its_row, keys), keys[0] if keys else _key_now(holder, named) and named)

    def _holder(self, object_id: ObjectId, mark: str) -> Holder:
        listed = self._list(object_id.list_name)
        own = newest = listed.timelines.get(object_id.item, Timeline())
        row_keys, survivor = listed.item_keys.get(object_id.item, ()), None
        for _ in range(MOST_HOPS):
            if not listed.merged_into:
                break
            listed = self._list(self._children.list_name_of(survivor := listed.merged_into))
            newest = listed.timelines.get(object_id.item, newest)
        keys = tuple(dict.fromkeys([*newest.keys, *own.keys])) if _has_its_newest_key(newest) else ()
        test_mode = any(one.test_mode for one in listed.events[-1:])
        is_unwritten = all(one.is_held_back for one in own.sightings if one.mark == mark)
        return Holder(
            object_id, own.sightings, keys, survivor, test_mode, is_unwritten, (*row_keys, *written_keys(newest))
        )


def _key_now(holder: Holder, named: str) -> str:
    return next(iter(holder.keys), named if holder.sightings[-1].mark == mark_of(named) else "")


def _has_its_newest_key(timeline: Timeline) -> bool:
    """Unless that has been erased."""
    newest = next((one.mark for one in reversed(timeline.sightings) if one.mark != NO_KEY), None)
    return bool(timeline.keys) and mark_of(timeline.keys[0]) == newest
