"""Finds where nothing but the order of arrival has decided what a row holds, so that a run can say so. Pure."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import structs

from hookmap.model.problem import Problem
from hookmap.model.schema import Schema
from hookmap.model.wording import first_few
from hookmap.pipeline.deliver.order import false_times, ordering
from hookmap.store.rows.ledger import FORGOTTEN, Entry

BY_ARRIVAL = "ordered_by_arrival"
EXISTENCE = "whether there is a row"


def by_arrival(rival_id: str, subject: str, event: str = "This event") -> Problem:
    return Problem(
        "ordered_by_arrival",
        f"{event} and {rival_id} have the same time and disagree on {subject}. "
        "Nothing else tells their order, so the one that arrived last counts.",
        "compare the row with the source; the record's next event puts it right",
        "warning",
    )


def confirming(entries: Sequence[Entry], new: Entry, token: str | None) -> tuple[Entry, ...]:
    """Of the events that tie with `new`, only the one with this token counts as confirmed."""
    return tuple(
        structs.replace(entry, confirmed=entry.token == token) if ordering.at_one_moment(entry, new) else entry
        for entry in entries
    )


def settled_by_source(
    known: Sequence[Entry], new: Entry, said: Callable[[Entry], object], now: Callable[[], object]
) -> tuple[Entry, ...]:
    """`known` and then `new`. Where they tie and disagree on what they `said`, the source has the last word.

    Only the new event and the last of those it ties with can win, as the others have been dealt with as older.
    """
    tied = [one for one in known if ordering.at_one_moment(one, new)]
    if not tied or any(one.token == new.token for one in tied):
        return (*known, new)
    reopened = confirming([*known, new], new, None)
    if all(said(rival) == said(new) for rival in ordering.rivals(reopened, reopened[-1])):
        return (*known, new)
    truth = now()
    return confirming(reopened, new, next((one.token for one in (new, tied[-1]) if said(one) == truth), None))


def warning_for(ordered: Sequence[Entry], entry: Entry, schema: Schema) -> Problem | None:
    own = next(one for one in ordered if one.token == entry.token)
    if rival_id := _rival_for_existence(ordered, own):
        return by_arrival(rival_id, EXISTENCE)
    living = ordering.since_deletion(ordered)
    # Where the first value wins, a late deletion can make two tied events the first.
    later = [one for one in living[1:] if one.rules] if own.deletes and living[0] is own else []
    for one in (own, *later) if own in living else ():
        for rival in filter(_has_a_say, ordering.rivals(living, one)):
            fields = _order_dependent_fields(living, one, rival) or _hidden_by_other_objects(living, one, rival)
            ids = [field for field in fields if one is own or field in one.rules]
            if names := schema.names_of(ids):
                event = "This event" if one is own else f"The later events {one.event_id}"
                return by_arrival(rival.event_id, first_few(names, 10), event)
    return None


def _has_a_say(entry: Entry) -> bool:
    """Not so where the ledger keeps it only as the row's first event."""
    return bool(entry.cells or entry.deletes or entry.succession or entry.stage or entry.parent)


def time_warning_for(ordered: Sequence[Entry], entry: Entry) -> Problem | None:
    own = next(one for one in ordered if one.token == entry.token)
    if (pair := false_times.in_doubt(ordered, own)) is None:
        return None
    return Problem(
        "event_time_in_future",
        f"{pair[0].event_id} is dated after its own arrival. If that time is false, {pair[1].event_id} may be the "
        "newer, but nothing shows that yet, so it counts as the older.",
        "correct the sender's clock, and compare the row with the source; the record's next event puts it right",
        "warning",
    )


def with_removed_rivals(ordered: Sequence[Entry]) -> list[Entry]:
    """The ledger forgets what came before a deletion, and a retry of that deletion still has to warn."""
    return [
        structs.replace(entry, removed_rival=_rival_for_existence(ordered, entry)) if entry.deletes else entry
        for entry in ordered
    ]


def _rival_for_existence(ordered: Sequence[Entry], entry: Entry) -> str:
    for rival in ordering.rivals(ordered, entry):
        if any(_has_row(other) != _has_row(ordered) for other in swapped(ordered, entry, rival)):
            return rival.event_id
    return "" if _has_row(ordered) else entry.removed_rival


def _order_dependent_fields(living: Sequence[Entry], one: Entry, other: Entry) -> list[str]:
    """The fields that would have another value, had these two come the other way round."""
    held = _values(living)
    fields = (
        field
        for values in map(_values, swapped(living, one, other))
        for field in held | values
        if held.get(field) != values.get(field) and FORGOTTEN not in (held.get(field), values.get(field))
    )
    return list(dict.fromkeys(fields))


def _hidden_by_other_objects(living: Sequence[Entry], one: Entry, other: Entry) -> list[str]:
    """In a shared row, those that come to depend on it if the objects with newer events are deleted."""
    newer = (entry for entry in living if entry.is_own_parent and entry.time > one.time)
    hiding = {entry.token for entry in newer if entry.parent not in (one.parent, other.parent)}
    rest = [entry for entry in living if entry.token not in hiding]
    return _order_dependent_fields(rest, one, other) if hiding else []


def swapped(ordered: Sequence[Entry], one: Entry, other: Entry) -> list[list[Entry]]:
    """Had the first come just after the second, and had the second come just before the first."""
    first, last = sorted((ordered.index(one), ordered.index(other)))
    head, between, tail = ordered[:first], ordered[first + 1 : last], ordered[last + 1 :]
    pair = ordered[last], ordered[first]
    return [[*head, *between, *pair, *tail], [*head, *pair, *between, *tail]]


def _has_row(ordered: Sequence[Entry]) -> bool:
    return any(entry.creates for entry in ordering.since_deletion(ordered))


def _values(ordered: Sequence[Entry]) -> dict[str, Any]:
    return {field: cell.value for field, cell in ordering.cells_of(ordering.since_deletion(ordered)).items()}
