"""Turns a pending record and its mapping into the plain data that `decide` takes. Pure."""

from collections.abc import Iterable

from msgspec import structs

from hookmap.mapping.model import MappingFile
from hookmap.model.event import Phase
from hookmap.model.record import Rule
from hookmap.model.references import UNRESOLVED_CODES
from hookmap.model.values import ABSENT
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import as_fallback, made_from_empty
from hookmap.pipeline.deliver.owners import with_owner
from hookmap.pipeline.deliver.references.linked_keys import id_read, marks_of_lookups
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.write.facts import RecordFacts, WriteSettings
from hookmap.pipeline.deliver.write.provenance import with_provenance
from hookmap.project.write_rules import fields_that_gain_options, holds_only_its_key
from hookmap.store.rows.ledger import Entry
from hookmap.store.runs import is_run_of
from hookmap.store.serialize import digest, tagged


def entry_of(pending: PendingRecord, bound: BoundMapping) -> Entry:
    record, event, ids = pending.record, pending.whole_event or pending.routed.event, bound.schema.bindings
    if pending.run.relink:
        cells = {ids[name]: value for name, value in record.fields.items()}
        return structs.replace(pending.order, token=pending.run.id, cells=cells, creates=False)
    if record.deleted and pending.child.removal:
        entry = structs.replace(pending.child.removal, token=pending.run.id)
    else:
        entry = with_provenance(_with_values(_without_values(pending, bound), pending, bound), record, event, bound)
    entry = with_owner(structs.replace(entry, size=0) if pending.whole_event else entry, record, event, bound)
    return as_fallback(entry, pending.merge.merged_at) if pending.merge.secondary else entry


def removal_of(pending: PendingRecord, bound: BoundMapping) -> Entry | None:
    """What says that the record has left its list, or that the object which it was made from is deleted."""
    removal = pending.child.removal
    return removal and with_owner(removal, pending.record, pending.routed.event, bound)


def _without_values(pending: PendingRecord, bound: BoundMapping) -> Entry:
    record, model = pending.record, bound.mapping.model
    deletes = record.deleted or (record.filtered and model.on_filtered == "delete" and not record.in_doubt)
    # An object held its row until it was deleted, which decides whether another's deletion was that of the last.
    has_held = bound.plan.is_own_parent(pending.routed.event) and not bound.traits.every_event
    may_create = pending.child.may_create or has_held
    makes_none = deletes or record.filtered or model.destination.mode == "update" or holds_only_its_key(record, model)
    return structs.replace(
        pending.order,
        token=pending.run.id,
        phase=Phase.DELETED if record.deleted else pending.order.phase,
        creates=may_create and pending.merge.may_create and not makes_none,
        deletes=deletes,
        in_doubt=record.in_doubt and model.on_filtered == "delete",
        looked_up=marks_of_lookups(record),
        looked_up_at=pending.routed.looked_up_at,
        is_revocable=pending.run.verdict is not None and not bound.traits.own_rows,
        confirmed=_has_the_key_that_the_source_has(pending),
        is_numbered=record.item_fields is not None,
        parent=None if deletes and not record.deleted else record.parent,
    )


def _has_the_key_that_the_source_has(pending: PendingRecord) -> bool:
    """Of tied events. The others are in a former key's ledger, where the writer would not see the tie."""
    change = pending.keys.removal if pending.keys and not pending.record.item_id else None
    return bool(change and change.confirmed and change.event_id == pending.order.event_id)


