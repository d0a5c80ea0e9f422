"""A dry run predicts what the replay then does, and writes nothing."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from hookmap.pipeline.deliver import units
from hookmap_tools.operations.dry_run.context import DryRun
from hookmap_tools.operations.dry_run.replay import predict_replay
from hookmap_tools.operations.runs.replay import outcome_of
from tests.support.tables import CONNECTIONS, mapped
from tests.support.world import codes

STRICT, LENIENT = "{from: %s, required: true}", "{from: %s, default: none}"


def variants(draw, *, fixed):
    """A child list. The fix may also change the key, and takes in an event type that was unmatched."""
    events = "products/update, products/create" if fixed else "products/update"
    key = ", key: sku" if fixed and draw.random() < 0.25 else ""
    source = f"connection: shopify, events: [{events}], record: '$.variants[*]', deleteOn: [products/delete]{key}"
    fields = {"Product": "$.title", "Size": (LENIENT if fixed else STRICT) % "size"}
    held_back = draw.choice(["", "filters: [{field: $.title, op: notEquals, value: P1}]\n"])
    return mapped(
        "variants", source, fields, held_back + draw.choice(["", "onFiltered: delete"] * bool(held_back) or [""])
    )


def contacts(*, fixed):
    """Merged records, some of whose events fail until the fix."""
    fields = {"Email": "properties.email", "City": (LENIENT if fixed else STRICT) % "properties.city"}
    return mapped("contacts", "connection: hubspot, events: [contact.propertyChange]", fields)


def product_events(world, draw):
    for number in range(6):
        world.clock.sleep(1)
        topic = draw.choice(["update"] * 4 + ["create", "delete"])
        items = [
            {"id": item, "sku": f"sku{item}", **({"size": f"S{number}"} if draw.random() < 0.6 else {})}
            for item in draw.sample([1, 2, 3], draw.randrange(1, 4))
        ]
        listed = {} if topic == "delete" else {"title": f"P{draw.randrange(3)}", "variants": items}
        yield "shopify", world.signed("shopify", {"id": draw.choice([7, 7, 8]), **listed}, f"products/{topic}")


def contact_events(world, draw):
    for number in range(6):
        event = {"eventId": number + 1, "occurredAt": 1_750_000_000_000 + number * 1000}
        if number == 3:
            more = {"primaryObjectId": 11, "mergedObjectIds": [12], "newObjectId": draw.choice([None, 13])}
            event |= {"subscriptionType": "contact.merge", "objectId": 11, **more}
        else:
            more = {"propertyName": draw.choice(["email", "city"]), "propertyValue": f"v{number}"}
            event |= {"subscriptionType": "contact.propertyChange", "objectId": draw.choice([11, 12]), **more}
        yield "hubspot", world.signed("hubspot", [event])


def stored(world):
    """All but the rate limiter's items, which reads use too."""
    items = world.store.aws.dynamodb.scan(TableName=world.env["TABLE"])["Items"]
    return [item for item in items if not item["pk"]["S"].startswith("TURNS#")], len(world.writes("airtable"))


@pytest.mark.parametrize("seed", range(16))
def test_a_dry_run_predicts_each_runs_status_written_fields_and_problems(make_world, monkeypatch, seed):
    # Of two merged records that want one row at once, either thread may win. One thread takes the race out.
    monkeypatch.setattr(units, "ThreadPoolExecutor", lambda threads: ThreadPoolExecutor(1))
    draw = random.Random(seed)
    name = "contacts" if seed % 2 else "variants"

    def files(fixed):
        return contacts(fixed=fixed) if name == "contacts" else variants(draw, fixed=fixed)

    world = make_world(files=CONNECTIONS | files(False))
    requests = list((contact_events if name == "contacts" else product_events)(world, draw))
    for connection, request in draw.sample(requests, len(requests)):
        world.receiver.receive(connection, request)
        world.settle()
    world.push(files(draw.random() < 0.85))

    if seed % 4 > 1 and (rows := sorted(world.rows_by_id(name))):
        world.by_hand(name, rows[0], None)

    for _ in range(2):  # The second time, most runs are settled.
        before = {run.id: run for run in sorted(world.runs(), key=lambda run: (run.started, run.key or ""))}
        chosen = [run for run in before.values() if draw.random() < 0.8]
        untouched = stored(world)
        predicted = {
            one.run_id: (
                one.after,
                sorted(field.name for field in one.fields if field.written),
                [problem.code for problem in one.problems],
            )
            for one in predict_replay(DryRun(world.stack), *chosen)
        }
        assert stored(world) == untouched

        world.replay(runs=[run.id for run in chosen])
        new = [run.id for run in world.runs() if run.id not in before]
        replayed = {
            run.id: (
                outcome_of(run),
                sorted(one.name for one in run.fields if one.state == "written" and run.status != "replaced"),
                codes(run),
            )
            for run in world.store.runs.get_many([*(run.id for run in chosen), *new]).values()
        }
        runs, were = (
            world.store.runs.get_many([*before, *new]).values(),
            {run.id: run.corrections for run in before.values()},
        )
        corrected = dict.fromkeys(run.id for run in runs if run.corrections > were.get(run.id, 0))
        assert predicted | corrected == replayed | corrected
