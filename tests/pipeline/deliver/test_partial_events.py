"""An event that holds part of a record, as HubSpot's one property, says nothing of the rest."""

from itertools import permutations

import pytest

from tests.support.hubspot_events import change, happened, with_token
from tests.support.tables import CONNECTIONS, DATED, column, dated, mapped
from tests.support.world import codes, stripe_event


def contacts(make_world, fields, more="", source="connection: hubspot", *, token=False):
    return with_token(make_world(files=CONNECTIONS | mapped("contacts", source, fields, more)), token)


def case(name, value, result, op="equals"):
    return f"{{when: [{{field: properties.{name}, op: {op}, value: {value}}}], value: {result}}}"


def test_a_value_that_depends_on_another_is_left_alone(make_world):
    fields = {
        "Last": "properties.lastname",
        "Name": "{template: '{properties.firstname} {properties.lastname}'}",
        "Heat": f"{{cases: [{case('score', 50, 'Hot', 'greaterThan')}, {{value: Cold}}]}}",
    }
    world = contacts(make_world, fields)
    world.deliver("hubspot", change(1, 1, "score", "90"))
    world.deliver("hubspot", change(2, 1, "lastname", "Lee"))
    assert world.rows("contacts") == [{"Id": "0-1:1", "Last": "Lee", "Heat": "Hot"}]
    assert [codes(run) for run in world.runs()] == [[], ["partial_event"]]
    world.deliver("hubspot", change(3, 1, "score", "10"))
    assert column(world, "contacts", "Heat") == {"0-1:1": "Cold"}


EITHER = "{from: [properties.a, properties.b]}"
CASES = f"{{cases: [{case('a', 1, 'one')}, {case('b', 2, 'two')}]}}"
OR_ELSE = CASES.replace("two}]", "two}, {value: other}]")
READS_A = CASES.replace("value: one", "from: properties.a")
LISTS = (
    "{cases: [{when: [{field: properties.a, op: isNotEmpty}], from: properties.a},"
    " {when: [{field: properties.b, op: isNotEmpty}], from: properties.b}]}"
)
WHOLE = None


@pytest.mark.parametrize(
    ("spec", "changes", "expected"),
    [
        (EITHER, [("a", "1"), ("b", "")], "1"),
        (EITHER, [("a", "1"), ("b", "2")], "1"),
        (EITHER, [("b", "2"), ("a", "")], "2"),
        (EITHER, [("b", "2"), ("b", "3")], "3"),
        (EITHER, [("a", "1"), ("a", "")], None),
        (EITHER, [("b", "2"), ("a", "1"), ("a", "")], "2"),
        (EITHER, [("a", "1"), ("b", "2"), ("b", ""), ("a", "")], None),
        (EITHER, [(WHOLE, {"a": "1", "b": None}), ("b", "2")], "1"),
        (EITHER, [(WHOLE, {"a": "1", "b": None}), ("a", "")], None),
        (EITHER, [("a", "1"), (WHOLE, {"a": None, "b": "2"}), ("b", "3")], "3"),
        (EITHER, [("a", "1"), (WHOLE, {"a": None, "b": None}), ("b", "3")], "3"),
        (EITHER.replace("]", "], onNull: keep"), [("a", "1"), ("a", ""), ("b", "2")], "2"),
        (EITHER.replace("]", "], default: none"), [("a", "1"), ("a", "")], "none"),
        (EITHER.replace("]", "], default: none"), [("b", "2"), ("a", "")], "2"),
        ("{from: [properties.a, objectTypeId]}", [("a", "1"), ("c", "3")], "1"),
        ("{from: properties.a, steps: [{format: '{value} {properties.b}'}]}", [("a", "1")], None),
        (CASES, [("a", "1"), ("b", "2")], "one"),
        (CASES, [("a", "1"), ("a", "0")], None),
        (CASES, [(WHOLE, {"a": "0", "b": "2"}), ("a", "5")], "two"),
        (CASES, [(WHOLE, {"a": "0", "b": "2"}), ("b", "0")], None),
        (READS_A, [("a", "1"), ("a", "0")], None),
        (LISTS, [("b", "2"), ("a", "1"), ("a", "")], "2"),
        (LISTS, [("a", "1"), ("b", "2"), (WHOLE, {"a": None, "b": None})], None),
        (OR_ELSE, [(WHOLE, {"a": "0", "b": "0"}), ("b", "2")], None),
        (OR_ELSE, [(WHOLE, {"a": "0", "b": "0"}), ("b", "3")], "other"),
    ],
)
def test_fallbacks_and_cases_end_alike_in_any_order(make_world, spec, changes, expected):
    def event(second, contact):
        name, value = changes[second]
        return change(second, contact, name, value) if name else happened("creation", second, contact, properties=value)

    world, orders = contacts(make_world, {"F": spec, "T": "objectId"}), list(permutations(range(len(changes))))
    for step in range(len(changes)):
        world.deliver("hubspot", [event(order[step], contact)[0] for contact, order in enumerate(orders, 1)])
    assert list(column(world, "contacts", "F").values()) == [expected] * len(orders)
    assert {code for run in world.runs() for code in codes(run)} - {"overtaken"} == {"partial_event"}


