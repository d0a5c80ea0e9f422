"""Which parts of past events the ledger keeps, and when it turns out to have dropped one that counts. Pure."""

from collections import Counter
from collections.abc import Sequence

from msgspec import structs

from hookmap.model.event import Phase
from hookmap.model.record import FIRST_WINS
from hookmap.pipeline.deliver.order import (
    alternatives,
    false_times,
    replaced_values,
    reserve,
    several_lists,
    shared_rows,
)
from hookmap.pipeline.deliver.order.contest import Contests
from hookmap.pipeline.deliver.order.ordering import (
    MOST_PARENTS,
    are_tied,
    at_one_moment,
    cells_of,
    contests_of,
    is_earlier_stage,
    merged_values,
    moment_of,
    outlived_deletions,
    since_deletion,
    with_cells,
)
from hookmap.store.rows.ledger import Entry, each_revised, unfolded

MOST_TIED = 50
MOST_RUNNERS_UP = 12
OTHER_PARENTS = "other parents"
"""Stands for those that are too many to keep. Nothing takes a record out of their lists, so its row is kept."""


def ledger_of(ordered: Sequence[Entry], *at_hand: Contests) -> tuple[Entry, ...]:
    """What is stored of a row's events."""
    if not ordered:
        return ()
    ordered = _without_values_of_the_deleted(ordered)
    living, set_aside = since_deletion(ordered), _set_aside(ordered)
    kept = (
        structs.replace(entry, set_aside=set_aside) if entry.token == living[0].token else entry
        for entry in pruned(living, *at_hand)
    )
    tokens = {entry.token for entry in set_aside}
    outlived = (entry for entry in outlived_deletions(ordered) if entry.token not in tokens)
    return (*outlived, *kept)


def _without_values_of_the_deleted(ordered: Sequence[Entry]) -> list[Entry]:
    """A tie is kept whole, or set aside, while other objects hold the row. No order of it undoes a real deletion."""
    deletions = {one.parent: one for one in ordered if one.is_own_parent and one.phase == Phase.DELETED and one.deletes}

    def emptied(entry: Entry) -> Entry:
        is_gone = entry.parent in deletions and moment_of(entry) < moment_of(deletions[entry.parent])
        return structs.replace(with_cells(entry, {}), rules={}) if is_gone else entry

    return list(each_revised(ordered, emptied) if deletions else ordered)


def _set_aside(ordered: Sequence[Entry]) -> tuple[Entry, ...]:
    """A real deletion is the last of its second. A filter's is one of its updates, whose order may yet change."""
    deletion, *later = since_deletion(ordered)
    is_a_filters = deletion.deletes and deletion.phase != Phase.DELETED and (deletion.is_idle or not deletion.parent)
    is_outdated = any(one.deletes and one.parent == deletion.parent and one.time > deletion.time for one in later)
    if not (is_a_filters and deletion.succession) or is_outdated:
        return ()

    def may_follow(one: Entry) -> bool:
        return bool(one.succession and one.succession.changes) or not is_earlier_stage(one, deletion)

    tied = (one for one in unfolded(ordered[: ordered.index(deletion) + 1])[:-1] if at_one_moment(one, deletion))
    return tuple(filter(may_follow, tied))[-MOST_TIED:]


