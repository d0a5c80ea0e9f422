import json
import re

import msgspec
import pytest
from playwright.sync_api import expect

from hookmap.model.schema import Field, Option, Schema
from hookmap_tools.operations.authoring.profile import chosen_timezone, set_timezone
from tests.support.console import example_body
from tests.support.marks import runs_the_stack
from tests.support.page import add_step, button, paste_sample, source, target

pytestmark = [runs_the_stack, pytest.mark.xdist_group("console-browser")]

TABLE = {"base": "appExample0000001", "table": "Variants"}
VARIANTS = Schema(
    name="Variants",
    fields=(
        Field("fldVariantId00000", "Variant ID", "text"),
        Field("fldSku00000000000", "SKU", "text"),
        Field("fldPrice000000000", "Price", "number"),
        Field("fldWas00000000000", "Was", "number"),
        Field("fldSize0000000000", "Fit", "select", options=(Option("Small"), Option("Medium"), Option("Large"))),
    ),
)
ORDERS = """\
# Kept as it is.
source: {connection: shop, events: [order]}
destination: {connection: backend}
fields:
  Total: {from: total, steps: [{multiply: 0.10}]} # A tenth.
  Ref: {from: [ref, id], default: 12345678901234567890123}
  Size:
    cases:
      - {when: [{field: total, op: greaterThan, value: 49.00}], value: big}
      - {value: small}
  constructor: {template: "{note}!"}
"""


def publish(page, version):
    button(page, "Publish…").click()
    button(page, f"Publish version {version}").click()
    expect(page.get_by_text(f"Version {version} of variants is live")).to_be_visible()


def open_orders(page, console, rest="fields"):
    page.goto(f"{console.address}/#/mappings/orders.yaml/{rest}")
    expect(page.get_by_role("heading", name="orders")).to_be_visible()


def product(size="Small"):
    body = example_body("shopify-products-update")
    body["variants"][0] |= {"compare_at_price": "$1,299.99", "option1": size}
    return body


def set_up_variants(page):
    button(page, "New mapping").click()
    page.get_by_label("Name", exact=True).fill("variants")
    page.get_by_label("Webhooks from").select_option("shopify")
    page.get_by_label("Rows into").select_option("airtable")
    button(page, "Continue").click()
    page.get_by_label("Events", exact=True).select_option("products/update")
    page.get_by_label("One row for each").select_option(label="Variant (3 rows in the sample)")
    page.get_by_label("Base").fill(TABLE["base"])
    page.get_by_label("Table").fill(TABLE["table"])
    button(page, "Pull fields").click()
    expect(page.get_by_text("Variants has 5 fields")).to_be_visible()
    page.get_by_role("link", name="Map the fields").click()


