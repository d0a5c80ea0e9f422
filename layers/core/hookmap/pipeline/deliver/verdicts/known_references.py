"""References that give only what is known to have been so at an event's time, and raise for anything else.

A filter that reads them fails, or holds, only where that is certain: what cannot be read settles no condition.
"""

from dataclasses import dataclass

from hookmap.model.problem import ProblemError
from hookmap.model.references import DELETED, SourceData, Unavailable, as_filters_read
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.rekeyed import Rekeyed
from hookmap.store.store import Store


@dataclass(frozen=True, slots=True)
class KnownReferences:
    store: Store
    mappings: MappingSet
    references: Rekeyed
    """With a view as of the event's time."""

    def row_id(self, mapping: str, key: str) -> str | Unavailable:
        """An app does not say which rows it had at an earlier time, so only hookmap's own events can show one."""
        references, wanted = self.references, Wanted(mapping, key)
        found, lookups, time = references.row_id(mapping, key), references.lookups, references.occasion.time
        row = meant if (meant := references.row_meant(wanted)).key else wanted
        if isinstance(found, str) and lookups.has_had_its_row(row, since=time):
            return found
        if found is DELETED and TIMELESS <= (lookups.deleted_at(row) or 0) < time:
            return DELETED
        raise _not_known(wanted)

    def source_data(self, mapping: str, key: str) -> SourceData:
        references, wanted = self.references, Wanted(mapping, key)
        data = as_filters_read(references.source_data(mapping, key))
        if isinstance(data, SourceData) and data.is_as_it_was:
            stored_under = (meant.key if (meant := references.meant(wanted)) else "") or key
            runs = self.store.runs.of_key(self.mappings[mapping].id, stored_under)
            if not ((data.test_mode and not references.occasion.test_mode) or any(run.is_erased for run in runs)):
                return data
        raise _not_known(wanted)


def _not_known(wanted: Wanted) -> ProblemError:
    return ProblemError(
        "missing_reference", f"This record of {wanted.mapping} is not known as it was.", value=wanted.key
    )
