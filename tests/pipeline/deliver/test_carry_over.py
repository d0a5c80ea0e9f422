"""An event that holds only what changed is mapped with the members that its record's earlier events had."""

from itertools import permutations
from unittest.mock import patch

import pytest

from hookmap.model.problem import ProblemError
from hookmap.pipeline.deliver.carry_over.states import RECENT_EVENTS
from hookmap.store.rows.carried_copies import carried_key
from hookmap.store.runs import Runs
from hookmap_tools.operations.dry_run.context import DryRun
from hookmap_tools.operations.dry_run.replay import predict_replay
from tests.operations.test_erase import erase, where
from tests.pipeline.deliver.test_attachments import URL, Host
from tests.support.tables import DATED, column, dated, mapped, stored_kinds, with_backend
from tests.support.world import Crash, codes

KIM = {"first": "Kim", "last": "Lee", "spend": 5000, "refunds": 100, "country": "DE"}
VIP = "{when: [{field: spend, op: greaterThan, value: 1000}], value: VIP}"
NAME = "{template: '{first} {last}'}"
ACTIVE = "filters: [{field: active, op: equals, value: true}]\n"
NO_FIRST = {name: value for name, value in KIM.items() if name != "first"} | {"last": "Park"}


def people(make_world, fields, more="", *, source="connection: app", settings=""):
    connections = DATED["connections.yaml"].replace("eventTime: at", f"eventTime: at{settings}")
    return make_world(files={"connections.yaml": connections} | mapped("people", source, fields, more))


def in_every_order(world, story):
    """The one row that all of them give, without its key."""
    orders = list(permutations(range(len(story))))
    for place in range(len(story)):
        for key, order in enumerate(orders):
            world.post("app", dated(order[place], **story[order[place]], id=key))
        world.settle()
    rows = [{name: cell for name, cell in row.items() if name != "Id"} for row in world.rows("people")]
    assert rows in ([], rows[:1] * len(orders))
    assert not world.failures_queue()
    return rows[0] if rows else None


@pytest.mark.parametrize(
    ("spec", "later", "expected"),
    [
        (NAME, {"last": "Park"}, "Kim Park"),
        ("{template: '{$.first} {$.last}'}", {"last": "Park"}, "Kim Park"),
        ("{template: '{first} {last} {title}'}", {"first": "Jo", "last": "Park"}, "Jo Park"),
        (NAME, {"first": None, "last": "Park"}, "Park"),
        ("{from: last, steps: [{format: '{first} {value}'}]}", {"last": "Park"}, "Kim Park"),
        (f"{{cases: [{VIP}, {{value: Standard}}]}}", {"last": "Park"}, "VIP"),
        (f"{{cases: [{VIP}, {{value: Standard}}]}}", {"spend": 5}, "Standard"),
        (f"{{cases: [{VIP}, {{from: last}}]}}", {"last": "Park"}, "VIP"),
        (f"{{cases: [{VIP}, {{from: last}}]}}", {"spend": 5}, "Lee"),
        ("{cases: [{when: [{field: country, op: notEquals, value: DE}], value: Abroad}]}", {"last": "Park"}, None),
        ("{from: country, steps: [{defaultIfEmpty: US}]}", {"last": "Park"}, "DE"),
        ("{from: spend, steps: [{subtract: {from: refunds, default: 0}}]}", {"spend": 6000}, "5900"),
        ("{from: spend, steps: [{subtract: {field: refunds}}]}", {"refunds": 200}, "4800"),
        ("{from: [first, last]}", {"last": "Park"}, "Kim"),
    ],
)
def test_a_small_event_computes_with_what_it_leaves_out(make_world, spec, later, expected):
    world = people(make_world, {"F": spec, "T": "type"})
    assert in_every_order(world, [KIM, later]).get("F") == expected


