import pytest
from playwright.sync_api import expect

from tests.support.marks import runs_the_stack
from tests.support.page import button

pytestmark = [runs_the_stack, pytest.mark.xdist_group("console-browser-history")]

ORDERS = """\
source: {connection: shop, events: [order]}
destination: {connection: backend}
fields: {Amount: {from: total, steps: [toNumber]}}
"""


def test_failures_follows_the_stack_and_one_discard_is_counted_and_undone(page, console):
    console.write("orders.yaml", ORDERS)
    console.local.reload()
    page.get_by_role("link", name="Failures").click()
    expect(page.get_by_text("No open failures")).to_be_visible()
    console.deliver("shop", {"type": "order", "id": "a", "total": "N/A"}, {"type": "order", "id": "b", "total": "free"})
    expect(page.locator(".records .value")).to_have_count(2)

    button(page, "Discard a").click()
    expect(page.get_by_text("Discarded 1 record.")).to_be_visible()
    expect(page.locator(".records .value")).to_have_text(["free"])
    button(page, "Undo").click()
    expect(page.locator(".records .value")).to_have_count(2)

    page.get_by_role("link", name="Runs").click()
    expect(page.locator("figcaption b")).to_have_text(["0", "2", "0", "0"])
    console.deliver("shop", {"type": "order", "id": "c", "total": "5"})
    expect(page.locator("figcaption b")).to_have_text(["1", "2", "0", "0"])
