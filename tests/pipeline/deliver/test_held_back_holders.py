"""An event that the filters hold back changes no row's key, and still shows who has that key."""

from itertools import permutations

import pytest

from tests.support.tables import DATED, column, dated, mapped

ORDERS = mapped(
    "orders",
    "connection: app, events: [saved]",
    {"Name": "{from: of, steps: [{lookupField: {mapping: m, path: name}}]}"},
)
ACTIVE = "filters: [{field: active, op: equals, value: true}]"
USERS = mapped("m", "connection: app, events: [user.*], record: $.data, key: email", {"Name": "name"}, ACTIVE)
ITEMS = "connection: app, events: [product.*], record: '$.data.variants[*]', parent: $.data.id, key: sku, id: id"
VARIANTS = mapped("m", f"{ITEMS}, onRemoved: delete", {"Name": "name"}, ACTIVE)


def user(second, who, key, active=False):
    def event(number):
        data = {"id": who + number, "email": key + number, "name": f"{who} at {second}", "active": active}
        return dated(second, type="user.updated", data=data)

    return event


def product(second, which, skus, active=False):
    def event(number):
        variants = [
            {"id": one + number, "sku": sku + number, "name": f"{one} at {second}", "active": active}
            for one, sku in skus.items()
        ]
        return dated(second, type="product.updated", data={"id": which + number, "variants": variants})

    return event


@pytest.mark.parametrize(
    ("files", "story", "name"),
    [
        (USERS, [user(1, "kim", "a"), user(2, "kim", "b", True), user(3, "kim", "a")], "kim at 3"),
        (USERS, [user(1, "kim", "a", True), user(2, "kim", "b"), user(3, "lee", "a")], "lee at 3"),
        (
            VARIANTS,
            [product(1, "p", {"old": "a"}, True), product(2, "q", {"new": "a"}, True), product(3, "p", {"old": "b"})],
            "new at 2",
        ),
        (VARIANTS, [product(1, "p", {"old": "a"}, True), product(2, "p", {"new": "a"})], "new at 2"),
        (
            VARIANTS,
            [product(1, "p", {"old": "a", "new": "b"}, True), product(2, "p", {"old": "c", "new": "a"})],
            "new at 2",
        ),
    ],
    ids=["it comes back", "it leaves", "an archived product gives up its SKU", "a variant is replaced", "a SKU moves"],
)
def test_a_lookup_reads_the_one_who_had_the_key_in_any_order_of_arrival(make_world, files, story, name):
    world = make_world(files=DATED | files | ORDERS)
    for number, order in enumerate(permutations(story)):
        world.deliver("app", *(event(str(number)) for event in order), dated(9, id=number, of=f"a{number}"))
    assert set(column(world, "orders", "Name").values()) == {name}
