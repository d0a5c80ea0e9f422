"""The events that a draft can be tried on: recent real ones, its tests' bodies, and bodies that the user brings."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeVar

from hookmap.api.outcome import DeliveryError
from hookmap.model.event import Event
from hookmap.model.problem import InvalidMappingError, ProblemError
from hookmap.model.references import References, SourceData, Unavailable
from hookmap.pipeline.deliver.live_mappings import LiveMappings
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.rekeyed import Rekeyed
from hookmap.pipeline.deliver.throttle.rate_limiter import SharedRateLimiter
from hookmap.pipeline.events import events_of
from hookmap.project.folder import Folder
from hookmap.project.load import load_project
from hookmap.sources import source_for
from hookmap.sources.base import Delivery, Source
from hookmap.sources.kit.sample import sample_events
from hookmap.store.drift import Route
from hookmap.store.mappings.catalog import Listing
from hookmap.store.runs import NO_MAPPING, Run
from hookmap_tools.operations.authoring.given_references import given_references
from hookmap_tools.operations.authoring.run_tests import load_suites
from hookmap_tools.operations.dry_run.context import problem_of
from hookmap_tools.operations.release.versions import live_version
from hookmap_tools.operations.stack import Stack

Found = TypeVar("Found")

_ANY_URL = "https://sample.invalid/hooks/sample"
_ANY_SECRET = "whsec_c2FtcGxl"
_REMEMBERED = 300
_RUNS_READ = 100
_OF_EACH_TYPE = 4
_MOST_RECENT = 24
_REFERENCE_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Sample:
    id: str
    origin: Literal["recent", "run", "test", "own"]
    connection: str
    event: Event
    body: bytes
    references: References
    name: str | None = None
    key: str | None = None
    """The record that is of interest."""


class Samples:
    """Holds the events, so that whoever shows them need only pass an id around."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._references = _StackReferences(stack)
        self._held: OrderedDict[str, Sample] = OrderedDict()
        self._lock = threading.Lock()
        self._read = lru_cache(_REMEMBERED)(self._read_arrival)
        self._arrival_facts = lru_cache(_REMEMBERED)(self._read_facts)
        self._source_of = lru_cache(_REMEMBERED)(self._read_source)

    def get(self, sample_id: str) -> Sample:
        if (sample := self._held.get(sample_id)) is None:
            raise ProblemError("no_such_sample", "That sample is no longer held.", fix="choose or add it again")
        return self._hold(sample)

    def add(
        self, connection: str, settings: Mapping[str, Any], body: bytes, name: str, given: str, assumed: str
    ) -> Sample:
        """The type `given` overrides the body's own, and `assumed` serves where it names none. Either may be empty."""
        source = source_for(settings)
        events = sample_events(source, body, given or None, otherwise=assumed)
        if not events:
            raise ProblemError("unreadable_body", "The body holds no event.", fix="use the body of a real webhook")
        arriving = _type_on_arrival(source, body, events[0].type or "any")
        if arriving == "" and events[0].type:  # Delivery would know no type, so a mapping that lists events misses it.
            events = sample_events(source, body)
        elif arriving and not events[0].type:
            message = "The body does not say which event it is, and that decides how its values are read."
            raise ProblemError("bad_usage", message, fix="fill in the event type below")
        sample_id = _id(connection, events[0].type, body)
        return self._hold(Sample(sample_id, "own", connection, events[0], body, self._references, name))

    def of_run(self, run: Run) -> Sample:
        connection, body, events = self._read(run.arrival_id)
        event = next((event for event in events if run.is_for(event)), None)
        if event is None:
            raise ProblemError("event_expired", "The run's event can no longer be read.", fix="choose another sample")
        return self._hold(Sample(f"run-{run.id}", "run", connection, event, body, self._references, key=run.key))

    def recent(self, connection: str) -> list[Sample]:
        """Newest first, a few of each type, unmatched ones too."""
        types = self._types_by_arrival(connection)
        return [self._hold(sample) for sample in islice(self._sampled(connection, types), _MOST_RECENT)]

    def last_received(self, connection: str) -> float | None:
        """When the newest of its recent events arrived. A replay makes a run newer, so a few are looked at."""
        arrivals = map(self._arrival_facts, islice(self._types_by_arrival(connection), _RUNS_READ))
        return max(islice((time for name, time in arrivals if name == connection), _OF_EACH_TYPE), default=None)

    def _types_by_arrival(self, connection: str) -> dict[str, str]:
        store = self._stack.store
        listings = store.catalog().mappings.values()
        ids = [NO_MAPPING, *(one.id for one in listings if self._source_of(one) == connection)]
        until = store.clock.now() + 60
        runs = [run for one in ids for run in islice(store.runs.newest_first([one], 0, until, _RUNS_READ), _RUNS_READ)]
        return {run.arrival_id: run.event_type for run in sorted(runs, key=lambda run: -run.updated)}

    def from_tests(self, directory: Path, file: str) -> list[Sample]:
        """None while the saved mapping or its test file is at fault."""
        found: list[Sample] = []
        if not Folder(directory).test_files:
            return found
        with suppress(InvalidMappingError, ProblemError):
            project = load_project(directory, only=file)
            mapping = next(iter(project.mappings.values()))
            connection = mapping.model.source.connection
            source = source_for(project.connections[connection])
            usual = next(iter(mapping.model.source.events), "")
            for suite in load_suites(project, [mapping.name]):
                for case, body in zip(suite.model.cases, suite.bodies, strict=True):
                    references = given_references(project, suite.model.references, case.references)
                    for event in sample_events(source, body, case.event, otherwise=usual)[:1]:
                        name = case.name or "a test"
                        found.append(
                            Sample(
                                _id(file + name, event.type, body), "test", connection, event, body, references, name
                            )
                        )
        return [self._hold(sample) for sample in found]

    def widened(self, sample: Sample, *, only_new: bool = False) -> Event:
        """The sample's event, with a null for each field that only other events of its type have had."""
        known = self._stack.store.drift.shapes.get(sample.connection, sample.event.type).document.fields
        body = deepcopy(sample.event.body)
        gone = [field.route for field in known if field.absence and field.absence.is_removal]
        for field in known:
            if (field.appeared or not only_new) and not any(field.route[: len(route)] == route for route in gone):
                body = _grafted(body, field.route)
        return replace(sample.event, body=body)

    def _sampled(self, connection: str, types: Mapping[str, str]) -> Iterator[Sample]:
        taken = Counter[str]()
        for arrival_id, event_type in types.items():
            if taken[event_type] == _OF_EACH_TYPE:
                continue
            its_connection, body, events = self._read(arrival_id)
            if its_connection == connection and events:
                taken[event_type] += 1
                yield Sample(arrival_id, "recent", connection, events[0], body, self._references)

    def _hold(self, sample: Sample) -> Sample:
        with self._lock:
            if held := self._held.get(sample.id):
                sample.event.time = held.event.time  # A body with no time of its own gets the moment it is read.
            self._held[sample.id] = sample
            self._held.move_to_end(sample.id)
            if len(self._held) > _REMEMBERED:
                self._held.popitem(last=False)
        return sample

    def _read_source(self, listing: Listing) -> str:
        return str(live_version(self._stack, listing).data["source"]["connection"])

    def _read_facts(self, arrival_id: str) -> tuple[str, float]:
        arrival = self._stack.store.arrivals.get(arrival_id)
        return (arrival.connection, arrival.received) if arrival else ("", 0)

    def _read_arrival(self, arrival_id: str) -> tuple[str, bytes, list[Event]]:
        store = self._stack.store
        if arrival := store.arrivals.get(arrival_id):
            with suppress(ProblemError):
                body = arrival.with_body(store.bucket)
                return arrival.connection, body, events_of(arrival, body, store.catalog().connections)
        return "", b"", []


