"""A row whose key is its object's own name, such as a customer's email, takes the new one when that changes."""

from itertools import permutations
from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver import mapping_worker
from hookmap.store.rows.ledger import Ledger
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.ingest.backfill import Backfiller
from tests.faults.mappings import MAPPINGS
from tests.operations.test_erase import erase, where
from tests.pipeline.deliver.test_taking_back import crashing_once
from tests.support.hubspot_events import change, merge, with_token
from tests.support.tables import CONNECTIONS, DATED, column, dated, mapped, stored_kinds
from tests.support.world import Crash, codes, stripe_event

SOURCE = "connection: stripe, events: [customer.*], key: email"
DELETES = f"{SOURCE}, deleteOn: [customer.deleted]"
APPS = {"connections.yaml": "\n".join(f"{app}: {{type: {app}}}" for app in ("stripe", "notion", "hubspot", "sheets"))}
LINK = {"Customer": "{from: customer_email, steps: [{foreignKey: {mapping: customers}}]}"}
BILLS = mapped("bills", "connection: stripe, events: [bill.*]", LINK, links={"Customer": "customers"})
BILL = stripe_event("bill.paid", {"id": "in_1", "customer_email": "a@example.com"})


def customers(make_world, source=SOURCE, more="", others=None):
    fields = {"Name": "name", "First": "{from: name, write: onCreate}", "Typed": "never"}
    return make_world(files=CONNECTIONS | mapped("customers", source, fields, more) | (others or {}))


def customer(second, email, key="cus_1", verb="updated", **more):
    record = {"id": key, "email": email, "name": f"{key} at {second}", **more}
    return stripe_event(f"customer.{verb}", record, created=1_750_000_000 + second)


def names(world):
    return column(world, "customers", "Name")


@pytest.mark.parametrize("source", [SOURCE, DELETES])
def test_the_row_is_the_same_one_with_what_people_typed(make_world, source):
    world = customers(make_world, source)
    world.deliver("stripe", customer(1, "a@example.com"))
    (row_id,) = world.rows_by_id("customers")
    world.by_hand("customers", row_id, {"Typed": "call back"})
    world.deliver("stripe", customer(2, "b@example.com"))
    row = {"Id": "b@example.com", "Name": "cus_1 at 2", "First": "cus_1 at 1", "Typed": "call back"}
    assert world.rows_by_id("customers") == {row_id: row}
    calls = len(world.apps["airtable"].calls)
    world.deliver("stripe", customer(3, "b@example.com"))
    assert len(world.apps["airtable"].calls) - calls <= 2
    assert [(run.status, codes(run)) for run in world.runs()] == [("delivered", [])] * 3


@pytest.mark.parametrize("name", ["pages", "widgets", "gadgets", "lines"])
def test_in_notion_hubspot_and_sheets_too(make_world, name):
    text, schema = MAPPINGS[name]
    text = f"source: {{{SOURCE}}}\n{text.splitlines()[1]}\nfields: {{title: name}}"
    world = make_world(files=APPS | {"customers.yaml": text, "schemas/customers.json": schema})
    world.deliver("stripe", customer(1, "a@example.com"))
    world.by_hand("customers", *world.rows_by_id("customers"), {"note": "call back"})
    world.deliver("stripe", customer(2, "b@example.com"), customer(3, "c@example.com"), customer(4, "c@example.com"))
    assert world.rows("customers") == [{"key": "c@example.com", "title": "cus_1 at 4", "note": "call back"}]


@pytest.mark.parametrize("together", [False, True], ids=["one by one", "in one batch"])
@pytest.mark.parametrize("emails", ["abc", "aba", "abab", "aabb"])
def test_in_any_order(make_world, emails, together):
    world, orders = customers(make_world), list(permutations(range(len(emails))))
    for place in range(len(emails)):
        for number, order in enumerate(orders):
            world.post("stripe", customer(order[place], f"{emails[order[place]]}{number}@example.com", f"c{number}"))
        if not together:
            world.settle()
    world.settle()
    last = len(emails) - 1
    expected = {f"{emails[-1]}{n}@example.com": (f"c{n} at {last}", f"c{n} at 0") for n in range(len(orders))}
    assert {row["Id"]: (row["Name"], row["First"]) for row in world.rows("customers")} == expected
    assert len(world.rows("customers")) == len(orders)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_deletion_removes_it(make_world, order):
    world = customers(make_world, DELETES)
    story = [customer(1, "a@example.com"), customer(2, "b@example.com"), customer(3, "b@example.com", verb="deleted")]
    world.deliver("stripe", *(story[step] for step in order))
    assert world.rows("customers") == []


