"""Which events a copy keeps. With history, they give the record as it was at any time that history covers. Pure."""

from collections.abc import Iterable, Sequence

from msgspec import structs

from hookmap.pipeline.deliver.order import pruning
from hookmap.pipeline.deliver.references.copy_views import RECENT_EVENTS
from hookmap.pipeline.deliver.references.wakes import LONGEST_TRY_SECONDS
from hookmap.store.formats import DAY
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import Dropped, SourceCopy

_MOST_DROPPED = 50


def kept_of(ordered: Sequence[Entry], history_from: int) -> tuple[Entry, ...]:
    older, recent = ordered[:-RECENT_EVENTS], ordered[-RECENT_EVENTS:]
    kept = {entry.token: entry for entry in (pruning.pruned(older) if older else ())}
    kept |= {entry.token: entry for entry in _long_standing(older, history_from)}
    return (*(kept[entry.token] for entry in older if entry.token in kept), *recent)


def _long_standing(ordered: Sequence[Entry], history_from: int) -> Iterable[Entry]:
    """Those whose values stood for over a day. They leave history before the runs that may need them."""
    last: dict[str, Entry] = {}
    for entry in ordered:
        replaced = (last[member] for member in entry.cells if member in last and entry.time > history_from)
        yield from (one for one in replaced if entry.time - one.time > DAY * 10**6)
        last |= dict.fromkeys(entry.cells, entry)


def noting_dropped(before: SourceCopy, new: Entry, after: SourceCopy, now: float, history_from: int) -> SourceCopy:
    """So that a reader can tell whether history has all that the copy lacks."""
    whole = {entry.token for entry in after.events[-RECENT_EVENTS:]}
    lately = {one.token: one for one in lately_dropped(before, now)}
    recalled = (one for one in (*before.events[-RECENT_EVENTS:], new) if not one.deletes)
    for entry in (one for one in recalled if one.arrived[0] > history_from):
        lately[entry.token] = Dropped(entry.token, entry.time, entry.arrived[0], int(now))
    dropped = tuple(one for token, one in lately.items() if token not in whole)
    return structs.replace(after, dropped=dropped[-_MOST_DROPPED:])


def lately_dropped(copy: SourceCopy, now: float) -> list[Dropped]:
    """A try that began before that has ended. If it stored no run, the next wakes the readers."""
    return [one for one in copy.dropped if one.at > now - LONGEST_TRY_SECONDS]
