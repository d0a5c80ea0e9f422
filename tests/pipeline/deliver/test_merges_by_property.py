"""Records that HubSpot merges end as one row where the key is a property too, such as an email."""

from itertools import permutations

import pytest

from hookmap_tools.local.sandbox.app import Fault
from tests.support.hubspot_events import change, happened, merge, with_token
from tests.support.tables import CONNECTIONS, DATED, column, mapped
from tests.support.world import codes

A, B, C = (f"{name}@example.com" for name in "abc")
JOINED = {"Phone": "5", "From": "CRM", "Typed": "call back"}
VISIT = {"Contact": "{from: contact, steps: [{foreignKey: {mapping: contacts}}]}"}


def contacts(make_world, source="key: properties.email", more="", connections=CONNECTIONS):
    fields = {"Phone": "properties.phone", "From": "{value: CRM}", "Typed": "never"}
    files = mapped("contacts", f"connection: hubspot, {source}", fields, more)
    files["contacts.yaml"] = files["contacts.yaml"].replace(", Typed: never", "")
    files |= mapped("visits", "connection: app", VISIT, links={"Contact": "contacts"})
    return with_token(make_world(files=connections | files), token=True)


def two_contacts(world, name="email", keys=(A, B)):
    """The second has a phone, and a note that someone typed."""
    world.deliver("hubspot", change(1, 11, name, keys[0]), change(2, 12, name, keys[1]), change(3, 12, "phone", "5"))
    primary, other = world.rows_by_id("contacts")
    world.by_hand("contacts", other, {"Typed": "call back"})
    return primary


@pytest.mark.parametrize("new", [None, 13])
@pytest.mark.parametrize("events", ["contact.*", "contact.propertyChange"])
def test_the_other_row_goes_and_its_notes_and_links_move(make_world, new, events):
    world = contacts(make_world, f"key: properties.email, events: [{events}]")
    primary = two_contacts(world)
    world.deliver("app", {"id": "before", "contact": B})
    world.deliver("hubspot", merge(4, 11, 12, new))
    world.deliver("app", {"id": "after", "contact": B})
    assert world.rows_by_id("contacts") == {primary: {"Id": A, **JOINED}}
    assert column(world, "visits", "Contact") == {"before": [primary], "after": [primary]}
    assert [code for run in world.runs() for code in codes(run)] == ["merged"]


@pytest.mark.parametrize(
    ("source", "name", "keys"),
    [("key: properties.code, id: objectId", "code", "xy"), ("key: properties.email, id: objectId", "email", (A, B))],
)
def test_under_any_property_if_the_mapping_names_the_id(make_world, source, name, keys):
    world = contacts(make_world, source)
    primary = two_contacts(world, name, keys)
    world.deliver("hubspot", merge(4, 11, 12, 13))
    assert world.rows_by_id("contacts") == {primary: {"Id": keys[0], **JOINED}}


@pytest.mark.parametrize("deleted", [False, True])
def test_in_any_order(make_world, deleted):
    world = contacts(make_world, "key: properties.email, deleteOn: [contact.deletion]")
    api, orders = world.let_read("hubspot"), list(permutations(range(4)))
    stories = [
        [
            change(1, n + 1, "email", f"{n}{A}"),
            change(2, n + 2, "email", f"{n}{B}"),
            merge(3, n + 1, n + 2, n + 3),
            happened("deletion", 4, n + 3) if deleted else change(4, n + 3, "email", f"{n}{C}"),
        ]
        for n in range(10, 10 + 10 * len(orders), 10)
    ]
    for event in (event for story in stories for event in story):
        api.learn(event)
    for step in range(4):
        events = [story[order[step]][0] for story, order in zip(stories, orders, strict=True)]
        world.receiver.receive("hubspot", world.signed("hubspot", events))
        world.settle()
    assert set(column(world, "contacts", "Id")) == {story[3][0].get("propertyValue") for story in stories} - {None}


@pytest.mark.parametrize("events", ["contact.*", "contact.propertyChange"])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(("first", "second"), [(13, 15), (None, 15), (13, None)])
@pytest.mark.parametrize("is_primary", [False, True])
def test_two_merges_in_either_order(make_world, events, order, first, second, is_primary):
    world = contacts(make_world, f"key: properties.email, events: [{events}]")
    two_contacts(world)
    world.deliver("hubspot", change(3, 14, "email", C))
    world.deliver("app", {"id": "v", "contact": B})
    pair = (first or 11, 14) if is_primary else (14, first or 11)
    merges, api = [merge(4, 11, 12, first), merge(5, *pair, second)], world.let_read("hubspot")
    for event in merges:
        api.learn(event)
    for step in order:
        world.receiver.receive("hubspot", world.signed("hubspot", merges[step]))
        world.settle()
    rows = world.rows_by_id("contacts")
    assert list(rows.values()) == [{"Id": A if is_primary else C, **JOINED}]
    assert column(world, "visits", "Contact") == {"v": list(rows)}


def test_the_survivor_or_another_can_take_the_address_that_was_given_up(make_world):
    world = contacts(make_world)
    primary = two_contacts(world)
    world.deliver("hubspot", merge(4, 11, 12, 13), change(5, 13, "email", B))
    assert world.rows_by_id("contacts") == {primary: {"Id": B, **JOINED}}
    world.deliver("hubspot", change(6, 13, "email", A), change(7, 14, "email", B), change(8, 13, "phone", "6"))
    assert column(world, "contacts", "Phone") == {A: "6", B: None}


