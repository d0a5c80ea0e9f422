import base64
import json
import runpy
from decimal import Decimal

import pytest

from hookmap.model import jsontext
from hookmap.project.load import load_project
from hookmap_tools.operations.authoring.preview import Previewer, write_json_lines
from tests.support.folder import HEAD, write_folder
from tests.support.shared import ROOT
from tests.support.world import stripe_event

EXAMPLES, BODIES = ROOT / "mappings", ROOT / "events/bodies"
CHARGE = BODIES / "stripe-charge-succeeded.json"


@pytest.fixture
def preview(hookmap):
    return lambda *arguments: hookmap("preview", *arguments, "--mappings", EXAMPLES)


def lines_of(output):
    return [jsontext.loads(line) for line in output.splitlines()]


def test_check_says_where_what_and_what_to_do(hookmap, tmp_path):
    write_folder(tmp_path, {"m.yaml": HEAD + "fields:\n  A: {from: a, requird: true}"})
    assert hookmap("check", "--mappings", tmp_path) == (
        2,
        "",
        f'{tmp_path}/m.yaml:4: error[unknown_key]: field "A"\n'
        '  There is no key "requird" here.\n'
        '  fix: did you mean "required"?\n'
        "1 error.\n",
    )
    code, output, _ = hookmap("check", "--mappings", tmp_path, "--json")
    assert (code, [(line["code"], line["line"]) for line in lines_of(output)]) == (2, [("unknown_key", 4)])


def test_json_keeps_the_digits_of_an_amount(preview):
    code, output, _ = preview("payments", CHARGE, "--json")
    assert code == 0
    assert output.startswith('{"key":"ch_Example0001","status":"ok","fields":{"Amount":49.00,')


def test_a_person_sees_the_value_in_after_each_step_and_out(preview):
    _, output, _ = preview("payments", CHARGE)
    words = " ".join(output.split())
    assert "Amount in amount 4900 read as 49.00 USD out number 49.00" in words
    assert 'Currency in currency "usd" uppercase "USD" out text "USD"' in words


def test_a_bad_line_fails_alone_and_is_named(hookmap, tmp_path):
    bodies = b'\xef\xbb\xbf{"id":1,"a":1.50}\r\n\r\n{"id":2,"a":\n{"id":3,"a":"\xff"}\n{"id":9007199254740993,"a":null}'
    write_folder(tmp_path, {"m.yaml": HEAD + "fields: {A: a}", "b.jsonl": bodies})
    code, output, _ = hookmap("preview", tmp_path / "m.yaml", tmp_path / "b.jsonl", "--json")
    first, second, third, last = lines_of(output)
    assert (code, first["fields"], last["key"]) == (1, {"A": Decimal("1.50")}, "9007199254740993")
    faults = [(one["code"], one["line"]) for line in (second, third) for one in line["problems"]]
    assert faults == [("unreadable_body", 3), ("unreadable_body", 4)]


def preview_of_a_cut_invoice(hookmap, directory, source, field):
    lines = {"object": "list", "has_more": True, "data": [{"id": f"il_{n}", "amount": 100} for n in range(10)]}
    event = stripe_event("invoice.paid", {"id": "in_1", "currency": "usd", "total": 1200, "lines": lines})
    text = HEAD.replace("connection: hook", source) + f"fields: {{A: {field}}}"
    write_folder(directory, {"m.yaml": text, "b.json": json.dumps(event)})
    code, output, _ = hookmap("preview", directory / "m.yaml", directory / "b.json", "--json")
    return code, [(line["status"], [one["code"] for one in line["problems"]]) for line in lines_of(output)]


def test_the_sum_of_a_cut_list_fails_by_name(hookmap, tmp_path):
    total = "{from: 'lines.data[*].amount', steps: [sum]}"
    assert preview_of_a_cut_invoice(hookmap, tmp_path, "connection: stripe", total) == (1, [("failed", ["cut_list"])])


def test_a_cut_list_shows_its_records_and_one_failure_for_the_rest(hookmap, tmp_path):
    source = "connection: stripe, record: '$.data.object.lines.data[*]'"
    expected = [*[("ok", [])] * 10, ("failed", ["cut_list"])]
    assert preview_of_a_cut_invoice(hookmap, tmp_path, source, "id") == (1, expected)


def test_the_short_way_writes_what_the_record_would():
    project = load_project(EXAMPLES)
    records = [
        record
        for mapping in project.mappings.values()
        for body in BODIES.iterdir()
        for record in Previewer(project, mapping).records(body.read_bytes())
    ]
    written = []
    failed = write_json_lines(iter(records * 10), written.append)
    assert b"".join(written) == b"".join(jsontext.dumps(record.to_json()) + b"\n" for record in records) * 10
    assert failed == 10 * sum(record.failed for record in records)
    assert len(written) > 1


def test_an_event_that_the_mapping_does_not_listen_to_is_said(preview):
    code, output, remarks = preview("customers", CHARGE, "--json")
    assert (code, output) == (0, "")
    assert 'customers does not listen to "charge.succeeded"' in remarks


