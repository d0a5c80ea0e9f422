"""A filter that looks up a deleted record tests the values that it had last."""

from itertools import permutations

import pytest

from hookmap_tools.operations.dry_run.context import DryRun
from hookmap_tools.operations.editor.samples import Samples
from tests.operations.test_erase import erase
from tests.pipeline.deliver.test_late_sending import sending, sent
from tests.pipeline.deliver.test_lookups_in_a_backlog import now
from tests.pipeline.deliver.test_references import COUNTRY, customer
from tests.pipeline.deliver.test_taking_back import CRASHES, GERMAN, NOT_US, bill, bills, said
from tests.pipeline.deliver.test_updates_in_doubt import FIRMS, PAYING, USERS, VARIANTS, happened, product, user
from tests.support import hubspot_events as hubspot
from tests.support.tables import CONNECTIONS, DATED, column, mapped
from tests.support.world import codes, stripe_event

NOT_A_TEST = PAYING.replace("equals, value: paid", "notEquals, value: test")


def firm(second, plan, which="f", **more):
    return happened(second, "firm.updated", id=which, plan=plan, **more)


def deleted(second, which="f"):
    return happened(second, "firm.deleted", id=which)


@pytest.mark.parametrize("on_filtered", ["keep", "update", "delete"])
@pytest.mark.parametrize("filters", [GERMAN, NOT_US])
@pytest.mark.parametrize(("country", "rows"), [("DE", ["in_1"]), ("US", [])])
def test_its_last_values_decide(make_world, on_filtered, filters, country, rows):
    world = bills(make_world, f"{filters}onFiltered: {on_filtered}\n")
    world.deliver("stripe", customer(1, "AT"), customer(2, country), customer(3, None, verb="deleted"), bill(4))
    assert (list(column(world, "bills", "Status")), "filter_in_doubt" in said(world)) == (rows, False)
    assert "last_values" in said(world)


@pytest.mark.parametrize("filters", [GERMAN, NOT_US])
def test_a_refund_lands_in_any_order_of_arrival(make_world, filters):
    world, orders = bills(make_world, filters), list(permutations(range(4)))
    for step in range(4):
        for number, order in enumerate(orders):
            who, key = f"cus_{number}", f"in_{number}"
            story = [
                customer(1, "DE", who),
                bill(2, key=key, of=who),
                customer(3, "DE", who, "deleted"),
                bill(4, "refunded", key, who),
            ]
            world.post("stripe", story[order[step]])
        world.settle()
    assert list(column(world, "bills", "Status").values()) == ["refunded"] * len(orders)


@pytest.mark.parametrize(("first", "last", "status"), [("DE", "US", "open"), ("US", "DE", "refunded")])
def test_a_last_change_counts_in_any_order_of_arrival(make_world, first, last, status):
    world, orders = bills(make_world, NOT_US), list(permutations(range(4)))
    world.deliver("stripe", *(customer(1, first, f"cus_{number}") for number in range(len(orders))))
    for step in range(4):
        for number, order in enumerate(orders):
            who, key = f"cus_{number}", f"in_{number}"
            story = [
                bill(2, key=key, of=who),
                customer(3, last, who),
                customer(4, None, who, "deleted"),
                bill(5, "refunded", key, who),
            ]
            world.post("stripe", story[order[step]])
        world.settle()
    assert list(column(world, "bills", "Status").values()) == [status] * len(orders)


def test_no_field_reads_them(make_world):
    world = bills(make_world, GERMAN, {"Status": "status", "Country": COUNTRY})
    world.deliver("stripe", customer(1, "DE"), customer(2, None, verb="deleted"), bill(3))
    assert world.rows("bills") == [{"Id": "in_1", "Status": "open"}]


@pytest.mark.parametrize("way", ["POST", "post"])
def test_a_refund_is_sent(make_world, way):
    world = sending(make_world, way)
    world.deliver("stripe", customer(1, "DE"), bill(), customer(8, None, verb="deleted"), bill(9, status="refunded"))
    assert len(sent(world)) == 2


def test_a_user_may_still_change_address(make_world):
    world = make_world(files=DATED | FIRMS | mapped("m", f"{USERS}, key: email", {"Name": "name"}, PAYING))
    world.deliver("app", firm(1, "paid"), user(2, "kim", "f"), deleted(3), user(4, "kim", "f", "b"))
    assert column(world, "m", "Name") == {"b": "kim"}


def test_each_item_of_a_list_is_tested(make_world):
    world = make_world(
        files=DATED | FIRMS | mapped("m", VARIANTS.replace("key: sku, id: id", "key: id"), {"Name": "name"}, NOT_A_TEST)
    )
    world.deliver("app", firm(1, "paid"), firm(1, "test", "t"), deleted(2), deleted(2, "t"))
    world.deliver("app", product(3, "p", kim="f", lee="t", max="f"))
    assert sorted(column(world, "m", "Name")) == ["kim", "max"]