def test_but_not_a_row_that_has_the_former_key_since(make_world):
    others = mapped("leads", "connection: app, key: email", {"Name": "name"}, table="customers")
    world = customers(make_world, DELETES, others={"leads.yaml": others["leads.yaml"]})
    world.deliver("stripe", customer(1, "a@example.com"), customer(2, "b@example.com"))
    world.deliver("app", {"email": "a@example.com", "name": "a lead"})
    world.deliver("stripe", customer(3, "b@example.com", verb="deleted"))
    assert names(world) == {"a@example.com": "a lead"}


def test_another_customer_can_take_the_former_address(make_world):
    world = customers(make_world)
    story = [customer(1, "a@example.com"), customer(3, "b@example.com"), customer(4, "a@example.com", "cus_2")]
    world.deliver("stripe", *story, customer(2, "a@example.com"))
    assert names(world) == {"b@example.com": "cus_1 at 3", "a@example.com": "cus_2 at 4"}


def test_a_row_that_two_share_stays_with_the_other(make_world):
    world = customers(make_world)
    story = [customer(1, "a@example.com", "cus_2"), customer(2, "a@example.com"), customer(3, "b@example.com")]
    world.deliver("stripe", *story)
    assert names(world) == {"a@example.com": "cus_2 at 1", "b@example.com": "cus_1 at 3"}
    world.deliver("stripe", customer(4, "c@example.com", "cus_2"), customer(5, "b@example.com"))
    assert names(world) == {"c@example.com": "cus_2 at 4", "b@example.com": "cus_1 at 5"}


def test_where_the_new_key_has_a_row_the_old_one_is_kept_and_named_once(make_world):
    world = customers(make_world)
    story = [customer(1, "b@example.com", "cus_2"), customer(2, "a@example.com"), customer(3, "b@example.com")]
    world.deliver("stripe", *story, customer(4, "b@example.com"))
    assert names(world) == {"a@example.com": "cus_1 at 2", "b@example.com": "cus_1 at 4"}
    warnings = [(problem.code, problem.value) for run in world.runs() for problem in run.problems]
    assert warnings == [("key_changed", "a@example.com")]


def test_a_filter_that_the_same_event_fails_deletes_the_row(make_world):
    world = customers(make_world, more="filters: [{field: ok, op: equals, value: true}]\nonFiltered: delete")
    world.deliver("stripe", customer(1, "a@example.com", ok=True), customer(2, "b@example.com", ok=False))
    assert world.rows("customers") == []


def test_a_link_by_the_former_key_still_finds_the_row(make_world):
    world = customers(make_world, others=BILLS)
    world.deliver("stripe", customer(1, "a@example.com"), customer(2, "b@example.com"), BILL)
    assert column(world, "bills", "Customer") == {"in_1": list(world.rows_by_id("customers"))}


@pytest.mark.parametrize("fault", [Fault(429), Fault(500), Fault(lands=True), Fault(500, lands=True)])
@pytest.mark.parametrize("calls_before", range(3))
def test_whichever_call_fails(make_world, fault, calls_before):
    world = customers(make_world)
    world.deliver("stripe", customer(1, "a@example.com"))
    (row_id,), transport, calls = world.rows_by_id("customers"), world.transport, iter(range(99))

    def failing(request):
        if next(calls) == calls_before:
            world.apps["airtable"].fail(fault)
        return transport(request)

    world.transport = failing
    world.deliver("stripe", customer(2, "b@example.com"))
    assert (list(world.rows_by_id("customers")), names(world)) == ([row_id], {"b@example.com": "cus_1 at 2"})
    assert [codes(run) for run in world.runs()] == [[], []]


