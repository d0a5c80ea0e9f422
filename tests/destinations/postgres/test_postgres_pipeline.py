"""From the commands that make a table and a mapping, through Deliver, to a real server."""

from decimal import Decimal

import pytest

from hookmap.model.secret import Secret
from hookmap.net.http import Network
from hookmap.project.load import load_project
from hookmap_tools.operations.authoring.create_table import create_table
from hookmap_tools.operations.automap.write_file import Start, automap
from hookmap_tools.operations.pull_schema import pull
from hookmap_tools.operations.verify.job import send_corrections, verified
from tests.destinations.rigs import TOKEN
from tests.destinations.rigs.postgres import Database
from tests.support.postgres import shared_server
from tests.support.shared import ROOT
from tests.support.world import body, codes, stripe_event

SAMPLE = ROOT / "events/bodies/stripe-refund-created.json"
PEOPLE = """
source: {connection: stripe, events: [customer.*], deleteOn: [customer.deleted]}
destination: {connection: db, table: people, key: stripe_id, matchOn: email}
fields: {email: email, name: {from: name, write: ifEmpty}, origin: {from: origin, write: onCreate}, phone: phone}
"""
BILLS = """
source: {connection: stripe, events: [invoice.*]}
destination: {connection: db, table: bills, key: stripe_id}
fields:
  total: {from: total, required: true}
  status: {from: status, options: [open, "it's paid"]}
  due: {from: due_date, type: date}
  made: created
  lines: lines.data[*].description
  metadata: metadata
  memo: memo
  person: {from: customer, steps: [{foreignKey: {mapping: people}}]}
"""


@pytest.fixture
def database():
    return Database()


@pytest.fixture
def start(make_world, database):
    def start(*examples, **files):
        connection = shared_server().connection | {"type": "postgres", "user": "hookmap"}
        files = {f"{name}.yaml": text for name, text in files.items()}
        world = make_world(*examples, files=files)
        world.push({"connections.yaml": f"stripe: {{type: stripe, timezone: UTC}}\ndb: {connection}"})
        world.transport = world.stack.transport = Network()
        world.store.secrets.put("db", Secret(token=TOKEN))
        return world

    return start


def make_table(world, database, name, *samples):
    database.sql(create_table(world.project, world.project.mappings[name], samples))


def refund(key, created=1_750_000_001, **changes):
    record = body("stripe-refund-created")["data"]["object"] | {"id": key, **changes}
    return stripe_event("refund.updated", record, created=created)


def test_the_examples_table_has_its_saved_schema_and_a_burst_is_one_transaction(start, database):
    world = start("refunds")
    make_table(world, database, "refunds")
    assert (
        pull(world.stack, world.directory, "refunds").schema
        == load_project(ROOT / "mappings").mappings["refunds"].schema
    )
    for number in range(30):
        world.post("stripe", refund(f"re_{number}", amount=7305, currency="kwd"))
    world.settle()
    held = database.sql(
        "SELECT count(*), count(DISTINCT xmin::text), min(amount), min(metadata->>'ticket') FROM refunds"
    )
    assert held == [(30, 1, Decimal("7.305"), "4711")]


def test_a_new_label_and_a_renamed_column_fail_by_name_until_they_are_mended(start, database):
    world = start("refunds")
    make_table(world, database, "refunds")
    world.deliver("stripe", refund("re_1"), refund("re_2", status="reversed"))
    database.sql("ALTER TYPE refunds_status ADD VALUE 'reversed'; ALTER TABLE refunds RENAME charge_id TO charge")
    world.deliver("stripe", refund("re_3"))
    assert [codes(run) for run in world.runs(status="failed")] == [["no_such_option"], ["no_such_field"]]
    pull(world.stack, world.directory, "refunds")
    world.edit("refunds", "charge_id:", "charge:")
    world.replay()
    held = database.sql("SELECT stripe_id, status::text, charge FROM refunds ORDER BY 1")
    assert held == [(f"re_{n}", "reversed" if n == 2 else "succeeded", "ch_Example0001") for n in (1, 2, 3)]


