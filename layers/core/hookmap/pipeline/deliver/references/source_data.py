"""Reads the source data of a record for `lookupField`: from its copy, and from history what that lacks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.model.problem import ProblemError
from hookmap.model.references import DELETED, DELETED_SINCE, SourceData, Unavailable
from hookmap.model.values import ABSENT, is_blank
from hookmap.model.wording import first_few
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.order.old_entries import is_from_the_future
from hookmap.pipeline.deliver.references import copy_views, moved_copies
from hookmap.pipeline.deliver.references.copy_events import CopyEvents, values_of
from hookmap.pipeline.deliver.references.copy_history import CopyHistory, RunsListed
from hookmap.pipeline.deliver.references.copy_views import View, answers
from hookmap.pipeline.deliver.references.deleted_records import Absence, absence_in
from hookmap.pipeline.deliver.references.trimming import readings
from hookmap.store.aws.table import Key
from hookmap.store.formats import DAY
from hookmap.store.rows.copy_reads import CopyVersion
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy, copy_key
from hookmap.store.runs import is_run_of, since_erasure
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MOST_RUNS_READ = 50
_FIRST_BURST = 5 * 10**6
"""A sender of changes tells of a new record's members one by one, within so long."""


class LastTimes(NamedTuple):
    """Among the events of some copies."""

    event: int = 0
    arrival: int = 0
    deletion: int = 0

    def including(self, events: Sequence[Entry]) -> "LastTimes":
        times = (LastTimes(one.time, one.arrived[0], one.time if one.deletes else 0) for one in events)
        return LastTimes(*map(max, zip(self, *times, strict=True)))


