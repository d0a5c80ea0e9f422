"""Asks the source for what a lookup reads and no webhook keeps up to date, as HubSpot's unsubscribed properties."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache

from hookmap.model import jsontext
from hookmap.model.references import SourceData
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.references.copy_members import with_parts
from hookmap.pipeline.deliver.references.copy_views import View
from hookmap.pipeline.erasure.age import erased_since
from hookmap.pipeline.erasure.words import words_in
from hookmap.pipeline.reading.connect import interest_in
from hookmap.readers.base import Past, Reader
from hookmap.store.store import Store


class UnsentChanges:
    """It remembers what it is told, so it serves for one batch."""

    def __init__(self, store: Store, reader_for: Callable[[LiveMapping], Reader | None]) -> None:
        self._now = store.clock.now()
        self._erased = cache(store.erasures.read)
        self._reader_for = reader_for
        self._told: dict[tuple[str, str, float], Past] = {}

    def added_to(self, found: SourceData, mapping: LiveMapping, paths: Collection[str], view: View) -> SourceData:
        """Raises `DeliveryError`."""
        if not (found.address and (reader := self._reader_for(mapping))):
            return found
        time = self._time_of(view, found)
        if (asked := (mapping.name, found.address, time)) not in self._told:
            body = {found.location[0]: found.data} if found.location else found.data
            past = reader.unsent_changes(found.address, time, interest_in(mapping, "", paths), body)
            self._told[asked] = Past({}, is_whole=False) if self._has_been_erased(past, time) else past
        parts, is_whole = self._told[asked]
        data = with_parts(found.data, found.location, parts)
        return replace(found, data=data, is_older=not is_whole, is_as_it_was=found.is_as_it_was and is_whole)

    def _time_of(self, view: View, found: SourceData) -> float:
        """No earlier than the events that were read, which may be the record's first."""
        if view.time is None:
            return self._now
        return max([view.time if view.only_samples else view.latest, *found.times.values()]) / 10**6

    def _has_been_erased(self, past: Past, time: float) -> bool:
        erased = self._erased() if past.parts else None
        return erased is not None and erased_since(erased, time, words_in(jsontext.dumps(past.parts).decode()))
