"""The console against each app's sandbox, starting from the example project's tables."""

import json
import shutil

import msgspec
import pytest

from hookmap.model.schema import Schema
from hookmap_tools.console.server import serve_console
from hookmap_tools.local.reload import Reloader
from hookmap_tools.local.stack import LocalStack
from tests.support.console import EXAMPLES, Served, edit, example_body
from tests.support.haste import haste

pytestmark = pytest.mark.xdist_group("console-apps")

MAPPINGS = ["payments", "payments-notion", "payments-hubspot"]


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    directory = tmp_path_factory.mktemp("examples") / "mappings"
    (directory / "schemas").mkdir(parents=True)
    for file in ["connections.yaml", *(part for name in MAPPINGS for part in (f"{name}.yaml", f"schemas/{name}.json"))]:
        shutil.copy(EXAMPLES / "mappings" / file, directory / file)
    with haste(), LocalStack(directory) as local, serve_console(local.stack, directory, local=True) as link:
        yield Served(local, directory, link)


def charge(number):
    return json.loads(json.dumps(example_body("stripe-charge-succeeded")).replace("0001", f"{number:04}"))


@pytest.mark.parametrize("name", MAPPINGS)
def test_pull_and_then_auto_map(examples, name):
    draft = {"file": "new.yaml", "text": (examples.directory / f"{name}.yaml").read_text(), "isNew": True}
    draft |= {"edits": [edit("fields")], "sample": examples.sample(charge(1), "stripe")}
    draft["schema"] = examples.call("draft/pull", **draft)["schema"]
    draft["edits"] += json.loads(examples.call("draft/automap", **draft)["edits"])
    targets = examples.call("draft/preview", **draft)["targets"]
    assert [one["out"]["text"].removesuffix(" USD") for one in targets if one["label"].casefold() == "amount"] == [
        "49.00"
    ]


@pytest.mark.parametrize(("number", "name"), list(enumerate(MAPPINGS, 2)))
def test_a_field_renamed_in_the_schema_file_shows_and_records_keep_landing(examples, number, name):
    reloader, file = Reloader(examples.local, examples.directory), examples.directory / f"schemas/{name}.json"
    schema = json.loads(file.read_text())
    amount = next(field for field in schema["fields"] if field["name"].casefold() == "amount")
    amount["label" if "label" in amount else "name"] = "Gross"  # HubSpot renames only what people see.
    file.write_text(json.dumps(schema))
    reloader.reload()

    examples.deliver("stripe", charge(number))
    assert [row.get("Gross", row.get("amount")) for row in examples.local.rows(name).values()][-1] == 49
    draft = {"file": f"{name}.yaml", "text": (examples.directory / f"{name}.yaml").read_text()}
    pulled = examples.call("draft/pull", **draft)["schema"]
    targets = examples.call("draft/preview", **draft, schema=pulled)["targets"]
    assert [(one["label"], one["problems"]) for one in targets if one["name"].casefold() == "amount"] == [("Gross", [])]


@pytest.mark.parametrize(
    ("name", "app", "field"),
    [
        ("payments", "airtable", "Status"),
        ("payments-notion", "notion", "Status"),
        ("payments-hubspot", "hubspot", "dealstage"),
    ],
)
def test_a_renamed_option_is_pinned_to_its_field_after_a_pull(examples, name, app, field):
    mapping = examples.local.project.mappings[name]
    text = (
        msgspec.json.encode(mapping.schema).decode().replace('"Succeeded"', '"Paid"').replace('"Closed Won"', '"Paid"')
    )
    examples.local.apps[app].seed(mapping.data["destination"], msgspec.json.decode(text, type=Schema))
    draft = {"file": f"{name}.yaml", "text": mapping.text, "sample": examples.sample(charge(9), "stripe")}
    answer = examples.call("draft/preview", **draft, schema=examples.call("draft/pull", **draft)["schema"])
    (target,) = [one for one in answer["targets"] if one["name"] == field]
    assert [one["code"] for one in target["problems"]] == ["no_such_option"]
    assert "Paid" in target["options"]