class SourceRecords:
    def __init__(
        self,
        store: Store,
        mapping: LiveMapping,
        ledger: Callable[[str], Iterable[Entry]],
        revision: int,
        needed: frozenset[str],
        kept: frozenset[str] | None,
        listed: RunsListed,
        *,
        save: bool,
    ) -> None:
        """`ledger` gives a key's entries, and `revision` is the catalog's. With no `kept` paths, it reads all."""
        self._store = store
        self._mapping = mapping
        self._ledger = ledger
        self._revision = revision
        self.needed = needed
        self._paths = kept
        self._saves = save and kept is not None
        self._events = CopyEvents(mapping, kept, store)
        self._readings = partial(self._events.readings_of, paths=needed)
        self._history = CopyHistory(store, mapping, self._events, listed)
        self.versions: dict[Key, CopyVersion] = {}
        """Of the copies that have been read."""
        self.last = LastTimes()
        self.absences: dict[str, Absence | None] = {}
        """By key, a merge's survivor first."""

    def read(self, key: str, view: View, *, recalls: bool = True) -> SourceData | Unavailable | None:
        """Raises `lookup_data_gone` where a needed path was not kept, and history no longer has the record.

        Unless it `recalls` what the copy lacks, it serves only for the `versions`, whose values then match none.
        Raises `DeliveryError`.
        """
        stored = self._copy_of(key)
        self.last = self.last.including(stored.events)
        if view.is_of_the_deleted:
            return self._before_deletion(key, stored, view, recalls=recalls) or DELETED_SINCE
        known = {one.subject for one in stored.events if one.creates} if self._events.tells_objects_apart else set()
        if view.subjects and known - {""} and known.isdisjoint(view.subjects):  # Its events are on their way here.
            return None
        if not (copy := self._of_those_meant(stored, view)).events:
            return None
        living = ordering.since_deletion(copy.events)
        names_its_object = not self._mapping.record_search.path.many  # An item's removal names only its parent.
        self.absences[key] = absence_in(living, has_namesakes=names_its_object and self._events.has_namesakes(stored))
        is_deleted = all(entry.deletes for entry in living)
        if deletion := copy_views.deletion_after(copy, view):
            found, ends_a_life = self._before_deletion(key, stored, view, recalls=recalls), deletion is living[0]
            if found and (ends_a_life or ABSENT not in readings(found, self.needed)):
                return found
            # The copy stands in for history where others share it, or the view takes in the deletion.
            is_the_next_life = ends_a_life and not view.includes(deletion.time, deletion.arrived[0])
            if is_deleted or is_the_next_life or not recalls:
                return found or (DELETED if deletion.time == view.time else DELETED_SINCE)
        return DELETED if is_deleted else self._of_the_living(key, stored, copy, view, recalls=recalls)

    def note_missing(self, key: str) -> None:
        """Another record was read in its place, which its own events may yet outdate."""
        self.versions[copy_key(self._mapping.id, key)] = CopyVersion(dict.fromkeys(self.needed, "missing"), {})

    def told_since(self, key: str, time: int) -> set[str]:
        """Of the needed paths of a record that has been read."""
        version = self.versions.get(copy_key(self._mapping.id, key))
        return {path for path, told in version.since.items() if told >= time} if version and time else set()

    def _of_the_living(
        self, key: str, stored: SourceCopy, copy: SourceCopy, view: View, *, recalls: bool
    ) -> SourceData:
        """`copy` is the part of the `stored` one that the view means."""
        self._require_paths(copy, key)
        formers, needed, earliest = self._formers(view), self.needed, copy_views.whole_since(stored)
        lacks_the_past = copy_views.lacks_the_past(copy_views.without_deleted(copy), view, max(earliest, view.since))
        if lacks_the_past and recalls:
            copy, earliest = self._recalled(key, [stored, *formers], view, self._paths_in(copy))
        copy = whole = copy_views.without_deleted(copy)
        if (time := self._time_to_read(whole, view, earliest)) is not None:
            copy = copy_views.as_of(whole, time, earliest, needed)
        data = replace(
            self._events.data_of(copy),
            is_as_it_was=time is not None and self._is_known_as_of(whole, copy, min(time, view.latest)),
            is_newer=view.takes_newer and self._has_changed_since(copy, view),
            tied_events=self._events.tie_behind(copy, needed) if recalls else (),
        )
        values = {} if lacks_the_past and not recalls else values_of(data, needed)
        # One that came after the reader, and was read for want of another, does not outweigh one that came before.
        self._note_versions(key, [stored, *formers], view, seen := copy_views.included(copy, view), values)
        if time and not seen.events:
            self._note_first_values(key, copy, time)
        return data

    def _note_first_values(self, key: str, read: SourceCopy, time: int) -> None:
        """An event up to that `time` may outdate them, though it happened after the reader's."""
        version = self.versions[name := copy_key(self._mapping.id, key)]
        events = version.events | {one.token: one.time for one in read.events}
        self.versions[name] = structs.replace(version, events=events, first_values_at=time)

    def _before_deletion(self, key: str, stored: SourceCopy, view: View, *, recalls: bool) -> SourceData | None:
        """As it was at the event's time. The copy has let go of its values, so they come from history.

        A backfill with no time is not enough: newer values may have left history.
        """
        view, needed, formers = view._replace(arrived=None, is_of_the_deleted=True), self.needed, self._formers(view)
        # History does not show that an item has left another list.
        last_parent = stored.events[-1].parent if stored.events else None
        left = (one for one in stored.events if one.deletes and one.parent not in (None, last_parent))
        removals = tuple(one for one in left if view.takes_last_values and not view.precedes(one.time))
        copy = structs.replace(stored, events=removals, paths=None, paths_by_token={}, left={})
        if recalls:
            others = [copy_views.without_deleted(one) for one in (stored, *formers)]
            recalled, _ = self._history.recalled(key, [copy, *others], view, needed)
            copy = copy_views.without_deleted(copy_views.included(self._of_those_meant(recalled, view), view))
        data = self._events.data_of(copy)
        self._note_versions(key, [stored, *formers], view, copy, values_of(data, needed) if recalls else {})
        living = filter(_tells_its_time, ordering.since_deletion(copy.events))
        phases = {one.phase for one in living if one.subject in view.subjects or not view.subjects}
        is_whole = self._events.source.dialect.sends_whole or Phase.CREATED in phases
        is_whole = is_whole and not any(one.kind for one in copy.events)  # Another kind of object may have had more.
        if not phases or not (is_whole or ABSENT not in readings(data, needed)):
            return None
        # An event that came very late may have been outdated by one that has left history.
        settled, oldest = self._events.settled_since(copy, needed), copy.events[0].time
        since = min((settled.get(path, oldest) for path in needed), default=oldest)
        return replace(data, is_as_it_was=since > self._events.history_from + DAY * 10**6)

    def _formers(self, view: View) -> list[SourceCopy]:
        return [self._store.source_copies.get(self._mapping.id, former) for former in view.formers]

    def _note_versions(
        self, key: str, copies: Sequence[SourceCopy], view: View, seen: SourceCopy, values: dict[str, str]
    ) -> None:
        """`copies` are those of the key and of the view's former keys."""
        stored, *formers = copies
        # Those that were left out have been seen too, or a second look would find them new each time.
        met = (*copy_views.included(stored, view).events, *seen.events)
        # A short copy of a living record is read without history, so what it has dropped has not been seen.
        may_recall = view.is_of_the_deleted or view.formers or copy_views.whole_since(stored)
        events = (copy_views.dropped_in(stored, view) if may_recall else {}) | {one.token: one.time for one in met}
        stamp = digest(
            [([one.token for one in copy.dropped], [one.token for one in copy.events]) for copy in copies], length=8
        )
        version = CopyVersion(values, events, self._events.settled_since(seen, self.needed), stamp=stamp)
        self.versions[copy_key(self._mapping.id, key)] = version
        for name, former in zip(view.formers, formers, strict=True):
            own = {one.token: one.time for one in former.events if one.subject in view.subjects}
            self.versions[copy_key(self._mapping.id, name)] = structs.replace(version, events=own)

    def _of_those_meant(self, copy: SourceCopy, view: View) -> SourceCopy:
        if not self._events.tells_objects_apart:
            return copy_views.since_merge(copy, view)
        return copy_views.of_objects(copy, view.subjects or moved_copies.still_there(copy))

    def _require_paths(self, copy: SourceCopy, key: str) -> None:
        if not answers(copy.paths, self.needed):
            lacking = first_few(sorted(self.needed.difference(copy.paths or ())), 5)
            message = (
                f"No lookup read {lacking} when this record last came to {self._mapping.name}, so it was not kept."
            )
            fix = f"send or backfill that record through {self._mapping.name}, then replay"
            raise ProblemError("lookup_data_gone", message, fix=fix, value=key)

    def _paths_in(self, copy: SourceCopy) -> list[str]:
        """The needed ones that it has a value for."""
        found = zip(self.needed, self._readings(copy), strict=True)
        return [path for path, value in found if value is not ABSENT]

    def _recalled(self, key: str, copies: Sequence[SourceCopy], view: View, paths: list[str]) -> tuple[SourceCopy, int]:
        """And from what time on it can be read."""
        copy, is_complete = self._history.recalled(key, copies, view, paths)
        copy = self._of_those_meant(copy, view)
        has_a_past = copy_views.included(copy_views.without_deleted(copy), view).events
        return copy, 0 if is_complete and has_a_past else copy_views.whole_since(copies[0])

    def _time_to_read(self, copy: SourceCopy, view: View, earliest: int) -> int | None:
        """None for the newest data. Of a record that is not known as it was, its first values come closest."""
        if view.time is None:
            return None

        def has_a_value(time: int) -> bool:
            return not all(map(is_blank, self._readings(copy_views.as_of(copy, time, earliest, self.needed))))

        known = copy_views.included(copy, view).events
        time = max([view.time, *(one.time for one in known)])
        if any(map(_tells_its_time, known)) or (known and has_a_value(time)):
            return time
        later = (one.time for one in copy.events if one.time > time and not view.takes_newer)
        first = next(filter(has_a_value, later), None)
        return first if first is None or self._events.source.dialect.sends_whole else first + _FIRST_BURST

    def _has_changed_since(self, copy: SourceCopy, view: View) -> bool:
        then = copy_views.included(copy, view._replace(takes_newer=False))
        return any(map(_tells_its_time, then.events)) and self._readings(then) != self._readings(copy)

    def _copy_of(self, key: str) -> SourceCopy:
        revision = self._revision

        def checked(copy: SourceCopy) -> SourceCopy:
            if copy.checked >= revision and answers(copy.paths, self.needed) and self._paths is not None:
                return copy
            copy = self._with_history(copy, key)
            if copy.events and self._misses_an_event(copy, key):
                return SourceCopy()
            return structs.replace(copy, checked=revision) if copy.events else copy

        return self._store.source_copies.revise(self._mapping.id, key, checked, save=self._saves)

    def _is_under(self, key: str, entry: Entry) -> bool:
        return is_run_of(entry.token, self._mapping.id, key)

    def _is_known_as_of(self, copy: SourceCopy, then: SourceCopy, time: int) -> bool:
        """A deletion takes its object's earlier values along, and a backfill with no time may be of any."""
        events, needed = then.events, self.needed
        if any(one.time > time for one in events) or any(one.deletes and one.time >= time for one in copy.events):
            return False

        def is_sure(event: Entry) -> bool:
            return event.time >= ordering.TIMELESS and answers(copy.paths_of(event), needed)

        sure = tuple(takewhile(is_sure, reversed(events)))[::-1]
        if len(sure) in (0, len(events)):
            return bool(sure)
        return ABSENT not in self._readings(copy, only=sure)

    def _with_history(self, copy: SourceCopy, key: str) -> SourceCopy:
        """Adds the events that passed while no mapping looked this one up, and the paths that none read then."""
        runs, known = (
            sorted(since_erasure(self._store.runs.of_key(self._mapping.id, key)), key=lambda run: run.event_time),
            copy,
        )
        for run in runs[-MOST_RUNS_READ:]:
            for entry, record in self._history.entries_of(run, known):
                copy = copy if moved_copies.has_left_since(copy, entry) else self._events.added(copy, entry, record)
        return copy

    def _misses_an_event(self, copy: SourceCopy, key: str) -> bool:
        """Whether the ledger has had a newer event of this record, which has since left history."""
        now, newest = self._store.clock.now(), max([copy.events[-1].time, *copy.left.values()])
        own = (entry for entry in self._ledger(key) if self._is_under(key, entry) and not entry.deletes)
        newer = (entry for entry in own if entry.time > newest and not is_from_the_future(entry, now))
        return not all(ordering.is_shut_out(copy.events, entry) for entry in newer)


def _tells_its_time(event: Entry) -> bool:
    """Whether it shows what its record held at a known time."""
    return event.creates and event.time >= ordering.TIMELESS
