"""What a write's decision is given, beside the row's ledger."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from hookmap.destinations.base import FileCopy, Traits
from hookmap.model.record import Record
from hookmap.model.schema import Schema
from hookmap.store.rows.ledger import Entry


@dataclass(frozen=True, slots=True)
class WriteSettings:
    """What the decision needs to know of a mapping and its destination."""

    schema: Schema
    traits: Traits
    key_field: str | None = None
    match_field: str | None = None
    mode: str = "upsert"
    new_options: frozenset[str] = frozenset()

    def posts(self, entry: Entry) -> bool:
        """Whether it is written as it is, whatever its place among the others."""
        return self.traits.every_event and not entry.deletes


@dataclass(frozen=True, slots=True)
class RecordFacts:
    """What the decision needs to know of a record and its run, beside its ledger entry."""

    record: Record
    row: str
    only_key: bool = False
    is_own_token: Callable[[str], bool] = lambda token: True
    """Whether an entry is of this record, and not of another that shares its row."""
    updates_in_doubt: bool = False
    """Its mapping does."""
    in_doubt: bool = False
    """Of its filters, where nothing else says so."""
    replay: bool = False
    is_correction: bool = False
    reads_other_events: bool = False
    """Its values depend on other events too, so an earlier try may have had others."""
    carried: frozenset[str] = frozenset()
    """The ids of `Record.carried`."""
    carries_members: bool = False
    """Its mapping's other events may have such fields."""
    mapped_anew: frozenset[str] = frozenset()
    """The ids of the fields where a replay takes back what its event wrote, if it now has no value."""
    wrote_before: bool = False
    was_settled: bool = False
    """Its event has been played among the others, though the ledger may have dropped it since."""
    is_insisted_on: bool = False
    """It has failed as `order_unknown`, and a person has replayed it."""
    is_from_a_file: bool = False
    absorbs: bool = False
    """Other records are being merged into it."""
    survivor: str | None = None
    former_key: str | None = None
    """The one that its row still has."""
    files: Mapping[str, FileCopy] = field(default_factory=dict)
