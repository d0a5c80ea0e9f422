"""Several products have a variant with one SKU, and so one row."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from hookmap_tools.operations.runs.pause import set_paused
from tests.pipeline.deliver.test_changed_item_keys import DELETING
from tests.support.tables import DATED, column, dated, mapped

SOURCES = {
    "shopify": DELETING,
    "app": "connection: app, events: [product.*, catalog.*], record: '$.variants[*]', parent: $.id, key: sku, id: id, "
    "deleteOn: [product.deleted]",
}
LOOKUP = {"Sku": "sku", "Price": "{from: sku, steps: [{lookupField: {mapping: variants, path: price}}]}"}
ANY_SENDER = pytest.mark.parametrize("sender", SOURCES)


def shop(make_world, sender, more=""):
    variants = mapped("variants", SOURCES[sender], {"Price": "price", "Note": "note"}, more)
    return make_world(files=DATED | variants | mapped("orders", "connection: app, events: [saved]", LOOKUP))


def now(world):
    world.clock.sleep(1)
    return datetime.fromtimestamp(world.clock.now(), UTC).isoformat()


def product(world, sender, key, price, event_type="product.updated", **more):
    """With no price, its deletion."""
    at, variants = now(world), [{"id": key * 10, "sku": "A", "price": price, **more}]
    body = {"id": key, "variants": variants} if price else {"id": key}
    if sender == "shopify":
        return sender, world.signed(sender, body, "products/update" if price else "products/delete")
    return sender, world.signed(sender, body | {"at": at, "type": event_type if price else "product.deleted"})


def order_for(world, sku):
    return "app", world.signed("app", dated(0, sku=sku) | {"at": now(world)})


def send(world, requests):
    for request in requests:
        world.receiver.receive(*request)
        world.clock.sleep(0.01)
        world.settle(200)


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("event_type", ["product.updated", "catalog.synced"])
def test_any_senders_row_has_the_values_of_the_product_that_is_left(make_world, order, event_type):
    world = shop(make_world, "app")
    story = [product(world, "app", *one) for one in [(1, "of 1", event_type), (2, "of 2"), (2, None)]]
    send(world, (story[step] for step in order))
    assert column(world, "variants", "Price") == {"A": "of 1"}


@ANY_SENDER
def test_the_oldest_of_many_gets_its_values_back(make_world, sender):
    world, keys = shop(make_world, sender), range(1, 24)
    send(world, (product(world, sender, key, f"of {key}") for key in keys))
    send(world, (product(world, sender, key, None) for key in keys[:0:-1]))
    assert column(world, "variants", "Price") == {"A": "of 1"}


@ANY_SENDER
@pytest.mark.parametrize("order", [(0, 2, 3, 4, 1), (0, 3, 2, 4, 1), (0, 1, 2, 4, 3)])
def test_an_order_keeps_the_price_of_the_one_that_has_been_deleted_since(make_world, sender, order):
    world = shop(make_world, sender)
    story = [product(world, sender, *one) for one in [(1, "first"), (1, "second"), (2, "of 2")]]
    story += [order_for(world, "A"), product(world, sender, 2, None)]
    send(world, (story[step] for step in order))
    assert column(world, "orders", "Price") == {"1": "of 2"}


def test_a_former_sku_that_was_held_back_takes_nothing_from_the_new_one(make_world):
    world = shop(make_world, "shopify", "filters: [{field: price, op: equals, value: new}]")
    changes = [(1, "old", "A"), (2, "other", "B"), (1, "new", "B")]
    story = [product(world, "shopify", key, price, sku=sku) for key, price, sku in changes]
    set_paused(world.stack, "variants", True)
    world.clock.sleep(60)
    send(world, story)
    set_paused(world.stack, "variants", False)
    world.settle()
    send(world, [order_for(world, "B")])
    assert column(world, "orders", "Price") == {"1": "new"}


@ANY_SENDER
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_restored_product_has_none_of_the_old_values(make_world, sender, order):
    world = shop(make_world, sender)
    story = [
        product(world, sender, 1, "1", note="old"),
        product(world, sender, 1, None),
        product(world, sender, 1, "3"),
    ]
    send(world, (story[step] for step in order))
    assert [(row["Price"], row.get("Note")) for row in world.rows("variants")] == [("3", None)]
