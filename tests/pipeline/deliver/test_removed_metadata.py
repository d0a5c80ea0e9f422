"""Stripe leaves a removed key out of `metadata`, and says so in `previous_attributes`."""

import pytest

from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import stripe_event


def customer(at, metadata, before=None):
    record = {"id": "cus_1", "object": "customer", "name": "Kim", "metadata": metadata}
    return stripe_event("customer.updated", record, created=1_750_000_000 + at, previous=before)


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(
    ("spec", "before", "expected"),
    [
        ("metadata.tier", {"metadata": {"tier": "gold"}}, None),
        ("$.data.object.metadata.tier", {"metadata": {"tier": "gold"}}, None),
        ("{template: '{metadata.tier}'}", {"metadata": {"tier": "gold"}}, None),
        ("{from: metadata.tier, onNull: keep}", {"metadata": {"tier": "gold"}}, "gold"),
        ("metadata.tier", {"name": "K"}, None),
    ],
)
def test_the_event_that_removes_a_key_clears_its_cell(make_world, spec, before, expected, backwards):
    files = mapped("people", "connection: stripe, events: [customer.*]", {"Name": "name", "Tier": spec})
    world = make_world(files=CONNECTIONS | files)
    events = [customer(1, {"tier": "gold"}), customer(2, {}, before)]
    for event in reversed(events) if backwards else events:
        world.deliver("stripe", event)
    assert column(world, "people", "Tier") == {"cus_1": expected}
