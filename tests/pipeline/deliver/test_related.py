"""Records that depend on others: variants of a product, invoices of a customer, responses of one person."""

import copy

import pytest

from hookmap_tools.local.sandbox.app import Fault
from tests.support.world import body, charge, codes

UPDATE, DELETE = "products/update", "products/delete"


def product(*stocks):
    whole = body("shopify-products-update")
    first = whole["variants"][0]
    return {
        **whole,
        "variants": [{**first, "id": number + 1, "inventory_quantity": stock} for number, stock in enumerate(stocks)],
    }


def stock(world):
    return {row["Variant ID"]: row["Stock"] for row in world.rows("variants")}


def test_one_charge_lands_in_four_places(make_world):
    names = "payments", "payments-notion", "payments-slack", "payments-hubspot"
    world = make_world(*names)
    world.deliver("stripe", charge())
    (airtable,), (notion,), (slack,), (hubspot,) = map(world.rows, names)
    assert (airtable["Amount"], notion["Amount"]) == (49, 49)
    assert "$49.00" in slack["text"]
    assert (str(hubspot["amount"]), hubspot["deal_currency_code"]) == ("49.00", "USD")


def test_variants_are_kept_in_step_when_one_sells_out_and_the_product_is_deleted(make_world):
    world = make_world("variants")
    world.deliver("shopify", product(5, 0, 7), event_type=UPDATE)
    assert stock(world) == {"1": 5, "3": 7}
    world.deliver("shopify", product(0, 2, 7), event_type=UPDATE)
    assert stock(world) == {"2": 2, "3": 7}
    late = world.signed("shopify", product(1, 1, 1, 1), UPDATE)
    world.clock.sleep(1)
    world.deliver("shopify", {"id": product()["id"]}, event_type=DELETE)
    assert stock(world) == {}
    world.clock.sleep(1)
    world.receiver.receive("shopify", late)
    world.settle()
    assert (stock(world), world.statuses()[-4:]) == ({}, ["stale"] * 4)


def test_deleting_a_product_with_no_rows_touches_no_variant_that_shares_its_id(make_world):
    world = make_world("variants")
    world.deliver("shopify", product(5), event_type=UPDATE)
    world.deliver("shopify", {"id": 1}, event_type=DELETE)
    assert (stock(world), codes(world.runs()[-1])) == ({"1": 5}, ["no_row"])


def test_an_event_that_makes_no_record_still_has_a_run(make_world):
    world = make_world("variants")
    world.deliver("shopify", product(), event_type=UPDATE)
    assert [(run.status, codes(run)) for run in world.runs()] == [("filtered", ["no_records"])]


def test_one_bad_variant_fails_alone_and_its_replay_writes_no_other(make_world):
    world = make_world("variants")
    event = product(1, 2, 3)
    event["variants"][1]["price"] = "ask"
    world.deliver("shopify", event, event_type=UPDATE)
    assert stock(world) == {"1": 1, "3": 3}
    world.edit("variants", "{from: price, required: true}", "{value: 0}")
    world.replay()
    assert {row["Variant ID"]: row["Price"] == 0 for row in world.rows("variants")} == {
        "1": False,
        "2": True,
        "3": False,
    }


def test_a_large_event_resumes_where_its_time_ran_out(make_world):
    world = make_world("variants")
    real = world.transport

    def unhurried(request):
        world.clock.sleep(4.5 if request.method == "PATCH" else 0)
        return real(request)

    world.transport = unhurried
    event = product(*[1] * 310)
    event["tags"] = ""
    world.post("shopify", event, UPDATE)
    world.work()
    assert 0 < len(stock(world)) < 100
    world.settle()
    assert (len(stock(world)), len(world.writes("airtable")), set(world.statuses())) == (310, 31, {"delivered"})


def linked_invoice(world):
    (invoice,), (customer_id,) = world.rows("invoices"), world.rows_by_id("customers")
    return invoice["Customer"] == [customer_id] and invoice["Customer country"]


def test_a_child_that_arrives_first_waits_and_lands_linked(make_world):
    world = make_world("customers", "invoices")
    world.post("stripe", body("stripe-invoice-paid"))
    world.settle(within=120)
    assert (world.statuses(), world.failures_queue()) == (["waiting"], [])
    world.post("stripe", body("stripe-customer-created"))
    world.settle(within=120)
    assert linked_invoice(world) == "US"


def test_a_child_fails_after_fifteen_minutes_and_a_later_parent_still_wakes_it(make_world):
    world = make_world("customers", "invoices")
    world.deliver("stripe", body("stripe-invoice-paid"))
    (run,) = world.runs()
    assert (run.status, set(codes(run))) == ("failed", {"missing_reference", "day_in_zone"})
    assert 900 <= run.updated - run.started < 1000
    world.deliver("stripe", body("stripe-customer-created"))
    assert (linked_invoice(world), world.failures_queue()) == ("US", [])


def test_a_parent_is_found_by_its_key_field_and_its_data_in_stripes_api(make_world):
    world = make_world("customers", "invoices")
    customer = body("stripe-customer-created")["data"]["object"]
    world.by_hand("customers", None, {"Stripe ID": customer["id"]})
    world.let_read("stripe").put({**customer, "address": {"country": "NZ"}})
    world.deliver("stripe", body("stripe-invoice-paid"))
    assert linked_invoice(world) == "NZ"


@pytest.mark.parametrize("event_id", ["evt_1", "evt_" + "1" * 600], ids=["usual id", "id longer than a run keeps"])
def test_lookup_field_reads_a_record_that_passed_before_it_was_wanted(make_world, event_id):
    world = make_world("customers", "invoices")
    text = world.project.mappings["invoices"].text
    world.push({"invoices.yaml": None})
    world.deliver("stripe", {**body("stripe-customer-created"), "id": event_id})
    world.push({"invoices.yaml": text})
    world.deliver("stripe", body("stripe-invoice-paid"))
    assert linked_invoice(world) == "US"


def response(token, minute, name):
    event = copy.deepcopy(body("typeform-form-response"))
    event["event_id"] = event["form_response"]["token"] = token
    event["form_response"]["submitted_at"] = f"2025-06-15T10:{minute:02d}:00Z"
    next(answer for answer in event["form_response"]["answers"] if answer["type"] == "text")["text"] = name
    return event


def test_responses_of_one_person_make_one_contact_with_the_newest_values(make_world):
    world = make_world("leads")
    for event in (response("a", 1, "Kim One"), response("c", 3, "Kim Three"), response("b", 2, "Kim Two")):
        world.post("typeform", event)
        world.work()
    world.settle()
    assert [row["lastname"] for row in world.rows("leads")] == ["Three"]


def test_a_contact_whose_creation_got_no_answer_is_not_made_twice(make_world):
    world = make_world("leads")
    world.apps["hubspot"].fail(Fault(lands=True))
    world.post("typeform", response("a", 1, "Kim One"))
    world.post("typeform", response("b", 2, "Kim Two"))
    world.settle()
    assert [row["lastname"] for row in world.rows("leads")] == ["Two"]
