"""Records send small changes under a filter, and some come so late that others are taken back. Under faults."""

import random

import pytest

from hookmap.pipeline.deliver.carry_over.states import RecordStates
from hookmap.pipeline.deliver.verdicts.earlier_key import EarlierKey, KeyChange
from tests.faults.simulation import simulation
from tests.pipeline.deliver.test_carry_over import ACTIVE, NAME, USERS, user
from tests.support.tables import DATED, dated, mapped

START = {"first": "Kim", "last": "Lee", "active": True, "a": 1, "b": 1, "c": 1, "d": 1}
DELETION = {"verb": "deleted"}
FILES = DATED | mapped("people", "connection: app", {"Name": NAME, "Seats": "seats"}, ACTIVE)
BY_ADDRESS = DATED | mapped("people", USERS, {"Name": NAME, "Seats": "seats"}, ACTIVE)


def random_life(chance):
    def change(second):
        member = chance.choices(["first", "last", "active", "seats"], [1, 1, 1, chance.choice([1, 9])])[0]
        return {member: chance.random() < 0.5 if member == "active" else f"{member}{second}"}

    return [START, *map(change, range(1, chance.choice([6, 18, 30])))]


def with_addresses(life, key, chance):
    """Now and then the user is deleted, by an event that has only the id, and then restored."""
    email = f"a{key}@example.com"
    for change in life:
        email = f"{chance.choice('abc')}{key}@example.com" if chance.random() < 0.3 else email
        yield from (
            [DELETION, START | change | {"email": email}] if chance.random() < 0.05 else [change | {"email": email}]
        )


def row_after(life, key):
    members, row = {}, None
    for change in life:
        members |= change
        if change is DELETION:
            members, row = {}, None
        elif members["active"]:
            row = members.get("email", key), f"{members['first']} {members['last']}", members.get("seats")
    return row


def wrong_rows(directory, seed, count, *, faults=True, by_address=False):
    with simulation(directory, BY_ADDRESS if by_address else FILES, seed) as world:
        chance, posts = random.Random(seed), []
        lives = {str(number): random_life(chance) for number in range(count)}
        if by_address:
            lives = {key: list(with_addresses(life, key, chance)) for key, life in lives.items()}
        for key, life in lives.items():
            late = chance.sample(range(len(life)), chance.randint(1, 4))
            for second, change in enumerate(life):
                delay = chance.choice([40, 300, 2000]) if second in late else second * chance.choice([0.02, 1])
                posts.append((int(key) * 20 + delay, (user if by_address else dated)(second, **change, id=key)))
        world.chaos.active = faults
        world.post_at("app", posts)
        world.settle(within=86_400)
        failures = [*(run.problems for run in world.runs(status="failed")), *world.surprises()]
        rows = {(row["Id"], row.get("Name"), row.get("Seats")) for row in world.rows("people")}
    return [*failures, *rows ^ {row_after(life, key) for key, life in lives.items()} - {None}]


@pytest.mark.parametrize("by_address", [False, True])
def test_each_row_is_that_of_the_last_event_that_passed(tmp_path, by_address):
    assert wrong_rows(tmp_path, 1, 5, by_address=by_address) == []


def test_it_fails_if_no_key_goes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(EarlierKey, "restore", lambda _: KeyChange.NONE)
    assert wrong_rows(tmp_path, 2, 5, faults=False, by_address=True)


def test_it_fails_if_a_late_event_wakes_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(RecordStates, "changed_by", lambda *_: [])
    assert wrong_rows(tmp_path, 1, 5, faults=False)
