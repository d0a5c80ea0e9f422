import pytest

from hookmap_tools.operations.verify.job import verified
from tests.support.reading import SHOP, Happened, connections, happening, invoice, iso, product
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import ROOT, body, charge

AIRTABLE = "connection: airtable, base: appExample0000001, table: Things, key: Key"
LINES = "$.data.object.lines.data[*]"
PAYMENTS = """
    source: {connection: stripe, events: [charge.succeeded, charge.refunded]}
    destination: {%s, key: stripe_id}
    fields:
      amount: {from: amount, type: number}
      description: {from: description, type: text}
      charged: {from: created, type: datetime}
      day: {from: created, type: date}
      disputed: {from: disputed, type: boolean}
"""
OWN_PAYMENTS = {
    "postgres": PAYMENTS % "connection: db, table: payments",
    "sheets": PAYMENTS % "connection: sheets, spreadsheet: 1ExampleSpreadsheet0000000000000000000000001, tab: Paid",
}


def happen(world, event_type, record, *, sent=True):
    event = happening(world, event_type, record)
    world.let_read("stripe").learn(event)
    if sent:
        world.deliver("stripe", event)
    world.clock.sleep(2)


def paid(key, **changes):
    return charge(key, **changes)["data"]["object"]


def customer(key, **changes):
    return body("stripe-customer-created")["data"]["object"] | {"id": key, **changes}


def row_id(world, mapping, key):
    (found,) = (one for one, row in world.rows_by_id(mapping).items() if row.get(world.target(mapping)["key"]) == key)
    return found


def damage(world, mapping, key, cells):
    world.by_hand(mapping, row_id(world, mapping, key), cells)


def found(cli, world, mapping, *options):
    ran = cli(world, "verify", mapping, "--json", *options)
    assert ran.code == (1 if ran.lines else 0), ran.err
    world.settle()
    world.clock.sleep(2)
    return {
        line["key"]: (line["status"], *(field["name"] for field in line["fields"] if line["status"] == "differs"))
        for line in ran.lines
    }


def by_key(world, mapping):
    return {row.get(world.target(mapping)["key"]): row for row in world.rows(mapping)}


def things(make_world, fields, source="events: [customer.created, customer.updated]", destination="", more=""):
    text = (
        f"source: {{connection: stripe, {source}}}\ndestination: {{{AIRTABLE}{destination}}}\nfields: {fields}\n{more}"
    )
    return make_world(files={"things.yaml": text})


@pytest.mark.parametrize(
    ("mapping", "amount", "text"),
    [
        ("payments", "Amount", "Description"),
        ("payments-notion", "Amount", "Name"),
        ("payments-hubspot", "amount", "dealname"),
        ("postgres", "amount", "description"),
        ("sheets", "amount", "description"),
    ],
)
def test_rows_damaged_by_hand_are_found_and_mended(make_world, cli, mapping, amount, text):
    world = (
        make_world(files={f"{mapping}.yaml": OWN_PAYMENTS[mapping]}) if mapping in OWN_PAYMENTS else make_world(mapping)
    )
    for number in range(5):
        happen(world, "charge.succeeded", paid(f"ch_{number}", amount=1000 + number, created=1_750_000_007))
    assert found(cli, world, mapping) == {}
    right = {key: (row[amount], row[text]) for key, row in by_key(world, mapping).items()}

    for _ in range(2):  # The second time, the ledger holds these very objects as written.
        damage(world, mapping, "ch_1", {amount: 7})
        damage(world, mapping, "ch_2", {text: "typed over", amount: None})
        damage(world, mapping, "ch_3", None)
        world.clock.sleep(600)
        expected = {"ch_1": ("differs", amount), "ch_2": ("differs", amount, text), "ch_3": ("missing",)}
        damaged = by_key(world, mapping)
        assert {key: set(one) for key, one in found(cli, world, mapping).items()} == {
            key: set(one) for key, one in expected.items()
        }
        assert by_key(world, mapping) == damaged
        found(cli, world, mapping, "--fix")
        assert {key: (row[amount], row[text]) for key, row in by_key(world, mapping).items()} == right
        assert found(cli, world, mapping) == {}


def test_the_report_gives_both_values_and_the_way_to_mend_them(make_world, cli):
    world = make_world("payments")
    happen(world, "charge.succeeded", paid("ch_1"))
    damage(world, "payments", "ch_1", {"Amount": 94})
    (line,) = cli(world, "verify", "payments", "--json").lines
    assert line["fields"] == [{"name": "Amount", "source": 49, "destination": 94}]
    assert cli(world, "verify", "payments").out.splitlines() == [
        "differs   ch_1",
        "  Amount  is 94, should be 49.00",
        "Records in the source: 1. Rows: 1. Found: 1 differs.",
        "To send corrections for 1: hookmap verify payments --fix",
    ]


