"""When a newer event knows too little to replace a cell. Pure."""

from hookmap.model.record import Rule
from hookmap.store.rows.ledger import Entry


def leaves_alone(entry: Entry, author: Entry, field: str, largest: int) -> bool:
    """`author` wrote the cell, and `largest` is the greatest `size` before `entry`."""
    return (
        _is_other_objects(entry, author, field)
        or reads_the_same(entry, author, field)
        or lacks_an_input(entry, author, field, largest)
    )


def may_leave_alone(entry: Entry, field: str) -> bool:
    return field in entry.of_one_object or field in entry.unread or field in entry.missed


def _is_other_objects(entry: Entry, author: Entry, field: str) -> bool:
    """Where the author's object is not known, only a null clears."""
    is_own = entry.subject == author.subject if author.subject else field not in entry.rules
    return field in entry.of_one_object and not is_own


def _is_its_own_null(entry: Entry, author: Entry, field: str) -> bool:
    """Or the value that the object had under another kind would come back."""
    is_null = field in entry.choices and entry.choices[field].position is None and field not in entry.rules
    return is_null and author.subject in ("", entry.subject)


def reads_the_same(entry: Entry, author: Entry, field: str) -> bool:
    """What was read of an object stays right when that object is deleted, or comes without that member."""
    return field in entry.unread and author.read_for.get(field) in (None, entry.read_for.get(field))


def lacks_an_input(entry: Entry, author: Entry, field: str, largest: int) -> bool:
    """A sender may leave out what is empty, or what has not changed. An event of half the size does the second."""
    if field not in entry.missed or set(entry.missed[field]).isdisjoint(author.had):
        return False
    is_other_kind = entry.kind and author.kind and entry.kind != author.kind
    if entry.abridged or (is_other_kind and not _is_its_own_null(entry, author, field)):
        return True
    withdraws = entry.rules.get(field) in (Rule.CLEAR_OWN, Rule.REPLACE_OWN)
    return entry.size > 0 and (withdraws or is_small(entry, largest))


def is_small(entry: Entry, largest: int) -> bool:
    return 2 * (entry.size - 1) <= largest - 1
