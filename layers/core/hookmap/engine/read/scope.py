"""The record being mapped, and where in its body the value at hand came from."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from operator import or_
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from hookmap.engine.read.location import (
    Location,
    agreed_currency,
    are_machine_formatted,
    check_still_in,
)
from hookmap.engine.read.lookup_log import for_every_record
from hookmap.model.event import Dialect, Event, Phase
from hookmap.model.meaning import Meaning
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.record import Choice, FieldTrace
from hookmap.model.references import References
from hookmap.model.values import ABSENT, Value, is_blank
from hookmap.paths import compile_path
from hookmap.transforms.declare import Effect, Operand
from hookmap.transforms.number.currency import has_no_cents
from hookmap.transforms.number.operand_names import (
    may_name_an_amount,
    names_a_count,
    names_no_money,
    says_minor_units,
)
from hookmap.transforms.number.parse import is_whole_number, mark_of
from hookmap.transforms.value_types import Kind

Answer = TypeVar("Answer")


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
        return self.remembered((self._own_item, "currency"), lambda: agreed_currency(locations))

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
            self.remembered((self._own_item, "holds", code), partial(check_still_in, code, locations, effects))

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


def subject_currency(scope: RecordScope) -> Value:
    """For an amount outside the event's subject, such as one of Stripe's `previous_attributes`."""
    subject = compile_path(scope.dialect.record(scope.event.type)).get(scope.event.body)
    return Location(subject, (), ()).currency()


def once_an_event(read: Read) -> Read:
    """For what does not depend on the record. Without it, 10,000 records could each walk a list of 10,000."""

    def remembered(scope: RecordScope) -> Value:
        if read not in scope.memo:
            earlier = len(scope.reported)
            try:
                with for_every_record(scope.references):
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
