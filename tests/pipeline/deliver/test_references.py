"""Links and lookups settle by themselves, whichever record lands first."""

import time
from itertools import permutations
from unittest.mock import patch

import pytest

from hookmap.store.runs import Runs
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.dry_run.context import DryRun
from hookmap_tools.operations.dry_run.replay import predict_replay
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import Crash, codes, stripe_event

COUNTRY = "{from: customer, steps: [{lookupField: {mapping: customers, path: country}}]}"


def billing(make_world, on_missing="fail", more=""):
    link = f"{{from: customer, steps: [{{foreignKey: {{mapping: customers, onMissing: {on_missing}}}}}]}}"
    customers = "connection: stripe, events: [customer.*], deleteOn: [customer.deleted]"
    fields = {
        "Status": "status",
        "Customer": link,
        "Country": COUNTRY.replace("path:", f"onMissing: {on_missing}, path:"),
    }
    return make_world(
        files=CONNECTIONS
        | mapped("customers", customers, {"Country": "country"}, more)
        | mapped("bills", "connection: stripe, events: [bill.*]", fields, links={"Customer": "customers"})
    )


def customer(second, country, key="cus_1", verb="updated", **more):
    return stripe_event(f"customer.{verb}", {"id": key, "country": country}, created=1_750_000_000 + second, **more)


def bill(second=9, of="cus_1", status="open", key="in_1"):
    return stripe_event("bill.updated", {"id": key, "customer": of, "status": status}, created=1_750_000_000 + second)


def linked(world, mapping="bills", field="Customer", table="customers"):
    keys = {row_id: row["Id"] for row_id, row in world.rows_by_id(table).items()}
    return {key: [keys[one] for one in ids or ()] for key, ids in column(world, mapping, field).items()}


def test_a_lookup_orders_events_as_the_row_does(make_world):
    world, orders = billing(make_world), list(permutations(range(3)))
    for number, order in enumerate(orders):
        moves = [
            customer(1, new, f"cus_{number}", event_id=f"evt_{name}{number}", previous={"country": old})
            for name, old, new in [("b", "GB", "US"), ("z", "US", "DE"), ("a", "DE", "FR")]
        ]
        world.deliver("stripe", *(moves[place] for place in order), bill(of=f"cus_{number}", key=f"in_{number}"))
    assert list(column(world, "customers", "Country").values()) == ["FR"] * 6
    assert list(column(world, "bills", "Country").values()) == ["FR"] * 6


def change_while_nothing_looks_up(world, then=lambda: None):
    text = world.project.mappings["bills"].text
    world.deliver("stripe", customer(1, "US"), bill(key="in_0"))
    world.push({"bills.yaml": None})
    world.deliver("stripe", customer(2, "DE"))
    then()
    world.push({"bills.yaml": text})
    world.deliver("stripe", bill())


def test_a_lookup_sees_what_changed_while_no_mapping_looked(make_world):
    world = billing(make_world)
    change_while_nothing_looks_up(world)
    assert column(world, "bills", "Country") == {"in_0": "US", "in_1": "DE"}


def test_a_copy_that_has_missed_an_event_which_history_has_lost_is_not_used(make_world):
    world = billing(make_world)

    def expire():
        for run in world.runs(mapping="customers"):
            world.store.table.delete((f"EVENT#{run.arrival_id}", "-"))

    change_while_nothing_looks_up(world, expire)
    assert column(world, "bills", "Country") == {"in_0": "US"}
    assert [codes(run) for run in world.runs(status="failed")] == [["missing_reference"]]


def test_a_lookup_sees_every_property_that_hubspot_has_sent_one_at_a_time(make_world):
    city = "{from: contact, steps: [{lookupField: {mapping: contacts, path: properties.city}}]}"
    world = make_world(
        files=CONNECTIONS
        | mapped("contacts", "connection: hubspot", {"City": "properties.city", "Phone": "properties.phone"})
        | mapped("visits", "connection: app", {"City": city})
    )
    for number, (name, value) in enumerate([("city", "Oslo"), ("phone", "555")]):
        change = {"subscriptionType": "contact.propertyChange", "eventId": number, "objectId": 7}
        world.deliver(
            "hubspot",
            [change | {"occurredAt": 1_750_000_000_000 + number, "propertyName": name, "propertyValue": value}],
        )
    world.deliver("app", {"id": "v", "contact": "0-1:7"})
    assert column(world, "visits", "City") == {"v": "Oslo"}


def test_a_company_and_a_contact_from_one_form_are_linked_in_one_write_each(make_world):
    link = "{from: company, steps: [{foreignKey: {mapping: companies, onMissing: skip}}]}"
    world = make_world(
        files=CONNECTIONS
        | mapped(
            "a-contacts",
            "connection: app, key: email",
            {"Name": "name", "Company": link},
            table="contacts",
            links={"Company": "companies"},
        )
        | mapped("companies", "connection: app, key: company", {"Name": "company"})
    )
    at_once = world.transport

    def slow_to_make_the_company(request):
        if b"Acme" in (request.body or b"") and not request.url.endswith("listRecords"):
            time.sleep(0.2)  # A contact that did not wait for it would win the race.
        return at_once(request)

    world.transport = slow_to_make_the_company
    world.post("app", {"email": "kim@example.com", "name": "Kim", "company": "Acme"})
    world.work()
    assert linked(world, "a-contacts", "Company", "companies") == {"kim@example.com": ["Acme"]}
    assert len(world.writes("airtable")) == 2


