"""A change that happened after an event is left out of its lookups, though it arrived first."""

import json
from itertools import permutations

import pytest

from hookmap.store.formats import DAY
from hookmap_tools.operations.ingest.backfill import Backfiller
from tests.pipeline.deliver.test_late_changes import CUSTOMERS
from tests.pipeline.deliver.test_references import COUNTRY, bill, billing, customer
from tests.support.hubspot_events import change, merge, with_token
from tests.support.tables import CONNECTIONS, DATED, column, dated, mapped
from tests.support.world import codes, stripe_event

BILLS = "connection: stripe, events: [bill.*]"


def warnings(world):
    return [code for run in world.runs(mapping="bills") for code in codes(run)]


@pytest.mark.parametrize("was", [{"country": "US"}, {"country": None}, {}])
@pytest.mark.parametrize("in_one_batch", [False, True])
def test_in_any_order_of_arrival(make_world, was, in_one_batch):
    world = billing(make_world)
    for key, order in zip("abcdef", permutations(range(3)), strict=True):
        made = stripe_event("customer.created", {"id": key, **was}, created=1_750_000_000)
        story = [made, bill(20, key, key=key), customer(30, "DE", key)]
        for step in order:
            (world.post if in_one_batch else world.deliver)("stripe", story[step])
    world.settle()
    assert (column(world, "bills", "Country"), warnings(world)) == (dict.fromkeys("abcdef", was.get("country")), [])


def test_a_record_that_is_made_after_the_event_has_its_first_values_in_any_order(make_world):
    world = billing(make_world)
    for number, order in enumerate(permutations(range(4))):
        key = f"cus_{number}"
        story = [
            bill(1, key, key=key),
            customer(2, "US", key, "created"),
            customer(2, "AT", key),
            customer(9, "DE", key),
        ]
        world.deliver("stripe", *(story[step] for step in order))
    assert list(column(world, "bills", "Country").values()) == ["AT"] * 24


def test_a_filter_deletes_no_row_for_it(make_world):
    more = f"filters: [{COUNTRY.replace('from:', 'op: equals, value: US, field:')}]\nonFiltered: delete"
    world = make_world(files=CUSTOMERS | mapped("bills", BILLS, {"Status": "status"}, more))
    world.deliver("stripe", customer(0, "US"), bill(10), customer(30, "DE"), bill(20, status="paid"))
    assert world.rows("bills") == [{"Id": "in_1", "Status": "paid"}]


def test_however_many_changes_have_come_since(make_world):
    world = billing(make_world)
    world.deliver("stripe", *(customer(second * 2, f"C{second}") for second in range(20)), bill(5))
    assert column(world, "bills", "Country") == {"in_1": "C2"}


def customers_of_an_app(make_world, connections):
    customers = mapped("customers", "connection: app", {"Country": "country"})
    return make_world(files=connections | customers | mapped("bills", BILLS, {"Country": COUNTRY}))


def test_a_change_within_an_events_second_counts_if_it_arrived_first(make_world):
    world = customers_of_an_app(make_world, DATED)
    for time, country in (("00.0", "US"), ("20.4", "DE"), ("21.0", "FR")):
        world.deliver("app", dated(0, id="cus_1", country=country, at=f"2025-06-15T15:07:{time}Z"))
    world.deliver("stripe", bill(40))
    assert column(world, "bills", "Country") == {"in_1": "DE"}


def test_so_does_one_whose_sender_gives_no_time(make_world):
    world = customers_of_an_app(make_world, CONNECTIONS)
    for country in ("US", "DE"):
        world.deliver("app", {"id": "cus_1", "country": country})
    world.deliver("stripe", bill(40))
    assert (column(world, "bills", "Country"), warnings(world)) == ({"in_1": "DE"}, [])


@pytest.mark.parametrize(("country", "said"), [("DE", ["newer_reference"]), ("US", [])])
def test_among_samples_with_old_dates_it_reads_the_newest_and_warns_if_that_differs(make_world, country, said):
    world = billing(make_world)
    world.clock.sleep(32 * DAY)
    world.deliver("stripe", customer(0, "US"), customer(30, country), bill(20))
    assert (column(world, "bills", "Country"), warnings(world)) == ({"in_1": country}, said)


def test_a_webhook_that_is_sent_again_after_months_reads_the_record_as_it_was(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(0, "US"), customer(30, "DE"))
    world.pass_days(90)
    world.deliver("stripe", bill(20))
    assert (column(world, "bills", "Country"), warnings(world)) == ({"in_1": "US"}, [])


