"""Maps one mapping's events to pending records, and drops duplicates and those that are settled."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import NamedTuple

from msgspec import structs

from hookmap.engine.record.carried_members import CarriedMembers
from hookmap.model.event import Event
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.carry_over.copies import MemberHistory, carried_by
from hookmap.pipeline.deliver.carry_over.remap import remapped
from hookmap.pipeline.deliver.carry_over.states import Earlier
from hookmap.pipeline.deliver.changed_match import for_rows_left
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.merge.records import of_the_survivor, with_merge
from hookmap.pipeline.deliver.new_runs import carried_on, held_back_by, new_run, pending_records_of
from hookmap.pipeline.deliver.observe import SchemaObserver
from hookmap.pipeline.deliver.order.ties import by_arrival
from hookmap.pipeline.deliver.reading.completing import explain
from hookmap.pipeline.deliver.references.changed_hands import ChangedHands
from hookmap.pipeline.deliver.references.first_named import occasion_of
from hookmap.pipeline.deliver.references.holder_reader import HolderReader
from hookmap.pipeline.deliver.references.linked_keys import Links, linked_by, links_of, named_by
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.named_keys import NamedKeys, grouped
from hookmap.pipeline.deliver.references.rekeyed import Rekeyed, view_for
from hookmap.pipeline.deliver.references.relink import relink_record
from hookmap.pipeline.deliver.renumbered import Renumbering
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.rows_left import RowsLeft
from hookmap.pipeline.deliver.source_now import SourceNow
from hookmap.pipeline.deliver.units import Meanings, Occasion, PendingRecord, RoutedEvent, Since
from hookmap.pipeline.deliver.unmapped_events import REMAINDER
from hookmap.pipeline.deliver.updates_in_doubt import update_or_hold_back
from hookmap.pipeline.events import CORRECTION, dated_ahead
from hookmap.pipeline.reading.corrections import spare_event_fields
from hookmap.store.runs import Run, run_id
from hookmap.store.store import Store

EARLY_SECONDS = 1.0
"""Clocks differ, so a run that is this close to due counts as due."""


class _Mapped(NamedTuple):
    record: Record
    links: Links
    meanings: Meanings
    since: Since


def _placeholder(*, deleted: bool) -> Record:
    """So that an event that makes no record still has a run that says so."""
    if deleted:
        note = Problem("no_row", "There were no rows to delete.", level="note")
    else:
        note = Problem("no_records", "The record path matches nothing.", level="note")
    return Record(None, {}, [note], filtered=True)


class RecordMapper:
    def __init__(
        self,
        store: Store,
        mapping: LiveMapping,
        mappings: MappingSet,
        lookups: Lookups,
        source_now: SourceNow | None = None,
        *,
        wakes: bool = False,
    ) -> None:
        self._store = store
        self._mapping = mapping
        self._mappings = mappings
        self._lookups = lookups
        self._source_now = source_now
        self._wakes = wakes
        self._members = MemberHistory(store, mapping, mappings, wakes=wakes)
        self._renumbering = Renumbering(store, mapping, mappings)
        self._pinned = mapping.version != mappings.stored[mapping.name].number

    def mapped(self, routed: RoutedEvent, bound: BoundMapping, observer: SchemaObserver) -> list[PendingRecord]:
        """Raises `DeliveryError` where a referenced record cannot be looked for."""
        if routed.relink:
            entries = RowIdentity(self._store, bound).state_of(routed.relink.key or "").entries
            occasion = Occasion(test_mode=any(entry.test_mode for entry in entries))
            references = self._lookups.seen_by(self._mapping, test_mode=occasion.test_mode)
            named = NamedKeys(self._store, bound, self._lookups)
            since, given = named.of_ledger(routed.relink.key or "", entries, occasion)
            rekeyed = Rekeyed(references, self._lookups, occasion, given)
            relink = relink_record(routed, bound, entries, rekeyed)
            relink.record.problems += named.warnings(relink.record, relink.links)
            return [replace(relink, meanings=rekeyed.meanings(linked_by(relink.links)), named_since=since)]
        own = self._records_of(routed, bound)
        for pending in own:
            self._update_or_hold_back(pending, bound)
        in_event = [pending.record for pending in own if not pending.run.departure]
        observer.warn_of_misspelt_paths(self._mapping, routed.event, in_event)
        return own

    def _update_or_hold_back(self, pending: PendingRecord, bound: BoundMapping) -> None:
        update_or_hold_back(self._store, bound, pending)
        if pending.updates and not carried_by(pending, bound):  # Or a late change of key would leave it behind.
            RowsLeft(self._store, bound, self._mappings, pending.routed).let_through(pending)

    def references_for(self, routed: RoutedEvent, given: Meanings) -> Rekeyed:
        newest = self._lookups.seen_by(self._mapping, test_mode=routed.event.test_mode)
        return Rekeyed(newest, self._lookups, occasion_of(routed.order), given, view_for(routed, self._mapping.id))

    def _with_references(self, routed: RoutedEvent, bound: BoundMapping) -> list[_Mapped]:
        def mapped_with(given: Meanings) -> list[_Mapped]:
            references, event = self.references_for(routed, given), routed.event
            records = bound.plan.map(event, references, on_error=problem_or_raise)
            has_links = self._mapping.link_fields and not (bound.plan.deletes(event.type) or bound.traits.own_rows)
            links = links_of(bound, event, references) if records and has_links else ()
            pairs = zip(records, chain(links, repeat({})), strict=False)
            return [_Mapped(record, own, references.meanings(named_by(record, own)), {}) for record, own in pairs]

        mapped = mapped_with({})
        if not bound.plan.references:
            return mapped
        holders = NamedKeys(self._store, bound, self._lookups, wakes=self._wakes)
        since = [holders.of_record(one.record, one.links, routed.order) for one in mapped]
        meanings = [holders.differing(own, routed.order) for own in since]
        for shared, places in grouped([named_by(one.record, one.links) for one in mapped], meanings):
            again = mapped_with(shared)
            for place in (place for place in places if place < len(again)):
                mapped[place] = again[place]
        for one in mapped:
            one.record.problems += holders.warnings(one.record, one.links)
        return [one._replace(since=own) for one, own in zip(mapped, since, strict=True)]

    def _records_of(self, routed: RoutedEvent, bound: BoundMapping) -> list[PendingRecord]:
        event, plan = routed.event, bound.plan
        if ahead := dated_ahead(routed.arrival, event):
            keys = (pending.record.key for pending in self._keys_only(routed))
            return pending_records_of(routed, self._mapping, (Record(key, {}, [ahead], failed=True) for key in keys))
        listens = routed.arrival.backfill or plan.listens(event.type)
        merges = event.merged_keys and not (bound.traits.own_rows or bound.joins_by_match)
        has_survivor = merges and not event.partial  # A cell may depend on properties of both records.
        mapped = self._with_references(routed, bound) if listens or has_survivor else []
        records = [one.record for one in mapped]
        if not listens:
            records = of_the_survivor(records, plan, event, self._mapping.model)
        if CORRECTION in routed.arrival.headers:
            spare_event_fields(records, self._mapping.model)
        if routed.lacking:
            explain(records, routed.lacking)
        deleted = any(record.deleted for record in records)
        parent = next((record.parent for record in records if record.parent), None) if deleted else plan.parent(event)
        kept = (record for record in records if record.key is not None or record.failed or not deleted)
        own = pending_records_of(routed, self._mapping, kept)
        for pending, one in zip(own, mapped, strict=False):
            pending.links, pending.meanings, pending.named_since = one.links, one.meanings, one.since
        if parent is not None:
            rows_left = RowsLeft(self._store, bound, self._mappings, routed, self._source_now)
            own = rows_left.added_to(own, records, parent)
            if not own and rows_left.is_a_repeat():
                return []
            self._wake_namers(rows_left, routed, bound)
        if bound.joins_by_match and len(own) == 1:
            own += for_rows_left(own[0], RowIdentity(self._store, bound), bound)
        if merges:
            own = with_merge(own, routed, self._mapping, plan.merged_keys(event), may_create=bool(listens))
        return own or pending_records_of(routed, self._mapping, [_placeholder(deleted=deleted)])

    def _wake_namers(self, rows_left: RowsLeft, routed: RoutedEvent, bound: BoundMapping) -> None:
        """A late list has no record for an item that it lacks, and a merge none for those that it ends.

        One that has been woken wakes no others in its turn.
        """
        mapping = self._mapping
        if not self._wakes or any(run.replay or run.awaiting_since for run in routed.redo_runs(mapping.id)):
            return
        given_up, merged_away = rows_left.given_up(), rows_left.merged_away()
        if given_up or merged_away:
            holders = HolderReader(self._store, bound, self._mappings)
            changed_hands = ChangedHands(self._store, mapping.id, holders, routed.event.id)
            changed_hands.given_up(given_up, routed.order.time)
            changed_hands.merged(merged_away, routed.order.time)

    def carry_over(self, pending: PendingRecord, bound: BoundMapping, in_batch: Collection[str] = ()) -> None:
        """Raises `DeliveryError`. Call for a record's open runs in order. `in_batch` are their ids."""
        if (members := carried_by(pending, bound)) is None:
            return
        rows_left = RowsLeft(self._store, bound, self._mappings, pending.routed)
        earlier = self._members.add(pending, members, bound, partial(rows_left.keys_of_object, pending), in_batch)
        if earlier and not (pending.record.deleted or pending.routed.event.abridged):
            self._map_whole(pending, earlier, members, bound)
        rows_left.let_through(pending)

    def _map_whole(
        self, pending: PendingRecord, earlier: Earlier, members: CarriedMembers, bound: BoundMapping
    ) -> None:
        whole = self._whole(pending, earlier, members, bound)
        if whole and bound.plan.references:  # A member that was carried over may name a former key.
            holders = NamedKeys(self._store, bound, self._lookups)
            pending.named_since = holders.of_record(whole[0], whole[2], pending.order) | pending.named_since
            if (given := holders.differing(pending.named_since, pending.order)).keys() - pending.meanings.keys():
                pending.meanings = given | pending.meanings
                whole = self._whole(pending, earlier, members, bound)
        if whole:
            pending.record, pending.whole_event, pending.links = whole
            references = self.references_for(pending.routed, pending.meanings)
            pending.meanings = references.meanings(named_by(pending.record, pending.links))
            pending.run = structs.replace(pending.run, held_back_by=held_back_by(pending.record, self._mapping.model))
            self._update_or_hold_back(pending, bound)
        if earlier.rival_id:
            pending.record.problems.append(by_arrival(earlier.rival_id, "what later events leave out"))

    def _whole(
        self, pending: PendingRecord, earlier: Earlier, members: CarriedMembers, bound: BoundMapping
    ) -> tuple[Record, Event, Links] | None:
        references = self.references_for(pending.routed, pending.meanings)
        if (whole := remapped(pending, earlier, members, bound, references)) is None:
            return None
        record, event = whole
        links = links_of(bound, event, references)[0] if self._mapping.link_fields and not bound.traits.own_rows else {}
        return record, event, {name: linked for name, linked in links.items() if name in record.inputs}

    def unmapped(self, routed: RoutedEvent) -> list[PendingRecord]:
        """For when the destination cannot be asked what it holds.

        Records that have left a list or been merged are not among the event's keys, and must not be forgotten.
        """
        if routed.relink:
            return [PendingRecord(routed, Record(routed.relink.key, {}, []), routed.relink)]
        own, message, event = self._keys_only(routed), routed.message, routed.event
        known = {pending.run.id for pending in own}
        others = [run for run in routed.redo_runs(self._mapping.id) if run.id not in known]
        if (
            message.received.receives > 1
            and not message.redo_runs
            and (event.merged_keys or self._mapping.bare.parent(event))
        ):
            others = [self.remainder(routed)]  # An earlier try may have settled the event's own records alone.
        return own + [PendingRecord(routed, Record(run.key, {}, []), run) for run in others]

    def _keys_only(self, routed: RoutedEvent) -> list[PendingRecord]:
        keys = [record.key for record in self._mapping.bare.map(routed.event)] or [None]
        return pending_records_of(routed, self._mapping, (Record(key, {}, []) for key in keys))

    def remainder(self, routed: RoutedEvent) -> Run:
        """Stands for all the records of an event that have no run yet."""
        run = new_run(routed.arrival, routed.event, self._mapping, None, REMAINDER)
        routed.message.seen_runs.add(run.id)
        return carried_on(self._store.runs.get(run.id), run)

    def _stored_runs(self, pending_records: Sequence[PendingRecord]) -> dict[str, Run]:
        """Release 0.1.0 knew some events by another id. A record whose run is stored under that takes it on."""
        former = {
            pending: run_id(self._mapping.id, pending.record.key, pending.run.connection, former_id)
            for pending in pending_records
            if (former_id := pending.routed.event.format1_id)
        }
        stored = self._store.runs.get_many([*(pending.run.id for pending in pending_records), *former.values()])
        for pending, former_run in former.items():
            if former_run in stored and pending.run.id not in stored:
                pending.run = structs.replace(pending.run, id=former_run)
        return stored

    def open_ones(
        self, pending_records: Sequence[PendingRecord], only: Collection[str] | None = None
    ) -> list[PendingRecord]:
        """Without repeats, and without what is settled or not yet due. `only` are the ids of the runs to consider."""
        pending_records = [pending for pending in pending_records if only is None or pending.run.id in only]
        stored = self._stored_runs(pending_records)
        due = self._store.clock.now() + EARLY_SECONDS
        chosen: dict[str, PendingRecord] = {}
        for pending in sorted(self._renumbering.checked(pending_records, stored), key=_first_of_its_repeats):
            pending.message.seen_runs.add(pending.run.id)
            run = stored.get(pending.run.id) or pending.message.redo_runs.get(pending.run.id)
            if run and _is_backfilled_again(run, pending):
                run = structs.replace(run, status="waiting", not_before=0, replay=True, started=pending.run.started)
            elif run and run.status == "replaced" and pending.message.is_replay:  # Its key has come back.
                version = self._mapping.version if self._pinned else None
                run = structs.replace(run, status="waiting", not_before=0, replay=True, replay_version=version)
            asked = run.replay_version if run else None
            mine = asked == self._mapping.version or (asked is None and not self._pinned)
            if mine and (run is None or (run.status == "waiting" and run.not_before <= due)):
                pending.run = carried_on(run, pending.run)
                taker = chosen.setdefault(pending.run.id, pending).message
                if taker.redo_runs and taker is not pending.message:
                    pending.message.leaves_records_to.add(taker)
        return sorted(chosen.values(), key=lambda pending: (pending.routed.order.time, pending.routed.order.arrived))


def _first_of_its_repeats(pending: PendingRecord) -> float:
    """An event counts from its first arrival, and a backfilled record from its last."""
    arrival = pending.routed.arrival
    return -arrival.received if arrival.is_snapshot else arrival.received


def _is_backfilled_again(run: Run, pending: PendingRecord) -> bool:
    """Another file may have been loaded in between, and the one loaded last counts."""
    again = pending.routed.arrival.is_snapshot and pending.run.started > run.started
    return again and run.status in ("delivered", "stale", "filtered", "waiting")
