"""What a run did to its row and to each field, in words."""

from typing import Literal

from hookmap.model.event import Event
from hookmap.model.problem import errors
from hookmap.pipeline.events import stored_event
from hookmap.store.runs import FieldRun, Run
from hookmap_tools.operations.stack import Stack

FieldOutcome = Literal[
    "failed", "written", "cleared", "left empty", "left alone", "not filled in", "not written", "not sent"
]

_WITHOUT_A_WRITE = {
    "delivered": "Nothing had to be written.",
    "filtered": "Nothing was written.",
    "stale": "Nothing was written, as a newer event counts.",
    "unmatched": "No mapping listens to this event.",
}
_UNSETTLED = {
    "failed": "It waits for you to replay or discard it.",
    "discarded": "It was discarded, and will not be tried again.",
    "replaced": "Other runs of this event now stand for it.",
}


def field_outcome(run: Run, field: FieldRun) -> FieldOutcome:
    """A run stores null both for a value that clears its cell and for one that never came about."""
    if any(problem.field == field.name for problem in errors(run.problems)):
        return "failed"
    if field.state == "absent":
        return "left alone"
    if field.state == "unsent":
        return "not sent"
    if field.value is not None:
        return "written" if field.state == "written" else "not written"
    if field.state == "written":
        return "left empty" if run.action == "created" else "cleared"
    return "left alone" if field.raw is None else "not filled in"


def account_of(stack: Stack, run: Run) -> str:
    found = stored_event(stack.store, run, stack.store.catalog().connections)
    event = found[1] if found else None
    return " ".join(filter(None, [_occasion(run, event), _result(run)]))


def _occasion(run: Run, event: Event | None) -> str | None:
    said = ["The event is from test mode."] if event and event.test_mode else []
    if event and event.merged_keys and run.mapping:
        said.append("The source merged several records into one.")
    elif run.relink:
        said.append("No event caused this run: a record that its row links to got a row, or another one.")
    elif run.departure and run.action == "deleted":
        said.append("Its record or its parent was deleted, or it has left its list.")
    if run.status == "filtered" and run.held_back_by and run.held_back_by.startswith("its filter"):
        is_in_doubt = any(one.code == "filter_in_doubt" for one in run.problems)
        said.append(
            f"Nothing shows whether it passes {run.held_back_by}."
            if is_in_doubt
            else f"The mapping held it back by {run.held_back_by}."
        )
    return " ".join(said)


def _result(run: Run) -> str:
    if run.status == "waiting":
        return "It goes out when its mapping is resumed." if run.held else "It carries on by itself."
    if run.status in _UNSETTLED:
        return _UNSETTLED[run.status]
    if run.action and run.status == "filtered" and run.attempts and run.attempts[-1].outcome != run.action:
        return f"An earlier try had {run.action} its row."
    return f"Its row was {run.action}." if run.action else _WITHOUT_A_WRITE[run.status]
