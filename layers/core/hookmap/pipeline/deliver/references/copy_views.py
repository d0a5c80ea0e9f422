"""The events of a copy that one lookup goes by, where that is not all of them. Pure."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.pipeline.deliver.order.ordering import in_order, is_shut_out
from hookmap.pipeline.deliver.order.shared_rows import deleted_since
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy

RECENT_EVENTS = 12
"""So many stay whole, for a run that has to read the record as it was."""


class Holder(NamedTuple):
    subject: str
    key: str
    """The one that it has now. Empty once it is deleted."""


class View(NamedTuple):
    time: int | None = None
    """Of the event. What happened later is left out, unless it had `arrived`."""
    arrived: int | None = None
    named_at: int | None = None
    """It means the objects that had the key at this time."""
    holder: Holder | None = None
    """The one that the ledger takes that to be, for when the copies no longer tell."""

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


def holders_at(
    time: int, copy: SourceCopy, homes: Mapping[str, SourceCopy], has_the_key: Callable[[Entry], bool]
) -> list[Entry]:
    """The last event until then of each living object that had the key, the newest first. `homes` are by subject."""
    last: dict[str, Entry] = {}
    for subject in {one.subject for one in copy.events if one.subject} - copy.moved.keys() | homes.keys():
        events = homes.get(subject, copy).events
        own = [one for one in events if one.subject == subject and not is_shut_out(copy.events, one)]
        if not (until := [one for one in own if one.time <= time]) or own[-1].phase == Phase.DELETED:
            continue
        # Among older events, the one with which it left may have been dropped.
        is_sure = subject not in homes or until[-1] in events[-RECENT_EVENTS:] or time < copy.moved[subject].time
        last |= {subject: until[-1]} if is_sure and not until[-1].deletes and has_the_key(until[-1]) else {}
    return in_order(last.values())[::-1]


def answers(kept: Collection[str] | None, paths: frozenset[str]) -> bool:
    return kept is None or paths.issubset(kept)


def _only(copy: SourceCopy, counts: Callable[[Entry], bool]) -> SourceCopy:
    return structs.replace(copy, events=tuple(filter(counts, copy.events)))
