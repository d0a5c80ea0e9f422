"""What a late list does to the rows of keys and items that the newest one has held back. Pure."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.pipeline.deliver.child_lists.held_back_items import rows_of
from hookmap.pipeline.deliver.child_lists.sightings import mark_of
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.store.rows.child_lists import ChildList
from hookmap.store.rows.ledger import Entry, RowState


class LateList(NamedTuple):
    removals: Mapping[str, Entry]
    """By key, of the rows that went since, though their keys are listed again."""
    stayed_until: Mapping[str, int]
    """By key, for those that it was the last to write and that are still there, the time of the newest list."""


IN_TIME = LateList({}, {})


def of_late_list(listed: ChildList, event: Entry, written: Collection[str], parent: str) -> LateList:
    """The `event` is in `listed` already, and `written` are those of its keys that pass."""
    if not TIMELESS <= event.time < (newest := listed.events[-1].time):
        return IN_TIME
    rows = rows_of(listed.timelines)
    formers = {key for keys in listed.item_keys.values() for key in keys[1:]}
    ended = rows.ended | listed.held_back
    times = {key: ended.get(mark_of(key), 0) for key in listed.members if ended and key not in formers}

    def bears_on(key: str, time: int) -> bool:
        if key in event.cells:
            return key in written and time > event.time
        return time == event.time or (time > event.time and mark_of(key) in rows.ended)

    def removal_at(time: int) -> Entry:
        removal = Entry(f"left {time}", time, Phase.UPDATED, "", creates=False, deletes=True)
        return structs.replace(removal, parent=parent, test_mode=event.test_mode)

    return LateList(
        {key: removal_at(time) for key, time in times.items() if bears_on(key, time)},
        {key: newest for key in written if rows.owners and rows.written_at.get(mark_of(key)) == event.time},
    )


def has_written_before(state: RowState, removal: Entry) -> bool:
    """Whether its list has."""
    return any(one.parent == removal.parent and one.time < removal.time and not one.deletes for one in state.entries)


def without_removals(ledger: tuple[Entry, ...], entry: Entry, until: int) -> tuple[Entry, ...]:
    """Its list took it to have left by then, before this entry showed whose row it is."""

    def is_undone(one: Entry) -> bool:
        is_a_removal = one.deletes and one.parent == entry.parent and one.phase != Phase.DELETED
        return is_a_removal and entry.time < one.time <= until

    return tuple(one for one in ledger if not is_undone(one)) if until else ledger
