"""An event that a mapping did not take may have changed the members that it would carry over."""

from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.carry_over.continuity import MOST_VERSIONS
from hookmap.pipeline.deliver.observe import SchemaObserver
from hookmap.store.runs import Runs
from hookmap_tools.operations.release.push import plan_push, publish
from hookmap_tools.operations.runs.pause import set_paused
from tests.pipeline.deliver.test_carry_over import ACTIVE, KIM, NAME, people
from tests.pipeline.deliver.test_members_from_history import MONEY, backfill, forget_the_members, warns
from tests.support.folder import load_parsing_once
from tests.support.tables import column, mapped
from tests.support.world import Crash, codes

NARROW, WIDE = "connection: app, events: [saved]", "connection: app, events: [saved, changed]"


def live(world, ahead=0, **members):
    world.clock.sleep(2)
    time = datetime.fromtimestamp(world.clock.now() + ahead, UTC)
    return {"id": 1, "type": "saved", "at": time.isoformat(), **members}


def with_a_missed_change(make_world, fields, more="", *, first=KIM, missed=None, settings=", wholeRecords: false"):
    world = people(make_world, fields, more, source=NARROW, settings=settings)
    world.deliver("app", live(world, **first))
    world.deliver("app", live(world, type="changed", **missed or {"first": "Jo"}))
    return world


def widen(world):
    world.edit("people", NARROW, WIDE)


def name(world):
    return column(world, "people", "Name")["1"]


@pytest.mark.parametrize("settings", ["", ", wholeRecords: false"])
@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize("ahead", [0, 20])
def test_a_member_from_before_is_used_with_a_warning_until_it_is_sent_again(make_world, settings, is_stored, ahead):
    world = with_a_missed_change(make_world, {"Name": NAME}, first=KIM | {"ahead": ahead}, settings=settings)
    if not is_stored:
        forget_the_members(world)
    widen(world)
    world.edit("people", "fields: {", "fields:  {")
    for last in ("Park", "Cho"):
        assert warns(world, live(world, ahead, last=last))
        assert name(world) == f"Kim {last}"
    assert any("may be wrong: Name" in problem.message for problem in world.runs()[-1].problems)
    assert not warns(world, live(world, ahead, type="changed", first="Joan"))
    assert name(world) == "Joan Cho"


@pytest.mark.parametrize("how", ["every type", "pattern", "deleteOn", "narrowed meanwhile", "removed meanwhile"])
def test_however_it_came_to_miss_one(make_world, how):
    world = people(make_world, {"Name": NAME}, source=WIDE if "meanwhile" in how else NARROW)
    world.deliver("app", live(world, **KIM))
    if "meanwhile" in how:
        world.push(mapped("people", NARROW, {"Name": NAME}) if "narrowed" in how else {"people.yaml": None})
    world.deliver("app", live(world, type="changed", first="Jo"))
    sources = {
        "every type": "connection: app",
        "pattern": "connection: app, events: ['*ed']",
        "deleteOn": f"{NARROW}, deleteOn: [changed]",
    }
    world.push(mapped("people", sources.get(how, WIDE), {"Name": NAME}))
    assert warns(world, live(world, last="Park"))
    assert name(world) == "Kim Park"


def test_or_while_the_push_waited_for_a_yes(make_world):
    world = people(make_world, {"Name": NAME}, source=NARROW)
    (world.directory / "people.yaml").write_text(mapped("people", WIDE, {"Name": NAME})["people.yaml"])
    plan = plan_push(world.stack, load_parsing_once(world.directory), force=True)
    world.clock.sleep(600)
    world.deliver("app", live(world, **KIM), live(world, type="changed", first="Jo"))
    publish(world.stack, plan)
    assert warns(world, live(world, last="Park"))
    assert name(world) == "Kim Park"


def test_or_in_a_batch_that_the_push_overtook(make_world):
    world = people(make_world, {"Name": NAME}, source=NARROW)
    world.deliver("app", live(world, **KIM))
    learn = SchemaObserver.learn

    def after_a_push(*given, **named):
        world.clock.sleep(5)
        widen(world)
        world.clock.sleep(5)
        learn(*given, **named)

    world.post("app", live(world, type="changed", first="Jo"))
    with patch.object(SchemaObserver, "learn", after_a_push):
        world.work()
    assert warns(world, live(world, last="Park"))


@pytest.mark.parametrize(("before", "after"), [(NARROW, WIDE), (WIDE, NARROW), (NARROW, "connection: app")])
def test_nothing_is_missed_of_a_type_that_had_not_been_sent(make_world, before, after):
    world = people(make_world, {"Name": NAME}, source=before)
    world.deliver("app", live(world, **KIM))
    world.edit("people", before, after)
    world.edit("people", "fields: {", "fields:  {")
    world.deliver("app", live(world, type="changed", id=2, **KIM))
    assert not warns(world, live(world, last="Park"))
    assert name(world) == "Kim Park"


@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize("pushes", [MOST_VERSIONS, MOST_VERSIONS + 5])
def test_a_dormant_record_keeps_its_members_through_many_pushes(make_world, pushes, is_stored):
    world = people(make_world, {"Name": NAME}, settings=", wholeRecords: false")
    world.deliver("app", live(world, **KIM))
    if not is_stored:
        forget_the_members(world)
    for _ in range(pushes):
        world.edit("people", "fields: {", "fields: { ")
    assert warns(world, live(world, last="Cho")) is (pushes > MOST_VERSIONS)
    assert name(world) == "Kim Cho"


