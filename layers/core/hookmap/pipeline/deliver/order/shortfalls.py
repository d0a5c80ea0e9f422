"""When a newer event knows too little to replace a cell. Pure."""

from collections.abc import Sequence
from operator import attrgetter

from hookmap.model.record import NEWEST_WINS, Rule
from hookmap.store.rows.ledger import Entry

MOST_SORTS = 5


def leaves_alone(entry: Entry, author: Entry, field: str, largest: int) -> bool:
    """`author` wrote the cell, and `largest` is the greatest `size` before `entry`."""
    is_other_objects = field in entry.of_one_object and not (entry.subject and entry.subject == author.subject)
    return reads_the_same(entry, author, field) or is_other_objects or lacks_an_input(entry, author, field, largest)


def reads_the_same(entry: Entry, author: Entry, field: str) -> bool:
    """What was read of an object stays right when that object is deleted, or comes without that member."""
    return field in entry.unread and author.read_for.get(field) in (None, entry.read_for.get(field))


def lacks_an_input(entry: Entry, author: Entry, field: str, largest: int) -> bool:
    """A sender may leave out what is empty, or what has not changed. An event of half the size does the second."""
    if field not in entry.missed or set(entry.missed[field]).isdisjoint(author.had):
        return False
    if entry.abridged or (entry.kind and author.kind and entry.kind != author.kind):
        return True
    withdraws = entry.rules.get(field) in (Rule.CLEAR_OWN, Rule.REPLACE_OWN)
    return entry.size > 0 and (withdraws or 2 * (entry.size - 1) <= largest - 1)


def in_reserve(living: Sequence[Entry]) -> set[tuple[str, str]]:
    """The cells, by token and field, that decide whether the newest replaces that of an event which is still to come.

    They are the last that replaces any cell, and after it the first, last and largest of each sort of shortfall.
    """
    cells: set[tuple[str, str]] = set()
    for field in {field for entry in living for field in (*entry.missed, *entry.unread, *entry.of_one_object)}:
        sorts: dict[object, list[Entry]] = {}
        for entry in (entry for entry in living if field in entry.cells):
            is_own = field in entry.of_one_object
            if not (is_own or field in entry.missed or field in entry.unread):
                sorts = {} if entry.rules.get(field) in NEWEST_WINS else sorts
            sort = entry.missed.get(field), entry.kind, entry.read_for.get(field), is_own and entry.subject
            sorts[sort] = [*sorts.pop(sort, ()), entry]
        for alike in list(sorts.values())[-MOST_SORTS:]:
            cells |= {
                (entry.token, field) for entry in (alike[0], alike[-1], max(reversed(alike), key=attrgetter("size")))
            }
    return cells
