"""What a record held at each of its events. Pure.

An entry's cells are the members that its event had. Its `kind` is set where the event tells of an action, as
`order.failed` does. What only such events bring, such as a reason, may be the action's and not the record's. Its
`id_kind` is the kind of its object.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import structs

from hookmap.engine.record.carried_members import CarriedMembers, Route
from hookmap.model.jsontext import Json
from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.ledger import Entry

RECENT_EVENTS = 12
"""Of older ones, only those are kept whose members still count."""
MOST_EVENTS = 200


class Earlier(NamedTuple):
    """What an event finds."""

    members: Json
    possible: Json
    """With those that may be another action's."""
    is_carried: bool
    """The event left out what had not changed. Otherwise it is taken to have left out what is empty."""
    is_whole: bool
    """Nor do later events get what it lacks."""
    rival_id: str = ""
    """Of an event that disagrees with it, and that only arrival puts before or after it."""
    lost: frozenset[Route] = frozenset()
    """The members that are not known, as an event of this record is gone. The row may show newer values."""
    missed: frozenset[Route] = frozenset()
    """The members that an event which the mapping did not take may have changed. The row has missed it too."""

    @property
    def unknown(self) -> frozenset[Route]:
        return self.lost | self.missed


@dataclass(frozen=True, slots=True)
class RecordStates:
    members: CarriedMembers
    sends_changes: bool
    """The connection says so. Otherwise an event shows it by having at most half the members of an earlier one."""

    def before_each(self, entries: Sequence[Entry]) -> dict[str, Earlier]:
        """By token."""
        found, states, saved = {}, dict[str, Entry](), dict[str, Json]()
        for entry in entries:
            if (known := states.get(entry.subject)) is None or known.deletes:
                found[entry.token] = Earlier({}, {}, is_carried=False, is_whole=True)
                states[entry.subject], saved[entry.subject] = entry, entry.cells
                continue
            is_carried = self.sends_changes or entry.abridged or 2 * entry.size <= known.size
            is_action = bool(entry.kind) and entry.size < known.size and not self.sends_changes
            is_whole = not (is_carried or is_action)
            sure = self.members.only_those_of(saved[entry.subject], known.cells) if is_action else known.cells
            found[entry.token] = Earlier(sure, known.cells, is_carried, is_whole)
            cells = entry.cells if is_whole else self.members.merged(known.cells, entry.cells)
            cells = self.members.with_amounts(known.cells, cells)
            states[entry.subject] = structs.replace(entry, cells=cells, size=max(known.size, entry.size))
            if not is_action:
                saved[entry.subject] = self.members.merged(saved[entry.subject], entry.cells)
        return found

    def with_events(self, entries: Sequence[Entry], new: Sequence[Entry], in_use: Collection[str]) -> tuple[Entry, ...]:
        """The entries whose tokens are `in_use` stay, however old."""
        for entry in new:
            entries = self._with_event(entries, entry, in_use)
        return tuple(entries)

    def _with_event(self, entries: Sequence[Entry], new: Entry, in_use: Collection[str]) -> tuple[Entry, ...]:
        if ordering.is_shut_out(entries, new):
            return tuple(entries)
        living: list[Entry] = []
        for entry in ordering.with_event(entries, new, corrects=True):
            living = [*(_outliving(living, entry) if entry.deletes else living), entry]
        unneeded = self._replaced(living[:-RECENT_EVENTS]) - {new.token, *in_use}
        kept = [entry for entry in living if entry.token not in unneeded]
        return tuple(kept[-MOST_EVENTS:])

    def changed_by(self, entries: Sequence[Entry], token: str) -> list[Entry]:
        """The other events that come out differently for this one."""
        others = [entry for entry in entries if entry.token != token]
        for place, entry in enumerate(entries):
            if entry.deletes and entry.token == token:  # What it has taken away is no longer known.
                ends_all = all(one.deletes for one in entries[:place])
                later = (one for one in entries[place + 1 :] if not one.deletes)
                return [one for one in later if ends_all or one.subject == entry.subject]
        with_it, without, deep = self.before_each(entries), self.before_each(others), self.members.at_any_depth()

        def outcome(entry: Entry, earlier: Earlier) -> object:
            return earlier if earlier.is_carried else deep.merged(earlier.possible, entry.cells)

        mapped = (entry for entry in others if not (entry.abridged or entry.deletes))
        return [one for one in mapped if outcome(one, with_it[one.token]) != outcome(one, without[one.token])]

    def rival_of(self, entries: Sequence[Entry], token: str, earlier: Mapping[str, Earlier]) -> Entry | None:
        """An event that only arrival orders with this one, where that decides what later events get."""
        own = next(entry for entry in entries if entry.token == token)

        def disagrees(other: Entry) -> bool:
            is_in_parts = earlier[token].is_carried or earlier[other.token].is_carried
            merged = self.members.merged
            return is_in_parts and merged(own.cells, other.cells) != merged(other.cells, own.cells)

        rivals = (one for one in ordering.rivals(entries, own) if one.subject == own.subject)
        return next(filter(disagrees, rivals), None)

    def with_unknown(
        self,
        entries: Sequence[Entry],
        own: Entry,
        found: Mapping[str, Earlier],
        lost_until: Mapping[Route, int],
        missed_until: int,
    ) -> Earlier:
        """A backfill with no time counts as the oldest, as its file may be older than what is lost."""
        before = ordering.tokens_before(entries, own)
        past = [one for one in entries if one.token in before and one.subject in ("", own.subject)]
        deleted = max((one.time for one in past if one.deletes), default=0)

        def since(time: int) -> list[Entry]:
            return [own, *(one for one in past if one.time > time)]

        members, earlier = self.members, found[own.token]

        def is_untold(route: Route, time: int) -> bool:
            return not any(members.tells_of(one.cells, route) for one in since(time))

        def has_value(route: Route) -> bool:
            return members.tells_of(own.cells, route) or members.tells_of(earlier.possible, route)

        # Beside a lost event, nothing shows that another is whole, and so that the record lacks a member.
        losses = ((route, time) for route, time in lost_until.items() if time > deleted)
        lost = {route for route, time in losses if is_untold(route, time) or not has_value(route)}
        missed = {route for route in members.routes if missed_until > deleted and is_untold(route, missed_until)}
        if any(found[one.token].is_whole for one in since(missed_until)):  # Only amounts outlast a whole event.
            missed &= {route for name in members.amounts for route in members.read_by(name) if has_value(route)}
        return earlier._replace(lost=frozenset(lost), missed=frozenset(missed))

    def _replaced(self, entries: Sequence[Entry]) -> set[str]:
        """The tokens of those that have no member which a later one lacks. The largest so far shows what is small.

        The last whole one stays, as it empties what it lacks. So do those members: a late event may show it is small.
        """
        tokens, later, whole, earlier = set(), dict[object, Json](), dict[object, str](), self.before_each(entries)
        for entry in (entry for entry in reversed(entries) if not entry.deletes):
            known = later.get(sort := (entry.subject, bool(entry.kind)))
            later[sort] = entry.cells if known is None else self.members.with_amounts(entry.cells, known)
            if known is not None:
                later[sort] = self.members.merged(entry.cells, later[sort])
            if later[sort] == known:
                tokens.add(entry.token)
            if earlier[entry.token].is_whole:
                whole.setdefault(sort, entry.token)
        return tokens - {*whole.values(), *_largest_so_far(entries)}


def _largest_so_far(entries: Sequence[Entry]) -> Iterator[str]:
    sizes: dict[str, int] = {}
    for entry in entries:
        if entry.size > sizes.get(entry.subject, -1):
            sizes[entry.subject] = entry.size
            yield entry.token


def _outliving(earlier: Sequence[Entry], deletion: Entry) -> list[Entry]:
    """As with a row, all goes with the last object of its kind, or with a deletion that names only the key."""
    others = [one for one in earlier if deletion.subject not in ("", one.subject)]
    is_last = not any(one.id_kind in ("", deletion.id_kind) for one in others if not one.deletes)
    return [one for one in others if one.deletes or not is_last]
