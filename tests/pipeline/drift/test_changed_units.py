"""A field's unit is changed in the app, and records are written before hookmap next reads the schema."""

from dataclasses import replace
from decimal import Decimal

import pytest

from hookmap.api.outcome import DeliveryError, Retry
from hookmap.model.schema import Field, Schema
from hookmap.pipeline.deliver.live_mappings import LiveMappings
from hookmap.pipeline.deliver.schema_cache import KnownSchema
from hookmap.pipeline.drift.destination_changes import differences
from hookmap.pipeline.upkeep.rechecks import recheck_runs
from hookmap.pipeline.upkeep.rereads import ask_for_rereads
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import charge, codes

HOUR = 3600
DOLLARS, EUROS = ({"type": "number", "native": "currency", "currency": symbol} for symbol in "$€")
PLAIN, PERCENT = {"type": "number", "native": "number", "currency": None}, {"type": "number", "native": "percent"}


@pytest.fixture
def changed(make_world):
    """One record is written, the field is changed, and a day's records follow before the schema is read."""

    def make(before, after, *records, spec="amount"):
        files = mapped("paid", "connection: stripe, events: [charge.*]", {"Amount": spec, "Note": "description"})
        files["schemas/paid.json"]["fields"][1].update(before)
        world = make_world(files=CONNECTIONS | files)
        world.deliver("stripe", charge("ch_first", amount=0, share=0))
        world.clock.sleep(HOUR)
        world.reshape("paid", lambda schema: schema["fields"][1].update(after))
        for record in records:
            world.deliver("stripe", record)
        assert set(world.statuses()) == {"delivered"}
        world.clock.sleep(24 * HOUR)
        world.deliver("stripe", charge("ch_next", amount=0, share=0))
        return world

    return make


def sweep_later(world):
    world.clock.sleep(900)
    world.sweep()
    world.settle()


def failures(world):
    return {run.key: codes(run) for run in world.runs(status="failed")}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (DOLLARS, EUROS, {"ch_usd": ["currency_mismatch"]}),
        (PLAIN, EUROS, {"ch_usd": ["currency_mismatch"]}),
        (PLAIN, PERCENT, {"ch_usd": ["wrong_type"]}),
        (PLAIN, DOLLARS, {}),
    ],
)
def test_an_amount_that_now_reads_as_something_else_fails_by_name(changed, before, after, expected):
    world = changed(before, after, charge("ch_usd", amount=4900))
    sweep_later(world)
    assert {key: found for key, found in failures(world).items() if key == "ch_usd"} == expected
    assert len(world.failures_queue()) == len(failures(world))


def test_a_value_that_has_another_form_now_is_corrected(make_world):
    files = mapped("paid", "connection: stripe, events: [charge.*]", {"Note": "description"})
    world = make_world(files=CONNECTIONS | files)
    world.deliver("stripe", charge("ch_1", description="plain"))
    world.reshape("paid", lambda schema: schema["fields"][1].update(native="richText", richText=True))
    world.deliver("stripe", charge("ch_2", description="2*3*4"))
    assert column(world, "paid", "Note")["ch_2"] == "2*3*4"
    world.clock.sleep(700)
    world.deliver("stripe", charge("ch_3", description="5*6*7"))
    writes = len(world.writes("airtable"))
    sweep_later(world)
    assert column(world, "paid", "Note") == {"ch_1": "plain", "ch_2": r"2\*3\*4", "ch_3": r"5\*6\*7"}
    assert len(world.writes("airtable")) == writes + 1
    (run,) = world.runs(key="ch_2")
    assert "checked again, as the destination has changed Note" in [attempt.outcome for attempt in run.attempts]


def test_a_run_is_checked_under_its_own_version_and_a_replay_takes_the_fix(changed):
    world = changed(PLAIN, PERCENT, charge("ch_1", share=25), spec="share")
    world.edit("paid", "Amount: share", "Amount: {from: share, steps: [{divide: 100}]}")
    sweep_later(world)
    assert failures(world) == {"ch_1": ["unit_needed"]}
    world.replay()
    assert (column(world, "paid", "Amount")["ch_1"], failures(world)) == (Decimal("0.25"), {})


@pytest.mark.parametrize("after", [{"name": "Sum"}, {"type": "text", "native": "singleLineText", "currency": None}])
def test_any_other_change_replays_nothing(changed, after):
    world = changed(DOLLARS, DOLLARS, charge("ch_1"))
    world.reshape("paid", lambda schema: schema["fields"][1].update(after))
    world.clock.sleep(25 * HOUR)
    world.deliver("stripe", charge("ch_2"))
    before = world.runs()
    sweep_later(world)
    assert world.runs() == before


def test_a_warm_worker_learns_of_the_change_before_the_runs_are_checked(changed):
    world = changed(DOLLARS, DOLLARS)
    other = world.new_worker()
    world.post("stripe", charge("ch_warm"))
    world.work(worker=other)
    world.reshape("paid", lambda schema: schema["fields"][1].update(EUROS))
    world.replay(runs=(world.runs(key="ch_first")[0].id,))
    sweep_later(world)
    world.post("stripe", charge("ch_late"))
    world.work(worker=other)
    assert failures(world) == {"ch_warm": ["currency_mismatch"], "ch_late": ["currency_mismatch"]}


