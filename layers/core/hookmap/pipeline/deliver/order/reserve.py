"""What the ledger keeps of a cell that the newest event need not win, and what it asks back from history. Pure.

Whether an event replaces such a cell depends on the one that wrote it, so no short list answers for every late event.
The ledger keeps the recent ones whole. Of older ones it keeps those where the sort of author changes: any other made no
difference, and is played again if a late event changes the authors around it.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby

from msgspec import structs

from hookmap.pipeline.deliver.order import shortfalls
from hookmap.pipeline.deliver.order.contest import Contest, Contests
from hookmap.pipeline.deliver.order.ordering import contests_of, since_deletion
from hookmap.store.rows.ledger import Entry

MOST_RECENT = 12
MOST_TURNS = 12


def in_reserve(contests: Contests) -> set[tuple[str, str]]:
    """The cells, by token and field, that decide what an event which is still to come does."""
    cells: set[tuple[str, str]] = set()
    for contest in _open(contests):
        kept = [*_withdrawals(contest), *(one for kind in contest.by_kind for one in _recent(contest, kind))]
        runs = (run for kind in (None, *contest.by_kind) for run in _kept_runs(contest, kind))
        kept += [one for run in runs for one in (run[0], run[-1])]
        cells |= {(entry.token, contest.field) for entry in kept}
    return cells


def deciding_authors(contests: Contests, kept: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """The further cells without which one that is `kept` would replace a value that it left alone, or the reverse."""
    cells: set[tuple[str, str]] = set()
    for contest in _open(contests):
        tokens = {one.token for one in contest.entries if (one.token, contest.field) in kept}
        while len(tokens) < len(contest.entries) and (
            missing := {token for kind in (None, *contest.by_kind) if (token := _first_missing(contest, kind, tokens))}
        ):
            tokens |= missing
        cells |= {(token, contest.field) for token in tokens}
    return cells


def _first_missing(contest: Contest, kind: str | None, kept: Collection[str]) -> str | None:
    authors, last, last_kept = {one.token for one in _authors(contest, kind)}, None, None
    for entry in (one for one in contest.entries if kind is not None or one.token not in contest.taken_back):
        is_author, is_kept = entry.token in authors, entry.token in kept
        if is_kept and last and last is not last_kept and contest.replaces(entry, last_kept, kind) != is_author:
            return last.token
        if is_author:
            last, last_kept = entry, entry if is_kept else last_kept
    return None


def largest_so_far(living: Sequence[Entry]) -> set[str]:
    """The tokens of the entries by whose size those after them are small or not."""
    tokens, largest = list[str](), 0
    for entry in living:
        if entry.size > largest:
            tokens, largest = [*tokens, entry.token], entry.size
    return set(tokens[-MOST_TURNS if any(entry.missed for entry in living) else -1 :])


def forgotten_among_authors(
    known: Sequence[Entry],
    living: Sequence[Entry],
    new: Entry,
    *,
    is_replay: bool,
    at_hand: Sequence[Contests] = (),
) -> range | None:
    """The times of the events that may have been dropped, and that may count now that `new` is among them."""
    known = since_deletion(known)
    if (
        known
        and living[0].deletes
        and living[0].token != known[0].token
        and any(one.missed and one.size for one in living)
    ):
        return range(living[0].time, living[-1].time + 1)  # Any of them may be the largest of the new life.
    if len(known) < MOST_RECENT:
        return None
    before, after = contests_of(known, *at_hand), contests_of(living, *at_hand)
    times = [time for now in _open(after) for time in _unsettled(before[now.field], now)]
    # A replay asks only for later events, or two could go on asking for each other.
    earliest = new.time + 1 if is_replay else living[0].time if living[0].deletes else 0
    return (range(max(min(times), earliest), max(times) + 1) or None) if times else None


def beyond_recall(known: Sequence[Entry], new: Entry) -> list[str]:
    """The fields whose author has changed more often since `new` than the ledger keeps, where that may matter."""
    if len(known) <= MOST_TURNS or new.time >= known[-MOST_TURNS].time:
        return []
    contests = (one for one in _open(contests_of(since_deletion(known))) if new.deletes or one.field in new.cells)
    return sorted(one.field for one in contests if _is_beyond(one, new))


def _is_beyond(contest: Contest, new: Entry) -> bool:
    field, kinds = contest.field, (None, *contest.by_kind)

    def gives_a_value(entry: Entry) -> bool:
        return not (entry.deletes or contest.empties(entry) or field in entry.unread)

    are_values = all(map(gives_a_value, (new, *contest.entries)))
    sort = contest.side_of if are_values and contest.missed.issuperset(new.missed.get(field, ())) else contest.sort_of

    def has_lost_count(kind: str | None) -> bool:
        runs = _runs(contest, kind, sort)
        is_outdated = runs and _is_sure(contest, runs[0][0], kind) and runs[0][0].time > new.time
        return len(runs) > MOST_TURNS and runs[-MOST_TURNS][0].time > new.time and not is_outdated

    def starts_afresh(kind: str | None) -> bool:
        return any(one.time > new.time and _replaces_any(contest, one, kind, new) for one in _authors(contest, kind))

    return any(map(has_lost_count, kinds)) and not all(map(starts_afresh, kinds))


def _open(contests: Contests) -> Iterator[Contest]:
    """Those that the newest event need not win."""
    living = contests.living
    fields = {field for one in living for field in one.cells if one.kind or shortfalls.may_leave_alone(one, field)}
    return (contests[field] for field in fields)


def _is_sure(contest: Contest, entry: Entry, kind: str | None) -> bool:
    """It replaces the value whatever came before."""
    return not shortfalls.may_leave_alone(entry, contest.field) and (kind is None or contest.speaks_for(entry, kind))


def _replaces_any(contest: Contest, entry: Entry, kind: str | None, new: Entry) -> bool:
    """Even the value of another object that had all which it lacks, whichever of the row's kinds that is."""
    field = contest.field
    if _is_sure(contest, entry, kind):
        return True
    kinds = {new.kind, *contest.by_kind} if kind is None else {kind}
    had, read_for = entry.missed.get(field, ()), {field: entry.read_for.get(field, "")}
    rivals = (structs.replace(new, kind=one, subject="another", had=had, read_for=read_for) for one in kinds)
    is_small_now = entry.size and shortfalls.is_small(entry, new.size)
    return not is_small_now and all(contest.replaces(entry, rival, kind) for rival in rivals)