@pytest.mark.parametrize(("time", "country"), [("created", "US"), (None, "DE")])
def test_a_backfill_goes_by_its_time_however_old_that_is(make_world, tmp_path, time, country):
    world = billing(make_world)
    world.deliver("stripe", customer(0, "US"), customer(30, "DE"))
    world.pass_days(90)
    (file := tmp_path / "bills.json").write_text(
        json.dumps([{"id": "in_1", "customer": "cus_1", "created": 1_750_000_020}])
    )
    backfill = Backfiller(world.stack, "bills", file, time=time, event_type="bill.updated")
    with backfill.checked() as (_, checked):
        backfill.send(checked)
    world.settle()
    assert (column(world, "bills", "Country"), warnings(world)) == ({"in_1": country}, [])


def test_a_failure_on_a_looked_up_value_says_how_to_read_its_correction(make_world):
    fields = {"Country": COUNTRY.replace("}}]", "}}, toNumber]"), "Status": "{from: status, steps: [toNumber]}"}
    world = make_world(files=CUSTOMERS | mapped("bills", BILLS, fields))
    world.deliver("stripe", customer(0, "x"), bill(20, status="7"), bill(20, key="in_2"), customer(30, "49"))
    world.replay()
    errors = [one for run in world.runs(status="failed") for one in run.problems]
    assert {(one.field, "--newest-lookups" in one.fix) for one in errors} == {("Country", True), ("Status", False)}
    world.replay(all=True, newestLookups=True)
    assert world.rows("bills") == [{"Id": "in_1", "Country": "49", "Status": "7"}]
    world.clock.sleep(2)
    world.deliver("stripe", customer(40, "33"))
    world.replay(runs=[run.id for run in world.runs(mapping="bills")])
    assert column(world, "bills", "Country") == {"in_1": "49"}


def contacts(make_world, key):
    fields = {name: COUNTRY.replace("country", f"properties.{name.lower()}") for name in ("Phone", "City")}
    customers = mapped("customers", f"connection: hubspot, key: {key}", {"Phone": "properties.phone"})
    return make_world(files=CONNECTIONS | customers | mapped("bills", BILLS, fields))


@pytest.mark.parametrize(("second", "city"), [(0, {"City": "Rome"}), (2, {})])
def test_a_record_that_is_not_known_at_that_time_has_the_members_of_its_first_seconds(make_world, second, city):
    world = contacts(make_world, "objectId")
    world.deliver("hubspot", change(1, 11, "phone", "1"), change(3, 11, "city", "Rome"))
    world.deliver("hubspot", change(9, 11, "phone", "2"), change(9, 11, "city", "Bonn"))
    world.deliver("stripe", bill(second, "11"))
    assert world.rows("bills") == [{"Id": "in_1", "Phone": "1", **city}]


@pytest.mark.parametrize(("second", "phone"), [(10, "222"), (25, "111")])
def test_a_merged_record_has_its_own_values_before_the_merge_and_none_from_after_the_event(make_world, second, phone):
    world = contacts(make_world, "objectId")
    world.deliver("hubspot", change(1, 11, "phone", "111"), change(2, 12, "phone", "222"), merge(20, 11, 12, 13))
    world.deliver("hubspot", change(30, 13, "phone", "333"))
    world.deliver("stripe", bill(second, "12"))
    assert column(world, "bills", "Phone") == {"in_1": phone}


@pytest.mark.parametrize("new", [None, 13])
@pytest.mark.parametrize("is_taken", [False, True])
def test_and_so_it_has_by_its_address(make_world, new, is_taken):
    world = with_token(contacts(make_world, "properties.email"), token=True)
    world.deliver("hubspot", change(1, 11, "email", "a@example.com"), change(2, 12, "email", "b@example.com"))
    world.deliver(
        "hubspot", change(3, 12, "phone", "222"), change(4, 11, "phone", "111"), change(5, 11, "city", "Rome")
    )
    world.deliver("hubspot", merge(20, 11, 12, new))
    world.deliver("hubspot", change(50, new or 11, "phone", "999"))
    if is_taken:
        world.clock.sleep(2 * DAY)
        world.deliver("hubspot", change(2 * DAY, 14, "email", "b@example.com"), change(2 * DAY, 14, "phone", "444"))
    for name, second in (("a", 10), ("b", 10), ("b", 25)):
        world.deliver("stripe", bill(second, f"{name}@example.com", key=f"{name} at {second}"))
    assert world.rows("bills") == [
        {"Id": "a at 10", "Phone": "111", "City": "Rome"},
        {"Id": "b at 10", "Phone": "222"},
        {"Id": "b at 25", "Phone": "111", "City": "Rome"},
    ]
