"""What cannot be taken back, a post or a request, is sent once a late event shows that it passes the filters."""

import pytest

from hookmap.model import jsontext
from hookmap_tools.local.sandbox.app import Fault
from tests.pipeline.deliver.test_carry_over import ACTIVE, KIM, NAME
from tests.pipeline.deliver.test_references import customer
from tests.pipeline.deliver.test_taking_back import (
    BILLS,
    CRASHES,
    CUSTOMERS,
    GERMAN,
    KEPT,
    LOOKUP,
    NOT_US,
    backfill_with_no_time,
    bill,
    said,
    until_the_correction_is_due,
    with_an_old_customer,
)
from tests.pipeline.deliver.test_taking_back_members import OFF
from tests.pipeline.deliver.test_ties_under_a_filter import deliver_with_a_lost_answer
from tests.support.tables import DATED, dated, with_backend
from tests.support.world import codes

SLACK = "connection: slack, channel: C0EXAMPLE01, text: '{status}', onRepeat: "
SENDERS = {
    **{method: f"connection: backend, path: /bills, method: {method}" for method in ("POST", "PATCH", "PUT")},
    **{way: SLACK + way for way in ("post", "thread", "edit")},
}


def sending(make_world, way, filters=GERMAN):
    fields = f"{{status: status, note: note, country: {{from: customer, steps: [{LOOKUP}]}}}}"
    mapping = f"source: {{{BILLS}}}\ndestination: {{{SENDERS[way]}}}\nfields: {fields}\n{filters}"
    return make_world(files=with_backend(CUSTOMERS) | {"bills.yaml": mapping})


def sent(world):
    calls = (call for app in ("http", "slack") if app in world.apps for call in world.writes(app))
    return [call for call in calls if "/bills" in call.url or call.url.endswith(("postMessage", "update", "delete"))]


@pytest.mark.parametrize("way", SENDERS)
def test_what_was_sent_stays_and_its_run_warns(make_world, way):
    world = sending(make_world, way)
    world.deliver("stripe", customer(1, "DE"), bill(), customer(2, "US"))
    assert (len(sent(world)), said(world)) == (1, [KEPT])


@pytest.mark.parametrize(("way", "count"), [("POST", 1), ("post", 1), ("thread", 1), ("PUT", 2), ("edit", 2)])
def test_once_the_looked_up_record_is_gone_from_history_too_only_an_update_is_sent(make_world, way, count):
    world = with_an_old_customer(sending(make_world, way))
    world.deliver("stripe", bill(), customer(8, "DE", verb="deleted"), bill(9, status="refunded"))
    assert len(sent(world)) == count


@pytest.mark.parametrize("way", ["POST", "PATCH", "post", "thread"])
@pytest.mark.parametrize("known", [[], [customer(1, "US")]])
def test_an_event_that_was_held_back_on_old_data_is_sent(make_world, way, known):
    world = sending(make_world, way)
    world.deliver("stripe", *known, bill(), customer(2, "DE"))
    assert (len(sent(world)), world.statuses(mapping="bills")) == (1, ["delivered"])


@pytest.mark.parametrize("way", ["POST", "post", "thread"])
@pytest.mark.parametrize("on_filtered", ["keep", "update", "delete"])
def test_and_never_twice(make_world, way, on_filtered):
    world = sending(make_world, way, f"{NOT_US}onFiltered: {on_filtered}")
    world.deliver("stripe", customer(0, "US"), bill())
    world.deliver("stripe", *(customer(*one) for one in enumerate(["DE", "FR", "US", "IT"], 1)))
    (run,) = world.runs(mapping="bills")
    assert (len(sent(world)), run.status, run.fields[-1].value, codes(run)) == (1, "delivered", "DE", [])


@pytest.mark.parametrize("way", ["POST", "post"])
def test_not_even_after_a_crash(make_world, way):
    world = sending(make_world, way, NOT_US)
    world.deliver("stripe", customer(1, "US"), bill())
    until_the_correction_is_due(world, customer(2, "DE"))
    with CRASHES["before the run"]():
        world.work()
    world.deliver("stripe", customer(3, "FR"))
    assert len(sent(world)) == 1


@pytest.mark.parametrize("way", ["POST", "post"])
@pytest.mark.parametrize("known", [[], [customer(1, "US")]])
@pytest.mark.parametrize("filters", [GERMAN.replace("value: DE", "value: FR"), ""], ids=["loosened", "removed"])
def test_a_filter_that_was_loosened_sends_no_old_event(make_world, way, known, filters):
    world = sending(make_world, way)
    world.deliver("stripe", *known, bill())
    world.edit("bills", GERMAN, filters)
    world.deliver("stripe", customer(2, "FR"))
    assert (sent(world), world.statuses(mapping="bills")) == ([], ["filtered"])


