"""Rows that several of the source's objects fill, as a customer's subscriptions do under `key: customer`. Pure."""

from collections.abc import Sequence

from hookmap.store.rows.ledger import Entry

MOST_OBJECTS = 3
"""Whose values the ledger keeps, for when the newest is deleted."""


def of_deleted_objects(living: Sequence[Entry]) -> set[tuple[str, str]]:
    """The cells, by token and field."""
    deleted = {entry.parent: place for place, entry in enumerate(living) if entry.is_own_parent and entry.deletes}
    gone = (entry for place, entry in enumerate(living) if place < deleted.get(entry.parent, 0))
    return {(entry.token, field) for entry in gone for field in entry.cells}


def in_reserve(living: Sequence[Entry]) -> set[tuple[str, str]]:
    gone = of_deleted_objects(living)
    own = [entry for entry in living if entry.is_own_parent]
    alive = {entry.parent for entry in {entry.parent: entry for entry in own}.values() if not entry.deletes}
    kept = [parent for parent in dict.fromkeys(entry.parent for entry in reversed(own)) if parent in alive]
    others = [entry for entry in living if not entry.is_own_parent] if own else []
    newest = {
        (entry.parent, field): (entry.token, field)
        for entry in (*others, *(entry for entry in own if entry.parent in kept[:MOST_OBJECTS]))
        for field in entry.cells
    }
    return set(newest.values()) - gone
