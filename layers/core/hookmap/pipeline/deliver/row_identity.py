"""Which ledger row a record belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.json import decode, encode

from hookmap.destinations.kit.exact_match import comparable
from hookmap.model.values import is_blank, plain
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.units import PendingRecord, in_parallel
from hookmap.store.rows.ledger import Lease, RowState, row_key
from hookmap.store.store import Store

_MOST_ROWS_LEFT = 5


class LeftRow(NamedTuple):
    """Under `matchOn` with no key field."""

    row: str
    time: int
    """Of the event with which its record left it."""
    removal_time: int
    """After all that the row has of that record, some of which may be newer."""


def folded(value: object) -> str:
    text = str(plain(value))
    return text.casefold() if "@" in text else text


class RowIdentity:
    def __init__(self, store: Store, bound: BoundMapping) -> None:
        self._store = store
        self._bound = bound
        self._by_match = bound.joins_by_match

    def row_of(self, key: str) -> str:
        """The apps find a row by an email address in any case, so its spellings need one lease and one order."""
        return str(comparable(key)) if self._bound.key_field and not self._bound.traits.own_rows else key

    def state_of(self, key: str) -> RowState:
        row = self.matched_row(key) if self._by_match else None
        return self.merge_chain(row or self.row_of(key))[-1]

    def merge_chain(self, row: str) -> list[RowState]:
        """A row's ledger, and then those of the records that it was merged into."""
        states = [self.read(row)]
        while (survivor := states[-1].merged_into) and len(states) < MOST_HOPS:
            states.append(self.read(survivor))
        return states

    def merged_with(self, key: str) -> list[str]:
        """The key that this record now goes by, and then all that were merged into that one, the primary first."""
        survivors = (state.merged_into for state in self.merge_chain(self.row_of(key)))
        return self.absorbed_by([key, *filter(None, survivors)][-1])

    def absorbed_by(self, key: str) -> list[str]:
        """That key, and then all that were merged into its record."""
        keys = [key]
        for known in keys:  # It grows, by the records that each had absorbed in its turn.
            if len(keys) < MOST_HOPS:
                keys += [former for former in self.read(self.row_of(known)).absorbed if former not in keys]
        return keys

    def one_with(self, key: str, merged: Sequence[str], time: int) -> list[str]:
        """Those of the records that it is `merged_with` that had become one with it by that time."""
        states = zip(merged, self.states_of(merged), strict=True)
        went_to = {one: state.merged_into for one, state in states if state.merged_into and state.merged_at <= time}

        def survivor_of(one: str) -> str:
            for _ in range(MOST_HOPS):
                one = went_to.get(one, one)
            return one

        return [one for one in merged if survivor_of(one) == survivor_of(key)]

    def states_of_skipped(self, records: Sequence[PendingRecord]) -> dict[PendingRecord, RowState]:
        keys = {one: one.record.key for one in records if one.record.key is not None}
        return dict(zip(keys, self.states_of(list(keys.values())), strict=True))

    def states_of(self, keys: Sequence[str]) -> list[RowState]:
        if self._by_match:
            return in_parallel(self.state_of, keys)
        rows = [row_key(self._bound.scope, self.row_of(key)) for key in keys]
        states = self._store.ledger.read(rows)
        return [self._bound.ledger_names.from_store(states[row]) for row in rows]

    def read(self, row: str) -> RowState:
        key = row_key(self._bound.scope, row)
        return self._bound.ledger_names.from_store(self._store.ledger.read([key])[key])

    def peek(self, row: str) -> Lease:
        return self._store.ledger.peek(row_key(self._bound.scope, row), self._store.clock.now())

    def row_for(self, pending: PendingRecord) -> str:
        key, scope, aliases = pending.record.key or "", self._bound.scope, self._store.aliases
        if not self._by_match:
            return self.row_of(pending.newest_key)
        if row := pending.merge.survivor or self.matched_row(key):
            return row
        value = pending.record.fields.get(self._bound.mapping.model.destination.match_on or "")
        own = self.read(key)  # A deletion that came first had no value to find the shared row by.
        is_deleted = any(entry.deletes for entry in ordering.in_order([*own.entries, pending.order])[-1:])
        is_apart = is_blank(value) or own.record_id or is_deleted
        # A first guess, which is checked under that row's lease.
        return aliases.settle(scope, f"key:{key}", key if is_apart else self.lead_value_to(folded(value), key))

    def matched_row(self, key: str) -> str | None:
        return self._store.aliases.get(self._bound.scope, f"key:{key}")

    def rows_left_by(self, key: str) -> list[LeftRow]:
        """The last that it has left comes last. It may since have come back to one."""
        return decode(self._store.aliases.get(self._bound.scope, f"left:{key}") or "[]", type=list[LeftRow])

    def row_of_value(self, value: str) -> str | None:
        """The one that this `folded` value led to last. It may have another value by now."""
        return self._store.aliases.get(self._bound.scope, f"match:{value}")

    def lead_value_to(self, value: str, row: str, *, instead_of: str = "") -> str:
        """Gives where it leads now. Only whoever holds the lease of the row that it leads to may lead it elsewhere."""
        return self._store.aliases.settle(self._bound.scope, f"match:{value}", row, instead_of=instead_of)

    def move(self, key: str, left: LeftRow, row: str) -> None:
        """Call with the lease of the row that is `left`."""
        scope, aliases, earlier = self._bound.scope, self._store.aliases, self.rows_left_by(key)
        rows = [*(one for one in earlier if one.row != left.row), left][-_MOST_ROWS_LEFT:]
        aliases.settle(scope, f"left:{key}", encode(rows).decode(), instead_of=encode(earlier).decode())
        aliases.settle(scope, f"key:{key}", row, instead_of=left.row)
