"""Which of two events is newer, and what a row should hold, given its events in any order of arrival. Pure.

This is the only definition of "newer": rows, child lists, the data of lookups and backfills all go by `in_order`.

The ledger keeps those parts of past events that can still matter. Playing them in order of source time gives the
row; playing them again with a new event among them gives what has to change.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, takewhile
from typing import Any

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.model.record import FIRST_WINS, Rule
from hookmap.model.values import is_blank
from hookmap.pipeline.deliver.order import alternatives, several_lists, shared_rows, shortfalls
from hookmap.pipeline.deliver.order.contest import Contests
from hookmap.pipeline.deliver.order.false_times import is_ahead, with_stage_times, with_true_times
from hookmap.store.rows.ledger import ANY_KIND, FIRST_LOAD, NOT_RECORDED, Entry, unfolded

TIMELESS = 10**11
"""Times below this, a day after 1970, mark backfilled records that say nothing of when they changed."""
MOST_PARENTS = 20


@dataclass(frozen=True, slots=True)
class Cell:
    token: str
    value: Any
    rule: Rule | None


def moment_of(entry: Entry) -> tuple[int, int]:
    return entry.time, entry.phase


def at_one_moment(one: Entry, other: Entry) -> bool:
    return moment_of(one) == moment_of(other)


def _leads_to(first: Entry, second: Entry) -> bool:
    if not first.succession or not second.succession:
        return False
    earlier, later = first.succession, second.succession
    shared = earlier.changes.keys() & later.changes.keys()
    return earlier.after == later.before or (
        bool(shared) and all(earlier.changes[path][1] == later.changes[path][0] for path in shared)
    )


def _says_it_followed(first: Entry, second: Entry) -> bool:
    return _leads_to(first, second) and not _leads_to(second, first)


def _precedes(first: Entry, second: Entry) -> bool:
    if (leads := _leads_to(first, second)) != _leads_to(second, first):
        return leads
    if (is_earlier := is_earlier_stage(first, second)) or is_earlier_stage(second, first):
        return is_earlier
    return second.confirmed and not first.confirmed


def is_earlier_stage(first: Entry, second: Entry) -> bool:
    one, other = first.stage, second.stage
    return one is not None and other is not None and one.subject == other.subject and one.rank < other.rank


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """By time; created, updated, deleted; what each says it followed; lifecycle; the source's API; first arrival."""
    by_arrival = sorted(entries, key=lambda entry: (moment_of(entry), entry.arrived))
    return [entry for _, tied in groupby(by_arrival, key=moment_of) for entry in _untied(list(tied))]


def _untied(tied: list[Entry]) -> Iterator[Entry]:
    ranked = _with_valid_stages(tied)
    waiting = {place: _places_before(entry, ranked) for place, entry in enumerate(ranked)}
    while waiting:
        free = (place for place, before in waiting.items() if before.isdisjoint(waiting))
        # Where a lifecycle and what the events say they followed make a cycle, the events win.
        unfollowing = (
            place for place in waiting if not any(_says_it_followed(tied[other], tied[place]) for other in waiting)
        )
        del waiting[first := next(chain(free, unfollowing, waiting))]
        yield tied[first]


def _with_valid_stages(tied: Sequence[Entry]) -> Sequence[Entry]:
    if not (gone_back := {one.stage.subject for one in tied if one.stage and not one.stage.rank}):
        return tied
    return [structs.replace(one, stage=None) if one.stage and one.stage.subject in gone_back else one for one in tied]


def _places_before(entry: Entry, tied: Sequence[Entry]) -> set[int]:
    return {place for place, other in enumerate(tied) if other is not entry and _precedes(other, entry)}


def are_tied(one: Entry, other: Entry) -> bool:
    """Then both are kept: a third event may change their order, a repeat must not, and a retry has to warn again."""
    two_events = one.token != other.token and one.time >= TIMELESS
    return moment_of(one) == moment_of(other) and (two_events or bool(one.succession or one.stage))


def rivals(ordered: Sequence[Entry], entry: Entry) -> list[Entry]:
    """The events that nothing but arrival puts before or after this one."""
    tied = [other for other in ordered if moment_of(other) == moment_of(entry) and other.token != entry.token]
    if entry.time < TIMELESS:
        return []
    own, *ranked = _with_valid_stages([entry, *tied])

    def reachable(related: Callable[[Entry, Entry], bool]) -> set[str]:
        found, pending = set[str](), [own]
        while pending:
            start = pending.pop()
            new = [other for other in ranked if other.token not in found and related(start, other)]
            found.update(other.token for other in new)
            pending += new
        return found

    decided = reachable(_precedes) | reachable(lambda later, earlier: _precedes(earlier, later))
    # Changes that end where they began make a circle, and only arrival says where that starts.
    decided -= reachable(_says_it_followed) & reachable(lambda later, earlier: _says_it_followed(earlier, later))
    return [other for other in tied if other.token not in decided and other.event_id != entry.event_id]


def tokens_before(ordered: Iterable[Entry], entry: Entry) -> set[str]:
    return {one.token for one in takewhile(lambda one: one.token != entry.token, ordered)}


