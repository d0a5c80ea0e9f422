"""`replay` and `discard`: running records again, or giving them up."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from hookmap_tools.cli.app import (
    RUNNING,
    CodeOption,
    JsonOption,
    LocalOption,
    OnlyOption,
    SinceOption,
    StackOption,
    app,
    stack_flag,
)
from hookmap_tools.cli.views.output import counted, err, out, safe, show_json

if TYPE_CHECKING:
    from hookmap.pipeline.replay import Report
    from hookmap_tools.operations.stack import Stack

IdsArgument = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Runs, from `runs` or `failures`.")]
AllOption = Annotated[bool, typer.Option("--all", help="Every open failure.")]

_MOST_IDS = 3
_HINTS = {
    "failed": "To see why they failed: hookmap failures",
    "waiting": "Those that wait carry on by themselves. To list them: hookmap runs --status waiting",
    "held": "Held ones go out when their mapping is resumed: hookmap resume MAPPING",
}


@app.command(rich_help_panel=RUNNING)
def replay(
    ids: IdsArgument = None,
    mapping: OnlyOption = None,
    code: CodeOption = None,
    since: SinceOption = None,
    everything: AllOption = False,
    status: Annotated[
        str, typer.Option(help="Choose among other runs than failures: unmatched, filtered or delivered, say.")
    ] = "failed",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be written, field by field.")] = False,
    original: Annotated[bool, typer.Option("--original", help="With the version that first ran.")] = False,
    newest_lookups: Annotated[
        bool, typer.Option("--newest-lookups", help="Look records up as they are now, not as at the event's time.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the outcome.")] = True,
    stack: StackOption = None,
    local: LocalOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run records again with the live mapping. Safe to interrupt, and to run again."""
    from hookmap_tools.cli.views.runs import progress_bar
    from hookmap_tools.operations.runs.failures import selection_of
    from hookmap_tools.operations.runs.replay import chosen, move
    from hookmap_tools.operations.stack import open_stack

    opened = open_stack(stack, local)
    run_ids = chosen(opened, selection_of(ids or (), mapping, code, since, everything), status)
    if not run_ids and not as_json:
        out.print("There is nothing to replay.")
        return
    if dry_run:
        predicted = _predict(opened, run_ids, as_json, original=original, newest_lookups=newest_lookups)
        raise typer.Exit(1 if predicted["failed"] else 0)
    try:
        with progress_bar("Queueing", len(run_ids)) as advance:
            report = move(opened, run_ids, original=original, newest_lookups=newest_lookups, progress=advance)
        _show_skipped(report)
        counts = _await(opened, report.done) if wait else Counter(waiting=len(report.done))
        new_runs = _await_successors(opened, report.done) if counts["rerouted"] else Counter()
    except KeyboardInterrupt:
        err.print("Interrupted. What was queued carries on, and the same command takes up the rest.")
        raise
    if as_json:
        rerouted_to = {"rerouted_to": dict(+new_runs)} if new_runs else {}
        show_json({"replayed": len(report.done), "skipped": len(report.skipped), **+counts, **rerouted_to})
    elif report.done:
        out.print(f"Replayed {counted(len(report.done), 'record')}: {_tally(counts)}.")
        if new_runs:
            out.print(f"Rerouted ones now have runs of their own: {_tally(new_runs)}.")
        for outcome, hint in _HINTS.items():
            if counts[outcome] or new_runs[outcome]:
                out.print(hint + stack_flag(stack, local))
        for warning, count in _warnings_of(opened, report.done).most_common() if wait else ():
            listing = f"hookmap runs --code {warning}{stack_flag(stack, local)}"
            out.print(f"{counted(count, 'record')} had the warning {warning}. To list them: {listing}")
    raise typer.Exit(1 if counts["failed"] or new_runs["failed"] or report.skipped else 0)


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in counts.most_common()) or "nothing"


def _warnings_of(stack: "Stack", run_ids: list[str]) -> Counter[str]:
    runs = stack.store.runs.get_many(run_ids).values()
    return Counter(code for run in runs for code in {one.code for one in run.problems if one.level == "warning"})


def _predict(
    stack: "Stack", run_ids: list[str], as_json: bool, *, original: bool, newest_lookups: bool
) -> Counter[str]:
    from hookmap_tools.cli.views.runs import show_prediction
    from hookmap_tools.operations.dry_run.context import DryRun
    from hookmap_tools.operations.dry_run.replay import predict_replay
    from hookmap_tools.operations.runs.history import get_run

    counts, runs = Counter[str](), [get_run(stack, run_id) for run_id in run_ids]
    for prediction in predict_replay(DryRun(stack), *runs, original=original, newest_lookups=newest_lookups):
        counts[prediction.after] += 1
        if as_json:
            show_json(prediction.to_json())
        else:
            show_prediction(prediction)
    (err if as_json else out).print(f"A replay would end with {_tally(counts)}. Nothing was written.")
    return counts


def _await(stack: "Stack", run_ids: list[str]) -> Counter[str]:
    from hookmap_tools.cli.views.runs import progress_bar
    from hookmap_tools.operations.runs.replay import outcomes

    counts = Counter(waiting=len(run_ids))
    with progress_bar("Delivering", len(run_ids)) as advance:
        for now in outcomes(stack, run_ids):
            advance(counts["waiting"] - now["waiting"])
            counts = now
    return counts


def _await_successors(stack: "Stack", run_ids: list[str]) -> Counter[str]:
    from hookmap_tools.operations.runs.replay import successors

    return _await(stack, [run.id for run in successors(stack, stack.store.runs.get_many(run_ids).values())])


def _show_skipped(report: "Report") -> None:
    for run_id, why in report.skipped.items():
        err.print(f"Skipped {safe(run_id)}: {why}.")


@app.command(rich_help_panel=RUNNING)
def discard(
    ids: IdsArgument = None,
    mapping: OnlyOption = None,
    code: CodeOption = None,
    since: SinceOption = None,
    everything: AllOption = False,
    waiting: Annotated[bool, typer.Option("--waiting", help="Choose among waiting and held runs instead.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Make discarded runs open failures again.")] = False,
    stack: StackOption = None,
    local: LocalOption = False,
    as_json: JsonOption = False,
) -> None:
    """Give failures up. They stay in history, and can be replayed for as long as their events are stored."""
    from hookmap_tools.cli.views.runs import progress_bar
    from hookmap_tools.operations.runs.failures import selection_of
    from hookmap_tools.operations.runs.replay import chosen, move
    from hookmap_tools.operations.stack import open_stack

    opened, selection = open_stack(stack, local), selection_of(ids or (), mapping, code, since, everything)
    selection.require_any()
    run_ids = chosen(opened, selection, "discarded" if undo else "waiting" if waiting else "failed")
    with progress_bar("Restoring" if undo else "Discarding", len(run_ids)) as advance:
        report = move(opened, run_ids, "restore" if undo else "discard", progress=advance)
    _show_skipped(report)
    done = "restored" if undo else "discarded"
    if as_json:
        show_json({done: len(report.done), "skipped": len(report.skipped)})
    else:
        out.print(f"{done.capitalize()} {counted(len(report.done), 'record')}.")
        if report.done and not undo:
            which = " ".join(report.done) if len(report.done) <= _MOST_IDS else "ID... (or --since, --mapping, --code)"
            err.print(f"To take that back: hookmap discard --undo {which}{stack_flag(stack, local)}")
    raise typer.Exit(1 if report.skipped else 0)
