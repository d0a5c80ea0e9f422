"""A record's earlier events may have passed before their members were stored, as under release 0.1.0."""

import json
from datetime import datetime

import pytest

from hookmap_tools.operations.ingest.backfill import Backfiller
from tests.formats.test_formats import items
from tests.formats.test_old_entries import age_the_ledger
from tests.operations.test_erase import erase, where
from tests.pipeline.deliver.test_carry_over import ACTIVE, KIM, NAME, people
from tests.pipeline.deliver.test_deal_currency import FIELDS, WHOLE, deals, shown
from tests.support.tables import DATED, column, dated
from tests.support.world import codes

MONEY = "{from: total, steps: [{money: {unit: major}}]}"


def as_the_first_release_left_it(world):
    age_the_ledger(world, size=0, had=(), missed={}, subject="", kind="")
    forget_the_members(world)


def forget_the_members(world):
    for item in items(world):
        if item["sk"]["S"] == "carried":
            world.store.table.delete((item["pk"]["S"], "carried"))


def expire(world, runs):
    for run in runs:
        world.store.table.delete((f"EVENT#{run.arrival_id}", "-"))
        world.store.table.delete((f"RUN#{run.id[:10]}", run.id[10:]))


def warns(world, event):
    known = {run.id for run in world.runs()}
    world.deliver("app", event)
    return any("partial_event" in codes(run) for run in world.runs() if run.id not in known)


def test_a_deal_gets_its_newest_amount_from_history(make_world):
    world = deals(make_world, FIELDS["plain"])
    world.deliver("app", dated(2, total=60), dated(1, **WHOLE))
    as_the_first_release_left_it(world)
    assert not warns(world, dated(3, currency="GBP"))
    assert shown(world) == {(60, "GBP")}


@pytest.mark.parametrize("in_history", [True, False])
@pytest.mark.parametrize(
    ("spec", "more", "change", "expected"),
    [
        (MONEY, "", {"currency": "GBP"}, "£49.00"),
        (NAME, "", {"last": "Park"}, "Kim Park"),
        ("last", ACTIVE, {"last": "Park"}, "Park"),
    ],
    ids=["money", "template", "filter"],
)
def test_they_are_read_from_history_or_the_run_warns(make_world, in_history, spec, more, change, expected):
    world = people(make_world, {"Cell": spec, "Note": "note"}, more)
    world.deliver("app", dated(1, **WHOLE, **KIM, active=True))
    as_the_first_release_left_it(world)
    expire(world, [] if in_history else world.runs())
    assert warns(world, dated(2, note="later")) is (bool(more) and not in_history)
    assert warns(world, dated(3, **change)) is not in_history
    assert (column(world, "people", "Cell") == {"1": expected}) is in_history
    world.deliver("app", dated(4, **WHOLE, **KIM, active=True))
    assert not warns(world, dated(5, **change))
    assert column(world, "people", "Cell") == {"1": expected}


@pytest.mark.parametrize("in_history", [True, False])
@pytest.mark.parametrize("before", ["first", "{template: '{last} {spend}'}"])
def test_so_are_those_that_an_edit_adds(make_world, in_history, before):
    world = people(make_world, {"Name": before})
    world.deliver("app", dated(1, **KIM))
    expire(world, [] if in_history else world.runs())
    world.edit("people", f"Name: {before}", f"Name: {NAME}")
    assert warns(world, dated(2, last="Park")) is not in_history
    assert (column(world, "people", "Name") == {"1": "Kim Park"}) is in_history


@pytest.mark.parametrize("is_late", [True, False])
def test_an_event_does_not_stand_in_for_a_newer_one_that_is_gone(make_world, is_late):
    world, older = deals(make_world, FIELDS["plain"]), dated(1, **WHOLE)
    world.deliver("app", dated(2, **WHOLE | {"total": 60}))
    newer = world.runs()
    world.deliver("app", *([] if is_late else [older]))
    as_the_first_release_left_it(world)
    expire(world, newer)
    world.deliver("app", *([older] if is_late else []))
    assert warns(world, dated(3, currency="GBP"))
    assert shown(world) == {(60, "EUR")}


