"""Keeps rows in step with the list that they were expanded from: which have left it, and what becomes of them."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.model.meaning import Extent
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.pipeline.deliver.child_lists import gaps, item_keys, timelines
from hookmap.pipeline.deliver.child_lists.held_back_items import with_rows_held_back
from hookmap.pipeline.deliver.child_lists.holder_index import HolderIndex
from hookmap.pipeline.deliver.child_lists.parent_deletion import (
    deletion_since,
    is_parents_deletion,
    other_keys_to_tell,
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
from hookmap.store.rows.ledger import NOT_RECORDED, Entry
from hookmap.store.runs import run_id
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MOST_KEPT = 10_000
"""Past this, the rows that left first are forgotten, and so outlive their parent."""
_MAY_BE_THE_HOOKS = Problem(
    "ambiguous_parent",
    "Lists with no item in common have come under the body's id, which may be the hook's own, so they remove no row.",
    "set source.parent to the path of the parent's id, which may be $.id",
    "warning",
)
_KEY_PASSED_ON = Problem(
    "key_changed",
    "A key has passed from one item of the list to another. Rows stay with their keys, so this one's item has another.",
    "if what people typed in this row was about its former item, move it to that item's row",
    "warning",
)


@dataclass(frozen=True, slots=True)
class Departures:
    """The keys that the parent's newest list lacks, as far as this event has to handle them."""

    keys: Sequence[str]
    removal: Entry | None
    """What takes each of them out of its row's ledger. None where their rows are kept."""
    warning: Problem | None
    adds_back: bool
    """Whether an older list may still make a row for one of them."""
    disputed: Mapping[str, Problem] = field(default_factory=dict)
    """A warning for each key whose row is in doubt, as where only one of two tied lists has it."""
    arrived: tuple[int, int] | None = None
    """The event's first arrival as stored with the list. Its rows have to be ordered by the same one."""
    if_written: Collection[str | None] = ()
    """Those of the `keys` whose rows may be another's: the parent was held back there, or came after its deletion."""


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
        self._follows_keys = bound.follows_keys
        self._follows_item_keys = bound.follows_item_keys
        self.holders = HolderIndex(store, self._scope, mapping.id)
        self.removes = False
        """Whether rows go with their items, as `departures` has found."""
        self.listed = ChildList()
        """As `departures` has left it."""

    def departures(
        self, routed: RoutedEvent, parent: str, records: Sequence[Record], *, deleted: bool, is_own: bool = True
    ) -> Departures | None:
        """Stores the event's list, or its deletion of the parent. None where no row is affected.

        An event that is not its own is of an object that it has absorbed since.
        """
        source = self._source
        if source.on_removed == "keep" and not source.delete_on:
            return None
        own = [record.key for record in records if record.key is not None]
        extent = self._mapping.bare.extent(routed.event)
        # A key that could not be read, or that the event's id stands in for, may be any member's.
        sent = [] if deleted else gaps.records_as_sent(self._mapping.bare, routed.event)
        all_keys = {*own, *(record.key for record in sent or () if record.key)}
        prefixes = f"{routed.event.id}:", f"{(routed.event.as_sent or routed.event).id}:"
        stand_ins = any(key.startswith(prefixes) for key in all_keys)
        are_keyed = len(own) == len(gaps.without_gaps(records)) and not stand_ins
        whole = extent in (Extent.WHOLE, Extent.UNKNOWN) and are_keyed
        complete = deleted or (whole and sent is not None)
        if not (own or whole or deleted or routed.event.merged_keys) or (stand_ins and not source.delete_on):
            return None
        event = structs.replace(
            self._order_of(routed),
            token=digest(routed.event.id),
            phase=Phase.DELETED if deleted else routed.order.phase,
            cells={} if deleted else dict.fromkeys(own, True),
            creates=not deleted,
            deletes=complete,
        )
        # A cut list is judged by a whole one, and a source that says when it cuts a list otherwise sends it whole.
        sent_whole = extent in (Extent.WHOLE, Extent.CUT)
        removes = source.on_removed == "delete" or (source.on_removed is None and bool(source.delete_on) and sent_whole)
        follows_keys, follows_items = self._follows_keys(routed.event), self._follows_item_keys(routed.event)
        self.removes, items = removes, self._written_keys(records if follows_items else ())
        own_key = {ITS_OWN: own[0]} if len(own) == 1 and not deleted and follows_keys and is_own else {}
        keys_seen = own_key or _keys_by_item(records if follows_items and not deleted else ()) | items
        is_referred_to = self._mapping.name in self._mappings.referrals
        seen = timelines.Shown(keys_seen, {ITS_OWN, *items}, routed.arrival.is_snapshot, is_referred_to)
        unsure = removes and not deleted and not self._mapping.bare.is_parent_certain(routed.event)

        def with_event(known: ChildList) -> ChildList:
            if known.merged_into:
                return timelines.with_event_before_merge(known, event, seen)
            are_apart = bool(all_keys and known.members and all_keys.isdisjoint(known.members))
            is_mixed = unsure and (known.mixed or are_apart)
            cells = event.cells | dict.fromkeys(gaps.stored_keys_of(sent, known) if sent else (), True)
            counted = structs.replace(event, cells=cells, deletes=complete and not is_mixed)
            *events, counted = self._with_tie_settled(known.events, counted, routed)
            known = structs.replace(known, mixed=is_mixed, events=tuple(events))
            listed = self._with(
                known, counted, items, routed.arrival.connection, is_list=extent is not None, follows_keys=follows_keys
            )
            names_all = counted.deletes and cells.keys() <= set(keys_seen.values())
            if names_all and (follows_items or (deleted and follows_keys)) and not seen.is_from_a_file:
                listed = timelines.with_whole_list(listed, counted)
            return with_rows_held_back(known, timelines.with_event(listed, counted, seen), items)

        listed = self.listed = self.revise(parent, with_event)
        if listed.merged_into:
            return None
        if listed.mixed:
            return Departures((), None, None, adds_back=True, disputed=dict.fromkeys(own, _MAY_BE_THE_HOOKS))
        living = ordering.since_deletion(listed.events)
        if ordering.is_shut_out(listed.events, event):
            return None
        doubts = gaps.doubts_about(listed, event) if whole and not complete and source.on_removed != "keep" else {}
        doubts |= {key: _KEY_PASSED_ON for key, event_id in listed.parted.items() if event_id == routed.event.id}
        if not living[0].deletes:
            return Departures((), None, None, adds_back=True, disputed=doubts) if doubts else None
        retried = [
            run.key
            for run in routed.message.redo_runs.values()
            if run.departure and self._is_own(run.id, run.key, routed)
        ]
        left = [key for key, event_id in listed.left.items() if event_id == routed.event.id]
        followed = {key for item, key in items.items() if item in listed.item_keys}
        present = {*listed.members, *followed}
        keys = [key for key in dict.fromkeys([*own, *left, *retried]) if key and key not in present]
        deletion = deletion_since(listed.events, event)
        if removes or deleted or deletion or not living[0].creates:
            removal = structs.replace(deletion or living[0], cells={}, creates=False, parent=parent)
            others = other_keys_to_tell(listed, deletion, event) if deletion else []
            # Nothing says any longer whether the key of a run that is played again was ever written.
            if_written = {*others, *(retried if deleted and follows_keys else ())} - {*own, *left}
            departures = Departures([*keys, *others], removal, None, adds_back=False, if_written=if_written)
        else:
            unset = source.on_removed is None
            adds_back = not (unset and sent_whole)
            departures = Departures(keys, None, _kept(parent) if unset else None, adds_back)
        stored = next((one for one in listed.events if one.token == event.token), None)
        if stored is None or stored.arrived == NOT_RECORDED or routed.arrival.is_snapshot:
            return replace(departures, disputed=doubts)
        disputed = _disputed(listed.events, stored) if removes else {}
        return replace(departures, disputed=doubts | disputed, arrived=stored.arrived)

    def _with_tie_settled(self, known: Sequence[Entry], event: Entry, routed: RoutedEvent) -> tuple[Entry, ...]:
        """Raises `DeliveryError`."""

        def keys_now() -> set[str | None] | None:
            now, plan = self._source_now and self._source_now.of(routed), self._mapping.bare
            return {one.key for one in plan.map(now)} if now and plan.extent(now) is not Extent.CUT else None

        if not (event.creates and (event.deletes or self._follows_keys(routed.event))):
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

    def merge(self, formers: Sequence[str], survivor: str, time: int) -> bool:
        """Hands the survivor the keys of the objects that it has absorbed. False where none of them has had one."""

        def close(known: ChildList) -> ChildList:
            return structs.replace(timelines.merged_at(known, time), merged_into=known.merged_into or survivor)

        closed = {former: self.revise(former, close) for former in formers}
        return bool(self.revise(survivor, lambda known: absorbing_keys(known, closed, time, self._settings)).members)

    def _order_of(self, routed: RoutedEvent) -> Entry:
        """A list is stored before its runs show it to be a repeat, and may have none."""
        arrival, event, store = routed.arrival, routed.event, self._store
        if not routed.is_dated_by_arrival or arrival.is_snapshot or event.id.startswith(arrival.id):
            return routed.order
        expires = int(store.clock.now() + store.history_seconds)
        first = store.first_times.settle(self._mapping.id, event.id, routed.order.time, expires)
        return routed.order if first == routed.order.time else routed.first_arrived(first)

    def _written_keys(self, records: Sequence[Record]) -> dict[str, str]:
        """Without those that the filters keep from being written, and so from taking their row along."""
        keeps = self._mapping.model.on_filtered == "keep"
        keys = _keys_by_item([one for one in records if not (one.filtered and keeps)])
        counts = Counter(keys.values())
        return {item: key for item, key in keys.items() if counts[key] == 1}

    def _is_own(self, run: str, key: str | None, routed: RoutedEvent) -> bool:
        return run == run_id(self._mapping.id, key, routed.arrival.connection, routed.event.id)

    def _with(
        self,
        known: ChildList,
        event: Entry,
        items: Mapping[str, str],
        connection: str,
        *,
        is_list: bool,
        follows_keys: bool,
    ) -> ChildList:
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
        if fills_up := is_list and event.time < ordering.TIMELESS and bool(events) and not events[-1].deletes:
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
        staying = [] if self.removes or parent_deleted or not self._source.delete_on else [*gone, *event.cells]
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


