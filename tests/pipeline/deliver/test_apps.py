"""The pipeline against each app, with mappings that have no schema file."""

from urllib.parse import urlencode

import pytest

from hookmap.model import jsontext
from tests.support.world import body, charge, codes

TABLES = {
    "airtable": [{"base": "appExample0000001", "table": name} for name in ("Parents", "Children")],
    "notion": [{"database": f"0e0e0e0e-0000-4000-8000-00000000000{number}"} for number in (1, 2)],
    "hubspot": [{"object": name} for name in ("contacts", "companies")],
}
CONNECTIONS = {name: {"type": name} for name in (*TABLES, "slack", "stripe")}
CONNECTIONS["app"] = {"type": "webhook", "eventType": "type"}
each_app = pytest.mark.parametrize("app", TABLES)


@pytest.fixture
def world_of(make_world):
    def make(**mappings):
        files = {f"{name}.yaml": mapping for name, mapping in mappings.items()}
        return make_world(files={"connections.yaml": CONNECTIONS, **files})

    return make


def mapping(app, fields, *, table=0, key="ref", **source):
    destination = {"connection": app, **TABLES[app][table], "key": key}
    return {"source": {"connection": "app", **source}, "destination": destination, "fields": fields}


def family(world_of, app, **options):
    """With the parent `p1` delivered, and then deleted by hand."""
    link = {"from": "parent", "steps": [{"foreignKey": {"mapping": "parents", **options}}]}
    world = world_of(
        parents=mapping(app, {"firstname": "name"}, events=["parent"]),
        children=mapping(app, {"name": "id", "contacts": link}, table=1, events=["child"]),
    )
    world.deliver("app", {"type": "parent", "id": "p1", "name": "Kim"})
    world.by_hand("parents", *world.rows_by_id("parents"), None)
    world.deliver("app", {"type": "child", "id": "c1", "parent": "p1"})
    return world


@each_app
def test_a_child_whose_parent_was_deleted_by_hand_lands_linked_once_the_parent_is_replayed(world_of, app):
    world = family(world_of, app)
    parent, child = world.runs()
    assert (child.status, codes(child)) == ("failed", ["missing_reference"])
    world.replay(runs=[parent.id])
    (row_id,) = world.rows_by_id("parents")
    assert ([row["contacts"] for row in world.rows("children")], world.failures_queue()) == ([[row_id]], [])


def test_a_parent_deleted_by_hand_is_skipped_like_any_missing_one(world_of):
    world = family(world_of, "airtable", onMissing="skip")
    assert (world.rows("children"), codes(world.runs()[-1])) == ([{"name": "c1", "ref": "c1"}], ["missing_reference"])


@each_app
def test_an_email_key_in_two_spellings_is_one_row_with_the_newer_values(world_of, app):
    keyed = mapping(app, {"firstname": "name"}, key="email")
    keyed["source"]["key"] = "email"
    world = world_of(people=keyed)
    world.post("app", {"email": "Kim@example.com", "name": "Old"})
    world.post("app", {"email": "kim@example.com", "name": "New"})
    world.settle()
    assert [row["firstname"] for row in world.rows("people")] == ["New"]


@each_app
def test_the_sandbox_has_the_people_and_open_options_that_a_mapping_declares(world_of, app):
    person = {"id": "0e0e0e0e-0000-4000-8000-0000000000aa" if app == "notion" else "501", "email": "sam@example.com"}
    fields = {"owner": {"from": "owner", "people": [person]}, "tags": {"from": "tags", "createOptions": True}}
    world = world_of(things=mapping(app, fields))
    world.deliver("app", {"id": "a", "owner": "SAM@example.com", "tags": ["x", "y"]})
    (row,) = world.rows("things")
    assert codes(world.runs()[0]) == []
    assert "owner" in row
    assert row["tags"] == ["x", "y"]


