"""The record being mapped, and where in its body the value at hand came from."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache, partial, reduce
from operator import or_
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from hookmap.model.event import Dialect, Event, Phase
from hookmap.model.meaning import MACHINE_NUMBERS, Meaning
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.record import Choice, FieldTrace
from hookmap.model.references import References
from hookmap.model.values import ABSENT, Value, is_blank
from hookmap.paths import compile_path
from hookmap.transforms.declare import Effect, Operand
from hookmap.transforms.number.currency import check_same_currency, currencies_of, has_no_cents, mark_fits
from hookmap.transforms.number.operand_names import (
    currency_in_name,
    may_name_an_amount,
    names_a_count,
    names_no_money,
    says_minor_units,
    words_of,
)
from hookmap.transforms.number.parse import is_whole_number, mark_of
from hookmap.transforms.value_types import Kind

Answer = TypeVar("Answer")

COMPUTED, COMPUTED_IN_MACHINE_FORMAT = "\0computed", "\0computed in machine format"
"""They stand in `Location.names` for a value that is not in the body."""
CURRENCY_NAMES = ("currency", "currency_code", "currencyCode")


class Location(Struct):
    """A value as it is in the body, and its place there."""

    value: Value
    names: tuple[str, ...]
    """From the body's root, without list positions."""
    parents: tuple[Value, ...]
    """Outermost first."""

    @property
    def is_computed(self) -> bool:
        """Steps made the value, or what holds it, so the source's units do not apply to it."""
        return bool(self.names) and self.names[0] in (COMPUTED, COMPUTED_IN_MACHINE_FORMAT)

    @property
    def is_as_sent(self) -> bool:
        """Steps may have made what holds it, as `parseJson` does, but have not changed the value itself."""
        holder = self.parents[-1] if self.parents else None
        return not self.is_computed or (type(holder) is dict and holder.get(self.names[-1]) is self.value)

    def items(self) -> list["Location"]:
        """Of a list. Any other value is its own only item."""
        if type(self.value) is not list:
            return [self]
        parents = (*self.parents, self.value)
        return [Location(item, self.names, parents) for item in self.value]

    def nearby(self, names: Iterable[str]) -> Value:
        for container in (self.value, *reversed(self.parents)):
            if type(container) is dict:
                for name in names:
                    if container.get(name) is not None:
                        return container[name]
        return ABSENT

    def currency(self, *, only_its_own: bool = False, by_name: bool = True) -> Value:
        """The nearest. Whatever `currency` is beside them, `fee_amount` is in `fee_currency` and `fee_usd` in USD."""
        holders = (parent for parent in reversed(self.parents) if type(parent) is dict)
        shared = () if only_its_own else CURRENCY_NAMES
        if type(self.value) is dict and (code := Location(self.value, (), ()).nearby(shared)) is not ABSENT:
            return code
        is_amount = type(self.value) is not dict
        for holder, name in zip(holders, reversed(self.names), strict=False):
            for member in own_currency_names(name):
                if code := holder.get(member):
                    return code
            # `totals_usd` holds dollars, but `cad_files` need not.
            if by_name and (code := currency_in_name(name)) and (is_amount or words_of(name)[-1] == code.lower()):
                return code
            for member in shared:
                if code := holder.get(member):
                    return code
            is_amount = False
        return ABSENT

    def is_percent_off(self, dialect: Dialect) -> bool:
        return dialect.meaning(self.names) is Meaning.PERCENT_OR_AMOUNT and self.nearby(["value_type"]) == "percentage"

    def mark(self) -> str | None:
        """The known symbol or code that the value is written with."""
        mark = mark_of(self.value)
        return mark if mark and currencies_of(mark) else None


@lru_cache(maxsize=1024)
def own_currency_names(name: str) -> tuple[str, ...]:
    if name.endswith("Amount"):
        return (f"{name.removesuffix('Amount')}Currency",)
    return tuple(dict.fromkeys((f"{name}_currency", f"{name.removesuffix('_amount')}_currency")))


Read = Callable[["RecordScope"], Value]


