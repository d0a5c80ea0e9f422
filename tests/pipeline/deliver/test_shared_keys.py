"""Keys that several objects, or events with no time, have in common."""

from itertools import permutations
from itertools import product as product_of
from unittest.mock import patch
from urllib.parse import urlencode

import pytest

from hookmap.pipeline.deliver.order import shared_rows
from hookmap.store.runs import Runs
from hookmap_tools.local.sandbox.app import Fault
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import codes, stripe_event

TWILIO = {"connections.yaml": CONNECTIONS["connections.yaml"].replace("{type: hubspot}", "{type: twilio}")}
TWILIO["connections.yaml"] = TWILIO["connections.yaml"].replace("hubspot:", "sms:")


def status(world, message, name):
    world.deliver("sms", urlencode({"MessageSid": f"SM{message}", "MessageStatus": name, "To": "+1555"}).encode())
    world.clock.sleep(2)


def test_a_messages_statuses_go_by_its_lifecycle_however_late_they_come(make_world):
    world = make_world(files=TWILIO | mapped("texts", "connection: sms, key: MessageSid", {"Status": "MessageStatus"}))
    for message, order in enumerate(permutations(["queued", "sent", "delivered"])):
        for name in order:
            status(world, message, name)
    assert list(column(world, "texts", "Status").values()) == ["delivered"] * 6


def test_but_the_next_message_to_a_number_comes_after_them(make_world):
    world = make_world(files=TWILIO | mapped("texts", "connection: sms, key: To", {"Status": "MessageStatus"}))
    status(world, 1, "delivered")
    status(world, 2, "sent")
    assert column(world, "texts", "Status") == {"+1555": "sent"}


def github(world, event_type, subject, second=0):
    record = {"id": 7, "node_id": subject, "title": subject, "updated_at": f"2025-06-15T00:00:0{second}Z"}
    world.deliver("github", {"action": event_type.partition(".")[2], subject: record}, event_type=event_type)


def test_an_issue_neither_overwrites_nor_deletes_a_pull_request_with_its_id(make_world):
    source = "connection: github, events: [issues.*, pull_request.*], deleteOn: [issues.deleted]"
    world = make_world(files=CONNECTIONS | mapped("work", source, {"Title": "title"}))
    github(world, "pull_request.opened", "pull_request")
    github(world, "issues.edited", "issue", 1)
    assert [codes(run) for run in world.runs(status="failed")] == [["key_of_another_kind"]]
    github(world, "issues.deleted", "issue", 2)
    assert column(world, "work", "Title") == {"7": "pull_request"}


def test_a_key_that_the_mapping_names_joins_what_it_likes(make_world):
    world = make_world(files=CONNECTIONS | mapped("work", "connection: github, key: id", {"Title": "title"}))
    github(world, "pull_request.opened", "pull_request")
    github(world, "issues.edited", "issue", 1)
    assert column(world, "work", "Title") == {"7": "issue"}


@pytest.mark.parametrize(
    ("late", "subject"),
    [
        ("pull_request_review.submitted", {"review": {"id": 9, "submitted_at": "2025-06-15T00:00:01Z"}}),
        ("pull_request_review_comment.deleted", {"comment": {"id": 9, "updated_at": "2025-06-15T00:00:00Z"}}),
    ],
)
def test_a_late_review_or_deleted_comment_does_not_reopen_its_pull_request(make_world, late, subject):
    world = make_world(files=CONNECTIONS | mapped("work", "connection: github, record: $.pull_request", {"S": "state"}))
    for event_type, state, second in (("pull_request.closed", "closed", 2), (late, "open", 1)):
        pull = {"id": 7, "state": state, "updated_at": f"2025-06-15T00:00:0{second}Z"}
        body = {"action": event_type.partition(".")[2], "pull_request": pull, **subject}
        world.deliver("github", body, event_type=event_type)
    assert column(world, "work", "S") == {"7": "closed"}


OLD, NEW = ({"id": f"sub_{age}", "customer": "cus_1"} for age in ("old", "new"))
SWITCH = [("created", OLD), ("created", NEW), ("updated", OLD | {"note": "ending"}), ("deleted", OLD)]


def subscription(second, action, record):
    return stripe_event(f"customer.subscription.{action}", record) | {"created": 1_750_000_000 + second}


