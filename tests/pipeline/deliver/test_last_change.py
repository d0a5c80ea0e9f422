"""A webhook with no `eventTime` goes by arrival, unless its object's `updated_at` shows that it is late."""

from itertools import permutations

import pytest

from tests.support.tables import CONNECTIONS, column, mapped


def orders(make_world, source=""):
    fields = {"Status": "status", "Name": "{template: '{first} {last}'}"}
    return make_world(
        files=CONNECTIONS | mapped("orders", f"connection: app, deleteOn: [order.deleted]{source}", fields)
    )


def at(minute):
    return f"2025-01-01T10:{minute:02}:00Z"


def order(status, time, key=1, **more):
    return {"type": "order.updated", "id": key, "status": status, "updated_at": time, **more}


@pytest.mark.parametrize(
    "time", [at, lambda minute: 1_750_000_000 + minute, lambda minute: 1_750_000_000_000 + 1000 * minute]
)
@pytest.mark.parametrize("wrapper", [None, "data", "order"])
def test_in_any_order(make_world, time, wrapper):
    world = orders(make_world, f", record: $.{wrapper}" if wrapper else "")
    story = [
        {"status": "new", "first": "Kim", "last": "Lee", "a": 1, "b": 2, "c": 3},
        {"status": "open"},
        {"last": "Park"},
    ]
    for key, steps in enumerate(permutations(range(3))):
        for step in steps:
            record = {"id": key + 1, "updated_at": time(step), **story[step]}
            world.deliver(
                "app", {"type": "order.updated"} | ({"id": f"evt_{step}", wrapper: record} if wrapper else record)
            )
    assert {(row["Status"], row["Name"]) for row in world.rows("orders")} == {("open", "Kim Park")}


def test_a_late_update_brings_no_deleted_row_back(make_world):
    world = orders(make_world)
    world.deliver("app", order("new", at(1)), order("gone", at(3), type="order.deleted"), order("open", at(2)))
    assert world.rows("orders") == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (order("open", at(5)), order("paid", at(5))),
        (order("open", "2205-01-01T00:00:00Z"), order("paid", at(0))),
        (order("open", "2025-10-26 02:50"), order("paid", "2025-10-26 02:10")),
        (order("open", at(5)), order("paid", at(0), key=2)),
        (order("open", at(5)), order("paid", at(0), type="invoice.updated")),
        (
            order("open", None, buyer={"id": 7, "updated_at": at(5)}),
            order("paid", None, buyer={"id": 7, "updated_at": at(0)}),
        ),
        (order("open", at(5)), order("paid", "0001-01-01T00:00:00Z")),
        (order("open", "2025-01-01T10:05:00.200Z"), order("paid", at(5))),
        (order("open", at(5), key=None, uuid="a"), order("paid", at(0), key=None, uuid="b")),
        (order("open", at(5)), order("paid", at(0), type="order.restored")),
    ],
    ids=[
        "the same time",
        "a false time",
        "no offset",
        "another id",
        "another kind",
        "another object",
        "a zero time",
        "a time cut to seconds",
        "no id",
        "a restoration",
    ],
)
def test_arrival_still_decides_with(make_world, first, second):
    world = orders(make_world, ", key: number")
    world.deliver("app", first | {"number": "A"}, second | {"number": "A"})
    assert column(world, "orders", "Status") == {"A": "paid"}


def test_a_deletion_that_holds_an_old_copy_deletes(make_world):
    world = orders(make_world)
    world.deliver("app", order("new", at(2)), order("open", at(3)), order("gone", at(1), type="order.deleted"))
    assert world.rows("orders") == []


def test_but_not_an_object_that_was_made_again_since(make_world):
    world = orders(make_world)
    world.deliver("app", order("new", at(5), type="order.created"), order("gone", at(3), type="order.deleted"))
    assert column(world, "orders", "Status") == {"1": "new"}


@pytest.mark.parametrize(
    ("newest", "paid_at", "expected"),
    [({}, 4, "open"), ({"status": "shipped"}, 4, "shipped"), ({}, 7, "paid"), ({"status": "shipped"}, 7, "paid")],
)
def test_a_late_event_stays_after_another_objects_that_came_before_it(make_world, newest, paid_at, expected):
    world = orders(make_world, ", key: number")
    first = {"type": "order.updated", "id": 1, "updated_at": at(6), "first": "Kim", **newest}
    story = first, order("paid", at(paid_at), key=9, type="payment.updated"), order("open", at(5))
    world.deliver("app", *(event | {"number": "A"} for event in story))
    assert column(world, "orders", "Status") == {"A": expected}


@pytest.mark.parametrize(
    "before",
    [order("failed", at(3), key=8, type="payment.updated"), {"type": "note.added", "status": "held"}],
    ids=["another that is late", "one with no time"],
)
def test_and_leaves_the_others_in_their_order(make_world, before):
    world = orders(make_world, ", key: number")
    newest, late = ({"type": "order.updated", "id": 1, "updated_at": at(minute), "first": "Kim"} for minute in (9, 5))
    story = newest, before, order("paid", at(4), key=9, type="payment.created"), late
    world.deliver("app", *(event | {"number": "A"} for event in story))
    assert column(world, "orders", "Status") == {"A": "paid"}