class Reader(Struct, frozen=True, eq=False):
    """A compiled path, template or constant."""

    read: Read
    text: str | None = None
    kinds: Kind = Kind.ANY
    many: bool = False
    locations: Callable[["RecordScope"], Sequence[Location]] = lambda scope: ()
    """The places that `read` takes its value from. Slower, so asked for only by a step that needs them."""
    raw: Read | None = None
    """Of a path: its value before the source's units are applied."""
    unchanged: frozenset[type] = frozenset()
    """A value of these types is its own raw value, which saves asking for it."""
    member: str | None = None
    """Of a path that is one name in the record, and has no unit: that name."""
    is_markdown: bool = False
    """Markup in its text is meant as such: the source's own Markdown, or what the mapping's author wrote."""
    lacks_item: Callable[["RecordScope"], bool] = lambda scope: False
    """Of a path with no match: whether the list is there and has no such item."""
    is_withdrawn: Callable[["RecordScope"], bool] | None = None
    """Of an absent value: whether the event shows that there is none, as an object that is sent whole does."""
    makes_choices: bool = False
    """It sets the scope's `choice`."""
    items_around: Callable[[Location, "RecordScope"], Sequence[Location]] = lambda location, scope: ()
    """Of a match: the objects that hold it and that the path picked from many, innermost first."""
    names: tuple[str, ...] | None = None
    """The member names from the body's root to its value, where they are certain."""
    is_raw: bool = False
    """Its value is that of `locations`, with nothing but the source's units applied."""
    from_body: bool = False
    """Its value may come from a `$.` path."""
    is_constant: bool = False
    """Its value is written in the mapping."""
    is_amount: bool = False
    """Nested steps have made it a plain number, but it is still an amount in major units."""
    effects: frozenset[Effect] = frozenset()
    is_shuffled: bool = False
    """Steps have dropped or moved items, and `locations` could not follow."""
    picked: Sequence[Location] | None = None
    """Where a step such as `jsonPath` found the value at hand. Operands still go by `locations`."""
    in_percent: Callable[[], bool] | None = None
    """Of a nested value: whether its result counts in percent, which `locations` no longer tell."""
    branches: tuple[tuple[Kind, Callable[[Problem], None]], ...] = ()
    """Of cases with steps: what each gives, and how to note a fault at its place."""


Holds = Callable[["RecordScope"], bool]

NOTHING = Reader(lambda scope: ABSENT)
"""Stands in for what could not be compiled."""


def one_of(read: Read, readers: Sequence[Reader], *, makes_choices: bool = False) -> Reader:
    return Reader(
        read,
        kinds=reduce(or_, (reader.kinds for reader in readers)),
        is_raw=all(reader.is_raw or reader.is_constant for reader in readers),
        is_amount=all(reader.is_amount for reader in readers),
        from_body=any(reader.from_body for reader in readers),
        branches=tuple(branch for reader in readers for branch in reader.branches),
        makes_choices=makes_choices,
    )


