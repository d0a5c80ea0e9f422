"""An event that shows there is no such value any more takes back the one that an earlier event wrote."""

from itertools import permutations

import pytest

from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import stripe_event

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
        ("{from: 'who[*].hours', steps: [max]}", PEOPLE, [{"login": "jo"}]),
        ("{from: 'who[*].hours', steps: [sum]}", PEOPLE, [{"login": "jo"}]),
        ("{from: who, steps: [{each: hours}, sum]}", PEOPLE, [{"login": "jo"}]),
        ("{cases: [{when: [{field: who, op: greaterThan, value: 5}], value: Many}]}", 6, 5),
        ("{cases: [{when: [{field: $.who, op: equals, value: kim}], value: Mine}]}", "kim", "jo"),
        ("{cases: [{when: [{field: who.login, op: isNotEmpty}], value: Taken}]}", PEOPLE[0], None),
        ("{cases: [{when: [{field: 'who[*].login', op: contains, value: kim}], value: Mine}]}", PEOPLE, []),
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


@pytest.mark.parametrize(
    ("key", "condition", "result", "before", "after", "expected"),
    [
        ("", "status", "value: Late", {"status": "x"}, {"status": "y"}, None),
        (", key: id", "status", "value: Late", {"status": "x"}, {"status": "y"}, None),
        ("", "status", "value: Late", {"status": "x"}, {}, "Late"),
        ("", "status", "from: note", {"status": "x", "note": "then"}, {"status": "y", "note": "now"}, "then"),
        ("", "action", "value: Opened", {"action": "x"}, {"action": "y"}, "Opened"),
        (
            "",
            "meta.event_name",
            "value: Opened",
            {"meta": {"event_name": "x"}},
            {"meta": {"event_name": "y"}},
            "Opened",
        ),
        ("", "$event.type", "value: Opened", {"type": "x"}, {"type": "y"}, "Opened"),
        ("", "course", "value: Passed", {"course": "x"}, {"course": "y"}, None),
        (", key: title", "course", "value: Passed", {"course": "x"}, {"course": "y"}, "Passed"),
    ],
)
def test_a_label_goes_with_its_case_and_what_tells_of_an_event_stays(
    make_world, key, condition, result, before, after, expected
):
    fields = {"F": f"{{cases: [{{when: [{{field: {condition}, op: equals, value: x}}], {result}}}]}}", "T": "title"}
    world = make_world(files=FEED | mapped("issues", f"connection: app{key}", fields))
    world.deliver("app", issue(1, **before))
    world.deliver("app", issue(2, **after))
    assert list(column(world, "issues", "F").values()) == [expected]


def paid(second, kind, number, network):
    record = {"id": f"pi_{number}", "object": kind, "status": "open", "payment_method_options": {"link": {}}}
    if kind == "checkout.session":
        record |= {"id": f"cs_{number}", "payment_intent": f"pi_{number}"}
    if network:
        record["payment_method_options"] = {"card": {"network": network}}
    return stripe_event(f"{kind}.updated", record) | {"id": f"evt_{number}_{second}", "created": 1_750_000_000 + second}


SESSION, INTENT = "checkout.session", "payment_intent"


@pytest.mark.parametrize("mappings", [1, 2])
@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([(INTENT, "visa"), (SESSION, None)], "visa"),
        ([(SESSION, "visa"), (INTENT, None)], "visa"),
        ([(INTENT, "visa"), (INTENT, None), (SESSION, None)], None),
        ([(SESSION, "visa"), (INTENT, "amex"), (INTENT, None)], "visa"),
        ([(SESSION, "visa"), (INTENT, "amex"), (SESSION, None)], "amex"),
    ],
)
def test_one_kind_of_stripe_object_withdraws_only_its_own_value(make_world, mappings, story, expected):
    fields = {"F": "payment_method_options.card.network", "T": "status"}
    files = mapped("paid", "connection: stripe, key: {from: [payment_intent, id]}", fields)
    if mappings == 2:
        files = mapped("paid", f"connection: stripe, events: [{INTENT}.*]", fields) | mapped(
            "sessions", f"connection: stripe, events: [{SESSION}.*], key: payment_intent", fields, table="paid"
        )
    world, orders = make_world(files=CONNECTIONS | files), list(permutations(range(len(story))))
    for step in range(len(story)):
        world.deliver("stripe", *(paid(o[step], story[o[step]][0], n, story[o[step]][1]) for n, o in enumerate(orders)))
    assert list(column(world, "paid", "F").values()) == [expected] * len(orders)
