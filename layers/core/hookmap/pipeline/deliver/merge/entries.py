"""How the ledger entries of merged records combine. Pure."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import structs

from hookmap.engine.plan import Plan
from hookmap.model.event import Event
from hookmap.model.record import NEWEST_WINS, Record, Rule
from hookmap.model.values import Value, is_blank
from hookmap.pipeline.deliver.order import ordering
from hookmap.sources.kit.members import member
from hookmap.store.rows.child_lists import ChildList
from hookmap.store.rows.ledger import Entry, RowState

MOST_HOPS = 20


def as_fallback(entry: Entry, merged_at: int) -> Entry:
    """The values of any record but the primary only fill gaps."""
    newest_wins = tuple(one for one in entry.cells if one in entry.merged_cells or entry.rules.get(one) in NEWEST_WINS)
    rules = dict.fromkeys(entry.cells, Rule.FALLBACK)
    links = {field: linked for field, linked in entry.links.items() if field in newest_wins}
    return structs.replace(entry, rules=rules, merged_cells=newest_wins, merged_at=merged_at, links=links, choices={})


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


def absorbing_keys(survivor: ChildList, formers: Mapping[str, ChildList], time: int, settings: str) -> ChildList:
    """Under a key that is no id: the keys of an object, with those of the objects that are merged into it."""
    new = {former: listed for former, listed in formers.items() if former not in survivor.merged_ids}
    known = [listed for listed in new.values() if listed.settings == settings]
    events = (entry for listed in known for entry in ordering.since_deletion(listed.events) if not entry.deletes)
    return structs.replace(
        survivor,
        events=tuple(ordering.in_order([*events, *survivor.events])),
        members=tuple(dict.fromkeys(key for listed in (survivor, *known) for key in listed.members)),
        merged_ids=(
            *survivor.merged_ids,
            *(one for former, listed in new.items() for one in (*listed.merged_ids, former)),
        )[-MOST_HOPS:],
        merged_at=max(survivor.merged_at, time),
        settings=survivor.settings or settings,
    )


def _values_of(state: RowState) -> Sequence[Entry]:
    if state.merged_into is None:
        return state.entries
    entries = [entry for entry in state.entries if not entry.deletes]
    return list(map(_disowned, gap_fillers(state, state.merged_at) if state.secondary else entries))


def _disowned(entry: Entry) -> Entry:
    """Or its object would still hold the row when the survivor is deleted."""
    return structs.replace(entry, parent=None, is_own_parent=False) if entry.is_own_parent else entry


def gap_fillers(state: RowState, merged_at: int) -> list[Entry]:
    """The values of a row that is merged into another."""
    entries = [entry for entry in state.entries if not entry.deletes]
    winners = ordering.cells_of(entries)

    def own_cells(entry: Entry) -> dict[str, Any]:
        won = ((field, cell.value) for field, cell in winners.items() if cell.token == entry.token)
        return {field: value for field, value in won if not is_blank(value) or ordering.has_value(entry, field)}

    return [as_fallback(ordering.with_cells(entry, own_cells(entry)), merged_at) for entry in entries]


def made_from_empty(record: Record, cells: Mapping[str, Value], event: Event, plan: Plan) -> dict[str, bool]:
    """As `Entry` has it, but by field name."""
    reads, empty = plan.reads_for(event.type), {}
    for name, cell in cells.items() if plan.can_merge else ():
        inputs = [member(event.body, *names) for names in reads.get(name, ()) if names[0] in plan.dialect.partial]
        is_empty = all(map(is_blank, inputs)) if inputs else name in record.defaults or is_blank(cell)
        if is_empty != is_blank(cell):
            empty[name] = is_empty
    return empty
