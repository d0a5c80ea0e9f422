"""A parent's deletion among the events of its list, where the parent may have been restored since. Pure."""

from collections.abc import Sequence

from msgspec import structs

from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.child_lists import ChildList
from hookmap.store.rows.ledger import Entry


def is_parents_deletion(entry: Entry) -> bool:
    return entry.deletes and not entry.creates


def deletion_since(events: Sequence[Entry], event: Entry) -> Entry | None:
    """The parent's last, if that is no older than the event."""
    since = (one for one in reversed(events) if ordering.moment_of(one) >= ordering.moment_of(event))
    return next((one for one in since if is_parents_deletion(one)), None)


def with_keys_taken_back_after(deletion: Entry, events: Sequence[Entry]) -> tuple[Entry, ...]:
    """Such a key has no event and counts as the oldest, but the restored object's row may still have it."""
    is_restored = any(one.time > deletion.time and one.event_id for one in events)
    return tuple(
        structs.replace(one, time=max(one.time, deletion.time + 1))
        if is_restored and not (one.event_id or one.deletes)
        else one
        for one in events
    )


def other_keys_to_tell(listed: ChildList, deletion: Entry, event: Entry) -> list[str]:
    """The keys beside those that have left that have to hear of the parent's deletion, from it or an earlier event."""
    since = ordering.cells_of(ordering.since_deletion(listed.events))
    if event.token == deletion.token:
        return [*since, *listed.unwritten_keys]
    return [key for key in since if key in event.cells]
