"""An event that shows there is no such value any more takes back the one that an earlier event wrote."""

import json
from itertools import permutations
from types import SimpleNamespace

import pytest

from hookmap.model.record import Choice, Rule
from hookmap.pipeline.deliver.order.old_entries import kept_apart
from hookmap.pipeline.deliver.order.ordering import cells_of
from hookmap.store.rows.ledger import Entry
from hookmap.store.runs import run_id
from hookmap_tools.operations.runs.explain import field_outcome
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import stripe_event

FEED = {
    "connections.yaml": CONNECTIONS["connections.yaml"].replace("eventType: type", "eventType: type, eventTime: at")
}


def issue(second, **members):
    return {"type": "issue", "id": "i1", "at": f"2025-06-15T00:00:0{second}Z", "title": "T", **members}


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
        ("", "status", "template: '{title} late'", {"status": "x"}, {"status": "y"}, None),
        ("", "status", "value: Late", {"status": "x"}, {}, "Late"),
        ("", "status", "from: note", {"status": "x", "note": "then"}, {"status": "y", "note": "now"}, None),
        ("", "kind", "value: Firm", {"kind": "x"}, {"kind": "y"}, None),
        ("", "type", "value: Opened", {"type": "x"}, {"type": "y"}, "Opened"),
        ("", "verb", "value: Opened", {"type": "a.x", "verb": "x"}, {"type": "a.y", "verb": "y"}, "Opened"),
        ("", "verb", "value: Opened", {"type": None, "verb": "x"}, {"type": None, "verb": "y"}, "Opened"),
        ("", "$event.type", "value: Opened", {"type": "x"}, {"type": "y"}, "Opened"),
        (", key: title", "course", "value: Passed", {"course": "x"}, {"course": "y"}, None),
        (", key: title", "course", "value: Passed", {"course": "x"}, {"id": "i2", "course": "y"}, "Passed"),
        (", key: title", "status", "value: Late", {"status": "x"}, {"id": "i2", "status": "y"}, None),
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


WHEN_DUE = "{{cases: [{{when: [{{field: status, op: equals, value: due}}], {}}}]{}}}"


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_cases_that_read_a_path_go_too_unless_they_say_when(make_world, order):
    gone = {
        "Owed": WHEN_DUE.format("from: owed", ""),
        "Body": WHEN_DUE.format("from: [$.nothing, $.owed], steps: [toNumber]", ""),
        "Nested": WHEN_DUE.format("cases: [{from: owed}]", ""),
        "Hours": WHEN_DUE.format("from: time_spent", ""),
        "Lead": WHEN_DUE.format("from: lead_time", ""),
        "Waits": WHEN_DUE.format("from: waiting_on", ""),
        "Other": "{cases: [{when: [{field: late, op: isNotEmpty}], from: owed}]}",
    }
    kept = {
        "Kept": WHEN_DUE.format("from: owed", ", onNull: keep"),
        "Event": WHEN_DUE.format("from: $event.time", ""),
        "Named": WHEN_DUE.format("from: updatedAt", ""),
        "Inner": WHEN_DUE.format("cases: [{from: at}]", ""),
        "Read": WHEN_DUE.format("from: mark, steps: [toDate]", ""),
        "Later": WHEN_DUE.format("from: mark", ", steps: [toDate]"),
        "Typed": WHEN_DUE.format("from: mark", ", type: date"),
        "Day": WHEN_DUE.format("from: mark", ""),
    }
    world = make_world(files=FEED | mapped("issues", "connection: app", gone | kept, types={"Day": "date"}))
    members = {
        "owed": 5,
        "time_spent": 2,
        "lead_time": 9,
        "waiting_on": "legal",
        "mark": "2026-01-01",
        "updatedAt": "2026-01-01",
    }
    story = [
        issue(at, status=status, late="yes" if status == "due" else None, **members)
        for at, status in enumerate(["open", "due", "paid"])
    ]
    for step in order:
        world.deliver("app", story[step])
    assert [set(row) for row in world.rows("issues")] == [{"Id", *kept}]


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "reversed"])
def test_stripes_amount_goes_and_its_time_stays(make_world, order):
    fields = {"Owed": WHEN_DUE.format("from: amount_due", ""), "Since": WHEN_DUE.format("from: period_end", "")}
    world = make_world(files=CONNECTIONS | mapped("bills", "connection: stripe", fields))
    record = {"id": "in_1", "currency": "usd", "amount_due": 500, "period_end": 1_750_000_000}
    for at, status in [(1, "due"), (2, "paid")][::order]:
        world.deliver(
            "stripe", stripe_event("invoice.updated", record | {"status": status}, created=1_750_000_000 + at)
        )
    assert world.rows("bills") == [{"Id": "in_1", "Since": "2025-06-15T15:06:40Z"}]


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "reversed"])
@pytest.mark.parametrize(
    ("after", "expected"),
    [({"a": None, "b_at": None}, None), ({"a": None, "b_at": "2"}, "2"), ({"a": ""}, None), ({"c": "3"}, "1")],
)
def test_cases_that_list_fallbacks_do_as_from_does(make_world, after, expected, order):
    cases = ", ".join(f"{{when: [{{field: {name}, op: isNotEmpty}}], from: {name}}}" for name in ("a", "b_at"))
    fields = {"F": f"{{cases: [{cases}]}}", "From": "{from: [a, b_at]}", "T": "title"}
    world = make_world(files=FEED | mapped("issues", "connection: app", fields))
    for event in [issue(1, a="1"), issue(2, **after)][::order]:
        world.deliver("app", event)
    assert [column(world, "issues", name)["i1"] or None for name in ("F", "From")] == [expected] * 2


