"""Events are taken back, or let through, where the filters read members that are carried over."""

from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.map_records import RecordMapper
from hookmap.pipeline.deliver.rows_left import RowsLeft
from hookmap_tools.operations.runs.pause import set_paused
from tests.pipeline.deliver.test_carry_over import ACTIVE, KIM, NAME, USERS, in_every_order, people, user
from tests.pipeline.deliver.test_taking_back import KEPT
from tests.support.tables import column, dated
from tests.support.world import Crash, codes

ON, OFF = KIM | {"active": True}, {"active": False}
START = ON | {"a": 1, "b": 1, "c": 1, "d": 1}


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([ON, OFF, {"last": "Park"}], {"Name": "Kim Lee", "Country": "DE"}),
        ([ON, {"country": "FR"}, OFF, {"country": "IT"}], {"Name": "Kim Lee", "Country": "FR"}),
        ([ON, OFF, {"last": "Park"}, {"active": True}], {"Name": "Kim Park", "Country": "DE"}),
        ([ON, OFF, {"active": True}, {"last": "Park"}], {"Name": "Kim Park", "Country": "DE"}),
        ([ON, OFF, {"last": "Park"}, {"country": "FR"}], {"Name": "Kim Lee", "Country": "DE"}),
        ([ON, {"type": "gone"}, {"last": "Park"}], None),
        ([ON, {"type": "gone"}, {"active": True}], None),
    ],
)
def test_carried_members_in_any_order(make_world, story, expected):
    world = people(make_world, {"Name": NAME, "Country": "country"}, ACTIVE, source="connection: app, deleteOn: [gone]")
    assert in_every_order(world, story) == expected


def test_never_for_a_member_that_another_event_had_replaced_however_long_ago(make_world):
    world = people(make_world, {"Name": NAME}, ACTIVE)
    world.deliver("app", dated(1, **KIM, **OFF), dated(3, active=True), dated(4, last="Park"))
    world.deliver("app", *(dated(second, **OFF) for second in range(5, 20)), dated(2, first="Jo"))
    assert column(world, "people", "Name")["1"].endswith("Park")


@pytest.mark.parametrize("since", [0, 15])
@pytest.mark.parametrize(("first", "late", "name"), [(ON, OFF, "Kim Lee"), (OFF, ON, "Kim Park")])
def test_a_late_change_of_what_the_filters_read_reaches_the_events_after_it(make_world, since, first, late, name):
    world = people(make_world, {"Name": NAME}, ACTIVE)
    world.deliver("app", dated(1, **KIM | first), dated(3, last="Park"))
    world.deliver("app", *(dated(5 + second, last="Roe", **OFF) for second in range(since)), dated(2, **late))
    assert (column(world, "people", "Name"), said_by_people(world)) == ({"1": name}, set())


@pytest.mark.parametrize(("days", "name", "warnings"), [(0, "Kim Lee", set()), (40, "Kim Park", {"partial_event"})])
def test_a_very_late_event_is_tested_on_the_members_of_its_time(make_world, days, name, warnings):
    world = people(make_world, {"Name": NAME}, ACTIVE)
    world.deliver("app", dated(1, **ON), dated(2, **OFF))
    world.pass_days(days)
    world.deliver("app", *(dated(5 + second, **OFF) for second in range(15)), dated(3, last="Park"))
    assert (column(world, "people", "Name"), said_by_people(world)) == ({"1": name}, warnings)


@pytest.mark.parametrize("addresses", ["aaa", "bba", "bcc", "baa", "bca"])
def test_and_on_those_of_events_that_were_held_back_under_another_address(make_world, addresses):
    world = people(make_world, {"Name": NAME}, ACTIVE, source=USERS)
    first, before, since, late = ({"id": 7, "email": f"{name}@example.com"} for name in f"a{addresses}")
    world.deliver("app", user(1, **first, **START), user(2, **before, **OFF))
    world.deliver("app", *(user(5 + second, **since, **OFF) for second in range(15)))
    world.deliver("app", user(3, **late, last="Park"))
    assert (column(world, "people", "Name"), said_by_people(world)) == ({"a@example.com": "Kim Lee"}, set())


def test_a_very_late_member_reaches_the_last_event_that_passed(make_world):
    world = people(make_world, {"Name": NAME}, ACTIVE)
    world.deliver("app", dated(1, **ON), dated(3, first="Jo"))
    world.deliver("app", *(dated(5 + at, first="Al", last="Roe", **OFF) for at in range(15)), dated(2, last="Park"))
    assert column(world, "people", "Name") == {"1": "Jo Park"}


