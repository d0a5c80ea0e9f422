"""Reading a mapping's objects from its source's API, and sending them down the same path as live events."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from hookmap.api.outcome import DeliveryError
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.values import format_instant
from hookmap.pipeline.deliver.live_mappings import LiveMappings
from hookmap.pipeline.deliver.throttle.rate_limiter import SharedRateLimiter
from hookmap.pipeline.reading import connect, history
from hookmap.pipeline.reading.history import Snapshot
from hookmap.pipeline.reading.patience import PatientLimiter, PatientTransport
from hookmap.project.compile import Connections
from hookmap.readers.base import Reader
from hookmap.sources import source_for
from hookmap.sources.kit.sample import sample_events
from hookmap.store import messages
from hookmap.store.messages import Arrival
from hookmap_tools.operations.ingest.by_age import may_share_rows, oldest_first
from hookmap_tools.operations.release.versions import listing_of
from hookmap_tools.operations.stack import Stack

_BATCH_SIZE = 100


def reader_on(stack: Stack, connections: Connections, connection: str) -> Reader:
    """Under the rate limit that the stack's functions keep to. Raises `cannot_read_source`."""
    store = stack.store
    limiter = PatientLimiter(SharedRateLimiter(store, float("inf")), store.clock)
    transport = PatientTransport(stack.transport, store.clock)
    return connect.open_reader(store, transport, limiter, connections, connection, token_age=0)


def check_access(stack: Stack, connection: str) -> list[Problem]:
    """What the connection's token may not read of what its live mappings need. Raises `cannot_read_source`."""
    catalog = stack.store.catalog()
    live = LiveMappings(stack.store, stack.transport).all_live(catalog).values()
    mappings = [mapping for mapping in live if mapping.model.source.connection == connection]
    return connect.check_access(stack.store, reader_on(stack, catalog.connections, connection), mappings)


@contextmanager
def failures_as_problems() -> Iterator[None]:
    try:
        yield
    except DeliveryError as error:
        raise ProblemError.of(connect.problem_of(error.failure)) from None


class SourceObjects:
    """One live mapping's objects. Everything here raises `ProblemError` alone."""

    def __init__(self, stack: Stack, mapping: str) -> None:
        catalog, _ = listing_of(stack, mapping)
        self._stack = stack
        self.already_posted = 0
        self.mapping = LiveMappings(stack.store, stack.transport).get(catalog, mapping)
        self._reader = reader_on(stack, catalog.connections, self.mapping.model.source.connection)

    def pages(self, since: float | None = None, *, complete: bool = True) -> Iterator[list[Snapshot]]:
        """As they are now. One whose type is in `deleteOn`, such as a canceled subscription, maps to a deletion.

        Absence proves nothing: Shopify, for one, may hide orders after 60 days.
        """
        with failures_as_problems():
            for page in history.snapshots(self._stack.store, self._reader, self.mapping, since):
                yield history.completed(self._reader, self.mapping, page) if complete else page

    def deletion_of(self, object_id: str) -> Snapshot | None:
        """None unless the source, asked for this very object, says that it is gone."""
        with failures_as_problems():
            return history.deletion_of(self._stack.store, self._reader, self.mapping, object_id)

    def arrivals(
        self, since: float | None = None, progress: Callable[[int], None] = lambda count: None
    ) -> Iterator[Arrival]:
        """What a backfill sends."""
        listed = self._unannounced(since, progress)
        return self._oldest_first(listed) if may_share_rows(self.mapping.model) else listed

    def load(self, since: float | None = None, progress: Callable[[int], None] = lambda count: None) -> int:
        """Queues them all, and gives their number."""
        store, arrivals, count = self._stack.store, self.arrivals(since, progress), 0
        while batch := list(islice(arrivals, _BATCH_SIZE)):
            self._stack.await_room()
            store.events.send_many(messages.encode(one.for_queue(store.bucket)) for one in batch)
            count += len(batch)
        return count

    def _unannounced(self, since: float | None, progress: Callable[[int], None]) -> Iterator[Arrival]:
        for page in self.pages(since, complete=False):
            for snapshot in page:
                if self._was_posted(snapshot):
                    self.already_posted += 1
                else:
                    yield snapshot.arrival
            progress(len(page))

    def _was_posted(self, snapshot: Snapshot) -> bool:
        """Whether Slack has had a message for this very event of the object, which a backfill would double."""
        mapping, event = self.mapping, snapshot.event
        destination = mapping.model.destination
        if mapping.connections[destination.connection]["type"] != "slack" or mapping.model.source.key is not None:
            return False
        if destination.model_dump(by_alias=True).get("onRepeat") == "edit":
            return False
        keys = [record.key for record in mapping.bare.map(event) if record.key and not record.filtered]
        return bool(keys) and all(
            any(
                run.event_type == event.type and run.status in ("delivered", "waiting")
                for run in self._stack.store.runs.of_key(mapping.id, key)
            )
            for key in keys
        )

    def _oldest_first(self, arrivals: Iterable[Arrival]) -> Iterator[Arrival]:
        """They are dated a microsecond apart, up to the second in which the reading began."""
        began = datetime.fromtimestamp(int(self._stack.store.clock.now()), UTC)
        source = source_for(self.mapping.connections[self.mapping.model.source.connection])

        def changed_at(arrival: Arrival) -> float:
            event_type = arrival.backfill.event_type if arrival.backfill else None
            return self._reader.changed_at(sample_events(source, arrival.body or b"", event_type)[0])

        # Stripe's times are whole seconds, and within one it lists the newest first.
        with oldest_first(arrivals, changed_at, ties_reversed=True) as (count, ordered):
            for place, arrival in enumerate(ordered, 1):
                time = format_instant(began - timedelta(microseconds=count - place))
                yield replace(arrival, backfill=arrival.backfill and replace(arrival.backfill, time=time))
