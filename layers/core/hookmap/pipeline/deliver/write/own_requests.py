"""For an app that gets a request for each event: whom that speaks for, and which token it carries. Pure."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from hookmap.pipeline.deliver.order.ordering import Cell
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest


def cells_of_first_request(
    cells: Mapping[str, Cell | None], living: Sequence[Entry], *, is_post: bool
) -> dict[str, Cell]:
    """It also speaks for the events that could make no record, and so have sent nothing.

    A post does so only for those that would have had their own, had they come in order.
    """
    held_back = {one.token for one in takewhile(lambda one: not one.creates, living)} if is_post else set()
    return {field: cell for field, cell in cells.items() if cell and cell.token not in held_back}


def request_token(entry: Entry, on_behalf: Iterable[Cell], *, delete: bool, anew: str | None, corrects: bool) -> str:
    """A receiver ignores a token that it knows. `anew` sets this try apart, where it has to take effect again."""
    # In a tie, one try of an event may write the row and the next delete it.
    token = entry.token + ("" if delete == entry.deletes else digest(delete, length=8))
    if anew is not None:
        return token + digest(anew, length=8)
    others = {cell.token for cell in on_behalf} - {entry.token}
    token += digest(sorted(others), length=8) if others else ""
    return token + digest(entry.cells, length=8) if corrects else token
