"""A record that named a customer by an address goes on meaning that customer when another takes the address."""

import json
import random
import re
from itertools import permutations
from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.references.waiters import Waiters
from hookmap_tools.operations.ingest.backfill import Backfiller
from tests.operations.test_erase import erase, where
from tests.pipeline.deliver.test_members_from_history import expire
from tests.support.tables import CONNECTIONS, DATED, column, dated, mapped
from tests.support.world import codes, stripe_event

A, B, C = (f"{name}@example.com" for name in "abc")
LINK = {"Customer": "{from: email, steps: [{foreignKey: {mapping: customers}}]}"}
LOOKUP = {"Name": "{from: email, steps: [{lookupField: {mapping: customers, path: name}}]}"}


def shop(make_world, fields, bills="", more=""):
    source = "connection: stripe, events: [customer.*], key: email, deleteOn: [customer.deleted]"
    files = mapped("customers", source, {"Name": "name"})
    files |= mapped(
        "bills", f"connection: stripe, events: [bill.*]{bills}", fields, more, links={"Customer": "customers"}
    )
    return make_world(files=CONNECTIONS | files)


def happened(kind, second, **record):
    return stripe_event(kind, record, created=1_750_000_000 + second)


def customer(second, email, key="kim", verb="updated"):
    return happened(f"customer.{verb}", second, id=key, email=email, name=f"{key} at {second}")


def bill(second, email=A, key="old"):
    return happened("bill.updated", second, id=key, email=email)


def events_of(story):
    """`kim3a` is Kim's event of the third second, with the address A."""
    for who, second, address in re.findall(r"([a-z]+)(\d)([abc])", story):
        email = f"{address}@example.com"
        yield bill(int(second), email) if who == "bill" else customer(int(second), email, who)


def payers(world):
    """By bill, the name in the row that it links to, or else the one that it has looked up."""
    names = {row_id: row["Name"] for row_id, row in world.rows_by_id("customers").items()}
    links, looked_up = column(world, "bills", "Customer"), column(world, "bills", "Name")
    return {key: names[linked[0]] if linked else looked_up[key] for key, linked in links.items()}


@pytest.mark.parametrize("fields", [LINK, LOOKUP], ids=["link", "lookup"])
@pytest.mark.parametrize(
    "story",
    [
        [bill(2), customer(3, B), customer(5, A, "lee"), bill(6), bill(7)],
        [bill(2), customer(3, B), bill(4), customer(5, A, "lee"), bill(6)],
        [customer(3, B), customer(5, A, "lee"), bill(2), bill(6)],
        [customer(0, "z@example.com", "lee"), bill(2), customer(3, B), customer(5, A, "lee"), bill(6)],
    ],
    ids=["later events", "one in between", "the first comes late", "the other is an old customer"],
)
def test_and_a_new_record_means_the_new_holder(make_world, fields, story):
    world = shop(make_world, fields)
    world.deliver("stripe", customer(1, A), *story, bill(8, key="new"))
    assert payers(world) == {"old": "kim at 3", "new": "lee at 5"}
    world.deliver("stripe", customer(9, C), bill(10), bill(11, key="new"))
    assert payers(world) == {"old": "kim at 9", "new": "lee at 5"}


@pytest.mark.parametrize("fields", [LINK, LOOKUP], ids=["link", "lookup"])
def test_so_does_one_that_only_now_gets_that_address(make_world, fields):
    world = shop(make_world, fields)
    world.deliver("stripe", customer(1, A), customer(1, C, "max"), bill(2, C), customer(3, B), customer(4, A, "lee"))
    world.deliver("stripe", bill(5), bill(6))
    assert payers(world) == {"old": "lee at 4"}