def test_a_path_that_the_mapping_has_dropped_outranks_none(make_world):
    world = contacts(make_world, {"F": EITHER})
    world.deliver("hubspot", change(1, 1, "a", "1"))
    world.edit("contacts", "properties.a", "properties.c")
    world.deliver("hubspot", change(2, 1, "b", "2"))
    assert column(world, "contacts", "F") == {"0-1:1": "2"}


def customers(make_world, on_filtered, *, token, op="equals", stage="customer", fields=None):
    more = f"filters: [{{field: properties.stage, op: {op}, value: {stage}}}]\nonFiltered: {on_filtered}"
    return contacts(make_world, fields or {"Phone": "properties.phone", "Stage": "properties.stage"}, more, token=token)


@pytest.mark.parametrize(
    ("on_filtered", "token"), [("keep", True), ("delete", True), ("delete", False), ("update", False)]
)
def test_a_filter_on_one_property_lets_a_row_follow_the_others(make_world, on_filtered, token):
    world = customers(make_world, on_filtered, token=token)
    world.deliver("hubspot", change(1, 1, "stage", "customer"), change(1, 2, "stage", "lead"))
    world.deliver("hubspot", change(2, 1, "phone", "555"), change(2, 2, "phone", "666"))
    assert world.rows("contacts") == [{"Id": "0-1:1", "Stage": "customer", "Phone": "555"}]
    world.deliver("hubspot", change(3, 1, "stage", "lead"))
    left = {"keep": ["customer"], "delete": [], "update": ["lead"]}
    assert [row["Stage"] for row in world.rows("contacts")] == left[on_filtered]


def test_a_filter_that_cannot_be_judged_says_so(make_world):
    world = customers(make_world, "keep", token=False)
    world.deliver("hubspot", change(1, 1, "stage", "lead"))
    world.deliver("hubspot", change(2, 1, "phone", "555"))
    assert [(run.status, codes(run)) for run in world.runs()] == [("filtered", []), ("filtered", ["partial_event"])]


@pytest.mark.parametrize("fields", [None, {"At": "occurredAt"}])
def test_with_a_token_a_filter_that_shuts_out_does_so_for_every_change(make_world, fields):
    world = customers(make_world, "keep", token=True, op="notEquals", stage="subscriber", fields=fields)
    world.deliver("hubspot", change(1, 1, "stage", "subscriber"))
    world.deliver("hubspot", change(2, 1, "phone", "555"))
    assert world.rows("contacts") == []


def test_a_mapping_of_just_the_filters_property_takes_only_its_changes(make_world):
    world = customers(make_world, "keep", token=True, fields={"Since": "occurredAt"})
    world.deliver("hubspot", change(1, 1, "stage", "customer"))
    world.deliver("hubspot", change(2, 1, "phone", "555"))
    assert column(world, "contacts", "Since") == {"0-1:1": "2025-06-15T15:06:41Z"}


