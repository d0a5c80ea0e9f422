import json
import shutil
import signal
import socket
import stat
import subprocess
import time
from decimal import Decimal

import pytest
import stripe
import urllib3

from hookmap_tools.operations.authoring.init import init
from tests.stack.tools import eventually, run
from tests.support.dev import HOOKMAP, dev
from tests.support.marks import runs_the_stack
from tests.support.shared import ROOT, SHARED, needs_shared

CHARGE = "events/bodies/stripe-charge-succeeded.json"


def post_as_stripe(url, body, secret):
    now = int(time.time())
    signature = stripe.WebhookSignature._compute_signature(f"{now}.{body}", secret)
    headers = {"Content-Type": "application/json; charset=utf-8", "Stripe-Signature": f"t={now},v1={signature}"}
    return urllib3.request("POST", f"{url}/stripe", body=body.encode(), headers=headers).status


@runs_the_stack
def test_a_session_from_start_to_ctrl_c(tmp_path):
    init(tmp_path)
    mapping, announced = tmp_path / "mappings/payments.yaml", tmp_path / ".hookmap/local.json"
    good, body = mapping.read_text(), (tmp_path / CHARGE).read_text()
    with dev(tmp_path, HOOKMAP_AIRTABLE_TOKEN="pat-of-my-own", AWS_PROFILE="no-such-profile") as session:
        assert stat.S_IMODE(announced.stat().st_mode) == 0o600
        secret = session.await_line(r"/hooks/stripe +made-up secret (\S+)")[1]
        assert post_as_stripe(session.url, body, "wrong") == 401
        session.await_line("refused with 401: a request for stripe")

        mapping.write_text(good.replace("[uppercase]", "[upercase]"))
        session.await_line(r"(?s)payments\.yaml:\d+: error.*upercase.*last good mappings still run")
        assert post_as_stripe(session.url, body, secret) == 202
        session.await_line(r"delivered +payments +ch_Example0001")
        assert [row["Currency"] for row in session.rows("payments").values()] == ["USD"]

        mapping.write_text(good.replace("[uppercase]", "[lowercase]"))
        session.await_line(r'(?s)The test "4900 usd is 49.00" fails.*Not reloaded: a mapping whose tests fail')
        cases = mapping.with_suffix(".test.yaml")
        cases.write_text(cases.read_text().replace("USD", "usd").replace("JPY", "jpy"))
        session.await_line("Reloaded: payments is version 2")
        (tmp_path / CHARGE).write_text(body.replace("0001", "0002"))
        run(HOOKMAP, "send", "stripe", CHARGE, "--local", cwd=tmp_path)
        session.await_line(r"delivered +payments +ch_Example0002")
        assert [row["Currency"] for row in session.rows("payments").values()] == ["USD", "usd"]

        session.process.send_signal(signal.SIGINT)
        assert session.process.wait(20) == 0
    assert not announced.exists()
    assert "Traceback" not in session.output and '"level"' not in session.output and '"_aws"' not in session.output
    log = (tmp_path / ".hookmap/functions.log").read_text()
    assert "evt_ExampleCharge0002" in log
    assert "pat-of-my-own" not in log + session.output


@needs_shared
@runs_the_stack
def test_real_stripe_bodies_land_with_the_right_values(tmp_path):
    shutil.copytree(ROOT / "mappings", tmp_path / "mappings")
    bodies = {path.stem: path.read_text() for path in sorted((SHARED / "payloads/stripe").glob("*.json"))}
    with dev(tmp_path, HOOKMAP_STRIPE_SECRET="whsec_known") as session:
        assert "whsec_known" not in session.output
        assert {post_as_stripe(session.url, body, "whsec_known") for body in bodies.values()} == {202}
        for body in bodies.values():
            session.await_line(rf"(delivered|stale|waiting|unmatched|filtered) .* {json.loads(body)['type']}\b")
        # No body makes this invoice's customer, so the invoice waits until one does.
        session.await_line(r"waiting +invoices +in_1Pgc6tB7WZ01zgkWu9fdqL6I")
        late = json.loads(bodies["customer.created"]) | {"id": "evt_late"}
        late["data"]["object"] |= {"id": "cus_QXg1o8vcGmoR32", "name": "Late"}
        assert post_as_stripe(session.url, json.dumps(late), "whsec_known") == 202
        eventually(lambda: len(session.rows("invoices")) == 2)
        payments, customers, invoices = (
            {row["Stripe ID"]: {**row, "id": row_id} for row_id, row in session.rows(mapping).items()}
            for mapping in ("payments", "customers", "invoices")
        )
    assert session.process.returncode == 0  # It was stopped by SIGTERM.
    assert "failed" not in session.output and "error" not in session.output

    def cells(row, *names):
        return [row.get(name) for name in names]

    (charge,) = payments.values()
    assert cells(charge, "Amount", "Currency", "Status", "Date") == [Decimal("30.00"), "USD", "Succeeded", "2022-04-28"]
    assert customers.keys() == {"cus_NSPHp4fOlXGw8P", "cus_QXg1o8vcGmoR32"}
    martin = customers["cus_NSPHp4fOlXGw8P"]
    assert cells(martin, "Name", "Email", "Country") == ["Martin", "hook@example.com", "CM"]
    paid, draft = invoices["in_1MhUT5E0b6fckueSfPlY05Fw"], invoices["in_1Pgc6tB7WZ01zgkWu9fdqL6I"]
    assert cells(paid, "Number", "Total", "Status", "Customer") == ["3DAA104C-0001", 0, "Paid", [martin["id"]]]
    assert cells(paid, "Paid at", "Customer country") == ["2023-03-03T08:59:59Z", "CM"]
    assert cells(draft, "Total", "Status", "Due") == [Decimal("10.00"), "Draft", "2009-02-13"]
    assert draft["Customer"] == [customers["cus_QXg1o8vcGmoR32"]["id"]]


@pytest.mark.parametrize("code", ["port_in_use", "no_mappings"])
def test_a_start_that_cannot_work_says_why(tmp_path, code):
    if code != "no_mappings":
        init(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [HOOKMAP, "dev", "--port", str(taken.getsockname()[1])]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert f"error[{code}]" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / ".hookmap/local.json").exists()
