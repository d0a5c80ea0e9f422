"""Tells `cases` that label the state of a record from those that mark an event. Only a label goes with its case."""

import re
from collections.abc import Sequence

from hookmap.engine.read.compile_context import Setting
from hookmap.engine.read.presence import Presence
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import NOTHING, Reader, RecordScope
from hookmap.engine.read.unsent import comparisons_in
from hookmap.mapping.model import Case, Condition
from hookmap.model.meaning import TIMES
from hookmap.model.names import split_words
from hookmap.model.problem import ProblemError
from hookmap.transforms.number.operand_names import words_of

_NAME_A_STATE = frozenset({"priority", "stage", "state", "status"})
_NAME_A_TIME = re.compile(
    r"(^time|\b(at|created|date|datetime|timestamp|updated)|(ed|paid|sent|due|start|end) (on|time))$"
)
"""Of the words in a member's name. `shipped_on` is one, and `waiting_on` and `lead_time` are not."""
_MEASURE = frozenset({"greaterThan", "greaterOrEqual", "lessThan", "lessOrEqual", "isEmpty", "isNotEmpty"})


def unmatched_label(cases: Sequence[Case], setting: Setting, purpose: Purpose) -> Reader | None:
    """What a label reads as when none of its cases holds. None for other cases."""
    record = setting.record_names
    if record is None or any(_says_when(case, setting, purpose) for case in cases):
        return None
    conditions = comparisons_in(cases)
    try:
        paths = [Presence(each.field) for each in conditions]
    except ProblemError:  # `$event`, or a fault that its reader reports.
        return None
    subject = record if setting.subject_names is None else setting.subject_names
    names = [path.names_within(subject) for path in paths]
    partial = setting.dialect.partial
    if not all(own and (not partial or own[0] in partial) for own in names):
        return None
    texts = [] if partial else [path for path, each in zip(paths, conditions, strict=True) if _is_any_text(each, path)]
    at_the_top = [path for path in texts if not (subject if path.from_body else record)]

    def is_withdrawn(scope: RecordScope) -> bool:
        body, location = scope.event.body, scope.record
        if any(_may_name_the_event(path.value(body, location.value), scope) for path in at_the_top):
            return False
        is_whole = setting.has_whole_record and scope.may_be_whole()
        return is_whole or any(path.is_in(body, location.value) for path in paths)

    # Where several things fill one row, as a commit's checks do, text may pick out which one a cell is about.
    # And what a case has read of one, such as the number of the last paid invoice, stays true of that one.
    may_pick = setting.has_own_key and not partial and bool(texts or any(map(_reads_a_path, cases)))
    return Reader(NOTHING.read, is_withdrawn=is_withdrawn, effects=frozenset({"of_one_object"} if may_pick else ()))


def _reads_a_path(case: Case) -> bool:
    return bool(case.from_) or any(map(_reads_a_path, case.cases))


def _says_when(case: Case, setting: Setting, purpose: Purpose) -> bool:
    """The day that an order shipped stays true once it is delivered."""
    purpose = purpose.before(case.steps)
    return (
        "$event" in f"{case.template}{case.steps}"
        or any(purpose.is_a_time or _is_a_time(path, setting) for path in case.from_)
        or any(_says_when(inner, setting, purpose) for inner in case.cases)
    )


def _is_a_time(text: str, setting: Setting) -> bool:
    try:
        path = Presence(text)
    except ProblemError:  # `$event`, or a fault that its reader reports.
        return True
    names = (*(() if path.from_body else setting.record_names or ()), *(path.names_within(()) or ()))
    return setting.dialect.meaning(names) in TIMES or bool(_NAME_A_TIME.search(" ".join(words_of(path.last_name))))


def _is_any_text(condition: Condition, path: Presence) -> bool:
    is_state = _NAME_A_STATE.intersection(words_of(path.last_name))
    return not (is_state or condition.op in _MEASURE or type(condition.value) is bool)


def _may_name_the_event(value: object, scope: RecordScope) -> bool:
    """Where the connection does not say which member does, any text at the top of the body may."""
    if type(value) is not str:
        return False
    words, name = split_words(value), split_words(scope.event.type)
    return not name or (bool(words) and set(words) <= set(name))
