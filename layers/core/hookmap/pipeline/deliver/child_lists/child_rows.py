"""Keeps each parent's stored list in step with its events."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.model.meaning import Extent
from hookmap.model.record import Record
from hookmap.pipeline.deliver.child_lists import absences, gaps, item_keys, timelines
from hookmap.pipeline.deliver.child_lists.departures import Departures, departures_of
from hookmap.pipeline.deliver.child_lists.held_back_items import with_rows_held_back
from hookmap.pipeline.deliver.child_lists.holder_index import HolderIndex
from hookmap.pipeline.deliver.child_lists.listing import Listing, listing_of
from hookmap.pipeline.deliver.child_lists.parent_deletion import (
    is_parents_deletion,
    with_keys_taken_back_after,
)
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS, absorbing_keys
from hookmap.pipeline.deliver.order import ordering, pruning, ties
from hookmap.pipeline.deliver.order.old_entries import without_future_times
from hookmap.pipeline.deliver.source_now import SourceNow
from hookmap.pipeline.deliver.units import RoutedEvent
from hookmap.store.rows.child_lists import ITS_OWN, ChildList, list_name
from hookmap.store.rows.ledger import Entry
from hookmap.store.runs import run_id
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MOST_KEPT = 10_000
"""Past this, the rows that left first are forgotten, and so outlive their parent."""


class ChildRows:
    def __init__(
        self, store: Store, bound: BoundMapping, mappings: MappingSet, source_now: SourceNow | None = None
    ) -> None:
        self._source_now = source_now
        self._store = store
        self._mapping = mapping = bound.mapping
        self._source = source = mapping.model.source
        named_id = f" {source.id}" if source.id and not mapping.record_search.path.many else ""
        self._scope = f"{bound.scope} {source.connection}{named_id}"
        self._settings = digest(source.record, source.key and source.key.model_dump(exclude_unset=True))
        self._mappings = mappings
        self._bound = bound
        self.holders = HolderIndex(store, self._scope, mapping.id)
        self.removes = False
        """Whether rows go with their items, as `departures` has found."""
        self.listed = ChildList()
        """As `departures` has left it."""

    def departures(
        self, routed: RoutedEvent, parent: str, records: Sequence[Record], *, is_own: bool = True
    ) -> Departures | None:
        """Stores the event's list, or its deletion of the parent. None where no row is affected."""
        if (listing := listing_of(self._bound, routed.event, records, is_own=is_own)) is None:
            return None
        deleted = listing.is_deletion
        event = structs.replace(
            self._order_of(routed),
            token=digest(routed.event.id),
            phase=Phase.DELETED if deleted else routed.order.phase,
            cells={} if deleted else dict.fromkeys(listing.keys, True),
            creates=not deleted,
            deletes=listing.is_complete,
        )
        self.removes = listing.removes
        self.listed = self.revise(parent, partial(self._with_listing, listing, event, routed))
        return departures_of(self.listed, listing, event, parent, routed, self._mapping)

    def _with_listing(self, listing: Listing, event: Entry, routed: RoutedEvent, known: ChildList) -> ChildList:
        is_referred_to = self._mapping.name in self._mappings.referrals
        seen = timelines.Shown(listing.keys_seen, {ITS_OWN, *listing.items}, routed.arrival.is_snapshot, is_referred_to)
        if known.merged_into:
            return timelines.with_event_before_merge(known, event, seen)
        are_apart = bool(listing.keys_sent and known.members and listing.keys_sent.isdisjoint(known.members))
        may_be_mixed = listing.removes and not listing.is_deletion and (known.mixed or are_apart)
        is_mixed = may_be_mixed and not self._mapping.bare.is_parent_certain(routed.event)
        cells = event.cells | dict.fromkeys(gaps.stored_keys_of(listing.sent, known) if listing.sent else (), True)
        event = structs.replace(event, cells=cells, deletes=listing.is_complete and not is_mixed)
        *events, event = self._with_tie_settled(known.events, event, routed)
        known = structs.replace(known, mixed=is_mixed, events=tuple(events))
        listed = self._with(known, event, listing, routed.arrival.connection)
        names_all = event.deletes and cells.keys() <= set(listing.keys_seen.values()) and not seen.is_from_a_file
        if names_all and (listing.follows_items or (listing.is_deletion and listing.follows_keys)):
            listed = timelines.with_whole_list(listed, event)
        listed = with_rows_held_back(known, timelines.with_event(listed, event, seen), listing.items)
        return absences.with_event(known, listed, event, listing.held_back)

    def _with_tie_settled(self, known: Sequence[Entry], event: Entry, routed: RoutedEvent) -> tuple[Entry, ...]:
        """Raises `DeliveryError`."""

        def keys_now() -> set[str | None] | None:
            now, plan = self._source_now and self._source_now.of(routed), self._mapping.bare
            return {one.key for one in plan.map(now)} if now and plan.extent(now) is not Extent.CUT else None

        if not (event.creates and (event.deletes or self._bound.follows_keys(routed.event))):
            return (*known, event)
        return ties.settled_by_source(known, event, lambda one: set(one.cells), keys_now)

    def revise(self, parent: str, change: Callable[[ChildList], ChildList]) -> ChildList:
        def indexed(known: ChildList) -> ChildList:
            self.holders.update(parent, known, listed := change(known))
            return timelines.without_deleted_keys(listed)

        return self._store.child_lists.revise(self._scope, self._mapping.id, parent, indexed)

    def has_event(self, parent: str, routed: RoutedEvent) -> bool:
        """Or a deletion that outdates it."""
        token, time = digest(routed.event.id), routed.order.time
        return any(one.token == token or (one.deletes and one.time >= time) for one in self.list_of(parent).events)

    def list_name_of(self, parent: str) -> str:
        return list_name(self._scope, self._mapping.id, parent)

    def list_of(self, parent: str) -> ChildList:
        return self._store.child_lists.revise(self._scope, self._mapping.id, parent, lambda same: same, save=False)

    def survivor_of(self, parent: str) -> str:
        """The object that it has become through any number of merges, which may be itself."""
        for _ in range(MOST_HOPS):
            if not (survivor := self.list_of(parent).merged_into):
                break
            parent = survivor
        return parent

    def merge(self, formers: Sequence[str], survivor: str, time: int) -> tuple[str, bool]:
        """Hands the formers' keys to what their survivor has become. Gives that, and whether it has any keys now."""

        def close(known: ChildList) -> ChildList:
            ended = timelines.merged_at(known, time)
            return ended if known.merged_into else structs.replace(ended, merged_into=survivor, primary=formers[0])

        closed = {former: self.revise(former, close) for former in formers}
        last = self.survivor_of(survivor)  # A later merge may have come first.
        return last, bool(self.revise(last, lambda known: absorbing_keys(known, closed, time, self._settings)).members)

    def _order_of(self, routed: RoutedEvent) -> Entry:
        """A list is stored before its runs show it to be a repeat, and may have none."""
        arrival, event, store = routed.arrival, routed.event, self._store
        if not routed.is_dated_by_arrival or arrival.is_snapshot or event.id.startswith(arrival.id):
            return routed.order
        expires = int(store.clock.now() + store.history_seconds)
        first = store.first_times.settle(self._mapping.id, event.id, routed.order.time, expires)
        return routed.order if first == routed.order.time else routed.first_arrived(first)

    def _with(self, known: ChildList, event: Entry, listing: Listing, connection: str) -> ChildList:
        items, follows_keys = listing.items, listing.follows_keys
        members, kept, events = (
            known.members,
            known.kept,
            without_future_times(known.events, event, self._store.clock.now()),
        )
        if known.settings != self._settings and (known.settings or self._shares_table()):
            # Their keys were made in another way, so this list cannot say whether they are still in it.
            members, kept, events = (), (*kept, *members), tuple(one for one in events if not one.creates)
            known = structs.replace(known, item_keys={})
        if ordering.is_shut_out(events, event):
            return known
        if (
            fills_up := listing.extent is not None
            and event.time < ordering.TIMELESS
            and bool(events)
            and not events[-1].deletes
        ):
            # The newest list was cut, and this backfill may bring the rest, so no older whole list counts against it.
            event = structs.replace(events[-1], token=event.token, event_id=event.event_id, cells=event.cells)
        if not event.test_mode and any(one.test_mode for one in events):  # Live mode takes over.
            known = structs.replace(known, timelines={}, whole_at=())
        if follows_keys and is_parents_deletion(event):
            events = with_keys_taken_back_after(event, events)
        was_cut = any(one.token == event.token and not one.deletes for one in events)
        ordered = ordering.with_event(events, event, corrects=was_cut and event.deletes)  # It has been completed since.
        living = ordering.since_deletion(ordered)
        present, parent_deleted = ordering.cells_of(living), is_parents_deletion(living[0])
        is_newest = living[-1].token == event.token and not fills_up
        history = item_keys.with_list(known.item_keys, items, event.cells, present, is_newest=is_newest)
        # A former key's row goes with its item, which may leave before the row has taken the new one.
        alive, had = {*present, *item_keys.former_keys(history)}, item_keys.former_keys(known.item_keys)
        gone = [key for key in (*members, *sorted(had), *(kept if parent_deleted else ())) if key not in alive]
        staying = [] if listing.removes or parent_deleted or not self._source.delete_on else [*gone, *event.cells]
        if not (known.settings or parent_deleted):  # Release 0.1.0 did not date its members, so this list may be older.
            staying += gone
        kept = tuple(key for key in dict.fromkeys([*(() if parent_deleted else kept), *staying]) if key not in present)
        left = {key: by for key, by in known.left.items() if key not in present}
        left = self._unsettled(left, connection, event.event_id) | dict.fromkeys(gone, event.event_id)
        parted = dict.fromkeys(item_keys.passed_on(known.item_keys, items) if is_newest else (), event.event_id)
        known = structs.replace(known, parted=self._unsettled(known.parted, connection) | parted)
        events, members, kept = _still_needed(ordered, living), tuple(present), kept[-MOST_KEPT:]
        # Events from after a deletion may have been held back, and have left their members under the keys before it.
        unwritten = dict.fromkeys([*(gone[::-1] if follows_keys else ()), *known.unwritten_keys])
        known = structs.replace(known, unwritten_keys=tuple(key for key in unwritten if key not in present))
        return structs.replace(
            known, events=events, members=members, kept=kept, left=left, item_keys=history, settings=self._settings
        )

    def _unsettled(self, causes: Mapping[str, str], connection: str, event_id: str = "") -> dict[str, str]:
        """Those of the keys, each with its event's id, that a retry still has to find. `event_id` is under way."""
        ids = {key: run_id(self._mapping.id, key, connection, by) for key, by in causes.items() if by != event_id}
        settled = self._store.runs.settled(ids.values())
        return {key: by for key, by in causes.items() if ids.get(key) not in settled}

    def _shares_table(self) -> bool:
        return any(
            other.id != self._mapping.id
            and other.model.source.connection == self._source.connection
            and other.model.source.record != self._source.record
            and other.schema_key[1] == self._mapping.schema_key[1]
            for other in self._mappings.readable(one.name for one in self._mappings.using(self._source.connection))
        )


def _still_needed(ordered: Sequence[Entry], living: Sequence[Entry]) -> tuple[Entry, ...]:
    """A parent that has been restored keeps its last deletion, for the lists from before that."""
    earlier = ordered[: len(ordered) - len(living)]
    losers = [entry for entry in earlier if ordering.are_tied(entry, living[0])]
    deletions = [] if is_parents_deletion(living[0]) else list(filter(is_parents_deletion, earlier))
    return (*deletions[-1:], *losers[-pruning.MOST_TIED :], *pruning.pruned(living))
