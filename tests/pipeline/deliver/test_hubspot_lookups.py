"""Lookups of HubSpot's records, whose webhooks tell of one property at most, and only of those that are subscribed."""

from itertools import permutations

import pytest

from tests.operations.test_erase import erase, where
from tests.pipeline.deliver.test_lookups_of_late_events import warnings
from tests.pipeline.deliver.test_references import bill
from tests.support.hubspot_events import change, happened, merge, with_token
from tests.support.tables import CONNECTIONS, column, mapped, stored_kinds
from tests.support.world import codes

A, B = "a@example.com", "b@example.com"


@pytest.mark.parametrize("token", [False, True])
@pytest.mark.parametrize("own", ["{value: x}", "properties.phone"])
def test_a_hubspot_property_that_only_a_lookup_reads_is_fetched(make_world, token, own):
    contacts = mapped("contacts", "connection: hubspot, key: objectId", {"Own": own, "From": "{value: CRM}"})
    city = "{from: of, steps: [{lookupField: {mapping: contacts, path: properties.city}}]}"
    visits = mapped("visits", "connection: app", {"City": city, "Of": "of"})
    world = with_token(make_world(files=CONNECTIONS | contacts | visits), token)
    world.source_apis["hubspot"].learn(change(1, 11, "city", "Rome"))
    world.deliver("hubspot", change(3, 11, "phone", "7"))
    world.deliver("app", {"id": "v", "of": "11"})
    assert column(world, "visits", "City") == {"v": "Rome" if token else None}
    assert [(run.status, codes(run)) for run in world.runs()] == [("delivered", [])] * 2


@pytest.mark.parametrize("own", ["properties.phone", "properties.city", "{from: 'properties.*', steps: [join]}"])
def test_and_as_it_was_at_the_time_of_a_late_event(make_world, own):
    contacts = mapped("contacts", "connection: hubspot, key: objectId", {"Own": own})
    city = "{from: customer, steps: [{lookupField: {mapping: contacts, path: properties.city}}]}"
    world = with_token(
        make_world(files=CONNECTIONS | contacts | mapped("bills", "connection: stripe", {"City": city})), True
    )
    world.deliver("hubspot", change(1, 11, "city", "Rome"), change(9, 11, "city", "Paris"), change(3, 11, "phone", "7"))
    world.deliver("stripe", bill(5, "11"), bill(10, "11", key="in_2"))
    assert column(world, "bills", "City") == {"in_1": "Rome", "in_2": "Paris"}
    assert "Rome" not in column(world, "contacts", "Own")["11"]


def cities(make_world, source="key: objectId", path="properties.city"):
    contacts = mapped("contacts", f"connection: hubspot, {source}", {"Own": "{value: x}"})
    city = f"{{from: customer, steps: [{{lookupField: {{mapping: contacts, path: {path}}}}}]}}"
    world = make_world(files=CONNECTIONS | contacts | mapped("bills", "connection: stripe", {"City": city}))
    return with_token(world, token=True), world.source_apis["hubspot"]


def moved_unheard(world, api):
    """To Paris, at second 10."""
    api.learn(change(1, 11, "city", "Rome"))
    world.deliver("hubspot", happened("creation", 0, 11), change(2, 11, "email", A))
    api.learn(change(10, 11, "city", "Paris"))


@pytest.mark.parametrize(
    ("source", "path", "key"),
    [
        ("key: objectId", "properties.city", "11"),
        ("events: [contact.*]", "properties.city", "0-1:11"),
        ("key: properties.email, events: [contact.propertyChange]", "properties.city", A),
    ],
)
def test_a_property_with_no_subscription_is_read_as_of_the_lookups_event(make_world, source, path, key):
    world, api = cities(make_world, source, path)
    moved_unheard(world, api)
    api.learn(change(20, 11, "city", "Bonn"))
    world.deliver("stripe", *(bill(second, key, key=str(second)) for second in (25, 5, 15)))
    assert (column(world, "bills", "City"), warnings(world)) == ({"5": "Rome", "15": "Paris", "25": "Bonn"}, [])


