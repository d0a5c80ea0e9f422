"""One day of looking after a stack, through the command line, against the real handlers and the sandbox."""

import json
from pathlib import Path

import msgspec
import pytest

from hookmap.model import jsontext
from hookmap_tools.local.stack import LocalStack
from hookmap_tools.operations.ingest.send import send
from hookmap_tools.operations.stack import LOCAL_FILE
from tests.support.command import run_command
from tests.support.haste import haste
from tests.support.marks import runs_the_stack
from tests.support.world import charge

SAMPLE = "events/bodies/stripe-charge-succeeded.json"
MAPPING = Path("mappings/payments.yaml")
SCHEMA = Path("mappings/schemas/payments.json")
BARE = """\
source: {connection: stripe, events: [charge.succeeded]}
destination: {connection: airtable, base: appExample0000001, table: Payments, key: Stripe ID}
fields:
  Email: billing_details.email # Not the receipt's.
"""


@pytest.fixture
def hookmap(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code, output, errors = run_command(capsys, *arguments)
        assert code == 0, output + errors
        return output

    return run


@runs_the_stack
def test_a_working_day(hookmap, monkeypatch):
    hookmap("init", "shop")
    monkeypatch.chdir("shop")
    with haste(), LocalStack(Path("mappings")) as local:
        LOCAL_FILE.parent.mkdir()
        LOCAL_FILE.write_text(json.dumps({"env": local.stack.env, "url": local.url}))

        def traffic(numbers, without=None, **changes):
            for number in numbers:
                event = charge(f"ch_{number}", created=1_750_000_000 + number, **changes)
                event["data"]["object"].pop(without, None)
                if number == numbers[0]:
                    Path("body.json").write_bytes(jsontext.dumps(event))
                    hookmap("send", "stripe", "body.json", "--local")
                else:  # Each command makes its own AWS clients, which is slow.
                    assert send(local.stack, "stripe", jsontext.dumps(event)).status == 202
            local.drain()

        def statuses():
            return sorted(row["Status"] for row in local.rows("payments").values())

        # Morning: a mapping from next to nothing.
        MAPPING.write_text(BARE)
        SCHEMA.unlink()
        Path("mappings/payments.test.yaml").unlink()
        hookmap("schema", "pull", "--local")
        hookmap("automap", "payments", SAMPLE)
        assert MAPPING.read_text().startswith(BARE)
        assert "payments: version 2" in hookmap("push", "--local")
        traffic(range(20))
        assert statuses() == ["Succeeded"] * 20
        assert {str(row["Amount"]) for row in local.rows("payments").values()} == {"49.00"}

        # Noon: someone renames an option, and Stripe stops sending a field.
        loaded = local.project.mappings["payments"]
        renamed = msgspec.json.decode(SCHEMA.read_bytes().replace(b'"Succeeded"', b'"Paid"'), type=type(loaded.schema))
        local.apps["airtable"].seed(loaded.data["destination"], renamed)
        monkeypatch.setattr("hookmap.pipeline.deliver.schema_cache.SCHEMA_SECONDS", 0)  # Ten minutes pass.
        traffic(range(20, 40), without="description")
        changes = hookmap("schema", "changes", "--open", "--local")
        assert "$.data.object.description is no longer sent" in changes
        assert 'affects payments, field "Description"' in changes
        assert '"Succeeded"' in changes
        assert '"Paid"' in changes
        assert "20 records: Status has no option 'succeeded'" in hookmap("failures", "--local")
        assert len(local.stack.store.failures.peek()) == 20

        # Afternoon: the fix.
        hookmap("schema", "pull", "--local")
        fixed = "Status: {from: status, steps: [{lookup: {mapping: {succeeded: Paid}}}]}"
        MAPPING.write_text(MAPPING.read_text().replace("Status: status", fixed))
        assert "40 recent events tried, 40 records would change" in hookmap("push", "--dry-run", "--local")
        hookmap("push", "--local")
        preview = hookmap("replay", "--all", "--dry-run", "--local")
        assert (preview.count('-> "Paid"'), len(local.rows("payments"))) == (20, 20)
        assert "20 delivered" in hookmap("replay", "--all", "--local")
        assert statuses() == ["Paid"] * 40
        assert (hookmap("failures", "--local"), local.stack.store.failures.peek()) == ("No failures.\n", [])
