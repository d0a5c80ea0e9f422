"""`verify` reads a row's lookups as of its last event, unless the object or the mapping has changed since."""

import pytest

from tests.operations.test_verify import customer, damage, found, happen
from tests.support.tables import CONNECTIONS, column, mapped


def test_a_lookup_keeps_the_value_of_its_time_unless_an_event_was_missed(make_world, cli):
    fields = {"Plan": "{from: description, steps: [{lookupField: {mapping: firms, path: plan}}]}", "Name": "name"}
    files = mapped("customers", "connection: stripe, events: [customer.created, customer.updated]", fields)
    world = make_world(files=CONNECTIONS | files | mapped("firms", "connection: app", {"Plan": "plan"}))
    world.deliver("app", {"id": "a", "plan": "small"}, {"id": "b", "plan": "other"})
    world.clock.sleep(2)
    for key in ("cus_1", "cus_2"):
        happen(world, "customer.created", customer(key, description="a"))
    world.deliver("app", {"id": "a", "plan": "large"})
    world.clock.sleep(2)
    assert found(cli, world, "customers") == {}
    damage(world, "customers", "cus_1", {"Name": "typo"})
    happen(world, "customer.updated", customer("cus_2", description="b"), sent=False)
    assert found(cli, world, "customers", "--fix") == {"cus_1": ("differs", "Name"), "cus_2": ("differs", "Plan")}
    assert column(world, "customers", "Plan") == {"cus_1": "small", "cus_2": "other"}
    assert found(cli, world, "customers") == {}


def priced(make_world, total):
    files = mapped(
        "customers",
        "connection: stripe, events: [customer.created, customer.updated]",
        {"Total": total, "Name": "name"},
    )
    world = make_world(files=CONNECTIONS | files | mapped("plans", "connection: app", {"Price": "price"}))
    world.deliver("app", {"id": "a", "price": 10, "label": "Small"})
    world.clock.sleep(2)
    happen(world, "customer.created", customer("cus_1", description="a", metadata={"seats": "2"}))
    return world


PRICE = "{from: description, steps: [{lookupField: {mapping: plans, path: price}}%s]}"


@pytest.mark.parametrize("typed", ["typo", None])
def test_it_mends_a_looked_up_cell_that_was_damaged(make_world, cli, typed):
    world = priced(make_world, PRICE % "")
    damage(world, "customers", "cus_1", {"Total": typed})
    assert found(cli, world, "customers", "--fix") == {"cus_1": ("differs", "Total")}
    assert column(world, "customers", "Total") == {"cus_1": "10"}


def test_it_sees_a_missed_change_of_what_a_lookup_is_multiplied_by(make_world, cli):
    world = priced(make_world, PRICE % ", {multiply: {field: metadata.seats}}")
    assert column(world, "customers", "Total") == {"cus_1": "20"}
    happen(world, "customer.updated", customer("cus_1", description="a", metadata={"seats": "5"}), sent=False)
    found(cli, world, "customers", "--fix")
    assert column(world, "customers", "Total") == {"cus_1": "50"}


@pytest.mark.parametrize("was", ["description", PRICE % ""])
def test_it_sees_that_a_field_now_looks_up_something_else(make_world, cli, was):
    world = priced(make_world, was)
    world.edit("customers", was, (PRICE % "").replace("path: price", "path: label"))
    world.settle()
    found(cli, world, "customers", "--fix")
    assert column(world, "customers", "Total") == {"cus_1": "Small"}


def test_it_gives_a_missed_event_the_lookup_of_its_time(make_world, cli):
    world = priced(make_world, PRICE % "")
    world.deliver("app", {"id": "a", "price": 11, "label": "Small"})
    world.clock.sleep(2)
    happen(world, "customer.updated", customer("cus_1", description="a", name="New"), sent=False)
    found(cli, world, "customers", "--fix")
    assert column(world, "customers", "Total") == {"cus_1": "11"}


def test_a_repair_comes_to_rest_though_the_looked_up_record_has_been_deleted(make_world, cli):
    fields = {"Plan": "{from: description, steps: [{lookupField: {mapping: firms, path: plan}}]}", "Name": "name"}
    files = mapped("customers", "connection: stripe, events: [customer.created, customer.updated]", fields)
    world = make_world(
        files=CONNECTIONS | files | mapped("firms", "connection: app, deleteOn: [gone]", {"Plan": "plan"})
    )
    world.deliver("app", {"id": "a", "type": "saved", "plan": "small"})
    world.clock.sleep(3)
    happen(world, "customer.created", customer("cus_1", description="a", name="kim"))
    world.clock.sleep(3)
    world.deliver("app", {"id": "a", "type": "gone"})
    world.clock.sleep(3)
    damage(world, "customers", "cus_1", {"Name": "typo"})
    found(cli, world, "customers", "--fix")
    assert (world.rows("customers"), world.statuses(status="waiting")) == (
        [{"Id": "cus_1", "Plan": "small", "Name": "kim"}],
        [],
    )
