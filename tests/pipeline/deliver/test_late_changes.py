"""A lookup is never older than its event, though the change that it should have seen comes later."""

from itertools import permutations
from unittest.mock import patch

import pytest

from hookmap.pipeline.deliver.references import wakes
from hookmap.store.rows.copy_reads import CopyReads
from hookmap.store.runs import Runs
from tests.pipeline.deliver.test_references import COUNTRY, bill, billing, customer
from tests.support.hubspot_events import change, merge
from tests.support.tables import CONNECTIONS, column, mapped, with_backend
from tests.support.world import Crash, stripe_event

CUSTOMERS = CONNECTIONS | mapped("customers", "connection: stripe, events: [customer.*]", {"Country": "country"})


def test_in_any_order(make_world):
    world, orders = billing(make_world), list(permutations(range(3)))
    for number, order in enumerate(orders):
        key = f"cus_{number}"
        story = [customer(1, "US", key), customer(2, "DE", key), bill(3, key, key=f"in_{number}")]
        world.deliver("stripe", *(story[step] for step in order))
    assert list(column(world, "bills", "Country").values()) == ["DE"] * 6


@pytest.mark.parametrize(
    ("later", "expected", "tries"),
    [
        ([(4, "FR")], "US", 1),
        ([(2, "US")], "US", 1),
        ([(0, "GB")], "US", 1),
        ([(3, "DE")], "DE", 2),
        ([(4, "FR"), (0, "GB")], "US", 1),
        ([(4, "FR"), (2, "DE")], "DE", 2),
        ([(2, "DE"), (5, "FR"), (3, "IT")], "IT", 3),
    ],
)
def test_only_a_change_from_before_the_event_plays_it_again(make_world, later, expected, tries):
    world = billing(make_world)
    world.deliver("stripe", customer(1, "US"), bill(3), *(customer(*one) for one in later))
    assert column(world, "bills", "Country") == {"in_1": expected}
    assert [len(run.attempts) for run in world.runs(mapping="bills")] == [tries]


def test_nor_does_a_replay_of_what_it_has_read(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(1, "US"), bill(3), customer(4, "FR"))
    world.replay(runs=[run.id for run in world.runs(mapping="customers")])
    assert column(world, "bills", "Country") == {"in_1": "US"}


def test_a_record_that_a_filter_held_back_on_old_data_is_written(make_world):
    more = f"filters: [{COUNTRY.replace('from:', 'op: equals, value: DE, field:')}]"
    bills = mapped("bills", "connection: stripe, events: [bill.*]", {"Status": "status"}, more)
    world = make_world(files=CUSTOMERS | bills)
    world.deliver("stripe", customer(1, "US"), bill(3), customer(2, "DE"))
    assert column(world, "bills", "Status") == {"in_1": "open"}


@pytest.mark.parametrize(
    ("spec", "countries", "tries"),
    [
        (COUNTRY, ["GB", "DE"], [1, 2]),
        (COUNTRY.replace("customer,", "$.data.object.customer,"), ["DE", "DE"], [2, 2]),
    ],
)
def test_of_a_list_just_the_records_that_read_it(make_world, spec, countries, tries):
    source = "connection: stripe, events: [bill.*], record: '$.data.object.lines[*]'"
    world = make_world(files=CUSTOMERS | mapped("lines", source, {"Country": spec}))
    lines = [{"id": "a", "customer": "cus_0"}, {"id": "b", "customer": "cus_1"}]
    listed = stripe_event("bill.updated", {"id": "in_1", "customer": "cus_1", "lines": lines}, created=1_750_000_003)
    world.deliver("stripe", customer(1, "GB", "cus_0"), customer(1, "US"), listed, customer(2, "DE"))
    assert column(world, "lines", "Country") == dict(zip("ab", countries, strict=True))
    assert {run.key: len(run.attempts) for run in world.runs(mapping="lines")} == dict(zip("ab", tries, strict=True))


def test_sweep_wakes_those_past_the_first_page(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(1, "US"), *(bill(3 + number, key=f"in_{number}") for number in range(5)))
    with patch.object(wakes, "WAKES_A_PAGE", 2):
        world.deliver("stripe", customer(2, "DE"))
    assert list(column(world, "bills", "Country").values()) == ["DE"] * 5
    assert not list(world.store.wakes.unfinished())


