"""Names the object that an entry is of, where several may share its row and each is deleted by itself. Pure."""

from msgspec import structs

from hookmap.model.event import Event
from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.write.provenance import kind_of
from hookmap.sources.kit.members import member, text_of
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest

_STAND_SIDE_BY_SIDE = frozenset({"customer", "price", "product", "subscription"})
"""Any of these that passes the filters keeps the row. Of payments, builds and the like, the newest decides."""
_IDLE = frozenset({"incomplete", "incomplete_expired", "canceled", "cancelled"})
"""Statuses of a subscription that no deletion need follow."""


def with_owner(entry: Entry, record: Record, event: Event, bound: BoundMapping) -> Entry:
    if (owner := _owner(entry, record, event, bound)) is None:
        return entry
    is_idle = bound.plan.dialect.noun(event.type) == "subscription" and text_of(member(record.data, "status")) in _IDLE
    is_idle = is_idle or (record.filtered and not record.in_doubt)
    return structs.replace(entry, parent=owner, is_own_parent=True, kind=kind_of(event, bound), is_idle=is_idle)


def _owner(entry: Entry, record: Record, event: Event, bound: BoundMapping) -> str | None:
    model, dialect = bound.mapping.model, bound.plan.dialect
    if entry.parent and bound.plan.is_own_parent(event):
        return entry.parent
    if not (model.source.delete_on or model.on_filtered == "delete"):
        return None
    if record.parent and bound.plan.key_may_change(event) and not record.deleted:
        return record.parent
    if model.source.key and not dialect.key_optional and dialect.noun(event.type) in _STAND_SIDE_BY_SIDE:
        is_subject = not record.deleted and model.source.record in (None, dialect.record(event.type))
        return record.parent or (text_of(member(record.data, "id")) if is_subject else None) or None
    return digest(record.key) if bound.joins_by_match and not entry.parent else None  # The key may be an address.
