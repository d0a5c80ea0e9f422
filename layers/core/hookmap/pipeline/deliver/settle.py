"""Ends a record's try: stores its run, and tells the runs that depend on it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import starmap

from msgspec import structs

from hookmap.api.outcome import DeliveryFailure, Rejected, Wait
from hookmap.model.problem import errors
from hookmap.model.references import UNRESOLVED_CODES
from hookmap.pipeline.deliver.batch import AFTER_ERROR_SECONDS, Batch, retry_on_error
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.map_records import RecordMapper
from hookmap.pipeline.deliver.outcome import retry_policy
from hookmap.pipeline.deliver.references.changed_hands import note_holders
from hookmap.pipeline.deliver.references.first_named import has_named_earlier
from hookmap.pipeline.deliver.references.late_changes import note_reads
from hookmap.pipeline.deliver.references.linked_keys import Wanted, linked_by
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.rekeyed import lookups_of
from hookmap.pipeline.deliver.references.tested_links import note_rows, rows_tested
from hookmap.pipeline.deliver.references.waiters import Waiters
from hookmap.pipeline.deliver.references.wakes import correct, replay_those_missed, wake_run
from hookmap.pipeline.deliver.units import Done, PendingRecord, RoutedEvent, in_parallel
from hookmap.pipeline.deliver.updates_in_doubt import still_lacks_its_row, wake_updates
from hookmap.pipeline.deliver.verdicts.closing import close_verdict

PAUSED = Wait(0, "the mapping is paused", "paused")
_LINK_OUTDATED = Wait(2, "a record that it refers to has just changed", "row")
_PARKED_ONE_BY_ONE = 50
_READ_ANEW = "correct the record that it looks up, and replay with --newest-lookups"


class Settler:
    def __init__(self, batch: Batch, mapper: RecordMapper, lookups: Lookups, waiters: Waiters, *, paused: bool) -> None:
        self._store = batch.store
        self._batch = batch
        self._recorder = batch.recorder
        self._deadline = batch.deadline
        self._mapper = mapper
        self._lookups = lookups
        self._waiters = waiters
        self._paused = paused
        self.being_taken_back: Collection[str] = ()
        """The ids of such runs in this batch."""

    def finish(self, pending: PendingRecord, done: Done, bound: BoundMapping) -> None:
        self._waiters.wake_dependents(pending, done, bound)
        wake_updates(self._store, bound, pending, done)
        if done.reopens:
            correct(self._store, self._store.runs.get_many([done.reopens]).values())
        if done.record_id:
            self._waiters.watch_links(pending)
        if done.record_id and pending.record.deleted and pending.run.is_correction:
            replay_those_missed(self._store, pending.run)
        close_verdict(self._batch, bound, pending, done, self.being_taken_back)
        is_unsent = pending.record.filtered and not (pending.run.action or done.action)
        is_correctable = not bound.traits.is_final or pending.run.verdict
        if is_correctable and not self._still_holds(pending, bound):
            pending.run = structs.replace(pending.run, is_correction=True)
            self._recorder.settle(pending, done, lambda: False)
        elif (is_unsent or not bound.traits.is_final) and (wanted := self._awaited_by(pending)):
            self._recorder.settle(
                pending, done, lambda: self._still_unresolved(pending, wanted) and _has_its_key(pending)
            )
        else:
            self._recorder.settle(pending, done, partial(_has_its_key, pending) if _may_go_back(pending) else None)

    def _awaited_by(self, pending: PendingRecord) -> list[Wanted]:
        """Not its own row, where only a filter asks for that: the write would overturn itself."""
        own, record = Wanted(pending.run.mapping, pending.record.key or ""), pending.record
        wanted = self._lookups.unresolved_for(record, pending.meanings)
        return [one for one in wanted if one != own or one in (*linked_by(pending.links), *record.looked_up)]

    def _still_holds(self, pending: PendingRecord, bound: BoundMapping) -> bool:
        """Whether what it has read of other records is not outdated yet. Any later change wakes it."""
        read = self._lookups.copies_read(lookups_of(pending)) if pending.record.looked_up else []
        note_holders(self._store, pending, self._batch.mappings)
        return (
            note_reads(self._store, pending.run, pending.order.time, read)
            and self._has_the_rows_tested(pending, bound)
            and still_lacks_its_row(self._store, pending)
            and not self._has_changed_hands(pending)
            and not has_named_earlier(self._store, bound.scope, pending.record.key or "", pending.named_since)
        )

    def _has_the_rows_tested(self, pending: PendingRecord, bound: BoundMapping) -> bool:
        if not (bound.mapping.links_tested and pending.record.linked):
            return True
        rows = rows_tested(pending, bound.mapping, self._mapper.references_for(pending.routed, pending.meanings))
        note_rows(self._store, pending, [(self._batch.mappings[name].id, key) for name, key in rows])
        return not any(self._lookups.has_lost_its_row(row, before=pending.order.time) for row in rows)

    def _has_changed_hands(self, pending: PendingRecord) -> bool:
        return self._lookups.have_changed_hands(starmap(Wanted, pending.meanings))

    def fail(self, pending: PendingRecord) -> None:
        """For a record that failed to map. If only a referenced record is missing, it waits for that one."""
        problems, message = errors(pending.record.problems), pending.message
        codes, wanted = (
            {problem.code for problem in problems},
            self._lookups.unresolved_for(pending.record, pending.meanings),
        )
        if not (wanted and codes <= {"missing_reference", "filtered_reference"}):
            self._suggest_newer_data(pending)
            self._recorder.reject(pending)
            return
        waits = "filtered_reference" not in codes
        first_try = pending.run.revision == 0 and message.received.receives == 1
        if waits and first_try and retry_policy.wait_on_queue(message, 2):  # Most often the parent is in this batch.
            return
        self._waiters.wait_for(pending, wanted)  # In case of a crash just after the run is stored.
        if waits:
            self._recorder.await_parent(pending, dict.fromkeys(str(problem.value) for problem in problems))
        else:
            self._recorder.reject(pending, awaits=True)
        if not self._still_unresolved(pending, wanted):  # It landed while the child was being parked.
            wake_run(self._store, pending.run.id)

    def _suggest_newer_data(self, pending: PendingRecord) -> None:
        """Correcting the looked-up record is an obvious remedy, and a plain replay would not read that."""
        fields = self._batch.mappings[pending.run.mapping].lookup_fields if pending.record.looked_up else ()
        problems = pending.record.problems
        for place, problem in enumerate(problems):
            if problem.level == "error" and problem.field in fields and problem.code not in UNRESOLVED_CODES:
                problems[place] = replace(problem, fix="; or ".join(filter(None, (problem.fix, _READ_ANEW))))

    def not_written(self, pending: PendingRecord, failure: DeliveryFailure) -> None:
        """The app may have refused a link to a row that has just gone."""
        is_outdated = isinstance(failure, Rejected) and self._has_changed_hands(pending)
        self._recorder.settle(pending, _LINK_OUTDATED if is_outdated else failure)

    def _still_unresolved(self, pending: PendingRecord, wanted: Sequence[Wanted]) -> bool:
        """Call once the run is stored: a wake that finds no run uses up its waiter, and wakes nothing."""
        self._waiters.wait_for(pending, wanted)
        return not (any(map(self._lookups.has_changed, wanted)) or self._has_changed_hands(pending))

    def with_runs_stored(self, records: list[PendingRecord]) -> list[PendingRecord]:
        """A redo that comes back finds nothing to do once the runs that it names are closed, so others need their own.

        A run with no key stays open until its whole event is done.
        """

        def needs_a_run(pending: PendingRecord) -> bool:
            named = pending.message.redo_runs.values()
            return bool(named) and not pending.run.revision and all(run.key is not None for run in named)

        def is_stored(pending: PendingRecord) -> bool:
            run = structs.replace(pending.run, not_before=self._deadline, updated=self._store.clock.now(), revision=1)
            with retry_on_error([pending.message]):
                pending.run = run if self._store.runs.put(run) else pending.run
            return pending.run is run

        new = list(filter(needs_a_run, records))
        unsafe = {one.message for one, stored in zip(new, in_parallel(is_stored, new), strict=True) if not stored}
        for message in unsafe:
            message.returns_after.append(AFTER_ERROR_SECONDS)
        return [pending for pending in records if pending.message not in unsafe]

    def hold(self, pending: PendingRecord) -> None:
        with retry_on_error([pending.message]):
            self._recorder.park(pending.message, pending.run, PAUSED)

    def defer(self, pending_records: Sequence[PendingRecord], failure: DeliveryFailure) -> None:
        """For records that were not tried, all for one reason."""

        def settle(pending: PendingRecord) -> None:
            with retry_on_error([pending.message]):
                self._recorder.settle(pending, failure)

        covered = self._park_large_events(pending_records, failure) if isinstance(failure, Wait) else set()
        in_parallel(self.hold if self._paused else settle, [one for one in pending_records if one not in covered])

    def _park_large_events(self, pending_records: Sequence[PendingRecord], wait: Wait) -> set[PendingRecord]:
        """One run stands for the rest of a large event, as a redo takes up every record that has no run."""
        new: dict[RoutedEvent, list[PendingRecord]] = defaultdict(list)
        for pending in pending_records:
            if pending.run.revision == 0:
                new[pending.routed].append(pending)
        large = {routed: own for routed, own in new.items() if len(own) > _PARKED_ONE_BY_ONE}
        for routed, own in large.items():
            with retry_on_error([routed.message]):
                if not retry_policy.leave_to_queue(routed.message, own[0].run, wait):
                    each = own[0].run.booking
                    booking = (each[0], each[1] * len(own)) if each else None
                    run = structs.replace(self._mapper.remainder(routed), booking=booking)
                    self._recorder.park(routed.message, run, wait)
        return {pending for own in large.values() for pending in own}


def _may_go_back(pending: PendingRecord) -> bool:
    """To an earlier key, when another event is taken back. That cannot wake a run which is not stored yet."""
    return bool(pending.run.verdict and pending.keys and pending.keys.formers and not pending.record.filtered)


def _has_its_key(pending: PendingRecord) -> bool:
    return not (_may_go_back(pending) and pending.keys and not pending.keys.still_holds())