@pytest.mark.parametrize(
    ("spec", "story", "expected"),
    [
        (NAME, [KIM | {"last": None}, {"first": "Jo"}, {"last": "Park"}], "Jo Park"),
        (NAME, [KIM, {"last": "Park"}, KIM | {"first": "Jo"}, {"last": "Kay"}], "Jo Kay"),
        (f"{{cases: [{VIP}, {{from: last}}]}}", [KIM, {"spend": 5}, {"note": "x"}], "Lee"),
        ("who.email", [{"who": {"id": 1, "email": "a"}}, {"who": {"id": 2, "email": "b"}}, {"who": {"id": 1}}], None),
        ("{template: '{data.first} {data.last}'}", [{"data": KIM}, {"data": {"last": "Park"}}], "Kim Park"),
        ("{template: '{data.first} {data.last}'}", [{"data": KIM}, {"data": None}, {"data": {"last": "X"}}], "X"),
    ],
)
def test_in_any_order(make_world, spec, story, expected):
    assert in_every_order(people(make_world, {"F": spec, "T": "type"}), story).get("F") == expected


@pytest.mark.parametrize(
    ("settings", "home", "expected", "warnings"),
    [
        ("", {"street": "Oak"}, "Oak", ["partial_event"]),
        ("", {"street": "Oak", "id": 2}, "Oak", []),
        (", wholeRecords: false", {"street": "Oak"}, "Oak 4", []),
        (", wholeRecords: false", {"street": "Oak", "id": 2}, "Oak", []),
    ],
)
def test_a_new_address_gets_no_line_of_the_old_one(make_world, settings, home, expected, warnings):
    world = people(make_world, {"F": "{template: '{home.street} {home.flat}'}"}, settings=settings)
    world.deliver("app", dated(1, **KIM, home={"id": 1, "street": "Elm", "flat": "4"}), dated(2, home=home))
    assert column(world, "people", "F") == {"1": expected}
    assert [code for code in codes(world.runs()[-1]) if code != "carried_over"] == warnings


ROW = {"Name": "Kim Park", "Country": "DE"}


@pytest.mark.parametrize(
    ("on_filtered", "story", "expected"),
    [
        ("keep", [KIM | {"active": True}, {"last": "Park"}], ROW),
        ("keep", [KIM | {"active": False}, {"last": "Park"}, {"active": True}], ROW),
        ("keep", [KIM | {"active": False}, {"last": "Park"}], None),
        ("delete", [KIM | {"active": True}, {"active": False}, {"last": "Park"}, {"active": True}], ROW),
        ("delete", [KIM | {"active": True}, {"active": False}, {"last": "Park"}], None),
        ("delete", [KIM | {"active": True}, {"active": False}, {"active": True}, {"last": "Park"}], ROW),
        ("update", [KIM | {"active": True}, {"active": False}, {"last": "Park"}], ROW),
    ],
)
def test_filters_test_the_record(make_world, on_filtered, story, expected):
    world = people(make_world, {"Name": NAME, "Country": "country"}, f"{ACTIVE}onFiltered: {on_filtered}")
    assert in_every_order(world, story) == expected


def test_a_filter_that_shuts_out_does_so_for_a_small_event_too(make_world):
    world = people(make_world, {"Last": "last"}, "filters: [{field: country, op: notEquals, value: DE}]")
    world.deliver("app", dated(1, **KIM), dated(2, last="Park"))
    assert world.rows("people") == []


def test_cells_that_it_says_nothing_of_keep_what_a_person_typed(make_world):
    world = people(make_world, {"Name": NAME, "Country": "country", "Spend": "spend"}, ACTIVE)
    world.deliver("app", dated(1, **KIM, active=True))
    world.by_hand("people", *world.rows_by_id("people"), {"Name": "K. Lee", "Country": "Germany"})
    world.deliver("app", dated(2, spend=7))
    assert world.rows("people") == [{"Id": "1", "Name": "K. Lee", "Country": "Germany", "Spend": "7"}]


@pytest.mark.parametrize(
    ("settings", "name", "said"),
    [
        ("", "Park", ["partial_event"]),
        (", wholeRecords: true", "Park", []),
        (", wholeRecords: false", "Kim Park", ["carried_over"]),
    ],
)
def test_a_larger_event_may_mean_either_so_it_says_which_it_took(make_world, settings, name, said):
    world = people(make_world, {"Name": NAME}, settings=settings)
    world.deliver("app", dated(1, **KIM), dated(2, **NO_FIRST), dated(3, **NO_FIRST | {"first": None}))
    assert [codes(run) for run in world.runs()] == [[], said, []]
    assert [run.fields[0].value for run in world.runs()] == ["Kim Lee", name, "Park"]


