"""An item of a list keeps its row when its key changes, as a variant does when it gets another SKU."""

import random
from itertools import permutations
from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.settle import Settler
from hookmap.pipeline.deliver.write.writer import Writer
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.ingest.backfill import Backfiller
from hookmap_tools.operations.runs.pause import set_paused
from tests.faults.mappings import MAPPINGS
from tests.operations.test_erase import erase, where
from tests.support.tables import CONNECTIONS, DATED, column, dated, mapped
from tests.support.world import Crash, codes

KEEPING = "connection: shopify, events: [products/update], record: '$.variants[*]', key: sku"
DELETING = f"{KEEPING}, deleteOn: [products/delete]"


def shop(make_world, source=DELETING, more="", others=None):
    fields = {"Variant": "{template: '{id} at {$.at}'}", "Typed": "never"}
    return make_world(files=CONNECTIONS | mapped("variants", source, fields, more) | (others or {}))


def product(world, at, skus, key=1):
    """`skus` are by variant, and None deletes the product. It is dated when it is signed."""
    world.clock.sleep(1)
    if skus is None:
        return world.signed("shopify", {"id": key}, "products/delete")
    variants = [{"id": variant, "sku": sku, "ok": sku != "held"} for variant, sku in skus.items()]
    return world.signed("shopify", {"id": key, "at": at, "variants": variants}, "products/update")


def send(world, *requests):
    for request in requests:
        world.receiver.receive("shopify", request)
        world.settle()


def annotate(world):
    for row_id, row in world.rows_by_id("variants").items():
        world.by_hand("variants", row_id, {"Typed": f"was {row['Id']}"})


def rows(world):
    return {
        key: (variant, column(world, "variants", "Typed")[key])
        for key, variant in column(world, "variants", "Variant").items()
    }


@pytest.mark.parametrize("source", [KEEPING, DELETING])
def test_the_row_is_the_same_one_with_what_people_typed(make_world, source):
    world = shop(make_world, source)
    send(world, product(world, 1, {1: "A", 2: "X"}))
    annotate(world)
    send(world, product(world, 2, {1: "B", 2: "X"}), product(world, 3, {1: "B", 2: "X"}))
    assert rows(world) == {"B": ("1 at 3", "was A"), "X": ("2 at 3", "was X")}
    assert [(run.status, codes(run)) for run in world.runs()] == [("delivered", [])] * 6


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("skus", ["BCD", "BAB", "BBA"])
def test_in_any_order(make_world, order, skus):
    world = shop(make_world)
    send(world, product(world, 0, {1: "A"}))
    annotate(world)
    story = [product(world, at, {1: sku}) for at, sku in enumerate(skus, 1)]
    send(world, *(story[step] for step in order))
    assert rows(world) == {skus[-1]: ("1 at 3", "was A")}


@pytest.mark.parametrize(
    ("then", "expected", "warned"),
    [
        ({1: "B", 2: "A"}, {"A": ("2 at 2", "was A"), "B": ("1 at 2", "was B")}, "AB"),
        ({1: "B"}, {"B": ("1 at 2", "was B")}, "A"),
        ({1: "C", 2: "B", 3: "A"}, {"A": ("3 at 2", "was A"), "B": ("2 at 2", "was B"), "C": ("1 at 2", None)}, "A"),
        ({3: "C", 2: "B"}, {"B": ("2 at 2", "was B"), "C": ("3 at 2", None)}, ""),
        ({3: "A", 2: "B"}, {"A": ("3 at 2", "was A"), "B": ("2 at 2", "was B")}, ""),
    ],
    ids=["a swap", "one takes the other's", "a new one takes the former", "a new one replaces it", "with its key"],
)
def test_a_key_that_passes_to_another_item_keeps_its_row_and_says_so(make_world, then, expected, warned):
    world = shop(make_world)
    send(world, product(world, 1, {1: "A", 2: "B"}))
    annotate(world)
    world.apps["airtable"].fail(Fault(500))
    send(world, product(world, 2, then))
    assert rows(world) == expected
    send(world, product(world, 3, then))
    assert sorted(run.key for run in world.runs() if "key_changed" in codes(run)) == list(warned)


