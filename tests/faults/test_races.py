"""Workers that meet on one record, and writes whose outcome is unknown."""

from unittest.mock import patch

import pytest
from botocore.exceptions import ReadTimeoutError
from msgspec.structs import replace

from hookmap.api.limits import Limit
from hookmap.api.outcome import DeliveryError
from hookmap.pipeline.deliver.throttle.rate_limiter import PATIENCE_SECONDS, SharedRateLimiter
from hookmap.store.runs import Runs
from hookmap_tools.local.sandbox.app import Fault
from tests.faults import judge
from tests.faults.mappings import files
from tests.support.world import codes, stripe_event


def event(name, time, **values):
    return stripe_event(name, {"id": "k", **values}, created=1_750_000_000 + time, event_id=f"evt_{time}")


def unanswered(world, app, first, *others):
    """`first` lands with no answer, and the others are all dealt with before it is tried again."""
    world.apps[app].fail(Fault(lands=True))
    world.post("stripe", first)
    world.clock.sleep(3)
    (run,) = [run for run in world.runs(status="waiting") if run.event_id == first["id"]]
    world.store.runs.put(replace(run, not_before=world.clock.now() + 900, revision=run.revision + 1))
    world.clock.sleep(200)
    for other in others:
        world.post("stripe", other)
        world.clock.sleep(5)
    world.settle()


@pytest.mark.parametrize("seed", range(4))
def test_one_delivery_posted_three_times_at_once_makes_one_record_and_one_message(simulate, seed):
    message = """
        source: {connection: shopify, events: [products/update]}
        destination: {connection: slack, channel: C0SHOP1, text: "{title}"}
        fields: {title: title}
    """
    world = simulate(files("variants") | {"message.yaml": message}, seed)
    world.batch_size = 1
    product = {"id": 1, "title": "Pan", "variants": [{"id": 2, "qty": 3}]}
    request = world.signed("shopify", product, "products/update")
    for _ in range(3):
        world.send("shopify", lambda: request)
    world.settle()
    assert (world.counts["Webhook"], world.counts["accepted"], world.most_workers) == (3, 3, 3)
    assert (len(world.writes("airtable")), world.rows("variants")) == (1, [{"key": "2", "qty": 3}])
    assert [row["text"] for row in world.rows("message")] == ["Pan"]


@pytest.mark.parametrize("mapping", ["leads", "gadgets"])
def test_two_events_100_ms_apart_make_one_record_while_hubspots_search_lags(simulate, mapping):
    world = simulate(files(mapping))
    world.batch_size = 1
    assert world.apps["hubspot"].search_lag == 10
    for time in (1, 2):
        world.post("stripe", event(f"{mapping[:-1]}.updated", time, email="kim@example.com", title=f"t{time}"))
        world.clock.sleep(0.1)
    world.settle()
    assert ([row["title"] for row in world.rows(mapping)], world.most_workers) == (["t2"], 2)


def test_sixty_events_in_a_second_on_four_workers_keep_to_the_bases_limit_and_its_pause(simulate):
    world = simulate(files("tasks", "customers"))
    world.batch_size = 3
    airtable = world.apps["airtable"]
    airtable.fail(Fault(429))
    for number in range(60):
        world.post(
            "stripe", stripe_event(("task.created", "customer.created")[number % 2], {"id": f"k{number}", "qty": 1})
        )
        world.clock.sleep(1 / 60)
    world.settle()
    assert (world.statuses(), world.most_workers) == (["delivered"] * 60, 4)
    times = [call.time for call in airtable.calls]
    assert all(later - earlier >= 1 for earlier, later in zip(times, times[5:], strict=False))
    (refused,) = [call.time for call in airtable.calls if call.status == 429]
    assert not [time for time in times if refused + 2.5 < time < refused + 30]


def test_a_turn_just_out_of_reach_is_not_used(simulate):
    world = simulate({})
    limit, limiter = Limit("app", 1, 1), SharedRateLimiter(world.store, world.clock.now() + 120)
    world.clock.sleep(0.0005)
    world.store.rate_limits.close("app", round(world.clock.now() + PATIENCE_SECONDS + 0.0005, 3))
    with pytest.raises(DeliveryError):
        limiter.enter(limit)


def test_an_older_request_sent_after_an_unanswered_one_is_corrected_under_a_new_key(simulate):
    world = simulate(files("orders"))
    unanswered(world, "http", event("order.updated", 2, title="new"), event("order.updated", 1, title="old"))
    assert world.rows("orders") == [{"key": "k", "title": "new"}]


def test_a_newer_request_leaves_an_unanswered_one_its_idempotency_key(simulate):
    world = simulate(files("orders"))
    unanswered(world, "http", event("order.created", 1, qty=1), event("order.updated", 2, title="new"))
    assert (len(world.apps["http"].calls), len(world.apps["http"].received)) == (3, 2)


