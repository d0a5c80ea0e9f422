"""Keeps a value that has stood for long, in case the event that replaces it is taken back. Pure.

One that was replaced sooner needs no keeping, as history still has its event.
"""

from collections.abc import Iterable, Sequence
from itertools import starmap

from msgspec import structs

from hookmap.pipeline.deliver.order.ordering import cells_of
from hookmap.store.formats import DAY, HISTORY_SECONDS
from hookmap.store.rows.ledger import Entry

LONG_STANDING_SECONDS = 7 * DAY


def with_replaced_named(living: Sequence[Entry]) -> list[Entry]:
    """Only a new entry can tell whose values it replaces: afterwards those in between are dropped."""
    reserved = {token for entry in living for token in entry.replaced}

    def named(place: int, entry: Entry) -> Entry:
        if not entry.is_revocable:
            return entry
        since = entry.arrived[0] - LONG_STANDING_SECONDS * 10**6
        old = {one.token for one in living[:place] if one.arrived[0] < since and one.cells.keys() & entry.cells}
        if old & reserved:  # What is only kept for another event must not be kept any longer for this one.
            old -= reserved - {cell.token for field, cell in cells_of(living[:place]).items() if field in entry.cells}
        return structs.replace(entry, is_revocable=False, replaced=tuple(sorted(old.union(entry.replaced))))

    return released(starmap(named, enumerate(living)), max(entry.arrived[0] for entry in living))


def released(entries: Iterable[Entry], now: int) -> list[Entry]:
    """Without the reserves of those that are too old to be taken back."""
    oldest = now - HISTORY_SECONDS * 10**6
    return [structs.replace(one, replaced=()) if one.replaced and one.arrived[0] < oldest else one for one in entries]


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
