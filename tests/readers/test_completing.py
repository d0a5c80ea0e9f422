import pytest

from hookmap_tools.local.source_apis import shopify, stripe
from hookmap_tools.operations.dry_run.context import DryRun
from hookmap_tools.operations.dry_run.replay import predict_replay
from tests.support.reading import SHOP, Happened, connections, files, happening, invoice, mapping, product
from tests.support.world import codes

INVOICES = "connection: stripe, events: [invoice.updated], deleteOn: [invoice.deleted]"
LINES = mapping(f"{INVOICES}, record: '$.data.object.lines.data[*]'", "{text: description}")
JOINED = mapping(INVOICES, "{ids: {from: 'lines.data[*].id', steps: [{join: ' '}]}}")
CHARGES = "connection: stripe, events: [charge.succeeded]"
VARIANTS = mapping(
    "connection: shopify, events: [products/update], deleteOn: [products/delete], record: '$.variants[*]'",
    "{price: price}",
)
TRANSACTION = {"id": "txn_1", "object": "balance_transaction", "fee": 172, "currency": "jpy"}
FEE = {"amount": 172, "currency": "JPY"}
CHARGE = {"id": "ch_1", "object": "charge", "currency": "usd", "balance_transaction": "txn_1"}


def cut_invoice(world, lines, key="in_1", **more):
    whole = invoice(key, lines, **more)
    event = happening(world, "invoice.updated", whole)
    return Happened(world, "stripe", event, sent=event | {"data": {"object": stripe.as_sent(whole)}})


def cut_product(world, variants, **headers):
    whole = product(world, variants=variants)
    return Happened(world, "shopify", whole, "products/update", sent=shopify.as_sent(whole), headers=headers)


def failures(world):
    return [codes(run) for run in world.runs(status="failed")]


def test_a_cut_list_is_fetched_once_for_all_its_mappings_and_then_counts_as_whole(make_world):
    world = make_world(files=files(lines=LINES, joined=JOINED))
    api = world.let_read("stripe")
    cut_invoice(world, 14).deliver()
    assert (len(world.rows("lines")), len(world.rows("joined")[0]["ids"].split()), len(api.calls)) == (14, 14, 1)
    world.clock.sleep(5)
    cut_invoice(world, 12).deliver()
    assert sorted(world.rows_by_id("lines")) == sorted(f"il_in_1_{n}" for n in range(12))


def test_nothing_is_fetched_that_no_mapping_reads(make_world):
    world = make_world(files=files(totals=mapping(INVOICES, "{status: status, customer: customer}")))
    api = world.let_read("stripe")
    cut_invoice(world, 14, customer="cus_1").deliver()
    assert (world.rows("totals"), list(api.calls)) == ([{"status": "open", "customer": "cus_1"}], [])


def test_a_path_reads_through_an_id_which_still_reads_as_itself(make_world):
    fields = "{fee: balance_transaction.fee, id: balance_transaction}"
    world = make_world(files=files(fees=mapping(CHARGES, fields)))
    world.let_read("stripe").put(TRANSACTION)
    world.deliver("stripe", happening(world, "charge.succeeded", CHARGE))
    assert world.rows("fees") == [{"fee": FEE, "id": "txn_1"}]


def test_a_filter_reads_through_two_ids_and_a_batch_fetches_each_once(make_world):
    more = "filters: [{field: invoice.customer.name, op: equals, value: Kim}]"
    world = make_world(files=files(kims=mapping(CHARGES, "{currency: currency}", more)))
    api = world.let_read("stripe")
    api.put(invoice(customer="cus_1"))
    api.put({"id": "cus_1", "object": "customer", "name": "Kim"})
    for number in range(5):
        world.post("stripe", happening(world, "charge.succeeded", CHARGE | {"id": f"ch_{number}", "invoice": "in_1"}))
    world.settle()
    assert (len(world.rows("kims")), len(api.calls)) == (5, 2)


def test_a_second_path_still_serves_where_the_key_may_not_read_the_first(make_world):
    world = make_world(
        files=files(fees=mapping(CHARGES, "{id: {from: [balance_transaction.id, balance_transaction]}}"))
    )
    world.let_read("stripe").withheld = {"balance_transactions"}
    world.deliver("stripe", happening(world, "charge.succeeded", CHARGE))
    assert world.rows("fees") == [{"id": "txn_1"}]


