"""Updates each source's known schema from a batch, and checks mappings against it. Nothing here can fail a delivery."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from hookmap.model.event import Event
from hookmap.model.problem import ProblemError
from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.units import Message, RoutedEvent
from hookmap.pipeline.drift.misspelt_paths import PathCheck
from hookmap.pipeline.drift.source_changes import Lesson, Streaks
from hookmap.pipeline.events import FOUND_BY, events_of
from hookmap.pipeline.telemetry import log_error
from hookmap.project.compile import Connections
from hookmap.store.aws.table import ConditionError
from hookmap.store.drift import EventTypes, Shape
from hookmap.store.revisions import Revised
from hookmap.store.store import Store

MAX_EVENT_TYPES = 100
"""For each connection."""
FRESH_SECONDS = 60
_MAX_TYPE_LENGTH = 100
_SHAPES_KEPT = 128
_SECONDS_TO_SPARE = 40
"""More than a call to the table takes when every try times out."""


@dataclass(slots=True)
class _Memory:
    shape: Revised[Shape]
    read_at: float
    streaks: Streaks = field(default_factory=dict)


@dataclass(slots=True)
class _Watch:
    paths: PathCheck
    shapes: dict[str, Shape] | None = None
    """Those that `paths` was last shown, by event type. None until the stored ones have been read."""


class SchemaObserver:
    """Lives as long as the worker."""

    def __init__(self, store: Store) -> None:
        self._drift, self._clock = store.drift, store.clock
        self._memories: dict[tuple[str, str], _Memory] = {}
        self._types: dict[str, Revised[EventTypes]] = {}
        self._watches: dict[LiveMapping, _Watch] = {}

    def warn_of_misspelt_paths(self, mapping: LiveMapping, event: Event, records: Iterable[Record]) -> None:
        """Adds to the records' problems. Several mappings may call this at once, but not while `learn` runs."""
        try:
            if (watch := self._watches.get(mapping)) is None:
                watch = self._watches[mapping] = _Watch(PathCheck(mapping.model, mapping.connections))
            watch.paths.see_body(event.type, event.body)
            if watch.paths.warnings() and not watch.paths.plan.deletes(event.type):
                self._show_shapes(mapping.model.source.connection, watch)
                warnings = watch.paths.warnings()
                for record in records:
                    record.problems = [*record.problems, *warnings]
        except Exception as error:
            log_error("paths were not checked against this event", error, mapping=mapping.name)

    def _show_shapes(self, connection: str, watch: _Watch) -> None:
        """The table is asked once, when a path is first missing. After that, what `learn` reads anyway is enough."""
        listens = watch.paths.plan.listens
        shapes = {name: memory.shape.document for name, memory in self._memories.items() if name[0] == connection}
        if watch.shapes is None:
            watch.shapes = {}
            types = self._drift.event_types.get(connection).document.known
            stored = self._drift.shapes.get_many((connection, each) for each in types if listens(each))
            shapes |= {(connection, name[1]): shape for name, shape in stored.items()}
        for (_, event_type), shape in shapes.items():
            if listens(event_type) and watch.shapes.get(event_type) is not shape:
                watch.shapes[event_type] = shape
                watch.paths.see_shape(event_type, shape)

    def learn(
        self,
        messages: Sequence[Message],
        routed_events: Iterable[RoutedEvent],
        connections: Connections,
        *,
        began: float,
        deadline: float,
    ) -> None:
        """What is new is dated by when the batch `began`, which shows the versions of the mappings that it went by."""
        try:
            batches: dict[tuple[str, str], list[Event]] = defaultdict(list)
            for connection, event in _new_events(messages, routed_events, connections):
                batches[connection, event.type].append(event)
            for (connection, event_type), events in batches.items():
                if self._clock.now() < deadline - _SECONDS_TO_SPARE and len(event_type) <= _MAX_TYPE_LENGTH:
                    with suppress(ConditionError):  # So many workers are at it that these events are not needed.
                        self._learn(connection, event_type, sorted(events, key=lambda event: event.time), began)
        except Exception as error:
            log_error("shapes were not learned from this batch", error)

    def _learn(self, connection: str, event_type: str, events: list[Event], began: float) -> None:
        if not self._enlist(connection, event_type):
            return
        name, now = (connection, event_type), self._clock.now()
        memory = self._memories.pop(name, None) or _Memory(self._drift.shapes.get(*name), now)
        self._memories[name] = memory
        if len(self._memories) > _SHAPES_KEPT:
            del self._memories[next(iter(self._memories))]
        if now - memory.read_at >= FRESH_SECONDS:
            memory.shape, memory.read_at = self._drift.shapes.get(*name), now
        lessons = []

        def taught(shape: Shape) -> Shape:
            lessons.append(lesson := Lesson(shape, memory.streaks, began))
            for event in events:
                lesson.learn(event)
            learned = lesson.shape
            if any(change.kind == "removed" for change in learned.changes):
                self._enlist(connection, event_type, has_removals=True)
            return learned

        memory.shape = self._drift.shapes.revise(name, taught, memory.shape)
        memory.streaks = lessons[-1].streaks

    def _enlist(self, connection: str, event_type: str, *, has_removals: bool = False) -> bool:
        """Whether there is room for the type. The lists only grow, so a remembered one is never wrong."""

        def listed(types: EventTypes) -> EventTypes:
            if event_type not in types.known and len(types.known) < MAX_EVENT_TYPES:
                types = replace(types, known=(*types.known, event_type))
            if has_removals and event_type not in types.with_removals:
                types = replace(types, with_removals=(*types.with_removals, event_type))
            return types

        self._types[connection] = self._drift.event_types.revise((connection,), listed, self._types.get(connection))
        return event_type in self._types[connection].document.known


def _new_events(
    messages: Sequence[Message], routed_events: Iterable[RoutedEvent], connections: Connections
) -> Iterator[tuple[str, Event]]:
    """Retries, replays and backfills say nothing of what the source sends today."""
    mapped: dict[Message, dict[int, Event]] = defaultdict(dict)
    for routed in routed_events:
        mapped[routed.message][id(routed.event)] = routed.event
    for message in messages:
        arrival = message.arrival
        if arrival is None or arrival.backfill or FOUND_BY in arrival.headers:
            continue
        if message.redo_runs or message.has_come_back:
            continue
        events = list(mapped[message].values())
        if not events and arrival.body is not None:
            with suppress(ProblemError):
                events = events_of(arrival, arrival.body, connections)
        yield from ((arrival.connection, event) for event in events)
