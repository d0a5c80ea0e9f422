"""Delivers one mapping's share of a batch. Each mapping has a thread, so that a slow destination holds up no other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress

from hookmap.api.outcome import DeliveryError, Rejected, Wait
from hookmap.model.record import Record
from hookmap.pipeline.deliver.attachments import Files, attachments_of
from hookmap.pipeline.deliver.batch import TIME_SLICE_SECONDS, Batch, failing_records, retry_on_error
from hookmap.pipeline.deliver.carry_over.copies import carried_by
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.deleted_keys import deletions_by_parent, forget_keys
from hookmap.pipeline.deliver.gather import BURST
from hookmap.pipeline.deliver.lookalikes import depends_on_types
from hookmap.pipeline.deliver.map_records import RecordMapper
from hookmap.pipeline.deliver.outcome.retry_policy import leave_to_queue
from hookmap.pipeline.deliver.reading.tie_breaker import TieBreaker
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.waiters import Waiters
from hookmap.pipeline.deliver.refresh import mapping_needs_refresh, rejection_needs_refresh
from hookmap.pipeline.deliver.review import Review
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.schema_cache import REREAD_SECONDS
from hookmap.pipeline.deliver.settle import Settler
from hookmap.pipeline.deliver.source_now import SourceNow
from hookmap.pipeline.deliver.throttle.backlog import postponed
from hookmap.pipeline.deliver.throttle.circuit_breaker import CircuitBreaker
from hookmap.pipeline.deliver.throttle.rate_limiter import OUT_OF_TIME, SharedRateLimiter
from hookmap.pipeline.deliver.units import Done, PendingRecord, Result, RoutedEvent, in_parallel
from hookmap.pipeline.deliver.unmapped_events import failing_events, open_runs_of
from hookmap.pipeline.deliver.write.batcher import Batcher, merges_first, oldest_first
from hookmap.pipeline.deliver.write.former_rows import MAP_AGAIN
from hookmap.pipeline.deliver.write.skip import is_skipped, skipped_outcome
from hookmap.sources import source_for

MOST_VALUES = 200_000
"""Once so many are in memory, at about 350 bytes each, a mapping leaves its other events to a later batch."""
_VALUES_A_RECORD = 5
"""A record takes as much memory as so many values, besides its own."""
_Again = Mapping[str, PendingRecord]
"""By run id, the records that are to be mapped a second time, without their values."""


class MappingWorker:
    def __init__(self, batch: Batch, mapping: LiveMapping, *, paused: bool) -> None:
        self._batch = batch
        self._store = store = batch.store
        self._mapping = mapping
        self._paused = paused
        self._most_records = MOST_VALUES // (len(mapping.model.fields) + _VALUES_A_RECORD)
        limiter, connection = SharedRateLimiter(store, batch.deadline), mapping.model.destination.connection
        self._breaker = CircuitBreaker(store, limiter, batch.live_mappings.transport, connection, batch.deadline)
        self._lookups = Lookups(store, batch.live_mappings, batch.mappings, batch.revision, limiter, reader=mapping)
        self._source_now = SourceNow(batch, mapping, limiter)
        self._mapper = RecordMapper(store, mapping, batch.mappings, self._lookups, self._source_now, wakes=True)
        self._waiters = Waiters(store, mapping, batch.mappings, self._lookups)
        self._settler = Settler(batch, self._mapper, self._lookups, self._waiters, paused=paused)

    def run(self, events: Sequence[RoutedEvent]) -> None:
        """With the cached schema and token, and then with fresh ones for the records that may have failed on those."""
        try:
            # A replay follows a fix, often in the destination, so it starts with fresh ones.
            if not self._paused and any(routed.message.is_replay for routed in events):
                self._deliver(events, None, fresh=True)
            elif outdated := self._deliver(events, None, fresh=False):
                self._deliver(*_events_and_runs(outdated), fresh=True)
        finally:
            self._breaker.release()

    def _deliver(
        self, events: Sequence[RoutedEvent], only: _Again | None, *, fresh: bool, since: float | None = None
    ) -> list[PendingRecord]:
        """Settles the records, or `only` these runs. Unless `fresh`, gives back those that deserve a second try."""
        if fresh:
            self._lookups.verify_rows()
        try:
            bound, fresh = self._bind(fresh=fresh, since=since, in_burst=len(events) >= BURST)
        except DeliveryError as error:
            self._defer_unmapped(events, only, error)
            return []
        records = self._map(events, only, bound)
        recent = self._batch.started - REREAD_SECONDS
        if (
            bound.read_at < recent
            and not self._paused
            and depends_on_types(records, bound, self._mapper.references_for)
        ):
            events, only = _events_and_runs(records)
            del records  # They may fill the memory that the next ones need.
            return self._deliver(events, only, fresh=False, since=recent)
        records = self._copy_attachments(self._settler.with_runs_stored(records), bound)
        if self._waiters.is_looked_up:
            records = list(compress(records, in_parallel(self._share_source_data, records)))
        if self._paused:
            in_parallel(self._settler.hold, records)
            return []
        records, outdated = (records, []) if fresh else self._set_aside_outdated(records, bound)
        records = self._settle_skipped(Review(self._batch, bound, self._mapper, self._settler).of(records), bound)
        records = self._postpone_backlog(records, bound)
        outdated += self._write(records, bound, fresh=fresh)
        self._forget_deleted_keys(records, bound)
        return outdated

    def _forget_deleted_keys(self, records: Sequence[PendingRecord], bound: BoundMapping) -> None:
        for parent, deletions in deletions_by_parent(records, bound).items():
            with retry_on_error(pending.message for pending in deletions):
                forget_keys(self._store, bound, self._batch.mappings, parent, deletions)

    def _bind(self, *, fresh: bool, since: float | None = None, in_burst: bool = False) -> tuple[BoundMapping, bool]:
        """The mapping with a schema no older than `since` and a token, and whether those were read for this batch."""
        since, breaker = self._batch.started if fresh else since, self._breaker
        try:
            bind = self._batch.live_mappings.bind
            return bind(self._mapping, breaker, read_since=since, in_burst=in_burst, transport=breaker), fresh
        except DeliveryError as error:
            if fresh or not isinstance(error.failure, Rejected):
                raise
        return self._bind(fresh=True)  # The token may have been changed since it was read.

    def _map(self, events: Sequence[RoutedEvent], only: _Again | None, bound: BoundMapping) -> list[PendingRecord]:
        records: list[PendingRecord] = []
        self._lookups.read_ahead(bound.plan, [routed.event for routed in events])
        for routed in events:
            with failing_events(self._batch, self._mapping, [routed]):
                if len(records) >= self._most_records:
                    self._postpone_event(routed)
                    continue
                try:
                    records += self._mapper.mapped(routed, bound, self._batch.observer)
                except DeliveryError as error:
                    self._defer_unmapped([routed], only, error)
        # A crash may have followed their runs.
        self._forget_deleted_keys([pending for pending in records if pending.message.has_come_back], bound)
        return self._carry_over(self._mapper.open_ones(records, only), bound)

    def _carry_over(self, records: list[PendingRecord], bound: BoundMapping) -> list[PendingRecord]:
        """Gives those that can go on."""
        by_key, held_up = defaultdict(list), set()
        for pending in (pending for pending in records if carried_by(pending, bound)):
            by_key[(bound.follows_keys(pending.routed.event) and pending.record.parent) or pending.record.key].append(
                pending
            )
            held_up.add(pending)

        def in_turn(own: Sequence[PendingRecord]) -> None:
            in_batch = {pending.run.id for pending in own}
            for pending in oldest_first(own):
                with failing_records(self._batch, [pending]):
                    try:
                        self._mapper.carry_over(pending, bound, in_batch)
                        held_up.remove(pending)
                    except DeliveryError as error:
                        self._settler.defer([pending], error.failure)

        in_parallel(in_turn, by_key.values())
        return [pending for pending in records if pending not in held_up]

    def _postpone_event(self, routed: RoutedEvent) -> None:
        wait = Wait(0, "the worker's memory was full")
        for run in open_runs_of(self._batch, routed, self._batch.mappings.stored[self._mapping.name]):
            if not leave_to_queue(routed.message, run, wait):
                self._batch.recorder.park(routed.message, run, wait)

    def _defer_unmapped(self, events: Sequence[RoutedEvent], only: _Again | None, error: DeliveryError) -> None:
        if only is not None:  # Those that have left a list would not be found again among the event's keys.
            failed = set(events)
            self._settler.defer([pending for pending in only.values() if pending.routed in failed], error.failure)
            return
        records: list[PendingRecord] = []
        for routed in events:
            with failing_events(self._batch, self._mapping, [routed]):
                if len(records) >= self._most_records:
                    self._postpone_event(routed)
                else:
                    records += self._mapper.unmapped(routed)
        self._settler.defer(self._mapper.open_ones(records), error.failure)

    def _copy_attachments(self, records: list[PendingRecord], bound: BoundMapping) -> list[PendingRecord]:
        if bound.traits.links_only:
            return records
        source = source_for(self._mapping.connections[self._mapping.model.source.connection])
        files = Files(self._store, self._batch.downloader, source, self._batch.deadline - 2 * TIME_SLICE_SECONDS)
        ready, late = [], []
        for pending in records:
            with failing_records(self._batch, [pending]):
                if not attachments_of(pending.record):
                    ready.append(pending)
                elif self._store.clock.now() > self._batch.started + TIME_SLICE_SECONDS / 2:
                    late.append(pending)
                elif (failure := files.copy(pending)) and (isinstance(failure, Rejected) or not pending.record.failed):
                    self._batch.recorder.settle(pending, failure)
                else:
                    ready.append(pending)
        self._settler.defer(late, Wait(0, OUT_OF_TIME))
        return ready

    def _share_source_data(self, pending: PendingRecord) -> bool:
        with failing_records(self._batch, [pending]):
            try:
                self._waiters.share_source_data(pending, self._source_now)
            except DeliveryError as error:
                self._settler.defer([pending], error.failure)
                return False
            if pending.record.item_id or not pending.keys or pending.keys.still_holds():
                return True
            self._settler.defer([pending], MAP_AGAIN)  # Its object may have left that copy before this event was in it.
        return False

    def _set_aside_outdated(
        self, records: list[PendingRecord], bound: BoundMapping
    ) -> tuple[list[PendingRecord], list[PendingRecord]]:
        ready: list[PendingRecord] = []
        outdated: list[PendingRecord] = []
        for pending in records:
            (outdated if mapping_needs_refresh(pending, bound, self._batch.started) else ready).append(pending)
        return ready, outdated

    def _settle_skipped(self, records: list[PendingRecord], bound: BoundMapping) -> list[PendingRecord]:
        model = self._mapping.model
        skipped = [pending for pending in records if is_skipped(pending, model)]
        to_write = [pending for pending in records if not is_skipped(pending, model)]
        states = RowIdentity(self._store, bound).states_of_skipped(skipped)

        def settle(pending: PendingRecord) -> None:
            with failing_records(self._batch, [pending]):
                if done := skipped_outcome(pending, states.get(pending), model):
                    self._settler.finish(pending, done, bound)
                else:
                    self._settler.fail(pending)

        in_parallel(settle, skipped)
        return to_write

    def _postpone_backlog(self, records: list[PendingRecord], bound: BoundMapping) -> list[PendingRecord]:
        traits, paced = bound.traits, defaultdict(list)
        for pending in records:
            paced[traits.pace_of(pending.record.fields) if traits.pace_of else traits.pace].append(pending)
        later = [pair for pace, own in paced.items() if pace for pair in postponed(self._store, pace, own)]
        in_parallel(lambda pair: self._settler.defer(*pair), later)
        deferred = {pending for own, _ in later for pending in own}
        return [pending for pending in records if pending not in deferred]

    def _write(self, records: list[PendingRecord], bound: BoundMapping, *, fresh: bool) -> list[PendingRecord]:
        """Gives back the records whose rejection a fresh schema or token may cure."""
        outdated = []

        def settle(pending: PendingRecord, result: Result) -> None:
            with failing_records(self._batch, [pending]):
                if isinstance(result, Done):
                    self._settler.finish(pending, result, bound)
                elif not fresh and rejection_needs_refresh(self._store, result, bound, self._batch.started):
                    outdated.append(pending)
                else:
                    self._settler.not_written(pending, result)

        if records and bound.read_at < self._batch.started and not bound.traits.own_rows:
            self._batch.live_mappings.schemas.reread_later(bound)
        self._batch.recorder.keep_arrivals(pending.message for pending in records if not pending.run.revision)
        batcher = Batcher(
            self._batch, bound, RowIdentity(self._store, bound), self._breaker, TieBreaker(self._source_now, bound)
        )
        for part in merges_first(records):
            self._settler.defer(*batcher.write(part, settle))
        return outdated


def _events_and_runs(records: Sequence[PendingRecord]) -> tuple[list[RoutedEvent], _Again]:
    """What it takes to map just these records again."""
    again = {one.run.id: PendingRecord(one.routed, Record(one.record.key, {}, []), one.run) for one in records}
    return list(dict.fromkeys(pending.routed for pending in records)), again
