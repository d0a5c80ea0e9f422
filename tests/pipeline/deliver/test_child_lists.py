"""Rows follow their items out of a list, and a deletion touches only what it names."""

import json
from itertools import permutations
from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.ledger import Entry, Ledger
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.dry_run.context import DryRun
from hookmap_tools.operations.dry_run.replay import predict_replay
from hookmap_tools.operations.ingest.backfill import Backfiller
from hookmap_tools.operations.runs.pause import set_paused
from tests.support.tables import CONNECTIONS, column, mapped, stored_kinds
from tests.support.world import Crash, codes, stripe_event

VARIANTS = "connection: shopify, events: [products/update], record: '$.variants[*]'"
DELETING = f"{VARIANTS}, deleteOn: [products/delete]"


def shop(make_world, source=DELETING):
    return make_world(files=CONNECTIONS | mapped("variants", source, {"Product": "$.title"}))


def happening(world, product, variants, **more):
    """Signed now, and so dated now. None for `variants` deletes the product."""
    world.clock.sleep(1)
    if variants is None:
        return world.signed("shopify", {"id": product}, "products/delete")
    listed = {"id": product, "title": f"P{product}", "variants": [{"id": one} for one in variants], **more}
    return world.signed("shopify", listed, "products/update")


def send(world, *requests):
    for request in requests:
        world.receiver.receive("shopify", request)
        world.settle()


def products(world):
    return column(world, "variants", "Product")


def test_an_item_that_leaves_one_of_two_lists_keeps_its_own_newest_values_and_links_to_the_other_parent(make_world):
    fields = {
        "Name": "[name, $.title]",
        "Both": "{template: '{name} in {$.title}'}",
        "Of": "{from: $.id, steps: [{foreignKey: {mapping: products}}]}",
    }
    files = mapped("variants", DELETING, fields, links={"Of": "products"})
    world = make_world(files=CONNECTIONS | files | mapped("products", "connection: shopify", {"Title": "title"}))
    for product, names in ((1, ["old"]), (2, ["new"]), (2, [])):
        listed = {"id": product, "title": f"P{product}", "variants": [{"id": 7, "name": name} for name in names]}
        world.clock.sleep(1)
        send(world, world.signed("shopify", listed, "products/update"))
    (first,) = (row_id for row_id, row in world.rows_by_id("products").items() if row["Title"] == "P1")
    assert world.rows("variants") == [{"Id": "7", "Name": "new", "Both": "old in P1", "Of": [first]}]


def test_a_row_follows_its_item_out_of_the_list_and_back(make_world):
    world = shop(make_world)
    send(world, happening(world, 1, [101, 102, 103]), happening(world, 1, [101, 102]))
    assert products(world) == {"101": "P1", "102": "P1"}
    assert [run.action for run in world.runs(key="103")] == ["created", "deleted"]
    send(world, happening(world, 1, [102]), happening(world, 1, [102, 103]))
    assert products(world) == {"102": "P1", "103": "P1"}
    send(world, happening(world, 1, []))
    assert products(world) == {}


STORIES = {
    "an older list adds nothing back": ([(1, [1, 2, 3]), (1, [1, 2]), (1, [1])], {"1": "P1"}),
    "a child moves, and its old parent is deleted": ([(1, [1, 2]), (2, [2]), (1, None)], {"2": "P2"}),
    "a child moves, and its new parent is deleted": ([(1, [1, 2]), (1, [1]), (2, [2]), (2, None)], {"1": "P1"}),
    "a child of two parents leaves the newer": ([(1, [1]), (2, [1]), (2, [])], {"1": "P1"}),
    "or that one is deleted": ([(1, [1]), (2, [1]), (2, [1]), (2, None)], {"1": "P1"}),
    "a child of two parents goes with the last": ([(1, [1]), (2, [1]), (1, None), (2, [])], {}),
}


@pytest.mark.parametrize(("lists", "expected"), STORIES.values(), ids=STORIES)
def test_whatever_the_order_of_arrival(make_world, lists, expected):
    world, orders = shop(make_world), list(permutations(range(len(lists))))
    requests = [
        [
            happening(world, product, None if ids is None else [f"{number}-{one}" for one in ids])
            for product, ids in story
        ]
        for number in range(len(orders))
        if (story := [(number * 10 + product, ids) for product, ids in lists])
    ]
    for step in range(len(lists)):
        for own, order in zip(requests, orders, strict=True):
            world.receiver.receive("shopify", own[order[step]])
        world.settle()
    wanted = {
        f"{n}-{key}": f"P{n * 10 + int(title[1:])}" for n in range(len(orders)) for key, title in expected.items()
    }
    assert products(world) == wanted


