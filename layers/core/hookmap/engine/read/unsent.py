"""Tells a member that an event leaves out because it has not changed from one that the record does not have."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from hookmap.engine.read.compile_context import Setting
from hookmap.engine.read.scope import RecordScope
from hookmap.engine.read.search import Search
from hookmap.mapping.model import Condition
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


def tested_paths(conditions: Iterable[Condition]) -> Iterator[str]:
    for condition in conditions:
        yield from tested_paths(condition.members) if condition.members else [condition.field]


def only_ask_for_a_value(conditions: Iterable[Condition]) -> bool:
    """Cases like these list where a value may come from, and so rule out no later one."""
    return all(only_ask_for_a_value(one.members) if one.members else one.op == "isNotEmpty" for one in conditions)