def test_an_orphan_is_confirmed_by_reading_and_deleted_as_delete_on_says(make_world, cli):
    world = make_world("customers")
    for key in ("cus_kept", "cus_gone", "cus_renamed"):
        happen(world, "customer.created", customer(key))
    happen(world, "customer.deleted", customer("cus_gone"), sent=False)
    damage(world, "customers", "cus_renamed", {"Stripe ID": "cus_typo"})
    world.by_hand("customers", None, {"Name": "No key"})
    world.by_hand("customers", None, {"Name": "Not an id", "Stripe ID": "walk-in"})
    world.by_hand("customers", None, {"Name": "Another account's", "Stripe ID": "cus_other"})
    assert found(cli, world, "customers", "--since", "2020-01-01") == {"cus_renamed": ("differs", "Stripe ID")}
    assert found(cli, world, "customers", "--fix") == {
        "cus_renamed": ("differs", "Stripe ID"),
        "cus_gone": ("orphaned",),
        "cus_other": ("orphaned",),
    }
    assert set(by_key(world, "customers")) == {"cus_kept", "cus_renamed", None, "walk-in", "cus_other"}


def test_without_delete_on_an_orphan_is_listed_and_kept(make_world, cli):
    world = things(make_world, "{Name: name}")
    happen(world, "customer.created", customer("cus_1"))
    happen(world, "customer.deleted", customer("cus_1"), sent=False)
    assert found(cli, world, "things", "--fix") == {"cus_1": ("orphaned",)}
    assert list(by_key(world, "things")) == ["cus_1"]


def test_an_object_that_is_there_but_not_listed_is_no_orphan(make_world, cli):
    world = make_world("payments-hubspot")
    happen(world, "charge.succeeded", paid("ch_1"))
    happen(world, "charge.failed", paid("ch_1", status="failed"), sent=False)
    ran = cli(world, "verify", "payments-hubspot")
    assert (ran.code, ran.out.splitlines()[-1]) == (0, "Rows that the source neither lists nor says it has deleted: 1.")


def with_source(make_world, source, fields):
    text = f"source: {{{source}}}\ndestination: {{{AIRTABLE}}}\nfields: {fields}"
    world = make_world(files=connections() | {"things.yaml": text})
    return world, world.let_read(world.project.mappings["things"].data["source"]["connection"])


def test_an_order_that_shopify_may_only_be_hiding_is_no_orphan(make_world, cli):
    world, api = with_source(
        make_world, "connection: shopify, events: [orders/create], deleteOn: [orders/delete]", "{Name: name}"
    )
    for key, days in ((1, 0), (2, 0), (3, 90)):
        order = {"id": key, "name": "#1", "created_at": iso(world.clock.now() - days * 86_400)}
        Happened(world, "shopify", order, "orders/create").deliver()
    Happened(world, "shopify", {"id": 2}, "orders/delete")
    world.clock.sleep(2)
    api.reads_all_orders = False
    assert found(cli, world, "things", "--fix") == {}
    api.reads_all_orders = True
    assert found(cli, world, "things", "--fix") == {"2": ("orphaned",)}
    assert list(by_key(world, "things")) == ["1", "3"]


def test_the_variants_of_a_deleted_product_are_orphans(make_world, cli):
    source = "connection: shopify, events: [products/update], deleteOn: [products/delete], record: '$.variants[*]'"
    world, _ = with_source(make_world, source, "{Price: price}")
    for key in (1, 2):
        Happened(world, "shopify", product(world, key, 2), "products/update").deliver()
    Happened(world, "shopify", {"id": 2}, "products/delete")
    world.clock.sleep(2)
    assert found(cli, world, "things", "--fix") == {"2000": ("orphaned",), "2001": ("orphaned",)}
    assert list(by_key(world, "things")) == ["1000", "1001"]


