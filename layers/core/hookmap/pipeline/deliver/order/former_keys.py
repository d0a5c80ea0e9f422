"""What the row of an object's former key is to that object. Pure."""

from collections.abc import Collection
from enum import Enum, auto
from operator import attrgetter

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.ledger import Entry, RowState
from hookmap.store.runs import is_run_of

MOST_LEFT = 20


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
    if removal.parent in state.left:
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
    return set(ordering.parents_of(state.entries)) - state.left.keys()


def has_passed_on(state: RowState, owner: str | None, time: int, mapping_id: str, key: str) -> bool:
    """Whether the row was made for the object, and others came to it only after the `time` at which that left."""
    written = [entry for entry in state.entries if entry.creates]
    others = [entry for entry in written if entry.parent in holders_of(state) - {owner}]
    under_this_key = [entry for entry in others if is_run_of(entry.token, mapping_id, key)]
    is_alone = all(entry.time >= time for entry in under_this_key or others)
    return is_alone and min(written, key=attrgetter("arrived")).parent == owner


def left_by(state: RowState, ids: Collection[str | None], time: int) -> RowState:
    left = [*state.left.items(), *((one or "", min(time, state.left.get(one or "", time))) for one in ids)]
    return structs.replace(state, left=dict(left[-MOST_LEFT:]))


def held_by(state: RowState, ids: Collection[str | None]) -> RowState:
    """The ledger of an object's newest key, to which it may have come back."""
    return structs.replace(state, left={one: time for one, time in state.left.items() if one not in ids})


def as_one_object(state: RowState, survivor: str | None, merged_ids: Collection[str]) -> RowState:
    """What was of the merged objects is now the survivor's. One that had left the key before stays out."""
    holders = set(merged_ids) - state.left.keys()
    if holders.intersection(ordering.parents_of(state.entries)) and _has_only_passed_through(state, survivor):
        entries = tuple(one for one in state.entries if one.parent != survivor)
        state = held_by(structs.replace(state, entries=entries), [survivor])
    entries = tuple(structs.replace(one, parent=survivor) if one.parent in holders else one for one in state.entries)
    return structs.replace(state, entries=entries) if holders else state


def _has_only_passed_through(state: RowState, survivor: str | None) -> bool:
    """It left the row to an object that was not yet known to have been merged into it."""
    own = [one for one in state.entries if one.parent == survivor]
    return own[-1].deletes and own[-1].phase != Phase.DELETED if own else survivor in state.left


def outlasts_deletion(state: RowState, deletion: Entry) -> bool:
    """Of an object that has left this key. Only a row that was kept still has something of it."""
    return standing_in(held_by(state, [deletion.parent]), deletion) not in (Standing.OWNS, Standing.SHARES)
