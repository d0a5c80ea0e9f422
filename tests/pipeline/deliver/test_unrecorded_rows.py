"""With no key field, a record's first write goes unanswered, and other events are handled before its retry."""

import pytest

from hookmap_tools.local.sandbox.app import Fault
from tests.destinations.sheets import test_sheets_pipeline as sheet
from tests.pipeline.deliver.test_changed_keys import customer
from tests.pipeline.deliver.test_changed_match import SOURCE, A, B
from tests.pipeline.deliver.test_taking_back import CRASHES
from tests.pipeline.deliver.test_ties_under_a_filter import ACTIVE, chain, subscription
from tests.support.tables import CONNECTIONS, mapped
from tests.support.world import codes

FIELDS = {"Email": "email", "Name": "name", "Typed": "never"}
LANDS, NEVER_LANDS = Fault(lands=True), Fault()
FIRST, DELETED = customer(1, A, status="active"), customer(5, A, verb="deleted")
WARNED = ["row_may_remain"]


def people_files(way="matchOn: Email", fields=FIELDS, more=ACTIVE, source=SOURCE):
    files = mapped("people", source, fields, more)
    files["people.yaml"] = files["people.yaml"].replace("key: Id", way)
    return CONNECTIONS | files


def people(make_world, *given, **named):
    return make_world(files=people_files(*given, **named))


def before_any_retry(world, event, fault=None, seconds=61):
    if fault:
        world.apps["airtable"].fail(fault)
    world.post("stripe", event)
    world.work()
    world.clock.sleep(seconds)
    for retry in world.queues.held("EventsQueue"):
        retry.visible_at = world.clock.now() + 1000


def outcome(world):
    world.settle()
    assert not {"failed", "waiting"} & set(world.statuses())
    warnings = {problem.code for run in world.runs() for problem in run.problems if problem.level == "warning"}
    return sorted((row.get("Email"), row.get("Name", "")) for row in world.rows("people")), sorted(warnings)


@pytest.mark.parametrize("way", ["matchOn: Email", "key: Id", "key: Id, matchOn: Email"])
@pytest.mark.parametrize("fault", [LANDS, NEVER_LANDS])
@pytest.mark.parametrize("deletion", [DELETED, customer(5, B, status="gone")], ids=["deleted", "filtered"])
def test_the_row_goes(make_world, way, fault, deletion):
    world = people(make_world, way)
    before_any_retry(world, FIRST, fault)
    before_any_retry(world, deletion)
    assert outcome(world) == ([], [])


@pytest.mark.parametrize("fault", [LANDS, NEVER_LANDS])
def test_also_where_its_own_deletion_goes_unanswered(make_world, fault):
    world = people(make_world)
    before_any_retry(world, FIRST, LANDS)
    before_any_retry(world, DELETED)
    world.apps["airtable"].fail(fault)
    assert outcome(world) == ([], [])


@pytest.mark.parametrize("email", [A, B])
def test_and_after_a_second_unanswered_write(make_world, email):
    world = people(make_world)
    before_any_retry(world, FIRST, LANDS)
    before_any_retry(world, customer(2, email, status="active"), LANDS)
    before_any_retry(world, DELETED)
    assert outcome(world) == ([], [])


def test_and_where_the_record_had_a_second_row_by_then(make_world):
    world = people(make_world)
    before_any_retry(world, FIRST, LANDS)
    before_any_retry(world, customer(2, B, status="active"))
    before_any_retry(world, DELETED)
    assert outcome(world) == ([], [])


def test_and_where_the_write_had_the_value_of_a_newer_event_that_made_no_row(make_world):
    world = people(make_world, more=ACTIVE.replace("delete", "update"))
    before_any_retry(world, customer(2, B, status="gone"))
    before_any_retry(world, FIRST, LANDS)
    before_any_retry(world, DELETED)
    assert outcome(world) == ([], [])


def test_and_where_a_tie_had_brought_the_row_back(make_world):
    source = "connection: stripe, deleteOn: [customer.subscription.deleted]"
    world, events = people(make_world, source=source), chain("--+", email=A, name="Kim")
    for place in (2, 0, 1):
        before_any_retry(world, events[place], LANDS if place == 1 else None)
    assert len(world.rows("people")) == 1
    before_any_retry(world, subscription("sub_1", "deleted", 5))
    assert outcome(world) == ([], ["ordered_by_arrival"])


def test_and_where_the_worker_died(make_world):
    world = people(make_world)
    with CRASHES["before the ledger"]():
        before_any_retry(world, FIRST)
    world.clock.sleep(200)
    before_any_retry(world, DELETED)
    assert (len(world.rows("people")), world.statuses()) == (1, [])
    assert outcome(world) == ([], [])


def test_and_in_a_sheet(make_world):
    world = make_world(files=sheet.people("matchOn: Email"))
    world.deliver("stripe", sheet.person(0, id="p0", email=B, name="Bo"))
    world.apps["sheets"].fail(LANDS)
    before_any_retry(world, sheet.person(1, email=A, name="Ann", plan="Pro"))
    world.clock.sleep(120)
    before_any_retry(world, sheet.person(2, "deleted"))
    assert (len(world.rows("people")), outcome(world)) == (2, ([(B, "Bo")], []))


