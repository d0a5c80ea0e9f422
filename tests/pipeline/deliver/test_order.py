from itertools import permutations

import pytest

from hookmap_tools.operations.runs.pause import set_paused
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import charge, codes, stripe_event

SCHEMA = {
    "id": "appExample0000001/tblSubs0000000000",
    "name": "Subs",
    "fields": [
        {"id": f"fld{name:0<14}", "name": name, "type": kind}
        for name, kind in {"Id": "text", "Status": "text", "Qty": "number", "Note": "text", "Owner": "person"}.items()
    ],
    "people": [
        {"id": "usrAlex0000000001", "email": "alex@example.com"},
        {"id": "usrSam00000000001", "email": "sam@example.com"},
    ],
}


def subs(make_world, fields="{Status: status, Qty: quantity, Note: note}", destination="", more=""):
    text = f"""
        source: {{connection: stripe, deleteOn: [sub.deleted]}}
        destination: {{connection: airtable, base: appExample0000001, table: Subs, key: Id{destination}}}
        fields: {fields}
        {more}
    """
    return make_world(files={"subs.yaml": text, "schemas/subs.json": SCHEMA})


def event(time, kind="updated", key="sub_1", event_id=None, previous=None, **record):
    return stripe_event(
        f"sub.{kind}", {"id": key, **record}, created=1_750_000_000 + time, event_id=event_id, previous=previous
    )


def in_every_order(world, *makers):
    """What each order of arrival leaves, under a key of its own."""
    orders = list(permutations(makers))
    for step in range(len(makers)):
        for number, order in enumerate(orders):
            world.post("stripe", order[step](f"sub_{number}"))
        world.settle()
    rows = {row.pop("Id"): row for row in world.rows("subs")}
    assert len(rows) == len(world.rows("subs"))
    return [rows.get(f"sub_{number}") for number in range(len(orders))]


def at(time, kind="updated", event_id=None, **record):
    return lambda key: event(time, kind, key, event_id and f"{event_id}{key}", **record)


def test_a_late_event_is_stale_on_arrival_and_on_replay(make_world):
    world = subs(make_world)
    world.deliver("stripe", event(1001, status="active"), event(1000, status="incomplete"))
    assert world.statuses() == ["delivered", "stale"]
    world.replay(runs=[world.runs(status="stale")[0].id])
    assert world.statuses() == ["delivered", "stale"]
    assert world.rows("subs") == [{"Id": "sub_1", "Status": "active"}]


