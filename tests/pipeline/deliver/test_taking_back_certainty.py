"""One filter that certainly failed at the event's time takes it back, of those that were in force when it came."""

import pytest

from tests.pipeline.deliver.test_carry_over import ACTIVE, NAME, people
from tests.pipeline.deliver.test_late_sending import sending, sent
from tests.pipeline.deliver.test_references import customer
from tests.pipeline.deliver.test_taking_back import (
    CUSTOMERS,
    FIELDS,
    GERMAN,
    KEPT,
    LOOKUP,
    OPEN,
    bill,
    bills,
    said,
    with_an_old_customer,
    written,
)
from tests.pipeline.deliver.test_taking_back_members import OFF, ON, START, said_by_people
from tests.support.hubspot_events import change, merge, with_token
from tests.support.tables import CONNECTIONS, column, dated, mapped
from tests.support.world import stripe_event

LINK = "{field: customer, steps: [{foreignKey: {mapping: customers, onMissing: skip}}], op: %s}"
IS_GERMAN = GERMAN.removeprefix("filters: [").removesuffix("]\n")
BY_PAYER = IS_GERMAN.replace("field: customer", "field: payer")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Note: note", "Note: memo"),
        ("events: [bill.*]", "events: [bill.*, credit.*]"),
        ("op: equals, value: DE", "op: in, value: [DE, AT]"),
        ("], op: equals, value: DE", ", lowercase], op: equals, value: de"),
        ("filters: [", "filters: [{field: status, op: notEquals, value: void}, "),
    ],
)
def test_an_edit_does_not_stop_it(make_world, old, new):
    world = written(make_world)
    world.edit("bills", old, new)
    world.deliver("stripe", customer(2, "US"))
    assert (world.rows("bills"), said(world)) == ([], [])
    world.deliver("stripe", customer(3, "DE"))
    assert world.rows("bills") == OPEN


@pytest.mark.parametrize(
    ("mapping", "old", "new", "country"),
    [
        ("bills", "op: in, value: [DE, AT]", "op: equals, value: DE", "AT"),
        ("bills", "filters: [", "filters: [{field: status, op: equals, value: paid}, ", "AT"),
        ("bills", "events: [bill.*]", "events: [bill.updated]", "US"),
        ("bills", "events: [bill.*]", "events: [bill.*], deleteOn: [bill.voided]", "US"),
        ("customers", "events: [customer.*]", "events: [customer.updated]", "US"),
    ],
)
def test_but_an_edit_is_never_the_reason(make_world, mapping, old, new, country):
    world = written(make_world, GERMAN.replace("op: equals, value: DE", "op: in, value: [DE, AT]"))
    world.edit(mapping, old, new)
    for second in (2, 3):
        world.deliver("stripe", customer(second, country))
        assert (column(world, "bills", "Status"), said(world)) == ({"in_1": "open"}, [KEPT])


@pytest.mark.parametrize(("setting", "rows"), [("timezone: Pacific/Auckland", OPEN), ("catchUp: false", [])])
def test_an_edit_of_the_connection_counts_if_it_may_read_events_in_another_way(make_world, setting, rows):
    world = written(make_world)
    world.push(
        {"connections.yaml": CONNECTIONS["connections.yaml"].replace("type: stripe", f"type: stripe, {setting}")}
    )
    world.restart_worker()
    world.deliver("stripe", customer(2, "US"))
    assert world.rows("bills") == rows


def test_nor_is_a_filter_that_is_new(make_world):
    world = bills(make_world, "", FIELDS | {"Note": f"{{from: customer, steps: [{LOOKUP}]}}"})
    world.deliver("stripe", customer(1, "DE"), bill())
    world.edit("bills", "fields:", f"{GERMAN}fields:")
    world.deliver("stripe", customer(2, "US"), customer(3, "FR"))
    assert column(world, "bills", "Status") == {"in_1": "open"}