def test_a_mapping_is_built_published_and_its_failure_fixed_and_replayed(page, console):
    console.local.apps["airtable"].seed(TABLE, VARIANTS)
    console.deliver("shopify", product(), event="products/update")
    set_up_variants(page)
    expect(page.locator(".group")).to_contain_text(["Variant", "Inventory", "Product"])

    button(page, "Auto-map").click()
    expect(target(page, "SKU")).to_contain_text("APRON-S")
    expect(target(page, "Variant ID")).to_contain_text("45000000000101")
    source(page, "compare_at_price").drag_to(target(page, "Was"), steps=4)
    expect(page.get_by_label("Strip currency")).to_be_checked()
    expect(page.locator(".wire")).to_have_count(3)

    add_step(page, "convert")
    page.get_by_label("To", exact=True).select_option("integer")
    expect(page.locator(".reading .value")).to_have_text(["$1,299.99", "1299.99", "1299", "1299"])
    expect(page.get_by_role("group", name="Step 2: Convert").locator(".notice.warning")).to_be_visible()

    target(page, "Fit").click()
    page.get_by_label("Required", exact=True).last.check()
    expect(target(page, "Fit").locator(".star")).to_have_css("color", "rgb(192, 38, 58)")
    button(page, "Publish…").click()
    expect(page.get_by_text("1 problem to fix first")).to_be_visible()
    expect(button(page, "Publish")).to_be_disabled()
    button(page, "Cancel").click()
    source(page, "option1").click()
    target(page, "Fit").click()

    page.get_by_role("link", name="Transforms").click()
    button(page, "Add condition").click()
    page.get_by_label("Field", exact=True).select_option("inventory_quantity")
    page.get_by_label("Comparison").select_option("greaterThan")
    page.get_by_label("Value", exact=True).fill("0")
    expect(page.get_by_text("This record passes. 2 of the sample's 3 records")).to_be_visible()
    publish(page, 1)

    assert console.local.reload().empty, "the saved file is what the stack runs"
    console.deliver("shopify", product(), product("Petite") | {"id": 2}, event="products/update")
    rows = {row["SKU"]: row for row in console.local.rows("variants").values()}
    assert (rows.keys(), rows["APRON-S"]["Was"]) == ({"APRON-S", "APRON-L"}, 1299)

    page.get_by_role("link", name="Runs").click()
    page.get_by_role("searchbox").fill("45000000000101")
    expect(page.locator(".runs tbody tr")).to_have_count(2)
    page.locator("tr", has_text="Delivered").click()
    expect(page.locator("dialog tr", has_text="Was").locator(".value")).to_have_text(["$1,299.99", "1299"])
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Failures").click()
    button(page, "Preview replay").click()
    expect(page.get_by_text("publish your fix first")).to_be_visible()
    button(page, "Cancel").click()
    page.get_by_role("link", name="Fix Fit").click()
    add_step(page, "lookup")
    page.get_by_label("Input 1").fill("Petite")
    page.get_by_label("Output 1").fill("Medium")
    page.get_by_label("On missing").select_option("keep")
    expect(page.locator(".reading.final")).to_contain_text("Medium")
    publish(page, 2)
    expect(page.locator("tr.changed", has_text="Fit")).to_contain_text("Medium")
    button(page, "Replay 1 record").click()
    expect(page.get_by_text("1 of 1 record written.")).to_be_visible()
    button(page, "Done").click()
    expect(page.get_by_text("No open failures")).to_be_visible()
    assert {row["SKU"]: row["Fit"] for row in console.local.rows("variants").values()}["APRON-S"] == "Medium"


def test_the_token_leaves_the_address_and_a_stranger_is_told_what_to_do(page, console, browser):
    assert console.token not in page.url
    with browser.new_context() as other:
        stranger = other.new_page()
        stranger.goto(page.url)
        expect(stranger.get_by_text("Open the link that hookmap printed").first).to_be_visible()


def test_numbers_and_what_has_no_form_survive_an_edit(page, console):
    console.write("orders.yaml", ORDERS)
    open_orders(page, console, "fields?field=Total")
    note = "<img src=x onerror=alert(1)>"
    paste_sample(page, f'{{"id": 9007199254740993123, "total": 49.00, "note": "{note}"}}')
    expect(source(page, "id").locator(".value")).to_have_text("9007199254740993123")
    expect(source(page, "total").locator(".value")).to_have_text("49.00")
    expect(target(page, "constructor").locator(".value")).to_have_text(f"{note}!")
    expect(page.get_by_label("Factor")).to_have_value("0.10")
    page.get_by_label("Factor").fill("0.00000010")
    for name in ("Ref", "Size"):
        target(page, name).click()
        page.get_by_label("Required", exact=True).last.check()
    page.get_by_label("Name of a new field").fill("Fee")
    page.keyboard.press("Enter")
    page.get_by_label("Kind of source").select_option("value")
    page.get_by_label("Constant").fill("2.50")
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Saved orders.yaml")).to_be_visible()
    assert (console.directory / "orders.yaml").read_text() == (
        ORDERS.replace("0.10", "0.00000010")
        .replace("890123}", "890123, required: true}")
        .replace("small}\n", "small}\n    required: true\n")
        + "  Fee: {value: 2.50}\n"
    )