def test_a_row_outlives_one_of_its_objects_with_the_values_of_the_other(make_world):
    source = "connection: stripe, key: customer, deleteOn: [customer.subscription.deleted]"
    world = make_world(files=CONNECTIONS | mapped("plans", source, {"Sub": "id", "Note": "note"}))
    orders = list(permutations(range(4)))

    def of_customer(number, second, action, record):
        return subscription(second, action, record | {"id": f"{record['id']}{number}", "customer": str(number)})

    for step in range(4):
        for number, order in enumerate(orders):
            world.post("stripe", of_customer(number, order[step], *SWITCH[order[step]]))
        world.settle()
    assert sorted(world.rows("plans"), key=lambda row: int(row["Id"])) == [
        {"Id": str(number), "Sub": f"sub_new{number}"} for number in range(len(orders))
    ]
    world.deliver("stripe", of_customer(0, 5, "deleted", NEW))
    assert "0" not in column(world, "plans", "Sub")


@pytest.mark.parametrize("key", ["email", "{from: [customer, id]}"])
def test_but_objects_of_another_kind_keep_no_row(make_world, key):
    source = f"connection: stripe, key: {key}, deleteOn: [customer.deleted]"
    world = make_world(files=CONNECTIONS | mapped("plans", source, {"Sub": "id"}))
    customer = {"id": "cus_1", "email": "kim@example.com"}
    world.deliver("stripe", stripe_event("customer.created", customer) | {"created": 1_750_000_000})
    world.deliver("stripe", subscription(1, "created", NEW | {"email": customer["email"]}))
    assert len(world.rows("plans")) == 1
    world.deliver("stripe", stripe_event("customer.deleted", customer) | {"created": 1_750_000_002})
    assert world.rows("plans") == []


def test_and_an_event_that_deletes_no_object_ends_the_row_whichever_made_it(make_world):
    source = "connection: stripe, key: customer, events: [charge.failed], deleteOn: [charge.succeeded]"
    world = make_world(files=CONNECTIONS | mapped("owing", source, {"Charge": "id"}))
    for second, action in enumerate(["failed", "succeeded"]):
        event = stripe_event(f"charge.{action}", {"id": f"ch_{second}", "customer": "cus_1"})
        world.deliver("stripe", event | {"created": 1_750_000_000 + second})
        assert len(world.rows("owing")) == 1 - second


@pytest.mark.parametrize("first", ["u1", "u2"])
def test_records_that_match_one_row_keep_it_until_the_last_is_deleted(make_world, first):
    files = mapped("people", "connection: app, deleteOn: [gone]", {"Email": "email", "Name": "id"})
    files["people.yaml"] = files["people.yaml"].replace("key: Id", "matchOn: Email")
    world, (second,) = make_world(files=CONNECTIONS | files), {"u1", "u2"} - {first}
    world.deliver("app", *({"id": key, "email": "kim@example.com"} for key in ("u1", "u2")))
    world.deliver("app", {"type": "gone", "id": first})
    assert world.rows("people") == [{"Email": "kim@example.com", "Name": second}]
    world.deliver("app", {"type": "gone", "id": second})
    assert world.rows("people") == []


@pytest.mark.parametrize(
    ("lines", "expected", "level"),
    [
        ([{"id": 1, "sku": "nut"}], ("A", "bolt"), ["error"]),
        ([{"id": 1, "sku": "bolt"}], ("B", "bolt"), ["warning"]),
        ([{"id": 1, "sku": "nut"}, {"id": 7, "sku": "pin"}], ("B", "nut"), []),
    ],
)
def test_a_line_number_does_not_overwrite_another_orders_line(make_world, lines, expected, level):
    source = "connection: app, record: '$.order.lines[*]'"
    world = make_world(files=CONNECTIONS | mapped("lines", source, {"Order": "$.order.id", "Sku": "sku"}))
    world.deliver("app", {"order": {"id": "A", "lines": [{"id": 1, "sku": "pin"}]}})
    world.deliver("app", {"order": {"id": "A", "lines": [{"id": 1, "sku": "bolt"}]}})
    world.deliver("app", {"order": {"id": "B", "lines": lines}})
    assert (column(world, "lines", "Order")["1"], column(world, "lines", "Sku")["1"]) == expected
    assert [one.level for run in world.runs() for one in run.problems if one.code == "key_is_a_position"] == level