def test_a_row_that_a_third_record_has_too_stays_with_that_one(make_world):
    world = contacts(make_world)
    world.deliver("hubspot", change(0, 14, "email", B), change(0, 14, "phone", "4"))
    world.deliver("hubspot", change(1, 11, "email", A), change(2, 12, "email", B), change(3, 12, "phone", "5"))
    world.deliver("hubspot", merge(4, 11, 12, 13))
    assert column(world, "contacts", "Phone") == {A: "5", B: "4"}


def test_though_the_filters_pass_the_merge_over(make_world):
    world = contacts(make_world, more="filters: [{field: propertyName, op: in, value: [email, phone]}]")
    primary = two_contacts(world)
    world.deliver("hubspot", merge(4, 11, 12, 13))
    assert [(row_id, row["Typed"]) for row_id, row in world.rows_by_id("contacts").items()] == [(primary, "call back")]


def test_the_deletion_of_a_former_record_leaves_the_survivor(make_world):
    world = contacts(make_world, "key: properties.email, deleteOn: [contact.deletion]")
    two_contacts(world)
    world.deliver("hubspot", merge(4, 11, 12, 13), happened("deletion", 5, 11), happened("deletion", 5, 12))
    assert column(world, "contacts", "Phone") == {A: "5"}


def test_on_removed_keep_keeps_both(make_world):
    world = contacts(make_world, "key: properties.email, onRemoved: keep")
    two_contacts(world)
    world.deliver("hubspot", merge(4, 11, 12, 13))
    assert column(world, "contacts", "Typed") == {A: None, B: "call back"}


@pytest.mark.parametrize("fault", [Fault(429), Fault(500), Fault(lands=True)])
@pytest.mark.parametrize("calls_before", range(7))
def test_whichever_call_fails(make_world, fault, calls_before):
    world = contacts(make_world)
    primary = two_contacts(world)
    world.deliver("app", {"id": "before", "contact": B})
    transport, calls = world.transport, iter(range(999))

    def failing(request):
        if world.app_name(request) == "airtable" and next(calls) == calls_before:
            world.apps["airtable"].fail(fault)
        return transport(request)

    world.transport = failing
    world.deliver("hubspot", merge(4, 11, 12, 13))
    assert world.rows_by_id("contacts") == {primary: {"Id": A, **JOINED}}
    assert column(world, "visits", "Contact") == {"before": [primary]}
    assert next(calls) > calls_before


def test_a_property_that_repeats_the_id(make_world):
    world = contacts(make_world, "key: properties.hs_object_id")
    primary = two_contacts(world, "hs_object_id", ("11", "12"))
    world.deliver("hubspot", merge(4, 11, 12))
    assert world.rows_by_id("contacts") == {primary: {"Id": "11", **JOINED}}


def test_what_another_mapping_wrote_into_the_other_row_moves_too(make_world):
    files = mapped("contacts", "connection: hubspot, key: properties.email", {"From": "{value: CRM}", "Plan": "never"})
    plans = mapped("plans", "connection: app, key: email", {"Plan": "plan"}, table="contacts")
    world = with_token(make_world(files=DATED | files | {"plans.yaml": plans["plans.yaml"]}), token=True)
    world.deliver("hubspot", change(1, 11, "email", A), change(2, 12, "email", B))
    world.deliver("app", {"email": B, "plan": "pro", "at": "2025-06-15T15:06:43Z"})
    world.deliver("hubspot", merge(4, 11, 12, 13))
    assert column(world, "contacts", "Plan") == {A: "pro"}


def test_a_link_stays_with_a_survivor_that_takes_the_other_address(make_world):
    world = contacts(make_world, connections=DATED)
    primary = two_contacts(world)
    visit = {"id": "v", "contact": B, "at": "2025-06-15T15:06:43Z"}
    world.deliver("app", visit)
    world.deliver("hubspot", merge(4, 11, 12, 13), change(5, 13, "email", B), change(6, 14, "email", A))
    world.deliver("app", visit | {"at": "2025-06-15T15:06:50Z"})
    assert column(world, "visits", "Contact") == {"v": [primary]}


def test_a_lookup_by_the_other_address_reads_the_survivor(make_world):
    phone = "{from: contact, steps: [{lookupField: {mapping: contacts, path: properties.phone}}]}"
    files = mapped("contacts", "connection: hubspot, key: properties.email", {"Phone": "properties.phone"})
    files |= mapped("visits", "connection: app", {"Phone": phone})
    world = with_token(make_world(files=CONNECTIONS | files), token=True)
    world.deliver("hubspot", change(1, 11, "email", A), change(2, 12, "email", B), change(3, 12, "phone", "5"))
    world.deliver("hubspot", merge(4, 11, 12, None), change(5, 11, "phone", "6"))
    world.deliver("app", {"id": "v", "contact": B})
    assert column(world, "visits", "Phone") == {"v": "6"}


@pytest.mark.parametrize("order", [(1, 2, 0), (2, 1, 0)])
def test_a_merge_that_comes_after_the_survivor_took_the_other_address_and_left_it(make_world, order):
    world = contacts(make_world)
    two_contacts(world)
    story, api = [merge(4, 11, 12, 13), change(5, 13, "email", B), change(6, 13, "email", C)], world.let_read("hubspot")
    for event in story:
        api.learn(event)
    for step in order:
        world.receiver.receive("hubspot", world.signed("hubspot", story[step]))
        world.settle()
    assert column(world, "contacts", "Typed") == {B: "call back", C: None}
    assert "key_changed" in [code for run in world.runs() if run.event_type == "contact.merge" for code in codes(run)]
