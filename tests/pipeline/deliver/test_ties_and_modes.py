"""Events with one time, events with a false time, test mode, and copies of one event."""

from itertools import pairwise, permutations

import pytest

from hookmap_tools.local.sandbox.app import Fault
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import body, codes, stripe_event

THINGS = CONNECTIONS | mapped("things", "connection: stripe, deleteOn: [product.deleted]", {"Name": "name"})


def product(verb, second, name, **more):
    return stripe_event(f"product.{verb}", {"id": "gold", "name": name}, created=1_750_000_000 + second) | more


@pytest.mark.parametrize("order", list(permutations(range(2))))
def test_an_invoice_that_is_finalized_and_paid_in_one_second_ends_paid(make_world, order):
    world = make_world("customers", "invoices")
    paid = body("stripe-invoice-paid") | {"id": "evt_a"}
    finalized = stripe_event(
        "invoice.finalized", paid["data"]["object"] | {"status": "open"}, created=paid["created"], event_id="evt_z"
    )
    world.deliver("stripe", body("stripe-customer-created"), *([finalized, paid][place] for place in order))
    assert [row["Status"] for row in world.rows("invoices")] == ["Paid"]
    assert not [run for run in world.runs() if "ordered_by_arrival" in codes(run)]


@pytest.mark.parametrize("order", list(permutations(range(2))))
def test_an_issue_that_is_labeled_and_closed_in_one_second_ends_closed(make_world, order):
    world = make_world(files=CONNECTIONS | mapped("issues", "connection: github", {"State": "state"}))
    opened, label = body("github-issues-opened"), {"name": "bug"}
    events = [
        opened | {"action": "labeled", "label": label, "issue": opened["issue"] | {"labels": [label]}},
        opened | {"action": "closed", "issue": opened["issue"] | {"labels": [label], "state": "closed"}},
    ]
    world.deliver("github", *(events[place] for place in order), event_type="issues")
    assert list(column(world, "issues", "State").values()) == ["closed"]


def test_a_tie_that_nothing_else_settles_goes_by_first_arrival_says_so_and_survives_replays(make_world):
    world = make_world(files=THINGS)
    first, second = product("updated", 1, "First", id="evt_z"), product("updated", 1, "Second", id="evt_a")
    world.deliver("stripe", first, second, first)
    assert column(world, "things", "Name") == {"gold": "Second"}
    earlier, later = world.runs()
    assert codes(later) == ["ordered_by_arrival"]
    assert "evt_z" in later.problems[0].message
    world.replay(runs=[earlier.id])
    assert column(world, "things", "Name") == {"gold": "Second"}


def test_first_arrival_counts_when_the_earlier_event_is_written_later(make_world):
    world = make_world(files=THINGS)
    world.edit("things", "Name: name", "Name: {from: name, steps: [{lookup: {mapping: {Second: Second}}}]}")
    world.deliver("stripe", product("updated", 1, "First"), product("updated", 1, "Second"))
    assert world.statuses() == ["failed", "delivered"]
    world.push(THINGS)
    world.replay()
    assert column(world, "things", "Name") == {"gold": "Second"}


def test_tied_events_that_agree_say_nothing(make_world):
    world = make_world(files=THINGS)
    world.deliver("stripe", product("updated", 1, "Same"), product("updated", 1, "Same"))
    assert [codes(run) for run in world.runs()] == [[], []]


def test_an_event_dated_far_ahead_fails_by_name_and_freezes_nothing(make_world):
    world = make_world(files=THINGS)
    world.deliver("stripe", product("updated", 0, "False", created=7_416_000_000), product("updated", 2, "True"))
    assert column(world, "things", "Name") == {"gold": "True"}
    assert [codes(run) for run in world.runs(status="failed")] == [["event_time_in_future"]]


HOUR = 3600


def dated(world, ahead, name, verb="updated"):
    world.clock.sleep(60)
    return product(verb, 0, name, created=int(world.clock.now()) + ahead)