def test_without_delete_on_the_row_stays_with_a_warning_that_names_it(make_world):
    world = shop(make_world, VARIANTS)
    late = happening(world, 1, [101, 104])
    send(world, happening(world, 1, [101, 103]), happening(world, 1, [101]), happening(world, 1, [101]), late)
    assert products(world) == {"101": "P1", "103": "P1"}
    (warned,) = [run for run in world.runs() if "left_its_list" in codes(run)]
    assert warned.key == "103"
    assert warned.record_id in world.rows_by_id("variants")


def test_on_removed_says_it_outright(make_world):
    world = shop(make_world, f"{VARIANTS}, onRemoved: delete")
    send(world, happening(world, 1, [101, 103]), happening(world, 1, [101]))
    assert products(world) == {"101": "P1"}


def test_a_kept_row_goes_with_its_parent(make_world):
    world = shop(make_world, f"{DELETING}, onRemoved: keep")
    send(world, happening(world, 1, [101, 103]), happening(world, 1, [101]))
    assert products(world) == {"101": "P1", "103": "P1"}
    assert [codes(run) for run in world.runs()] == [[]] * 3
    send(world, happening(world, 1, None))
    assert products(world) == {}


def test_a_cut_list_removes_nothing_and_one_failure_stands_for_the_rest(make_world):
    world = shop(make_world)
    named = [{"admin_graphql_api_id": f"gid://shopify/ProductVariant/{one}"} for one in (101, 102, 103, 104)]
    send(world, happening(world, 1, [101, 102]), happening(world, 1, [101, 103], variant_gids=named))
    assert products(world) == {"101": "P1", "102": "P1", "103": "P1"}
    assert [codes(run) for run in world.runs(status="failed")] == [["missing_source_setting", "cut_list"]]


def test_a_list_with_an_item_that_has_no_key_removes_nothing(make_world):
    world = shop(make_world)
    send(world, happening(world, 1, [101, 102]), happening(world, 1, [101, None]))
    assert products(world) == {"101": "P1", "102": "P1"}


def test_an_item_that_the_path_passes_over_has_not_left(make_world):
    world = shop(make_world, DELETING.replace("[*]", "[0:1]"))
    send(world, happening(world, 1, [101, 102]), happening(world, 1, [102, 101]))
    assert products(world) == {"101": "P1", "102": "P1"}


def test_a_changed_key_removes_no_row_of_the_old_one(make_world):
    world = shop(make_world)
    send(world, happening(world, 1, [101]))
    world.edit("variants", "record:", "key: {template: 'v{id}'}, record:")
    send(world, happening(world, 1, [101]))
    assert products(world) == {"101": "P1", "v101": "P1"}


def test_a_removal_outlasts_a_pause_and_later_lists(make_world):
    world = shop(make_world)
    send(world, happening(world, 1, [101, 102, 103]))
    set_paused(world.stack, "variants", True)
    send(world, happening(world, 1, [101, 102]), happening(world, 1, [101]))
    set_paused(world.stack, "variants", False)
    world.sweep()
    world.settle()
    assert products(world) == {"101": "P1"}


def test_a_subscription_that_drops_an_item_loses_its_row(make_world):
    source = "connection: stripe, deleteOn: [customer.subscription.deleted], record: '$.data.object.items.data[*]'"
    world = make_world(files=CONNECTIONS | mapped("items", source, {"Plan": "plan"}))
    for second, plans in enumerate(["ab", "b"]):
        items = {"object": "list", "has_more": False, "data": [{"id": f"si_{one}", "plan": one} for one in plans]}
        record = {"id": "sub_1", "object": "subscription", "items": items}
        world.deliver("stripe", stripe_event("customer.subscription.updated", record, created=1_750_000_000 + second))
    assert column(world, "items", "Plan") == {"si_b": "b"}


