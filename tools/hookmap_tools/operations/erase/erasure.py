"""An erasure from start to end."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from hookmap.model.problem import ProblemError
from hookmap.pipeline.deliver.child_lists.sightings import mark_of
from hookmap.store.store import Store
from hookmap_tools.operations.erase.find import Found, find
from hookmap_tools.operations.erase.queues import browse, queues_of
from hookmap_tools.operations.erase.remove import remove
from hookmap_tools.operations.erase.values import Values

BATCH_SECONDS = 125
"""Longer than DeliverFunction's timeout. A batch that began before the erasure does not know of it."""
_ROUNDS = 5


class Erasure:
    def __init__(self, store: Store, values: Values, progress: Callable[[int], None] = lambda count: None) -> None:
        self._store = store
        self._values = values
        self._progress = progress
        self._until = store.clock.now()
        self._queued = Counter[str]()

    def find(self) -> Found:
        """Changes nothing."""
        found = find(self._store, self._values, self._until, self._progress)
        found.messages = browse(self._store, self._values, found.runs, self._until).messages
        return found

    def remove(self, found: Found) -> None:
        """Then looks again, for what workers have stored since `found`."""
        store, values = self._store, self._values
        self._until = store.clock.now()
        self._queued = found.messages
        # A worker that takes such a body up meanwhile cuts it better, as it knows the connection.
        self._remove(replace(found, objects=found.objects - found.queued_bodies))
        self._await_workers()
        for _ in range(_ROUNDS):
            if self._remove(find(store, values, self._until, self._progress)):
                return
            store.clock.sleep(5)
        message = "Some of it is still being worked on, or is queued together with other people's events."
        raise ProblemError("erasure_incomplete", message, fix="run the same command again in a few minutes")

    def _remove(self, found: Found) -> bool:
        events = [(event.arrival.connection, event_id) for event in found.events for event_id in event.gone]
        words = self._values.words  # A deleted person's former keys are known only by their marks.
        self._store.erasures.add([*words, *map(mark_of, words)], events, self._until)
        # Deliver drops what has been queued since the first look.
        queues = {"failures", *self._queued}
        self._queued, bodies = browse(self._store, self._values, found.runs, self._until, remove_from=queues)
        found = replace(found, objects=found.objects - bodies)  # Deliver cuts those, knowing their connection.
        self._store.failures.request_pruning()
        return remove(self._store, self._values, found) and not self._queued

    def _await_workers(self) -> None:
        clock, queues = self._store.clock, queues_of(self._store)
        end = clock.now() + BATCH_SECONDS
        while clock.now() < end and (queues["events"].in_flight() or queues["suspects"].in_flight()):
            clock.sleep(2)
