import os
from random import Random

import pytest

from hookmap.model import jsontext
from tests.operations.test_erase import erase, where
from tests.support.shared import ROOT
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import charge, stripe_event


def records(*amounts):
    return [charge(f"ch_{number}", amount=amount)["data"]["object"] for number, amount in enumerate(amounts)]


def amounts(world):
    world.settle()
    return {row["Stripe ID"]: row["Amount"] for row in world.rows("payments")}


def test_backfill_never_overwrites_live_data_unless_its_time_is_newer(make_world, cli, tmp_path):
    world = make_world("payments")
    world.deliver("stripe", charge("ch_0", amount=900, created=1_700_000_000))
    file = tmp_path / "old.jsonl"
    file.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(map(jsontext.dumps, records(100, 200))))
    assert cli(world, "backfill", "payments", file, "--json").lines == [{"queued": 2}]
    assert amounts(world) == {"ch_0": 9, "ch_1": 2}
    writes = len(world.writes("airtable"))
    cli(world, "backfill", "payments", file)
    assert (amounts(world), len(world.writes("airtable"))) == ({"ch_0": 9, "ch_1": 2}, writes)
    cli(world, "backfill", "payments", file, "--time", "created")
    assert amounts(world) == {"ch_0": 1, "ch_1": 2}


def test_backfill_reads_a_list_and_sends_nothing_if_one_record_is_bad(make_world, cli, tmp_path):
    world = make_world("payments")
    file = tmp_path / "page.json"
    file.write_bytes(jsontext.dumps({"object": "list", "data": [*records(100), 7]}))
    ran = cli(world, "backfill", "payments", file)
    assert "record 2" in ran.err
    assert (ran.code, amounts(world)) == (2, {})
    file.write_bytes(jsontext.dumps([stripe_event("payout.paid", {"id": "po_1"})]))
    assert "not_listening" in cli(world, "backfill", "payments", file).err
    file.write_bytes(jsontext.dumps(records(100)))
    cli(world, "backfill", "payments", file)
    assert amounts(world) == {"ch_0": 1}


def test_json_lines_need_no_suffix_and_may_come_from_a_pipe(make_world, cli):
    world = make_world("payments")
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb") as stream:
        stream.write(b"\n".join(map(jsontext.dumps, records(100, 200))))
    with os.fdopen(reader):
        assert cli(world, "backfill", "payments", f"/dev/fd/{reader}", "--json").lines == [{"queued": 2}]
    assert amounts(world) == {"ch_0": 1, "ch_1": 2}


def test_a_page_of_stripes_search_is_its_records(make_world, cli, tmp_path):
    world = make_world("payments")
    file = tmp_path / "found.json"
    file.write_bytes(b"\n{\n" + jsontext.dumps({"object": "search_result", "data": records(100, 200)})[1:])
    cli(world, "backfill", "payments", file)
    assert amounts(world) == {"ch_0": 1, "ch_1": 2}