@pytest.mark.parametrize(
    ("record", "holding"),
    [("$.order", lambda order: {"order": order}), ("$.orders[*]", lambda order: {"orders": [order]})],
)
def test_deleting_one_order_leaves_the_others_that_came_under_the_same_hook_id(make_world, record, holding):
    source = f"connection: app, deleteOn: [gone], record: '{record}', key: number"
    world = make_world(files=CONNECTIONS | mapped("orders", source, {"Name": "name"}))
    for kind, number in [("made", "A"), ("made", "B"), ("made", "C"), ("gone", "A")]:
        world.deliver("app", {"id": "hook-42", "type": kind, **holding({"number": number, "name": number})})
    assert column(world, "orders", "Name") == {"B": "B", "C": "C"}
    if record == "$.order":
        assert not stored_kinds(world) & {"FAMILY", "CHILDREN"}
        world.deliver("app", {"id": "hook-42", "type": "gone"})
        assert column(world, "orders", "Name") == {"B": "B", "C": "C"}
        assert world.statuses()[-1] == "failed"


def lines_of(make_world, setting=""):
    source = f"connection: app, deleteOn: [gone], record: '$.lines[*]'{setting}"
    return make_world(files=CONNECTIONS | mapped("lines", source, {"Line": "id"}))


def made(*lines, **beside):
    return {"id": "42", "type": "made", "lines": [{"id": one} for one in lines], **beside}


@pytest.mark.parametrize(
    ("beside", "named"),
    [({"order": "B"}, "order"), ({"order": {"id": 999}}, "order.id"), ({"orderNo": 2, "lines": []}, "orderNo")],
)
@pytest.mark.parametrize("deletion_first", [False, True])
def test_a_deletion_that_may_name_something_else_does_not_go_by_the_top_id(make_world, beside, named, deletion_first):
    world, bodies = lines_of(make_world), [made("a"), {"id": "42", "type": "gone", **beside}]
    world.deliver("app", *(reversed(bodies) if deletion_first else bodies))
    assert list(column(world, "lines", "Line")) == ["a"]
    (failed,) = world.runs(status="failed")
    assert codes(failed) == ["ambiguous_parent"]
    assert f"and {named} may say" in failed.problems[0].message


@pytest.mark.parametrize("beside", [{}, {"lines": []}, {"reason": "fraud", "deletedAt": 1_750_000_000, "hard": True}])
def test_a_deletion_that_names_only_the_top_id_removes_its_rows(make_world, beside):
    world = lines_of(make_world)
    world.deliver("app", made("a", customer_id=1), made("b", customer_id=2), {"id": "42", "type": "gone", **beside})
    assert world.rows("lines") == []


def test_a_refused_deletion_replays_once_the_parent_is_named(make_world):
    world = lines_of(make_world)
    assert [problem.code for problem in world.project.mappings["lines"].plan.problems] == ["ambiguous_parent"]
    world.deliver("app", made("a"), {"id": "42", "type": "gone", "user_id": 7})
    world.edit("lines", "record:", "parent: $.id, record:")
    predicted = predict_replay(DryRun(world.stack), *world.runs(status="failed"))
    assert [one.key for one in predicted if one.to_json().get("delete")] == ["a"]
    world.replay()
    assert (world.rows("lines"), world.failures_queue(), world.project.mappings["lines"].plan.problems) == ([], [], [])


def test_lists_under_a_top_id_remove_rows_until_two_have_nothing_in_common(make_world):
    world = lines_of(make_world, ", onRemoved: delete")
    world.deliver("app", made("a", "x"), made("a"), made("b"), made("a"))
    assert sorted(column(world, "lines", "Line")) == ["a", "b"]
    assert [codes(run) for run in world.runs()][-2:] == [["ambiguous_parent"]] * 2
    world.edit("lines", "record:", "parent: $.id, record:")
    world.deliver("app", made("a"))
    assert list(column(world, "lines", "Line")) == ["a"]


@pytest.mark.parametrize(("setting", "name"), [("", "id"), (", parent: $.order.number", "number")])
def test_the_parent_of_an_unknown_senders_list_is_the_object_that_holds_it(make_world, setting, name):
    source = f"connection: app, deleteOn: [gone], record: '$.order.lines[*]'{setting}"
    world = make_world(files=CONNECTIONS | mapped("lines", source, {"Order": f"$.order.{name}"}))
    for order in "AB":
        world.deliver("app", {"id": "hook-42", "type": "made", "order": {name: order, "lines": [{"id": f"{order}1"}]}})
    world.deliver("app", {"id": "hook-42", "type": "gone", "order": {name: "A"}})
    assert column(world, "lines", "Order") == {"B1": "B"}