def test_a_record_that_hubspot_has_deleted_is_an_orphan_and_one_that_its_search_lags_on_is_not(make_world, cli):
    source = "connection: hubspot, events: [deal.propertyChange], deleteOn: [deal.deletion]"
    world, api = with_source(make_world, source, "{Name: properties.dealname}")
    api.search_lag = 3000

    def event(key, action, **more):
        now = int(world.clock.now() * 1000)
        return [{"eventId": key, "subscriptionType": f"deal.{action}", "objectId": key, "occurredAt": now, **more}]

    for key in (1, 2, 3):
        world.clock.sleep(4000)
        Happened(world, "hubspot", event(key, "propertyChange", propertyName="dealname", propertyValue="A")).deliver()
    Happened(world, "hubspot", event(2, "deletion"))
    world.clock.sleep(2)
    kept, gone, lagging = by_key(world, "things")
    assert found(cli, world, "things", "--fix") == {gone: ("orphaned",)}
    assert list(by_key(world, "things")) == [kept, lagging]


@pytest.mark.parametrize(
    ("name", "connection", "sample", "event_type"),
    [
        ("variants", "shopify", "shopify-products-update", "products/update"),
        ("issues", "github", "github-issues-opened", "issues"),
        ("leads", "typeform", "typeform-form-response", None),
        ("responses", "typeform", "typeform-form-response", None),
    ],
)
def test_an_example_agrees_with_its_source_until_a_row_is_deleted(
    make_world, cli, name, connection, sample, event_type
):
    text = (ROOT / "mappings/connections.yaml").read_text()
    world = make_world(
        name, files={"connections.yaml": text.replace("type: shopify}", f"type: shopify, shop: {SHOP}}}")}
    )
    world.let_read(connection)
    Happened(world, connection, body(sample), event_type).deliver()
    world.clock.sleep(2)
    assert found(cli, world, name) == {}
    world.by_hand(name, next(iter(world.rows_by_id(name))), None)
    assert list(found(cli, world, name, "--fix").values()) == [("missing",)]
    assert found(cli, world, name) == {}


def test_a_token_of_another_account_deletes_nothing(make_world, cli):
    world = make_world("customers")
    world.deliver("stripe", *(happening(world, "customer.created", customer(f"cus_{n}")) for n in range(10)))
    happen(world, "customer.created", customer("cus_stranger"), sent=False)
    ran = cli(world, "verify", "customers", "--fix")
    assert "sees none of the objects" in ran.err
    assert (ran.code, world.store.events.depth()) == (2, 0)


def test_a_test_key_never_deletes_a_live_row(make_world, cli):
    world = make_world("customers")
    world.deliver("stripe", happening(world, "customer.created", customer("cus_1", livemode=True)))
    world.let_read("stripe", "rk_test_1")
    world.clock.sleep(2)
    assert found(cli, world, "customers", "--fix") == {}
    assert list(by_key(world, "customers")) == ["cus_1"]


def test_write_rules_say_which_cells_are_peoples_own(make_world, cli):
    fields = """{Name: name, Once: {from: name, write: onCreate}, Empty: {from: name, write: ifEmpty},
      Kept: {from: nothing, onNull: keep}, Type: $event.type}"""
    world = things(make_world, fields)
    for key in ("cus_1", "cus_2"):
        happen(world, "customer.created", customer(key, name="Kim", nothing=None))
    typed = {"Once": "typed", "Empty": "typed", "Kept": "typed"}
    damage(world, "things", "cus_1", typed | {"Name": "typed"})
    damage(world, "things", "cus_2", {"Once": None, "Empty": None})
    assert found(cli, world, "things", "--fix") == {"cus_1": ("differs", "Name"), "cus_2": ("differs", "Empty")}
    same = {"Name": "Kim", "Type": "customer.created"}
    assert world.rows("things") == [{"Key": "cus_1", **same, **typed}, {"Key": "cus_2", **same, "Empty": "Kim"}]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("create", {"cus_2": ("missing",)}), ("update", {"cus_1": ("differs", "Name")})],
)
def test_mode_rules_out_what_it_would_not_write(make_world, cli, mode, expected):
    world = things(make_world, "{Name: name}", destination=f", mode: {mode}")
    world.by_hand("things", None, {"Key": "cus_1", "Name": "typed"})
    for key in ("cus_1", "cus_2"):
        happen(world, "customer.created", customer(key), sent=False)
    assert found(cli, world, "things", "--fix") == expected
    assert found(cli, world, "things") == {}


@pytest.mark.parametrize(
    ("on_filtered", "expected"),
    [("keep", {}), ("update", {"cus_1": ("differs", "Name")}), ("delete", {"cus_1": ("orphaned",)})],
)
def test_a_filtered_record_is_not_missing_and_its_row_follows_on_filtered(make_world, cli, on_filtered, expected):
    world = things(
        make_world,
        "{Name: name}",
        more=f"filters: [{{field: name, op: equals, value: Kim}}]\nonFiltered: {on_filtered}",
    )
    happen(world, "customer.created", customer("cus_1", name="Kim"))
    for key in ("cus_1", "cus_2"):
        happen(world, "customer.updated", customer(key, name="Lee"), sent=False)
    assert found(cli, world, "things", "--fix") == expected
    assert found(cli, world, "things") == {}


