"""How a step is declared. Its validation, docs, tests, JSON Schema and form all follow from the declaration."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from fractions import Fraction
from functools import cached_property
from typing import Any, Final, Literal, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, create_model
from pydantic.alias_generators import to_camel

from hookmap.model.event import Dialect
from hookmap.model.problem import Problem
from hookmap.model.references import References, SourceData
from hookmap.model.values import ABSENT, Value
from hookmap.transforms.value_types import Kind

NESTS = "x-nests"
"""Marks, in a parameter's JSON Schema, the place of a nested `value` or of `conditions`."""


class Trait(Flag):
    """What a step does to its input, as far as the engine and the tools need to know."""

    NONE = 0
    BLANK_IS_NULL = auto()
    """It reads blank text as null: a form sends an unanswered number or date that way."""
    KEEPS_AMOUNT = auto()
    """What it makes of money may be a plain number, but is still in major units."""
    KEEPS_PERCENT = auto()
    """A number that counts in percent still does afterwards."""
    KEEPS_UNIT = KEEPS_AMOUNT | KEEPS_PERCENT
    KEEPS_DIGITS = auto()
    """It picks or rewrites, so a count of cents is still one afterwards."""
    REWORDS = auto()
    """It treats its input as prose, so its result is no date. `replace` and `format` may well be building one."""
    TIDIES = auto()
    """It leaves what the text means as it is."""
    STRIPS_MARKUP = auto()
    """It reads HTML or Markdown, and gives plain text."""
    GIVES_CONSTANTS = auto()
    """What it puts in its input's place is written in the mapping, and so in no locale."""
    PICKS_FROM_INPUT = auto()
    """It gives what lies at its `path` in its input."""
    PICKS_FROM_REFERENCE = auto()
    """It gives what lies at its `path` in a record of its `mapping`."""
    TAKES_FROM_LIST = auto()
    """It gives a value of another item of the event, whose unit has nothing to do with its input's."""
    LINKS_ROWS = auto()
    """It gives the ids of the rows that its `mapping` wrote."""
    KEEPS_ITEMS = auto()
    """It gives some of its input's items, unchanged."""
    LISTS_ITEMS = auto()
    """It goes through a list, and gives a list."""
    TOTALS = auto()
    """Its result depends on every item of a list."""
    CALCULATES = auto()
    """It combines its input with an operand. Inside `each`, it needs an input as much as it needs the operand."""
    UNITLESS = auto()
    """Its result is a count, or a number written in the mapping, and so not in the source's cents."""
    SAME_CURRENCY = auto()
    """It may make an amount another one, but leaves it in the currency that its source gives it."""


KEEPS_CURRENCY: Final = Trait.KEEPS_AMOUNT | Trait.SAME_CURRENCY

Use = Literal["number", "fraction", "amount", "money"]
"""What a field keeps of a result: the bare number, that number as a percentage or under a currency of the field's own,
or both parts."""

Effect = Literal[
    "exchanged", "may_be_converted", "priced", "unit_given", "hundredth", "rescaled", "minor_units", "emptied",
    "of_one_object",
]  # fmt: skip
"""What steps have done to a number, so that its place in the body no longer tells all of its unit.

- `exchanged`: an exchange rate has taken it out of its currency.
- `may_be_converted`: a step may have done so, as `{multiply: 1.08}` may.
- `priced`: it is multiplied by a bare whole number that may count cents, or is one of another mapping's.
- `unit_given`: it no longer counts the source's cents, if it ever did.
- `hundredth`: that is because it has been divided by hundreds.
- `rescaled`: it is no longer the fraction that it may have been.
- `minor_units`: a step such as `toMinorUnits` has made it a count of cents.
- `emptied`: a step has found that there is no such value, as `first` does in an empty list.
- `of_one_object`: that is so for the event's own object, and may not be for others that share its row.
"""


