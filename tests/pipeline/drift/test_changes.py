import json

import pytest

from hookmap.model.schema import Field, Option, Schema
from hookmap.pipeline.deliver import observe
from hookmap.pipeline.deliver.schema_cache import SCHEMA_SECONDS
from hookmap.pipeline.drift.destination_changes import differences, record_changes
from hookmap.store.messages import Arrival, Backfill, encode
from hookmap_tools.cli import main
from hookmap_tools.operations.runs import schema_changes
from tests.support.world import charge, codes

ORDERS = """\
source: {connection: shop, events: [order]}
destination: {connection: backend, path: /orders}
filters: [{field: state, op: equals, value: none}]
fields:
  Email: {from: customer.email, steps: [lowercase]}
  Total: {from: total, steps: [round]}
"""


class Shop:
    def __init__(self, world):
        self.world, self.sent, self.calls = world, 0, []
        events = world.worker_store.aws.dynamodb.meta.events
        events.register("provide-client-params.dynamodb.*", self._note)

    def _note(self, params, model, **_):
        key = (params.get("Key") or params.get("Item") or {}).get("pk", {}).get("S", "")
        if key.startswith(("SHAPE#", "TYPES#", "CHANGES#")):
            self.calls.append(model.name)

    def order(self, without=(), **changes):
        self.sent += 1
        body = {"type": "order", "id": self.sent, "state": "new", "total": 5, "customer": {"email": "a@example.com"}}
        return {name: value for name, value in (body | changes).items() if name not in without}

    def send(self, count=1, *, worker=None, **changes):
        for _ in range(count):
            self.world.post("shop", self.order(**changes))
        self.world.work(worker=worker)


@pytest.fixture
def shop(make_world):
    return Shop(make_world(files={"orders.yaml": ORDERS}))


def told(world, **wanted):
    found = schema_changes.changes(world.stack, **wanted)
    return sorted(
        (one["kind"], "open" if one["open"] else "closed", [each["field"] for each in one["affects"]]) for one in found
    )


def gone(world):
    count = world.sweep()["MappedFieldsGone"]
    assert not world.watch.violations
    return count


def test_an_event_that_changes_nothing_costs_no_call_and_a_read_a_minute(shop):
    shop.send()
    shop.calls.clear()
    shop.send(3)
    assert shop.calls == []
    shop.world.clock.sleep(observe.FRESH_SECONDS)
    shop.send()
    shop.send(worker=shop.world.new_worker())
    assert shop.calls == ["GetItem"] * 3


def test_a_vanished_field_is_a_warning_until_the_mapping_stops_reading_it(shop, monkeypatch, capsys, tmp_path):
    world = shop.world
    shop.send(10)
    shop.send(2, without=["customer"])
    assert (told(world), gone(world)) == ([("missing", "closed", ["Email"])], 0)
    shop.send(without=["customer"])
    assert (told(world), gone(world)) == ([("removed", "open", ["Email"])], 1)

    (tmp_path / "hookmap").mkdir()
    (tmp_path / "hookmap/profile.json").write_text('{"timezone": "Asia/Tokyo"}')
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setattr("hookmap_tools.operations.stack.open_stack", lambda name, local: world.stack)
    capsys.readouterr()
    for options in (["--open"], ["--json", "--mapping", "orders"]):
        with pytest.raises(SystemExit, match="0"):
            main(["schema", "changes", *options])
    *lines, as_json = capsys.readouterr().out.splitlines()
    assert lines[0].endswith(" JST  warning  shop order: $.customer is no longer sent.")
    assert lines[1] == '  affects orders, field "Email"'
    assert json.loads(as_json)["affects"] == [{"mapping": "orders", "field": "Email", "steps": ["lowercase"]}]

    world.edit("orders", "customer.email", "buyer.email")
    assert (told(world), gone(world)) == ([("removed", "closed", [])], 0)


def test_a_filters_field_counts_and_one_that_comes_back_clears_its_warning(shop):
    shop.send(10)
    shop.send(3, without=["state"])
    assert (told(shop.world), gone(shop.world)) == ([("removed", "open", ["(filter 1)"])], 1)
    shop.send()
    assert (told(shop.world), gone(shop.world)) == ([("removed", "closed", ["(filter 1)"])], 0)