def test_a_key_that_another_product_has_too(make_world):
    world = shop(make_world)
    send(world, product(world, 1, {1: "A", 2: "B"}), product(world, 2, {3: "A", 4: "C"}, key=2))
    annotate(world)
    world.by_hand("variants", list(world.rows_by_id("variants"))[-1], {"Typed": None})
    send(world, product(world, 3, {1: "D", 2: "C"}))
    assert rows(world) == {"A": ("3 at 2", "was A"), "C": ("2 at 3", None), "D": ("1 at 3", None)}


@pytest.mark.parametrize("then", [{}, None], ids=["it leaves", "the product is deleted"])
def test_the_row_goes_with_its_item_though_it_never_got_the_new_key(make_world, then):
    world = shop(make_world)
    send(world, product(world, 1, {1: "A"}))
    world.apps["airtable"].fail(Fault(500))
    world.receiver.receive("shopify", product(world, 2, {1: "B"}))
    world.work()
    send(world, product(world, 3, then))
    assert rows(world) == {}


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize(("then", "left"), [({1: "B"}, {"B": ("1 at 3", "was A")}), ({}, {}), (None, {})])
def test_one_that_a_filter_holds_back_under_its_new_key_keeps_its_row(make_world, is_late, then, left):
    world = shop(make_world, more="filters: [{field: ok, op: equals, value: true}]")
    first, held = product(world, 1, {1: "A"}), product(world, 2, {1: "held"})
    send(world, *((held, first) if is_late else (first, held)))
    annotate(world)
    assert rows(world) == {"A": ("1 at 1", "was A")}
    send(world, product(world, 3, then))
    assert rows(world) == left


@pytest.mark.parametrize(
    ("story", "left"),
    [
        ([{1: "A"}, None, {1: "held"}], {}),
        ([{1: "A"}, {}, {1: "held"}], {}),
        ([{1: "A"}, {1: "B"}, {1: "held"}], {"B": "1 at 1"}),
        ([{1: "A"}, {1: "held", 2: "A"}, {1: "held"}], {}),
    ],
    ids=["its product was deleted", "it had left", "it had changed", "another had taken the row"],
)
def test_and_its_other_lists_count_in_any_order(make_world, story, left):
    for order in permutations(range(3)):
        world = shop(make_world, more="filters: [{field: ok, op: equals, value: true}]")
        lists = [product(world, at, skus) for at, skus in enumerate(story)]
        send(world, *(lists[step] for step in order))
        assert column(world, "variants", "Variant") == left


@pytest.mark.parametrize(("setting", "typed"), [("", None), (", id: line", "was A")])
def test_any_other_item_needs_its_id_named(make_world, setting, typed):
    source = f"connection: app, record: '$.lines[*]', key: sku, parent: $.order, onRemoved: delete{setting}"
    world = make_world(files=DATED | mapped("variants", source, {"Variant": "line", "Typed": "never"}))
    world.deliver("app", dated(1, order=1, lines=[{"line": 7, "id": 7, "sku": "A"}]))
    annotate(world)
    world.deliver("app", dated(2, order=1, lines=[{"line": 7, "id": 7, "sku": "B"}]))
    assert rows(world) == {"B": ("7", typed)}


@pytest.mark.parametrize("seed", range(10))
def test_random_lists_in_random_order_and_batches_leave_the_newest(make_world, seed):
    world, chance, story, newest = shop(make_world), random.Random(seed), [], {}
    for at in range(24):
        key, count = chance.randint(1, 4), chance.randint(0, 3)
        skus = dict(zip(chance.sample(range(4), count), chance.sample("ABCDEF", count), strict=True))
        skus = None if chance.random() < 0.1 else {key * 10 + one: f"{key}{sku}" for one, sku in skus.items()}
        story.append(product(world, at, skus, key))
        newest[key] = {sku: f"{variant} at {at}" for variant, sku in (skus or {}).items()}
    for request in sorted(story, key=lambda one: story.index(one) + chance.uniform(0, 12)):
        world.receiver.receive("shopify", request)
        if chance.random() < 0.5:
            world.settle()
    world.settle()
    assert column(world, "variants", "Variant") == {sku: one for skus in newest.values() for sku, one in skus.items()}


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 2, 0)])
def test_a_key_that_other_items_have_too_keeps_its_row(make_world, order):
    world = shop(make_world)
    story = [product(world, 1, {1: "A"}), product(world, 2, {1: "A"}), product(world, 3, {1: "B", 2: "A", 3: "A"})]
    send(world, *(story[step] for step in order))
    assert rows(world).keys() == {"A", "B"}


