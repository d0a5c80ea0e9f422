"""When an object had which key, whatever the order in which its events come. Pure."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from msgspec import structs

from hookmap.destinations.kit.exact_match import comparable
from hookmap.model.event import Phase
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.units import KeyTaken
from hookmap.store.rows.child_lists import ITS_OWN, NO_KEY, ChildList, Seen, Sighting, Timeline
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest

_RECENT_SIGHTINGS = 12
"""Of older ones, only the first and the last under each key stay. A change that is so late is taken to have lasted."""
_MOST_SIGHTINGS = 100
_MOST_GONE = 100
"""Of the items that have left one list."""
_SOME_OTHER_KEY = "?"


def mark_of(key: str) -> str:
    """Stands for a key in all of its spellings, and outlasts its erasure."""
    return digest(str(comparable(key)), length=16)


def with_event(listed: ChildList, event: Entry, keys: Mapping[str, str], *, from_file: bool) -> ChildList:
    """The `event` is in the list already. `keys` are those that it gives its objects."""
    if not (keys or listed.timelines) or ordering.is_shut_out(listed.events, event):
        return listed
    timelines, newest = dict(listed.timelines), listed.events[-1]
    is_newest = newest.token == event.token
    how = Seen.IN_A_FILE if from_file else Seen.BEING_MADE if event.phase == Phase.CREATED else Seen.IN_AN_EVENT
    for item, key in keys.items():
        known, seen = timelines.get(item, Timeline()), Sighting(event.time, mark_of(key), how)
        if sighting := _loaded(known.sightings, seen, event, is_newest=is_newest) if from_file else seen:
            timelines[item] = _with(known, sighting, key, is_newest=is_newest)
    now = {item: own[0] for item, own in listed.item_keys.items() if own}
    if ITS_OWN in timelines and newest.cells:
        now[ITS_OWN] = next(iter(newest.cells))
    timelines = ending_in(timelines, now, newest.time)
    if newest.phase == Phase.DELETED:  # A deletion takes the values along.
        timelines = {item: Timeline(timeline.sightings) for item, timeline in timelines.items()}
    return structs.replace(listed, timelines=timelines)


def with_held_back(listed: ChildList, time: int, keys: Mapping[str, str]) -> ChildList:
    """`keys` are those that an event which is not written gives its objects."""
    known = dict(listed.held_back)
    for item, key in keys.items():
        known[item] = _still_needed(sorted({*known.get(item, ()), Sighting(time, mark_of(key))}))
    gone = sorted(known.keys() - keys, key=lambda item: (known[item][-1].time, item))
    forgotten = set(gone[:-_MOST_GONE])
    return structs.replace(listed, held_back={item: own for item, own in known.items() if item not in forgotten})


def held_back_of(listed: ChildList, item: str, key: str) -> list[Sighting]:
    """As far as they bear on that key. An item has lost it where a list without the item shows another to have it."""
    mark, own = mark_of(key), listed.held_back.get(item, ())
    written = listed.timelines.get(item, Timeline()).sightings
    seen = {one.time for one in (*own, *written)}
    taken = {one.time for others in listed.held_back.values() for one in others if one.mark == mark} - seen
    gone = written[-1].time if written and written[-1].mark == NO_KEY else math.inf
    every = (*own, *(Sighting(time, _SOME_OTHER_KEY) for time in taken))
    return [one for one in every if one.time < gone or one.mark == mark]


def in_time_order(held_back: Iterable[Sighting], written: Iterable[Sighting]) -> list[Sighting]:
    """Of one time, those that were written come last."""
    return sorted([*held_back, *written], key=attrgetter("time"))


def turns_of(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The first of each run under one key."""
    return [next(own) for _, own in groupby(sightings, attrgetter("mark"))]


def ending_in(known: Mapping[str, Timeline], keys: Mapping[str, str], time: int) -> dict[str, Timeline]:
    """`keys` are those that the objects have now, as their newest event says, which is of that `time`."""

    def ending(timeline: Timeline, key: str | None) -> Timeline:
        mark = NO_KEY if key is None else mark_of(key)
        if timeline.sightings[-1].mark == mark:
            return timeline
        return _with(timeline, Sighting(time, mark), key, is_newest=True)

    timelines = {item: ending(timeline, keys.get(item)) for item, timeline in known.items()}
    gone = sorted(timelines.keys() - keys, key=lambda item: (timelines[item].sightings[-1].time, item))
    forgotten = set(gone[:-_MOST_GONE])
    return {item: timeline for item, timeline in timelines.items() if item not in forgotten}


def key_taken(listed: ChildList, item: str, key: str, event: Entry) -> KeyTaken | None:
    """Where the event is the first that shows its object to have come to this key."""
    timeline = listed.timelines.get(item, Timeline())
    turns = turns_of(in_time_order(listed.held_back.get(item, ()), timeline.sightings))
    by_mark = {mark_of(one): one for one in (*listed.unwritten_keys, *timeline.keys)}
    for before, first in zip([None, *turns], turns, strict=False):
        is_its_time = first.time == event.time or (first.seen is Seen.IN_A_FILE and first.time == event.arrived[0])
        if is_its_time and first.mark == mark_of(key):
            return KeyTaken(first.time, key, by_mark.get(before.mark) if before else None)
    return None


def _loaded(known: Sequence[Sighting], new: Sighting, event: Entry, *, is_newest: bool) -> Sighting | None:
    """A file's time may be when its record was made, which says nothing of when that took its key."""
    if is_newest:
        return new if known and new.time > known[-1].time else new._replace(time=event.arrived[0])
    if any(one.mark == new.mark for one in known):
        return None
    # It once had the key. A stay of no length gives way to anyone who is known to have had it.
    return Sighting(min((one.time for one in known if one.time >= new.time), default=new.time), new.mark)


def _with(timeline: Timeline, new: Sighting, key: str | None, *, is_newest: bool) -> Timeline:
    known = timeline.sightings
    if is_newest:  # What is dated later is from a file, or had a false time.
        sightings = [*(one._replace(time=min(one.time, new.time)) for one in known), new]
    else:
        sightings = list(known) if new in known else sorted([new, *known], key=attrgetter("time"))
    kept = _still_needed(one for one, _ in groupby(sightings))
    keys = [*timeline.keys, *filter(None, [key])] if is_newest else [*filter(None, [key]), *timeline.keys]
    by_mark = {mark_of(one): one for one in keys}
    newest_first = dict.fromkeys(one.mark for one in reversed(kept))
    return Timeline(kept, tuple(by_mark[mark] for mark in newest_first if mark in by_mark))


def _still_needed(sightings: Iterable[Sighting]) -> tuple[Sighting, ...]:
    every = list(sightings)

    def is_at_an_edge(place: int) -> bool:
        return place == 0 or len({one.mark for one in every[place - 1 : place + 2]}) > 1

    recent = len(every) - _RECENT_SIGHTINGS
    return tuple(one for place, one in enumerate(every) if place >= recent or is_at_an_edge(place))[-_MOST_SIGHTINGS:]