def test_a_deletion_that_holds_only_the_sources_id_finds_the_row_under_another_key(make_world):
    source = "connection: shopify, deleteOn: [products/delete], key: title"
    world = make_world(files=CONNECTIONS | mapped("variants", source, {"Product": "id"}))
    send(world, happening(world, 1, []), happening(world, 2, []), happening(world, 1, None))
    assert products(world) == {"P2": "2"}


def at_one_time(world, *lists):
    requests = [happening(world, 1, variants) for variants in lists]
    for request in requests:
        request.headers["x-shopify-triggered-at"] = requests[0].headers["x-shopify-triggered-at"]
    return requests


def test_of_two_lists_with_one_time_the_later_counts_and_says_so_and_a_repeat_changes_nothing(make_world):
    world = shop(make_world)
    first, second = at_one_time(world, [101], [101, 102])
    send(world, first, second)
    world.clock.sleep(1)
    send(world, first)
    assert products(world) == {"101": "P1", "102": "P1"}
    assert {run.key for run in world.runs() if "ordered_by_arrival" in codes(run)} == {"102"}


def test_a_list_that_lost_a_tie_warns_of_the_items_that_it_lacks_when_it_is_written_second(make_world):
    world = shop(make_world)
    first, second = at_one_time(world, [101], [101, 102])
    world.receiver.receive("shopify", first)
    (delayed,) = world.queues.held("EventsQueue")
    delayed.visible_at = world.clock.now() + 60
    world.clock.sleep(1)
    send(world, second)
    assert products(world) == {"101": "P1", "102": "P1"}
    assert [codes(run) for run in world.runs(key="102")] == [[], ["ordered_by_arrival"]]


IN_STOCK = "filters: [{field: stock, op: greaterThan, value: 0}]\nonFiltered: delete"


def stocked(world, product, stock):
    world.clock.sleep(1)
    listed = {"id": product, "title": f"P{product}", "variants": [{"id": 101, "stock": stock}]}
    return world.signed("shopify", listed, "products/update")


def test_a_row_that_a_filter_removed_stays_away_though_it_has_since_left_another_list(make_world):
    world = make_world(files=CONNECTIONS | mapped("variants", DELETING, {"Product": "$.title"}, IN_STOCK))
    in_first, moved, sold_out = stocked(world, 1, 5), stocked(world, 2, 5), stocked(world, 2, 0)
    send(world, in_first, sold_out, happening(world, 1, []), moved)
    assert products(world) == {}


@pytest.mark.parametrize(("stock", "left"), [(0, {}), (5, {"101": "P2"})])
def test_the_warning_of_a_tie_outlasts_a_replay(make_world, stock, left):
    world = make_world(files=CONNECTIONS | mapped("variants", DELETING, {"Product": "$.title"}, IN_STOCK))
    first, second = stocked(world, 1, 5), stocked(world, 2, stock)
    second.headers["x-shopify-triggered-at"] = first.headers["x-shopify-triggered-at"]
    send(world, first)
    world.clock.sleep(1)
    send(world, second)
    world.replay(runs=[world.runs()[-1].id])
    assert (products(world), codes(world.runs()[-1])[-1]) == (left, "ordered_by_arrival")


def test_a_parents_deletion_that_is_retried_after_a_newer_list_still_removes_its_rows(make_world):
    world = shop(make_world)
    send(world, happening(world, 1, [101]))
    world.receiver.receive("shopify", happening(world, 1, None))
    with patch.object(Ledger, "claim", side_effect=Crash):
        world.work()
    send(world, happening(world, 1, [102]))
    assert products(world) == {"102": "P1"}


def test_a_backfill_brings_the_rest_of_a_list_that_has_outgrown_its_webhook(make_world, tmp_path):
    world = shop(make_world)
    named = [{"admin_graphql_api_id": f"gid://shopify/ProductVariant/{one}"} for one in (101, 102, 104)]
    send(world, happening(world, 1, [101, 102, 103]), happening(world, 1, [101, 102]))
    send(world, happening(world, 1, [101], variant_gids=named))
    (tmp_path / "whole.json").write_text(
        json.dumps({"id": 1, "title": "P1", "variants": [{"id": one} for one in (101, 102, 103, 104)]})
    )
    backfill = Backfiller(world.stack, "variants", tmp_path / "whole.json", time=None, event_type=None)
    with backfill.checked() as (_, records):
        backfill.send(records)
    world.settle()
    assert sorted(products(world)) == ["101", "102", "104"]


