"""Where several objects fill one row, what one of them lacks takes away no other's value."""

from itertools import permutations
from unittest.mock import patch

import pytest
from msgspec import structs

from hookmap.pipeline.deliver.write import entries
from tests.support.tables import DATED, column, dated, mapped
from tests.support.world import codes, stripe_event

BY_CUSTOMER = "connection: stripe, key: {from: [customer, id]}"
_TYPES = {"cus": "customer", "ch": "charge", "sub": "customer.subscription", "re": "refund", "in": "invoice"}


def of_a_customer(number, second, name, members):
    """`name` is the start of the object's id, such as `ch_1`."""
    members = dict(members)
    event_type = members.pop("type", f"{_TYPES[name.partition('_')[0]]}.updated")
    previous = members.pop("previous", None)
    ids = {"id": f"cus_{number}"} if name == "cus" else {"id": f"{name}_{number}", "customer": f"cus_{number}"}
    record = {name: value for name, value in (ids | {"status": "active"} | members).items() if value != "LEFT OUT"}
    return stripe_event(event_type, record, created=1_750_000_000 + second, previous=previous)


def in_every_order(world, story, connection="stripe", event=of_a_customer):
    """The values of F that the orders of arrival leave, each in a row of its own."""
    orders = list(permutations(range(len(story))))
    for step in range(len(story)):
        world.deliver(connection, *(event(n, order[step], *story[order[step]]) for n, order in enumerate(orders)))
    values = list(column(world, "rows", "F").values())
    assert (len(values), world.failures_queue()) == (len(orders), [])
    return set(values)


def customers(make_world, spec, mappings=1):
    fields = {"F": spec, "T": "status"}
    if mappings == 1:
        return make_world(files=DATED | mapped("rows", BY_CUSTOMER, fields))
    others = "connection: stripe, events: [charge.*, customer.subscription.*], key: customer"
    files = mapped("rows", "connection: stripe, events: [customer.*]", fields)
    return make_world(files=DATED | files | mapped("others", others, fields, table="rows"))


def noted(*story):
    return [(name, {"note": note}) for name, note in story]


@pytest.mark.parametrize("mappings", [1, 2])
@pytest.mark.parametrize(
    ("story", "expected"),
    [
        (noted(("cus", "VIP"), ("ch_1", None)), "VIP"),
        (noted(("cus", "VIP"), ("ch_1", "")), "VIP"),
        (noted(("ch_1", "Order"), ("cus", None)), "Order"),
        (noted(("cus", "VIP"), ("ch_1", "Order"), ("ch_2", None)), "VIP"),
        (noted(("cus", "VIP"), ("cus", None), ("ch_1", None)), None),
        (noted(("cus", "VIP"), ("sub_1", "Plan"), ("cus", None), ("sub_1", None)), None),
    ],
)
def test_a_null_takes_away_only_its_own_kinds_value(make_world, story, expected, mappings):
    assert in_every_order(customers(make_world, "note", mappings), story) == {expected}


@pytest.mark.parametrize(
    ("spec", "story", "expected"),
    [
        ("{from: note, default: none}", noted(("cus", "VIP"), ("ch_1", None)), "VIP"),
        ("{from: note, default: none}", noted(("cus", "VIP"), ("ch_1", None), ("cus", None)), "none"),
        ("{template: '*{note}'}", noted(("cus", "VIP"), ("ch_1", None)), "*VIP"),
        ("$.data.object.note", noted(("cus", "VIP"), ("ch_1", None)), "VIP"),
        ("ship.to", [("cus", {"ship": {"to": "Kim"}}), ("ch_1", {"ship": None})], "Kim"),
        ("note", [*noted(("cus", "VIP")), ("in", {"type": "invoice.upcoming", "id": "LEFT OUT", "note": None})], "VIP"),
        (
            "{template: '{name} {note}'}",
            [("cus", {"name": "Kim", "note": "VIP"}), *noted(("ch_1", None), ("ch_2", "Order"))],
            "Kim VIP",
        ),
        # The rest say that the value is gone.
        ("note", [("re_1", {"note": "x"}), ("re_1", {"type": "charge.refund.updated", "note": None})], None),
        (
            "{cases: [{when: [{field: status, op: equals, value: active}], value: Yes}, {value: null}]}",
            [("cus", {}), ("ch_1", {"status": "failed"})],
            None,
        ),
        ("{from: note, steps: [{nullIf: paid}]}", noted(("cus", "due"), ("ch_1", "paid"), ("ch_2", None)), None),
    ],
)
def test_however_the_field_comes_by_it(make_world, spec, story, expected):
    assert in_every_order(customers(make_world, spec), story) == {expected}


