"""A lookup reads a record as it was, however many events and keys that has had since."""

from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.references.copy_views import RECENT_EVENTS
from hookmap.pipeline.deliver.write.writer import Writer
from hookmap.store.formats import DAY
from hookmap.store.runs import Runs
from hookmap_tools.operations.runs.pause import set_paused
from tests.operations.test_erase import erase
from tests.pipeline.deliver.test_former_holders import LOOKUP
from tests.pipeline.deliver.test_key_holders import send, send_product, variant_shop
from tests.pipeline.deliver.test_late_changes import CUSTOMERS
from tests.pipeline.deliver.test_lookups_in_a_backlog import now
from tests.pipeline.deliver.test_references import COUNTRY, bill, billing, customer
from tests.support.tables import column, mapped
from tests.support.world import Crash, stripe_event

MANY = RECENT_EVENTS + 3


def busy(world, country="FR"):
    for _ in range(MANY):
        world.deliver("stripe", customer(now(world), country))


def resume(world):
    set_paused(world.stack, "bills", False)
    world.settle(within=120)


def with_a_held_order(make_world):
    """It is for variant 1, whose SKU is A."""
    world = variant_shop(make_world, LOOKUP)
    send_product(world, {1: "A", 2: "B"})
    set_paused(world.stack, "bills", True)
    send(world, "orders/updated", id="old", email="A")
    return world


def copy_of(world):
    return world.store.source_copies.get(world.runs(mapping="customers")[0].mapping_id, "cus_1")


@pytest.mark.parametrize("quiet_days", [0, 45], ids=["from history", "or from its copy, if history has let it go"])
def test_in_a_backlog(make_world, quiet_days):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world), "AT"), customer(now(world), "US"))
    world.pass_days(quiet_days)
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", bill(now(world)))
    busy(world)
    resume(world)
    assert column(world, "bills", "Country") == {"in_1": "US"}


def test_a_member_that_only_an_earlier_event_had(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world), "US"))
    for _ in range(3):
        world.deliver("stripe", stripe_event("customer.updated", {"id": "cus_1"}, created=1_750_000_000 + now(world)))
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", bill(now(world)))
    busy(world)
    resume(world)
    assert column(world, "bills", "Country") == {"in_1": "US"}


@pytest.mark.parametrize(("place", "country"), [(0, "US"), (1, "DE")], ids=["overtaken before the bill", "or not"])
def test_a_very_late_change_corrects_it(make_world, place, country):
    world = billing(make_world)
    early, first, late = (now(world) for _ in range(3))
    world.deliver("stripe", customer(first, "US"), bill(now(world)))
    busy(world, "US")
    world.deliver("stripe", customer([early, late][place], "DE"))
    assert column(world, "bills", "Country") == {"in_1": country}


def test_and_wakes_no_run_that_has_read_a_later_one(make_world):
    world = billing(make_world)
    for at in range(MANY + 3):
        world.deliver("stripe", customer(10 + 2 * at, "US"), bill(11 + 2 * at, key=f"in_{at}"))
    before = world.runs(mapping="bills")
    world.deliver("stripe", customer(2, "DE"))
    assert world.runs(mapping="bills") == before


@pytest.mark.parametrize("since", [1, MANY])
def test_no_older_value_of_an_erased_person_comes_back(make_world, since):
    world, kim = billing(make_world), {"id": "cus_1", "country": "DE", "email": "kim@example.org"}
    world.deliver("stripe", customer(now(world), "AT"))
    world.deliver("stripe", stripe_event("customer.updated", kim, created=1_750_000_000 + now(world)))
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", bill(now(world)))
    erase(world, "kim@example.org")
    world.deliver("stripe", *(customer(now(world), "FR") for _ in range(since)))
    resume(world)
    assert column(world, "bills", "Country") == {"in_1": "FR"}


def test_a_batch_lists_a_records_runs_once(make_world):
    world = billing(make_world)
    set_paused(world.stack, "bills", True)
    for at in range(2 * MANY):
        world.deliver("stripe", customer(now(world), f"C{at}"), bill(now(world), key=f"in_{at}"))
    with patch.object(Runs, "of_key", autospec=True, side_effect=Runs.of_key) as listing:
        resume(world)
    assert column(world, "bills", "Country") == {f"in_{at}": f"C{at}" for at in range(2 * MANY)}
    assert listing.call_count < 4


def test_it_waits_for_an_event_that_neither_the_copy_nor_history_has(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world), "AT"))
    world.post("stripe", customer(now(world), "US"))
    with patch.object(Writer, "write", side_effect=Crash):
        world.work()
    set_paused(world.stack, "bills", True)
    world.post("stripe", bill(now(world)))
    for _ in range(MANY):
        world.post("stripe", customer(now(world), "FR"))
        world.work()
    resume(world)
    assert world.rows("bills") == []
    world.settle()
    assert column(world, "bills", "Country") == {"in_1": "US"}


def test_the_copy_lets_go_of_a_value_once_history_has_none_of_the_events_that_could_read_it(make_world):
    world = billing(make_world)
    for country in ("AT", "US", "FR"):
        world.pass_days(31)
        world.deliver("stripe", customer(now(world), country))
    busy(world)
    assert {entry.cells.get("country") for entry in copy_of(world).events} - {None} == {"US", "FR"}
    for _ in range(35):
        world.clock.sleep(0.9 * DAY)
        world.deliver("stripe", customer(now(world), "FR"))
    assert {entry.cells.get("country") for entry in copy_of(world).events} - {None} == {"FR"}


@pytest.mark.parametrize(
    "changes",
    [[{1: "B", 2: "A"}], [{1: "C", 2: "A"}, {1: "B", 2: "C"}], [{1: "C", 2: "B"}, {1: "A", 2: "B"}]],
    ids=["a swap", "its SKU leaves the list", "it comes back"],
)
def test_a_variant_is_read_as_it_was_under_a_former_sku(make_world, changes):
    world = with_a_held_order(make_world)
    for skus in changes:
        send(world, "products/update", id=1, variants=[{"id": one, "sku": skus[one], "name": "later"} for one in skus])
    resume(world)
    assert column(world, "bills", "Name") == {"old": "v1"}


def test_a_very_late_event_that_empties_the_object_around_the_member(make_world):
    fields = {"Status": "status", "Country": COUNTRY.replace("country", "address.country")}
    world = make_world(files=CUSTOMERS | mapped("bills", "connection: stripe, events: [bill.*]", fields))

    def living_in(second, **address):
        return stripe_event("customer.updated", {"id": "cus_1", "address": address}, created=1_750_000_000 + second)

    world.deliver("stripe", living_in(1, country="US"), bill(3))
    world.deliver("stripe", *(living_in(10 + at, country="US") for at in range(MANY)), living_in(2))
    assert column(world, "bills", "Country") == {"in_1": None}
