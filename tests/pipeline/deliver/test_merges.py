"""Records that HubSpot merges end as one row."""

from itertools import permutations

import pytest

from tests.support.hubspot_events import change, happened, merge, with_token
from tests.support.tables import CONNECTIONS, mapped

FIELDS = {name.title(): f"properties.{name}" for name in ("email", "phone", "city")}


def contacts(make_world, source="events: [contact.propertyChange]"):
    return make_world(files=CONNECTIONS | mapped("contacts", f"connection: hubspot, {source}", FIELDS))


@pytest.mark.parametrize(
    ("source", "key"),
    [("events: [contact.propertyChange]", "0-1:13"), ("events: [contact.*]", "0-1:13"), ("key: objectId", "13")],
)
def test_the_primarys_row_lives_on_under_the_new_id_and_the_other_only_fills_gaps(make_world, source, key):
    world = contacts(make_world, source)
    world.deliver("hubspot", change(1, 11, "email", "kim@example.com"))
    (primary,) = world.rows_by_id("contacts")
    world.deliver("hubspot", change(2, 12, "email", "old@example.com"), change(3, 12, "city", "Oslo"))
    world.deliver("hubspot", merge(4, 11, 12, 13), change(5, 13, "phone", "555"))
    assert world.rows_by_id("contacts") == {
        primary: {"Id": key, "Email": "kim@example.com", "City": "Oslo", "Phone": "555"}
    }
    assert world.failures_queue() == []


def test_every_order_of_arrival_ends_as_one_row(make_world):
    world, orders = contacts(make_world), list(permutations(range(4)))
    stories = [
        [
            change(1, n + 1, "email", "kim@example.com"),
            change(2, n + 2, "city", "Oslo"),
            merge(3, n + 1, n + 2, n + 3),
            change(4, n + 3, "phone", "555"),
        ]
        for n in range(10, 10 + 10 * len(orders), 10)
    ]
    for step in range(4):
        world.deliver("hubspot", [story[order[step]][0] for story, order in zip(stories, orders, strict=True)])
    values = {"Email": "kim@example.com", "City": "Oslo", "Phone": "555"}
    assert sorted(world.rows("contacts"), key=lambda row: int(row["Id"][4:])) == [
        {"Id": f"0-1:{story[3][0]['objectId']}", **values} for story in stories
    ]


def test_a_merge_that_keeps_the_primarys_id_and_a_second_merge_after_it(make_world):
    world = contacts(make_world)
    world.deliver("hubspot", change(1, 11, "email", "a@example.com"), change(2, 12, "email", "b@example.com"))
    world.deliver("hubspot", merge(3, 11, 12), merge(4, 11, 14, 15), change(2, 12, "city", "Oslo"))
    assert world.rows("contacts") == [{"Id": "0-1:15", "Email": "a@example.com", "City": "Oslo"}]


def test_the_deletion_of_a_former_record_leaves_the_survivor(make_world):
    world = contacts(make_world, "deleteOn: [contact.deletion]")
    world.deliver("hubspot", change(1, 11, "city", "Oslo"), merge(2, 11, 12, 13), happened("deletion", 3, 11))
    assert world.rows("contacts") == [{"Id": "0-1:13", "City": "Oslo"}]


@pytest.mark.parametrize("early", range(3))
def test_the_other_records_newest_value_fills_the_gap_however_late_its_events_come(make_world, early):
    world = contacts(make_world)
    changes = [change(1, 12, "city", "Bergen"), change(3, 12, "phone", "555"), change(2, 12, "city", "Oslo")]
    world.deliver("hubspot", *changes[:early], merge(4, 11, 12, 13), *changes[early:])
    assert world.rows("contacts") == [{"Id": "0-1:13", "City": "Oslo", "Phone": "555"}]


def test_a_primary_that_keeps_its_id_counts_most_though_its_own_events_come_after_the_merge(make_world):
    world = contacts(make_world)
    world.deliver("hubspot", change(2, 12, "city", "Bergen"), merge(3, 11, 12), change(1, 11, "city", "Oslo"))
    assert world.rows("contacts") == [{"Id": "0-1:11", "City": "Oslo"}]