@pytest.mark.parametrize("commits_before", range(2))
def test_or_wherever_the_worker_dies(make_world, commits_before):
    world, commit, calls = customers(make_world), Ledger.commit, iter(range(99))
    world.deliver("stripe", customer(1, "a@example.com"))
    (row_id,) = world.rows_by_id("customers")

    def dying(*arguments):
        if next(calls) == commits_before:
            raise Crash
        commit(*arguments)

    with patch.object(Ledger, "commit", dying):
        world.deliver("stripe", customer(2, "b@example.com"), customer(3, "a@example.com", "cus_2"))
    assert world.rows_by_id("customers")[row_id]["Id"] == "b@example.com"
    assert names(world) == {"b@example.com": "cus_1 at 2", "a@example.com": "cus_2 at 3"}


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        (f"{SOURCE}, onRemoved: keep", "customer"),
        ("connection: stripe, key: email", "charge"),
        ("connection: stripe, key: {template: '{email}'}", "customer"),
        ("connection: stripe, key: {from: email, steps: [emailDomain]}", "customer"),
        ("connection: stripe, key: owner.email", "customer"),
        ("connection: stripe, key: referrer_email", "customer"),
    ],
)
def test_a_key_that_may_name_something_else_makes_a_row_of_its_own(make_world, source, kind):
    world = customers(make_world, source)
    for second, email in enumerate(["a@a.example", "b@b.example"]):
        event = customer(second, email, owner={"email": email}, referrer_email=email)
        world.deliver("stripe", event | {"type": f"{kind}.updated"})
    assert len(world.rows("customers")) == 2
    assert "CHILDREN" not in stored_kinds(world)


def test_a_hubspot_contacts_email(make_world):
    files = mapped("contacts", "connection: hubspot, key: properties.email", {"Phone": "properties.phone"})
    world = with_token(make_world(files=CONNECTIONS | files), token=True)
    for second, (name, value) in enumerate([("email", "a@example.com"), ("phone", "5"), ("email", "b@example.com")]):
        world.deliver("hubspot", change(second, 1, name, value))
    assert world.rows("contacts") == [{"Id": "b@example.com", "Phone": "5"}]


def test_any_senders_user_whose_id_is_its_own(make_world):
    fields = {"Name": "{template: '{first} {last}'}"}
    world = make_world(files=DATED | mapped("users", "connection: app, record: $.user, key: email", fields))
    kim = {"id": 7, "email": "a@example.com", "first": "Kim", "last": "Lee", "a": 1, "b": 2, "c": 3}
    later = {"id": 7, "email": "b@example.com", "last": "Park"}
    world.deliver("app", dated(1, type="user.created", user=kim), dated(2, type="user.updated", user=later))
    assert world.rows("users") == [{"Id": "b@example.com", "Name": "Kim Park"}]


def test_but_not_under_an_id_that_may_be_the_hooks(make_world):
    world = make_world(files=DATED | mapped("users", "connection: app, key: email", {"Name": "name"}))
    world.deliver("app", *(dated(n, type="user.updated", email=f"{n}@example.com", name="x") for n in range(2)))
    assert len(world.rows("users")) == 2


@pytest.mark.parametrize(
    ("kind", "key"), [("team.member_added", "email"), ("account.user_invited", "email"), ("user.updated", "domain")]
)
def test_nor_where_the_name_is_another_things(make_world, kind, key):
    world = make_world(files=DATED | mapped("users", f"connection: app, record: $.data, key: {key}", {"Name": "name"}))
    world.deliver("app", *(dated(n, type=kind, data={"id": 7, key: f"name{n}", "name": "x"}) for n in range(2)))
    assert len(world.rows("users")) == 2


def test_a_row_that_is_another_apps_users_too_is_kept(make_world):
    users = mapped("users", "connection: app, record: $.data, key: email", {"Typed": "plan"}, table="customers")
    world = customers(make_world, others=DATED | {"users.yaml": users["users.yaml"]})
    user = {"id": 7, "email": "a@example.com", "plan": "pro"}
    world.deliver("app", dated(0, type="user.created", data=user) | {"at": "2025-01-01T00:00:00Z"})
    world.deliver("stripe", customer(1, "a@example.com"), customer(2, "b@example.com"))
    assert column(world, "customers", "Typed") == {"a@example.com": "pro", "b@example.com": None}
    assert codes(world.runs()[-1]) == ["key_changed"]


