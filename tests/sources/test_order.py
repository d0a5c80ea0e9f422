"""What the sources say of the order of events that share a time."""

from dataclasses import replace
from urllib.parse import urlencode

import pytest

from hookmap.model.event import Phase
from hookmap.sources import source_for
from hookmap.sources.kit.base_source import phase_of
from hookmap.sources.stripe import lifecycles
from tests.support.sources import ARRIVED, event_of, events_of, instant, signed

GITHUB, SHOPIFY, STRIPE, TWILIO, TYPEFORM = (
    source_for({"type": name}) for name in ("github", "shopify", "stripe", "twilio", "typeform")
)
SECOND = "2025-03-01T10:00:00Z"
BUG, KIM = {"id": 7, "name": "bug"}, {"id": 8, "login": "kim"}


def stripe(event_type, kind, status, **more):
    record = {"object": kind, "id": "x_1", "status": status, **more}
    return event_of(STRIPE, {"type": event_type, "created": 1750000000, "data": {"object": record}})


def github(event_type, subject, **more):
    name, _, action = event_type.partition(".")
    kind = "issue" if name == "issues" else name
    return event_of(GITHUB, {"action": action, kind: {"id": 5, "updated_at": SECOND, **subject}, **more}, name)


def assert_ranked_in_order(*events):
    assert len({event.stage.subject for event in events}) == 1
    ranks = [event.stage.rank for event in events]
    assert ranks == sorted(set(ranks))


@pytest.mark.parametrize(
    ("kind", "statuses"),
    [
        ("invoice", "draft open uncollectible paid"),
        ("invoice", "open void"),
        ("payment_intent", "processing succeeded"),
        ("payment_intent", "requires_capture canceled"),
        ("charge", "pending failed"),
        ("subscription", "incomplete active canceled"),
        ("subscription", "incomplete incomplete_expired"),
        ("checkout.session", "open expired"),
        ("refund", "pending succeeded failed"),
        ("payout", "pending in_transit paid failed"),
        ("dispute", "warning_needs_response needs_response under_review lost"),
    ],
)
def test_stripes_statuses_are_ranked_by_the_object_whatever_the_event(kind, statuses):
    assert_ranked_in_order(*(stripe("other.updated", kind, status) for status in statuses.split()))


def test_an_event_that_enters_a_state_comes_before_the_others_in_it():
    assert_ranked_in_order(
        stripe("invoice.finalized", "invoice", "open"),
        stripe("invoice.sent", "invoice", "open"),
        stripe("invoice.payment_failed", "invoice", "open", attempt_count=1),
        stripe("invoice.paid", "invoice", "paid", attempt_count=2),
        stripe("invoice.updated", "invoice", "paid", attempt_count=2),
    )
    assert_ranked_in_order(stripe("invoice.finalized", "invoice", "paid"), stripe("invoice.paid", "invoice", "paid"))


def test_what_only_grows_ranks_the_events_of_a_final_state():
    assert_ranked_in_order(
        stripe("charge.succeeded", "charge", "succeeded", captured=False, amount_refunded=0),
        stripe("charge.captured", "charge", "succeeded", captured=True, amount_refunded=0),
        stripe("charge.refunded", "charge", "succeeded", captured=True, amount_refunded=100),
        stripe("charge.refunded", "charge", "succeeded", captured=True, amount_refunded=250),
    )
    assert_ranked_in_order(
        stripe("checkout.session.completed", "checkout.session", "complete", payment_status="unpaid"),
        stripe("checkout.session.async_payment_succeeded", "checkout.session", "complete", payment_status="paid"),
    )


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [("subscription", "active", "past_due"), ("payment_intent", "requires_action", "requires_payment_method")],
)
def test_states_that_can_follow_each_other_rank_alike(kind, one, other):
    assert stripe("a.updated", kind, one).stage.rank == stripe("a.updated", kind, other).stage.rank


def test_a_stage_names_its_object_and_an_unknown_status_has_none():
    assert stripe("charge.refund.updated", "refund", "pending").stage.subject == "refund:x_1"
    assert stripe("charge.dispute.updated", "dispute", "appeal_pending").stage is None
    assert stripe("invoice.upcoming", "invoice", "draft", id=None).stage is None


def test_each_action_enters_a_listed_state():
    for lifecycle in lifecycles.LIFECYCLES.values():
        assert set(lifecycle.entered_by.values()) <= set(lifecycle.states.split())


@pytest.mark.parametrize(
    ("body", "test_mode"),
    [
        ({"livemode": False, "data": {"object": {}}}, True),
        ({"livemode": True, "data": {"object": {}}}, False),
        ({"type": "v2.core.account.updated", "livemode": False}, True),
        (STRIPE.envelop({"id": "gold", "livemode": False}), True),
        (STRIPE.envelop({"id": "gold"}), False),
    ],
)
def test_stripe_says_which_events_are_of_test_mode(body, test_mode):
    assert event_of(STRIPE, body).test_mode is test_mode


