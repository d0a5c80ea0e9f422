"""Lookups around two HubSpot merges in a row, where the first survivor is gone before it can be read."""

from itertools import permutations

import pytest

from tests.pipeline.deliver.test_lookups_of_late_events import contacts, warnings
from tests.pipeline.deliver.test_references import bill
from tests.support.hubspot_events import change, happened, merge, with_token
from tests.support.tables import CONNECTIONS, column, mapped

FIRST, SECOND = merge(20, 11, 12, 21), merge(40, 13, 21, 22)


def with_three_contacts(make_world, key):
    world = contacts(make_world, key)
    api = world.let_read("hubspot")
    for contact in (11, 12, 13):
        for event in (change(1, contact, "email", f"{contact}@example.com"), change(2, contact, "phone", str(contact))):
            api.learn(event)
            world.deliver("hubspot", event)
    return world, api


def phones(world):
    return list(column(world, "bills", "Phone").values())


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize(
    ("key", "named"),
    [("properties.email", "11@example.com"), ("properties.email", "12@example.com"), ("objectId", "12")],
)
@pytest.mark.parametrize(("second", "phone"), [(30, "11"), (50, "13")])
def test_it_reads_the_primary_of_the_last_merge_before_it(make_world, order, key, named, second, phone):
    world, api = with_three_contacts(make_world, key)
    for event in (FIRST, change(35, 21, "phone", "later"), SECOND):
        api.learn(event)
    story = [("hubspot", FIRST), ("stripe", bill(second, named)), ("hubspot", SECOND)]
    for place in order:
        world.deliver(*story[place])
    assert phones(world) == [phone]
    if key == "properties.email":
        assert ("older_reference" in warnings(world)) == (second == 30)


def test_a_survivor_that_was_read_counts_for_the_address_that_it_did_not_keep(make_world):
    world, api = with_three_contacts(make_world, "properties.email")
    for event in (FIRST, change(25, 21, "phone", "21"), SECOND):
        api.learn(event)
        world.deliver("hubspot", event)
    world.deliver("stripe", bill(30, "12@example.com"))
    assert phones(world) == ["21"]


def test_a_merge_that_looks_itself_up_comes_to_rest(make_world):
    own = "{from: objectId, steps: [{lookupField: {mapping: m, path: properties.phone, onMissing: skip}}]}"
    world = make_world(files=CONNECTIONS | mapped("m", "connection: hubspot, key: objectId", {"Phone": own}))
    with_token(world, token=True).deliver("hubspot", change(2, 11, "phone", "11"), change(2, 12, "phone", "12"), FIRST)
    assert (column(world, "m", "Phone"), world.statuses(status="waiting")) == ({"21": "11"}, [])


@pytest.mark.parametrize("new", [None, 21])
@pytest.mark.parametrize("address", ["11@example.com", "12@example.com"])
def test_the_survivors_deletion_ends_the_records_that_it_was_made_of(make_world, new, address):
    world, api = with_three_contacts(make_world, "properties.email, deleteOn: [contact.deletion]")
    for event in (merge(20, 11, 12, new), happened("deletion", 25, new or 11)):
        api.learn(event)
        world.deliver("hubspot", event)
    world.deliver("stripe", bill(30, address))
    assert (any(phones(world)), "deleted_reference" in warnings(world)) == (False, True)


@pytest.mark.parametrize("step", [1, -1], ids=["in order", "in reverse"])
def test_the_last_survivor_does_not_stand_for_the_first_though_it_has_the_address(make_world, step):
    world, api = with_three_contacts(make_world, "properties.email")
    second = merge(40, 21, 13, 22)
    for event in (FIRST, change(35, 21, "phone", "later"), second):
        api.learn(event)
    world.deliver("hubspot", *(FIRST, second)[::step])
    world.deliver("stripe", bill(30, "11@example.com"))
    assert (phones(world), set(warnings(world))) == (["11"], {"older_reference"})
