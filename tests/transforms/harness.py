"""Runs one step on one value, with no engine around it unless its parameters hold a nested value."""

from dataclasses import dataclass, field

import pytest

from hookmap.model.event import Dialect
from hookmap.model.problem import ProblemError
from hookmap.model.references import GivenReferences, SourceData
from hookmap.model.values import ABSENT
from hookmap.paths import compile_path
from hookmap.transforms import TRANSFORMS
from hookmap.transforms.declare import Context, Operand, OperandReader
from hookmap_tools.reference.steps import as_written
from tests.support.engine import event_of, plan_of

CUSTOMERS = GivenReferences(
    {("customers", "cus_1"): "rec1", ("customers", "9007199254740993"): "rec2"},
    {("customers", "cus_1"): SourceData({"company": {"name": "Acme"}})},
)
COUNTS_IN_CENTS = Dialect(money_unit="minor", exponents={"UGX": 2})


@dataclass
class Record:
    data: dict = field(default_factory=dict)
    machine: bool = False
    machine_operand: bool = False
    problems: list = field(default_factory=list)
    references: GivenReferences = CUSTOMERS

    def report(self, problem):
        self.problems.append(problem)

    def currency(self):
        return self.data.get("currency", self.data.get("currency_code", ABSENT))

    def currencies(self, *, are_amounts=False):
        return []

    def check_currency_holds(self, code):
        pass

    def may_count_cents(self, *, by_name_only=False):
        return False

    def count_in(self, operand):
        pass

    def note(self, effect, *, holds=True):
        pass

    def may_count_days(self):
        return False

    def found_nothing(self):
        return False

    def keep_items(self, items, positions, *, single=False):
        pass

    def lose_items(self):
        pass

    def machine_formatted(self):
        return self.machine


def _reader(path):
    compiled = compile_path(path)
    return lambda holder, scope=None: compiled.get(holder.data)


def _operand(path):
    read = _reader(path)
    return OperandReader(lambda record: Operand(read(record), record.machine_operand), name=path)


def _picker(path, first_only, is_result=False):
    compiled = compile_path(path)
    return lambda value, scope: [match.value for match in compiled.find(value)]


class _NeedsEngineError(Exception):
    pass


class _NoNesting:
    def __getattr__(self, name):
        raise _NeedsEngineError


def prepare(name, parameters=None, **context):
    declared = TRANSFORMS[name]
    checked = declared.parameters.model_validate(parameters or {})
    try:
        return declared.prepare(checked, Context(_operand, _reader, _picker, _NoNesting(), **context)).step
    except _NeedsEngineError:
        return _in_engine(as_written(declared, parameters or {}), name, context)


def _in_engine(argument, name, connection):
    plan = plan_of({"F": {"from": "input", "steps": [{name: argument}]}}, **connection)
    if plan.problems:
        raise ProblemError.of(plan.problems[0])

    def apply(value, record):
        (mapped,) = plan.map(event_of({"id": "a1", **record.data, "input": value}), trace=True)
        (step,) = mapped.trace["F"].steps
        if mapped.failed:
            raise ProblemError.of(step.problems[-1])
        record.problems += step.problems
        return step.value

    return apply


def run(name, value, parameters=None, record=None, **context):
    return prepare(name, parameters, **context)(value, record or Record())


def refusal(function, *arguments, **keywords):
    with pytest.raises(ProblemError) as raised:
        function(*arguments, **keywords)
    return raised.value.problem