def test_and_so_is_one_whose_changes_the_mapping_does_not_take(make_world):
    world, _ = cities(make_world, "key: objectId, events: [contact.creation]")
    world.deliver("hubspot", change(0, 11, "city", "Rome"), happened("creation", 0, 11))
    world.deliver("hubspot", change(10, 11, "city", "Paris"))
    world.deliver("stripe", bill(15, "11"))
    assert column(world, "bills", "City") == {"in_1": "Paris"}


def test_one_that_is_subscribed_to_needs_no_call(make_world):
    world, api = cities(make_world)
    world.deliver("hubspot", change(1, 11, "city", "Rome"))
    api.fail(500, 99)
    world.deliver("stripe", bill(15, "11"))
    assert (column(world, "bills", "City"), warnings(world)) == ({"in_1": "Rome"}, [])


def test_the_lookup_waits_while_hubspot_is_down(make_world):
    world, api = cities(make_world)
    moved_unheard(world, api)
    api.fail(503, 4)
    world.deliver("stripe", bill(15, "11"))
    assert (column(world, "bills", "City"), warnings(world)) == ({"in_1": "Paris"}, [])


@pytest.mark.parametrize("why", ["refused", "merged", "deleted", "forgotten"])
def test_where_hubspot_cannot_say_it_reads_the_last_events_value_and_warns(make_world, why):
    world, api = cities(make_world)
    moved_unheard(world, api)
    if why == "refused":
        api.fail(403)
    elif why == "forgotten":
        for second in range(20, 70):
            api.learn(change(second, 11, "city", str(second)))
    else:
        api.learn(merge(20, 12, 11, 13) if why == "merged" else happened("deletion", 20, 11))
    world.deliver("stripe", bill(15, "11"))
    assert (column(world, "bills", "City"), warnings(world)) == ({"in_1": "Rome"}, ["older_reference"])


def test_an_erased_value_is_not_fetched_back_for_an_old_event(make_world):
    world, api = cities(make_world)
    moved_unheard(world, api)
    api.learn(change(12, 11, "city", B) + change(20, 11, "city", "Bonn"))
    erase(world, B)
    world.deliver("stripe", bill(15, "11"))
    assert (column(world, "bills", "City"), warnings(world)) == ({"in_1": "Rome"}, ["older_reference"])


@pytest.mark.parametrize("end", ["merged", "merged under a new id", "deleted"])
def test_changes_that_come_after_their_contact_is_gone_count_in_any_order(make_world, end):
    world, api = cities(make_world, "key: properties.email, deleteOn: [contact.deletion]")
    expected = {}
    for n, order in enumerate(permutations(range(4)), 1):
        kept, gone, a, b = 10 * n, 10 * n + 1, f"{n}{A}", f"{n}{B}"
        world.deliver("hubspot", change(1, kept, "email", a) + change(4, kept, "city", "Oslo"))
        if end == "deleted":  # With no value at all in history, the lookup would warn.
            world.deliver("hubspot", change(1, gone, "email", b) + change(1, gone, "city", "Rome"))
        last = merge(20, kept, gone, None if end == "merged" else kept + 2)
        story = [
            ("hubspot", change(2, gone, "email", b)),
            ("hubspot", change(5, gone, "city", "Paris")),
            ("hubspot", happened("deletion", 20, gone) if end == "deleted" else last),
            ("stripe", bill(10, b, key=b)),
        ]
        for _, event in story[:3]:
            api.learn(event)
        for connection, event in (story[step] for step in order):
            world.receiver.receive(connection, world.signed(connection, event))
            world.settle()
        world.deliver("stripe", bill(10, a, key=a))
        expected |= {a: "Oslo", b: "Paris"}
    assert column(world, "bills", "City") == expected


