"""Under `matchOn` with no key field, records share a row for as long as they share the value."""

from itertools import permutations
from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.write.leases import ROW_BUSY, RowLeases
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.runs.pause import set_paused
from tests.pipeline.deliver.test_changed_keys import customer
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import codes, stripe_event

A, B = "a@example.com", "b@example.com"
SOURCE = "connection: stripe, events: [customer.*], deleteOn: [customer.deleted]"
PARTING = [(1, A, "one"), (2, A, "two"), (3, B, "two")]


@pytest.fixture
def world(make_world):
    files = mapped("people", SOURCE, {"Email": "email", "Name": "name"})
    files["people.yaml"] = files["people.yaml"].replace("key: Id", "matchOn: Email")
    link = {"Person": "{from: customer, steps: [{foreignKey: {mapping: people}}]}"}
    bills = mapped("bills", "connection: stripe, events: [bill.*]", link, links={"Person": "people"})
    return make_world(files=CONNECTIONS | files | bills)


def people(world):
    return sorted((row["Email"], row["Name"]) for row in world.rows("people"))


def test_a_record_that_has_its_row_to_itself_takes_it_along(world):
    world.deliver("stripe", customer(1, A))
    rows = list(world.rows_by_id("people"))
    world.deliver("stripe", customer(2, B))
    assert (list(world.rows_by_id("people")), people(world)) == (rows, [(B, "cus_1 at 2")])


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_one_that_shares_it_leaves_it_to_the_other(world, order, together):
    for step in order:
        (world.post if together else world.deliver)("stripe", customer(*PARTING[step]))
    world.settle()
    assert people(world) == [(A, "one at 1"), (B, "two at 3")]
    world.deliver("stripe", customer(4, A, "one"), customer(5, B, "two", "deleted"))
    assert people(world) == [(A, "one at 4")]


def test_also_where_its_change_comes_after_the_others_newer_event(world):
    world.deliver("stripe", customer(1, A, "one"), customer(4, A, "two"), customer(3, B, "one"))
    assert people(world) == [(A, "two at 4"), (B, "one at 3")]


@pytest.mark.parametrize("fault", [Fault(429), Fault(500, lands=True)])
def test_and_where_a_write_fails(world, fault):
    world.deliver("stripe", customer(*PARTING[0]), customer(*PARTING[1]))
    world.apps["airtable"].fail(fault)
    world.deliver("stripe", customer(*PARTING[2]))
    assert people(world) == [(A, "one at 1"), (B, "two at 3")]


def test_its_links_go_with_it(world):
    bill = stripe_event("bill.paid", {"id": "in_1", "customer": "two"})
    world.deliver("stripe", customer(*PARTING[0]), customer(*PARTING[1]), bill, customer(*PARTING[2]))
    (linked,) = column(world, "bills", "Person")["in_1"]
    assert world.rows_by_id("people")[linked]["Email"] == B


def test_one_that_comes_to_match_another_row_joins_it_and_names_its_own(world):
    world.deliver("stripe", customer(1, B, "one"), customer(2, A, "two"), customer(3, A, "one"))
    assert people(world) == [(A, "one at 3"), (B, "one at 1")]
    assert [code for run in world.runs() for code in codes(run)] == ["key_changed"]
    world.deliver("stripe", customer(4, A, "one"), customer(5, A, "one", "deleted"))
    assert people(world) == [(A, "two at 2")]
    assert [code for run in world.runs() for code in codes(run)].count("key_changed") == 1


def test_a_newcomer_in_the_same_batch_does_not_get_the_row_that_is_taken_along(world):
    world.deliver("stripe", customer(1, A, "one"))
    world.post("stripe", customer(2, B, "one"))
    world.post("stripe", customer(3, A, "two"))
    world.settle()
    assert people(world) == [(A, "two at 3"), (B, "one at 2")]


def test_one_that_joins_a_row_that_was_taken_along_can_leave_it_again(world):
    story = [(1, "c@example.com", "one"), (2, A, "one"), (3, A, "two"), (4, B, "two")]
    world.deliver("stripe", *(customer(*step) for step in story))
    assert people(world) == [(A, "one at 2"), (B, "two at 4")]


def test_an_item_of_a_list_takes_a_shared_row_along_and_says_so(make_world):
    files = mapped("people", "connection: app, record: '$.team.users[*]'", {"Email": "email"})
    files["people.yaml"] = files["people.yaml"].replace("key: Id", "matchOn: Email")
    world, story = make_world(files=CONNECTIONS | files), [("u1", A), ("u2", A), ("u2", B)]
    world.deliver("app", *({"team": {"id": key, "users": [{"id": key, "email": email}]}} for key, email in story))
    assert ["shared_match" in codes(run) for run in world.runs()] == [False, False, True]


def test_a_row_that_is_taken_along_to_a_deleted_records_value_is_shared_with_the_next(world):
    world.deliver("stripe", customer(1, A, "one"), customer(2, A, "one", "deleted"))
    world.deliver("stripe", customer(3, B, "two"), customer(4, A, "two"))
    world.deliver("stripe", customer(5, A, "three"), customer(6, A, "three", "deleted"))
    assert people(world) == [(A, "two at 4")]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_record_that_is_made_again_shares_the_row_of_its_new_value(world, order):
    story = [customer(3, A, "two"), customer(4, A, "one")]
    world.deliver("stripe", customer(1, B, "one"), customer(2, B, "one", "deleted"), *(story[step] for step in order))
    assert people(world) == [(A, "one at 4")]
    world.deliver("stripe", customer(5, A, "one", "deleted"))
    assert people(world) == [(A, "two at 3")]


@pytest.mark.parametrize("way", ["matchOn: Email", "key: Id"])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_new_row_of_one_who_leaves_a_shared_row_has_its_first_values(make_world, way, order):
    fields = {"Email": "email", "First": "{from: name, write: onCreate}"}
    files = mapped("people", SOURCE + ", key: email" * (way == "key: Id"), fields)
    files["people.yaml"] = files["people.yaml"].replace("key: Id", way)
    world = make_world(files=CONNECTIONS | files)
    world.deliver("stripe", *(customer(*PARTING[step]) for step in order))
    assert {row["Email"]: row["First"] for row in world.rows("people")} == {A: "one at 1", B: "two at 2"}


def test_the_row_that_a_record_leaves_on_a_redo_is_not_forgotten_while_it_is_busy(world):
    world.deliver("stripe", customer(*PARTING[0]), customer(*PARTING[1]))
    claim, busy = RowLeases.claim, iter(range(5))

    def claiming(self, pending, *given, **named):
        return (
            ROW_BUSY
            if pending.run.departure and next(busy, None) is not None
            else claim(self, pending, *given, **named)
        )

    with patch.object(RowLeases, "claim", claiming):
        set_paused(world.stack, "people", True)
        world.deliver("stripe", customer(*PARTING[2]))
        set_paused(world.stack, "people", False)
        world.settle()
    assert people(world) == [(A, "one at 1"), (B, "two at 3")]
