"""Times that other events show to be false: ahead by too little to be refused, or only a late arrival's. Pure.

A sender in the wrong time zone dates all of its events ahead alike, and they keep their order. So a time counts as
false only once a later event of the record shows that the sender's clock is right.
"""

from collections.abc import Sequence
from itertools import takewhile
from operator import attrgetter

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.store.formats import DAY
from hookmap.store.rows.ledger import NOT_RECORDED, Entry

_AHEAD = 300 * 10**6
_ON_TIME = 60 * 10**6
"""Well under `_AHEAD`, or a short delay would pass for a right clock."""
_MOST_OBJECTS = 5


def _lead(entry: Entry) -> int:
    return entry.time - entry.arrived[0]


def is_ahead(entry: Entry) -> bool:
    return entry.arrived != NOT_RECORDED and _lead(entry) > _AHEAD


def with_true_times(entries: Sequence[Entry]) -> Sequence[Entry]:
    """Those whose time has been shown false count from their arrival, and keep their order among themselves."""
    if not (ahead := list(filter(is_ahead, entries))):
        return entries
    shown_right = max((entry.arrived for entry in entries if abs(_lead(entry)) <= _ON_TIME), default=NOT_RECORDED)
    false = sorted((entry for entry in ahead if entry.arrived < shown_right), key=lambda entry: -entry.time)
    true_times: dict[int, int] = {}
    for entry in false:
        before_newer_ones = (time - 1 for time in true_times.values())
        true_times.setdefault(entry.time, min([entry.arrived[0], *before_newer_ones]))
    return [structs.replace(entry, time=true_times[entry.time]) if entry in false else entry for entry in entries]


def with_stage_times(entries: Sequence[Entry]) -> Sequence[Entry]:
    """An undated event that arrives after a later stage of its object takes that one's time, and so comes before it."""
    if not (staged := [(entry.stage, entry) for entry in entries if entry.undated and entry.stage]):
        return entries

    def timed(entry: Entry) -> Entry:
        if not (entry.undated and (own := entry.stage)):
            return entry
        later = [other for stage, other in staged if stage.subject == own.subject and stage.rank > own.rank]
        times = [other.time for other in later]
        if entry.phase == Phase.DELETED:  # It may hold an old copy, but none from before its object was made.
            times = [other.time - 1 for other in later if other.phase == Phase.CREATED]
        return structs.replace(entry, time=min([entry.time, *times]))

    moved = list(map(timed, entries))
    for was, now in zip(entries, list(moved), strict=True):
        if now.time < was.time and not now.deletes:
            moved = _with_earlier_ones_before(now, was.time, moved)
    return moved


def _with_earlier_ones_before(late: Entry, arrived: int, entries: Sequence[Entry]) -> list[Entry]:
    """It passes no event of another object that both arrived and changed before it. Those keep their order."""
    own = late.stage

    def is_earlier(one: Entry) -> bool:
        other = one.stage
        return bool(own and other and own.is_time and other.is_time and other.rank < own.rank and not one.deletes)

    others = (one for one in entries if not (own and one.stage and one.stage.subject == own.subject))
    passed = sorted((one for one in others if late.time <= one.time < arrived), key=attrgetter("time"))
    along = sorted({one.time for one in takewhile(is_earlier, passed)})
    times = {time: late.time - len(along) + place for place, time in enumerate(along)}
    return [structs.replace(one, time=times.get(one.time, one.time)) if one in passed else one for one in entries]


def in_reserve(living: Sequence[Entry]) -> set[tuple[str, str]]:
    """By token and field, the last cells of recent undated objects, as what replaced them may turn out to be older."""
    staged = [(entry.stage.subject, entry) for entry in living if entry.undated and entry.stage]
    recent = [*dict.fromkeys(subject for subject, _ in reversed(staged))][:_MOST_OBJECTS]
    last = {(subject, field): (one.token, field) for subject, one in staged if subject in recent for field in one.cells}
    return set(last.values())


def in_doubt(entries: Sequence[Entry], entry: Entry) -> tuple[Entry, Entry] | None:
    """One that is dated ahead, and one that is not and that arrived later, of which `entry` is either.

    The second is the newer if the first one's time is false, and the older if the sender's clock is always that fast.
    """

    def contradict(ahead: Entry, later: Entry) -> bool:
        is_close = ahead.arrived[0] - DAY * 10**6 < later.time < ahead.time and ahead.arrived < later.arrived
        return is_close and ahead.arrived != NOT_RECORDED and _lead(later) <= _ON_TIME < _lead(ahead)

    pairs = (pair for other in entries for pair in ((other, entry), (entry, other)))
    return next((pair for pair in pairs if contradict(*pair)), None)