def test_sweep_goes_on_where_its_time_ran_out(changed, monkeypatch):
    monkeypatch.setattr("hookmap.pipeline.upkeep.rechecks._PAGE", 2)
    world = changed(DOLLARS, EUROS, *(charge(f"ch_{number}") for number in range(7)))
    world.clock.sleep(900)
    catalog, rounds = world.store.catalog(), 0
    while list(world.store.rechecks.due(world.clock.now())):
        recheck_runs(world.store, catalog, lambda: False)
        rounds += 1
    world.settle()
    assert rounds > 3
    assert sorted(failures(world)) == [f"ch_{number}" for number in range(7)]


def test_another_currency_is_listed_as_a_change():
    before, after = (Schema("t", fields=(Field("f", "Amount", **shown),)) for shown in (DOLLARS, EUROS))
    (change,) = differences(before, after)
    assert (change.kind, change.before, change.after) == ("retyped", "currency in $", "currency in €")


def test_a_schema_that_release_0_1_0_stored_without_units_replays_nothing(changed):
    world = changed(PLAIN, PLAIN)
    key = LiveMappings(world.store, world.transport).get(world.store.catalog(), "paid").schema_key
    known = world.store.documents.get(key, KnownSchema)
    world.store.documents.put(key, KnownSchema(known.schema, known.read_at, known.version), "000001~")
    world.reshape("paid", lambda schema: schema["fields"][1].update(EUROS))
    world.clock.sleep(25 * HOUR)
    world.deliver("stripe", charge("ch_1"))
    assert (failures(world), list(world.store.rechecks.due(world.clock.now() + HOUR))) == (
        {"ch_1": ["currency_mismatch"]},
        [],
    )


@pytest.fixture
def quiet(make_world):
    """A charge is written just after its field has changed, and no event follows."""

    def make(after=EUROS):
        files = mapped("paid", "connection: stripe, events: [charge.*]", {"Amount": "amount"})
        files["schemas/paid.json"]["fields"][1].update(DOLLARS)
        world = make_world(files=CONNECTIONS | files)
        world.deliver("stripe", charge("ch_first", amount=0))
        world.clock.sleep(30)
        world.reshape("paid", lambda schema: schema["fields"][1].update(after))
        world.deliver("stripe", charge("ch_usd", amount=4900))
        assert failures(world) == {}
        return world

    return make


def pass_hours(world, hours):
    for _ in range(hours * 4):
        sweep_later(world)


def schema_reads(world):
    return sum("/meta/" in call.url for call in world.apps["airtable"].calls)


def test_a_mapping_that_gets_no_further_event_is_checked_too(quiet):
    world = quiet()
    pass_hours(world, 25)
    assert failures(world)["ch_usd"] == ["currency_mismatch"]


def test_that_costs_one_call_and_none_on_later_days(quiet):
    world = quiet(DOLLARS)
    before = schema_reads(world)
    pass_hours(world, 23)
    assert schema_reads(world) == before
    pass_hours(world, 50)
    assert (schema_reads(world), list(world.store.rereads.due(world.clock.now() + 99 * HOUR))) == (before + 1, [])


def test_a_read_that_an_event_has_made_since_serves(quiet):
    world = quiet(DOLLARS)
    world.clock.sleep(24 * HOUR)
    world.deliver("stripe", charge("ch_next"))
    before = schema_reads(world)
    pass_hours(world, 50)
    assert schema_reads(world) == before


def test_a_write_under_a_schema_that_was_read_for_it_needs_no_other_read(make_world):
    world = make_world("payments")
    world.deliver("stripe", charge("ch_1"))
    before = schema_reads(world)
    pass_hours(world, 50)
    assert schema_reads(world) == before > 0


def test_the_read_is_tried_again_ever_more_rarely_until_it_succeeds(quiet, monkeypatch):
    world, tries = quiet(), []

    def refuse(*_):
        tries.append(world.clock.now())
        raise DeliveryError(Retry("Airtable is down"))

    with monkeypatch.context() as patch:
        patch.setattr("hookmap.destinations.airtable.adapter.Adapter.schema", refuse)
        pass_hours(world, 48)
    assert (failures(world), 3 < len(tries) < 10) == ({}, True)
    pass_hours(world, 24)
    assert failures(world)["ch_usd"] == ["currency_mismatch"]


def test_a_removed_mapping_is_not_read(quiet):
    world = quiet()
    catalog, before = replace(world.store.catalog(), mappings={}), schema_reads(world)
    world.clock.sleep(25 * HOUR)
    ask_for_rereads(world.store, catalog, lambda: True)
    pass_hours(world, 1)
    assert (schema_reads(world), list(world.store.rereads.due(world.clock.now() + 99 * HOUR))) == (before, [])


def test_a_quiet_notion_mapping_is_checked_within_the_hour(make_world):
    world = make_world("payments-notion")

    def show(symbol):
        def change(schema):
            next(field for field in schema["fields"] if field["name"] == "Amount").update(currency=symbol)

        world.reshape("payments-notion", change)

    world.edit("payments-notion", "  Currency:", "  #")
    show("$")
    world.deliver("stripe", charge("ch_first", amount=0))
    world.clock.sleep(30)
    show("€")
    world.deliver("stripe", charge("ch_usd", amount=4900))
    assert failures(world) == {}
    pass_hours(world, 1)
    assert failures(world) == {"ch_usd": ["currency_mismatch"]}


@pytest.mark.parametrize(("has_units", "expected"), [(True, [("number", "number in percent")]), (False, [])])
def test_a_percent_format_is_listed_as_a_change_unless_it_was_not_read_before(has_units, expected):
    before, after = (Schema("t", fields=(Field("f", "Share", "number", percent=is_one),)) for is_one in (False, True))
    assert [(one.before, one.after) for one in differences(before, after, has_units=has_units)] == expected