def rename_in(world, changes):
    text = world.project.mappings["refunds"].text
    connections = (world.directory / "connections.yaml").read_text()
    for old, new in changes.items():
        assert old in text + connections
        text, connections = text.replace(old, new), connections.replace(old, new)
    world.push({"refunds.yaml": text, "connections.yaml": connections})
    world.store.secrets.put("main", Secret(token=TOKEN))


REFUNDS = """
source: {connection: stripe, events: [refund.*], deleteOn: [refund.failed]}
destination: {connection: db, table: refunds, key: stripe_id}
fields: {sum: {from: amount, type: number}, why: reason}
"""
REFUNDS_TABLE = """
CREATE TABLE refunds (id serial PRIMARY KEY, dropped text, stripe_id text UNIQUE, sum numeric, why text);
ALTER TABLE refunds DROP dropped"""
RESTORE = """
ALTER TABLE refunds RENAME TO old; CREATE TABLE refunds (LIKE old INCLUDING ALL); INSERT INTO refunds TABLE old;
ALTER SEQUENCE refunds_id_seq OWNED BY refunds.id; DROP TABLE old"""
RENAMES = {
    "table": ("ALTER TABLE refunds RENAME TO returns", {"table: refunds": "table: returns"}),
    "key": ("ALTER TABLE refunds RENAME stripe_id TO ref", {"key: stripe_id": "key: ref"}),
    "column": ("ALTER TABLE refunds RENAME sum TO total", {"{sum:": "{total:"}),
    "connection": ("SELECT 1", {"connection: db": "connection: main", "\ndb:": "\nmain:"}),
    "all": (
        "ALTER TABLE refunds RENAME stripe_id TO ref; ALTER TABLE refunds RENAME sum TO total;"
        "ALTER TABLE refunds RENAME TO returns",
        {"table: refunds": "table: returns", "key: stripe_id": "key: ref", "{sum:": "{total:"},
    ),
    "restore": (
        "ALTER TABLE refunds RENAME TO old; CREATE TABLE refunds (why text, id serial PRIMARY KEY, sum numeric,"
        "stripe_id text UNIQUE); INSERT INTO refunds SELECT why, id, sum, stripe_id FROM old; DROP TABLE old",
        {"why: reason": "why: {from: reason}"},
    ),
    "restore and table": (f"{RESTORE}; ALTER TABLE refunds RENAME TO returns", {"table: refunds": "table: returns"}),
    "restore and columns": (
        f"{RESTORE}; ALTER TABLE refunds RENAME stripe_id TO ref; ALTER TABLE refunds RENAME sum TO total",
        {"key: stripe_id": "key: ref", "{sum:": "{total:"},
    ),
    "key's name reused": (
        "ALTER TABLE refunds RENAME stripe_id TO ref; ALTER TABLE refunds ADD stripe_id text",
        {"key: stripe_id": "key: ref"},
    ),
    "column's name reused": (
        "ALTER TABLE refunds RENAME sum TO total; ALTER TABLE refunds ADD sum numeric",
        {"{sum:": "{total:", "why: reason": "why: reason, sum: fee"},
    ),
    "swap": (
        "ALTER TABLE refunds RENAME sum TO x; ALTER TABLE refunds RENAME why TO sum;"
        "ALTER TABLE refunds RENAME x TO why",
        {"why: reason": "sum: remark", "{sum:": "{why:"},
    ),
    "column converted": (
        "ALTER TABLE refunds ADD x numeric(9, 2); UPDATE refunds SET x = sum; ALTER TABLE refunds DROP sum;"
        "ALTER TABLE refunds RENAME x TO sum",
        {"why: reason": "why: {from: reason}"},
    ),
    "column replaced": (
        "ALTER TABLE refunds RENAME sum TO old; ALTER TABLE refunds ADD sum numeric; UPDATE refunds SET sum = old",
        {"why: reason": "why: {from: reason}"},
    ),
}


