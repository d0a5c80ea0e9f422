"""Conditions: a mapping's filters, the `when` of a case, and those of `where`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from hookmap.engine.field.steps import Chain, compile_chain
from hookmap.engine.nested.items import as_operand
from hookmap.engine.nested.parameters import compile_nested, run_inside
from hookmap.engine.nested.repetition import check_repetition
from hookmap.engine.read.compile_context import CompileContext, Setting
from hookmap.engine.read.operands import value_reader
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import Holds, Reader, RecordScope, once_an_event
from hookmap.engine.read.unsent import open_to_doubt, reads_unsent
from hookmap.engine.read.work_limit import charged
from hookmap.engine.record.compare_values import check_comparable, value_test
from hookmap.engine.record.operators import Test, constant_test
from hookmap.mapping.model import Condition
from hookmap.model.problem import ProblemError, errors
from hookmap.model.references import UNRESOLVED_CODES
from hookmap.model.values import ABSENT, Value, plain

_OPPOSITES = {"notEquals": "equals", "notContains": "contains", "notIn": "in", "isNotEmpty": "isEmpty"}
_FROM_THE_END = re.compile(r"[\[,:]\s*-")
_RIGHT_SIDE = "the compared value"


def compile_condition(condition: Condition, context: CompileContext, *, in_case: bool = False) -> Holds | None:
    """None for a condition with a fault, which is noted at `context`."""
    if not condition.members:
        return _comparison(condition, context, in_case)
    if (inner := context.deeper()) is None:
        return None
    is_any = bool(condition.any_)
    return _group(condition.members, inner.under("any" if is_any else "all"), settled_by=is_any, in_case=in_case)


def compile_all(conditions: Sequence[Condition], context: CompileContext) -> Holds | None:
    inner = context.deeper()
    return None if inner is None else _group(conditions, inner, settled_by=False, in_case=True)


def _group(members: Sequence[Condition], context: CompileContext, *, settled_by: bool, in_case: bool) -> Holds | None:
    """One member that gives `settled_by` settles the group, whatever else could not be read."""
    compiled = [compile_condition(each, context.under(at), in_case=in_case) for at, each in enumerate(members)]
    tests = [holds for holds in compiled if holds is not None]

    def holds(scope: RecordScope) -> bool:
        unreadable = None
        for test in tests:
            try:
                if test(scope) is settled_by:
                    return settled_by
            except ProblemError as error:
                unreadable = unreadable or error
        if unreadable:
            raise unreadable
        return not settled_by

    return holds if len(tests) == len(compiled) else None


def _comparison(condition: Condition, context: CompileContext, in_case: bool) -> Holds | None:
    findings = context.findings
    known, record_paths, references = len(findings.problems), findings.record_paths, len(findings.references)
    purpose = replace(Purpose().before(condition.steps), keeps_entities=False)
    reader = value_reader(condition.field, context.under("field"), purpose)
    chain = compile_chain(condition.steps, reader, context, "number")
    op = _OPPOSITES.get(str(condition.op), str(condition.op))
    negated, is_nested = op != condition.op, isinstance(condition.value, dict)
    try:
        if is_nested:
            test = _nested_test(op, condition.value, chain, context.under("value"))
        else:
            test = constant_test(op, condition, chain.gives, chain.setting)
    except ProblemError as error:
        here = context.under("value") if condition.has("value") else context
        here.add(error.problem.at(value=condition.value))
        return None
    # Within an operand, even a `$.` path may read the step's item.
    is_shared = findings.record_paths == record_paths and not (context.setting.in_operand and reader.many)
    check_repetition(reader, chain.steps, context, is_shared=is_shared, indexed=True)
    if errors(findings.problems[known:]):
        return None

    read, stages = reader.read, chain.stages
    if is_nested and reader.from_body and context.setting.repeats and not context.setting.in_item:
        read = charged(read)
    read_part = value_reader(condition.field, context, Purpose(partial=True)).read
    counts_from_start = not _FROM_THE_END.search(condition.field)
    asks_if_empty = op == "isEmpty"

    def holds(scope: RecordScope) -> bool:
        scope.source = reader
        value = ABSENT
        try:
            value = read(scope)
            if stages:
                value = chain.run(value, scope)
            return test(value, scope) is not negated
        except ProblemError as error:
            code = None if stages else error.problem.code
            if code == "wrong_parent" and in_case and asks_if_empty:  # How a case tells an object from its id.
                return not negated
            # One item that fits settles it, whatever the rest of the list holds.
            if code == "cut_list" and counts_from_start and test(read_part(scope), scope) is not asks_if_empty:
                return negated is asks_if_empty
            error.problem = error.problem.at(path=reader.text, value=plain(value))
            raise

    lacks_input = reads_unsent(condition, context.setting)
    looks_up = not all(one.links_rows for one in findings.references[references:])
    # Of several ids, one record that fits settles it, whatever the others held.
    settled_by = not negated if op == "contains" and not is_nested else None
    is_unresolved = _unresolved_test(holds, context.setting, settled_by) if looks_up else None
    if not in_case and (unknown := _unknown_test(reader, chain, context.setting, lacks_input, is_unresolved)):
        lacks_input = once_an_event(unknown) if is_shared else unknown
    return open_to_doubt(once_an_event(holds) if is_shared else holds, lacks_input)


def _unknown_test(
    reader: Reader, chain: Chain, setting: Setting, is_unsent: Holds | None, is_unresolved: Holds | None
) -> Holds | None:
    is_left_out = is_unsent or (_absence_test(reader, chain, setting) if setting.filters_delete else None)
    if is_left_out and is_unresolved:
        return lambda scope: is_unresolved(scope) or is_left_out(scope)
    return is_left_out or is_unresolved


def _absence_test(reader: Reader, chain: Chain, setting: Setting) -> Holds:
    """Whether the event says nothing of the value. A whole object says all, unless other kinds share its row."""
    says_all = setting.has_whole_record and (setting.hears_one_kind or not setting.has_own_key)

    def is_absent(scope: RecordScope) -> bool:
        if says_all and scope.may_be_whole():
            return False
        scope.source = reader
        try:
            return chain.run(reader.read(scope), scope) is ABSENT and not scope.is_withdrawn()
        except ProblemError:
            return False

    return is_absent


def _unresolved_test(holds: Holds, setting: Setting, settled_by: bool | None) -> Holds:
    """Even a whole object says nothing of a looked-up record that is missing or deleted."""
    # Unless a row is at stake, a missing one leaves no doubt: the event is tested again when it lands.
    codes = UNRESOLVED_CODES if setting.filters_delete else ("deleted_reference",)

    def is_unresolved(scope: RecordScope) -> bool:
        reported = len(scope.reported)
        with suppress(ProblemError):
            if holds(scope) is settled_by:
                return False
        return any(one.code in codes for one in scope.reported[reported:])

    return is_unresolved


def _nested_test(op: str, given: Value, left: Chain, context: CompileContext) -> Test:
    nested = compile_nested(given, context.within(_RIGHT_SIDE), Purpose(indexed=op in ("in", "equals")))
    check_comparable(op, left.gives, nested.kinds)

    def evaluate(child: RecordScope) -> Test:
        value = nested.evaluate(child, "value")
        # A list of the body is the same object for every item, and so is indexed only once.
        if (last := child.memo.get(evaluate)) and last[0] is value and type(value) is list:
            known: Test = last[1]
            return known
        operand = as_operand(value, child)._replace(machine_formatted=child.machine_formatted())
        child.memo[evaluate] = value, (made := value_test(op, operand, left.setting))
        return made

    def test(value: Value, scope: RecordScope) -> bool:
        child = scope.untraced_child(scope.record, scope.outer)
        return run_inside(_RIGHT_SIDE, evaluate, child)(value, scope)

    return test
