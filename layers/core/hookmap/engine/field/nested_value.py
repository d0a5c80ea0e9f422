"""A nested value: its source, its steps and its default, wherever it stands."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hookmap.engine.field.percent import percent_test
from hookmap.engine.field.steps import Chain, compile_chain
from hookmap.engine.field.value_source import compile_origin
from hookmap.engine.nested.repetition import check_repetition
from hookmap.engine.read.compile_context import CompileContext, NestedValue
from hookmap.engine.read.location import Location
from hookmap.engine.read.lookup_log import for_every_record
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import Reader, RecordScope
from hookmap.engine.read.work_limit import charge
from hookmap.mapping.model import ValueSpec
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.record import FieldTrace
from hookmap.model.values import ABSENT, Value, is_blank, plain
from hookmap.transforms.declare import Trait
from hookmap.transforms.parameters import looked_up_path
from hookmap.transforms.value_types import kind_of

Evaluate = Callable[[RecordScope, str], Value]


def compile_value(spec: ValueSpec, outer: CompileContext, purpose: Purpose) -> NestedValue:
    if (context := outer.deeper()) is None:
        return NestedValue(lambda scope, label: ABSENT)
    if spec.default is not None:
        purpose = replace(purpose, needs_input=False)
    record_paths = context.findings.record_paths
    reader = compile_origin(spec, context, purpose.before(spec.steps))
    chain = compile_chain(spec.steps, reader, context)
    evaluate: Evaluate = _Evaluation(spec, reader, chain, context, purpose).evaluate

    # Cases are left out, as a constant among them takes its currency from the record.
    is_shared = context.findings.record_paths == record_paths and reader.from_body and not spec.cases
    check_repetition(reader, chain.steps, context, is_shared=is_shared, indexed=purpose.indexed)
    if is_shared and spec.steps:
        evaluate = _shared(evaluate, is_charged=context.setting.repeats and not purpose.indexed)
    kinds = chain.gives if spec.default is None or spec.default == 0 else chain.gives | kind_of(spec.default)
    return NestedValue(evaluate, kinds, "" if chain.is_unitless else _first_path(spec), chain.is_amount)


def _first_path(spec: ValueSpec) -> str:
    looked_up = (looked_up_path(spec.steps[:end]) for end in range(len(spec.steps), 0, -1))
    return next(filter(None, (*looked_up, *spec.from_, *map(_first_path, spec.cases))), "")


class _Evaluation:
    def __init__(
        self, spec: ValueSpec, reader: Reader, chain: Chain, context: CompileContext, purpose: Purpose
    ) -> None:
        self._reader, self._chain, self._default, self._where = reader, chain, spec.default, context.where
        self._needs_input = purpose.needs_input and any(step.has(Trait.CALCULATES) for step in chain.steps)
        self._in_percent, self._is_unitless = percent_test(chain.steps, context.setting), chain.is_unitless
        self._effects = chain.effects

    def evaluate(self, scope: RecordScope, label: str) -> Value:
        trace = None
        if scope.trace is not None:
            scope.trace.append(trace := FieldTrace(None, ABSENT, ABSENT, label=label))
            scope.trace = trace.nested
        scope.source, earlier, read = self._reader, len(scope.reported), ABSENT
        try:
            read = self._read(scope, trace)
            result = self._run(read, scope, trace)
        except ProblemError as error:
            error.problem = self._placed(error.problem, read, scope)
            if trace:
                trace.failed = True
            raise
        finally:
            scope.reported[earlier:] = [self._placed(problem, read, scope) for problem in scope.reported[earlier:]]
        if trace:
            trace.result = result
        return result

    def _read(self, scope: RecordScope, trace: FieldTrace | None) -> Value:
        value = ABSENT
        try:
            return (value := self._reader.read(scope))
        finally:
            if trace:
                trace.path, trace.raw, trace.read = scope.source.text, value, value
                with suppress(ProblemError):
                    trace.raw = scope.source.raw(scope) if scope.source.raw else value

    def _run(self, read: Value, scope: RecordScope, trace: FieldTrace | None) -> Value:
        value = read
        if self._chain.stages:
            try:
                value = self._chain.run(read, scope, trace.steps if trace else None)
            except ProblemError:
                if self._default is None or not is_blank(read):  # A step may refuse the blank that a default is for.
                    raise
            scope.change_source(
                unchanged=frozenset(), is_raw=False, is_constant=self._is_unitless,
                effects=scope.source.effects | self._effects,
            )  # fmt: skip
        scope.change_source(in_percent=partial(self._in_percent, scope, scope.source.in_percent))
        if not is_blank(value):
            return value
        if self._default is not None:
            scope.change_source(
                locations=lambda scope: (), many=False, unchanged=frozenset(), is_constant=True, is_markdown=True,
                in_percent=None, picked=None,
            )  # fmt: skip
            scope.set_number_format(by_machine=True)
            return self._default
        if self._needs_input and type(value) is not list:
            raise ProblemError(
                "missing_operand",
                f"There is no value{f' at {scope.source.text}' if scope.source.text else ''} to calculate with.",
                fix="leave such items out with where, give them a case of their own, or add `default: 0`",
            )
        return value

    def _placed(self, problem: Problem, read: Value, scope: RecordScope) -> Problem:
        where = self._where if problem.step_number is None else (*self._where, "steps", problem.step_number - 1)
        return problem.at(path=scope.source.text, where=where, value=plain(read) if problem.value is None else None)


def _shared(evaluate: Evaluate, *, is_charged: bool) -> Evaluate:
    """For a value that reads only the body. It is worked out once an event, however many items ask for it."""

    def at_the_root(scope: RecordScope) -> tuple[Value, RecordScope, list[FieldTrace], Problem | None, list[Problem]]:
        root = scope.child(Location(scope.event.body, (), ()))
        traces: list[FieldTrace] = []
        root.trace = None if scope.trace is None else traces
        value, problem, earlier = ABSENT, None, len(scope.reported)
        try:
            value = evaluate(root, "")
        except ProblemError as error:
            problem = error.problem
        return value, root, traces, problem, list({each.code: each for each in scope.reported[earlier:]}.values())

    def shared(scope: RecordScope, label: str) -> Value:
        is_first = at_the_root not in scope.memo
        if is_first:
            with for_every_record(scope.references):
                scope.memo[at_the_root] = at_the_root(scope)
        value, root, traces, problem, reported = scope.memo[at_the_root]
        if not is_first:  # One warning of each kind, and no steps: all of them for every item would be quadratic.
            scope.reported += reported
            traces = [replace(trace, nested=[], steps=[], raw=value, read=value) for trace in traces]
        if scope.trace is not None:
            scope.trace += [replace(trace, label=label) for trace in traces]
        if problem:
            raise ProblemError.of(problem)
        scope.adopt(root)
        if len(root.amount_locations()) > 1 and type(value) is not list:
            _forget_locations(scope, root)
        return charge(value, scope) if is_charged else value

    return shared


def _forget_locations(scope: RecordScope, root: RecordScope) -> None:
    """A total keeps one location, or each item that uses it would search all of them for their currency."""
    by_machine, first = root.machine_formatted(), root.all_source_locations()[:1]
    scope.change_source(locations=lambda scope: first, many=False, picked=root.source.picked and root.source.picked[:1])
    scope.set_number_format(by_machine=by_machine)