def test_a_page_of_shopifys_rest_api_is_its_records_and_graphql_ids_are_refused(make_world, cli, tmp_path):
    world = make_world("variants")
    variant = {"id": 11, "title": "Red", "price": "9.50", "inventory_quantity": 3}
    file = tmp_path / "products.json"
    file.write_bytes(jsontext.dumps({"products": [{"id": 1, "title": "Mug", "variants": [variant]}]}))
    cli(world, "backfill", "variants", file)
    world.settle()
    assert [row["Name"] for row in world.rows("variants")] == ["Mug (Red)"]
    file.write_bytes(jsontext.dumps({"id": "gid://shopify/Product/1", "title": "Mug"}))
    assert "GraphQL" in cli(world, "backfill", "variants", file).err


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (b" \n", [], "The file is empty."),
        (b"id,amount\n1,2\n", [], "The file is not JSON."),
        ('{"id": "ch_1"}'.encode("utf-16"), [], "The file is not UTF-8"),
        (b'{"id": "ch_1"}\n\n{"id": ', [], "old.json:3: error[unreadable_body]: The line is not JSON."),
        (b'{"id": "ch_1"}', ["--event", "charge.succeded"], "error[not_listening]"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_sent(make_world, cli, tmp_path, content, options, said):
    world = make_world("payments")
    (tmp_path / "old.json").write_bytes(content)
    ran = cli(world, "backfill", "payments", tmp_path / "old.json", *options)
    assert said in ran.err
    assert (ran.code, world.store.events.depth()) == (2, 0)


@pytest.mark.parametrize("settled_between", [True, False])
@pytest.mark.parametrize(("first", "second"), [(100, 200), (200, 100)])  # An order by content would get one right.
def test_the_file_that_is_loaded_last_counts_even_if_it_was_loaded_before(
    make_world, cli, tmp_path, settled_between, first, second
):
    world = make_world("payments", "payments-slack")
    for amount in (first, second, first):
        (tmp_path / "old.json").write_bytes(jsontext.dumps(records(amount)))
        for mapping in ("payments", "payments-slack"):
            cli(world, "backfill", mapping, tmp_path / "old.json")
        world.clock.sleep(0.01)
        if settled_between:
            world.settle()
    assert amounts(world) == {"ch_0": first // 100}
    assert len(world.rows("payments-slack")) <= 2


def test_of_two_records_with_one_key_the_later_in_the_file_counts(make_world, cli, tmp_path):
    world = make_world("payments")
    (tmp_path / "old.json").write_bytes(jsontext.dumps([records(amount)[0] for amount in (300, 100, 500, 200)]))
    cli(world, "backfill", "payments", tmp_path / "old.json")
    assert amounts(world) == {"ch_0": 2}


def test_an_event_in_a_file_keeps_its_own_type_time_and_id(make_world, cli, tmp_path):
    world = make_world("customers")
    seen = stripe_event("customer.created", {"id": "cus_1", "name": "First"}, created=1_750_000_001)
    world.deliver("stripe", seen)
    newest_first = [
        stripe_event("customer.updated", {"id": "cus_1", "name": "Third"}, created=1_750_000_003),
        charge("ch_1"),
        stripe_event("customer.updated", {"id": "cus_1", "name": "Second"}, created=1_750_000_002),
        seen,
    ]
    (tmp_path / "events.json").write_bytes(jsontext.dumps({"object": "list", "data": newest_first}))
    ran = cli(world, "backfill", "customers", tmp_path / "events.json", "--event", "customer.updated", "--json")
    world.settle()
    assert world.rows("customers") == [{"Stripe ID": "cus_1", "Name": "Third"}]
    assert ran.lines == [{"queued": 3, "passedOver": {"charge.succeeded": 1}}]
    assert len(world.runs()) == 3


def test_a_bare_charge_counts_as_the_event_that_its_status_shows(make_world, cli, tmp_path):
    world, file = make_world("payments-slack"), tmp_path / "charges.json"
    paid, failed = records(100, 200)
    file.write_bytes(jsontext.dumps([paid, failed | {"status": "failed"}]))
    ran = cli(world, "backfill", "payments-slack", file, "--json")
    assert ran.lines == [{"queued": 1, "passedOver": {"charge.failed": 1}}]
    assert cli(world, "backfill", "payments-slack", file, "--json", "--event", "charge.succeeded").lines == [
        {"queued": 2}
    ]


def test_a_bare_order_counts_as_the_event_that_its_status_shows(make_world, cli, tmp_path):
    text = """
        source: {connection: shopify, events: [orders/paid]}
        destination: {connection: airtable, base: appExample0000001, table: Things, key: Key}
        fields: {Status: financial_status}
    """
    world, file = make_world(files={"paid.yaml": text}), tmp_path / "orders.json"
    file.write_bytes(jsontext.dumps([{"id": 1, "financial_status": "paid"}, {"id": 2, "financial_status": "pending"}]))
    assert cli(world, "backfill", "paid", file, "--json").lines == [{"queued": 1, "passedOver": {"orders/create": 1}}]


def test_a_dry_run_remembers_a_row_from_an_earlier_batch(make_world, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("hookmap_tools.operations.dry_run.backfill._BATCH_SIZE", 1)
    world, file = make_world("payments"), tmp_path / "charges.json"
    file.write_bytes(jsontext.dumps([*records(100), *records(200)]))
    first, second = cli(world, "backfill", "payments", file, "--dry-run", "--json").lines
    assert (first["after"], second["after"]) == ("created", "updated")
    assert [(field["name"], field["before"], field["after"]) for field in second["fields"]] == [("Amount", 1, 2)]


def by_customer(make_world):
    fields = {"Last": "id", "First": "{from: id, write: onCreate}", "Once": "{from: id, write: ifEmpty}"}
    return make_world(files=CONNECTIONS | mapped("rows", "connection: stripe, key: customer", fields))


def load_charges(world, cli, file, numbers, *options):
    charges = [
        charge(f"ch_{one}", customer="c")["data"]["object"]
        | {"created": 1000 + int(one), "receipt_email": f"kim{one}@example.com"}
        for one in numbers
    ]
    file.write_bytes(jsontext.dumps(charges))
    cli(world, "backfill", "rows", file, *options)


@pytest.mark.parametrize("options", [[], ["--as-of", "now"]])
@pytest.mark.parametrize("numbers", [range(30), range(29, -1, -1), range(69, -1, -1)], ids=str)
def test_objects_that_share_a_row_go_by_their_age_in_any_order_of_the_file_or_the_queue(
    make_world, cli, tmp_path, numbers, options
):
    world = by_customer(make_world)
    load_charges(world, cli, tmp_path / "old.json", numbers, *options)
    waiting = world.queues.held("EventsQueue")
    for message, delay in zip(waiting, Random(1).sample(range(len(waiting)), len(waiting)), strict=True):
        message.visible_at = world.clock.now() + delay
    world.settle()
    assert world.rows("rows") == [{"Id": "c", "Last": f"ch_{max(numbers)}", "First": "ch_0", "Once": "ch_0"}]


def test_and_in_any_order_of_their_files(make_world, cli, tmp_path):
    world = by_customer(make_world)
    for page in ([5, 4], [1, 0], [3, 2]):
        load_charges(world, cli, tmp_path / "page.json", page)
        world.settle()
        world.clock.sleep(2)
    assert world.rows("rows") == [{"Id": "c", "Last": "ch_5", "First": "ch_0", "Once": "ch_0"}]


def test_of_one_such_object_the_file_that_is_loaded_last_counts(make_world, cli, tmp_path):
    world = make_world(files=CONNECTIONS | mapped("rows", "connection: stripe, key: customer", {"Note": "description"}))
    for note, created in [("no age", None), ("a", 1000), ("b", 1000), ("a", 1000)]:
        record = charge(customer="c", description=note)["data"]["object"] | {"created": created}
        (tmp_path / "old.json").write_bytes(jsontext.dumps([record]))
        cli(world, "backfill", "rows", tmp_path / "old.json")
        world.settle()
        world.clock.sleep(2)
        assert column(world, "rows", "Note") == {"c": note}


def test_a_replay_of_the_record_that_made_a_row_leaves_it_the_first(make_world, cli, tmp_path):
    world = by_customer(make_world)
    load_charges(world, cli, tmp_path / "old.json", [0])
    world.settle()
    world.deliver("stripe", charge("ch_1", customer="c"))
    world.replay(runs=[world.runs()[0].id])
    assert world.rows("rows") == [{"Id": "c", "Last": "ch_1", "First": "ch_0", "Once": "ch_0"}]


@pytest.mark.parametrize("again", [[0], range(20)], ids=str)
@pytest.mark.parametrize("live", [[], [charge("ch_live", customer="c")]], ids=["alone", "after a webhook"])
def test_so_does_loading_it_again(make_world, cli, tmp_path, again, live):
    world = by_customer(make_world)
    for numbers in (range(20), again, again):
        load_charges(world, cli, tmp_path / "old.json", numbers)
        world.settle()
        world.deliver("stripe", *live)
        world.clock.sleep(2)
    assert [(row["First"], row["Once"]) for row in world.rows("rows")] == [("ch_0", "ch_0")]


def loaded_twice(make_world, cli, file):
    world = by_customer(make_world)
    for _ in range(2):
        load_charges(world, cli, file, ["0000", "0001"])
        world.settle()
        world.clock.sleep(2)
    return world


def test_a_mended_mapping_still_corrects_what_was_written_once(make_world, cli, tmp_path):
    world = loaded_twice(make_world, cli, tmp_path / "old.json")
    world.edit("rows", "from: id, write", "from: id, steps: [uppercase], write")
    world.replay(runs=[run.id for run in world.runs()])
    assert column(world, "rows", "First") == {"c": "CH_0000"}


def test_and_an_erasure_still_finds_it(make_world, cli, tmp_path):
    world = loaded_twice(make_world, cli, tmp_path / "old.json")
    world.deliver("stripe", *(charge(f"ch_live{at}", customer="c", created=1_750_000_001 + at) for at in range(15)))
    erase(world, "kim0000@example.com")
    assert where(world, "ch_0000") == set()


def test_the_orders_of_shopifys_export_go_by_their_age(make_world, cli, tmp_path):
    source = "connection: shopify, events: [orders/updated], key: email"
    world = make_world(files=CONNECTIONS | mapped("rows", source, {"Last": "name"}))
    header, *lines = (ROOT / "events/exports/shopify-orders.csv").read_text().splitlines(keepends=True)
    first = "".join(lines[:2])
    newer = first.replace("#1001", "#1002").replace("5500000001001", "5500000001002").replace("06-15", "06-16")
    (tmp_path / "orders.csv").write_text(header + newer + first)
    cli(world, "backfill", "rows", tmp_path / "orders.csv")
    world.settle()
    assert world.rows("rows") == [{"Id": "kim.example@example.com", "Last": "#1002"}]


def test_of_one_order_the_list_that_is_loaded_last_counts(make_world, cli, tmp_path):
    source = "connection: shopify, events: [orders/updated], record: '$.line_items[*]', key: name, onRemoved: delete"
    world = make_world(files=CONNECTIONS | mapped("rows", source, {"Count": "quantity"}))
    for lines in ({"a": 1, "b": 1}, {"a": 2}, {"a": 1, "b": 1}):
        items = [{"id": ord(name), "name": name, "quantity": count} for name, count in lines.items()]
        order = {"id": 1, "created_at": "2025-06-15T11:06:40-04:00", "line_items": items}
        (tmp_path / "old.json").write_bytes(jsontext.dumps([order]))
        cli(world, "backfill", "rows", tmp_path / "old.json")
        world.settle()
        world.clock.sleep(2)
        assert column(world, "rows", "Count") == {name: str(count) for name, count in lines.items()}
