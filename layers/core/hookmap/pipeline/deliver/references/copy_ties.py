"""Has the source's API settle a tie in a copy. Lookups read the past, so no later event puts a wrong answer right."""

from collections.abc import Callable

from msgspec import structs

from hookmap.pipeline.deliver.order import ordering, ties
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy


def with_tie_settled(
    copy: SourceCopy, entry: Entry, said: Callable[[Entry], object], now: Callable[[], object], time: int
) -> tuple[SourceCopy, Entry]:
    """Before the entry is added. The API has a say only while the record has had no newer event."""
    if doubted := outdated_answer(copy, entry):
        return structs.replace(copy, events=ties.confirming(copy.events, doubted, None)), entry
    if entry.deletes or any(ordering.moment_of(one) > ordering.moment_of(entry) for one in copy.events):
        return copy, entry
    *events, entry = ties.settled_by_source(copy.events, entry, said, now)
    is_new = tuple(events) != copy.events or entry.confirmed
    return structs.replace(copy, events=tuple(events), confirmed_at=time if is_new else copy.confirmed_at), entry


def outdated_answer(copy: SourceCopy, entry: Entry) -> Entry | None:
    """The event that the API agreed with, where this one had happened by then and so may be what it showed."""
    last = [one for one in copy.events if one.time < entry.time][-1:]
    return next(
        (one for one in last if one.confirmed and entry.time <= copy.confirmed_at and not copy.has(entry)), None
    )
