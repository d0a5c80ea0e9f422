"""A filter that asks whether a linked record has a row goes by the event's time, and always settles."""

from unittest.mock import patch

import pytest

from hookmap.store.rows.ledger import Ledger
from hookmap.store.runs import Runs
from hookmap_tools.operations.runs.pause import set_paused
from tests.pipeline.deliver.test_former_holders import A, B, shop_files
from tests.pipeline.deliver.test_former_holders import customer as holder
from tests.pipeline.deliver.test_references import customer
from tests.pipeline.deliver.test_taking_back import BILLS, CUSTOMERS, KEPT, OPEN, bill, bills, said, written
from tests.pipeline.deliver.test_taking_back_certainty import LINK
from tests.support.tables import mapped

HAS_A_ROW = f"filters: [{LINK % 'isNotEmpty'}]\n"
EITHER_WAY = pytest.mark.parametrize("more", ["", "onFiltered: delete\n"])


@EITHER_WAY
@pytest.mark.parametrize(("second", "rows"), [(2, []), (5, OPEN), (9, OPEN)])
def test_it_is_tested_again_if_the_row_was_deleted_before(make_world, more, second, rows):
    world = written(make_world, HAS_A_ROW + more)
    world.deliver("stripe", customer(second, "DE", verb="deleted"))
    assert (world.rows("bills"), KEPT in said(world)) == (rows, False)
    world.deliver("stripe", customer(4, "DE"))
    assert world.rows("bills") == OPEN


def test_a_linked_row_that_goes_while_the_event_is_written(make_world):
    world, commit = bills(make_world, HAS_A_ROW), Ledger.commit
    world.deliver("stripe", customer(1, "DE"))

    def and_another_worker(*arguments, **options):
        patched.stop()
        world.post("stripe", customer(2, "DE", verb="deleted"))
        world.work(worker=world.new_worker())
        return commit(*arguments, **options)

    (patched := patch.object(Ledger, "commit", and_another_worker)).start()
    world.deliver("stripe", bill())
    assert world.rows("bills") == []


@EITHER_WAY
def test_a_row_that_has_been_deleted_since_counts(make_world, more):
    world = bills(make_world, HAS_A_ROW + more)
    world.deliver("stripe", customer(3, "DE"), customer(9, "DE", verb="deleted"), bill())
    assert world.rows("bills") == OPEN
    world.deliver("stripe", customer(2, "DE", verb="deleted"))
    assert (world.rows("bills"), said(world)) == (OPEN, [])


@pytest.mark.parametrize(("filters", "reads"), [("", 0), (HAS_A_ROW, 1)])
def test_its_history_is_read_once_for_a_list_and_only_for_a_filter(make_world, filters, reads):
    fields = {"Status": "id", "Customer": "{from: customer, steps: [{foreignKey: {mapping: customers}}]}"}
    lines = mapped(
        "bills", f"{BILLS}, record: '$.data.object.items[*]'", fields, filters, links={"Customer": "customers"}
    )
    world = make_world(files=CUSTOMERS | lines)
    world.deliver("stripe", customer(3, "DE"), customer(9, "DE", verb="deleted"))
    with patch.object(Runs, "of_key", autospec=True, side_effect=Runs.of_key) as of_key:
        world.deliver("stripe", bill(items=[{"id": f"line_{at}", "customer": "cus_1"} for at in range(20)]))
    assert (len(world.rows("bills")), of_key.call_count) == (20, reads)


@EITHER_WAY
@pytest.mark.parametrize("order", [(1, 0, 2), (1, 2, 0), (2, 1, 0)])
def test_so_does_one_that_its_deletion_overtook(make_world, more, order):
    world, story = bills(make_world, HAS_A_ROW + more), [customer(3, "DE"), customer(9, "DE", verb="deleted"), bill()]
    world.deliver("stripe", *(story[step] for step in order))
    assert world.rows("bills") == OPEN


def by_address(make_world):
    return make_world(files=shop_files({}) | mapped("bills", BILLS, {"Status": "status"}, HAS_A_ROW))


def test_it_waits_for_the_row_of_a_record_that_has_changed_its_key(make_world):
    world = by_address(make_world)
    set_paused(world.stack, "customers", True)
    world.deliver("stripe", holder(7, B), holder(1, A), bill(of=A))
    set_paused(world.stack, "customers", False)
    world.settle()
    assert world.rows("bills") == OPEN


def test_but_not_a_record_that_never_had_one(make_world):
    world = bills(make_world, HAS_A_ROW)
    world.deliver("stripe", customer(9, "DE", verb="deleted"), bill())
    assert world.rows("bills") == []


@EITHER_WAY
def test_a_write_does_not_overturn_a_filter_on_its_own_row(make_world, more):
    world = bills(make_world, f"filters: [{LINK.replace('customers', 'bills') % 'isEmpty'}]\n{more}")
    world.deliver("stripe", bill(of="in_1"))
    assert (world.rows("bills"), len(world.writes("airtable"))) == (OPEN, 1)


@EITHER_WAY
@pytest.mark.parametrize("op", ["isEmpty", "isNotEmpty"])
def test_two_that_test_each_others_rows_do_not_wake_each_other_for_ever(make_world, more, op):
    world = bills(make_world, f"filters: [{LINK.replace('customers', 'bills') % op}]\n{more}")
    # Two that exclude each other swap for as long as their threads keep in step, which a test cannot control.
    (world.deliver if op == "isEmpty" else world.post)("stripe", bill(key="in_1", of="in_2"))
    world.deliver("stripe", bill(key="in_2", of="in_1"))
    assert max(run.revision for run in world.runs()) < 10


def test_a_row_that_changed_its_key_and_was_deleted_since_counts(make_world):
    world = by_address(make_world)
    world.deliver("stripe", holder(1, A), holder(7, B), holder(9, B, verb="deleted"), bill(of=A))
    assert world.rows("bills") == OPEN
