"""From a stored or queued arrival to its events, and each one's place in the order."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256

from hookmap.model.event import Event, Phase
from hookmap.model.gaps import SHORTENED
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.values import EPOCH, format_instant
from hookmap.project.compile import Connections
from hookmap.sources import SOURCE_TYPES, source_for
from hookmap.sources.base import Delivery, Source
from hookmap.sources.kit.body import parse_body
from hookmap.sources.kit.sample import has_own_id, sample_events
from hookmap.sources.layout import Layout
from hookmap.store.messages import Arrival
from hookmap.store.rows.ledger import Entry
from hookmap.store.runs import Run
from hookmap.store.store import Store

MOST_SECONDS_AHEAD = 86_400
"""A wrong time zone shifts all of a sender's events alike, by less than this, and so keeps their order."""
FOUND_BY = "hookmap-found-by"
"""The header of an arrival that was read from the source's API."""
IN_HISTORY, IN_CATCH_UP = "history", "catch-up"
FROM_FILE = "hookmap-from-file"
"""The header of a file's record that counts as found in history."""
FOUND_GONE = "hookmap-found-gone"
"""The header of a deletion that was made because the source no longer has the object."""
CORRECTION = "hookmap-correction"
"""The header that names a run of `verify --fix`. It makes a new event of an object that has been written before."""
LOOKED_UP_AT = "hookmap-looked-up-at"
"""The header of a correction whose object has not changed: the microsecond that its row's lookups are of."""
CREATED = "hookmap-created"
"""The header of a backfilled object that shares its row: when it was made, in seconds."""
_AFTER_ANY_LOAD = 10**10
BACKFILL_NAME = "hookmap-backfill-name"
"""The header of a backfilled record that an erasure has shortened: what its whole body made its ids from."""


def source_of(arrival: Arrival, connections: Connections) -> Source:
    if connections.get(arrival.connection, {}).get("type") not in SOURCE_TYPES:
        message = f"The connection {arrival.connection} has been removed."
        raise ProblemError("no_such_connection", message, fix="put it back in connections.yaml, push and replay")
    return source_for(connections[arrival.connection])


def events_of(arrival: Arrival, body: bytes, connections: Connections) -> list[Event]:
    """Raises `ProblemError`."""
    events = _read(arrival, body, connections)
    for event in events if body.endswith(SHORTENED) else ():
        event.shortened = True
    return events


def layout_of(arrival: Arrival, body: bytes, connections: Connections) -> Layout:
    """Raises `ProblemError`."""
    content_type = None if arrival.backfill else arrival.headers.get("content-type", "")
    return source_of(arrival, connections).layout(parse_body(body, content_type))


def placed_events(arrival: Arrival, body: bytes, connections: Connections) -> list[tuple[int, Event]]:
    """Each with the position that it came at, whatever an erasure has taken out before it. Raises `ProblemError`."""
    return _placed(events_of(arrival, body, connections), arrival, body, connections)


def backfill_name(arrival: Arrival, body: bytes) -> str:
    """It is the content's, so that running a backfill again posts nothing twice."""
    time = arrival.backfill.time if arrival.backfill and arrival.headers.get(FOUND_BY) != IN_HISTORY else None
    changed = (time or "") + arrival.headers.get(CORRECTION, "")
    return arrival.headers.get(BACKFILL_NAME) or f"backfill-{sha256(body + changed.encode()).hexdigest()[:20]}"


def _placed(events: list[Event], arrival: Arrival, body: bytes, connections: Connections) -> list[tuple[int, Event]]:
    if not body.endswith(SHORTENED):
        return list(enumerate(events))
    items = layout_of(arrival, body, connections).items
    return [(item.position, event) for item, event in zip(items, events, strict=True)]


def _read(arrival: Arrival, body: bytes, connections: Connections) -> list[Event]:
    source = source_of(arrival, connections)
    received = datetime.fromtimestamp(arrival.received, UTC)
    if (backfill := arrival.backfill) is None:
        return source.read(Delivery(arrival.id, arrival.connection, received, arrival.headers, body))
    name = backfill_name(arrival, body)
    events = sample_events(source, body, None if backfill.is_event else backfill.event_type or None)
    for place, event in _placed(events, arrival, body, connections):
        if backfill.is_event and has_own_id(event):
            event.format1_id = f"{name}-{place}"
        else:
            event.id, event.format1_id = f"{name}-{place}", None
        event.headers = {**event.headers, **arrival.headers}
        if not backfill.is_event:
            event.abridged = FOUND_BY not in arrival.headers or FROM_FILE in arrival.headers
            event.time, event.phase = (
                datetime.fromisoformat(backfill.time) if backfill.time else received,
                Phase.CREATED,
            )
    return events


def stored_event(store: Store, run: Run, connections: Connections) -> tuple[Arrival, Event, int] | None:
    """A run's arrival, its event, and that event's position there. None if it has expired or cannot be read."""
    if (arrival := store.arrivals.get(run.arrival_id)) is None:
        return None
    try:
        events = placed_events(arrival, arrival.with_body(store.bucket), connections)
    except ProblemError:
        return None
    return next(((arrival, event, position) for position, event in events if run.is_for(event)), None)


def microseconds_of(time: datetime) -> int:
    return (time - EPOCH) // timedelta(microseconds=1)


def time_of_run(run: Run) -> int:
    """Of its event, as the ledger has times."""
    return microseconds_of(datetime.fromisoformat(run.event_time))


def order_of(arrival: Arrival, event: Event, position: int, source: Source) -> Entry:
    """An entry with no values: just what `ordering.in_order` goes by."""
    arrived = round(arrival.received * 10**6), position
    if arrival.is_snapshot and arrival.backfill and not arrival.backfill.time:
        # Seconds read as microseconds: in 1970, yet after an earlier backfill. The file that is loaded last counts.
        # Objects that share a row go by their age, and outrank what was loaded without one.
        created = arrival.headers.get(CREATED)
        time = _AFTER_ANY_LOAD + int(created) if created else int(arrival.received)
        return Entry("", time, event.phase, event.id, arrived=arrived, test_mode=event.test_mode)
    return Entry(
        "",
        microseconds_of(event.time),
        event.phase,
        event.id,
        succession=source.succession(event),
        stage=event.stage,
        undated=event.undated,
        arrived=arrived,
        test_mode=event.test_mode,
    )


def dated_ahead(arrival: Arrival, event: Event) -> Problem | None:
    if event.time.timestamp() <= arrival.received + MOST_SECONDS_AHEAD:
        return None
    return Problem(
        "event_time_in_future",
        "The event is dated more than a day after it arrived, and would make every later event of its record stale.",
        "correct the sender's clock and have it sent again; or correct the connection's eventTime, then replay",
        value=format_instant(event.time),
    )
