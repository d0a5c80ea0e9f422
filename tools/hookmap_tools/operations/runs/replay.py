"""Replaying and discarding, in pieces small enough to show progress and to be interrupted."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from hookmap.model.problem import ProblemError
from hookmap.pipeline.replay import ReplayRequest, Report, Selection, selected
from hookmap.store.runs import NO_MAPPING, Run
from hookmap_tools.operations.runs.history import RunFilter, find_runs
from hookmap_tools.operations.stack import Stack

_PIECE = 200
_STALL_SECONDS = 45
_LONGEST_INVOCATION_SECONDS = 900
_PRUNE_FAILURES = ReplayRequest(action="tidy")


def chosen(stack: Stack, selection: Selection, status: str = "failed") -> list[str]:
    """The ids of the selected runs that have this status, oldest first."""
    if selection.runs and (selection.mapping or selection.code or selection.since or selection.all):
        raise ProblemError("bad_usage", "Runs are chosen by id or by filter, not both.", fix="leave one of them out")
    if selection.runs or status == "failed":
        return selected(stack.store, selection)
    if status == "unmatched" and selection.mapping:
        message = "An unmatched event belongs to no mapping yet."
        raise ProblemError("bad_usage", message, fix="leave out --mapping: each event goes to those that now listen")
    since = selection.since.timestamp() if selection.since else 0
    return [run.id for run in find_runs(stack, RunFilter(selection.mapping, status, None, selection.code, since))][::-1]


def move(
    stack: Stack,
    run_ids: Sequence[str],
    action: Literal["replay", "discard", "restore"] = "replay",
    *,
    original: bool = False,
    newest_lookups: bool = False,
    progress: Callable[[int], None] = lambda count: None,
) -> Report:
    """A run that has been asked for is no longer failed, so choosing the failures again finds only the rest."""
    total = Report()
    for start in range(0, len(run_ids), _PIECE):
        piece = tuple(run_ids[start : start + _PIECE])
        if action == "replay":
            stack.await_room()
        request = ReplayRequest(action=action, runs=piece, original=original, newest_lookups=newest_lookups, tidy=False)
        # In a thread, Ctrl-C lets the piece finish. Runs that are marked but not yet queued would wait for Sweep.
        with ThreadPoolExecutor(1) as aside:
            report = aside.submit(stack.ask_replay, request).result()
        total.done += report.done
        total.skipped |= report.skipped
        progress(len(piece))
    if total.done:
        stack.ask_replay(_PRUNE_FAILURES)
    return total


def outcomes(stack: Stack, run_ids: Sequence[str]) -> Iterator[Counter[str]]:
    """Counts by status, again and again, until none waits or nothing has moved for a while.

    `held` wait for `resume`, and `rerouted` have given way to other runs, as when a key has changed.
    """
    clock, settled = stack.store.clock, Counter[str]()
    waiting, moved_at = list(run_ids), clock.now()
    while True:
        runs = list(stack.store.runs.get_many(waiting).values())
        settled.update(outcome for run in runs if (outcome := outcome_of(run)) != "waiting")
        still = [run for run in runs if outcome_of(run) == "waiting"]
        moved_at = clock.now() if len(still) < len(waiting) else moved_at
        waiting = [run.id for run in still]
        yield settled + Counter(waiting=len(waiting))
        if all(run.not_before > clock.now() + _STALL_SECONDS for run in still):
            return
        if clock.now() - moved_at > _STALL_SECONDS:
            return
        clock.sleep(min(5, 0.3 + len(waiting) / 500))


def outcome_of(run: Run) -> str:
    if run.status == "waiting" and run.held:
        return "held"
    return "rerouted" if run.status == "replaced" else run.status


def successors(stack: Stack, runs: Iterable[Run]) -> list[Run]:
    """The runs that stand for the rerouted ones among these: those that a later version made of the same event."""
    rerouted = {(run.arrival_id, run.mapping_id): run for run in runs if run.status == "replaced"}
    if not rerouted:
        return []
    since = min(run.updated for run in rerouted.values()) - _LONGEST_INVOCATION_SECONDS
    arrivals = {arrival_id for arrival_id, _ in rerouted}
    found = (run.id for run in find_runs(stack, RunFilter(since=since)) if run.arrival_id in arrivals)

    def stands_in(run: Run) -> bool:
        former = rerouted.get((run.arrival_id, run.mapping_id)) or rerouted.get((run.arrival_id, NO_MAPPING))
        return former is not None and run.first_version > former.version

    return list(filter(stands_in, stack.store.runs.get_many(found).values()))
