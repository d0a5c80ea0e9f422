"""What the ledger goes on calling a table, its columns and its key, after they are renamed or the key has moved."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec import Struct, structs

from hookmap.store.rows.ledger import Entry, RowState, each_revised

_Held = TypeVar("_Held")


class LedgerNames(Struct, frozen=True, omit_defaults=True):
    table: str | None = None
    """In place of the schema's id."""
    columns: dict[str, str] = {}
    """By field id, where the two differ."""
    key: str | None = None
    """In place of the key field's id."""

    def column(self, field_id: str) -> str:
        return self.columns.get(field_id, field_id)

    def to_store(self, state: RowState) -> RowState:
        return _renamed(state, self.columns)

    def from_store(self, state: RowState) -> RowState:
        return _renamed(state, {stored: field_id for field_id, stored in self.columns.items()})


def _renamed(state: RowState, names: Mapping[str, str]) -> RowState:
    if not names:
        return state
    taken = set(names.values()) - names.keys()

    def rename(field: str) -> str | None:
        """None for a dropped column whose name another has now."""
        return None if field in taken else names.get(field, field)

    return structs.replace(state, entries=each_revised(state.entries, lambda entry: _renamed_entry(entry, rename)))


def _renamed_entry(entry: Entry, rename: Callable[[str], str | None]) -> Entry:
    def by_field(held: Mapping[str, _Held]) -> dict[str, _Held]:
        return {name: value for field, value in held.items() if (name := rename(field))}

    return structs.replace(
        entry,
        cells=by_field(entry.cells),
        rules=by_field(entry.rules),
        read_for=by_field(entry.read_for),
        links=by_field(entry.links),
        made_from_empty=by_field(entry.made_from_empty),
        choices=by_field(entry.choices),
        missed=by_field(entry.missed),
        of_one_object=tuple(filter(None, map(rename, entry.of_one_object))),
        of_its_list=tuple(filter(None, map(rename, entry.of_its_list))),
        merged_cells=tuple(filter(None, map(rename, entry.merged_cells))),
        unread=tuple(filter(None, map(rename, entry.unread))),
    )
