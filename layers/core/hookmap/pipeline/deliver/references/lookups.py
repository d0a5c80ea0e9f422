"""Finds the records that `foreignKey` and `lookupField` refer to."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from hookmap.api.limits import RateLimiter
from hookmap.api.outcome import DeliveryError
from hookmap.api.statuses import RefusedError
from hookmap.destinations.base import Probe
from hookmap.engine.plan import Plan
from hookmap.model import jsontext
from hookmap.model.event import Event, Phase
from hookmap.model.problem import ProblemError
from hookmap.model.record import Record
from hookmap.model.references import AWAITED_CODES, DELETED, References, SourceData, Unavailable
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.child_lists.sightings import mark_of
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.live_mappings import LiveMappings, MappingSet
from hookmap.pipeline.deliver.order.ordering import TIMELESS, since_deletion
from hookmap.pipeline.deliver.references.copy_history import RunsListed
from hookmap.pipeline.deliver.references.copy_views import NEWEST, View
from hookmap.pipeline.deliver.references.deleted_records import Absence
from hookmap.pipeline.deliver.references.holder_reader import HolderReader, next_holder_of
from hookmap.pipeline.deliver.references.late_changes import CopiesRead, Versions
from hookmap.pipeline.deliver.references.linked_keys import AskedRows, Wanted
from hookmap.pipeline.deliver.references.merged_data import read_as_merged
from hookmap.pipeline.deliver.references.source_data import LastTimes, SourceRecords
from hookmap.pipeline.deliver.references.unsent_changes import UnsentChanges
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import Meanings, Meant, Occasion
from hookmap.pipeline.reading.connect import reader_if_any
from hookmap.readers.base import Reader
from hookmap.sources import source_for
from hookmap.sources.kit.sample import sample_events
from hookmap.store.rows.ledger import Entry, RowState
from hookmap.store.store import Store


class _WithoutTestRecords:
    """To a live event, a record that only its connection's test mode has is one that has not arrived."""

    def __init__(self, lookups: "Lookups", reader: LiveMapping) -> None:
        self._lookups = lookups
        self._reader = reader

    def row_id(self, mapping: str, key: str) -> str | Unavailable | None:
        found = self._lookups.row_id(mapping, key)
        return None if self._lookups.is_test_record(Wanted(mapping, key), self._reader) else found

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        found = self._lookups.source_data(mapping, key)
        return None if self._lookups.is_test_record(Wanted(mapping, key), self._reader) else found