def test_a_list_that_no_event_holds_is_fetched(make_world):
    source = "connection: stripe, events: [checkout.session.completed]"
    world = make_world(files=files(carts=mapping(source, "{first: 'line_items.data[0].description'}")))
    items = {"object": "list", "data": [{"id": "li_1", "description": "Apron"}], "has_more": False}
    session = {"id": "cs_1", "object": "checkout.session"}
    world.let_read("stripe").put(session | {"line_items": items})
    world.deliver("stripe", happening(world, "checkout.session.completed", session))
    assert world.rows("carts") == [{"first": "Apron"}]


def thin(url):
    named = {"id": "ch_1", "type": "charge", "url": url}
    return {"id": "evt_1", "object": "v2.core.event", "type": "v1.charge.succeeded", "related_object": named}


THIN = mapping("connection: stripe, events: [v1.charge.succeeded], record: $.data.object", "{amount: amount}")


def test_a_thin_event_gets_its_object_where_a_snapshot_event_has_it(make_world):
    world = make_world(files=files(thin=THIN))
    api = world.let_read("stripe")
    api.put(CHARGE | {"amount": 4950})
    world.deliver("stripe", thin("/v1/charges/ch_1") | {"context": "acct_9"})
    assert {key: str(row["amount"]["amount"]) for key, row in world.rows_by_id("thin").items()} == {"ch_1": "49.50"}
    assert api.calls[0].headers["Stripe-Context"] == "acct_9"


@pytest.mark.parametrize("url", ["https://other.example/v1/x", "//other.example/v1/x", "@other.example/", "/v1/../x"])
def test_an_address_in_a_payload_is_not_followed_off_stripes_api(make_world, url):
    world = make_world(files=files(thin=THIN))
    api = world.let_read("stripe")
    world.deliver("stripe", thin(url))
    assert (failures(world), list(api.calls), list(world.apps["http"].calls)) == ([["missing_record"]], [], [])


@pytest.mark.parametrize("code", ["missing_token", "bad_token", "source_no_permission", "source_object_missing"])
def test_what_cannot_be_read_fails_by_name_and_replays_once_it_is_mended(make_world, code):
    world = make_world(files=files(lines=LINES))
    api = world.source_apis["stripe"] if code == "missing_token" else world.let_read("stripe")
    happened = cut_invoice(world, 14)
    api.token, api.withheld = "other" if code == "bad_token" else None, {"invoices"} if "permission" in code else set()
    if code == "source_object_missing":
        api.put(invoice(), deleted=True)
    happened.deliver()
    assert (failures(world), len(world.rows("lines"))) == ([[code, "cut_list"]], 10)

    world.let_read("stripe", "other").withheld = set()
    api.put(invoice(lines=14))
    world.replay()
    assert (failures(world), len(world.rows("lines"))) == ([], 14)
    world.deliver("stripe", happening(world, "invoice.deleted", {"id": "in_1", "object": "invoice"}))
    assert world.rows("lines") == []


@pytest.mark.parametrize("status", [429, 503, None])
def test_records_wait_for_a_source_that_is_down_and_others_do_not(make_world, status):
    world = make_world(files=files(joined=JOINED))
    world.let_read("stripe").fail(status, times=3)
    cut_invoice(world, 14).post()
    cut_invoice(world, 1, "in_2").post()
    world.work()
    assert list(world.rows_by_id("joined")) == ["in_2"]
    world.settle()
    assert (len(world.rows_by_id("joined")["in_1"]["ids"].split()), world.statuses()) == (14, ["delivered"] * 2)


def test_a_replay_and_a_dry_run_see_what_was_fetched_at_first(make_world):
    world = make_world(files=files(fees=mapping(CHARGES, "{fee: balance_transaction.fee}")))
    api = world.let_read("stripe")
    api.put(TRANSACTION)
    world.apps["http"].objection = lambda body: "not now"
    world.deliver("stripe", happening(world, "charge.succeeded", CHARGE))
    world.apps["http"].objection = lambda body: None
    api.put(TRANSACTION | {"fee": 999})

    dry_run, (run,) = DryRun(world.stack), world.runs()
    (routed,) = dry_run.recent_events([run.mapping_id], 1)
    assert dry_run.records_of(routed, dry_run.mappings["fees"])[0].fields["fee"].amount == 172
    assert [prediction.after for prediction in predict_replay(dry_run, run)] == ["delivered"]
    world.replay()
    assert (world.rows("fees"), len(api.calls)) == ([{"fee": FEE}], 1)


