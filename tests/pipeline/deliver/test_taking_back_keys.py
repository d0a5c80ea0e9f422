"""An event is taken back from a row that has changed its key or been merged, and so is a key that it gave."""

import pytest

from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.runs.pause import set_paused
from tests.pipeline.deliver.test_carry_over import USERS, user
from tests.pipeline.deliver.test_taking_back import KEPT, each_crash
from tests.support.hubspot_events import change, merge
from tests.support.tables import DATED, column, dated, mapped
from tests.support.world import codes, stripe_event

A, B, C = (f"{name}@example.com" for name in "abc")
TEAMS = mapped("teams", "connection: app, record: $.data, events: [team.*]", {"On": "on"})
IS_ON = "filters: [{field: %s, steps: [{lookupField: {mapping: teams, path: 'on'}}], op: equals, value: true}]\n"


def team(second, on, key=1):
    return dated(second, type="team.updated", data={"id": key, "on": on})


def kim(second, email, key=7, **more):
    return user(second, **{"id": key, "email": email, "team": 1, "seats": f"at {second}", **more})


def members(make_world, others=None):
    people = mapped("people", f"{USERS}, events: [user.*]", {"Seats": "seats", "Note": "note"}, IS_ON % "team")
    world = make_world(files=DATED | TEAMS | people | (others or {}))
    world.deliver("app", team(0, True), team(0, True, 2))
    return world


def said(world):
    return {code for run in world.runs() for code in codes(run)} & {KEPT, "key_changed"}


@pytest.mark.parametrize(
    ("addresses", "changes", "expected"),
    [
        ("AAB", {3: False, 5: True}, {B: "at 6"}),
        ("ABB", {5: False}, {B: "at 4"}),
        ("AAB", {5: False}, {A: "at 4"}),
        ("ABB", {3: False}, {A: "at 2"}),
        ("ABC", {3: False}, {A: "at 2"}),
        ("ABC", {5: False}, {B: "at 4"}),
        ("ABA", {5: False}, {B: "at 4"}),
        ("ABA", {3: False}, {A: "at 2"}),
        ("ABC", {1: False}, {}),
    ],
)
def test_the_row_has_the_key_and_the_values_of_the_last_event_that_passed(make_world, addresses, changes, expected):
    world = members(make_world)
    world.deliver("app", *(kim(2 + 2 * at, f"{name.lower()}@example.com") for at, name in enumerate(addresses)))
    (row_id,) = world.rows_by_id("people")
    world.deliver("app", *(team(*one) for one in changes.items()))
    assert (column(world, "people", "Seats"), said(world)) == (expected, set())
    assert list(world.rows_by_id("people")) == [row_id] * len(expected)


def test_an_event_that_is_older_than_the_one_taken_back_can_still_change_the_key(make_world):
    world = members(make_world)
    world.deliver("app", kim(2, B), kim(8, B), team(7, False))
    world.deliver("app", kim(4, C, team=2))
    assert column(world, "people", "Seats") == {C: "at 4"}


def test_it_moves_again_if_the_event_did_pass(make_world):
    world = members(make_world)
    world.deliver("app", kim(2, A), kim(6, B), team(3, False))
    world.by_hand("people", *world.rows_by_id("people"), {"Note": "typed"})
    world.deliver("app", team(4, True))
    assert world.rows("people") == [{"Id": B, "Seats": "at 6", "Note": "typed"}]


def test_links_stay_with_the_row(make_world):
    link = {"Who": "{from: who, steps: [{foreignKey: {mapping: people}}]}"}
    world = members(make_world, mapped("orders", "connection: app, events: [saved]", link, links={"Who": "people"}))
    world.deliver("app", kim(2, A), dated(3, who=A), kim(6, B), team(4, False), dated(9, id=2, who=A))
    (row_id,) = world.rows_by_id("people")
    assert column(world, "orders", "Who") == {"1": [row_id], "2": [row_id]}


@each_crash
def test_a_crash_while_it_is_taken_back(make_world, crash):
    world = members(make_world)
    world.deliver("app", kim(2, A), kim(6, B))
    world.post("app", team(3, False))
    world.work()
    world.clock.sleep(61)
    world.sweep()
    with crash():
        world.work()
    world.settle()
    assert column(world, "people", "Seats") == {A: "at 2"}


