"""Whom a key such as an email means, from when each object that has had it came and left. Pure."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from hookmap.store.formats import DAY
from hookmap.store.rows.child_lists import NO_KEY, Sighting
from hookmap.store.rows.key_holders import ObjectId

_AHEAD_OF_ITS_HOLDER = DAY * 10**6
"""For so long before an object is seen with a key, what names that key is taken to mean it and not the one before."""


class Holder(NamedTuple):
    id: ObjectId
    sightings: Sequence[Sighting]
    keys: Sequence[str]
    """The one that it has now comes first. There are none once it is deleted or erased."""
    survivor: str | None = None
    """The id of the object that it has been merged into, whose `keys` those are."""
    test_mode: bool = False


class Stay(NamedTuple):
    holder: Holder
    start: int
    end: float
    from_file: bool
    """It may have begun at any time before its `start`."""
    is_final: bool
    """Its object was deleted under the key. Whoever has that next counts as the same record, made again."""


class Tenancy:
    def __init__(self, mark: str, holders: Sequence[Holder]) -> None:
        self.holders = [one for one in holders if not one.test_mode] or holders
        self.stays = [stay for holder in self.holders for stay in _stays_of(holder, mark)]

    def end_for(self, holder: Holder) -> float:
        return max(stay.end for stay in self.stays if stay.holder is holder)

    @property
    def has_been_left(self) -> bool:
        return any(stay.end < math.inf and not stay.is_final for stay in self.stays)

    def meant(self, since: int, time: int, strangers: Sequence[int] = ()) -> list[Holder]:
        """By an event of that `time`, whose record has named the key `since` then. The last to be seen comes first.

        `strangers` are the times of events under the key whose objects are not known, and so cannot be given.
        """
        then = [stay for stay in self.stays if stay.start <= since < stay.end]
        if living := [stay for stay in then if not stay.is_final]:
            staying = [stay for stay in living if time < stay.end] or [max(living, key=attrgetter("end"))]
            return sorted((stay.holder for stay in staying), key=lambda one: _last_seen(one, time), reverse=True)
        later = (stay for stay in self.stays if stay.start > since and not stay.is_final)
        following = min(later, key=attrgetter("start"), default=None)
        last = max((stay for stay in self.stays if stay.end <= since), key=attrgetter("end"), default=None)
        if last and not (then or last.is_final):
            soon = since + _AHEAD_OF_ITS_HOLDER
            is_taken = following and (following.from_file or following.start <= soon)
            if not (is_taken or any(last.end <= one <= soon for one in strangers)):
                return [last.holder]
        return [following.holder] if following else []

    def vacant_before(self, time: int) -> int:
        """Since when nobody had had the key. What named it earlier is settled, whatever happened at that `time`."""
        return int(max((min(stay.end, time) for stay in self.stays if stay.start < time), default=0))


def _stays_of(holder: Holder, mark: str) -> Iterator[Stay]:
    turns = [next(own) for _, own in groupby(holder.sightings, attrgetter("mark"))]
    for place, first in enumerate(turns):
        if first.mark == mark:
            after = turns[place + 1 :]
            is_final = [one.mark for one in after] == [NO_KEY] and not holder.survivor
            yield Stay(holder, first.time, after[0].time if after else math.inf, first.from_file, is_final)


def _last_seen(holder: Holder, time: int) -> int:
    return max((one.time for one in holder.sightings if one.time <= time), default=0)