class Lookups:
    """The engine's `References`. It remembers what it finds, so it serves for one batch."""

    def __init__(
        self,
        store: Store,
        live_mappings: LiveMappings,
        mappings: MappingSet,
        revision: int,
        limiter: RateLimiter,
        *,
        share: bool = True,
        reader: LiveMapping | None = None,
        asks_for_history: bool = True,
    ) -> None:
        """Without the `reader`, as for a draft, any path may be asked for, so whole records are read from history."""
        self._reader = reader
        self._store = store
        self._live_mappings = live_mappings
        self._mappings = mappings
        self._revision = revision
        self._limiter = limiter
        self._share = share
        self._ids: dict[Wanted, str | Unavailable | None] = {}
        self._data: dict[Wanted, SourceData | Unavailable | None] = {}
        self._viewed: dict[tuple[Wanted, View], SourceData | Unavailable | None] = {}
        self._versions: dict[tuple[Wanted, View], Versions] = {}
        self._ledgers: dict[Wanted, RowState] = {}
        self._had_rows: dict[Wanted, bool] = {}
        self._holders: dict[str, HolderReader] = {}
        self._last: dict[Wanted, LastTimes] = {}
        self._absences: dict[Wanted, Absence | None] = {}
        self._runs_listed: RunsListed = {}
        self._verifying = False
        self._dead_ids: set[str] = set()
        self._test_rows: set[Wanted] = set()
        self._source_reader = cache(self._open_source_reader)
        self._unsent = UnsentChanges(
            store, self._source_reader if asks_for_history else lambda mapping: None, save=share
        )

    def seen_by(self, reader: LiveMapping, *, test_mode: bool) -> References:
        return self if test_mode else _WithoutTestRecords(self, reader)

    def verify_rows(self) -> None:
        """From now on, ask the destination whether the rows that the ledger names are still there."""
        self._verifying = True
        self._ids.clear()
        self._ledgers.clear()
        self._holders.clear()
        self._test_rows.clear()

    def read_ahead(self, plan: Plan, events: Sequence[Event]) -> None:
        """Prefetches the linked rows of all the events together, where each would otherwise need a call."""
        names = {reference.mapping for reference in plan.references if reference.links_rows} if len(events) > 1 else ()
        with suppress(DeliveryError, ProblemError):  # Each record's own lookup then reports the error.
            targets = [bound for bound in map(self._bound, names) if bound.traits.takes_dead_links and bound.key_field]
            asked = AskedRows()
            for event in events if targets else ():
                plan.map(event, asked, on_error=problem_or_raise)
            wanted = list(map(Wanted.of_link, asked.links))
            for bound in targets:
                self._confirm_rows(bound, [key for name, key in wanted if name == bound.mapping.name])

    def _confirm_rows(self, bound: BoundMapping, keys: Sequence[str]) -> None:
        """By the key field, which one query answers for many. A row that it does not find is asked for by its id."""
        known = zip(keys, RowIdentity(self._store, bound).states_of(keys), strict=True)
        plain = ((key, state) for key, state in known if not (state.merged_into or _is_of_test_mode(state)))
        ids = {key: state.record_id for key, state in plain if state.record_id}
        probes = [probe for key in ids if (probe := bound.key_probe(key))]
        for probe, rows in zip(probes, bound.adapter.find(bound.schema, probes), strict=True):
            if ids[probe.key] in (row.id for row in rows):
                self._ids[Wanted(bound.mapping.name, probe.key)] = ids[probe.key]

    def row_id(self, mapping: str, key: str) -> str | Unavailable | None:
        if (wanted := Wanted(mapping, key)) not in self._ids:
            self._ids[wanted] = self._find_row(self._bound(mapping), key)
        return self._ids[wanted]

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        if (wanted := Wanted(mapping, key)) not in self._data:
            try:
                stored, self._versions[wanted, NEWEST] = self._stored_data(wanted)
                self._data[wanted] = stored or self._from_api(self._mapping(mapping), key)
            except ProblemError as error:
                if error.problem.code != "lookup_data_gone" or not (
                    fetched := self._from_api(self._mapping(mapping), key)
                ):
                    raise
                self._data[wanted] = fetched
        return self._data[wanted]

    def is_plain(self, wanted: Wanted) -> bool:
        """Whether it means what is under its key, whenever that was named."""
        return not (holders := self._holders_of(wanted)) or holders.is_plain(wanted.key)

    def is_placeholder(self, wanted: Wanted) -> bool:
        return bool((holders := self._holders_of(wanted)) and holders.is_placeholder(wanted.key))

    def meant(self, wanted: Wanted, since: int, occasion: Occasion) -> Meant | None:
        """By a record that has named the key `since` then."""
        return holders.meant(wanted.key, since, occasion) if (holders := self._holders_of(wanted)) else None

    def have_changed_hands(self, named: Iterable[Wanted]) -> bool:
        """Whether any of these keys may now mean another object, or one that is elsewhere, than when it was read."""
        read = ((wanted, holders) for wanted in named if (holders := self._holders.get(wanted.mapping)))
        return any(holders.is_outdated(wanted.key) for wanted, holders in read)

    def _holders_of(self, wanted: Wanted) -> HolderReader | None:
        name = wanted.mapping
        if name not in self._holders and name in self._mappings and self._mapping(name).keys_may_change:
            ledger = partial(self._ledger_of, name)
            self._holders[name] = HolderReader(self._store, self._bound(name), self._mappings, ledger)
        return self._holders.get(name)

    def _ledger_of(self, mapping: str, key: str) -> RowState:
        if (wanted := Wanted(mapping, key)) not in self._ledgers:
            self._ledgers[wanted] = RowIdentity(self._store, self._bound(mapping)).state_of(key)
        return self._ledgers[wanted]

    def data_in(self, wanted: Wanted, view: View) -> SourceData | Unavailable | None:
        """Of a record whose newest data has been read."""
        asked = wanted, self._narrowing(wanted, view)
        if asked[1] != NEWEST and asked not in self._viewed:
            self._viewed[asked], self._versions[asked] = self._stored_data(*asked)
        found = self._data.get(wanted) if asked[1] == NEWEST else self._viewed[asked]
        if not isinstance(found, SourceData):
            return found
        paths = (self._reader or self._mappings).paths_read(wanted.mapping)
        return self._unsent.added_to(found, (wanted, view), self._mapping(wanted.mapping), paths)

    def absence_of(self, wanted: Wanted) -> Absence | None:
        """Of a record whose newest data has been read."""
        return self._absences.get(wanted)

    def _narrowing(self, wanted: Wanted, view: View) -> View:
        """`NEWEST` where a second read would find the same."""
        last = self._last.get(wanted, LastTimes())
        if view.is_of_the_deleted or view.precedes(last.deletion):
            return view
        if not self._versions.get((wanted, NEWEST)):
            return NEWEST
        is_earlier = view.time is not None and (view.arrived is None or view.arrived < last.arrival)
        return view if is_earlier or view.precedes(last.event - 1) or view.subjects else NEWEST

    def copies_read(self, lookups: Sequence[tuple[Wanted, View]]) -> list[CopiesRead]:
        def read_again(wanted: Wanted, view: View, time: int) -> Versions:
            return self._stored_data(wanted, view.at(time), recalls=False)[1]

        last_values = [
            (wanted, absence.last_values_for(view)) for wanted, view in lookups if (absence := self.absence_of(wanted))
        ]
        asked = ((wanted, self._narrowing(wanted, view)) for wanted, view in (*lookups, *last_values))
        read = [CopiesRead(found, partial(read_again, *one)) for one in asked if (found := self._versions.get(one))]
        return read + self._unsent.copies_read(lookups)

    def unresolved_for(self, record: Record, meanings: Meanings) -> list[Wanted]:
        """The records that this one refers to and that are missing, filtered or deleted."""
        keys = {str(problem.value) for problem in record.problems if problem.code in AWAITED_CODES}
        if not keys:
            return []
        meant = {Wanted(*named): one for named, one in meanings.items() if one and named[1] in keys}
        keys |= {key for one in meant.values() for key in (one.key, one.row_key)}
        viewed = ((wanted, found) for (wanted, _), found in list(self._viewed.items()))
        asked = [*self._ids.items(), *self._data.items(), *viewed]
        unresolved = (
            wanted for wanted, found in asked if _is_unresolved(found) or self.is_test_record(wanted, self._reader)
        )
        found = (wanted for wanted in unresolved if wanted.key in keys)
        return list(
            dict.fromkeys([*found, *(named._replace(key=next_holder_of(mark_of(named.key))) for named in meant)])
        )

    def is_test_record(self, wanted: Wanted, reader: LiveMapping | None) -> bool:
        """Of one that has been looked for. Another connection's modes say nothing of the reader's."""
        data = self._data.get(wanted)
        if not (reader and (wanted in self._test_rows or (isinstance(data, SourceData) and data.test_mode))):
            return False
        return self.shares_the_readers_modes(wanted, reader)

    def shares_the_readers_modes(self, wanted: Wanted, reader: LiveMapping | None = None) -> bool:
        own = reader or self._reader
        return bool(own and self._mapping(wanted.mapping).model.source.connection == own.model.source.connection)

    def has_found_row(self, wanted: Wanted) -> bool:
        return isinstance(self._ids.get(wanted), str)

    def has_had_its_row(self, wanted: Wanted, *, since: int) -> bool:
        living = since_deletion(self._ledger_of(*wanted).entries)
        return any(entry.creates and TIMELESS <= entry.time <= since for entry in living)

    def deleted_at(self, wanted: Wanted) -> int | None:
        return _time_deleted(self._ledger_of(*wanted))

    def has_had_a_row(self, deleted: Wanted) -> bool:
        """Only filters need to know."""
        if not (self._reader is None or deleted.mapping in self._reader.links_tested):
            return False
        if deleted not in self._had_rows:
            self._had_rows[deleted] = self._history_shows_a_row(deleted)
        return self._had_rows[deleted]

    def _history_shows_a_row(self, deleted: Wanted) -> bool:
        """Or an event that would have made one, had the deletion not overtaken it."""
        mapping = self._mapping(deleted.mapping)
        runs = self._store.runs.of_key(mapping.id, deleted.key)
        overtaken = (run for run in runs if run.status == "stale" and not (run.departure or run.held_back_by))
        had_one = any(run.action for run in runs)
        return had_one or not all(mapping.bare.deletes(run.event_type) for run in overtaken)

    def has_lost_its_row(self, wanted: Wanted, *, before: int) -> bool:
        """To an event before that time, as its ledger is now."""
        time = _time_deleted(RowIdentity(self._store, self._bound(wanted.mapping)).state_of(wanted.key))
        return time is not None and time < before

    def has_changed(self, wanted: Wanted) -> bool:
        """Whether the table now says something else of an unresolved record than when it was looked for."""
        was = self._data.get(wanted, "")
        was_missing = _is_unresolved(was) or (was and self.is_test_record(wanted, self._reader))
        if was_missing and self._stored_data(wanted)[0] != was:
            return True
        if self._had_rows.get(wanted) is False and self._history_shows_a_row(wanted):
            return True
        if wanted in self._test_rows:
            return not _is_of_test_mode(RowIdentity(self._store, self._bound(wanted.mapping)).state_of(wanted.key))
        if not _is_unresolved(was := self._ids.get(wanted, "")):
            return False
        bound = self._bound(wanted.mapping)
        state = RowIdentity(self._store, bound).state_of(wanted.key)
        if state.record_id and state.record_id not in self._dead_ids:
            return True
        return (_deletion(state) or self._held_back(bound.mapping, wanted.key, state)) != was

    def _mapping(self, name: str) -> LiveMapping:
        if name not in self._mappings:
            raise ProblemError("no_such_mapping", f"There is no mapping {name}.", fix="push it, then replay")
        return self._mappings[name]

    def _bound(self, name: str) -> BoundMapping:
        return self._live_mappings.bind(self._mapping(name), self._limiter, share=self._share)

    def _find_row(self, bound: BoundMapping, key: str) -> str | Unavailable | None:
        state = self._ledger_of(bound.mapping.name, key)
        if _is_of_test_mode(state):
            self._test_rows.add(Wanted(bound.mapping.name, key))
        if record_id := state.record_id:
            unsure = self._verifying or bound.traits.takes_dead_links
            if not unsure or bound.adapter.find(bound.schema, [self._row_probe(bound, key, record_id)])[0]:
                return record_id
            self._dead_ids.add(record_id)
        return _deletion(state) or _row_by_key_field(bound, key) or self._held_back(bound.mapping, key, state)

    def _row_probe(self, bound: BoundMapping, key: str, record_id: str) -> Probe:
        if bound.mapping.bare.can_merge:
            key = RowIdentity(self._store, bound).merged_with(key)[0]
        return replace(bound.key_probe(key) or Probe(key), record_id=record_id)

    def _held_back(self, mapping: LiveMapping, key: str, state: RowState) -> Unavailable | None:
        runs = self._store.runs.of_key(mapping.id, key)
        if state.record_id or any(run.status in ("waiting", "failed") for run in runs):
            return None
        if held := [run for run in runs if run.status == "filtered" and not run.departure]:
            return Unavailable(max(held, key=lambda run: run.event_time).held_back_by or "a filter")
        return Unavailable("a filter") if state.entries and not any(entry.creates for entry in state.entries) else None

    def _stored_data(
        self, wanted: Wanted, view: View = NEWEST, *, recalls: bool = True
    ) -> tuple[SourceData | Unavailable | None, Versions]:
        mapping = self._mapping(wanted.mapping)
        needed = self._reader.paths_read(mapping.name) if self._reader else frozenset()
        kept = needed | self._mappings.paths_read(mapping.name) if self._reader else None

        def rows() -> RowIdentity:
            return RowIdentity(self._store, self._bound(wanted.mapping))

        def ledger(key: str) -> Sequence[Entry]:
            return rows().merge_chain(rows().row_of(key))[0].entries

        records = SourceRecords(
            self._store, mapping, ledger, self._revision, needed, kept, self._runs_listed, save=self._share
        )
        read = partial(read_as_merged, records, rows()) if mapping.bare.can_merge else records.read
        found = read(wanted.key, view, recalls=recalls)
        if view == NEWEST:
            self._last[wanted], self._absences[wanted] = records.last, next(iter(records.absences.values()), None)
        if found is not None:
            return found, records.versions
        # The copy of a record that was deleted under release 0.1.0 is gone.
        is_on_its_way = bool(view.subjects)  # The ledger's deletion is then of an earlier holder.
        return None if is_on_its_way else _deletion(rows().state_of(wanted.key)), {}

    def _open_source_reader(self, mapping: LiveMapping) -> Reader | None:
        connection, transport = mapping.model.source.connection, self._live_mappings.transport
        return reader_if_any(self._store, transport, self._limiter, mapping.connections, connection)

    def _from_api(self, mapping: LiveMapping, key: str) -> SourceData | None:
        if (reader := self._source_reader(mapping)) is None:
            return None
        try:
            read = reader.by_id(key)
        except RefusedError as error:
            raise ProblemError.of(error.failure.problem) from None
        source = source_for(mapping.connections[mapping.model.source.connection])
        events = [] if read is None else sample_events(source, jsontext.dumps(read.body), None)
        records = (record for event in events for record in mapping.bare.map(event))
        found = (SourceData(one.data, one.location, source.dialect) for one in records if one.key == key)
        return next(found, None)


def _is_unresolved(found: object) -> bool:
    return found is None or isinstance(found, Unavailable)


def _is_of_test_mode(state: RowState) -> bool:
    return bool(state.entries) and all(entry.test_mode for entry in state.entries)


def _deletion(state: RowState) -> Unavailable | None:
    """A row that `onFiltered: delete` removed does not count: its record lives on."""
    deleted = any(entry.deletes and (entry.phase == Phase.DELETED or entry.parent) for entry in state.entries[-1:])
    return DELETED if deleted and not state.record_id else None


def _time_deleted(state: RowState) -> int | None:
    return state.entries[-1].time if _deletion(state) else None


def _row_by_key_field(bound: BoundMapping, key: str) -> str | None:
    if (probe := bound.key_probe(key)) is None:
        return None
    (rows,) = bound.adapter.find(bound.schema, [probe])
    if len(rows) > 1:
        message = f"More than one row of {bound.mapping.name} has this key."
        raise ProblemError("duplicate_rows", message, fix="merge or delete the extra rows, then replay", value=key)
    return rows[0].id if rows else None
