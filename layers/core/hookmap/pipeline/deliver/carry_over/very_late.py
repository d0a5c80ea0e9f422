"""The members around an event that is older than those which are stored whole.

Only a mapping with filters needs them. Under any other, the newest event makes the row.
"""

from collections.abc import Iterable, Sequence

from hookmap.engine.record.carried_members import CarriedMembers, Route
from hookmap.pipeline.deliver.carry_over.history import RecordHistory
from hookmap.pipeline.deliver.carry_over.states import RECENT_EVENTS
from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.ledger import Entry
from hookmap.store.store import Store

_MOST_AWAITED = 50


def is_very_late(events: Sequence[Entry], own: Entry) -> bool:
    """A backfill with no time has no place among the others."""
    older = (one.token for one in events[:-RECENT_EVENTS])
    return own.token in older and own.time >= ordering.TIMELESS and not own.deletes


def not_in_history(store: Store, before: Sequence[Entry], kept: Sequence[Entry]) -> set[str]:
    """The tokens of those that would be dropped before their runs are stored, as when another worker has them."""
    history_from, tokens = (store.clock.now() - store.history_seconds) * 10**6, {one.token for one in kept}
    dropped = (one for one in before if one.token not in tokens and one.time >= ordering.TIMELESS and not one.deletes)
    latest = sorted((one for one in dropped if one.arrived[0] > history_from), key=lambda one: one.arrived)
    asked = {one.token for one in latest[-_MOST_AWAITED:]}
    return asked - store.runs.get_many(asked).keys()


def with_dropped(
    events: Sequence[Entry], own: Entry, members: CarriedMembers, history: RecordHistory, *, is_replay: bool
) -> tuple[list[Entry], set[Route]]:
    """With the events that gave its members before it, and that it gives them to. And the members not found."""
    needed = {route for route in members.routes if any(members.tells_of(one.cells, route) for one in events)}
    told = {route for route in needed if members.tells_of(own.cells, route)}

    def as_far_as(entries: Iterable[Entry], routes: set[Route]) -> tuple[list[Entry], set[Route]]:
        found: list[Entry] = []
        for entry in (one for one in entries if one.subject in ("", own.subject)) if routes else ():
            found.append(entry)
            routes = {route for route in routes if not (entry.deletes or members.tells_of(entry.cells, route))}
            if not routes:
                break
        return found, routes

    earlier, lacking = as_far_as(
        history.until(own.time), needed - (told - set(members.tested)) if is_replay else needed
    )
    # Unless it changes what the filters read, a recent event that has passed them still makes the row.
    is_outdone = told.isdisjoint(members.tested) and history.has_passed_since(events[-RECENT_EVENTS].time)
    after = () if is_replay or is_outdone else history.after(own.time)
    later = list(after) if _makes_others_small(events, own) else as_far_as(after, told)[0]
    whole = ordering.in_order({one.token: one for one in (*earlier, *later, *events)}.values())
    # An event is dropped only for a later one that has its members.
    since = [one for one in events if one.time > own.time]
    return whole, {route for route in lacking - told if any(members.tells_of(one.cells, route) for one in since)}


def _makes_others_small(events: Sequence[Entry], own: Entry) -> bool:
    """Any later one may have been taken for whole."""
    others = [one for one in events if one.subject == own.subject and one.token != own.token and not one.deletes]
    largest = max((one.size for one in others if one.time <= own.time), default=0)
    return any(largest < 2 * one.size <= own.size for one in others if one.time > own.time)
