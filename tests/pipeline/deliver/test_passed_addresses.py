"""Whom a link or a lookup means where an address is shared, swapped or taken back, and events come late."""

import random
import re
from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.references.waiters import Waiters
from tests.pipeline.deliver.test_former_holders import LINK, LOOKUP, A, B, C, bill, customer, happened, payers, shop
from tests.pipeline.deliver.test_members_from_history import expire
from tests.support.tables import DATED, column, dated, mapped


def events_of(story):
    """`kim3a` is Kim's event of the third second, with the address A."""
    for who, second, address in re.findall(r"([a-z]+)(\d)([abc])", story):
        email = f"{address}@example.com"
        yield bill(int(second), email) if who == "bill" else customer(int(second), email, who)


@pytest.mark.parametrize(
    ("story", "read"),
    [
        pytest.param("kim1a kim2b lee4b bill5a", "kim at 2", id="another shares the new address"),
        pytest.param("kim1a lee3b bill4a kim7b kim2a", "kim at 2", id="another had the new address before"),
        pytest.param(
            "kim1a lee1a kim2a bill4a kim5b kim3a", "kim at 3", id="a late change of one who has left a shared address"
        ),
        pytest.param("kim1a lee1a kim2a bill4a kim5b lee6a kim3a", "kim at 3", id="and the other has changed since"),
        pytest.param("lee1b kim3a bill4b kim7b lee2b", "lee at 2", id="one who comes later brings older events"),
        pytest.param("kim1a lee3a bill2a", "kim at 1", id="a late bill from before the address was shared"),
        pytest.param(
            "kim1a bill2a lee5a kim6c kim4c", "kim at 1", id="the change turns out to be from before it was shared"
        ),
        pytest.param("bill2b lee3b kim4b kim6a kim1b", "kim at 1", id="the first holder comes last"),
        pytest.param("kim1a kim2b kim3c lee4b bill5a", "kim at 3", id="another takes the address in between"),
        pytest.param("kim2b kim1a kim3b bill4a", "kim at 3", id="the former address comes late"),
        pytest.param(
            "bill2b lee3b lee4c kim1b", "kim at 1", id="the one who still has it comes after another who has left it"
        ),
        pytest.param(
            "lee1c lee3b kim4b kim5a lee2a bill7b", "lee at 3", id="the ledger has a newer event of one who has left"
        ),
    ],
)
def test_a_lookup_reads_the_one_who_had_the_address_where(make_world, story, read):
    world = shop(make_world, LOOKUP)
    world.deliver("stripe", *events_of(story))
    assert payers(world) == {"old": read}


def test_a_row_that_was_kept_shows_the_customer_who_has_its_address(make_world):
    world = shop(make_world, LOOKUP)
    world.deliver("stripe", *events_of("lee1b kim4a kim5b lee3a"))
    assert column(world, "customers", "Name") == {A: "lee at 3", B: "kim at 5"}


def test_a_test_customer_at_a_former_address_hides_no_live_one(make_world):
    world = shop(make_world, LOOKUP)
    live = [event | {"livemode": True} for event in (customer(1, A), customer(2, B), bill(4))]
    world.deliver("stripe", *live[:2], customer(3, A, "test") | {"livemode": False}, live[2])
    assert payers(world) == {"old": "kim at 2"}


def random_story(chance, number):
    """Its events with up to two of them late, and by bill, when each holder of its address had last changed."""
    events, bills, newest = [], {}, {}
    for second in range(1, 8):
        if newest and chance.random() < 0.3:
            email, key = chance.choice(sorted(had for had, _ in newest.values())), f"{number}-{second}"
            events.append(bill(second, email, key))
            bills[key] = {who: since for who, (had, since) in newest.items() if had == email}
        else:
            who, email = chance.choice(["kim", "lee"]) + str(number), f"{number}{chance.choice([A, B, C])}"
            events.append(customer(second, email, who))
            newest[who] = email, second
    for _ in range(2):
        late = events.pop(place := chance.randrange(len(events)))
        events.insert(chance.randint(place, len(events)), late)
    return events, bills


