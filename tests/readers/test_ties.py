from itertools import permutations, product

import pytest

from tests.support.reading import Happened, files, happening, issue, mapping
from tests.support.tables import CONNECTIONS, column, mapped

CUSTOMERS = files(customers=mapping("connection: stripe, events: [customer.updated]", "{name: name}"))


def renamings(world, *names):
    records = ({"id": "cus_1", "object": "customer", "name": name} for name in names)
    return [Happened(world, "stripe", happening(world, "customer.updated", record)) for record in records]


def warnings(world):
    return [one.code for run in world.runs() for one in run.problems if one.level != "note"]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_event_that_the_source_agrees_with_wins_in_any_order_and_after_a_replay(make_world, order):
    world = make_world(files=CUSTOMERS)
    api = world.let_read("stripe")
    events = renamings(world, "first", "second", "last")
    for place in order:
        events[place].deliver()
    assert world.rows("customers") == [{"name": "last"}]
    asked = len(api.calls)
    api.put({"id": "cus_1", "object": "customer", "name": "first"})
    world.replay(runs=[run.id for run in world.runs()])
    assert (world.rows("customers"), len(api.calls)) == ([{"name": "last"}], asked)


def test_a_settled_tie_does_not_warn_and_events_that_agree_need_no_reading(make_world):
    world = make_world(files=CUSTOMERS)
    api = world.let_read("stripe")
    first, second, again = renamings(world, "first", "second", "second")
    second.deliver()
    again.deliver()
    assert list(api.calls) == []
    first.deliver()
    assert (world.rows("customers"), warnings(world)) == ([{"name": "second"}], [])


@pytest.mark.parametrize("why", ["no token", "no scope", "changed since"])
def test_arrival_decides_with_a_warning_where_the_source_cannot(make_world, why):
    world = make_world(files=CUSTOMERS)
    api = world.source_apis["stripe"] if why == "no token" else world.let_read("stripe")
    first, second = renamings(world, "first", "second")
    if why == "changed since":
        api.put({"id": "cus_1", "object": "customer", "name": "third"})
    api.withheld = {"customers"} if why == "no scope" else set()
    second.deliver()
    first.deliver()
    assert (world.rows("customers"), warnings(world)) == ([{"name": "first"}], ["ordered_by_arrival"])


def test_a_tie_waits_for_a_source_that_is_down(make_world):
    world = make_world(files=CUSTOMERS)
    world.let_read("stripe").fail(503, times=2)
    for event in renamings(world, "first", "second")[::-1]:
        event.deliver()
    assert (world.rows("customers"), warnings(world)) == ([{"name": "second"}], [])


def test_the_lifecycle_goes_before_reading(make_world):
    world = make_world(files=files(invoices=mapping("connection: stripe, events: [invoice.*]", "{status: status}")))
    api = world.let_read("stripe")
    records = ({"id": "in_1", "object": "invoice", "status": status} for status in ("paid", "open"))
    for event in [Happened(world, "stripe", happening(world, "invoice.updated", record)) for record in records]:
        event.deliver()
    assert (world.rows("invoices"), list(api.calls)) == ([{"status": "paid"}], [])


def test_a_github_tie_is_read_at_githubs_own_host_by_the_objects_fields_alone(make_world):
    world = make_world(files=files(issues=mapping("connection: github", "{comments: comments, did: $.action}")))
    api = world.let_read("github")
    bodies = [
        issue(world, action, comments=n, url="https://other.example/") for n, action in enumerate(["pinned", "typed"])
    ]
    for event in [Happened(world, "github", body, "issues") for body in bodies][::-1]:
        event.deliver()
    assert (world.rows("issues"), warnings(world)) == ([{"comments": 1, "did": "typed"}], [])
    assert [call.url for call in api.calls] == ["https://api.github.com/repos/example/shop/issues/1"]


def billing(make_world):
    lookup = "{name: {from: customer, steps: [{lookupField: {mapping: customers, path: name}}]}}"
    customers = mapping("connection: stripe, events: [customer.updated]", "{kind: object}")
    return make_world(
        files=files(customers=customers, bills=mapping("connection: stripe, events: [invoice.*]", lookup))
    )