def test_shopifys_variants_are_paged_with_a_token_that_renews_itself(make_world):
    fields = "{count: {from: 'variants[*].id', steps: [count]}, last: 'variants[-1].price'}"
    counts = mapping("connection: shopify, events: [products/update]", fields)
    world = make_world(files=connections(shopify="clientId: app") | files(counts=counts))
    api = world.let_read("shopify", f"secret-{id(world)}")
    for variants, meanwhile in ((300, api.revoke_tokens), (101, lambda: world.clock.sleep(90_000)), (102, list)):
        cut_product(world, variants).deliver()
        assert world.rows("counts") == [{"count": variants, "last": "5.00"}]
        meanwhile()
    assert [call.url.endswith("access_token") for call in api.calls].count(True) == 3


def test_a_throttled_graphql_query_waits_for_its_points(make_world):
    world = make_world(files=connections() | files(variants=VARIANTS))
    world.let_read("shopify").points = 0
    cut_product(world, 103).deliver()
    assert (len(world.rows("variants")), failures(world)) == (103, [])


@pytest.mark.parametrize(
    ("settings", "code"), [({}, "missing_source_setting"), (connections(), "source_object_missing")]
)
def test_shopifys_token_goes_only_to_the_shop_that_the_connection_names(make_world, settings, code):
    joined = mapping("connection: shopify, events: [products/update]", "{ids: 'variants[*].id'}")
    world = make_world(
        files={"connections.yaml": connections()["connections.yaml"].replace(f", shop: {SHOP}", "")}
        | settings
        | files(joined=joined)
    )
    api = world.let_read("shopify")
    cut_product(world, 101, **{"x-shopify-shop-domain": "other.myshopify.com"}).deliver()
    assert (failures(world), list(api.calls)) == ([[code, "cut_list"]], [])


def contact(world, action, key=1, name=None, value=None):
    event = {"subscriptionType": f"contact.{action}", "eventId": 1, "portalId": 9, "objectId": key}
    change = {"propertyName": name, "propertyValue": value} if name else {}
    return Happened(world, "hubspot", [event | change | {"occurredAt": int(world.clock.now() * 1000)}])


def contacts(*actions, more=""):
    source = f"connection: hubspot, events: [{', '.join(f'contact.{one}' for one in actions)}], key: objectId"
    return files(contacts=mapping(source, "{email: properties.email, born: properties.born, x: properties.typo}", more))


def test_hubspots_thin_events_are_completed_in_one_batch_with_dates_as_webhooks_have_them(make_world):
    world = make_world(files=contacts("creation"))
    api = world.source_apis["hubspot"]
    api.property_types["born"] = "date"
    for key in range(1, 21):
        contact(world, "propertyChange", key, "email", f"{key}@example.com")
        contact(world, "propertyChange", key, "born", "86400000")
        contact(world, "creation", key).post()
    world.settle()
    assert world.rows_by_id("contacts")["20"] == {"email": "20@example.com", "born": "86400000"}
    assert (len(world.rows("contacts")), len(api.calls)) == (20, 2)  # The records, and the properties' types.


def test_a_hubspot_change_keeps_its_own_value_and_needs_no_scope(make_world):
    world = make_world(files=contacts("propertyChange"))
    contact(world, "propertyChange", 1, "born", "spring")
    first = contact(world, "propertyChange", 1, "email", "first@example.com")
    world.clock.sleep(1)
    contact(world, "propertyChange", 1, "email", "second@example.com")
    first.deliver()
    assert world.rows("contacts") == [{"email": "first@example.com", "born": "spring"}]
    world.source_apis["hubspot"].withheld = {"0-1"}
    contact(world, "propertyChange", 1, "email", "third@example.com").deliver()
    assert world.rows("contacts")[0]["email"] == "third@example.com"
    assert "source_no_permission" in codes(world.runs()[-1])


def test_a_hubspot_creation_whose_record_is_gone_fails_by_name(make_world):
    world = make_world(files=contacts("creation"))
    created = contact(world, "creation")
    contact(world, "deletion")
    created.deliver()
    assert [found[0] for found in failures(world)] == ["source_object_missing"]


def test_a_mapping_that_can_do_with_a_cut_list_needs_no_token_and_gets_no_warning(make_world):
    first = mapping("connection: shopify, events: [products/update]", "{price: 'variants[0].price'}")
    world = make_world(files=files(first=first))
    cut_product(world, 101).deliver()
    assert (world.rows("first"), [codes(run) for run in world.runs()]) == ([{"price": "5.00"}], [[]])


def test_a_thin_event_whose_object_is_gone_does_not_blame_the_record_path(make_world):
    world = make_world(files=files(thin=THIN))
    world.let_read("stripe")
    world.deliver("stripe", thin("/v1/charges/ch_1"))
    assert failures(world) == [["source_object_missing"]]