def test_a_deletion_is_sent_where_the_record_may_have_landed(simulate):
    world = simulate(files("orders"))
    unanswered(world, "http", event("order.created", 1, title="a"), event("order.deleted", 2))
    assert world.rows("orders") == []


@pytest.mark.parametrize(("mapping", "app"), [("tasks", "airtable"), ("orders", "http"), ("widgets", "hubspot")])
def test_an_unanswered_write_takes_its_values_back_once_a_deletion_has_overtaken_it(simulate, mapping, app):
    world, kind = simulate(files(mapping)), mapping[:-1]
    later = event(f"{kind}.created", 3, qty=3), event(f"{kind}.deleted", 2)
    unanswered(world, app, event(f"{kind}.created", 1, title="old", status="Done"), *later)
    (row,) = world.rows(mapping)
    assert (row.get("title"), row.get("status", "New"), row["qty"]) == (None, "New", 3)


def test_an_unanswered_write_takes_back_a_value_that_only_the_first_event_may_set(simulate):
    world = simulate(files("tasks"))
    unanswered(world, "airtable", event("task.updated", 2, origin="second"), event("task.created", 1))
    assert world.rows("tasks") == [{"key": "k", "status": "New"}]


def test_an_unanswered_write_leaves_an_older_events_if_empty_value_in_place(simulate):
    world = simulate(files("tasks"))
    unanswered(world, "airtable", event("task.updated", 2, note="second"), event("task.created", 1, note="first"))
    assert world.rows("tasks")[0]["note"] == "first"


def test_a_late_deletion_makes_the_next_event_the_first(simulate):
    world = simulate(files("tasks"))
    for time in (1, 3, 4, 5):
        world.post("stripe", event("task.updated", time, origin=f"o{time}", note=f"n{time}"))
        world.settle()
    world.post("stripe", event("task.deleted", 2))
    world.settle()
    assert world.rows("tasks") == [{"key": "k", "status": "New", "origin": "o3", "note": "n3"}]


def test_a_products_deletion_removes_rows_that_a_late_event_has_already_told_of_it(simulate):
    world = simulate(files("variants"))
    product = {"id": 1, "variants": [{"id": number, "qty": 1} for number in range(8)]}
    first, late = (world.signed("shopify", product, "products/update") for _ in range(2))
    world.send("shopify", lambda: first)
    world.settle()

    def die(*_):
        world.clock.kill()

    with patch.object(Runs, "get_many", die):  # Just after the deletion is entered, and before it reaches any row.
        world.post("shopify", {"id": 1}, "products/delete")
        world.clock.sleep(5)
    world.send("shopify", lambda: late)
    world.clock.sleep(10)
    assert len(world.rows("variants")) == 8
    world.settle()
    assert world.rows("variants") == []


def test_a_tie_long_past_still_says_which_event_was_first(simulate):
    world = simulate(files("tasks"))
    tied = [("evt_b", "first", "zero"), ("evt_a", "second", "first")]
    for name, title, was in tied:
        record = {"id": "k", "title": title, "origin": title}
        world.post("stripe", stripe_event("task.updated", record, event_id=name, previous={"title": was}))
    for time in (5, 6):
        world.settle()
        world.post("stripe", event("task.updated", time, title="later", origin="later", status="Done"))
    world.settle()
    assert world.rows("tasks")[0]["origin"] == "first"


def test_a_bad_filtered_record_fails_even_before_the_row_that_it_would_update_is_made(simulate):
    world = simulate(files("pages", fixed=False))
    for one in (event("page.updated", 2, qty=0, status="Paused"), event("page.created", 1, qty=5)):
        world.post("stripe", one)
        world.settle()
    world.push(files("pages"))
    world.replay()
    world.settle()
    assert world.rows("pages") == [{"key": "k", "status": "Open", "qty": 0, "label": "k waits"}]


def test_a_row_made_unanswered_is_still_removed_after_its_products_deletion_has_overtaken_it(simulate):
    world = simulate(files("variants"))
    world.apps["airtable"].fail(Fault(lands=True))
    world.post("shopify", {"id": 1, "variants": [{"id": 2, "qty": 1}]}, "products/update")
    world.clock.sleep(5)
    with patch.object(Runs, "get_many", lambda *_: world.clock.kill()):
        world.post("shopify", {"id": 1}, "products/delete")
        world.clock.sleep(5)
    world.clock.sleep(200)
    world.post("shopify", {"id": 1, "variants": [{"id": 2, "qty": 0}]}, "products/update")
    world.settle()
    assert world.rows("variants") == []


def test_a_replayed_event_that_kills_its_worker_fails_again_though_sweep_sees_it_waiting(simulate):
    world = simulate(files("tasks", fixed=False))
    world.post("stripe", event("task.created", 1, status="Paused"))
    world.settle()
    world.push(files("tasks"))
    world.meddle = lambda app, request: request.method == "PATCH" and world.clock.kill()
    world.replay()
    world.settle(within=6 * 3600)
    assert [codes(run) for run in world.runs(status="failed")] == [["worker_crashed"]]