def test_nor_a_path_that_is_no_longer_kept(make_world):
    def moved(second, city):
        members = {"id": "cus_1", "country": "DE", "city": city}
        return stripe_event("customer.updated", members, created=1_750_000_000 + second)

    in_city = IS_GERMAN.replace("country", "city").replace("op: equals, value: DE", "op: isNotEmpty")
    world = bills(make_world, f"filters: [{IS_GERMAN}, {in_city}]")
    world.deliver("stripe", moved(1, "Bonn"), bill())
    world.edit("bills", f"{IS_GERMAN}, {in_city}", in_city.replace("op: isNotEmpty", "op: equals, value: Bonn"))
    world.deliver("stripe", moved(2, "Ulm"))
    assert (world.rows("bills"), said(world)) == (OPEN, [KEPT])


@pytest.mark.parametrize(("late", "name"), [(OFF, "Kim Lee"), ({"plan": "free"}, "Kim Park")])
def test_nor_a_member_that_is_no_longer_carried(make_world, late, name):
    first, second = "{field: gold, op: equals, value: true}", "{field: plan, op: notEquals, value: free}"
    world = people(make_world, {"Name": NAME}, ACTIVE.replace("[", f"[{first}, "))
    world.deliver("app", dated(1, **ON, gold=True), dated(3, last="Park"))
    world.edit("people", first, second)
    world.deliver("app", dated(2, **late))
    assert column(world, "people", "Name") == {"1": name}


def test_nor_a_member_that_an_event_of_a_new_type_may_have_changed(make_world):
    world = people(make_world, {"Name": NAME}, ACTIVE, source="connection: app, events: [saved]")
    world.deliver("app", dated(1, **START), dated(3, type="activated", active=True), dated(4, last="Park"))
    world.edit("people", "events: [saved]", "events: [saved, activated]")
    world.deliver("app", dated(2, **OFF))
    assert (column(world, "people", "Name"), KEPT in said_by_people(world)) == ({"1": "Kim Park"}, True)


@pytest.mark.parametrize(
    ("filters", "rows"),
    [
        (f"{LINK % 'isNotEmpty'}, {IS_GERMAN}", []),
        (f"{BY_PAYER.replace('op: equals', 'op: notEquals')}, {IS_GERMAN}", []),
        (f"{{any: [{BY_PAYER}, {IS_GERMAN}]}}", OPEN),
    ],
    ids=["a link", "a missing record", "or a missing record"],
)
def test_what_is_not_known_counts_only_where_it_could_have_let_the_event_pass(make_world, filters, rows):
    world = bills(make_world, f"filters: [{filters}]")
    world.deliver("stripe", customer(1, "DE"), bill(payer="cus_2"), customer(2, "US"))
    assert (world.rows("bills"), KEPT in said(world)) == (rows, bool(rows))


@pytest.mark.parametrize(("second", "rows"), [(1, []), (9, OPEN)])
def test_a_link_counts_from_the_event_that_made_its_row(make_world, second, rows):
    world = bills(make_world, f"filters: [{LINK % 'isEmpty'}]")
    world.deliver("stripe", bill(), customer(second, "DE"))
    assert (world.rows("bills"), KEPT in said(world)) == (rows, bool(rows))


@pytest.mark.parametrize(("second", "count"), [(1, 1), (9, 0)])
def test_also_for_a_post_that_was_held_back(make_world, second, count):
    world = sending(make_world, "POST", f"filters: [{LINK % 'isNotEmpty'}]")
    world.deliver("stripe", bill(), customer(second, "DE"))
    assert len(sent(world)) == count


DELETION = customer(9, "DE", verb="deleted")


@pytest.mark.parametrize("later", [[DELETION], [DELETION, customer(10, "DE")]], ids=["deleted", "made again"])
def test_a_record_that_has_been_deleted_since_is_read_from_history(make_world, later):
    world = written(make_world)
    world.deliver("stripe", *later, customer(2, "US"))
    assert (world.rows("bills"), said(world)) == ([], [])
    world.deliver("stripe", customer(3, "DE"))
    assert world.rows("bills") == OPEN


def test_and_lets_a_post_go(make_world):
    world = sending(make_world, "POST")
    world.deliver("stripe", customer(1, "US"), bill(), DELETION, customer(2, "DE"))
    assert len(sent(world)) == 1