def test_a_skipped_link_and_lookup_are_filled_in_when_the_record_lands(make_world):
    world = billing(make_world, "skip")
    world.deliver("stripe", bill())
    assert linked(world) == {"in_1": []}
    assert [(run.status, set(codes(run))) for run in world.runs()] == [("delivered", {"missing_reference"})]
    world.clock.sleep(86_400)
    world.deliver("stripe", customer(1, "US"))
    assert linked(world) == {"in_1": ["cus_1"]}
    assert column(world, "bills", "Country") == {"in_1": "US"}
    assert [(run.status, codes(run)) for run in world.runs()] == [("delivered", [])] * 2


def test_a_skipped_link_does_not_keep_the_last_one_nor_come_back_over_a_newer(make_world):
    world = billing(make_world, "skip")
    world.deliver("stripe", customer(1, "US"), bill(2), bill(3, "cus_2"))
    assert linked(world) == {"in_1": []}
    assert column(world, "bills", "Country") == {"in_1": None}
    world.deliver("stripe", bill(4), customer(5, "DE", "cus_2"))
    assert linked(world) == {"in_1": ["cus_1"]}


def test_a_deleted_parent_holds_nothing_back(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(1, "US"), bill(2), customer(3, "US", verb="deleted"))
    world.post("stripe", bill(4, status="canceled"))
    world.work()
    assert world.rows("bills") == [{"Id": "in_1", "Status": "canceled", "Country": "US"}]
    assert set(codes(world.runs()[-1])) == {"deleted_reference"}


def test_a_child_that_waits_goes_on_when_its_parents_deletion_arrives(make_world):
    world = billing(make_world)
    world.post("stripe", bill())
    world.settle(within=120)
    world.post("stripe", customer(3, "US", verb="deleted"))
    world.settle(within=120)
    assert world.rows("bills") == [{"Id": "in_1", "Status": "open"}]


@pytest.mark.parametrize("on_filtered", ["keep", "update", "delete"])
def test_a_link_to_a_filtered_record_fails_at_once_names_the_filter_and_lands_when_it_passes(make_world, on_filtered):
    world = billing(make_world, more=f"filters: [{{field: country, op: equals, value: US}}]\nonFiltered: {on_filtered}")
    world.deliver("stripe", customer(1, "DE"))
    world.post("stripe", bill())
    world.work()
    assert world.statuses(mapping="bills") == ["failed"]
    (run,) = world.runs(status="failed")
    assert codes(run) == ["filtered_reference"]
    assert 'filter 1 (country equals "US")' in run.problems[0].message
    world.deliver("stripe", customer(2, "US"))
    assert linked(world) == {"in_1": ["cus_1"]}
    assert world.failures_queue() == []


def test_under_skip_a_link_to_a_filtered_record_is_left_out(make_world):
    world = billing(make_world, "skip", "filters: [{field: country, op: equals, value: US}]")
    world.deliver("stripe", customer(1, "DE"), bill())
    assert world.rows("bills") == [{"Id": "in_1", "Status": "open", "Country": "DE"}]


def test_a_skipped_link_is_filled_in_by_the_retry_of_a_worker_that_died_before_it_stored_the_run(make_world):
    world = billing(make_world, "skip")
    world.post("stripe", bill())
    with patch.object(Runs, "put", side_effect=Crash):
        world.work()
    assert linked(world) == {"in_1": []}
    world.deliver("stripe", customer(1, "US"))
    assert (linked(world), column(world, "bills", "Country")) == ({"in_1": ["cus_1"]}, {"in_1": "US"})


def test_a_link_comes_back_with_a_row_that_a_filter_had_deleted(make_world):
    world = billing(make_world, more="filters: [{field: country, op: equals, value: US}]\nonFiltered: delete")
    world.deliver("stripe", customer(1, "US"), bill(2), customer(3, "DE"), customer(4, "US"))
    assert linked(world) == {"in_1": ["cus_1"]}


def test_a_skipped_link_is_filled_in_though_a_wake_came_before_its_run_was_stored(make_world):
    world, put = billing(make_world, "skip"), Runs.put
    customers = world.store.catalog().mappings["customers"].id

    def after_an_early_wake(runs, run, **options):
        if run.revision == 1:
            world.store.waiters.forget(world.store.waiters.partition(customers, "cus_1"), [run.id])
        return put(runs, run, **options)

    with patch.object(Runs, "put", after_an_early_wake):
        world.deliver("stripe", bill())
    world.deliver("stripe", customer(1, "US"))
    assert linked(world) == {"in_1": ["cus_1"]}