def test_two_workers_record_a_change_once_and_lose_none(shop):
    world = shop.world
    first, second = world.new_worker(), world.new_worker()
    for changes in ({}, {"total": "5"}):
        shop.send(worker=first, **changes)
        shop.send(worker=second, **changes)
    shop.send(worker=first, total="5", gift=True)
    shop.send(worker=second, total="5", gift=True, note="x")
    assert told(world) == [("added", "closed", []), ("added", "closed", []), ("retyped", "open", ["Total"])]
    world.edit("orders", "[round]", "[toNumber, round]")
    assert ("retyped", "closed", ["Total"]) in told(world)


def test_unmatched_events_teach_up_to_a_limit_of_types_and_backfills_do_not(shop, monkeypatch):
    world = shop.world
    monkeypatch.setattr(observe, "MAX_EVENT_TYPES", 2)
    old = Backfill(world.store.catalog().mappings["orders"].id, "order", None)
    world.store.events.send(encode(Arrival("a1", "shop", world.clock.now(), {}, b'{"id": 1}', old)))
    for kind in "abc":
        shop.send(type=kind)
    shapes = world.store.drift.shapes
    assert [kind for kind in ("order", *"abc") if shapes.get("shop", kind).document.fields] == ["a", "b"]
    assert len(world.runs()) == 4


def test_a_fault_in_learning_touches_no_delivery(shop, monkeypatch, logged_errors):
    monkeypatch.setattr(observe, "Lesson", None)
    shop.send(state="none")
    assert shop.world.statuses() == ["delivered"]
    assert shop.world.queues.held("EventsQueue") == []
    assert logged_errors.pop()[0] == "shapes were not learned from this batch"


def named(schema, name):
    return next(field for field in schema["fields"] if field["name"] == name)


def test_a_renamed_airtable_field_keeps_working_and_a_deleted_one_fails_by_name(make_world):
    world = make_world("payments")
    world.deliver("stripe", charge("ch_1"))
    world.reshape("payments", lambda schema: named(schema, "Amount").update(name="Gross"))
    world.deliver("stripe", charge("ch_2"))
    world.clock.sleep(SCHEMA_SECONDS)
    world.deliver("stripe", charge("ch_3"))
    assert [row["Gross"] for row in world.rows("payments")] == [49] * 3
    assert (told(world), gone(world)) == ([("renamed", "closed", ["Amount"])], 0)

    world.reshape("payments", lambda schema: schema["fields"].remove(named(schema, "Amount")))
    world.deliver("stripe", charge("ch_4"))
    run = world.runs()[-1]
    assert (codes(run), run.problems[0].field) == (["no_such_field"], "Amount")
    assert (told(world)[0], gone(world)) == (("removed", "open", ["Amount"]), 1)

    world.reshape("payments", lambda schema: named(schema, "Amount").update(id="fldMadeAgain00000"))
    world.replay()
    assert (world.statuses(), gone(world)) == (["delivered"] * 4, 0)


def test_a_renamed_option_is_shown_once_until_it_is_renamed_back(make_world):
    world = make_world("payments")
    world.deliver("stripe", charge("ch_1"))
    old = world.project.mappings["payments"].schema
    world.reshape("payments", lambda schema: named(schema, "Status")["options"][0].update(name="Paid"))
    world.clock.sleep(SCHEMA_SECONDS)
    world.deliver("stripe", charge("ch_2"))
    (change,) = schema_changes.changes(world.stack, "payments")
    assert change["message"] == 'The option "Succeeded" of "Status" was renamed to "Paid".'
    assert change["open"] is True

    world.reshape("payments", lambda schema: None)
    world.replay()
    assert [one["open"] for one in schema_changes.changes(world.stack)] == [False, False]

    mapping_id, model = world.store.catalog().mappings["payments"].id, world.project.mappings["payments"].model
    for _ in range(2):  # As two workers that read it at the same time would.
        record_changes(world.store, mapping_id, model, old, Schema(old.id, fields=old.fields[:-1]), has_units=True)
    assert len(schema_changes.changes(world.stack)) == 3


def test_every_sort_of_difference_is_found_by_id():
    def table(*fields):
        return Schema("t", fields=fields)

    old = table(Field("1", "A", "text"), Field("2", "B", "select", options=(Option("x", "o1"), Option("y", "o2"))))
    new = table(Field("1", "Z", "number"), Field("2", "B", "select", options=(Option("X", "o1"), Option("z", "o3"))),
                Field("3", "A", "text"))  # fmt: skip
    assert [(one.kind, one.before, one.after) for one in differences(old, new)] == [
        ("renamed", "A", "Z"),
        ("retyped", "text", "number"),
        ("option_removed", "y", None),
        ("option_renamed", "x", "X"),
        ("option_added", None, "z"),
        ("added", None, "text"),
    ]
    assert differences(old, Schema("another")) == []