def test_they_are_not_those_of_another_that_had_its_key(make_world):
    firms = {"firms.yaml": FIRMS["firms.yaml"].replace("record: $.data", "record: $.data, key: domain, id: id")}
    world = make_world(files=DATED | FIRMS | firms | mapped("m", USERS, {"Name": "name"}, NOT_A_TEST))
    world.deliver(
        "app", firm(1, "test", domain="a"), firm(2, "paid", "g", domain="a"), firm(3, "paid", "g", domain="b")
    )
    world.deliver("app", deleted(4), user(5, "kim", "a"))
    (run,) = world.runs(mapping="m")
    assert (world.rows("m"), codes(run)) == ([], ["last_values"])


def test_those_of_an_erased_record_are_gone(make_world):
    world = bills(make_world, GERMAN)
    kim = {"id": "cus_1", "country": "DE", "email": "kim@example.com"}
    world.deliver("stripe", stripe_event("customer.updated", kim, created=1_750_000_001))
    erase(world, "kim@example.com")
    world.deliver("stripe", customer(now(world), None, verb="deleted"), bill(now(world)))
    assert (world.rows("bills"), "filter_in_doubt" in said(world)) == ([], True)


def test_a_live_event_does_not_go_by_a_test_records(make_world):
    world = bills(make_world, GERMAN)
    world.deliver(
        "stripe", *(one | {"livemode": False} for one in (customer(1, "DE"), customer(2, None, verb="deleted")))
    )
    world.deliver("stripe", bill(3))
    assert (world.rows("bills"), "last_values" in said(world)) == ([], False)


@pytest.mark.parametrize("token", [True, False])
@pytest.mark.parametrize(("plan", "days", "rows"), [("test", 0, []), ("paid", 0, ["11"]), ("test", 45, [])])
def test_also_where_events_hold_one_property(make_world, token, plan, days, rows):
    filters = NOT_A_TEST.replace("field: firm", "field: properties.firm")
    contacts = mapped("m", "connection: hubspot, key: objectId", {"Firm": "properties.firm"}, filters)
    files = {"connections.yaml": DATED["connections.yaml"]} | FIRMS | contacts
    world = hubspot.with_token(make_world(files=CONNECTIONS | files), token)
    world.deliver("app", firm(1, plan))
    world.pass_days(days)
    world.deliver("app", deleted(2))
    world.deliver("hubspot", hubspot.change(now(world), 11, "firm", "f"))
    (run,) = world.runs(mapping="m")
    assert (list(column(world, "m", "Firm")), codes(run).count("filter_in_doubt")) == (rows, bool(days))


def users(make_world, on_filtered, source=""):
    firms = {"firms.yaml": FIRMS["firms.yaml"].replace("record: $.data", f"record: $.data{source}")}
    more = f"{NOT_A_TEST}\nonFiltered: {on_filtered}"
    return make_world(files=DATED | FIRMS | firms | mapped("m", USERS, {"Name": "name"}, more))


def minutes_later(minutes, event):
    return event | {"at": event["at"].replace("T00:00", f"T00:{minutes:02}")}


@pytest.mark.parametrize("on_filtered", ["keep", "delete"])
@pytest.mark.parametrize(
    ("source", "then"), [("", "f"), (", key: domain, id: id", "f"), (", key: domain, id: id", "g")]
)
@pytest.mark.parametrize(("first", "again", "rows"), [("paid", "test", 24), ("test", "paid", 0)])
def test_one_that_is_made_again_later_has_no_say(make_world, on_filtered, source, then, first, again, rows):
    world, orders = users(make_world, on_filtered, source), list(permutations(range(4)))
    for step in range(4):
        for n, order in enumerate(orders):
            name = f"f{n}"
            story = [
                firm(1, first, name, domain=name),
                deleted(2, name),
                user(3, f"kim{n}", name),
                minutes_later(5, firm(4, again, f"{then}{n}", domain=name)),
            ]
            world.post("app", story[order[step]])
        world.settle()
    assert len(world.rows("m")) == rows


def test_unless_that_is_within_a_minute(make_world):
    world = users(make_world, "keep")
    world.deliver("app", firm(1, "test"), deleted(2), user(3, "kim", "f"), firm(9, "paid"))
    assert column(world, "m", "Name") == {"kim": "kim"}


@pytest.mark.parametrize(
    "then", [[deleted(9)], [deleted(3)], [minutes_later(5, firm(1, "test")), minutes_later(6, deleted(1))]]
)
def test_a_second_deletion_does_not_hide_them(make_world, then):
    world = users(make_world, "keep")
    world.deliver("app", firm(1, "paid"), deleted(2), *then, user(5, "kim", "f"))
    assert column(world, "m", "Name") == {"kim": "kim"}


