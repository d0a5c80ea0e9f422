"""Updates of one second that say what they followed, of which some fail a filter that deletes."""

import random
from itertools import permutations

import pytest

from hookmap.model import jsontext
from hookmap_tools.local.sandbox.app import Fault
from hookmap_tools.operations.erase.erasure import Erasure
from hookmap_tools.operations.erase.values import Values
from tests.pipeline.deliver.test_references import customer
from tests.support.tables import CONNECTIONS, column, mapped, with_backend
from tests.support.traces import traces
from tests.support.world import body, stripe_event

ACTIVE = "filters: [{field: status, op: equals, value: active}]\nonFiltered: delete"
SOURCE = "connection: stripe, deleteOn: [customer.subscription.deleted]"
FIELDS = {"Note": "note", "First": "{from: note, write: onCreate}"}
SUBSCRIPTIONS = CONNECTIONS | mapped("subs", SOURCE, FIELDS, ACTIVE)


def subscription(key, verb="updated", second=0, previous=None, **members):
    record = {"id": key, "object": "subscription", "customer": key, **members}
    return stripe_event(f"customer.subscription.{verb}", record, created=1_750_000_000 + second, previous=previous)


def chain(verdicts, key="sub_1", **members):
    """Each `+` passes the filter, and each `-` fails it. The notes count from `note 0`."""
    events, was = [], {"status": "trialing", "note": "none"}
    for number, verdict in enumerate(verdicts):
        now = {"status": "active" if verdict == "+" else "past_due", "note": f"note {number}"}
        previous, was = {name: old for name, old in was.items() if now[name] != old}, now
        events.append(subscription(key, previous=previous, **now, **members))
    return events


def true_rows(verdicts, key="sub_1"):
    first = verdicts.rfind("-") + 1
    return [{"Id": key, "Note": f"note {len(verdicts) - 1}", "First": f"note {first}"}] * verdicts.endswith("+")


def to_http(method):
    destination = f"connection: backend, path: '/subs/{{key}}', method: {method}"
    mapping = f"source: {{{SOURCE}}}\ndestination: {{{destination}}}\nfields: {{note: note}}\n{ACTIVE}"
    return with_backend(CONNECTIONS) | {"subs.yaml": mapping}


def is_in_a_ledger(world, text):
    return "ROW" in traces(world.store, [], text)


@pytest.mark.parametrize("key", ["", ", key: customer"], ids=["its own row", "a row that may be shared"])
def test_any_order_of_arrival_leaves_the_row_of_the_true_order_and_so_do_replays(make_world, key):
    world, draw = make_world(files=CONNECTIONS | mapped("subs", SOURCE + key, FIELDS, ACTIVE)), random.Random(key)
    chains = {f"sub_{number:02}": "".join(draw.choices("+-", k=draw.randint(3, 5))) for number in range(40)}
    arrivals = [draw.sample(chain(verdicts, key), len(verdicts)) for key, verdicts in chains.items()]
    for place in range(5):
        for events in (events for events in arrivals if place < len(events)):
            world.post("stripe", events[place])
        world.settle()
    wanted = [row for key, verdicts in chains.items() for row in true_rows(verdicts, key)]
    assert sorted(world.rows("subs"), key=lambda row: row["Id"]) == wanted
    world.replay(runs=[run.id for run in draw.sample(world.runs(), 60)])
    assert sorted(world.rows("subs"), key=lambda row: row["Id"]) == wanted


@pytest.mark.parametrize(
    ("verdicts", "order", "methods", "rows"),
    [
        ("++-", (2, 0, 1), ["POST", "DELETE"], []),
        ("++-", (2, 1, 0), [], []),
        ("+--", (0, 2, 1), ["POST", "DELETE"], []),
        ("-++", (1, 2, 0), ["POST", "POST"], [{"note": "note 2"}]),
        ("--+", (2, 0, 1), ["POST", "DELETE", "POST"], [{"note": "note 2"}]),
    ],
)
def test_a_request_goes_only_where_the_record_changes(make_world, verdicts, order, methods, rows):
    world, events = make_world(files=to_http("POST")), chain(verdicts)
    world.deliver("stripe", *(events[place] for place in order), *events)
    assert [call.method for call in world.writes("http")] == methods
    assert world.rows("subs")[-1:] == rows