def backfill(world, tmp_path, record, as_of=None):
    (file := tmp_path / "all.json").write_text(json.dumps(record))
    backfiller = Backfiller(world.stack, "people", file, time=None, event_type=None, as_of=as_of)
    with backfiller.checked() as (_, records):
        backfiller.send(records)
    world.settle()


def test_a_backfill_gives_them(make_world, tmp_path):
    world = people(make_world, {"Total": MONEY, "Name": "{from: [nickname, name]}"})
    world.deliver("app", dated(1, **WHOLE))
    as_the_first_release_left_it(world)
    expire(world, world.runs())
    record = {"id": 1, "total": 49, "currency": "EUR", "nickname": None, "name": "K"}
    backfill(world, tmp_path, record, datetime.fromisoformat(dated(2)["at"]).timestamp())
    assert not warns(world, dated(3, currency="GBP"))
    assert column(world, "people", "Total") == {"1": "£49.00"}
    assert not warns(world, dated(4, name="Kim"))


@pytest.mark.parametrize(
    ("spec", "change", "cell"),
    [(NAME, {"last": "Park"}, "Kim Lee"), (MONEY, {"currency": "GBP"}, "€49.00"), (MONEY, {"total": 60}, "€49.00")],
)
def test_one_with_no_time_may_be_older_than_what_is_gone(make_world, tmp_path, spec, change, cell):
    world = people(make_world, {"Cell": spec})
    world.deliver("app", dated(1, **WHOLE, **KIM))
    as_the_first_release_left_it(world)
    expire(world, world.runs())
    backfill(world, tmp_path, WHOLE | KIM | {"id": 1, "first": "Old", "total": 5, "currency": "USD"})
    assert warns(world, dated(2, **change))
    assert column(world, "people", "Cell") == {"1": cell}
    world.replay(runs=[run.id for run in world.runs()])
    assert column(world, "people", "Cell") == {"1": cell}


def test_yet_a_replay_keeps_a_field_that_its_run_had(make_world, tmp_path):
    world = people(make_world, {"Name": NAME})
    world.deliver("app", dated(1, **KIM))
    as_the_first_release_left_it(world)
    expire(world, world.runs())
    world.deliver("app", dated(2, last="Park"))
    runs = [run.id for run in world.runs()]
    backfill(world, tmp_path, KIM | {"id": 1, "last": "Old"})
    world.replay(runs=runs)
    assert column(world, "people", "Name") == {"1": "Kim Park"}


def test_one_with_no_time_deletes_no_row(make_world, tmp_path):
    world = people(make_world, {"Last": "last"}, f"{ACTIVE}onFiltered: delete")
    world.deliver("app", dated(1, **KIM, active=True))
    as_the_first_release_left_it(world)
    expire(world, world.runs())
    backfill(world, tmp_path, KIM | {"id": 1, "active": False})
    assert warns(world, dated(2, last="Park"))
    assert list(column(world, "people", "Last")) == ["1"]


def test_but_it_counts_where_nothing_is_gone(make_world, tmp_path):
    world = people(make_world, {"Name": NAME})
    backfill(world, tmp_path, KIM | {"id": 1})
    assert not warns(world, dated(2, last="Park"))
    assert column(world, "people", "Name") == {"1": "Kim Park"}


@pytest.mark.parametrize("in_history", [True, False])
def test_events_that_the_filters_held_back_count_too(make_world, in_history):
    world = people(make_world, {"Name": "last"}, ACTIVE)
    world.deliver("app", dated(1, **KIM, active=False))
    expire(world, [] if in_history else world.runs())
    world.edit("people", "Name: last", f"Name: {NAME}")
    assert warns(world, dated(2, active=True)) is not in_history
    assert column(world, "people", "Name") == {"1": "Kim Lee" if in_history else "Lee"}


def test_a_new_field_is_not_filled_from_half_of_its_members(make_world):
    world = people(make_world, {"Was": "{template: '{last} {spend}'}", "Note": "note", "Name": "never"})
    world.deliver("app", dated(1, **KIM))
    expire(world, world.runs())
    world.edit("people", "Name: never", f"Name: {NAME}")
    world.deliver("app", dated(2, note="later"))
    assert world.rows("people") == [{"Id": "1", "Was": "Lee 5000", "Note": "later"}]


