"""Fetches what a batch's events lack, ahead of mapping, and stores it with each event."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hookmap.api.outcome import DeliveryError, Rejected, Wait
from hookmap.engine.read.unsent import PARTIAL_EVENT
from hookmap.model import jsontext
from hookmap.model.gaps import ERASED
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.net.http import Transport
from hookmap.pipeline.bugs import may_pass, problem_or_raise
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.erased.items import with_erased_items_checked
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.throttle.rate_limiter import OUT_OF_TIME, STORE_BUSY, SharedRateLimiter
from hookmap.pipeline.deliver.units import Lacking, Message, RoutedEvent, in_parallel
from hookmap.pipeline.erasure.age import predates_erasure
from hookmap.pipeline.erasure.screen import has_erased_value
from hookmap.pipeline.reading.connect import interest_in, open_reader, reader_type
from hookmap.project.compile import Connections
from hookmap.readers.base import Reader, Wanted
from hookmap.readers.completion import Completion, complete, completion_of
from hookmap.store.aws.secrets import CACHE_SECONDS
from hookmap.store.reading import Fetched
from hookmap.store.store import Store

FETCH_SECONDS = 12
"""No new fetch starts after this. The events that still lack something come back, and the others are written."""
_MENDED_BY_READING = frozenset({"cut_list", "wrong_parent", "missing_record"})
_NOT_WORTH_A_WARNING = frozenset({"missing_token", "missing_source_setting", "source_object_missing"})
_FILTER_IN_DOUBT = replace(
    PARTIAL_EVENT, message="The event holds only the property that changed, and a filter depends on another."
)

ByMapping = Mapping[LiveMapping, Sequence[RoutedEvent]]
_Jobs = dict[tuple[LiveMapping, RoutedEvent], Completion]


class Completer:
    """Each mapping gets a copy of its own, so that what one reads changes nothing for another."""

    def __init__(self, store: Store, transport: Transport, deadline: float, *, share: bool = True) -> None:
        self._store = store
        self._transport = transport
        self._limiter = SharedRateLimiter(store, deadline)
        self._share = share

    def completed(self, by_mapping: ByMapping, mappings: MappingSet) -> dict[LiveMapping, list[RoutedEvent]]:
        connections = mappings.catalog.connections
        by_connection: defaultdict[str, _Jobs] = defaultdict(dict)
        for mapping, routed_events in by_mapping.items():
            connection = mapping.model.source.connection
            if reader := reader_type(connections, connection):
                looked_up = mappings.paths_read(mapping.name)
                for routed in (one for one in routed_events if not one.relink):
                    interest = interest_in(mapping, routed.event.type, looked_up)
                    if completion := completion_of(reader, routed.event, interest):
                        by_connection[connection][mapping, routed] = completion
        in_parallel(lambda name: self._try_to_complete(connections, name, by_connection[name]), by_connection)
        done = {job: completion for jobs in by_connection.values() for job, completion in jobs.items()}
        return {
            mapping: [with_erased_items_checked(mapping, _with(routed, done.get((mapping, routed)))) for routed in own]
            for mapping, own in by_mapping.items()
        }

    def _try_to_complete(self, connections: Connections, connection: str, jobs: _Jobs) -> None:
        """Whatever goes wrong touches only these events."""
        try:
            self._complete(connections, connection, jobs)
        except Exception as error:
            failure = STORE_BUSY if may_pass(error) else Rejected(problem_or_raise(error))
            for completion in jobs.values():
                completion.failure, completion.required = failure, True

    def _complete(self, connections: Connections, connection: str, jobs: _Jobs) -> None:
        reading, messages = self._store.reading, {routed.arrival.id: routed.message for _, routed in jobs}
        tried = [key for key, message in messages.items() if message.stored or message.received.receives > 1]
        stored = dict(zip(tried, in_parallel(reading.fetched, tried), strict=True))
        fetched = {key: dict(stored.get(key, {})) for key in messages}
        for (_, routed), completion in jobs.items():
            completion.fetched = fetched[routed.arrival.id]
        is_replay = any(message.is_replay for message in messages.values())
        fetch = self._fetch(connections, connection, 0 if is_replay else CACHE_SECONDS)
        reader = reader_type(connections, connection)
        assert reader
        complete(reader, list(jobs.values()), fetch)
        self._withhold_erased(jobs)
        if self._share:
            grown = [key for key in messages if len(fetched[key]) > len(stored.get(key, ()))]
            in_parallel(lambda key: self._keep(messages[key], fetched[key]), grown)

    def _withhold_erased(self, jobs: _Jobs) -> None:
        """An old event that held only an id would otherwise fetch back what has been erased."""
        if (erased := self._store.erasures.read()) is None:
            return
        tainted: dict[str, Fetched] = {}
        for (_, routed), completion in jobs.items():
            if predates_erasure(erased, routed.arrival, completion.event, routed.order):
                completion.event, completion.failure, completion.required = routed.event, Rejected(ERASED), True
                tainted[routed.arrival.id] = completion.fetched
        for fetched in tainted.values():
            for wanted, answer in list(fetched.items()):
                if has_erased_value(erased, jsontext.dumps(answer).decode()):
                    del fetched[wanted]

    def _keep(self, message: Message, fetched: Fetched) -> None:
        store, arrival = self._store, message.arrival
        assert arrival
        if not message.stored:
            store.arrivals.keep(arrival, store.clock.now())
            message.stored = True
        store.arrivals.note_files(arrival.id)
        store.reading.keep_fetched(arrival.id, fetched)

    def _fetch(
        self, connections: Connections, connection: str, token_age: float
    ) -> Callable[[Sequence[Wanted]], Iterator[tuple[Wanted, Any]]]:
        clock, opened = self._store.clock, list[Reader]()
        stop_at = clock.now() + FETCH_SECONDS

        def fetch(wanted: Sequence[Wanted]) -> Iterator[tuple[Wanted, Any]]:
            if not opened:
                access = self._store, self._transport, self._limiter, connections, connection
                opened.append(open_reader(*access, token_age=token_age))
            for answer in opened[0].fetch(wanted):
                yield answer
                if clock.now() > stop_at:
                    raise DeliveryError(Wait(0, OUT_OF_TIME))

        return fetch


def _with(routed: RoutedEvent, completion: Completion | None) -> RoutedEvent:
    if completion is None:
        return routed
    failure = completion.failure
    if isinstance(failure, Wait) and failure.reason == Wait(0).reason:
        failure = replace(failure, reason="the source's rate limit")
    return replace(routed, event=completion.event, lacking=Lacking(failure, completion.required) if failure else None)


def explain(records: Sequence[Record], lacking: Lacking) -> None:
    """Says why on the records that suffer from a gap. Raises `DeliveryError` where they should wait for it."""
    if not isinstance(lacking.failure, Rejected):
        raise DeliveryError(lacking.failure)
    problem = lacking.failure.problem
    for record in records:
        if record.filtered and record.key is None and record.data is None:  # It stands for an erased item.
            continue
        if lacking.required or (record.failed and any(one.code in _MENDED_BY_READING for one in record.problems)):
            # The record path is not at fault where the object could not be fetched.
            record.problems = [problem, *(one for one in record.problems if one.code != "missing_record")]
            record.failed, record.filtered = True, False
        elif not record.filtered and problem.code not in _NOT_WORTH_A_WARNING:
            record.problems.append(_went_without(problem))
        elif record.in_doubt:
            record.problems.append(_FILTER_IN_DOUBT if problem.code in _NOT_WORTH_A_WARNING else _went_without(problem))


def _went_without(problem: Problem) -> Problem:
    return replace(problem, level="warning", message=f"{problem.message} The event was mapped as it came.")
