"""Airtable caps a month's calls, so a quiet mapping keeps its schema, and must still write nothing wrong."""

import pytest

from tests.support.shared import ROOT
from tests.support.world import charge, codes

HOUR = 3600


def named(schema, name):
    return next(field for field in schema["fields"] if field["name"] == name)


@pytest.fixture
def world(make_world):
    """An hour after its first event, with a new worker."""
    world = make_world("payments")
    world.deliver("stripe", charge("ch_1"))
    world.clock.sleep(HOUR)
    world.restart_worker()
    world.apps["airtable"].calls.clear()
    return world


def methods(world):
    return [call.method for call in world.apps["airtable"].calls]


def test_a_lone_event_costs_one_call(world):
    for key in ("ch_2", "ch_1", "ch_3"):
        world.deliver("stripe", charge(key, created=1_750_000_100))
        world.clock.sleep(HOUR)
    assert (methods(world), world.statuses()) == (["PATCH"] * 3, ["delivered"] * 4)


@pytest.mark.parametrize(
    "cap", ["| Free | 1,000 | Records fail as `quota_exhausted` |", "| Team | 100,000 | 2 calls a second |"]
)
def test_the_docs_give_each_plans_calls_a_month(cap):
    assert cap in (ROOT / "docs/destinations/airtable.md").read_text()


def test_a_quiet_mapping_reads_its_schema_and_people_once_a_day(world):
    world.clock.sleep(23 * HOUR)
    world.deliver("stripe", charge("ch_2"), charge("ch_3"))
    assert methods(world) == ["GET", "GET", "PATCH", "PATCH"]


def test_a_busy_mapping_reads_its_schema_again_after_ten_minutes(world):
    world.deliver("stripe", *(charge(f"ch_{number}") for number in range(2, 23)))
    assert methods(world) == ["PATCH"] * 19 + ["GET", "GET"] + ["PATCH"] * 2


def test_an_option_renamed_since_the_schema_was_read_is_not_made_again(world):
    world.reshape("payments", lambda schema: named(schema, "Status")["options"][0].update(name="Paid"))
    world.deliver("stripe", charge("ch_2"))
    assert codes(world.runs()[-1]) == ["no_such_option", "day_in_zone"]
    assert [row["Status"] for row in world.rows("payments")] == ["Paid"]


@pytest.mark.parametrize(("key", "rows"), [("ch_1", 1), ("ch_2", 2)], ids=["a known row", "a new row"])
def test_a_date_field_that_has_gained_a_time_gets_the_time(world, key, rows):
    world.reshape("payments", lambda schema: named(schema, "Date").update(type="datetime", native="dateTime"))
    event = charge(key, created=1_750_000_100)
    event["data"]["object"]["created"] = 1_750_090_000
    world.deliver("stripe", event)
    assert (world.rows("payments")[-1]["Date"], len(world.rows("payments"))) == ("2025-06-16T16:06:40Z", rows)
    assert world.runs()[-1].action == ("created" if rows == 2 else "updated")
