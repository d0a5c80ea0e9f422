"""The Runs, Failures and Changes pages, as their calls answer."""

import json
from importlib import import_module

import pytest

from hookmap.pipeline.deliver.schema_cache import SCHEMA_SECONDS
from hookmap_tools.console.rpc import CALLS, Console
from hookmap_tools.operations.runs.pause import set_paused
from tests.support.world import body, charge, stripe_event

ORDERS = """\
source: {connection: shop, events: [order]}
destination: {connection: backend, path: /orders}
fields:
  Amount: {from: total, steps: [toNumber]}
  Name: name
"""


def ask(world, call, /, **asked):
    import_module(f"hookmap_tools.console.api.{call.partition('/')[0]}")  # Which declares the call.
    declared = CALLS[call]
    return declared.handler(
        Console(world.stack, world.directory, local=True), declared.read(json.dumps(asked).encode())
    )


def order(number, total, **more):
    return {"type": "order", "id": number, "ref": f"r{number}", "total": total, "name": "Kim", **more}


@pytest.fixture
def failing(make_world):
    world = make_world(files={"orders.yaml": ORDERS})
    world.deliver("shop", order(1, "twelve"), order(2, "N/A"), order(3, "free"))
    return world


def ids(world, **wanted):
    return [run.id for run in world.runs(**wanted)]


def replayed(world, runs):
    ask(world, "replays/start", runs=runs)
    world.settle()
    answer = ask(world, "replays/outcome", runs=runs)
    return answer["level"], answer["written"], {one["outcome"]: one["count"] for one in answer["rest"]}


def test_each_failed_value_is_shown_under_a_title_that_is_true_of_all(failing):
    (cause,) = ask(failing, "failures")["causes"]
    assert cause["title"] == "Amount: not a number"
    assert {one["key"]: one["value"]["text"] for one in cause["records"]} == {"1": "twelve", "2": "N/A", "3": "free"}


def test_the_failures_are_read_again_only_when_they_have_changed(failing):
    mark = ask(failing, "failures")["mark"]
    assert ask(failing, "failures", mark=mark) == {"mark": mark}
    failing.deliver("shop", order(4, "free"))
    assert len(ask(failing, "failures", mark=mark)["causes"][0]["runs"]) == 4


def test_one_record_is_discarded_and_counted_and_then_restored(failing):
    (one,) = ids(failing, key="2")
    assert ask(failing, "failures/discard", runs=[one]) == {"count": 1, "runs": [one]}
    assert sorted(message["key"] for message in failing.failures_queue()) == ["1", "3"]
    assert ask(failing, "failures/restore", runs=[one]) == {"count": 1, "skipped": {}}
    assert sorted(message["key"] for message in failing.failures_queue()) == ["1", "2", "3"]
    assert failing.statuses() == ["failed"] * 3
    assert ask(failing, "failures/restore", runs=[one])["skipped"] == {one: "it is failed, not discarded"}


def test_a_run_that_was_discarded_while_it_waited_carries_on_when_restored(make_world):
    world = make_world(files={"orders.yaml": ORDERS})
    set_paused(world.stack, "orders", True)
    world.deliver("shop", order(1, "5"))
    world.replay(action="discard", runs=ids(world))
    set_paused(world.stack, "orders", False)
    world.replay(action="restore", runs=ids(world))
    assert world.statuses() == ["delivered"]


def test_a_replay_says_how_many_were_written_and_what_became_of_the_rest(failing):
    runs = ids(failing)
    failing.edit("orders", "[toNumber]", "[{lookup: {mapping: {free: 0}, onMissing: keep}}, toNumber]")
    ask(failing, "failures/discard", runs=runs[:1])
    predicted = ask(failing, "replays/predict", runs=runs)["predictions"]
    assert {one["key"]: one["after"] for one in predicted} == {"2": "failed", "3": "delivered"}
    assert replayed(failing, runs) == ("warning", 1, {"failed": 1, "discarded": 1})
    assert replayed(failing, runs[2:]) == ("good", 1, {})


def test_a_replay_under_a_new_key_counts_by_the_new_runs(failing):
    runs = ids(failing)
    failing.edit("orders", "events: [order]", "events: [order], key: ref")
    assert replayed(failing, runs[:2]) == ("warning", 0, {"failed": 2})
    failing.edit("orders", ", steps: [toNumber]", "")
    assert replayed(failing, runs[2:]) == ("good", 1, {})


def test_a_replay_that_is_unmatched_or_paused_is_neither_green_nor_endless(failing):
    runs = ids(failing)
    set_paused(failing.stack, "orders", True)
    assert ask(failing, "replays/predict", runs=runs)["paused"] == ["orders"]
    assert replayed(failing, runs[:1]) == ("warning", 0, {"held": 1})
    failing.edit("orders", "[order]", "[refund]")
    assert replayed(failing, runs[1:]) == ("warning", 0, {"unmatched": 2})


