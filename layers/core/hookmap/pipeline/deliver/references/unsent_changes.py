"""Adds to what a lookup reads all that no event under the record's key has told, as of HubSpot's other properties."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache, reduce

from hookmap.model import jsontext
from hookmap.model.event import Phase
from hookmap.model.references import SourceData
from hookmap.model.values import Value
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.references.copy_members import members_of, with_parts
from hookmap.pipeline.deliver.references.copy_views import View
from hookmap.pipeline.deliver.references.late_changes import CopiesRead
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.side_copies import SideCopy, SideEvents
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
            found = self._sides[lookup].added_to(found)
        if (reader := self._reader_for(mapping)) is None:
            return found
        body = {found.location[0]: found.data} if found.location else found.data
        past = reader.unsent_changes(found.address, self._time_of(view, found), interest_in(mapping, "", paths), body)
        past = Past({}, is_whole=False) if self._has_been_erased(past, view) else past
        if not past.is_whole:
            found = replace(side.read(view).added_to(found), is_older=True, is_as_it_was=False)
        data: Value = reduce(
            lambda data, parts: with_parts(data, found.location, parts), past.parts.values(), found.data
        )
        if self._saves and data != found.data:
            side.add(_entries_of(past, found, self._store.clock.now()), found.location)
        return replace(found, data=data)

    def _time_of(self, view: View, found: SourceData) -> float:
        """No earlier than the events that were read, which may be the record's first."""
        if view.time is None:
            return self._store.clock.now()
        return max([view.time if view.only_samples else view.latest, *found.times.values()]) / 10**6

    def _has_been_erased(self, past: Past, view: View) -> bool:
        if view.time is None or not past.parts or (erased := self._erased()) is None:
            return False
        words = words_in(jsontext.dumps(list(past.parts.values())).decode())
        return erased_since(erased, view.time / 10**6, words)


def _entries_of(past: Past, found: SourceData, now: float) -> list[Entry]:
    told = (
        (time, members_of(with_parts({}, found.location, parts), found.dialect)) for time, parts in past.parts.items()
    )
    return [
        Entry(digest(time, sorted(cells)), time, Phase.UPDATED, "", cells, arrived=(round(now * 10**6), 0))
        for time, cells in told
    ]
