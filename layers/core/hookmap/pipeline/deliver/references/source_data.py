"""The newest source data of a record, for `lookupField`. Its events are ordered just as a row's are."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

from msgspec import structs

from hookmap.engine.record.own_members import own_id, tells_of_a_fault
from hookmap.model import jsontext
from hookmap.model.event import Dialect, Event, Phase
from hookmap.model.jsontext import Json
from hookmap.model.problem import ProblemError
from hookmap.model.record import Record
from hookmap.model.references import DELETED, SourceData, Unavailable
from hookmap.model.values import ABSENT, Value, is_blank
from hookmap.model.wording import first_few
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.order import ordering, pruning, shared_rows
from hookmap.pipeline.deliver.order.contest import withdrawal_by
from hookmap.pipeline.deliver.order.old_entries import is_from_the_future, without_future_times
from hookmap.pipeline.deliver.owners import kind_of, with_source_owner
from hookmap.pipeline.deliver.references import copy_views, moved_copies
from hookmap.pipeline.deliver.references.copy_views import NEWEST, RECENT_EVENTS, View, answers
from hookmap.pipeline.deliver.references.late_changes import wake_readers
from hookmap.pipeline.deliver.references.trimming import readings, trimmed
from hookmap.pipeline.deliver.units import PendingRecord, holder_id
from hookmap.pipeline.events import order_of, stored_event
from hookmap.sources import source_for
from hookmap.store.aws.table import ONLY, Key
from hookmap.store.rows.copy_reads import CopyChange, CopyVersion
from hookmap.store.rows.ledger import Entry, NewKey
from hookmap.store.rows.source_copies import WHOLE, SourceCopy, copy_key
from hookmap.store.runs import is_run_of
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MOST_RUNS_READ = 50
_WITHIN = "\0"
"""Joins a member that events bring in parts to the name of one part."""


class SourceRecords:
    def __init__(self, store: Store, mapping: LiveMapping, paths: frozenset[str] | None) -> None:
        """`paths` are what is kept. With None it is everything, which is for reading without saving."""
        self._store = store
        self._mapping = mapping
        self._paths = paths
        self.versions: dict[Key, CopyVersion] = {}
        """Of the copies that have been read."""
        self._tells_objects_apart = mapping.keys_may_change and not mapping.bare.can_merge
        """Where records merge, two ids under one key are one record's."""
        self._source = source_for(mapping.connections[mapping.model.source.connection])

    def keep(self, pending: PendingRecord) -> None:
        record, mapping_id = pending.record, self._mapping.id
        if (
            record.key is None
            or pending.merge.is_leftover
            or (pending.run.departure and pending.merge.survivor)
            or (record.data is None and not record.deleted)
        ):
            return
        order = pending.child.removal if pending.child.lives_on and pending.child.removal else pending.order
        entry = self._entry(order, pending.run.id, record, pending.routed.event)
        entry = structs.replace(entry, phase=order.phase) if pending.child.lives_on else entry
        key, formers = pending.newest_key if pending.keys else record.key, self._left_copies(pending, entry)

        def with_event(copy: SourceCopy) -> SourceCopy:
            copy = moved_copies.held_by(copy, entry) if pending.keys else copy
            for former in formers:
                copy = moved_copies.inheriting(copy, former, entry)
            return self._with(copy, entry, record)

        copy = self._store.source_copies.revise(mapping_id, key, with_event)
        # A lookup outlasts its row's deletion, and a replayed event has woken its readers before.
        if not pending.run.replay and any(one.creates for one in copy.events):
            keys = dict.fromkeys([record.key, key, *(pending.keys.formers if pending.keys else ())])
            has_namesakes = self._tells_objects_apart and len({one.subject for one in copy.events}) > 1
            # A reader may then have seen another object than the copy's values are of.
            change = (
                CopyChange(entry.token, entry.time) if has_namesakes or len(keys) > 1 else self._change(copy, entry)
            )
            for read in keys:
                wake_readers(self._store, copy_key(mapping_id, read), change)

    def _change(self, copy: SourceCopy, entry: Entry) -> CopyChange:
        cells = ordering.cells_of(copy.events).values()
        is_overtaken = not entry.deletes and all(cell.token != entry.token for cell in cells)
        now, then = (
            _version_of(one, self._data_of(one), self._paths or ()).values
            for one in (copy, copy_views.as_of(copy, entry.time))
        )
        # A newer event may have brought back the value that a reader saw. Two digests joined match none.
        values = {path: value if value == then[path] else value + then[path] for path, value in now.items()}
        return CopyChange(entry.token, entry.time, values, is_overtaken)

    def _left_copies(self, pending: PendingRecord, entry: Entry) -> list[SourceCopy]:
        """Those of its object's former keys, which now say so. None once its row has the new one."""
        if (keys := pending.keys) is None or keys.has_left:
            return []
        new_key, (home, _) = NewKey(pending.newest_key, keys.changed_at), copy_key(self._mapping.id, pending.newest_key)

        def leaving(former: str, copy: SourceCopy) -> SourceCopy:
            """An empty one may yet be filled from history, unless this event is all that history has."""
            is_known = copy.events or former == pending.record.key
            return moved_copies.left_by(copy, entry, new_key, home) if is_known else copy

        revise = partial(self._store.source_copies.revise, self._mapping.id)
        return [revise(former, partial(leaving, former)) for former in keys.formers]

    def read(
        self,
        key: str,
        revision: int,
        row: Iterable[Entry],
        needed: frozenset[str],
        *,
        save: bool,
        view: View = NEWEST,
        hops: int = MOST_HOPS,
    ) -> SourceData | Unavailable | None:
        """`revision` is the catalog's, and `row` gives the ledger's entries for that key, should they be needed.

        Raises `lookup_data_gone` where a `needed` path was not kept, and history no longer has the record.
        """

        def checked(copy: SourceCopy) -> SourceCopy:
            if copy.checked >= revision and answers(copy.paths, needed) and self._paths is not None:
                return copy
            copy = self._with_history(copy, key)
            if copy.events and self._misses_an_event(copy, key, row):
                return SourceCopy()
            return structs.replace(copy, checked=revision) if copy.events else copy

        copy = self._store.source_copies.revise(self._mapping.id, key, checked, save=save and self._paths is not None)
        copy = copy_views.of_objects(copy, [view.subject]) if self._tells_objects_apart else copy
        if hops and (left := moved_copies.last_to_leave(copy)):
            # Another object may turn out to have had this key, so it counts as read.
            self.versions[copy_key(self._mapping.id, key)] = _version_of(copy, self._data_of(copy), needed)
            view = view._replace(subject=left)
            return self.read(copy.moved[left].key, revision, (), needed, save=save, view=view, hops=hops - 1)
        if not copy.events:
            return None
        if not any(entry.creates for entry in ordering.since_deletion(copy.events)):
            return DELETED
        if not answers(copy.paths, needed):
            lacking = first_few(sorted(needed.difference(copy.paths or ())), 5)
            message = (
                f"No lookup read {lacking} when this record last came to {self._mapping.name}, so it was not kept."
            )
            fix = f"send or backfill that record through {self._mapping.name}, then replay"
            raise ProblemError("lookup_data_gone", message, fix=fix, value=key)
        if self._tells_objects_apart and view.time is not None and not view.subject:
            copy = self._of_holders(copy, key, view.time)
        is_as_it_was = False
        if (time := copy_views.time_of(view, copy)) is not None:
            is_as_it_was, copy = self._is_known_as_of(copy, time, needed), copy_views.as_of(copy, time, needed)
        data = replace(self._data_of(copy), is_as_it_was=is_as_it_was)
        self.versions[copy_key(self._mapping.id, key)] = _version_of(copy, data, needed)
        return data

    def _of_holders(self, copy: SourceCopy, key: str, time: int) -> SourceCopy:
        """With the objects that had the key at that time."""
        for subject in (subject for subject, new in copy.moved.items() if new.time > time):
            home = self._store.source_copies.revise_item((copy.homes[subject], ONLY), lambda same: same, save=False)
            copy = moved_copies.borrowing(copy, home, subject)
        return copy_views.of_holders(copy, time, lambda entry: is_run_of(entry.token, self._mapping.id, key))

    def _is_known_as_of(self, copy: SourceCopy, time: int, needed: frozenset[str]) -> bool:
        """A deletion takes its object's earlier values along, and a backfill with no time may be of any."""
        events = copy_views.as_of(copy, time, needed).events
        if any(one.time > time for one in events) or any(one.deletes and one.time >= time for one in copy.events):
            return False

        def is_sure(event: Entry) -> bool:
            return event.time >= ordering.TIMELESS and answers(copy.paths_of(event), needed)

        sure = tuple(takewhile(is_sure, reversed(events)))[::-1]
        if len(sure) in (0, len(events)):
            return bool(sure)
        return ABSENT not in readings(self._data_of(structs.replace(copy, events=sure)), needed)

    def _data_of(self, copy: SourceCopy) -> SourceData:
        cells = {name: cell.value for name, cell in ordering.cells_of(copy.events).items()}
        is_test = any(last.test_mode for last in copy.events[-1:])
        return SourceData(_assembled(cells), copy.location, self._source.dialect, is_test)

    def _with(self, copy: SourceCopy, entry: Entry, record: Record) -> SourceCopy:
        known = without_future_times(copy.events, entry, self._store.clock.now())
        if ordering.is_shut_out(known, entry):
            return copy
        ordered = ordering.joined(known, entry, corrects=True)
        # One that has only left for another key keeps its values, which the copy under that key has to inherit.
        without_moves = [one for one in ordered if one.phase == Phase.DELETED or not one.deletes]
        deleted = {one.token for one in shared_rows.deleted_since(without_moves)}
        ordered = [structs.replace(one, cells={}) if one.token in deleted else one for one in ordered]
        older, recent = ordered[:-RECENT_EVENTS], ordered[-RECENT_EVENTS:]
        events = (*(pruning.pruned(older) if older else ()), *recent)
        paths = None if events[-1].token == entry.token else copy.paths  # The newest event decides what it can answer.
        location = copy.location if record.deleted else record.location
        by_token = {one.token: None if one.token == entry.token else copy.paths_of(one) for one in events}
        copy = structs.replace(copy, events=events, location=location, paths=paths, paths_by_token=by_token)
        return copy if self._paths is None else trimmed_copy(copy, self._paths, [self._source.dialect])

    def _entry(self, order: Entry, token: str, record: Record, event: Event) -> Entry:
        if record.deleted:
            entry = structs.replace(order, token=token, phase=Phase.DELETED, creates=False, deletes=True)
        else:
            entry = structs.replace(order, token=token, cells=_members(record.data, self._source.dialect))
            if self._source.dialect.sends_whole and (kind := kind_of(event, self._mapping)):
                entry = _of_its_kind(entry, kind, own_id(record, event))
        if self._mapping.keys_may_change and (own := holder_id(record)) and not entry.subject:
            entry = structs.replace(entry, subject=moved_copies.subject_of(own))
        return with_source_owner(entry, record, event, self._mapping)

    def _with_history(self, copy: SourceCopy, key: str) -> SourceCopy:
        """Adds the events that passed while no mapping looked this one up, and the paths that none read then."""
        known = {entry.token: entry for entry in copy.events}
        runs = sorted(self._store.runs.of_key(self._mapping.id, key), key=lambda run: run.event_time)
        for run in runs[-MOST_RUNS_READ:]:
            if not (found := stored_event(self._store, run, self._mapping.connections)):
                continue
            arrival, event, position = found
            order = order_of(arrival, event, position, self._source)
            for record in self._mapping.bare.map(event):
                if record.key == key and not is_from_the_future(order, arrival.received):
                    entry = self._entry(known.get(run.id, order), run.id, record, event)
                    copy = copy if moved_copies.has_left_since(copy, entry) else self._with(copy, entry, record)
        return copy

    def _misses_an_event(self, copy: SourceCopy, key: str, row: Iterable[Entry]) -> bool:
        """Whether the ledger has had a newer event of this record, which has since left history."""
        now, newest = self._store.clock.now(), copy.events[-1].time
        own = (entry for entry in row if is_run_of(entry.token, self._mapping.id, key) and not entry.deletes)
        newer = (entry for entry in own if entry.time > newest and not is_from_the_future(entry, now))
        return not all(ordering.is_shut_out(copy.events, entry) for entry in newer)


