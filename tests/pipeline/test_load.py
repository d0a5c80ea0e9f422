"""Calls, operations and memory grow no faster than the work. Nothing here measures time."""

import json
import random
import sys
import threading
import tracemalloc
from collections import Counter
from textwrap import dedent
from unittest.mock import patch

import pytest

from hookmap.pipeline import outlines
from hookmap.pipeline.deliver import mapping_worker
from hookmap.pipeline.deliver.live_mappings import LiveMappings
from hookmap.pipeline.deliver.map_records import RecordMapper
from hookmap.pipeline.deliver.schema_cache import KnownSchema
from hookmap.pipeline.stored_mapping import StoredMapping
from hookmap.pipeline.sweep import sweep
from hookmap.sources.kit.body import MAX_DEPTH
from hookmap.store.messages import Arrival
from hookmap.store.runs import Run
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.release.versions import rollback
from tests.support.peak_memory import assert_peak_below, peak_of
from tests.support.tables import CONNECTIONS, column, mapped

TO_HTTP = {
    "connections.yaml": "app: {type: webhook}\nout: {type: http, baseUrl: 'https://api.example.com'}",
    "any.yaml": """
        source: {connection: app}
        destination: {connection: out, path: /in}
        fields: {a: a, text: {template: "{id}"}, ids: $..id}
    """,
}


def calls(world, function=None):
    return Counter(need.action.partition(":")[2] for name, need in world.watch.calls if function in (None, name))


def value_of(draw, depth, width):
    """Of about `depth` times `width` values: a spine of lists and objects, each with leaves beside it."""
    value = 1
    for _ in range(depth):
        leaves = [draw.choice([1, "é", "a b", None, [], {}, 1.5, {"id": 1}]) for _ in range(width)]
        value = [value, *leaves] if draw.random() < 0.7 else {"n": value, **{f"k{n}x": v for n, v in enumerate(leaves)}}
    return value


def cost_of(world, value):
    """Function calls in all threads, and the peak of allocated bytes."""
    count = 0

    def counting(*_):
        nonlocal count
        count += 1

    world.post("app", json.dumps({"id": f"k{world.clock.now()}", "a": value}).encode())
    tracemalloc.start()
    threading.setprofile(counting)
    sys.setprofile(counting)
    try:
        world.work()
        return count, tracemalloc.get_traced_memory()[1]
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
        tracemalloc.stop()


def test_a_list_nested_as_deep_as_the_limit_allows_takes_little_memory(make_world):
    world = make_world(files=TO_HTTP)
    cost_of(world, 1)
    for depth in (24, 28, MAX_DEPTH - 2):  # In this order, a doubling fails before it fills the machine.
        nested = json.loads("[" * depth + "1" + "]" * depth)
        assert_peak_below(8_000_000, lambda nested=nested: cost_of(world, nested)[1])
    assert set(world.statuses()) == {"delivered"}


@pytest.mark.parametrize("seed", range(6))
def test_four_times_the_body_takes_at_most_six_times_the_operations_and_memory(make_world, seed):
    world, draw = make_world(files=TO_HTTP), random.Random(seed)
    depth, width = draw.randint(16, 23), draw.randint(5, 12)
    grown = [(4 * depth, width), (depth, 4 * width)][seed % 2]
    cost_of(world, value_of(draw, 3, 3))
    # The lesser of two, as the interpreter now and then grows a table of its own.
    small, large = (
        min((cost_of(world, value_of(random.Random(seed), *size)) for _ in range(2)), key=lambda cost: cost[1])
        for size in ((depth, width), grown)
    )
    assert large[0] / small[0] < 6
    assert large[1] / small[1] < 6
    assert set(world.statuses()) == {"delivered"}


def test_a_lone_event_waits_for_no_other_and_a_burst_fills_the_destinations_batches(make_world):
    world = make_world(files=CONNECTIONS | mapped("notes", "connection: app", {"Name": "id"}))
    trigger = world._emulator.template.resources("AWS::Lambda::EventSourceMapping")["EventsTrigger"]
    world.deliver("app", {"id": "lone"})
    assert (trigger["MaximumBatchingWindowInSeconds"], calls(world)["ReceiveMessage"]) == (0, 0)
    for number in range(100):
        world.post("app", {"id": number})
    world.work(most=7)
    assert (len(world.rows("notes")), len(world.writes("airtable")), world.queues.held("EventsQueue")) == (101, 11, [])