def test_a_member_that_was_kept_for_a_plain_field_is_not_lost(make_world):
    world = people(make_world, {"First": "first", "Name": "last"}, ACTIVE)
    world.deliver("app", dated(1, **KIM, active=True))
    expire(world, world.runs())
    world.edit("people", "Name: last", f"Name: {NAME}")
    assert not warns(world, dated(2, last="Park"))
    assert column(world, "people", "Name") == {"1": "Kim Park"}


def test_a_change_shows_that_an_event_came_before(make_world):
    world = people(make_world, {"Name": NAME}, ACTIVE, settings=", wholeRecords: false")
    world.deliver("app", first := dated(1, type="user.created", **KIM, active=False))
    forget_the_members(world)
    expire(world, world.runs())
    assert warns(world, dated(2, type="user.updated", last="Park", active=True))
    assert not warns(world, dated(2, type="user.created", id=2, last="Cho", active=True))
    world.deliver("app", first)
    assert column(world, "people", "Name") == {"1": "Kim Park", "2": "Cho"}
    assert not any("partial_event" in codes(run) for run in world.runs())


def test_what_passed_while_the_connection_said_whole_is_not_overlooked(make_world):
    world = people(make_world, {"Name": NAME})
    world.deliver("app", dated(1, **KIM))
    world.push({"connections.yaml": DATED["connections.yaml"].replace("at}", "at, wholeRecords: true}")})
    world.deliver("app", dated(2, **KIM | {"first": "Jo"}))
    world.push(DATED)
    assert not warns(world, dated(3, last="Park"))
    assert column(world, "people", "Name") == {"1": "Jo Park"}


def test_the_first_of_many_small_events_counts(make_world):
    world = people(make_world, {"Name": "last"})
    for second in range(56):
        world.post("app", dated(second, last="Park") if second else dated(second, **KIM))
    world.settle()
    world.edit("people", "Name: last", f"Name: {NAME}")
    assert not warns(world, dated(59, last="Cho"))
    assert column(world, "people", "Name") == {"1": "Kim Cho"}


def test_a_deleted_records_members_stay_away(make_world):
    world = people(make_world, {"Name": NAME}, source="connection: app, deleteOn: [gone]")
    world.deliver("app", dated(1, **KIM), dated(2, type="gone"))
    as_the_first_release_left_it(world)
    assert not warns(world, dated(3, last="Park"))
    assert column(world, "people", "Name") == {"1": "Park"}


def test_and_so_do_an_erased_persons(make_world):
    world = people(make_world, {"Name": NAME})
    world.deliver("app", dated(1, **KIM, email="kim@example.org"), dated(2, **KIM | {"first": "Kimberly"}))
    erase(world, "kim@example.org")
    world.deliver("app", dated(3, last="Park"))
    assert "SOURCE" not in where(world, "Kimberly")


def test_they_go_with_a_user_to_a_new_address(make_world):
    world = people(make_world, {"Name": NAME}, source="connection: app, record: $.data, key: email")
    world.deliver("app", dated(1, type="user.created", data=KIM | {"id": 7, "email": "a@example.org"}))
    forget_the_members(world)
    world.deliver("app", dated(2, type="user.updated", data={"id": 7, "email": "b@example.org", "last": "Park"}))
    assert column(world, "people", "Name") == {"b@example.org": "Kim Park"}


def test_a_very_late_first_event_shows_that_the_others_were_small(make_world):
    world = people(make_world, {"Name": NAME})
    changes = [{"first": "Al"}, {"last": "Park"}, *({"first": f"Jo{at}"} for at in range(15))]
    world.deliver("app", *(dated(1 + at, **change) for at, change in enumerate(changes)))
    world.pass_days(45)
    world.deliver("app", dated(0, **KIM), dated(50, first="Max"))
    assert column(world, "people", "Name") == {"1": "Max Park"}
