"""Decides how to undo the write of an event that the filters should have held back. Pure."""

from dataclasses import dataclass, replace

from msgspec import structs

from hookmap.destinations.base import Change, Probe, Row
from hookmap.model.problem import Problem
from hookmap.model.values import is_blank
from hookmap.model.wording import first_few
from hookmap.pipeline.deliver.order import ordering, replaced_values
from hookmap.pipeline.deliver.units import Done
from hookmap.pipeline.deliver.write import stray_rows
from hookmap.pipeline.deliver.write.decide import WriteDecision
from hookmap.pipeline.deliver.write.played import Played
from hookmap.pipeline.deliver.write.skip import not_taken_back
from hookmap.pipeline.deliver.write.unconfirmed_writes import earlier_tries, fingerprint
from hookmap.store.rows.ledger import FORGOTTEN, Entry, RowState


@dataclass(eq=False)
class TakeBackDecision(WriteDecision):
    """Its own `entry` marks the write, and takes the event out of the ledger."""

    may_delete: bool = False
    is_row_whole: bool = False

    def _play(self) -> Played:
        known = ordered = self.state.entries
        for one in self.added if self.facts.former_key else ():
            ordered = tuple(ordering.with_event(ordered, one, corrects=False))
        return Played(self.entry, known, replaced_values.without(ordered, self.entry.token))

    def probes(self) -> list[Probe]:
        key = self.settings.key_field
        read = [*stray_rows.typed_fields(self.settings), *filter(None, [key])]
        probe = Probe(self.facts.row, self.state.record_id, read=read, unconfirmed_since=self.unconfirmed_since)
        probe = replace(probe, asks_if_whole=self._is_unwanted)
        if self.state.record_id:
            return [probe]
        return [replace(probe, field=key, value=self.key_cell)] if key and self._may_have_landed else []

    def unrecorded_row(self) -> None:
        return None

    def found(self, row: Row) -> None:
        super().found(row)
        self.is_row_whole = row.is_whole

    def decide(self) -> Change | Done:
        if self._deletes:
            return self._change({}, delete=True)
        cells = {field: self._played.after.get(field) for field in self._changed_fields() if self._allowed(field)}
        is_needed = (cells or self.facts.former_key) and self.state.record_id
        return self._change(cells) if is_needed else self._done("filtered")

    @property
    def _is_unwanted(self) -> bool:
        return self.may_delete and not self._played.should_exist

    @property
    def _deletes(self) -> bool:
        is_alone = earlier_tries(self.entry, self.unconfirmed) == self.unconfirmed
        is_stray = self._is_unwanted and self.state.made and is_alone and self.is_row_whole
        return is_stray and stray_rows.is_unused(self.current, self.settings, self._ours)

    def _changed_fields(self) -> list[str]:
        before, after = self._played.before, self._played.after
        tried = {mark for write in earlier_tries(self.entry, self.unconfirmed) for mark in write.fingerprints}
        landed = (field for field, value in (self.current or {}).items() if fingerprint(field, value) in tried)
        changed = (field for field in before | after if before.get(field) != after.get(field))
        return [field for field in dict.fromkeys([*changed, *landed]) if field != self.settings.key_field]

    def _allowed(self, field: str) -> bool:
        if self._is_typed(field) or (column := self.settings.schema.by_id(field)) is None:
            return False
        is_needed = column.required or field == self.settings.match_field
        return field in self._played.after or not (is_needed or is_blank((self.current or {}).get(field)))

    def _is_typed(self, field: str) -> bool:
        return stray_rows.is_typed(self.current or {}, field, self._ours)

    def warnings(self) -> tuple[Problem, ...]:
        if not self.state.record_id:
            is_unfound = self._may_have_landed and not (self.settings.key_field or self._played.is_repeat)
            return (
                (not_taken_back("its write went unanswered, and no key field leads to its row"),) if is_unfound else ()
            )
        if self._is_unwanted and not self._deletes:
            return (not_taken_back("its row may hold someone else's work"),)
        names = self.settings.schema.names_of(filter(self._is_typed, self._changed_fields()))
        return (not_taken_back(f"someone may have edited {first_few(names, 10)}"),) if names else ()

    def tie_warnings(self) -> tuple[Problem, ...]:
        return ()

    @property
    def times_to_replay(self) -> None:
        """`RowHistory` has the others played again, whichever mapping they are of."""

    def settled(self, record_id: str | None, url: str | None, *, created: bool = False) -> RowState:
        """An edited cell keeps the event's time, or an older event that is played again would overwrite the edit."""
        entry, played = self.entry, self._played
        own = (field for field, cell in played.before.items() if cell.token == entry.token)
        if not (cells := dict.fromkeys(filter(self._is_typed, own), FORGOTTEN)):
            return self._stored(played.ordered, record_id, url)
        left = Entry(entry.token, entry.time, entry.phase, entry.event_id, cells, creates=False)
        left = structs.replace(left, arrived=entry.arrived, test_mode=entry.test_mode)
        return self._stored(ordering.in_order([*played.ordered, left]), record_id, url)