def test_and_so_it_does_for_a_filter(make_world):
    world = people(make_world, {"Last": "last"}, ACTIVE)
    world.deliver("app", dated(1, **KIM, active=True), dated(2, **KIM), dated(3, **KIM))
    assert ["partial_event" in codes(run) for run in world.runs()] == [False, True, False]


def test_a_deletion_takes_the_members_with_it(make_world):
    world = people(make_world, {"Name": NAME}, source="connection: app, deleteOn: [gone]")
    assert in_every_order(world, [KIM, {"type": "gone"}, {"last": "Park"}]) == {"Name": "Park"}


def test_another_object_of_the_row_has_members_of_its_own(make_world):
    world = people(make_world, {"Name": NAME}, source="connection: app, key: team", settings=", wholeRecords: false")
    world.deliver("app", dated(1, **KIM, team="a"), dated(2, id=2, team="a", **NO_FIRST))
    assert column(world, "people", "Name") == {"a": "Park"}


def test_members_outlast_history_and_many_events(make_world):
    world = people(make_world, {"Name": NAME})
    world.deliver("app", dated(0, **KIM))
    for run in world.runs():
        world.store.table.delete((f"EVENT#{run.arrival_id}", "-"))
    world.clock.sleep(1000)
    for second in range(1, 2 * RECENT_EVENTS):
        world.post("app", dated(second, last=f"L{second}"))
    world.settle()
    world.sweep()
    world.clock.sleep(1000)
    world.sweep()
    world.deliver("app", dated(50, last="Park"))
    assert column(world, "people", "Name") == {"1": "Kim Park"}
    assert {len(run.attempts) for run in world.runs()} == {1}


def test_what_passed_while_the_mapping_kept_nothing_is_not_overlooked(make_world):
    world = people(make_world, {"Name": NAME})
    world.deliver("app", dated(1, **KIM))
    world.edit("people", NAME, "first")
    world.deliver("app", dated(2, first="Jo"))
    world.edit("people", "Name: first", f"Name: {NAME}")
    world.deliver("app", dated(3, last="Park"))
    assert "Kim" not in column(world, "people", "Name")["1"]


def test_other_edits_keep_the_members(make_world):
    world = people(make_world, {"Name": NAME, "T": "{value: a}"})
    world.deliver("app", dated(1, **KIM))
    world.edit("people", "value: a", "value: b")
    world.edit("people", "value: b", "value: c")
    world.deliver("app", dated(2, last="Park"))
    assert column(world, "people", "Name") == {"1": "Kim Park"}


@pytest.mark.parametrize("crashes", [False, True])
def test_an_earlier_event_that_lands_while_the_small_one_is_being_stored(make_world, crashes):
    world, put, waiting = people(make_world, {"Name": NAME}), Runs.put, [dated(1, **KIM)]

    def with_another_worker(*arguments, **options):
        if waiting:
            world.post("app", waiting.pop())
            world.work(worker=world.new_worker())
            if crashes:
                raise Crash
        return put(*arguments, **options)

    world.post("app", dated(2, last="Park"))
    with patch.object(Runs, "put", with_another_worker):
        world.work()
    world.sweep()
    world.settle()
    assert column(world, "people", "Name") == {"1": "Kim Park"}


def test_a_dry_run_predicts_the_same_and_stores_nothing(make_world):
    world = people(make_world, {"Name": NAME})
    world.deliver("app", dated(1, **KIM), dated(2, last="Park"))
    world.edit("people", "{first} {last}", "{last}, {first} ({country})")
    copy, _ = carried_key(world.runs()[0].mapping_id, "1")
    (before,) = world.store.table.partition(copy)
    predictions = predict_replay(DryRun(world.stack), *world.runs())
    assert [one.fields[0].after for one in predictions] == ["Lee, Kim (DE)", "Park, Kim (DE)"]
    assert list(world.store.table.partition(copy)) == [before]


