"""DeliverFunction: map a batch of events, write their records, and say which messages are not done."""

from collections.abc import Mapping, Sequence

from hookmap.net.download import Downloader
from hookmap.net.http import Transport
from hookmap.net.sandbox_redirect import transport_for
from hookmap.pipeline.deliver.batch import Batch, retry_on_error
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.gather import gather_more
from hookmap.pipeline.deliver.live_mappings import LiveMappings
from hookmap.pipeline.deliver.mapping_worker import MappingWorker
from hookmap.pipeline.deliver.observe import SchemaObserver
from hookmap.pipeline.deliver.outcome.record_run import RunRecorder
from hookmap.pipeline.deliver.read_schema import read_schemas
from hookmap.pipeline.deliver.reading.completing import Completer
from hookmap.pipeline.deliver.reading.first_arrivals import FirstArrivals
from hookmap.pipeline.deliver.route import Router
from hookmap.pipeline.deliver.units import Message, RoutedEvent, in_parallel
from hookmap.pipeline.deliver.unmapped_events import failing_events
from hookmap.pipeline.telemetry import emit
from hookmap.store.aws.queue import Queue, Received
from hookmap.store.store import Store

MOST_THREADS = 32


class Worker:
    def __init__(self, store: Store, transport: Transport | None = None, downloader: Downloader | None = None) -> None:
        self._store = store
        self._live_mappings = LiveMappings(store, transport or transport_for(store.aws.env))
        self._downloader = downloader or Downloader()
        self._observer = SchemaObserver(store)
        self._first_arrivals = FirstArrivals(store)

    def deliver(self, batch: Sequence[Received], *, queue_arn: str, seconds_left: float) -> list[Received]:
        """Gives the messages that must come back."""
        env = self._store.aws.env
        suspects = queue_arn == env["SUSPECTS_QUEUE_ARN"]
        queue = Queue(self._store.aws, f"{env['EVENTS_QUEUE_URL'].rpartition('/')[0]}/{queue_arn.rpartition(':')[2]}")
        clock, size = self._store.clock, int(env["DELIVER_BATCH_SIZE"])
        deadline = clock.now() + seconds_left
        given = [Message(received, suspects) for received in batch]
        gathered = [] if suspects else [Message(received) for received in gather_more(queue, clock, batch, size)]
        messages = given + gathered
        with retry_on_error(messages):
            self._deliver(messages, deadline - clock.now())
        # One message may stand for several records that wait. Each is passed over until it is due.
        waits = [(message.received, max(message.returns_after)) for message in messages if message.returns_after]
        with retry_on_error(message for message in messages if message.returns_after):
            queue.show_after(waits)
        with retry_on_error(gathered):  # Lambda deletes only what it has handed over.
            queue.delete([message.received for message in gathered if not message.returns_after])
        return [message.received for message in given if message.returns_after]

    def _deliver(self, messages: list[Message], seconds_left: float) -> None:
        store, now = self._store, self._store.clock.now()
        # Read for every batch, so that a push, a pause or a replay's fix holds at once. The versions are cached.
        catalog = store.catalog()
        mappings = self._live_mappings.all_live(catalog)
        batch = Batch(
            store,
            self._live_mappings,
            self._downloader,
            RunRecorder(store),
            self._observer,
            mappings,
            catalog.revision,
            now,
            now + seconds_left,
        )
        router = Router(batch, catalog, self._first_arrivals)
        for message in messages:
            with retry_on_error([message]):
                router.take(message)
        self._first_arrivals.report()
        completer = Completer(store, self._live_mappings.transport, batch.deadline)
        completed = router.filter_erased(completer.completed(router.by_mapping, batch.mappings))

        def run_mappings(group: Sequence[LiveMapping]) -> None:
            for mapping in group:
                routed_events = completed[mapping]
                with failing_events(batch, mapping, routed_events):
                    MappingWorker(batch, mapping, paused=catalog.mappings[mapping.name].paused).run(routed_events)

        in_parallel(run_mappings, parents_first(router.by_mapping), MOST_THREADS)
        read_schemas(batch, messages)
        # A redo that comes back finds nothing to do once its own runs are closed, so it cannot stand for another's.
        for message in messages:
            for taker in message.leaves_records_to:
                message.returns_after += set(taker.returns_after)
        for message in messages:
            if not message.returns_after:
                with retry_on_error([message]):
                    router.close(message)
        routed_events = (routed for group in router.by_mapping.values() for routed in group)
        self._observer.learn(messages, routed_events, catalog.connections, began=now, deadline=batch.deadline)
        settled = batch.recorder.counts
        if counts := {status.title(): settled[status] for status in ("delivered", "failed") if settled[status]}:
            emit(store.aws.env, counts)


def parents_first(by_mapping: Mapping[LiveMapping, Sequence[RoutedEvent]]) -> list[list[LiveMapping]]:
    """Groups that run side by side. A mapping that refers to another's record of the same event runs after it."""
    groups: list[list[LiveMapping]] = []
    placed: set[LiveMapping] = set()

    def place(mapping: LiveMapping) -> None:
        placed.add(mapping)
        named, routed_events = {reference.mapping for reference in mapping.bare.references}, set(by_mapping[mapping])
        parents = [
            other for other in by_mapping if other.name in named and not routed_events.isdisjoint(by_mapping[other])
        ]
        for parent in parents:
            if parent not in placed:
                place(parent)
        joined = [group for group in groups if any(parent in group for parent in parents)]
        groups[:] = [group for group in groups if group not in joined]
        groups.append([*(one for group in joined for one in group), mapping])

    for mapping in by_mapping:
        if mapping not in placed:
            place(mapping)
    return groups