@pytest.mark.parametrize("seed", range(2))
def test_a_lookup_in_a_random_story_reads_one_who_had_the_address_and_nothing_older(make_world, seed):
    world, chance = shop(make_world, LOOKUP), random.Random(seed)
    stories, holders = zip(*(random_story(chance, number) for number in range(15)), strict=True)
    for events in zip(*stories, strict=True):
        for event in events:
            world.post("stripe", event)
        world.settle(within=100)
    world.settle()
    read = payers(world)
    for key, had in (pair for bills in holders for pair in bills.items()):
        who, second = read[key].split(" at ")
        assert who in had and int(second) >= had[who], key


@pytest.mark.parametrize("fields", [LINK, LOOKUP], ids=["link", "lookup"])
@pytest.mark.parametrize(
    ("story", "meant"),
    [
        pytest.param("kim1a lee1b bill2a kim3b lee4a bill5a", "kim", id="a swap"),
        pytest.param("kim1a lee1b bill2b kim3b lee4a bill5b", "lee", id="its other half"),
        pytest.param("kim1a lee1b bill2a kim3b max4a kim5b bill6a", "kim", id="a row was kept"),
        pytest.param("kim1a bill2a lee3a kim4b bill5a", "kim", id="shared after"),
        pytest.param("kim1a lee2a bill3a kim4b bill5a", "lee", id="shared before"),
        pytest.param("kim1a bill3b kim4c kim2b", "kim", id="it was passed through"),
        pytest.param("kim1a bill2a kim3c lee4a lee5b kim7a bill8a", "kim", id="another had it in between"),
        pytest.param("kim1a lee1b bill2a kim3b kim6c bill7a", "kim", id="a shared address in between"),
        pytest.param("bill2c lee3c lee4b kim1c bill8c", "kim", id="it had it before one who has left"),
        pytest.param("kim1a kim3b lee5a bill8a bill2a", "kim", id="its own first event comes last"),
        pytest.param("bill2a lee4a kim5c kim1a lee6b bill8a", "kim", id="the customer's first event comes late"),
        pytest.param("bill2b lee5a kim6b bill8b lee1b", "lee", id="and after the bill's last"),
        pytest.param("kim1b kim3c bill4c lee5c kim6c lee7b bill8c", "kim", id="another has come and gone"),
        pytest.param("kim1a lee2a kim3b bill4a kim6a lee7c bill8a", "lee", id="another has gone and come back"),
        pytest.param("lee1a lee2b bill3b kim4b lee6b bill8b lee5c kim7a", "lee", id="it was away for a moment"),
        pytest.param("lee3a bill4c lee2c lee5c kim1c kim6a lee7b bill8c", "kim", id="another came, went and came"),
        pytest.param("kim1a bill3a kim3b lee4a", "kim", id="the change is of the bill's own second"),
        pytest.param("kim1a kim2b max1c bill3a bill5c bill4a", "max", id="a late event of its own names a former one"),
    ],
)
def test_a_bill_stays_with_its_customer_after(make_world, fields, story, meant):
    world = shop(make_world, fields)
    world.deliver("stripe", *events_of(story))
    assert payers(world)["old"].split()[0] == meant
    assert "waiting" not in world.statuses()


@pytest.mark.parametrize("on_filtered", ["keep", "delete"])
@pytest.mark.parametrize(
    ("wanted", "in_history", "written"),
    [
        ("kim", True, {"old": "2025-06-15T15:06:45Z"}),
        ("kim", False, {"old": "2025-06-15T15:06:45Z"}),
        ("lee", True, {}),
    ],
)
def test_so_does_a_filter(make_world, on_filtered, wanted, written, in_history):
    test = f"{{field: email, steps: [{{lookupField: {{mapping: customers, path: id}}}}], op: equals, value: {wanted}}}"
    world = shop(make_world, {"At": "$.created"}, more=f"filters: [{test}]\nonFiltered: {on_filtered}")
    world.deliver("stripe", *events_of("kim1a bill2a kim3b lee4a"))
    expire(world, world.runs(mapping="bills") if not in_history else [])
    world.deliver("stripe", bill(5))
    assert column(world, "bills", "At") == written


