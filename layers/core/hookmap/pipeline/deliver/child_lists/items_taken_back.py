"""What a list's timelines say of an item whose event was written, and should have been held back. Pure."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import groupby, pairwise, zip_longest

from msgspec import structs

from hookmap.pipeline.deliver.child_lists.held_back_items import rows_of, with_rows_held_back
from hookmap.pipeline.deliver.child_lists.sightings import mark_of, turns_of
from hookmap.store.rows.child_lists import NO_KEY, ChildList, Timeline

_MOST_TAKEN_BACK = 100
"""Each stores its list anew. In a longer one, only those do that are known to have had another key."""


def may_have_set_its_key(listed: ChildList, item: str, time: int) -> bool:
    """Whether its event of that time counts as written, and so has to be `taken_back` if it is held back after all."""
    sightings = listed.timelines.get(item, Timeline()).sightings
    matters = len(listed.timelines) <= _MOST_TAKEN_BACK or len({one.mark for one in sightings} - {NO_KEY}) > 1
    return matters and any(one.time == time and one.mark and not one.is_held_back for one in sightings)


def taken_back(listed: ChildList, item: str, time: int) -> ChildList:
    """The item's event of that time should have been held back."""
    if (timeline := listed.timelines.get(item)) is None:
        return listed
    flipped = (one._replace(is_held_back=True) if one.time == time and one.mark else one for one in timeline.sightings)
    timeline = structs.replace(timeline, sightings=tuple(one for one, _ in groupby(flipped)))
    return with_rows_held_back(listed, structs.replace(listed, timelines=listed.timelines | {item: timeline}), {})


def has_its_keys_to_itself(listed: ChildList, item: str) -> bool:
    """Any other item that has had one of them had left it before. Or their rows could not go back one by one."""
    came = {one.mark: one.time for one in reversed(listed.timelines.get(item, Timeline()).sightings) if one.mark}
    others = (own.sightings for other, own in listed.timelines.items() if other != item)
    stays = (pair for sightings in others for pair in zip_longest(sightings, sightings[1:]))
    return all(after and after.time < came[one.mark] for one, after in stays if one.mark in came)


def changes_its_key(listed: ChildList, item: str, time: int) -> bool:
    return any(one.time == time for one in turns_of(listed.timelines.get(item, Timeline()).sightings)[1:])


def rows_due_to(listed: ChildList, item: str) -> set[str] | None:
    """The mark of the row that an item which is held back should have, if any. None where it is not held back."""
    if not any(one.is_held_back for one in listed.timelines.get(item, Timeline()).sightings[-1:]):
        return None
    return {mark for mark, owner in rows_of(listed.timelines).owners.items() if owner == item}


class Moves:
    """The changes of key among one list's items."""

    def __init__(self, timelines: Mapping[str, Timeline]) -> None:
        self._timelines = timelines

    def vacated_at(self, item: str, key: str) -> int:
        """As `PendingRecord` has it. A key that passes from one item to another within one list keeps its row."""
        mark, own = mark_of(key), self._timelines.get(item, Timeline()).sightings
        came = next((one.time for one in own if one.mark == mark), 0)
        return max((time for time in self._left_at.get(mark, ()) if time < came), default=0)

    @cached_property
    def _left_at(self) -> dict[str, list[int]]:
        times = defaultdict[str, list[int]](list)
        for timeline in self._timelines.values():
            for before, turn in pairwise(turns_of(one for one in timeline.sightings if not one.is_held_back)):
                times[before.mark] += [turn.time] if turn.mark != NO_KEY else []
        return times
