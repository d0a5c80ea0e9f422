"""Feeds a mapping's records to the writer, a batch at a time, for as long as the destination keeps up."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import structs

from hookmap.api.outcome import Retry, Unknown, Wait
from hookmap.pipeline.deliver.batch import AFTER_ERROR_SECONDS, TIME_SLICE_SECONDS, Batch, failing_records
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.ordering import in_order
from hookmap.pipeline.deliver.reading.tie_breaker import TieBreaker
from hookmap.pipeline.deliver.references.wakes import replay_between
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.throttle.circuit_breaker import CircuitBreaker
from hookmap.pipeline.deliver.throttle.rate_limiter import OUT_OF_TIME
from hookmap.pipeline.deliver.units import PendingRecord, Result, in_parallel
from hookmap.pipeline.deliver.write.former_rows import MAP_AGAIN
from hookmap.pipeline.deliver.write.leases import ROW_BUSY
from hookmap.pipeline.deliver.write.writer import Writer

_MOST_FAILED_BATCHES = 3
_ALONE_AFTER_ATTEMPTS = 4
_BUSY_RETRIES = 4

_Queues = deque[deque[PendingRecord]]
"""One queue per row, oldest event first."""


class Batcher:
    def __init__(
        self, batch: Batch, bound: BoundMapping, rows: RowIdentity, breaker: CircuitBreaker, tie_breaker: TieBreaker
    ) -> None:
        self._batch = batch
        self._clock = batch.store.clock
        self._rows = rows
        self._breaker = breaker
        self._size = bound.traits.batch
        self._writer = Writer(
            batch.store, bound, rows, batch.deadline, tie_breaker, partial(replay_between, batch.store)
        )
        self._failed_batches = 0
        self._busy_retries: Counter[PendingRecord] = Counter()

    def write(
        self, pending_records: Sequence[PendingRecord], settle: Callable[[PendingRecord, Result], None]
    ) -> tuple[list[PendingRecord], Wait]:
        """Gives the records that were not tried, and why."""
        placed = []
        for pending in pending_records:
            with failing_records(self._batch, [pending]):
                pending.row = self._rows.row_for(pending)
                placed.append(pending)
        queues = queues_of(placed, self._rows)
        stop: Wait | None = None
        while queues and stop is None:
            stop = self._breaker.consult() or self._write_batch(queues, settle)
        return [pending for queue in queues for pending in queue], stop or Wait(0)

    def _write_batch(self, queues: _Queues, settle: Callable[[PendingRecord, Result], None]) -> Wait | None:
        taken = self._next_rows(queues)
        pending_records = [queue.popleft() for queue in taken]
        results: list[Result] = []
        with failing_records(self._batch, pending_records):
            results = self._writer.write(pending_records)
        finished = []
        for queue, pending, result in zip(taken, pending_records, results, strict=False):
            if result is ROW_BUSY and self._busy_retries[pending] < _BUSY_RETRIES:
                self._busy_retries[pending] += 1
                queue.appendleft(pending)
            else:
                finished.append((pending, result))
            if result is MAP_AGAIN:  # Its row's later events have to come after what it then does.
                finished += [(later, result) for later in queue]
                queue.clear()
        in_parallel(lambda pair: settle(*pair), finished)
        queues.extend(queue for queue in taken if queue)
        if results and not finished:
            self._clock.sleep(0.2)
        return self._reason_to_stop(results)

    def _reason_to_stop(self, results: list[Result]) -> Wait | None:
        self._failed_batches = (
            self._failed_batches + 1 if all(isinstance(result, Retry | Unknown) for result in results) else 0
        )
        if self._failed_batches >= _MOST_FAILED_BATCHES:
            return Wait(AFTER_ERROR_SECONDS, "the destination is failing", "outage")
        for result in results:
            if isinstance(result, Wait) and result.kind != "row":
                return result
        return Wait(0, OUT_OF_TIME) if self._clock.now() > self._batch.started + TIME_SLICE_SECONDS else None

    def _next_rows(self, queues: _Queues) -> list[deque[PendingRecord]]:
        """A record that keeps failing is sent alone, in case it is what makes its batches fail."""

        def alone(queue: deque[PendingRecord]) -> bool:
            return queue[0].run.failed_attempts >= _ALONE_AFTER_ATTEMPTS

        taken = [queues.popleft()]
        while queues and len(taken) < self._size and not alone(taken[0]) and not alone(queues[0]):
            taken.append(queues.popleft())
        return taken


def merges_first(records: Sequence[PendingRecord]) -> tuple[list[PendingRecord], list[PendingRecord]]:
    """To be written in this order, so that the survivors of merges do not get rows of their own."""
    return [one for one in records if one.merge.absorbs], [one for one in records if not one.merge.absorbs]


def queues_of(pending_records: Sequence[PendingRecord], rows: RowIdentity) -> _Queues:
    """A changed key needs the rows of its former keys too, so their records share a queue."""
    joined: dict[str, str] = {}

    def first_of(row: str) -> str:
        while row in joined:
            row = joined[row]
        return row

    for pending in pending_records:
        for former in pending.keys.formers if pending.keys else ():
            if (other := first_of(rows.row_of(former))) != first_of(pending.row):
                joined[other] = first_of(pending.row)
    by_row: dict[str, list[PendingRecord]] = defaultdict(list)
    for pending in pending_records:
        by_row[first_of(pending.row)].append(pending)
    return deque(map(oldest_first, by_row.values()))


def oldest_first(pending_records: Sequence[PendingRecord]) -> deque[PendingRecord]:
    by_token = {pending.run.id: pending for pending in pending_records}
    entries = (
        structs.replace(
            pending.child.removal if pending.run.departure and pending.child.removal else pending.order,
            token=pending.run.id,
        )
        for pending in pending_records
    )
    return deque(by_token[entry.token] for entry in in_order(entries))
