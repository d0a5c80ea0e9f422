"""The data that lookups read goes with its object from one key to the next. Pure.

An entry's `subject` says which object it is of.
"""

from msgspec import structs

from hookmap.pipeline.deliver.order.ordering import in_order
from hookmap.store.rows.source_copies import SourceCopy

MOST_MOVED = 20


def left_by(copy: SourceCopy, subject: str, new_key: str) -> SourceCopy:
    """Its events stay until another object has the key, as a try that breaks off has to find them again."""
    moved = [*copy.moved.items(), (subject, new_key)]
    return structs.replace(copy, moved=dict(moved[-MOST_MOVED:])) if copy.events else copy


def inheriting(copy: SourceCopy, former: SourceCopy, subject: str) -> SourceCopy:
    known = {entry.token for entry in copy.events}
    own = [one for one in former.events if one.subject in ("", subject) and one.creates and one.token not in known]
    paths = {one.token: former.paths_of(one) for one in own}
    return structs.replace(
        copy, events=tuple(in_order([*own, *copy.events])), paths_by_token=copy.paths_by_token | paths
    )


def held_by(copy: SourceCopy, subject: str) -> SourceCopy:
    """The members of those who have left are not this object's."""
    moved = {other: key for other, key in copy.moved.items() if other != subject}
    return structs.replace(copy, events=tuple(one for one in copy.events if one.subject not in moved), moved=moved)


def new_key_of(copy: SourceCopy) -> str | None:
    """Of the object that had the key last, if none has it now."""
    subjects = [entry.subject for entry in copy.events if entry.creates and entry.subject]
    return copy.moved[subjects[-1]] if subjects and copy.moved.keys() >= set(subjects) else None