def _keys_by_item(records: Sequence[Record]) -> dict[str, str]:
    counts = Counter(one.item_id for one in records)
    return {one.item_id: one.key for one in records if one.item_id and one.key and counts[one.item_id] == 1}


def _disputed(events: Sequence[Entry], own: Entry) -> dict[str, Problem]:
    if any(one.confirmed and ordering.at_one_moment(one, own) for one in events):
        return {}
    return {
        key: ties.by_arrival(rival.event_id, ties.EXISTENCE)
        for rival in ordering.rivals(events, own)
        for having, lacking in ((own, rival), (rival, own))
        for key in having.cells
        if lacking.deletes and key not in lacking.cells
    }


def _still_needed(ordered: Sequence[Entry], living: Sequence[Entry]) -> tuple[Entry, ...]:
    """A parent that has been restored keeps its last deletion, for the lists from before that."""
    earlier = ordered[: len(ordered) - len(living)]
    losers = [entry for entry in earlier if ordering.are_tied(entry, living[0])]
    deletions = [] if is_parents_deletion(living[0]) else list(filter(is_parents_deletion, earlier))
    return (*deletions[-1:], *losers[-pruning.MOST_TIED :], *pruning.pruned(living))


def _kept(parent: str) -> Problem:
    return Problem(
        "left_its_list",
        f"This record is no longer in the list of {parent}, and its row was kept.",
        "delete the row by hand, or set source.onRemoved to delete or keep",
        "warning",
    )
