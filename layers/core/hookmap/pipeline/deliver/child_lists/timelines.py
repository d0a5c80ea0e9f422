"""When an object had which key, whatever the order in which its events come. Pure."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from operator import attrgetter

from msgspec import structs

from hookmap.destinations.kit.exact_match import comparable
from hookmap.model.event import Phase
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.units import FormerKey, KeyTaken
from hookmap.store.rows.child_lists import ITS_OWN, NO_KEY, ChildList, Seen, Sighting, Timeline
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest

_RECENT_SIGHTINGS = 12
"""Of older ones, only the first and the last under each key stay. A change that is so late is taken to have lasted."""
_MOST_SIGHTINGS = 100
_MOST_GONE = 100
"""Of the items that have left one list."""


def mark_of(key: str) -> str:
    """Stands for a key in all of its spellings, and outlasts its erasure."""
    return digest(str(comparable(key)), length=16)


def with_event(
    listed: ChildList, event: Entry, keys: Mapping[str, str], written: Collection[str], *, from_file: bool
) -> ChildList:
    """The `event` is in the list already. `keys` are those that it gives its objects, of which some are `written`."""
    if not (keys or listed.timelines) or ordering.is_shut_out(listed.events, event):
        return listed
    timelines, newest = dict(listed.timelines), listed.events[-1]
    for item, key in keys.items():
        seen = _sighting(event, key, from_file=from_file)._replace(is_held_back=item not in written)
        timelines[item] = _with_seen(timelines.get(item, Timeline()), seen, key, event, newest.token == event.token)
    timelines = {item: _with_absences(timeline, listed.whole_at) for item, timeline in timelines.items()}
    return structs.replace(listed, timelines=ending_in(timelines, _keys_now(listed, timelines), newest.time))


def with_whole_list(listed: ChildList, event: Entry) -> ChildList:
    """Call before `with_event`, for one that names every item, as a deletion does."""
    if ordering.is_shut_out(listed.events, event):
        return listed
    times = (time for time in {*listed.whole_at, event.time} if time <= listed.events[-1].time)  # Or it was false.
    return structs.replace(listed, whole_at=tuple(sorted(times)[-_RECENT_SIGHTINGS:]))


def with_held_back(listed: ChildList, event: Entry, key: str, *, from_file: bool) -> ChildList:
    """For an object's own event, which is not among those of its list unless it is written."""
    known = listed.timelines.get(ITS_OWN, Timeline())
    seen = _sighting(event, key, from_file=from_file)._replace(is_held_back=True)
    later = (one for one in known.sightings if (one.time, not one.is_held_back) > (event.time, False))
    timeline = _with_seen(known, seen, key, event, all(one.seen is Seen.IN_A_FILE for one in later))
    return structs.replace(listed, timelines=listed.timelines | {ITS_OWN: _with_absences(timeline, listed.whole_at)})


def without_deleted_keys(listed: ChildList) -> ChildList:
    """A deletion takes the values along."""
    if not listed.events or (newest := listed.events[-1]).phase != Phase.DELETED:
        return listed

    def emptied(timeline: Timeline) -> Timeline:
        since = {one.mark for one in timeline.sightings if _is_held_back_after(one, newest.time)}
        return Timeline(timeline.sightings, tuple(key for key in timeline.keys if mark_of(key) in since))

    return structs.replace(listed, timelines={item: emptied(timeline) for item, timeline in listed.timelines.items()})


def turns_of(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The first of each run under one key."""
    return [next(own) for _, own in groupby(sightings, attrgetter("mark"))]


def ending_in(known: Mapping[str, Timeline], keys: Mapping[str, str], time: int) -> dict[str, Timeline]:
    """`keys` are those that the objects have now, as their newest event says, which is of that `time`."""

    def ending(timeline: Timeline, key: str | None) -> Timeline:
        mark = NO_KEY if key is None else mark_of(key)
        if [one.mark for one in timeline.sightings if not _is_held_back_after(one, time)][-1:] == [mark]:
            return timeline
        return _with(timeline, Sighting(time, mark), key, is_newest=True)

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


def keys_given_up(listed: ChildList, time: int) -> Iterator[FormerKey]:
    """By the items that the list of that time was the first to lack."""
    for timeline in listed.timelines.values():
        for before, turn in pairwise(turns_of(timeline.sightings)):
            if (turn.time, turn.mark) == (time, NO_KEY):
                yield _former(timeline, before.mark)


def _former(timeline: Timeline, mark: str) -> FormerKey:
    return FormerKey(mark, next((key for key in timeline.keys if mark_of(key) == mark), None))


def _sighting(event: Entry, key: str, *, from_file: bool) -> Sighting:
    how = Seen.IN_A_FILE if from_file else Seen.BEING_MADE if event.phase == Phase.CREATED else Seen.IN_AN_EVENT
    return Sighting(event.time, mark_of(key), how)


def _with_seen(known: Timeline, seen: Sighting, key: str, event: Entry, is_newest: bool) -> Timeline:
    sighting = _loaded(known.sightings, seen, event, is_newest=is_newest) if seen.seen is Seen.IN_A_FILE else seen
    return _with(known, sighting, key, is_newest=is_newest) if sighting else known


def _with_absences(timeline: Timeline, whole_at: Sequence[int]) -> Timeline:
    known = timeline.sightings
    times, since = {one.time for one in known}, known[-_RECENT_SIGHTINGS:][0].time
    absences = (Sighting(time, NO_KEY) for time in whole_at if time > since and time not in times)
    every = sorted([*known, *absences], key=attrgetter("time"))
    turning = (one for before, one in pairwise(every) if not before.mark == one.mark == NO_KEY)
    return structs.replace(timeline, sightings=(every[0], *turning))


def _keys_now(listed: ChildList, timelines: Mapping[str, Timeline]) -> dict[str, str]:
    """The keys that the objects have as of the newest event. An item's is its row's, unless another is known."""
    if ITS_OWN in timelines:
        return dict(zip([ITS_OWN], listed.events[-1].cells, strict=False))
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


def _is_held_back_after(sighting: Sighting, time: int) -> bool:
    return sighting.is_held_back and sighting.time > time and sighting.seen is not Seen.IN_A_FILE


def _loaded(known: Sequence[Sighting], new: Sighting, event: Entry, *, is_newest: bool) -> Sighting | None:
    """A file's time may be when its record was made, which says nothing of when that took its key."""
    if is_newest:
        return new if known and new.time > known[-1].time else new._replace(time=event.arrived[0])
    if any(one.mark == new.mark for one in known):
        return None
    # It once had the key. A stay of no length gives way to anyone who is known to have had it.
    time = min((one.time for one in known if one.time >= new.time), default=new.time)
    return new._replace(time=time, seen=Seen.IN_AN_EVENT)


def _with(timeline: Timeline, new: Sighting, key: str | None, *, is_newest: bool) -> Timeline:
    known = timeline.sightings
    if is_newest:  # What else is dated later is from a file, or had a false time.
        later = [one for one in known if _is_held_back_after(one, new.time) and new.seen is not Seen.IN_A_FILE]
        sightings = [*(one._replace(time=min(one.time, new.time)) for one in known if one not in later), new, *later]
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
        return place == 0 or len({(one.mark, one.is_held_back) for one in every[place - 1 : place + 2]}) > 1

    recent = len(every) - _RECENT_SIGHTINGS
    return tuple(one for place, one in enumerate(every) if place >= recent or is_at_an_edge(place))[-_MOST_SIGHTINGS:]
