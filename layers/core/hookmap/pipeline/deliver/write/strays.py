"""The fields where an unanswered try of an event may have left a value that no longer counts. Pure."""

from collections.abc import Mapping, Sequence

from hookmap.model.record import Rule
from hookmap.model.values import Value
from hookmap.pipeline.deliver.order import shared_rows
from hookmap.pipeline.deliver.order.ordering import (
    Cell,
    at_one_moment,
    cells_of,
    in_order,
    since_deletion,
    tokens_before,
    with_event,
)
from hookmap.pipeline.deliver.write.unconfirmed_writes import earlier_tries, fingerprint, known_to
from hookmap.store.rows.ledger import Entry, unfolded
from hookmap.store.rows.unconfirmed import Unconfirmed
from hookmap.store.serialize import untagged


def unreplaced(entry: Entry, ordered: Sequence[Entry], cells: Mapping[str, Cell]) -> list[str]:
    """Its value has lost since, and nothing wrote over it. `cells` are what the row should hold."""
    winners = {field: cells.get(field) for field in entry.cells}
    if entry.creates:  # If it was the first event then, it has cleared what a later one set on creation.
        winners |= {field: cell for field, cell in cells.items() if cell.rule is Rule.ON_CREATE}
    if entry.deletes:  # It has made a later event the first, which another may have come before since.
        once = (field for one in ordered for field, rule in one.rules.items() if rule is Rule.ON_CREATE)
        winners |= {field: cells.get(field) for field in once}
    gone = shared_rows.of_deleted_objects(ordered)
    others = ((field, cell) for field, cell in winners.items() if not cell or cell.token != entry.token)
    return [field for field, cell in others if not cell or cell.rule or (entry.token, field) in gone]


def may_have_had_another_order(entry: Entry, ordered: Sequence[Entry]) -> bool:
    """Whether the order of its moment may have been another at that try, before a third event came."""
    return sum(at_one_moment(one, entry) and bool(one.succession) for one in ordered if one.token != entry.token) > 1


def reordered(entry: Entry, ordered: Sequence[Entry], cells: Mapping[str, Cell]) -> list[str]:
    """That try may have gone by another order of the events of its moment."""
    tied = [one for one in ordered if at_one_moment(one, entry)] if may_have_had_another_order(entry, ordered) else []
    tokens, fields = {one.token for one in tied}, dict.fromkeys(field for one in tied for field in one.cells)
    return [field for field in fields if field not in cells or cells[field].token in tokens or cells[field].rule]


def sent_in_another_order(
    entry: Entry,
    known: Sequence[Entry],
    unconfirmed: Unconfirmed,
    before: Mapping[str, Cell],
    after: Mapping[str, Cell],
) -> list[str]:
    """As `reordered`, for a request, which acts again. So only those that it sent wrong, and none has put right."""
    fields: list[str] = []
    for write in earlier_tries(entry, unconfirmed):
        then = known_to(write, known)
        if len(then) == len(unfolded(known)):
            continue
        was = cells_of(since_deletion(in_order(then)))
        sent = cells_of(since_deletion(with_event(then, entry, corrects=False)))
        differing = (field for field in {**sent, **after} if _value(sent.get(field)) != _value(after.get(field)))
        # Where another event has changed the cell since, its own request has put it right.
        fields += [one for one in differing if after.get(one) == was.get(one) or after.get(one) != before.get(one)]
    return fields


def _value(cell: Cell | None) -> object:
    return cell and cell.value


def undone(entry: Entry, unconfirmed: Unconfirmed, cells: Mapping[str, Cell]) -> list[str]:
    """Its value counts, and that try had another or took it back."""
    own = ((field, cell.value) for field, cell in cells.items() if cell.token == entry.token)
    marks = ((field, fingerprint(field, untagged(value))) for field, value in own)
    tries = earlier_tries(entry, unconfirmed)
    return [field for field, mark in marks if any(mark not in write.fingerprints for write in tries)]


def outranked(entry: Entry, living: Sequence[Entry], cells: Mapping[str, Cell]) -> list[str]:
    """An older value counts. Only the row can show whether this one was written before it was withdrawn."""
    older = tokens_before(living, entry)
    own = (field for field in entry.cells if field not in entry.rules)
    return [field for field in own if field in cells and cells[field].token in older]


def found_in(row: Mapping[str, Value] | None, entry: Entry, fields: Sequence[str]) -> list[str]:
    """Those that hold the entry's value. `row` is None where it has not been read."""
    if row is None:
        return []
    return [one for one in fields if fingerprint(one, row.get(one)) == fingerprint(one, untagged(entry.cells[one]))]
