"""Which events a copy keeps. With history, they give the record as it was at any time that history covers. Pure."""

from collections.abc import Sequence

from msgspec import structs

from hookmap.pipeline.deliver.order import pruning
from hookmap.pipeline.deliver.order.shared_rows import deleted_since
from hookmap.pipeline.deliver.references.copy_views import RECENT_EVENTS
from hookmap.pipeline.deliver.references.wakes import LONGEST_TRY_SECONDS
from hookmap.store.formats import DAY
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import Dropped, SourceCopy

_MOST_DROPPED = 50


def pruned(copy: SourceCopy, history_from: int) -> SourceCopy:
    """A value that stood for over a day leaves history before the runs that may need it, and so stays that long."""
    older, recent = copy.events[:-RECENT_EVENTS], copy.events[-RECENT_EVENTS:]
    replaced = _long_standing(older, copy.replaced)
    kept = {entry.token: entry for entry in (pruning.pruned(older) if older else ())}
    kept |= {one.token: one for one in older if any(at > history_from for at in replaced.get(one.token, {}).values())}
    events = (*(kept[entry.token] for entry in older if entry.token in kept), *recent)
    return structs.replace(copy, events=events, replaced={token: at for token, at in replaced.items() if token in kept})


def _long_standing(ordered: Sequence[Entry], known: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    """What is `known` stays, as the event that replaced the value may have been dropped since."""
    last, replaced = dict[str, Entry](), dict(known)
    for entry in ordered:
        for member in entry.cells:
            if (before := last.get(member)) and entry.time - before.time > DAY * 10**6:
                replaced[before.token] = {member: entry.time} | replaced.get(before.token, {})
            last[member] = entry
    return replaced


def noting_dropped(before: SourceCopy, new: Entry, after: SourceCopy, now: float, history_from: int) -> SourceCopy:
    """So that a reader can tell whether history has all that the copy lacks."""
    whole = {entry.token for entry in after.events[-RECENT_EVENTS:]} - {
        one.token for one in deleted_since(after.events)
    }
    lately = {one.token: one for one in lately_dropped(before, now)}
    recalled = (one for one in (*before.events[-RECENT_EVENTS:], new) if not one.deletes)
    for entry in (one for one in recalled if one.arrived[0] > history_from):
        lately[entry.token] = Dropped(entry.token, entry.time, entry.arrived[0], int(now))
    dropped = tuple(one for token, one in lately.items() if token not in whole)
    return structs.replace(after, dropped=dropped[-_MOST_DROPPED:])


def lately_dropped(copy: SourceCopy, now: float) -> list[Dropped]:
    """A try that began before that has ended. If it stored no run, the next wakes the readers."""
    return [one for one in copy.dropped if one.at > now - LONGEST_TRY_SECONDS]