class RecordScope:
    """The `Scope` that steps get. One serves all the records of an event in turn."""

    __slots__ = (
        "_answers",
        "_asked_of",
        "_locations",
        "_number_format",
        "case",
        "choice",
        "data",
        "dialect",
        "event",
        "in_list",
        "item",
        "memo",
        "outer",
        "read_item",
        "record",
        "references",
        "reported",
        "source",
        "trace",
    )  # fmt: skip

    def __init__(self, event: Event, dialect: Dialect, references: References) -> None:
        self.event = event
        self.dialect = dialect
        self.references = references
        self.memo: dict[Any, Value] = {}
        """What is costly to read and the same for every record of the event."""
        self.reported: list[Problem] = []
        self.source = NOTHING
        self.case: int | None = None
        """The position of the one that `cases` last took."""
        self.choice: Choice | None = None
        self._number_format: tuple[Location, Reader, bool] | None = None
        self.item: int | None = None
        """Which of `source`'s several matches a step is working on, where that is known."""
        self.in_list = False
        """Whether a step is working on an item of a list."""
        self.outer: RecordScope | None = None
        """Within an operand: the scope of its step, whose item the operand's paths read first."""
        self.read_item = False
        """Set when an operand has read something of the item that the step is working on."""

    def child(self, record: Location, outer: "RecordScope | None" = None) -> "RecordScope":
        """For a nested value, which must leave this scope's source as it is."""
        child = RecordScope(self.event, self.dialect, self.references)
        child.enter(record)
        child.memo, child.reported, child.outer, child.trace = self.memo, self.reported, outer, self.trace
        return child

    def untraced_child(self, record: Location, outer: "RecordScope | None" = None) -> "RecordScope":
        child = self.child(record, outer)
        child.trace = None
        return child

    def adopt(self, child: "RecordScope") -> None:
        """The value at hand is now the one that `child` has worked out."""
        self.source, by_machine = child.source, child._format_set_by_steps()
        self._number_format = None if by_machine is None else (self.record, self.source, by_machine)

    def change_source(self, **changes: Any) -> None:
        by_machine = self._format_set_by_steps()
        self.source = replace(self.source, **changes)
        if by_machine is not None:
            self.set_number_format(by_machine=by_machine)

    def item_locations(self, items: Sequence[Value]) -> Sequence[Location] | None:
        """Where each item of the list at hand came from. None if steps have lost track of that."""
        locations = self.all_source_locations()
        if not self.source.many and len(locations) == 1:
            locations = locations[0].items()
        return locations if len(locations) == len(items) and not self.source.is_shuffled else None

    def keep_items(self, items: Sequence[Value], positions: Sequence[int], *, single: bool = False) -> None:
        if (locations := self.item_locations(items)) is None:
            self.lose_items()
        elif items:
            kept = [locations[position] for position in positions]
            self.change_source(many=not single, locations=lambda scope: kept, lacks_item=lambda scope: True)

    def lose_items(self) -> None:
        self.change_source(is_shuffled=True)

    def enter(self, record: Location) -> None:
        self.record = record
        self.data = record.value
        self._asked_of: Reader | None = None
        self.trace: list[FieldTrace] | None = None
        """Where nested values put their traces, if a trace is wanted."""

    def report(self, problem: Problem) -> None:
        self.reported.append(problem)

    def take_reports(self, **place: Any) -> list[Problem]:
        taken = [problem.at(**place) for problem in self.reported]
        self.reported.clear()
        return taken

    def all_source_locations(self) -> Sequence[Location]:
        if self._asked_of is not self.source:
            self._locations = self.source.locations(self)
            self._asked_of = self.source
            self._answers: dict[object, Value] = {}
        return self._locations

    def source_locations(self) -> Sequence[Location]:
        locations = self.all_source_locations()
        return locations if self.item is None else locations[self.item : self.item + 1]

    def amount_locations(self) -> Sequence[Location]:
        """The places that say what currency and unit the value at hand is in."""
        return self.source.picked or self.source_locations()

    @property
    def _own_item(self) -> int | None:
        """None where all items share their `amount_locations`, so that those are searched once."""
        return None if self.source.picked else self.item

    def remembered(self, question: object, answer: Callable[[], Answer]) -> Answer:
        """Worked out once for the value at hand, or each item of a long list would search all the others."""
        self.all_source_locations()
        if question not in self._answers:
            self._answers[question] = answer()
        found: Answer = self._answers[question]
        return found

    def currency(self) -> Value:
        locations = self.amount_locations()
        if not locations:
            code = self.record.currency()
            return subject_currency(self) if code is ABSENT and not self.record.names else code
        return self.remembered((self._own_item, "currency"), lambda: _agreed_currency(locations))

    def currencies(self, *, are_amounts: bool = False) -> Sequence[str]:
        def of_amount(location: Location) -> Value:
            is_amount = are_amounts or (location.names and may_name_an_amount(location.names[-1]))
            return location.mark() or (location.currency() if is_amount and not is_blank(location.value) else ABSENT)

        def distinct() -> list[str]:
            return list(dict.fromkeys(code for code in map(of_amount, self._source_items()) if type(code) is str))

        return (
            []
            if "exchanged" in self.source.effects
            else self.remembered((self._own_item, "codes", are_amounts), distinct)
        )

    def check_currency_holds(self, code: Value) -> None:
        effects, locations = self.source.effects, self.amount_locations()
        if type(code) is str and (effects or len(locations) != 1 or mark_of(locations[0].value)):
            self.remembered((self._own_item, "holds", code), partial(_check_still_in, code, locations, effects))

    def count_in(self, operand: Operand) -> None:
        if self.in_list or not isinstance(operand.place, Location):
            return
        # Any other number may be an exchange rate.
        if (own := self.amount_locations()) and all(one.names and names_a_count(one.names[-1]) for one in own):
            self.change_source(picked=[operand.place])

    def may_count_cents(self, *, by_name_only: bool = False) -> bool:
        def is_bare(location: Location) -> bool:
            if not is_whole_number(location.value) or not location.names or not location.is_as_sent:
                return False
            return (
                ((self.dialect.may_count_cents and not by_name_only) or says_minor_units(location.names[-1]))
                and self.dialect.meaning(location.names) in (None, Meaning.MACHINE_NUMBER)
                and not names_no_money(location.names[-1])
                and not has_no_cents(location.currency(), self.dialect.exponents)
            )

        if "unit_given" in (effects := self.source.effects):
            return False
        if not self.source.many and len(self.source_locations()) > 1:  # Put together, as by "{dollars}.{cents}".
            return False
        return ("priced" in effects and not by_name_only) or self.remembered(
            (self._own_item, "cents", by_name_only), lambda: any(map(is_bare, self._source_items()))
        )

    def note(self, effect: Effect, *, holds: bool = True) -> None:
        if (effect in self.source.effects) is not holds:
            self.change_source(effects=self.source.effects ^ {effect})

    def _source_items(self) -> Iterable[Location]:
        return (item for location in self.amount_locations() for item in location.items())

    def may_count_days(self) -> bool:
        return any(
            self.dialect.meaning(location.names) is Meaning.NUMBER_OR_DAY for location in self.source_locations()
        )

    def may_be_whole(self) -> bool:
        """A sender's deletion may hold only the id."""
        return not (self.event.abridged or (self.dialect.whole_records and self.event.phase is Phase.DELETED))

    def is_withdrawn(self) -> bool:
        """Of an absent value at hand: whether the event shows that there is none."""
        source = self.source
        return "emptied" in source.effects or (source.is_withdrawn is not None and source.is_withdrawn(self))

    def found_nothing(self) -> bool:
        return self.source.many and not self.all_source_locations() and not self.source.lacks_item(self)

    def set_number_format(self, *, by_machine: bool) -> None:
        """A step has replaced the text that `source` read, so the source's locale may no longer apply."""
        self._number_format = (self.record, self.source, by_machine)

    def _format_set_by_steps(self) -> bool | None:
        noted = self._number_format
        return noted[2] if noted and noted[0] is self.record and noted[1] is self.source else None

    def machine_formatted(self) -> bool:
        if (by_machine := self._format_set_by_steps()) is not None:
            return by_machine
        return self.remembered(self.item, lambda: are_machine_formatted(self.source_locations(), self.dialect))