def test_a_batch_of_large_events_is_mapped_a_part_at_a_time(make_world):
    world = make_world(files=CONNECTIONS | mapped("lines", "connection: app, record: '$.lines[*]'", {"Name": "id"}))
    for event in range(7):
        world.post("app", {"lines": [{"id": f"{event}-{line}"} for line in range(20)]})
    with (
        patch.object(mapping_worker, "MOST_VALUES", 100),
        patch.object(RecordMapper, "open_ones", autospec=True, side_effect=RecordMapper.open_ones) as in_memory,
    ):
        world.settle()
    assert (max(len(call.args[1]) for call in in_memory.call_args_list), len(world.rows("lines"))) == (20, 140)


def test_seven_large_events_in_one_batch_stay_within_the_functions_memory(make_world):
    """A hundredth of seven events of 10,000 records of 20 fields, with a hundredth of the bound."""
    fields = {letter.upper(): letter for letter in "abcdefghijklmnopqrst"}

    def peak():
        world = make_world(files=CONNECTIONS | mapped("lines", "connection: app, record: '$.lines[*]'", fields))
        world.deliver("app", {"lines": [{"id": "warm", "a": "warm"}]})
        world.transport = lambda request: world.apps["airtable"](request, Fault(429))  # So that it keeps no rows.
        for event in range(7):
            lines = [{"id": f"{event}-{n}", **{name: f"{name} {n}" for name in fields.values()}} for n in range(100)]
            world.post("app", {"lines": lines})
        return peak_of(world.work)

    unbounded = peak()
    with patch.object(mapping_worker, "MOST_VALUES", mapping_worker.MOST_VALUES // 100):
        assert_peak_below(min(3_500_000, 0.8 * unbounded), peak)  # At full size, 350 MB of the function's 512.


def test_events_for_one_key_during_an_outage_each_cost_about_the_same(make_world):
    def calls_an_event(events):
        world = make_world(files=CONNECTIONS | mapped("notes", "connection: app", {"Name": "name"}))
        world.deliver("app", {"id": "k", "name": "first"})
        app, real = world.apps["airtable"], world.transport
        world.transport = lambda request: app(request, Fault(503))
        for number in range(events):
            world.post("app", {"id": "k", "name": str(number)})
            ends = world.clock.now() + 10
            world.settle(within=10)
            world.clock.sleep(max(0, ends - world.clock.now()))
        world.transport = real
        world.settle(within=7200)
        assert (column(world, "notes", "Name"), set(world.statuses())) == (
            {"k": str(events - 1)},
            {"delivered", "stale"},
        )
        return calls(world).total() / events

    few, many = calls_an_event(30), calls_an_event(180)
    assert many / few < 1.6


LINK = "{from: parent, steps: [{foreignKey: {mapping: parents}}]}"


def test_a_parent_wakes_a_page_of_its_children_and_sweep_the_others(make_world):
    children = "connection: app, events: [list], record: '$.items[*]'"
    world = make_world(
        files=CONNECTIONS
        | mapped("parents", "connection: app, events: [parent]", {"Name": "id"})
        | mapped("children", children, {"Parent": LINK}, links={"Parent": "parents"})
    )
    world.deliver("app", {"type": "list", "items": [{"id": number, "parent": "p"} for number in range(250)]})
    world.watch.calls.clear()
    world.post("app", {"type": "parent", "id": "p"})
    world.work()
    assert calls(world).total() < 230
    world.settle()
    assert (len(world.rows("children")), world.runs(status="failed")) == (250, [])


def test_the_notion_parents_of_a_batch_are_confirmed_together(make_world):
    def into(number, event, fields):
        target = {"connection": "notion", "database": f"0e0e0e0e-0000-4000-8000-00000000000{number}", "key": "ref"}
        return {"source": {"connection": "app", "events": [event]}, "destination": target, "fields": fields}

    link = {"from": "parent", "steps": [{"foreignKey": {"mapping": "parents"}}]}
    world = make_world(
        files={
            "connections.yaml": "app: {type: webhook, eventType: type}\nnotion: {type: notion}",
            "parents.yaml": into(1, "parent", {"name": "id"}),
            "children.yaml": into(2, "child", {"name": "id", "parents": link}),
        }
    )
    for kind in ("parent", "child"):
        for number in range(30):
            world.post("app", {"type": kind, "id": f"{kind}{number}", "parent": f"parent{number}"})
        world.settle()
    assert sum(len(row["parents"]) for row in world.rows("children")) == 30
    assert [call.url for call in world.apps["notion"].calls if call.method == "GET" and "/pages/" in call.url] == []


def test_mappings_that_have_no_work_cost_next_to_no_calls(make_world):
    world = make_world(files=CONNECTIONS | mapped("notes", "connection: app, events: [note]", {"Name": "id"}))
    text = world.project.mappings["notes"].text
    world.push({f"idle{number}.yaml": text.replace("[note]", f"[idle{number}]") for number in range(90)})
    for _ in range(2):
        world.sweep()
        world.clock.sleep(1000)
    world.watch.calls.clear()
    world.deliver("app", {"type": "note", "id": "n"})
    world.sweep()
    assert calls(world, "DeliverFunction").total() < 25
    assert calls(world, "SweepFunction").total() < 16
    with patch.object(world.store.table, "query", wraps=world.store.table.query) as query:
        assert world.statuses() == ["delivered"]
    assert query.call_count == 2


def test_a_cold_worker_sweep_and_history_read_only_the_versions_that_they_need(make_world, monkeypatch):
    country = "{from: parent, steps: [{lookupField: {mapping: parents, path: country}}]}"
    files = CONNECTIONS | mapped("parents", "connection: app, events: [parent]", {"Name": "id"})
    files |= mapped("children", "connection: app, events: [child]", {"Country": country})
    files |= mapped("alerts", "connection: own", {"Name": "title"})
    files["connections.yaml"] = dedent(files["connections.yaml"]) + "\nown: {type: hookmap}"
    world = make_world(files=files)
    text = world.project.mappings["parents"].text
    world.push({f"idle{n}.yaml": text.replace("[parent]", f"[idle{n}]") for n in range(outlines.FEW_MAPPINGS)})
    read, init = set(), StoredMapping.__init__
    monkeypatch.setattr(StoredMapping, "__init__", lambda *args: read.add(args[1]) or init(*args))

    world.post("app", {"type": "parent", "id": "p", "country": "Peru"})
    world.work()
    assert (world.statuses(), read) == (["delivered"], {"parents"})
    read.clear()
    world.sweep()
    assert read == {"alerts"}
    world.deliver("app", {"type": "child", "id": "c", "parent": "p"})
    assert column(world, "children", "Country") == {"c": "Peru"}

    # A rollback writes no outline, so that version is read whole.
    world.push({"idle0.yaml": text.replace("[parent]", "[other]")})
    rollback(world.stack, "idle0")
    world.deliver("app", {"type": "idle0", "id": "i"})
    assert world.statuses(mapping="idle0") == ["delivered"]


def test_the_workers_of_a_burst_wait_for_the_one_that_reads_the_schema(make_world):
    world = make_world(files=CONNECTIONS | mapped("notes", "connection: app", {"Name": "id"}))
    catalog, real, read = world.store.catalog(), world.transport, []
    for number in range(10):
        world.post("app", {"id": number})
    world.work(most=10)
    key = LiveMappings(world.store, real).get(catalog, "notes").schema_key
    known = world.store.documents.get(key, KnownSchema)
    world.transport = lambda request: read.append(request.method) or real(request)

    def schema_reads(*answers):
        """Of a cold worker whose looks at the table give these, while another has begun to read."""
        world.clock.sleep(100)
        world.store.rate_limits.take(f"schema#{catalog.mappings['notes'].id}", 1, now := world.clock.now(), now)
        read.clear()
        for number in range(10):
            world.post("app", {"id": f"{now}-{number}"})
        world.restart_worker()
        with patch.object(world.worker_store.documents, "get", side_effect=answers):
            world.work()
        return read.count("GET")

    assert schema_reads(None, None, known) == 0
    assert schema_reads(*[None] * 11) == 1
    assert len(world.rows("notes")) == 30


def test_sweep_stops_in_time_with_many_failures_and_goes_on_the_next_minute(make_world):
    world, count = make_world(files=CONNECTIONS), 1200
    store, now = world.store, world.clock.now()
    for number in range(count):
        store.arrivals.keep(Arrival(name := f"{number:020x}", "app", now, {}, b"{}"), now)
        run = Run(
            id=name, status="failed", connection="app", arrival_id=name, started=now, updated=now + number, revision=1
        )
        store.runs.put(run)
        store.failures.announce(run)
    world.clock.sleep(2 * 86_400)
    for service in (world.sweep_store.aws.dynamodb, world.sweep_store.aws.sqs):
        service.meta.events.register("after-call", lambda **_: world.clock.sleep(0.03))
    took = []
    for _ in range(4):
        began = world.clock.now()
        sweep(world.sweep_store, 55)
        took.append(world.clock.now() - began)
        world.clock.sleep(5)
    assert max(took) < 55
    assert sum(1 for _ in store.arrivals.pins_due(now + 10**9)) == count