def deliver_with_a_lost_answer(world, app, events, lost, connection="stripe"):
    """The write of the event in that place lands unanswered, and is tried again after all the others."""
    for place, event in enumerate(events):
        world.apps[app].fail(Fault(lands=True), times=place == lost)
        world.post(connection, event)
        world.work()
        world.clock.sleep(61)
        for retry in world.queues.held("EventsQueue"):
            retry.visible_at = world.clock.now() + 100
    world.settle()


LOST_ANSWERS = [
    ("+++", (2, 0, 1), 1),
    ("++-", (2, 0, 1), 1),
    ("--+", (2, 0, 1), 1),
    ("-++-", (1, 3, 0, 2), 2),
    ("+--+", (0, 3, 1, 2), 2),
]


@pytest.mark.parametrize(("verdicts", "order", "lost"), LOST_ANSWERS)
def test_an_unanswered_write_that_went_by_another_order_is_put_right(make_world, verdicts, order, lost):
    world, events = make_world(files=SUBSCRIPTIONS), chain(verdicts)
    deliver_with_a_lost_answer(world, "airtable", [events[place] for place in order], lost)
    assert world.rows("subs") == true_rows(verdicts)


@pytest.mark.parametrize("method", ["PUT", "PATCH", "POST"])
@pytest.mark.parametrize(("verdicts", "order", "lost"), LOST_ANSWERS)
def test_so_is_an_unanswered_request(make_world, method, verdicts, order, lost):
    world, events = make_world(files=to_http(method)), chain(verdicts)
    deliver_with_a_lost_answer(world, "http", [events[place] for place in order], lost)
    assert world.rows("subs") == [{"note": row["Note"]} for row in true_rows(verdicts)]


@pytest.mark.parametrize("method", ["PUT", "PATCH", "POST"])
@pytest.mark.parametrize(("order", "lost", "notes"), [((0, 1, 2), 2, "012"), ((1, 2, 0), 1, "12")])
def test_one_whose_order_still_holds_keeps_its_key(make_world, method, order, lost, notes):
    world, events = make_world(files=to_http(method)), chain("+++")
    deliver_with_a_lost_answer(world, "http", [events[place] for place in order], lost)
    assert [jsontext.loads(call.body) for call in world.apps["http"].received] == [{"note": f"note {n}"} for n in notes]


def test_a_reopening_puts_an_event_after_the_closing_that_its_lifecycle_had_put_before(make_world):
    only_open = "filters: [{field: state, op: equals, value: open}]\nonFiltered: delete"
    world = make_world(files=CONNECTIONS | mapped("issues", "connection: github", {"Title": "title"}, only_open))
    opened = body("github-issues-opened")

    def event(action, state, title, **more):
        return opened | {"action": action, "issue": opened["issue"] | {"state": state, "title": title}, **more}

    edited = event("edited", "open", "new", changes={"title": {"from": "old"}})
    events = edited, event("closed", "closed", "old"), event("reopened", "open", "old")
    world.deliver("github", *events, event_type="issues")
    assert list(column(world, "issues", "Title").values()) == ["new"]


def test_a_row_whose_deletion_moves_gets_its_first_value_from_history(make_world):
    world, events = make_world(files=SUBSCRIPTIONS), chain("++-")
    later = (subscription("sub_1", second=second, status="active", note=f"at {second}") for second in range(1, 20))
    world.deliver("stripe", events[2], events[0], *later, events[1])
    assert world.rows("subs") == [{"Id": "sub_1", "Note": "at 19", "First": "at 1"}]


