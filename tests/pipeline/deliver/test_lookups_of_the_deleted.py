"""A lookup reads a record that has been deleted since its event as that was, or warns that it cannot."""

from functools import partial
from itertools import permutations

import pytest

from hookmap.model import jsontext
from hookmap.sources import source_for
from hookmap_tools.operations.runs.pause import set_paused
from tests.operations.test_erase import erase
from tests.pipeline.deliver.test_former_holders import LOOKUP, A, B, happened, shop
from tests.pipeline.deliver.test_former_holders import bill as bill_to
from tests.pipeline.deliver.test_former_holders import customer as holder
from tests.pipeline.deliver.test_key_holders import send, send_product, variant_shop
from tests.pipeline.deliver.test_late_changes import CUSTOMERS
from tests.pipeline.deliver.test_lookups_from_history import resume, with_a_held_order
from tests.pipeline.deliver.test_lookups_in_a_backlog import now
from tests.pipeline.deliver.test_references import COUNTRY, bill, billing, customer
from tests.pipeline.deliver.test_taking_back import GERMAN, NOT_US, backfill_with_no_time, bills, with_an_old_customer
from tests.pipeline.deliver.test_taking_back import bill as bill_with
from tests.support.tables import CONNECTIONS, DATED, column, dated, mapped
from tests.support.world import SECRET, URL, stripe_event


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
    [[{2: "B"}], [{2: "B"}, {3: "A"}], [{3: "A"}], [{1: "C"}, {2: "B"}], [{1: "C"}, None]],
    ids=["removed", "and its SKU used again", "replaced", "under another SKU", "with its product"],
)
def test_an_order_in_a_backlog_reads_a_variant_that_is_gone(make_world, changes):
    world = with_a_held_order(make_world)
    for skus in changes:
        send_product(world, skus) if skus else send(world, "products/delete", id=1)
    resume(world)
    assert column(world, "bills", "Name") == {"old": "v1"}


@pytest.mark.parametrize(("seconds", "paused"), [((2, 1, 3, 4, 5), True), ((3, 5, 4, 2, 1), False)], ids=str)
def test_and_not_an_earlier_product_that_had_its_sku(make_world, seconds, paused):
    world = variant_shop(make_world, LOOKUP)
    source = source_for(world.project.connections["shopify"])
    story = {
        1: ("products/update", {"id": 1, "variants": [{"id": 11, "sku": "A", "name": "earlier"}]}),
        2: ("products/delete", {"id": 1}),
        3: ("products/update", {"id": 2, "variants": [{"id": 21, "sku": "A", "name": "ordered"}]}),
        4: ("orders/updated", {"id": "old", "email": "A"}),
        5: ("products/update", {"id": 2, "variants": [{"id": 22, "sku": "B"}]}),
    }
    set_paused(world.stack, "bills", paused)
    for second in seconds:
        (topic, body), time = story[second], 1_750_000_000 + second
        request = source.sign(f"{URL}/shopify", jsontext.dumps(body), SECRET, event_type=topic, now=time)
        world.receiver.receive("shopify", request)
        world.settle(within=3)
    resume(world)
    assert column(world, "bills", "Name") == {"old": "ordered"}


def test_and_not_the_record_that_has_been_made_again(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world), "US"))
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", bill(now(world)))
    world.deliver("stripe", customer(now(world), "US", verb="deleted"), customer(now(world), "DE"))
    resume(world)
    assert column(world, "bills", "Country") == {"in_1": "US"}


def test_nor_if_its_own_sender_was_late(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(1, "US"), customer(4, "US", verb="deleted"), customer(5, "DE"), bill(3))
    assert column(world, "bills", "Country") == {"in_1": "US"}


def test_a_deletion_of_the_events_own_second(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(1, "US"), customer(3, "US", verb="deleted"), bill(3))
    assert column(world, "bills", "Country") == {"in_1": "US"}


def plans(make_world, path="id"):
    events = "events: [customer.subscription.*], deleteOn: [customer.subscription.deleted]"
    bills = mapped("bills", "connection: stripe, events: [bill.*]", {"Plan": COUNTRY.replace("country", path)})
    return make_world(
        files=CONNECTIONS | mapped("customers", f"connection: stripe, key: customer, {events}", {"Plan": "id"}) | bills
    )


