"""An item that the filters hold back keeps the row of its last written key, for as long as it stays listed. Pure."""

from collections.abc import Mapping
from itertools import takewhile

from msgspec import structs

from hookmap.pipeline.deliver.child_lists.item_keys import MOST_KEYS, ItemKeys
from hookmap.pipeline.deliver.child_lists.sightings import mark_of, written_keys
from hookmap.store.rows.child_lists import ITS_OWN, ChildList, Sighting, Timeline


def with_rows_held_back(before: ChildList, listed: ChildList, written: Mapping[str, str]) -> ChildList:
    """`listed` has taken an event's keys alone for its rows. `written` are the keys of that event's items that pass."""
    if before.settings not in ("", listed.settings) or not (held_back := _held_back(before, listed, written)):
        return listed
    others = {item: keys for item, keys in listed.item_keys.items() if item not in held_back}
    rows, in_use = {keys[0] for keys in others.values()}, {key for keys in others.values() for key in keys}
    held_back = {item: keys for item, keys in held_back.items() if keys[0] not in rows}
    own_rows = dict.fromkeys(keys[0] for keys in held_back.values())
    in_use.update(listed.members, own_rows)
    history = {item: tuple(key for key in keys if key not in own_rows) for item, keys in others.items()}
    history |= {item: (row, *(key for key in keys if key not in in_use)) for item, (row, *keys) in held_back.items()}
    alive = {key for item in held_back for key in history[item]}
    return structs.replace(
        listed,
        item_keys=history,
        members=tuple(dict.fromkeys([*listed.members, *own_rows])),
        kept=tuple(key for key in listed.kept if key not in own_rows),
        left={key: event_id for key, event_id in listed.left.items() if key not in alive},
    )


def _held_back(before: ChildList, listed: ChildList, written: Mapping[str, str]) -> ItemKeys:
    """Without those whose rows have passed to another."""
    if not any(timeline.sightings[-1].is_held_back for item, timeline in listed.timelines.items() if item != ITS_OWN):
        return {}
    members, found = set(map(mark_of, listed.members)), {}
    last_written = {one.mark: item for one, item in _written_in_order(listed.timelines)}
    for item, timeline in listed.timelines.items():
        followed = {*before.item_keys.get(item, ()), written.get(item)}
        since = list(takewhile(lambda one: one.is_held_back, reversed(timeline.sightings)))
        if since and since[0].mark in members and (keys := written_keys(timeline)) and keys[0] in followed:
            is_still_its_row = timeline.sightings[-len(since) - 1].mark == mark_of(keys[0])
            if is_still_its_row and last_written[mark_of(keys[0])] == item:
                found[item] = tuple(key for key in keys if key in followed)[:MOST_KEYS]
    return found


def _written_in_order(timelines: Mapping[str, Timeline]) -> list[tuple[Sighting, str]]:
    """Each with its item."""
    every = ((one, item) for item, timeline in timelines.items() for one in timeline.sightings)
    return sorted(pair for pair in every if not pair[0].is_held_back)
