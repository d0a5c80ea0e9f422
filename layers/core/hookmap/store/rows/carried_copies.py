"""The members that a record's events had, for its later events that hold only what has changed."""

from collections.abc import Callable

from msgspec import Struct

from hookmap.store.aws.table import Item, Key
from hookmap.store.documents import Documents
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import copy_key

CARRIED = "carried"
"""The sort key, beside the copy that lookups read."""


class CarriedCopy(Struct, frozen=True, omit_defaults=True, kw_only=True):
    events: tuple[Entry, ...] = ()
    """Their cells are the members that each had."""
    mapping_id: str = ""
    version: int = 0
    """The mapping's, at the last event."""
    has_amounts: bool = False
    """The destination's schema may ask for them, which the mapping alone does not show."""
    lost_until: dict[str, int] = {}
    """By a digest of each member's route: the time of this record's last event that was taken and is gone, or 0.

    History has yet to be read for a member that is not here.
    """
    missed_until: int = 0
    """Until then, the mapping passed over events that it takes now. This record may have had one."""
    resumed: int = 0
    """When its connection had last ceased to have `wholeRecords: true`, as of the last event."""


def carried_key(mapping_id: str, record: str) -> Key:
    return copy_key(mapping_id, record)[0], CARRIED


class CarriedCopies:
    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def revise(self, key: Key, change: Callable[[CarriedCopy], CarriedCopy], *, save: bool = True) -> CarriedCopy:
        return self._documents.revise(key, self.open, change, save=save)

    def open(self, item: Item | None) -> CarriedCopy:
        return self._documents.open(item, CarriedCopy) if item else CarriedCopy()
