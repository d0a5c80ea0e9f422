"""One row that a mapping makes from an event."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from hookmap.model.problem import Problem, errors
from hookmap.model.values import ABSENT, Value, plain


class Rule(StrEnum):
    """When a value may be written, where that is not always."""

    ON_CREATE = "onCreate"
    IF_EMPTY = "ifEmpty"
    FALLBACK = "fallback"
    """A `default` standing in for an absent path: only into an empty cell, and older than any real value."""
    REPLACE_OWN = "replaceOwn"
    """A `default` standing in for a withdrawn value: into an empty cell, or over what hookmap wrote."""
    CLEAR_OWN = "clearOwn"
    """Nobody matched, or there is nothing left to note: clears the cell only if hookmap wrote what it holds."""


NEWEST_WINS = (None, Rule.CLEAR_OWN, Rule.REPLACE_OWN)
FIRST_WINS = (Rule.ON_CREATE, Rule.IF_EMPTY)


class Choice(NamedTuple):
    """What an event says of the alternatives for a field's value, such as its paths or its cases."""

    among: str
    """Names the alternatives, as positions mean nothing among others."""
    position: int | None
    """Of the one that gave the value. None where the event only rules some out."""
    ruled_out: tuple[int, ...]


@dataclass(slots=True)
class StepTrace:
    step: str
    value: Value
    problems: list[Problem] = field(default_factory=list)
    nested: list["FieldTrace"] = field(default_factory=list)
    """The nested values that the step worked out: its operand, or the value for each item."""


@dataclass(slots=True)
class FieldTrace:
    """How a field, or a value nested in it, came by its value."""

    path: str | None
    raw: Value
    """As it is in the body: 4900."""
    read: Value
    """As the first step gets it: 49.00 USD."""
    steps: list[StepTrace] = field(default_factory=list)
    nested: list["FieldTrace"] = field(default_factory=list)
    """The nested values that `read` came from, such as a case's result."""
    label: str | None = None
    """Of a nested value: `item 2`, `divisor` or `case 1`."""
    result: Value = ABSENT
    """Of a nested value: after its steps and its default."""
    failed: bool = False
    """Of a nested value."""


class Record(Struct):
    key: str | None
    """None where the key could not be read, or on a deletion that names only `parent`."""
    fields: dict[str, Value]
    """Converted values, keyed as in the mapping (plus `destination.notes`). Absent fields are left out; None clears.

    text, select (the option's name) and person (the id): `str`. number: `int` or `Decimal`. datetime: in UTC.
    multiSelect, people and link (row ids): `list[str]`. attachment: `list[Attachment]`.
    """
    problems: list[Problem]
    failed: bool = False
    filtered: bool = False
    """A filter does not hold. `fields` is then empty, unless `onFiltered` is `update`, or `delete` and in doubt."""
    in_doubt: bool = False
    """Whether the filters hold depends on members that the event leaves out."""
    may_update: bool = False
    """Under `keep`, a filter is in doubt for want of a deleted record. It has `fields`, for a row of its own."""
    deleted: bool = False
    """The event is one of `deleteOn`."""
    parent: str | None = None
    """The key of what it was expanded from: a variant's product."""
    item_id: str | None = None
    """Of an item of a list, where its key may change."""
    key_cell: Value = None
    """The key converted for the field that `destination.key` names."""
    rules: dict[str, Rule] | None = None
    withdrawn: tuple[str, ...] = ()
    """Absent fields of which the event shows that there is no value, so that an earlier event's does not stay."""
    of_one_object: tuple[str, ...] = ()
    """Those that withdraw only what the same object wrote, where several share a row."""
    cases: dict[str, int] = {}
    """By field, the position of the case that gave its value."""
    item_fields: frozenset[str] | None = None
    """Set where the keys of its list count 1, 2, 3: the fields that show it to be no item of another such list."""
    defaults: tuple[str, ...] = ()
    """The fields that hold their `default`."""
    choices: dict[str, Choice] | None = None
    """For the fields whose alternatives read members that come one at a time."""
    new_options: bool = False
    """A `createOptions` field holds an option that the schema lacks."""
    data: Value = None
    """The record's own part of the body, raw."""
    location: tuple[str, ...] = ()
    """The member names that lead from the body's root to `data`."""
    inputs: dict[str, tuple[str | None, Value]] = {}
    """For each field that was evaluated, the path or template that it read and the raw value there. For history."""
    carried: frozenset[str] = frozenset()
    """The fields that were made from nothing but members of earlier events."""
    is_let_through: bool = False
    """The filters held those events back, so the row may not have their values."""
    looked_up: tuple[tuple[str, str], ...] = ()
    """The records that `lookupField` read for it, each as its mapping's name and its key."""
    linked: tuple[tuple[str, str], ...] = ()
    """Likewise those whose rows `foreignKey` asked for."""
    filter_results: list[bool] = []
    """Whether each filter holds."""
    trace: dict[str, FieldTrace] | None = None
    """Each field's value after each step. Built only when `Plan.map` is asked for it."""

    @property
    def status(self) -> Literal["ok", "filtered", "failed"]:
        return "failed" if self.failed else "filtered" if self.filtered else "ok"

    def drop_fields(self) -> None:
        """With what was wrong with them."""
        self.fields, self.failed = {}, False
        self.problems = [one for one in self.problems if one.field is None]

    def leave_out(self, names: Collection[str]) -> None:
        """As if the mapping had no such fields."""
        self.fields = {name: value for name, value in self.fields.items() if name not in names}
        self.inputs = {name: read for name, read in self.inputs.items() if name not in names}
        self.withdrawn = tuple(name for name in self.withdrawn if name not in names)
        self.problems = [problem for problem in self.problems if problem.field not in names]
        self.failed = bool(errors(self.problems))

    def to_json(self) -> dict[str, Any]:
        """A line of `preview --json`."""
        line = {
            "key": self.key,
            "status": self.status,
            "fields": plain(self.fields),
            "problems": [problem.to_json() for problem in self.problems] if self.problems else [],
        }
        return {**line, "delete": True} if self.deleted else line
