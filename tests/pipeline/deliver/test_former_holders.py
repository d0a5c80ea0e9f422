"""A record that named a customer by an address goes on meaning that customer when another takes the address."""

from itertools import permutations

import pytest

from tests.operations.test_erase import erase, where
from tests.support.tables import CONNECTIONS, DATED, column, dated, mapped
from tests.support.world import codes, stripe_event

A, B, C = (f"{name}@example.com" for name in "abc")
LINK = {"Customer": "{from: email, steps: [{foreignKey: {mapping: customers}}]}"}
LOOKUP = {"Name": "{from: email, steps: [{lookupField: {mapping: customers, path: name}}]}"}


def shop_files(fields, bills="", more=""):
    source = "connection: stripe, events: [customer.*], key: email, deleteOn: [customer.deleted]"
    files = mapped("customers", source, {"Name": "name"})
    files |= mapped(
        "bills", f"connection: stripe, events: [bill.*]{bills}", fields, more, links={"Customer": "customers"}
    )
    return CONNECTIONS | files


def shop(make_world, fields, bills="", more=""):
    return make_world(files=shop_files(fields, bills, more))


def happened(kind, second, **record):
    return stripe_event(kind, record, created=1_750_000_000 + second)


def customer(second, email, key="kim", verb="updated"):
    return happened(f"customer.{verb}", second, id=key, email=email, name=f"{key} at {second}")


def bill(second, email=A, key="old"):
    return happened("bill.updated", second, id=key, email=email)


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