def subscription(step, second, **more):
    """`+a` makes a, and `-a` deletes it."""
    verb = {"+": "created", "-": "deleted"}[step[0]]
    return happened(
        f"customer.subscription.{verb}", second, id=step[1], object="subscription", customer="cus_1", **more
    )


@pytest.mark.parametrize(("before", "after"), [("+a +b", "-b"), ("+a -a +b", "-b +c")])
def test_the_object_that_a_shared_row_showed(make_world, before, after):
    world = plans(make_world)
    world.deliver("stripe", *(subscription(step, now(world)) for step in before.split()))
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", bill(now(world)))
    world.deliver("stripe", *(subscription(step, now(world)) for step in after.split()))
    resume(world)
    assert (column(world, "bills", "Plan"), world.statuses(mapping="bills")) == ({"in_1": "b"}, ["delivered"])


@pytest.mark.parametrize("in_one_batch", [False, True])
def test_and_a_late_event_of_that_object(make_world, in_one_batch):
    world = plans(make_world, "note")
    world.deliver("stripe", subscription("+a", 1), subscription("-b", 14), subscription("+b", 11, note="old"))
    for event in (bill(13), subscription("+b", 12, note="new")):
        world.post("stripe", event) if in_one_batch else world.deliver("stripe", event)
    world.settle()
    assert column(world, "bills", "Plan") == {"in_1": "new"}


def test_a_late_deletion_shows_whose_values_were_meant(make_world):
    world = plans(make_world)
    world.deliver("stripe", subscription("+a", 2), bill(13), subscription("-b", 14))
    world.deliver("stripe", subscription("+b", 12), subscription("-a", 4))
    assert column(world, "bills", "Plan") == {"in_1": "b"}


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


def test_and_a_test_event_hides_no_live_value(make_world):
    world, in_test_mode = billing(make_world), customer(2, "AT") | {"livemode": False}
    world.deliver("stripe", customer(1, "US"), in_test_mode, customer(4, "US", verb="deleted"), bill(3))
    assert (column(world, "bills", "Country"), said(world)) == ({"in_1": "US"}, [])


def test_a_file_with_no_time_does_not_stand_in_for_what_has_left_history(make_world, tmp_path):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world), "US"))
    world.pass_days(45)
    backfill_with_no_time(world, tmp_path, "AT")
    late = bill(now(world))
    world.deliver("stripe", customer(now(world), "US", verb="deleted"), late)
    assert (column(world, "bills", "Country"), said(world)) == ({"in_1": None}, [("deleted_reference", "warning")])


@pytest.mark.parametrize("verb", ["updated", "deleted"])
def test_nothing_is_read_under_the_former_address_of_someone_who_is_erased(make_world, verb):
    world = shop(make_world, LOOKUP | {"To": "email"})
    world.deliver("stripe", holder(1, A), holder(3, B), holder(4, B, verb=verb))
    erase(world, B)
    world.deliver("stripe", bill_to(2))
    assert column(world, "bills", "Name") == {"old": None}


def test_an_address_that_a_deleted_person_had_left_by_then_is_warned_of(make_world):
    world = shop(make_world, LOOKUP | {"To": "email"})
    world.deliver("stripe", holder(1, A), holder(3, B), holder(5, B, verb="deleted"), bill_to(4))
    assert said(world) == [("deleted_reference", "warning")]


def test_a_deletion_of_its_second_lets_no_held_event_through(make_world):
    world = bills(make_world, NOT_US)
    world.deliver("stripe", customer(now(world), "US"))
    world.pass_days(45)
    world.deliver("stripe", bill(second := now(world)), customer(second, "US", verb="deleted"))
    assert world.rows("bills") == []


@pytest.mark.parametrize("is_late", [True, False])
def test_without_history_no_earlier_event_reads_the_record_that_was_made_again(make_world, is_late):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world), "US"))
    world.pass_days(45)
    set_paused(world.stack, "bills", True)
    billed, changes = bill(now(world)), [customer(now(world), "US", verb="deleted"), customer(now(world), "DE")]
    world.deliver("stripe", *([*changes, billed] if is_late else [billed, *changes]))
    resume(world)
    assert column(world, "bills", "Country") == {"in_1": None}
    assert said(world) == [("deleted_reference", "warning")]