def with_visits(make_world):
    fields = {
        "Contact": "{from: contact, steps: [{foreignKey: {mapping: contacts}}]}",
        "City": "{from: contact, steps: [{lookupField: {mapping: contacts, path: properties.city}}]}",
    }
    files = mapped("contacts", "connection: hubspot, key: objectId", FIELDS | {"Note": "note"})
    files["contacts.yaml"] = files["contacts.yaml"].replace(", Note: note", "")
    return make_world(
        files=CONNECTIONS | files | mapped("visits", "connection: app", fields, links={"Contact": "contacts"})
    )


def test_links_lookups_and_typed_cells_follow_a_merge(make_world):
    world = with_visits(make_world)
    world.deliver("hubspot", change(1, 11, "email", "kim@example.com"), change(2, 12, "city", "Oslo"))
    primary, other = world.rows_by_id("contacts")
    world.by_hand("contacts", other, {"Note": "Call back"})
    world.deliver("app", {"id": "before", "contact": 12})
    world.deliver("hubspot", merge(3, 11, 12, 13))
    world.deliver("app", {"id": "new id", "contact": 13}, {"id": "former id", "contact": 11})
    assert world.rows("contacts") == [{"Id": "13", "Email": "kim@example.com", "City": "Oslo", "Note": "Call back"}]
    assert [(row["Contact"], row["City"]) for row in world.rows("visits")] == [([primary], "Oslo")] * 3


def test_a_primary_that_keeps_its_id_counts_most_though_its_events_come_after_a_merge_of_three(make_world):
    world = contacts(make_world)
    world.deliver("hubspot", change(2, 12, "city", "Oslo"), change(2, 13, "phone", "555"))
    world.deliver("hubspot", happened("merge", 3, 11, primaryObjectId=11, mergedObjectIds=[12, 13]))
    world.deliver("hubspot", change(1, 11, "city", "Rome"))
    assert world.rows("contacts") == [{"Id": "0-1:11", "City": "Rome", "Phone": "555"}]


@pytest.mark.parametrize("new", [None, 13])
@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("cleared_at", [1, 3])
def test_a_property_that_the_primary_has_as_empty_is_a_gap_too(make_world, new, order, cleared_at):
    world = contacts(make_world)
    world.deliver("hubspot", change(0, 11, "email", "kim@example.com"), change(0, 11, "phone", "111"))
    story = [change(cleared_at, 11, "phone", None), change(2, 12, "phone", "555"), merge(4, 11, 12, new)]
    for step in order:
        world.deliver("hubspot", story[step])
    assert [row.get("Phone") for row in world.rows("contacts")] == ["555"]
    world.deliver("hubspot", change(5, new or 11, "phone", None))
    assert [row.get("Phone") for row in world.rows("contacts")] == [None]


def test_but_not_one_that_was_emptied_after_a_merge_that_comes_late(make_world):
    world = contacts(make_world)
    world.deliver("hubspot", change(0, 11, "email", "kim@example.com"), change(2, 12, "phone", "555"))
    world.deliver("hubspot", change(5, 11, "phone", None))
    world.deliver("hubspot", merge(4, 11, 12))
    assert [row.get("Phone") for row in world.rows("contacts")] == [None]


@pytest.mark.parametrize("new", [None, 13])
@pytest.mark.parametrize("cleared_at", [1, 3])
@pytest.mark.parametrize(("other", "expected"), [("555", "555"), (None, "unknown")])
def test_and_so_is_its_default(make_world, new, cleared_at, other, expected):
    fields = FIELDS | {"Phone": "{from: properties.phone, default: unknown}"}
    world = make_world(files=CONNECTIONS | mapped("contacts", "connection: hubspot, events: [contact.*]", fields))
    world.deliver("hubspot", change(cleared_at, 11, "phone", None), change(2, 12, "phone", other))
    world.deliver("hubspot", merge(4, 11, 12, new))
    assert [row.get("Phone") for row in world.rows("contacts")] == [expected]


def test_a_value_that_is_withdrawn_after_a_merge_does_not_stay(make_world):
    fields = FIELDS | {"Last": "{from: properties.name, steps: [{splitName: last}]}"}
    world = make_world(files=CONNECTIONS | mapped("contacts", "connection: hubspot, events: [contact.*]", fields))
    world.deliver("hubspot", change(1, 11, "email", "kim@example.com"), change(2, 12, "name", "Kim Lee"))
    world.deliver("hubspot", merge(3, 11, 12))
    assert [row.get("Last") for row in world.rows("contacts")] == ["Lee"]
    world.deliver("hubspot", change(4, 11, "name", "Kim"))
    assert [row.get("Last") for row in world.rows("contacts")] == [None]