def _check_still_in(code: str, locations: Sequence[Location], effects: frozenset[Effect]) -> None:
    code = code.strip().upper()
    for location in locations:
        if (mark := location.mark()) and not mark_fits(mark, code, None):
            check_same_currency(mark, code)
        if "exchanged" in effects or ("may_be_converted" in effects and _names_another_currency(location)):
            raise ProblemError(
                "currency_mismatch",
                f"The amount was in {code}, and nothing names its currency after the rate applied to it.",
                fix="name that currency in a money step, as in {money: {currency: CODE, unit: major}}",
            )


def _names_another_currency(location: Location) -> bool:
    """`amount_jpy` times 0.0062 may be yen still, or the euros that stand beside it."""
    return str(location.currency()).strip().upper() != str(location.currency(by_name=False)).strip().upper()


def subject_currency(scope: RecordScope) -> Value:
    """For an amount outside the event's subject, such as one of Stripe's `previous_attributes`."""
    subject = compile_path(scope.dialect.record(scope.event.type)).get(scope.event.body)
    return Location(subject, (), ()).currency()


def are_machine_formatted(locations: Sequence[Location], dialect: Dialect) -> bool:
    return all(
        type(location.value) in (int, Decimal)
        or dialect.meaning(location.names) in MACHINE_NUMBERS
        or location.names[:1] == (COMPUTED_IN_MACHINE_FORMAT,)
        for location in locations
    )


def _agreed_currency(locations: Sequence[Location]) -> Value:
    """Steps may have combined several values, or picked one from deep in an object, so all candidates must agree."""
    found = [location.currency() for location in locations]
    pending = [location.value for location in locations]
    while pending:
        value = pending.pop()
        if type(value) is dict:
            found += [value[name] for name in CURRENCY_NAMES if value.get(name) is not None]
            pending += value.values()
        elif type(value) is list:
            pending += value
    distinct = {str(each).casefold(): each for each in found if each is not ABSENT}
    if len(distinct) > 1:
        raise ProblemError(
            "many_values",
            "The values that this comes from do not share one currency.",
            fix="name the currency in the step, or point from at the values themselves and combine them afterwards",
        )
    return next(iter(distinct.values()), ABSENT)


def once_an_event(read: Read) -> Read:
    """For what does not depend on the record. Without it, 10,000 records could each walk a list of 10,000."""

    def remembered(scope: RecordScope) -> Value:
        if read not in scope.memo:
            earlier = len(scope.reported)
            try:
                scope.memo[read] = (read(scope), None, scope.reported[earlier:])
            except ProblemError as error:
                scope.memo[read] = (ABSENT, error.problem, scope.reported[earlier:])
            del scope.reported[earlier:]
        value, problem, reported = scope.memo[read]
        scope.reported += reported
        if problem:
            raise ProblemError.of(problem)
        return value

    return remembered
