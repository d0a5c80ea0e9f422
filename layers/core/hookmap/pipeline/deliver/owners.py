"""Names the object that an entry is of, where several may share its row and each is deleted by itself. Pure."""

from msgspec import structs

from hookmap.model.event import Event
from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.sources.kit.members import member, text_of
from hookmap.store.rows.ledger import ANY_KIND, Entry
from hookmap.store.serialize import digest

_STAND_SIDE_BY_SIDE = frozenset({"customer", "price", "product", "subscription"})
"""Any of these that passes the filters keeps the row. Of payments, builds and the like, the newest decides."""
_IDLE = frozenset({"incomplete", "incomplete_expired", "canceled", "cancelled"})
"""Statuses of a subscription that no deletion need follow."""


def kind_of(event: Event, mapping: LiveMapping) -> str:
    """For `Entry.kind`. A row under one object's own id needs none, unless events of other kinds may fill it."""
    dialect, model = mapping.bare.dialect, mapping.model
    if dialect.whole_records:  # Where its other objects are whole too, any event may hold the mapping's.
        return (dialect.is_sent_whole and model.source.record) or dialect.object_kind(event.type)
    is_shared = model.has_own_key or (model.source.record and not dialect.sends_whole)
    return dialect.object_kind(event.type) if is_shared and not dialect.partial else ""


def with_owner(entry: Entry, record: Record, event: Event, bound: BoundMapping) -> Entry:
    owner = _object_id(entry, record, event, bound.mapping, is_a_table=not bound.traits.own_rows)
    if owner is None and bound.joins_by_match and not entry.parent:
        owner = digest(record.key)  # The key may be an address.
    return _owned(entry, owner, record, event, bound.mapping, is_a_table=not bound.traits.own_rows)


def with_source_owner(entry: Entry, record: Record, event: Event, mapping: LiveMapping) -> Entry:
    """For the copy that lookups read, which has to agree with the row."""
    entry = structs.replace(entry, parent=record.parent)
    owner = _object_id(entry, record, event, mapping, is_a_table=True)
    return _owned(entry, owner, record, event, mapping, is_a_table=True)


def _owned(
    entry: Entry, owner: str | None, record: Record, event: Event, mapping: LiveMapping, *, is_a_table: bool
) -> Entry:
    if owner is None:
        return entry
    has_ended = _is_subscription(event, mapping) and text_of(member(record.data, "status")) in _IDLE
    is_held_back = record.filtered and not record.in_doubt
    is_idle, side_by_side = has_ended or is_held_back, mapping.bare.dialect.noun(event.type) in _STAND_SIDE_BY_SIDE
    gives_way = is_a_table and side_by_side and (has_ended or (is_held_back and mapping.model.on_filtered != "update"))
    # Its kind is only guessed from the event's type, and another product's list may have come under another.
    is_guessed = mapping.bare.dialect.key_optional and mapping.bare.item_keys_may_change(event)
    kind = ANY_KIND if entry.deletes and is_guessed else kind_of(event, mapping)
    return structs.replace(entry, parent=owner, is_own_parent=True, kind=kind, is_idle=is_idle, gives_way=gives_way)


def _object_id(entry: Entry, record: Record, event: Event, mapping: LiveMapping, *, is_a_table: bool) -> str | None:
    model, plan = mapping.model, mapping.bare
    if entry.parent and plan.is_own_parent(event):
        return entry.parent
    if not (
        model.source.delete_on or model.on_filtered == "delete" or (is_a_table and _is_subscription(event, mapping))
    ):
        return None
    if record.parent and plan.key_may_change(event) and not record.deleted:
        return record.parent
    has_ids = not plan.dialect.key_optional or (record.parent and plan.item_keys_may_change(event))
    if model.source.key and has_ids and plan.dialect.noun(event.type) in _STAND_SIDE_BY_SIDE:
        is_subject = not record.deleted and model.source.record in (None, plan.dialect.record(event.type))
        return record.parent or (text_of(member(record.data, "id")) if is_subject else None) or None
    return None


def _is_subscription(event: Event, mapping: LiveMapping) -> bool:
    return mapping.bare.dialect.noun(event.type) == "subscription"