def with_the_note_gone_from_history(make_world):
    world = plans(make_world, "note")
    world.deliver("stripe", subscription("+a", now(world), note="pro"))
    world.pass_days(45)
    world.deliver("stripe", subscription("+b", now(world)))
    return world


def test_and_a_shared_row_has_the_values_of_the_objects_that_are_left(make_world):
    world = with_the_note_gone_from_history(make_world)
    late = bill(now(world))
    world.deliver("stripe", subscription("-b", now(world)), late)
    assert column(world, "bills", "Plan") == {"in_1": "pro"}


def test_one_object_of_a_deleted_shared_row_does_not_stand_for_those_that_have_left_history(make_world):
    world = with_the_note_gone_from_history(make_world)
    late = bill(now(world))
    world.deliver("stripe", subscription("-a", now(world)), subscription("-b", now(world)), late)
    assert ("deleted_reference", "warning") in said(world)


def with_prices(make_world):
    source = "connection: app, events: [product.*], record: '$.variants[*]', parent: $.id, deleteOn: [product.deleted]"
    lookup = {"Of": "variant", "Price": "{from: variant, steps: [{lookupField: {mapping: variants, path: price}}]}"}
    files = mapped("variants", f"{source}, onRemoved: delete", {"Price": "price"})
    return make_world(files=DATED | files | mapped("bills", "connection: app, events: [saved]", lookup))


@pytest.mark.parametrize(
    ("story", "price"),
    [
        ([("P", [7, 8]), ("P", [8])], None),
        ([("P", [7, 8]), ("P", None)], None),
        ([("P", [7, 8]), ("Q", [7]), ("P", [8])], "Q"),
        ([("P", [7, 8]), ("Q", [7]), ("P", None)], "Q"),
        ([("P", [7, 8]), ("P", [8]), ("Q", [7]), ("P", None)], "Q"),
    ],
    ids=["removed", "with its product", "moved", "its first product deleted", "moved, and that deleted"],
)
def test_a_variant_is_read_for_as_long_as_a_product_has_it(make_world, story, price):
    world, orders = with_prices(make_world), list(permutations(range(len(story))))

    def event(number, second):
        product, variants = story[second]
        listed = {"variants": [{"id": f"{number}v{one}", "price": product} for one in variants]} if variants else {}
        return dated(second, type=f"product.{'updated' if variants else 'deleted'}", id=f"{number}{product}", **listed)

    for place in range(len(story)):
        for number, order in enumerate(orders):
            world.post("app", event(number, order[place]))
        world.settle()
    world.deliver("app", *(dated(9, id=number, variant=f"{number}v7") for number in range(len(orders))))
    assert list(column(world, "bills", "Price").values()) == [price] * len(orders)


def test_and_once_it_is_back_in_the_second_that_it_left(make_world):
    def listing(second, *ids):
        return dated(second, type="product.updated", id="P", variants=[{"id": one, "price": "9"} for one in ids])

    world = with_prices(make_world)
    world.deliver("app", listing(5, "w"), listing(4, "v", "w"), listing(5, "v", "w"), dated(9, id=1, variant="v"))
    assert column(world, "bills", "Price") == {"1": "9"}


@pytest.mark.parametrize("on_filtered", ["delete", "keep"])
@pytest.mark.parametrize(
    "filters",
    [
        GERMAN,
        GERMAN.replace("{field: customer,", "{field: to, op: equals, value: {from: customer,").replace(
            ", op: equals, value: DE", "}"
        ),
    ],
    ids=["left", "right"],
)
def test_a_filter_on_a_deleted_record_with_no_history_updates_a_row_and_makes_none(make_world, filters, on_filtered):
    world = bills(make_world, f"{filters}onFiltered: {on_filtered}\n")
    to_germany = partial(bill_with, to="DE")
    with_an_old_customer(world).deliver(
        "stripe", to_germany(2), customer(3, "DE", verb="deleted"), to_germany(4, "refunded")
    )
    world.deliver("stripe", to_germany(5, key="in_2"))
    assert (column(world, "bills", "Status"), said(world).count(("filter_in_doubt", "warning"))) == (
        {"in_1": "refunded"},
        2,
    )
