"""Adds events to the copies of one mapping's records, and plays them. They are ordered just as a row's are."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import pairwise, starmap

from msgspec import structs

from hookmap.engine.record.own_members import own_id, tells_of_a_fault
from hookmap.model.event import Event, Phase
from hookmap.model.record import Record
from hookmap.model.references import SourceData
from hookmap.model.values import ABSENT, is_blank
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.order import ordering, shared_rows, ties
from hookmap.pipeline.deliver.order.contest import withdrawal_by
from hookmap.pipeline.deliver.order.old_entries import without_future_times
from hookmap.pipeline.deliver.owners import kind_of, with_source_owner
from hookmap.pipeline.deliver.references import moved_copies
from hookmap.pipeline.deliver.references.copy_members import assembled, members_of, trimmed_copy, with_parts
from hookmap.pipeline.deliver.references.copy_pruning import pruned
from hookmap.pipeline.deliver.references.trimming import readings
from hookmap.pipeline.deliver.units import holder_id, subject_of
from hookmap.pipeline.reading.connect import reader_type
from hookmap.sources import source_for
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy
from hookmap.store.serialize import digest
from hookmap.store.store import Store


class CopyEvents:
    def __init__(self, mapping: LiveMapping, paths: frozenset[str] | None, store: Store) -> None:
        """`paths` are what is kept. With None it is everything, which is for reading without saving."""
        self._mapping = mapping
        self.paths = paths
        self._clock = store.clock
        self._history_seconds = store.history_seconds
        self.source = source_for(mapping.connections[mapping.model.source.connection])
        self._reader = reader_type(mapping.connections, mapping.model.source.connection)
        self.tells_objects_apart = mapping.keys_may_change and not mapping.bare.can_merge
        """Where records merge, two ids under one key are one record's."""

    @property
    def history_from(self) -> int:
        return int((self._clock.now() - self._history_seconds) * 10**6)

    def data_of(self, copy: SourceCopy) -> SourceData:
        cells, events = ordering.cells_of(copy.events), copy.events
        data = assembled({name: cell.value for name, cell in cells.items()})
        found = SourceData(data, copy.location, self.source.dialect, any(last.test_mode for last in events[-1:]))
        if not (address := next((one.address for one in reversed(events) if one.address and not one.deletes), "")):
            return found
        times = {one.token: one.time for one in events}
        return replace(found, address=address, times={name: times[cell.token] for name, cell in cells.items()})

    def readings_of(
        self, copy: SourceCopy, paths: Collection[str], only: Iterable[Entry] | None = None
    ) -> list[object]:
        """With `only` some events in the place of its own."""
        return readings(self.data_of(copy if only is None else structs.replace(copy, events=tuple(only))), paths)

    def settled_by(self, entry: Entry, copy: SourceCopy, paths: Collection[str]) -> set[str]:
        """Those on which no older event has a say. A null may withdraw only its own kind's value."""
        if entry.gives_way or entry.time < ordering.TIMELESS:
            return set()
        told = zip(paths, self.readings_of(copy, paths, [entry]), strict=True)
        return {path for path, value in told if not (value is ABSENT or (entry.kind and is_blank(value)))}

    def settled_since(self, copy: SourceCopy, paths: Collection[str]) -> dict[str, int]:
        """By path, the time of the newest event that has settled it."""
        return {path: entry.time for path, entry in self._last_to_settle(copy, paths).items()}

    def _last_to_settle(self, copy: SourceCopy, paths: Collection[str]) -> dict[str, Entry]:
        last: dict[str, Entry] = {}
        for entry in reversed(copy.events):
            if unsettled := [path for path in paths if path not in last]:
                last |= dict.fromkeys(self.settled_by(entry, copy, unsettled), entry)
        return last

    def tie_behind(self, copy: SourceCopy, paths: Collection[str]) -> tuple[str, ...]:
        """As `SourceData.tied_events` has them."""
        if not any(starmap(ordering.at_one_moment, pairwise(copy.events))):
            return ()
        events, values = copy.events, self.readings_of(copy, paths)
        for entry in self._last_to_settle(copy, paths).values():
            for rival in ordering.rivals(events, entry):
                if any(self.readings_of(copy, paths, other) != values for other in ties.swapped(events, entry, rival)):
                    return rival.event_id, entry.event_id
        return ()

    def has_namesakes(self, copy: SourceCopy) -> bool:
        """Whether several objects have had its key."""
        return self.tells_objects_apart and len(moved_copies.subjects_of(copy)) > 1

    def added(self, copy: SourceCopy, entry: Entry, record: Record) -> SourceCopy:
        known = without_future_times(copy.events, entry, self._clock.now())
        if ordering.is_shut_out(known, entry):
            return copy
        ordered = ordering.joined(known, entry, corrects=True)
        deleted = {one.token for one in shared_rows.deleted_since(ordered)}
        ordered = [structs.replace(one, cells={}) if one.token in deleted else one for one in ordered]
        kept = pruned(structs.replace(copy, events=tuple(ordered)), self.history_from)
        events = kept.events
        paths = None if events[-1].token == entry.token else copy.paths  # The newest event decides what it can answer.
        location = copy.location if record.deleted else record.location
        by_token = {one.token: None if one.token == entry.token else copy.paths_of(one) for one in events}
        copy = structs.replace(kept, location=location, paths=paths, paths_by_token=by_token)
        return copy if self.paths is None else trimmed_copy(copy, self.paths, [self.source.dialect])

    def entry_of(self, order: Entry, token: str, record: Record, event: Event) -> Entry:
        if self._reader and (address := self._reader.address_of(event)):
            order = structs.replace(order, address=address)
        if record.deleted:
            entry = structs.replace(order, token=token, phase=Phase.DELETED, creates=False, deletes=True)
        else:
            # What was fetched into the body is as of the fetch, which may be long after the event.
            cells = members_of(with_parts(record.data, record.location, event.as_it_was or {}), self.source.dialect)
            entry = structs.replace(order, token=token, cells=cells)
            if self.source.dialect.sends_whole and (kind := kind_of(event, self._mapping)):
                entry = _of_its_kind(entry, kind, own_id(record, event))
        if self._mapping.keys_may_change and (own := holder_id(record)) and (record.item_id or not entry.subject):
            entry = structs.replace(entry, subject=subject_of(own))
        entry = with_source_owner(entry, record, event, self._mapping)
        # One that is held back is still looked up, also once another that had its key is deleted.
        return structs.replace(entry, is_idle=False) if self.tells_objects_apart and record.filtered else entry

    def removal_of(self, removal: Entry, token: str, record: Record, event: Event) -> Entry:
        """An item leaves its list in an update, which another of that second may follow."""
        return structs.replace(self.entry_of(removal, token, record, event), phase=removal.phase)


def _of_its_kind(entry: Entry, kind: str, object_id: str) -> Entry:
    """As in the row, an empty member takes away no other kind of object's."""
    empty = (name for name, value in entry.cells.items() if is_blank(value) and not tells_of_a_fault(name))
    choices = dict.fromkeys(empty, withdrawal_by(kind))
    return structs.replace(entry, kind=kind, subject=object_id and subject_of(object_id), choices=choices)


def values_of(data: SourceData, paths: Collection[str]) -> dict[str, str]:
    """As `CopyVersion` has them."""
    return {path: digest(repr(read), length=8) for path, read in zip(paths, readings(data, paths), strict=True)}