def parents_of(entries: Iterable[Entry]) -> list[str]:
    """The parents whose newest list has the record."""
    last = {entry.parent: entry for entry in entries if entry.parent}
    return [parent for parent, entry in last.items() if not entry.deletes]


def since_deletion(ordered: Sequence[Entry]) -> Sequence[Entry]:
    """The last deletion, if any, and all after it. Leaving a list is not a deletion while another has the record.

    Nor is an object's deletion while another of its kind shares the row.
    """
    last, kinds = 0, dict[str, str]()
    for place, entry in enumerate(ordered):
        if entry.deletes:
            kinds = {parent: kind for parent, kind in kinds.items() if entry.parent not in (None, parent)}
            if not (entry.kind in kinds.values() if entry.is_own_parent and entry.kind != ANY_KIND else kinds):
                last, kinds = place, {}
        elif entry.parent and entry.is_idle:
            kinds.pop(entry.parent, None)
        elif entry.parent and (entry.creates or not entry.is_own_parent):
            kinds[entry.parent] = entry.kind
    return ordered[last:]


def outlived_deletions(ordered: Sequence[Entry]) -> tuple[Entry, ...]:
    """Where the record has since left a list: its last outright deletion, and its last removal from each other list.

    They still override those other lists' older events, which would otherwise bring the row back.
    """
    start = len(ordered) - len(since_deletion(ordered))
    if not start or ordered[start].parent is None:
        return ()
    last = {entry.parent: entry.token for entry in ordered[: start + 1] if entry.deletes}
    needed = [entry for entry in ordered[:start] if entry.deletes and last[entry.parent] == entry.token]
    return tuple(structs.replace(entry, cells={}, rules={}, links={}) for entry in needed[-MOST_PARENTS:])


def _overtakes(rule: Rule | None, held: Cell | None, creating: bool) -> bool:
    if rule is Rule.FALLBACK:
        return held is None
    vacant = held is None or held.rule is Rule.FALLBACK
    if rule is Rule.ON_CREATE:
        return creating and vacant
    if rule is Rule.IF_EMPTY:
        return vacant or (held is not None and is_blank(held.value))
    return True


def contests_of(living: Sequence[Entry], *at_hand: Contests) -> Contests:
    """Those `at_hand` serve again if they are of the same entries."""
    for contests in at_hand:
        if contests.living == list(living):
            return contests
    gone = shared_rows.of_deleted_objects(living) | shared_rows.giving_way(living)
    return Contests(living, gone | several_lists.of_lists_left(living))


def cells_of(living: Sequence[Entry], *at_hand: Contests) -> dict[str, Cell]:
    cells: dict[str, Cell] = {}
    authors: dict[str, Entry] = {}
    contests, largest = contests_of(living, *at_hand), 0
    of_deleted = {entry.token for entry in shared_rows.deleted_since(living)}
    creator = next((entry for entry in living if entry.creates and entry.token not in of_deleted), None)
    overruled = contests.gone | alternatives.overruled(living, contests.gone) | contests.taken_back
    for entry in living:
        largest = max(largest, entry.size)
        for field, value in entry.cells.items():
            if (entry.token, field) in overruled:
                continue
            rule, held = entry.rules.get(field), cells.get(field)
            if held and held.rule is not Rule.FALLBACK:
                knows_too_little = shortfalls.leaves_alone(entry, authors[field], field, largest)
            else:
                knows_too_little = living[0].deletes and shortfalls.lacks_an_input(entry, living[0], field, largest)
            if knows_too_little:
                continue
            fills_gap = field in entry.merged_cells and held is not None and held.rule is Rule.FALLBACK
            if fills_gap or _overtakes(rule, held, entry is creator):
                cells[field], authors[field] = Cell(entry.token, value, rule), entry
    for field, entry in merged_values(living).items():
        if field in authors and authors[field].time < entry.merged_at and not has_value(authors[field], field):
            cells[field] = Cell(entry.token, entry.cells[field], Rule.FALLBACK)
    return cells


def has_value(entry: Entry, field: str) -> bool:
    """At the source, where a merge fills what is empty. A default is no value, and a withdrawn surname hides one."""
    return field in entry.cells and not entry.made_from_empty.get(field, is_blank(entry.cells[field]))


def merged_values(living: Sequence[Entry]) -> dict[str, Entry]:
    """By field, the newest entry of a merged record that has a value for it."""
    return {field: entry for entry in living for field in entry.merged_cells if has_value(entry, field)}


def is_shut_out(entries: Sequence[Entry], new: Entry) -> bool:
    """Test mode never touches what live mode wrote."""
    return new.test_mode and not all(entry.test_mode for entry in entries)


