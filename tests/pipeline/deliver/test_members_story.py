"""Long stories of one record's small events under a filter, of which a few come very late."""

from random import Random

import pytest

from tests.pipeline.deliver.test_carry_over import ACTIVE, NAME, people
from tests.support.tables import column, dated

START = {"first": "Kim", "last": "Lee", "active": True, "a": 1, "b": 1, "c": 1, "d": 1}


def settled(world):
    world.settle(within=900)
    assert "waiting" not in world.statuses()
    return column(world, "people", "Name").get("1")


def name_after(story):
    members, name = {}, None
    for change in story:
        members |= change
        name = f"{members['first']} {members['last']}" if members["active"] else name
    return name


@pytest.mark.parametrize("settings", ["", ", wholeRecords: false"])
def test_events_that_are_taken_back_do_not_wake_each_other_for_ever(make_world, settings):
    world = people(make_world, {"Name": NAME, "Seats": "seats"}, ACTIVE, settings=settings)
    for event in (dated(0, **START), *(dated(2 + at, seats=at) for at in range(18)), dated(1, active=False)):
        world.post("app", event)
        world.work()
    assert (settled(world), column(world, "people", "Seats")) == ("Kim Lee", {"1": None})


def play(make_world, seed):
    random = Random(seed)

    def change(second):
        member = random.choices(["first", "last", "active", "seats"], [1, 1, 1, random.choice([1, 9])])[0]
        return {member: random.random() < 0.5 if member == "active" else f"{member}{second}"}

    story = [START, *map(change, range(1, random.randrange(15, 40)))]
    late = random.sample(range(1, len(story)), random.randint(1, 4))
    settings = random.choice(["", ", wholeRecords: false"])
    world = people(make_world, {"Name": NAME, "Seats": "seats"}, ACTIVE, settings=settings)
    for second in (*(one for one in range(len(story)) if one not in late), *late):
        world.post("app", dated(second, **story[second]))
        if random.random() < 0.7:
            world.work()
        if second in late and random.random() < 0.5:
            world.settle(within=random.choice([60, 900]))
    return world, story


@pytest.mark.parametrize("seed", range(6))
def test_the_row_is_that_of_the_last_event_that_passed(make_world, seed):
    world, story = play(make_world, seed)
    assert settled(world) == name_after(story)
