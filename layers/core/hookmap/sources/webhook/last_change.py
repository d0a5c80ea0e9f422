"""Where no setting gives an event's time, an object's own `updated_at` still shows which of its events is the older.

It is no time for the event, as one may be sent long after its object last changed.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from hookmap.model.event import Event, Stage, before_action
from hookmap.model.names import split_words
from hookmap.sources.kit.base_source import from_epoch, from_iso
from hookmap.sources.kit.members import text_of

_NAMES = (
    *("updated_at", "updatedAt", "modified_at", "modifiedAt"),
    *("last_modified", "lastModified", "date_modified", "date_updated"),
)
_WRAPPERS = frozenset({"attributes", "data", "object", "payload"})
_FIRST_MILLISECOND = 10**11
_MOST_AHEAD = timedelta(minutes=1)
"""A time that is further ahead is false, and would hold back all later events."""


def last_change(event: Event) -> Stage | None:
    """Of the outermost object that says when it changed."""
    for names, holder in _objects(event):
        time = next(filter(None, (_instant(holder.get(name)) for name in _NAMES)), None)
        if time and time <= event.time + _MOST_AHEAD:
            kind = before_action(event.type) if before_action(event.type) != event.type else ""
            return Stage(":".join([kind, *names, text_of(holder.get("id"))]), (round(time.timestamp() * 1000),))
    return None


def _objects(event: Event) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    """Only wrappers and what the type names. Any other may be an old copy, as an order's customer is."""
    own = _WRAPPERS.union(word.lower() for word in split_words(event.type))
    level: list[tuple[tuple[str, ...], Any]] = [((), event.body)] if type(event.body) is dict else []
    for _ in range(3):
        yield from level
        inner = (((*names, name), one) for names, holder in level for name, one in holder.items() if name in own)
        level = [(names, one) for names, one in inner if type(one) is dict]


def _instant(value: Any) -> datetime | None:
    if type(value) is int:
        return from_epoch(value, per_second=1 if value < _FIRST_MILLISECOND else 1000)
    return from_iso(value)
