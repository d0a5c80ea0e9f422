"""Reads from history the events that a copy has dropped, or that its object had under another key."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import structs

from hookmap.api.outcome import DeliveryError, Wait
from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.order.old_entries import is_from_the_future
from hookmap.pipeline.deliver.references.copy_events import CopyEvents
from hookmap.pipeline.deliver.references.copy_pruning import lately_dropped
from hookmap.pipeline.deliver.references.copy_views import RECENT_EVENTS, View, included, without_deleted
from hookmap.pipeline.events import order_of, time_of_run
from hookmap.pipeline.reading.stored import completed_event
from hookmap.store.formats import DAY
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy
from hookmap.store.runs import Run, since_erasure
from hookmap.store.store import Store

_MOST_RECALLED = 500
_NOT_IN_HISTORY_YET = Wait(2, "an earlier event of a record that it looks up is being written", "row")
RunsListed = dict[object, list[Run]]
"""What one batch has found of records' runs. A backlog would otherwise list them again for each of its events."""


class CopyHistory:
    def __init__(self, store: Store, mapping: LiveMapping, events: CopyEvents, listed: RunsListed) -> None:
        self._listed = listed
        self._store = store
        self._mapping = mapping
        self._events = events

    def entries_of(self, run: Run, copy: SourceCopy) -> Iterator[tuple[Entry, Record]]:
        """Nothing where its event is gone. One that the copy has keeps its place there."""
        if found := completed_event(self._store, run, self._mapping, self._events.paths or ()):
            arrival, event, position = found
            order = order_of(arrival, event, position, self._events.source)
            place = next((entry for entry in copy.events if entry.token == run.id), order)
            for record in () if is_from_the_future(order, arrival.received) else self._mapping.bare.map(event):
                if record.key == run.key:
                    yield self._events.entry_of(place, run.id, record, event), record

    def recalled(
        self, key: str, copies: Sequence[SourceCopy], view: View, paths: Collection[str]
    ) -> tuple[SourceCopy, bool]:
        """The copy with the events that the view reads `paths` from, and whether none of those can be missing.

        `copies` are those of the key and of the view's former keys. Raises `DeliveryError`.
        """
        copy, *formers = copies
        runs = self._runs_in(view, [key, *view.formers], copies)
        # What else was deleted under this key before the object came to it was another's.
        its_own = [one for one in included(copy, view).events if one.subject in view.subjects]
        events = (one for one in copy.events if not (one.deletes and one.time <= view.since) or one in its_own)
        copy = structs.replace(copy, events=tuple(events))
        for former in formers:
            known = {one.token for one in copy.events}
            own = (one for one in former.events if one.subject in view.subjects and not one.deletes)
            for entry in (one for one in own if one.token not in known):
                copy = _with(copy, entry, former.paths_of(entry))
        lacking, last_needed = set(paths), 0
        # Nothing says which paths a deleted record had, and one that a few whole events lack is not worth a search.
        most = RECENT_EVENTS if view.is_of_the_deleted and self._events.source.dialect.sends_whole else _MOST_RECALLED

        met: list[Entry] = []

        def counts(entry: Entry) -> bool:
            if any(ordering.is_shut_out(one.events, entry) for one in copies):
                return False
            met.append(entry)
            # A soft deletion and a purge end one life.
            of_one = (one.deletes and (one.subject, one.parent) == (entry.subject, entry.parent) for one in met)
            is_its_end = view.takes_last_values and all(of_one)
            return not (entry.deletes and view.is_of_the_deleted and (view.precedes(entry.time) or is_its_end))

        for place, run in enumerate(runs):
            if not lacking and time_of_run(run) < last_needed:
                break
            if place == most:
                return copy, False
            for entry in (one for one, _ in self.entries_of(run, copy) if counts(one)):
                is_meant = entry.subject in view.subjects or not (view.subjects and entry.subject)
                if entry.subject in view.subjects or (run.key == key and entry.time > view.since):
                    copy = _with(copy, entry, None)
                living = without_deleted(copy) if view.is_of_the_deleted else copy
                if is_meant and living.has(entry) and (settled := self._events.settled_by(entry, copy, lacking)):
                    lacking, last_needed = lacking - settled, entry.time
        # A copy keeps a value that stood for over a day, for as long as history has the event that replaced it.
        return copy, not lacking or view.latest > self._events.history_from + DAY * 10**6

    def _runs_in(self, view: View, keys: Sequence[str], copies: Sequence[SourceCopy]) -> list[Run]:
        """The newest first."""
        store, mapping_id = self._store, self._mapping.id
        dropped = tuple(one for copy in copies for one in lately_dropped(copy, store.clock.now()))
        needed = {one.token for one in dropped if view.includes(one.time, one.arrived)}
        runs = self._listed.get(name := (mapping_id, *keys, dropped))
        if runs is None or not needed.issubset(run.id for run in runs):
            if len(store.runs.get_many(needed)) < len(needed):
                raise DeliveryError(_NOT_IN_HISTORY_YET)
            runs = self._listed[name] = [run for key in keys for run in store.runs.of_key(mapping_id, key)]
        dated = (run for run in since_erasure(runs) if run.event_time and not run.relink)
        known = (run for run in dated if view.includes(time_of_run(run), round(run.started * 10**6)))
        return sorted(known, key=time_of_run, reverse=True)


def _with(copy: SourceCopy, entry: Entry, paths: tuple[str, ...] | None) -> SourceCopy:
    if ordering.is_shut_out(copy.events, entry):
        return copy
    events = tuple(ordering.joined(copy.events, entry, corrects=True))
    return structs.replace(copy, events=events, paths_by_token=copy.paths_by_token | {entry.token: paths})