@pytest.mark.parametrize("verb", ["updated", "deleted"])
def test_an_event_dated_hours_ahead_gives_way_to_the_next_that_is_on_time_even_when_replayed(make_world, verb):
    world = make_world(files=THINGS)
    world.deliver("stripe", dated(world, 3 * HOUR, "False", verb))
    world.deliver("stripe", dated(world, 0, "True"))
    assert column(world, "things", "Name") == {"gold": "True"}
    world.replay(runs=[world.runs()[0].id])
    assert column(world, "things", "Name") == {"gold": "True"}


def test_a_sender_in_the_wrong_zone_keeps_its_order_and_may_put_its_clock_right(make_world):
    world = make_world(files=THINGS)
    older, newer = dated(world, 3 * HOUR, "Older"), dated(world, 3 * HOUR, "Newer")
    world.deliver("stripe", newer, older)
    assert column(world, "things", "Name") == {"gold": "Newer"}
    world.deliver("stripe", dated(world, 0, "Right"))
    assert column(world, "things", "Name") == {"gold": "Right"}
    assert [codes(run) for run in world.runs()] == [[], ["overtaken"], []]


@pytest.mark.parametrize(("ahead", "late"), [(3 * HOUR, 200), (180, 0)])
def test_a_later_event_that_a_time_ahead_may_wrongly_outrank_says_so(make_world, ahead, late):
    world = make_world(files=THINGS)
    world.deliver("stripe", dated(world, ahead, "Ahead"))
    world.deliver("stripe", dated(world, -late, "Later"))
    assert codes(world.runs()[-1]) == ["event_time_in_future", "overtaken"]


def test_test_mode_neither_changes_nor_deletes_a_live_row(make_world):
    world = make_world(files=THINGS)
    world.deliver("stripe", product("created", 1, "Live", livemode=True))
    for event in (product("updated", 2, "Test", livemode=False), product("deleted", 3, "", livemode=False)):
        world.deliver("stripe", event)
        assert column(world, "things", "Name") == {"gold": "Live"}
    assert [codes(run) for run in world.runs(status="filtered")] == [["test_mode"]] * 2


@pytest.mark.parametrize("on_filtered", ["keep", "update", "delete"])
def test_test_mode_leaves_a_live_row_alone_under_a_filter_on_the_mode_too(make_world, on_filtered):
    live_only = f"filters: [{{field: $.livemode, op: equals, value: true}}]\nonFiltered: {on_filtered}"
    world = make_world(files=THINGS | {"things.yaml": THINGS["things.yaml"] + live_only})
    world.deliver("stripe", product("created", 1, "Live", livemode=True))
    world.deliver("stripe", product("updated", 2, "Test", livemode=False), product("deleted", 3, "", livemode=False))
    assert column(world, "things", "Name") == {"gold": "Live"}


def test_a_test_event_does_not_make_hookmap_forget_the_live_row(make_world):
    world = make_world(files=THINGS)
    world.deliver("stripe", product("created", 1, "Live", livemode=True), product("updated", 2, "Test", livemode=False))
    world.by_hand("things", *world.rows_by_id("things"), {"Id": "mistyped"})
    world.deliver("stripe", product("updated", 3, "Newer", livemode=True))
    assert world.rows("things") == [{"Id": "gold", "Name": "Newer"}]


def test_live_mode_takes_over_from_test_mode_however_late_it_comes(make_world):
    world = make_world(files=THINGS)
    world.deliver("stripe", product("created", 2, "Test", livemode=False), product("deleted", 3, "", livemode=False))
    assert world.rows("things") == []
    world.deliver("stripe", product("created", 1, "Live", livemode=True))
    assert column(world, "things", "Name") == {"gold": "Live"}