def test_an_older_list_that_was_cut_short_adds_nothing_back(make_world):
    world = shop(make_world)
    cut = happening(world, 1, [101, 102], variant_gids=[{"admin_graphql_api_id": str(one)} for one in (101, 102, 103)])
    send(world, happening(world, 1, [101, 103]), cut)
    assert products(world) == {"101": "P1", "103": "P1"}


def test_a_removal_outlasts_a_destination_whose_schema_cannot_be_read(make_world):
    world = shop(make_world)
    send(world, happening(world, 1, [101, 102]))
    set_paused(world.stack, "variants", True)
    send(world, happening(world, 1, [101]))
    world.edit("variants", "fields:", "description: A new version, for which the schema is read again.\nfields:")
    set_paused(world.stack, "variants", False)
    world.sweep()
    world.apps["airtable"].fail(Fault(503, retry_after=120, writes_only=False))
    world.settle()
    assert products(world) == {"101": "P1"}


def test_a_row_remembers_each_list_that_it_has_left():
    def entry(time, parent, *, deletes):
        return Entry(f"t{time}", 10**15 + time, 1, f"e{time}", creates=not deletes, deletes=deletes, parent=parent)

    ledger = []
    for new in (entry(32, "a", deletes=True), entry(15, "b", deletes=True), entry(1, "b", deletes=False)):
        ledger = ordering.joined(ledger, new, corrects=False)
    assert [one.token for one in ledger] == ["t15", "t32"]


def test_a_retry_removes_the_row_of_its_unanswered_write_where_the_record_has_gone_meanwhile(make_world):
    world = make_world(files=CONNECTIONS | mapped("variants", DELETING, {"Product": "$.title"}, IN_STOCK))
    in_first, sold_out, deletion = stocked(world, 1, 5), stocked(world, 2, 0), happening(world, 2, None)
    world.apps["airtable"].fail(Fault(lands=True))
    world.receiver.receive("shopify", in_first)
    world.work()
    (retry,) = world.queues.held("EventsQueue")
    world.clock.sleep(61)
    retry.visible_at = world.clock.now() + 100
    for request in (deletion, sold_out):
        world.receiver.receive("shopify", request)
        world.work()
    world.settle()
    assert products(world) == {}


def test_a_parents_deletion_outlasts_a_second_read_of_the_schema_that_fails(make_world):
    files = mapped("variants", DELETING, {"Note": "note"})
    files["schemas/variants.json"]["fields"][1]["native"] = "multilineText"
    world = make_world(files=CONNECTIONS | files)
    send(world, world.signed("shopify", {"id": 1, "variants": [{"id": 101, "note": "a"}]}, "products/update"))
    world.clock.sleep(3 * 3600)
    world.restart_worker()
    world.apps["airtable"].fail(Fault(503, retry_after=120, writes_only=False))
    world.post("shopify", {"id": 2, "variants": [{"id": 201, "note": "2*3*4"}]}, "products/update")
    world.post("shopify", {"id": 1}, "products/delete")
    world.settle()
    assert column(world, "variants", "Note") == {"201": "2*3*4"}


def test_a_list_that_says_it_has_more_removes_nothing(make_world):
    world = lines_of(make_world, ", parent: $.id, onRemoved: delete")
    world.deliver("app", made("a", "b"), made("a") | {"has_more": True})
    assert (sorted(column(world, "lines", "Line")), world.failures_queue()) == (["a", "b"], [])
    world.deliver("app", made("a") | {"has_more": False})
    assert list(column(world, "lines", "Line")) == ["a"]


@pytest.mark.parametrize("first", ["a", ""])
def test_a_repeat_of_a_list_with_no_time_removes_nothing(make_world, first):
    connections = CONNECTIONS["connections.yaml"].replace("eventType: type", "eventType: type, eventId: event")
    source = "connection: app, record: '$.lines[*]', parent: $.order, onRemoved: delete"
    world = make_world(files={"connections.yaml": connections} | mapped("lines", source, {"Name": "id"}))
    old, new = (
        {"type": "saved", "event": f"with {ids}", "order": 1, "lines": [{"id": one} for one in ids]}
        for ids in (first, "ab")
    )
    world.deliver("app", old, new, old)
    assert column(world, "lines", "Name").keys() == {"a", "b"}
