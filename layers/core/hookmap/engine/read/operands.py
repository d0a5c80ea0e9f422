"""Reads the other field that a step names, which for an item of a list is that item's own."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, cast

from msgspec.structs import replace

from hookmap.engine.read import source_units
from hookmap.engine.read.compile_context import CompileContext
from hookmap.engine.read.location import Location, are_machine_formatted
from hookmap.engine.read.paths import compile_reader, path_reader
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import Reader, RecordScope, once_an_event, subject_currency
from hookmap.engine.read.search import Search, require_whole
from hookmap.engine.read.unsent import PARTIAL_EVENT, unsent_test
from hookmap.engine.read.work_limit import charge
from hookmap.model.meaning import Meaning
from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, Value
from hookmap.transforms.declare import Operand, OperandReader
from hookmap.transforms.value_types import Kind

_ANCHORED = re.compile(r"\$($|[.\[]|event)|@")


def operand_reader(text: str, context: CompileContext) -> OperandReader:
    reader = compile_reader(text, context)
    own_locations, unsent = item_locator(text, reader), unsent_test([text], context.setting)

    def read(scope: RecordScope) -> Operand:
        own = own_locations(scope)
        value, locations = (reader.read(scope), reader.locations(scope)) if own is None else (_read(own, scope), own)
        if len(locations) > 1:
            return Operand(value)
        if not locations:
            if is_unsent := unsent is not None and any(unsent(scope)):
                scope.report(PARTIAL_EVENT)
            return Operand(value, machine_formatted=True, is_unsent=is_unsent)
        meaning = scope.dialect.meaning(locations[0].names)
        return Operand(
            value,
            are_machine_formatted(locations, scope.dialect),
            locations[0].currency(),
            counts_days=meaning is Meaning.NUMBER_OR_DAY,
            is_fraction=meaning is Meaning.FRACTION,
            is_percent_off=locations[0].is_percent_off(scope.dialect),
            place=locations[0],
        )

    # Steps see a `Scope`, and only ever hand back the one that they were given.
    return OperandReader(cast("Any", read), operand_kinds(reader), text)


def operand_kinds(reader: Reader) -> Kind:
    """At a known place that has no unit, a source has no money."""
    return reader.kinds & ~Kind.MONEY if reader.kinds == Kind.ANY and reader.names is not None else reader.kinds


def value_reader(text: str, context: CompileContext, purpose: Purpose) -> Reader:
    """As `path_reader`. Within a nested operand, it reads the item of the operand's step as `field: PATH` would."""
    reader = path_reader(text, context, purpose)
    if not context.setting.in_operand or reader.raw is None:
        return reader
    # Steps on a path with many matches want them all, as in each price over the sum of `lines[*].price`.
    own_locations = None if reader.many and purpose.has_steps else item_locator(text, reader, of_operand=True)

    def read(scope: RecordScope) -> Value:
        if own_locations and (own := own_locations(scope)) is not None:
            if scope.source is wrapped:
                scope.change_source(many=len(own) > 1)
            return _read(own, scope)
        value = reader.read(scope)
        return charge(value, scope) if scope.outer and scope.outer.item else value

    def locations(scope: RecordScope) -> Sequence[Location]:
        own = own_locations(scope) if own_locations else None
        return reader.locations(scope) if own is None else own

    def raw(scope: RecordScope) -> Value:
        found = [location.value for location in locations(scope)]
        return found[0] if len(found) == 1 else found or ABSENT

    wrapped = replace(reader, read=read, locations=locations, raw=raw, kinds=operand_kinds(reader), names=None)
    return wrapped


def _read(locations: Sequence[Location], scope: RecordScope) -> Value:
    require_whole(locations, scope.dialect)
    currency = subject_currency(scope)
    values = [source_units.interpret(each, scope.dialect, source_units.ALWAYS, currency) for each in locations]
    return values[0] if len(values) == 1 else values or ABSENT