def test_a_bill_does_not_go_on_waiting_for_an_address_that_has_just_turned_out_to_be_a_former_one(make_world):
    world, wait_for = shop(make_world, LINK), Waiters.wait_for
    *story, late = events_of("kim1a kim4c bill3b kim2b")
    still_to_come = [late]

    def overtaken(*arguments):
        if still_to_come:
            world.post("stripe", still_to_come.pop())
            world.work(worker=world.new_worker())
        wait_for(*arguments)

    with patch.object(Waiters, "wait_for", overtaken):
        for event in story:
            world.post("stripe", event)
            world.settle(within=100)
    assert payers(world) == {"old": "kim at 4"}


@pytest.mark.parametrize("fields", [LINK, LOOKUP], ids=["link", "lookup"])
def test_a_test_customer_is_no_former_holder_of_a_live_ones_address(make_world, fields):
    world, story = shop(make_world, fields), events_of("test1a bill2a test3b kim4a bill5a")
    world.deliver("stripe", *(event | {"livemode": event["data"]["object"]["id"] != "test"} for event in story))
    assert payers(world) == {"old": "kim at 4"}


def test_a_filter_knows_what_it_looked_up_before_and_not_just_that_its_record_was_there(make_world):
    test = "{field: email, steps: [{lookupField: {mapping: customers, path: id}}], op: equals, value: lee}"
    world = shop(make_world, {"To": "email"}, more=f"filters: [{test}]\nonFiltered: delete")
    world.deliver("stripe", *events_of("kim1a lee1c bill2c kim3b lee4a"))
    expire(world, world.runs(mapping="bills"))
    world.deliver("stripe", bill(5, A))
    assert column(world, "bills", "To") == {"old": A}


@pytest.mark.parametrize(("first", "meant"), [({"email": A}, "kim at 3"), ({"email": C, "cc": A}, "lee at 4")])
def test_an_event_that_was_held_back_counts_for_what_its_fields_would_have_named(make_world, first, meant):
    world = shop(make_world, LINK, more="filters: [{field: draft, op: isEmpty}]")
    world.deliver("stripe", customer(1, A), happened("bill.updated", 2, id="old", draft=True, **first))
    world.deliver("stripe", *events_of("kim3b lee4a bill5a"))
    assert payers(world) == {"old": meant}


def app_bills(make_world, fields, more=""):
    customers = mapped("customers", "connection: stripe, events: [customer.*], key: email", {"Name": "name"})
    return make_world(files=DATED | customers | mapped("bills", "connection: app", fields, more))


def app_bill(second, **members):
    return dated(0, **members) | {"at": f"2025-06-15T15:06:4{second}Z"}


def test_an_address_that_is_carried_over_means_its_former_holder_too(make_world):
    test = "{field: email, steps: [{lookupField: {mapping: customers, path: id}}], op: equals, value: kim}"
    world = app_bills(make_world, {"Note": "note"}, f"filters: [{test}]\nonFiltered: delete")
    world.deliver("stripe", customer(1, A))
    world.deliver("app", app_bill(2, email=A, note="first"))
    world.deliver("stripe", *events_of("kim3b lee4a"))
    world.deliver("app", app_bill(5, note="second"))
    assert column(world, "bills", "Note") == {"1": "second"}


def test_an_event_that_leaves_out_one_of_two_addresses_names_no_other_in_its_place(make_world):
    world = app_bills(make_world, LOOKUP | {"Seller": LOOKUP["Name"].replace("email", "seller")})
    world.deliver("stripe", *events_of("kim1a max1c"))
    world.deliver("app", app_bill(2, email=A, seller=C), app_bill(3, seller=C))
    world.deliver("stripe", *events_of("kim4b lee5a"))
    world.deliver("app", app_bill(6, email=A, seller=C))
    assert column(world, "bills", "Name") == {"1": "kim at 4"}