def test_an_address_that_passes_on_within_one_batch_takes_no_notes_along(make_world):
    world = customers(make_world)
    world.deliver("stripe", customer(1, "a@example.com"))
    world.by_hand("customers", *world.rows_by_id("customers"), {"Typed": "about cus_1"})
    world.post("stripe", customer(3, "a@example.com", "cus_2"))
    world.post("stripe", customer(2, "b@example.com"))
    world.settle()
    assert column(world, "customers", "Typed") == {"b@example.com": "about cus_1", "a@example.com": None}


def test_two_that_swap_addresses_in_one_batch_do_not_wait_for_each_other(make_world):
    world = customers(make_world)
    world.deliver("stripe", customer(1, "a@example.com"), customer(2, "b@example.com", "cus_2"))
    world.post("stripe", customer(3, "b@example.com"))
    world.post("stripe", customer(4, "a@example.com", "cus_2"))
    world.settle(within=10)
    assert names(world) == {"b@example.com": "cus_1 at 3", "a@example.com": "cus_2 at 4"}


def test_the_survivor_of_a_merge_has_the_row_to_itself(make_world):
    files = mapped("contacts", "connection: hubspot, key: properties.email", {"Phone": "properties.phone"})
    world = with_token(make_world(files=CONNECTIONS | files), token=True)
    world.deliver("hubspot", change(1, 1, "email", "a@example.com"), change(2, 1, "phone", "5"), merge(3, 1, 2, 3))
    world.deliver("hubspot", change(4, 3, "email", "b@example.com"))
    assert world.rows("contacts") == [{"Id": "b@example.com", "Phone": "5"}]


def test_the_new_address_leaves_the_former_ledger_with_a_deletion_or_an_erasure(make_world):
    world = customers(make_world, DELETES)
    world.deliver("stripe", customer(1, "a@example.com"), customer(2, "b@example.com"))
    world.deliver("stripe", customer(3, "b@example.com", verb="deleted"))
    assert "ROW" not in where(world, "b@example.com")
    world.deliver("stripe", customer(4, "c@example.com", "cus_2"), customer(5, "d@example.com", "cus_2"))
    world.deliver("stripe", customer(7, "c@example.com", "cus_3"))
    erase(world, "d@example.com")
    world.deliver("stripe", customer(6, "c@example.com", "cus_3"))
    assert (where(world, "d@example.com"), names(world)["c@example.com"]) == (set(), "cus_3 at 7")


def test_it_leaves_the_list_though_a_crash_follows_the_deletions_run(make_world):
    world = customers(make_world, DELETES)
    world.deliver("stripe", customer(1, "a@example.com"))
    with crashing_once(mapping_worker, "forget_keys"):
        world.deliver("stripe", customer(3, "a@example.com", verb="deleted"))
    assert "CHILDREN" not in where(world, "a@example.com")


def test_a_file_with_the_old_address_does_not_bring_it_back(make_world, tmp_path):
    world = customers(make_world)
    world.deliver("stripe", customer(2, "b@example.com"))
    (file := tmp_path / "old.json").write_text('{"id": "cus_1", "email": "a@example.com", "name": "old"}')
    backfill = Backfiller(world.stack, "customers", file, time=None, event_type="customer.updated")
    with backfill.checked() as (_, records):
        backfill.send(records)
    world.settle()
    assert sorted(world.statuses()) == ["delivered", "stale"]
    assert names(world) == {"b@example.com": "cus_1 at 2"}


def test_a_link_stays_with_its_customer_when_another_takes_the_address(make_world):
    world = customers(make_world, others=BILLS)
    world.deliver("stripe", customer(1, "a@example.com"), BILL)
    first = list(world.rows_by_id("customers"))
    world.deliver("stripe", customer(2, "b@example.com"), customer(3, "a@example.com", "cus_2"))
    assert column(world, "bills", "Customer") == {"in_1": first}


