"""Has a filter on a link tested again when the linked row is deleted by an event that happened before the run's own.

A row that comes late needs none of this, as the run waits for it.
"""

from collections.abc import Iterable

from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.references.late_changes import note_versions, wake_readers
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.rekeyed import Rekeyed
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.store.aws.table import Key
from hookmap.store.rows.copy_reads import CopyChange
from hookmap.store.rows.source_copies import copy_key
from hookmap.store.store import Store


def rows_tested(pending: PendingRecord, mapping: LiveMapping, references: Rekeyed) -> list[Wanted]:
    """Those that it has found, each by the key that the row has."""
    named = (Wanted(*one) for one in pending.record.linked if one[0] in mapping.links_tested)
    return list(filter(references.lookups.has_found_row, map(references.row_meant, named)))


def note_rows(store: Store, pending: PendingRecord, rows: Iterable[tuple[str, str]]) -> None:
    """Each is a mapping's id and a key. Look at their ledgers again afterwards."""
    note_versions(store, pending.run, pending.order.time, {_row_of(*one): None for one in rows})


def wake_testers(store: Store, deleting: PendingRecord) -> None:
    """Only later ones. A deletion is the last of its second, and two of one time could wake each other for ever."""
    change = CopyChange(deleting.run.id, deleting.order.time + 1)
    for key in deleting.own_keys:
        wake_readers(store, _row_of(deleting.run.mapping_id, key), change)


def _row_of(mapping_id: str, key: str) -> Key:
    return copy_key(mapping_id, key)[0], "row"
