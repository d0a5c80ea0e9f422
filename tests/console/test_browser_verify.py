import pytest
from playwright.sync_api import expect

from hookmap.model.problem import Problem
from hookmap.store.reading import CatchUp
from tests.console.conftest import CONNECTIONS
from tests.support.marks import runs_the_stack
from tests.support.page import button
from tests.support.world import charge

pytestmark = [runs_the_stack, pytest.mark.xdist_group("console-browser")]

TABLE = {"base": "appExample0000001", "table": "Paid"}
PAID = """\
source: {connection: stripe, events: [charge.succeeded]}
destination: {connection: airtable, base: appExample0000001, table: Paid, key: Key}
fields: {Amount: {from: amount, type: number}, About: description}
"""


@pytest.fixture
def with_stripe(page, console):
    (console.directory / "connections.yaml").write_text(CONNECTIONS + "stripe: {type: stripe}\n")
    console.write("paid.yaml", PAID)
    console.write("sent.yaml", "source: {connection: stripe}\ndestination: {connection: backend}\nfields: {id: id}")
    console.local.reload()
    return console


def test_a_report_shows_the_damage_and_its_button_mends_it(page, with_stripe):
    console, airtable = with_stripe, with_stripe.local.apps["airtable"]
    for key in ("ch_1", "ch_2"):
        console.deliver("stripe", charge(key))
    right = list(airtable.rows(TABLE).values())
    first, second = airtable.rows(TABLE)
    airtable.edit(TABLE, first, {"Amount": 94, "About": "<b>typed</b>"})
    airtable.edit(TABLE, second, None)

    page.reload()
    button(page, "Verify paid").click()
    expect(button(page, "Verify sent")).to_have_count(0)
    expect(page.get_by_text("Found: 1 missing, 1 differs.")).to_be_visible()
    expect(page.get_by_role("row", name="About").get_by_role("cell")).to_have_text(["<b>typed</b>", "Pro plan, June"])
    button(page, "Fix 2 rows").click()
    expect(page.get_by_text("Sent corrections for 2 rows.")).to_be_visible()
    console.local.drain()
    assert list(airtable.rows(TABLE).values()) == right
    button(page, "Verify again").click()
    expect(page.get_by_text("Found: no difference.")).to_be_visible()


def test_a_connection_shows_its_last_catch_up(page, with_stripe):
    refused = Problem("source_no_permission", "Stripe answered 403 for /v1/events.", "let the token read this")
    state = CatchUp(0, tried_at=1_750_000_900, finished_at=1_750_000_000, missed=3, problem=refused)
    with_stripe.stack.store.reading.put_catch_up("stripe", state)
    page.goto(f"{with_stripe.address}/#/connections")
    card = page.get_by_role("region", name="stripe")
    expect(card).to_contain_text("Last catch-up: 15 Jun 2025, 15:06:40. It found 3 events that no webhook had brought.")
    expect(card).to_contain_text("Stripe answered 403 for /v1/events.")
    expect(page.get_by_role("region", name="shop", exact=True)).not_to_contain_text("atch-up")
