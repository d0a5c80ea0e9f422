"""Under `onFiltered: keep`, a late event can show that the filters should have held another back, or let it through."""

from functools import partial
from unittest.mock import patch

import pytest

from hookmap.store.rows.ledger import Ledger
from hookmap.store.runs import Runs
from hookmap_tools.operations.ingest.backfill import Backfiller
from tests.operations.test_erase import erase
from tests.pipeline.deliver.test_references import customer
from tests.support.clock import FakeClock
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import Crash, codes, stripe_event

LOOKUP = "{lookupField: {mapping: customers, path: country, onMissing: skip}}"
NOT_US = f"filters: [{{field: customer, steps: [{LOOKUP}], op: notEquals, value: US}}]\n"
GERMAN = NOT_US.replace("notEquals, value: US", "equals, value: DE")
CUSTOMERS = CONNECTIONS | mapped(
    "customers", "connection: stripe, events: [customer.*], deleteOn: [customer.deleted]", {"Country": "country"}
)
BILLS = "connection: stripe, events: [bill.*]"
FIELDS = {"Status": "status", "Note": "note"}
OPEN = [{"Id": "in_1", "Status": "open"}]
KEPT = "not_taken_back"
LATER = 45 * 86_400


def bill(second=5, status="open", key="in_1", of="cus_1", verb="bill.updated", **more):
    return stripe_event(verb, {"id": key, "customer": of, "status": status, **more}, created=1_750_000_000 + second)


def bills(make_world, filters=GERMAN, fields=FIELDS, **more):
    return make_world(files=CUSTOMERS | mapped("bills", BILLS, fields, filters) | more)


def written(make_world, filters=GERMAN):
    world = bills(make_world, filters)
    world.deliver("stripe", customer(1, "DE"), bill())
    assert world.rows("bills") == OPEN
    return world


def with_an_old_customer(world):
    """A German, whose event has left history. Once it is deleted, nothing shows what it was."""
    world.deliver("stripe", customer(1, "DE"))
    world.pass_days(45)
    return world


def said(world):
    return [code for run in world.runs(mapping="bills") for code in codes(run)]


def ledger_values(world):
    rows = [
        (one["pk"]["S"], one["sk"]["S"]) for one in world.store.aws.dynamodb.scan(TableName=world.env["TABLE"])["Items"]
    ]
    states = world.store.ledger.read([row for row in rows if row[0].startswith("ROW#")]).values()
    return [entry.cells for state in states for entry in state.entries]


def crashing_once(store, call, when=lambda *_: True):
    real, crashed = getattr(store, call), []

    def crash(*arguments, **options):
        if not crashed and when(*arguments):
            crashed.append(True)
            raise Crash
        return real(*arguments, **options)

    return patch.object(store, call, crash)


CRASHES = {
    "before the ledger": lambda: crashing_once(Ledger, "commit"),
    "before the run": lambda: crashing_once(Runs, "put", lambda _, run: run.status != "waiting"),
}
each_crash = pytest.mark.parametrize("crash", CRASHES.values(), ids=CRASHES)


def until_the_correction_is_due(world, change):
    world.post("stripe", change)
    world.work()
    world.clock.sleep(61)
    world.sweep()


def test_a_row_that_no_event_should_have_made_goes_and_a_repeat_brings_none(make_world):
    world, event = bills(make_world), bill()
    world.deliver("stripe", customer(1, "DE"), event, customer(2, "US"), event)
    assert world.rows("bills") == []
    assert [(run.status, run.action) for run in world.runs(mapping="bills")] == [("filtered", "deleted")]


@pytest.mark.parametrize("later", [[], [customer(9, "US")]])
def test_it_is_undone_if_the_record_did_pass(make_world, later):
    world = written(make_world)
    world.deliver("stripe", *later, customer(2, "US"))
    assert world.rows("bills") == []
    world.deliver("stripe", customer(3, "DE"))
    assert world.rows("bills") == OPEN


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([(6, "US")], {"Status": "sent", "Note": "first", "First": "draft"}),
        ([(4, "US"), (6, "DE")], {"Status": "paid", "Note": "last", "First": "draft"}),
        ([(4, "DE"), (2, "US")], {"Status": "paid", "Note": "last", "First": "sent"}),
        ([(2, "US"), (4, "DE"), (6, "US")], {"Status": "sent", "First": "sent"}),
        ([(6, "US"), (2, "US"), (4, "DE")], {"Status": "sent", "First": "sent"}),
        ([(2, "US")], None),
    ],
)
def test_the_other_events_values_come_back(make_world, changes, expected):
    world = bills(make_world, fields=FIELDS | {"First": "{from: status, write: onCreate}"})
    world.deliver("stripe", customer(1, "DE"), bill(3, "draft", note="first"), bill(5, "sent"))
    world.deliver("stripe", bill(7, "paid", note="last"), *(customer(*one) for one in changes))
    assert world.rows("bills") == ([{"Id": "in_1", **expected}] if expected else [])
    assert KEPT not in said(world)