NO_PHONE = "{when: [{field: properties.phone, op: isEmpty}], value: No phone}"
COMPUTED = {
    "Reach": f"{{cases: [{NO_PHONE}, {{value: Has phone}}]}}",
    "Flag": f"{{cases: [{NO_PHONE}]}}",
    "Last": "{from: properties.name, steps: [{splitName: last}]}",
}


@pytest.mark.parametrize("token", [True, False])
@pytest.mark.parametrize("new", [None, 13])
@pytest.mark.parametrize("events", ["contact.propertyChange", "contact.*"])
def test_a_computed_cell_follows_the_property_that_the_survivor_has(make_world, token, new, events):
    world = make_world(files=CONNECTIONS | mapped("contacts", f"connection: hubspot, events: [{events}]", COMPUTED))
    with_token(world, token)
    world.deliver("hubspot", change(1, 11, "phone", ""), change(2, 11, "name", "Kim"))
    world.deliver("hubspot", change(3, 12, "phone", "555"), change(4, 12, "name", "Jo Lee"))
    world.deliver("hubspot", merge(5, 11, 12, new))
    assert (world.rows("contacts"), world.failures_queue()) == ([{"Id": f"0-1:{new or 11}", "Reach": "Has phone"}], [])


def test_with_a_token_so_does_one_of_two_properties_and_the_merge_makes_no_row(make_world):
    fields = {"Name": "{template: '{properties.first} {properties.last}'}"}
    source = "connection: hubspot, events: [contact.creation]"
    world = make_world(files=CONNECTIONS | mapped("contacts", source, fields))
    with_token(world, token=True)
    world.deliver("hubspot", change(1, 11, "first", "Kim"), change(1, 12, "last", "Lee"), change(1, 21, "first", "Jo"))
    world.deliver("hubspot", happened("creation", 2, 11), happened("creation", 2, 12))
    world.deliver("hubspot", merge(3, 11, 12, 13), merge(3, 21, 22))
    assert world.rows("contacts") == [{"Id": "0-1:13", "Name": "Kim Lee"}]


def test_a_merge_that_the_mapping_does_not_listen_to_leaves_what_tells_of_an_event(make_world):
    fields = {"Phone": "properties.phone", "Via": "{from: changeSource, required: true}", "At": "$event.time"}
    world = make_world(
        files=CONNECTIONS | mapped("contacts", "connection: hubspot, events: [contact.creation]", fields)
    )
    with_token(world, token=True)
    world.deliver(
        "hubspot", change(0, 12, "phone", "555"), happened("creation", 1, 11, changeSource="FORM"), merge(9, 11, 12)
    )
    assert world.rows("contacts") == [{"Id": "0-1:11", "Phone": "555", "Via": "FORM", "At": "2025-06-15T15:06:41Z"}]
    assert world.failures_queue() == []


def test_a_failed_event_of_a_merged_contact_is_not_taken_for_a_deleted_ones(make_world):
    files = mapped("contacts", "connection: hubspot", {"Seats": "properties.seats"}, types={"Seats": "number"})
    world = make_world(files=CONNECTIONS | files)
    world.deliver("hubspot", change(1, 12, "seats", "4"), change(2, 12, "seats", "five"), merge(3, 11, 12, None))
    world.replay()
    assert world.statuses().count("failed") == 1


@pytest.mark.parametrize("token", [False, True])
@pytest.mark.parametrize("new", [None, 13])
@pytest.mark.parametrize("source", ["key: objectId", "key: objectId, events: [contact.propertyChange]", "id: objectId"])
def test_the_survivors_deletion_takes_the_row_whatever_comes_late(make_world, source, new, token):
    world = with_token(contacts(make_world, f"{source}, deleteOn: [contact.deletion]"), token)
    world.deliver("hubspot", change(1, 11, "email", "kim@example.com"), change(2, 12, "city", "Oslo"))
    world.deliver("hubspot", merge(5, 11, 12, new))
    world.deliver("hubspot", change(3, 12, "phone", "5"))
    world.deliver("hubspot", happened("deletion", 6, new or 11))
    assert world.rows("contacts") == []
    world.deliver("hubspot", change(4, 12, "phone", "6"))
    assert world.rows("contacts") == []