def test_such_changes_are_kept_no_longer_than_history(make_world):
    world, api = cities(make_world, "key: properties.email")
    api.learn(merge(20, 11, 12))
    world.deliver("hubspot", change(5, 12, "city", "Paris"))
    assert "SOURCE" in stored_kinds(world)
    world.edit("bills", "properties.city", "properties.phone")
    world.pass_days(33)
    assert "SOURCE" not in stored_kinds(world)


@pytest.mark.parametrize("end", ["merged", "deleted"])
def test_a_plain_replay_keeps_a_looked_up_value(make_world, end):
    world, api = cities(make_world, "key: objectId, deleteOn: [contact.deletion]")
    moved_unheard(world, api)
    world.deliver("stripe", bill(15, "11"))
    before = column(world, "bills", "City")
    world.deliver("hubspot", merge(20, 12, 11, 13) if end == "merged" else happened("deletion", 20, 11))
    world.replay(runs=[run.id for run in world.runs(mapping="bills")])
    assert column(world, "bills", "City") == before == {"in_1": "Paris"}


def test_a_late_change_of_another_property_keeps_it_too(make_world):
    step = "{from: customer, steps: [{lookupField: {mapping: contacts, path: properties.%s}}]}"
    contacts = mapped("contacts", "connection: hubspot, key: objectId", {"Own": "{value: x}"})
    bills = mapped("bills", "connection: stripe", {"City": step % "city", "Phone": step % "phone"})
    world = with_token(make_world(files=CONNECTIONS | contacts | bills), True)
    moved_unheard(world, world.source_apis["hubspot"])
    world.deliver("hubspot", change(3, 11, "phone", "1"))
    world.deliver("stripe", bill(15, "11"))
    before = column(world, "bills", "City")
    world.deliver("hubspot", merge(20, 11, 12, 13), change(12, 11, "phone", "2"))
    assert column(world, "bills", "City") == before == {"in_1": "Paris"}


def test_an_old_event_gets_no_erased_value(make_world):
    world, api = cities(make_world)
    api.learn(change(1, 11, "city", B))
    world.deliver("hubspot", change(2, 11, "phone", "1"))
    erase(world, B)
    erased_at = int(world.clock.now()) - 1_750_000_000
    world.clock.sleep(100)
    world.deliver("hubspot", change(erased_at + 10, 11, "phone", "2"))
    api.learn(change(erased_at + 20, 11, "city", "Bonn"))
    world.deliver("stripe", bill(15, "11"))
    assert B not in str(world.rows("bills"))


def test_an_old_event_that_reads_nothing_erased_is_delivered(make_world):
    world, api = cities(make_world)
    moved_unheard(world, api)
    api.learn(change(20, 11, "city", B))
    erase(world, B)
    world.deliver("stripe", bill(5, "11"))
    assert column(world, "bills", "City") == {"in_1": "Rome"}


def test_a_batch_asks_for_one_contacts_history_about_once(make_world):
    world, api = cities(make_world)
    moved_unheard(world, api)
    api.calls.clear()
    for n in range(60):
        world.post("stripe", bill(15 + n, "11", key=f"in_{n}"))
    world.settle()
    assert (set(column(world, "bills", "City").values()), len(api.calls) <= 2) == ({"Paris"}, True)


def test_what_history_told_is_erased_with_its_contact(make_world):
    world, api = cities(make_world, "key: properties.email, events: [contact.propertyChange]")
    moved_unheard(world, api)
    world.deliver("stripe", bill(15, A))
    assert column(world, "bills", "City") == {"in_1": "Paris"}
    erase(world, A)
    assert where(world, "Paris") == set()


def test_a_lookup_that_read_the_survivor_for_want_of_its_own_contact_is_corrected(make_world):
    world = with_token(cities(make_world)[0], token=False)
    world.deliver("hubspot", change(1, 11, "city", "Oslo"), merge(20, 11, 12))
    world.deliver("stripe", bill(10, "12"))
    world.deliver("hubspot", change(2, 12, "city", "Paris"))
    assert column(world, "bills", "City") == {"in_1": "Paris"}


