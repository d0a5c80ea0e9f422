"""A change that happened after an event is left out of its lookups, though it arrived first."""

from itertools import permutations

import pytest

from hookmap.store.formats import DAY
from tests.pipeline.deliver.test_late_changes import CUSTOMERS
from tests.pipeline.deliver.test_references import COUNTRY, bill, billing, customer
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
def test_an_event_that_is_older_than_history_reads_the_newest_and_warns_if_that_differs(make_world, country, said):
    world = billing(make_world)
    world.clock.sleep(32 * DAY)
    world.deliver("stripe", customer(0, "US"), customer(30, country), bill(20))
    assert (column(world, "bills", "Country"), warnings(world)) == ({"in_1": country}, said)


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