def test_fields_connect_and_steps_move_by_keyboard_alone(page, console):
    console.write("orders.yaml", ORDERS.replace("[{multiply: 0.10}]", "[{multiply: 2}, {add: 1}]"))
    open_orders(page, console)
    paste_sample(page, '{"id": 1, "total": 5, "tax": 7}')
    expect(target(page, "Total").locator(".value")).to_have_text("11")
    keys = page.keyboard
    keys.press("/")
    keys.type("tax\n")
    keys.type("total\n")
    expect(target(page, "Total").locator(".value")).to_have_text("15")
    keys.press("Enter")
    expect(page.get_by_label("Field details")).to_be_focused()
    page.get_by_label("Move down").first.press("Enter")
    expect(target(page, "Total").locator(".value")).to_have_text("16")
    keys.press("Escape")
    keys.press("Delete")
    expect(target(page, "Total")).to_have_count(0)
    keys.press("Control+z")
    expect(target(page, "Total").locator(".value")).to_have_text("16")


def test_a_file_changed_underneath_is_not_overwritten(page, console):
    console.write("orders.yaml", ORDERS)
    open_orders(page, console, "fields?field=Total")
    page.get_by_label("Factor").fill("3")
    theirs = console.write("orders.yaml", ORDERS.replace("0.10", "4"))["text"]
    button(page, "Save").click()
    button(page, "Drop my edits").click()
    expect(page.get_by_text("Not published")).to_be_visible()
    target(page, "Total").click()
    expect(page.get_by_label("Factor")).to_have_value("4")
    assert (console.directory / "orders.yaml").read_text() == theirs


def test_schema_changes_lead_to_their_fields_and_new_fields_appear(page, console):
    console.write("orders.yaml", ORDERS.replace("[order]", "[drifting]"))
    console.local.reload()
    steady = {"type": "drifting", "total": 5, "note": "hello"}
    console.deliver("shop", *({**steady, "id": n} for n in range(11)))
    drifted = {"type": "drifting", "total": "5", "coupon": "X"}
    for first in range(20, 40, 5):  # How many it takes depends on how the steady ones fell to the workers.
        console.deliver("shop", *({**drifted, "id": first + n} for n in range(5)))
        if "no longer sent" in json.dumps(console.call("changes")):
            break
    open_orders(page, console, "schema")
    expect(page.locator("tr", has_text="Note is no longer sent")).to_contain_text(re.compile(r"\d\d:\d\d:\d\d"))
    page.get_by_role("link", name="Open Total").click()
    expect(page.get_by_label("Field details")).to_contain_text("Total changed from number to text")
    expect(target(page, "constructor")).to_contain_text("Source removed")
    page.set_viewport_size({"width": 853, "height": 533})  # 150% zoom.
    expect(target(page, "Total").locator(".badge")).not_to_have_count(0)
    for name in (target(page, "Total").locator(".name"), target(page, "constructor").locator(".name")):
        assert name.evaluate("name => name.scrollWidth - name.clientWidth") == 0
    target(page, "Size").click()
    expect(button(page, "Auto-map")).to_be_in_viewport(ratio=1)
    paste_sample(page, json.dumps({**steady, "id": 1}))
    expect(source(page, "coupon")).to_contain_text("New")


def test_runs_show_in_the_chosen_zone_and_a_failure_is_discarded(page, console):
    console.write("orders.yaml", ORDERS)
    console.local.reload()
    console.deliver("shop", {"type": "order", "id": "bad-total", "total": "many"})
    (run,) = console.call("runs", search="bad-total")["runs"]
    page.goto(f"{console.address}/#/runs?search=bad-total")
    expect(page.locator("figcaption")).to_contain_text("1Failed")
    page.get_by_label("Time zone").select_option("Asia/Tokyo")
    hour = (int(run["time"][11:13]) + 9) % 24
    expect(page.locator(".runs tbody")).to_contain_text(f"{hour:02}{run['time'][13:19]}")
    assert chosen_timezone() == "Asia/Tokyo"
    set_timezone(None)

    page.get_by_role("link", name="Failures").click()
    expect(page.locator(".cause")).to_have_count(2)
    button(page, "Discard bad-total").first.click()
    expect(page.get_by_text("No open failures")).to_be_visible()
    assert console.stack.store.runs.get(run["id"]).status == "discarded"


