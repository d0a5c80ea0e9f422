"""Reads who has had the keys of one mapping, and where those objects and their rows are now."""

from collections.abc import Callable
from functools import cache

from hookmap.pipeline.deliver.child_lists.departures import ChildRows
from hookmap.pipeline.deliver.child_lists.timelines import mark_of
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.order.former_keys import holders_of
from hookmap.pipeline.deliver.references.tenancy import Holder, Tenancy
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import Meant, holder_id_of
from hookmap.store.rows.child_lists import NO_KEY, Timeline
from hookmap.store.rows.key_holders import ObjectId
from hookmap.store.rows.ledger import RowState
from hookmap.store.store import Store

MOST_HOLDERS = 20
"""A key that more have had is a placeholder, such as none@example.com, and means its row."""


def next_holder_of(key: str) -> str:
    """What a run waits for where the key may yet turn out to mean another object. It stands in the place of a key."""
    return f"holder of {mark_of(key)}"


class HolderReader:
    """It remembers what it reads."""

    def __init__(
        self, store: Store, bound: BoundMapping, mappings: MappingSet, ledger: Callable[[str], RowState] | None = None
    ) -> None:
        self._store = store
        self._bound = bound
        self._mappings = mappings
        self._list_of = cache(ChildRows(store, bound, mappings).list_of)
        self._ledger = ledger or cache(RowIdentity(store, bound).state_of)
        self._tenancies: dict[str, Tenancy] = {}

    def tenancy(self, key: str) -> Tenancy:
        if (mark := mark_of(key)) not in self._tenancies:
            ids = self._store.key_holders.of(self._bound.mapping.id, mark, MOST_HOLDERS + 1)
            holders = map(self._holder, ids if len(ids) <= MOST_HOLDERS else ())
            self._tenancies[mark] = Tenancy(mark, [one for one in holders if one])
        return self._tenancies[mark]

    def is_plain(self, key: str) -> bool:
        """Whether it means the row and the copy that are under it, whenever it was named."""
        tenancy = self.tenancy(key)
        is_respelt = any(one.keys and one.keys[0] != key for one in tenancy.holders)
        return len(tenancy.holders) < 2 and not (tenancy.has_been_left or is_respelt)

    def meant(self, key: str, since: int, time: int) -> Meant | None:
        """None where that is whatever is under the key."""
        if self.is_plain(key):
            return None
        tenancy = self.tenancy(key)
        if not (holders := tenancy.meant(since, time, self._strangers(key))):
            return None
        first, last_to_leave = holders[0], max(holders, key=tenancy.end_for)
        ids = tuple(holder_id_of(*one.id) for one in holders if _key_now(one, key) == _key_now(first, key))
        return Meant(_key_now(first, key), self._row_key(last_to_leave, key), () if first.survivor else ids)

    def is_outdated(self, key: str) -> bool:
        """Whether the key's holders or their rows have come or gone since they were read."""
        fresh = HolderReader(self._store, self._bound, self._mappings)
        return mark_of(key) in self._tenancies and fresh._outline(key) != self._outline(key)

    def _outline(self, key: str) -> object:
        if self.is_plain(key):
            return None
        tenancy = self.tenancy(key)
        places = [(one.id, _key_now(one, key), self._row_key(one, key)) for one in tenancy.holders]
        return places, [(stay.start, stay.end) for stay in tenancy.stays], self._strangers(key)[:1]

    def _strangers(self, key: str) -> list[int]:
        """The times of the row's live events that are of none of the key's known holders."""
        known = {one.id.parent for one in self.tenancy(key).holders}
        live = (entry for entry in self._ledger(key).entries if entry.creates and not entry.test_mode)
        return [entry.time for entry in live if entry.parent not in known]

    def _row_key(self, holder: Holder, named: str) -> str:
        """Its row has a former key until the change is written."""
        owner = holder.survivor or holder.id.parent
        return next((key for key in holder.keys if owner in holders_of(self._ledger(key))), _key_now(holder, named))

    def _holder(self, object_id: ObjectId) -> Holder | None:
        listed = self._list_of(object_id.parent)
        if (own := listed.timelines.get(object_id.item)) is None:
            return None
        keys, survivor = _keys_of(own), None
        for _ in range(MOST_HOPS):
            if not listed.merged_into:
                break
            listed = self._list_of(survivor := listed.merged_into)
            keys = _keys_of(timeline) if (timeline := listed.timelines.get(object_id.item)) else keys
        return Holder(object_id, own.sightings, keys, survivor, any(one.test_mode for one in listed.events[-1:]))


def _key_now(holder: Holder, named: str) -> str:
    return next(iter(holder.keys), named if holder.sightings[-1].mark == mark_of(named) else "")


def _keys_of(timeline: Timeline) -> tuple[str, ...]:
    """None once the newest has been erased."""
    newest = next((one.mark for one in reversed(timeline.sightings) if one.mark != NO_KEY), None)
    return timeline.keys if timeline.keys and mark_of(timeline.keys[0]) == newest else ()
