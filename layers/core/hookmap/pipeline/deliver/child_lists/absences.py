"""When a list last lacked the keys that it now has held back, where no timelines tell. Pure.

Their rows went then. The newest list does not show that, and would let an older one make them.
"""

from collections.abc import Collection

from msgspec import structs

from hookmap.pipeline.deliver.child_lists.sightings import mark_of
from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.child_lists import ChildList
from hookmap.store.rows.ledger import Entry


def with_event(before: ChildList, listed: ChildList, event: Entry, held_back: Collection[str]) -> ChildList:
    """The `event` is in `listed` already, and `held_back` are some of its keys."""
    if not (held_back or before.held_back) or ordering.is_shut_out(listed.events, event):
        return listed
    known, newest, own = before.held_back, listed.events[-1], set(map(mark_of, event.cells))
    if newest.token == event.token:
        living, members = ordering.since_deletion(before.events), set(before.members)
        lacked_at = max((one.time for one in living if one.deletes and one.time < event.time), default=0)
        new = {
            mark_of(key): 0 if key in members or before.settings != listed.settings else lacked_at for key in held_back
        }
        known = new | {mark: at for mark, at in known.items() if mark in new or not (event.deletes or mark in own)}
    elif event.deletes and event.creates and ordering.TIMELESS <= event.time < newest.time:
        known = {mark: time if mark in own else max(time, event.time) for mark, time in known.items()}
    return structs.replace(listed, held_back=known)