def test_a_schema_and_a_sample_can_come_from_files(page, console):
    console.write("orders.yaml", "source: {connection: shop, events: [filed]}\ndestination: {connection: backend}\n")
    open_orders(page, console, "setup")
    page.locator("input[type=file]").set_input_files(
        {"name": "s.json", "mimeType": "application/json", "buffer": msgspec.json.encode(VARIANTS)}
    )
    expect(page.get_by_text("Variants has 5 fields")).to_be_visible()
    page.get_by_role("link", name="Map the fields").click()
    button(page, "Add sample").first.click()
    body = b'\xef\xbb\xbf{"id": 1, "sku": "A-1"}'
    page.get_by_label("A file").set_input_files({"name": "b.json", "mimeType": "application/json", "buffer": body})
    expect(page.get_by_label("Or paste")).to_have_value(re.compile("A-1"))
    button(page, "Use this sample").click()
    button(page, "Auto-map").click()
    expect(target(page, "SKU")).to_contain_text("A-1")


def test_edits_can_be_kept_on_a_file_that_changed_underneath(page, console):
    console.write("orders.yaml", ORDERS)
    open_orders(page, console, "fields?field=Total")
    page.get_by_label("Factor").fill("3")
    theirs = console.write("orders.yaml", ORDERS + "  Id: id # Theirs.\n")["text"]
    button(page, "Publish…").click()
    expect(page.get_by_text("Nothing that you edited was changed there")).to_be_visible()
    button(page, "Reload and keep my edits").click()
    button(page, "Save").click()
    expect(page.get_by_text("Saved orders.yaml")).to_be_visible()
    assert (console.directory / "orders.yaml").read_text() == theirs.replace("0.10", "3")

    page.get_by_label("Factor").fill("5")
    console.write("orders.yaml", theirs)
    button(page, "Save").click()
    expect(page.get_by_text("Total › steps › 1 › multiply")).to_be_visible()


def test_a_new_source_field_does_not_move_the_typing_to_another_step(page, console):
    text = ORDERS.replace("[order]", "[growing]").replace("{multiply: 0.10}", "{multiply: 2}, {multiply: 3}")
    console.write("orders.yaml", text)
    console.local.reload()
    console.deliver("shop", {"type": "growing", "id": 1, "total": 1})
    page.clock.install()
    page.reload()
    open_orders(page, console, "fields?field=Total")
    page.get_by_label("Factor").last.press("End")
    console.deliver("shop", {"type": "growing", "id": 2, "total": 1, "coupon": "X"})
    page.clock.fast_forward(11_000)
    expect(source(page, "coupon")).to_be_visible()
    page.keyboard.type("0")
    expect(target(page, "Total").locator(".value")).to_have_text("60")


def test_a_constant_keeps_its_line_breaks(page, console):
    console.write("orders.yaml", ORDERS + '  Sign: {value: "Thanks,\\nthe shop"}\n')
    open_orders(page, console, "fields?field=Sign")
    expect(page.get_by_label("Constant")).to_have_value("Thanks,\nthe shop")


def test_a_new_mapping_listens_to_its_samples_event(page, console):
    button(page, "New mapping").click()
    page.get_by_label("Name", exact=True).fill("variants")
    page.get_by_label("Webhooks from").select_option("shopify")
    page.get_by_label("Rows into").select_option("airtable")
    button(page, "Continue").click()
    paste_sample(page, json.dumps(product()))
    expect(page.get_by_text("does not say which event")).to_be_visible()
    page.get_by_label("Event type").fill("products/create")
    button(page, "Use this sample").click()
    expect(button(page, "Remove products/create")).to_be_visible()
