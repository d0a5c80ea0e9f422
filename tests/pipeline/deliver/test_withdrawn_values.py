"""An event that shows there is no such value any more takes back the one that an earlier event wrote."""

import pytest

from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import codes, stripe_event

FEED = {
    "connections.yaml": CONNECTIONS["connections.yaml"].replace("eventType: type", "eventType: type, eventTime: at")
}


def issue(second, **members):
    return {"type": "issue", "id": "i1", "at": f"2026-01-01T00:00:0{second}Z", "title": "T", **members}


def issues(make_world, spec, **others):
    return make_world(
        files=FEED | mapped("issues", "connection: app, events: [issue]", {"F": spec, "T": "title"}) | others
    )


PEOPLE = [{"login": "kim", "hours": 2}]


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "reversed"])
@pytest.mark.parametrize(
    ("spec", "before", "after"),
    [
        ("{from: 'who[*].login', steps: [first]}", PEOPLE, []),
        ("{from: who, steps: [last, {jsonPath: login}]}", PEOPLE, []),
        ("{from: 'who[*].hours', steps: [max]}", PEOPLE, []),
        ("{from: 'who[*].hours', steps: [sum]}", PEOPLE, [{"hours": None}]),
        (
            "{from: who, steps: [{where: [{field: hours, op: equals, value: 2}]}, {each: login}, first]}",
            PEOPLE,
            [{"hours": 1}],
        ),
        ("{cases: [{from: 'who[*].login', steps: [first]}]}", PEOPLE, []),
        ("{from: who, steps: [{splitName: last}]}", "Kim Lee", "Kim"),
    ],
)
def test_the_cell_is_cleared(make_world, spec, before, after, order):
    world = issues(make_world, spec)
    for event in [issue(1, who=before), issue(2, who=after)][::order]:
        world.deliver("app", event)
    assert (column(world, "issues", "F"), world.failures_queue()) == ({"i1": None}, [])


@pytest.mark.parametrize(
    ("settings", "after", "expected"),
    [
        ("", {}, "kim"),
        ("", {"who": [{"hours": 1}]}, "kim"),
        (", onNull: keep", {"who": []}, "kim"),
        (", default: nobody", {"who": []}, "nobody"),
        (", default: nobody", {}, "kim"),
    ],
)
def test_unless_the_event_does_not_say_or_the_field_does(make_world, settings, after, expected):
    world = issues(make_world, f"{{from: 'who[*].login', steps: [first]{settings}}}")
    world.deliver("app", issue(1, who=PEOPLE))
    world.deliver("app", issue(2, **after))
    assert column(world, "issues", "F") == {"i1": expected}


def test_what_a_person_has_typed_stays_and_a_cell_that_was_never_filled_costs_no_call(make_world):
    world = issues(make_world, "{from: 'who[*].login', steps: [first]}")
    world.deliver("app", issue(1, who=[]))
    calls = len(world.apps["airtable"].calls)
    world.deliver("app", issue(2, who=[]))
    assert len(world.apps["airtable"].calls) == calls + 1
    world.deliver("app", issue(3, who=PEOPLE))
    world.by_hand("issues", *world.rows_by_id("issues"), {"F": "jo"})
    world.deliver("app", issue(4, who=[]))
    assert column(world, "issues", "F") == {"i1": "jo"}


def test_a_lookup_does_not_keep_another_records_value(make_world):
    companies = mapped("companies", "connection: app, events: [company]", {"Name": "title"})
    world = issues(make_world, "{from: company, steps: [{lookupField: {mapping: companies, path: vat}}]}", **companies)
    world.deliver("app", issue(0, type="company", id="acme", vat="DE1"), issue(0, type="company", id="bolt"))
    world.deliver("app", issue(1, company="acme"))
    assert column(world, "issues", "F") == {"i1": "DE1"}
    world.deliver("app", issue(2, company="bolt"))
    assert column(world, "issues", "F") == {"i1": None}


