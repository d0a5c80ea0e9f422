"""Three customers move among three addresses while a bill names one, in any order of arrival and under faults."""

import random
from typing import NamedTuple

import pytest

from hookmap.pipeline.deliver.references.tenancy import Tenancy
from tests.faults import trial
from tests.faults.simulation import simulation
from tests.pipeline.deliver.test_former_holders import LINK, LOOKUP, bill, customer, shop_files
from tests.support.tables import column


class Life(NamedTuple):
    events: list
    payer: str
    """The only customer who had the address when the bill first named it."""
    addresses: dict
    """By customer, at the end."""
    changed: int
    """The second of the payer's last event before the bill's last."""


def random_life(chance, key):
    events, has, seen, payer, named, changed = [], {}, {}, None, None, 0
    for second in range(1, 10):
        alone = [(who, email) for who, email in has.items() if [*has.values()].count(email) == 1]
        if chance.random() < 0.25 if payer else alone and (second > 3 or chance.random() < 0.5):
            payer, named = (payer, named) if payer else chance.choice(alone)
            events.append(bill(second, named, key))
            changed = seen[payer]
        else:
            who = chance.choice(["kim", "lee", "max"]) + key
            has[who], seen[who] = f"{chance.choice('abc')}{key}@example.com", second
            events.append(customer(second, has[who], who))
    return Life(events, payer, has, changed) if payer else random_life(chance, key)


def wrong_bills(directory, fields, seed, count):
    with simulation(directory, shop_files(fields), seed) as world:
        chance = random.Random(seed)
        lives = {str(number): random_life(chance, str(number)) for number in range(count)}
        posts = [
            (number // trial.LIVES_A_BURST * 200 + chance.uniform(0, chance.choice([0.05, 0.5, 40, 300, 900])), event)
            for number, life in enumerate(lives.values())
            for event in life.events
        ]
        world.chaos.active = True
        world.post_at("stripe", posts)
        world.settle()
        failures = [*(run.problems for run in world.runs(status="failed")), *world.surprises()]
        kept = {one.value for run in world.runs() for one in run.problems if one.code == "key_changed"}
        addresses = {row_id: row["Id"] for row_id, row in world.rows_by_id("customers").items()}
        links, names = column(world, "bills", "Customer"), column(world, "bills", "Name")

    def is_right(key, life):
        own = {address for address in addresses.values() if address[1:] == f"{key}@example.com"}
        if own - kept != set(life.addresses.values()) - kept or not own.issuperset(life.addresses.values()):
            return False
        if fields is LINK:
            return [addresses.get(row_id) for row_id in links.get(key) or ()] == [life.addresses[life.payer]]
        who, _, second = (names.get(key) or "").partition(" at ")
        return who == life.payer and int(second) >= life.changed

    return failures + [key for key, life in lives.items() if not is_right(key, life)]


@pytest.mark.parametrize("fields", [LINK, LOOKUP], ids=["link", "lookup"])
def test_each_bill_ends_with_the_customer_who_had_its_address(tmp_path, fields):
    assert wrong_bills(tmp_path, fields, 1, 12) == []


def test_it_fails_if_an_address_means_whoever_has_it_now(tmp_path, monkeypatch):
    monkeypatch.setattr(Tenancy, "meant", lambda *_: [])
    assert wrong_bills(tmp_path, LINK, 1, 12)
