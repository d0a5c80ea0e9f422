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
    """The fields that read another object, as a comment's do its ticket."""
    return {
        name for name in record.fields if not all(_is_own(one, record, event, dialect) for one in reads.get(name, ()))
    }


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