def test_a_change_of_key_that_went_unanswered(make_world):
    world = members(make_world)
    world.deliver("app", kim(2, A))
    (row_id,) = world.rows_by_id("people")
    world.apps["airtable"].fail(Fault(lands=True))
    world.post("app", kim(6, B))
    world.work()
    assert column(world, "people", "Seats") == {B: "at 6"}
    world.deliver("app", team(3, False))
    assert world.rows_by_id("people") == {row_id: {"Id": A, "Seats": "at 2"}}


@pytest.mark.parametrize("is_edited", [False, True])
def test_an_event_that_is_held_back_only_on_a_later_try_changes_no_key(make_world, is_edited):
    world = members(make_world)
    set_paused(world.stack, "people", True)
    world.deliver("app", kim(2, A), kim(6, B))
    if is_edited:
        world.edit("people", IS_ON % "team", "filters: [{field: seats, op: equals, value: at 2}]\n")
    else:
        world.deliver("app", team(3, False))
    set_paused(world.stack, "people", False)
    world.settle()
    assert (column(world, "people", "Seats"), said(world)) == ({A: "at 2"}, set())


def test_the_row_keeps_its_key_where_another_has_the_earlier_one(make_world):
    world = members(make_world)
    world.deliver("app", kim(2, A), kim(6, B), kim(7, A, key=8, team=2), team(3, False))
    assert (column(world, "people", "Seats"), said(world)) == ({A: "at 7", B: "at 2"}, {KEPT})


def test_the_events_of_one_who_has_left_a_key_do_not_hold_the_next_ones_row(make_world):
    world = members(make_world)
    world.deliver("app", kim(2, A), kim(4, B), kim(6, A, key=8, team=2), team(5, False, 2))
    assert (column(world, "people", "Seats"), said(world)) == ({B: "at 4"}, set())


def test_a_row_that_was_kept_under_a_former_key_is_left_as_it_is(make_world):
    world = members(make_world)
    world.deliver("app", kim(1, B, key=8, team=2), kim(2, A), kim(4, A), kim(6, B), team(3, False), team(5, True))
    world.deliver("app", team(4, False))
    assert column(world, "people", "Seats") == {A: "at 4", B: "at 6"}
    assert KEPT in said(world)


@pytest.mark.parametrize(
    ("skus", "off", "expected", "warnings"),
    [("ABB", 5, {"B": "at 4"}, set()), ("AAB", 5, {"A": "at 4"}, set()), ("ABB", 1, {}, set())],
)
def test_an_item_of_a_list_has_the_key_of_its_last_event_that_counts(make_world, skus, off, expected, warnings):
    source = "connection: app, events: [saved], record: '$.variants[*]', key: sku, parent: $.id, onRemoved: delete"
    world = make_world(files=DATED | TEAMS | mapped("variants", source, {"Price": "price"}, IS_ON % "$.team"))
    world.deliver("app", team(0, True))
    for second, sku in zip((2, 4, 6), skus, strict=True):
        world.deliver("app", dated(second, team=1, variants=[{"id": 5, "sku": sku, "price": f"at {second}"}]))
    world.deliver("app", team(off, False))
    assert (column(world, "variants", "Price"), said(world)) == (expected, warnings)


@pytest.mark.parametrize(
    ("contact", "expected"), [(11, {"City": "Oslo", "Phone": "555"}), (12, {"City": "Bergen", "Phone": "333"})]
)
def test_from_a_merged_row(make_world, contact, expected):
    fields = {"City": "properties.city", "Phone": "properties.phone"}
    source = "connection: hubspot, key: objectId, events: [contact.propertyChange]"
    teams = mapped("teams", "connection: stripe", {"On": "on"})
    world = make_world(files=DATED | teams | mapped("contacts", source, fields, IS_ON % "objectId"))

    def switch(second, key, on):
        return stripe_event("team.updated", {"id": str(key), "on": on}, created=1_750_000_000 + second)

    world.deliver("stripe", *(switch(0, key, True) for key in (11, 12, 13)))
    world.deliver("hubspot", change(1, 11, "city", "Oslo"), change(1, 12, "phone", "333"))
    world.deliver("hubspot", change(4, 11, "city", "Bergen"), change(4, 12, "phone", "555"), merge(6, 11, 12, 13))
    world.deliver("stripe", switch(2, contact, False))
    assert (world.rows("contacts"), said(world)) == ([{"Id": "13", **expected}], set())
