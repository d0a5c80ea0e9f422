"""The ledger keeps a replaced value for as long as the event that replaced it may be taken back."""

import pytest

from tests.pipeline.deliver.test_references import customer
from tests.pipeline.deliver.test_taking_back import (
    KEPT,
    LATER,
    bill,
    bills,
    ledger_values,
    said,
)
from tests.support.tables import column


@pytest.mark.parametrize(
    ("recent", "days_late", "status"),
    [([], 0, "draft"), ([5, 6, 7], 0, "draft"), ([3], 0, "recent"), ([], 20, "draft"), ([], 28, "open")],
)
def test_a_cell_gets_back_a_value_whose_event_has_left_history(make_world, recent, days_late, status):
    world = bills(make_world)
    world.deliver("stripe", customer(1, "DE"), bill(2, "draft"))
    world.pass_days(45)
    world.deliver("stripe", *(bill(LATER + second, "recent") for second in recent), bill(LATER + 9, note="wrong"))
    world.pass_days(days_late)
    world.deliver("stripe", customer(LATER + 4, "US"))
    if days_late > 24:  # The note may have had a value that was replaced a few days before.
        assert (column(world, "bills", "Status"), said(world)) == ({"in_1": status}, [KEPT])
    else:
        assert (world.rows("bills"), KEPT in said(world)) == ([{"Id": "in_1", "Status": status}], False)


def test_and_not_the_default_that_a_later_event_stood_in_with(make_world):
    world = bills(make_world, fields={"Note": "{from: note, default: none}"})
    world.deliver("stripe", customer(1, "DE"), bill(2, note="real"), bill(3))
    world.pass_days(45)
    world.deliver("stripe", bill(LATER + 9, note="wrong"), customer(LATER + 4, "US"))
    assert column(world, "bills", "Note") == {"in_1": "real"}


@pytest.mark.parametrize(("days", "is_restored"), [((45, 53, 53), True), ((6, 9, 32), False), ((5, 25, 33), False)])
def test_two_that_are_taken_back_empty_no_cell_whose_first_value_has_left_history(make_world, days, is_restored):
    world, (first, second, last) = bills(make_world), days
    world.deliver("stripe", customer(1, "DE"), bill(2, note="real"))
    for day, since in ((first, 0), (second, first)):
        world.pass_days(day - since)
        world.deliver("stripe", bill(day * 86_400, note="wrong"))
    world.pass_days(last - second)
    world.deliver("stripe", customer(4, "US"))
    note = "real" if is_restored else "wrong"
    assert (column(world, "bills", "Note"), KEPT in said(world)) == ({"in_1": note}, not is_restored)


def test_sweep_takes_that_value_out_of_a_row_that_gets_no_more_events(make_world):
    world = bills(make_world)
    world.deliver("stripe", customer(1, "DE"), bill(2, "draft"))
    world.pass_days(45)
    world.deliver("stripe", bill(LATER))
    for is_kept in (True, False):
        world.pass_days(30.5)
        world.sweep()
        assert ("draft" in str(ledger_values(world)), "open" in str(ledger_values(world))) == (is_kept, True)


def test_the_ledger_lets_go_of_that_value_once_nothing_can_need_it(make_world):
    world = bills(make_world)
    world.deliver("stripe", customer(1, "DE"), bill(2, "draft"))
    world.pass_days(45)
    for day in range(45, 85, 5):
        world.deliver("stripe", bill(day * 86_400))
        assert ("draft" in str(ledger_values(world))) == (day <= 45 + 31)
        world.pass_days(5)
