"""When a run is tried again, and when hookmap gives up. Nothing here is stored: `record_run` does that.

| After                  | The next try is                        | Counts towards RETRY_HOURS |
| a `Retry` or `Unknown` | backed off, up to an hour              | yes, and as an attempt     |
| a row or outage `Wait` | backed off, up to an hour              | yes                        |
| a rate limit's `Wait`  | backed off, up to five minutes         | no                         |
| a backlog's `Wait`     | at the time that it booked             | no                         |
| a pause                | on `resume`                            | no, and the count restarts |
| a missing reference    | when that lands, for up to 15 minutes  | no                         |
"""

import random

from msgspec import structs

from hookmap.api.outcome import Retry, Unknown, Wait
from hookmap.pipeline.deliver.units import Message
from hookmap.store.runs import Run

RECEIVES_FOR_WAITING = 3
"""Of the queue's six. The rest are kept for crashes."""
SHORT_WAIT_SECONDS = 60
"""Up to here a wait uses the message's visibility. Sweep, which runs once a minute, ends the longer ones."""
LONGEST_HIDDEN_SECONDS = 11 * 3600
"""SQS allows twelve hours."""
LONGEST_BACKOFF_SECONDS = 3600
LONGEST_WAIT_SECONDS = 300
PARENT_SECONDS = 900


def wait_on_queue(message: Message, seconds: float, *, jitter: float = 0.2) -> bool:
    """Has the message come back after a short wait. False if it cannot."""
    if message.suspect or message.received.receives > RECEIVES_FOR_WAITING or seconds > SHORT_WAIT_SECONDS:
        return False
    message.returns_after.append(seconds * random.uniform(1, 1 + jitter))
    return True


def leave_to_queue(message: Message, run: Run, wait: Wait) -> bool:
    """Whether the message's return will end this wait, so that nothing has to be stored."""
    if wait.kind == "outage" and run.revision:
        return False
    if wait.kind == "backlog_again":
        message.returns_after.append(min(wait.seconds, LONGEST_HIDDEN_SECONDS))
        return True
    return wait_on_queue(message, wait.seconds, jitter=0 if wait.kind == "backlog" else 0.2)


class RetryPolicy:
    """Each method gives the run with its next try scheduled, or with the status `failed` once time is up."""

    def __init__(self, retry_seconds: float) -> None:
        self._retry_seconds = retry_seconds

    def after_wait(self, run: Run, wait: Wait, now: float) -> Run:
        if wait.kind == "paused":
            parked = _parked(run, wait.seconds, now)
            return structs.replace(
                parked, waits=run.waits + 1, held=True, waiting_since=None, trouble_since=None, excused_since=None
            )
        troubled = wait.kind in ("outage", "row")
        run = _in_trouble(run, now) if troubled else _excused(run, now)
        if troubled and self._time_left(run, now) <= 0:
            return structs.replace(run, status="failed")
        booked = wait.kind in ("backlog", "backlog_again")
        longest = min(LONGEST_BACKOFF_SECONDS, self._time_left(run, now)) if troubled else LONGEST_WAIT_SECONDS
        seconds = wait.seconds if booked else max(wait.seconds, _backoff(run.waits, longest))
        return structs.replace(_parked(run, seconds, now), waits=run.waits + 1, in_line=booked)

    def after_failure(self, run: Run, failure: Retry | Unknown, now: float) -> Run:
        run = structs.replace(_in_trouble(run, now), failed_attempts=run.failed_attempts + 1)
        if (left := self._time_left(run, now)) <= 0:
            return structs.replace(run, status="failed")
        return _parked(run, max(failure.after, min(left, _backoff(run.failed_attempts, LONGEST_BACKOFF_SECONDS))), now)

    def after_missing_reference(self, run: Run, now: float) -> Run:
        run = structs.replace(_excused(run, now), awaiting_since=run.awaiting_since or now)
        left = (run.awaiting_since or now) + PARENT_SECONDS - now
        return _parked(run, left, now) if left > 1 else structs.replace(run, status="failed")

    def _time_left(self, run: Run, now: float) -> float:
        return (run.trouble_since or 0) + self._retry_seconds - now


def unscheduled(run: Run) -> Run:
    """With no wait under way. How long it has been failing, and the reference that it awaits, are kept."""
    return structs.replace(
        run,
        not_before=0,
        waiting_since=None,
        held=False,
        in_line=False,
        booking=None,
        waits=0,
        replay=False,
        replay_version=None,
        is_correction=False,
    )


def due_for_replay(run: Run, now: float, *, original: bool = False, newest_lookups: bool = False) -> Run:
    """Due at once, with all of the time for retries ahead of it."""
    run = structs.replace(
        unscheduled(run), failed_attempts=0, trouble_since=None, excused_since=None, awaiting_since=None
    )
    version = (run.first_version or None) if original else None
    run = structs.replace(_parked(run, 0, now), replay=True, replay_version=version)
    return structs.replace(run, lookups_renewed=now if newest_lookups else run.lookups_renewed)


def _excused(run: Run, now: float) -> Run:
    return structs.replace(run, excused_since=run.excused_since or now) if run.trouble_since else run


def _in_trouble(run: Run, now: float) -> Run:
    since = run.trouble_since + now - (run.excused_since or now) if run.trouble_since else now
    return structs.replace(run, trouble_since=since, excused_since=None)


def _parked(run: Run, seconds: float, now: float) -> Run:
    since = run.waiting_since or now
    return structs.replace(
        run, status="waiting", not_before=now + seconds, waiting_since=since, held=False, in_line=False
    )


def _backoff(tries: int, longest: float) -> float:
    return min(longest, 2.0 ** min(tries + 1, 20)) * random.uniform(0.5, 1)