def test_an_empty_file_of_bodies_is_said(preview, tmp_path):
    (tmp_path / "none.jsonl").write_text("\n")
    assert "The file is empty." in preview("payments", tmp_path / "none.jsonl", "--json")[2]


def test_a_body_with_no_type_is_mapped_as_the_first_event_and_that_is_said(preview):
    _, output, remarks = preview("variants", BODIES / "shopify-products-update.json", "--json")
    assert [line["status"] for line in lines_of(output)] == ["ok", "filtered", "ok"]
    assert '"products/create"' in remarks


def test_a_file_from_elsewhere_uses_the_folders_connections(preview, tmp_path):
    (tmp_path / "try.yml").write_text(
        "source: {connection: stripe}\ndestination: {connection: backend, path: /x}\nfields: {A: amount}"
    )
    _, output, _ = preview(tmp_path / "try.yml", CHARGE, "--json")
    assert lines_of(output)[0]["fields"] == {"A": {"amount": Decimal("49.00"), "currency": "USD"}}


def test_references_come_from_the_test_file_or_an_option(preview, tmp_path):
    def linked(*options):
        fields = lines_of(preview("invoices", BODIES / "stripe-invoice-paid.json", "--json", *options)[1])[0]["fields"]
        return fields["Customer"], fields["Customer country"]

    (tmp_path / "c.json").write_text((BODIES / "stripe-customer-created.json").read_text().replace('"US"', '"CA"'))
    assert linked() == (["recExampleKim0001"], "US")
    assert linked("--ref", "customers:cus_Example0001=recB", "--ref", f"customers={tmp_path}/c.json") == (
        ["recB"],
        "CA",
    )


def test_a_stale_case_does_not_stop_a_preview(hookmap, tmp_path):
    files = {
        "m.yaml": HEAD + "fields: {A: {from: a, steps: [{foreignKey: m}]}}",
        "m.test.yaml": "references: {m: {p: row1}}\ncases: [{file: gone.json, expect: {absent: Gone}}]",
        "b.json": '{"a": "p"}',
    }
    _, output, _ = hookmap("preview", write_folder(tmp_path, files) / "m.yaml", tmp_path / "b.json", "--json")
    assert lines_of(output)[0]["fields"] == {"A": "row1"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["paymnts", CHARGE], 'did you mean "payments"?'),
        (["payments", "absent.json"], "unreadable_file"),
        (["payments", "absent.jsonl"], "unreadable_file"),
        (["invoices", CHARGE, "--ref", "customers"], "bad_usage"),
        (["invoices", CHARGE, "--ref", f"customers={CHARGE}"], "holds no record"),
    ],
)
def test_bad_usage_exits_with_2(preview, arguments, words):
    code, _, said = preview(*arguments)
    assert code == 2
    assert words in said


@pytest.fixture
def invoke(monkeypatch):
    monkeypatch.setenv("MAPPINGS_DIR", str(EXAMPLES))
    handler = runpy.run_path(ROOT / "functions/preview/app.py")["handler"]
    return lambda event: jsontext.loads(handler(event, None))


def test_the_function_shows_one_charge_in_four_places(invoke):
    event = json.loads((ROOT / "events/stripe-charge-succeeded.json").read_text())
    answer = invoke({**event, "body": base64.b64encode(event["body"].encode()).decode(), "isBase64Encoded": True})
    sent = {record["mapping"]: jsontext.dumps(record["request"]["body"]).decode() for record in answer["records"]}
    assert ":49.00" in sent["payments"]
    assert '"number":49' in sent["payments-notion"]
    assert "$49.00" in sent["payments-slack"]
    assert '"amount":"49.00"' in sent["payments-hubspot"]
    assert '"deal_currency_code":"USD"' in sent["payments-hubspot"]


@pytest.mark.parametrize("path", sorted((ROOT / "events").glob("*.json")), ids=lambda path: path.stem)
def test_each_example_event_carries_its_body_and_gives_a_request(invoke, path):
    event = json.loads(path.read_bytes())
    assert json.loads(event["body"]) == json.loads((BODIES / path.name).read_bytes())
    first, *others = invoke(event)["records"]
    assert first["request"]["url"].startswith("https://")
    assert all(record["status"] != "failed" for record in (first, *others))


@pytest.mark.parametrize(
    ("event", "code"),
    [
        ({"id": "evt_1"}, "invalid_event"),
        ([], "invalid_event"),
        ({"rawPath": "/hooks/strip", "body": "{}"}, "no_such_connection"),
        ({"rawPath": "/hooks/stripe", "body": "{"}, "unreadable_body"),
        ({"rawPath": "/hooks/stripe", "body": '{"id": "evt_1", "type": "plan.created"}'}, "not_listening"),
    ],
)
def test_the_function_says_why_there_is_no_record(invoke, event, code):
    answer = invoke(event)
    assert (answer["records"], [problem["code"] for problem in answer["problems"]]) == ([], [code])