def item_locator(
    text: str, reader: Reader, *, of_operand: bool = False
) -> Callable[[RecordScope], Sequence[Location] | None]:
    """Finds the path in the item that a step is working on. None where the path means the record's value."""
    search = None if reader.many or _ANCHORED.match(text.strip()) else Search(text)

    def by_holder(scope: RecordScope) -> dict[int, list[Location]]:
        return _by_holder(reader.locations(scope))

    holders = once_an_event(by_holder) if text.lstrip().startswith("$") else by_holder

    def shared_holders(scope: RecordScope) -> dict[int, list[Location]]:
        """Empty unless the path goes through the same items, as `lines[*].quantity` does for `lines[*].price`."""
        held: dict[int, list[Location]] = holders(scope)
        items = (
            item for location in scope.all_source_locations() for item in scope.source.items_around(location, scope)
        )
        return held if any(id(item.value) in held for item in items) else {}

    def in_item(scope: RecordScope) -> Sequence[Location] | None:
        if reader.many and scope.item is not None and (held := scope.remembered(reader, lambda: shared_holders(scope))):
            items = scope.source.items_around(scope.source_locations()[0], scope)
            return next((held[id(each.value)] for each in items if id(each.value) in held), [])
        if search is None or (
            not of_operand and scope.remembered((search, "own"), lambda: _is_the_value(search, reader, scope))
        ):
            return None
        if not scope.source.many and (own := scope.remembered(text, lambda: _of_one_item(search, scope))) is not None:
            return own
        if not (scope.in_list and scope.remembered(search, lambda: _is_in_items(search, scope))):
            return None
        if scope.item is None:
            raise ProblemError(
                "many_values",
                f"The list's items have a {text} of their own, and the steps so far have lost which is whose.",
                fix=f"put the steps inside each, where {text} is the item's, or write @.{text} for the record's",
            )
        items = scope.source.items_around(scope.source_locations()[0], scope)
        return next(filter(None, (search.locations(each, scope) for each in items)), [])

    def innermost(scope: RecordScope) -> Sequence[Location] | None:
        around = scope.outer if of_operand else scope
        while around is not None:
            if (own := in_item(around)) is not None:
                around.read_item = True
                return own
            around = around.outer
        return None

    return innermost


def _by_holder(locations: Sequence[Location]) -> dict[int, list[Location]]:
    held = defaultdict(list)
    for location in locations:
        for parent in location.parents:
            held[id(parent)].append(location)
    return held


def _is_the_value(search: Search, reader: Reader, scope: RecordScope) -> bool:
    """As `amount` is for `refunds[0].amount`. A step has its value already, so it means the record's, if any."""
    members, locations = search.members, scope.all_source_locations()
    return bool(members and locations and locations[0].names[-len(members) :] == members and reader.locations(scope))


def _of_one_item(search: Search, scope: RecordScope) -> list[Location] | None:
    """For a path that picks by position. None unless the items of that list have such a member."""
    locations = scope.all_source_locations()
    items = scope.source.items_around(locations[0], scope) if locations else ()
    if not items or _is_within(search, locations):
        return None
    for item in items:
        if own := search.locations(item, scope):
            return own
    for siblings in (item.parents[-1] for item in items if type(item.parents[-1]) is list):
        if (question := (search, id(siblings))) not in scope.memo:
            scope.memo[question] = any(search.path.find(each) for each in siblings)
        if scope.memo[question]:
            return []
    return None


def _is_in_items(search: Search, scope: RecordScope) -> bool:
    """Whether any item has it. One that lacks it must not then take the record's in its place."""
    locations = scope.all_source_locations()
    items = (item for location in locations for item in scope.source.items_around(location, scope))
    return any(search.locations(item, scope) for item in items) or _is_within(search, locations)


def _is_within(search: Search, locations: Sequence[Location]) -> bool:
    """A jsonPath step may have picked the items from anywhere within."""
    pending = [location.value for location in locations]
    while pending:
        value = pending.pop()
        if type(value) is list and any(search.path.find(item) for item in value):
            return True
        pending += value.values() if type(value) is dict else value if type(value) is list else ()
    return False