def test_one_that_was_deleted_before_and_has_no_history_shows_nothing(make_world):
    world = with_an_old_customer(bills(make_world))
    world.deliver("stripe", bill(), customer(2, "DE", verb="deleted"))
    assert (world.rows("bills"), "filter_in_doubt" in said(world)) == (OPEN, True)


def of_contacts(make_world, fields, filters=""):
    source = "connection: hubspot, key: objectId, events: [contact.propertyChange]"
    contacts = mapped("customers", source, {"Country": "properties.country"})
    text = mapped("bills", "connection: stripe", fields, filters)
    text["bills.yaml"] = text["bills.yaml"].replace("path: country", "path: properties.country")
    world = make_world(files=CONNECTIONS | contacts | text)
    world.deliver("hubspot", change(1, 11, "country", "DE"), change(1, 12, "country", "DE"))
    return world


@pytest.mark.parametrize(("named", "changed", "rows"), [(11, 11, []), (12, 12, []), (11, 12, OPEN), (12, 11, OPEN)])
def test_a_record_that_has_been_merged_since_counts_by_itself(make_world, named, changed, rows):
    world = of_contacts(make_world, FIELDS, GERMAN)
    world.deliver("stripe", bill(of=str(named)))
    world.deliver("hubspot", merge(9, 11, 12, 13), change(2, changed, "country", "US"))
    assert (world.rows("bills"), said(world)) == (rows, [])


@pytest.mark.parametrize(("merged", "country"), [(9, "US"), (3, "DE")])
def test_and_gives_a_cell_its_own_value(make_world, merged, country):
    world = of_contacts(make_world, {"Country": f"{{from: customer, steps: [{LOOKUP}]}}"})
    world.deliver("stripe", bill(of="12"))
    world.deliver("hubspot", merge(merged, 11, 12, 13), change(2, 12, "country", "US"))
    assert column(world, "bills", "Country") == {"in_1": country}


def test_one_that_was_merged_before_does_not_count_if_its_parts_disagree(make_world):
    world = of_contacts(make_world, FIELDS, GERMAN)
    world.deliver("stripe", bill(of="11"))
    world.deliver("hubspot", merge(3, 11, 12, 13), change(2, 11, "country", "US"))
    assert (world.rows("bills"), said(world)) == (OPEN, [KEPT])


def test_unless_the_survivor_has_been_read(make_world):
    world = of_contacts(lambda **options: with_token(make_world(**options), token=True), FIELDS, GERMAN)
    world.deliver("stripe", bill(of="11"))
    world.deliver("hubspot", change(2, 11, "country", "US") + merge(3, 11, 12, 13))
    assert (world.rows("bills"), said(world)) == ([], [])


def test_a_merged_record_fills_no_property_that_has_been_cleared_since(make_world):
    phone = LOOKUP.replace("country", "properties.phone")
    fields = {"Country": f"{{from: customer, steps: [{LOOKUP}]}}", "Phone": f"{{from: customer, steps: [{phone}]}}"}
    world = of_contacts(make_world, fields)
    world.deliver("hubspot", change(2, 12, "phone", "555"), merge(3, 11, 12), change(4, 11, "country", ""))
    world.deliver("stripe", bill(of="11"))
    assert world.rows("bills") == [{"Id": "in_1", "Phone": "555"}]


def test_a_property_that_the_event_leaves_out_settles_nothing(make_world):
    source = "connection: hubspot, key: objectId, events: [contact.propertyChange]"
    in_germany = IS_GERMAN.replace("field: customer", "field: objectId")
    is_gold_there = f"{{all: [{{field: properties.plan, op: equals, value: gold}}, {BY_PAYER}]}}"
    filters = f"filters: [{{any: [{is_gold_there}, {in_germany}]}}]"
    world = make_world(files=CUSTOMERS | mapped("bills", source, {"City": "properties.city"}, filters))
    world.deliver("stripe", customer(1, "DE", "11"))
    world.deliver("hubspot", [change(5, 11, "city", "Bonn")[0] | {"payer": "cus_2"}])
    world.deliver("stripe", customer(2, "US", "11"))
    assert (column(world, "bills", "City"), KEPT in said(world)) == ({"11": "Bonn"}, True)