def test_an_event_that_the_ledger_has_dropped_still_holds_the_row(make_world):
    world = bills(make_world)
    world.deliver("stripe", customer(1, "DE"), customer(1, "DE", "cus_2"))
    world.deliver("stripe", bill(3, "draft"), bill(5, "sent", of="cus_2"), bill(7, "paid"))
    (row_id,) = world.rows_by_id("bills")
    world.deliver("stripe", customer(2, "US"))
    assert world.rows_by_id("bills") == {row_id: {"Id": "in_1", "Status": "sent"}}


def test_two_workers_that_each_take_an_event_back_leave_no_row(make_world):
    world, put, raced = bills(make_world), Runs.put, []
    world.deliver("stripe", customer(1, "DE"), bill(3, "draft"), bill(4, "sent"), bill())
    until_the_correction_is_due(world, customer(2, "US"))

    def with_another_worker(runs, run, **options):
        if run.status == "filtered" and not raced:
            raced.append(True)
            assert world.work(worker=world.new_worker())
        return put(runs, run, **options)

    with patch.object(Runs, "put", with_another_worker):
        world.work(most=1)
    world.settle()
    assert (raced, world.rows("bills"), said(world)) == ([True], [], [])


@pytest.mark.parametrize(("since", "expected"), [(2, {}), (15, {"in_1": "s14"})])
def test_events_that_are_taken_back_together_do_not_wake_each_other(make_world, since, expected):
    world = bills(make_world)
    world.deliver("stripe", customer(1, "DE"), *(bill(second, f"s{second}") for second in range(5, 25)))
    with patch.object(Runs, "put", autospec=True, side_effect=Runs.put) as put:
        world.deliver("stripe", customer(since, "US"))
    assert column(world, "bills", "Status") == expected
    assert put.call_count < (100 if since == 2 else 250)


def test_another_mappings_value_comes_back(make_world):
    world = bills(make_world, **mapped("drafts", "connection: stripe, events: [draft.*]", FIELDS, table="bills"))
    world.deliver("stripe", customer(1, "DE"), bill(3, "draft", verb="draft.updated"), bill(), customer(2, "US"))
    assert column(world, "bills", "Status") == {"in_1": "draft"}


@pytest.mark.parametrize("typed", [{"Note": "call Kim"}, {"Status": "disputed"}])
def test_a_row_that_a_person_has_typed_into_stays(make_world, typed):
    world = written(make_world)
    world.by_hand("bills", *world.rows_by_id("bills"), typed)
    world.deliver("stripe", customer(2, "US"))
    assert (world.rows("bills"), said(world)) == ([{"Id": "in_1", **typed}], [KEPT])
    world.deliver("stripe", customer(3, "DE"))
    assert (world.rows("bills"), said(world)) == ([typed | OPEN[0]], [])


def test_an_older_value_does_not_come_back_over_what_was_typed(make_world):
    world = bills(make_world)
    world.deliver("stripe", customer(1, "DE"), bill(2, "draft", note="first"), bill(note="last"))
    world.by_hand("bills", *world.rows_by_id("bills"), {"Status": "disputed"})
    world.deliver("stripe", customer(3, "US"))
    assert world.rows("bills") == [{"Id": "in_1", "Status": "disputed", "Note": "first"}]
    assert KEPT in said(world)


def test_a_row_that_was_there_before_stays_with_what_it_is_matched_on(make_world):
    files = mapped("bills", BILLS, FIELDS, GERMAN)
    world = make_world(
        files=CUSTOMERS | files | {"bills.yaml": files["bills.yaml"].replace("key: Id", "matchOn: Note")}
    )
    world.by_hand("bills", None, {"Note": "A-1"})
    world.deliver("stripe", customer(1, "DE"), bill(note="A-1"), customer(2, "US"))
    assert (world.rows("bills"), said(world)) == ([{"Note": "A-1"}], [KEPT])


def test_never_on_a_replay_that_a_person_asks_for(make_world):
    world = written(make_world)
    world.deliver("stripe", customer(9, "US"))
    world.replay(runs=[run.id for run in world.runs(mapping="bills")], newestLookups=True)
    assert (world.rows("bills"), said(world)) == (OPEN, ["newer_reference", "written_before"])


def test_nor_the_row_that_such_a_replay_has_made(make_world):
    world = bills(make_world)
    world.deliver("stripe", customer(1, "US"), bill(), customer(9, "DE"))
    world.replay(runs=[run.id for run in world.runs(mapping="bills")], newestLookups=True)
    world.deliver("stripe", bill(12, "paid"), customer(10, "US"))
    assert (list(column(world, "bills", "Status")), said(world)) == (["in_1"], [KEPT])