def _since_sure(contest: Contest, entries: Sequence[Entry], kind: str | None) -> Sequence[Entry]:
    return entries[next((at for at in reversed(range(len(entries))) if _is_sure(contest, entries[at], kind)), 0) :]


def _authors(contest: Contest, kind: str | None) -> Sequence[Entry]:
    """With no kind, those of the cell itself."""
    return contest.authors if kind is None else contest.by_kind.get(kind, ())


def _kept_runs(contest: Contest, kind: str | None) -> list[list[Entry]]:
    return [*_runs(contest, kind, contest.sort_of), *_runs(contest, kind, contest.side_of)]


def _runs(contest: Contest, kind: str | None, sort: Callable[[Entry], object]) -> list[list[Entry]]:
    """Of like authors: the last few, and before those as few as lead to them from the first."""
    authors = _since_sure(contest, _authors(contest, kind), kind)
    runs = [list(run) for _, run in groupby(authors, sort)]
    older, kept = runs[:-MOST_TURNS], runs[-MOST_TURNS:]
    last_emptied = max((at for at, run in enumerate(runs) if contest.empties(run[0])), default=0)
    while older and len(kept) < 2 * MOST_TURNS:
        places = range(last_emptied if last_emptied < len(older) else 0, len(older))
        at = next(at for at in places if contest.replaces(kept[0][0], older[at][-1], kind))
        older, kept = older[:at], [older[at], *kept]
    return kept


def _recent(contest: Contest, kind: str) -> Sequence[Entry]:
    return _since_sure(contest, [one for one in contest.entries if contest.speaks_for(one, kind)], kind)[-MOST_RECENT:]


def _withdrawals(contest: Contest) -> list[Entry]:
    """Each object's last, for a late value of that object under another kind."""
    reaching = [one for one in contest.entries if contest.may_withdraw_across_kinds(one) or contest.clears_any(one)]
    last = {(one.kind, one.subject, contest.clears_any(one)): one.token for one in reaching}.values()
    return [one for one in reaching if one.token in last][-MOST_RECENT:]


def _unsettled(before: Contest, now: Contest) -> Iterator[int]:
    """The times that bound where authors have changed, from before the ledger's list is whole."""
    whole_since = {kind: _whole_since(_recent(before, kind)) for kind in before.by_kind}
    withdrawals_since = _whole_since(_withdrawals(before))
    ends: dict[str | None, int] = {
        kind: max(whole_since.get(kind, 0), withdrawals_since) for kind in {*whole_since, *now.by_kind}
    }
    if any(now.field in one.missed or now.field in one.unread for one in now.entries):
        ends[None] = max(whole_since.values(), default=0)
    for kind, end in ends.items():
        was, authors = _authors(before, kind), _authors(now, kind)
        both = {one.token for one in was} & {one.token for one in authors}
        if all(one.token in both or one.time > end for one in (*was, *authors)):
            continue
        start = max((one.time for one in authors if _is_sure(now, one, kind)), default=0)
        steady = [one.time for one in authors if one.token in both]
        turns = (*was, *(run[0] for run in _kept_runs(now, kind)))
        for changed in (one.time for one in turns if one.token not in both and start <= one.time <= end):
            yield max([start, *(time for time in steady if time < changed)])
            yield min([end, *(time for time in steady if time > changed)])


def _whole_since(kept: Sequence[Entry]) -> int:
    return kept[0].time if len(kept) == MOST_RECENT else 0
