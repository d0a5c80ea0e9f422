"""Who counts as having had a key: those in files, those held back, those deleted or erased, and the items of lists."""

import json
from contextlib import nullcontext
from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.child_lists.holder_index import MOST_HOLDERS
from hookmap.pipeline.deliver.write.writer import Writer
from hookmap.store.formats import DAY
from hookmap.store.rows.child_lists import ChildLists
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.ingest.backfill import Backfiller
from tests.operations.test_erase import erase
from tests.pipeline.deliver.test_former_holders import (
    LINK,
    LOOKUP,
    A,
    B,
    C,
    bill,
    customer,
    happened,
    payers,
    shop,
    shop_files,
)
from tests.pipeline.deliver.test_passed_addresses import events_of
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import Crash, codes

either_way = pytest.mark.parametrize("fields", [LINK, LOOKUP], ids=["link", "lookup"])


def meant(world):
    return {key: name and name.split()[0] for key, name in payers(world).items()}


def now(world):
    return int(world.clock.now()) - 1_750_000_000


def load(world, tmp_path, people, time=None):
    records = [
        {"id": who, "object": "customer", "email": email, "name": who, "created": 1_750_000_000}
        for who, email in people.items()
    ]
    (file := tmp_path / "all.json").write_text(json.dumps(records))
    backfill = Backfiller(world.stack, "customers", file, time=time, event_type=None)
    with backfill.checked() as (_, checked):
        backfill.send(checked)
    world.settle()
    world.clock.sleep(2)


@either_way
@pytest.mark.parametrize(("after", "payer"), [(DAY, "lee"), (DAY + 1, "kim")])
def test_an_address_that_nobody_has_means_one_who_takes_it_within_a_day(make_world, fields, after, payer):
    world = shop(make_world, fields)
    world.deliver("stripe", *events_of("kim1a kim2b bill3a"), customer(3 + after, A, "lee"), bill(2 * DAY))
    assert meant(world) == {"old": payer}


@either_way
def test_a_bill_from_before_all_that_is_known_means_no_customer_who_was_made_later(make_world, fields):
    world, later = shop(make_world, fields), 2 * DAY
    world.clock.sleep(later)
    world.deliver("stripe", customer(later, A, "lee", "created"), customer(later + 1, A), customer(later + 2, B, "lee"))
    world.deliver("stripe", bill(1))
    assert meant(world) == {"old": "kim"}


@either_way
@pytest.mark.parametrize("time", [None, "created"])
def test_files_pass_an_address_on_as_they_are_loaded(make_world, tmp_path, fields, time):
    world = shop(make_world, fields)
    load(world, tmp_path, {"kim": A}, time)
    world.deliver("stripe", bill(now(world)))
    world.clock.sleep(2)
    load(world, tmp_path, {"lee": A, "kim": B}, time)
    world.deliver("stripe", bill(now(world)), bill(now(world), key="new"))
    assert meant(world) == {"old": "kim", "new": "lee"}


@either_way
@pytest.mark.parametrize("time", [None, "created"])
@pytest.mark.parametrize("people", [{"kim": B, "lee": A}, {"max": A}], ids=["as it is", "outdated"])
def test_a_file_takes_no_old_bill_from_its_customer(make_world, tmp_path, fields, people, time):
    world = shop(make_world, fields)
    world.deliver("stripe", *events_of("kim1a bill2a kim3b lee4a max5c"))
    load(world, tmp_path, people, time)
    world.deliver("stripe", bill(6))
    assert meant(world) == {"old": "kim"}


@either_way
def test_later_events_of_those_who_share_an_address_play_no_bill_again(make_world, tmp_path, fields):
    world = shop(make_world, fields)
    load(world, tmp_path, {"kim": A, "lee": A})
    world.deliver("stripe", customer(now(world), B, "lee"), bill(now(world) + 1))
    world.deliver("stripe", customer(now(world) + 2, A), customer(now(world) + 3, A, "max"))
    assert [run.revision for run in world.runs(mapping="bills")] == [1]


def hiding_shop(make_world, fields):
    files = shop_files(fields)
    return make_world(
        files=files | {"customers.yaml": files["customers.yaml"] + "filters: [{field: hide, op: isEmpty}]"}
    )


def hidden(second, email):
    return happened("customer.updated", second, id="lee", email=email, name=f"lee at {second}", hide=True)


@pytest.mark.parametrize(
    "story",
    [
        [*events_of("kim1a kim2b"), hidden(3, A), bill(4)],
        [*events_of("kim1a kim2b"), bill(4), hidden(3, A)],
        [hidden(1, A), *events_of("bill2a kim3a kim4b bill5a")],
    ],
    ids=["after another", "and late", "before another"],
)
def test_a_customer_who_is_held_back_has_an_address_too(make_world, story):
    world = hiding_shop(make_world, LOOKUP)
    world.deliver("stripe", *story)
    assert meant(world) == {"old": "lee"}