@pytest.mark.parametrize("meanwhile", ["deleted", "made again"])
@pytest.mark.parametrize(("country", "warns"), [("DE", False), ("US", True)])
def test_nor_where_history_may_lack_events_of_a_record_that_is_deleted(make_world, meanwhile, country, warns):
    """These are over a year late."""
    world = written(partial(make_world, clock=FakeClock(1_800_000_000)))
    later = {
        "deleted": [customer(9, "DE", verb="deleted")],
        "made again": [customer(9, "DE", verb="deleted"), customer(10, "US")],
    }
    for change in (customer(2, "AT"), customer(3, country), *later[meanwhile]):
        world.post("stripe", change)
        world.work()
    world.settle()
    assert (world.rows("bills"), KEPT in said(world)) == (OPEN, warns)


@pytest.mark.parametrize(("country", "rows"), [("DE", OPEN), ("US", [])])
def test_but_however_many_events_it_has_had_since(make_world, country, rows):
    world = written(make_world)
    world.deliver("stripe", *(customer(second, "AT") for second in range(9, 25)), customer(3, country))
    assert (world.rows("bills"), KEPT in said(world)) == (rows, False)


@pytest.mark.parametrize("later", [[], [customer(9, "US")]])
def test_nor_where_it_was_erased(make_world, later):
    world = bills(make_world)
    kim = {"id": "cus_1", "country": "DE", "email": "kim@example.org"}
    world.deliver("stripe", stripe_event("customer.updated", kim, created=1_750_000_003), bill())
    erase(world, "kim@example.org")
    for change in (customer(4, "US"), *later):
        world.post("stripe", change)
        world.work()
    world.settle()
    assert world.rows("bills") == OPEN
    assert KEPT in said(world)


def backfill_with_no_time(world, tmp_path, country):
    (file := tmp_path / "export.json").write_text(f'{{"id": "cus_1", "country": "{country}"}}')
    loader = Backfiller(world.stack, "customers", file, time=None, event_type="customer.updated")
    with loader.checked() as (_, records):
        loader.send(records)
    world.settle()


def test_nor_on_a_backfill_with_no_time_until_an_event_says_the_same(make_world, tmp_path):
    world = bills(make_world, NOT_US)
    world.deliver("stripe", bill())
    backfill_with_no_time(world, tmp_path, "US")
    assert (world.rows("bills"), said(world)) == (OPEN, [KEPT])
    world.deliver("stripe", customer(1, "DE"), customer(2, "US"))
    assert world.rows("bills") == []


@pytest.mark.parametrize("filters", [GERMAN, ""])
def test_a_path_that_older_events_did_not_keep_is_not_read_as_absent(make_world, filters):
    """The customer was always German. Only the bill's other lookup gets a late event."""
    who = f"{{from: customer, steps: [{LOOKUP.replace('country', 'id')}]}}"
    plan = "{from: plan, steps: [{lookupField: {mapping: plans, path: name, onMissing: skip}}]}"
    plans = mapped("plans", "connection: stripe, events: [plan.*]", {"Name": "name"})
    world = bills(make_world, "", {"Who": who, "Plan": plan, "Country": "note"}, **plans)

    def named(second, name):
        return stripe_event("plan.updated", {"id": "pl_1", "name": name}, created=1_750_000_000 + second)

    world.deliver("stripe", customer(1, "DE"))
    (run,) = world.runs(mapping="customers")
    world.clock.sleep(world.store.history_seconds + 1)
    world.store.table.delete((f"EVENT#{run.arrival_id}", "-"))
    world.edit("bills", "Country: note}", f"Country: {{from: customer, steps: [{LOOKUP}]}}}}\n{filters}")
    world.deliver("stripe", named(1, "a"), customer(6, "DE"), bill(plan="pl_1"), named(2, "b"))
    assert world.rows("bills") == [{"Id": "in_1", "Who": "cus_1", "Plan": "b", "Country": "DE"}]


def test_a_record_that_passed_for_want_of_the_other(make_world):
    world = bills(make_world, NOT_US)
    world.deliver("stripe", bill())
    assert world.rows("bills") == OPEN
    world.deliver("stripe", customer(1, "US"))
    assert world.rows("bills") == []


@each_crash
@pytest.mark.parametrize("earlier", [[], [bill(2, "draft")]])
@pytest.mark.parametrize("is_undone", [False, True])
def test_a_crash_while_it_is_taken_back(make_world, crash, earlier, is_undone):
    world = bills(make_world)
    world.deliver("stripe", customer(1, "DE"), *earlier, bill())
    until_the_correction_is_due(world, customer(3, "US"))
    with crash():
        world.work()
    assert world.rows("bills") != OPEN
    world.deliver("stripe", customer(4, "DE" if is_undone else "US"))
    assert world.rows("bills") == (OPEN if is_undone else [{"Id": "in_1", "Status": "draft"}] if earlier else [])


@each_crash
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_crash_while_it_was_first_written(make_world, crash, is_edited):
    world = bills(make_world)
    world.deliver("stripe", customer(1, "DE"))
    world.post("stripe", bill())
    with crash():
        world.work()
    if is_edited:
        world.edit("bills", "value: DE", "value: AT")
    world.deliver("stripe", customer(2, "US"))
    assert (world.rows("bills"), said(world)) == ((OPEN, [KEPT]) if is_edited else ([], []))
