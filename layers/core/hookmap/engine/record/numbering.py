"""Keeps each record's position, which is the key of one with no id, when an erasure takes out those before it.

A filter cannot tell whether it matched what a gap stands for. So the body's first gap notes, for each record path,
which of its matches are left: `1a2b3c4d=-++` for the last two of three. Digits would be a word that could be erased.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple
from zlib import crc32

from hookmap.engine.read.location import Location
from hookmap.engine.read.scope import RecordScope
from hookmap.engine.read.search import Search, Walk
from hookmap.model.event import Dialect, Event
from hookmap.model.gaps import GAP, first_gap, has_gap, is_gap
from hookmap.model.problem import ProblemError
from hookmap.model.references import NO_REFERENCES
from hookmap.model.values import EPOCH, Value
from hookmap.paths.selectors import Key

Route = tuple[Key, ...]
"""The names and list positions that lead to a record."""

_KEPT, _ERASED = "+", "-"


class Numbering(NamedTuple):
    locations: Sequence[Location | None]
    """By position. None for a record that has been erased."""
    certain: bool = True


def numbered(search: Search, locations: Sequence[Location], body: Value) -> Numbering:
    """`locations` are the path's matches in a body that may have gaps."""
    kept = [location for location in locations if not _is_erased(location)]
    signs = _signs_in(body).get(_name_of(search))
    if signs is not None and signs.count(_KEPT) == len(kept):
        remaining = iter(kept)
        return Numbering([next(remaining) if sign == _KEPT else None for sign in signs])
    may_have_shifted = search.has_filter and has_gap(body if search.uses_root else search.stem.get(body))
    return Numbering([None if _is_erased(location) else location for location in locations], not may_have_shifted)


def note_numbering(paths: Iterable[tuple[Search, Dialect]], before: Value, after: Value) -> None:
    """Changes `after`, which is `before` with more gaps."""
    notes = set()
    for search, dialect in paths:
        with suppress(ProblemError):
            old, new = routes_by_position(search, dialect, before), _routes(search, dialect, after)
            if old is not None and (signs := _signs(old, [route for route, one in new if not _is_erased(one)])):
                notes.add(f"{_name_of(search)}={signs}")
    if gap := first_gap(after):
        gap[GAP] = " ".join(sorted(notes)) or True


def routes_by_position(search: Search, dialect: Dialect, body: Value) -> list[Route | None] | None:
    """An erased record has None. None where the positions are not certain. Raises `ProblemError`."""
    found = _routes(search, dialect, body)
    numbering = numbered(search, [location for _, location in found], body)
    kept = (route for route, location in found if not _is_erased(location))
    return [None if one is None else next(kept) for one in numbering.locations] if numbering.certain else None


def walk_over(search: Search, dialect: Dialect, body: Value) -> Walk:
    """Raises `ProblemError`."""
    return search.start_at(Location(body, (), ()), RecordScope(Event("", "", EPOCH, body), dialect, NO_REFERENCES))


def _routes(search: Search, dialect: Dialect, body: Value) -> list[tuple[Route, Location]]:
    walk = walk_over(search, dialect, body)
    return [(route, walk.location_at(route)) for route in walk.routes()]


def _signs(old: Sequence[Route | None], kept: list[Route]) -> str:
    """Empty where the path has gained a match, as one can whose filter compares with the erased item."""
    left = set(kept)
    if [route for route in old if route in left] != kept:
        return ""
    return "".join(_KEPT if route in left else _ERASED for route in old)


def _signs_in(body: Value) -> dict[str, str]:
    note = gap[GAP] if (gap := first_gap(body)) else None
    return {name: signs for name, _, signs in (one.partition("=") for one in str(note).split())}


def _name_of(search: Search) -> str:
    """Not its text, which may spell the erased value."""
    return f"{crc32(search.path.text.encode()):08x}"


def _is_erased(location: Location) -> bool:
    return is_gap(location.value) or any(type(parent) is dict and GAP in parent for parent in location.parents)