@pytest.mark.parametrize(("after", "expected"), [("id_1", "1"), ({"fee": {}}, None)])
def test_but_what_is_empty_to_a_case_fails_no_record(make_world, after, expected):
    world = issues(make_world, "{cases: [{when: [{field: who.fee, op: isNotEmpty}], from: who.fee}]}")
    world.deliver("app", issue(1, who={"fee": "1"}), issue(2, who=after))
    assert (column(world, "issues", "F"), world.failures_queue()) == ({"i1": expected}, [])


MERGED_OR_CLOSED = (
    "{cases: [{when: [{field: merged, op: equals, value: true}], value: Merged},"
    " {when: [{field: state, op: equals, value: closed}], value: Closed}]}"
)


@pytest.mark.parametrize(("before", "expected"), [({"state": "closed"}, None), ({"merged": True}, "Merged")])
def test_a_label_needs_only_the_members_that_the_event_which_wrote_it_had(make_world, before, expected):
    world = issues(make_world, MERGED_OR_CLOSED)
    world.deliver("app", issue(1, **before), issue(2, state="open"))
    assert column(world, "issues", "F") == {"i1": expected}


@pytest.mark.parametrize("key", ["", ", key: email"])
def test_stripes_metadata_is_whole(make_world, key):
    fields = {
        "Tier": "metadata.tier",
        "Vip": "{cases: [{when: [{field: metadata.tier, op: equals, value: vip}], value: Y}]}",
    }
    world = make_world(files=CONNECTIONS | mapped("customers", f"connection: stripe{key}", fields))
    for second, metadata in enumerate([{"tier": "vip"}, {}]):
        event = stripe_event("customer.updated", {"id": "cus_1", "email": "cus_1", "metadata": metadata})
        world.deliver("stripe", event | {"created": 1_750_000_000 + second})
    assert world.rows("customers") == [{"Id": "cus_1"}]