@pytest.mark.parametrize("how", ["whole event", "backfill"])
def test_the_whole_record_ends_the_doubt(make_world, tmp_path, how):
    world = with_a_missed_change(make_world, {"Name": "{template: '{first} {middle} {last}'}"}, settings="")
    widen(world)
    if how == "backfill":
        world.clock.sleep(2)
        backfill(world, tmp_path, KIM | {"id": 1, "first": "Jo", "middle": None}, world.clock.now())
    else:
        assert not warns(world, live(world, **KIM | {"first": "Jo"}))
    assert not warns(world, live(world, last="Park"))
    assert name(world) == "Jo Park"


def test_a_backfill_as_of_a_time_before_the_push_does_not(make_world, tmp_path):
    world = with_a_missed_change(make_world, {"Name": NAME})
    world.clock.sleep(60)
    exported = world.clock.now()
    world.clock.sleep(60)
    widen(world)
    backfill(world, tmp_path, KIM | {"id": 1, "first": "Jo"}, exported)
    assert warns(world, live(world, last="Park"))
    assert name(world) == "Jo Park"
    assert any("`--as-of` time after the push" in (problem.fix or "") for problem in world.runs()[-1].problems)


def test_a_member_that_only_the_missed_event_had_is_warned_of(make_world):
    world = with_a_missed_change(make_world, {"Name": NAME}, first={"last": "Lee"})
    widen(world)
    assert warns(world, live(world, last="Park"))


def test_a_new_record_has_missed_nothing(make_world):
    world = with_a_missed_change(make_world, {"Name": NAME})
    widen(world)
    world.deliver("app", live(world, id=2, **KIM))
    assert not warns(world, live(world, id=2, last="Park"))
    assert column(world, "people", "Name")["2"] == "Kim Park"


def test_an_amount_keeps_the_currency_that_its_row_shows(make_world):
    first, missed = {"total": 49, "currency": "EUR"}, {"currency": "GBP"}
    world = with_a_missed_change(make_world, {"Total": MONEY}, first=first, missed=missed)
    widen(world)
    assert warns(world, live(world, total=60))
    assert column(world, "people", "Total") == {"1": "€60.00"}


def test_a_new_row_gets_plain_members_from_before(make_world):
    world = with_a_missed_change(make_world, {"First": "first", "Last": "last"}, ACTIVE, first=KIM | {"active": False})
    widen(world)
    assert warns(world, live(world, active=True, last="Park"))
    assert world.rows("people") == [{"Id": "1", "First": "Kim", "Last": "Park"}]


def test_a_total_agrees_with_the_cells_beside_it(make_world):
    fields = {"Qty": "qty", "Price": "price", "Total": "{from: qty, steps: [{multiply: {field: price}}]}"}
    world = with_a_missed_change(make_world, fields, first={"qty": 5, "price": 50}, missed={"price": 60})
    widen(world)
    assert warns(world, live(world, qty=10))
    assert [float(world.rows("people")[0][cell]) for cell in fields] == [10, 50, 500]


def test_a_member_from_before_deletes_no_row(make_world):
    either = "filters: [{any: [{field: a, op: equals, value: 1}, {field: b, op: equals, value: 1}]}]\n"
    first = {"last": "Lee", "a": 1, "b": 0}
    world = with_a_missed_change(
        make_world, {"Last": "last"}, f"{either}onFiltered: delete", first=first, missed={"b": 1}
    )
    widen(world)
    assert warns(world, live(world, a=0))
    assert column(world, "people", "Last") == {"1": "Lee"}
    assert not warns(world, live(world, b=0))
    assert not world.rows("people")


def test_a_value_that_the_event_settles_is_written(make_world):
    world = with_a_missed_change(make_world, {"Name": "{from: [nickname, first]}"})
    widen(world)
    world.deliver("app", live(world, nickname="JJ"))
    assert name(world) == "JJ"


def test_the_members_doubt_goes_with_a_user_to_a_new_address(make_world):
    source = "connection: app, record: $.data, key: email, events: [user.created]"
    world = people(make_world, {"Name": NAME}, source=source)
    world.deliver("app", live(world, type="user.created", data=KIM | {"id": 7, "email": "a@example.org"}))
    world.deliver("app", live(world, type="user.updated", data={"id": 7, "email": "a@example.org", "first": "Jo"}))
    world.edit("people", "user.created", "user.*")
    for last in ("Park", "Cho"):
        assert warns(world, live(world, type="user.updated", data={"id": 7, "email": "b@example.org", "last": last}))
    assert column(world, "people", "Name") == {"b@example.org": "Kim Cho"}


def test_a_replay_takes_back_nothing_that_was_written_before(make_world):
    world = people(make_world, {"Name": NAME}, source=NARROW)
    world.deliver("app", live(world, **KIM), live(world, last="Park"), live(world, type="changed", id=2))
    widen(world)
    world.replay(runs=[run.id for run in world.runs(mapping="people")])
    assert name(world) == "Kim Park"


@pytest.mark.parametrize("trouble", ["repeat", "pause", "crash", "replay", "late"])
def test_the_doubt_outlasts(make_world, trouble):
    world = with_a_missed_change(make_world, {"Name": NAME})
    late = live(world, ahead=-3, first="Kimberly")
    widen(world)
    set_paused(world.stack, "people", trouble == "pause")
    world.post("app", small := live(world, last="Park"))
    if trouble == "crash":
        with patch.object(Runs, "put", side_effect=Crash):
            world.work()
    world.settle()
    set_paused(world.stack, "people", False)
    world.deliver("app", *{"repeat": [small], "late": [late]}.get(trouble, []))
    if trouble == "replay":
        world.replay(runs=[run.id for run in world.runs(mapping="people")])
    world.settle()
    newest = max(world.runs(mapping="people"), key=lambda run: run.event_time)
    assert name(world) == ("Kimberly Park" if trouble == "late" else "Kim Park")
    assert "partial_event" in codes(newest)