@pytest.mark.parametrize("way", ["POST", "post", "thread"])
@pytest.mark.parametrize("is_backfilled", [False, True])
def test_nor_does_a_record_that_is_not_known_as_it_was_then(make_world, tmp_path, way, is_backfilled):
    world = sending(make_world, way)
    world.deliver("stripe", bill())
    if is_backfilled:
        backfill_with_no_time(world, tmp_path, "DE")
    else:
        world.deliver("stripe", customer(9, "DE"))
    assert (sent(world), world.statuses(mapping="bills")) == ([], ["filtered"])


@pytest.mark.parametrize("way", ["POST", "post"])
def test_but_a_post_that_waits_for_its_record_goes_whenever_that_comes(make_world, way):
    world = sending(make_world, way, GERMAN.replace(", onMissing: skip", ""))
    world.post("stripe", bill())
    for _ in range(3):
        world.work()
        world.clock.sleep(61)
    assert world.statuses(mapping="bills") == ["waiting"]
    world.deliver("stripe", customer(9, "DE"))
    assert len(sent(world)) == 1


def test_a_patch_that_was_held_back_on_old_members_is_sent(make_world):
    mapping = (
        "source: {connection: app}\ndestination: {connection: backend, path: /people, method: PATCH}\n"
        f"fields: {{name: {NAME}}}\n{ACTIVE}"
    )
    world = make_world(files=with_backend(DATED) | {"people.yaml": mapping})
    world.deliver("app", dated(1, **KIM, **OFF), dated(3, last="Park"), dated(2, active=True))
    assert [jsontext.loads(call.body)["name"] for call in world.apps["http"].received] == ["Kim Lee", "Kim Park"]


OPEN = "filters: [{field: status, op: equals, value: open}]\nonFiltered: update"


@pytest.mark.parametrize("method", ["PATCH", "POST"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_first_request_has_the_fields_of_events_that_could_make_no_record(make_world, method, order):
    world = sending(make_world, method, OPEN)
    story = [bill(3), bill(5, "void", note="late")]
    world.deliver("stripe", customer(1, "DE"), *(story[step] for step in order))
    assert jsontext.loads(world.apps["http"].received[-1].body) == {"status": "void", "note": "late", "country": "DE"}


@pytest.mark.parametrize("method", ["PATCH", "POST", "PUT"])
@pytest.mark.parametrize(("order", "statuses"), [((0, 1), ["open", "void"]), ((1, 0), ["void"])])
def test_an_unanswered_first_request_takes_a_new_key_only_for_such_an_event_since(make_world, method, order, statuses):
    world = sending(make_world, method, OPEN)
    world.deliver("stripe", customer(1, "DE"))
    story = [bill(3), bill(5, "void")]
    world.apps["http"].fail(Fault(lands=True))
    for step in order:
        world.post("stripe", story[step])
        world.work()
        world.clock.sleep(31)
        for retry in world.queues.held("EventsQueue"):
            retry.visible_at = world.clock.now() + 100
    world.settle()
    assert [jsontext.loads(call.body)["status"] for call in world.apps["http"].received] == statuses


def posting_what_is_open(make_world):
    destination = f"destination: {{{SENDERS['POST']}}}\nfields: {{status: status, note: note}}"
    return make_world(files=with_backend(DATED) | {"bills.yaml": f"source: {{connection: app}}\n{destination}\n{OPEN}"})


def test_a_first_post_has_nothing_of_an_older_event_that_the_filters_held_back(make_world):
    world = posting_what_is_open(make_world)
    world.deliver("app", dated(1, status="draft", note="not for them"), dated(2, status="open"))
    assert [jsontext.loads(call.body) for call in world.apps["http"].received] == [{"status": "open"}]


def test_nor_does_such_an_event_have_it_act_twice(make_world):
    world = posting_what_is_open(make_world)
    events = [dated(2, status="open"), dated(1, status="draft", note="not for them")]
    deliver_with_a_lost_answer(world, "http", events, 0, connection="app")
    assert [jsontext.loads(call.body) for call in world.apps["http"].received] == [{"status": "open"}]


@pytest.mark.parametrize("way", ["POST", "post"])
@pytest.mark.parametrize("on_filtered", ["update", "delete"])
def test_a_post_that_is_held_back_for_a_missing_record_goes_when_that_lands(make_world, way, on_filtered):
    world = sending(make_world, way, f"{GERMAN}onFiltered: {on_filtered}\n")
    world.deliver("stripe", bill(), customer(2, "DE"))
    assert len(sent(world)) == 1


def test_a_post_whose_lookup_was_skipped_does_not_go_again_when_the_record_lands(make_world):
    world = sending(make_world, "POST", NOT_US)
    world.deliver("stripe", bill())
    assert len(sent(world)) == 1
    world.deliver("stripe", customer(2, "DE"))
    assert len(sent(world)) == 1