@pytest.mark.parametrize(("headers", "test_mode"), [({"x-shopify-test": "true"}, True), ({}, False)])
def test_shopifys_test_notification_is_of_test_mode(headers, test_mode):
    request = signed(SHOPIFY, {"id": 1}, "products/delete")
    (event,) = events_of(SHOPIFY, replace(request, headers=request.headers | headers))
    assert event.test_mode is test_mode


def test_an_issue_is_open_and_then_closed():
    assert_ranked_in_order(
        github("issues.labeled", {"state": "open"}),
        github("issues.closed", {"state": "closed"}),
        github("issues.locked", {"state": "closed"}),
    )


@pytest.mark.parametrize("event_type", ["issues.reopened", "pull_request.reopened", "milestone.opened"])
def test_opening_again_is_neither_first_nor_ranked(event_type):
    event = github(event_type, {"state": "open"})
    assert (event.phase, event.stage.rank) == (Phase.UPDATED, ())


@pytest.mark.parametrize("name", ["workflow_run", "workflow_job", "check_run", "check_suite"])
def test_a_run_is_queued_then_in_progress_then_completed(name):
    assert_ranked_in_order(*(github(f"{name}.{s}", {"status": s}) for s in ("queued", "in_progress", "completed")))


def test_a_second_attempt_follows_the_first():
    assert_ranked_in_order(
        github("workflow_run.completed", {"status": "completed", "run_attempt": 1}),
        github("workflow_run.requested", {"status": "queued", "run_attempt": 2}),
    )


def test_each_github_action_starts_where_the_last_one_ended():
    steps = [
        ("opened", {}, {}),
        ("labeled", {"labels": [BUG]}, {"label": BUG}),
        ("assigned", {"assignees": [KIM], "comments": 1}, {"assignee": KIM}),
        ("edited", {"title": "B"}, {"changes": {"title": {"from": "A"}}}),
        ("milestoned", {"milestone": {"id": 3}}, {"milestone": {"id": 3}}),
        ("review_requested", {"requested_reviewers": [KIM]}, {"requested_reviewer": KIM}),
        ("synchronize", {"head": {"sha": "b"}}, {"before": "a"}),
        ("closed", {"state": "closed"}, {}),
        ("unlabeled", {"labels": []}, {"label": BUG}),
        ("reopened", {"state": "open"}, {}),
        ("unassigned", {"assignees": []}, {"assignee": KIM}),
    ]
    pull, chain = {"state": "open", "title": "A", "labels": [], "head": {"sha": "a"}}, []
    for action, changed, said in steps:
        pull |= changed
        chain.append(GITHUB.succession(github(f"pull_request.{action}", pull, **said)))
    assert [each.before for each in chain] == ["", *(each.after for each in chain[:-1])]
    assert len({each.after for each in chain}) == len(steps)


def test_an_action_that_the_body_no_longer_shows_says_nothing_of_order():
    assert GITHUB.succession(github("issues.labeled", {"labels": []}, label=BUG)).before == ""


def test_a_deletion_is_dated_by_its_arrival_and_not_by_the_last_edit():
    assert github("issues.deleted", {}).time == ARRIVED


def test_a_skipped_job_does_not_end_before_it_was_queued():
    job = {"updated_at": None, "started_at": SECOND, "completed_at": "2025-03-01T09:59:59Z"}
    assert github("workflow_job.completed", job).time == instant(SECOND)


def test_an_order_goes_by_its_own_time_and_then_by_its_payment():
    def order(**more):
        return event_of(SHOPIFY, {"id": 1, "updated_at": SECOND, **more}, "orders/updated")

    assert_ranked_in_order(
        order(financial_status="pending"),
        order(financial_status="paid"),
        order(financial_status="partially_refunded", refunds=[{}]),
        order(financial_status="partially_refunded", refunds=[{}], cancelled_at=SECOND),
        order(financial_status="pending", updated_at="2025-03-01T05:00:01-05:00"),
    )


def test_a_call_rings_before_it_ends():
    forms = [urlencode({"CallSid": "CA1", "CallStatus": status}).encode() for status in ("ringing", "busy")]
    assert_ranked_in_order(*(event_of(TWILIO, form) for form in forms))


def test_a_partial_response_is_never_dated_after_the_finished_one():
    body = {"event_type": "form_response_partial", "form_response": {"token": "t", "landed_at": SECOND}}
    assert event_of(TYPEFORM, body).time == instant(SECOND)


@pytest.mark.parametrize(
    ("event_type", "phase"),
    [
        ("page.undeleted", Phase.UPDATED),
        ("item.recreated", Phase.UPDATED),
        ("contact.restore", Phase.UPDATED),
        ("contact.privacyDeletion", Phase.DELETED),
        ("domains/destroy", Phase.DELETED),
        ("ORDER_DELETED", Phase.DELETED),
        ("taskCreated", Phase.CREATED),
        ("", Phase.UPDATED),
    ],
)
def test_the_last_word_of_a_type_gives_its_phase(event_type, phase):
    assert phase_of(event_type) is phase
