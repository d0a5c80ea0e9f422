"""Holds a record's new verdict against its run's earlier one, before it is written or skipped."""

from collections.abc import Collection, Sequence

from msgspec import structs

from hookmap.api.outcome import Wait
from hookmap.pipeline.deliver.batch import Batch, failing_records
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.map_records import RecordMapper
from hookmap.pipeline.deliver.references.rekeyed import has_another_view, view_for
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.rows_left import RowsLeft
from hookmap.pipeline.deliver.settle import Settler
from hookmap.pipeline.deliver.units import Done, DoneStatus, PendingRecord, in_parallel
from hookmap.pipeline.deliver.verdicts.doubts import Doubts
from hookmap.pipeline.deliver.verdicts.filter_rule import FilterRule
from hookmap.pipeline.deliver.verdicts.row_history import RowHistory
from hookmap.pipeline.deliver.write.skip import not_taken_back
from hookmap.store.runs import Run, Verdict

_AS_IT_WAS = Wait(0, "its filters are to be tested as of its event's time")
_AS_IT_ARRIVED = Wait(0, "a repeat of its event must not change what its lookups read")
_CANNOT = not_taken_back("a message or a request cannot be undone")


class Review:
    def __init__(self, batch: Batch, bound: BoundMapping, mapper: RecordMapper, settler: Settler) -> None:
        self._batch = batch
        self._store = batch.store
        self._bound = bound
        self._settler = settler
        self._rows = RowIdentity(batch.store, bound)
        self._rule = FilterRule(batch.store, bound.mapping, batch.mappings)
        self._doubts = Doubts(batch.store, bound, batch.mappings, mapper, self._rule)
        self._keeps = bound.mapping.model.on_filtered == "keep"

    def of(self, records: list[PendingRecord]) -> list[PendingRecord]:
        """Gives those that go on, some of them to be taken back."""
        records = [pending for pending in records if not self._waits_for_its_own_turn(pending)]
        bound, is_final = self._bound, self._bound.traits.is_final
        carries = bound.mapping.model.filters and bound.plan.carries_members and not is_final
        if (self._rule.references or carries) and (self._keeps or is_final):
            reviewed = records
        else:  # The filters that held a post back may have been taken out since.
            reviewed = [one for one in records if is_final and (one.run.verdict or _was_held_and_woken(one.run))]
        if not reviewed:
            return records
        goes_on = dict(zip(reviewed, in_parallel(self._goes_on, reviewed), strict=True))
        return self._within_history([pending for pending in records if goes_on.get(pending, True)])

    def _waits_for_its_own_turn(self, pending: PendingRecord) -> bool:
        if waits := has_another_view(pending):
            with failing_records(self._batch, [pending]):
                self._batch.recorder.park(pending.message, pending.run, _AS_IT_ARRIVED)
        return waits

    def _goes_on(self, pending: PendingRecord) -> bool:
        run, record = pending.run, pending.record
        with failing_records(self._batch, [pending]):
            if run.relink:
                return True
            is_late = run.is_correction or _was_held_and_woken(run)
            if self._bound.traits.is_final and is_late and self._sends_nothing(pending):
                return False
            is_held_back = record.filtered and record.key is not None and not (record.failed or run.departure)
            if is_held_back and self._keeps and not pending.updates and self._was_written(pending):
                return run.is_asked_for or self._overturn(pending)
            pending.run = structs.replace(run, verdict=self._verdict_on(pending))
            return True
        return False

    def _verdict_on(self, pending: PendingRecord) -> Verdict | None:
        """One that counts keeps the rule that it was written under. With none, it is never taken back."""
        run, record = pending.run, pending.record
        if run.verdict is None:
            return None if run.action else self._rule.verdict
        if run.verdict.state == "counts" or (record.filtered and not run.is_asked_for):
            return run.verdict
        # A replay that reads the newest data may be meant to let through what was rightly held back.
        reads_newer = run.is_asked_for and view_for(pending.routed, run.mapping_id).takes_newer
        is_let_through = reads_newer and _status_before(run) == "filtered" and not record.filtered
        return None if is_let_through and record.looked_up and not self._bound.traits.is_final else self._rule.verdict

    def _sends_nothing(self, pending: PendingRecord) -> bool:
        """Settles the correction of a post, unless that has yet to go, and the same filters let it at its time."""
        run, record = pending.run, pending.record
        has_passed = run.verdict and run.verdict.state == "counts"
        if run.action or has_passed or not self._rule.gave(run.verdict):
            status = _status_before(run) if has_passed or record.deleted or not run.verdict else "filtered"
            notes = (_CANNOT,) if has_passed and run.action and record.filtered else ()
            said = [one for one in run.problems if one.code not in ("waiting", _CANNOT.code)]
            self._batch.recorder.finish(
                pending.message, run, Done(status, None, run.record_id, run.url, notes=notes), said
            )
            return True
        if self._waits_to_read_as_it_was(pending):
            return True
        if is_in_doubt := not (record.filtered or self._doubts.has_passed(pending)):
            pending.record = structs.replace(record, fields={}, problems=[], failed=False, filtered=True)
        # Unless it is kept, a filtered record would act on another event's post.
        if is_settled := is_in_doubt or (record.filtered and not self._keeps):
            self._settler.finish(pending, Done("filtered"), self._bound)
        return is_settled

    def _waits_to_read_as_it_was(self, pending: PendingRecord) -> bool:
        if waits := not view_for(pending.routed, pending.run.mapping_id).is_as_it_was:
            run = structs.replace(pending.run, replay=True, is_correction=True)
            self._batch.recorder.park(pending.message, run, _AS_IT_WAS)
        return waits

    def _was_written(self, pending: PendingRecord) -> bool:
        """The run alone does not show a write that went unanswered, or that a crash followed."""
        run, message = pending.run, pending.message
        if not (run.revision or message.has_come_back):
            return False
        RowsLeft(self._store, self._bound, self._batch.mappings, pending.routed).lead_to_its_row(pending)
        key, state = pending.record.key or "", self._rows.state_of(pending.newest_key)
        matched = self._bound.joins_by_match and self._rows.matched_row(key)
        rows = [matched] if matched else map(self._rows.row_of, pending.own_keys)
        unconfirmed = (write for row in rows for write in self._rows.peek(row).unconfirmed)
        tokens = {*state.posted, *(one.token for one in state.entries), *(one.token for one in unconfirmed)}
        has_counted = run.verdict and run.verdict.state != "unwritten" and not self._bound.traits.own_rows
        return bool(run.id in tokens or run.action or has_counted)

    def _overturn(self, pending: PendingRecord) -> bool:
        if self._bound.traits.own_rows:
            pending.record.problems.append(_CANNOT)
            return True
        if not pending.run.revision and self._rule.is_older_than(pending.run.started):
            pending.run = structs.replace(pending.run, verdict=self._rule.verdict)
        run = pending.run
        if run.verdict and self._waits_to_read_as_it_was(pending):
            return False
        if not (doubt := self._doubts.about_failing(pending)):
            pending.taking_back = "row"
        elif not (run.verdict and run.verdict.state == "taken_back"):
            pending.record.problems.append(not_taken_back(doubt))
        return True

    def _within_history(self, records: Sequence[PendingRecord]) -> list[PendingRecord]:
        taken_back, ready = {pending.run.id for pending in records if pending.taking_back}, []
        for pending in records:
            with failing_records(self._batch, [pending]):
                if pending.taking_back:
                    self._limit(pending, taken_back)
                ready.append(pending)
        self._settler.being_taken_back = {pending.run.id for pending in ready if pending.taking_back}
        return ready

    def _limit(self, pending: PendingRecord, taken_back: Collection[str]) -> None:
        history = RowHistory(self._store, self._rows, pending)
        if history.may_lose_values(taken_back, self._bound.schema.bindings):
            pending.taking_back = None
            pending.record.problems.append(not_taken_back("the values that it replaced have left history"))
        elif history.holds_the_row(taken_back):
            pending.taking_back = "cells"


def _was_held_and_woken(run: Run) -> bool:
    """By the arrival of a record that it had found missing."""
    return bool(run.awaiting_since) and not run.action and _status_before(run) == "filtered"


def _status_before(run: Run) -> DoneStatus:
    outcome = run.attempts[-1].outcome if run.attempts else ""
    return "stale" if outcome == "stale" else "filtered" if outcome == "filtered" else "delivered"
