"""The data that lookups read goes with its object from one key to the next. Pure.

An entry's `subject` says which object it is of.
"""

from collections.abc import Collection

from msgspec import structs

from hookmap.pipeline.deliver.order.ordering import in_order, is_shut_out
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy

MOST_LEFT = 20


def subjects_of(copy: SourceCopy) -> set[str]:
    """All that are known to have had its key."""
    return {*copy.left, *(one.subject for one in copy.events)} - {""}


def left_by(copy: SourceCopy, entry: Entry, time: int) -> SourceCopy:
    """Its events stay until another object has the key, as a try that breaks off has to find them again."""
    if is_shut_out(copy.events, entry):
        return copy
    left = [*copy.left.items(), (entry.subject, min(time, copy.left.get(entry.subject, time)))]
    return structs.replace(copy, left=dict(left[-MOST_LEFT:]))


def has_left_since(copy: SourceCopy, entry: Entry) -> bool:
    return entry.subject in copy.left and entry.time <= copy.left[entry.subject]


def inheriting(copy: SourceCopy, former: SourceCopy, entry: Entry) -> SourceCopy:
    """An event that names no object is this one's if it came before the change."""
    if (left := former.left.get(entry.subject)) is None or is_shut_out(copy.events, entry):
        return copy
    known = {one.token for one in copy.events}
    own = (one for one in former.events if one.subject in ("", entry.subject) and one.time <= left)
    new = [one for one in own if not one.deletes and one.token not in known]
    paths = copy.paths_by_token | {one.token: former.paths_of(one) for one in new}
    return structs.replace(copy, events=tuple(in_order([*new, *copy.events])), paths_by_token=paths)


def held_by(copy: SourceCopy, entry: Entry) -> SourceCopy:
    """The members of those who have left are not this object's."""
    if is_shut_out(copy.events, entry):
        return copy
    left = {other: time for other, time in copy.left.items() if other != entry.subject}
    copy = structs.replace(copy, left=left)
    return structs.replace(copy, events=tuple(one for one in copy.events if not has_left_since(copy, one)))


def still_there(copy: SourceCopy) -> list[str]:
    """The subjects that have not left, where some have."""
    return [one.subject for one in copy.events if copy.left and one.subject and not has_left_since(copy, one)]


def ending_the_merged(copy: SourceCopy, entry: Entry, merged_ids: Collection[str]) -> Entry:
    """The objects that were merged into a deleted one would otherwise outlive it, as if they shared its key."""
    if not entry.deletes:
        return entry
    others = {one.parent for one in copy.events if one.time <= entry.time and one.parent not in (None, entry.parent)}
    ends_them = others and others.issubset(merged_ids)
    return structs.replace(entry, parent=None, is_own_parent=False) if ends_them else entry
