"""When one object had which key, whatever the order in which its events come. Pure."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from operator import attrgetter

from msgspec import structs

from hookmap.destinations.kit.exact_match import comparable
from hookmap.model.event import Phase
from hookmap.store.rows.child_lists import NO_KEY, Seen, Sighting, Timeline
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest

RECENT_SIGHTINGS = 12
"""Of older ones, only the first and the last under each key stay. A change that is so late is taken to have lasted."""
_MOST_SIGHTINGS = 100


def mark_of(key: str) -> str:
    """Stands for a key in all of its spellings, and outlasts its erasure."""
    return digest(str(comparable(key)), length=16)


def turns_of(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The first of each run under one key."""
    return [next(own) for _, own in groupby(sightings, attrgetter("mark"))]


def written_keys(timeline: Timeline) -> list[str]:
    """Its keys in events that were not held back, the newest first."""
    by_mark = {mark_of(key): key for key in timeline.keys}
    marks = dict.fromkeys(one.mark for one in reversed(timeline.sightings) if not one.is_held_back)
    return [by_mark[mark] for mark in marks if mark in by_mark]


def sighting_of(event: Entry, key: str, *, from_file: bool) -> Sighting:
    how = Seen.IN_A_FILE if from_file else Seen.BEING_MADE if event.phase == Phase.CREATED else Seen.IN_AN_EVENT
    return Sighting(event.time, mark_of(key), how)


def with_seen(known: Timeline, seen: Sighting, key: str | None, event: Entry, *, is_newest: bool) -> Timeline:
    sighting = _loaded(known.sightings, seen, event, is_newest=is_newest) if seen.seen is Seen.IN_A_FILE else seen
    return with_sighting(known, sighting, key, is_newest=is_newest) if sighting else known


def with_absences(timeline: Timeline, whole_at: Sequence[int]) -> Timeline:
    known = timeline.sightings
    times, since = {one.time for one in known}, known[-RECENT_SIGHTINGS:][0].time
    absences = (Sighting(time, NO_KEY) for time in whole_at if time > since and time not in times)
    every = sorted([*known, *absences], key=attrgetter("time"))
    turning = (one for before, one in pairwise(every) if not before.mark == one.mark == NO_KEY)
    return structs.replace(timeline, sightings=(every[0], *turning))


def with_sighting(timeline: Timeline, new: Sighting, key: str | None, *, is_newest: bool) -> Timeline:
    known = timeline.sightings
    if is_newest:  # What else is dated later is from a file, or had a false time.
        later = [one for one in known if is_held_back_after(one, new.time) and new.seen is not Seen.IN_A_FILE]
        sightings = [*(one._replace(time=min(one.time, new.time)) for one in known if one not in later), new, *later]
    else:
        sightings = list(known) if new in known else sorted([new, *known], key=attrgetter("time"))
    kept = _still_needed(one for one, _ in groupby(sightings))
    keys = [*timeline.keys, *filter(None, [key])] if is_newest else [*filter(None, [key]), *timeline.keys]
    by_mark = {mark_of(one): one for one in keys}
    newest_first = dict.fromkeys(one.mark for one in reversed(kept))
    return Timeline(kept, tuple(by_mark[mark] for mark in newest_first if mark in by_mark))


def is_held_back_after(sighting: Sighting, time: int) -> bool:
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


def _still_needed(sightings: Iterable[Sighting]) -> tuple[Sighting, ...]:
    every = list(sightings)

    def is_at_an_edge(place: int) -> bool:
        return place == 0 or len({(one.mark, one.is_held_back) for one in every[place - 1 : place + 2]}) > 1

    recent = len(every) - RECENT_SIGHTINGS
    return tuple(one for place, one in enumerate(every) if place >= recent or is_at_an_edge(place))[-_MOST_SIGHTINGS:]
