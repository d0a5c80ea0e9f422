"""Under `matchOn` with no key field, three leads move among three addresses, in any order and under faults."""

import random

import pytest

from hookmap.pipeline.deliver.write.matched_rows import MatchedRows
from tests.faults.simulation import simulation
from tests.pipeline.deliver.test_former_holders import customer
from tests.pipeline.deliver.test_unrecorded_rows import people_files
from tests.support.world import codes


def random_life(chance, key):
    """Its events, and by address the name that the row should end with."""
    events, newest, deleted = [], {}, None
    for second in range(1, chance.randint(4, 8)):
        who = chance.choice([name + key for name in ("kim", "lee", "max") if name + key != deleted])
        if who in newest and not deleted and chance.random() < 0.15:
            events.append(customer(second, newest.pop(who)[1], deleted := who, "deleted"))
        else:
            newest[who] = second, f"{chance.choice('abc')}{key}@example.com"
            events.append(customer(second, newest[who][1], who))
    return events, {
        email: f"{who} at {second}" for who, (second, email) in sorted(newest.items(), key=lambda one: one[1])
    }


def wrong_lives(directory, seed, count, *, faults):
    with simulation(directory, people_files(more=""), seed) as world:
        chance = random.Random(seed)
        lives = {str(number): random_life(chance, str(number)) for number in range(count)}
        posts = [
            (number * 100 + chance.uniform(0, chance.choice([0.05, 0.05, 2, 300])), event)
            for number, (events, _) in enumerate(lives.values())
            for event in events
        ]
        world.chaos.active, world.batch_size = faults, 10 if faults else 1
        world.post_at("stripe", posts)
        world.settle()
        assert [*(run.problems for run in world.runs(status="failed")), *world.surprises()] == []
        rows = [(row["Email"], row["Name"]) for row in world.rows("people")]
        warned = {run.key[3:] for run in world.runs() if "key_changed" in codes(run)}

    def is_right(key, names):
        """A row that its last record has left for another's is kept, with a warning."""
        own = [row for row in rows if row[0][1:] == f"{key}@example.com" and (row[0] in names or key not in warned)]
        return sorted(own) == sorted(names.items())

    return [key for key, (_, names) in lives.items() if not is_right(key, names)]


@pytest.mark.parametrize("faults", [False, True], ids=["on several workers", "under faults"])
def test_each_address_ends_with_one_row_and_its_newest_lead(tmp_path, faults):
    assert wrong_lives(tmp_path, 1, 30, faults=faults) == []


def test_it_fails_if_a_row_is_not_checked_under_its_lease(tmp_path, monkeypatch):
    monkeypatch.setattr(MatchedRows, "placed", lambda self, pending, entry, lease: entry)
    assert wrong_lives(tmp_path, 1, 10, faults=False)
