"""References that go to the keys which their records have changed to."""

from dataclasses import dataclass

from hookmap.model.record import Record
from hookmap.model.references import DELETED, References, SourceData, Unavailable
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.units import NewKeys


@dataclass(frozen=True, slots=True)
class Rekeyed:
    references: References
    new_keys: NewKeys
    as_of: int | None = None
    """Data from before a change is still under the former key."""

    def row_id(self, mapping: str, key: str) -> str | Unavailable | None:
        return self.references.row_id(mapping, now) if (now := self._key(Wanted(mapping, key))) else DELETED

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        now = self._key(Wanted(mapping, key), self.as_of)
        return self.references.source_data(mapping, now) if now else DELETED

    def looked_up(self, record: Record) -> tuple[tuple[str, str], ...]:
        return tuple((mapping, self._key(Wanted(mapping, key), self.as_of)) for mapping, key in record.looked_up)

    def _key(self, wanted: Wanted, as_of: int | None = None) -> str:
        new = self.new_keys.get(wanted)
        return new.key if new and (as_of is None or new.time <= as_of) else wanted.key