@pytest.mark.parametrize("step", [1, -1])
def test_two_very_late_events_that_two_workers_have_at_once_see_each_other(make_world, monkeypatch, step):
    world, carry_over = people(make_world, {"Name": NAME}, ACTIVE), RecordMapper.carry_over
    world.deliver("app", dated(1, **START), dated(2, **OFF))
    world.deliver("app", *(dated(9 + at, last="Roe", **OFF) for at in range(15)))
    first, second = [dated(3, active=True), dated(4, last="Park")][::step]

    def and_another_worker(*arguments):
        carry_over(*arguments)
        monkeypatch.setattr(RecordMapper, "carry_over", carry_over)
        world.post("app", second)
        world.work(worker=world.new_worker())

    monkeypatch.setattr(RecordMapper, "carry_over", and_another_worker)
    world.deliver("app", first)
    assert column(world, "people", "Name") == {"1": "Kim Park"}


@pytest.mark.parametrize("key_comes_back", [False, True])
def test_an_event_finds_the_members_that_another_worker_has_just_stored(make_world, monkeypatch, key_comes_back):
    world, keys_of_object = people(make_world, {"Seats": "seats"}, ACTIVE, source=USERS), RowsLeft.keys_of_object
    meanwhile = [user(1, id=7, email="c@example.com", **START)]

    def and_another_worker(*arguments):
        keys = keys_of_object(*arguments)
        if meanwhile:
            world.post("app", meanwhile.pop())
            world.work(worker=world.new_worker())
            if key_comes_back:
                world.post("app", user(2, id=7, email="b@example.com", **START))
                with patch.object(RecordMapper, "carry_over", side_effect=Crash):
                    world.work(worker=world.new_worker())
        return keys

    monkeypatch.setattr(RowsLeft, "keys_of_object", and_another_worker)
    world.post("app", user(3, id=7, email="b@example.com", seats=2))
    world.work()
    assert column(world, "people", "Seats") == {"b@example.com": "2"}


def test_a_run_that_had_waited_is_woken_while_it_is_being_written(make_world, monkeypatch):
    world, carry_over = people(make_world, {"Name": NAME}, ACTIVE), RecordMapper.carry_over
    world.deliver("app", dated(1, **START))
    set_paused(world.stack, "people", True)
    world.deliver("app", dated(3, last="Park"))

    def and_another_worker(*arguments):
        carry_over(*arguments)
        monkeypatch.setattr(RecordMapper, "carry_over", carry_over)
        world.post("app", dated(2, first="Jo"))
        world.work(worker=world.new_worker())

    monkeypatch.setattr(RecordMapper, "carry_over", and_another_worker)
    set_paused(world.stack, "people", False)
    world.settle()
    assert column(world, "people", "Name") == {"1": "Jo Park"}


def test_and_is_small_beside_the_whole_event_before_it(make_world):
    world, whole = people(make_world, {"Name": NAME}, ACTIVE), {name: name for name in "abcdefg"}
    world.deliver("app", dated(0, first="Kim", last="Lee", active=True, **whole), dated(1, last="Park", active=True))
    world.deliver("app", *(dated(20 + at, first="Al", last="Roe", **OFF, **whole) for at in range(14)))
    world.deliver("app", dated(2, first="Jo", active=True))
    assert column(world, "people", "Name") == {"1": "Jo Park"}


def with_seats(make_world, changes, late, settings=""):
    """Each change has a second of its own. Gives the row, once nothing waits."""
    world = people(make_world, {"Name": NAME, "Seats": "seats"}, ACTIVE, settings=settings)
    for second in (*(one for one in range(len(changes)) if one not in late), *late):
        world.post("app", dated(second, **changes[second]))
        world.work()
    world.settle(within=900)
    assert "waiting" not in world.statuses()
    return [(row["Name"], row.get("Seats")) for row in world.rows("people")]


@pytest.mark.parametrize("settings", ["", ", wholeRecords: false"])
def test_events_that_are_taken_back_do_not_wake_each_other_for_ever(make_world, settings):
    changes = [START, OFF, *({"seats": at} for at in range(18))]
    assert with_seats(make_world, changes, [1], settings) == [("Kim Lee", None)]


@pytest.mark.parametrize("late", [2, 3])
def test_one_that_is_let_through_long_ago_has_the_members_of_plain_fields_too(make_world, late):
    changes = [START, OFF, {"seats": 2}, {"active": True}, OFF, *({"seats": 9 + at} for at in range(15))]
    assert with_seats(make_world, changes, [late]) == [("Kim Lee", "2")]


def said_by_people(world):
    return {code for run in world.runs() for code in codes(run)} & {KEPT, "partial_event", "filter_in_doubt"}
