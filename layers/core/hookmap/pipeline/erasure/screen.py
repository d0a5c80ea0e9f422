"""Keeps an old event from bringing back what has been erased."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from hookmap.model import jsontext
from hookmap.model.event import Event
from hookmap.model.gaps import SHORTENED
from hookmap.model.problem import ProblemError
from hookmap.pipeline.erasure.age import is_old
from hookmap.pipeline.erasure.cut import RecordPaths, cut, without_items
from hookmap.pipeline.erasure.words import words_in
from hookmap.pipeline.events import events_of, order_of, placed_events, source_of
from hookmap.project.compile import Connections
from hookmap.sources.kit.batches import PARENT
from hookmap.store.erasures import Erased
from hookmap.store.messages import Arrival

EMPTIED = SHORTENED
"""The body of a request that has lost all of its events."""


class Screened(NamedTuple):
    body: bytes
    events: list[tuple[int, Event]]
    """Those that go on, each with its position."""


def screen(
    erased: Erased,
    arrival: Arrival,
    given: Screened,
    connections: Connections,
    is_a_list: Callable[[Event], bool],
    record_paths: Callable[[Event], RecordPaths],
) -> Screened | None:
    """None if no event is old. Other people's in the same request always go on.

    `is_a_list` says that the person is one item of an event, which can be left out, and not its subject.
    """
    source = source_of(arrival, connections)
    old = {
        at: event for at, event in given.events if is_old(erased, arrival, event, order_of(arrival, event, 0, source))
    }
    if not old:
        return None

    def stays(event: Event) -> bool:
        return is_a_list(event) or (len(given.events) > 1 and _is_only_beside(erased, event))

    going = {at for at, event in old.items() if erased.has_event(arrival.connection, event.id) or not stays(event)}
    new = {at for at, _ in given.events if at not in old}
    paths = dict(path for event in old.values() for path in record_paths(event)).items()
    rest = cut(arrival, given.body, connections, partial(has_erased_value, erased), paths, going=going, new=new)
    if rest is None:
        return Screened(EMPTIED, [])
    if rest == given.body and all(_is_only_beside(erased, event) for event in old.values()):
        return None  # A new event of the person's needs their item.
    shorter = Screened(rest, placed_events(arrival, rest, connections))
    # One that is still old has the value where no cut reaches, as in a header, and so goes whole.
    return screen(erased, arrival, shorter, connections, lambda event: False, record_paths) or shorter


def _is_only_beside(erased: Erased, event: Event) -> bool:
    """Whether the person is just an item of a list that a batch's events share, such as their senders."""
    if not (isinstance(event.body, dict) and PARENT in event.body):
        return False
    holds = partial(has_erased_value, erased)
    own = [{name: value for name, value in event.body.items() if name != PARENT}, dict(event.headers)]
    return not holds(jsontext.dumps(own).decode()) and without_items(event.body[PARENT], holds) is not None


def has_erased_value(erased: Erased, text: str) -> bool:
    return any(map(erased.time_of, words_in(text)))


def events_in(arrival: Arrival, body: bytes | None, connections: Connections) -> list[Event]:
    """No events where it cannot be read."""
    try:
        return events_of(arrival, body, connections) if body else []
    except ProblemError:
        return []
