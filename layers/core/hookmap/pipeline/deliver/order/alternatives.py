"""Cells that events speak of only in part, so that the newest does not simply win. Pure.

A HubSpot event tells of one path of a `from`, or of one case. Each of those is an alternative with a value of its own,
and an event replaces or withdraws only those that it tells of.
"""

from collections.abc import Collection, Iterator, Sequence

from hookmap.pipeline.deliver.order.contest import competes, tells_of_alternatives
from hookmap.store.rows.ledger import Entry

MOST_KEPT = 12
_Alternative = tuple[str, int]
"""What it is among, and its position there."""


def overruled(living: Sequence[Entry], gone: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """The cells, by token and field, that give way to another alternative's. Those that are `gone` have no say."""
    cells: set[tuple[str, str]] = set()
    for field in _fields(living):
        if held := _held([entry for entry in living if (entry.token, field) not in gone], field):
            newest_among, _ = next(reversed(held))
            winner = held[min(one for one in held if one[0] == newest_among)]
            # Those of its own kind are played in turn, as the newest may know too little to replace the cell.
            rivals = (
                one for one in living if field in one.choices or field in winner.choices or one.kind != winner.kind
            )
            cells |= {(entry.token, field) for entry in rivals if entry is not winner and competes(entry, field)}
    return cells


def in_reserve(living: Sequence[Entry]) -> set[tuple[str, str]]:
    """The cells, by token and field, that count again once a newer alternative is withdrawn."""
    fields = _fields(living)
    return {(entry.token, field) for field in fields for entry in [*_held(living, field).values()][-MOST_KEPT:]}


def last_to_rule_out(living: Sequence[Entry]) -> set[str]:
    """The tokens of the entries that keep a late event from bringing an alternative back."""
    last = {
        (field, one): entry.token for field in _fields(living) for entry in living for one in _ruled_out(entry, field)
    }
    tokens = set(last.values())
    return set([entry.token for entry in living if entry.token in tokens][-MOST_KEPT:])


def _fields(living: Sequence[Entry]) -> set[str]:
    return {field for entry in living for field in entry.choices if tells_of_alternatives(entry, field)}


def _ruled_out(entry: Entry, field: str) -> Iterator[_Alternative]:
    if choice := entry.choices.get(field):
        yield from ((choice.among, position) for position in choice.ruled_out)


def _held(living: Sequence[Entry], field: str) -> dict[_Alternative, Entry]:
    """The entry that gave each alternative the value that it has now, the newest last."""
    held: dict[_Alternative, Entry] = {}
    for entry in living:
        for alternative in _ruled_out(entry, field):
            held.pop(alternative, None)
        if not competes(entry, field):
            continue
        if (choice := entry.choices.get(field)) is None:
            replaced = (one for one, earlier in held.items() if one[0] == entry.kind or field in earlier.choices)
            held = _without(held, replaced) | {(entry.kind, 0): entry}
        elif choice.position is not None:
            own = choice.among, choice.position
            held = _without(held, (one for one in held if one == own or one[0] != choice.among)) | {own: entry}
    return held


def _without(held: dict[_Alternative, Entry], replaced: Iterator[_Alternative]) -> dict[_Alternative, Entry]:
    gone = set(replaced)
    return {one: entry for one, entry in held.items() if one not in gone}
