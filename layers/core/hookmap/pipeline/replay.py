"""ReplayFunction: put runs back on the queue, give them up, or undo that. It writes to no destination itself."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from itertools import islice
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from hookmap.model.problem import Problem, ProblemError, errors
from hookmap.pipeline.deliver.outcome.record_run import with_attempt
from hookmap.pipeline.deliver.outcome.retry_policy import due_for_replay, unscheduled
from hookmap.pipeline.deliver.units import in_parallel
from hookmap.pipeline.requeue import enqueue
from hookmap.project.vocabulary import vocabulary
from hookmap.store.runs import Run, Summary
from hookmap.store.store import Store

ASK_VOCABULARY = {"action": "vocabulary"}
"""How `push` learns what the deployed code understands. Release 0.1.0 answers it with a problem."""
_PAGE = 200
_SWEPT_AFTER_SECONDS = 900


class Selection(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """Runs by id, or else the failures that fit all that is given."""

    runs: tuple[str, ...] = ()
    mapping: str | None = None
    code: str | None = None
    since: datetime | None = None
    all: bool = False

    def require_any(self) -> None:
        if not (self.runs or self.all or self.mapping or self.code or self.since):
            raise ProblemError("bad_usage", "No runs were named.", fix="give ids, --mapping, --code, --since or --all")


class ReplayRequest(Selection, frozen=True, kw_only=True, rename={"newest_lookups": "newestLookups"}):
    action: Literal["replay", "discard", "restore", "tidy"] = "replay"
    """`restore` undoes a discard, and takes `runs`."""
    original: bool = False
    """With the version that first ran, not the live one."""
    newest_lookups: bool = False
    tidy: bool = True
    """Off for all but the last of several requests, as pruning reads the whole failures queue."""


class Report(Struct):
    done: list[str] = []
    skipped: dict[str, str] = {}
    """Why, by run id."""
    finished: bool = True
    """False where time ran out. The same request carries on."""


def mapping_id_of(store: Store, name: str) -> str:
    known = store.catalog().everything()
    if name not in known:
        fix = f"use one of: {', '.join(sorted(known))}" if known else "push it first"
        raise ProblemError("no_such_mapping", f"The stack has no mapping {name}.", fix=fix)
    return known[name].id


def failures_of(store: Store, selection: Selection) -> Iterator[Summary]:
    mapping_id = mapping_id_of(store, selection.mapping) if selection.mapping else None
    since = selection.since.timestamp() if selection.since else 0
    for run in store.runs.failed():
        if mapping_id in (None, run.mapping_id) and selection.code in (None, *run.codes) and run.updated >= since:
            yield run


def selected(store: Store, selection: Selection) -> list[str]:
    if selection.runs:
        return list(dict.fromkeys(selection.runs))
    selection.require_any()
    return [run.id for run in failures_of(store, selection)]


def handle(store: Store, event: Any, seconds_left: float) -> Any:
    if event == ASK_VOCABULARY:
        return {"vocabulary": vocabulary()}
    try:
        return msgspec.to_builtins(replay(store, msgspec.convert(event, ReplayRequest), seconds_left))
    except msgspec.ValidationError as error:
        fix = "give runs, or mapping, code, since or all"
        return {"problem": Problem("bad_usage", f"The request cannot be read: {error}.", fix).to_json()}
    except ProblemError as error:
        return {"problem": error.problem.to_json()}


def replay(store: Store, request: ReplayRequest, seconds_left: float) -> Report:
    ends = time.monotonic() + seconds_left * 0.8
    ids = iter([] if request.action == "tidy" else selected(store, request))
    report = Report()
    while page := list(islice(ids, _PAGE)):
        if time.monotonic() > ends:
            report.finished = False
            break
        _move(store, request, page, report)
    if request.tidy:
        store.failures.prune(lambda: time.monotonic() < ends)
    return report


def _move(store: Store, request: ReplayRequest, ids: Iterable[str], report: Report) -> None:
    now, runs = store.clock.now(), store.runs.get_many(ids)
    pin = cache(lambda arrival_id: store.arrivals.pin(arrival_id, now))

    def move(run: Run | None) -> Run | str:
        if run is None or run.status == "replaced":
            return "there is no such run"
        if request.action == "discard":
            if run.status not in ("failed", "waiting"):
                return f"it is {run.status}"
            moved = structs.replace(with_attempt(run, "discarded", now), status="discarded")
        elif request.action == "restore" and run.status != "discarded":
            return f"it is {run.status}, not discarded"
        elif run.is_erased:
            return "it has been erased"
        elif not request.runs and run.status != "failed":  # The index that chose it lags.
            return f"it is {run.status}"
        elif not (run.relink or pin(run.arrival_id)):
            return "its event is no longer stored"
        elif request.action == "restore":
            moved = _restored(run, now)
        else:
            moved = due_for_replay(run, now, original=request.original, newest_lookups=request.newest_lookups)
        moved = structs.replace(moved, updated=round(now, 3), revision=run.revision + 1)
        if moved.status == "failed":
            store.failures.announce(moved)
        # Marked before it is enqueued, so that Sweep takes it up if this function goes no further.
        return moved if store.runs.put(moved, due=now + _SWEPT_AFTER_SECONDS) else "it changed meanwhile"

    try:
        moves = dict(zip(ids, in_parallel(move, map(runs.get, ids)), strict=True))
    finally:
        store.failures.request_pruning()
    if request.action == "discard":
        _give_back_times(store, [run for run in moves.values() if isinstance(run, Run)], now)
    enqueue(store, [run for run in moves.values() if isinstance(run, Run) and run.status == "waiting"])
    report.done += [run_id for run_id, run in moves.items() if isinstance(run, Run)]
    report.skipped |= {run_id: why for run_id, why in moves.items() if isinstance(why, str)}


def _give_back_times(store: Store, discarded: Iterable[Run], now: float) -> None:
    """Or the next burst would wait behind a backlog that is gone."""
    booked: dict[str, float] = defaultdict(float)
    for run in discarded:
        if run.booking and run.in_line and run.not_before > now:
            booked[run.booking[0]] += run.booking[1]
    for line, seconds in booked.items():
        store.rate_limits.give_back(line, seconds)


def _restored(run: Run, now: float) -> Run:
    """A failure is open again. A run that was discarded while it waited carries on."""
    run = with_attempt(run, "restored", now)
    if errors(run.problems):
        return structs.replace(unscheduled(run), status="failed")
    return due_for_replay(run, now)
