"""Mapping a stack's stored events on this machine. It reads the destination, and writes nothing to it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from hookmap.api.outcome import DeliveryFailure, Rejected
from hookmap.model.problem import Problem, ProblemError, sentence
from hookmap.model.record import Record
from hookmap.model.values import ABSENT
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.live_mappings import LiveMappings
from hookmap.pipeline.deliver.reading.completing import Completer, explain
from hookmap.pipeline.deliver.references.first_named import occasion_of
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.rekeyed import Rekeyed
from hookmap.pipeline.deliver.route import wants
from hookmap.pipeline.deliver.throttle.rate_limiter import SharedRateLimiter
from hookmap.pipeline.deliver.units import Message, RoutedEvent
from hookmap.pipeline.events import events_of, order_of, source_of
from hookmap.pipeline.reading.patience import PatientLimiter
from hookmap.store.aws.queue import Received
from hookmap_tools.operations.stack import Stack

_A_DAY = 86_400


@dataclass(frozen=True, slots=True)
class FieldChange:
    name: str
    before: Any
    after: Any
    """Either may be `ABSENT`."""
    written: bool = True

    def to_json(self) -> dict[str, Any]:
        values = {name: value for name in ("before", "after") if (value := getattr(self, name)) is not ABSENT}
        return {"name": self.name, **values, "written": self.written}


@dataclass(frozen=True, slots=True)
class Prediction:
    mapping: str | None
    key: str | None
    event_id: str
    before: str
    """The status until now."""
    after: str
    fields: list[FieldChange] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    run_id: str | None = None
    version: int | None = None
    deletes: bool = False

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.run_id,
            **{name: getattr(self, name) for name in ("mapping", "version", "key", "event_id", "before", "after")},
            **({"delete": True} if self.deletes else {}),
            "fields": [change.to_json() for change in self.fields],
            "problems": [problem.to_json() for problem in self.problems],
        }


def problem_of(failure: DeliveryFailure) -> Problem:
    if isinstance(failure, Rejected):
        return failure.problem
    return Problem("destination_unavailable", sentence(f"An app cannot be read now: {failure.reason}"), "try again")


class DryRun:
    """Holds the stack's mappings as they were when it was made, and each destination's schema as first read."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack
        store = stack.store
        self._started = store.clock.now()
        self.catalog = store.catalog()
        self.live_mappings = LiveMappings(store, stack.transport)
        self.deadline = self._started + _A_DAY
        self.limiter = PatientLimiter(SharedRateLimiter(store, self.deadline), store.clock)
        self.completer = Completer(store, stack.transport, self.deadline, share=False)
        self.mappings = self.live_mappings.all_live(self.catalog)
        self._lookups = Lookups(
            store, self.live_mappings, self.mappings, self.catalog.revision, self.limiter, share=False
        )

    def bind(self, mapping: LiveMapping) -> BoundMapping:
        return self.live_mappings.bind(mapping, self.limiter, read_since=self._started, share=False)

    def recent_events(self, mapping_ids: Iterable[str], most: int) -> Iterator[RoutedEvent]:
        """From the last `most` arrivals that can still be read, newest first."""
        runs = islice(self.stack.store.runs.newest_first(mapping_ids, 0, self._started + _A_DAY), most * 20)
        for arrival_id in islice(dict.fromkeys(run.arrival_id for run in runs), most):
            with suppress(ProblemError):
                yield from self._events_of(arrival_id)

    def _events_of(self, arrival_id: str) -> list[RoutedEvent]:
        store, connections = self.stack.store, self.catalog.connections
        arrival = store.arrivals.get(arrival_id)
        if arrival is None:
            raise ProblemError("event_expired", "The event is no longer stored.", fix="have the source send it again")
        message, source = Message(Received("", "", ""), stored=True), source_of(arrival, connections)
        events = events_of(arrival, arrival.with_body(store.bucket), connections)
        return [
            RoutedEvent(message, arrival, event, order_of(arrival, event, position, source))
            for position, event in enumerate(events)
        ]

    def records_of(self, routed: RoutedEvent, mapping: LiveMapping) -> list[Record]:
        if not wants(mapping, routed.arrival, routed.event):
            return []
        if routed.event.unreadable:
            return [Record(None, {}, [routed.event.unreadable], failed=True)]
        (routed,) = self.completer.completed({mapping: [routed]}, self.mappings)[mapping]
        newest = self._lookups.seen_by(mapping, test_mode=routed.event.test_mode)
        references = Rekeyed(newest, self._lookups, occasion_of(routed.order))
        records = self.bind(mapping).plan.map(routed.event, references)
        if routed.lacking:
            explain(records, routed.lacking)
        return records