@pytest.mark.parametrize("order", [1, -1], ids=["in order", "reversed"])
@pytest.mark.parametrize(
    ("settings", "after", "expected"),
    [
        ("", {"accountId": "sam"}, None),
        (", default: nobody", {"accountId": "sam"}, "nobody"),
        (", onNull: keep", {"accountId": "sam"}, "alex@example.com"),
        ("", {"accountId": "alex"}, "alex@example.com"),
        (", default: nobody", {"accountId": "alex"}, "alex@example.com"),
        ("", {"name": "Sam"}, "alex@example.com"),
    ],
)
def test_a_member_goes_with_the_object_that_had_it(make_world, settings, after, expected, order):
    world = issues(make_world, f"{{from: who.email{settings}}}")
    world.deliver(
        "app", *[issue(1, who={"accountId": "alex", "email": "alex@example.com"}), issue(2, who=after)][::order]
    )
    assert column(world, "issues", "F") == {"i1": expected}


def test_but_not_with_the_object_around_the_key(make_world):
    fields = {"F": "change.note", "T": "title"}
    world = make_world(files=FEED | mapped("issues", "connection: app, key: change.order", fields))
    world.deliver(
        "app", issue(1, change={"id": 1, "order": "A", "note": "n"}), issue(2, change={"id": 2, "order": "A"})
    )
    assert column(world, "issues", "F") == {"A": "n"}


def sender(make_world, kind, source, fields):
    connections = {"connections.yaml": f"airtable: {{type: airtable}}\napp: {{type: {kind}}}"}
    return make_world(files=connections | mapped("things", f"connection: app{source}", fields))


@pytest.mark.parametrize("source", ["", ", key: {from: [customer_id, id]}"])
def test_a_sender_of_whole_records_withdraws_what_it_leaves_out_of_one_of_that_kind(make_world, source):
    world = sender(make_world, "chargebee", source, {"Why": "cancel_reason", "Email": "email"})
    story = [
        ("customer_created", {"customer": {"id": "1", "email": "kim@example.com"}}),
        ("subscription_cancelled", {"subscription": {"id": "1", "customer_id": "1", "cancel_reason": "not_paid"}}),
        ("subscription_reactivated", {"subscription": {"id": "1", "customer_id": "1"}}),
    ]
    for at, (name, content) in enumerate(story):
        world.deliver(
            "app", {"id": f"ev_{at}", "occurred_at": 1_750_000_000 + at, "event_type": name, "content": content}
        )
    assert world.rows("things") == [{"Id": "1", "Email": "kim@example.com"}]


@pytest.mark.parametrize(
    ("source", "path"),
    [
        (", record: $.content.invoice", "retry"),
        (", record: $.content, key: invoice.id", "invoice.retry"),
        ("", "$.content.invoice.retry"),
    ],
)
def test_and_of_chargebees_other_objects(make_world, source, path):
    world = sender(make_world, "chargebee", source, {"Retry": path, "Type": "$.event_type"})
    for at, (name, more) in enumerate([("payment_failed", {"retry": "soon"}), ("payment_succeeded", {})]):
        content = {"transaction": {"id": "1"}, "invoice": {"id": "1", **more}}
        world.deliver(
            "app", {"id": f"ev_{at}", "occurred_at": 1_750_000_000 + at, "event_type": name, "content": content}
        )
    assert world.rows("things") == [{"Id": "1", "Type": "payment_succeeded"}]


@pytest.mark.parametrize(("event_type", "expected"), [("order.updated", None), ("order.deleted", "n")])
def test_any_connection_can_say_so(make_world, event_type, expected):
    fields = {"Note": "note", "By": "$.by"}
    world = sender(make_world, "webhook, eventType: type, wholeRecords: true", ", record: $.data", fields)
    world.deliver("app", {"type": "order.created", "by": "kim", "data": {"id": 1, "note": "n"}})
    world.deliver("app", {"type": event_type, "data": {"id": 1}})
    assert [(row.get("Note"), row["By"]) for row in world.rows("things")] == [(expected, "kim")]


@pytest.mark.parametrize(("settings", "expected"), [("", None), (", onNull: keep", "1"), (", write: onCreate", "1")])
def test_a_replay_takes_back_what_a_corrected_path_does_not_find(make_world, settings, expected):
    world = issues(make_world, f"{{from: fax{settings}}}")
    world.deliver("app", issue(1, fax="1"), issue(1, id="i2", fax="2"))
    world.by_hand("issues", list(world.rows_by_id("issues"))[1], {"F": "typed"})
    world.edit("issues", "from: fax", "from: phone")
    world.replay(runs=[run.id for run in world.runs()])
    assert column(world, "issues", "F") == {"i1": expected, "i2": "typed"}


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


