"""The members that an event which holds only what changed takes from its record's earlier events."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

from hookmap.engine.read.compile_context import Findings
from hookmap.engine.record.inputs import ID_NAMES
from hookmap.model.values import Value

Route = tuple[str, ...]
"""Member names, with list positions left out."""
_WRAPPERS = frozenset({"attributes", "data", "fields", "object", "payload", "properties"})


@dataclass(frozen=True, slots=True)
class CarriedMembers:
    location: Route
    """Of the record in its body. The others start at the record."""
    routes: frozenset[Route]
    by_field: dict[str, list[Route]]
    """Of the fields that read nothing but the record."""
    tested: list[Route]
    """By the filters."""
    in_parts: frozenset[Route]
    """The objects that come in parts. Any other comes whole, so that a new address gets no line of the old one."""

    def at_any_depth(self) -> Self:
        return replace(self, in_parts=_holders(self.routes))

    def merged(self, earlier: Value, later: Value, at: Route = ()) -> Value:
        if not self._adds_to(earlier, later, at):
            return later
        return earlier | {name: self.merged(earlier.get(name), value, (*at, name)) for name, value in later.items()}

    def only_those_of(self, named: Value, data: Value, at: Route = ()) -> Value:
        if not self._adds_to(named, data, at):
            return data
        return {name: self.only_those_of(named[name], data[name], (*at, name)) for name in data if name in named}

    def untouched(self, earlier: Value, later: Value) -> set[str]:
        """The fields that depend on nothing which `later` has."""
        by_field = self.by_field.items()
        return {name for name, read in by_field if not any(self._replaces(earlier, later, route) for route in read)}

    def settles_filters(self, data: Value) -> bool:
        return all(self._replaces(data, data, route) for route in self.tested)

    def in_body(self, body: Value, data: Value, depth: int = 0) -> Value:
        """The body, with `data` for its record."""
        if depth == len(self.location):
            return data
        return body | {(name := self.location[depth]): self.in_body(body[name], data, depth + 1)}

    def _adds_to(self, earlier: Value, later: Value, at: Route) -> bool:
        if not (at in self.in_parts and type(earlier) is dict and type(later) is dict):
            return False
        return not at or all(earlier[name] == later[name] for name in ID_NAMES if name in earlier and name in later)

    def _replaces(self, earlier: Value, later: Value, route: Route) -> bool:
        for depth, name in enumerate(route):
            if not self._adds_to(earlier, later, route[:depth]):
                break
            if name not in later:
                return False
            earlier, later = earlier.get(name), later[name]
        return True


def carried_members(
    findings: Findings, location: Route, computed: Collection[str], *, has_filters: bool
) -> CarriedMembers | None:
    """None where each cell has one member of its own, and so just stays while that is absent.

    The `computed` fields have a value even then. With filters all members are carried, as a small event may be the
    first that makes a row.
    """

    def within(read: Collection[Route]) -> list[Route]:
        return [names[len(location) :] for names in read if names[: len(location)] == location]

    needing = (read for name, read in findings.reads.items() if has_filters or len(read) > 1 or name in computed)
    wanted = [names for read in needing for names in read]
    if not (routes := within([*wanted, *findings.filter_reads])):
        return None
    by_field = {name: own for name, read in findings.reads.items() if len(own := within(read)) == len(read)}
    holders = _holders(routes)
    ids = [*within(findings.key_reads), *((*holder, name) for holder in holders for name in ID_NAMES)]
    wrappers = {holder for holder in holders if not holder or holder[-1] in _WRAPPERS}
    return CarriedMembers(
        location,
        frozenset([*routes, *ids]),
        by_field,
        within(findings.filter_reads),
        _holders(within(findings.key_reads)) | wrappers,
    )


def _holders(routes: Collection[Route]) -> frozenset[Route]:
    return frozenset(route[:depth] for route in routes for depth in range(len(route)))
