"""Which rows a list has while the filters hold some of its items back, in any order of arrival. Pure.

A row stays for as long as the list has its key, or the item that was last written to it is held back.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby
from typing import NamedTuple

from msgspec import structs

from hookmap.pipeline.deliver.child_lists.item_keys import MOST_KEYS, ItemKeys
from hookmap.pipeline.deliver.child_lists.sightings import mark_of, written_keys
from hookmap.store.rows.child_lists import ITS_OWN, NO_KEY, ChildList, Sighting, Timeline


class Rows(NamedTuple):
    """Had the events come in order. All are by the mark of a key."""

    owners: dict[str, str | None]
    """Those that there are, with their items. None where only the key is still listed."""
    written_at: dict[str, int]
    ended: dict[str, int]
    """When each of the others was removed, or took another key."""


def rows_of(timelines: Mapping[str, Timeline]) -> Rows:
    if ITS_OWN in timelines or not any(one.sightings[-1].is_held_back for one in timelines.values()):
        return Rows({}, {}, {})
    every = sorted(((one, item) for item, own in timelines.items() for one in own.sightings), key=_time_of)
    (owners, written_at, ended), listed = Rows({}, {}, {}), Counter[str]()
    keys, rows = dict[str, str](), dict[str, str]()
    for time, at_once in groupby(every, _time_of):
        given_up = set[str]()
        for seen, item in at_once:
            given_up.add(was := keys.get(item, NO_KEY))
            keys[item] = seen.mark
            listed[was] -= 1
            listed[seen.mark] += 1
            if not seen.is_held_back and owners.get(row := rows.pop(item, NO_KEY)) == item:
                owners[row] = None
                given_up.add(row)
            if not seen.is_held_back and seen.mark != NO_KEY:
                owners[seen.mark], written_at[seen.mark], rows[item] = item, time, seen.mark
        for mark in (one for one in given_up if one in owners and owners[one] is None and not listed[one]):
            del owners[mark], written_at[mark]
            ended[mark] = time
    return Rows(owners, written_at, {mark: time for mark, time in ended.items() if mark not in owners})


def _time_of(pair: tuple[Sighting, str]) -> int:
    return pair[0].time


def with_rows_held_back(before: ChildList, listed: ChildList, written: Mapping[str, str]) -> ChildList:
    """`listed` has taken an event's keys alone for its rows. `written` are the keys of that event's items that pass."""
    rows = rows_of(listed.timelines)
    if before.settings not in ("", listed.settings) or not (rows.owners or rows.ended):
        return listed
    held_back = _keys_of_rows(before, listed, written, rows)
    own_rows = dict.fromkeys(keys[0] for keys in held_back.values())
    others = {
        item: keys
        for item, keys in listed.item_keys.items()
        if not (item in held_back or keys[0] in own_rows or mark_of(keys[0]) in rows.ended)
    }
    history = {item: tuple(key for key in keys if key not in own_rows) for item, keys in others.items()}
    in_use = {*own_rows, *(key for keys in history.values() for key in keys)}
    for item, (row, *formers) in held_back.items():
        # Its row may have yet to leave a key that has just been taken back, whoever should have had a row there.
        held = {one.mark for one in listed.timelines[item].sightings if one.is_held_back}
        leaving = {key for key in before.item_keys.get(item, ())[1:] if mark_of(key) in held}
        free = (key for key in formers if key in leaving or mark_of(key) not in rows.owners)
        history[item] = row, *(key for key in free if key not in in_use)
        in_use.update(history[item])
    alive = {key for item in held_back for key in history[item]}
    return structs.replace(
        listed,
        item_keys=history,
        members=tuple(dict.fromkeys([*listed.members, *own_rows])),
        kept=tuple(key for key in listed.kept if key not in own_rows),
        left={key: event_id for key, event_id in listed.left.items() if key not in alive},
    )


def _keys_of_rows(before: ChildList, listed: ChildList, written: Mapping[str, str], rows: Rows) -> ItemKeys:
    """Of the items that are held back and have one, its key first."""
    members, found = set(map(mark_of, listed.members)), {}
    holders = {key: item for item, keys in before.item_keys.items() for key in keys}
    for item, timeline in listed.timelines.items() if rows.owners else ():
        last, keys = timeline.sightings[-1], written_keys(timeline)
        followed = {*before.item_keys.get(item, ()), written.get(item)}
        has_a_row = (
            keys and rows.owners.get(mark_of(keys[0])) == item and (keys[0] in followed or keys[0] in before.members)
        )
        if last.is_held_back and last.mark in members and has_a_row:
            # Another's row may still be under a key that both have had.
            own = (key for key in keys if key in followed and holders.get(key, item) == item)
            formers = *own, *before.item_keys.get(item, ())
            found[item] = tuple(dict.fromkeys([keys[0], *formers]))[:MOST_KEYS]
    return found