@pytest.mark.parametrize(
    ("fields", "source", "settings"),
    [
        ({"First": "first", "Last": "last"}, "connection: app", ""),
        ({"Name": NAME}, "connection: app, key: $event.id", ""),
        ({"Name": NAME}, "connection: app", ", wholeRecords: true"),
    ],
)
def test_nothing_is_stored_where_nothing_needs_it(make_world, fields, source, settings):
    world = people(make_world, fields, source=source, settings=settings)
    world.deliver("app", dated(1, **KIM))
    assert "SOURCE" not in stored_kinds(world)


@pytest.mark.parametrize("on_filtered", ["keep", "update"])
def test_passing_the_filters_again_keeps_what_a_person_typed(make_world, on_filtered):
    world = people(make_world, {"Name": NAME, "Country": "country"}, f"{ACTIVE}onFiltered: {on_filtered}")
    world.deliver("app", dated(1, **KIM, active=True))
    world.by_hand("people", *world.rows_by_id("people"), {"Country": "Germany"})
    world.deliver("app", dated(2, active=False), dated(3, last="Park"), dated(4, active=True))
    assert world.rows("people") == [{"Id": "1", "Name": "Kim Park", "Country": "Germany"}]


def test_an_event_that_is_replayed_or_late_by_many_counts_in_its_place(make_world):
    world = people(make_world, {"Name": NAME, "Spend": "spend"}, ACTIVE)
    for event in (dated(1, **KIM, active=True), dated(3, last="Park"), *(dated(n, spend=n) for n in range(4, 20))):
        world.deliver("app", event)
    world.replay(runs=[world.runs()[1].id])
    assert world.rows("people") == [{"Id": "1", "Name": "Kim Park", "Spend": "19"}]
    world.deliver("app", dated(2, first="Jo"))
    assert world.rows("people") == [{"Id": "1", "Name": "Jo Park", "Spend": "19"}]
    (copy,) = world.store.table.partition(carried_key(world.runs()[0].mapping_id, "1")[0])
    assert len(world.store.carried_copies.open(copy).events) == RECENT_EVENTS + 4


def test_an_earlier_events_file_is_not_fetched_again(make_world):
    files = mapped(
        "people", "connection: app", {"Photo": "photo", "Spend": "spend"}, ACTIVE, types={"Photo": "attachment"}
    )
    world = make_world(files=DATED | files)
    world.downloader = Host(b"%PDF-1.7")
    world.deliver("app", dated(1, **KIM, active=True, photo=URL), dated(2, spend=7), dated(3, active=False))
    assert len(world.downloader.tokens) == 1
    world.downloader.errors = [ProblemError("file_unavailable", "The link has expired.")]
    world.deliver("app", dated(4, active=True, spend=8))
    assert column(world, "people", "Spend") == {"1": "8"}
    assert codes(world.runs()[-1]) == ["file_unavailable", "carried_over"]


def test_a_post_is_sent_only_for_what_its_event_holds(make_world):
    mapping = (
        "source: {connection: app}\ndestination: {connection: backend, path: /shipments, method: POST}\n"
        f"fields: {{name: {NAME}}}\n{ACTIVE}"
    )
    world = make_world(files=with_backend(DATED) | {"ship.yaml": mapping})
    world.deliver("app", dated(2, **KIM, active=True), dated(3, last="Park"))
    assert len(world.writes("http")) == 1


@pytest.mark.parametrize("source", ["connection: app, record: $.data", "connection: app, record: $.data, key: email"])
def test_an_erasure_takes_what_was_carried_too(make_world, source):
    world = people(make_world, {"Name": NAME}, source=source)
    kim = KIM | {"id": 7, "email": "kim@example.org", "first": "Kimberly"}
    small = {"id": 7, "last": "Park"} | ({"email": kim["email"]} if "key" in source else {})
    world.deliver("app", dated(1, type="user.created", data=kim), dated(2, type="user.updated", data=small))
    assert column(world, "people", "Name").popitem()[1] == "Kimberly Park"
    erase(world, "kim@example.org")
    assert where(world, "Kimberly") == set()