def _of_its_kind(entry: Entry, kind: str, object_id: str) -> Entry:
    """As in the row, an empty member takes away no other kind of object's."""
    empty = (name for name, value in entry.cells.items() if is_blank(value) and not tells_of_a_fault(name))
    choices = dict.fromkeys(empty, withdrawal_by(kind))
    return structs.replace(entry, kind=kind, subject=object_id and moved_copies.subject_of(object_id), choices=choices)


def _version_of(copy: SourceCopy, data: SourceData, paths: Collection[str]) -> CopyVersion:
    values = {path: digest(repr(read), length=8) for path, read in zip(paths, readings(data, paths), strict=True)}
    return CopyVersion(values, {entry.token: entry.time for entry in copy.events})


def trimmed_copy(copy: SourceCopy, paths: frozenset[str], dialects: Sequence[Dialect]) -> SourceCopy:
    """With only what `paths` read, in whichever of these dialects it is."""

    def trim(entry: Entry) -> Entry:
        data = _assembled(entry.cells)
        kept = [trimmed(SourceData(data, copy.location, dialect), paths) for dialect in dialects] or [{}]
        parts = frozenset(name.partition(_WITHIN)[0] for name in entry.cells if _WITHIN in name)
        largest = max(kept, key=lambda one: len(jsontext.dumps(one)))
        cells = _members(largest, Dialect(partial=parts))
        choices = {name: choice for name, choice in entry.choices.items() if name in cells}
        return structs.replace(entry, cells=cells, choices=choices)

    def left_of(kept: Collection[str] | None) -> tuple[str, ...]:
        return tuple(sorted(paths if kept is None else paths.intersection(kept)))

    answered = left_of(copy.paths)
    others = {one.token: own for one in copy.events if (own := left_of(copy.paths_of(one))) != answered}
    return structs.replace(copy, events=tuple(map(trim, copy.events)), paths=answered, paths_by_token=others)


def _members(data: Value, dialect: Dialect) -> Json:
    if type(data) is not dict:
        return {WHOLE: data}
    members: Json = {}
    for name, value in data.items():
        if name in dialect.partial and type(value) is dict:
            members |= {f"{name}{_WITHIN}{part}": item for part, item in value.items()}
        else:
            members[name] = value
    return members


def _assembled(members: Json) -> Value:
    if set(members) == {WHOLE}:
        return members[WHOLE]
    data = {name: value for name, value in members.items() if _WITHIN not in name}
    for name, within, part in (name.partition(_WITHIN) for name in members):
        if within:
            whole = data[name] if type(data.get(name)) is dict else {}
            data[name] = {**whole, part: members[name + within + part]}
    return data


def filled_from(data: SourceData, other: SourceData) -> SourceData:
    """A merged record's data only fills the survivor's gaps."""
    own = {name: value for name, value in _members(data.data, data.dialect).items() if not is_blank(value)}
    return replace(data, data=_assembled(_members(other.data, other.dialect) | own), is_as_it_was=False)
