"""The examples that are whole jobs, each from a signed webhook through the local stack to what its apps hold."""

import json
from decimal import Decimal

import pytest

from hookmap_tools.local.stack import LocalStack
from hookmap_tools.operations.ingest.send import send
from tests.support.haste import haste
from tests.support.shared import ROOT


@pytest.fixture(scope="module")
def local():
    with haste(), LocalStack(ROOT / "mappings") as local:
        yield local


def body(name):
    return json.loads((ROOT / f"events/bodies/{name}.json").read_bytes())


def deliver(local, connection, content, event_type=None):
    assert send(local.stack, connection, json.dumps(content).encode(), event_type).status in (200, 202)
    local.drain()


def test_an_order_and_its_linked_lines(local):
    order = body("shopify-orders-create")
    deliver(local, "shopify", order, "orders/create")
    [(order_row, row)] = local.rows("shopify-orders").items()
    assert (row["Name"], row["Total"]) == ("#1001", Decimal("65.97"))
    lines = sorted((one["SKU"], one["Total"], one["Order"]) for one in local.rows("shopify-lines").values())
    assert lines == [("APRON-BLUE", Decimal("53.97"), [order_row]), ("TOWEL", 12, [order_row])]

    deliver(local, "shopify", {"id": order["id"]}, "orders/delete")
    assert (local.rows("shopify-orders"), local.rows("shopify-lines")) == ({}, {})


def test_two_requests_from_one_company_make_linked_records_and_tell_each_owner(local):
    request = body("form-demo-request")
    deliver(local, "form", request)
    deliver(
        local, "form", request | {"id": "req_2", "email": "ira@example.org", "website": "example.org", "country": "CA"}
    )

    [(company, row)] = local.rows("form-companies").items()
    assert (row["name"], row["domain"]) == ("Example Ceramics", "example.org")
    contacts = local.rows("form-contacts")
    assert [(one["email"], one["companies"]) for one in contacts.values()] == [
        ("noor@example.org", [company]),
        ("ira@example.org", [company]),
    ]
    deals = local.rows("form-deals")
    assert [(one["contacts"], one["companies"], one["hubspot_owner_id"]) for one in deals.values()] == [
        ([contact], [company], owner) for contact, owner in zip(contacts, ["7001", "7002"], strict=True)
    ]
    messages = list(local.rows("form-slack").values())
    assert [(one["channel"], one["pings"]) for one in messages] == [
        ("#sales-emea", ["U0EXAMPLE01"]),
        ("#sales-americas", ["U0EXAMPLE02"]),
    ]
    assert [link.rpartition("/")[2] for one in messages for link in one["links"]] == list(deals)
    assert request["message"] in messages[0]["text"]


def test_a_subscriptions_monthly_revenue_and_a_tiered_one_that_fails_by_name(local):
    event = body("stripe-subscription-created")
    deliver(local, "stripe", event)
    event["id"], event["data"]["object"]["id"] = "evt_tiered", "sub_tiered"
    tiered = {"billing_scheme": "tiered", "unit_amount": None, "unit_amount_decimal": None}
    event["data"]["object"]["items"]["data"][0]["price"] |= tiered
    deliver(local, "stripe", event)

    rows = local.rows("subscriptions").values()
    assert [(one["Stripe ID"], one["Monthly revenue"]) for one in rows] == [("sub_Example0001", Decimal("68.00"))]
    [failure] = local.stack.store.failures.peek()
    problem = failure["problems"][0]
    assert (failure["key"], problem["field"], problem["code"]) == ("sub_tiered", "Monthly revenue", "fail_if")
    assert "Item 1: The price is tiered" in problem["message"]


def test_an_issues_text_is_its_pages_body(local):
    deliver(local, "github", body("github-issues-opened"), "issues")
    [page] = local.rows("issues").values()
    assert page["Details"] == "The **CSV export** ends one row early.\n- Make ten orders\n- Export them"