@pytest.mark.parametrize("crashes", [False, True])
@pytest.mark.parametrize(("store", "call"), [(CopyReads, "add"), (Runs, "put")])
def test_a_change_that_lands_while_its_reader_is_being_stored(make_world, store, call, crashes):
    world, real, waiting = billing(make_world), getattr(store, call), [customer(2, "DE")]
    world.deliver("stripe", customer(1, "US"))

    def with_another_worker(*arguments, **options):
        if not waiting:
            return real(*arguments, **options)
        world.post("stripe", waiting.pop())
        world.work(worker=world.new_worker())
        world.sweep()
        result = real(*arguments, **options)
        if crashes:
            raise Crash
        return result

    world.post("stripe", bill(3))
    with patch.object(store, call, with_another_worker):
        world.work()
    world.settle()
    world.sweep()
    world.settle()
    assert column(world, "bills", "Country") == {"in_1": "DE"}
    assert not list(world.store.wakes.unfinished())


def test_a_late_merge_counts_as_a_change(make_world):
    city = "{from: contact, steps: [{lookupField: {mapping: contacts, path: properties.city}}]}"
    world = make_world(
        files=CONNECTIONS
        | mapped("contacts", "connection: hubspot", {"City": "properties.city"})
        | mapped("visits", "connection: app", {"City": city})
    )
    world.deliver("hubspot", change(1, 1, "city", "Oslo"), change(2, 2, "city", "Rome"))
    world.deliver("app", {"id": "v", "contact": "0-1:2"})
    world.deliver("hubspot", merge(3, 1, 2, 3))
    assert column(world, "visits", "City") == {"v": "Oslo"}


@pytest.mark.parametrize(("method", "requests"), [("PUT", 2), ("POST", 1)])
def test_a_put_is_corrected_and_a_post_is_not_sent_twice(make_world, method, requests):
    mapping = (
        "source: {connection: stripe, events: [bill.*]}\n"
        f"destination: {{connection: backend, path: /bills, method: {method}}}\nfields: {{country: {COUNTRY}}}"
    )
    world = make_world(files=with_backend(CUSTOMERS) | {"bills.yaml": mapping})
    world.deliver("stripe", customer(1, "US"), bill(3), customer(2, "DE"))
    assert len(world.writes("http")) == requests


def test_a_path_that_only_another_mapping_reads_plays_nothing_again(make_world):
    bills = mapped(
        "bills", "connection: stripe, events: [bill.*]", {"Id2": COUNTRY.replace("path: country", "path: id")}
    )
    calls = mapped("calls", "connection: stripe, events: [call.*]", {"Country": COUNTRY})
    world = make_world(files=CUSTOMERS | bills | calls)
    world.deliver("stripe", customer(1, "US"), bill(3), customer(2, "DE"))
    assert [len(run.attempts) for run in world.runs(mapping="bills")] == [1]


def test_its_other_lookups_see_no_later_change_either(make_world):
    fields = {"Country": COUNTRY, "Seller": COUNTRY.replace("from: customer", "from: status")}
    world = make_world(files=CUSTOMERS | mapped("bills", "connection: stripe, events: [bill.*]", fields))
    world.deliver("stripe", customer(1, "US"), customer(1, "GB", "cus_2"), bill(3, status="cus_2"))
    world.deliver("stripe", customer(9, "FR", "cus_2"), customer(2, "DE"))
    assert world.rows("bills") == [{"Id": "in_1", "Country": "DE", "Seller": "GB"}]


def test_a_row_that_was_deleted_by_hand_stays_so_until_a_person_replays_it(make_world):
    world = billing(make_world)
    world.deliver("stripe", customer(0, "US"), bill(3))
    world.by_hand("bills", *world.rows_by_id("bills"), None)
    world.deliver("stripe", customer(1, "DE"), customer(2, "FR"))
    assert world.rows("bills") == []
    world.replay(runs=[run.id for run in world.runs(mapping="bills")])
    assert column(world, "bills", "Country") == {"in_1": "FR"}


def test_a_filter_on_the_parents_lookup_is_tested_again_for_every_item(make_world):
    test = COUNTRY.replace("from: customer", "op: equals, value: DE, field: $.data.object.customer")
    source = "connection: stripe, events: [bill.*], record: '$.data.object.lines[*]'"
    world = make_world(files=CUSTOMERS | mapped("lines", source, {"Name": "id"}, f"filters: [{test}]"))
    record = {"id": "in_1", "customer": "cus_1", "lines": [{"id": name} for name in "abc"]}
    listed = stripe_event("bill.updated", record, created=1_750_000_003)
    world.deliver("stripe", customer(1, "US"), listed, customer(2, "DE"))
    assert column(world, "lines", "Name").keys() == set("abc")
