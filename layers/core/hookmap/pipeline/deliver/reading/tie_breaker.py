"""Asks the source which of a record's tied events it agrees with, where only arrival would otherwise order them."""

from collections.abc import Collection, Sequence
from typing import Any

from hookmap.api.outcome import DeliveryError, DeliveryFailure
from hookmap.paths import compile_path
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.source_now import SourceNow
from hookmap.pipeline.deliver.throttle.rate_limiter import STORE_BUSY
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.sources import source_for
from hookmap.store.aws.clients import AWS_ERRORS
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest, tagged

_EXISTS = "(whether it makes a row)"


class TieBreaker:
    def __init__(self, source_now: SourceNow, bound: BoundMapping) -> None:
        self._source_now = source_now
        self._bound = bound

    def last_of(self, pending: PendingRecord, tied: Sequence[Entry]) -> Entry | DeliveryFailure | None:
        """None where the source cannot be asked, or agrees with none of them, as when a newer event is on its way."""
        try:
            now = self._values_now(pending)
        except AWS_ERRORS:
            return STORE_BUSY
        except DeliveryError as error:
            return error.failure
        said = {entry.token: self._values_of(entry) for entry in tied}
        disputed = [name for name in now if len({values.get(name) for values in said.values()}) > 1]
        agreeing = (one for one in reversed(tied) if all(said[one.token].get(name) == now[name] for name in disputed))
        return next(agreeing, None) if disputed else None

    def _values_of(self, entry: Entry) -> dict[str, str]:
        return {field: digest(value) for field, value in entry.cells.items()} | {_EXISTS: digest(entry.creates)}

    def _values_now(self, pending: PendingRecord) -> dict[str, str]:
        """Only of the fields that are read from the object. The event's type, say, would always agree with itself."""
        mapping, plan, event = self._bound.mapping, self._bound.plan, pending.routed.event
        connection = mapping.model.source.connection
        now = self._source_now.of(pending.routed)
        record = next((one for one in (plan.map(now) if now else ()) if one.key in pending.own_keys), None)
        if record is None:
            return {}
        subject = compile_path(source_for(mapping.connections[connection]).dialect.record(event.type)).pattern or ()

        def are_in_subject(reads: Collection[tuple[str, ...]]) -> bool:
            return bool(reads) and all(names[: len(subject)] == subject for names in reads)

        reads, ids = plan.reads_for(event.type), self._bound.schema.bindings
        values: dict[str, Any] = {
            ids[name]: tagged(value) for name, value in record.fields.items() if are_in_subject(reads.get(name, ()))
        }
        if are_in_subject(plan.filter_reads(event.type)):
            values[_EXISTS] = not record.filtered
        return {name: digest(value) for name, value in values.items()}
