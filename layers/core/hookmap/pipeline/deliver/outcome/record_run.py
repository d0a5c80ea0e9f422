"""Stores a record's run after a try: done, waiting or failed."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import Any

from msgspec import structs

from hookmap.api.outcome import Rejected, Retry, Unknown, Wait
from hookmap.model.problem import Problem, sentence
from hookmap.pipeline.deliver.outcome import retry_policy
from hookmap.pipeline.deliver.outcome.run_values import field_runs, kept_problems
from hookmap.pipeline.deliver.units import Done, Message, PendingRecord, Result
from hookmap.pipeline.telemetry import logger
from hookmap.store.aws.clients import AWS_ERRORS
from hookmap.store.runs import Attempt, Run, needs_pin
from hookmap.store.store import Store

KEPT_ATTEMPTS = 8


def _waiting_for(reason: str) -> Problem:
    return Problem("waiting", sentence(f"The record waits: {reason}"), level="note")


class RunRecorder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._policy = retry_policy.RetryPolicy(float(store.aws.env.get("RETRY_HOURS", 24)) * 3600)
        self.counts: Counter[str] = Counter()

    def settle(
        self, pending: PendingRecord, result: Result, still_unresolved: Callable[[], bool] | None = None
    ) -> None:
        """`still_unresolved` is for a record that went on without a reference, which is to be filled in later."""
        message, record = pending.message, pending.record
        if isinstance(result, Wait) and retry_policy.leave_to_queue(message, pending.run, result):
            return
        written = result.written if isinstance(result, Done) and (result.action or not record.filtered) else None
        run = structs.replace(pending.run, fields=field_runs(record, written))
        if isinstance(result, Done):
            self.finish(message, run, result, record.problems, still_unresolved)
        elif isinstance(result, Rejected):
            self.fail(message, run, [*record.problems, result.problem])
        elif isinstance(result, Wait):
            self.park(message, run, result)
        else:
            self._retry(message, run, result)

    def finish(
        self,
        message: Message,
        run: Run,
        done: Done,
        problems: Iterable[Problem] = (),
        still_unresolved: Callable[[], bool] | None = None,
    ) -> None:
        changes: dict[str, Any] = {"record_id": done.record_id or run.record_id, "url": done.url}
        if done.action:
            changes["action"] = done.action
        elif run.action:  # A replay that had nothing to correct.
            done = Done("delivered" if done.status == "stale" else done.status, notes=done.notes)
        run = structs.replace(self._attempted(run, done.action or done.status), awaiting_since=None, **changes)
        problems, now = [*problems, *done.notes], self._store.clock.now()
        if still_unresolved is None:
            self._save(message, run, wrote=bool(done.action), status=done.status, problems=problems)
            return
        # Stored as waiting, then checked, then closed unless it has been woken. So no crash or race loses the link.
        # Sweep enqueues a run that is still marked as held at once, before it is due, and then leaves it for hours.
        due = now + retry_policy.SHORT_WAIT_SECONDS
        run = structs.replace(run, status="waiting", replay=True, awaiting_since=now, not_before=due, held=False)
        waiting = self._save(message, run, wrote=bool(done.action), problems=problems)
        if waiting and waiting.corrections == run.corrections and still_unresolved():
            self._save(message, waiting, status=done.status, problems=problems, yields=True)

    def fail(self, message: Message, run: Run, problems: Iterable[Problem]) -> None:
        self._save(message, self._attempted(run, "failed"), status="failed", problems=problems)

    def reject(self, pending: PendingRecord, *, awaits: bool = False) -> None:
        """For a record that its mapping failed. If it `awaits` another record, that one's landing wakes it."""
        since = (pending.run.awaiting_since or self._store.clock.now()) if awaits else None
        run = structs.replace(pending.run, fields=field_runs(pending.record, None), awaiting_since=since)
        self.fail(pending.message, run, pending.record.problems)

    def park(self, message: Message, run: Run, wait: Wait) -> None:
        self._save_scheduled(message, self._policy.after_wait(run, wait, self._store.clock.now()), wait.reason)

    def await_parent(self, pending: PendingRecord, keys: Iterable[str]) -> None:
        run = self._policy.after_missing_reference(pending.run, self._store.clock.now())
        if run.status == "failed":
            self.reject(pending, awaits=True)
            return
        notes = [_waiting_for(f"the record {key} that it refers to has not arrived yet") for key in keys]
        self._save(pending.message, run, problems=notes, fields=field_runs(pending.record, None))

    def _retry(self, message: Message, run: Run, failure: Retry | Unknown) -> None:
        now = self._store.clock.now()
        run = self._policy.after_failure(run, failure, now)
        if run.status == "failed":
            self._save_scheduled(message, run, failure.reason)
        else:
            self._save_scheduled(message, self._attempted(run, failure.reason), failure.reason)
            retry_policy.wait_on_queue(message, run.not_before - now)

    def _save_scheduled(self, message: Message, run: Run, reason: str) -> None:
        if run.status == "waiting":
            self._save(message, run, problems=[_waiting_for(reason)])
            return
        text = sentence(f"hookmap gave up after {run.failed_attempts} attempts: {reason}")
        self.fail(message, run, [Problem("retries_exhausted", text, "replay it once the destination works again")])

    def _attempted(self, run: Run, outcome: str) -> Run:
        return with_attempt(run, outcome, self._store.clock.now())

    def _save(
        self,
        message: Message,
        run: Run,
        *,
        problems: Iterable[Problem],
        wrote: bool = False,
        yields: bool = False,
        **changes: Any,
    ) -> Run | None:
        run = structs.replace(
            run, problems=kept_problems(problems), updated=round(self._store.clock.now(), 3), **changes
        )
        run = run if run.status == "waiting" else retry_policy.unscheduled(run)
        return self._put(message, run, wrote=wrote, yields=yields)

    def _put(self, message: Message, run: Run, *, wrote: bool, yields: bool) -> Run | None:
        """None if a concurrent change to the run wins. With `yields`, any does."""
        store = self._store
        self._keep_arrival(message, pin=needs_pin(run, store.clock.now()))
        revision = run.revision
        while True:
            run = structs.replace(run, revision=revision + 1)
            if run.status == "failed":
                store.failures.announce(run)
            if store.runs.put(run):
                break
            other = store.runs.get(run.id)
            if run.status == "failed" or (other and other.status == "failed"):
                store.failures.request_pruning()
            if other and (yields or not _supersedes(run, other, wrote)):
                return None
            revision = other.revision if other else 0
            run = _with_wake(run, other) if other and other.status == "waiting" else run
        self.counts[run.status] += 1
        codes = [problem.code for problem in run.problems if problem.level != "note"]
        logger.info(
            run.status, event_id=run.event_id[:200], run=run.id, mapping=run.mapping or None, codes=codes or None
        )
        return run

    def keep_arrivals(self, messages: Iterable[Message]) -> None:
        """Stores the events of a burst in a few calls. Only at its first receive is an event sure to have no pin."""
        first = {one: one.arrival for one in messages if one.arrival and one.received.receives == 1 and not one.suspect}
        if len(first) < 2:
            return
        with ExitStack() as locks, suppress(*AWS_ERRORS):  # Then each is stored with its run.
            for message in sorted(first, key=lambda one: one.received.id):
                locks.enter_context(message.lock)
            new = (arrival for message, arrival in first.items() if not message.stored)
            kept = self._store.arrivals.keep_new(new, self._store.clock.now())
            for message, arrival in first.items():
                message.stored |= arrival.id in kept

    def _keep_arrival(self, message: Message, *, pin: bool) -> None:
        arrivals, now = self._store.arrivals, self._store.clock.now()
        if message.arrival is None:
            return
        with message.lock:
            if not message.stored:
                arrivals.keep(message.arrival, now)
                message.stored = True
            if pin and not message.pinned:
                message.pinned = arrivals.pin(message.arrival.id, now)


def _with_wake(run: Run, waiting: Run) -> Run:
    """The stored run may have been woken after this try read what it wrote."""
    is_outdated = waiting.corrections > run.corrections and run.status != "failed"
    run = structs.replace(run, corrections=waiting.corrections)
    if run.status == "waiting" or not (waiting.replay or is_outdated):
        return run
    is_correction = waiting.is_correction or not waiting.replay
    return structs.replace(
        run, status="waiting", replay=True, not_before=waiting.not_before, is_correction=is_correction
    )


def _supersedes(run: Run, other: Run, wrote: bool) -> bool:
    """Whether `run` wins over a concurrent change by another worker or a person."""
    if wrote:
        return True
    if other.status == "waiting":
        return run.status != "waiting"
    return other.status == "failed" and run.status in ("delivered", "stale")


def with_attempt(run: Run, outcome: str, now: float) -> Run:
    attempt = Attempt(round(now, 3), run.version, outcome[:300])
    return structs.replace(run, attempts=(*run.attempts, attempt)[-KEPT_ATTEMPTS:])
