"""Adds to an entry what its cells were made from, which says whether a later event may replace them. Pure."""

from collections.abc import Iterable
from zlib import crc32

from msgspec import structs

from hookmap.engine.record.inputs import member_count
from hookmap.model.event import Event
from hookmap.model.record import Choice, Record, Rule
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.owners import kind_of
from hookmap.sources.kit.members import member, text_of
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest


def with_provenance(entry: Entry, record: Record, event: Event, bound: BoundMapping) -> Entry:
    plan, ids, model = bound.plan, bound.schema.bindings, bound.mapping.model
    dialect, kind, has_own_key = plan.dialect, kind_of(event, bound.mapping), model.has_own_key
    choices = {ids[name]: choice for name, choice in (record.choices or {}).items()}
    of_one_object = tuple(ids[name] for name in record.of_one_object if ids[name] in entry.cells)
    # Under a record path, a known app's events of all kinds are about the one object there.
    if dialect.sends_whole or (kind and has_own_key and (dialect.key_optional or not model.source.record)):
        defaulted = (field for field, rule in entry.rules.items() if rule is Rule.REPLACE_OWN)
        withdrawn = {ids[name] for name in record.withdrawn}.union(defaulted).difference(of_one_object)
        choices = {field: Choice(kind, None, (0,)) for field in entry.cells if field in withdrawn}
    entry = structs.replace(
        entry,
        choices=choices,
        kind=kind,
        of_one_object=of_one_object,
        subject=_subject(record, bound) if has_own_key and bound.mapping.has_cases else "",
        id_kind="" if has_own_key or model.source.record or event.abridged else dialect.id_kind(event.type),
    )
    if not entry.cells:
        return entry
    present = plan.inputs.present(record, event)
    may_miss = event.abridged or (not dialect.partial and (kind or not dialect.sends_whole))
    missed = plan.inputs.missed(record, present) if may_miss else {}
    is_measured = (present or missed) and not (dialect.sends_whole or dialect.partial)
    return structs.replace(
        entry,
        had=_marks(present),
        missed={ids[name]: _marks(paths) for name, paths in missed.items() if ids[name] in entry.cells},
        size=1 + member_count(record.data, (event.type, event.id, record.key)) if is_measured else 0,
        abridged=event.abridged and bool(missed),
    )


def _subject(record: Record, bound: BoundMapping) -> str:
    own_id = record.key if bound.mapping.record_search.path.many else text_of(member(record.data, "id"))
    return digest(own_id, length=8) if own_id else ""


def _marks(paths: Iterable[str]) -> tuple[int, ...]:
    return tuple(sorted({crc32(path.encode()) & 0xFFFFF for path in paths}))
