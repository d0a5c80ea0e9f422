"""A record that is in several lists at once, as a member of two teams is. Pure.

Its own values are the newest that any list gave. What it has from a parent counts only while it is in that one's list.
"""

from collections.abc import Sequence

from hookmap.model.record import FIRST_WINS
from hookmap.store.rows.ledger import Entry

MOST_LISTS = 20
"""Whose values the ledger keeps."""


def of_lists_left(living: Sequence[Entry]) -> set[tuple[str, str]]:
    """The cells, by token and field, for which a list that still has the record has a value too."""
    last = _last_by_list(living)
    if not any(entry.deletes for entry in last.values()):
        return set()
    cells = [(one, field) for one in living if one.parent in last for field in one.of_its_list if field in one.cells]
    held = {field for one, field in cells if not last[one.parent].deletes}
    left = ((one, field) for one, field in cells if field in held and last[one.parent].deletes)
    return {(one.token, field) for one, field in left if one.rules.get(field) not in FIRST_WINS}


def in_reserve(living: Sequence[Entry]) -> set[tuple[str, str]]:
    lists = [parent for parent, entry in _last_by_list(living).items() if not entry.deletes][:MOST_LISTS]
    cells = ((one, field) for one in living if one.parent in lists for field in one.of_its_list if field in one.cells)
    return set({(one.parent, field): (one.token, field) for one, field in cells}.values())


def _last_by_list(living: Sequence[Entry]) -> dict[str | None, Entry]:
    """The newest first."""
    last: dict[str | None, Entry] = {}
    for entry in (one for one in reversed(living) if one.parent and not one.is_own_parent):
        last.setdefault(entry.parent, entry)
    return last
