"""Runs a path over a body, giving each match with its place."""

import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass

from hookmap.engine.read.location import Location
from hookmap.engine.read.scope import RecordScope, subject_currency
from hookmap.engine.read.source_units import TO_COMPARE, has_meanings, interpret
from hookmap.model.event import Dialect
from hookmap.model.gaps import GAP, has_gap, is_gap
from hookmap.model.meaning import Extent, Meaning
from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, Value, plain
from hookmap.paths import Path, compile_path, format_path
from hookmap.paths.path import DeadEnd
from hookmap.paths.selectors import Segment
from hookmap.transforms.value_types import Kind, describe, kind_of

_NO_EXTENTS = Dialect().extent


class Search:
    """A `[?...]` compares what a field would read: money in major units, and instants. Matches are raw values."""

    def __init__(self, text: str) -> None:
        self.path = compile_path("$" + text[1:] if text[:2] in ("@", "@.", "@[") else text)
        self.members = self.path.pattern if self.path.pattern == self.path.names else None
        """The names of a path that is nothing but member names."""
        self.has_filter = self.path.many and "?" in text
        self.uses_root = self.has_filter and "$" in text[1:]
        self.stem = _plain_stem(self.path.text) if self.path.many else self.path

    def plain_object(self, body: Value) -> Location | None:
        """The quick way to the usual record: an object at the end of a plain path."""
        if self.members is None:
            return None
        parents: tuple[Value, ...] = ()
        for name in self.members:
            parents += (body,)
            body = body.get(name) if type(body) is dict else None
        return Location(body, self.members, parents) if type(body) is dict else None

    def in_body(self, scope: RecordScope) -> list[Location]:
        return self.locations(Location(scope.event.body, (), ()), scope)

    def locations(self, start: Location, scope: RecordScope) -> list[Location]:
        if self.members is not None and (location := _walk_members(start, self.members)):
            return [location]
        return self.start_at(start, scope).locations()

    def start_at(self, start: Location, scope: RecordScope) -> "Walk":
        if not self.has_filter:
            return self.within(start, scope.dialect)
        currency = subject_currency(scope)
        if self.uses_root and "root" not in scope.memo:
            scope.memo["root"] = interpret(Location(scope.event.body, (), ()), scope.dialect, TO_COMPARE, currency)
        return self.within(start, scope.dialect, currency, scope.memo.get("root"))

    def within(
        self,
        start: Location,
        dialect: Dialect,
        currency: Value = ABSENT,
        root: Value = None,
        applied: frozenset[Meaning] = TO_COMPARE,
    ) -> "Walk":
        searched = start.value
        if self.has_filter and has_meanings(dialect):
            # Only the part that is searched, so that an unreadable amount elsewhere fails nothing.
            for stem in self.stem.find(searched):
                part = interpret(_walk(start, stem.location), dialect, applied, currency)
                searched = _with_part(searched, stem.location, part)
        return Walk(self.path, self.stem, start, dialect, searched, root)

    def items_around(self, location: Location, start: Location) -> list[Location]:
        stem = self.stem.names or ()
        first = len(start.parents) + next((at for at, key in enumerate(stem) if type(key) is int), len(stem)) + 1
        chain, names = (*location.parents, location.value), location.names
        items = []
        for depth in range(len(chain) - 1, first - 1, -1):
            if type(chain[depth]) is dict:
                items.append(Location(chain[depth], names, chain[:depth]))
            if type(chain[depth - 1]) is dict:
                names = names[:-1]
        return items