ACTIVE = "filters: [{field: status, op: equals, value: active}]\nonFiltered: delete"
DELETE_ON = ", deleteOn: [customer.subscription.deleted]"


@pytest.mark.parametrize(
    ("source", "more", "story", "expected"),
    [
        ("", ACTIVE, "old active, new active, old canceled", ["sub_new"]),
        ("", ACTIVE, "old active, new incomplete", ["sub_old"]),
        (DELETE_ON, ACTIVE, "old active, new incomplete", ["sub_old"]),
        ("", ACTIVE, "old active, new active, new past_due", ["sub_old"]),
        ("", ACTIVE, "old active, new active, new past_due, old canceled", []),
        (DELETE_ON, "", "old active, new incomplete, new incomplete_expired, old canceled", []),
    ],
)
def test_a_customer_has_a_row_while_any_subscription_earns_one(make_world, source, more, story, expected):
    world = make_world(
        files=CONNECTIONS | mapped("plans", f"connection: stripe, key: customer{source}", {"Sub": "id"}, more)
    )
    steps = [(second, *step.split()) for second, step in enumerate(story.split(", "))]
    for customer, order in enumerate(orders := list(permutations(steps))):
        for second, age, state in order:
            record = {"id": f"sub_{age} {customer}", "customer": f"cus_{customer}", "status": state}
            world.deliver("stripe", subscription(second, "deleted" if state == "canceled" else "updated", record))
    assert [row["Sub"].split()[0] for row in world.rows("plans")] == expected * len(orders)


def test_but_of_payments_the_newest_decides(make_world):
    more = ACTIVE.replace("active", "failed")
    world = make_world(files=CONNECTIONS | mapped("owing", "connection: stripe, key: customer", {"Charge": "id"}, more))
    for second, state in enumerate(["failed", "succeeded"]):
        event = stripe_event(f"charge.{state}", {"id": f"ch_{second}", "customer": "cus_1", "status": state})
        world.deliver("stripe", event | {"created": 1_750_000_000 + second})
        assert len(world.rows("owing")) == 1 - second


def test_the_object_that_the_key_names_takes_the_row_with_it(make_world):
    source = "connection: stripe, key: customer, events: [customer.subscription.*], deleteOn: [customer.deleted]"
    world = make_world(files=CONNECTIONS | mapped("plans", source, {"Sub": "id"}))
    world.deliver("stripe", subscription(0, "created", NEW), subscription(0, "created", OLD | {"customer": "cus_2"}))
    world.deliver("stripe", stripe_event("customer.deleted", {"id": "cus_1"}) | {"created": 1_750_000_001})
    assert list(column(world, "plans", "Sub")) == ["cus_2"]


def product(world, second, number, price, status="active", sku="Z", topic="products/update"):
    variants = [{"id": number * 100, "sku": sku, "price": price}]
    body = {"id": number, "status": status, "variants": variants, "updated_at": f"2025-06-15T00:00:0{second}Z"}
    world.deliver("shopify", {"id": number} if topic == "products/delete" else body, event_type=topic)


@pytest.mark.parametrize("end", [{"status": "draft"}, {"sku": "Y"}, {"topic": "products/delete"}])
def test_a_copy_of_a_product_leaves_the_sku_as_it_was(make_world, end):
    source = "connection: shopify, record: '$.variants[*]', key: sku, deleteOn: [products/delete]"
    world = make_world(
        files=CONNECTIONS | mapped("skus", source, {"Price": "price"}, ACTIVE.replace("status", "$.status"))
    )
    product(world, 1, 1, "99.00")
    product(world, 2, 2, "1.00")
    product(world, 3, 2, "1.00", **end)
    assert column(world, "skus", "Price")["Z"] == "99.00"


def test_a_childs_label_may_test_its_parent(make_world):
    fields = {"Price": "price", "Hidden": "{cases: [{when: [{field: $.status, op: equals, value: draft}], value: Y}]}"}
    world = make_world(files=CONNECTIONS | mapped("skus", "connection: shopify, record: '$.variants[*]'", fields))
    for second, (state, expected) in enumerate([("draft", "Y"), ("active", None)]):
        product(world, second, 1, "1.00", state)
        assert column(world, "skus", "Hidden") == {"100": expected}


