"""Where in a mapping file the compiler is, and what it has found so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import Holds, RecordScope
from hookmap.mapping.model import Condition, ValueSpec
from hookmap.model.event import Dialect
from hookmap.model.problem import Problem
from hookmap.model.values import Value
from hookmap.transforms.value_types import Kind

MAX_NESTING = 8
_INSIDE = "Inside "


@dataclass(frozen=True, slots=True)
class Reference:
    """A step that reads another mapping's records."""

    step: str
    mapping: str
    field: str | None
    """None in a filter or the key."""
    where: tuple[str | int, ...]
    links_rows: bool
    """It gives the other mapping's row ids, and not its source data."""

    @property
    def is_in_a_filter(self) -> bool:
        return self.where[:1] == ("filters",)


@dataclass(frozen=True, slots=True)
class Setting:
    """What is the same throughout a mapping, for one kind of event."""

    dialect: Dialect
    timezone: str | None
    locale: str | None
    record_names: tuple[str, ...] | None
    """The member names that lead to a record, where they are certain."""
    has_own_key: bool = False
    filters_delete: bool = False
    hears_one_kind: bool = False
    """All of the mapping's events are about one kind of object."""
    subject_names: tuple[str, ...] | None = None
    """Those that lead to what the event is about, where the records are its items."""
    whole_record: tuple[str, ...] | None = None
    """The member names that lead to the record, if the source sends it whole."""
    repeats: bool = False
    """What is compiled here runs for each record of a list, or for each item."""
    in_item: bool = False
    """Paths read an item of a list, as within `each`. `record_names` are then the item's."""
    item_kinds: Kind = Kind.ANY
    in_operand: bool = False
    """Paths read the item that the operand's step is working on, where it has such a member."""

    def is_sent_whole(self, names: tuple[str, ...]) -> bool:
        """Of the object that these member names lead to."""
        dialect, record = self.dialect, self.whole_record
        if (record is not None and names[: len(record)] == record) or (
            dialect.is_sent_whole and dialect.is_sent_whole(names)
        ):
            return True
        return dialect.earlier_value((*names, "")) is not None and not self.has_own_key

    def is_whole_for_one_object(self, names: tuple[str, ...]) -> bool:
        """As the record's `metadata` is, where other objects with their own may fill the same row."""
        is_records = self.has_own_key and names[:-1] == self.record_names and not self.repeats
        return is_records and self.dialect.earlier_value((*names, "")) is not None

    @property
    def has_whole_record(self) -> bool:
        if self.dialect.whole_records:
            return self.record_names is not None and self.is_sent_whole(self.record_names)
        return self.dialect.sends_whole

    def without_locale(self) -> Self:
        return replace(self, locale=None)


class Findings:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.references: list[Reference] = []
        self.reads: dict[str, list[tuple[str, ...]]] = {}
        self.all_reads: set[tuple[str, ...]] = set()
        """Those of the key and the filters too."""
        self.filter_reads: set[tuple[str, ...]] = set()
        self.key_reads: set[tuple[str, ...]] = set()
        self.reads_anywhere = False
        """A path such as `$..price` may read more of the body than those say."""
        self.record_paths = 0
        """How many paths so far read the record. What adds none is the same for every record of an event."""
        self.named_paths = 0
        """How many ask the record for a member by name, and so would find nothing in a list."""


@dataclass(frozen=True, slots=True)
class NestedValue:
    evaluate: Callable[[RecordScope, str], Value]
    """Takes a child scope, whose source then describes the result, and a label for the trace and for messages."""
    kinds: Kind = Kind.ANY
    path: str = ""
    """The path whose name may hint at its unit."""
    is_amount: bool = False


@dataclass(frozen=True, slots=True)
class Compilers:
    """Values hold steps and conditions, and those hold values. This closes the circle, which imports must not."""

    value: Callable[[ValueSpec, "CompileContext", Purpose], NestedValue]
    when: Callable[[Condition, "CompileContext"], Holds | None]
    all_of: Callable[[Sequence[Condition], "CompileContext"], Holds | None]


def inside(place: str, problem: Problem) -> Problem:
    """Names one more level of nesting in the message: `Inside each (step 1), item 2 > case 1: ...`."""
    inner = problem.message.removeprefix(_INSIDE)
    return replace(problem, message=f"{_INSIDE}{place}{': ' if inner == problem.message else ' > '}{inner}")


@dataclass(frozen=True, slots=True)
class CompileContext:
    """Compiling never stops at a fault: it is noted here, so that one check shows them all."""

    setting: Setting
    findings: Findings
    compilers: Compilers
    where: tuple[str | int, ...] = ()
    field: str | None = None
    places: tuple[str, ...] = ()
    """The nested values around here, outermost first, as a message names them."""
    depth: int = 0

    def within(self, place: str, **setting: Any) -> Self:
        return replace(self, places=(*self.places, place), setting=replace(self.setting, **setting))

    def deeper(self) -> Self | None:
        """None past the limit, which is then noted."""
        if self.depth < MAX_NESTING:
            return replace(self, depth=self.depth + 1)
        message = f"Values and conditions are nested more than {MAX_NESTING} levels deep."
        self.refuse("nested_too_deep", message, fix="list cases or conditions side by side, or use lookup")
        return None

    def under(self, *keys: str | int) -> Self:
        return replace(self, where=(*self.where, *keys))

    def of_field(self, name: str) -> Self:
        return replace(self, where=("fields", name), field=name)

    def add(self, problem: Problem) -> None:
        """`problem.where`, if it has one, goes on from here."""
        for place in reversed(self.places):
            problem = inside(place, problem)
        placed = replace(problem, where=(*self.where, *(problem.where or ())))
        self.findings.problems.append(placed.at(field=self.field))

    def refuse(self, code: str, message: str, *, fix: str, **place: Any) -> None:
        self.add(Problem(code, message, fix, **place))

    def note_read(self, names: tuple[str, ...]) -> None:
        self.findings.all_reads.add(names)
        if self.where[:1] == ("filters",):
            self.findings.filter_reads.add(names)
        elif self.where[:2] == ("source", "key"):
            self.findings.key_reads.add(names)
        if self.field is not None and names not in (reads := self.findings.reads.setdefault(self.field, [])):
            reads.append(names)
