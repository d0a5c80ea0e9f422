"""Compiles the values and conditions in a step's parameters, and runs them for the step's operand or its items."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from hookmap.engine.nested.items import as_operand, become_source, locate_items
from hookmap.engine.nested.table import Table
from hookmap.engine.read.compile_context import CompileContext, Findings, NestedValue, inside
from hookmap.engine.read.location import Location
from hookmap.engine.read.paths import compile_reader
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import RecordScope
from hookmap.mapping.model import Condition, ValueSpec
from hookmap.mapping.steps import ResolvedStep
from hookmap.mapping.validation import validate
from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, Value
from hookmap.transforms.declare import ItemReader, Operand, OperandReader
from hookmap.transforms.value_types import Kind, describe, item_kinds

Model = TypeVar("Model", bound=BaseModel)
Result = TypeVar("Result")


def compile_nested(given: Any, context: CompileContext, purpose: Purpose) -> NestedValue:
    """`given` is as the file has it. `field` may stand for `from`."""
    if isinstance(given, dict) and "field" in given and "from" not in given:
        given = {"from" if key == "field" else key: part for key, part in given.items()}
    if (spec := _validated(ValueSpec, given, context)) is None:
        return NestedValue(lambda scope, label: ABSENT)
    return context.compilers.value(spec, context, purpose)


def _validated(model: type[Model], given: Any, context: CompileContext) -> Model | None:
    valid, problems = validate(model, given)
    for problem in problems:
        context.add(replace(problem, message=problem.message.replace("The file", "This", 1)))
    return valid


def run_inside(place: str, run: Callable[[RecordScope], Result], child: RecordScope) -> Result:
    """Names the place in the problems that `run` raises or reports."""
    earlier = len(child.reported)
    try:
        return run(child)
    except ProblemError as error:
        error.problem = inside(place, error.problem)
        raise
    finally:
        child.reported[earlier:] = [inside(place, problem) for problem in child.reported[earlier:]]


@dataclass(frozen=True, slots=True)
class StepInput:
    """What is known of a step's input when compiling."""

    kinds: Kind
    is_raw: bool
    """It, or each of its items, is still what the path read."""
    names: tuple[str, ...] | None


class StepNesting:
    """The `Nesting` that one step gets. Steps see a `Scope`, and only ever hand back the one that they were given."""

    def __init__(self, step: ResolvedStep, number: int, given: StepInput, context: CompileContext) -> None:
        self._step, self._input, self._context = step, given, context
        self._place = f"{step.transform.name} (step {number})"
        self.gives_amounts = False

    def operand(self, given: Any, parameter: str, takes: Kind) -> OperandReader:
        place = f"{self._place}, {parameter}"
        context = self._under(parameter).within(place, in_operand=True)
        nested = compile_nested(given, context, Purpose())
        if not item_kinds(nested.kinds) & takes:
            message = f"The {parameter} has to be {describe(takes)}, and is {describe(item_kinds(nested.kinds))}."
            context.refuse("wrong_type", message, fix="read another path, or change its steps")

        def evaluate(child: RecordScope) -> Operand:
            value = nested.evaluate(child, parameter)
            is_one_match = type(value) is list and len(value) == 1 and child.source.many
            return as_operand(value[0] if is_one_match else value, child)

        def read(scope: RecordScope) -> Operand:
            # An operand that reads nothing of the item, such as a total, is the same for all the items of a list.
            shared: list[Operand] = scope.remembered(read, list) if scope.in_list else []
            if shared:
                return shared[0]
            scope.read_item = False
            operand = run_inside(place, evaluate, scope.child(scope.record, scope))
            if not scope.read_item:
                shared.append(operand)
            return operand

        return OperandReader(cast("Any", read), item_kinds(nested.kinds), nested.path)

    def per_item(self, given: Any, parameter: str, *, is_result: bool = False) -> ItemReader:
        with self._reading_items(parameter, self._input) as context:
            nested = compile_nested(given, context, Purpose(needs_input=is_result))
        self.gives_amounts = is_result and nested.is_amount

        def read(items: Sequence[Value], scope: RecordScope) -> list[Operand]:
            locations = self._locate(items, scope)
            children = [scope.child(location) for location in locations]
            values = [self._for_item(nested, f"item {number}", child) for number, child in enumerate(children, 1)]
            operands = list(map(as_operand, values, children))
            if is_result:
                become_source(values, children, scope)
            return operands

        return ItemReader(cast("Any", read), nested.kinds)

    def conditions(self, given: Sequence[Any], parameter: str) -> Any:
        holds = None
        with self._reading_items(parameter, self._input) as context:
            members = [_validated(Condition, each, context.under(at)) for at, each in enumerate(given)]
            if all(members):
                holds = context.compilers.all_of(cast("list[Condition]", members), context)

        def passing(items: Sequence[Value], scope: RecordScope) -> list[int]:
            return [
                at
                for at, location in enumerate(self._locate(items, scope))
                if holds and run_inside(f"{self._place}, item {at + 1}", holds, scope.untraced_child(location))
            ]

        return passing

    def table(self, path: str, by: Any, take: Any, keys_of: Callable[[Value], Sequence[str]]) -> tuple[Any, Kind]:
        rows = compile_reader(path, self._context, Purpose(indexed=True))
        parts = {}
        for parameter, given in (("by", by), ("take", take)):
            with self._reading_items(parameter, StepInput(Kind.ANY, True, rows.names)) as context:
                parts[parameter] = compile_nested(given, context, Purpose())
            if not rows.from_body:
                # The list may be an item's own, which lies elsewhere. The first pass has noted reads and faults.
                unplaced = replace(context.setting, record_names=None)
                quiet = replace(context, setting=unplaced, findings=Findings())
                parts[parameter] = compile_nested(given, quiet, Purpose())

        def column(parameter: str) -> Callable[[RecordScope], Value]:
            place = f"{self._place}, {parameter}"
            return lambda row: run_inside(place, lambda child: parts[parameter].evaluate(child, parameter), row)

        return Table(path, rows, column("by"), column("take"), keys_of).find, parts["take"].kinds

    def _for_item(self, nested: NestedValue, label: str, child: RecordScope) -> Value:
        return run_inside(f"{self._place}, {label}", lambda child: nested.evaluate(child, label), child)

    def _locate(self, items: Sequence[Value], scope: RecordScope) -> Sequence[Location]:
        return locate_items(items, scope, is_raw=self._input.is_raw, has_locale=bool(self._context.setting.locale))

    def _under(self, parameter: str) -> CompileContext:
        return self._context.under(self._step.transform.name, *(() if self._step.is_short else (parameter,)))

    @contextmanager
    def _reading_items(self, parameter: str, items: StepInput) -> Iterator[CompileContext]:
        """Paths that are compiled meanwhile read an item, and so do not count as reading the record."""
        findings = self._context.findings
        counts = findings.record_paths, findings.named_paths
        yield self._under(parameter).within(
            self._place,
            record_names=items.names if items.is_raw else None,
            item_kinds=Kind.ANY if items.kinds == Kind.ANY else item_kinds(items.kinds),
            repeats=True,
            in_item=True,
            in_operand=False,
        )
        findings.record_paths, findings.named_paths = counts