@pytest.mark.parametrize("rename", RENAMES)
def test_the_order_of_events_outlasts_a_rename(start, database, rename):
    sql, changes = RENAMES[rename]
    world = start(refunds=REFUNDS)
    database.sql(REFUNDS_TABLE)
    gone = refund("re_2", created=1_750_000_009) | {"type": "refund.failed"}
    world.deliver("stripe", refund("re_1", created=1_750_000_009, amount=900), gone)
    database.sql(sql)
    rename_in(world, changes)
    table, column = world.target("refunds")["table"], next(iter(world.project.mappings["refunds"].model.fields))

    world.deliver("stripe", refund("re_1", amount=100), refund("re_2"))
    assert database.sql(f"SELECT {column} FROM {table}") == [(9,)]
    world.deliver("stripe", refund("re_1", created=1_750_000_020, amount=2000))
    world.deliver("stripe", refund("re_1", created=1_750_000_015, amount=1500))
    assert database.sql(f"SELECT {column} FROM {table}") == [(20,)]


def test_swapped_columns_keep_their_own_order(start, database):
    world = start(refunds=REFUNDS.replace("{sum: {from: amount, type: number}, why: reason}", "{a: a, b: b}"))
    database.sql("CREATE TABLE refunds (id serial PRIMARY KEY, stripe_id text UNIQUE, a text, b text)")
    world.deliver("stripe", refund("re_1", a="a1", b="b1"), refund("re_1", created=1_750_000_009, a="a9"))
    database.sql("; ".join(f"ALTER TABLE refunds RENAME {old} TO {new}" for old, new in ("ax", "ba", "xb")))
    world.edit("refunds", "{a: a, b: b}", "{b: a, a: b}")
    world.deliver("stripe", refund("re_1", created=1_750_000_005, a="a5", b="b5"))
    assert database.sql("SELECT b, a FROM refunds") == [("a9", "b5")]


def test_a_second_table_of_the_same_shape_starts_afresh(start, database):
    world = start(refunds=REFUNDS)
    database.sql(f"{REFUNDS_TABLE}; CREATE TABLE copy (LIKE refunds INCLUDING ALL)")
    world.deliver("stripe", refund("re_1", created=1_750_000_009, amount=900))
    world.edit("refunds", "table: refunds", "table: copy")
    world.deliver("stripe", refund("re_1", amount=100))
    assert database.sql("SELECT (SELECT sum FROM refunds), sum FROM copy") == [(9, 1)]


def test_a_new_table_and_column_under_old_names_start_afresh(start, database):
    world = start(refunds=REFUNDS)
    database.sql(REFUNDS_TABLE)
    world.deliver("stripe", refund("re_1", created=1_750_000_009, amount=900))
    database.sql("ALTER TABLE refunds RENAME sum TO total; ALTER TABLE refunds RENAME TO returns")
    renamed = REFUNDS.replace("table: refunds", "table: returns").replace("{sum:", "{total:")
    world.push({"refunds.yaml": renamed})
    world.deliver("stripe", refund("re_2", amount=200))
    database.sql(f"ALTER TABLE returns ADD sum numeric; {REFUNDS_TABLE}")
    world.push({"refunds.yaml": renamed.replace("why:", "sum: fee, why:"), "anew.yaml": REFUNDS})

    world.deliver("stripe", refund("re_1", amount=100, fee=5))
    assert database.sql("SELECT total, sum FROM returns WHERE stripe_id = 're_1'") == [(9, Decimal("0.05"))]
    assert database.sql("SELECT stripe_id, sum FROM refunds") == [("re_1", 1)]