class Scope(Protocol):
    """The record that a step is working on."""

    references: References

    def report(self, problem: Problem) -> None:
        """Add a note or a warning. The engine adds the field and step."""

    def currency(self) -> Value:
        """The one beside the field's source value, else above it; else `ABSENT`."""

    def currencies(self, *, are_amounts: bool = False) -> Sequence[str]:
        """The codes or symbols of the field's source values. By default, of those named or written as amounts are."""

    def check_currency_holds(self, code: Value) -> None:
        """Raises unless a plain number is still in the one that `currency` gives, after the steps so far."""

    def may_count_cents(self, *, by_name_only: bool = False) -> bool:
        """Whether the value comes from a bare whole number that its name or its source may mean as cents."""

    def count_in(self, operand: "Operand") -> None:
        """Say that the value is multiplied by this amount. If it is a count, the result is in the amount's currency."""

    def note(self, effect: Effect, *, holds: bool = True) -> None:
        """Say what the step has done to the value, for later steps and the field."""

    def may_count_days(self) -> bool:
        """Whether the source may send a calendar day here, as epoch milliseconds at midnight UTC."""

    def found_nothing(self) -> bool:
        """Whether the field's path has no match for want of a member, as opposed to a list's having no such item."""

    def machine_formatted(self) -> bool:
        """Whether the source always sends the field's source value in machine format, as in 1299.5."""

    def keep_items(self, items: Sequence[Value], positions: Sequence[int], *, single: bool = False) -> None:
        """Say which items the step gives, so that later steps find each one's own currency and other members."""

    def lose_items(self) -> None:
        """Say that the step's items no longer match the source's one for one, even if they are as many."""


def none_of_them(scope: Scope) -> Value:
    """Absent, for a list with no value in it. An earlier event's value is withdrawn."""
    scope.note("emptied")
    return ABSENT


class Picker(Protocol):
    def __call__(
        self, text: str, first_only: bool, *, is_result: bool = False
    ) -> Callable[[Value, Scope], list[Value]]:
        """Compiles a path that gives its matches in a step's input. `is_result` says that the step gives just those."""


class Operand(NamedTuple):
    """Another value of the record, which a step names."""

    value: Value
    machine_formatted: bool = False
    currency: Value = ABSENT
    """The one beside it, else above it."""
    origin: Literal["source", "mapping", "computed"] = "source"
    """Which says what unit a plain number is in: the source's, major units, or one that steps may have changed."""
    counts_days: bool = False
    mark: str | None = None
    """The currency's symbol or code that it was written with."""
    is_fraction: bool = False
    """It is known to give 25% as 0.25."""
    is_divided: bool = False
    """Its steps have divided it by hundreds, so it is in major units."""
    is_rescaled: bool = False
    """Its steps have done more than to read it as a number."""
    is_percent_off: bool = False
    """It is a discount that the source gives as an amount or as a percentage, and this one is the latter."""
    is_unsent: bool = False
    """It is absent only because the event holds just what has changed. The engine has warned of that."""
    place: object = None
    """The engine's note of where it lies."""

    def may_count_days(self) -> bool:
        return self.counts_days


class OperandReader(NamedTuple):
    read: Callable[[Scope], Operand]
    kinds: Kind = Kind.ANY
    name: str = ""
    """The path whose name may hint at its unit. Empty where it has none."""


class ItemReader(NamedTuple):
    read: Callable[[Sequence[Value], Scope], list[Operand]]
    """One for each item."""
    kinds: Kind


Step = Callable[[Value, Scope], Value]
"""Raises `ProblemError`, and nothing else."""


class Prepared(NamedTuple):
    """A step, with what is known of it only once its parameters are compiled."""

    step: Step
    gives: Kind | None = None
    """Narrower than the declaration's."""
    timezone: str | None = None
    """The zone for the rest of the field, in place of the connection's."""
    without: Trait = Trait.NONE
    """Declared traits that do not hold with these parameters."""


class Nesting(Protocol):
    """Compiles the values and conditions in a step's parameters. It notes their faults itself, each in its place."""

    def operand(self, given: Any, parameter: str, takes: Kind) -> OperandReader:
        """A value whose paths read as `Context.operand` does."""

    def per_item(self, given: Any, parameter: str, *, is_result: bool = False) -> ItemReader:
        """A value whose paths read each item. With `is_result`, the step gives those values that are not absent."""

    def conditions(self, given: Sequence[Any], parameter: str) -> Callable[[Sequence[Value], Scope], list[int]]:
        """Gives the positions of the items for which they all hold."""

    def table(
        self, path: str, by: Any, take: Any, keys_of: Callable[[Value], Sequence[str]]
    ) -> tuple[Callable[[Sequence[str], Scope], Value], Kind]:
        """Gives `take` of the item at `path` whose `by` has one of the keys, or `NO_ENTRY`; and the kinds of `take`."""


NO_ENTRY: Final = object()