@pytest.mark.parametrize("end", ["merged", "deleted", "refused"])
def test_a_value_that_changed_back_survives_a_replay(make_world, end):
    world, api = cities(make_world, "key: objectId, deleteOn: [contact.deletion]")
    moved_unheard(world, api)
    api.learn(change(20, 11, "city", "Rome"))
    world.deliver("stripe", bill(15, "11", key="early"), bill(25, "11", key="late"))
    assert column(world, "bills", "City")["late"] == "Rome"
    if end == "refused":
        api.fail(403, 99)
    else:
        world.deliver("hubspot", merge(30, 12, 11, 13) if end == "merged" else happened("deletion", 30, 11))
    world.replay(runs=[run.id for run in world.runs(mapping="bills")])
    assert column(world, "bills", "City")["late"] == "Rome"


def test_an_old_event_gets_no_erased_value_from_the_side_copy(make_world):
    world, api = cities(make_world)
    moved_unheard(world, api)
    api.learn(change(12, 11, "city", B))
    erase(world, B)
    erased_at = int(world.clock.now()) - 1_750_000_000
    world.clock.sleep(100)
    world.deliver("stripe", bill(erased_at + 50, "11", key="new"))
    world.deliver("stripe", bill(15, "11", key="old"))
    assert column(world, "bills", "City") == {"new": B, "old": "Rome"}


@pytest.mark.parametrize("key", ["objectId", "properties.email"])
@pytest.mark.parametrize("end", ["deletion", "privacyDeletion"])
def test_erasing_a_deleted_contact_takes_the_side_copy(make_world, key, end):
    world, api = cities(make_world, f"key: {key}, deleteOn: [contact.deletion, contact.privacyDeletion]")
    api.learn(change(1, 123456789, "city", "Rome"))
    world.deliver("hubspot", happened("creation", 0, 123456789), change(2, 123456789, "email", A))
    api.learn(change(10, 123456789, "city", "Paris"))
    world.deliver("stripe", bill(15, "123456789" if key == "objectId" else A))
    world.deliver("hubspot", happened(end, 30, 123456789))
    assert "SOURCE" in where(world, "Paris")
    erase(world, A)
    assert "SOURCE" not in where(world, "Paris")


def heard_late(world, api, story, order):
    """HubSpot's API is ahead of its webhooks."""
    for event in story:
        api.learn(event)
    for step in order:
        world.receiver.receive("hubspot", world.signed("hubspot", story[step]))
        world.settle()


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (2, 1, 0)])
def test_an_address_that_the_survivor_takes_still_means_the_other_before_the_merge(make_world, order):
    world, api = cities(make_world, "key: properties.email")
    world.deliver("hubspot", change(1, 11, "email", A), change(2, 12, "email", B), change(3, 12, "city", "Paris"))
    heard_late(world, api, [change(5, 11, "city", "Oslo"), merge(20, 11, 12), change(30, 11, "email", B)], order)
    world.deliver("stripe", bill(10, A, key=A), bill(10, B, key=B))
    assert column(world, "bills", "City") == {A: "Oslo", B: "Paris"}


def test_and_a_merge_whose_survivor_is_gone_already_does_not_end_its_address(make_world):
    world, api = cities(make_world, "key: properties.email")
    for contact, address, city in ((11, A, "Oslo"), (12, B, "Paris"), (13, "c@example.com", "Rome")):
        world.deliver("hubspot", change(1, contact, "email", address), change(2, contact, "city", city))
    heard_late(world, api, [merge(10, 12, 13), merge(30, 11, 12, 14), change(40, 14, "email", B)], range(3))
    world.deliver("stripe", bill(20, B))
    assert column(world, "bills", "City") == {"in_1": "Paris"}