def test_one_that_joins_a_row_and_leaves_it_in_one_batch(make_world):
    world = customers(make_world)
    for event in (customer(1, "a@example.com", "cus_2"), customer(2, "a@example.com"), customer(3, "b@example.com")):
        world.post("stripe", event)
    world.settle()
    assert names(world) == {"a@example.com": "cus_2 at 1", "b@example.com": "cus_1 at 3"}


@pytest.mark.parametrize("order", [1, -1])
def test_an_event_that_the_filters_pass_over_changes_no_key(make_world, order):
    world = customers(make_world, more="filters: [{field: ok, op: equals, value: true}]")
    world.deliver("stripe", *[customer(1, "a@example.com", ok=True), customer(2, "b@example.com", ok=False)][::order])
    assert names(world) == {"a@example.com": "cus_1 at 1"}


def test_a_deletion_reaches_a_row_that_was_kept(make_world):
    world = customers(make_world, DELETES)
    world.deliver("stripe", customer(1, "b@example.com", "cus_2"), customer(2, "a@example.com"))
    world.deliver("stripe", customer(3, "b@example.com"), customer(4, "b@example.com", verb="deleted"))
    assert names(world) == {"b@example.com": "cus_2 at 1"}


def test_a_dozen_changes_in_one_batch(make_world):
    world = customers(make_world)
    for second in range(12):
        world.post("stripe", customer(second, f"{second}@example.com"))
    world.settle()
    assert names(world) == {"11@example.com": "cus_1 at 11"}


@pytest.mark.parametrize(
    ("key", "members"),
    [
        ("email", lambda email: {"email": email}),
        ("'emails[0].value'", lambda email: {"emails": [{"value": email}]}),
        ("'email_addresses[0].email_address'", lambda email: {"email_addresses": [{"email_address": email}]}),
    ],
)
@pytest.mark.parametrize("kind", ["customer.changed", "customer_changed", "customerChanged"])
def test_however_the_sender_spells_the_type_and_the_address(make_world, key, members, kind):
    world = make_world(files=DATED | mapped("users", f"connection: app, record: $.data, key: {key}", {"Name": "id"}))
    world.deliver("app", *(dated(n, type=kind, data={"id": 7, **members(f"{n}@example.com")}) for n in range(2)))
    assert world.rows("users") == [{"Id": "1@example.com", "Name": "7"}]


def test_a_lookup_by_a_shared_address_reads_the_one_who_still_has_it(make_world):
    name = "{from: customer_email, steps: [{lookupField: {mapping: customers, path: name}}]}"
    world = customers(make_world, others=mapped("bills", "connection: stripe, events: [bill.*]", {"Name": name}))
    story = [customer(1, "a@example.com"), customer(2, "a@example.com", "cus_2"), customer(3, "b@example.com", "cus_2")]
    world.deliver("stripe", *story, BILL | {"created": 1_750_000_009})
    assert column(world, "bills", "Name") == {"in_1": "cus_1 at 1"}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_any_key_of_any_record_whose_id_the_mapping_names(make_world, order):
    source = "connection: app, key: code, id: ref, deleteOn: [gone]"
    world = make_world(files=DATED | mapped("parts", source, {"Name": "name"}))
    story = [dated(second, ref=7, code=code, name=f"at {second}") for second, code in enumerate("abc")]
    world.deliver("app", dated(0, ref=8, code="other", name="x"), *(story[step] for step in order))
    assert column(world, "parts", "Name") == {"c": "at 2", "other": "x"}
    world.deliver("app", dated(3, type="gone", ref=7))
    assert column(world, "parts", "Name") == {"other": "x"}


def test_an_issue_that_moves_to_another_project(make_world):
    world = make_world(files=DATED | mapped("issues", "connection: app, record: $.issue, key: key", {"Name": "id"}))
    moves = (dated(n, type="jira:issue_updated", issue={"id": 7, "key": key}) for n, key in enumerate(["A-1", "B-9"]))
    world.deliver("app", *moves)
    assert world.rows("issues") == [{"Id": "B-9", "Name": "7"}]