def test_a_value_that_release_0_1_wrote_is_withdrawn_only_by_its_own_mapping():
    mapping = SimpleNamespace(id="intents")
    own, other = (
        Entry(run_id(one, "pi_1", "stripe", "evt_1"), 1, 1, "evt_1", {one: "x"}) for one in ("intents", "sessions")
    )
    choices = dict.fromkeys(("intents", "sessions"), Choice("", None, (0,)))
    new = Entry("new", 2, 1, "evt_2", dict.fromkeys(choices), dict.fromkeys(choices, Rule.CLEAR_OWN), choices=choices)
    cells = cells_of([*kept_apart([own, other], mapping, "pi_1"), new])
    assert {field: cell.value for field, cell in cells.items()} == {"intents": None, "sessions": "x"}


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH"])
def test_a_request_has_a_null_only_for_what_an_earlier_one_had(make_world, method):
    label = "{cases: [{when: [{field: status, op: equals, value: late}], value: Late}]}"
    world = make_world(files={
        "connections.yaml": "app: {type: webhook}\nout: {type: http, baseUrl: 'https://api.example.com'}",
        "out.yaml": f"source: {{connection: app}}\n"
        f"destination: {{connection: out, path: '/in/{{key}}', method: {method}}}\n"
        f"fields: {{n: n, flag: {label}}}",
    })  # fmt: skip
    world.deliver("app", *({"id": 1, "n": n, "status": status} for n, status in enumerate(["ok", "ok", "late", "ok"])))
    assert [json.loads(call.body) for call in world.apps["http"].received] == [
        {"n": 0}, {"n": 1}, {"n": 2, "flag": "Late"}, {"n": 3, "flag": None}
    ]  # fmt: skip


def test_history_shows_a_withdrawn_value_as_cleared(make_world):
    fields = {"Owed": WHEN_DUE.format("from: owed", ""), "Title": "title"}
    world = make_world(files=FEED | mapped("issues", "connection: app", fields))
    world.deliver("app", issue(1, status="due", owed=5), issue(2, status="paid"), issue(3, status="paid"))
    assert [field_outcome(run, run.fields[0]) for run in world.runs()] == ["written", "cleared", "left alone"]


@pytest.mark.parametrize(("ends", "expected"), [([2], "1970-01-03"), ([2, 2], "1970-01-03"), ([2, 3], None)])
def test_a_subscriptions_period_goes_on_when_the_api_version_moves_it_to_its_items(make_world, ends, expected):
    fields = {"End": "{from: current_period_end, type: date}", "Status": "status"}
    world = make_world(files=CONNECTIONS | mapped("plans", "connection: stripe", fields))
    items = {"data": [{"current_period_end": 86_400 * day} for day in ends]}
    for at, members in enumerate([{"current_period_end": 86_400}, {"items": items}]):
        record = {"id": "sub_1", "object": "subscription", "status": "active", **members}
        world.deliver("stripe", stripe_event("customer.subscription.updated", record, created=1_750_000_000 + at))
    assert column(world, "plans", "End") == {"sub_1": expected}


@pytest.mark.parametrize(("was", "expected"), [(2, None), (1, "1970-01-02")])
def test_and_counts_as_changed_only_if_it_has(make_world, was, expected):
    fields = {"Was": "{from: $.data.previous_attributes.current_period_end, type: date}", "Status": "status"}
    world = make_world(files=CONNECTIONS | mapped("plans", "connection: stripe", fields))
    now, before = ({"items": {"data": [{"current_period_end": 86_400 * day}]}} for day in (2, was))
    record = {"id": "sub_1", "object": "subscription", "status": "active", **now}
    world.deliver("stripe", stripe_event("customer.subscription.updated", record, previous=before))
    assert column(world, "plans", "Was") == {"sub_1": expected}
