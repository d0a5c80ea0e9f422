"""How the ledger entries of merged records combine. Pure."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from hookmap.model.record import Rule
from hookmap.model.values import is_blank
from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.ledger import Entry, RowState

MOST_HOPS = 20


def as_fallback(entry: Entry, merged_at: int) -> Entry:
    """The values of any record but the primary only fill gaps."""
    newest_wins = tuple(field for field in entry.cells if field in entry.merged_cells or field not in entry.rules)
    rules = dict.fromkeys(entry.cells, Rule.FALLBACK)
    links = {field: linked for field, linked in entry.links.items() if field in newest_wins}
    return structs.replace(entry, rules=rules, merged_cells=newest_wins, merged_at=merged_at, links=links)


def absorbing(survivor: RowState, formers: Mapping[str, RowState]) -> tuple[RowState, list[Entry]]:
    """The ledger of the surviving row, and the entries that have to be added to it."""
    new = {key: state for key, state in formers.items() if key not in survivor.absorbed}
    if not new:
        return survivor, []
    heir = next((state for state in (survivor, *new.values()) if state.record_id), survivor)
    absorbed = {key: bool(state.record_id) and state.record_id == heir.record_id for key, state in new.items()}
    added = [entry for state in (survivor, *new.values()) if state is not heir for entry in _values_of(state)]
    entries = heir.entries if heir is survivor else tuple(_values_of(heir))
    state = RowState(heir.record_id, heir.url, heir.made, entries, absorbed=survivor.absorbed | absorbed)
    return state, added


def _values_of(state: RowState) -> Sequence[Entry]:
    if state.merged_into is None:
        return state.entries
    entries = [entry for entry in state.entries if not entry.deletes]
    if not state.secondary:
        return entries
    winners = [(field, cell) for field, cell in ordering.cells_of(entries).items() if not is_blank(cell.value)]
    own = ({field: cell.value for field, cell in winners if cell.token == entry.token} for entry in entries)
    kept = (ordering.with_cells(entry, cells) for entry, cells in zip(entries, own, strict=True))
    return [as_fallback(entry, state.merged_at) for entry in kept]
