"""Turns a pending record and its mapping into the plain data that `decide` takes. Pure."""

from msgspec import structs

from hookmap.mapping.model import MappingFile
from hookmap.model.event import Phase
from hookmap.model.record import Choice, Record, Rule
from hookmap.model.references import UNRESOLVED_CODES
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import as_fallback, made_from_empty
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.write.decide import RecordFacts, WriteSettings
from hookmap.pipeline.events import FOUND_BY
from hookmap.project.write_rules import fields_that_gain_options, holds_only_its_key
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest, tagged
from hookmap.transforms.value_types import items_of


def entry_of(pending: PendingRecord, bound: BoundMapping) -> Entry:
    record, model, ids = pending.record, bound.mapping.model, bound.schema.bindings
    if pending.child.removal and record.deleted:
        return structs.replace(pending.child.removal, token=pending.run.id)
    if pending.run.relink:
        cells = {ids[name]: value for name, value in record.fields.items()}
        return structs.replace(pending.order, token=pending.run.id, cells=cells, creates=False)
    rules = dict.fromkeys(record.fields, Rule.ON_CREATE) if model.destination.mode == "create" else record.rules or {}
    unresolved = _fields_to_clear(pending, model)
    looked_up = (name for name in bound.mapping.lookup_fields if name in record.fields or name in unresolved)
    looking_up = {one.step for one in bound.plan.references if not one.links_rows}
    deleted = {one.field for one in record.problems if one.code == "deleted_reference" and one.step in looking_up}
    deletes = record.deleted or (record.filtered and model.on_filtered == "delete" and not record.in_doubt)
    makes_none = deletes or record.filtered or model.destination.mode == "update" or holds_only_its_key(record, model)
    event, dialect, cells = pending.routed.event, bound.plan.dialect, record.fields | dict.fromkeys(unresolved)
    kind = dialect.kind(event.type) if dialect.is_sent_whole and model.has_own_key else ""
    choices = record.choices or {}
    if dialect.is_sent_whole:
        withdrawn = (name for name in cells if name in record.withdrawn or rules.get(name) is Rule.REPLACE_OWN)
        choices = dict.fromkeys(withdrawn, Choice(kind, None, (0,)))
    entry = structs.replace(
        pending.order,
        token=pending.run.id,
        phase=Phase.DELETED if record.deleted else pending.order.phase,
        cells={ids[name]: tagged(value) for name, value in cells.items()},
        rules={ids[name]: rule for name, rule in rules.items() if name in record.fields}
        | {ids[name]: Rule.CLEAR_OWN for name in unresolved},
        creates=pending.child.may_create and pending.merge.may_create and not makes_none,
        deletes=deletes,
        made_from_empty={ids[name]: was for name, was in made_from_empty(record, cells, event, bound.plan).items()},
        choices={ids[name]: choice for name, choice in choices.items()},
        kind=kind,
        id_kind="" if model.has_own_key or model.source.record else dialect.id_kind(event.type),
        read_for={ids[name]: _id_read(record, name) for name in looked_up},
        deleted_lookups=tuple(ids[name] for name in unresolved if name in deleted),
        links={ids[name]: links for name, links in pending.links.items()},
        parent=None if deletes and not record.deleted else record.parent,
    )
    return as_fallback(entry, pending.merge.merged_at) if pending.merge.secondary else entry


def _id_read(record: Record, name: str) -> str:
    _, raw = record.inputs.get(name, (None, None))
    return digest([str(item.get("id") if isinstance(item, dict) else item) for item in items_of(raw)], length=8)


def facts_of(pending: PendingRecord, model: MappingFile) -> RecordFacts:
    return RecordFacts(
        pending.record,
        pending.row,
        only_key=holds_only_its_key(pending.record, model),
        spared=pending.record.filtered and pending.record.in_doubt and not pending.routed.event.partial,
        replay=pending.run.replay,
        wrote_before=pending.run.action is not None,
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


def _fields_to_clear(pending: PendingRecord, model: MappingFile) -> list[str]:
    """Those whose reference was not found, or whose value is gone. They would keep an earlier event's."""
    record, arrival = pending.record, pending.routed.arrival
    unresolved = [problem.field for problem in record.problems if problem.code in UNRESOLVED_CODES]
    is_from_a_file = arrival.is_snapshot and FOUND_BY not in arrival.headers  # An export has only some members.
    return [
        name
        for name in (*unresolved, *(() if is_from_a_file else record.withdrawn))
        if name is not None
        and name in model.fields
        and name not in record.fields
        and (model.fields[name].write, model.fields[name].on_null) == ("always", "clear")
        and model.destination.mode != "create"
    ]