CASES = {
    "each field takes its newest value": (
        {},
        [at(1, status="a", quantity=1, note="n"), at(2, status="b", note=None), at(3, quantity=3)],
        {"Status": "b", "Qty": 3},
    ),
    "a late update does not bring a deleted record back": (
        {},
        [at(1, "created", status="a"), at(2, status="b"), at(3, "deleted")],
        None,
    ),
    "a record made after its deletion has none of its old values": (
        {},
        [at(1, status="a", note="old"), at(2, "deleted"), at(3, "created", status="b")],
        {"Status": "b"},
    ),
    "created comes before updated": (
        {},
        [at(1, "created", "z", status="new"), at(1, "updated", "a", status="paid")],
        {"Status": "paid"},
    ),
    "updated comes before deleted": ({}, [at(1, "updated", "z", status="paid"), at(1, "deleted", "a")], None),
    "previous attributes come before the event id": (
        {},
        [
            at(1, event_id="b", status="one", previous={"status": "zero"}),
            at(1, event_id="c", status="two", previous={"status": "one"}),
            at(1, event_id="a", status="three", previous={"status": "two"}),
        ],
        {"Status": "three"},
    ),
    "a default is older than any real value": (
        {"fields": "{Status: {from: status, default: Pending}, Qty: quantity}"},
        [at(1, status="real"), at(2, quantity=2)],
        {"Status": "real", "Qty": 2},
    ),
    "onCreate and ifEmpty keep the first value": (
        {"fields": "{Status: {from: status, write: onCreate}, Note: {from: note, write: ifEmpty}}"},
        [at(1, status="first"), at(2, status="second", note="early"), at(3, status="third", note="late")],
        {"Status": "first", "Note": "early"},
    ),
    "an assignee is cleared by a newer event that names nobody known": (
        {"fields": "{Owner: owner, Qty: quantity}"},
        [at(1, owner="alex@example.com", quantity=1), at(2, owner="nobody@example.com")],
        {"Qty": 1},
    ),
    "onFiltered update keeps the row in step": (
        {"more": "filters: [{field: quantity, op: greaterThan, value: 0}]\n        onFiltered: update"},
        [at(1, quantity=5), at(2, quantity=0)],
        {"Qty": 0},
    ),
    "onFiltered delete removes the row": (
        {"more": "filters: [{field: quantity, op: greaterThan, value: 0}]\n        onFiltered: delete"},
        [at(1, quantity=5), at(2, quantity=0)],
        None,
    ),
    "mode create keeps the first event's values": (
        {"destination": ", mode: create"},
        [at(1, status="first"), at(2, status="second")],
        {"Status": "first"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_whatever_the_order_of_arrival(make_world, case):
    options, makers, expected = CASES[case]
    outcomes = in_every_order(subs(make_world, **options), *makers)
    assert outcomes == [expected] * len(outcomes)


def test_absent_fields_leave_the_row_alone_and_defaults_fill_only_gaps(make_world):
    world = subs(
        make_world, "{Status: {from: status, default: Pending}, Qty: {from: quantity, default: 1}, Note: note}"
    )
    world.by_hand("subs", None, {"Id": "a1", "Status": "By hand"})
    world.deliver("stripe", event(1, key="a1", note="hi"))
    assert world.rows("subs") == [{"Id": "a1", "Status": "By hand", "Qty": 1, "Note": "hi"}]


def test_what_a_person_set_survives_on_create_if_empty_and_an_unknown_assignee(make_world):
    world = subs(
        make_world, "{Status: {from: status, write: onCreate}, Note: {from: note, write: ifEmpty}, Owner: owner}"
    )
    world.deliver("stripe", event(5, status="a", note="n", owner="alex@example.com"))
    by_hand = {"Status": "mine", "Note": "mine", "Owner": "usrSam00000000001"}
    world.by_hand("subs", next(iter(world.rows_by_id("subs"))), by_hand)
    world.deliver("stripe", event(1, status="b", note="m"), event(9, status="c", note="o", owner="who@example.com"))
    assert world.rows("subs") == [{"Id": "sub_1", **by_hand}]
    assert codes(world.runs()[-1]) == ["no_such_person"]


def test_if_empty_fills_a_cell_that_was_emptied_by_hand(make_world):
    world = subs(make_world, "{Note: {from: note, write: ifEmpty}}")
    world.deliver("stripe", event(1, note="one"))
    world.by_hand("subs", next(iter(world.rows_by_id("subs"))), {"Note": None})
    world.deliver("stripe", event(2, note="two"))
    assert world.rows("subs") == [{"Id": "sub_1", "Note": "two"}]


def test_a_row_deleted_by_hand_is_made_again_whole(make_world):
    world = subs(make_world)
    world.deliver("stripe", event(1, status="a", quantity=7))
    world.by_hand("subs", next(iter(world.rows_by_id("subs"))), None)
    world.deliver("stripe", event(2, status="b"))
    assert world.rows("subs") == [{"Id": "sub_1", "Status": "b", "Qty": 7}]


@pytest.mark.parametrize("fields", ["{Status: status}", "{Status: {from: status, write: ifEmpty}}"])
def test_two_rows_under_one_key_fail_by_name(make_world, fields):
    world = subs(make_world, fields)
    for _ in range(2):
        world.by_hand("subs", None, {"Id": "sub_1"})
    world.deliver("stripe", event(1, status="a"))
    assert [codes(run) for run in world.runs(status="failed")] == [["duplicate_rows"]]
    assert world.rows("subs") == [{"Id": "sub_1"}] * 2


def test_mode_update_creates_nothing_and_finds_a_row_by_its_key(make_world):
    world = subs(make_world, destination=", mode: update")
    world.by_hand("subs", None, {"Id": "there"})
    world.deliver("stripe", event(1, key="missing", status="a"), event(1, key="there", status="a"))
    assert world.rows("subs") == [{"Id": "there", "Status": "a"}]
    assert [(run.status, codes(run)) for run in world.runs()] == [("filtered", ["no_row"]), ("delivered", [])]


def test_match_on_adopts_a_row_that_has_no_key_and_leaves_another_records_alone(make_world):
    world = subs(make_world, destination=", matchOn: Note")
    world.by_hand("subs", None, {"Note": "kim@example.com", "Qty": 3})
    world.deliver("stripe", event(1, key="a", note="kim@example.com"), event(1, key="b", note="kim@example.com"))
    assert world.rows("subs") == [
        {"Id": "a", "Note": "kim@example.com", "Qty": 3},
        {"Id": "b", "Note": "kim@example.com"},
    ]


def test_a_filtered_record_says_that_it_was_written_before(make_world):
    world = subs(make_world, more="filters: [{field: quantity, op: greaterThan, value: 0}]")
    world.deliver("stripe", event(1, quantity=0), event(2, quantity=2), event(3, quantity=0))
    assert [(run.status, codes(run)) for run in world.runs()] == [
        ("filtered", []),
        ("delivered", []),
        ("filtered", ["written_before"]),
    ]
    assert world.rows("subs") == [{"Id": "sub_1", "Qty": 2}]


def test_a_repeat_writes_nothing_for_thirty_days(make_world):
    world = make_world("payments", "payments-slack")
    same = charge()
    for _ in range(3):
        world.post("stripe", same)
    world.settle()
    world.clock.sleep(30 * 86_400)
    world.deliver("stripe", same)
    assert (len(world.writes("airtable")), len(world.rows("payments-slack")), len(world.runs())) == (1, 1, 2)


def test_ids_past_a_double_stay_two_records_through_history_and_replay(make_world):
    world = subs(make_world)
    world.deliver("stripe", *(event(1, key=key, note=key) for key in (9007199254740993, 9007199254740992)))
    world.replay(runs=[run.id for run in world.runs()])
    assert [row["Id"] for row in world.rows("subs")] == ["9007199254740993", "9007199254740992"]
    assert (
        next(field.raw for field in world.runs(key="9007199254740993")[0].fields if field.name == "Note")
        == 9007199254740993
    )


def test_an_event_with_no_time_that_is_repeated_during_a_pause_keeps_its_place(make_world):
    connections = CONNECTIONS["connections.yaml"].replace("eventType: type", "eventType: type, eventId: event")
    world = make_world(
        files={"connections.yaml": connections} | mapped("bills", "connection: app", {"Status": "status"})
    )
    opened, paid = ({"type": "saved", "event": status, "id": 1, "status": status} for status in ("open", "paid"))
    set_paused(world.stack, "bills", True)
    world.deliver("app", opened, paid, opened)
    set_paused(world.stack, "bills", False)
    world.settle()
    assert column(world, "bills", "Status") == {"1": "paid"}
