"""A row that is taken back goes only where its app shows that it holds nobody's work."""

from unittest.mock import patch

import pytest

from hookmap.model.secret import Secret
from hookmap.net.http import Network
from hookmap_tools.local.sandbox.airtable.records import Records
from tests.destinations.rigs import TOKEN
from tests.destinations.rigs.postgres import Database
from tests.pipeline.deliver.test_apps import TABLES
from tests.pipeline.deliver.test_references import customer
from tests.pipeline.deliver.test_taking_back import (
    BILLS,
    CUSTOMERS,
    GERMAN,
    KEPT,
    bill,
    said,
    written,
)
from tests.support.postgres import shared_server


def in_app(make_world, app, destination, fields="{firstname: status, lastname: note}"):
    connections = f"{CUSTOMERS['connections.yaml'].rstrip()}\n        target: {{type: {app}}}\n"
    mapping = f"source: {{{BILLS}}}\ndestination: {destination}\nfields: {fields}\n{GERMAN}"
    return make_world(files=CUSTOMERS | {"connections.yaml": connections, "bills.yaml": mapping})


@pytest.mark.parametrize("app", TABLES)
@pytest.mark.parametrize("earlier", [[], [bill(2, "draft")]])
def test_in_each_app(make_world, app, earlier):
    world = in_app(make_world, app, {"connection": "target", **TABLES[app][0], "key": "ref"})
    world.deliver("stripe", customer(1, "DE"), *earlier, bill(note="last"), customer(3, "US"))
    is_kept = not earlier and app != "airtable"
    expected = [("draft", None)] if earlier else [(None, None)] * is_kept
    assert [(row.get("firstname") or None, row.get("lastname") or None) for row in world.rows("bills")] == expected
    assert said(world) == [KEPT] * is_kept


@pytest.mark.parametrize("body", ["", "body: Details, bodyFormat: markdown"], ids=["unmapped", "markdown"])
def test_a_notion_page_that_someone_has_written_in_stays(make_world, body):
    destination = f"{{connection: target, database: {TABLES['notion'][0]['database']}, key: ref, {body}}}"
    world = in_app(make_world, "notion", destination, f"{{firstname: status, {body and 'Details: note'}}}")
    world.deliver("stripe", customer(1, "DE"), bill())
    (page,) = world.rows_by_id("bills")
    target = world.target("bills") | {"body": "Details"}
    world.app("bills").edit(target, page, {"Details": "My call"})
    world.deliver("stripe", customer(2, "US"))
    assert (world.app("bills").rows(target)[page]["Details"], said(world)) == ("My call", [KEPT])


@pytest.mark.parametrize("typed", [{}, {"lastname": "call Kim"}])
def test_so_does_a_sheets_row_with_what_is_typed_into_a_column_of_no_type(make_world, typed):
    destination = f"{{connection: target, spreadsheet: {'s' * 44}, tab: Bills, key: ref}}"
    world = in_app(make_world, "sheets", destination)
    world.deliver("stripe", customer(1, "DE"), bill(note="last"))
    world.by_hand("bills", *world.rows_by_id("bills"), typed)
    world.deliver("stripe", customer(2, "US"))
    assert (world.rows("bills"), said(world)) == ([{"ref": "in_1", **typed}], [KEPT])


@pytest.mark.parametrize(
    ("native", "more", "stays"),
    [("formula", {}, False), ("formula", {"commentCount": 1}, True), ("someNewType", {}, True)],
)
def test_and_an_airtable_record_with_a_comment_or_a_field_of_an_unknown_type(make_world, native, more, stays):
    world, page = written(make_world), Records.page
    field = {"id": "fldOther000000000", "name": "Other", "native": native, "readOnly": True}
    world.reshape("bills", lambda schema: schema["fields"].append(field))

    def with_more(records, options):
        answer, asked = page(records, options), options.get("recordMetadata", ())
        for record in answer["records"]:
            record["fields"] |= {} if "fields" in options else {field["id"]: "x"}
            record |= {name: value for name, value in more.items() if name in asked}
        return answer

    with patch.object(Records, "page", with_more):
        world.deliver("stripe", customer(2, "US"))
    assert (len(world.rows("bills")), said(world)) == (int(stays), [KEPT] * stays)


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        ("SELECT 1", False),
        ("CREATE TABLE calls (bill text REFERENCES bills (ref) ON DELETE CASCADE)", True),
        ("ALTER TABLE bills ADD scan bytea", True),
        ("ALTER TABLE bills ADD notes jsonb; UPDATE bills SET notes = '[1]'", True),
    ],
)
def test_and_a_postgres_row_that_may_take_something_unseen_along(make_world, change, stays):
    database, world = Database(), make_world(files={})
    database.sql("CREATE TABLE customers (ref text PRIMARY KEY, status text)")
    database.sql("CREATE TABLE bills (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ref text UNIQUE, status text)")
    connection = shared_server().connection | {"type": "postgres", "user": "hookmap"}
    mapping = (
        "source: {{connection: stripe, events: [{0}.*]}}\ndestination: {{connection: db, table: {0}s, key: ref}}\n"
        "fields: {{status: {1}}}\n"
    )
    files = {
        "customers.yaml": mapping.format("customer", "country"),
        "bills.yaml": mapping.format("bill", "status") + GERMAN,
    }
    world.push(files | {"connections.yaml": f"stripe: {{type: stripe}}\ndb: {connection}"})
    world.transport = world.stack.transport = Network()
    world.store.secrets.put("db", Secret(token=TOKEN))
    world.deliver("stripe", customer(1, "DE"), bill())
    assert database.sql("SELECT ref, status FROM bills") == [("in_1", "open")]
    database.sql(change)
    world.deliver("stripe", customer(2, "US"))
    assert (database.sql("SELECT ref, status FROM bills"), said(world)) == ([("in_1", None)] * stays, [KEPT] * stays)