def _with_values(entry: Entry, pending: PendingRecord, bound: BoundMapping) -> Entry:
    record, event, model, ids = pending.record, pending.routed.event, bound.mapping.model, bound.schema.bindings
    rules = dict.fromkeys(record.fields, Rule.ON_CREATE) if model.destination.mode == "create" else record.rules or {}
    holders = _holder_ids(pending, bound)
    unread = [name for name in holders if record.inputs.get(name, (None, None))[1] is ABSENT]
    unread = _clearable(unread, model)
    unresolved = [problem.field for problem in record.problems if problem.code in UNRESOLVED_CODES]
    withdrawn = _clearable([*unresolved, *unread, *record.withdrawn], model)
    cleared = [name for name in withdrawn if name not in record.fields]
    cells = record.fields | dict.fromkeys(cleared)
    looking_up = {one.step for one in bound.plan.references if not one.links_rows}
    of_deleted = (one for one in record.problems if one.code == "deleted_reference" and one.step in looking_up)
    deleted = {one.field for one in of_deleted if not _may_have_read_another(pending, str(one.value))}
    read_for = holders | {name: id_read(record, name) for name in bound.mapping.lookup_fields}
    defaults = {name: Rule.REPLACE_OWN for name in unread if rules.get(name) is Rule.FALLBACK}
    rules = rules | defaults | dict.fromkeys(cleared, Rule.CLEAR_OWN)
    return structs.replace(
        entry,
        cells={ids[name]: tagged(value) for name, value in cells.items()},
        rules={ids[name]: rule for name, rule in rules.items() if name in cells},
        made_from_empty={ids[name]: was for name, was in made_from_empty(record, cells, event, bound.plan).items()},
        read_for={ids[name]: read for name, read in read_for.items() if name in cells},
        unread=tuple(ids[name] for name in cells if name in unread or (name in cleared and name in deleted)),
        links={ids[name]: links for name, links in pending.links.items()},
    )


def _may_have_read_another(pending: PendingRecord, key: str) -> bool:
    """Before it was known that a record which is now deleted had that key, the next to have it was meant."""
    meant = (one for (_, named), one in pending.meanings.items() if one and named == key)
    return pending.run.is_correction and any(one.row_key and not one.key for one in meant)


def _holder_ids(pending: PendingRecord, bound: BoundMapping) -> dict[str, str]:
    """A source that sends objects whole withdraws a member whether or not its object has changed."""
    ids = {} if bound.plan.dialect.sends_whole else bound.plan.holders.ids(pending.record, pending.routed.event)
    return {name: digest(own, length=8) for name, own in ids.items() if name not in bound.mapping.lookup_fields}


def facts_of(pending: PendingRecord, bound: BoundMapping) -> RecordFacts:
    mapping, ids = bound.mapping, bound.schema.bindings
    replayed = _clearable(mapping.model.fields, mapping.model) if pending.run.replay else []
    return RecordFacts(
        pending.record,
        pending.row,
        only_key=holds_only_its_key(pending.record, mapping.model),
        is_own_token=lambda token: is_run_of(token, mapping.id, pending.record.key or ""),
        in_doubt=pending.record.in_doubt and not pending.routed.event.partial,
        updates_in_doubt=mapping.updates_in_doubt,
        replay=pending.run.replay,
        is_correction=pending.run.is_correction,
        reads_other_events=bool(pending.record.looked_up or pending.links or pending.whole_event)
        and not bound.traits.is_final,
        carried=frozenset(ids[name] for name in pending.record.carried),
        carries_members=bound.plan.carries_members and not bound.traits.is_final,
        mapped_anew=frozenset(ids[name] for name in replayed),
        wrote_before=pending.run.action is not None,
        was_settled=pending.run.has_been_written,
        is_insisted_on=pending.run.is_asked_for and any(one.code == "order_unknown" for one in pending.run.problems),
        is_from_a_file=pending.routed.arrival.is_snapshot,
        absorbs=bool(pending.merge.absorbs),
        survivor=pending.merge.survivor,
        files=pending.files,
    )


def settings_of(bound: BoundMapping) -> WriteSettings:
    model = bound.mapping.model
    new_options = fields_that_gain_options(model, bound.schema)
    return WriteSettings(
        bound.schema, bound.traits, bound.key_field, bound.match_field, model.destination.mode, new_options
    )


def _clearable(names: Iterable[str | None], model: MappingFile) -> list[str]:
    fields = ((name, model.fields[name]) for name in names if name is not None and name in model.fields)
    wanted = [name for name, field in fields if (field.write, field.on_null) == ("always", "clear")]
    return [] if model.destination.mode == "create" else wanted