def test_and_where_live_mode_has_deleted_the_record_of_a_test_event(make_world):
    world = people(make_world)
    before_any_retry(world, FIRST | {"livemode": False}, LANDS)
    before_any_retry(world, DELETED | {"livemode": True})
    assert outcome(world) == ([], [])


def long_before_its_retry(world, fault):
    """So long that nothing waits for it."""
    before_any_retry(world, FIRST, fault, seconds=2000)


@pytest.mark.parametrize("cells", [{}, {"Name": "cus_1 at 1"}, {"Name": "cus_1 at 1", "Typed": "call back"}])
@pytest.mark.parametrize("fault", [LANDS, NEVER_LANDS])
def test_a_retry_that_comes_after_the_deletion_deletes_no_row_however_alike(make_world, fault, cells):
    world = people(make_world)
    long_before_its_retry(world, fault)
    before_any_retry(world, DELETED)
    row_id = world.by_hand("people", None, {"Email": A, **cells})
    rows, warnings = outcome(world)
    assert (len(rows), warnings, row_id in world.rows_by_id("people")) == (1 + fault.lands, WARNED, True)


def test_and_warns_of_none_that_is_not_there(make_world):
    world = people(make_world)
    long_before_its_retry(world, NEVER_LANDS)
    before_any_retry(world, DELETED)
    assert outcome(world) == ([], [])


def test_a_late_deletion_takes_no_row_by_the_value_of_a_newer_event_that_made_none(make_world):
    world = people(make_world, more=ACTIVE.replace("delete", "update"))
    world.by_hand("people", None, {"Email": B, "Name": "by hand"})
    world.deliver("stripe", customer(9, B, status="gone"), DELETED)
    assert outcome(world) == ([(B, "by hand")], [])


@pytest.mark.parametrize("fault", [LANDS, NEVER_LANDS])
def test_another_record_that_has_joined_the_row_keeps_it(make_world, fault):
    world = people(make_world)
    before_any_retry(world, FIRST, fault)
    before_any_retry(world, DELETED)
    before_any_retry(world, customer(6, A, "two", status="active"))
    assert outcome(world) == ([(A, "two at 6")], [])


@pytest.mark.parametrize("fault", [LANDS, NEVER_LANDS])
def test_one_that_has_brought_its_own_row_to_the_value_keeps_that_however_alike(make_world, fault):
    world = people(make_world, fields=FIELDS | {"Name": "status"})
    world.deliver("stripe", customer(0, B, "two", status="active"))
    (row_id,) = world.rows_by_id("people")
    long_before_its_retry(world, fault)
    before_any_retry(world, DELETED)
    before_any_retry(world, customer(6, A, "two", status="active"))
    assert (bool(outcome(world)[1]), row_id in world.rows_by_id("people")) == (fault.lands, True)


def test_an_unanswered_update_leads_to_no_search(make_world):
    world = people(make_world)
    world.deliver("stripe", FIRST)
    before_any_retry(world, customer(2, A, status="active"), LANDS)
    before_any_retry(world, DELETED)
    world.by_hand("people", None, {"Email": A, "Name": "cus_1 at 2"})
    assert outcome(world) == ([(A, "cus_1 at 2")], [])


def test_a_record_that_has_joined_anothers_row_since_leaves_that_and_names_its_own(make_world):
    world = people(make_world)
    world.deliver("stripe", customer(0, B, "two", status="active"))
    long_before_its_retry(world, LANDS)
    before_any_retry(world, customer(2, B, status="active"))
    before_any_retry(world, DELETED)
    assert outcome(world) == ([(A, "cus_1 at 1"), (B, "two at 0")], WARNED)


def test_a_record_that_lives_on_under_another_value_takes_the_row_along(make_world):
    world = people(make_world)
    before_any_retry(world, FIRST, LANDS)
    before_any_retry(world, customer(2, B, status="active"))
    assert outcome(world) == ([(B, "cus_1 at 2")], [])


def test_or_names_it_if_the_retry_is_too_late(make_world):
    world = people(make_world)
    long_before_its_retry(world, LANDS)
    before_any_retry(world, customer(2, B, status="active"))
    assert outcome(world) == ([(A, "cus_1 at 1"), (B, "cus_1 at 2")], WARNED)


@pytest.mark.parametrize(
    ("way", "fields", "email"),
    [("mode: upsert", FIELDS, A), ("matchOn: Email", FIELDS, None), ("matchOn: Email", {"Email": "email"}, A)],
    ids=["no way to look", "no value to look for", "nothing to know it by"],
)
def test_where_the_row_cannot_be_told_the_run_warns(make_world, way, fields, email):
    world = people(make_world, way, fields)
    before_any_retry(world, customer(1, email, status="active"), LANDS, seconds=2000)
    before_any_retry(world, DELETED)
    assert (len(outcome(world)[0]), codes(*world.runs(status="stale"))) == (1, [*WARNED, "deleted_since"])