def invoiced(world, **more):
    record = {"id": "in_1", "object": "invoice", "customer": "cus_1", **more}
    return Happened(world, "stripe", happening(world, "invoice.updated", record))


@pytest.mark.parametrize("order", list(permutations(range(4)))[::3])
def test_a_lookup_goes_by_the_source_too_though_the_rows_agree(make_world, order):
    world = billing(make_world)
    world.let_read("stripe").fail(503)
    events = [*renamings(world, "first", "second", "last"), invoiced(world)]
    for place in order:
        events[place].deliver()
    assert (world.rows("bills"), warnings(world)) == ([{"name": "last"}], [])


@pytest.mark.parametrize(("names", "said"), [(("first", "second"), ["ordered_by_arrival"]), (("second",) * 2, [])])
def test_and_warns_where_arrival_has_decided_what_it_reads(make_world, names, said):
    world = billing(make_world)
    for event in (*renamings(world, *names), invoiced(world)):
        event.deliver()
    assert (world.rows("bills"), warnings(world)) == ([{"name": "second"}], said)


@pytest.mark.parametrize(
    ("lists", "order"),
    [*product([("ab", "ac"), ("a", "ab"), ("ab", "a")], [(0, 1), (1, 0)]), (("a", "c", "abc"), (1, 2, 0))],
)
def test_so_does_what_a_list_holds(make_world, lists, order):
    source = "connection: stripe, events: [customer.subscription.*], record: '$.data.object.items.data[*]'"
    world = make_world(files=files(items=mapping(f"{source}, onRemoved: delete", "{item: id}")))
    api = world.let_read("stripe")

    def listing(ids):
        items = {"object": "list", "has_more": False, "data": [{"id": one} for one in ids]}
        record = {"id": "sub_1", "object": "subscription", "status": "active", "items": items}
        return Happened(world, "stripe", happening(world, "customer.subscription.updated", record))

    events = list(map(listing, lists))
    for place in order:
        events[place].deliver()
    assert ("".join(sorted(row["item"] for row in world.rows("items"))), warnings(world)) == (lists[-1], [])
    assert len(api.calls) == len(lists) - 1


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 0, 1, 2)])
def test_but_no_lookup_goes_by_a_source_that_had_changed_again(make_world, order):
    customers = mapped("customers", "connection: stripe, events: [customer.*]", {"Kind": "object"})
    lookup = {"Name": "{from: customer, steps: [{lookupField: {mapping: customers, path: name}}]}"}
    bills = mapped("bills", "connection: stripe, events: [invoice.*]", lookup)
    world = make_world(files=CONNECTIONS | customers | bills)
    world.let_read("stripe")
    events = renamings(world, "first", "second")
    world.clock.sleep(5)
    events.append(invoiced(world))
    world.clock.sleep(5)
    events += renamings(world, "first")
    world.clock.sleep(5)
    for place in order:
        events[place].deliver()
    assert (column(world, "bills", "Name"), warnings(world)) == ({"in_1": "second"}, ["ordered_by_arrival"])


def test_a_lookups_warning_does_not_keep_its_own_row_from_asking(make_world):
    world = billing(make_world)
    world.edit("bills", "{name: {", "{memo: description, name: {")
    for event in renamings(world, "first", "second"):
        event.deliver()
    world.let_read("stripe")
    world.restart_worker()
    world.clock.sleep(600 - world.clock.now() % 1)
    for event in [invoiced(world, description=text) for text in ("old", "new")][::-1]:
        event.deliver()
    assert world.rows("bills") == [{"memo": "new", "name": "second"}]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_followed_key_goes_by_the_source(make_world, order):
    world = make_world(
        files=CONNECTIONS | mapped("c", "connection: stripe, events: [customer.*], key: email", {"N": "email"})
    )
    world.let_read("stripe")
    records = ({"id": "cus_1", "object": "customer", "email": f"{name}@example.com"} for name in "ab")
    events = [Happened(world, "stripe", happening(world, "customer.updated", record)) for record in records]
    for place in order:
        events[place].deliver()
    assert (column(world, "c", "N"), warnings(world)) == ({"b@example.com": "b@example.com"}, [])
