"""What the row of an object's former key is to that object. Pure."""

from enum import Enum, auto

from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.ledger import Entry, RowState


class Standing(Enum):
    LEFT = auto()
    """The ledger knows of the change already."""
    UNKNOWN = auto()
    """It has no event of the object, though one may be on its way."""
    SHARES = auto()
    """The row stays, for another object."""
    OWNS = auto()


def standing_in(state: RowState, removal: Entry) -> Standing:
    if removal.parent in state.new_keys:
        return Standing.LEFT
    if removal.parent not in ordering.parents_of(state.entries) or ordering.is_shut_out(state.entries, removal):
        return Standing.UNKNOWN
    left = ordering.since_deletion(ordering.with_event(state.entries, removal, corrects=False))
    if removal.parent in ordering.parents_of(left):  # It has since come back.
        return Standing.LEFT
    return Standing.SHARES if any(entry.creates for entry in left) else Standing.OWNS