@pytest.mark.parametrize("key", ["", ", key: customer"])
@pytest.mark.parametrize(("verb", "second"), [("deleted", 0), ("deleted", 2), ("updated", 2)])
def test_the_tied_values_leave_the_ledger_with_the_next_deletion(make_world, key, verb, second):
    world = make_world(files=CONNECTIONS | mapped("subs", SOURCE + key, FIELDS, ACTIVE))
    world.deliver("stripe", *chain("+-"))
    assert is_in_a_ledger(world, "note 0")
    other = subscription("sub_2", second=1, customer="sub_1", status="active", note="other")
    world.deliver("stripe", other, subscription("sub_1", verb, second, status="canceled"))
    assert not is_in_a_ledger(world, "note 0")


@pytest.mark.parametrize("order", list(permutations(range(2))))
def test_values_that_nothing_can_put_after_the_deletion_are_not_kept(make_world, order):
    only_open = "filters: [{field: status, op: equals, value: open}]\nonFiltered: delete"
    world = make_world(files=CONNECTIONS | mapped("unpaid", "connection: stripe", {"Note": "note"}, only_open))
    events = [
        stripe_event(f"invoice.{action}", {"id": "in_1", "object": "invoice", "status": status, "note": "private"})
        for action, status in (("finalized", "open"), ("paid", "paid"))
    ]
    world.deliver("stripe", *(events[place] for place in order))
    assert not is_in_a_ledger(world, "private")


def test_erasure_reaches_the_tied_values(make_world):
    world = make_world(files=SUBSCRIPTIONS)
    world.deliver("stripe", *chain("+-", email="kim@example.org"))
    erasure = Erasure(world.store, Values(["kim@example.org"]))
    erasure.remove(erasure.find())
    assert not is_in_a_ledger(world, "note 0")


def test_tied_values_that_are_too_large_for_the_ledger_are_forgotten(make_world):
    world = make_world(files=CONNECTIONS | mapped("subs", SOURCE, {"Note": "note", "Text": "text"}, ACTIVE))
    draw, events = random.Random(1), chain("+" * 12 + "-")
    for event in events:
        event["data"]["object"]["text"] = draw.randbytes(45_000).hex()
    world.deliver("stripe", *events)
    assert (world.rows("subs"), world.statuses()) == ([], ["delivered"] * 12 + ["filtered"])


@pytest.mark.parametrize("second", [0, 1], ids=["tied with the holder", "set aside by a third"])
def test_a_deleted_objects_tied_values_leave_the_ledger_of_a_row_that_another_holds(make_world, second):
    world = make_world(files=CONNECTIONS | mapped("subs", SOURCE + ", key: customer", FIELDS, ACTIVE))
    other = subscription("sub_2", previous={"status": "unpaid"}, customer="cus_1", status="past_due")
    holder = subscription("sub_3", second=second, customer="cus_1", status="active", note="other")
    world.deliver("stripe", *chain("+-", customer="cus_1"), other, holder)
    assert is_in_a_ledger(world, "note 0")
    world.deliver("stripe", subscription("sub_1", "deleted", 2, customer="cus_1", status="canceled"))
    assert (column(world, "subs", "Note"), is_in_a_ledger(world, "note 0")) == ({"cus_1": "other"}, False)


def test_a_row_that_a_tie_brings_back_links_to_the_row_that_its_record_has_now(make_world):
    link = {"Note": "note", "Customer": "{from: customer, steps: [{foreignKey: {mapping: customers}}]}"}
    customers = "connection: stripe, events: [customer.updated], deleteOn: [customer.deleted]"
    files = mapped("customers", customers, {"Country": "country"})
    source = SOURCE + ", events: [customer.subscription.*]"
    files |= mapped("subs", source, link, ACTIVE, links={"Customer": "customers"})
    world, events = make_world(files=CONNECTIONS | files), chain("--+", customer="cus_1")
    world.deliver("stripe", customer(1, "US"), events[2], events[0])
    world.deliver("stripe", customer(2, "US", verb="deleted"), customer(3, "DE"), events[1])
    assert list(column(world, "subs", "Customer").values()) == [list(world.rows_by_id("customers"))]