@pytest.mark.parametrize(
    "story", [[{1: "C"}, {1: "A"}], [{1: "B"}, {1: "B", 2: "A"}]], ids=["a mistyped SKU", "another takes it"]
)
def test_a_link_stays_with_its_variant(make_world, story):
    link = {"Variant": "{from: sku, steps: [{foreignKey: {mapping: variants}}]}"}
    lines = mapped("lines", "connection: shopify, events: [orders/updated]", link, links={"Variant": "variants"})
    world = shop(make_world, others=lines)
    send(world, product(world, 0, {1: "A"}), product(world, 0, {9: "C"}, key=2))
    world.deliver("shopify", {"id": 5, "sku": "A"}, event_type="orders/updated")
    send(world, *(product(world, at, skus) for at, skus in enumerate(story, 1)))
    world.deliver("shopify", {"id": 5, "sku": "A", "paid": True}, event_type="orders/updated")
    (linked,) = column(world, "lines", "Variant")["5"]
    assert world.rows_by_id("variants")[linked]["Variant"] == "1 at 2"


def test_the_list_goes_on_after_an_item_is_erased(make_world):
    source = "connection: app, record: '$.members[*]', key: email, parent: $.team"
    world = make_world(files=DATED | mapped("members", source, {"Name": "name"}))
    kim, lee = ({"id": name, "email": f"{name}@example.com", "name": "old"} for name in ("kim", "lee"))
    world.deliver("app", dated(1, team=5, members=[kim, lee]))
    erase(world, kim["email"])
    world.deliver("app", dated(2, team=5, members=[lee | {"name": "new"}]))
    assert column(world, "members", "Name")[lee["email"]] == "new"


def test_many_new_keys_at_once_take_few_calls_of_a_sheet(make_world):
    text, schema = MAPPINGS["lines"]
    text = f"source: {{{DELETING}}}\n{text.splitlines()[1]}\nfields: {{title: sku}}"
    apps = {"connections.yaml": "shopify: {type: shopify}\nsheets: {type: sheets}"}
    world = make_world(files=apps | {"variants.yaml": text, "schemas/variants.json": schema})
    for at, prefix in enumerate("AB"):
        send(world, product(world, at, {number: f"{prefix}{number}" for number in range(1, 51)}))
    assert {row["key"] for row in world.rows("variants")} == {f"B{number}" for number in range(1, 51)}
    assert len(world.app("variants").calls) < 25


def test_a_file_that_fills_up_a_cut_list_brings_no_former_key_back(make_world, tmp_path):
    world = shop(make_world)
    named = [{"admin_graphql_api_id": f"gid://shopify/ProductVariant/{one}"} for one in (1, 2)]
    cut = {"id": 1, "at": 1, "variants": [{"id": 1, "sku": "B"}], "variant_gids": named}
    world.deliver("shopify", cut, event_type="products/update")
    (file := tmp_path / "old.json").write_text('{"id": 1, "variants": [{"id": 1, "sku": "A"}, {"id": 2, "sku": "X"}]}')
    backfill = Backfiller(world.stack, "variants", file, time=None, event_type=None)
    with backfill.checked() as (_, records):
        backfill.send(records)
    world.settle()
    assert rows(world).keys() == {"B", "X"}