@pytest.mark.parametrize("key", ["eventId", "$event.id", "{template: '{objectId}-{occurredAt}'}"])
def test_and_so_does_one_that_makes_a_row_of_each_event(make_world, key):
    more = "filters: [{field: properties.stage, op: equals, value: won}]"
    world = contacts(make_world, {"Phone": "properties.phone"}, more, f"connection: hubspot, key: {key}", token=True)
    world.deliver("hubspot", change(1, 1, "phone", "555"), change(2, 1, "stage", "won"), change(3, 1, "phone", "666"))
    assert [row["Phone"] for row in world.rows("contacts")] == ["555"]


def test_and_so_does_a_message_whose_filters_may_test_two(make_world):
    filters = "[{field: properties.stage, op: equals, value: won}, {field: properties.size, op: greaterThan, value: 9}]"
    mapping = (
        "source: {connection: hubspot}\n"
        "destination: {connection: slack, channel: C0000000001, onRepeat: post, text: '{Name}'}\n"
        f"filters: {filters}\nfields: {{Name: properties.name}}\n"
    )
    world = with_token(make_world(files=CONNECTIONS | {"won.yaml": mapping}), token=True)
    for second, (name, value) in enumerate([("name", "Kim"), ("size", "10"), ("stage", "won"), ("name", "Jo")]):
        world.deliver("hubspot", change(second, 1, name, value))
    assert world.statuses() == ["filtered", "filtered", "delivered", "filtered"]
    assert not any("partial_event" in codes(run) for run in world.runs())
    assert len(world.rows("won")) == 1


def test_one_condition_that_surely_fails_removes_the_row(make_world):
    both = "{field: properties.a, op: equals, value: 1}, {field: properties.b, op: notEquals, value: 1}"
    world = contacts(make_world, {"F": "properties.a"}, f"filters: [{{all: [{both}]}}]\nonFiltered: delete")
    world.deliver("hubspot", change(1, 1, "a", "1"))
    world.deliver("hubspot", change(2, 1, "b", "0"))
    assert column(world, "contacts", "F") == {"0-1:1": "1"}
    world.deliver("hubspot", change(3, 1, "b", "1"))
    assert world.rows("contacts") == []


def tickets(make_world, condition, connection="app"):
    more = f"filters: [{condition}]\nonFiltered: delete"
    return make_world(files=CONNECTIONS | mapped("tickets", f"connection: {connection}", {"Note": "note"}, more))


OPEN = "{field: status, op: equals, value: open}"


@pytest.mark.parametrize(
    ("condition", "second", "notes"),
    [
        (OPEN, {}, ["later"]),
        (OPEN, {"status": None}, []),
        (OPEN, {"status": "closed"}, []),
        (OPEN.replace("}", ", steps: [lowercase]}"), {}, ["later"]),
        (OPEN.replace("}", ", steps: [{defaultIfEmpty: closed}]}"), {}, []),
        (OPEN.replace("status", "$.status"), {}, ["later"]),
        (f"{OPEN}, {{field: note, op: equals, value: first}}", {}, []),
        (f"{{any: [{OPEN}, {{field: note, op: equals, value: first}}]}}", {}, ["later"]),
        ("{field: tags, op: contains, value: a}", {}, ["later"]),
        ("{field: tags, op: contains, value: a}", {"tags": []}, []),
        ("{field: tags, op: equals, value: a, steps: [first]}", {"tags": []}, []),
    ],
)
def test_no_senders_event_deletes_a_row_by_leaving_out_what_a_filter_tests(make_world, condition, second, notes):
    world = tickets(make_world, condition)
    later = {"note": "later", "by": "Kim", "via": "mail", **second}
    world.deliver("app", {"id": 1, "status": "open", "tags": ["a"], "note": "first"})
    world.deliver("app", {"id": 1, **later}, {"id": 2, **later})
    assert [row["Note"] for row in world.rows("tickets")] == notes
    assert [codes(run).count("filter_in_doubt") for run in world.runs()] == [0, len(notes), 0]


