"""Reading runs. Every listing is a query on a key or an index."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain, groupby, islice
from typing import Any

from hookmap.model.problem import ProblemError
from hookmap.model.values import format_instant
from hookmap.pipeline.replay import mapping_id_of
from hookmap.store.runs import NO_MAPPING, Run, Summary, summary_of
from hookmap_tools.operations.authoring.profile import FAR_FUTURE
from hookmap_tools.operations.stack import Stack

STATUSES = ("delivered", "filtered", "stale", "unmatched", "failed", "waiting", "discarded")
_INDEX_LAG_SECONDS = 15


@dataclass(frozen=True, slots=True)
class RunFilter:
    mapping: str | None = None
    status: str | None = None
    key: str | None = None
    code: str | None = None
    since: float = 0
    until: float = FAR_FUTURE


@dataclass(frozen=True, slots=True)
class Page:
    runs: list[Summary]
    next: str | None
    """The cursor of the page after this one."""


def instant(seconds: float) -> str:
    return format_instant(datetime.fromtimestamp(seconds, UTC))


def mapping_names(stack: Stack) -> dict[str, str]:
    """By id, as they are called today."""
    return {listing.id: name for name, listing in stack.store.catalog().everything().items()}


def find_runs(stack: Stack, wanted: RunFilter) -> Iterator[Summary]:
    """Newest first, by the time of their last change."""
    if wanted.status not in (None, *STATUSES):
        raise ProblemError("bad_usage", f"{wanted.status} is no status.", fix=f"use one of: {', '.join(STATUSES)}")
    runs = stack.store.runs
    ids = [mapping_id_of(stack.store, wanted.mapping)] if wanted.mapping else [*mapping_names(stack), NO_MAPPING]
    found: Iterable[Summary]
    if wanted.key is not None:
        found = _sorted(
            summary_of(run) for one in ids for run in runs.of_key(one, wanted.key) if run.status in STATUSES
        )
    elif wanted.status == "failed":
        found = _sorted(runs.failed())
    elif wanted.status == "waiting":
        found = _sorted(chain(runs.waiting(), *map(runs.held, runs.that_may_hold(ids))))
    else:
        by_time = groupby(runs.newest_first(ids, wanted.since, wanted.until), key=lambda run: run.updated)
        found = (run for _, same_time in by_time for run in _sorted(same_time))
    return (
        run
        for run in found
        if run.mapping_id in ids
        and wanted.status in (None, run.status)
        and wanted.code in (None, *run.codes)
        and wanted.since <= run.updated <= wanted.until
    )


def _sorted(runs: Iterable[Summary]) -> list[Summary]:
    return sorted(runs, key=lambda run: (run.updated, run.id), reverse=True)


def page_of(stack: Stack, wanted: RunFilter, limit: int = 50, cursor: str | None = None) -> Page:
    millis, _, last_id = (cursor or f"{FAR_FUTURE * 1000}-").partition("-")
    if not millis.isdecimal() or len(millis) > 15:
        raise ProblemError("bad_usage", "That is no cursor.", fix="use the one that the page before printed")
    last = int(millis) / 1000, last_id
    narrowed = replace(wanted, until=min(wanted.until, last[0]))
    runs = list(islice((run for run in find_runs(stack, narrowed) if (run.updated, run.id) < last), limit + 1))
    more = f"{round(runs[limit - 1].updated * 1000)}-{runs[limit - 1].id}" if len(runs) > limit else None
    return Page(runs[:limit], more)


class Follower:
    """Gives each change to a run once. It looks back a little, as the index lags behind the table."""

    def __init__(self, stack: Stack, wanted: RunFilter) -> None:
        self._stack = stack
        self._wanted = wanted
        self._since = stack.store.clock.now()
        self._seen: set[tuple[str, int]] = set()
        self.poll()

    def poll(self) -> list[Summary]:
        """Oldest first."""
        now = self._stack.store.clock.now()
        lately = replace(self._wanted, since=max(self._wanted.since, self._since - _INDEX_LAG_SECONDS))
        runs = list(find_runs(self._stack, lately))
        new = [run for run in reversed(runs) if (run.id, run.revision) not in self._seen]
        self._seen, self._since = {(run.id, run.revision) for run in runs}, now
        return new


def outcomes_over_time(
    stack: Stack, wanted: RunFilter, step: float, most: int = 50_000, only: Callable[[Summary], bool] | None = None
) -> tuple[list[Counter[str]], bool]:
    """Counts by status for each `step` seconds from `since` to `until`, and whether every run was counted."""
    buckets = [Counter[str]() for _ in range(int((wanted.until - wanted.since) // step) + 1)]
    runs = find_runs(stack, wanted)
    for run in filter(only, islice(runs, most)):
        buckets[int((run.updated - wanted.since) // step)][run.status] += 1
    return buckets, next(runs, None) is None


def get_run(stack: Stack, run_id: str) -> Run:
    run = stack.store.runs.get(run_id[:100])
    if run is None:
        raise ProblemError(
            "no_such_run", f"There is no run {run_id[:100]}.", fix="see `hookmap runs`; history lasts 30 days"
        )
    return run


def whole_runs(stack: Stack, summaries: list[Summary]) -> Iterator[Run]:
    """In the same order, with only a few in memory."""
    for start in range(0, len(summaries), 100):
        ids = [summary.id for summary in summaries[start : start + 100]]
        runs = stack.store.runs.get_many(ids)
        yield from (runs[run_id] for run_id in ids if run_id in runs)


def body_of(stack: Stack, run: Run) -> bytes:
    if run.relink:
        raise ProblemError("bad_usage", "A relink has no event.", fix="choose another run of that record")
    if (arrival := stack.store.arrivals.get(run.arrival_id)) is None:
        message = "The event has been erased." if run.is_erased else "The event is no longer stored."
        raise ProblemError("event_expired", message, fix="choose another run")
    return arrival.with_body(stack.store.bucket)


def summary_json(run: Summary, names: dict[str, str]) -> dict[str, Any]:
    return {
        "id": run.id,
        "time": instant(run.updated),
        "status": run.status,
        "mapping": names.get(run.mapping_id),
        "version": run.version or None,
        "key": run.key,
        "event_type": run.event_type,
        "codes": run.codes,
    }


def run_json(run: Run, names: dict[str, str]) -> dict[str, Any]:
    return {
        **summary_json(summary_of(run), names),
        "connection": run.connection,
        "arrival_id": run.arrival_id,
        "event_id": run.event_id,
        "event_time": run.event_time or None,
        "received": instant(run.started),
        "action": run.action,
        "record_id": run.record_id,
        "url": run.url,
        "next_try": instant(run.not_before) if run.status == "waiting" and not run.held else None,
        "fields": [
            {"name": one.name, "path": one.path, "raw": one.raw, "value": one.value, "state": one.state}
            for one in run.fields
        ],
        "problems": [problem.to_json() for problem in run.problems],
        "attempts": [
            {"time": instant(one.time), "version": one.version or None, "outcome": one.outcome} for one in run.attempts
        ],
    }
