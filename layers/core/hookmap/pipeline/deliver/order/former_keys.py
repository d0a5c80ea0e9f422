"""What the row of an object's former key is to that object. Pure."""

from collections.abc import Collection
from enum import Enum, auto
from operator import attrgetter

from msgspec import structs

from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.ledger import Entry, NewKey, RowState
from hookmap.store.runs import is_run_of

MOST_NEW_KEYS = 20
EARLIER = " (earlier)"
"""Follows the id of an object that has come back to a key, for what named that key before it left."""


class Standing(Enum):
    LEFT = auto()
    """The ledger knows of this change already, or of a later one."""
    UNKNOWN = auto()
    """It has no event of the object, though one may be on its way."""
    SHARES = auto()
    """The row stays, for another object of its kind."""
    CO_OWNS = auto()
    """The row is also that of an object of another kind, such as another app's user."""
    OWNS = auto()


def standing_in(state: RowState, removal: Entry) -> Standing:
    if removal.parent in state.new_keys:
        return Standing.LEFT
    if removal.parent not in ordering.parents_of(state.entries) or ordering.is_shut_out(state.entries, removal):
        return Standing.UNKNOWN
    left = ordering.since_deletion(ordering.with_event(state.entries, removal, corrects=False))
    if removal.parent in ordering.parents_of(left):  # It has since come back.
        return Standing.LEFT
    if any(entry.creates for entry in left):
        return Standing.SHARES
    return Standing.OWNS if holders_of(state) == {removal.parent} else Standing.CO_OWNS


def holders_of(state: RowState) -> set[str]:
    """The row's parents, without those that have left for another key."""
    return set(ordering.parents_of(state.entries)) - state.new_keys.keys()


def while_alone(state: RowState, owner: str | None, left: NewKey, mapping_id: str, key: str) -> NewKey:
    """With its time no later than when another of the row's objects came, and none where that was there first."""
    others = holders_of(state) - {owner}
    first = held_since(state, others, mapping_id, key) or min(_times_of(state, others), default=left.time)
    if first >= left.time:
        return left
    was_first = any(0 < time < first for time in (left.since, *_times_of(state, [owner])))
    return left._replace(time=first) if was_first else NewKey(left.key)


def _times_of(state: RowState, owners: Collection[str | None]) -> list[int]:
    return [entry.time for entry in state.entries if entry.creates and entry.parent in owners]


def held_since(state: RowState, owners: Collection[str | None], mapping_id: str, key: str) -> int:
    """Since when one of them is known to have had the key, or 0. A row may have come with events of another key."""
    left = {entry.parent: entry.time for entry in state.entries if entry.deletes}
    own = (one for one in state.entries if one.creates and one.parent in owners and one.time >= left.get(one.parent, 0))
    return min((entry.time for entry in own if is_run_of(entry.token, mapping_id, key)), default=0)


def has_had_others(state: RowState, owner: str | None) -> bool:
    return bool({*holders_of(state), *(one.removesuffix(EARLIER) for one in state.new_keys)} - {owner})


def was_left_since(state: RowState, owner: str | None, time: int) -> bool:
    """By another object, which was then taken to have shared the key."""
    return any(entry.deletes and entry.parent != owner and entry.time > time for entry in state.entries)


def was_made_for(state: RowState, owner: str | None) -> bool:
    return min((entry for entry in state.entries if entry.creates), key=attrgetter("arrived")).parent == owner


def left_for(state: RowState, owner: str | None, new_key: NewKey) -> RowState:
    new_keys = [*state.new_keys.items(), (owner or "", new_key)]
    return structs.replace(state, new_keys=dict(new_keys[-MOST_NEW_KEYS:]))


def held_by(state: RowState, ids: Collection[str | None], key: str) -> RowState:
    """The ledger of an object's newest `key`, to which it may have come back."""
    others = {one: new for one, new in state.new_keys.items() if one not in ids}
    earlier = {one + EARLIER: new for one, new in state.new_keys.items() if one in ids and new.time}
    state = structs.replace(state, new_keys=earlier | others)
    return moved_on(state, ids, key)


def moved_on(state: RowState, ids: Collection[str | None], key: str) -> RowState:
    """The ledger of a key that the object had left before, with the `key` that it has now."""
    own = {one: new for one, new in state.new_keys.items() if one.removesuffix(EARLIER) in ids and new.key and new.time}
    return structs.replace(state, new_keys=state.new_keys | {one: new._replace(key=key) for one, new in own.items()})


def as_one_object(state: RowState, survivor: str | None, merged_ids: Collection[str]) -> RowState:
    """What was of the merged objects is now the survivor's. One that had left the key before stays out."""
    holders = set(merged_ids) - state.new_keys.keys()
    entries = (structs.replace(one, parent=survivor) if one.parent in holders else one for one in state.entries)
    return structs.replace(state, entries=tuple(entries)) if holders else state


def outlasts_deletion(state: RowState, deletion: Entry) -> bool:
    """Of an object that has left this key. Only a row that was kept still has something of it."""
    others = {one: key for one, key in state.new_keys.items() if one != deletion.parent}
    return standing_in(structs.replace(state, new_keys=others), deletion) not in (Standing.OWNS, Standing.SHARES)