def test_but_a_stripe_object_has_all_that_it_has(make_world):
    world = tickets(make_world, "{field: metadata.sync, op: isNotEmpty}", "stripe")
    for second, metadata in enumerate([{"sync": "1"}, {}]):
        event = stripe_event("customer.updated", {"id": "cus_1", "note": "n", "metadata": metadata})
        world.deliver("stripe", event | {"created": 1_750_000_000 + second})
        assert len(world.rows("tickets")) == len(metadata)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_nor_does_it_bring_one_back(make_world, order):
    more = "filters: [{field: status, op: notEquals, value: closed}]\nonFiltered: delete"
    world = make_world(files=DATED | mapped("tickets", "connection: app", {"Note": "note"}, more))
    story = [dated(1, status="open", note="a"), dated(2, status="closed"), dated(3, note="b")]
    world.deliver("app", *(story[step] for step in order))
    assert world.rows("tickets") == []
    world.deliver("app", dated(4, status="open"), dated(5, note="c"))
    assert world.rows("tickets") == [{"Id": "1", "Note": "c"}]


def test_another_kind_of_stripe_object_computes_nothing_from_what_it_lacks(make_world):
    fields = {"F": "{cases: [{when: [{field: email, op: isEmpty}], value: No email}, {value: Has one}]}"}
    world = make_world(files=CONNECTIONS | mapped("people", "connection: stripe, key: {from: [customer, id]}", fields))
    world.deliver("stripe", stripe_event("customer.created", {"id": "cus_1", "email": "kim@example.com"}))
    world.deliver("stripe", stripe_event("customer.subscription.updated", {"id": "sub_1", "customer": "cus_1"}))
    assert column(world, "people", "F") == {"cus_1": "Has one"}


def test_a_restored_contact_is_read_whole(make_world):
    source = "connection: hubspot, events: [contact.*], deleteOn: [contact.deletion]"
    world = contacts(make_world, {"Phone": "properties.phone"}, source=source, token=True)
    world.deliver("hubspot", change(1, 1, "phone", "555"), happened("deletion", 2, 1), happened("restore", 3, 1))
    assert column(world, "contacts", "Phone") == {"0-1:1": "555"}


def test_an_event_in_doubt_posts_no_message(make_world):
    mapping = (
        "source: {connection: app}\nfilters: [{field: urgent, op: equals, value: true}]\nonFiltered: delete\n"
        "destination: {connection: slack, channel: C0000000001, onRepeat: post, text: '{Name}'}\nfields: {Name: name}"
    )
    world = make_world(files=CONNECTIONS | {"urgent.yaml": mapping})
    world.deliver("app", {"id": 1, "name": "a", "urgent": True}, {"id": 1, "name": "b"})
    assert len(world.rows("urgent")) == 1


@pytest.mark.parametrize(
    "steps",
    [
        "{money: {currency: properties.code, unit: major}}",
        "{toMinorUnits: {currency: properties.code}}",
        "{add: {value: 1}}, {money: {currency: properties.code, unit: major}}",
    ],
)
def test_a_currency_in_another_property_asks_for_a_token(make_world, steps):
    world = contacts(make_world, {"Total": f"{{from: properties.total, steps: [{steps}]}}"})
    world.deliver("hubspot", change(1, 1, "code", "EUR"), change(2, 1, "total", "49"))
    problem = world.runs(status="failed")[0].problems[0]
    assert problem.code == "unknown_currency"
    assert "only the property that changed" in problem.message and "a token" in problem.fix
    world.let_read("hubspot")
    world.replay()
    assert world.statuses()[-1] == "delivered"


def test_but_not_where_the_token_finds_none(make_world):
    spec = "{from: properties.total, steps: [{money: {currency: properties.code, unit: major}}]}"
    world = contacts(make_world, {"Total": spec}, token=True)
    world.deliver("hubspot", change(1, 1, "total", "49"))
    assert [problem.message for problem in world.runs()[0].problems] == ["The amount comes with no currency."]
