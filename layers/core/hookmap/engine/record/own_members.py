"""Tells what a record says of its own object from what it says of one that other kinds of event hold too."""

from collections.abc import Iterator, Mapping, Sequence

from hookmap.engine.record.carried_members import WRAPPERS, Route
from hookmap.engine.record.inputs import ID_NAMES
from hookmap.model.event import Dialect, Event
from hookmap.model.names import split_words
from hookmap.model.record import Record
from hookmap.model.values import Value, is_blank


def own_id(record: Record, event: Event) -> str:
    """It may lie in a wrapper such as `data`. One there that is the key may be of what several objects belong to."""
    found = (one for depth, one in _ids(record.data, 0) if one != event.id and not (depth and one == record.key))
    return next(found, "")


def _ids(data: Value, depth: int) -> Iterator[tuple[int, str]]:
    if type(data) is dict:
        if type(data.get("id")) in (str, int):
            yield depth, str(data["id"])
        for name in sorted(WRAPPERS & data.keys()):
            yield from _ids(data[name], depth + 1)


def empty_members(record: Record) -> Iterator[str]:
    """The fields whose member is empty in the event. A null that the mapping has put there is not one."""
    for name, value in record.fields.items():
        path, raw = record.inputs.get(name, (None, value))
        is_empty = raw is None or (is_blank(raw) and (is_blank(value) or name in record.defaults))
        if path and is_empty and not tells_of_a_fault(path):
            yield name


def tells_of_a_fault(path: str) -> bool:
    """A payment's empty error says that its failed charge is past."""
    return not {"error", "failure"}.isdisjoint(word.lower() for word in split_words(path))


def borrowed(record: Record, event: Event, reads: Mapping[str, Sequence[Route]], dialect: Dialect) -> set[str]:
    """The fields that may read another object, as a comment's do its ticket."""
    if dialect.key_optional and not record.location and _may_name_the_delivery(record, event):
        return set(record.fields)

    def is_borrowed(name: str, route: Route) -> bool:
        # A checkout's empty `customer_email` does not say that the customer has none.
        has_value = not (is_blank(record.fields[name]) or name in record.defaults)
        return not _is_own(route, record, event, dialect) or (has_value and _is_named_after_another(route, record))

    return {name for name in record.fields if any(is_borrowed(name, route) for route in reads.get(name, ()))}


def _may_name_the_delivery(record: Record, event: Event) -> bool:
    return any(not depth and one not in (event.id, record.key) for depth, one in _ids(record.data, 0))


def _is_named_after_another(route: Route, record: Record) -> bool:
    """As an invoice's `customer_phone` is, or `ticket_status` beside a `ticket_id` that is the key."""
    name, data = next(iter(route[len(record.location) :]), ""), record.data
    if type(data) is not dict or name not in data or len(words := split_words(name)) < 2:
        return False
    keyed = (
        split_words(one)[:1] for one, value in data.items() if type(value) in (str, int) and str(value) == record.key
    )
    return words[0] == "customer" or words[:1] in keyed


def _is_own(route: Route, record: Record, event: Event, dialect: Dialect) -> bool:
    if route[: len(record.location)] != record.location:
        return False
    if dialect.is_sent_whole and not dialect.whole_records:  # Stripe names other objects by their id alone.
        return True
    holder = record.data
    for name in route[len(record.location) : -1]:
        if type(holder := holder.get(name) if type(holder) is dict else None) is not dict:
            break
        is_another = any(str(holder[one]) != own_id(record, event) for one in ID_NAMES if one in holder)
        if is_another or (name not in WRAPPERS and str(record.key) in map(str, holder.values())):
            return False
    return True