@pytest.mark.parametrize(
    ("source", "is_noted"),
    [
        ("connection: app, events: [user.updated], key: email", True),
        ("connection: app, events: [saved], record: $.data, key: email", True),
        ("connection: app, record: '$.users[*]', key: email", True),
        ("connection: hubspot, events: [object.propertyChange], key: properties.email", True),
        ("connection: app, events: [user.updated], record: $.data, key: email", False),
        ("connection: app, key: email, id: id", False),
        ("connection: app, key: email, onRemoved: keep", False),
        ("connection: app, key: number", False),
        ("connection: stripe, events: [charge.succeeded], key: email", False),
        (SOURCE, False),
    ],
)
def test_check_says_where_a_name_may_not_be_followed(make_world, source, is_noted):
    problems = customers(make_world, source).project.mappings["customers"].plan.problems
    assert [(problem.code, problem.level) for problem in problems] == [("key_not_followed", "note")] * is_noted


def users_with_a_filter(make_world, condition):
    source, fields = "connection: app, record: $.user, key: email", {"Name": "{template: '{first} {last}'}"}
    return make_world(files=DATED | mapped("users", source, fields, f"filters: [{{field: plan, {condition}}}]"))


def user(second, key, email, **members):
    whole = {"first": "Kim", "last": "Lee", "a": 1, "b": 2, "c": 3, "d": 4} if second == 0 else {}
    return dated(second, type="user.updated", user={"id": key, "email": f"{email}{key}@example.com"} | whole | members)


@pytest.mark.parametrize("condition", ["op: equals, value: pro", "op: notEquals, value: free"])
@pytest.mark.parametrize("together", [False, True], ids=["one by one", "in one batch"])
@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([("a", {"plan": "pro"}), ("a", {"last": "Park"}), ("b", {"plan": "free"})], ("a", "Kim Park")),
        ([("a", {"plan": "pro"}), ("a", {"plan": "free"}), ("b", {"last": "Park"})], ("a", "Kim Lee")),
        ([("a", {"plan": "pro"}), ("b", {"last": "Park"}), ("b", {"plan": "free"})], ("b", "Kim Park")),
        ([("a", {"plan": "free"}), ("b", {"last": "Park"}), ("c", {"plan": "pro"})], ("c", "Kim Park")),
    ],
    ids=["held back", "held back by a carried member", "let through by one", "written only at last"],
)
def test_a_small_event_changes_the_key_only_if_it_passes(make_world, condition, together, story, expected):
    world = users_with_a_filter(make_world, condition)
    # The second story's last event passes until the one before it comes, and a changed key is not taken back.
    orders = [order for order in permutations(range(3)) if expected != ("a", "Kim Lee") or order == (0, 1, 2)]
    for place in range(3):
        for key, order in enumerate(orders):
            email, members = story[order[place]]
            world.post("app", user(order[place], key, email, **members))
        if not together:
            world.settle()
    world.settle()
    email, name = expected
    assert column(world, "users", "Name") == {f"{email}{key}@example.com": name for key in range(len(orders))}


def test_and_then_takes_its_values_out_of_a_shared_row(make_world):
    world = users_with_a_filter(make_world, "op: equals, value: pro")
    first, second = user(0, 1, "a", plan="pro"), user(0, 1, "a", plan="pro", id=2, last="Park")
    world.deliver("app", first, second | {"at": dated(1)["at"]}, user(2, 2, "b"))
    assert column(world, "users", "Name") == {"a1@example.com": "Kim Lee", "b2@example.com": "Kim Park"}


def test_the_ids_of_one_path_are_not_those_of_another(make_world):
    world = make_world(files=DATED | mapped("parts", "connection: app, key: code, id: ref", {"Name": "name"}))
    world.deliver("app", dated(1, ref=101, number=1, code="a", name="bolt"))
    world.edit("parts", "id: ref", "id: number")
    world.deliver("app", dated(2, ref=300, number=101, code="c", name="screw"))
    assert column(world, "parts", "Name") == {"a": "bolt", "c": "screw"}


def test_a_row_from_before_the_mapping_named_an_id_is_still_its_objects_alone(make_world):
    world, named = customers(make_world, DELETES), {"metadata": {"user": "7"}}
    world.deliver("stripe", customer(1, "a@example.com", **named))
    world.edit("customers", "key: email", "key: email, id: metadata.user")
    world.deliver("stripe", customer(2, "a@example.com", verb="deleted", **named))
    assert world.rows("customers") == []
