"""The data that lookups read goes with its object from one key to the next. Pure.

An entry's `subject` says which object it is of.
"""

from msgspec import structs

from hookmap.pipeline.deliver.order.ordering import in_order, is_shut_out
from hookmap.store.rows.ledger import Entry, NewKey
from hookmap.store.rows.source_copies import SourceCopy
from hookmap.store.serialize import digest

MOST_MOVED = 20


def subject_of(object_id: str) -> str:
    return digest(object_id, length=8)


def subjects_of(copy: SourceCopy) -> set[str]:
    """All that are known to have had its key."""
    return {*copy.moved, *(one.subject for one in copy.events)} - {""}


def left_by(copy: SourceCopy, entry: Entry, new_key: NewKey, home: str) -> SourceCopy:
    """Its events stay until another object has the key, as a try that breaks off has to find them again."""
    if is_shut_out(copy.events, entry):
        return copy
    if earlier := copy.moved.get(entry.subject):
        new_key = NewKey(earlier.key and new_key.key, min(earlier.time, new_key.time))
    moved = dict([*copy.moved.items(), (entry.subject, new_key)][-MOST_MOVED:])
    homes = {subject: name for subject, name in copy.homes.items() if subject in moved} | {entry.subject: home}
    return structs.replace(copy, moved=moved, homes=homes)


def has_left_since(copy: SourceCopy, entry: Entry) -> bool:
    return entry.subject in copy.moved and entry.time <= copy.moved[entry.subject].time


def inheriting(copy: SourceCopy, former: SourceCopy, entry: Entry) -> SourceCopy:
    """An event that names no object is this one's if it came before the change."""
    if (left := former.moved.get(entry.subject)) is None or is_shut_out(copy.events, entry):
        return copy
    known = {one.token for one in copy.events}
    own = (one for one in former.events if one.subject in ("", entry.subject) and one.time <= left.time)
    new = [one for one in own if not one.deletes and one.token not in known]
    paths = copy.paths_by_token | {one.token: former.paths_of(one) for one in new}
    return structs.replace(copy, events=tuple(in_order([*new, *copy.events])), paths_by_token=paths)


def held_by(copy: SourceCopy, entry: Entry) -> SourceCopy:
    """The members of those who have left are not this object's, and nor are their new keys."""
    if is_shut_out(copy.events, entry):
        return copy
    moved = {other: new._replace(key="") for other, new in copy.moved.items() if other != entry.subject}
    return structs.replace(copy, events=tuple(one for one in copy.events if one.subject not in moved), moved=moved)


def still_there(copy: SourceCopy) -> list[str]:
    """The subjects that have not left, where some have."""
    return [one.subject for one in copy.events if copy.moved and one.subject not in ("", *copy.moved)]


def last_to_leave(copy: SourceCopy) -> str | None:
    """The live object that had the key last, if none has it now."""
    events = [entry for entry in copy.events if not entry.deletes]
    if not events:
        subject = max(copy.moved, key=lambda one: copy.moved[one].time, default="")
    elif has_left_since(copy, last := events[-1]) and not last.test_mode:
        subject = last.subject if all(one.subject in ("", *copy.moved) for one in events) else ""
    else:
        return None
    return subject if subject and copy.moved[subject].key else None