@dataclass(frozen=True, slots=True)
class Context:
    """What is known when a mapping loads. The path functions raise `ProblemError` for a path that is not valid."""

    operand: Callable[[str], OperandReader]
    """Compiles a path that reads as a field's `from` does, but for an item of a list reads that item's own value."""
    reference_reader: Callable[[str], Callable[[SourceData, Scope], Value]]
    """Compiles a path that reads a referenced record, with its money and instants, and tells the scope its unit."""
    picker: Picker
    nested: Nesting
    dialect: Dialect = field(default_factory=Dialect)
    timezone: str | None = None
    locale: str | None = None
    incoming: Kind = Kind.ANY
    """The kinds that may reach the step, or those of a list's items, where the chain so far tells."""
    earlier: Mapping[str, Any] = field(default_factory=dict)
    """The parameters of the steps before this one, by the step's name."""
    scale: Literal["as sent", "major"] | None = "as sent"
    """What the steps before this one have made of an amount's unit, where that is known."""
    use: Callable[[], Use | None] = lambda: None
    """What becomes of the step's result. None where its currency may matter in any other way, as in text."""


@dataclass(frozen=True, slots=True)
class Example:
    value: Value
    parameters: Mapping[str, Any] = field(default_factory=dict)
    gives: Value = ABSENT
    fails: str | None = None
    warns: str | None = None
    record: Mapping[str, Any] = field(default_factory=dict)
    """The other fields of the record, for a step that reads them."""
    connection: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Transform:
    name: str
    function: Callable[..., Step | Prepared]
    takes: Kind
    gives: Callable[[Kind, Any], Kind]
    """From the kinds that may come in, and the parameters."""
    examples: Sequence[Example]
    whole_list: bool
    """It gets a list as it is. Any other step is applied to each item."""
    sees_empty: bool
    """It gets absent and null, which pass by any other step."""
    traits: Trait
    scale: Callable[[Any], Fraction | None]
    """From the parameters: the constant that it multiplies by, if that is all it does."""
    may_apply_percentage: Callable[[Any], bool]
    """From the parameters: whether a division by 100 may rightly follow it."""

    @cached_property
    def parameters(self) -> type[BaseModel]:
        """The keyword-only parameters. The first is the one that `name: value` sets."""
        fields: dict[str, Any] = {
            name: (parameter.annotation, ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in inspect.signature(self.function, eval_str=True).parameters.items()
            if parameter.kind is parameter.KEYWORD_ONLY
        }
        config = ConfigDict(
            extra="forbid",
            frozen=True,
            coerce_numbers_to_str=True,
            alias_generator=lambda name: to_camel(name.rstrip("_")),
        )
        return create_model(self.name, __config__=config, __doc__=inspect.getdoc(self.function), **fields)

    @cached_property
    def first_parameter_nests(self) -> str | None:
        """`value` or `conditions`, if it takes one of those."""
        first: dict[str, Any] = next(iter(self.parameters.model_json_schema()["properties"].values()), {})
        return next((choice[NESTS] for choice in first.get("anyOf", [first]) if NESTS in choice), None)

    @property
    def takes_nested_argument(self) -> bool:
        """Its one parameter is required and nested, and so is written with no name, as in `each: {from: sku}`."""
        fields = list(self.parameters.model_fields.values())
        return self.first_parameter_nests is not None and len(fields) == 1 and fields[0].is_required()

    def prepare(self, parameters: BaseModel, context: Context) -> Prepared:
        """Raises `ProblemError` for parameters that can never work."""
        wants_context = "context" in inspect.signature(self.function).parameters
        made = self.function(*([context] if wants_context else []), **dict(parameters))
        return made if isinstance(made, Prepared) else Prepared(made)


TRANSFORMS: dict[str, Transform] = {}
"""Filled by importing `hookmap.transforms`."""

Declared = TypeVar("Declared", bound=Callable[..., Step | Prepared])


def transform(
    name: str,
    *,
    takes: Kind,
    gives: Kind | Callable[[Kind, Any], Kind],
    examples: Sequence[Example],
    whole_list: bool = False,
    sees_empty: bool = False,
    traits: Trait = Trait.NONE,
    scale: Callable[[Any], Fraction | None] = lambda parameters: None,
    may_apply_percentage: Callable[[Any], bool] = lambda parameters: False,
) -> Callable[[Declared], Declared]:
    def declare(function: Declared) -> Declared:
        follow = (lambda kinds, parameters: gives) if isinstance(gives, Kind) else gives
        TRANSFORMS[name] = Transform(
            name, function, takes, follow, examples, whole_list, sees_empty, traits, scale, may_apply_percentage
        )
        return function

    return declare