def test_where_no_other_kind_has_a_value_it_clears_even_what_was_typed(make_world):
    world = customers(make_world, "note")
    world.deliver("stripe", of_a_customer(1, 1, "cus", {"note": None}))
    world.by_hand("rows", *world.rows_by_id("rows"), {"F": "typed"})
    world.deliver("stripe", of_a_customer(1, 2, "ch_1", {"note": None}))
    assert column(world, "rows", "F") == {"cus_1": None}


def of_any_sender(number, second, kind, members):
    def numbered(value):
        if type(value) is dict:
            return {name: numbered(member) for name, member in value.items()}
        return value and value.replace("#", str(number))

    event = dated(second, type=f"{kind}.updated", title="T")
    del event["id"]
    return event | numbered(members)


@pytest.mark.parametrize(
    ("source", "path", "first", "second", "expected"),
    [
        ("key: to", "who", {"id": "a#", "to": "t#", "who": "kim"}, {"id": "b#", "to": "t#", "who": None}, None),
        (
            "key: data.to", "data.who",
            {"id": "a#", "data": {"to": "t#", "who": "kim"}}, {"id": "b#", "data": {"to": "t#", "who": None}}, None,
        ),
        ("key: to", "who", {"id": "a#", "to": "t#", "who": "kim"}, {"id": "a#", "to": "t#", "who": None}, None),
        ("key: to", "who", {"to": "t#", "who": "kim"}, {"to": "t#", "who": None}, None),
        (
            "key: data.to", "data.who",
            {"data": {"id": "a#", "to": "t#", "who": "kim"}}, {"data": {"id": "b#", "to": "t#", "who": None}}, "kim",
        ),
        (
            "key: data.id", "data.who",
            {"id": "a#", "data": {"id": "t#", "who": "kim"}}, {"id": "b#", "data": {"id": "t#", "who": None}}, None,
        ),
        (
            "key: ticket.no", "ticket.who",
            {"id": "a#", "ticket": {"no": "t#", "who": "kim"}}, {"id": "b#", "ticket": {"no": "t#", "who": None}}, None,
        ),
        (
            "key: to", "ticket.who",
            {"id": "a#", "to": "t#", "ticket": {"id": "1", "who": "kim"}},
            {"id": "b#", "to": "t#", "ticket": {"id": "1", "who": None}},
            None,
        ),
        (
            "key: to, record: $.data", "$.who",
            {"who": "kim", "data": {"id": "a#", "to": "t#"}}, {"who": None, "data": {"id": "b#", "to": "t#"}}, None,
        ),
    ],
)  # fmt: skip
def test_a_null_of_an_object_that_both_kinds_hold_clears(make_world, source, path, first, second, expected):
    world = make_world(files=DATED | mapped("rows", f"connection: app, {source}", {"F": path, "T": "$.title"}))
    assert in_every_order(world, [("ticket", first), ("comment", second)], "app", of_any_sender) == {expected}


def test_and_so_does_one_whose_mapping_had_no_key_when_it_wrote_the_value(make_world):
    world = make_world(files=DATED | mapped("rows", "connection: stripe", {"F": "note", "T": "status"}))
    world.deliver("stripe", of_a_customer(1, 1, "cus", {"note": "VIP"}))
    world.edit("rows", "connection: stripe", BY_CUSTOMER)
    world.deliver("stripe", of_a_customer(1, 2, "cus", {"note": None}))
    assert column(world, "rows", "F") == {"cus_1": None}


def tier(name, value=None, was=None):
    return name, {"metadata": {"tier": value} if value else {}, "previous": was and {"metadata": {"tier": was}}}


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([tier("cus", "gold"), tier("cus")], None),
        ([tier("cus", "gold"), tier("ch_1"), tier("sub_1")], "gold"),
        ([tier("cus", "gold"), tier("ch_1"), tier("cus")], None),
        ([tier("sub_1", "gold"), tier("sub_2")], "gold"),
        ([tier("sub_1", "gold"), tier("sub_1"), tier("sub_2")], None),
        ([tier("ch_1", "gold"), tier("ch_2", was="tin")], "gold"),
        ([tier("cus", "gold"), tier("sub_1", "tin"), tier("sub_1")], "gold"),
        ([tier("sub_1", "tin"), tier("cus", "gold"), tier("sub_1"), tier("cus", was="gold")], None),
        ([tier("cus", "gold"), ("cus", {})], "gold"),
    ],
)
def test_a_key_of_metadata_goes_with_the_object_that_had_it(make_world, story, expected):
    assert in_every_order(customers(make_world, "metadata.tier"), story) == {expected}


