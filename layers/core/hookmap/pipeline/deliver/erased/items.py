"""Keeps a list that an erasure has taken an item from out of totals, and whatever else reads it as a whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from hookmap.api.outcome import Rejected
from hookmap.model import jsontext
from hookmap.model.event import Event
from hookmap.model.gaps import ERASED, has_gap, is_gap
from hookmap.model.values import ABSENT
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.units import Lacking, RoutedEvent
from hookmap.pipeline.erasure.cut import RecordPaths, without_items
from hookmap.pipeline.erasure.words import EMAIL, Holds
from hookmap.readers.base import Names
from hookmap.sources.kit.batches import PARENT


def with_erased_items_checked(mapping: LiveMapping, routed: RoutedEvent) -> RoutedEvent:
    """One record made of the whole list is the erased person's too. The engine fails any other that needs the list."""
    if (
        not routed.event.shortened
        or reads_single_items(mapping, routed.event)
        or (routed.lacking and routed.lacking.required)
    ):
        return routed
    if not reads_a_shortened_list(mapping, routed.event):
        return routed
    return replace(routed, lacking=Lacking(Rejected(ERASED), required=True))


def reads_a_shortened_list(mapping: LiveMapping, event: Event) -> bool:
    plan, lists = mapping.bare, set(_lists_with_gaps(event.body, ()))
    if not lists or plan.deletes(event.type):
        return False
    reads = plan.filter_reads(event.type).union(*plan.reads_for(event.type).values())
    return plan.reads_anywhere(event.type) or any(_overlap(read, names) for read in reads for names in lists)


def is_only_an_item(holds: Holds, event: Event, mappings: Sequence[LiveMapping]) -> bool:
    """Whether the person is not the event's subject, but an item of a list.

    That is a list that a mapping makes records of, or any other if those records have addresses of their own.
    """
    if (rest := without_items(event.body, holds, record_paths(mappings))) is None:
        return False
    lists, shorter = set(_lists_with_gaps(rest, ())), replace(event, body=rest, shortened=True)
    dividing = [mapping for mapping in mappings if reads_single_items(mapping, shorter)]
    if any(_overlap(mapping.record_search.path.pattern or (), names) for mapping in dividing for names in lists):
        return True
    records = (record for mapping in dividing for record in mapping.bare.map(shorter))
    return bool(lists) and any(EMAIL.search(jsontext.dumps(record.data).decode()) for record in records)


def expands(mapping: LiveMapping) -> bool:
    return mapping.record_search.path.many


def reads_single_items(mapping: LiveMapping, event: Event) -> bool:
    """Whether its records are a list's items, or one that it picks by position and that no erasure has touched."""
    if not _picks_an_item(mapping):
        return expands(mapping)
    record = mapping.record_search.path.get(event.body)
    return record is not ABSENT and not has_gap(record)


def _picks_an_item(mapping: LiveMapping) -> bool:
    return any(type(key) is int for key in mapping.record_search.path.names or ())


def record_paths(mappings: Iterable[LiveMapping]) -> RecordPaths:
    dividing = (mapping for mapping in mappings if expands(mapping) or _picks_an_item(mapping))
    return [(mapping.record_search, mapping.bare.dialect) for mapping in dividing]


def _lists_with_gaps(node: Any, names: Names) -> Iterator[Names]:
    """Not those around an event of a batch, which are no part of its record. The engine checks how each is read."""
    if isinstance(node, list):
        if any(map(is_gap, node)):
            yield names
        for item in node:
            yield from _lists_with_gaps(item, names)
    elif isinstance(node, dict) and not is_gap(node):
        if any(type(member) is dict and is_gap(member) for member in node.values()):
            yield names
        for name in node.keys() - {PARENT}:
            yield from _lists_with_gaps(node[name], (*names, name))


def _overlap(one: Names, other: Names) -> bool:
    return one[: len(other)] == other[: len(one)]
