"""Adds to what a lookup reads all that no event under the record's key has told, as of HubSpot's other properties."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache

from hookmap.model import jsontext
from hookmap.model.event import Phase
from hookmap.model.jsontext import Json
from hookmap.model.references import SourceData
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.references.copy_members import members_of, with_parts
from hookmap.pipeline.deliver.references.copy_views import View
from hookmap.pipeline.deliver.references.late_changes import CopiesRead
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.side_copies import SideCopy, SideEvents, with_newer
from hookmap.pipeline.erasure.age import erased_since
from hookmap.pipeline.erasure.words import words_in
from hookmap.pipeline.reading.connect import interest_in
from hookmap.readers.base import Past, Reader
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest
from hookmap.store.store import Store

Lookup = tuple[Wanted, View]


class UnsentChanges:
    """It remembers what it finds, so it serves for one batch."""

    def __init__(self, store: Store, reader_for: Callable[[LiveMapping], Reader | None], *, save: bool) -> None:
        self._store = store
        self._reader_for = reader_for
        self._saves = save
        self._erased = cache(store.erasures.read)
        self._sides: dict[Lookup, SideEvents] = {}
        self._found: dict[Lookup, SourceData] = {}

    def added_to(self, found: SourceData, lookup: Lookup, mapping: LiveMapping, paths: Collection[str]) -> SourceData:
        """Raises `DeliveryError`."""
        if found.address and lookup not in self._found:
            self._found[lookup] = self._completed(found, lookup, mapping, paths)
        return self._found.get(lookup, found)

    def copies_read(self, lookups: Iterable[Lookup]) -> list[CopiesRead]:
        return [self._sides[one].read for one in lookups if one in self._sides]

    def _completed(self, found: SourceData, lookup: Lookup, mapping: LiveMapping, paths: Collection[str]) -> SourceData:
        side, view = SideCopy(self._store, mapping.id, found.address), lookup[1]
        if mapping.keys_may_change:
            self._sides[lookup] = side.read(view)
            found = with_newer(found, self._unerased(self._sides[lookup].events, view))
        if (reader := self._reader_for(mapping)) is None:
            return found
        body = {found.location[0]: found.data} if found.location else found.data
        past = reader.unsent_changes(found.address, self._time_of(view, found), interest_in(mapping, "", paths), body)
        told = self._unerased(_entries_of(past, found, self._store.clock.now()), view)
        if self._saves and (news := [one for one in told if _is_news(one, found)]):
            side.add(news, found.location)
        if not past.is_whole or len(told) < len(past.parts):
            found = with_newer(found, self._unerased(side.read(view).events, view))
            found = replace(found, is_older=True, is_as_it_was=False)
        return with_newer(replace(found, times={}), told)

    def _time_of(self, view: View, found: SourceData) -> float:
        """No earlier than the events that were read, which may be the record's first."""
        if view.time is None:
            return self._store.clock.now()
        return max([view.time if view.only_samples else view.latest, *found.times.values()]) / 10**6

    def _unerased(self, entries: Sequence[Entry], view: View) -> Sequence[Entry]:
        """An event from before an erasure gets none of its values."""
        if (time := view.time) is None or not entries or (erased := self._erased()) is None:
            return entries
        return [
            one
            for one in entries
            if not erased_since(erased, time / 10**6, words_in(jsontext.dumps(one.cells).decode()))
        ]


def _entries_of(past: Past, found: SourceData, now: float) -> list[Entry]:
    def entry_of(time: int, cells: Json) -> Entry:
        token, arrived = digest(time, sorted(cells)), (round(now * 10**6), 0)
        return Entry(token, time, Phase.UPDATED, "", cells, arrived=arrived, address=found.address)

    return [
        entry_of(time, members_of(with_parts({}, found.location, parts), found.dialect))
        for time, parts in past.parts.items()
    ]


def _is_news(told: Entry, found: SourceData) -> bool:
    """To the record's own copy. What the side copy has is saved again, so that it lasts as long as its reader's run."""
    return any(told.time >= found.times.get(name, 0) for name in told.cells)
