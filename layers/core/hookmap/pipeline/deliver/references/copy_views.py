"""The events of a copy that one lookup goes by, where that is not all of them. Pure."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec import structs

from hookmap.pipeline.deliver.order.ordering import TIMELESS, since_deletion
from hookmap.pipeline.deliver.order.shared_rows import deleted_since
from hookmap.store.formats import HISTORY_SECONDS
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy

RECENT_EVENTS = 12
"""So many stay whole, so that few runs need history to read the record as it was."""
ROUNDING = 500
"""A run has its start to the millisecond."""
_SECOND = 10**6


class View(NamedTuple):
    time: int | None = None
    """Of the event. What happened later is left out."""
    arrived: int | None = None
    """What had arrived by then counts where the times do not show that it happened later."""
    takes_newer: bool = False
    """It counts even where they do."""
    only_samples: bool = False
    """The event is a sample, and takes only newer ones that are too. The date of an event that came in time is true."""
    subjects: tuple[str, ...] = ()
    """The objects that it means, of those that have the key."""
    formers: tuple[str, ...] = ()
    since: int = 0
    """As `Meant` has them."""
    is_of_the_deleted: bool = False
    """What it means has been deleted since, and the copy may be another's by now."""
    takes_last_values: bool = False
    """Of the deleted: where it had been deleted by that time already, it is read as it was before."""

    def includes(self, time: int, arrived: int) -> bool:
        if self.time is None or time <= self.time:
            return True
        if self.arrived is None or arrived > self.arrived:
            return False
        is_in_its_second = not self.time % _SECOND and time < self.time + _SECOND
        is_dated_by_arrival = abs(time - arrived) <= ROUNDING
        is_dated_ahead = arrived <= self.time <= self.arrived
        is_taken = self.takes_newer and (is_a_sample(time, arrived) or not self.only_samples)
        return is_taken or is_in_its_second or is_dated_by_arrival or is_dated_ahead

    @property
    def latest(self) -> int:
        """The time of the newest data that it reads."""
        return max(self.time or 0, (self.arrived or 0) if self.takes_newer else 0)

    def precedes(self, deletion: int) -> bool:
        """Or has that time. A backfill with no time precedes nothing."""
        return self.time is not None and TIMELESS <= self.time <= deletion

    def at(self, time: int) -> "View":
        """For a second look. One that is fixed already stays, as `verify` reads at its row's time."""
        return self if self.is_as_it_was else self._replace(time=time, arrived=None, takes_newer=False)

    @property
    def is_as_it_was(self) -> bool:
        return self.time is not None and self.arrived is None


NEWEST = View()


def is_a_sample(time: int, arrived: int) -> bool:
    """No sender retries for as long as history lasts, so the date of such a webhook may say nothing."""
    return time < arrived - HISTORY_SECONDS * _SECOND


def whole_since(copy: SourceCopy) -> int:
    """From that time on it has every event that it was given. Ask before any are left out for a view."""
    return copy.events[-RECENT_EVENTS - 1].time if len(copy.events) > RECENT_EVENTS else 0


def as_of(copy: SourceCopy, time: int, since: int, needed: frozenset[str] = frozenset()) -> SourceCopy:
    """At the earliest, as of its first event `since` then that has the `needed` paths."""
    recent = [entry for entry in copy.events if entry.creates and entry.time >= since] or copy.events[-1:]
    start = max((at for at, entry in enumerate(recent) if entry.time <= time), default=0)
    earliest = next((entry.time for entry in recent[start:] if answers(copy.paths_of(entry), needed)), time)
    return _only(copy, lambda entry: entry.time <= max(time, earliest))


def lacks_the_past(copy: SourceCopy, view: View, since: int) -> bool:
    """Whether the view reads it as of a time before it has every event."""
    recent = (one for one in copy.events if one.time >= since)
    return bool(since) and view.time is not None and not any(view.includes(one.time, one.arrived[0]) for one in recent)


def dropped_in(copy: SourceCopy, view: View) -> dict[str, int]:
    """The times, by token, of the view's events that it has just let go of."""
    return {one.token: one.time for one in copy.dropped if view.includes(one.time, one.arrived)}


def deletion_after(copy: SourceCopy, view: View) -> Entry | None:
    """The one that has taken away what the view would read: the record's, or that of the last object to share it."""
    first = since_deletion(copy.events)[0]
    last_seen = [one.parent for one in included(copy, view._replace(arrived=None)).events if one.creates][-1:]
    ending = (one for one in copy.events if one is first or (one.is_own_parent and one.parent in last_seen))
    return next((one for one in ending if one.deletes and view.precedes(one.time)), None)


def included(copy: SourceCopy, view: View) -> SourceCopy:
    return _only(copy, lambda one: view.includes(one.time, one.arrived[0]))


def without_deleted(copy: SourceCopy) -> SourceCopy:
    """The values of a deleted object are gone, so its earlier events must not stand for the record as it was."""
    deleted = {one.token for one in deleted_since(copy.events) if not one.deletes}
    return _only(copy, lambda one: one.token not in deleted)


def of_objects(copy: SourceCopy, subjects: Collection[str]) -> SourceCopy:
    """Without the others of their kinds that share the key."""
    own = [one for one in copy.events if one.subject and one.subject in subjects]
    kinds, parents = {one.kind for one in own}, {one.parent for one in own if one.is_own_parent}

    def counts(entry: Entry) -> bool:
        """A parent's deletion does not name its items."""
        is_own = entry.subject in subjects or (entry.deletes and entry.parent in parents)
        return is_own or not entry.subject or entry.kind not in kinds

    return _only(copy, counts)


def since_merge(copy: SourceCopy, view: View) -> SourceCopy:
    """Until then, the events of the other ids were another record's."""
    if not view.since:
        return of_objects(copy, view.subjects) if view.subjects else copy
    return _only(copy, lambda one: one.time >= view.since or one.subject in ("", *view.subjects))


def answers(kept: Collection[str] | None, paths: frozenset[str]) -> bool:
    return kept is None or paths.issubset(kept)


def _only(copy: SourceCopy, counts: Callable[[Entry], bool]) -> SourceCopy:
    return structs.replace(copy, events=tuple(filter(counts, copy.events)))