@pytest.mark.parametrize(
    ("spec", "before", "after", "expected"),
    [
        ("'items.data[0].price.metadata.tier'", {"metadata": {"tier": "gold"}}, {"metadata": {}}, None),
        ("'items.data[0].price.card.last4'", {"card": {"last4": "4242"}}, {"sepa_debit": {}}, None),
        ("{template: '*{items.data[0].price.card.last4}'}", {"card": {"last4": "4242"}}, {"sepa_debit": {}}, None),
        ("'items.data[0].price.card.last4'", {"card": {"last4": "4242"}}, None, "4242"),
    ],
)
def test_an_object_within_stripes_has_all_of_its_members(make_world, spec, before, after, expected):
    world = make_world(files=CONNECTIONS | mapped("plans", "connection: stripe", {"F": spec, "T": "status"}))
    for second, price in enumerate((before, after)):
        items = {"items": {"data": [{"price": price}]}} if price else {}
        record = {"id": "sub_1", "status": "active"} | items
        world.deliver(
            "stripe", stripe_event("customer.subscription.updated", record) | {"created": 1_750_000_000 + second}
        )
    assert column(world, "plans", "F") == {"sub_1": expected}


def changed(second, name, value):
    event = {"subscriptionType": "contact.propertyChange", "eventId": second, "objectId": 1}
    return [event | {"occurredAt": 1_750_000_000_000 + second * 1000, "propertyName": name, "propertyValue": value}]


def test_a_hubspot_event_with_one_property_says_nothing_of_the_others(make_world):
    hot = "{when: [{field: properties.score, op: greaterThan, value: 50}], value: Hot}"
    fields = {
        "Last": "properties.lastname",
        "Name": "{template: '{properties.firstname} {properties.lastname}'}",
        "Heat": f"{{cases: [{hot}, {{value: Cold}}]}}",
    }
    world = make_world(files=CONNECTIONS | mapped("contacts", "connection: hubspot", fields))
    world.deliver("hubspot", changed(1, "score", "90"))
    world.deliver("hubspot", changed(2, "lastname", "Lee"))
    assert world.rows("contacts") == [{"Id": "0-1:1", "Last": "Lee", "Heat": "Hot"}]
    assert [codes(run) for run in world.runs()] == [[], ["partial_event"]]
    world.deliver("hubspot", changed(3, "score", "10"))
    assert column(world, "contacts", "Heat") == {"0-1:1": "Cold"}


@pytest.mark.parametrize(
    ("spec", "changes", "expected"),
    [
        ("{from: [properties.a, properties.b]}", [("a", "1"), ("b", "")], "1"),
        ("{from: [properties.a, properties.b]}", [("b", "2"), ("a", "")], "2"),
        ("{from: [properties.a, properties.b]}", [("b", "2"), ("b", "3")], "3"),
        ("{from: properties.a, steps: [{format: '{value} {properties.b}'}]}", [("a", "1")], None),
        ("{cases: [CASE_A_IS_1, CASE_B_IS_2]}", [("a", "1"), ("b", "2")], "one"),
    ],
)
def test_nor_do_fallbacks_formats_and_cases_take_it_for_empty(make_world, spec, changes, expected):
    for name, value, result in (("a", 1, "one"), ("b", 2, "two")):
        case = f"{{when: [{{field: properties.{name}, op: equals, value: '{value}'}}], value: {result}}}"
        spec = spec.replace(f"CASE_{name.upper()}_IS_{value}", case)
    world = make_world(files=CONNECTIONS | mapped("contacts", "connection: hubspot", {"F": spec, "T": "objectId"}))
    for second, change in enumerate(changes, 1):
        world.deliver("hubspot", changed(second, *change))
    assert (column(world, "contacts", "F"), codes(world.runs()[-1])) == ({"0-1:1": expected}, ["partial_event"])


def test_the_default_for_a_withdrawn_value_spares_what_a_person_has_typed(make_world):
    world = issues(make_world, "{from: 'who[*].login', steps: [first], default: nobody}")
    world.deliver("app", issue(1, who=[]))
    calls = len(world.apps["airtable"].calls)
    world.deliver("app", issue(2, who=[]))
    assert (column(world, "issues", "F"), len(world.apps["airtable"].calls)) == ({"i1": "nobody"}, calls + 1)
    world.by_hand("issues", *world.rows_by_id("issues"), {"F": "jo"})
    world.deliver("app", issue(3, who=[]))
    assert column(world, "issues", "F") == {"i1": "jo"}
    world.deliver("app", issue(4, who=PEOPLE))
    world.by_hand("issues", *world.rows_by_id("issues"), {"F": "al"})
    world.deliver("app", issue(5, who=[]))
    assert column(world, "issues", "F") == {"i1": "al"}