def test_a_reviews_short_pull_request_computes_nothing_from_what_it_lacks(make_world):
    fields = {"S": "{cases: [{when: [{field: merged, op: equals, value: true}], value: Merged}, {value: Other}]}"}
    world = make_world(files=CONNECTIONS | mapped("work", "connection: github, record: $.pull_request", fields))
    for second, (name, more) in enumerate([("pull_request", {"merged": True}), ("pull_request_review", {})]):
        pull = {"id": 7, "a": 1, "b": 2, "c": 3, "updated_at": f"2025-06-15T00:00:0{second}Z", **more}
        world.deliver("github", {"action": "edited", "pull_request": pull, "review": {"id": 1}}, event_type=name)
    assert column(world, "work", "S") == {"7": "Merged"}


def plans(make_world, more="", events="customer.subscription.*"):
    source = f"connection: stripe, key: customer, events: [{events}]{DELETE_ON}"
    return make_world(files=CONNECTIONS | mapped("plans", source, {"Plan": "nickname"}, more))


@pytest.mark.parametrize("on_filtered", ["update", "delete"])
def test_a_subscription_that_fails_the_filter_keeps_no_row(make_world, on_filtered):
    world = plans(make_world, f"filters: [{{field: metadata.sync, op: isNotEmpty}}]\nonFiltered: {on_filtered}")
    flagged = OLD | {"nickname": "old", "metadata": {"sync": "y"}}
    world.deliver(
        "stripe",
        subscription(1, "created", flagged),
        subscription(2, "created", NEW | {"nickname": "new", "metadata": {}}),
    )
    assert column(world, "plans", "Plan") == {"cus_1": "old" if on_filtered == "delete" else "new"}
    world.deliver("stripe", subscription(3, "deleted", flagged))
    assert world.rows("plans") == []


@pytest.mark.parametrize(
    "others", [["invoice.paid"], ["customer.subscription.created", "customer.subscription.deleted"]]
)
def test_many_other_objects_crowd_out_no_subscription(make_world, others):
    world = plans(make_world, events="customer.subscription.*, invoice.paid")
    world.deliver("stripe", subscription(0, "created", NEW | {"nickname": "new"}))
    for number, event_type in product_of(range(1, 22), others):
        event = stripe_event(event_type, {"id": f"other_{number}", "customer": "cus_1"})
        world.deliver("stripe", event | {"created": 1_750_000_000 + number})
    world.deliver("stripe", subscription(30, "updated", OLD | {"nickname": "old"}), subscription(31, "deleted", OLD))
    assert column(world, "plans", "Plan") == {"cus_1": "new"}
    world.deliver("stripe", subscription(32, "deleted", NEW))
    assert world.rows("plans") == []


def numbered(second, action, number):
    return subscription(second, action, {"id": f"sub_{number}", "customer": "cus_1", "nickname": f"plan {number}"})


def warned(world):
    return {code for run in world.runs() for code in codes(run)} & {"row_outdated"}


@pytest.mark.parametrize(("days", "plan", "warnings"), [(0, "plan 1", set()), (40, None, {"row_outdated"})])
def test_the_row_outlives_more_subscriptions_than_the_ledger_has_values_for(make_world, days, plan, warnings):
    world = plans(make_world)
    world.deliver("stripe", *(numbered(number, "created", number) for number in range(24)))
    world.pass_days(days)
    world.deliver("stripe", *(numbered(100 - number, "deleted", number) for number in reversed(range(2, 24))))
    assert (column(world, "plans", "Plan"), warned(world)) == ({"cus_1": plan}, warnings)
    world.deliver("stripe", numbered(50, "updated", 23), numbered(101, "deleted", 1), numbered(102, "deleted", 0))
    assert world.rows("plans") == []


def test_and_more_than_it_knows_of(make_world, monkeypatch):
    monkeypatch.setattr(shared_rows, "MOST_KNOWN", 3)
    world = plans(make_world)
    world.deliver("stripe", *(numbered(number, "created", number) for number in range(5)))
    world.deliver("stripe", *(numbered(100 + number, "deleted", number) for number in (2, 3, 4)))
    assert column(world, "plans", "Plan") == {"cus_1": "plan 1"}