def pruned(living: Sequence[Entry], *at_hand: Contests) -> tuple[Entry, ...]:
    """Drops what cannot affect the row again, whatever arrives later."""
    contests = contests_of(living, *at_hand)
    winners, gone = cells_of(living, contests), shared_rows.of_deleted_objects(living)
    newest = {field: entry for entry in living for field in entry.cells}
    creators = [entry for entry in living if entry.creates]
    landmarks = {entry.token for entry in (*creators[:1], *creators[-1:], living[0], living[-1])}
    living = _with_few_parents(living)
    contests = contests_of(living, contests)
    living = replaced_values.with_replaced_named(living)
    landmarks |= {entry.token for entry in living if entry.replaced}
    landmarks |= {
        *{(one.parent, one.is_own_parent and one.creates): one.token for one in living if one.parent}.values()
    }
    landmarks |= {*{field: entry.token for entry in living for field in entry.links}.values()}
    landmarks |= reserve.largest_so_far(living)
    landmarks |= shared_rows.turning_points(living) | shared_rows.first_under_new_keys(living)
    landmarks |= alternatives.last_to_rule_out(living)
    of_other_objects = shared_rows.in_reserve(living)
    may_win = {token for token, _ in of_other_objects}.union(entry.token for entry in newest.values())
    moments = {moment_of(entry) for entry in living if entry.token in may_win or entry.deletes}
    contested = [entry for entry in living if moment_of(entry) in moments]
    tied = [entry.token for entry in contested if any(are_tied(entry, other) for other in contested)]
    tied = tied[-MOST_TIED:]
    # Where the first value wins, a late deletion makes another event the first.
    first_wins = _first_value_wins(living)
    runners_up = {entry.token for entry in living[-MOST_RUNNERS_UP:] if first_wins}
    # A late event from before a merge may yet empty the primary's cell, which the merged record then fills.
    in_reserve = alternatives.in_reserve(living) | of_other_objects | reserve.in_reserve(contests)
    in_reserve |= false_times.in_reserve(living) | replaced_values.in_reserve(living) - gone
    in_reserve |= several_lists.in_reserve(living)
    if of_other_objects:
        in_reserve |= shared_rows.in_reserve([_without_own_withdrawals(one) for one in living])
    in_reserve |= {
        (one.token, field) for field, one in merged_values(living).items() if newest[field].time < one.merged_at
    }
    needed = in_reserve | {
        (entry.token, field)
        for entry in living
        for field in entry.cells
        if entry.token in tied
        or (entry.token == newest[field].token and (entry.token, field) not in gone)
        or (field in winners and winners[field].token == entry.token)
        or (entry.token in runners_up and entry.rules.get(field) in FIRST_WINS)
    }
    needed |= reserve.deciding_authors(contests, needed)
    kept = []
    for entry in living:
        if entry.token in tied:
            kept.append(entry)
            continue
        cells = {field: value for field, value in entry.cells.items() if (entry.token, field) in needed}
        if cells or entry.token in landmarks or entry.token in runners_up:
            rules = {field: rule for field, rule in entry.rules.items() if field in cells}
            # An old tie still says who was first.
            told = {} if first_wins or entry.undated else {"succession": None, "stage": None}
            kept.append(structs.replace(with_cells(entry, cells), rules=rules, **told))
    return tuple(kept)


def forgotten_since_deletion(living: Sequence[Entry]) -> range | None:
    """The times of the events that `pruned` may have dropped, and whose values a late deletion makes the first."""
    if living[0].deletes and len(living) > MOST_RUNNERS_UP and _first_value_wins(living):
        return range(living[0].time, living[-MOST_RUNNERS_UP].time + 1)
    return None


def forgotten_before_deletion(known: Sequence[Entry], living: Sequence[Entry]) -> range | None:
    """The times of the events that a deletion took along, where that no longer ends the row's life.

    Its object or its list was not the row's last, or a replay has let its event through the filters.
    """
    ended = since_deletion(known)[:1]
    if not (ended and ended[0].deletes):
        return None
    same = next((entry for entry in living if entry.token == ended[0].token), None)
    return range(ended[0].time + 1) if same and (same is not living[0] or not same.deletes) else None


def _without_own_withdrawals(entry: Entry) -> Entry:
    """An object withdraws only what it wrote, so its last value has to stay with that."""
    return structs.replace(entry, cells={field: None for field in entry.cells if field not in entry.of_one_object})


def _first_value_wins(entries: Sequence[Entry]) -> bool:
    return any(rule in FIRST_WINS for entry in entries for rule in entry.rules.values())


def _with_few_parents(living: Sequence[Entry]) -> Sequence[Entry]:
    """A record in very many lists, such as a label of issues, must not make its ledger grow with them."""
    last: dict[str, Entry] = {}
    for entry in (entry for entry in reversed(living) if entry.parent):
        last.setdefault(entry.parent or "", entry)
    # Objects that share a row are counted by sort, so that charges and ended subscriptions crowd out no live one.
    counts, stand_ins = Counter[object](), dict[str | None, str | None]()
    for parent, entry in last.items():
        holds = shared_rows.holds_until_deleted(entry)
        counts[sort := entry.is_own_parent and (entry.kind, entry.deletes, holds)] += 1
        if counts[sort] > (
            shared_rows.MOST_KNOWN if entry.is_own_parent and (holds or entry.deletes) else MOST_PARENTS
        ):
            stand_ins[parent] = OTHER_PARENTS if holds else None
    if not stand_ins:
        return living
    return [
        structs.replace(entry, parent=stand_ins[entry.parent]) if entry.parent in stand_ins else entry
        for entry in living
        if not (entry.parent in stand_ins and entry.deletes)
    ]