def test_and_so_does_a_deletion_that_names_only_the_key(make_world):
    source = "connection: app, record: $.data, key: email, deleteOn: [user.deleted]"
    world, email = people(make_world, {"Name": NAME}, source=source), {"email": "kim@example.org"}
    world.deliver("app", dated(1, type="user.created", data=KIM | email | {"id": 7, "first": "Kimberly"}))
    world.deliver("app", dated(2, type="user.deleted", data=email))
    assert "SOURCE" not in where(world, "Kimberly")


@pytest.mark.parametrize(("spec", "is_kept"), [("{template: '{last} {first}'}", True), ("first", False)])
def test_and_sweep_once_the_mapping_carries_nothing(make_world, spec, is_kept):
    world = people(make_world, {"Name": NAME})
    world.deliver("app", dated(1, **KIM))
    world.edit("people", NAME, spec)
    for _ in range(2):
        world.sweep()
        world.clock.sleep(1000)
    assert ("SOURCE" in stored_kinds(world)) is is_kept


@pytest.mark.parametrize(
    ("last", "settings", "expected", "said"),
    [
        ("order.paid", "", "paid EUR", {("carried_over", "warning"), ("partial_event", "warning")}),
        ("order.updated", "", "paid no funds EUR", {("carried_over", "warning")}),
        ("order.paid", ", wholeRecords: false", "paid no funds EUR", {("carried_over", "note")}),
    ],
)
def test_one_actions_members_are_not_anothers(make_world, last, settings, expected, said):
    world = people(make_world, {"F": "{template: '{status} {reason} {currency}'}"}, settings=settings)
    world.deliver("app", dated(1, type="order.created", status="new", currency="EUR", **KIM))
    world.deliver("app", dated(2, type="order.failed", status="failed", reason="no funds"))
    world.deliver("app", dated(3, type=last, status="paid"))
    assert column(world, "people", "F") == {"1": expected}
    assert {(problem.code, problem.level) for problem in world.runs()[-1].problems} == said


def test_a_late_deletion_takes_the_row_that_a_small_event_no_longer_earns(make_world):
    world = people(
        make_world, {"Name": NAME}, f"{ACTIVE}onFiltered: delete", source="connection: app, deleteOn: [gone]"
    )
    assert in_every_order(world, [KIM | {"active": True}, {"type": "gone"}, {"last": "Park"}]) is None


def test_the_first_event_has_the_records_members_whatever_its_type(make_world):
    world = people(make_world, {"Net": "{from: spend, steps: [{subtract: {from: refunds, default: 0}}]}"})
    world.deliver("app", dated(1, type="order.placed", **KIM), dated(2, type="order.adjusted", spend=6000))
    assert column(world, "people", "Net") == {"1": "5900"}


USERS = "connection: app, record: $.data, key: email, deleteOn: [user.deleted]"


def user(second, verb="updated", **members):
    return dated(second, type=f"user.{verb}", data=members)


def test_members_go_with_a_user_to_a_new_address_and_leave_with_them(make_world):
    world, a, b = people(make_world, {"Name": NAME}, source=USERS), "a@example.com", "b@example.com"
    world.deliver("app", user(1, id=7, email=a, **KIM), user(2, "joined_team", id=7, email=a, first="Kimberly"))
    world.deliver("app", user(3, id=7, email=b, last="Park"))
    assert column(world, "people", "Name") == {b: "Kimberly Park"}
    world.deliver("app", user(4, "deleted", email=b))
    assert not {"SOURCE", "ROW"} & where(world, "Kimberly")


def test_a_deletion_takes_no_members_of_another_user_with_that_address(make_world):
    world, a = people(make_world, {"Name": NAME}, source=USERS), "a@example.com"
    world.deliver("app", user(1, id=7, email=a, **KIM), user(2, id=8, email=a, **KIM), user(3, "deleted", id=8))
    world.deliver("app", user(4, id=7, email=a, last="Park"))
    assert column(world, "people", "Name") == {a: "Kim Park"}


