"""Which ledger row a record belongs to."""

from collections.abc import Sequence

from hookmap.destinations.kit.exact_match import comparable
from hookmap.model.values import is_blank, plain
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.units import PendingRecord, in_parallel
from hookmap.store.rows.ledger import Lease, RowState, row_key
from hookmap.store.serialize import untagged
from hookmap.store.store import Store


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
        if is_blank(value) or own.record_id or is_deleted:
            return key
        return aliases.settle(scope, f"key:{key}", self.settle_match(folded(value), key))

    def matched_row(self, key: str) -> str | None:
        return self._store.aliases.get(self._bound.scope, f"key:{key}")

    def row_left_by(self, key: str) -> str | None:
        left = self._store.aliases.get(self._bound.scope, f"left:{key}")
        return left if left and left != self.matched_row(key) else None

    def row_holding(self, value: str) -> str | None:
        row = self._store.aliases.get(self._bound.scope, f"match:{value}")
        return row if row and self._match_value(row) == value else None

    def settle_match(self, value: str, new_row: str) -> str:
        """The row of this `folded` value, which is `new_row` unless another has it."""
        scope, name = self._bound.scope, f"match:{value}"
        row = self._store.aliases.settle(scope, name, new_row)
        has_moved = self._match_value(row) not in (None, value)
        return self._store.aliases.settle(scope, name, new_row, instead_of=row) if has_moved else row

    def take_match(self, value: str, row: str) -> None:
        """For a row that takes up a value which no other holds, though a deleted one may have."""
        scope, name = self._bound.scope, f"match:{value}"
        self._store.aliases.settle(scope, name, row, instead_of=self._store.aliases.get(scope, name) or "")

    def rematch(self, key: str, left: str, row: str) -> None:
        scope, aliases = self._bound.scope, self._store.aliases
        aliases.settle(scope, f"left:{key}", left, instead_of=aliases.get(scope, f"left:{key}") or "")
        aliases.settle(scope, f"key:{key}", row, instead_of=left)

    def _match_value(self, row: str) -> str | None:
        held = ordering.cells_of(self.read(row).entries).get(self._bound.match_field or "")
        return folded(untagged(held.value)) if held else None
