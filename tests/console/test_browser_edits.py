"""What only the page can get wrong: typed values, keys, nested forms, and edits that must not be lost."""

import json
import re

import pytest
from playwright.sync_api import expect

from hookmap_tools.console.server import serve_console
from tests.support.marks import runs_the_stack
from tests.support.page import add_step, button, paste_sample, source, target

pytestmark = [runs_the_stack, pytest.mark.xdist_group("console-browser")]

ORDERS = """\
source: {connection: shop}
destination: {connection: backend}
filters:
  - {field: zip, op: in, value: ["1067", "1012"]}
  - {field: version, op: equals, value: one}
fields:
  Size:
    from: size # As the shop spells it.
    default: M
  Cost: {from: id, steps: [trim, uppercase, lowercase]}
  Cost centre: id
"""
ORDER = {
    "id": "1",
    "zip": "1067",
    "version": "1.1",
    "size": "S",
    "compare_at_price": 9,
    "price": 7,
    "lines": [{"each": 3, "count": 2}, {"each": 5, "count": 4}],
}


@pytest.fixture
def orders(page, console):
    console.write("orders.yaml", ORDERS)
    page.goto(f"{console.address}/#/mappings/orders.yaml/fields")
    paste_sample(page, json.dumps(ORDER))
    expect(target(page, "Size").locator(".value")).to_have_text("S")
    return page


def saved(page, console):
    button(page, "Save").click()
    expect(page.get_by_text("Saved orders.yaml")).to_be_visible()
    return (console.directory / "orders.yaml").read_text()


def test_an_edit_keeps_types_comments_and_other_values(orders, console):
    page = orders
    target(page, "Size").click()
    page.get_by_label("Default").fill("")
    target(page, "Cost").click()
    button(page, "Remove step").first.dblclick()
    add_step(page, "lookup")
    page.get_by_role("group", name="Step 3").locator(".labelled", has_text="Default").get_by_label(
        "Read it as"
    ).select_option("null")

    page.get_by_role("link", name="Transforms").click()
    page.get_by_label("Values, one a line").fill("1067\n1012\n3011")
    for operator in ("equals", "in"):
        page.get_by_label("Comparison").first.select_option(operator)
    page.get_by_label("Value", exact=True).fill("1.10")
    expect(page.get_by_label("Condition 2")).to_contain_text("Does not pass")
    assert saved(page, console) == (
        ORDERS.replace('"1012"]', '"1012", "3011"]')
        .replace("value: one", 'value: "1.10"')
        .replace("    default: M\n", "")
        .replace("trim, uppercase, lowercase", "uppercase, lowercase, {lookup: {default: null}}")
    )


def test_the_keys_connect_exact_names_again_and_again(orders):
    page, keys = orders, orders.keyboard
    for wanted, field, value in (("price", "Cost", "7"), ("zip", "Cost centre", "1067")):
        keys.press("/")
        keys.type(f"{wanted}\n{field}\n")
        expect(target(page, field).locator(".value")).to_have_text(value)
    keys.press("/")
    keys.type("zip")
    expect(source(page, "price")).to_be_hidden()
    keys.press("Escape")
    expect(source(page, "price")).to_be_visible()


def test_nested_values_groups_and_named_fields_are_made_by_picking(orders, console):
    page = orders
    page.get_by_label("Name of a new field").fill("Sum")
    page.keyboard.press("Enter")
    page.get_by_label("Source field", exact=True).select_option("lines[*]")
    add_step(page, "each")
    each = page.get_by_role("group", name="Step 1: Each")
    each.get_by_label("Value", exact=True).select_option("each")
    each.get_by_text("Steps and default").click()
    add_step(page, "multiply", each)
    each.get_by_label("Kind of value").last.select_option("from")
    each.get_by_label("Factor").select_option("count")
    add_step(page, "sum")
    expect(each.locator(".reading.part").first).to_have_text("Item 13 → 6")
    page.get_by_label("Field name").fill("Total")
    page.keyboard.press("Enter")
    expect(target(page, "Total").locator(".value")).to_have_text("26")
    expect(page.get_by_label("Type", exact=True)).to_contain_text("Person")

    page.get_by_role("link", name="Transforms").click()
    button(page, "Add group").last.click()
    group = page.get_by_label("Condition 3")
    button(group, "Remove condition").last.click()
    group.get_by_label("Field", exact=True).select_option("price")
    group.get_by_label("Comparison").select_option("lessThan")
    group.get_by_label("Kind of value").select_option("from")
    group.get_by_label("Value", exact=True).select_option("compare_at_price")
    expect(group).to_contain_text("Passes")
    text = saved(page, console)
    assert "  - {any: [{field: price, op: lessThan, value: {field: compare_at_price}}]}\n" in text
    assert (
        '  Total: {from: "lines[*]", steps: [{each: {from: each, steps: [{multiply: {field: count}}]}}, sum]}\n' in text
    )


