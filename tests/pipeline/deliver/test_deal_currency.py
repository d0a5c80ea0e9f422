"""A sender of small events may change an amount without its currency, or the currency alone."""

from decimal import Decimal
from itertools import permutations

import pytest

from tests.pipeline.deliver.test_carry_over import people
from tests.support.tables import DATED, column, dated, mapped

LARGE = {"name": "Order", "owner": "Kim", "note": "rush", "items": 3}
WHOLE = LARGE | {"total": 49, "currency": "EUR"}
FIELDS = {
    "plain": {"amount": "total"},
    "money": {"amount": {"from": "total", "steps": [{"money": {"unit": "major"}}]}},
    "with its code": {"amount": "total", "deal_currency_code": "currency"},
}


def deals(make_world, fields):
    destination = {"connection": "hubspot", "object": "deals", "key": "ref"}
    fields = {"dealname": "id", "dealstage": {"value": "Closed Won"}, **fields}
    mapping = {"source": {"connection": "app"}, "destination": destination, "fields": fields}
    return make_world(files=DATED | {"deals.yaml": mapping})


def shown(world):
    return {(row.get("amount"), row.get("deal_currency_code")) for row in world.rows("deals")}


@pytest.mark.parametrize("fields", FIELDS.values(), ids=FIELDS)
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([{"currency": "GBP"}], (49, "GBP")),
        ([{"total": 60}], (60, "EUR")),
        ([{"currency": "GBP"}, {"total": 60}], (60, "GBP")),
        ([{"total": 60}, {"currency": "GBP"}], (60, "GBP")),
        ([LARGE | {"currency": "GBP"}], (49, "GBP")),
        ([LARGE | {"total": 60}], (60, "EUR")),
        ([LARGE, {"currency": "GBP"}], (49, "GBP")),
    ],
)
def test_in_any_order(make_world, fields, changes, expected):
    world, story = deals(make_world, fields), [WHOLE, *changes]
    for key, order in enumerate(permutations(range(len(story)))):
        world.deliver("app", *(dated(step, **story[step], id=f"d{key}") for step in order))
    assert shown(world) == {expected}
    # A late amount is refused beside a newer code, and that code's event then brings it.
    failures = {problem["code"] for one in world.failures_queue() for problem in one["problems"]} - {"carried_over"}
    assert failures <= ({"currency_mismatch"} if "deal_currency_code" in fields else set())


@pytest.mark.parametrize(
    ("path", "first", "change"),
    [
        ("total", {"total": 49, "total_currency": "EUR"}, {"total_currency": "GBP"}),
        ("price.net", {"price": {"net": 49, "currency": "EUR"}}, {"price": {"currency": "GBP"}}),
        ("price.net", {"price": {"net": 49}, "currency": "EUR"}, {"currency": "GBP"}),
    ],
)
def test_wherever_the_currency_is_named(make_world, path, first, change):
    world = deals(make_world, {"amount": path})
    world.deliver("app", dated(1, **LARGE, **first), dated(2, **change))
    assert shown(world) == {(49, "GBP")}


def test_the_amount_outlasts_many_events_edits_and_sweep(make_world):
    world = deals(make_world, FIELDS["plain"])
    world.deliver("app", dated(0, **WHOLE, more=1), dated(1, total=60))
    world.deliver("app", *(dated(second, **LARGE) for second in range(2, 20)))
    world.edit("deals", "Closed Won", "Closed Lost")
    world.edit("deals", "Closed Lost", "Closed Won")
    for _ in range(2):
        world.sweep()
        world.clock.sleep(1000)
    world.deliver("app", dated(30, currency="GBP"))
    assert shown(world) == {(60, "GBP")}


def test_an_event_that_changes_neither_leaves_what_a_person_typed(make_world):
    world = deals(make_world, FIELDS["plain"])
    world.deliver("app", dated(1, **WHOLE))
    world.by_hand("deals", *world.rows_by_id("deals"), {"amount": Decimal(45)})
    world.deliver("app", dated(2, note="later"), dated(3, currency="EUR"), dated(4, **LARGE, currency="EUR"))
    assert shown(world) == {(45, "EUR")}


def test_money_in_any_other_app_too(make_world):
    world = people(make_world, {"Total": "{from: total, steps: [{money: {unit: major}}]}"})
    world.deliver("app", dated(1, **WHOLE), dated(2, currency="GBP"))
    assert column(world, "people", "Total") == {"1": "£49.00"}


@pytest.mark.parametrize("source", ["connection: app", "connection: app, key: ref"])
def test_a_currency_takes_the_newest_amount_whichever_type_of_event_brought_it(make_world, source):
    world = people(make_world, {"Total": "{from: total, steps: [{money: {unit: major}}]}"}, source=source)
    story = [("deal", WHOLE), ("price", {"total": 60, "currency": "EUR"}), ("deal", {"currency": "GBP"})]
    world.deliver("app", *(dated(at, type=f"{kind}.updated", ref=1, **one) for at, (kind, one) in enumerate(story)))
    assert column(world, "people", "Total") == {"1": "£60.00"}


@pytest.mark.parametrize(("change", "expected"), [({"currency": "GBP"}, "£5.00"), ({"amount": 6}, "€6.00")])
def test_in_any_destination_half_of_a_price_gets_the_other_half(make_world, change, expected):
    fields = {"Price": "{from: price.amount, steps: [{money: {unit: major}}]}"}
    world = make_world(files=DATED | mapped("parts", "connection: app", fields))
    whole = LARGE | {"currency": "USD", "price": {"amount": 5, "currency": "EUR"}}
    world.deliver("app", dated(1, **whole), dated(2, price=change))
    assert column(world, "parts", "Price") == {"1": expected}


def test_but_a_large_event_gets_no_other_amount_that_it_leaves_out(make_world):
    money = "{money: {unit: major}}"
    fields = {
        "Net": f"{{from: total, steps: [{money}, {{subtract: {{from: discount, default: 0}}}}]}}",
        "Total": f"{{from: total, steps: [{money}]}}",
        "Discount": f"{{from: discount, steps: [{money}]}}",
    }
    world = make_world(files=DATED | mapped("orders", "connection: app", fields))
    world.deliver("app", dated(1, **WHOLE, discount=9), dated(2, **WHOLE | {"total": 60}))
    assert column(world, "orders", "Net") == {"1": "€60.00"}


@pytest.mark.parametrize(
    ("story", "net", "discount"),
    [
        ([WHOLE, {"total": 70}], "€70.00", "€9.00"),
        ([WHOLE | {"total": 60, "currency": "GBP"}], "£60.00", "€9.00"),
        ([{"total": 60, "currency_code": "GBP"}], "£51.00", "£9.00"),
    ],
    ids=["a whole event has dropped it", "a whole one has another currency", "a small one names it otherwise"],
)
def test_nor_does_an_earlier_amount_or_currency_come_back(make_world, story, net, discount):
    money = "{money: {unit: major}}"
    fields = {
        "Net": f"{{from: total, steps: [{money}, {{subtract: {{from: discount, default: 0}}}}]}}",
        "Discount": f"{{from: discount, steps: [{money}]}}",
    }
    world = make_world(files=DATED | mapped("orders", "connection: app", fields))
    world.deliver("app", *(dated(at, **members) for at, members in enumerate([WHOLE | {"discount": 9}, *story])))
    assert world.rows("orders") == [{"Id": "1", "Net": net, "Discount": discount}]
