"""Keeps the timelines of a list's items, or of its parent, in step with its events. Pure."""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.pipeline.deliver.child_lists.sightings import (
    RECENT_SIGHTINGS,
    is_held_back_after,
    mark_of,
    sighting_of,
    turns_of,
    with_absences,
    with_seen,
    with_sighting,
    written_keys,
)
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.units import KeyTaken, MarkedKey
from hookmap.store.rows.child_lists import ITS_OWN, NO_KEY, ChildList, Seen, Sighting, Timeline
from hookmap.store.rows.ledger import Entry

_MOST_GONE = 100
"""Of the items that have left one list."""


class Shown(NamedTuple):
    """What one event shows of its objects."""

    keys: Mapping[str, str]
    written: Collection[str]
    """The others are held back."""
    is_from_a_file: bool
    is_referred_to: bool
    """Only links and lookups need more than the mark of a key that is held back."""


def with_event(listed: ChildList, event: Entry, shown: Shown) -> ChildList:
    """The `event` is in the list already."""
    if not (shown.keys or listed.timelines) or ordering.is_shut_out(listed.events, event):
        return listed
    timelines, newest = dict(listed.timelines), listed.events[-1]
    for item, key in shown.keys.items():
        seen = sighting_of(event, key, from_file=shown.is_from_a_file)._replace(is_held_back=item not in shown.written)
        known, kept = timelines.get(item, Timeline()), key if shown.is_referred_to or not seen.is_held_back else None
        timelines[item] = with_seen(known, seen, kept, event, is_newest=newest.token == event.token)
    timelines = {item: with_absences(timeline, listed.whole_at) for item, timeline in timelines.items()}
    return structs.replace(listed, timelines=ending_in(timelines, _keys_now(listed, timelines), newest.time))


def with_whole_list(listed: ChildList, event: Entry) -> ChildList:
    """Call before `with_event`, for one that names every item, as a deletion does."""
    if ordering.is_shut_out(listed.events, event):
        return listed
    times = (time for time in {*listed.whole_at, event.time} if time <= listed.events[-1].time)  # Or it was false.
    return structs.replace(listed, whole_at=tuple(sorted(times)[-RECENT_SIGHTINGS:]))


def with_held_back(listed: ChildList, event: Entry, key: str, *, from_file: bool) -> ChildList:
    """For an object's own event, which is not among those of its list unless it is written."""
    known = listed.timelines.get(ITS_OWN, Timeline())
    seen = sighting_of(event, key, from_file=from_file)._replace(is_held_back=True)
    ahead = (one for one in known.sightings if one.time >= event.time and one.seen is not Seen.IN_A_FILE)
    # Of one second, those that were written come last.
    is_newest = all(one.time == event.time and one.is_held_back for one in ahead)
    timeline = with_seen(known, seen, key, event, is_newest=is_newest)
    return structs.replace(listed, timelines=listed.timelines | {ITS_OWN: with_absences(timeline, listed.whole_at)})


def merged_at(listed: ChildList, time: int) -> ChildList:
    """It has no key from then on."""
    whole_at = listed.whole_at if listed.merged_into else (*listed.whole_at, time)
    return structs.replace(listed, timelines=ending_in(listed.timelines, {}, time), whole_at=whole_at)


def with_event_before_merge(listed: ChildList, event: Entry, shown: Shown) -> ChildList:
    if not ((key := shown.keys.get(ITS_OWN)) and has_not_ended_by(listed, event.time)):
        return listed
    seen = sighting_of(event, key, from_file=False)
    timeline = with_seen(listed.timelines.get(ITS_OWN, Timeline()), seen, key, event, is_newest=False)
    return structs.replace(listed, timelines={ITS_OWN: with_absences(timeline, listed.whole_at)})


def has_not_ended_by(merged: ChildList, time: int) -> bool:
    return ordering.TIMELESS <= time < max(merged.whole_at, default=0)


def without_deleted_keys(listed: ChildList) -> ChildList:
    """A deletion takes the values along."""
    if not listed.events or (newest := listed.events[-1]).phase != Phase.DELETED:
        return listed

    def emptied(timeline: Timeline) -> Timeline:
        since = {one.mark for one in timeline.sightings if is_held_back_after(one, newest.time)}
        return Timeline(timeline.sightings, tuple(key for key in timeline.keys if mark_of(key) in since))

    return structs.replace(listed, timelines={item: emptied(timeline) for item, timeline in listed.timelines.items()})


def ending_in(known: Mapping[str, Timeline], keys: Mapping[str, str], time: int) -> dict[str, Timeline]:
    """`keys` are those that the objects have now, as their newest event says, which is of that `time`."""

    def ending(timeline: Timeline, key: str | None) -> Timeline:
        mark = NO_KEY if key is None else mark_of(key)
        if [one.mark for one in timeline.sightings if not is_held_back_after(one, time)][-1:] == [mark]:
            return timeline
        return with_sighting(timeline, Sighting(time, mark), key, is_newest=True)

    timelines = {item: ending(timeline, keys.get(item)) for item, timeline in known.items()}
    gone = sorted(timelines.keys() - keys, key=lambda item: (timelines[item].sightings[-1].time, item))
    forgotten = set(gone[:-_MOST_GONE])
    return {item: timeline for item, timeline in timelines.items() if item not in forgotten}


def key_taken(listed: ChildList, item: str, key: str, event: Entry) -> KeyTaken | None:
    """Where the event is the first that shows its object to have come to this key."""
    timeline = listed.timelines.get(item, Timeline())
    turns = turns_of(timeline.sightings)
    for before, first in zip([None, *turns], turns, strict=False):
        is_its_time = first.time == event.time or (first.seen is Seen.IN_A_FILE and first.time == event.arrived[0])
        if is_its_time and first.mark == mark_of(key):
            return KeyTaken(first.time, key, _former(timeline, before.mark) if before and before.mark else None)
    return None


def keys_given_up(listed: ChildList, time: int) -> Iterator[MarkedKey]:
    """By the items that the list of that time was the first to lack."""
    for timeline in listed.timelines.values():
        for before, turn in pairwise(turns_of(timeline.sightings)):
            if (turn.time, turn.mark) == (time, NO_KEY):
                yield _former(timeline, before.mark)


def _former(timeline: Timeline, mark: str) -> MarkedKey:
    return MarkedKey(mark, next((key for key in timeline.keys if mark_of(key) == mark), None))


def _keys_now(listed: ChildList, timelines: Mapping[str, Timeline]) -> dict[str, str]:
    """The keys that the objects have as of the newest event. An item's is its row's, unless another is known."""
    if ITS_OWN in timelines:
        # A merge has none where its survivor could no longer be read.
        newest = listed.events[-1]
        keys = [*newest.cells] or ([] if newest.deletes else written_keys(timelines[ITS_OWN]))
        return {ITS_OWN: keys[0]} if keys else {}
    last = {item: timeline.sightings[-1] for item, timeline in timelines.items()}
    members, taken = {mark_of(key): key for key in listed.members}, {one.mark for one in last.values()}
    now = {}
    for item, seen in last.items():
        of_its_row = next(iter(listed.item_keys.get(item, ())), "")
        if seen.is_held_back:
            now[item] = members.get(seen.mark, "")
        elif seen.mark != NO_KEY or mark_of(of_its_row) not in taken:
            now[item] = of_its_row
    return {item: key for item, key in now.items() if key}
