"""A record's earlier events may have passed before their members were stored, as under release 0.1.0."""

import pytest

from hookmap_tools.operations.ingest.backfill import Backfiller
from tests.formats.test_formats import items
from tests.formats.test_old_entries import age_the_ledger
from tests.operations.test_erase import erase, where
from tests.pipeline.deliver.test_carry_over import ACTIVE, KIM, NAME, people
from tests.pipeline.deliver.test_deal_currency import FIELDS, WHOLE, deals, shown
from tests.support.tables import column, dated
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


def test_a_backfill_gives_them(make_world, tmp_path):
    world = people(make_world, {"Total": MONEY, "Name": "{from: [nickname, name]}"})
    world.deliver("app", dated(1, **WHOLE))
    as_the_first_release_left_it(world)
    expire(world, world.runs())
    (file := tmp_path / "all.json").write_text(
        '{"id": 1, "total": 49, "currency": "EUR", "nickname": null, "name": "K"}'
    )
    backfill = Backfiller(world.stack, "people", file, time=None, event_type=None)
    with backfill.checked() as (_, records):
        backfill.send(records)
    world.settle()
    assert not warns(world, dated(2, currency="GBP"))
    assert column(world, "people", "Total") == {"1": "£49.00"}
    assert not warns(world, dated(3, name="Kim"))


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
