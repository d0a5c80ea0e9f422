"""A lookup reads a record that has been deleted since its event as that was, or warns that it cannot."""

from itertools import permutations

import pytest

from hookmap_tools.operations.runs.pause import set_paused
from tests.operations.test_erase import erase
from tests.pipeline.deliver.test_former_holders import LOOKUP, A, shop
from tests.pipeline.deliver.test_former_holders import bill as bill_to
from tests.pipeline.deliver.test_former_holders import customer as holder
from tests.pipeline.deliver.test_key_holders import send, send_product, variant_shop
from tests.pipeline.deliver.test_late_changes import CUSTOMERS
from tests.pipeline.deliver.test_lookups_from_history import resume
from tests.pipeline.deliver.test_lookups_in_a_backlog import now
from tests.pipeline.deliver.test_references import COUNTRY, bill, billing, customer
from tests.support.tables import column, mapped
from tests.support.world import stripe_event


def said(world):
    return [
        (one.code, one.level) for run in world.runs(mapping="bills") for one in run.problems if one.field != "Customer"
    ]


@pytest.mark.parametrize("in_a_burst", [False, True])
def test_in_any_order_of_arrival(make_world, in_a_burst):
    world, orders = billing(make_world), list(permutations(range(4)))
    for place in range(4):
        for number, order in enumerate(orders):
            key = f"cus_{number}"
            changes = customer(1, "AT", key), customer(2, "US", key), customer(4, "DE", key, "deleted")
            world.post("stripe", (*changes, bill(3, key, key=key))[order[place]])
        if not in_a_burst:
            world.settle(within=200)
    world.settle()
    assert list(column(world, "bills", "Country").values()) == ["US"] * len(orders)
    assert said(world) == []


@pytest.mark.parametrize(
    "changes",
    [[{2: "B"}], [{2: "B"}, {3: "A"}], [{3: "A"}], [{1: "C"}, {2: "B"}]],
    ids=["removed", "and its SKU used again", "replaced", "under another SKU"],
)
def test_an_order_in_a_backlog_reads_a_variant_that_is_gone(make_world, changes):
    world = variant_shop(make_world, LOOKUP)
    send_product(world, {1: "A", 2: "B"})
    set_paused(world.stack, "bills", True)
    send(world, "orders/updated", id="old", email="A")
    for skus in changes:
        send_product(world, skus)
    resume(world)
    assert column(world, "bills", "Name") == {"old": "v1"}


def test_and_not_the_record_that_has_been_made_again(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world), "US"))
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", bill(now(world)))
    world.deliver("stripe", customer(now(world), "US", verb="deleted"), customer(now(world), "DE"))
    resume(world)
    assert column(world, "bills", "Country") == {"in_1": "US"}


def test_an_amount_keeps_its_unit(make_world):
    fields = {"Owed": COUNTRY.replace("country", "balance")}
    world = make_world(files=CUSTOMERS | mapped("bills", "connection: stripe, events: [bill.*]", fields))
    kim = {"id": "cus_1", "object": "customer", "balance": 4900, "currency": "usd"}
    world.deliver("stripe", stripe_event("customer.updated", kim), bill(2, key="before"))
    world.deliver("stripe", customer(9, None, verb="deleted"), bill(2, key="after"))
    assert column(world, "bills", "Owed") == {"before": "$49.00", "after": "$49.00"}


@pytest.mark.parametrize("gone", ["from history", "by erasure"])
def test_it_warns_where_the_values_are_gone(make_world, gone):
    world = billing(make_world)
    kim = {"id": "cus_1", "country": "US", "email": A}
    world.deliver("stripe", stripe_event("customer.updated", kim, created=1_750_000_000 + now(world)))
    world.pass_days(45) if gone == "from history" else erase(world, A)
    late = bill(now(world))
    world.deliver("stripe", customer(now(world), "US", verb="deleted"), late)
    assert (column(world, "bills", "Country"), said(world)) == ({"in_1": None}, [("deleted_reference", "warning")])


def test_an_event_after_the_deletion_reads_nothing(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(1, "US"), customer(2, "US", verb="deleted"), bill(3))
    assert (column(world, "bills", "Country"), said(world)) == ({"in_1": None}, [("deleted_reference", "note")])


def test_nor_does_a_live_event_read_a_test_record(make_world):
    world = shop(make_world, LOOKUP | {"To": "email"})
    world.deliver("stripe", *(one | {"livemode": False} for one in (holder(1, A), holder(3, A, verb="deleted"))))
    world.deliver("stripe", bill_to(2))
    assert column(world, "bills", "Name") == {"old": None}