@pytest.mark.parametrize(
    ("spec", "held", "gone"),
    [
        ("$.data.object.metadata.tier", "gold", None),
        ("{template: '*{metadata.tier}'}", "*gold", None),
        ("{from: [plan_name, metadata.tier]}", "gold", None),
        ("{from: metadata.tier, steps: [uppercase]}", "GOLD", None),
        ("{cases: [{from: metadata.tier, steps: [uppercase]}]}", "GOLD", None),
        ("{cases: [{when: [{field: metadata.tier, op: isNotEmpty}], from: metadata.tier}]}", "gold", None),
        ("{from: metadata.tier, default: none}", "gold", "none"),
        ("{from: metadata.tier, onNull: keep}", "gold", "gold"),
    ],
)
@pytest.mark.parametrize("last", ["ch_1", "ch_2"])
def test_however_the_field_reads_it(make_world, spec, held, gone, last):
    values = in_every_order(customers(make_world, spec), [tier("ch_1", "gold"), tier(last)])
    assert values == {gone if last == "ch_1" else held}


def test_another_kind_that_lacks_the_key_still_fails_no_filter(make_world):
    more = "filters: [{field: metadata.tier, op: isNotEmpty}]\nonFiltered: delete"
    world = make_world(files=DATED | mapped("rows", BY_CUSTOMER, {"F": "metadata.tier"}, more))
    assert in_every_order(world, [tier("cus", "gold"), tier("ch_1")]) == {"gold"}


def test_a_null_also_takes_away_what_another_kind_has_copied_from_its_object(make_world):
    fields = {"F": "{from: [who, ticket.who]}", "T": "title"}
    world = make_world(files=DATED | mapped("rows", "connection: app, key: {from: [ticket.id, id]}", fields))
    story = [("comment", {"id": "c#", "ticket": {"id": "t#", "who": "kim"}}), ("ticket", {"id": "t#", "who": None})]
    assert in_every_order(world, story, "app", of_any_sender) == {None}


def test_a_deleted_object_makes_no_difference_to_the_others_metadata(make_world):
    source = f"{BY_CUSTOMER}, deleteOn: [customer.subscription.deleted]"
    world = make_world(files=DATED | mapped("rows", source, {"F": "metadata.tier", "T": "status"}))
    story = [tier("sub_1", "tin"), tier("sub_2", "gold"), tier("sub_2"), tier("sub_3", "iron")]
    story.append(("sub_3", {"type": "customer.subscription.deleted"}))
    for number, order in enumerate([(0, 1, 2, 3, 4), (0, 4, 1, 2, 3)]):
        world.deliver("stripe", *(of_a_customer(number, step, *story[step]) for step in order))
    assert column(world, "rows", "F") == {"cus_0": None, "cus_1": None}


def test_a_null_that_leaves_a_value_alone_warns_of_no_missing_member(make_world):
    world = customers(make_world, "{template: '{note} {title}'}")
    world.deliver("stripe", of_a_customer(1, 1, "cus", {"note": "VIP"}), of_a_customer(1, 2, "ch_1", {"note": None}))
    assert (column(world, "rows", "F"), [codes(run) for run in world.runs()]) == ({"cus_1": "VIP"}, [[], []])


@pytest.mark.parametrize("cleared", [None, {"message": None}])
def test_but_a_payment_that_has_no_error_any_more_clears_its_failed_charges(make_world, cleared):
    paid = {"type": "payment_intent.succeeded", "last_payment_error": cleared}
    story = [("ch_1", {"failure_message": "Declined"}), ("in_1", paid)]
    assert in_every_order(customers(make_world, "[failure_message, last_payment_error.message]"), story) == {None}


