"""Where no setting gives an event's time, an object's own `updated_at` still shows which of its events is the older.

It is no time for the event, as one may be sent long after its object last changed.
"""

from datetime import UTC, datetime, timedelta
from typing import Any

from hookmap.model.event import Event, Stage, before_action
from hookmap.model.names import split_words
from hookmap.sources.kit.base_source import from_epoch, from_iso
from hookmap.sources.kit.members import text_of

_NAMES = (
    *("updated_at", "updatedAt", "modified_at", "modifiedAt"),
    *("last_modified", "lastModified", "date_modified", "date_updated"),
)
_WRAPPERS = frozenset({"data", "object", "payload"})
_RESTORES = frozenset({"restore", "restored", "unarchive", "unarchived", "undelete", "undeleted"})
"""These may bring an object back with the time that it had."""
_FIRST_MILLISECOND = 10**11
_EARLIEST = datetime(2001, 1, 1, tzinfo=UTC)
"""An earlier time stands for none, as the year 1 does in Go."""
_MOST_AHEAD = timedelta(minutes=1)
"""A time that is further ahead is false, and would hold back all later events."""


def last_change(event: Event) -> Stage | None:
    """In whole seconds, as a sender may give the fraction only at times."""
    words = {word.lower() for word in split_words(event.type)}
    if not _RESTORES.isdisjoint(words) or (found := _dated_object(event.body, _WRAPPERS | words)) is None:
        return None
    names, holder = found
    time = next(filter(None, (_instant(holder.get(name)) for name in _NAMES)), None)
    if not (time and _EARLIEST <= time <= event.time + _MOST_AHEAD and (own_id := text_of(holder.get("id")))):
        return None
    kind = before_action(event.type) if before_action(event.type) != event.type else ""
    return Stage(":".join([kind, *names, own_id]), (int(time.timestamp()),), is_time=True)


def _dated_object(body: Any, within: frozenset[str]) -> tuple[tuple[str, ...], dict[str, Any]] | None:
    """The outermost, if it is alone. A member that is not `within` may be an old copy, as an order's buyer is."""
    level: list[tuple[tuple[str, ...], Any]] = [((), body)] if type(body) is dict else []
    for _ in range(3):
        if dated := [(names, holder) for names, holder in level if not holder.keys().isdisjoint(_NAMES)]:
            return dated[0] if len(dated) == 1 else None
        inner = (((*names, name), one) for names, holder in level for name, one in holder.items() if name in within)
        level = [(names, one) for names, one in inner if type(one) is dict]
    return None


def _instant(value: Any) -> datetime | None:
    if type(value) is int:
        return from_epoch(value, per_second=1 if value < _FIRST_MILLISECOND else 1000)
    return from_iso(value)