IN_THE_US = "filters: [{field: country, op: equals, value: US}]\nonFiltered: delete"


def outlive_history(world):
    world.clock.sleep(500 * 86_400)
    for item in world.store.aws.dynamodb.scan(TableName=world.env["TABLE"])["Items"]:
        if "expires" in item:
            world.store.table.delete((item["pk"]["S"], item["sk"]["S"]))
    assert world.runs() == []


def test_a_skipped_link_is_filled_in_when_its_event_has_long_left_history(make_world):
    world = billing(make_world, "skip", "filters: [{field: country, op: equals, value: US}]")
    world.deliver("stripe", bill(2), bill(2, key="in_2"), bill(3, "cus_2", key="in_2"))
    outlive_history(world)
    world.deliver("stripe", customer(4, "DE"))
    assert linked(world) == {"in_1": [], "in_2": []}
    world.deliver("stripe", customer(5, "US"))
    assert linked(world) == {"in_1": ["cus_1"], "in_2": []}
    assert column(world, "bills", "Status") == {"in_1": "open", "in_2": "open"}


def test_a_link_follows_a_replaced_row_when_its_event_has_long_left_history(make_world):
    world = billing(make_world, more=IN_THE_US)
    world.deliver("stripe", customer(1, "US"), customer(1, "US", "cus_2"), bill(2), bill(2, key="in_2"))
    world.deliver("stripe", bill(3, "cus_2", key="in_2"))
    for second in (4, 6):
        outlive_history(world)
        world.deliver("stripe", customer(second, "DE"), customer(second + 1, "US"))
        assert linked(world) == {"in_1": ["cus_1"], "in_2": ["cus_2"]}
        assert [(run.event_type, run.action) for run in world.runs(key="in_1")] == [("relink", "updated")]


def test_a_list_of_links_is_filled_in_one_at_a_time_and_keeps_its_order(make_world):
    link = "{from: buyers, steps: [{foreignKey: {mapping: customers, multiple: true, onMissing: skip}}]}"
    world = make_world(
        files=CONNECTIONS
        | mapped("customers", "connection: stripe", {"Country": "country"})
        | mapped("bills", "connection: app", {"Customer": link}, links={"Customer": "customers"})
    )
    world.deliver("stripe", customer(1, "US", "b"))
    world.deliver("app", {"id": "in_1", "buyers": ["a", "b", "c"]})
    for key, links in [("c", ["b", "c"]), ("a", ["a", "b", "c"])]:
        outlive_history(world)
        world.deliver("stripe", customer(1, "US", key))
        assert linked(world) == {"in_1": links}


def test_a_relink_does_not_bring_back_a_row_that_was_deleted_by_hand(make_world):
    world = billing(make_world, more=IN_THE_US)
    world.deliver("stripe", customer(1, "US"), bill(2))
    world.by_hand("bills", *world.rows_by_id("bills"), None)
    world.deliver("stripe", customer(3, "DE"), customer(4, "US"))
    assert (world.rows("bills"), world.statuses(key="in_1")) == ([], ["delivered", "stale"])


def test_a_relink_that_fails_can_be_replayed(make_world):
    world = billing(make_world, more=IN_THE_US)
    world.deliver("stripe", customer(1, "US"), bill(2), customer(3, "DE"))
    world.post("stripe", customer(4, "US"))
    world.work()
    for _ in range(2):
        world.apps["airtable"].fail(Fault(401))
    world.settle()
    (failed,) = world.runs(status="failed")
    assert (failed.event_type, codes(failed), linked(world)) == ("relink", ["bad_token"], {"in_1": []})
    (predicted,) = predict_replay(DryRun(world.stack), failed)
    assert [field.name for field in predicted.fields if field.written] == ["Customer"]
    world.replay()
    assert (linked(world), world.failures_queue()) == ({"in_1": ["cus_1"]}, [])


def test_links_return_to_a_record_that_is_deleted_and_made_again(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(1, "US"), bill(2), customer(3, "US", verb="deleted"), customer(4, "DE"))
    assert linked(world) == {"in_1": ["cus_1"]}


def test_links_return_to_a_row_that_was_deleted_by_hand_when_an_event_makes_it_again(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(1, "US"), bill(2))
    world.by_hand("customers", *world.rows_by_id("customers"), None)
    world.deliver("stripe", customer(3, "DE"))
    assert linked(world) == {"in_1": ["cus_1"]}


@pytest.mark.parametrize("on_missing", ["fail", "skip"])
def test_a_live_event_waits_for_the_live_record_and_a_test_event_takes_the_test_one(make_world, on_missing):
    world, test = billing(make_world, on_missing), {"livemode": False}
    world.deliver("stripe", customer(5, "XX") | test, bill(key="in_test") | test, bill())
    assert column(world, "bills", "Country").get("in_1") is None
    assert {key: to for key, to in linked(world).items() if to} == {"in_test": ["cus_1"]}
    world.deliver("stripe", customer(1, "US"))
    assert (linked(world)["in_1"], column(world, "bills", "Country")["in_1"]) == (["cus_1"], "US")