def test_a_crash_between_announcing_a_failure_and_storing_it_leaves_one_message_in_the_end(simulate, monkeypatch):
    world, put = simulate(files("tasks", fixed=False)), Runs.put

    def die_once(*_):
        monkeypatch.setattr(Runs, "put", put)
        world.clock.kill()

    monkeypatch.setattr(Runs, "put", die_once)
    world.post("stripe", event("task.created", 1, status="Paused"))
    world.settle()
    assert len(world.failures_queue()) == 2
    world.clock.sleep(1000)
    assert (len(world.failures_queue()), list(judge.queue_mismatches(world))) == (1, [])


def test_a_timeout_from_aws_is_answered_503(simulate, monkeypatch):
    world = simulate(files("tasks"))

    def time_out(*_):
        raise ReadTimeoutError(endpoint_url="")

    monkeypatch.setattr(world.queues, "answer", time_out)
    assert world.receiver.receive("stripe", world.signed("stripe", event("task.created", 1))).status == 503


def test_an_event_that_times_its_worker_out_ends_as_a_failure(simulate):
    world = simulate(files("customers"))
    world.meddle = lambda app, request: world.clock.sleep(500 if request.method == "PATCH" else 0)
    world.post("stripe", event("customer.created", 1, qty=1))
    world.settle()
    assert [message["problems"][0]["code"] for message in world.failures_queue()] == ["worker_crashed"]
    assert world.counts["timeouts"] == 9


def test_what_an_unanswered_test_event_wrote_is_cleared_once_live_mode_has_the_row(simulate):
    world = simulate(files("customers"))
    test = event("customer.updated", 1, title="test", qty=1) | {"livemode": False}
    unanswered(world, "airtable", test, event("customer.updated", 2, title="live"))
    assert world.rows("customers") == [{"key": "k", "title": "live"}]


def of_contact(second, kind, contact, **more):
    when = (1_750_000_000 + second) * 1000
    return [{"subscriptionType": f"contact.{kind}", "eventId": second, "occurredAt": when, "objectId": contact, **more}]


def noted(second, contact, value, name="note"):
    return of_contact(second, "propertyChange", contact, propertyName=name, propertyValue=value)


MERGE = of_contact(5, "merge", 11, primaryObjectId=11, mergedObjectIds=[12], newObjectId=13)
MERGES = {
    "the survivor's": ([noted(1, 11, "new")], noted(6, 13, "T", "title"), [MERGE]),
    "the merge's": ([noted(1, 11, "T", "title"), noted(2, 12, "old")], MERGE, [noted(3, 12, "new")]),
    "the other record's": ([noted(1, 12, "T", "title")], noted(2, 12, "old"), [MERGE, noted(3, 12, "new")]),
}


@pytest.mark.parametrize(("before", "lost", "meanwhile"), MERGES.values(), ids=MERGES)
def test_a_merge_ends_as_one_row_whichever_write_goes_unanswered(simulate, before, lost, meanwhile):
    world = simulate(files("contacts"))
    for one in before:
        world.post("hubspot", one)
        world.settle()
    world.apps["airtable"].fail(Fault(lands=True))
    world.post("hubspot", lost)
    world.clock.sleep(5)
    for run in world.runs(status="waiting"):
        world.store.runs.put(replace(run, not_before=world.clock.now() + 900, revision=run.revision + 1))
    world.clock.sleep(200)
    for one in meanwhile:
        world.post("hubspot", one)
        world.clock.sleep(5)
    world.settle()
    assert world.rows("contacts") == [{"key": "13", "note": "new", "title": "T"}]


def test_a_first_value_that_an_unanswered_older_creation_cleared_returns_after_a_late_deletion(simulate):
    world = simulate(files("tasks"))
    world.post("stripe", event("task.created", 3, origin="second life"))
    world.settle()
    world.apps["airtable"].fail(Fault(lands=True))
    world.post("stripe", event("task.created", 1))
    world.clock.sleep(5)
    assert world.rows("tasks") == [{"key": "k", "status": "New"}]
    (run,) = world.runs(status="waiting")
    world.store.runs.put(replace(run, not_before=world.clock.now() + 900, revision=run.revision + 1))
    world.clock.sleep(200)
    world.post("stripe", event("task.deleted", 2))
    world.settle()
    assert world.rows("tasks") == [{"key": "k", "status": "New", "origin": "second life"}]


def test_a_first_value_that_an_unanswered_deletion_brought_in_goes_when_an_earlier_creation_comes(simulate):
    world = simulate(files("tasks"))
    for early in (event("task.created", 1), event("task.updated", 4, origin="not the first")):
        world.post("stripe", early)
        world.settle()
    unanswered(world, "airtable", event("task.deleted", 2), event("task.created", 3))
    assert world.rows("tasks") == [{"key": "k", "status": "New"}]
