"""Tells `cases` that label the state of a record from those that pick out events. Only a label goes with its case."""

from collections.abc import Sequence

from hookmap.engine.read.compile_context import Setting
from hookmap.engine.read.scope import Holds, Location, RecordScope
from hookmap.engine.read.search import Search
from hookmap.engine.read.unsent import comparisons
from hookmap.mapping.model import Case, Condition
from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT
from hookmap.transforms.number.operand_names import words_of

_NAME_AN_EVENT = frozenset({"action", "event", "field", "kind", "operation", "property", "topic", "trigger", "type"})
_NAME_A_STATE = frozenset({"priority", "stage", "state", "status"})
_MEASURE = frozenset({"greaterThan", "greaterOrEqual", "lessThan", "lessOrEqual", "isEmpty", "isNotEmpty"})


def label_test(cases: Sequence[Case], setting: Setting) -> Holds | None:
    """For a label: whether the event has all that its cases test. None for other cases."""
    if setting.in_item or setting.in_operand or not all(case.has("value") for case in cases):
        return None
    conditions = [each for case in cases for each in comparisons(case.when)]
    try:
        searches = [Search(each.field.strip()) for each in conditions]
    except ProblemError:  # `$event`, or a fault that its reader reports.
        return None
    if not all(_tests_state(each, search, setting) for each, search in zip(conditions, searches, strict=True)):
        return None
    from_body = [each.field.lstrip().startswith("$") for each in conditions]
    return lambda scope: all(_has(*pair, scope) for pair in zip(searches, from_body, strict=True))


def _tests_state(condition: Condition, search: Search, setting: Setting) -> bool:
    record, names = setting.record_names, search.path.pattern
    if record is None or not names:
        return False
    if condition.field.lstrip().startswith("$") and names[: len(record)] != record:
        return False
    if setting.dialect.partial:
        return names[0] in setting.dialect.partial
    words = words_of(names[-1])
    if condition.op in _MEASURE or type(condition.value) is bool or _NAME_A_STATE.intersection(words):
        return True
    # Where several things fill one row, as a commit's checks do, text picks out which of them the event is about.
    return not (setting.has_own_key or (not record and _NAME_AN_EVENT.intersection(words)))


def _has(search: Search, from_body: bool, scope: RecordScope) -> bool:
    walk = search.start_at(Location(scope.event.body, (), ()) if from_body else scope.record, scope)
    try:
        return bool(walk.routes()) or walk.without_a_match() is not ABSENT
    except ProblemError:  # Its parent is an id.
        return False
