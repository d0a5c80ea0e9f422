"""When a newer event knows too little to replace a cell. Pure."""

from hookmap.model.record import Rule
from hookmap.store.rows.ledger import Entry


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
    if entry.kind and author.kind and entry.kind != author.kind:
        return True
    withdraws = entry.rules.get(field) in (Rule.CLEAR_OWN, Rule.REPLACE_OWN)
    return entry.size > 0 and (withdraws or 2 * (entry.size - 1) <= largest - 1)  # Each has its id.
