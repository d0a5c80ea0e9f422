"""GitHub's times are whole seconds. Its lifecycles, and what an action says it changed, settle the ties."""

from typing import Any

from hookmap.model.event import Stage, Succession
from hookmap.sources.kit.lifecycle import Lifecycle, size_of
from hookmap.sources.kit.members import member, text_of

_CLOSABLE = Lifecycle("open < closed", {"closed": "closed"}, growing=("merged",), state_member="state")
# A job that needs approval goes from queued to waiting and back.
_RUN = Lifecycle("requested queued waiting pending < in_progress < completed")
LIFECYCLES = {
    "check_run": _RUN,
    "check_suite": _RUN,
    "discussion": _CLOSABLE,
    "issue": _CLOSABLE,
    "milestone": _CLOSABLE,
    "pull_request": _CLOSABLE,
    "workflow_job": _RUN,
    "workflow_run": _RUN,
}
_GOING_BACK = ("reopened", "rerequested", "milestone.opened")

# Only what an action accounts for. The rest, such as a count of comments, moves without an event that says so.
_VALUES = ("body", "color", "description", "draft", "due_on", "locked", "name", "state", "title")
_LISTS = ("assignees", "labels", "requested_reviewers", "requested_teams")
_WAS: dict[str, dict[str, Any]] = {
    "closed": {"state": "open"},
    "reopened": {"state": "closed"},
    "locked": {"locked": False},
    "unlocked": {"locked": True},
    "converted_to_draft": {"draft": False},
    "ready_for_review": {"draft": True},
    "milestoned": {"milestone": None},
}
_REVIEWERS = {"requested_reviewer": "requested_reviewers", "requested_team": "requested_teams"}
_ADDS = {"assigned": {"assignee": "assignees"}, "labeled": {"label": "labels"}, "review_requested": _REVIEWERS}
_REMOVES = {"unassigned": _ADDS["assigned"], "unlabeled": _ADDS["labeled"], "review_request_removed": _REVIEWERS}


def stage_of(kind: str, subject: dict[str, Any], event_type: str) -> Stage | None:
    object_id = text_of(subject.get("id"))
    if kind not in LIFECYCLES or not object_id:
        return None
    if event_type.endswith(_GOING_BACK):
        return Stage(f"{kind}:{object_id}", ())
    stage = LIFECYCLES[kind].stage(f"{kind}:{object_id}", subject, event_type.rpartition(".")[2])
    if stage and kind == "workflow_run":
        return stage._replace(rank=(size_of(subject.get("run_attempt")), *stage.rank))
    return stage


def succession_of(subject: dict[str, Any], body: dict[str, Any]) -> Succession:
    from hookmap.sources.kit import changes

    current = {name: subject.get(name) for name in ("id", *_VALUES)}
    current |= {name: _ids(subject.get(name)) for name in _LISTS}
    current |= {"milestone": member(subject, "milestone", "id"), "head": member(subject, "head", "sha")}
    previous = _previous(body)
    succession = changes.succession_of(current, previous)
    # A body is made some time after its action, which may have been undone by then.
    return succession if succession.changes else changes.succession_of(current, None)


def _ids(items: Any) -> dict[str, bool]:
    return {text_of(member(item, "id")): True for item in items} if type(items) is list else {}


def _previous(body: dict[str, Any]) -> dict[str, Any]:
    """In the shape of Stripe's `previous_attributes`."""
    action = text_of(body.get("action"))
    if action == "edited":
        edits = {name: member(body, "changes", name) for name in _VALUES}
        return {name: edit["from"] for name, edit in edits.items() if type(edit) is dict and "from" in edit}
    if action == "demilestoned":
        return {"milestone": member(body, "milestone", "id")}
    if action == "synchronize":
        return {"head": body.get("before")}
    if lists := _ADDS.get(action) or _REMOVES.get(action):
        was_listed = True if action in _REMOVES else None
        named = {name: text_of(member(body, item, "id")) for item, name in lists.items()}
        return {name: {item_id: was_listed} for name, item_id in named.items() if item_id}
    return _WAS.get(action, {})
