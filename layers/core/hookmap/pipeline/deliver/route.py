"""Reads queue messages, routes their events to mappings, and settles the events that match none."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from hashlib import sha256

from hookmap.api.outcome import Rejected
from hookmap.model.event import Dialect, Event
from hookmap.model.gaps import ERASED
from hookmap.model.problem import Problem, ProblemError
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.batch import Batch, retry_on_error
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.erased.items import is_only_an_item, reads_a_shortened_list, record_paths
from hookmap.pipeline.deliver.erased.lookups import with_lookups_screened
from hookmap.pipeline.deliver.erased.outdated_rows import outdated_rows
from hookmap.pipeline.deliver.map_records import EARLY_SECONDS
from hookmap.pipeline.deliver.new_runs import carried_on, new_run
from hookmap.pipeline.deliver.reading.first_arrivals import FirstArrivals
from hookmap.pipeline.deliver.references.relink import stand_in_event
from hookmap.pipeline.deliver.units import Done, Message, RoutedEvent
from hookmap.pipeline.deliver.unmapped_events import fail_event
from hookmap.pipeline.erasure.cut import without_items
from hookmap.pipeline.erasure.screen import EMPTIED, Screened, has_erased_value, screen
from hookmap.pipeline.events import order_of, placed_events, source_of
from hookmap.pipeline.probe import PROBE, is_probe
from hookmap.pipeline.stored_mapping import OutlinedMapping
from hookmap.store import messages
from hookmap.store.mappings.catalog import Catalog
from hookmap.store.messages import Arrival, ReadSchema, Redo
from hookmap.store.runs import NO_MAPPING, Run
from hookmap.store.serialize import digest

TRIES_ALONE = 3
BATCH_BYTES = 12 * 2**20
"""Bodies from the bucket, in one batch. Parsed, they take many times that in memory."""

_CRASHED = Problem(
    "worker_crashed",
    "This event killed or timed out the worker each time, even when tried alone.",
    "look up its arrival id in DeliverFunction's logs; more memory or fewer records an event may help; then replay",
)


class Router:
    def __init__(self, batch: Batch, catalog: Catalog, first_arrivals: FirstArrivals | None = None) -> None:
        """Without `first_arrivals`, as in a dry run, it changes no stored request."""
        self._first_arrivals = first_arrivals
        self._batch = batch
        self._store = batch.store
        self._catalog = catalog
        self._erased = cache(self._store.erasures.read)  # In Python 3.11, a cached property locks out other instances.
        self._fetched_bytes = 0
        self._names = {listing.id: name for name, listing in catalog.mappings.items()}
        self._listening: dict[tuple[str, str], list[OutlinedMapping]] = {}
        self.by_mapping: dict[LiveMapping, list[RoutedEvent]] = defaultdict(list)

    def take(self, message: Message) -> None:
        now = self._store.clock.now()
        crashed = message.suspect and self._store.arrivals.count_try(message.received.id, now) > TRIES_ALONE
        self._open(message, crashed=crashed)
        if (arrival := message.arrival) is None:
            return
        if crashed:
            self._fail_whole(message, arrival, _CRASHED, arrival.id)
            return
        if arrival.body is None and self._fetched_bytes > BATCH_BYTES:
            message.returns_after.append(0)
            return
        body = arrival.with_body(self._store.bucket)
        self._fetched_bytes += 0 if arrival.body else len(body)
        if is_probe(body):
            self._note(message, arrival, body.decode(), PROBE)
            return
        if body == EMPTIED:
            self._settle_erased(message, arrival, message.redo_runs.values())
            return
        try:
            source = source_of(arrival, self._catalog.connections)
            arrival, events = self._without_erased(message, arrival, body)
            for position, event in events:
                if self._is_repeat(message, arrival, event):
                    continue
                self._route(
                    RoutedEvent(message, arrival, event, order_of(arrival, event, position, source)), source.dialect
                )
        except Exception as error:
            self._fail_whole(message, arrival, problem_or_raise(error), sha256(body).hexdigest())

    def filter_erased(self, completed: dict[LiveMapping, list[RoutedEvent]]) -> dict[LiveMapping, list[RoutedEvent]]:
        """Settles the events that only the source's answer showed to be an erased person's, and gives the others."""
        if completed and (erased := self._erased()):
            completed = {one: with_lookups_screened(self._batch, erased, one, own) for one, own in completed.items()}
        others: dict[LiveMapping, list[RoutedEvent]] = {mapping: [] for mapping in completed}
        for mapping, routed in ((mapping, one) for mapping, events in completed.items() for one in events):
            message = routed.message
            if routed.lacking is None or routed.lacking.failure != Rejected(ERASED):
                others[mapping].append(routed)
                continue
            with retry_on_error([message]):
                named = (run for run in message.redo_runs.values() if run.is_for(routed.event))
                own = [run for run in named if run.mapping_id in (mapping.id, NO_MAPPING)]
                if routed.event.shortened and reads_a_shortened_list(mapping, routed.event):
                    self._warn_of_outdated_rows(mapping, routed)
                self._settle_erased(message, routed.arrival, own)
        return others

    def close(self, message: Message) -> None:
        """Call when all of a redo's records are settled. Closes the runs that the mapping no longer produces."""
        for run in message.redo_runs.values():
            if run.id not in message.seen_runs:
                self._batch.recorder.finish(
                    message, run, Done("replaced" if run.id in message.routed_runs else "unmatched")
                )

    def _without_erased(
        self, message: Message, arrival: Arrival, body: bytes
    ) -> tuple[Arrival, list[tuple[int, Event]]]:
        connections, redone = self._catalog.connections, message.redo_runs.values()
        events = placed_events(arrival, body, connections)
        # A request that failed whole was stored before its events could be dated.
        was_screened = redone and all(run.mapping_id != NO_MAPPING for run in redone)
        if was_screened or (erased := self._erased()) is None:
            return arrival, events

        def taking(event: Event) -> list[LiveMapping]:
            candidates = self._candidates(arrival, event, source_of(arrival, connections).dialect)
            return [self._batch.mappings[one.name] for one in candidates]

        rest = screen(
            erased,
            arrival,
            Screened(body, events),
            connections,
            lambda event: is_only_an_item(partial(has_erased_value, erased), event, taking(event)),
            lambda event: record_paths(taking(event)),
        )
        if rest is None:
            return arrival, events
        sent, holds = dict(events), partial(has_erased_value, erased)
        for position, event in rest.events:
            event.as_sent = sent.pop(position)
        for position, event in sent.items():
            if (others := without_items(event.body, holds)) is not None:
                order = order_of(arrival, event, position, source_of(arrival, connections))
                shorter = RoutedEvent(message, arrival, replace(event, body=others, shortened=True), order)
                for mapping in taking(event):
                    self._warn_of_outdated_rows(mapping, shorter)
        if message.stored and self._first_arrivals:
            self._store.arrivals.replace_body(arrival, rest.body)
        elif not message.stored and arrival.body is None:
            replace(arrival, body=rest.body).spilled(self._store.bucket)
        message.arrival = arrival if arrival.body is None else replace(arrival, body=rest.body)
        self._settle_erased(
            message, arrival, [run for run in redone if not any(run.is_for(one) for _, one in rest.events)]
        )
        return message.arrival, rest.events

    def _warn_of_outdated_rows(self, mapping: LiveMapping, routed: RoutedEvent) -> None:
        try:
            if (erased := self._erased()) and wants(mapping, routed.arrival, routed.event):
                for run, warning in outdated_rows(self._batch, erased, mapping, routed):
                    self._filter(Message(routed.message.received), [run], ERASED, warning)
        except Exception as error:  # A bug is only logged, since a request that fails is stored with all that it has.
            problem_or_raise(error)

    def _settle_erased(self, message: Message, arrival: Arrival, redone: Iterable[Run]) -> None:
        if message.redo_runs:
            self._filter(message, redone, ERASED)
        else:
            self._note(message, arrival, arrival.id, ERASED)

    def _note(self, message: Message, arrival: Arrival, place: str, note: Problem) -> None:
        """A run for a request that is not stored, which is why it goes with a message that has no arrival."""
        self._filter(Message(message.received), [new_run(arrival, None, None, None, place)], note)

    def _open(self, message: Message, *, crashed: bool) -> None:
        store, now = self._store, self._store.clock.now()
        try:
            content = messages.decode(message.received.text)
        except (ValueError, KeyError, TypeError, AttributeError, ProblemError):
            if not crashed:  # A newer worker may be about to take over.
                raise
            content = Arrival(digest(message.received.id), "(unknown)", now, {}, message.received.text.encode())
        if isinstance(content, ReadSchema):
            message.read_schema = None if crashed else content
            return
        if not isinstance(content, Redo):
            message.arrival = content
            return
        runs = store.runs.get_many(content.runs).values()
        message.redo_runs = {
            run.id: run for run in runs if run.status == "waiting" and run.not_before <= now + EARLY_SECONDS
        }
        message.is_replay = any(run.replay for run in message.redo_runs.values())
        if message.redo_runs:
            message.arrival, message.stored = store.arrivals.get(content.arrival_id), True
        if any(run.relink for run in message.redo_runs.values()):
            self._route_relinks(message)
        elif message.redo_runs and message.arrival is None:
            gone = Problem("event_expired", "The event is no longer stored.", "have the source send it again")
            self._fail_named(message, message.redo_runs.values(), gone)

    def _route_relinks(self, message: Message) -> None:
        for run in message.redo_runs.values():
            if name := self._name_for(message, run):
                self._offer(stand_in_event(message, run), self._batch.mappings.stored[name], run.replay_version)

    def _is_repeat(self, message: Message, arrival: Arrival, event: Event) -> bool:
        first = None if message.redo_runs else self._first_arrivals
        return first is not None and not first.admits(arrival, event, self._catalog.connections)

    def _route(self, routed: RoutedEvent, dialect: Dialect) -> None:
        message, arrival, event = routed.message, routed.arrival, routed.event
        named = [run for run in message.redo_runs.values() if run.is_for(event)]
        if event.unwanted:
            self._filter(
                message, named if message.redo_runs else [new_run(arrival, event, None, None, 0)], event.unwanted
            )
            return
        if event.unreadable:
            if message.redo_runs:
                self._fail_named(message, named, event.unreadable)
            else:
                self._settle_whole(message, new_run(arrival, event, None, None, 0), event.unreadable)
            return
        whole = [run for run in named if run.mapping_id == NO_MAPPING]
        taken: dict[tuple[str, int | None], bool] = {}

        def offer(name: str, version: int | None = None) -> bool:
            stored = self._batch.mappings.stored[name]
            if (which := (name, None if version == stored.number else version)) not in taken:
                taken[which] = self._offer(routed, stored, which[1])
            return taken[which]

        if whole or not message.redo_runs:
            message.routed_runs.update(run.id for run in whole)
            if not sum(offer(stored.name) for stored in self._candidates(arrival, event, dialect)):
                self._settle_whole(message, new_run(arrival, event, None, None, 0), None)
        for run in named:
            if run.mapping_id != NO_MAPPING and (name := self._name_for(message, run)):
                message.routed_runs.update([run.id] if offer(name, run.replay_version) else [])

    def _filter(self, message: Message, runs: Iterable[Run], *notes: Problem) -> None:
        for run in runs:
            message.seen_runs.add(run.id)
            if (stored := self._store.runs.get(run.id)) is None or stored.status == "waiting":
                self._batch.recorder.finish(message, carried_on(stored, run), Done("filtered", notes=notes))

    def _candidates(self, arrival: Arrival, event: Event, dialect: Dialect) -> list[OutlinedMapping]:
        mappings = self._batch.mappings
        if arrival.backfill:
            return [stored for stored in mappings.stored.values() if stored.id == arrival.backfill.mapping_id]
        if (route := (arrival.connection, event.type)) not in self._listening:
            using = mappings.using(arrival.connection)
            self._listening[route] = [stored for stored in using if stored.may_take(event.type, dialect)]
            mappings.read_ahead(stored.name for stored in self._listening[route])
        return self._listening[route]

    def _offer(self, routed: RoutedEvent, stored: OutlinedMapping, version: int | None) -> bool:
        """Whether the mapping takes the event. One that cannot be read takes it, and fails it."""
        batch, name = self._batch, stored.name
        try:
            mapping = batch.live_mappings.get(self._catalog, name, version) if version else batch.mappings[name]
            if wanted := routed.relink is not None or wants(mapping, routed.arrival, routed.event):
                self.by_mapping[mapping].append(routed)
            return wanted
        except Exception as error:
            fail_event(batch, routed, stored, problem_or_raise(error))
            return True

    def _name_for(self, message: Message, run: Run) -> str | None:
        if run.mapping_id in self._names:
            return self._names[run.mapping_id]
        gone = Problem("no_such_mapping", f"The mapping {run.mapping} has been removed.", "push it again, or discard")
        self._fail_named(message, [run], gone)
        return None

    def _fail_whole(self, message: Message, arrival: Arrival, problem: Problem, place: str) -> None:
        if message.redo_runs:
            self._fail_named(message, message.redo_runs.values(), problem)
        else:
            self._settle_whole(message, new_run(arrival, None, None, None, place), problem)

    def _fail_named(self, message: Message, runs: Iterable[Run], problem: Problem) -> None:
        for run in runs:
            if run.id not in message.seen_runs:
                message.seen_runs.add(run.id)
                self._batch.recorder.fail(message, run, [problem])

    def _settle_whole(self, message: Message, run: Run, problem: Problem | None) -> None:
        message.seen_runs.add(run.id)
        stored = self._store.runs.get(run.id)
        if stored and stored.status != "waiting":
            return
        if problem:
            self._batch.recorder.fail(message, carried_on(stored, run), [problem])
        else:
            self._batch.recorder.finish(message, carried_on(stored, run), Done("unmatched"))


def wants(mapping: LiveMapping, arrival: Arrival, event: Event) -> bool:
    if arrival.backfill:
        return arrival.backfill.mapping_id == mapping.id
    if mapping.model.source.connection != arrival.connection:
        return False
    return mapping.bare.listens(event.type) or event.type in mapping.bare.merge_types
