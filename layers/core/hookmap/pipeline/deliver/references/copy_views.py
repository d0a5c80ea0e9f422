"""The events of a copy that one lookup goes by, where that is not all of them. Pure."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec import structs

from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy

RECENT_EVENTS = 12
"""So many stay whole, for a run that has to read the record as it was."""


class View(NamedTuple):
    subject: str = ""
    """Of the object that is meant, where the lookup has followed it from a key that it has left."""
    time: int | None = None
    """Of the event. Otherwise it means the objects that had the key then."""
    as_it_was: bool = False
    """At that time."""
    arrived: int | None = None
    """What has both happened and arrived since then is left out."""

    def at(self, time: int) -> "View":
        return View(self.subject, time, as_it_was=True)


NEWEST = View()


def time_of(view: View, copy: SourceCopy) -> int | None:
    """None for the newest data, which is also what a record has that was not known on arrival."""
    if view.arrived is None:
        return view.time if view.as_it_was else None
    known = [one.time for one in copy.events if min(one.time, one.arrived[0]) <= view.arrived]
    return max(view.arrived, *known) if known else None


def as_of(copy: SourceCopy, time: int, needed: frozenset[str] = frozenset()) -> SourceCopy:
    """At the earliest, as of the first event that it knows whole, and with the `needed` paths."""
    recent = [entry for entry in copy.events[-RECENT_EVENTS - 1 :] if entry.creates]
    start = max((at for at, entry in enumerate(recent) if entry.time <= time), default=0)
    earliest = next((entry.time for entry in recent[start:] if answers(copy.paths_of(entry), needed)), time)
    return _only(copy, lambda entry: entry.time <= max(time, earliest))


def of_objects(copy: SourceCopy, subjects: Collection[str]) -> SourceCopy:
    """Without the others of their kinds that share the key."""
    kinds = {one.kind for one in copy.events if one.subject and one.subject in subjects}
    return _only(copy, lambda one: not one.subject or one.subject in subjects or one.kind not in kinds)


def of_holders(copy: SourceCopy, time: int, has_the_key: Callable[[Entry], bool]) -> SourceCopy:
    """Without the objects that did not have the key at that time, where another of their kind did."""
    last = {one.subject: one for one in copy.events if one.subject and one.time <= time}
    return of_objects(copy, {subject for subject, one in last.items() if one.creates and has_the_key(one)})


def answers(kept: Collection[str] | None, paths: frozenset[str]) -> bool:
    return kept is None or paths.issubset(kept)


def _only(copy: SourceCopy, counts: Callable[[Entry], bool]) -> SourceCopy:
    return structs.replace(copy, events=tuple(filter(counts, copy.events)))
