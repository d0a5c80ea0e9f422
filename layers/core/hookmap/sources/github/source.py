"""GitHub: JSON, or a form whose `payload` holds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from hookmap.model.event import Dialect, Event, Phase, Succession
from hookmap.model.meaning import Meaning
from hookmap.model.problem import ProblemError
from hookmap.sources.base import Answer, Delivery, Incoming
from hookmap.sources.github.fields import extent
from hookmap.sources.github.ordering import stage_of, succession_of
from hookmap.sources.kit.base_source import BaseSource, an_object, from_iso, json_in, phase_of, random_id
from hookmap.sources.kit.members import member, text_of
from hookmap.sources.kit.signature import Signature

SUBJECTS = {
    "check_run": "check_run",
    "check_suite": "check_suite",
    "commit_comment": "comment",
    "deployment": "deployment",
    "deployment_status": "deployment_status",
    "discussion": "discussion",
    "discussion_comment": "comment",
    "fork": "forkee",
    "issue_comment": "comment",
    "issues": "issue",
    "label": "label",
    "milestone": "milestone",
    "projects_v2": "projects_v2",
    "projects_v2_item": "projects_v2_item",
    "pull_request": "pull_request",
    "pull_request_review": "review",
    "pull_request_review_comment": "comment",
    "release": "release",
    "repository": "repository",
    "workflow_job": "workflow_job",
    "workflow_run": "workflow_run",
}
"""The member that each event is about. Any other event, such as a push, is a record of its own."""

_MARKDOWN = {(name, "body") for name in ("comment", "discussion", "issue", "pull_request", "release", "review")}
# Only times that move on with each change: by `created_at` or `published_at`, an edit could look stale.
_TIMES = ("updated_at", "completed_at", "started_at")
_HOLDERS = ("issue", "pull_request", "discussion")
_OPENINGS = ("issues.opened", "pull_request.opened", "pull_request_review.submitted")
"""Not `milestone.opened`, which opens a closed one again."""
_MEMBERS_BY_EVENT = (
    ("issue_comment", {"issue", "comment"}),
    ("pull_request_review_comment", {"pull_request", "comment"}),
    ("pull_request_review", {"pull_request", "review"}),
    ("issues", {"issue"}),
    ("pull_request", {"pull_request"}),
    ("release", {"release"}),
    ("push", {"pusher"}),
    ("ping", {"zen"}),
)


def _subject(event_type: str) -> str | None:
    return SUBJECTS.get(event_type.partition(".")[0])


def _event_by_shape(body: Any) -> str:
    """For a body from a file, when nobody has said which event it is."""
    members = set(body) if isinstance(body, dict) else set()
    return next((name for name, needed in _MEMBERS_BY_EVENT if needed <= members), "")


@dataclass(frozen=True, kw_only=True)
class GitHubSource(BaseSource):
    title = "GitHub"
    secret_name = "Secret"
    setup_steps = (
        "In the settings of the repository or organization, under Webhooks, add a webhook.",
        "Enter {url} as the payload URL, and choose the events.",
        "Make up a long secret and enter it there.",
    )
    event_types = (
        "issues.opened", "issues.edited", "issues.closed", "issues.reopened", "issues.labeled", "issues.assigned",
        "issues.deleted", "issue_comment.created", "pull_request.opened", "pull_request.edited", "pull_request.closed",
        "pull_request_review.submitted", "push", "release.published", "workflow_run.completed",
    )  # fmt: skip
    signature = Signature(header="x-hub-signature-256", prefix="sha256=")
    dialect: ClassVar[Dialect] = Dialect(
        record=lambda event_type: f"$.{subject}" if (subject := _subject(event_type)) else "$",
        key=lambda event_type: ("id",) if _subject(event_type) else (),
        id_kind=lambda event_type: event_type.partition(".")[0] if _subject(event_type) else "",
        meaning=lambda names: Meaning.MARKDOWN if names in _MARKDOWN else None,
        extent=extent,
    )
    header_names: ClassVar[tuple[str, ...]] = ("x-github-delivery", "x-github-event", "x-github-hook-id")

    def handshake(self, request: Incoming, secrets: Sequence[str]) -> Answer | None:
        return Answer(200, "pong") if request.headers.get("x-github-event") == "ping" else None

    def event_headers(self, body: bytes, event_type: str | None, now: float) -> dict[str, str]:
        from hookmap.sources.kit.body import parse_body

        try:
            name = event_type or _event_by_shape(json_in(parse_body(body), "payload"))
        except ProblemError:
            name = ""
        return {"x-github-delivery": random_id(), "x-github-event": name.partition(".")[0]}

    def events(self, body: Any, delivery: Delivery) -> list[Event]:
        return [_event(json_in(body, "payload"), delivery, delivery.headers.get("x-github-event", ""))]

    def sample(self, body: Any, delivery: Delivery, event_type: str | None) -> list[Event]:
        body = json_in(body, "payload")
        return [_event(body, delivery, event_type or _event_by_shape(body))]

    def succession(self, event: Event) -> Succession | None:
        subject = event.body.get(_subject(event.type))
        return succession_of(subject, event.body) if type(subject) is dict else None


def _event(body: Any, delivery: Delivery, name: str) -> Event:
    action = text_of(an_object(body, "GitHub").get("action"))
    event_type = f"{name}.{action}" if name and action and "." not in name else name
    kind = _subject(name)
    subject = body.get(kind)
    phase = Phase.CREATED if event_type in _OPENINGS else phase_of(event_type)
    stage = stage_of(kind, subject, event_type) if kind and type(subject) is dict else None
    event_id = delivery.headers.get("x-github-delivery") or delivery.id
    return Event(event_type, event_id, _time(body, kind, phase, delivery), body, delivery.headers, phase, stage)


def _time(body: Any, kind: str | None, phase: Phase, delivery: Delivery) -> datetime:
    times = [from_iso(member(body, kind or "", name)) for name in _TIMES]
    # These state no time of their own. By their arrival, a mapping of their issue would take them for its newest state.
    if kind == "review" or (kind == "comment" and phase is Phase.DELETED):
        of_holder = [from_iso(member(body, name, "updated_at")) for name in _HOLDERS]
        if any(of_holder):
            return max(filter(None, (*times, *of_holder, from_iso(member(body, kind, "submitted_at")))))
    # The latest, since a job that was skipped can end before it starts.
    stated = max(filter(None, times), default=delivery.received)
    # A deletion does not move `updated_at`. No id is used twice, so nothing of the subject's can come after it.
    return max(stated, delivery.received) if phase is Phase.DELETED else stated
