"""What a record held at each of its events. An entry's cells are the members that its event had. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import structs

from hookmap.engine.record.carried_members import CarriedMembers
from hookmap.model.jsontext import Json
from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.ledger import Entry

MOST_EVENTS = 12
"""Older ones are folded into one."""


class Step(NamedTuple):
    before: Json
    is_partial: bool
    """The event left out what had not changed. Otherwise it is taken to have left out what is empty."""


@dataclass(frozen=True, slots=True)
class RecordStates:
    members: CarriedMembers
    sends_changes: bool
    """The connection says so. Otherwise an event shows it by having at most half the members of an earlier one."""

    def steps(self, entries: Sequence[Entry]) -> dict[str, Step]:
        """By token."""
        steps, states = {}, dict[str, Entry]()
        for entry in entries:
            known = states.get(entry.subject)
            steps[entry.token] = Step(known.cells if known else {}, self._is_partial(known, entry))
            states[entry.subject] = self._folded(known, entry)
        return steps

    def with_event(self, entries: Sequence[Entry], new: Entry) -> tuple[Entry, ...]:
        if ordering.is_shut_out(entries, new):
            return tuple(entries)
        living = list(ordering.since_deletion(ordering.with_event(entries, new, corrects=True)))
        if len(living) <= MOST_EVENTS + 1:
            return tuple(living)
        oldest, second, *others = living
        is_same = oldest.subject == second.subject
        return structs.replace(self._folded(oldest if is_same else None, second), token=""), *others

    def changed_by(self, entries: Sequence[Entry], token: str) -> list[Entry]:
        """The other events that come out differently for this one."""
        with_it, without = self.steps(entries), self.steps([entry for entry in entries if entry.token != token])

        def outcome(entry: Entry, step: Step) -> object:
            return step if step.is_partial else self.members.at_any_depth().merged(step.before, entry.cells)

        others = (entry for entry in entries if entry.token not in ("", token) and not entry.abridged)
        if entries and entries[0].deletes and entries[0].token == token:  # What it has taken away is no longer known.
            return list(others)
        return [one for one in others if outcome(one, with_it[one.token]) != outcome(one, without[one.token])]

    def _is_partial(self, known: Entry | None, entry: Entry) -> bool:
        return (
            known is not None
            and not known.deletes
            and (self.sends_changes or entry.abridged or 2 * entry.size <= known.size)
        )

    def _folded(self, known: Entry | None, entry: Entry) -> Entry:
        if known is None or known.deletes:
            return entry
        cells = self.members.merged(known.cells, entry.cells) if self._is_partial(known, entry) else entry.cells
        return structs.replace(entry, cells=cells, size=max(known.size, entry.size))
