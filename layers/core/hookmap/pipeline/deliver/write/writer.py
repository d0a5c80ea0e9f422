"""Writes one batch of records, each under its row's lease: claim, find, decide, send, commit."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from msgspec import structs

from hookmap.api.outcome import (
    Delivered,
    DeliveryError,
    Gone,
    Outcome,
    Rejected,
    Retry,
    Unknown,
    Wait,
)
from hookmap.destinations.base import Change, Row
from hookmap.model.problem import Problem
from hookmap.pipeline.bugs import may_pass, problem_or_raise
from hookmap.pipeline.deliver.child_lists.late_lists import without_removals
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import absorbing
from hookmap.pipeline.deliver.order.former_keys import held_by
from hookmap.pipeline.deliver.order.old_entries import completed, kept_apart
from hookmap.pipeline.deliver.order.ordering import at_one_moment
from hookmap.pipeline.deliver.order.relinked import relinked
from hookmap.pipeline.deliver.order.ties import confirming
from hookmap.pipeline.deliver.reading.tie_breaker import TieBreaker
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.throttle.rate_limiter import STORE_BUSY
from hookmap.pipeline.deliver.units import Action, Done, DoneStatus, PendingRecord, Result, in_parallel
from hookmap.pipeline.deliver.write.decide import WriteDecision
from hookmap.pipeline.deliver.write.decide_relink import RelinkDecision
from hookmap.pipeline.deliver.write.decide_take_back import TakeBackDecision
from hookmap.pipeline.deliver.write.entries import entry_of, facts_of, removal_of, settings_of
from hookmap.pipeline.deliver.write.find_rows import find_rows, find_unrecorded_row, rows_by_key
from hookmap.pipeline.deliver.write.former_rows import FormerRows, Handover
from hookmap.pipeline.deliver.write.leases import RowLeases
from hookmap.pipeline.deliver.write.matched_rows import MatchedRows
from hookmap.pipeline.deliver.write.merged_rows import MergedRows
from hookmap.pipeline.deliver.write.unconfirmed_writes import (
    beside_a_known_row,
    still_unconfirmed,
    unconfirmed_write_of,
    with_newcomer,
    with_reserve,
    with_values,
)
from hookmap.pipeline.telemetry import log_error
from hookmap.store.aws.clients import AWS_ERRORS
from hookmap.store.formats import HISTORY_SECONDS
from hookmap.store.rows.ledger import Entry, Lease, RowState
from hookmap.store.runs import Run
from hookmap.store.store import Store


@dataclass(eq=False)
class _Write:
    pending: PendingRecord
    lease: Lease
    decision: WriteDecision
    result: Result | None = None
    state: RowState | None = None
    bug: Problem | None = None
    """An internal error that interrupted the write, which may have landed."""
    formers: dict[str, Lease] = field(default_factory=dict)
    """The ledgers of the records that are merged into this one, as they were closed."""
    handover: Handover | None = None
    without_handover: WriteDecision | None = None
    """For where the destination does not let a row change its key, as a foreign key may not."""


class Writer:
    def __init__(
        self,
        store: Store,
        bound: BoundMapping,
        rows: RowIdentity,
        deadline: float,
        tie_breaker: TieBreaker | None = None,
        replay: Callable[[Run, range], None] | None = None,
    ) -> None:
        """`replay` has the record's other runs played again, if their events have these times."""
        self._replay = replay
        self._tie_breaker = tie_breaker
        self._store = store
        self._bound = bound
        self._rows = rows
        self._settings = settings_of(bound)
        self._leases = RowLeases(store, bound, deadline)
        self._merges = MergedRows(bound, rows, self._leases)
        self._matched_rows = MatchedRows(bound, rows, self._leases, store.clock)
        self._former_rows = FormerRows(store, bound, rows, self._leases)

    def write(self, pending_records: Sequence[PendingRecord]) -> list[Result]:
        """No two records may be for one row."""
        claims = in_parallel(self._claim, pending_records)
        writes = [claim for claim in claims if isinstance(claim, _Write)]
        for write in writes:
            if write.formers:
                self._absorb(write)
            elif write.result is None and self._tie_breaker:
                self._break_tie(write, self._tie_breaker)
        self._take_over(
            [write for write in writes if write.result is None and write.pending.keys and not write.formers]
        )
        for _ in range(2):  # Once more for rows that turn out to have been deleted by hand, or to be held to their key.
            self._find([write for write in writes if write.result is None])
            self._send([write for write in writes if write.result is None])
            for write in writes:
                is_refused = isinstance(write.result, Rejected) and write.result.problem.code == "destination_refused"
                if is_refused and write.handover and write.without_handover:
                    write.handover.keep_row()
                    write.result, write.decision, write.without_handover = None, write.without_handover, None
        return in_parallel(lambda claim: self._commit(claim) if isinstance(claim, _Write) else claim, claims)

    def _claim(self, pending: PendingRecord) -> _Write | Result:
        lease = None
        try:
            formers = self._merges.close_formers(pending)
            if isinstance(formers, Wait):
                return formers
            lease = self._merges.claim_survivor(pending, _entries_of(formers))
            if not isinstance(lease, Lease):
                return lease
            if pending.merge.is_leftover:
                return self._delete_leftover(pending, lease)
            entry = entry_of(pending, self._bound)
            if self._bound.joins_by_match:
                if not isinstance(placed := self._matched_rows.placed(pending, entry, lease), Entry):
                    self._leases.release(lease)
                    return placed
                entry = placed
            if not isinstance(lease := self._former_rows.spare(pending, lease, entry), Lease):
                return lease
            entries = without_removals(lease.state.entries, entry, pending.child.stayed_until)
            entries = completed(self._store, self._bound.mapping, entries, entry)
            if entry.choices and not self._bound.plan.dialect.partial:
                entries = kept_apart(entries, self._bound.mapping, pending.record.key or "")
            state = structs.replace(lease.state, entries=entries)
            is_back = self._bound.joins_by_match and not entry.deletes
            state = held_by(state, [entry.parent, *pending.holder_ids]) if pending.keys or is_back else state
            removal = removal_of(pending, self._bound)
            added = [removal] if removal and not pending.record.deleted else []
            return _Write(pending, lease, self._decision(pending, entry, lease, state, added), formers=formers)
        except AWS_ERRORS:
            return STORE_BUSY
        except Exception as error:
            problem = problem_or_raise(error)
        if isinstance(lease, Lease):
            self._leases.release(lease)
        return Rejected(problem)

    def _break_tie(self, write: _Write, tie_breaker: TieBreaker) -> None:
        """An event that joins a settled tie opens it again, as the source may have been read before it happened."""
        decision = write.decision
        entry, known = decision.entry, decision.state.entries
        tied = [one for one in known if at_one_moment(one, entry)]
        if not tied or any(one.token == entry.token for one in tied):
            return

        def with_last(token: str | None) -> WriteDecision:
            *entries, own = confirming([*known, entry], entry, token)
            return replace(decision, entry=own, state=structs.replace(decision.state, entries=tuple(entries)))

        if not (reopened := with_last(None)).tie_warnings():
            return
        # An item's removal has been settled with its list.
        last = entry if entry.deletes and entry.confirmed else tie_breaker.last_of(write.pending, [*tied, entry])
        if last is None or isinstance(last, Entry):
            write.decision = with_last(last.token) if last else reopened
        else:
            write.result = last

    def _take_over(self, writes: Sequence[_Write]) -> None:
        for write in writes:
            with _failing([write]):
                claimed = self._former_rows.claim(write.pending, write.lease)
                write.handover, write.result = (claimed, None) if isinstance(claimed, Handover) else (None, claimed)
        handovers = {write: write.handover for write in writes if write.handover}
        rows: dict[str, Row] = {}
        with _failing(handovers):
            ledgers = (one.ledgers(write.pending, write.decision.state) for write, one in handovers.items())
            rows = rows_by_key(self._bound, {key: state for own in ledgers for key, state in own.items()})
        for write, handover in handovers.items():
            if write.result is None:
                with _failing([write]):
                    self._start_from(write, handover, rows)

    def _start_from(self, write: _Write, handover: Handover, rows: Mapping[str, Row]) -> None:
        decision = write.decision
        state = self._former_rows.take_over(write.pending, handover, decision.state, rows)
        write.without_handover = decision if handover.taken else None
        inherited = handover.leases[handover.taken].unconfirmed if handover.taken else frozenset()
        # Their events may yet be taken back, which needs to know what they may have written.
        write.lease = replace(write.lease, unconfirmed=write.lease.unconfirmed | with_values(inherited))
        write.decision = replace(
            decision,
            facts=replace(decision.facts, former_key=handover.taken),
            state=state,
            unconfirmed=decision.unconfirmed | inherited,
            added=[*handover.entries, *decision.added],
        )

    def _absorb(self, write: _Write) -> None:
        decision, state, unwritten = write.decision, write.decision.state, tuple[Entry, ...]()
        # The survivor may have a row, and must then not take over a second.
        if decision.unconfirmed and not state.record_id:
            self._find([write])
            if decision.state.record_id:
                state, unwritten = structs.replace(decision.state, entries=()), state.entries
        # A row that is taken over may hold what an unconfirmed write left there.
        inherited = (former.unconfirmed for key, former in write.formers.items() if key not in state.absorbed)
        write.lease = replace(write.lease, unconfirmed=write.lease.unconfirmed.union(*inherited))
        state, added = absorbing(state, {key: former.state for key, former in write.formers.items()})
        write.decision = self._decision(
            write.pending, decision.entry, write.lease, state, [*unwritten, *added, *decision.added]
        )

    def _decision(
        self, pending: PendingRecord, entry: Entry, lease: Lease, state: RowState, added: Sequence[Entry] = ()
    ) -> WriteDecision:
        decide: Callable[..., WriteDecision] = WriteDecision
        if pending.run.relink:
            decide = partial(RelinkDecision, relinked=relinked(state.entries, pending.linked_rows, self._bound))
        elif pending.taking_back:
            decide = partial(TakeBackDecision, may_delete=pending.taking_back == "row")
        return decide(
            facts_of(pending, self._bound),
            self._settings,
            entry,
            state,
            lease.unconfirmed,
            lease.unconfirmed_since,
            added=added,
            claim=lease.owner,
        )

    def _delete_leftover(self, pending: PendingRecord, lease: Lease) -> _Write | Result:
        if not isinstance(survivor := self._merges.retire(pending, lease), RowState):
            return survivor
        entry = entry_of(pending, self._bound)
        decision = self._decision(pending, entry, lease, structs.replace(lease.state, entries=()))
        return _Write(pending, lease, decision, self._merges.keep_typed_cells(pending, lease.state, survivor))

    def _find(self, writes: Sequence[_Write]) -> None:
        try:
            failures = find_rows(self._bound, [write.decision for write in writes])
            for write in writes:
                write.result = failures.get(write.decision)
                if write.result is None:
                    with _failing([write]):
                        find_unrecorded_row(self._bound, self._rows, write.decision)
        except Exception as error:
            if len(writes) == 1 or may_pass(error):
                writes[0].result = Rejected(problem_or_raise(error))
            else:
                for write in writes:
                    self._find([write])

    def _send(self, writes: Sequence[_Write]) -> None:
        changes: dict[_Write, Change] = {}
        for write in writes:
            try:
                verdict = write.decision.decide()
                if isinstance(verdict, Done):
                    write.result, write.state = verdict, write.decision.settled(verdict.record_id, verdict.url)
                else:
                    changes[write] = verdict
            except Exception as error:
                write.result = Rejected(problem_or_raise(error))
        if not changes:
            return
        outcomes: Sequence[Outcome]
        try:
            outcomes = self._bound.adapter.send(self._bound.schema, list(changes.values()))
        except Exception as error:
            # Any of several records may be the cause, and those that keep failing are tried alone.
            if len(changes) == 1 and not may_pass(error):
                next(iter(changes)).bug = problem_or_raise(error)
            else:
                log_error("a write broke off", error, mapping=self._bound.mapping.name)
            outcomes = [Unknown(f"the write broke off ({type(error).__name__})")] * len(changes)
        for (write, change), outcome in zip(changes.items(), outcomes, strict=True):
            if isinstance(outcome, Delivered):
                self._delivered(write, change, outcome)
            elif isinstance(outcome, Gone):
                write.decision.lost()
            else:
                write.result = outcome

    def _delivered(self, write: _Write, change: Change, outcome: Delivered) -> None:
        decision = write.decision
        url = outcome.url or decision.state.url
        action: Action = "deleted" if change.delete else "created" if outcome.created else "updated"
        write.state = decision.settled(None if change.delete else outcome.record_id, url, created=outcome.created)
        if outcome.receipt:
            write.state = structs.replace(write.state, receipt=outcome.receipt)
        status: DoneStatus = "filtered" if write.pending.record.filtered else "delivered"
        written, notes = decision.written_by(change), (*outcome.notes, *decision.warnings())
        write.result = Done(status, action, outcome.record_id, None if change.delete else url, written, notes)

    def _commit(self, write: _Write) -> Result:
        result = write.result or Retry("the row was deleted while it was being written")
        lease, decision, now = write.lease, write.decision, self._store.clock.now()
        unconfirmed = lease.unconfirmed if now - (lease.unconfirmed_since or now) < HISTORY_SECONDS else frozenset()
        closed_until = None
        if write.pending.stands_for_its_event:
            lease = replace(lease, expires=int(now + self._store.history_seconds))
        if isinstance(result, Done):
            result = replace(result, reopens=decision.run_to_reopen)
            unconfirmed = beside_a_known_row(unconfirmed) if decision.knew_its_row else unconfirmed
            unconfirmed = with_reserve(unconfirmed, lease.state.entries)
            unconfirmed = with_newcomer(unconfirmed, decision.entry, lease.state.entries)
            unconfirmed = still_unconfirmed(decision.entry, unconfirmed, wrote=bool(result.action))
        elif isinstance(result, Unknown):
            along, is_new_row = _entries_of(write.formers), not decision.knew_its_row
            unconfirmed |= {unconfirmed_write_of(decision.entry, self._bound.traits, along, is_new_row=is_new_row)}
            closed_until = now + self._bound.traits.settle_seconds
            result = Unknown(result.reason, max(result.after, self._bound.traits.settle_seconds))
        try:
            # Before the ledger is stored, as a retry would no longer see the need.
            if isinstance(result, Done) and self._replay and (times := decision.times_to_replay):
                self._replay(write.pending.run, times)
            if write.handover:
                result = self._hand_over(write, write.handover, result, closed_until)
            self._leases.commit(lease, write.state or lease.state, unconfirmed, closed_until)
        except AWS_ERRORS:
            return STORE_BUSY  # The lease expires, and the next worker checks the row.
        return Rejected(write.bug) if write.bug else result

    def _hand_over(self, write: _Write, handover: Handover, result: Result, closed_until: float | None) -> Result:
        if not isinstance(result, Done) or (handover.taken and not result.action):
            if closed_until is None:
                self._former_rows.release(handover)
            else:
                self._former_rows.release_unanswered(handover, write.decision.entry, closed_until)
            write.state = None if handover.taken else write.state
            return result
        self._former_rows.complete(write.pending, handover)
        notes = (*result.notes, *handover.notes)
        former_id = write.decision.state.record_id
        return replace(
            result,
            notes=notes,
            former_key=handover.taken,
            former_id=former_id,
            joined_keys=handover.deleted,
            kept_keys=handover.kept,
        )


def _entries_of(formers: Mapping[str, Lease]) -> list[Entry]:
    return [entry for former in formers.values() for entry in former.state.entries]


@contextmanager
def _failing(writes: Collection[_Write]) -> Iterator[None]:
    try:
        yield
    except (*AWS_ERRORS, DeliveryError) as error:
        for write in writes:
            write.result = error.failure if isinstance(error, DeliveryError) else STORE_BUSY