@pytest.mark.parametrize(("setting", "rows_left"), [("deleteOn: [invoice.deleted]", 12), ("onRemoved: keep", 15)])
def test_child_rows_follow_a_cut_list_and_a_deleted_parent(make_world, cli, setting, rows_left):
    world = things(make_world, "{Name: description}", f"events: [invoice.created], record: '{LINES}', {setting}")
    happen(world, "invoice.created", invoice("in_1", 13))
    happen(world, "invoice.created", invoice("in_2", 2))
    happen(world, "invoice.updated", invoice("in_1", 12), sent=False)
    happen(world, "invoice.deleted", invoice("in_2", 2), sent=False)
    damage(world, "things", "il_in_1_11", {"Name": "typed"})
    left = ["il_in_2_0", "il_in_2_1", *(["il_in_1_12"] if rows_left == 12 else [])]
    assert found(cli, world, "things", "--fix") == {"il_in_1_11": ("differs", "Name")} | dict.fromkeys(
        left, ("orphaned",)
    )
    assert (len(world.rows("things")), by_key(world, "things")["il_in_1_11"]["Name"]) == (rows_left, "line 11")


def test_a_link_is_compared_and_a_record_that_cannot_be_mapped_says_why(make_world, cli):
    world = make_world("customers", "invoices")
    billed = body("stripe-invoice-paid")["data"]["object"]
    happen(world, "customer.created", customer(billed["customer"]))
    happen(world, "invoice.paid", billed)
    right = world.rows("invoices")
    damage(world, "invoices", billed["id"], {"Customer": []})
    happen(world, "invoice.paid", billed | {"id": "in_bad", "total": None}, sent=False)
    lines = {line["key"]: line for line in cli(world, "verify", "invoices", "--json", "--fix").lines}
    assert [field["name"] for field in lines[billed["id"]]["fields"]] == ["Customer"]
    assert (lines["in_bad"]["status"], lines["in_bad"]["problems"][0]["field"]) == ("missing", "Total")
    world.settle()
    assert (world.rows("invoices"), world.statuses(mapping="invoices", key="in_bad")) == (right, ["failed"])


def test_two_rows_with_one_key_are_named_and_left(make_world, cli):
    world = things(make_world, "{Name: name}")
    happen(world, "customer.created", customer("cus_1"))
    world.by_hand("things", None, world.rows("things")[0])
    (line,) = cli(world, "verify", "things", "--json").lines
    assert line["status"] == "differs"
    assert line["problems"][0]["code"] == "duplicate_rows"
    assert line["fixable"] is False


def test_a_row_that_several_objects_share_may_agree_with_any_and_is_never_guessed(make_world, cli):
    world = things(make_world, "{Amount: {from: amount, type: number}}", "events: [charge.succeeded], key: customer")
    happen(world, "charge.succeeded", paid("ch_1", amount=100, customer="cus_1"))
    happen(world, "charge.succeeded", paid("ch_2", amount=200, customer="cus_1"))
    assert found(cli, world, "things") == {}
    damage(world, "things", "cus_1", {"Amount": 9})
    (line,) = cli(world, "verify", "things", "--json").lines
    assert line["problems"][0]["code"] == "shared_key"
    assert line["fixable"] is False


def test_a_webhook_that_lands_while_the_job_runs_is_no_difference(make_world):
    world = things(make_world, "{Name: name}")
    happen(world, "customer.created", customer("cus_1", name="Kim"))

    def meanwhile(stage, count):
        if stage == "Reading rows":
            happen(world, "customer.updated", customer("cus_1", name="Lee"))

    with verified(world.stack, "things", progress=meanwhile) as report:
        assert list(report) == []


def test_an_interrupted_job_has_sent_nothing(make_world):
    world = things(make_world, "{Name: name}")
    happen(world, "customer.created", customer("cus_1"), sent=False)

    def interrupt(stage, count):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), verified(world.stack, "things", progress=interrupt):
        pass
    assert world.store.events.depth() == 0


