"""References that go to the keys which their records have changed to."""

from dataclasses import dataclass

from hookmap.model.record import Record
from hookmap.model.references import DELETED, References, SourceData, Unavailable
from hookmap.pipeline.deliver.units import NewKeys


@dataclass(frozen=True, slots=True)
class Rekeyed:
    references: References
    new_keys: NewKeys

    def row_id(self, mapping: str, key: str) -> str | Unavailable | None:
        return self.references.row_id(mapping, now) if (now := self.key_of(mapping, key)) else DELETED

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        return self.references.source_data(mapping, now) if (now := self.key_of(mapping, key)) else DELETED

    def looked_up(self, record: Record) -> tuple[tuple[str, str], ...]:
        return tuple((mapping, self.key_of(mapping, key)) for mapping, key in record.looked_up)

    def key_of(self, mapping: str, key: str) -> str:
        return self.new_keys.get((mapping, key), key)
