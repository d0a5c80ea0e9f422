"""A deletion has only the id of a user whose row is under an address, and who may be held back or be restored."""

from itertools import permutations

import pytest

from hookmap.pipeline.deliver import mapping_worker
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.runs.pause import set_paused
from tests.operations.test_erase import where
from tests.pipeline.deliver.test_carry_over import ACTIVE, KIM, NAME, USERS, people, user
from tests.pipeline.deliver.test_taking_back_keys import A, B, C, kim, members, said, team
from tests.support.tables import DATED, column, dated, mapped

PERMANENT = {"CHILDREN", "ROW", "SOURCE"}


def deletion(second):
    return user(second, "deleted", id=7)


@pytest.mark.parametrize("address", [A, B])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_restored_user_has_none_of_the_old_values(make_world, order, address):
    world = people(make_world, {"Note": "note", "First": "{from: seats, write: onCreate}"}, source=USERS)
    story = [kim(1, A, note="old"), deletion(2), kim(3, address)]
    world.deliver("app", *(story[step] for step in order))
    assert [(row["Id"], row.get("Note"), row["First"]) for row in world.rows("people")] == [(address, None, "at 3")]


def test_nor_those_of_a_write_that_went_unanswered(make_world):
    world = people(make_world, {"Note": "note", "Seats": "seats"}, source=USERS)
    set_paused(world.stack, "people", True)
    world.deliver("app", kim(3, B), kim(1, A, note="old"))
    world.apps["airtable"].fail(Fault(lands=True))
    set_paused(world.stack, "people", False)
    world.settle(within=20)
    world.deliver("app", deletion(2))
    assert [(row["Id"], row.get("Note")) for row in world.rows("people")] == [(B, None)]


def test_the_row_goes_if_all_since_the_deletion_is_taken_back(make_world):
    world = members(make_world)
    world.deliver("app", kim(6, A), deletion(3), kim(4, C), kim(5, A), kim(1, A))
    world.post("app", team(2, False))
    while world.work(most=1):
        pass
    world.settle()
    assert (world.rows("people"), said(world)) == ([], set())


def test_a_row_that_has_yet_to_go_back_to_its_address_is_not_lost(make_world):
    world = members(make_world)
    world.deliver("app", kim(4, A), kim(6, B))
    world.post("app", team(5, False))
    while not any(run.verdict and run.verdict.state == "taken_back" for run in world.runs()):
        world.clock.sleep(5)
        world.sweep()
        world.work()
    assert list(column(world, "people", "Seats")) == [B]
    world.deliver("app", deletion(2))
    assert (column(world, "people", "Seats"), said(world)) == ({A: "at 4"}, set())


def test_the_row_goes_back_to_an_address_of_both_lives(make_world):
    world = members(make_world)
    world.deliver("app", kim(1, A), deletion(2), kim(6, B), kim(4, A), team(5, False))
    assert (column(world, "people", "Seats"), said(world)) == ({A: "at 4"}, set())


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_restored_users_members_are_found_under_an_address_that_was_held_back(make_world, order):
    world = people(make_world, {"Name": NAME}, ACTIVE, source=USERS)
    story = [deletion(1), user(2, id=7, email=B, active=True, a=1, b=1, **KIM), user(3, id=7, email=A, last="Park")]
    world.deliver("app", *(story[step] for step in order))
    assert column(world, "people", "Name") == {A: "Kim Park"}


def test_and_in_history_under_one_that_holds_no_members(make_world):
    world = people(make_world, {"Name": NAME}, ACTIVE, source=USERS)
    world.deliver("app", user(2, id=7, email=A, active=True, a=1, b=1, **KIM), user(3, id=7, email=B, active=False))
    world.deliver("app", *(user(9 + at, id=7, email=A, active=False) for at in range(15)), deletion(1))
    world.deliver("app", user(4, id=7, email=A, last="Park"))
    assert column(world, "people", "Name") == {A: "Kim Lee"}


