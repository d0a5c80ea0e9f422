"""Reads a quiet mapping's schema when Sweep asks, so that what was written under the old copy is checked."""

from collections.abc import Iterable

from hookmap.api.outcome import DeliveryError
from hookmap.model.problem import ProblemError
from hookmap.pipeline.deliver.batch import Batch, retry_on_error
from hookmap.pipeline.deliver.throttle.rate_limiter import SharedRateLimiter
from hookmap.pipeline.deliver.units import Message, in_parallel
from hookmap.pipeline.telemetry import logger
from hookmap.store.messages import ReadSchema
from hookmap.store.timers import Reread


def read_schemas(batch: Batch, messages: Iterable[Message]) -> None:
    requests = {message: message.read_schema for message in messages if message.read_schema}

    def read(message: Message) -> None:
        with retry_on_error([message]):
            _read(batch, requests[message])

    in_parallel(read, list(requests))


def _read(batch: Batch, request: ReadSchema) -> None:
    """It asks the app only if no worker has read since. After a failure, Sweep asks again."""
    live = batch.mappings.catalog.mappings
    for name in (name for name, listing in live.items() if listing.id == request.mapping_id):
        try:
            limiter = SharedRateLimiter(batch.store, batch.deadline)
            batch.live_mappings.bind(batch.mappings[name], limiter, read_since=request.since)
        except (DeliveryError, ProblemError):
            logger.warning("could not read the schema", mapping=name)
            return
    batch.store.rereads.delete(Reread(request.mapping_id, request.expiry))