def outcomes(world, run):
    return {one["name"]: one["outcome"] for one in ask(world, "runs/show", run=run.id)["fields"]}


def test_only_a_cell_that_was_cleared_is_called_cleared(make_world):
    world = make_world("payments")
    world.deliver("stripe", charge(metadata={}, description=None))
    world.deliver("stripe", charge(metadata={}, created=1_750_000_002, description="Tea"))
    world.deliver("stripe", charge(metadata={}, created=1_750_000_003, description=None))
    shown = [outcomes(world, run) for run in world.runs()]
    assert [one["Description"] for one in shown] == ["left empty", "written", "cleared"]
    world.deliver("stripe", charge("ch_2"))
    assert outcomes(world, world.runs()[-1])["Notes"] == "left alone"


def test_a_link_that_is_unresolved_is_not_called_cleared(make_world):
    link = "  Parent: {from: parent, steps: [{foreignKey: {mapping: orders, onMissing: skip}}]}\n"
    world = make_world(files={"orders.yaml": ORDERS + link})
    world.deliver("shop", order(1, "5", parent=9))
    assert outcomes(world, world.runs()[0])["Parent"] == "not filled in"


def accounts(world):
    return {run.key: ask(world, "runs/show", run=run.id)["account"] for run in world.runs()}


def test_a_run_says_that_its_row_left_its_list(make_world):
    text = ORDERS.replace("[order]", "[order], record: '$.cart.lines[*]', onRemoved: delete")
    world = make_world(files={"orders.yaml": text})
    for number, lines in enumerate([(7, 8), (7,)]):
        world.deliver(
            "shop", {"type": "order", "id": number, "cart": {"id": 1, "lines": [order(n, "1") for n in lines]}}
        )
    assert accounts(world)["8"] == "Its record or its parent was deleted, or it has left its list. Its row was deleted."


def test_a_run_says_that_it_is_from_test_mode(make_world):
    world = make_world("payments")
    world.deliver("stripe", charge() | {"livemode": False})
    assert accounts(world) == {"ch_1": "The event is from test mode. Its row was created."}


PEOPLE = """\
source: {connection: hubspot, events: [contact.creation]}
destination: {connection: airtable, base: appExample0000001, table: People, key: Key}
fields: {Contact: {from: objectId, type: number}}
"""


def test_a_run_says_that_records_were_merged(make_world):
    world = make_world(files={"people.yaml": PEOPLE})
    events = [{"subscriptionType": "contact.creation", "objectId": number} for number in (1, 2)]
    events.append({"subscriptionType": "contact.merge", "objectId": 1, "primaryObjectId": 1, "mergedObjectIds": [2]})
    for number, event in enumerate(events):
        world.deliver("hubspot", [{"eventId": number, "occurredAt": 1_750_000_000_000 + number, **event}])
    assert "The source merged several records into one. Its row was deleted." in accounts(world).values()


def test_the_list_and_the_chart_find_a_run_by_its_event_id(make_world):
    world = make_world("payments")
    world.deliver("stripe", charge("ch_1", event_id="evt_one"), charge("ch_2", event_id="evt_two"))
    assert [run["key"] for run in ask(world, "runs", search="evt_two")["runs"]] == ["ch_2"]
    assert sum(bar["delivered"] for bar in ask(world, "runs/chart", search="evt_two")["buckets"]) == 1


def flags(world):
    return [(flag["kind"], flag["field"]) for flag in ask(world, "changes")["flags"]]


def test_a_harmless_retype_outlasts_an_unrelated_publish_and_can_be_dismissed(make_world):
    world = make_world(files={"orders.yaml": ORDERS})
    world.deliver("shop", order(1, 5), order(2, "5"))
    world.clock.sleep(1)
    world.edit("orders", "Name: name", "Name: ref")
    (flag,) = ask(world, "changes")["flags"]
    ask(world, "changes/dismiss", ids=flag["ids"])
    assert (flags(world), ask(world, "changes")["changes"][0]["dismissed"]) == ([], flag["ids"])
    ask(world, "changes/dismiss", ids=flag["ids"], undo=True)
    assert flags(world) == [("retyped", "Amount")]


