"""Cells that were made only from the members of earlier events. Writing them again would undo a person's edit. Pure."""

from collections.abc import Collection, Sequence

from msgspec import structs

from hookmap.model.record import Rule
from hookmap.pipeline.deliver.order.ordering import cells_of, with_cells
from hookmap.store.rows.ledger import Entry


def without_repeated(entry: Entry, fields: Collection[str], known: Sequence[Entry], *, if_equal: bool) -> Entry:
    """Of these fields, without those that other events have given the row. An earlier try's are corrected."""
    if not fields:
        return entry
    own = {field for one in known if one.token == entry.token for field in one.cells}
    later = {one.token for one in known if one.time > entry.time}
    # What a later event wrote on creation goes, now that this one is the first.
    lasting = (
        pair for pair in cells_of(known).items() if pair[1].rule is not Rule.ON_CREATE or pair[1].token not in later
    )
    held = ((field, cell) for field, cell in lasting if field in fields and field not in own)
    repeated = {
        field
        for field, cell in held
        if cell.value == entry.cells.get(field) or not (if_equal or cell.rule is Rule.FALLBACK)
    }
    cells = {field: value for field, value in entry.cells.items() if field not in repeated}
    rules = {field: rule for field, rule in entry.rules.items() if field in cells}
    return structs.replace(with_cells(entry, cells), rules=rules)