def test_a_sandbox_deal_keeps_its_own_amount_property(world_of):
    fields = {"dealname": "id", "amount": "amount", "dealstage": {"value": "Closed Won"}}
    destination = {"connection": "hubspot", "object": "deals", "key": "ref"}
    world = world_of(deals={"source": {"connection": "stripe"}, "destination": destination, "fields": fields})
    world.deliver("stripe", charge())
    assert [(str(row["amount"]), row["deal_currency_code"]) for row in world.rows("deals")] == [("49.00", "USD")]


def test_a_time_with_seconds_matches_the_notion_page_of_its_minute(world_of):
    visits = mapping("notion", {"At": {"from": "at", "type": "datetime"}, "Who": "who"})
    visits["destination"]["matchOn"] = "At"
    world = world_of(visits=visits)
    world.by_hand("visits", None, {"At": "2025-06-15T15:06:00Z"})
    world.clock.sleep(60)
    world.deliver("app", {"id": "a", "at": "2025-06-15T15:06:40Z", "who": "Kim"})
    assert world.rows("visits") == [{"ref": "a", "At": "2025-06-15T15:06:00Z", "Who": "Kim"}]


def test_history_names_the_zone_that_gave_an_instant_its_day(make_world):
    world, event = make_world("payments"), charge()
    event["data"]["object"]["created"] = 1_751_328_000
    world.deliver("stripe", event)
    (run,) = world.runs()
    assert [row["Date"] for row in world.rows("payments")] == ["2025-06-30"]
    assert [one.code for one in run.problems if "America/New_York" in one.message] == ["day_in_zone"]


def test_plain_text_with_an_equals_sign_fails_by_name_and_makes_no_row(world_of):
    world = world_of(
        notes=mapping("airtable", {"name": "name"}) | {"source": {"connection": "app", "key": "$event.id"}}
    )
    request = world.signed("app", b"total=5 is what we agreed")
    request.headers["content-type"] = "text/plain"
    world.receiver.receive("app", request)
    world.settle()
    assert world.rows("notes") == []
    assert [(run.status, codes(run)) for run in world.runs()] == [("failed", ["unreadable_body"])]


def messages(source="app", **settings):
    destination = {"connection": "slack", "channel": "C0EXAMPLE01", "text": "{Text}", **settings}
    return {"source": {"connection": source}, "destination": destination, "fields": {"Text": "text"}}


def test_mode_create_posts_only_a_records_first_event(world_of):
    world = world_of(alerts=messages(mode="create"))
    world.deliver("app", {"id": "a", "text": "first"}, {"id": "a", "text": "second"})
    assert (world.rows("alerts"), codes(world.runs()[-1])) == ([{"text": "first"}], ["row_exists"])


TOKEN = "Jhj5dZrVaK7ZwHHjRyZWjbDl"


@pytest.mark.parametrize(
    "content",
    [
        jsontext.dumps({"token": TOKEN, "type": "event_callback", "event": {"type": "pin_added", "text": "hi"}}),
        urlencode({"token": TOKEN, "command": "/say", "text": "hi"}).encode(),
        urlencode({"payload": jsontext.dumps({"type": "shortcut", "token": TOKEN, "text": "hi"})}).encode(),
    ],
    ids=["event", "command", "interaction"],
)
def test_slacks_verification_token_is_never_stored(world_of, content):
    world = world_of(echo=messages("slack"))
    world.deliver("slack", content)
    stored = world.store.arrivals.get(world.runs()[0].arrival_id).with_body(world.store.bucket)
    assert TOKEN.encode() not in stored
    assert world.rows("echo") == [{"text": "hi"}]


def test_the_notion_sandbox_keeps_the_options_that_writes_made_when_it_is_seeded_again(make_world):
    world, opened = make_world("issues"), body("github-issues-opened")
    opened["issue"]["labels"] = [{"name": "brand new"}]
    world.deliver("github", opened, event_type="issues")
    world.sandboxes.seed(world.project)
    assert [row["Labels"] for row in world.rows("issues")] == [["brand new"]]
