"""With no key field: the row that an unanswered write may have made, and whose id the ledger never got. Pure.

It is never deleted, as a person or another mapping may have made one that is just like it.
"""

from dataclasses import dataclass
from functools import cached_property

from hookmap.model.values import Value, is_blank
from hookmap.pipeline.deliver.write.facts import WriteSettings
from hookmap.pipeline.deliver.write.played import Played
from hookmap.pipeline.deliver.write.unconfirmed_writes import (
    earlier_tries,
    fingerprint,
    were_all_for_others,
)
from hookmap.store.rows.ledger import FORGOTTEN, Entry, unfolded
from hookmap.store.rows.unconfirmed import Unconfirmed
from hookmap.store.serialize import untagged


@dataclass(frozen=True)
class UnrecordedRow:
    played: Played
    settings: WriteSettings
    writes: Unconfirmed
    """Those that may have gone to such a row."""
    is_new_row: bool
    """The ledger named no row."""

    @cached_property
    def _authors(self) -> list[Entry]:
        """Those whose value of `matchOn` it may have. A write carries other events' values along with its own."""
        played = self.played
        has_others = self.is_new_row and not played.is_barred and (self._own_tries or self._is_deleted)
        others = (entry for entry in unfolded(played.known) if has_others and self._match_field in entry.cells)
        return [played.entry, *others] if self._knows_its_value else list(others)

    @property
    def values(self) -> list[Value]:
        """To look for. Where the record is to have a row, its own search covers its value."""
        field, played = self._match_field, self.played
        cells = (entry.cells[field] for entry in self._authors)
        held = played.after.get(field) if self.is_new_row and played.should_exist else None
        usable = (untagged(cell) for cell in cells if cell != FORGOTTEN and not (held and held.value == cell))
        return list({fingerprint(field, value): value for value in usable if not is_blank(value)}.values())

    @property
    def is_beyond_search(self) -> bool:
        """It has to go, and nothing says what it holds."""
        # The deletion has looked for the values of other events, which it took out of the ledger.
        is_searched = self._knows_its_value or (self._match_field and were_all_for_others(self._own_tries))
        return bool(self._own_tries) and self._is_deleted and not is_searched

    def is_sought_by_another(self, value: Value) -> bool:
        """That event's retry is still to come, and knows better what it sent."""
        mark = fingerprint(self._match_field, value)
        return any(mark in write.fingerprints for write in self.writes - self._own_tries)

    @property
    def _match_field(self) -> str:
        return self.settings.match_field or ""

    @property
    def _own_tries(self) -> Unconfirmed:
        return earlier_tries(self.played.entry, self.writes)

    @property
    def _is_deleted(self) -> bool:
        """For a test event, it is enough that live mode has taken over and makes no row."""
        played = self.played
        return not played.should_exist and (played.is_barred or played.living[0].deletes)

    @cached_property
    def _knows_its_value(self) -> bool:
        """A lookup, or a push, may have given this try another value than an earlier one had."""
        mark = fingerprint(self._match_field, untagged(self.played.entry.cells.get(self._match_field)))
        return any(mark in write.fingerprints for write in self._own_tries)