def test_drafts_and_samples_outlast_a_namesake_a_discard_and_a_reload(orders, console):
    page = orders
    page.on("dialog", lambda asked: asked.accept())
    target(page, "Size").click()
    page.get_by_label("Default").fill("L")
    button(page, "Discard").click()
    button(page.locator("dialog"), "Discard").click()
    expect(page.get_by_label("Default")).to_have_value("M")
    expect(source(page, "zip")).to_be_visible()

    for _ in range(2):
        page.get_by_role("link", name="Mappings").click()
        button(page, "New mapping").click()
        page.get_by_label("Name", exact=True).fill("twin")
        page.get_by_label("Webhooks from").select_option("shop")
        page.get_by_label("Rows into").select_option("backend")
        button(page, "Continue").click()
        expect(page.get_by_label("Description").or_(page.get_by_text("unsaved mapping “twin”"))).to_be_visible()
    expect(page.get_by_text("unsaved mapping “twin”")).to_be_visible()
    page.goto(f"{console.address}/#/mappings/twin.yaml/setup")
    page.get_by_label("Description").fill("Kept")
    page.reload()
    expect(page.get_by_label("Description")).to_have_value("Kept")


def test_a_stopped_console_is_announced_and_its_next_start_takes_up_the_edits(browser, console, tmp_path):
    for name, text in (
        ("orders.yaml", ORDERS),
        ("connections.yaml", (console.directory / "connections.yaml").read_text()),
    ):
        (tmp_path / name).write_text(text)
    with browser.new_context() as context:
        second, page = context.new_page(), context.new_page()  # A tab behind another draws once a second.
        with serve_console(console.stack, tmp_path, local=True) as link:
            page.goto(link)
            page.get_by_role("link", name="orders", exact=True).click()
            paste_sample(page, json.dumps(ORDER))
            second.goto(link.replace("token=", "token=wrong"))
            expect(second.get_by_role("heading", name="Mappings")).to_be_visible()
            target(page, "Size").click()
        page.get_by_label("Default").fill("L")
        expect(page.get_by_text("The console has stopped.")).to_be_visible()
        with serve_console(console.stack, tmp_path, local=True) as link:
            page.get_by_label("New link").fill(link)
            button(page, "Reconnect").click()
            expect(page.locator("#lost")).to_be_empty()
            button(page, "Save").click()
            expect(page.get_by_text("Saved orders.yaml")).to_be_visible()
            expect(source(page, "zip")).to_be_visible()
    assert (tmp_path / "orders.yaml").read_text() == ORDERS.replace("default: M", "default: L")


def test_a_notion_table_is_proposed_beside_its_body_and_a_saved_test_says_what_is_live(page, console):
    console.write("connections.yaml", "shop: {type: webhook, auth: token}\nnotion: {type: notion}\n")
    notion = f"destination: {{connection: notion, database: {'a' * 32}, body: Details}}\n"
    console.write("orders.yaml", f"source: {{connection: shop}}\n{notion}")
    page.goto(f"{console.address}/#/mappings/orders.yaml/fields")
    paste_sample(page, json.dumps(ORDER))
    expect(source(page, "lines[*].count")).to_have_accessible_name(re.compile(r"2 ?, +4"))
    expect(target(page, "Details")).to_contain_text("Page content")
    button(page, "Auto-map").click()
    button(page, "Add fields").click()
    expect(target(page, "Price").locator(".value")).to_have_text("7")
    source(page, "size").click()
    target(page, "Details").click()
    button(page, "Close the field").click()
    button(page, "Save as a test").click()
    button(page, "Save the test").click()
    expect(page.get_by_text("orders.test.yaml. It is not live.")).to_be_visible()

    page.get_by_role("link", name="Connections", exact=True).click()
    page.get_by_role("region", name="shop", exact=True).get_by_role("button", name="Enter").first.click()
    page.keyboard.type("a-long-made-up-secret\n")
    expect(page.get_by_text("Stored the")).to_be_visible()
