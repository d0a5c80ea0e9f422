"""What a replay would do. Deliver's own router, mapper, writer and recorder run, against `scratch` stand-ins."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from hookmap.api.outcome import DeliveryError, Rejected, Wait
from hookmap.destinations.base import Destination
from hookmap.model.problem import errors
from hookmap.model.record import Record
from hookmap.model.values import ABSENT
from hookmap.net.download import Downloader
from hookmap.pipeline.deliver.batch import Batch
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.map_records import RecordMapper
from hookmap.pipeline.deliver.observe import SchemaObserver
from hookmap.pipeline.deliver.outcome.retry_policy import due_for_replay
from hookmap.pipeline.deliver.outcome.run_values import shortened
from hookmap.pipeline.deliver.reading.tie_breaker import TieBreaker
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.route import Router
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.source_now import SourceNow
from hookmap.pipeline.deliver.units import Done, Message, PendingRecord, Result, RoutedEvent
from hookmap.pipeline.deliver.write.batcher import merges_first, queues_of
from hookmap.pipeline.deliver.write.leases import ROW_BUSY
from hookmap.pipeline.deliver.write.skip import is_skipped, skipped_outcome
from hookmap.pipeline.deliver.write.writer import Writer
from hookmap.pipeline.requeue import redos_for
from hookmap.store import messages
from hookmap.store.aws.queue import Received
from hookmap.store.messages import Arrival, Redo
from hookmap.store.runs import Run
from hookmap_tools.operations.dry_run.context import DryRun, FieldChange, Prediction, problem_of
from hookmap_tools.operations.dry_run.scratch import ScratchDestination, ScratchRecorder, WrittenRows, scratch_store
from hookmap_tools.operations.runs.replay import outcome_of

_MESSAGES_A_BATCH = 100
Queued = TypeVar("Queued", Arrival, Redo)


def predict_replay(
    dry_run: DryRun, *runs: Run, original: bool = False, newest_lookups: bool = False
) -> Iterator[Prediction]:
    """One for each run, and one for each new run that the replay would start. Give runs that go together at once."""
    runs = tuple(run for run in runs if not run.is_erased)
    replay = Rehearsal(dry_run, runs, original=original, newest_lookups=newest_lookups)
    redos = deque(redos_for(runs))
    while redos:
        batch = [redos.popleft() for _ in range(min(len(redos), _MESSAGES_A_BATCH))]
        redos.extendleft(reversed(replay.deliver(batch)))
        yield from replay.take_predictions()


class Rehearsal:
    def __init__(
        self, dry_run: DryRun, runs: Sequence[Run], *, original: bool = False, newest_lookups: bool = False
    ) -> None:
        self._dry_run = dry_run
        self._store = store = scratch_store(dry_run.stack.store)
        self._recorder = ScratchRecorder(store)
        self._before = {run.id: run for run in runs}
        self._records: dict[str, Record] = {}
        self._written: dict[str, WrittenRows] = defaultdict(dict)
        now = store.clock.now()
        for run in runs:
            store.runs.put(due_for_replay(run, now, original=original, newest_lookups=newest_lookups))
        self._batch = Batch(
            store,
            dry_run.live_mappings,
            Downloader(),
            self._recorder,
            SchemaObserver(store),
            dry_run.mappings,
            dry_run.catalog.revision,
            started=now,
            deadline=dry_run.deadline,
        )

    def deliver(self, redos: Sequence[Queued]) -> list[Queued]:
        """Gives back those that did not fit in the batch."""
        router = Router(self._batch, self._dry_run.catalog)
        received = [Message(Received("", "", messages.encode(redo))) for redo in redos]
        for message in received:
            router.take(message)
        completed = self._dry_run.completer.completed(router.by_mapping, self._dry_run.mappings)
        completed = router.filter_erased(completed)
        # A real child waits for its parent. Here the parent goes first.
        for mapping in sorted(router.by_mapping, key=self._depth):
            self._deliver(mapping, completed[mapping])
        for message in received:
            if not message.returns_after:
                router.close(message)
        return [redo for redo, message in zip(redos, received, strict=True) if message.returns_after]

    def take_predictions(self) -> list[Prediction]:
        predictions = [self._prediction(run) for run in self._recorder.settled]
        self._recorder.settled.clear()
        self._records.clear()
        return predictions

    def _depth(self, mapping: LiveMapping, below: frozenset[str] = frozenset()) -> int:
        """The length of its longest chain of references."""
        below |= {mapping.name}
        names = {reference.mapping for reference in mapping.bare.references} - below
        parents = (parent for name in names if (parent := self._dry_run.mappings.get(name)))
        return max((1 + self._depth(parent, below) for parent in parents), default=0)

    def _deliver(self, mapping: LiveMapping, events: Sequence[RoutedEvent]) -> None:
        batch, dry_run = self._batch, self._dry_run
        lookups = Lookups(
            batch.store,
            batch.live_mappings,
            batch.mappings,
            batch.revision,
            dry_run.limiter,
            share=False,
            reader=mapping,
        )
        source_now = SourceNow(batch, mapping, dry_run.limiter)
        mapper = RecordMapper(batch.store, mapping, batch.mappings, lookups, source_now)
        records: list[PendingRecord] = []
        bound = None
        for routed in events:
            try:
                bound = bound or self._bind(mapping)
                records += mapper.mapped(routed, bound, batch.observer)
            except DeliveryError as error:
                for pending in mapper.open_ones(mapper.unmapped(routed)):
                    self._settle(pending, error.failure)
        if bound:
            records = [one for one in mapper.open_ones(records) if self._carries_over(mapper, one, bound)]
            self._records |= {pending.run.id: pending.record for pending in records}
            self._write(self._settle_skipped(records, bound), bound, TieBreaker(source_now, bound))

    def _carries_over(self, mapper: RecordMapper, pending: PendingRecord, bound: BoundMapping) -> bool:
        try:
            mapper.carry_over(pending, bound)
        except DeliveryError as error:
            self._settle(pending, error.failure)
            return False
        return True

    def _bind(self, mapping: LiveMapping) -> BoundMapping:
        bound = self._dry_run.bind(mapping)
        adapter = ScratchDestination(bound.adapter, self._written[bound.scope], own_rows=bound.traits.own_rows)
        return replace(bound, adapter=cast(Destination, adapter))

    def _settle_skipped(self, records: Sequence[PendingRecord], bound: BoundMapping) -> list[PendingRecord]:
        model = bound.mapping.model
        skipped = [pending for pending in records if is_skipped(pending, model)]
        states = RowIdentity(self._store, bound).states_of_skipped(skipped)
        for pending in skipped:
            if done := skipped_outcome(pending, states.get(pending), model):
                self._settle(pending, done)
            else:
                self._recorder.reject(pending)
        return [pending for pending in records if not is_skipped(pending, model)]

    def _write(self, records: Sequence[PendingRecord], bound: BoundMapping, tie_breaker: TieBreaker) -> None:
        rows, size = RowIdentity(self._store, bound), bound.traits.batch
        writer = Writer(self._store, bound, rows, self._batch.started, tie_breaker)  # No time to wait for a lease.
        for part in merges_first(records):
            for pending in part:
                pending.row = rows.row_for(pending)
            queues = queues_of(part, rows)
            while queues:
                taken = [queues.popleft() for _ in range(min(size, len(queues)))]
                results = writer.write([queue[0] for queue in taken])
                for queue, result in zip(taken, results, strict=True):
                    # Records that were merged meet in one row, and the one that lost its lease goes again.
                    if result is not ROW_BUSY or all(other is ROW_BUSY for other in results):
                        self._settle(queue.popleft(), result)
                queues.extend(filter(None, taken))

    def _settle(self, pending: PendingRecord, result: Result) -> None:
        if isinstance(result, Wait) and result.kind == "row":
            self._recorder.park(pending.message, pending.run, result)
        else:
            self._recorder.settle(pending, result if isinstance(result, Done) else Rejected(problem_of(result)))

    def _prediction(self, run: Run) -> Prediction:
        before, record = self._before.get(run.id), self._records.get(run.id)
        failed = {problem.field for problem in errors(before.problems if before else ())}
        held = (one for one in (before.fields if before else ()) if one.state != "absent" and one.name not in failed)
        values = {one.name: one.value for one in held}
        written = {one.name for one in run.fields if one.state == "written"}
        fields = [
            FieldChange(name, values.get(name, ABSENT), shortened(value), name in written)
            for name, value in (record.fields.items() if record else ())
        ]
        return Prediction(
            run.mapping or None,
            run.key,
            run.event_id,
            before.status if before else "new",
            outcome_of(run),
            fields,
            list(run.problems),
            run.id,
            run.version or None,
            deletes=bool(run.attempts) and run.attempts[-1].outcome == "deleted",
        )
