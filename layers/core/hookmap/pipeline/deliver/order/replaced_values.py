"""Keeps a value that has stood for long, in case the event that replaces it is taken back. Pure.

One that was replaced sooner needs no keeping, as history still has its event.
"""

from collections.abc import Iterator, Sequence

from msgspec import structs

from hookmap.store.formats import DAY, HISTORY_SECONDS
from hookmap.store.rows.ledger import Entry

LONG_STANDING_SECONDS = 7 * DAY


def with_replaced_named(living: Sequence[Entry]) -> Iterator[Entry]:
    """Only a new entry can tell whose values it replaces: afterwards those in between are dropped."""
    now, authors = max(entry.arrived[0] for entry in living), dict[str, Entry]()
    for entry in living:
        if entry.is_revocable:
            since = entry.arrived[0] - LONG_STANDING_SECONDS * 10**6
            old = {one.token for field in entry.cells if (one := authors.get(field)) and one.arrived[0] < since}
            entry = structs.replace(entry, is_revocable=False, replaced=tuple(sorted(old.union(entry.replaced))))
        if entry.replaced and entry.arrived[0] + HISTORY_SECONDS * 10**6 < now:
            entry = structs.replace(entry, replaced=())
        authors |= dict.fromkeys(entry.cells, entry)
        yield entry


def in_reserve(living: Sequence[Entry]) -> set[tuple[str, str]]:
    """The cells, by token and field."""
    tokens = {token for entry in living for token in entry.replaced}
    return {(entry.token, field) for entry in living if entry.token in tokens for field in entry.cells}


def without(ordered: Sequence[Entry], token: str) -> list[Entry]:
    """The newest of the others takes over its reserve, as that may be taken back next."""
    others = [entry for entry in ordered if entry.token != token]
    replaced = {one for entry in ordered if entry.token == token for one in entry.replaced}
    if others and (replaced := replaced - {others[-1].token}):
        others[-1] = structs.replace(others[-1], replaced=tuple(sorted(replaced.union(others[-1].replaced))))
    return others
