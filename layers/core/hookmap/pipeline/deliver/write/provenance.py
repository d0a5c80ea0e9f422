"""Adds to an entry what its cells were made from, which says whether a later event may replace them. Pure."""

from collections.abc import Iterable
from itertools import filterfalse
from zlib import crc32

from msgspec import structs

from hookmap.engine.record.inputs import member_count
from hookmap.engine.record.own_members import borrowed, empty_members, own_id
from hookmap.model.event import Event
from hookmap.model.record import Choice, Record, Rule
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.contest import copy_by, withdrawal_by
from hookmap.pipeline.deliver.owners import kind_of
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest


def with_provenance(entry: Entry, record: Record, event: Event, bound: BoundMapping) -> Entry:
    plan, ids, model = bound.plan, bound.schema.bindings, bound.mapping.model
    dialect, has_own_key = plan.dialect, model.has_own_key
    entry = structs.replace(
        entry,
        kind=kind_of(event, bound.mapping),
        of_one_object=tuple(ids[name] for name in record.of_one_object if ids[name] in entry.cells),
        of_its_list=tuple(ids[name] for name in _reading_the_parent(record, event, bound) if ids[name] in entry.cells),
        subject=_subject(record, event, bound),
        id_kind="" if has_own_key or model.source.record or event.abridged else dialect.id_kind(event.type),
    )
    entry = structs.replace(entry, choices=_choices(entry, record, event, bound))
    if not entry.cells:
        return entry
    present = plan.inputs.present(record, event)
    may_miss = event.abridged or (not dialect.partial and (entry.kind or not dialect.sends_whole))
    missed = plan.inputs.missed(record, present) if may_miss else {}
    is_measured = (present or missed) and not (dialect.sends_whole or dialect.partial)
    return structs.replace(
        entry,
        had=_marks(present),
        missed={ids[name]: _marks(paths) for name, paths in missed.items() if ids[name] in entry.cells},
        size=1 + member_count(record.data, (event.type, event.id, record.key)) if is_measured else 0,
        abridged=event.abridged and bool(missed),
    )


def _choices(entry: Entry, record: Record, event: Event, bound: BoundMapping) -> dict[str, Choice]:
    dialect, ids, model, kind = bound.plan.dialect, bound.schema.bindings, bound.mapping.model, entry.kind
    if dialect.partial:
        return {ids[name]: choice for name, choice in (record.choices or {}).items()}
    # Under a record path, a known app's events of all kinds are about the one object there.
    are_apart = dialect.key_optional or not model.source.record
    is_by_kind = dialect.sends_whole or (kind and model.has_own_key and are_apart)
    of_others = {ids[name] for name in borrowed(record, event, bound.plan.reads_for(event.type), dialect)}
    if kind and not is_by_kind:
        of_others = set(entry.cells)
    withdrawn = set[str]()
    if is_by_kind:
        defaulted = (field for field, rule in entry.rules.items() if rule is Rule.REPLACE_OWN)
        withdrawn = {ids[name] for name in record.withdrawn}.union(defaulted)
    # With no id, nothing shows that it is another object than the one that gave the value.
    if entry.subject or dialect.sends_whole:
        withdrawn |= {ids[name] for name in empty_members(record)} - of_others - entry.rules.keys()
    withdrawn -= set(entry.of_one_object)
    copies = {field: copy_by(kind) for field in sorted(of_others) if kind and entry.cells.get(field) is not None}
    return copies | {field: withdrawal_by(kind) for field in entry.cells if field in withdrawn}


def _reading_the_parent(record: Record, event: Event, bound: BoundMapping) -> list[str]:
    path = bound.mapping.record_search.path
    if not (record.parent and path.many and (item := path.pattern)):
        return []
    reads = bound.plan.reads_for(event.type)
    outside = (name for name in record.inputs if any(route[: len(item)] != item for route in reads.get(name, ())))

    def has_only_a_fallback_there(name: str) -> bool:
        spec, read = bound.mapping.model.fields[name], record.inputs[name][0]
        return not spec.steps and read in spec.from_ and not read.lstrip().startswith("$")

    return list(filterfalse(has_only_a_fallback_there, outside))


def _subject(record: Record, event: Event, bound: BoundMapping) -> str:
    name = record.key if bound.mapping.record_search.path.many else own_id(record, event)
    return digest(name, length=8) if name else ""


def _marks(paths: Iterable[str]) -> tuple[int, ...]:
    return tuple(sorted({crc32(path.encode()) & 0xFFFFF for path in paths}))
