"""Opens a connection's reader, and says what mappings want of it."""

from collections.abc import Collection
from functools import partial
from typing import Protocol

from hookmap.api.context import AdapterContext
from hookmap.api.limits import RateLimiter
from hookmap.api.outcome import DeliveryError, DeliveryFailure, Rejected
from hookmap.engine.plan import Plan
from hookmap.engine.record.changing_keys import names_in_key
from hookmap.mapping.model import MappingFile
from hookmap.model.problem import Problem, ProblemError, sentence
from hookmap.net.http import Transport
from hookmap.paths import compile_path
from hookmap.pipeline.reading.property_filters import awaits_another_change
from hookmap.project.compile import Connections
from hookmap.readers import READER_TYPES, reader_class
from hookmap.readers.base import Interest, Names, Reader
from hookmap.store.aws.secrets import CACHE_SECONDS
from hookmap.store.store import Store


class Compiled(Protocol):
    """A `LiveMapping` is one."""

    @property
    def id(self) -> str: ...
    @property
    def model(self) -> MappingFile: ...
    @property
    def connections(self) -> Connections: ...
    @property
    def bare(self) -> Plan: ...


def reader_type(connections: Connections, connection: str) -> type[Reader] | None:
    kind = connections.get(connection, {}).get("type")
    return reader_class(kind) if kind in READER_TYPES else None


def open_reader(
    store: Store,
    transport: Transport,
    limiter: RateLimiter,
    connections: Connections,
    connection: str,
    *,
    token_age: float = CACHE_SECONDS,
) -> Reader:
    if (reader := reader_type(connections, connection)) is None:
        message = f"hookmap cannot read the API behind the connection {connection}."
        raise ProblemError("cannot_read_source", message, fix=f"use a connection of type {', '.join(READER_TYPES)}")
    context = AdapterContext(connection, store.secrets.get(connection, token_age), transport, limiter, store.clock)
    hints = {name: hint.value for name, hint in store.reading.hints(connection).items()}
    return reader(connections[connection], context, hints)


def reader_if_any(
    store: Store, transport: Transport, limiter: RateLimiter, connections: Connections, connection: str
) -> Reader | None:
    """None where hookmap cannot read that app, or has no token for it."""
    can_read = reader_type(connections, connection) and store.secrets.get(connection).token
    return open_reader(store, transport, limiter, connections, connection) if can_read else None


def interest_in(mapping: Compiled, event_type: str, looked_up: Collection[str] = ()) -> Interest:
    """For completing one event. `looked_up` are the paths that lookups read of the mapping's records."""
    plan = mapping.bare
    awaits = partial(awaits_another_change, plan, mapping.model, mapping.connections)
    record = compile_path(mapping.model.source.record or plan.dialect.record(event_type)).pattern if looked_up else ()
    source = mapping.model.source
    keys = source.key.from_ if looked_up and source.key and (source.id or names_in_key(source)) else ()

    def routes(paths: Collection[str]) -> frozenset[Names]:
        return frozenset((*(record or ()), *(compile_path(path).pattern or ())) for path in paths)

    return Interest(plan.listens, frozenset(), plan.all_reads(event_type), awaits, routes(looked_up), routes(keys))


def interest_of(store: Store, connection: str, mappings: Collection[Compiled]) -> Interest:
    """A mapping with no `events` is taken to want what webhooks have brought, and not all that the app has."""
    brought = store.drift.event_types.get(connection).document.known
    sources = [mapping.model.source for mapping in mappings]
    named = {name for source in sources for name in (*source.events, *source.delete_on) if not set(name) & set("*?[")}

    def listens(event_type: str) -> bool:
        known = event_type in brought or event_type in named
        return any(each.bare.listens(event_type) and (known or each.model.source.events) for each in mappings)

    types = frozenset(filter(listens, (*named, *brought)))
    reads = (each.bare.all_reads(name) for each in mappings for name in (*types, *(each.model.source.events or [""])))
    return Interest(listens, types, frozenset().union(*reads))


def problem_of(failure: DeliveryFailure) -> Problem:
    if isinstance(failure, Rejected):
        return failure.problem
    return Problem("source_unavailable", sentence(f"The source cannot be read now: {failure.reason}"), "try again")


def check_access(store: Store, reader: Reader, mappings: Collection[Compiled]) -> list[Problem]:
    """What stands in the way of reading for these mappings, all of the reader's connection. A few small calls."""
    try:
        reader.check_access(interest_of(store, reader.context.connection, mappings))
    except DeliveryError as error:
        return [problem_of(error.failure)]
    except ProblemError as error:
        return [error.problem]
    return []