def _type_on_arrival(source: Source, body: bytes, event_type: str) -> str | None:
    """The type that delivery reads when the app sends this body as such an event. None if it is no whole webhook."""
    now = datetime.now(UTC)
    with suppress(ProblemError, IndexError):
        sent = source.sign(_ANY_URL, body, _ANY_SECRET, event_type=event_type, now=now.timestamp())
        return source.read(Delivery("sample", "", now, source.kept_headers(sent), source.kept_body(sent)))[0].type
    return None


def _grafted(value: Any, route: Route) -> Any:
    if not route:
        return value
    name, deeper = route[0], route[1:]
    if name is None and isinstance(value, list | None):
        return [_grafted(item, deeper) for item in value or [None]]
    if name is not None and isinstance(value, dict | None):
        value = value or {}
        value[name] = _grafted(value.get(name), deeper)
    return value


def _id(owner: str, event_type: str, body: bytes) -> str:
    return sha256(f"{owner}\n{event_type}\n".encode() + body).hexdigest()[:20]


class _StackReferences:
    """Other mappings' records as the stack knows them, remembered briefly so that typing stays quick."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._lookups = lru_cache(1)(self._open)

    def row_id(self, mapping: str, key: str) -> str | Unavailable | None:
        return self._ask(lambda lookups: Rekeyed(lookups, lookups).row_id(mapping, key))

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        found = self._ask(lambda lookups: Rekeyed(lookups, lookups).source_data(mapping, key))
        if found and (last_values := found.last_values):
            return replace(found, last_values=lambda: self._ask(lambda lookups: last_values()))
        return found

    def _ask(self, question: Callable[[Lookups], Found]) -> Found:
        try:
            return question(self._lookups(self._stack.store.clock.now() // _REFERENCE_SECONDS))
        except DeliveryError as error:
            raise ProblemError.of(problem_of(error.failure)) from None

    def _open(self, period: float) -> Lookups:
        store = self._stack.store
        targets, limiter = (
            LiveMappings(store, self._stack.transport),
            SharedRateLimiter(store, (period + 3) * _REFERENCE_SECONDS),
        )
        catalog = store.catalog()
        return Lookups(store, targets, targets.all_live(catalog), catalog.revision, limiter, share=False)