def test_a_renamed_option_warns_until_its_records_no_longer_fail(make_world):
    world = make_world("payments")
    world.deliver("stripe", charge("ch_1"))
    world.reshape("payments", lambda schema: field_of(schema, "Status")["options"][0].update(name="Paid"))
    world.clock.sleep(SCHEMA_SECONDS)
    world.deliver("stripe", charge("ch_2"))
    world.clock.sleep(1)
    world.edit("payments", "length: 80", "length: 70")
    assert flags(world) == [("option_renamed", "Status")]
    world.edit("payments", "{from: status,", "{from: status, steps: [trim],")
    assert flags(world) == [("option_renamed", "Status")]
    world.edit("payments", "steps: [trim],", "steps: [{lookup: {mapping: {succeeded: Paid}}}],")
    world.replay()
    assert flags(world) == []


def test_a_dismissed_removal_raises_no_alarm(make_world):
    world = make_world("payments")
    world.deliver("stripe", charge("ch_1"))
    world.reshape("payments", lambda schema: schema["fields"].remove(field_of(schema, "Refunded")))
    world.deliver("stripe", charge("ch_2"))
    assert world.sweep()["MappedFieldsGone"] == 1
    ask(world, "changes/dismiss", ids=ask(world, "changes")["flags"][0]["ids"])
    assert world.sweep()["MappedFieldsGone"] == 0


def test_an_added_source_field_leads_to_the_mappings_that_could_use_it(make_world):
    world = make_world(files={"orders.yaml": ORDERS})
    world.deliver("shop", order(1, 5), order(2, 5, gift_note="Hello"))
    (change,) = ask(world, "changes")["changes"]
    assert (change["offers"], change["search"]) == ([{"mapping": "orders", "file": "orders.yaml"}], "Gift note")


def field_of(schema, name):
    return next(field for field in schema["fields"] if field["name"] == name)


def send_charge(world, number):
    world.deliver("stripe", charge(f"ch_{number}"))


def send_refund(world, number):
    refund = {"id": f"re_{number}", "object": "refund", "amount": 4900, "currency": "usd", "status": "succeeded"}
    world.deliver("stripe", stripe_event("refund.created", refund))


def send_response(world, number):
    response = body("typeform-form-response")
    response["event_id"] = response["form_response"]["token"] = f"response{number}"
    world.deliver("typeform", response)


def renamed(world, mapping, send, change):
    """The run of an event that comes after the change, once the worker has had time to notice it."""
    send(world, 1)
    world.reshape(mapping, change)
    world.clock.sleep(SCHEMA_SECONDS)
    send(world, 2)
    return world.runs()[-1]


@pytest.mark.parametrize(
    ("mapping", "send", "field", "value"),
    [
        ("payments", send_charge, "Amount", 49),
        ("payments-notion", send_charge, "Amount", 49),
        ("payments-hubspot", send_charge, "amount", 49),
        ("responses", send_response, "Status", "New"),
    ],
)
def test_a_field_that_is_renamed_in_its_app_is_listed_and_still_written(make_world, mapping, send, field, value):
    def rename(schema):
        one = field_of(schema, field)
        one["label" if mapping == "payments-hubspot" else "name"] = "Other"  # HubSpot renames only what people see.

    world = make_world(mapping)
    assert renamed(world, mapping, send, rename).status == "delivered"
    row = world.rows(mapping)[-1]
    assert row.get("Other", row.get(field)) == value
    (change,) = ask(world, "changes")["changes"]
    assert (change["kind"], change["open"], change["fields"][0]["field"]) == ("renamed", False, field)


def test_a_renamed_postgres_column_counts_as_removed_and_fails_by_name(make_world):
    world = make_world("refunds")
    run = renamed(world, "refunds", send_refund, lambda schema: field_of(schema, "amount").update(name="gross"))
    assert (run.status, run.problems[0].code, run.problems[0].field) == ("failed", "no_such_field", "amount")
    assert flags(world) == [("removed", "amount")]


@pytest.mark.parametrize(
    ("mapping", "send", "field", "option", "kind"),
    [
        ("payments", send_charge, "Status", "Succeeded", "option_renamed"),
        ("payments-notion", send_charge, "Status", "Succeeded", "option_renamed"),
        ("payments-hubspot", send_charge, "dealstage", "Closed Won", "option_renamed"),
        ("responses", send_response, "Status", "New", "option_removed"),
        ("refunds", send_refund, "status", "succeeded", "option_removed"),
    ],
)
def test_an_option_that_is_renamed_in_its_app_warns_and_fails_by_name(make_world, mapping, send, field, option, kind):
    def rename(schema):
        next(one for one in field_of(schema, field)["options"] if one["name"] == option)["name"] = "Paid"

    world = make_world(mapping)
    run = renamed(world, mapping, send, rename)
    assert (run.status, run.problems[0].code, run.problems[0].field) == ("failed", "no_such_option", field)
    assert flags(world) == [(kind, field)]
