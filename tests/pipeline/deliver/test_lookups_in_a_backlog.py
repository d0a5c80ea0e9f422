"""A lookup reads the other record as it was at its own event's time, however late that is or long it has waited."""

from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver import settle
from hookmap_tools.operations.runs.pause import set_paused
from tests.pipeline.deliver.test_late_changes import CUSTOMERS
from tests.pipeline.deliver.test_references import COUNTRY, bill, billing, customer
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import stripe_event


def now(world):
    """The next second, as `customer` and `bill` take it."""
    world.clock.sleep(2)
    return int(world.clock.now()) - 1_750_000_000


@pytest.mark.parametrize(("wanted", "written"), [("US", {"in_1": "US"}), ("DE", {})])
def test_a_backlog_changes_neither_a_lookup_nor_a_filter_on_it(make_world, wanted, written):
    more = f"filters: [{COUNTRY.replace('from:', f'op: equals, value: {wanted}, field:')}]"
    bills = mapped("bills", "connection: stripe, events: [bill.*]", {"Country": COUNTRY}, more)
    world = make_world(files=CUSTOMERS | bills)
    world.deliver("stripe", customer(now(world), "US"))
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", bill(now(world)))
    world.deliver("stripe", customer(now(world), "DE"))
    set_paused(world.stack, "bills", False)
    world.settle()
    assert column(world, "bills", "Country") == written
    world.replay(runs=[run.id for run in world.runs(mapping="bills")])
    assert column(world, "bills", "Country") == written


def test_a_record_that_comes_after_the_event_is_read_as_it_first_had_a_value(make_world):
    world = billing(make_world)
    world.post("stripe", bill(now(world)))
    for country in (None, "DE", "FR"):
        world.post("stripe", customer(now(world), country))
    world.settle()
    assert column(world, "bills", "Country") == {"in_1": "DE"}


def test_but_as_it_was_if_it_had_a_value_when_the_event_happened(make_world):
    world = billing(make_world)
    before, billed, after = customer(now(world), "US"), bill(now(world)), customer(now(world), "DE")
    for event in (billed, after, before):
        world.post("stripe", event)
    world.settle()
    assert column(world, "bills", "Country") == {"in_1": "US"}


def test_a_sender_whose_clock_is_ahead_is_read_as_far_as_it_had_arrived(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world) + 7200, "US"), customer(now(world) + 7201, "DE"))
    world.post("stripe", bill(now(world)))
    world.post("stripe", customer(now(world) + 7202, "FR"))
    world.settle()
    assert column(world, "bills", "Country") == {"in_1": "DE"}


@pytest.mark.parametrize(("newest", "country"), [(False, "US"), (True, "DE")])
def test_a_replay_of_an_unmatched_event_reads_the_newest_only_if_asked_to(make_world, newest, country):
    world = billing(make_world)
    world.edit("bills", "[bill.*]", "[other.*]")
    for event in (lambda at: customer(at, "US"), bill, lambda at: customer(at, "DE")):
        world.deliver("stripe", event(now(world)))
    world.edit("bills", "[other.*]", "[bill.*]")
    set_paused(world.stack, "bills", True)
    world.replay(runs=[run.id for run in world.runs(status="unmatched")], newestLookups=newest)
    set_paused(world.stack, "bills", False)
    world.settle()
    assert column(world, "bills", "Country") == {"in_1": country}


@pytest.mark.parametrize(("is_replayed", "country"), [(False, "US"), (True, "DE")])
def test_a_lookup_that_is_filled_in_changes_no_other(make_world, is_replayed, country):
    seller = COUNTRY.replace("from: customer", "from: status").replace("path:", "onMissing: skip, path:")
    bills = mapped("bills", "connection: stripe, events: [bill.*]", {"Country": COUNTRY, "Seller": seller})
    world = make_world(files=CUSTOMERS | bills)
    world.deliver("stripe", customer(now(world), "US"), bill(now(world), status="cus_2"))
    world.deliver("stripe", customer(now(world), "DE"))
    if is_replayed:
        world.replay(runs=[run.id for run in world.runs(mapping="bills")], newestLookups=True)
    world.deliver("stripe", customer(now(world), "FR"), customer(now(world), "GB", "cus_2"))
    assert world.rows("bills") == [{"Id": "in_1", "Country": country, "Seller": "GB"}]


def test_of_a_shared_row_whose_object_has_been_deleted_since_it_reads_that_one(make_world):
    events = "events: [customer.subscription.*], deleteOn: [customer.subscription.deleted]"
    source = f"connection: stripe, key: customer, {events}"
    bills = mapped("bills", "connection: stripe, events: [bill.*]", {"Plan": COUNTRY.replace("country", "id")})
    world = make_world(files=CONNECTIONS | mapped("customers", source, {"Plan": "id"}) | bills)

    def subscription(key, verb):
        record = {"id": key, "object": "subscription", "customer": "cus_1", "status": "active"}
        return stripe_event(f"customer.subscription.{verb}", record, created=1_750_000_000 + now(world))

    world.deliver("stripe", subscription("sub_old", "created"))
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", bill(now(world)))
    world.deliver("stripe", subscription("sub_new", "created"), subscription("sub_old", "deleted"))
    set_paused(world.stack, "bills", False)
    world.settle()
    assert column(world, "bills", "Plan") == {"in_1": "sub_old"}


def test_a_repeat_during_a_pause_changes_nothing(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world), "US"))
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", repeated := bill(now(world)))
    world.deliver("stripe", customer(now(world), "FR"))
    world.deliver("stripe", repeated)
    set_paused(world.stack, "bills", False)
    world.settle()
    assert column(world, "bills", "Country") == {"in_1": "US"}


def test_nor_does_one_that_comes_before_a_correction_is_taken_up(make_world):
    world = billing(make_world)
    first, late, repeated = customer(now(world), "US"), customer(now(world), "DE"), bill(now(world))
    world.deliver("stripe", first, repeated)
    world.deliver("stripe", customer(now(world), "FR"))
    for event in (late, repeated):
        world.post("stripe", event)
        world.work()
    world.settle()
    assert column(world, "bills", "Country") == {"in_1": "DE"}


def test_a_change_that_happened_before_the_event_arrived_and_came_after_it_is_left_out(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(now(world), "US"))
    set_paused(world.stack, "bills", True)
    delayed = bill(now(world)), customer(now(world), "FR")
    world.deliver("stripe", *delayed)
    set_paused(world.stack, "bills", False)
    world.settle()
    assert column(world, "bills", "Country") == {"in_1": "US"}


def test_a_resumed_run_whose_read_is_outdated_at_once_is_corrected_within_minutes(make_world):
    world = billing(make_world)
    set_paused(world.stack, "bills", True)
    world.deliver("stripe", customer(now(world), "US"), bill(now(world)))
    set_paused(world.stack, "bills", False)
    with patch.object(settle, "note_reads", return_value=False):
        world.work()
    world.sweep()
    world.settle(within=120)
    assert world.statuses(mapping="bills") == ["delivered"]
