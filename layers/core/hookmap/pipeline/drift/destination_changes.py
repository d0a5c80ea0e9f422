"""Records how a destination's schema differs from the last one read."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from hookmap.mapping.model import MappingFile
from hookmap.model.schema import Field, Schema
from hookmap.pipeline.telemetry import log_error
from hookmap.store.drift import DestinationChange, DestinationLog
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MAX_CHANGES = 300


def table_of(mapping: MappingFile) -> str:
    return digest(mapping.destination.connection, mapping.destination.model_extra)


def record_changes(
    store: Store, mapping_id: str, mapping: MappingFile, old: Schema, new: Schema, *, has_units: bool
) -> None:
    """Never raises, and calls the table only if something differs."""
    try:
        if found := differences(old, new, table_of(mapping), store.clock.now(), has_units=has_units):
            store.drift.destinations.revise((mapping_id,), partial(_with, found))
    except Exception as error:
        log_error("a change in the destination was not recorded", error, mapping=mapping.name)


def differences(
    old: Schema, new: Schema, table: str = "", at: float = 0, *, has_units: bool = True
) -> list[DestinationChange]:
    """Removals come first, so that a field made again under its old name undoes its removal.

    `has_units` says that `old` was read with each field's currency and percent format.
    """
    if old.id != new.id:
        return []
    before, after = ({field.id: field for field in schema.fields} for schema in (old, new))
    changes: list[DestinationChange] = []
    for field_id in sorted(before | after, key=after.__contains__):
        was, now = before.get(field_id), after.get(field_id)
        if was != now:
            bound = [name for name, bound_id in old.bindings.items() if bound_id == field_id]
            own = [name for field in (was, now) if field for name in (field.name, field.label) if name]
            # A name that is bound to another field does not mean this one, whatever it is called now.
            names = tuple(
                name for name in dict.fromkeys([*bound, *own, field_id]) if _means(name, field_id, old, after)
            )
            base = DestinationChange("added", at, table, field_id, (now or before[field_id]).name, names)
            changes += _of_field(base, was, now, has_units=has_units)
    return changes


def _means(name: str, field_id: str, old: Schema, remaining: dict[str, Field]) -> bool:
    return old.bindings.get(name, field_id) == field_id or old.bindings[name] not in remaining


def _of_field(
    base: DestinationChange, was: Field | None, now: Field | None, *, has_units: bool
) -> Iterator[DestinationChange]:
    if was is None or now is None:
        yield replace(base, kind="added" if now else "removed", before=_type(was), after=_type(now))
        return
    for old_name, new_name in ((was.name, now.name), (was.label, now.label)):
        if old_name != new_name:
            yield replace(base, kind="renamed", before=old_name, after=new_name)
            break
    if _type(was) != _type(now):
        yield replace(base, kind="retyped", before=_type(was), after=_type(now))
        return
    if has_units and _with_unit(was) != _with_unit(now):
        yield replace(base, kind="retyped", before=_with_unit(was), after=_with_unit(now))
    before, after = ({option.id or option.name: option.name for option in field.options} for field in (was, now))
    for option_id in sorted(before | after, key=after.__contains__):
        if (old_name := before.get(option_id)) != (new_name := after.get(option_id)):
            kind = "option_added" if old_name is None else "option_removed" if new_name is None else "option_renamed"
            yield replace(base, kind=kind, option_id=option_id, before=old_name, after=new_name)


def _type(field: Field | None) -> str | None:
    return (field.native or field.type) if field else None


def _with_unit(field: Field) -> str | None:
    unit = field.currency or ("percent" if field.percent else None)
    return f"{_type(field)} in {unit}" if unit else _type(field)


def _with(found: Sequence[DestinationChange], log: DestinationLog) -> DestinationLog:
    """Several workers may find the same change. It is new unless it is the last thing known of its subject."""
    changes = list(log.changes)
    last = {_subject(change): (change.kind, change.before, change.after) for change in changes}
    for change in found[:MAX_CHANGES]:
        if last.get(_subject(change)) != (change.kind, change.before, change.after):
            reverts = any(_undoes(change, old) for old in changes)
            changes = [replace(old, undone=change.at) if _undoes(change, old) else old for old in changes]
            changes.append(replace(change, reverts=reverts))
    by_worth = sorted(range(len(changes)), key=lambda at: changes[at].kind == "removed" and not changes[at].undone)
    return replace(log, changes=tuple(changes[at] for at in sorted(by_worth[-MAX_CHANGES:])))


def _subject(change: DestinationChange) -> tuple[str | None, ...]:
    aspect = change.kind if change.kind in ("renamed", "retyped") else None
    return change.table, change.field_id, change.option_id, aspect


def _undoes(new: DestinationChange, old: DestinationChange) -> bool:
    if old.undone or old.table != new.table:
        return False
    if old.kind == "removed":
        return new.kind in ("added", "renamed") and (new.field_id == old.field_id or new.field in old.names)
    same_sort = old.kind == new.kind or (old.option_id is not None and new.option_id is not None)
    return old.field_id == new.field_id and same_sort and old.before is not None and new.after == old.before
