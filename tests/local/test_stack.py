import json
import os
from decimal import Decimal

import pytest
import urllib3
from werkzeug.wrappers import Request, Response

from hookmap.model.problem import InvalidMappingError
from hookmap.model.secret import Secret
from hookmap.net import http
from hookmap.store.formats import HISTORY_SECONDS
from hookmap_tools.local.credentials import credentials_for
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.local.server import listen, serve
from hookmap_tools.local.stack import LocalStack
from hookmap_tools.operations.ingest.send import send
from tests.support.haste import haste
from tests.support.policy import watching_functions

CONNECTIONS = """
shop: {type: webhook, auth: token, eventType: $.type}
airtable: {type: airtable}
mine: {type: http, baseUrl: "%s"}
remote: {type: http, baseUrl: "https://api.example.com"}
"""
INTO_AIRTABLE = """
source: {connection: shop, events: [%s]}
destination: {connection: airtable, base: appExample0000001, table: Orders, key: Id}
fields: {%s}
"""
INTO_HTTP = """
source: {connection: shop, events: [post]}
destination: {connection: %s, path: /orders}
fields: {total: total}
"""
ORDER_FIELDS = "Total: {from: total, type: number}, Size: {from: size, type: select, options: [%s]}"


@pytest.fixture(scope="module")
def own_server():
    requests = []

    @Request.application
    def application(request):
        requests.append((request.path, request.headers.get("authorization"), request.get_data()))
        return Response("{}")

    with listen() as listener, serve(listener, application) as address:
        yield address, requests


@pytest.fixture(scope="module")
def local(tmp_path_factory, own_server):
    """No mapping has a schema file, and two share one table."""
    folder = tmp_path_factory.mktemp("mappings")
    files = {
        "connections": CONNECTIONS % own_server[0],
        "orders": INTO_AIRTABLE % ("order", ORDER_FIELDS % "S, M"),
        "shipments": INTO_AIRTABLE % ("shipment", "Shipped: {from: day, type: date}"),
        "mine": INTO_HTTP % "mine",
        "remote": INTO_HTTP % "remote",
    }
    for name, text in files.items():
        (folder / f"{name}.yaml").write_text(text)
    with watching_functions(), haste(), LocalStack(folder) as local:
        yield local


def deliver(local, *bodies):
    for body in bodies:
        assert send(local.stack, "shop", json.dumps(body).encode()).status == 202
    local.drain()


def order(local, key):
    return next((row for row in local.rows("orders").values() if row["Id"] == key), None)


def test_mappings_without_a_schema_file_share_a_table_of_their_declared_types(local):
    deliver(
        local,
        {"type": "order", "id": "1", "total": "12.50", "size": "m"},
        {"type": "shipment", "id": "1", "day": "2025-06-14"},
    )
    assert order(local, "1") == {"Id": "1", "Total": Decimal("12.50"), "Size": "M", "Shipped": "2025-06-14"}


def test_a_write_leaves_the_sandbox_only_for_loopback_and_with_no_made_up_token(local, own_server):
    deliver(local, {"type": "post", "id": "2", "total": 5})
    assert own_server[1] == [("/orders", None, b'{"total":5}')]
    assert list(local.rows("remote").values()) == [{"total": 5}]


def test_a_large_failure_is_kept_replayed_and_let_go_within_the_policies(local):
    store = local.stack.store
    deliver(local, {"type": "order", "id": "3", "size": "XL", "padding": os.urandom(600_000).hex()})
    assert [message["key"] for message in store.failures.peek()] == ["3"]

    fields = ORDER_FIELDS % "S, M, XL" + ", Kind: type"
    local.project.mappings["orders"].path.write_text(INTO_AIRTABLE % ("order", fields))
    local.reload()
    assert len(local.functions["ReplayFunction"]({"all": True})["done"]) == 1
    local.drain()
    assert order(local, "3") == {"Id": "3", "Size": "XL", "Kind": "order"}
    assert store.failures.peek() == []

    s3, bucket = local.aws.client("s3"), local.aws.env["BUCKET"]
    (body,) = s3.list_objects_v2(Bucket=bucket)["Contents"]
    assert s3.get_object_tagging(Bucket=bucket, Key=body["Key"])["TagSet"] == []
    store.arrivals.pin(body["Key"].split("/")[1], store.clock.now() - 2 * HISTORY_SECONDS)
    store.table.delete(("UPKEEP", "pins"))  # As on the next day.
    local.drain()
    (rule, _) = local.aws.template.resources("AWS::S3::Bucket")["Bucket"]["LifecycleConfiguration"]["Rules"]
    assert s3.get_object_tagging(Bucket=bucket, Key=body["Key"])["TagSet"] == rule["TagFilters"]


def test_a_reload_keeps_secrets_and_an_invalid_one_keeps_everything(local):
    local.stack.store.secrets.put("airtable", Secret(token="set-by-hand"))
    broken, before = local.project.directory / "broken.yaml", local.stack.store.catalog()
    broken.write_text("source: {connection: nowhere}")
    with pytest.raises(InvalidMappingError):
        local.reload()
    broken.unlink()
    assert local.reload().empty
    assert local.stack.store.catalog() == before
    assert local.stack.store.secrets.get("airtable", 0).token == "set-by-hand"


def test_the_sandbox_can_leave_a_request_unanswered(local):
    local.apps["notion"].fail(Fault(writes_only=False))
    with pytest.raises(http.NoAnswerError):
        local.stack.transport(http.Request("GET", f"{local.sandbox_url}/api.notion.com/v1/users"))


def test_the_sandbox_wants_a_token_for_stripe_and_answers_only_to_its_own_name(local):
    assert urllib3.request("GET", f"{local.sandbox_url}/api.stripe.com/v1/customers/cus_1").status == 401
    assert urllib3.request("GET", f"{local.sandbox_url}/_rows").json().keys() == local.project.mappings.keys()
    assert urllib3.request("GET", f"{local.sandbox_url}/_rows", headers={"Host": "example.com"}).status == 403


def test_a_live_stack_has_no_sandbox_and_makes_up_no_token(local):
    with LocalStack(local.project.directory, live=True) as live:
        assert "SANDBOX_URL" not in live.stack.env
        assert live.stack.store.secrets.get("airtable").token is None


def test_secrets_come_from_the_environment_by_the_connections_name(monkeypatch):
    monkeypatch.setenv("HOOKMAP_TEAM_CHAT_SECRET", "signing\n")
    monkeypatch.setenv("HOOKMAP_TEAM_CHAT_TOKEN", "token")
    credentials = credentials_for("team-chat", {"type": "slack"}, live=False)
    assert (credentials.secret, credentials.made_up_signing) == (Secret(("signing",), "token"), None)
    monkeypatch.setenv("HOOKMAP_CRM_TOKEN", "none")
    assert credentials_for("crm", {"type": "hubspot"}, live=False).secret.token is None