def test_a_real_id_of_1_is_no_line_number(make_world):
    world = make_world(
        files=CONNECTIONS | mapped("goods", "connection: app, record: '$.order.goods[*]'", {"Stock": "stock"})
    )
    world.deliver("app", {"order": {"id": "A", "goods": [{"id": 1, "stock": 10}, {"id": 77, "stock": 5}]}})
    world.deliver("app", {"order": {"id": "B", "goods": [{"id": 1, "stock": 9}]}})
    assert column(world, "goods", "Stock") == {"1": "9", "77": "5"}


@pytest.mark.parametrize(("second", "expected"), [("shipment.updated", "Failed"), ("payment.retry.done", None)])
def test_any_senders_kinds_withdraw_only_their_own(make_world, second, expected):
    fields = {"F": "{cases: [{when: [{field: status, op: equals, value: failed}], value: Failed}]}"}
    world = make_world(files=CONNECTIONS | mapped("orders", "connection: app, key: order", fields))
    world.deliver(
        "app",
        {"type": "payment.updated", "order": "A", "status": "failed"},
        {"type": second, "order": "A", "status": "ok"},
    )
    assert column(world, "orders", "F") == {"A": expected}


def test_a_late_subscription_brings_a_deleted_row_back_with_its_other_values(make_world):
    fields = {"Plan": "plan", "Invoice": "number"}
    world = make_world(files=CONNECTIONS | mapped("plans", f"connection: stripe, key: customer{DELETE_ON}", fields))
    story = [
        ("invoice.paid", {"id": "in", "number": "1"}),
        ("customer.subscription.updated", {"id": "old", "plan": "a"}),
        ("customer.subscription.updated", {"id": "new", "plan": "b"}),
        ("customer.subscription.deleted", {"id": "old", "plan": "a"}),
        ("customer.subscription.updated", {"id": "new", "plan": "c"}),
    ]
    orders = list(permutations(range(5)))
    for place in range(5):
        for number, order in enumerate(orders):
            kind, record = story[order[place]]
            record = record | {"id": f"{record['id']}{number}", "customer": str(number)}
            world.post("stripe", stripe_event(kind, record, created=1_750_000_000 + order[place]))
        world.settle()
    assert [(row.get("Plan"), row.get("Invoice")) for row in world.rows("plans")] == [("c", "1")] * len(orders)


def test_the_first_of_many_subscriptions_has_its_values_when_the_others_are_deleted(make_world):
    world = make_world(
        files=CONNECTIONS | mapped("plans", f"connection: stripe, key: customer{DELETE_ON}", {"Sub": "id"})
    )
    story = [*(("created", number) for number in range(8)), *(("deleted", number) for number in range(1, 8))]
    for second, (action, number) in enumerate(story):
        world.deliver("stripe", subscription(second, action, {"id": f"sub_{number}", "customer": "cus_1"}))
    assert column(world, "plans", "Sub") == {"cus_1": "sub_0"}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_record_that_is_deleted_before_it_is_matched_leaves_no_values(make_world, order):
    files = mapped("people", "connection: stripe, deleteOn: [customer.deleted]", {"Email": "email", "Name": "id"})
    files["people.yaml"] = files["people.yaml"].replace("key: Id", "matchOn: Email")
    world, story = make_world(files=CONNECTIONS | files), [("created", "a"), ("created", "b"), ("deleted", "b")]
    for step in order:
        action, key = story[step]
        record = {"id": key, "email": "kim@example.com"}
        world.deliver("stripe", stripe_event(f"customer.{action}", record, created=1_750_000_000 + step))
    assert world.rows("people") == [{"Email": "kim@example.com", "Name": "a"}]


@pytest.mark.parametrize("write", ["onCreate", "ifEmpty"])
@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_first_value_is_that_of_the_first_object_that_is_left(make_world, order, write):
    fields = {"First": f"{{from: id, write: {write}}}", "Status": "status"}
    world = make_world(files=CONNECTIONS | mapped("plans", f"connection: stripe, key: customer{DELETE_ON}", fields))
    story = [("created", "sub_b"), ("created", "sub_a"), ("deleted", "sub_b"), ("updated", "sub_a")]
    for step in (*order, 3):
        action, key = story[step]
        world.deliver("stripe", subscription(step, action, {"id": key, "customer": "cus_1", "status": "active"}))
    assert (column(world, "plans", "First"), world.failures_queue()) == ({"cus_1": "sub_a"}, [])