def test_even_if_it_comes_before_the_new_holder(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", customer(1, A), customer(2, B), bill(4), customer(3, A, "lee"))
    assert payers(world) == {"old": "lee at 3"}


def test_the_link_of_a_deleted_customer_does_not_go_to_the_other(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", customer(1, A), bill(2), customer(3, B), customer(4, A, "lee"))
    world.deliver("stripe", customer(5, B, verb="deleted"), bill(6))
    assert payers(world) == {"old": None}


def test_nor_does_a_link_when_the_row_is_linked_again_for_another_field(make_world):
    source = "connection: stripe, events: [customer.*], key: email"
    fields = LINK | {"Agent": "{from: agent, steps: [{foreignKey: {mapping: customers}}]}"}
    links = dict.fromkeys(fields, "customers")
    files = mapped("customers", source, {"Name": "name"})
    world = make_world(
        files=CONNECTIONS | files | mapped("bills", "connection: stripe, events: [bill.*]", fields, links=links)
    )
    world.deliver("stripe", customer(1, A), customer(1, C, "max"), happened("bill.paid", 2, id="old", email=A, agent=C))
    world.deliver("stripe", customer(3, B), customer(4, A, "lee"))
    agent = next(row_id for row_id, row in world.rows_by_id("customers").items() if row["Id"] == C)
    world.by_hand("customers", agent, None)
    world.deliver("stripe", customer(5, C, "max"))
    assert "relink" in [run.event_type for run in world.runs()]
    assert payers(world) == {"old": "kim at 3"}


@pytest.mark.parametrize("fields", [LINK, LOOKUP], ids=["link", "lookup"])
@pytest.mark.parametrize(
    "story",
    [
        [customer(9, B), customer(3, B), customer(5, A, "lee"), bill(6)],
        [bill(1), customer(2, B), bill(3), bill(4, B), customer(5, A, "lee"), bill(7), bill(8)],
    ],
    ids=["the change comes after a later event", "the record has had another address since"],
)
def test_it_means_the_new_holder_where(make_world, fields, story):
    world = shop(make_world, fields)
    world.deliver("stripe", customer(1, A), *story)
    assert payers(world) == {"old": "lee at 5"}


def test_each_record_of_an_event_means_its_own(make_world):
    world = shop(make_world, LINK, ", record: '$.data.object.bills[*]', onRemoved: keep")
    old, new = ({"id": key, "email": A} for key in ("old", "new"))
    world.deliver("stripe", customer(1, A), happened("bill.run", 2, id="r1", bills=[old]), customer(3, B))
    world.deliver("stripe", customer(4, A, "lee"), happened("bill.run", 5, id="r2", bills=[new, old]))
    assert payers(world) == {"old": "kim at 3", "new": "lee at 4"}


def test_a_lookup_by_an_address_that_nobody_has_taken_is_current(make_world):
    world = shop(make_world, LOOKUP)
    world.deliver("stripe", customer(1, A), customer(2, B), customer(3, C), customer(4, C), bill(6))
    assert payers(world) == {"old": "kim at 4"}
    world.deliver("stripe", customer(5, A, "lee"))
    assert payers(world) == {"old": "lee at 5"}


def test_a_late_change_under_the_former_address_corrects_a_lookup(make_world):
    world = shop(make_world, LOOKUP)
    world.deliver("stripe", customer(1, A), bill(3), customer(4, B), customer(5, A, "lee"), customer(2, A))
    assert payers(world) == {"old": "kim at 2"}


def users(make_world):
    files = mapped("customers", "connection: app, events: [user.*, signup], record: $.user, key: email", {"Name": "id"})
    files |= mapped("bills", "connection: app, events: [bill], record: $.bill", LOOKUP | {"To": "email"})
    return make_world(files=DATED | files)


def user(second, key, email, kind="user.updated", **members):
    return dated(second, type=kind, user={"id": key, "email": email, **members})


def test_an_event_whose_key_is_not_followed_takes_the_address_too(make_world):
    world = users(make_world)
    world.deliver("app", user(1, 7, A, name="kim"), user(2, 7, B), user(3, 8, A, "signup", name="lee"), user(4, 7, C))
    world.deliver("app", *(dated(5, type="bill", bill={"id": email, "email": email}) for email in (A, C)))
    assert column(world, "bills", "Name") == {A: "lee", C: "kim"}


@pytest.mark.parametrize("address", [A, B])
def test_either_address_erases_the_data_that_has_moved_and_not_the_next_holders(make_world, address):
    world = users(make_world)
    world.deliver("app", user(1, 7, A, name="Kim Tanaka"), user(2, 7, B, name="Kim Tanaka"))
    world.deliver("app", *[user(3, 8, A, name="Lee Park")] * (address == B))
    erase(world, address)
    assert ("SOURCE" in where(world, "Kim Tanaka"), "SOURCE" in where(world, "Lee Park")) == (False, address == B)


def test_a_late_event_from_before_the_record_had_another_address_changes_nothing(make_world):
    world = shop(make_world, LINK)
    world.deliver(
        "stripe", customer(1, A), customer(3, B), bill(4, B), customer(5, A, "lee"), bill(7), bill(2), bill(8)
    )
    assert payers(world) == {"old": "lee at 5"}


def test_members_that_a_change_leaves_out_go_with_their_object(make_world):
    world = users(make_world)
    bills = {"old": (1, A), "kim's": (5, B), "lee's": (5, A)}
    world.deliver("app", user(0, 7, A, name="kim"), user(2, 7, B), user(4, 8, A))
    world.deliver("app", *(dated(at, type="bill", bill={"id": key, "email": to}) for key, (at, to) in bills.items()))
    assert column(world, "bills", "Name") == {"old": "kim", "kim's": "kim", "lee's": None}


def test_a_link_waits_for_its_customer_under_the_new_address(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", customer(1, A), bill(2), customer(3, B), customer(4, A, "lee"))
    world.by_hand("customers", next(iter(world.rows_by_id("customers"))), None)
    world.deliver("stripe", bill(5), customer(6, B))
    assert (payers(world), set(world.statuses())) == ({"old": "kim at 6"}, {"delivered"})


@pytest.mark.parametrize("fields", [LINK, LOOKUP], ids=["link", "lookup"])
@pytest.mark.parametrize("together", [False, True], ids=["one by one", "in one batch"])
def test_in_any_order(make_world, fields, together):
    world, orders = shop(make_world, fields), list(permutations(range(4)))
    stories = [
        [customer(1, a, f"kim{n}"), bill(2, a, str(n)), customer(3, f"{n}{B}", f"kim{n}"), customer(4, a, f"lee{n}")]
        for n, a in enumerate(f"{n}{A}" for n in range(len(orders)))
    ]
    for step in range(4):
        for story, order in zip(stories, orders, strict=True):
            world.post("stripe", story[order[step]])
        if not together:
            world.settle(within=100)
    world.settle()
    assert {key: name.split()[0] for key, name in payers(world).items()} == {str(n): f"kim{n}" for n in range(24)}


def test_a_row_that_passes_to_the_new_holder_as_the_change_is_late_says_so(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", customer(1, A), customer(4, A, "lee"), customer(3, B), customer(5, B))
    assert column(world, "customers", "Name") == {A: "lee at 4", B: "kim at 5"}
    assert [run.key for run in world.runs() if "key_changed" in codes(run)] == [A]


@pytest.mark.parametrize(
    ("story", "read"),
    [
        ("kim1a kim2b lee4b bill5a", "kim at 2"),
        ("kim1a lee3b bill4a kim7b kim2a", "kim at 2"),
        ("kim1a lee1a kim2a bill4a kim5b kim3a", "kim at 3"),
        ("kim1a lee1a kim2a bill4a kim5b lee6a kim3a", "kim at 3"),
        ("lee1b kim3a bill4b kim7b lee2b", "lee at 2"),
        ("kim1a lee3a bill2a", "kim at 1"),
        ("kim1a bill2a lee5a kim6c kim4c", "kim at 1"),
        ("bill2b lee3b kim4b kim6a kim1b", "kim at 1"),
        ("kim1a kim2b kim3c lee4b bill5a", "kim at 3"),
        ("kim2b kim1a kim3b bill4a", "kim at 3"),
        ("bill2b lee3b lee4c kim1b", "kim at 1"),
        ("lee1c lee3b kim4b kim5a lee2a bill7b", "lee at 3"),
    ],
    ids=[
        "another shares the new address",
        "another had the new address before",
        "a late change of one who has left a shared address",
        "and the other has changed since",
        "one who comes later brings older events",
        "a late bill from before the address was shared",
        "the change turns out to be from before it was shared",
        "the first holder comes last",
        "another takes the address in between",
        "the former address comes late",
        "the one who still has it comes after another who has left it",
        "the ledger has a newer event of one who has left",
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
        ("kim1a lee1b bill2a kim3b lee4a bill5a", "kim"),
        ("kim1a lee1b bill2b kim3b lee4a bill5b", "lee"),
        ("kim1a lee1b bill2a kim3b max4a kim5b bill6a", "kim"),
        ("kim1a bill2a lee3a kim4b bill5a", "kim"),
        ("kim1a lee2a bill3a kim4b bill5a", "lee"),
        ("kim1a bill3b kim4c kim2b", "kim"),
        ("kim1a bill2a kim3c lee4a lee5b kim7a bill8a", "kim"),
        ("kim1a lee1b bill2a kim3b kim6c bill7a", "kim"),
        ("bill2c lee3c lee4b kim1c bill8c", "kim"),
        ("kim1a kim3b lee5a bill8a bill2a", "kim"),
        ("bill2a lee4a kim5c kim1a lee6b bill8a", "kim"),
        ("bill2b lee5a kim6b bill8b lee1b", "lee"),
        ("kim1b kim3c bill4c lee5c kim6c lee7b bill8c", "kim"),
        ("kim1a lee2a kim3b bill4a kim6a lee7c bill8a", "lee"),
    ],
    ids=[
        "a swap",
        "its other half",
        "a row was kept",
        "shared after",
        "shared before",
        "it was passed through",
        "another had it in between",
        "a shared address in between",
        "it had it before one who has left",
        "its own first event comes last",
        "the customer's first event comes late",
        "and after the bill's last",
        "another has come and gone",
        "another has gone and come back",
    ],
)
def test_a_bill_stays_with_its_customer_after(make_world, fields, story, meant):
    world = shop(make_world, fields)
    world.deliver("stripe", *events_of(story))
    assert payers(world)["old"].split()[0] == meant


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


def test_files_with_no_time_pass_an_address_on_too(make_world, tmp_path):
    world = shop(make_world, LOOKUP)
    for people in ({"kim": A}, {"lee": A, "kim": B}):
        records = [{"id": who, "object": "customer", "email": email, "name": who} for who, email in people.items()]
        (file := tmp_path / "all.json").write_text(json.dumps(records))
        backfill = Backfiller(world.stack, "customers", file, time=None, event_type=None)
        with backfill.checked() as (_, checked):
            backfill.send(checked)
        world.settle()
        world.clock.sleep(2)
    world.deliver("stripe", bill(1, A, "lee's"), bill(1, B, "kim's"))
    assert payers(world) == {"lee's": "lee", "kim's": "kim"}


@pytest.mark.parametrize(
    ("story", "warned"), [("lee1a kim3c lee4b kim2a", [A]), ("lee1b kim2b kim5a lee3c", [C]), ("lee1b kim3c kim2a", [])]
)
def test_a_late_event_says_so_where_two_have_had_its_address(make_world, story, warned):
    world = shop(make_world, LINK)
    world.deliver("stripe", *events_of(story))
    assert [run.key for run in world.runs() if "key_changed" in codes(run)] == warned
