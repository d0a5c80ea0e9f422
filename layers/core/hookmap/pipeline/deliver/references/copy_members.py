"""A source record's data as the cells of a copy's event, and back. Pure."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import structs

from hookmap.model import jsontext
from hookmap.model.event import Dialect
from hookmap.model.jsontext import Json
from hookmap.model.references import SourceData
from hookmap.model.values import Value
from hookmap.pipeline.deliver.references.trimming import trimmed
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import WHOLE, SourceCopy

_WITHIN = "\0"
"""Joins a member that events bring in parts to the name of one part."""


def trimmed_copy(copy: SourceCopy, paths: frozenset[str], dialects: Sequence[Dialect]) -> SourceCopy:
    """With only what `paths` read, in whichever of these dialects it is."""

    def trim(entry: Entry) -> Entry:
        data = assembled(entry.cells)
        kept = [trimmed(SourceData(data, copy.location, dialect), paths) for dialect in dialects] or [{}]
        parts = frozenset(name.partition(_WITHIN)[0] for name in entry.cells if _WITHIN in name)
        largest = max(kept, key=lambda one: len(jsontext.dumps(one)))
        cells = members_of(largest, Dialect(partial=parts))
        choices = {name: choice for name, choice in entry.choices.items() if name in cells}
        return structs.replace(entry, cells=cells, choices=choices)

    def left_of(kept: Collection[str] | None) -> tuple[str, ...]:
        return tuple(sorted(paths if kept is None else paths.intersection(kept)))

    answered = left_of(copy.paths)
    others = {one.token: own for one in copy.events if (own := left_of(copy.paths_of(one))) != answered}
    return structs.replace(copy, events=tuple(map(trim, copy.events)), paths=answered, paths_by_token=others)


def members_of(data: Value, dialect: Dialect) -> Json:
    if type(data) is not dict:
        return {WHOLE: data}
    members: Json = {}
    for name, value in data.items():
        if name in dialect.partial and type(value) is dict:
            members |= {f"{name}{_WITHIN}{part}": item for part, item in value.items()}
        else:
            members[name] = value
    return members


def assembled(members: Json) -> Value:
    if set(members) == {WHOLE}:
        return members[WHOLE]
    data = {name: value for name, value in members.items() if _WITHIN not in name}
    for name, within, part in (name.partition(_WITHIN) for name in members):
        if within:
            whole = data[name] if type(data.get(name)) is dict else {}
            data[name] = {**whole, part: members[name + within + part]}
    return data


def with_parts(data: Value, location: tuple[str, ...], parts: Mapping[str, Json]) -> Value:
    """`parts` are by the members of the body, in which the record lies at `location`."""
    if not parts or type(data) is not dict:
        return data
    if location:
        return data | parts.get(location[0], {}) if len(location) == 1 else data
    return data | {name: data.get(name, {}) | own for name, own in parts.items()}
