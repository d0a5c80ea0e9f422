"""Whom a key such as an email means, from when each object that has had it came and left. Pure."""

import math
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from hookmap.pipeline.deliver.child_lists.sightings import turns_of
from hookmap.pipeline.deliver.units import subject_of
from hookmap.store.formats import DAY
from hookmap.store.rows.child_lists import NO_KEY, Seen, Sighting
from hookmap.store.rows.key_holders import ObjectId

_AHEAD_OF_ITS_HOLDER = DAY * 10**6
"""For so long before an object is seen with a key, what names that key is taken to mean it and not the one before."""
_BY_START, _BY_END = attrgetter("start"), attrgetter("end")


class Holder(NamedTuple):
    id: ObjectId
    sightings: Sequence[Sighting]
    keys: Sequence[str]
    """The newest first. Empty once it is deleted or erased, but not for an item that has left its list."""
    survivor: str | None = None
    """The id of the object that it has been merged into, whose `keys` come first."""
    test_mode: bool = False
    is_unwritten: bool = False
    """The filters held back its events with the key in question, so it has no row under that."""
    row_keys: Sequence[str] = ()
    """Those that its row may have, the likeliest first."""


class Stay(NamedTuple):
    holder: Holder
    start: int
    end: float
    from_file: bool
    may_be_older: bool
    """Its object was there before its timeline began, with this key for all that is known."""
    ends_in_deletion: bool
    """Whoever has the key next counts as the same record, made again."""


class Tenancy:
    def __init__(self, mark: str, holders: Sequence[Holder]) -> None:
        self._mark = mark
        self.holders = holders
        self.stays = [stay for holder in holders for stay in _stays_of(holder, mark)]

    def seen_in(self, *, test_mode: bool) -> "Tenancy":
        """A test event falls back on live objects, and a live one never on test objects."""
        own = [one for one in self.holders if one.test_mode == test_mode]
        return Tenancy(self._mark, own or (self.holders if test_mode else ()))

    def end_for(self, holder: Holder) -> float:
        return max((stay.end for stay in self.stays if stay.holder.id == holder.id), default=0)

    def comes_after(self, holder: Holder, time: int) -> bool:
        """Whether it had yet to take the key, or to be restored with it."""
        marks = [one.mark for one in holder.sightings if one.time <= time]
        is_due = any(stay.start > time for stay in self.stays if stay.holder.id == holder.id)
        return is_due and (self._mark not in marks or marks[-1] == NO_KEY)

    def meant(self, since: int, time: int, strangers: Sequence[int] = ()) -> list[Holder]:
        """By an event of that `time`, whose record has named the key `since` then. The last to be seen comes first.

        `strangers` are the times of events under the key whose objects are not known.
        """
        then = [stay for stay in self.stays if stay.start <= since < stay.end]
        then = then or [stay for stay in self.stays if stay.end == since]
        if living := [stay for stay in then if not stay.ends_in_deletion]:
            return _of_sharers([stay for stay in living if not stay.holder.is_unwritten] or living, time)
        deleted = max((stay.end for stay in then), default=0)
        later = [one for one in self.stays if one.start >= since and one.end > deleted and not one.ends_in_deletion]
        following, soon = min(later, key=_BY_START, default=None), since + _AHEAD_OF_ITS_HOLDER
        last = max((stay for stay in self.stays if stay.end <= since), key=_BY_END, default=None)
        if last and not (then or last.ends_in_deletion):
            is_another = following and not _is_merged_with(last.holder, following.holder)
            is_taken = following and is_another and (following.from_file or following.start <= soon)
            if not (is_taken or any(last.end <= one <= soon for one in strangers)):
                return [last.holder]
        if following and following.start > soon and not (then or last):
            older = [stay for stay in later if stay.may_be_older and stay.start < following.end]
            return _of_sharers(older or [following], time)
        return [following.holder] if following else []

    def deleted_since(self, since: int, time: int) -> tuple[str, ...]:
        """The subjects that had the key for an event of that `time`, if all have been deleted with it since."""
        deleted = self.sharers_deleted_since(since, time)
        return deleted if len(deleted) == sum(stay.start <= since < stay.end for stay in self.stays) else ()

    def sharers_deleted_since(self, since: int, time: int) -> tuple[str, ...]:
        """The same, whether or not others are left."""
        then = (stay for stay in self.stays if stay.start <= since < stay.end)
        return tuple(stay.holder.id.subject for stay in then if stay.ends_in_deletion and time < stay.end)

    def vacant_before(self, time: int) -> int:
        """Since when nobody had had the key. What named it earlier is settled, whatever happened at that `time`."""
        return int(max((min(stay.end, time) for stay in self.stays if stay.start < time), default=0))

    def may_move_links(self, time: int) -> bool:
        """Whether an object's coming to the key at that time may give what names it another row."""
        has_been_left = any(stay.end < math.inf and not stay.ends_in_deletion for stay in self.stays)
        staying = (stay for stay in self.stays if stay.end == math.inf and not stay.holder.is_unwritten)
        return has_been_left and not any(stay.start < time for stay in staying)


def _stays_of(holder: Holder, mark: str) -> Iterator[Stay]:
    turns = turns_of(holder.sightings)
    for place, first in enumerate(turns):
        if first.mark == mark:
            after, from_file = turns[place + 1 :], first.seen is Seen.IN_A_FILE
            yield Stay(
                holder,
                first.time,
                after[0].time if after else math.inf,
                from_file,
                may_be_older=place == 0 and first.seen is not Seen.BEING_MADE,
                ends_in_deletion=[one.mark for one in after] == [NO_KEY] and not holder.survivor,
            )


def _is_merged_with(merged: Holder, other: Holder) -> bool:
    """The key of a merged object means what that has become, which may only later be seen to have it."""
    return bool(
        merged.survivor and (other.survivor == merged.survivor or other.id.parent == subject_of(merged.survivor))
    )


def _of_sharers(stays: Sequence[Stay], time: int) -> list[Holder]:
    def last_seen(holder: Holder) -> int:
        return max((one.time for one in holder.sightings if one.time <= time), default=0)

    staying = [stay for stay in stays if time < stay.end] or [max(stays, key=_BY_END)]
    return sorted((stay.holder for stay in staying), key=last_seen, reverse=True)
