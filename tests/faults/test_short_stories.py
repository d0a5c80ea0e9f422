"""The shortest stories of shared rows, small events and changed keys that the long one only sometimes comes upon."""

from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest

from tests.faults import judge
from tests.faults.happening import EPOCH, Happening
from tests.faults.mappings import files

LANDED = "5xx after it landed"
WHOLE = {
    "first": "f",
    "last": "l",
    "status": "active",
    "plan": "pro",
    "seats": 9,
    "city": "c",
    "country": "US",
    "points": 1,
}
_ids = count(1)


def happening(kind, second, verb, record, previous=None):
    return Happening(kind, verb, EPOCH + second, f"evt_{next(_ids):016x}", record, previous)


def shared(text):
    """Each step is a second, an object, a verb and a status. `i` is an invoice, and the others subscriptions."""
    events = []
    for second, name, verb, status in map(str.split, text.split(",")):
        record = {"status": status, "customer": "c", "description": f"{name} at {second}"}
        if name == "i":
            own = {"id": "in_1", "object": "invoice", "number": second}
        else:
            own = {"id": f"sub_{name}", "object": "subscription", "quantity": int(second)}
        events.append(happening("bill" if name == "i" else "subscription", int(second), verb, record | own))
    return events


def member(first, *changes):
    later = (happening("member", second, "updated", {"id": "m", **change}) for second, change in changes)
    return [happening("member", 1, "created", {"id": "m", **WHOLE, **first}), *later]


def payer(second, verb, email):
    return happening("payer", second, verb, {"id": "cus_1", "object": "customer", "email": email, "name": "Kim"})


STORIES = {
    "an unanswered write made the former key's row": (
        [payer(1, "created", "a@example.com"), payer(2, "updated", "b@example.com")],
        (1, LANDED),
    ),
    "an unanswered write has a deleted object's values": (
        shared("1 A created active, 2 B created active, 3 B deleted canceled"),
        (2, LANDED),
    ),
    "an unanswered write has a label that is withdrawn since": (
        shared("1 i created open, 2 A created past_due, 3 A updated active"),
        (2, LANDED),
    ),
    "an unanswered write has another event's value, which the ledger then drops": (
        shared("1 i created open, 2 A created past_due, 4 A updated active, 3 i updated paid"),
        (3, LANDED),
    ),
    "a late event brings a deletion along": (
        shared("1 A created active, 4 i created open, 3 A deleted canceled, 2 A updated active"),
        (3, "crash before"),
    ),
    "a deleted object withdraws no label": (
        shared("1 A created past_due, 2 B created active, 3 i updated paid, 4 B updated active, 5 B deleted canceled"),
        None,
    ),
    "an object that is deleted since held the row": (
        shared("2 i created open, 5 C created active, 6 B deleted canceled, 1 B created active, 3 A deleted canceled"),
        None,
    ),
    "a deletion uncovers a tie": (
        shared("2 B created active, 1 A created active, 1 i created open, 3 B deleted canceled"),
        None,
    ),
    "filtered events tie": (
        member({"status": "lapsed"}, (2, {"points": 2}), (2, {"points": 3}), (3, {"status": "active"})),
        None,
    ),
    "a later event carries a tie": (member({}, (2, {"first": "a"}), (3, {"last": "z"}), (2, {"first": "b"})), None),
}


@pytest.mark.parametrize("name", STORIES)
def test_the_end_is_what_the_model_says(simulate, name):
    """The events are in order of arrival, and the fault hits the write with that number."""
    (events, fault), writes = STORIES[name], count(1)
    world = simulate(files("subscribers", "members", "payers"))

    def choose(where, kind, faults):
        return fault[1] if fault and kind == ("Deliver", "airtable", "write") and next(writes) == fault[0] else None

    world.chaos._choose = choose
    for event in events:
        world.send(event.connection, partial(event.request, world))
        world.clock.sleep(3 if fault else 200)
    world.settle()
    life = sorted(events, key=lambda event: event.moment)
    story = SimpleNamespace(lives=[life], afterwards=[], happenings=life)
    assert [*judge.wrong_rows(world, story), *judge.wrong_warnings(world, story)] == []
