"""Variants change their SKUs, or are deleted, while an order names one, in any order and under faults."""

import random
from typing import NamedTuple

import pytest

from hookmap.model import jsontext
from hookmap.pipeline.deliver.references import copy_views
from hookmap.sources import source_for
from tests.faults import trial
from tests.faults.simulation import simulation
from tests.pipeline.deliver.test_former_holders import LINK, LOOKUP
from tests.pipeline.deliver.test_key_holders import variant_files
from tests.support.tables import column
from tests.support.world import SECRET, URL

START = 1_750_000_000
PRODUCTS = {"p": ["kim", "lee"], "q": ["max"]}


class Life(NamedTuple):
    events: list
    """Each a second, a topic and a body."""
    variant: str
    """The one that had the SKU when it was ordered."""
    ordered: int
    seconds: list
    """Of that variant's events."""
    skus: dict
    """By variant, at the end."""


def random_life(chance, key):
    events, has, variant, ordered = [], {}, None, None
    for second in range(1, 8):
        if has and not variant and chance.random() < 0.6:
            variant, ordered = chance.choice(sorted(has)), second
            events.append((second, "orders/updated", {"id": key, "email": has[variant]}))
            continue
        variants = PRODUCTS[product := chance.choice(sorted(PRODUCTS))]
        taken = [sku for other, sku in has.items() if other not in variants]
        free = [sku for letter in "abcd" if (sku := letter + key) not in taken]
        has |= zip(variants, chance.sample(free, len(variants)), strict=True)
        items = [{"id": one + key, "sku": has[one], "name": f"{one} at {second}"} for one in variants]
        events.append((second, "products/update", {"id": product + key, "variants": items}))
    if not variant:
        return random_life(chance, key)
    seconds = [second for second, _, body in events if f"{variant} at" in str(body)]
    if chance.random() < 0.4:
        product = chance.choice(sorted(PRODUCTS))
        events.append((8, "products/delete", {"id": product + key}))
        has = {one: sku for one, sku in has.items() if one not in PRODUCTS[product]}
    return Life(events, variant, ordered, seconds, has)


def post_all(world, lives, chance):
    """Every other life comes in one burst, in its true order."""
    posts, source, began = [], source_for(world.project.connections["shopify"]), world.clock.now()
    for number, life in enumerate(lives):
        for second, topic, body in life.events:
            delay = second / 50 if number % 2 else chance.uniform(0, chance.choice([0.05, 0.5, 40, 300, 900]))
            request = source.sign(f"{URL}/shopify", jsontext.dumps(body), SECRET, event_type=topic, now=START + second)
            posts.append((number // trial.LIVES_A_BURST * 200 + delay, request))
    for time, request in sorted(posts, key=lambda post: post[0]):
        world.clock.sleep(began + time - world.clock.now())
        world.send("shopify", lambda request=request: request)


def wrong_orders(directory, fields, seed, count, *, faults=True):
    with simulation(directory, variant_files(fields), seed) as world:
        chance = random.Random(seed)
        lives = {str(number): random_life(chance, str(number)) for number in range(count)}
        world.chaos.active = faults
        post_all(world, lives.values(), chance)
        world.settle()
        failures = [*(run.problems for run in world.runs(status="failed")), *world.surprises()]
        rows = world.rows_by_id("customers")
        links, names = column(world, "bills", "Customer"), column(world, "bills", "Name")

    def is_right(key, life):
        expected = {sku: variant for variant, sku in life.skus.items()}
        if {row["Id"]: row["Name"].split()[0] for row in rows.values() if row["Id"][1:] == key} != expected:
            return False
        if fields is LINK:
            linked = [rows[row_id]["Id"] for row_id in links.get(key) or () if row_id in rows]
            return life.variant not in life.skus or linked == [life.skus[life.variant]]
        return names.get(key) == f"{life.variant} at {max(one for one in life.seconds if one < life.ordered)}"

    return failures + [key for key, life in lives.items() if not is_right(key, life)]


@pytest.mark.parametrize("fields", [LINK, LOOKUP], ids=["link", "lookup"])
def test_each_order_ends_with_the_variant_that_had_its_sku_and_no_row_is_left_over(tmp_path, fields):
    assert wrong_orders(tmp_path, fields, 1, 12) == []


def test_it_fails_if_a_variant_is_read_only_under_the_sku_that_it_has_now(tmp_path, monkeypatch):
    monkeypatch.setattr(copy_views, "lacks_the_past", lambda *_: False)
    assert wrong_orders(tmp_path, LOOKUP, 2, 24, faults=False)