def test_a_new_address_that_the_filters_pass_over_takes_nothing_from_a_shared_row(make_world):
    world, a = people(make_world, {"Name": NAME}, ACTIVE, source=USERS), "a@example.com"
    world.deliver("app", user(1, id=7, email=a, active=True, **KIM), user(2, id=8, email=a, active=True, **NO_FIRST))
    world.deliver("app", user(3, id=8, email="b@example.com", active=False))
    assert column(world, "people", "Name") == {a: "Park"}


def test_a_late_event_that_makes_the_row_carries_what_is_written_on_creation(make_world):
    world = people(make_world, {"Last": "last", "Spend": "{from: spend, write: onCreate}"}, ACTIVE)
    story = [KIM | {"active": False}, {"active": True}, {"active": True, "last": "Park"}]
    assert in_every_order(world, story) == {"Last": "Park", "Spend": "5000"}


SHOP = ", records: {'*': {record: $.data}}"
A = "kim@example.org"


def shop(make_world, events):
    """Users and orders under one address. The order in which the events arrive is theirs to choose."""
    fields = {"Name": NAME, "Ship": "{template: '{street} {city}'}"}
    world = people(make_world, fields, source="connection: app, key: email, deleteOn: [user.deleted]", settings=SHOP)
    world.deliver("app", *events)
    return world


def order(second, **members):
    return dated(second, type="order.updated", data={"id": 70, "email": A, **members})


KIMBERLY = user(1, id=7, email=A, **KIM | {"first": "Kimberly"})
ORDERED = order(2, street="Elmstreet", city="Bonn", total=5, tax=1, items=2, paid=True)
DELETIONS = pytest.mark.parametrize("names", [{"id": 7}, {"id": 7, "email": A}], ids=["id", "id and key"])


@DELETIONS
@pytest.mark.parametrize("arrivals", list(permutations(range(4))))
def test_a_deletion_that_ends_the_row_takes_every_objects_members(make_world, names, arrivals):
    story = [KIMBERLY, ORDERED, user(3, "deleted", **names), order(4, city="Ulm")]
    world = shop(make_world, [story[step] for step in arrivals])
    assert world.rows("people") == [{"Id": A, "Ship": "Ulm"}]
    assert "SOURCE" not in where(world, "Elmstreet") | where(world, "Kimberly")


@DELETIONS
@pytest.mark.parametrize("arrivals", list(permutations(range(3))))
def test_one_that_leaves_the_row_to_another_takes_only_its_own(make_world, names, arrivals):
    story = [KIMBERLY, user(2, id=8, email=A, **KIM | {"first": "Jo"}), user(3, "deleted", **names)]
    later = [user(4, id=8, email=A, last="Park"), order(5, city="Ulm")]
    world = shop(make_world, [ORDERED, *(story[step] for step in arrivals), *later])
    assert world.rows("people") == [{"Id": A, "Name": "Jo Park", "Ship": "Elmstreet Ulm"}]
    assert "SOURCE" not in where(world, "Kimberly")


@pytest.mark.parametrize("value", [A, "usr_kim01"])
@pytest.mark.parametrize("deleted", [[], [8], [8, "usr_kim01"]])
def test_an_erasure_takes_the_members_of_every_object_under_the_key(make_world, value, deleted):
    kim = user(1, id="usr_kim01", email=A, **KIM | {"first": "Kimberly"})
    deletions = (user(3 + at, "deleted", id=one) for at, one in enumerate(deleted))
    world = shop(make_world, [kim, user(1, id=8, email=A, **KIM), ORDERED, *deletions])
    erase(world, value)
    assert where(world, "Kimberly") == set()
    assert "SOURCE" not in where(world, "Elmstreet")


def test_an_amount_that_comes_after_its_records_deletion_is_stale_though_its_currency_has_gone(make_world):
    money = {"Total": "{from: total, steps: [{money: {unit: major}}]}"}
    world = make_world(files=DATED | mapped("deals", "connection: app, deleteOn: [deleted]", money))
    world.deliver("app", dated(1, total=5, currency="EUR", **KIM), dated(3, type="deleted"), dated(2, total=1))
    assert (world.rows("deals"), world.statuses()) == ([], ["delivered", "delivered", "stale"])
