"""Which records an event links to. Mapping it with keys in place of row ids shows that, in each field's own order."""

from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple

from hookmap.model.event import Event
from hookmap.model.record import Record
from hookmap.model.references import NO_REFERENCES, References, SourceData, Unavailable
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.store.serialize import digest
from hookmap.transforms.value_types import items_of

Links = dict[str, tuple[str, ...]]
"""By field, the records that it links to."""
_MOST_MARKS = 50


class Wanted(NamedTuple):
    mapping: str
    key: str

    @classmethod
    def of_link(cls, link: str) -> "Wanted":
        return cls(*link.split(":", 1))

    @property
    def link(self) -> str:
        return f"{self.mapping}:{self.key}"

    @property
    def mark(self) -> str:
        """Stands for the key, which may be an address."""
        return digest(self.key, length=8)


class AskedRows:
    """`References` that note each row that is asked for, and give `mapping:key` as its id."""

    def __init__(self, data: References = NO_REFERENCES) -> None:
        self.links: dict[str, None] = {}
        self._data = data

    def row_id(self, mapping: str, key: str) -> str:
        self.links[link := Wanted(mapping, key).link] = None
        return link

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        return self._data.source_data(mapping, key)


def links_of(bound: BoundMapping, event: Event, data: References) -> list[Links]:
    """For each of the event's records, what `Entry.links` keeps, by field name."""
    asked = AskedRows(data)

    def links(record: Record) -> Links:
        cells = {name: tuple(items_of(record.fields.get(name) or [])) for name in bound.mapping.link_fields}
        return {name: ids for name, ids in cells.items() if ids and all(str(one) in asked.links for one in ids)}

    return list(map(links, bound.plan.map(event, asked, on_error=problem_or_raise)))


def named_by(record: Record, links: Links) -> set[Wanted]:
    """In its fields and in its filters."""
    return {*linked_by(links), *starmap(Wanted, (*record.looked_up, *record.linked))}


def linked_by(links: Links) -> Iterator[Wanted]:
    return (Wanted.of_link(link) for own in links.values() for link in own)


def marks_of_lookups(record: Record) -> dict[str, tuple[str, ...]]:
    """As `Entry.looked_up` has them."""
    marks: dict[str, tuple[str, ...]] = {}
    for wanted in starmap(Wanted, record.looked_up[:_MOST_MARKS]):
        marks[wanted.mapping] = (*marks.get(wanted.mapping, ()), wanted.mark)
    return marks


def id_read(record: Record, name: str) -> str:
    """A digest of the id that this field's lookup followed."""
    _, raw = record.inputs.get(name, (None, None))
    return digest([str(item.get("id") if isinstance(item, dict) else item) for item in items_of(raw)], length=8)
