"""The members that an event which holds only what changed takes from its record's earlier events."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Self

from hookmap.engine.read.compile_context import Findings
from hookmap.engine.read.location import CURRENCY_NAMES, own_currency_names
from hookmap.engine.record.inputs import ID_NAMES, ComputedInputs
from hookmap.engine.schema_binding import SchemaBinding
from hookmap.mapping.model import FieldMapping, MappingFile
from hookmap.model.values import Value

Route = tuple[str, ...]
"""Member names, with list positions left out."""
WRAPPERS = frozenset({"attributes", "data", "fields", "object", "payload", "properties"})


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
    currencies: dict[str, list[Route]]
    """By field of money, where its currency may be named."""
    amounts: frozenset[str]
    """Those fields whose destination holds the currency apart, so that even a large event needs both."""
    inputs: dict[str, list[Route]]
    """Of the fields whose value depends on more than one member, or is there without theirs. Not the currencies."""

    @property
    def needed(self) -> set[Route]:
        return set(self.tested).union(*self.inputs.values())

    def read_by(self, field: str) -> set[Route]:
        return {*self.by_field.get(field, ()), *self.inputs.get(field, ()), *self.currencies.get(field, ())}

    def tells_of(self, data: Value, route: Route) -> bool:
        """Whether it has that member, or an object that comes whole and lacks it. One with an amount may be a part."""
        is_money = any(route in self.read_by(name) for name in self.currencies)
        return (self.at_any_depth() if is_money else self)._replaces(data, data, route)

    def names_currency(self, data: Value, field: str) -> bool:
        return any(_at(data, route) is not None for route in self.currencies.get(field, ()))

    def at_any_depth(self) -> Self:
        return replace(self, in_parts=_holders(self.routes))

    def merged(self, earlier: Value, later: Value, at: Route = ()) -> Value:
        if not self._adds_to(earlier, later, at):
            return later
        if self.currencies and not later.keys().isdisjoint(CURRENCY_NAMES):  # Whichever name the earlier one had.
            earlier = {name: value for name, value in earlier.items() if name not in CURRENCY_NAMES}
        return earlier | {name: self.merged(earlier.get(name), value, (*at, name)) for name, value in later.items()}

    def only_those_of(self, named: Value, data: Value, at: Route = ()) -> Value:
        if not self._adds_to(named, data, at):
            return data
        return {name: self.only_those_of(named[name], data[name], (*at, name)) for name in data if name in named}

    def untouched(self, earlier: Value, later: Value) -> set[str]:
        """The fields that depend on nothing which `later` has."""
        by_field = self.by_field.items()
        unread = (name for name, read in by_field if not any(self._replaces(earlier, later, route) for route in read))
        return {name for name in unread if not self._changes_currency(earlier, later, name)}

    def with_amounts(self, earlier: Value, later: Value) -> Value:
        """With the `amounts` that it says nothing of, and the currencies that it lacks."""
        for name in self.amounts:
            later = self._with_amount(earlier, later, name)
        return later

    def with_other_halves(self, earlier: Value, later: Value, own: Value, *, is_small: bool) -> Value:
        """Of the money whose number or currency the event's `own` members change."""
        for name in set(self.currencies if is_small else self.amounts) - self.at_any_depth().untouched(earlier, own):
            later = self._with_amount(earlier, later, name)
        return later

    def _with_amount(self, earlier: Value, later: Value, field: str) -> Value:
        currencies = self.currencies[field]
        numbers = [route for route in self.by_field[field] if route not in currencies]
        has_number = any(_at(later, route) is not None for route in numbers)
        named_at = max((len(route) for route in currencies if _at(later, route) is not None), default=0)
        nearer = [route for route in currencies if len(route) > named_at]
        for route in nearer if has_number else (*numbers, *nearer):
            later = _filled(earlier, later, route)
        return later

    def _changes_currency(self, earlier: Value, later: Value, field: str) -> bool:
        return any(_at(later, route) not in (None, _at(earlier, route)) for route in self.currencies.get(field, ()))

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
        return not at or _is_one(earlier, later)

    def _replaces(self, earlier: Value, later: Value, route: Route) -> bool:
        for depth, name in enumerate(route):
            if not self._adds_to(earlier, later, route[:depth]):
                break
            if name not in later:
                return False
            earlier, later = earlier.get(name), later[name]
        return True


def carried_members(
    findings: Findings, location: Route, mapping: MappingFile, binding: SchemaBinding
) -> CarriedMembers | None:
    """None where each cell has one member of its own, and so just stays while that is absent.

    Computed fields have a value even then. With filters all members are carried, as a small event may be the first
    that makes a row.
    """

    def within(read: Collection[Route]) -> list[Route]:
        return [names[len(location) :] for names in read if names[: len(location)] == location]

    by_field = {name: own for name, read in findings.reads.items() if len(own := within(read)) == len(read)}
    amounts = frozenset(name for name in by_field if binding.fields[name].keeps_currency)
    money = (name for name in by_field if name in amounts or _reads_its_currency(mapping.fields[name]))
    currencies = {name: [one for route in by_field[name] for one in _currencies_of(route)] for name in money}
    made = {*ComputedInputs(mapping).fields, *currencies}
    needing = (read for name, read in findings.reads.items() if mapping.filters or len(read) > 1 or name in made)
    wanted = [names for read in needing for names in read]
    if not (routes := within([*wanted, *findings.filter_reads])):
        return None
    routes += [route for own in currencies.values() for route in own]
    holders = _holders(routes)
    ids = [*within(findings.key_reads), *((*holder, name) for holder in holders for name in ID_NAMES)]
    wrappers = {holder for holder in holders if not holder or holder[-1] in WRAPPERS}
    return CarriedMembers(
        location,
        frozenset([*routes, *ids]),
        by_field,
        within(findings.filter_reads),
        _holders(within(findings.key_reads)) | wrappers,
        currencies,
        amounts,
        {name: within(read) for name, read in findings.reads.items() if len(read) > 1 or name in made},
    )


def _reads_its_currency(field: FieldMapping) -> bool:
    steps = ({call: None} if isinstance(call, str) else call for call in field.steps)
    given = [step["money"] for step in steps if "money" in step]
    return any(not (type(one) is dict and "currency" in one) for one in given) if given else field.type == "money"


def _currencies_of(amount: Route) -> Iterator[Route]:
    for depth, name in enumerate(amount):
        yield from ((*amount[:depth], member) for member in (*own_currency_names(name), *CURRENCY_NAMES))


def _at(data: Value, route: Route) -> Value:
    for name in route:
        data = data.get(name) if type(data) is dict else None
    return data


def _filled(earlier: Value, later: Value, route: Route) -> Value:
    if not (route and type(earlier) is dict and type(later) is dict and (name := route[0]) in earlier):
        return later
    if name not in later:
        return later | {name: earlier[name]}
    return (
        later | {name: _filled(earlier[name], later[name], route[1:])} if _is_one(earlier[name], later[name]) else later
    )


def _is_one(earlier: Value, later: Value) -> bool:
    """Whether they are objects that no id tells apart."""
    if not (type(earlier) is dict and type(later) is dict):
        return False
    return all(earlier[name] == later[name] for name in ID_NAMES if name in earlier and name in later)


def _holders(routes: Collection[Route]) -> frozenset[Route]:
    return frozenset(route[:depth] for route in routes for depth in range(len(route)))
