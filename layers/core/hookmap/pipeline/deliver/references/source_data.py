"""Reads the source data of a record for `lookupField`: from its copy, and from history what that lacks."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import takewhile

from msgspec import structs

from hookmap.model.problem import ProblemError
from hookmap.model.references import DELETED, SourceData, Unavailable
from hookmap.model.values import ABSENT
from hookmap.model.wording import first_few
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.order.old_entries import is_from_the_future
from hookmap.pipeline.deliver.references import copy_views, moved_copies
from hookmap.pipeline.deliver.references.copy_events import CopyEvents, version_of
from hookmap.pipeline.deliver.references.copy_views import View, answers
from hookmap.pipeline.deliver.references.trimming import readings
from hookmap.pipeline.events import order_of, stored_event
from hookmap.store.aws.table import Key
from hookmap.store.rows.copy_reads import CopyVersion
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy, copy_key
from hookmap.store.runs import is_run_of
from hookmap.store.store import Store

MOST_RUNS_READ = 50


class SourceRecords:
    def __init__(
        self,
        store: Store,
        mapping: LiveMapping,
        ledger: Callable[[str], Iterable[Entry]],
        revision: int,
        needed: frozenset[str],
        kept: frozenset[str] | None,
        *,
        save: bool,
    ) -> None:
        """`ledger` gives a key's entries, and `revision` is the catalog's. With no `kept` paths, it reads all."""
        self._store = store
        self._mapping = mapping
        self._ledger = ledger
        self._revision = revision
        self._needed = needed
        self._paths = kept
        self._saves = save and kept is not None
        self._events = CopyEvents(mapping, kept, store.clock)
        self.versions: dict[Key, CopyVersion] = {}
        """Of the copies that have been read."""
        self.last_arrival = 0
        """Of any of their events."""

    def read(self, key: str, view: View) -> SourceData | Unavailable | None:
        """Raises `lookup_data_gone` where a needed path was not kept, and history no longer has the record."""
        copy, needed = self._copy_of(key), self._needed
        self.last_arrival = max([self.last_arrival, *(one.arrived[0] for one in copy.events)])
        if self._events.tells_objects_apart:
            known = {one.subject for one in copy.events} - {""}
            if view.subjects and known and known.isdisjoint(view.subjects):  # Its events are on their way here.
                return None
            copy = copy_views.of_objects(copy, view.subjects or moved_copies.still_there(copy))
        if not copy.events:
            return None
        if all(entry.deletes for entry in ordering.since_deletion(copy.events)):
            return DELETED
        if not answers(copy.paths, needed):
            lacking = first_few(sorted(needed.difference(copy.paths or ())), 5)
            message = (
                f"No lookup read {lacking} when this record last came to {self._mapping.name}, so it was not kept."
            )
            fix = f"send or backfill that record through {self._mapping.name}, then replay"
            raise ProblemError("lookup_data_gone", message, fix=fix, value=key)
        copy, is_as_it_was = copy_views.without_deleted(copy), False
        if (time := self._time_to_read(copy, view)) is not None:
            is_as_it_was, copy = self._is_known_as_of(copy, time, needed), copy_views.as_of(copy, time, needed)
        data = replace(self._events.data_of(copy), is_as_it_was=is_as_it_was)
        self.versions[copy_key(self._mapping.id, key)] = version_of(copy, data, needed)
        return data

    def _time_to_read(self, copy: SourceCopy, view: View) -> int | None:
        """None for the newest data, which is also what is read of a record that had none of it on arrival."""
        if view.time is None or view.arrived is None:
            return view.time
        if not (known := [one.time for one in copy.events if one.arrived[0] <= view.arrived]):
            return None
        then = self._events.data_of(copy_views.as_of(copy, time := max(view.time, *known), self._needed))
        return time if any(value is not ABSENT for value in readings(then, self._needed)) else None

    def _copy_of(self, key: str) -> SourceCopy:
        revision = self._revision

        def checked(copy: SourceCopy) -> SourceCopy:
            if copy.checked >= revision and answers(copy.paths, self._needed) and self._paths is not None:
                return copy
            copy = self._with_history(copy, key)
            if copy.events and self._misses_an_event(copy, key):
                return SourceCopy()
            return structs.replace(copy, checked=revision) if copy.events else copy

        return self._store.source_copies.revise(self._mapping.id, key, checked, save=self._saves)

    def _is_under(self, key: str, entry: Entry) -> bool:
        return is_run_of(entry.token, self._mapping.id, key)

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
        return ABSENT not in readings(self._events.data_of(structs.replace(copy, events=sure)), needed)

    def _with_history(self, copy: SourceCopy, key: str) -> SourceCopy:
        """Adds the events that passed while no mapping looked this one up, and the paths that none read then."""
        known = {entry.token: entry for entry in copy.events}
        runs = sorted(self._store.runs.of_key(self._mapping.id, key), key=lambda run: run.event_time)
        for run in runs[-MOST_RUNS_READ:]:
            if not (found := stored_event(self._store, run, self._mapping.connections)):
                continue
            arrival, event, position = found
            order = order_of(arrival, event, position, self._events.source)
            for record in self._mapping.bare.map(event):
                if record.key == key and not is_from_the_future(order, arrival.received):
                    entry = self._events.entry_of(known.get(run.id, order), run.id, record, event)
                    copy = copy if moved_copies.has_left_since(copy, entry) else self._events.added(copy, entry, record)
        return copy

    def _misses_an_event(self, copy: SourceCopy, key: str) -> bool:
        """Whether the ledger has had a newer event of this record, which has since left history."""
        now, newest = self._store.clock.now(), max([copy.events[-1].time, *copy.left.values()])
        own = (entry for entry in self._ledger(key) if self._is_under(key, entry) and not entry.deletes)
        newer = (entry for entry in own if entry.time > newest and not is_from_the_future(entry, now))
        return not all(ordering.is_shut_out(copy.events, entry) for entry in newer)
