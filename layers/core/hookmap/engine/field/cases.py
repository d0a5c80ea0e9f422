"""`cases`: the value of the first one whose conditions hold."""

from collections.abc import Callable, Sequence

from hookmap.engine.field.labels import unmatched_label
from hookmap.engine.read.compile_context import CompileContext
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import NOTHING, Holds, Reader, RecordScope, one_of
from hookmap.engine.read.unsent import PARTIAL_EVENT, comparisons_in, list_id, unsent_test, verdict
from hookmap.mapping.model import Case
from hookmap.model.record import Choice
from hookmap.model.values import ABSENT, Value


def cases_reader(
    cases: Sequence[Case],
    context: CompileContext,
    purpose: Purpose,
    result_of: Callable[[Case, int], Reader],
    as_fallbacks: Reader | None,
) -> Reader:
    """`as_fallbacks` is read when none holds, of cases that only list where a value may come from."""
    is_nested = context.setting.in_item or context.setting.in_operand
    unmatched = NOTHING if is_nested else as_fallbacks or unmatched_label(cases, context.setting, purpose) or NOTHING
    branches = _Cases(cases, context, result_of, unmatched)
    if (unsent := unsent_test((each.field for each in branches.conditions), context.setting)) is None:
        return one_of(branches.read, branches.readers)
    return one_of(lambda scope: branches.read_in_part(unsent(scope), scope), branches.readers, makes_choices=True)


class _Cases:
    def __init__(
        self,
        cases: Sequence[Case],
        context: CompileContext,
        result_of: Callable[[Case, int], Reader],
        unmatched: Reader,
    ) -> None:
        self._tests: list[Holds] = []
        self.readers: list[Reader] = []
        for position, case in enumerate(cases):
            here = context.under("cases", position)
            if position and not cases[position - 1].when:
                message = "The case before this one has no conditions, so this one is never reached."
                here.refuse("invalid_origin", message, fix="put the case without when last")
            when = [context.compilers.when(each, here.under("when", at)) for at, each in enumerate(case.when)]
            self._tests.append(_all_of(when))
            self.readers.append(result_of(case, position))
        self.conditions = comparisons_in(cases)
        self._id = list_id([(each.field, each.op, each.value) for each in self.conditions])
        self._unmatched = unmatched
        self._empties = unmatched is not NOTHING
        are_fallbacks = all(each.op == "isNotEmpty" for each in self.conditions)
        self._fallbacks = {position for position, case in enumerate(cases) if are_fallbacks and case.when}
        """Cases that only list where a value may come from. One that is in doubt holds none of them back."""
        self._withdraws = are_fallbacks or self._empties or not cases[-1].when
        """A value goes when its case no longer holds, even where the event cannot say what takes its place."""

    def read(self, scope: RecordScope) -> Value:
        return self._read_case(self._first_to_hold(scope), scope)

    def read_in_part(self, left_out: Sequence[bool], scope: RecordScope) -> Value:
        if any(left_out):
            chosen, ruled_out, in_doubt = self._judged(scope)
        else:
            chosen, in_doubt = self._first_to_hold(scope), False
            ruled_out = [position for position in range(len(self._tests)) if position != chosen]
        if in_doubt and not all(left_out):
            scope.report(PARTIAL_EVENT)
        if in_doubt and chosen not in self._fallbacks:
            scope.source, value, chosen = NOTHING, ABSENT, None
            has_a_say = self._withdraws and not all(left_out)
        else:
            value = self._read_case(chosen, scope)
            has_a_say = self._empties if chosen is None else self._withdraws
        scope.choice = Choice(self._id, chosen, tuple(ruled_out)) if has_a_say else None
        return value

    def _read_case(self, position: int | None, scope: RecordScope) -> Value:
        scope.source = self._unmatched if position is None else self.readers[position]
        value, scope.case = scope.source.read(scope), position
        return value

    def _first_to_hold(self, scope: RecordScope) -> int | None:
        return next((position for position, holds in enumerate(self._tests) if holds(scope)), None)

    def _judged(self, scope: RecordScope) -> tuple[int | None, list[int], bool]:
        """The first case that surely holds, those that surely do not count, and whether one before it is in doubt."""
        ruled_out: list[int] = []
        in_doubt = False
        for position, holds in enumerate(self._tests):
            if result := verdict(holds, scope):
                # Where it gives a value, those after it are only outranked, and count again once it is ruled out.
                gives_none = in_doubt and position not in self._fallbacks
                return position, [*ruled_out, *(range(position + 1, len(self._tests)) if gives_none else ())], in_doubt
            ruled_out += [position] if result is False else []
            in_doubt = in_doubt or result is None
        return None, ruled_out, in_doubt


def _all_of(tests: Sequence[Holds | None]) -> Holds:
    return lambda scope: all(holds and holds(scope) for holds in tests)
