"""The events of a copy that one lookup goes by, where that is not all of them. Pure."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec import structs

from hookmap.pipeline.deliver.order.shared_rows import deleted_since
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy

RECENT_EVENTS = 12
"""So many stay whole, for a run that has to read the record as it was."""


class View(NamedTuple):
    time: int | None = None
    """Of the event. What happened later is left out, unless it had `arrived`."""
    arrived: int | None = None
    subjects: tuple[str, ...] = ()
    """The objects that it means, of those that have the key."""

    def at(self, time: int) -> "View":
        return self._replace(time=time, arrived=None)

    @property
    def is_as_it_was(self) -> bool:
        return self.time is not None and self.arrived is None


NEWEST = View()


def as_of(copy: SourceCopy, time: int, needed: frozenset[str] = frozenset()) -> SourceCopy:
    """At the earliest, as of the first event that it knows whole, and with the `needed` paths."""
    recent = [entry for entry in copy.events[-RECENT_EVENTS - 1 :] if entry.creates]
    start = max((at for at, entry in enumerate(recent) if entry.time <= time), default=0)
    earliest = next((entry.time for entry in recent[start:] if answers(copy.paths_of(entry), needed)), time)
    return _only(copy, lambda entry: entry.time <= max(time, earliest))


def without_deleted(copy: SourceCopy) -> SourceCopy:
    """The values of a deleted object are gone, so its earlier events must not stand for the record as it was."""
    deleted = {one.token for one in deleted_since(copy.events) if not one.deletes}
    return _only(copy, lambda one: one.token not in deleted)


def of_objects(copy: SourceCopy, subjects: Collection[str]) -> SourceCopy:
    """Without the others of their kinds that share the key."""
    kinds = {one.kind for one in copy.events if one.subject and one.subject in subjects}
    return _only(copy, lambda one: not one.subject or one.subject in subjects or one.kind not in kinds)


def answers(kept: Collection[str] | None, paths: frozenset[str]) -> bool:
    return kept is None or paths.issubset(kept)


def _only(copy: SourceCopy, counts: Callable[[Entry], bool]) -> SourceCopy:
    return structs.replace(copy, events=tuple(filter(counts, copy.events)))