def test_automap_fills_a_table_that_is_there(start, database):
    world = start("refunds")
    columns = "id serial PRIMARY KEY, stripe_id text UNIQUE, amount numeric, reason text, created_at timestamptz"
    database.sql(f"CREATE TABLE returns ({columns})")
    begin = Start("stripe", "db", {"table": "returns"}, None)
    automap(world.directory, "returns", [SAMPLE], lambda *_: world.stack, start=begin)
    world.push({"refunds.yaml": None})
    world.deliver("stripe", body("stripe-refund-created"))
    held = database.sql("SELECT id, stripe_id, amount, reason, extract(epoch FROM created_at) FROM returns")
    assert held == [(1, "re_Example0001", Decimal("12.50"), "requested_by_customer", 1_750_086_400)]


@pytest.mark.parametrize("own_id", ["uuid DEFAULT gen_random_uuid()", "bigserial"])
def test_automap_leaves_an_id_that_the_table_gives(start, database, own_id):
    world = start("refunds")
    world.push({"connections.yaml": (world.directory / "connections.yaml").read_text() + "\nshopify: {type: shopify}"})
    database.sql(f"CREATE TABLE sales (id {own_id} PRIMARY KEY, shopify_id bigint UNIQUE, name text)")
    sample, begin = ROOT / "events/bodies/shopify-orders-create.json", Start("shopify", "db", {"table": "sales"}, None)
    automap(world.directory, "sales", [sample], lambda *_: world.stack, start=begin, event_type="orders/create")
    written = load_project(world.directory).mappings["sales"].model
    assert (written.destination.key, list(written.fields)) == ("shopify_id", ["name"])


def test_the_printed_index_serves_a_search_by_email(start, database):
    make_table(start(people=PEOPLE), database, "people")
    indexes = database.sql("SELECT indexdef FROM pg_indexes WHERE tablename = 'people' AND indexdef LIKE '%%email%%'")
    assert sorted(one.partition("btree ")[2] for (one,) in indexes) == ["(email)", "(lower(email))"]


def test_printed_tables_take_links_rules_matches_and_deletes(start, database):
    world = start(people=PEOPLE, bills=BILLS)
    make_table(world, database, "people", ROOT / "events/bodies/stripe-customer-created.json")
    invoice = body("stripe-invoice-paid")["data"]["object"] | {"status": "it's paid", "metadata": {"a": 1}}
    (sample := world.directory.parent / "invoice.json").write_bytes(
        world.signed("stripe", event := stripe_event("invoice.paid", invoice | {"customer": "cus_1"})).body
    )
    make_table(world, database, "bills", sample)
    types = (
        "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'bills'::regclass AND attnum > 2"
    )
    assert [kind for (kind,) in database.sql(f"{types} ORDER BY attnum")] == [
        *("numeric", "bills_status", "date", "timestamp with time zone", "text[]", "jsonb", "text", "bigint")
    ]

    database.sql("INSERT INTO people (id, email, name) OVERRIDING SYSTEM VALUE VALUES (77, 'Ana@x.io', 'By hand')")
    customer = {"id": "cus_1", "object": "customer", "email": "ana@x.io", "name": "Ana", "origin": "ad", "phone": "1"}
    world.deliver("stripe", stripe_event("customer.created", customer), event)
    assert database.sql("SELECT * FROM people") == [(77, "cus_1", "ana@x.io", "By hand", None, "1")]
    assert database.sql("SELECT person, status::text, metadata FROM bills") == [(77, "it's paid", {"a": 1})]
    world.deliver("stripe", stripe_event("customer.deleted", customer, created=1_750_000_009))
    assert database.sql("SELECT count(*), (SELECT person FROM bills) FROM people") == [(0, None)]
    assert set(world.statuses()) == {"delivered"}