def test_a_swap_says_so_though_it_has_waited_with_a_later_list(make_world):
    world = shop(make_world)
    send(world, product(world, 1, {1: "A", 2: "B"}))
    set_paused(world.stack, "variants", True)
    send(world, product(world, 2, {1: "B", 2: "A"}), product(world, 3, {1: "B", 2: "A"}))
    set_paused(world.stack, "variants", False)
    world.settle()
    assert sorted(run.key for run in world.runs() if "key_changed" in codes(run)) == ["A", "B"]


def post(world, *requests):
    for request in requests:
        world.receiver.receive("shopify", request)


def test_a_removal_that_waits_for_its_retry_outlasts_a_later_list_and_a_repeat(make_world):
    world = shop(make_world)
    send(world, product(world, 1, {1: "A", 2: "B"}))
    changed = product(world, 2, {1: "B", 2: "C"})
    post(world, changed)
    world.apps["airtable"].fail(Fault(504), times=2)
    world.work()
    post(world, product(world, 3, {1: "B", 2: "C"}))
    world.work()
    world.clock.sleep(100)
    post(world, changed)
    world.settle()
    assert column(world, "variants", "Variant") == {"B": "1 at 3", "C": "2 at 3"}


def test_a_row_goes_when_two_products_leave_its_sku_at_once(make_world):
    world = shop(make_world)
    send(world, product(world, 1, {1: "A"}), product(world, 2, {2: "A"}, key=2))
    changes = [product(world, at, {key: sku}, key) for at, key, sku in ((3, 1, "B"), (4, 2, "C"), (5, 1, "B"))]
    post(world, changes[2])
    with patch.object(Writer, "write", side_effect=Crash):
        world.work()
    world.queues.held("EventsQueue")[0].visible_at += 3000
    post(world, *changes[:2])
    world.settle(within=600)
    assert column(world, "variants", "Variant") == {"B": "1 at 3", "C": "2 at 4"}


@pytest.mark.parametrize("retries_first", [True, False])
def test_another_products_unanswered_write_does_not_hold_a_row_to_its_sku(make_world, retries_first):
    world = shop(make_world)
    post(world, product(world, 1, {2: "A"}, key=2))
    world.apps["airtable"].fail(Fault(lands=True))
    world.work()
    world.queues.held("EventsQueue")[0].visible_at += 300
    post(world, product(world, 2, {2: "Z"}, key=2))
    world.work()
    world.queues.held("EventsQueue")[-1].visible_at += 300
    world.clock.sleep(70)
    post(world, product(world, 3, {1: "A"}))
    world.work()
    annotate(world)
    world.settle(within=3600 * retries_first)
    send(world, product(world, 4, {1: "B"}))
    assert rows(world) == {"B": ("1 at 4", "was A"), "Z": ("2 at 2", None)}


def test_a_kept_row_is_warned_of_though_the_try_broke_off(make_world):
    world = shop(make_world, KEEPING)
    send(world, product(world, 1, {1: "A"}), product(world, 2, {2: "B"}, key=2))
    post(world, product(world, 3, {1: "B"}))
    with patch.object(Settler, "finish", side_effect=Crash):
        world.work()
    world.settle()
    assert (sorted(rows(world)), "key_changed" in codes(world.runs()[-1])) == (["A", "B"], True)


def test_a_change_that_was_paused_makes_no_run_for_a_row_that_was_never_shared(make_world):
    world = shop(make_world, KEEPING)
    send(world, product(world, 1, {1: "A"}), product(world, 2, {2: "B"}, key=2))
    set_paused(world.stack, "variants", True)
    send(world, product(world, 3, {1: "B"}))
    set_paused(world.stack, "variants", False)
    world.settle()
    assert [run.key for run in world.runs()] == ["A", "B", "B"]


def test_the_keys_leave_the_list_with_its_deletion(make_world):
    world = shop(make_world)
    send(world, product(world, 1, {1: "sku_1"}), product(world, 2, {1: "sku_2"}), product(world, 3, None))
    assert "CHILDREN" not in where(world, "sku_1") | where(world, "sku_2")


def test_and_its_repeat_makes_no_run(make_world):
    world = shop(make_world)
    send(world, product(world, 1, {1: "A"}), deletion := product(world, 2, None), deletion)
    assert world.statuses() == ["delivered"] * 2
