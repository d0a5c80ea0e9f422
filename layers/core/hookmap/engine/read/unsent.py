"""Tells a member that an event leaves out because it has not changed from one that the record does not have."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from zlib import crc32

from hookmap.engine.read.compile_context import Setting
from hookmap.engine.read.scope import Holds, RecordScope
from hookmap.engine.read.search import Search
from hookmap.mapping.model import Case, Condition
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.values import ABSENT

PARTIAL_EVENT = Problem(
    "partial_event",
    "The event holds only the property that changed, and this value depends on others too.",
    "give the source's connection a token, so that hookmap fetches them",
    "warning",
)


def unsent_test(paths: Iterable[str], setting: Setting) -> Callable[[RecordScope], list[bool]] | None:
    """Says of each path into a member that comes in parts whether the event leaves it out. None if there is none."""
    if not setting.dialect.partial or setting.in_item:
        return None
    searches = []
    for text in paths:
        with suppress(ProblemError):  # Its reader reports the fault.
            path = Search(text.strip()).path
            if path.names and len(path.names) > 1 and path.names[0] in setting.dialect.partial:
                searches.append(path)
    if not searches:
        return None
    return lambda scope: [scope.event.partial and path.get(scope.event.body) is ABSENT for path in searches]


def comparisons_in(cases: Iterable[Case]) -> list[Condition]:
    return [each for case in cases for each in _comparisons(case.when)]


def _comparisons(conditions: Iterable[Condition]) -> Iterator[Condition]:
    for condition in conditions:
        yield from _comparisons(condition.members) if condition.members else [condition]


def reads_unsent(condition: Condition, setting: Setting) -> Holds | None:
    other = condition.value.get("field", condition.value.get("from")) if isinstance(condition.value, dict) else None
    unsent = unsent_test([condition.field, *([other] if type(other) is str else [])], setting)
    return None if unsent is None else lambda scope: any(unsent(scope))


def open_to_doubt(holds: Holds, lacks_input: Holds | None) -> Holds:
    """Lets `verdict` try both outcomes of a comparison."""
    if lacks_input is None:
        return holds
    return lambda scope: scope.memo[verdict] if verdict in scope.memo and lacks_input(scope) else holds(scope)


def verdict(holds: Holds, scope: RecordScope) -> bool | None:
    """None where it depends on what the event leaves out. No group negates its members, so two tries are enough."""
    outcomes, reported = set(), len(scope.reported)
    try:
        for assumed in (False, True):
            scope.memo[verdict] = assumed
            outcomes.add(holds(scope))
    finally:
        scope.memo.pop(verdict, None)
        del scope.reported[reported:]
    return outcomes.pop() if len(outcomes) == 1 else None


def list_id(alternatives: object) -> str:
    """For `Choice.among`."""
    return f"{crc32(repr(alternatives).encode()):x}"
