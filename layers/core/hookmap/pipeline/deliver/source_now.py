"""Reads an event's object as the source's API now has it, to settle a tie."""

from dataclasses import replace
from functools import cache

from hookmap.api.limits import RateLimiter
from hookmap.api.outcome import DeliveryError, Rejected, Wait
from hookmap.model.event import Event
from hookmap.pipeline.deliver.batch import Batch
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.units import RoutedEvent
from hookmap.pipeline.reading.connect import reader_if_any


class SourceNow:
    """For one batch. It asks once an event, so that rows, lists and lookups go by the same answer."""

    def __init__(self, batch: Batch, mapping: LiveMapping, limiter: RateLimiter) -> None:
        self._store = batch.store
        self._transport = batch.live_mappings.transport
        self._mapping = mapping
        self._limiter = limiter
        self.of = cache(self._read)

    def _read(self, routed: RoutedEvent) -> Event | None:
        """None where the source cannot be asked. Raises `DeliveryError` where it may answer later."""
        connections, name = self._mapping.connections, self._mapping.model.source.connection
        reader = reader_if_any(self._store, self._transport, self._limiter, connections, name)
        try:
            body = reader.as_it_is_now(routed.event) if reader else None
        except DeliveryError as error:
            if isinstance(error.failure, Rejected):
                return None
            raise DeliveryError(Wait(5, f"the source, for a tie: {error.failure.reason}", "row")) from None
        return None if body is None else replace(routed.event, body=body)
