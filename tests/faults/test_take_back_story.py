"""Records send small changes under a filter, and some come so late that others are taken back. Under faults."""

import random

from hookmap.pipeline.deliver.carry_over.states import RecordStates
from tests.faults.simulation import simulation
from tests.pipeline.deliver.test_carry_over import ACTIVE, NAME
from tests.support.tables import DATED, dated, mapped

START = {"first": "Kim", "last": "Lee", "active": True, "a": 1, "b": 1, "c": 1, "d": 1}
FILES = DATED | mapped("people", "connection: app", {"Name": NAME, "Seats": "seats"}, ACTIVE)


def random_life(chance):
    def change(second):
        member = chance.choices(["first", "last", "active", "seats"], [1, 1, 1, chance.choice([1, 9])])[0]
        return {member: chance.random() < 0.5 if member == "active" else f"{member}{second}"}

    return [START, *map(change, range(1, chance.choice([6, 18, 30])))]


def row_after(life):
    members, row = {}, None
    for change in life:
        members |= change
        row = (f"{members['first']} {members['last']}", members.get("seats")) if members["active"] else row
    return row


def wrong_rows(directory, seed, count, *, faults=True):
    with simulation(directory, FILES, seed) as world:
        chance, posts = random.Random(seed), []
        lives = {str(number): random_life(chance) for number in range(count)}
        for key, life in lives.items():
            late = chance.sample(range(len(life)), chance.randint(1, 4))
            for second, change in enumerate(life):
                delay = chance.choice([40, 300, 2000]) if second in late else second * chance.choice([0.02, 1])
                posts.append((int(key) * 20 + delay, dated(second, **change, id=key)))
        world.chaos.active = faults
        world.post_at("app", posts)
        world.settle(within=86_400)
        failures = [*(run.problems for run in world.runs(status="failed")), *world.surprises()]
        rows = {row["Id"]: (row.get("Name"), row.get("Seats")) for row in world.rows("people")}
    return failures + [key for key, life in lives.items() if rows.get(key) != row_after(life)]


def test_each_row_is_that_of_the_last_event_that_passed(tmp_path):
    assert wrong_rows(tmp_path, 1, 5) == []


def test_it_fails_if_a_late_event_wakes_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(RecordStates, "changed_by", lambda *_: [])
    assert wrong_rows(tmp_path, 1, 5, faults=False)
