import os
from decimal import Decimal

import pytest

from hookmap.model import jsontext
from hookmap_tools.operations.ingest.backfill import Backfiller
from tests.support.hubspot_events import merge, with_token
from tests.support.peak_memory import assert_peak_below, peak_of
from tests.support.tables import CONNECTIONS, mapped
from tests.support.world import ROOT, body, charge, stripe_event

PAYMENTS = (ROOT / "events/exports/stripe-payments.csv").read_text(encoding="utf-8")
ORDERS = (ROOT / "events/exports/shopify-orders.csv").read_text(encoding="utf-8")
HEADER = "id,Created date (UTC),Amount,Currency,Status"
PLAIN = """
    source: {connection: %s, record: $.order}
    destination: {connection: backend, path: /orders}
    fields: {total: {from: total, type: number}, city: address.city, paid: paid}
"""


@pytest.fixture
def run(make_world, cli, tmp_path):
    def with_file(world, command, mapping, content, *options, name="export.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli(world, command, mapping, tmp_path / name, *options)

    return with_file


def payment(amount, currency="usd", created="2025-06-15 15:06:40", status="Paid"):
    return f'{HEADER}\nch_1,{created},"{amount}",{currency},{status}\n'


def test_stripes_payments_load_through_the_mapping_of_its_webhooks(make_world, run):
    live, world = make_world("payments"), make_world("payments")
    live.deliver("stripe", body("stripe-charge-succeeded"))
    ran = run(world, "backfill", "payments", PAYMENTS, "--json")
    assert ran.lines == [{"queued": 4, "passedOver": {"payment_intent.created": 1}}]
    assert "no counterpart in a webhook: Converted Amount, Converted Currency, Fee." in ran.err
    world.settle()
    rows = world.rows("payments")
    assert rows[0] == live.rows("payments")[0]
    assert [(row["Amount"], row["Refunded"], row["Status"], str(row["Date"])) for row in rows[1:]] == [
        (Decimal("2600.50"), Decimal("100.25"), "Succeeded", "2025-06-15"),
        (4900, 4900, "Succeeded", "2025-06-17"),
        (Decimal("19.99"), 0, "Failed", "2025-06-18"),
    ]


def test_a_failed_payment_never_passes_for_a_successful_one(make_world, run):
    ran = run(
        make_world("payments-hubspot"),
        "backfill",
        "payments-hubspot",
        PAYMENTS,
        "--json",
        "--event",
        "charge.succeeded",
    )
    assert ran.lines == [{"queued": 3, "passedOver": {"charge.failed": 1, "payment_intent.created": 1}}]


def test_stripes_customers_and_invoices_load_too(make_world, run):
    world = make_world("customers", "invoices")
    run(world, "backfill", "customers", "id,Name,Created （UTC）,Total Spend\ncus_1,Kim,2025-06-15 03:00,12.00")
    header = "id,Number,Customer,Total,Currency,Status,Paid At (UTC)"
    ran = run(world, "backfill", "invoices", f"{header}\nin_1,A-1,cus_1,12.50,eur,paid,2025-06-15 03:00")
    assert "no column for what these fields read: Due, Lines." in ran.err
    world.settle()
    ((row_id, customer),), (invoice,) = world.rows_by_id("customers").items(), world.rows("invoices")
    assert (customer["Name"], str(customer["Customer since"])) == ("Kim", "2025-06-14")
    assert (invoice["Total"], invoice["Status"], invoice["Customer"]) == (Decimal("12.50"), "Paid", [row_id])


def test_shopifys_orders_are_gathered_from_their_rows(make_world, run):
    lines = "{lines: 'line_items[*].sku', zip: shipping_address.zip, note: note, total: total_price}"
    text = f"source: {{connection: shopify}}\ndestination: {{connection: backend, path: /o}}\nfields: {lines}"
    world = make_world("shopify-orders", "shopify-lines", files={"whole.yaml": text})
    live = make_world("shopify-orders")
    live.deliver("shopify", body("shopify-orders-create"), event_type="orders/create")
    assert "Paid at, Risk Level." in run(world, "backfill", "shopify-orders", ORDERS).err
    world.settle()
    first, second = world.rows("shopify-orders")
    assert first == live.rows("shopify-orders")[0]
    assert (second["Total"], second["Payment"]) == (Decimal("1234.50"), "Partly refunded")
    assert run(world, "preview", "whole", ORDERS, "--json").lines[0]["fields"] == {
        "lines": ["APRON-BLUE", "TOWEL"],
        "zip": "02134",
        "note": "Ring twice,\nthen wait",
        "total": "65.97",
    }
    assert "no ids for line items" in run(world, "backfill", "shopify-lines", ORDERS).err


def test_a_file_as_a_spreadsheet_saves_it_reads_as_the_clean_one(make_world, run):
    world = make_world("payments")
    clean = run(world, "preview", "payments", payment("2600.50"), "--json").lines
    assert clean[0]["fields"]["Amount"] == Decimal("2600.50")
    row = "ch_1;2025-06-15 15:06;2.600,50;USD;paid"
    for messy in (
        f"\ufeffPayments, June;;;;\r\n;;;;\r\n{HEADER.replace(',', ';')}\r\n\r\n{row}\r\n;;;;\r\n",
        f"sep=;\n{HEADER.replace(',', ';').upper()}\n{row}",
        f"{HEADER}\r".replace(",", "\t") + row.replace(";", "\t"),
        f'Exported, by Kim\n,{HEADER}\n0, ch_1, 2025-06-15T15:06:40Z, "$2,600.50", usd, Paid\n,{HEADER}',
    ):
        assert run(world, "preview", "payments", messy, "--json").lines[0]["fields"] == clean[0]["fields"]


@pytest.mark.parametrize(
    ("amount", "currency", "expected"),
    [("5.000", "jpy", "5000"), ("5,000", "jpy", "5000"), ("1,234", "kwd", "1.234"), ("500", "isk", "500")],
)
def test_the_currency_says_what_an_amounts_mark_is(make_world, run, amount, currency, expected):
    (line,) = run(make_world("payments"), "preview", "payments", payment(amount, currency), "--json").lines
    assert line["fields"]["Amount"] == Decimal(expected)


def test_a_bad_file_names_its_cause_and_nothing_is_sent(make_world, run):
    world = make_world("payments", "shopify-orders")
    for mapping, content, said in [
        ("payments", payment("1,234"), 'export.csv:2: error[unreadable_csv]: In the column "Amount": It is unclear'),
        ("payments", payment("1.5", "jpy"), "more decimals than its currency"),
        ("payments", payment("1", created="01/02/2025 10:00"), 'In the column "Created date (UTC)"'),
        ("payments", payment("1", created="2025-06-15"), "The time of day is missing."),
        ("payments", payment("1", status="Bezahlt"), "No status of a charge"),
        ("payments", payment("1") + "Total,,1,,", "export.csv:3: error[unreadable_csv]: This is not the id of"),
        ("payments", payment("1") + "ch_2,2025-06-15 15:06:40,4", "has 5 cells, and this row has 3."),
        ("payments", payment("1") + 'ch_2,"2025', "export.csv:3: error[unreadable_csv]: The row is not CSV"),
        ("payments", PAYMENTS.encode("cp1252"), "The file is not UTF-8."),
        ("payments", PAYMENTS.encode("utf-16"), "The file is not UTF-8"),
        ("payments", payment("1").replace("ch_1", ""), "The payment has no id."),
        ("payments", "id,amount,currency\nch_1,4900,usd\nTotal,4900,", "This is a row of totals"),
        ("payments", "id,order\nch_1,5.5E+12", 'has rounded a long number in "order"'),
        ("payments", HEADER, "a header and no rows"),
        ("payments", "", "The file is empty."),
        ("payments", "id,Amount,Amount\nch_1,1,2", '"Amount" twice'),
        ("payments", "id,Amount,Currency\nch_1,1,usd", 'no column "Status"'),
        ("payments", "id,amount,currency\nch_1,49.00,usd", "whole number of minor units"),
        ("shopify-orders", ORDERS.replace("5500000001001", "5.5E+12"), 'In the column "Id"'),
        ("shopify-orders", ORDERS + ORDERS.splitlines()[3], "does not follow the first row of its order"),
        ("shopify-orders", "Handle,Title,Variant Price\nmug,Mug,9.50", 'lacks "Id" or "Name"'),
    ]:
        ran = run(world, "backfill", mapping, content)
        assert said in ran.err
        assert (ran.code, world.store.events.depth()) == (2, 0)


def test_any_other_csv_has_the_records_own_names(make_world, run):
    world = make_world(files={"german.yaml": PLAIN % "shop", "other.yaml": PLAIN.replace("/orders", "/o") % "form"})
    content = "id;total;address.city;paid\n1;1.234;Köln;TRUE\n2;9,50;;false\n"
    assert [line["fields"] for line in run(world, "preview", "german", content, "--json").lines] == [
        {"total": 1234, "city": "Köln", "paid": True},
        {"total": Decimal("9.50"), "city": None, "paid": False},
    ]
    assert (
        "export.csv:2: error[unreadable_csv]: The file has decimal commas"
        in run(world, "backfill", "other", content).err
    )
    assert "no column for what these fields read: city, paid." in run(world, "backfill", "other", "id,total\n1,2").err


@pytest.mark.parametrize(
    ("connection", "source", "above"),
    [
        ("type: webhook, records: {'*': {record: $.data}}", "", ""),
        ("type: webhook, records: {'*': {record: $.data}}", "", "data."),
        ("type: webhook, records: {'*': {record: $.data.item}}", "", ""),
        ("type: webhook, eventType: type, records: {'order.*': {record: $.data}}", ", events: ['order.*']", "data."),
        ("type: webhook", ", record: '$.data.lines[*]'", ""),
        ("type: standard", "", ""),
        ("type: slack", ", events: [order.created]", ""),
        ("type: stripe", ", events: [order.created]", ""),
        ("type: stripe", ", events: [order.created]", "data.object."),
    ],
)
def test_a_column_counts_wherever_the_body_has_its_record(make_world, run, connection, source, above):
    fields = {"Qty": "qty", "Both": "{template: '{qty} {cost}'}", "Fixed": "{value: x}", "Note": "note"}
    connections = {"connections.yaml": f"airtable: {{type: airtable}}\napp: {{{connection}}}"}
    world = make_world(files=connections | mapped("orders", f"connection: app, key: id{source}", fields))
    options = ("--event", "order.created") if "order." in source else ()
    ran = run(world, "backfill", "orders", f"{above}id,{above}qty,{above}cost\n1,2,3", *options)
    world.settle()
    assert world.rows("orders") == [{"Id": "1", "Qty": "2", "Both": "2 3", "Fixed": "x"}]
    assert "no column for what these fields read: Note." in ran.err


def test_preview_reads_whatever_backfill_does(make_world, run, cli):
    world = make_world("payments")
    one, two = (charge(key)["data"]["object"] for key in ("ch_1", "ch_2"))
    lines = b"\n".join(map(jsontext.dumps, (one, two)))
    for name, content in {
        "list.json": jsontext.dumps([one, two]),
        "page.json": jsontext.dumps({"object": "list", "data": [one, two]}),
        "bare.jsonl": lines,
        "lines.txt": lines,
        "table.txt": payment("49") + payment("49").replace("ch_1", "ch_2"),
    }.items():
        ran = run(world, "preview", "payments", content, "--json", name=name)
        assert [(line["key"], line["fields"]["Amount"]) for line in ran.lines] == [("ch_1", 49), ("ch_2", 49)], name
    for command in ("preview", "backfill"):
        reader, writer = os.pipe()
        with os.fdopen(writer, "w") as stream:
            stream.write(payment("49"))
        with os.fdopen(reader):
            assert "1 record" in cli(world, command, "payments", f"/dev/fd/{reader}").out


def test_as_of_orders_a_snapshot_among_webhooks(make_world, run):
    world = make_world("payments")
    world.deliver("stripe", charge("ch_1", amount=900, created=1_700_000_000, livemode=True))
    for as_of, amount in (("2023-01-01", 9), ("now", 49)):
        assert run(world, "backfill", "payments", payment("49"), "--as-of", as_of).code == 0
        world.clock.sleep(1)
        world.settle()
        assert world.rows("payments")[0]["Amount"] == amount
    world.deliver("stripe", charge("ch_1", amount=700, created=int(world.clock.now()) + 1, livemode=True))
    assert world.rows("payments")[0]["Amount"] == 7
    assert "in the future" in run(world, "backfill", "payments", payment("1"), "--as-of", "2999-01-01").err


def test_loading_a_file_again_as_of_now_posts_nothing_twice(make_world, run):
    world = make_world("payments-slack")
    for _ in range(2):
        run(world, "backfill", "payments-slack", payment("2600"), "--as-of", "now")
        world.settle()
        world.clock.sleep(60)
    assert len(world.rows("payments-slack")) == 1


def test_a_dry_run_shows_each_cell_that_would_change_and_writes_nothing(make_world, run):
    world = make_world("payments")
    run(world, "backfill", "payments", payment("9") + payment("5").replace("ch_1", "ch_same"))
    world.settle()
    rows, runs = world.rows("payments"), world.runs()
    content = payment("49") + "".join(
        payment(amount).replace("ch_1", key) for key, amount in [("ch_same", "5"), ("ch_new", "1"), ("ch_bad", "")]
    )
    ran = run(world, "backfill", "payments", content, "--as-of", "now", "--dry-run", "--json")
    found = {line["key"]: line for line in ran.lines}
    assert {key: line["after"] for key, line in found.items()} == {
        "ch_1": "updated",
        "ch_same": "unchanged",
        "ch_new": "created",
        "ch_bad": "failed",
    }
    assert found["ch_1"]["fields"] == [{"name": "Amount", "before": 9, "after": 49, "written": True}]
    world.settle()
    assert (ran.code, world.rows("payments"), world.runs()) == (1, rows, runs)


def test_a_dry_run_from_the_source(make_world, cli):
    world = make_world("payments")
    world.let_read("stripe").learn(charge("ch_1"))
    ran = cli(world, "backfill", "payments", "--from-source", "--dry-run")
    assert ran.out.splitlines()[-1] == "A backfill would end with 1 created. Nothing was written."
    assert world.store.events.depth() == 0


def test_a_long_file_takes_little_memory(make_world, tmp_path):
    file = tmp_path / "long.csv"
    file.write_text("id,note\n" + "".join(f"{number},{'x' * 2000}\n" for number in range(3000)))
    job = Backfiller(make_world(files={"plain.yaml": PLAIN % "form"}).stack, "plain", file, time=None, event_type=None)

    def check():
        with job.checked() as (count, _):
            assert count == 3000

    check()  # What is loaded on first use is no part of it.
    assert_peak_below(file.stat().st_size / 4, lambda: peak_of(check))


CONTACTS = "objectId,properties.email,properties.company\n61,a@example.com,\n62,b@example.com,Acme\n"


def contacts(make_world, events, *, token=False):
    fields = {"Email": "properties.email", "Company": "properties.company"}
    source = f"connection: hubspot, events: [{events}], deleteOn: [contact.deletion]"
    return with_token(make_world(files=CONNECTIONS | mapped("contacts", source, fields)), token)


def test_hubspot_records_get_the_keys_of_their_webhooks_and_merge_like_them(make_world, run):
    world = contacts(make_world, "contact.*")
    run(world, "backfill", "contacts", CONTACTS)
    world.settle()
    world.deliver("hubspot", merge(1, 61, 62))
    assert world.rows("contacts") == [{"Id": "0-1:61", "Email": "a@example.com", "Company": "Acme"}]


@pytest.mark.parametrize("events", ["'*'", "contact.creation, deal.creation", "object.*"])
def test_or_their_kind_has_to_be_given(make_world, run, events):
    assert "give --event" in run(contacts(make_world, events), "backfill", "contacts", CONTACTS).err


@pytest.mark.parametrize("export", ["id,name\ncus_1,Jo\n", "id,Name,Created (UTC)\ncus_1,Jo,2025-06-15 15:06\n"])
def test_a_column_that_an_export_lacks_deletes_clears_and_computes_nothing(make_world, run, export):
    gold = "{field: metadata.tier, op: equals, value: gold}"
    fields = {
        "Name": "name",
        "Tier": "metadata.tier",
        "Segment": f"{{cases: [{{when: [{gold}], value: Gold}}, {{value: Standard}}]}}",
        "Late": "{cases: [{when: [{field: delinquent, op: equals, value: true}], value: Late}]}",
    }
    more = f"filters: [{gold}]\nonFiltered: delete"
    world = make_world(
        files=CONNECTIONS | mapped("people", "connection: stripe, events: [customer.updated]", fields, more)
    )
    customer = {"id": "cus_1", "object": "customer", "name": "Kim", "delinquent": True, "metadata": {"tier": "gold"}}
    world.deliver("stripe", stripe_event("customer.updated", customer))
    run(world, "backfill", "people", export, "--as-of", "now")
    world.settle()
    assert world.rows("people") == [{"Id": "cus_1", "Name": "Jo", "Tier": "gold", "Segment": "Gold", "Late": "Late"}]