def test_until_they_are_deleted(make_world):
    world = hiding_shop(make_world, LINK)
    world.deliver("stripe", hidden(1, A), customer(2, A, "lee", "deleted"), *events_of("kim3a kim4b bill5a"))
    assert meant(world) == {"old": "kim"}


@either_way
def test_and_shares_it_with_nobody_who_is_written(make_world, fields):
    world = hiding_shop(make_world, fields)
    world.deliver("stripe", hidden(1, A), hidden(2, C), *events_of("kim3a bill4a kim5b bill6a"))
    assert meant(world) == {"old": "kim"}


def test_a_deleted_customers_bill_goes_to_nobody_who_had_left_the_address(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", *events_of("kim1a bill2a lee3a lee4b"), customer(5, A, verb="deleted"), bill(6))
    assert meant(world) == {"old": None}


@either_way
def test_a_bill_that_meant_a_deleted_customer_goes_to_one_who_turns_out_to_have_had_the_address(make_world, fields):
    world = shop(make_world, fields)
    world.deliver("stripe", *events_of("kim9c max1b max3a"), customer(4, A, "max", "deleted"))
    world.deliver("stripe", *events_of("bill7b kim6b"))
    assert meant(world) == {"old": "kim"}


def test_a_late_lookup_reads_no_customer_who_came_after_its_own_was_deleted(make_world):
    world = shop(make_world, LOOKUP | {"To": "email"})
    world.deliver("stripe", customer(1, A), customer(3, A, verb="deleted"), *events_of("lee4a bill2a"))
    assert (meant(world), codes(*world.runs(mapping="bills"))) == ({"old": "kim"}, [])


@pytest.mark.parametrize(
    "story",
    [
        [*events_of("lee4a bill2a"), customer(3, A, verb="deleted"), customer(1, A)],
        [*events_of("kim1a bill2a"), customer(3, A, verb="deleted"), customer(4, A, "lee")],
    ],
    ids=["it had read the next one", "it had read its own"],
)
def test_nor_does_it_keep_what_it_had_read_of_that_one(make_world, story):
    world = shop(make_world, LOOKUP | {"To": "email"})
    world.deliver("stripe", *story)
    assert meant(world) == {"old": "kim"}


def test_a_bill_stays_with_a_customer_whose_id_is_erased(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", customer(1, A, "cus_kim"), bill(2), customer(3, B, "cus_kim"), customer(4, A, "lee"))
    erase(world, "cus_kim")
    world.deliver("stripe", bill(now(world) + 1))
    assert meant(world) == {"old": "cus_kim"}


@either_way
def test_and_when_the_key_gains_a_step(make_world, fields):
    world = shop(make_world, fields)
    world.deliver("stripe", *events_of("kim1a bill2a kim3b lee4a"))
    world.edit("customers", "key: email", "key: {from: email, steps: [trim]}")
    world.deliver("stripe", *events_of("kim5b bill6a"))
    assert meant(world) == {"old": "kim"}


def test_an_address_that_was_spelt_in_two_ways_takes_its_row_and_its_bill_along(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", customer(1, A), bill(2), customer(3, A.upper()), customer(4, B), customer(5, A, "lee"))
    assert (column(world, "customers", "Name"), meant(world)) == ({B: "kim at 4", A: "lee at 5"}, {"old": "kim"})


@pytest.mark.parametrize("lands", [True, False])
@pytest.mark.parametrize("crashes", [True, False], ids=["a crash", "no answer"])
def test_one_who_takes_an_address_while_its_row_may_be_leaving_it_gets_another(make_world, lands, crashes):
    world = shop(make_world, LINK)
    world.deliver("stripe", *events_of("kim1a bill2a"))
    change, *takers = events_of("kim3b max2b lee4a")
    world.apps["airtable"].fail(Fault(lands=lands))
    world.post("stripe", change)
    with patch.object(Writer, "_commit", side_effect=Crash) if crashes else nullcontext():
        world.work()
    for message in world.queues.held("EventsQueue"):
        message.visible_at += 900
    world.clock.sleep(300)
    for taker in takers:
        world.post("stripe", taker)
        world.work()
    world.settle()
    assert (column(world, "customers", "Name"), meant(world)) == ({A: "lee at 4", B: "kim at 3"}, {"old": "kim"})


def in_modes(story, *of_test_mode):
    return (event | {"livemode": place not in of_test_mode} for place, event in enumerate(events_of(story)))


def test_a_live_bill_does_not_follow_a_test_customer_to_a_live_ones_row(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", *in_modes("test1a test2b lee3b bill4a", 0, 1))
    assert [codes(run) for run in world.runs(mapping="bills")] == [["missing_reference"]]


def test_a_test_bill_means_the_test_customer(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", *in_modes("kim1a kim2b test3a bill4a", 2, 3))
    assert meant(world) == {"old": "test"}


def test_a_placeholder_means_its_row_whoever_leaves_it(make_world):
    world = shop(make_world, LINK)
    world.deliver("stripe", *(customer(n, A, f"guest{n}") for n in range(MOST_HOLDERS + 1)))
    world.deliver("stripe", bill(0), customer(50, B, "guest0"), bill(51))
    assert meant(world) == {"old": f"guest{MOST_HOLDERS}"}


@either_way
def test_a_bill_that_had_meant_one_of_its_holders_says_so(make_world, fields):
    world = shop(make_world, fields)
    world.deliver("stripe", *events_of("kim1a kim3b bill2a"))
    world.deliver("stripe", *(customer(10 + n, A, f"guest{n}") for n in range(MOST_HOLDERS)))
    world.deliver("stripe", bill(50), bill(51, key="new"))
    assert [run.key for run in world.runs(mapping="bills") if codes(run) == ["key_changed"]] == ["old"]


def test_two_records_that_wait_for_each_other_do_not_keep_each_other_awake(make_world):
    fields = {name: spec.replace("email", "boss") for name, spec in (LINK | LOOKUP).items()}
    world = make_world(
        files=CONNECTIONS | mapped("customers", "connection: stripe", fields, links={"Customer": "customers"})
    )
    world.deliver(
        "stripe", *(happened("customer.updated", 1, id=own, boss=boss, name=own) for own, boss in ("ab", "ba"))
    )
    assert [(run.status, run.revision < 10) for run in world.runs()] == [("failed", True)] * 2


def variant_files(fields, lines=""):
    source = "connection: shopify, events: [products/update], record: '$.variants[*]', key: sku"
    files = mapped("customers", f"{source}, deleteOn: [products/delete]", {"Name": "name"})
    files |= mapped(
        "bills", f"connection: shopify, events: [orders/updated]{lines}", fields, links={"Customer": "customers"}
    )
    return CONNECTIONS | files


def variant_shop(make_world, fields, lines=""):
    return make_world(files=variant_files(fields, lines))


def send(world, topic, **body):
    world.clock.sleep(1)
    world.receiver.receive("shopify", world.signed("shopify", body | {"at": world.clock.now()}, topic))
    world.settle()


def send_product(world, skus, key=1):
    variants = [{"id": variant, "sku": sku, "name": f"v{variant}"} for variant, sku in skus.items()]
    send(world, "products/update", id=key, variants=variants)


@pytest.mark.parametrize(
    ("changes", "variant"),
    [
        pytest.param([({1: "B", 2: "A"}, 1)], "v1", id="a swap"),
        pytest.param(
            [({1: "C"}, 1), ({1: "C", 3: "A"}, 1), ({3: "A"}, 1)], None, id="it leaves a sibling its former SKU"
        ),
        pytest.param([({1: "B", 2: "A"}, 1), ({2: "A"}, 1)], None, id="or does so after a swap"),
        pytest.param([({1: "C"}, 1), ({2: "B"}, 1), ({3: "C"}, 1)], None, id="another takes its last SKU"),
        pytest.param(
            [({1: "C"}, 1), ({1: "C"}, 2), ({2: "B"}, 1), ({1: "D"}, 2)], "v1", id="it moves to another product"
        ),
    ],
)
def test_a_link_by_sku_goes_with_its_variant(make_world, changes, variant):
    world = variant_shop(make_world, LINK)
    send_product(world, {1: "A", 2: "B"})
    send(world, "orders/updated", id="old", email="A")
    for skus, key in changes:
        send_product(world, skus, key)
    send(world, "orders/updated", id="old", email="A")
    assert meant(world) == {"old": variant}


@either_way
def test_skus_that_have_never_changed_are_named_without_reading_their_list(make_world, fields, monkeypatch):
    world, read = variant_shop(make_world, fields, ", record: '$.line_items[*]'"), []
    monkeypatch.setattr(ChildLists, "get", lambda _, name: read.append(name))
    send_product(world, {1: "A", 2: "B"})
    send(world, "orders/updated", id=5, line_items=[{"id": 6, "email": "A"}, {"id": 7, "email": "B"}])
    assert (meant(world), read) == ({"6": "v1", "7": "v2"}, [])


def test_a_variant_that_goes_back_to_its_first_sku_does_not_wake_its_order_for_ever(make_world):
    world = variant_shop(make_world, LOOKUP)
    send_product(world, {1: "A", 2: "C"})
    send_product(world, {1: "D", 2: "A"})
    send(world, "orders/updated", id=9, email="A")
    send_product(world, {1: "D", 2: "C"})
    (run,) = world.runs(mapping="bills")
    assert (column(world, "bills", "Name"), run.status, run.revision < 10) == ({"9": "v2"}, "delivered", True)