def with_event(entries: Sequence[Entry], new: Entry, *, corrects: bool, mapped: Collection[str] = ()) -> list[Entry]:
    """The events, in order, with `new` among them. An event that is there already stays unless it `corrects`.

    It then takes back its values of the `mapped` fields for which it now has none.
    """
    entries = [entry for entry in unfolded(entries) if new.test_mode or not entry.test_mode]  # Live mode takes over.
    others = [entry for entry in entries if entry.token != new.token]
    place = len(others)
    if earlier := next((entry for entry in entries if entry.token == new.token), None):
        place = entries.index(earlier)  # Entries with no recorded arrival keep their stored order.
        new = _corrected(earlier, new, mapped) if corrects else earlier
        others = [_as_corrected(one, new) if one.token == new.token + FIRST_LOAD else one for one in others]
        if left_behind := _first_values_of(earlier, new, entries):
            entries, others = [*left_behind, *entries], [*left_behind, *others]
            place += 1
    if new.time < TIMELESS and not new.deletes:
        new = _behind_live_events(new, in_order(entries))
    return list(_kept_out(in_order(with_stage_times(with_true_times([*others[:place], new, *others[place:]])))))


def _first_values_of(earlier: Entry, again: Entry, entries: Sequence[Entry]) -> list[Entry]:
    """A record with no time that is loaded again becomes the newest, and leaves what it wrote once in its place."""
    if again.time >= TIMELESS or again.arrived <= earlier.arrived or len(entries) < 2:
        return []
    held = (pair for pair in cells_of(in_order(entries)).items() if pair[1].token == earlier.token)
    cells = {field: cell.value for field, cell in held if cell.rule in FIRST_WINS}
    rules = {field: earlier.rules[field] for field in cells}
    first_load = structs.replace(with_cells(earlier, cells), token=earlier.token + FIRST_LOAD, rules=rules)
    return [_as_corrected(first_load, again)] if cells else []


def _as_corrected(first_load: Entry, own: Entry) -> Entry:
    return structs.replace(
        first_load, cells={field: own.cells.get(field, was) for field, was in first_load.cells.items()}
    )


def _behind_live_events(timeless: Entry, ordered: Sequence[Entry]) -> Entry:
    """It would count as the first event, and so take back what a live event wrote once."""
    if (creator := next((entry for entry in ordered if entry.creates), None)) is None:
        return timeless
    live = {entry.token for entry in ordered if entry.time >= TIMELESS}
    held = {field for field, cell in cells_of(ordered).items() if cell.token in live}
    once = held & timeless.rules.keys() - set(timeless.merged_cells)
    cells = {field: value for field, value in timeless.cells.items() if field not in once}
    return structs.replace(with_cells(timeless, cells), creates=timeless.creates and creator.token not in live)


def _kept_out(ordered: Iterable[Entry]) -> Iterator[Entry]:
    """A row that a filter has deleted comes back only for an event that shows the filter to hold.

    The record lives on with values that the ledger forgets, so the deletion notes which members it had.
    """
    is_out, had, size = False, set[int](), 0
    for entry in ordered:
        had, size = had.union(entry.had), max(size, entry.size)
        if not entry.in_doubt:
            is_out = entry.deletes and entry.phase != Phase.DELETED and (entry.is_own_parent or not entry.parent)
        if is_out and entry.in_doubt:
            yield structs.replace(entry, creates=False)
        else:
            yield structs.replace(entry, had=tuple(sorted(had)), size=size) if is_out and had else entry


def _corrected(earlier: Entry, new: Entry, mapped: Collection[str]) -> Entry:
    """A field that the mapping has dropped is left as it is, not cleared."""
    if new.deletes and not earlier.deletes:
        earlier = structs.replace(earlier, cells={}, rules={})
    if kept := {field for field in earlier.cells if shortfalls.reads_the_same(new, earlier, field)} - set(
        earlier.unread
    ):
        new = structs.replace(
            new,
            cells={field: value for field, value in new.cells.items() if field not in kept},
            rules={field: rule for field, rule in new.rules.items() if field not in kept},
            unread=tuple(field for field in new.unread if field not in kept),
        )
    staying = {field: value for field, value in earlier.cells.items() if field in kept or field not in mapped}
    dropped = {field: rule for field, rule in earlier.rules.items() if field in staying and field not in new.cells}
    arrived = NOT_RECORDED if earlier.arrived == NOT_RECORDED and new.time >= TIMELESS else new.arrived
    cells, rules = {**staying, **new.cells}, {**dropped, **new.rules}
    new = structs.replace(
        new, removed_rival=earlier.removed_rival, confirmed=earlier.confirmed, replaced=earlier.replaced
    )
    time = min(earlier.time, new.time) if is_ahead(new) else new.time  # It may have been shown false.
    return structs.replace(new, time=time, cells=cells, rules=rules, arrived=arrived)


def joined(entries: Sequence[Entry], new: Entry, *, corrects: bool) -> list[Entry]:
    ordered = with_event(entries, new, corrects=corrects)
    return [*outlived_deletions(ordered), *since_deletion(ordered)]


def with_cells(entry: Entry, cells: dict[str, Any]) -> Entry:
    """Some of its own. The links of the others go with them, or a relink would bring those back."""
    links = {field: linked for field, linked in entry.links.items() if field in cells or field not in entry.cells}
    made_from_empty = {field: was for field, was in entry.made_from_empty.items() if field in cells}
    missed = {field: marks for field, marks in entry.missed.items() if field in cells}
    return structs.replace(entry, cells=cells, links=links, made_from_empty=made_from_empty, missed=missed)