@dataclass(frozen=True, slots=True)
class Walk:
    """One path over one value."""

    path: Path
    stem: Path
    start: Location
    dialect: Dialect
    searched: Value
    """The value of `start` as the path's filters see it."""
    root: Value

    def routes(self) -> list[tuple[str | int, ...]]:
        return [match.location for match in self.path.find(self.searched, root=self.root)]

    def location_at(self, route: tuple[str | int, ...]) -> Location:
        return _walk(self.start, route)

    def locations(self) -> list[Location]:
        return list(map(self.location_at, self.routes()))

    def collections(self) -> set[tuple[str | int, ...]]:
        """The routes of the lists and objects whose items it goes through."""
        found: set[tuple[str | int, ...]] = set()
        for segment, matches in self.path.trail(self.searched, root=self.root):
            if segment is None and not self.path.tail:
                found |= {match.location[:-1] for match in matches if match.location}
            elif segment and type(segment.key) is not str and not segment.descends:
                found |= {match.location for match in matches}
        return found

    def placed(self, origins: Sequence[Location], *, is_gathered: bool) -> list[Location]:
        """The matches within the one place that the value came from, or the places that its items were gathered from.

        Empty where steps have lost track of those.
        """
        value, routes = self.start.value, self.routes()
        if len(origins) == 1:
            return [_walk(Location(value, origins[0].names, origins[0].parents), route) for route in routes]
        if not (is_gathered and type(value) is list and len(value) == len(origins) and all(routes)):
            return []
        starts = [Location(item, origin.names, origin.parents) for item, origin in zip(value, origins, strict=True)]
        return [_walk(starts[int(route[0])], route[1:]) for route in routes]

    def dead_end(self) -> DeadEnd | None:
        return self.path.dead_end(self.searched, root=self.root)

    def without_a_match(self) -> Value:
        """Null or `[]` where the body says that there is no such value, and absent where it does not say."""
        end = self.dead_end()
        if end and (obstacle := end.obstacle):
            parent, kind = format_path(obstacle.location), type(obstacle.value)
            raise ProblemError(
                "wrong_parent",
                f"The path goes on below {parent}, which is {describe(kind_of(obstacle.value) or Kind.TEXT)}.",
                fix=f"pick from the list, as in {parent}[0] or {parent}[*]"
                if kind is list
                else f"read {parent} itself, with lookupField for an id or parseJson for JSON; or list a second path",
                value=plain(obstacle.value),
            )
        if end and end.lacks_item and not self.path.many:
            return None
        parent = self.stem.get(self.start.value)
        return parent if parent is None or parent is ABSENT else []

    def all_locations(self) -> list[Location]:
        """As `locations`, but fails where the source has left out items that might have matched."""
        matches, lists = self.path.find_with_lists(self.searched, root=self.root)
        require_whole([_walk(self.start, match.location) for match in lists], self.dialect)
        return [_walk(self.start, match.location) for match in matches]

    def require_no_gap(self) -> None:
        """Fails where an erasure has taken an item that the path would give, or might."""
        steps = self.path.trail(self.searched, root=self.root)
        if any(_meets_gap(segment, match.value) for segment, matches in steps for match in matches):
            raise ProblemError(
                "cut_list",
                "An erasure has taken an item that this needs out of its list.",
                fix="have the source send the record again, and discard this failure",
            )


def _meets_gap(segment: Segment | None, value: Value) -> bool:
    if segment is None:
        return has_gap(value)
    if type(value) is dict:
        if segment.key is None:
            return is_gap(value) or any(map(is_gap, value.values()))
        return segment.key not in value and any(name.startswith(GAP) for name in value)
    return type(value) is list and segment.key is None and segment.needs_all(value) and any(map(is_gap, value))


def has_extents(dialect: Dialect) -> bool:
    return dialect.extent is not _NO_EXTENTS


def require_whole(locations: Iterable[Location], dialect: Dialect) -> None:
    for location in locations:
        is_member = type(location.value) is list and location.parents and type(location.parents[-1]) is dict
        if is_member and dialect.extent(location.names, location.parents[-1]) is Extent.CUT:
            raise ProblemError(
                "cut_list",
                f"The source sent only {len(location.value):,} of the items of {'.'.join(location.names[-2:])}, "
                "and this needs them all.",
                fix="read a total that the source gives, or an item by its position, such as [0]",
            )


def _walk_members(start: Location, members: tuple[str, ...]) -> Location | None:
    """The quick way for the usual path. None leaves other Unicode forms of a name to `Path.find`."""
    value, parents = start.value, start.parents
    for name in members:
        if type(value) is not dict or name not in value:
            return None
        parents += (value,)
        value = value[name]
    return Location(value, start.names + members, parents)


def _walk(start: Location, location: tuple[str | int, ...]) -> Location:
    value, names, parents = start.value, start.names, start.parents
    for segment in location:
        parents += (value,)
        value = value[segment]
        if isinstance(segment, str):
            names += (segment,)
    return Location(value, names, parents)


def _with_part(document: Value, location: tuple[str | int, ...], part: Value) -> Value:
    if not location:
        return part
    changed = copy(document)
    changed[location[0]] = _with_part(document[location[0]], location[1:], part)
    return changed


def _plain_stem(text: str) -> Path:
    """The longest plain path that `text` starts with: `labels` for `labels[*].name`."""
    for cut in reversed([found.start() for found in re.finditer(r"[.\[]", text) if found.start()]):
        try:
            stem = compile_path(text[:cut])
        except ProblemError:
            continue
        if stem.names is not None:
            return stem
    return compile_path("$")
