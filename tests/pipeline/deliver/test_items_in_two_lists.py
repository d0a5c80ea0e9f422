"""An item has the newest of its own values that any list gave, whichever list it has left since."""

from itertools import permutations

import pytest

from tests.operations.test_erase import erase
from tests.support.tables import DATED, column, dated, mapped

SOURCE = "connection: app, events: [team.*], record: '$.data.members[*]', parent: $.data.id, onRemoved: delete"
ROLE = "{from: of, steps: [{lookupField: {mapping: members, path: role}}]}"
WHOLE = {"connections.yaml": DATED["connections.yaml"].replace("eventTime: at", "eventTime: at, wholeRecords: true")}


def teams(make_world, connections=DATED, key=""):
    seats = mapped("seats", "connection: app, events: [saved]", {"Role": ROLE})
    return make_world(files=connections | mapped("members", SOURCE + key, {"Role": "role"}) | seats)


def team(number, second, name, role):
    members = [{"id": f"m{number}", "role": role}] if role else []
    return dated(second, type="team.updated", data={"id": f"{name}{number}", "members": members})


@pytest.mark.parametrize("last", [[], [(5, "a", "later")]])
def test_in_any_order_of_arrival(make_world, last):
    world, story = teams(make_world), [(1, "a", "old"), (2, "b", "new"), (4, "b", None)]
    for number, order in enumerate(permutations([*story, None])):
        events = (team(number, *step) if step else dated(3, id=number, of=f"m{number}") for step in [*last, *order])
        world.deliver("app", *events)
    assert set(column(world, "members", "Role").values()) == {"later" if last else "new"}
    assert column(world, "seats", "Role") == dict.fromkeys(map(str, range(24)), "new")


def test_a_lookup_follows_the_key_of_an_item_that_is_sent_whole(make_world):
    world = teams(make_world, WHOLE, ", key: email")
    for second, who in ((1, "kim"), (2, "lee")):
        members = [{"id": who, "email": "a@example.com", "role": who}]
        world.deliver("app", dated(second, type="team.updated", data={"id": "t", "members": members}))
    world.deliver("app", dated(3, of="a@example.com"))
    assert column(world, "seats", "Role") == {"1": "lee"}


def test_a_step_that_reads_the_parent_goes_back_to_the_other_one(make_world):
    fields = {"Pay": "{from: hours, steps: [{multiply: {from: $.data.rate}}]}"}
    world = make_world(files=DATED | mapped("members", SOURCE, fields))
    for second, (name, rate, members) in enumerate([("a", 10, ["kim"]), ("b", 500, ["kim"]), ("b", 500, [])]):
        data = {"id": name, "rate": rate, "members": [{"id": one, "hours": 2} for one in members]}
        world.deliver("app", dated(second, type="team.updated", data=data))
    assert column(world, "members", "Pay") == {"kim": "20"}


def test_an_erased_parents_name_is_not_written_back(make_world):
    world = make_world(files=DATED | mapped("members", SOURCE, {"Coach": "$.data.name"}))

    def coach(second, name, members):
        data = {"id": f"coach_{name}", "name": name, "members": [{"id": one} for one in members]}
        return dated(second, type="team.updated", data=data)

    world.deliver("app", coach(1, "Ann", ["kim"]), coach(2, "Bob", ["kim"]))
    world.pass_days(40)
    erase(world, "coach_Ann")
    world.deliver("app", coach(3, "Bob", []))
    assert "Ann" not in column(world, "members", "Coach").values()