def test_a_test_deletion_leaves_a_live_slack_message(make_world):
    message = """
        source: {connection: stripe, deleteOn: [product.deleted]}
        destination: {connection: slack, channel: C0SHOP1, text: "{Name}", onRepeat: thread}
        fields: {Name: name}
    """
    world = make_world(files=CONNECTIONS | {"message.yaml": message})
    world.deliver("stripe", product("created", 1, "Live", livemode=True), product("deleted", 2, "", livemode=False))
    assert [row["text"] for row in world.rows("message")] == ["Live"]


def test_one_shopify_event_under_three_webhook_ids_makes_one_message(make_world):
    message = """
        source: {connection: shopify}
        destination: {connection: slack, channel: C0SHOP1, text: "{Name}", onRepeat: post}
        fields: {Name: name}
    """
    world = make_world(files=CONNECTIONS | {"message.yaml": message})
    for _ in range(3):
        request = world.signed("shopify", {"id": 1, "name": "#1001"}, "orders/create")
        request.headers["x-shopify-event-id"] = "one-action"
        world.receiver.receive("shopify", request)
        world.settle()
    assert [row["text"] for row in world.rows("message")] == ["#1001"]


def test_a_record_with_no_value_makes_no_row_but_still_clears_one(make_world):
    world = make_world(files=THINGS)
    world.deliver("stripe", product("created", 1, None))
    assert world.rows("things") == []
    assert codes(world.runs()[0]) == ["nothing_to_write"]
    world.deliver("stripe", product("updated", 2, "Named"), product("updated", 3, None))
    assert column(world, "things", "Name") == {"gold": None}


def test_a_misspelt_path_makes_no_row_and_its_run_gives_the_nearest_name(make_world):
    world = make_world(files=THINGS)
    world.edit("things", "Name: name", "Name: nmae")
    world.deliver("stripe", product("created", 1, "Gold"))
    (run,) = world.runs()
    assert world.rows("things") == []
    assert codes(run) == ["misspelt_path", "nothing_to_write"]
    assert '"name"' in run.problems[0].fix


@pytest.mark.parametrize("order", list(permutations(range(2))))
def test_a_live_event_that_makes_no_row_leaves_none_of_test_modes(make_world, order):
    world = make_world(files=THINGS)
    events = [product("updated", 2, "Test", livemode=False), product("updated", 1, None, livemode=True)]
    world.deliver("stripe", *(events[place] for place in order))
    assert world.rows("things") == []


def test_a_late_deletion_that_makes_two_tied_events_the_first_says_so(make_world):
    first_name = {"Name": "{from: name, write: ifEmpty}"}
    world = make_world(
        files=CONNECTIONS | mapped("things", "connection: stripe, deleteOn: [product.deleted]", first_name)
    )
    tied = product("updated", 3, "A", id="evt_a"), product("updated", 3, "B", id="evt_b")
    world.deliver("stripe", product("created", 1, "Old"), *tied, product("deleted", 2, None))
    assert column(world, "things", "Name") == {"gold": "A"}
    assert [run.event_type for run in world.runs() if "ordered_by_arrival" in codes(run)] == ["product.deleted"]


@pytest.mark.parametrize("write", ["onCreate", "ifEmpty"])
def test_a_deletion_that_comes_after_many_newer_events_makes_the_next_of_them_the_first(make_world, write):
    fields = {"First": f"{{from: name, write: {write}}}", "Name": "name"}
    world = make_world(files=CONNECTIONS | mapped("things", "connection: stripe, deleteOn: [product.deleted]", fields))
    for second in (1, 2, *range(4, 20)):
        world.post("stripe", product("updated", second, f"N{second}"))
    world.settle()
    world.deliver("stripe", product("deleted", 3, None))
    assert world.rows("things") == [{"Id": "gold", "First": "N4", "Name": "N19"}]


def test_twenty_events_of_one_second_that_say_what_they_followed_end_at_the_last(make_world):
    world = make_world(files=THINGS)
    for number in (*range(20, 0, -2), *range(1, 20, 2)):
        record, previous = {"id": "gold", "name": f"N{number}"}, {"name": f"N{number - 1}"}
        world.deliver("stripe", stripe_event("product.updated", record, previous=previous))
    assert column(world, "things", "Name") == {"gold": "N20"}