def test_a_retry_leaves_a_typed_cell_alone_for_which_it_has_only_a_default(make_world):
    fields = {"City": "{from: city, default: Unknown}", "Phone": "phone"}
    world = make_world(files=CONNECTIONS | mapped("people", "connection: app", fields))
    world.deliver("app", {"id": 1, "city": "Oslo"})
    world.by_hand("people", *world.rows_by_id("people"), {"City": "typed"})
    world.apps["airtable"].fail(Fault(500, lands=True))
    world.deliver("app", {"id": 1, "phone": "555"})
    assert world.rows("people") == [{"Id": "1", "City": "typed", "Phone": "555"}]


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("last", [("deleted", "sub_old", "canceled"), ("updated", "sub_other", "incomplete_expired")])
def test_a_subscription_that_has_ended_gives_way_to_one_that_has_not(make_world, order, last):
    world = make_world(
        files=CONNECTIONS | mapped("plans", "connection: stripe, key: customer", {"Sub": "id", "S": "status"})
    )
    story = [("created", "sub_old", "active"), ("created", "sub_new", "active"), last]
    for step in order:
        action, key, status = story[step]
        world.deliver("stripe", subscription(step, action, {"id": key, "customer": "cus_1", "status": status}))
    assert world.rows("plans") == [{"Id": "cus_1", "Sub": "sub_new", "S": "active"}]


@pytest.mark.parametrize(("source", "more"), [("", ""), ("", ACTIVE), (DELETE_ON, "")])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 1, 3, 2), (2, 1, 0, 3)])
def test_a_lookup_reads_the_object_that_the_row_shows(make_world, source, more, order):
    plan = "{from: customer, steps: [{lookupField: {mapping: plans, path: id}}]}"
    plans = mapped(
        "plans", f"connection: stripe, events: [customer.subscription.*], key: customer{source}", {"Sub": "id"}, more
    )
    world = make_world(
        files=CONNECTIONS | plans | mapped("bills", "connection: stripe, events: [bill.*]", {"Sub": plan})
    )
    story = [
        subscription(0, "created", {"id": "sub_a", "customer": "cus_1", "status": "active"}),
        subscription(1, "created", {"id": "sub_b", "customer": "cus_1", "status": "active"}),
        subscription(2, "deleted", {"id": "sub_b", "customer": "cus_1", "status": "canceled"}),
        stripe_event("bill.paid", {"id": "in_1", "customer": "cus_1"}, created=1_750_000_009),
    ]
    world.deliver("stripe", *(story[step] for step in order))
    assert (column(world, "plans", "Sub"), column(world, "bills", "Sub")) == ({"cus_1": "sub_a"}, {"in_1": "sub_a"})


@pytest.mark.parametrize("write", ["onCreate", "ifEmpty"])
def test_a_canceled_subscriptions_first_value_stays_the_first(make_world, write):
    fields = {"First": f"{{from: id, write: {write}}}"}
    world = make_world(files=CONNECTIONS | mapped("plans", "connection: stripe, key: customer", fields))
    for second, (key, status) in enumerate([("sub_1", "active"), ("sub_1", "canceled"), ("sub_2", "active")]):
        world.deliver("stripe", subscription(second, "updated", {"id": key, "customer": "cus_1", "status": status}))
    assert column(world, "plans", "First") == {"cus_1": "sub_1"}


def test_a_row_that_comes_back_gets_the_values_of_a_run_that_was_not_stored_yet(make_world):
    source = "connection: stripe, key: customer, events: [invoice.*, customer.subscription.*]"
    source += ", deleteOn: [customer.subscription.deleted]"
    world = make_world(files=CONNECTIONS | mapped("rows", source, {"Note": "number", "Seats": "quantity"}))

    def happened(kind, second, **record):
        return stripe_event(kind, record | {"customer": "cus_1"}, created=1_750_000_000 + second)

    world.deliver("stripe", happened("invoice.created", 1, id="in_1", object="invoice", number="A-1"))
    world.deliver("stripe", happened("customer.subscription.deleted", 9, id="sub_2", object="subscription"))
    world.post("stripe", happened("customer.subscription.created", 2, id="sub_1", object="subscription", quantity=3))
    of_key = Runs.of_key
    with patch.object(
        Runs, "of_key", lambda *args: [one for one in of_key(*args) if one.event_type != "invoice.created"]
    ):
        world.work()
    world.settle()
    assert world.rows("rows") == [{"Id": "cus_1", "Note": "A-1", "Seats": "3"}]