@pytest.mark.parametrize(
    ("story", "expected"),
    [(noted(("cus", "VIP"), ("ch_1", None)), "VIP"), (noted(("cus", "VIP"), ("ch_1", None), ("cus", None)), None)],
)
def test_a_lookup_reads_what_the_row_shows(make_world, story, expected):
    lookup = {"F": "{from: customer, steps: [{lookupField: {mapping: rows, path: note}}]}", "T": "id"}
    files = mapped("rows", BY_CUSTOMER, {"F": "note", "T": "status"}) | mapped("visits", "connection: app", lookup)
    world = make_world(files=DATED | files)
    assert in_every_order(world, story) == {expected}
    world.deliver("app", *(dated(1, id=key, customer=key, at=1_750_000_009) for key in column(world, "rows", "F")))
    assert column(world, "visits", "F") == column(world, "rows", "F")


def issue_and_comment(make_world, event_type, key=""):
    fields = {"F": "closed_at", "T": "title"}
    files = mapped("rows", f"connection: github, events: [{event_type}.*], {key}", fields)
    talk = f"connection: github, events: [issue_comment.*], record: $.issue, {key}"
    return make_world(files=DATED | files | mapped("talk", talk, fields, table="rows"))


def issue(second, closed_at, own_id=1):
    return {
        "id": own_id,
        "number": 7,
        "title": "T",
        "updated_at": f"2025-06-15T00:00:0{second}Z",
        "closed_at": closed_at,
    }


COMMENT = {"action": "created", "issue": issue(2, "May"), "comment": {"id": 9, "updated_at": "2025-06-15T00:00:02Z"}}


def test_a_null_clears_what_a_comment_held_of_its_pull_request_under_another_id(make_world):
    world = issue_and_comment(make_world, "pull_request", "key: number")
    world.deliver("github", {"action": "closed", "pull_request": issue(1, "May", 100)}, event_type="pull_request")
    world.deliver("github", COMMENT, event_type="issue_comment")
    world.deliver("github", {"action": "reopened", "pull_request": issue(3, None, 100)}, event_type="pull_request")
    assert (column(world, "rows", "F"), set(world.statuses())) == ({"7": None}, {"delivered"})


def test_and_what_was_stored_without_its_object(make_world):
    world, real = issue_and_comment(make_world, "issues"), entries.with_provenance
    with patch.object(entries, "with_provenance", lambda *given: structs.replace(real(*given), subject="", choices={})):
        world.deliver("github", {"action": "closed", "issue": issue(1, "May")}, event_type="issues")
        world.deliver("github", COMMENT, event_type="issue_comment")
    world.deliver("github", {"action": "reopened", "issue": issue(3, None)}, event_type="issues")
    assert list(column(world, "rows", "F").values()) == [None]


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ([("cus", {"phone": "1"}), ("in_1", {"customer_phone": "1"}), ("cus", {"phone": None})], None),
        ([("cus", {"phone": "1"}), ("in_1", {"customer_phone": None})], "1"),
    ],
)
def test_a_member_that_is_named_after_the_customer_is_a_copy(make_world, story, expected):
    assert in_every_order(customers(make_world, "[phone, customer_phone]"), story) == {expected}


@pytest.mark.parametrize("ids", [("a#",) * 3, ("a#", "b#", "c#")], ids=["of the object", "of deliveries"])
def test_an_older_value_of_the_same_object_does_not_come_back(make_world, ids):
    is_wrapped = len(set(ids)) == 1
    source = "connection: app, key: to" + ", record: $.data" * is_wrapped
    world = make_world(files=DATED | mapped("rows", source, {"F": "{template: '{a} {c}'}", "T": "$.title"}))
    changes = [{"a": "old", "c": "x"}, {"a": "new", "c": "y"}, {"a": None}]
    records = [
        {"id": own, "to": "t#", **dict.fromkeys("uvw", "z"), **one} for own, one in zip(ids, changes, strict=True)
    ]
    story = list(zip(["task", "card", "card"], ({"data": one} if is_wrapped else one for one in records), strict=True))
    assert in_every_order(world, story, "app", of_any_sender) == {None}


@pytest.mark.parametrize(("last", "expected"), [("in_2", "N1"), ("in_1", None)])
def test_what_a_case_has_read_goes_only_with_its_own_object(make_world, last, expected):
    world = customers(make_world, "{cases: [{when: [{field: status, op: equals, value: paid}], from: number}]}")
    story = [("in_1", {"status": "paid", "number": "N1"}), (last, {"status": "draft", "number": "N2"})]
    assert in_every_order(world, story) == {expected}
