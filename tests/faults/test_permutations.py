"""`ordering` and `decide` alone, with a dict for the row: every order of arrival leaves the same."""

import random
from itertools import permutations

import pytest

from hookmap.destinations.base import Row, Traits
from hookmap.model.event import Phase, Succession
from hookmap.model.record import Record, Rule
from hookmap.model.schema import Field, Schema
from hookmap.pipeline.deliver.units import Done
from hookmap.pipeline.deliver.write.decide import WriteDecision
from hookmap.pipeline.deliver.write.facts import RecordFacts, WriteSettings
from hookmap.store.rows.ledger import Entry, RowState

RULES = {
    "plain": [("a", None), ("b", None), (None, None)],
    "defaulted": [("a", None), ("default", Rule.FALLBACK)],
    "once": [("a", Rule.ON_CREATE), ("b", Rule.ON_CREATE)],
    "gap": [("a", Rule.IF_EMPTY), ("b", Rule.IF_EMPTY), (None, Rule.IF_EMPTY)],
    "owner": [("a", None), ("b", None), (None, Rule.CLEAR_OWN)],
}
SETTINGS = WriteSettings(
    Schema(fields=tuple(Field(name, name, "text") for name in ("key", *RULES))), Traits(10, 60), key_field="key"
)


def made_up(draw, number):
    token, time = f"token{number}", 10**15 + draw.randrange(4)
    if draw.random() < 0.2:
        return Entry(token, time, Phase.DELETED, token, creates=False, deletes=True, arrived=(number + 1, 0))
    chosen = {name: draw.choice(ways) for name, ways in RULES.items() if name == "defaulted" or draw.random() < 0.6}
    cells = {name: value if value in (None, "default") else f"{value}{number}" for name, (value, _) in chosen.items()}
    rules = {name: rule for name, (_, rule) in chosen.items() if rule}
    succession = Succession(f"state{number + 1}", f"state{number}", {}) if draw.random() < 0.5 else None
    phase = draw.choice([Phase.CREATED, Phase.UPDATED, Phase.UPDATED])
    return Entry(
        token, time, phase, token, cells, rules, draw.random() < 0.8, succession=succession, arrived=(number + 1, 0)
    )


def row_after(entries):
    state, row = RowState(), None
    for entry in entries:
        record = Record("k", entry.cells, [], filtered=not (entry.creates or entry.deletes))
        decision = WriteDecision(RecordFacts(record, "k"), SETTINGS, entry, state)
        if decision.probes() and row:
            decision.found(Row("id", row))
        if not isinstance(change := decision.decide(), Done):
            cells = {**(row or {}), **change.cells}
            row = None if change.delete else {name: value for name, value in cells.items() if value is not None}
        state = decision.settled("id" if row else None, None, created=state.record_id is None)
    return row


@pytest.mark.parametrize("seed", range(5))
def test_every_order_of_arrival_leaves_the_same_row_repeats_included(seed):
    draw = random.Random(seed)
    for _ in range(30):
        entries = [made_up(draw, number) for number in range(draw.choice([3, 4, 4]))]
        expected = row_after(sorted(entries, key=lambda entry: (entry.time, entry.phase)))
        for order in permutations(entries):
            arrivals = [*order, draw.choice(order)]
            assert row_after(arrivals) == expected, arrivals
