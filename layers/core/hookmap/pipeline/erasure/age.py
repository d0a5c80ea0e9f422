"""Whether what an event says of a person is from before their erasure."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from hookmap.model import jsontext
from hookmap.model.event import Event
from hookmap.pipeline.erasure.words import words_in
from hookmap.pipeline.events import FOUND_BY, FOUND_GONE, IN_HISTORY
from hookmap.readers.base import CHANGED_AT
from hookmap.store.erasures import Erased
from hookmap.store.messages import Arrival
from hookmap.store.rows.ledger import Entry

_OWN_TIMES = ("updated_at", "submitted_at", "created")
_RECORD_PLACES = ((), ("data", "object"), ("issue",), ("pull_request",), ("form_response",))
"""Where the readers put an object in the event that they make of it."""


def is_old(erased: Erased, arrival: Arrival, event: Event, order: Entry) -> bool:
    """Whether it repeats an erased event, or predates the erasure of a value in it."""
    if erased.has_event(arrival.connection, event.id):
        # A listed record's id is its content's, which a change to a field that is not read leaves the same.
        is_dated = arrival.headers.get(FOUND_BY) == IN_HISTORY and any(map(erased.time_of, _words_of(event)))
        if not is_dated:
            return True
    return predates_erasure(erased, arrival, event, order)


def predates_erasure(erased: Erased, arrival: Arrival, event: Event, order: Entry) -> bool:
    """Whether it has a value that was erased after its time."""
    time = time_of(arrival, event, order)
    return time <= erased.latest and erased_since(erased, time, _words_of(event))


def erased_since(erased: Erased, time: float, words: Iterable[str]) -> bool:
    return any(time <= (erased.time_of(word) or float("-inf")) for word in words)


def time_of(arrival: Arrival, event: Event, order: Entry) -> float:
    return min(order.time / 10**6, _last_change(arrival, event))


def _words_of(event: Event) -> set[str]:
    return words_in(jsontext.dumps([event.body, dict(event.headers), event.as_it_was or {}]).decode())


def _last_change(arrival: Arrival, event: Event) -> float:
    """What is read from a source may be dated by the reading, which would make news of the oldest object."""
    if (found_by := arrival.headers.get(FOUND_BY)) is None or FOUND_GONE in arrival.headers:
        return float("inf")
    if (seconds := _seconds_at(arrival.headers, (CHANGED_AT,))) is not None:
        return seconds
    in_history = found_by == IN_HISTORY
    for place in _RECORD_PLACES if in_history else _RECORD_PLACES[:1]:
        for name in _OWN_TIMES:
            if (seconds := _seconds_at(event.body, (*place, name))) is not None:
                return seconds
    return 0 if in_history else float("inf")


def _seconds_at(node: Any, path: tuple[str, ...]) -> float | None:
    for name in path:
        node = node.get(name) if isinstance(node, dict) else None
    with suppress(TypeError, ValueError):
        return node if isinstance(node, int) else datetime.fromisoformat(node).timestamp()
    return None
