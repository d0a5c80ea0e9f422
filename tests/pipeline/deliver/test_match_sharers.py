"""Under `matchOn` with no key field: filtered records, list items, test mode and partial events that share a value."""

import pytest

from tests.pipeline.deliver.test_changed_keys import customer
from tests.pipeline.deliver.test_changed_match import A, B
from tests.pipeline.deliver.test_ties_under_a_filter import ACTIVE
from tests.pipeline.deliver.test_unrecorded_rows import FIELDS, outcome, people, people_files
from tests.support.hubspot_events import change
from tests.support.tables import DATED, dated


def active(second, email, key):
    return customer(second, email, key, status="active")


@pytest.mark.parametrize("write", ["always", "onCreate", "ifEmpty"])
@pytest.mark.parametrize(("deleted", "name"), [("one", "two at 3"), ("two", "one at 1")])
def test_a_record_that_was_filtered_out_first_shares_the_row_once_it_passes(make_world, write, deleted, name):
    world = people(make_world, fields=FIELDS | {"Email": f"{{from: email, write: {write}}}"})
    world.deliver("stripe", active(1, A, "one"), customer(2, A, "two", status="gone"), active(3, A, "two"))
    world.deliver("stripe", customer(4, A, deleted, "deleted"))
    assert outcome(world) == ([(A, name)], [])


def team(second, key, **users):
    listed = [{"id": who, "email": email, "name": who, "status": status} for who, (email, status) in users.items()]
    return dated(second, team={"id": key, "users": listed})


@pytest.mark.parametrize(
    ("story", "row"),
    [
        ([team(2, "t2", lee=(A, "invited")), team(3, "t2", lee=(A, "active")), team(4, "t1")], (A, "lee")),
        ([team(2, "t1", kim=(B, "active")), team(3, "t2", lee=(B, "active")), team(4, "t2")], (B, "lee")),
    ],
    ids=["it was filtered out first", "the other has taken the row along"],
)
def test_an_item_shares_the_row_of_its_value_where(make_world, story, row):
    source = "connection: app, record: '$.team.users[*]', parent: $.team.id, onRemoved: delete"
    world = make_world(files=people_files(source=source) | DATED)
    world.deliver("app", team(1, "t1", kim=(A, "active")), *story)
    assert outcome(world) == ([row], [])


def test_a_change_of_value_that_comes_after_a_newer_property_takes_that_along(make_world):
    fields = {"Email": "properties.email", "Name": "properties.firstname"}
    world = people(make_world, fields=fields, more="", source="connection: hubspot")
    world.deliver("hubspot", change(1, 1, "email", A), change(2, 1, "firstname", "Kim"), change(3, 2, "email", A))
    world.deliver("hubspot", change(5, 2, "firstname", "Lee"), change(4, 2, "email", B))
    assert outcome(world) == ([(A, "Kim"), (B, "Lee")], [])


def test_a_test_record_gets_a_row_for_a_value_that_a_live_one_has_left(make_world):
    world = people(make_world)
    story = [(active(1, A, "live"), True), (active(2, B, "live"), True), (active(3, A, "test"), False)]
    world.deliver("stripe", *(event | {"livemode": is_live} for event, is_live in story))
    assert outcome(world) == ([(A, "test at 3"), (B, "live at 2")], [])


def test_a_record_that_loses_its_value_leaves_that_of_a_shared_row(make_world):
    world = people(make_world)
    world.deliver("stripe", active(1, A, "one"), active(2, A, "two"), active(3, None, "two"))
    assert outcome(world) == ([(A, "two at 3")], [])


def test_a_filtered_change_that_only_updates_leaves_a_shared_row_too(make_world):
    world = people(make_world, more=ACTIVE.replace("delete", "update"))
    world.deliver("stripe", active(1, A, "one"), active(2, A, "two"), customer(3, B, "two", status="gone"))
    assert outcome(world) == ([(A, "one at 1"), (B, "two at 3")], [])


def test_a_record_joins_a_row_that_was_made_by_hand_with_its_new_value(make_world):
    world = people(make_world)
    by_hand = world.by_hand("people", None, {"Email": B, "Typed": "call back"})
    world.deliver("stripe", active(1, A, "one"), active(2, B, "one"))
    assert outcome(world) == ([(A, "one at 1"), (B, "one at 2")], ["key_changed"])
    assert world.rows_by_id("people")[by_hand]["Name"] == "one at 2"


def test_a_first_event_that_comes_while_its_record_is_changing_rows_still_gives_the_first_value(make_world):
    world = people(make_world, fields=FIELDS | {"Name": "{from: name, write: onCreate}"})
    world.deliver("stripe", active(1, A, "one"), active(2, B, "one"))
    for second, email in ((6, A), (5, "c@example.com")):
        world.post("stripe", active(second, email, "two"))
        world.work()
    assert outcome(world) == ([(A, "two at 5"), (B, "one at 1")], [])
