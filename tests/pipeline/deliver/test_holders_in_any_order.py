"""A lookup reads whoever had the key at its time, as held-back events, late lists and deletions show too."""

from itertools import permutations
from random import Random

import pytest

from tests.support.tables import DATED, column, dated, mapped, stored_kinds

ORDERS = mapped(
    "orders",
    "connection: app, events: [saved]",
    {"Name": "{from: of, steps: [{lookupField: {mapping: m, path: name, onMissing: skip}}]}"},
)
ACTIVE = "filters: [{field: active, op: equals, value: true}]"
PEOPLE = "connection: app, events: [user.*], record: $.data, key: email"
USERS = mapped("m", f"{PEOPLE}, deleteOn: [user.deleted]", {"Name": "name"}, ACTIVE)
ITEMS = "connection: app, events: [product.*], record: '$.data.variants[*]', parent: $.data.id, key: sku, id: id"
VARIANTS = mapped("m", f"{ITEMS}, onRemoved: delete, deleteOn: [product.deleted]", {"Name": "name"}, ACTIVE)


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


def deleted(second, kind, which):
    return lambda number: dated(second, type=f"{kind}.deleted", data={"id": which + number})


def order(second):
    return lambda number: dated(second, id=number, of=f"a{number}")


STORIES = {
    "it comes back": ("kim at 3", user(1, "kim", "a"), user(2, "kim", "b", True), user(3, "kim", "a"), order(9)),
    "it leaves": ("lee at 3", user(1, "kim", "a", True), user(2, "kim", "b"), user(3, "lee", "a"), order(9)),
    "it has left for a held-back address": ("kim at 2", user(1, "kim", "a", True), user(2, "kim", "b"), order(3)),
    "it comes back, and another follows": (
        "kim at 3",
        *(user(1, "kim", "a", True), user(2, "kim", "b", True), user(3, "kim", "a"), user(5, "lee", "a", True)),
        order(4),
    ),
    "it changes address and is deleted": (
        "kim at 1",
        *(user(1, "kim", "a", True), order(2), user(3, "kim", "b", True), deleted(4, "user", "kim")),
    ),
    "it is restored with another address": (
        "kim at 1",
        *(user(1, "kim", "a"), order(2), deleted(3, "user", "kim"), user(4, "kim", "b")),
    ),
    "a sharer is deleted and restored": (
        "lee at 1",
        *(user(1, "lee", "a", True), user(2, "kim", "a", True), deleted(3, "user", "kim"), order(4)),
        user(5, "kim", "b", True),
    ),
    "it is restored after the order": (
        "kim at 10",
        *(user(2, "kim", "b", True), user(6, "kim", "a", True), deleted(8, "user", "kim"), order(9)),
        user(10, "kim", "a", True),
    ),
    "an archived product gives up its SKU": (
        "new at 2",
        *(product(1, "p", {"old": "a"}, True), product(2, "q", {"new": "a"}, True), product(3, "p", {"old": "b"})),
        order(9),
    ),
    "a variant is replaced": ("new at 2", product(1, "p", {"old": "a"}, True), product(2, "p", {"new": "a"}), order(9)),
    "SKUs are swapped back": (
        "x at 3",
        *(product(1, "p", {"x": "b", "y": "c"}, True), product(2, "p", {"x": "b", "y": "a"}, True)),
        *(product(3, "p", {"x": "a", "y": "b"}), order(9)),
    ),
    "a held-back variant leaves": (
        "x at 1",
        *(product(1, "p", {"x": "a"}), order(2), product(3, "p", {"y": "b"}), product(4, "q", {"z": "a"}, True)),
    ),
    "a sharer is out of its list for a while": (
        "x at 1",
        *(product(1, "p", {"x": "a"}, True), product(2, "q", {"y": "a"}, True), product(3, "q", {}, True)),
        *(order(4), product(5, "q", {"y": "a"}, True)),
    ),
    "a deleted sharer had given up the SKU": (
        "x at 1",
        *(product(1, "p", {"x": "a"}, True), product(2, "q", {"y": "a"}, True), product(3, "q", {"y": "b"})),
        *(order(4), deleted(5, "product", "q")),
    ),
}


@pytest.mark.parametrize("title", STORIES)
def test_in_any_order_of_arrival(make_world, title):
    name, *story = STORIES[title]
    is_of_users = story[0]("")["type"].startswith("user")
    world = make_world(files=DATED | (USERS if is_of_users else VARIANTS) | ORDERS)
    orders = list(permutations(story))
    orders = Random(1).sample(orders, min(len(orders), 24))
    for step in range(len(story)):
        for number, events in enumerate(orders):
            world.post("app", events[step](str(number)))
        world.settle()
    assert column(world, "orders", "Name") == {str(number): name for number in range(len(orders))}


def test_a_variant_with_no_row_is_not_linked_to_the_row_of_its_next_sku(make_world):
    link = {"To": "{from: of, steps: [{foreignKey: {mapping: m, onMissing: skip}}]}", "Of": "of"}
    world = make_world(
        files=DATED | VARIANTS | mapped("orders", "connection: app, events: [saved]", link, links={"To": "m"})
    )
    story = [product(1, "q", {"x": "b"}, True), product(2, "q", {"x": "b", "y": "a"}), order(3)]
    world.deliver("app", *(event("1") for event in [*story, product(8, "q", {"x": "a", "y": "b"})]))
    assert world.rows("orders") == [{"Id": "1", "Of": "a1"}]


def test_held_back_items_are_not_indexed_unless_a_mapping_refers_to_them(make_world):
    world = make_world(files=DATED | VARIANTS)
    world.deliver("app", product(1, "p", {"x": "a"})(""))
    assert "HOLDERS" not in stored_kinds(world)


def test_a_late_deletion_wakes_no_run_for_ever(make_world):
    world = make_world(files=DATED | USERS)
    story = [user(1, "lee", "a", True), user(3, "kim", "a", True), user(3, "lee", "b", True), deleted(2, "user", "lee")]
    world.deliver("app", *(event("") for event in story))
    assert column(world, "m", "Name") == {"a": "kim at 3", "b": "lee at 3"}