def test_a_large_table_is_read_in_pages(make_world, cli):
    world = things(make_world, "{Name: name}")
    api = world.let_read("stripe")
    for number in range(1000):
        api.put({"id": f"cus_{number}", "object": "customer", "name": "Kim", "created": number})
        world.by_hand("things", None, {"Key": f"cus_{number}", "Name": "Kim" if number % 100 else "typed"})
    assert found(cli, world, "things") == {f"cus_{number}": ("differs", "Name") for number in range(0, 1000, 100)}
    assert (len(world.apps["airtable"].calls), len(api.calls)) == (11, 10)


def test_what_cannot_be_verified_says_so(make_world, cli):
    ran = cli(make_world("payments-slack"), "verify", "payments-slack")
    assert (ran.code, ran.err.splitlines()[0]) == (
        2,
        "error[cannot_read_back]: payments-slack writes to Slack, where what was written cannot be read back.",
    )
    world = things(make_world, "{Name: name}", "events: [customer.created], key: $event.id")
    happen(world, "customer.created", customer("cus_1"))
    assert "error[cannot_verify]" in cli(world, "verify", "things", "--fix").err


def test_a_live_record_is_not_expected_to_link_to_a_test_record(make_world, cli):
    world = make_world("customers", "invoices")
    world.edit("invoices", "{mapping: customers", "{onMissing: skip, mapping: customers")
    billed = body("stripe-invoice-paid")["data"]["object"] | {"livemode": True}
    happen(world, "customer.created", customer(billed["customer"], livemode=False))
    happen(world, "invoice.paid", billed)
    assert [row.get("Customer") for row in world.rows("invoices")] == [None]
    assert found(cli, world, "invoices") == {}


@pytest.mark.parametrize("way", [("verify", "customers", "--fix"), ("catch-up", "stripe", "--since", "2027-01-14")])
def test_rows_that_another_accounts_token_has_added_do_not_vouch_for_it(make_world, cli, way):
    world = make_world("customers")
    world.deliver("stripe", happening(world, "customer.created", customer("cus_ours")))
    happen(world, "customer.created", customer("cus_stranger"), sent=False)
    cli(world, *way)
    world.settle()
    world.clock.sleep(2)
    (line,) = cli(world, "verify", "customers", "--fix", "--json").lines
    world.settle()
    assert line["problems"][0]["code"] == "unproven_account"
    assert list(by_key(world, "customers")) == ["cus_ours", "cus_stranger"]


def test_a_correction_keeps_what_the_row_says_of_its_event(make_world, cli):
    world = things(make_world, "{Name: name, Type: $event.type, Event: $event.id}")
    happen(world, "customer.updated", customer("cus_1", name="Kim"))
    (right,) = world.rows("things")
    damage(world, "things", "cus_1", {"Name": "typed"})
    found(cli, world, "things", "--fix")
    assert world.rows("things") == [right]
    assert right["Type"] == "customer.updated"


def test_a_live_row_that_a_test_object_cannot_correct_is_counted(make_world, cli):
    world = things(make_world, "{Name: name}")
    world.deliver("stripe", happening(world, "customer.created", customer("cus_1", name="Lee", livemode=True)))
    happen(world, "customer.updated", customer("cus_1", name="Kim", livemode=False), sent=False)
    assert "in test mode and its row has live or imported data: 1." in cli(world, "verify", "things").out


def test_a_label_that_no_longer_holds_is_found_and_withdrawn(make_world, cli):
    fields = {"Late": "{cases: [{when: [{field: delinquent, op: equals, value: true}], value: Late}]}", "Name": "name"}
    world = make_world(files=CONNECTIONS | mapped("people", "connection: stripe, events: [customer.updated]", fields))
    happen(world, "customer.updated", customer("cus_1", delinquent=True))
    happen(world, "customer.updated", customer("cus_1", delinquent=False), sent=False)
    assert column(world, "people", "Late") == {"cus_1": "Late"}
    cli(world, "verify", "people", "--fix")
    world.settle()
    assert column(world, "people", "Late") == {"cus_1": None}


def test_an_id_of_the_mappings_own_is_not_looked_for_in_the_source(make_world, cli):
    source = "events: [customer.*], key: email, id: metadata.user, deleteOn: [customer.deleted]"
    world = things(make_world, "{Name: name}", source)
    happen(world, "customer.created", customer("cus_1", email="a@example.com", metadata={"user": "cus_9"}))
    happen(world, "customer.created", customer("cus_2", email="b@example.com", metadata={"user": "cus_8"}))
    happen(world, "customer.updated", customer("cus_1", email="c@example.com", metadata={}), sent=False)
    assert found(cli, world, "things") == {"c@example.com": ("missing",)}