def test_verify_finds_and_mends_what_sql_has_damaged(start, database):
    world = start("refunds")
    make_table(world, database, "refunds")
    stripe, network = world.let_read("stripe"), world.transport
    world.transport = world.stack.transport = lambda request: (network if request.native else stripe)(request)
    for number in range(3):
        stripe.learn(refund(f"re_{number}"))
        world.deliver("stripe", refund(f"re_{number}"))
    world.clock.sleep(600)
    key = world.target("refunds")["key"]

    def fix():
        with verified(world.stack, "refunds") as report:
            send_corrections(world.stack, report)
            world.settle()
            return {one.key: [field.name for field in one.fields if one.status == "differs"] for one in report}

    assert fix() == {}
    database.sql(f"UPDATE refunds SET amount = amount + 0.01 WHERE {key} = 're_1'")
    database.sql(f"DELETE FROM refunds WHERE {key} = 're_2'")
    assert fix() == {"re_1": ["amount"], "re_2": []}
    assert fix() == {}
    database.sql("ALTER TABLE refunds RENAME amount TO total")
    with pytest.raises(Exception, match='column "amount" does not exist'):
        fix()


@pytest.mark.parametrize("invoices", [1, 2], ids=["alone", "in a batch"])
def test_a_link_never_takes_an_id_that_has_passed_to_another_record(start, database, invoices):
    bills = """
        source: {connection: stripe, events: [invoice.*]}
        destination: {connection: db, table: bills, key: stripe_id}
        fields: {person: {from: customer, steps: [{foreignKey: {mapping: people}}]}}
    """
    world = start(people=PEOPLE, bills=bills)
    make_table(world, database, "people", ROOT / "events/bodies/stripe-customer-created.json")
    database.sql("CREATE TABLE bills (stripe_id text PRIMARY KEY, person bigint REFERENCES people)")
    kim, sam = ({"id": f"cus_{name}", "object": "customer", "name": name} for name in ("kim", "sam"))
    world.deliver("stripe", stripe_event("customer.created", kim))
    database.sql("TRUNCATE people RESTART IDENTITY CASCADE")
    world.deliver("stripe", stripe_event("customer.created", sam))
    for number in range(invoices):
        invoice = {"id": f"in_{number}", "object": "invoice", "customer": "cus_kim"}
        world.post("stripe", stripe_event("invoice.paid", invoice))
    world.settle(within=0)
    world.deliver("stripe", stripe_event("customer.updated", kim, created=1_750_000_009))
    assert database.sql("SELECT name FROM bills JOIN people ON id = person") == [("kim",)] * invoices


@pytest.mark.parametrize(
    ("constraint", "emails", "linked"),
    [("", "c", "c"), ("REFERENCES people ON UPDATE CASCADE", "c", "c"), ("REFERENCES people", "abc", "c")],
)
def test_a_primary_key_follows_an_email_where_the_tables_allow(start, database, constraint, emails, linked):
    people = """
        source: {connection: stripe, events: [customer.*], key: email}
        destination: {connection: db, table: people, key: email}
        fields: {name: name}
    """
    bills = """
        source: {connection: stripe, events: [invoice.*]}
        destination: {connection: db, table: bills, key: id}
        fields: {person: {from: customer_email, steps: [{foreignKey: {mapping: people}}]}}
    """
    world = start(people=people, bills=bills)
    database.sql("CREATE TABLE people (email text PRIMARY KEY, name text)")
    database.sql(f"CREATE TABLE bills (id text PRIMARY KEY, person text {constraint})")
    first, *changes = (
        stripe_event("customer.updated", {"id": "cus_1", "name": "Kim", "email": email}, created=1_750_000_000 + second)
        for second, email in enumerate("abc")
    )
    world.deliver("stripe", first, stripe_event("invoice.paid", {"id": "in_1", "customer_email": "a"}), *changes)
    assert database.sql("SELECT email FROM people ORDER BY 1") == [(email,) for email in emails]
    assert database.sql("SELECT person FROM bills") == [(linked,)]
    assert [code for run in world.runs() for code in codes(run)] == ["key_changed"] * (len(emails) - 1)
