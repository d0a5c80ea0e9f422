"""Rows that several of the source's objects fill, as a customer's subscriptions do under `key: customer`. Pure."""

from collections import Counter
from collections.abc import Sequence

from hookmap.model.record import FIRST_WINS
from hookmap.store.rows.ledger import ANY_KIND, Entry
from hookmap.store.runs import RECORD_DIGITS

MOST_KNOWN = 200
"""Of each kind, that the ledger knows to hold the row, and as many that it knows to be deleted."""
MOST_OBJECTS = 20
"""Of each kind, whose values the ledger keeps for when newer ones are deleted."""
MOST_PAYMENTS = 3
"""Of these kinds, which are many, and which their source never deletes."""
_PAYMENTS = frozenset({"charge", "checkout.session", "payment_intent", "payout", "refund"})


def of_deleted_objects(living: Sequence[Entry]) -> set[tuple[str, str]]:
    """The cells, by token and field."""
    return {(entry.token, field) for entry in deleted_since(living) for field in (*entry.cells, *entry.choices)}


def deleted_since(living: Sequence[Entry]) -> list[Entry]:
    """The entries whose object has been deleted."""
    deletions = ((entry.parent, place) for place, entry in enumerate(living) if entry.is_own_parent and entry.deletes)
    deleted = dict(deletions)
    return [entry for place, entry in enumerate(living) if entry.parent and place < deleted.get(entry.parent, 0)]


def in_reserve(living: Sequence[Entry]) -> set[tuple[str, str]]:
    if not any(entry.is_own_parent for entry in living):
        return set()
    counts, is_kept = Counter[object](), dict[str | None, bool]({None: True})
    for entry in (entry for entry in reversed(living) if entry.parent not in is_kept):
        counts[sort := (entry.kind, entry.is_idle)] += not entry.deletes
        is_kept[entry.parent] = not entry.deletes and counts[sort] <= (
            MOST_PAYMENTS if entry.kind in _PAYMENTS else MOST_OBJECTS
        )
    newest = {(one.parent, field): (one.token, field) for one in living if is_kept[one.parent] for field in one.cells}
    return set(newest.values()) - of_deleted_objects(living)


def holds_until_deleted(entry: Entry) -> bool:
    """Of the last entry of an object, or of a list."""
    return not (entry.deletes or entry.is_idle or (entry.is_own_parent and entry.kind in _PAYMENTS))


def newest_without_values(living: Sequence[Entry], ended: Entry) -> tuple[int, Entry] | None:
    """Of the holders that may count now that another has `ended`, the first whose values are gone, and its rank."""
    if not (ended.is_own_parent and (ended.deletes or ended.is_idle)):
        return None
    alike = (one for one in living if ended.kind in (one.kind, ANY_KIND))
    last = {one.parent: one for one in alike if one.is_own_parent and one.parent}
    with_values = {one.parent for one in living if one.cells}
    holders = [one for one in reversed(living) if last.get(one.parent or "") is one and holds_until_deleted(one)]
    ranked = enumerate(holders[:MOST_OBJECTS])
    return next(((rank, one) for rank, one in ranked if one.parent not in with_values), None)


def turning_points(living: Sequence[Entry]) -> set[str]:
    """The tokens of the entries with which each object last began, and ceased, to hold the row.

    They show whether another object's deletion, which may still come, was that of the row's last.
    """
    holds, turns = dict[str | None, bool](), dict[object, str]()
    for entry in (entry for entry in living if entry.is_own_parent and entry.parent):
        was = holds.get(entry.parent, False)
        holds[entry.parent] = now = not (entry.deletes or entry.is_idle) and (was or entry.creates)
        turns |= {(entry.parent, now): entry.token} if now != was else {}
    return set(turns.values())


def first_under_new_keys(living: Sequence[Entry]) -> set[str]:
    """The tokens of the entries with which objects took their present keys. A token starts with a digest of its key."""
    last, first = dict[str, str](), dict[str, str]()
    for entry in living:
        if entry.is_own_parent and entry.parent and not entry.deletes:
            was, last[entry.parent] = last.get(entry.parent), entry.token[:RECORD_DIGITS]
            first |= {entry.parent: entry.token} if was not in (None, last[entry.parent]) else {}
    return set(first.values())


def giving_way(living: Sequence[Entry]) -> set[tuple[str, str]]:
    """The cells, by token and field, of idle objects, where one of their kind that is not idle has a say.

    A first value stays the first.
    """
    last = {entry.parent: entry for entry in living if entry.is_own_parent and entry.parent}
    if not any(entry.gives_way for entry in last.values()):
        return set()
    holders = {parent for parent, one in last.items() if not (one.deletes or one.is_idle or one.gives_way)}
    held = {(one.kind, field) for one in living if one.parent in holders for field in (*one.cells, *one.choices)}
    idle = (entry for entry in living if entry.parent in last and last[entry.parent].gives_way)
    cells = ((one, field) for one in idle for field in (*one.cells, *one.choices) if (one.kind, field) in held)
    return {(one.token, field) for one, field in cells if one.rules.get(field) not in FIRST_WINS}