def test_those_that_a_lost_event_may_have_replaced_delete_no_row(make_world):
    world = bills(make_world, f"{GERMAN}onFiltered: delete\n")
    world.deliver("stripe", customer(second := now(world), "DE"), bill(second + 1))
    world.pass_days(20)
    world.deliver("stripe", customer(second - 5, "US"))
    world.pass_days(15)
    world.deliver("stripe", customer(now(world), None, verb="deleted"), bill(now(world), "refunded"))
    assert (column(world, "bills", "Status"), "filter_in_doubt" in said(world)) == ({"in_1": "refunded"}, True)


def test_a_post_does_not_go_again_when_the_record_is_restored(make_world):
    world = sending(make_world, "POST")
    world.deliver("stripe", customer(1, "DE"), customer(8, None, verb="deleted"), bill(9))
    world.deliver("stripe", customer(12, "DE"))
    assert len(sent(world)) == 1


def test_a_replay_with_the_newest_lookups_goes_by_the_restored_record(make_world):
    world = bills(make_world, GERMAN)
    world.deliver("stripe", customer(now(world), "US"), customer(now(world), None, verb="deleted"), bill(now(world)))
    world.clock.sleep(300)
    world.deliver("stripe", customer(now(world), "DE"))
    assert world.rows("bills") == []
    world.replay(runs=[run.id for run in world.runs(mapping="bills")], newestLookups=True)
    assert column(world, "bills", "Status") == {"in_1": "open"}


def subscription(second, which, country, verb="updated"):
    sent = {"object": "subscription", "id": which, "customer": "cus_1", "country": country}
    return stripe_event(f"customer.subscription.{verb}", sent, created=1_750_000_000 + second)


def by_subscriptions(make_world):
    source = "connection: stripe, events: [customer.subscription.*], deleteOn: [customer.subscription.deleted]"
    return bills(make_world, GERMAN, **mapped("customers", f"{source}, key: customer", {"Country": "country"}))


def test_of_a_shared_key_they_are_those_of_the_last_to_go(make_world):
    world = by_subscriptions(make_world)
    world.deliver("stripe", subscription(1, "a", "DE"), subscription(2, "b", "US"))
    world.deliver("stripe", subscription(3, "b", "US", "deleted"), subscription(5, "a", "DE", "deleted"))
    world.deliver("stripe", bill(4), bill(9, key="in_2"))
    assert sorted(column(world, "bills", "Status")) == ["in_1", "in_2"]


def test_and_an_earlier_one_does_not_stand_in_where_history_lacks_that(make_world):
    world = by_subscriptions(make_world)
    world.deliver("stripe", subscription(now(world), "a", "US"))
    world.pass_days(45)
    world.deliver("stripe", subscription(now(world), "b", "DE"), subscription(now(world), "b", "DE", "deleted"))
    late = bill(now(world))
    world.deliver("stripe", subscription(now(world), "a", "US", "deleted"), late)
    assert (world.rows("bills"), "filter_in_doubt" in said(world)) == ([], True)


@pytest.mark.parametrize(
    "story",
    [
        [(1, "p", "paid"), (2, "p", None), (300, "p", "test")],
        [(1, "p", "test"), (2, "p", None), (3, "q", "paid"), (4, "q", None)],
        [(1, "q", "paid"), (2, "p", "test"), (3, "p", None), (4, "q", None)],
    ],
    ids=["it comes back", "it has moved", "it was in two lists"],
)
def test_an_item_that_has_left_its_list_has_them_too(make_world, story):
    plans = mapped("firms", f"{VARIANTS}, onRemoved: delete", {"Plan": "plan"})
    world = make_world(files=DATED | plans | mapped("m", USERS, {"Name": "name"}, PAYING))
    for second, parent, plan in story:
        variants = [{"id": "v", "sku": "f", "plan": plan}] if plan else []
        listing = happened(second % 60, "product.updated", id=parent, variants=variants)
        world.deliver("app", minutes_later(second // 60, listing))
    world.deliver("app", user(9, "kim", "f"))
    assert column(world, "m", "Name") == {"kim": "kim"}


def test_a_preview_says_so_while_history_is_being_written(make_world):
    world = bills(make_world, GERMAN)
    world.deliver("stripe", bill(now(world)))
    sample = Samples(world.stack).of_run(world.runs(mapping="bills")[0])
    with CRASHES["before the run"]():
        world.post("stripe", customer(now(world), "DE"))
        world.work()
    world.post("stripe", customer(now(world), None, verb="deleted"))
    world.work()
    (record,) = DryRun(world.stack).mappings["bills"].bare.map(sample.event, sample.references)
    assert [one.code for one in record.problems] == ["destination_unavailable"]