@pytest.mark.parametrize(("typed", "left"), [({}, []), ({"Note": "Mine"}, [{"Id": "gold", "Note": "Mine"}])])
def test_an_unanswered_test_write_leaves_no_row_where_live_mode_makes_none_unless_a_person_uses_it(
    make_world, typed, left
):
    world = make_world(files=CONNECTIONS | mapped("things", "connection: stripe", {"Name": "name", "Note": "note"}))
    world.apps["airtable"].fail(Fault(lands=True))
    world.post("stripe", product("updated", 2, "Test", livemode=False))
    world.work()
    world.by_hand("things", *world.rows_by_id("things"), typed)
    world.clock.sleep(61)
    for retry in world.queues.held("EventsQueue"):
        retry.visible_at = world.clock.now() + 100
    world.post("stripe", product("updated", 1, None, livemode=True))
    world.work()
    world.settle()
    assert world.rows("things") == left


@pytest.mark.parametrize("order", list(permutations(range(2))))
def test_a_tie_that_a_filter_decides_goes_by_the_lifecycle_too(make_world, order):
    only_open = "filters: [{field: status, op: equals, value: open}]\nonFiltered: delete"
    world = make_world(files=CONNECTIONS | mapped("unpaid", "connection: stripe", {"Status": "status"}, only_open))
    events = [
        stripe_event(f"invoice.{action}", {"id": "in_1", "object": "invoice", "status": status})
        for action, status in (("finalized", "open"), ("paid", "paid"))
    ]
    world.deliver("stripe", *(events[place] for place in order))
    assert world.rows("unpaid") == []
    assert not [run for run in world.runs() if "ordered_by_arrival" in codes(run)]


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 0, 1)])
def test_a_reopening_takes_the_lifecycle_out_of_its_tie(make_world, order):
    world = make_world(files=CONNECTIONS | mapped("issues", "connection: github", {"Title": "title"}))
    opened = body("github-issues-opened")

    def event(action, state, title, **more):
        return opened | {"action": action, "issue": opened["issue"] | {"state": state, "title": title}, **more}

    edited = event("edited", "open", "new", changes={"title": {"from": "old"}})
    events = event("closed", "closed", "old"), event("reopened", "open", "old"), edited
    world.deliver("github", *(events[place] for place in order), event_type="issues")
    assert list(column(world, "issues", "Title").values()) == ["new"]


def changes_of(notes):
    """Updates of one second, each of which says what it followed."""
    return [
        stripe_event("product.updated", {"id": "gold", "name": new}, previous={"name": old})
        for old, new in pairwise(notes)
    ]


def test_changes_that_end_where_they_began_say_that_arrival_orders_them(make_world):
    world, events = make_world(files=THINGS), changes_of("abca")
    world.deliver("stripe", events[2], events[0], events[1])
    assert "ordered_by_arrival" in codes(world.runs()[-1])


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 0, 3, 2)])
def test_the_events_of_a_payment_leave_nothing_to_arrival(make_world, order):
    only_open = "filters: [{field: status, op: equals, value: open}]\nonFiltered: delete"
    world = make_world(files=CONNECTIONS | mapped("unpaid", "connection: stripe", {"Status": "status"}, only_open))
    paid = {"id": "in_1", "object": "invoice", "status": "paid"}
    events = [
        stripe_event("invoice.finalized", paid | {"status": "open"}),
        *(stripe_event(f"invoice.{action}", paid) for action in ("paid", "payment_succeeded")),
        stripe_event("invoice.updated", paid, previous={"status": "open"}),
    ]
    world.deliver("stripe", *(events[place] for place in order))
    assert (world.rows("unpaid"), [run for run in world.runs() if "ordered_by_arrival" in codes(run)]) == ([], [])