@pytest.mark.parametrize("passes", [True, False])
def test_only_history_keeps_the_addresses_and_the_members(make_world, passes):
    world = people(make_world, {"Name": NAME}, ACTIVE, source=USERS)
    world.deliver("app", *(user(at, id=7, email=one, first="Kimberly", active=passes) for at, one in enumerate([A, B])))
    world.deliver("app", deletion(3))
    assert not PERMANENT & {kind for value in (A, B, "Kimberly") for kind in where(world, value)}


def with_orders(make_world):
    connections = DATED["connections.yaml"].replace("eventTime: at", "eventTime: at, wholeRecords: true")
    users = mapped("people", f"{USERS}, events: [user.*]", {"Seats": "seats"}, ACTIVE)
    fields = {"Who": "who", "Seats": "{from: who, steps: [{lookupField: {mapping: people, path: seats}}]}"}
    return make_world(
        files={"connections.yaml": connections} | users | mapped("orders", "connection: app, events: [saved]", fields)
    )


def test_a_lookup_does_not_read_one_who_was_held_back(make_world):
    world = with_orders(make_world)
    world.deliver("app", kim(1, A, active=False), dated(2, id=1, who=A), deletion(3), dated(4, id=2, who=A))
    assert column(world, "orders", "Seats") == {"1": "at 1", "2": None}


def test_nor_one_who_had_left_the_address_in_the_same_batch(make_world, monkeypatch):
    def newest_first(function, records):
        return [function(one) for one in list(records)[::-1]][::-1]

    world = with_orders(make_world)
    monkeypatch.setattr(mapping_worker, "in_parallel", newest_first)
    for event in (kim(2, A, active=True), kim(3, A, 8, active=True), kim(4, C, 8, active=True)):
        world.post("app", event)
    world.settle()
    world.deliver("app", deletion(5), dated(6, id=2, who=A))
    assert column(world, "orders", "Seats") == {"2": None}


def test_nor_one_who_was_restored_and_deleted_again(make_world):
    world = with_orders(make_world)
    world.deliver("app", kim(3, A, active=False), deletion(2), deletion(4), dated(5, id=2, who=A))
    assert column(world, "orders", "Seats") == {"2": None}


@pytest.mark.parametrize("passes", [True, False])
@pytest.mark.parametrize("address", [A, B])
def test_nor_an_event_that_came_after_the_deletion(make_world, address, passes):
    world = with_orders(make_world)
    world.deliver("app", deletion(3), kim(1, A, active=passes), kim(2, address, active=passes))
    world.deliver("app", dated(4, id=2, who=address))
    assert (column(world, "orders", "Seats"), PERMANENT & where(world, "at 2")) == ({"2": None}, set())


def test_a_held_back_user_who_has_the_address_now_is_still_looked_up(make_world):
    world = with_orders(make_world)
    world.deliver("app", kim(1, A, active=False), kim(3, A, 8, active=False), deletion(4), dated(5, id=1, who=A))
    assert column(world, "orders", "Seats") == {"1": "at 3"}


def test_a_row_of_someone_else_under_a_held_back_address_stays(make_world):
    source = "connection: app, record: $.data, events: [lead.*], key: email"
    leads = mapped("leads", source, {"Name": "name"}, table="people")
    users = mapped("people", f"{USERS}, events: [user.*]", {"Name": NAME}, ACTIVE)
    world = make_world(files=DATED | users | {"leads.yaml": leads["leads.yaml"]})
    lead = dated(1, type="lead.updated", data={"id": 7, "email": A, "name": "a lead"})
    world.deliver("app", lead, user(2, id=7, email=A, **KIM), deletion(3))
    (departure,) = (run for run in world.runs() if run.departure)
    world.replay(runs=[departure.id])
    assert world.store.runs.get(departure.id).revision > departure.revision
    assert column(world, "people", "Name") == {A: "a lead"}


def test_a_deletion_that_the_mapping_takes_as_an_update_ends_nothing(make_world):
    world = people(make_world, {"Name": NAME}, ACTIVE, source=USERS.replace(", deleteOn: [user.deleted]", ""))
    world.deliver("app", user(3, "deleted", id=7, email=A, active=True, last="Park"))
    world.deliver("app", user(1, id=7, email=A, active=True, a=1, b=1, **KIM))
    assert column(world, "people", "Name") == {A: "Kim Park"}
