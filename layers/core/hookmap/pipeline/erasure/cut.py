"""Takes a person's events and list items out of a request, and leaves the others as they were."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from copy import deepcopy
from itertools import count
from typing import Any

from hookmap.engine.read.search import Search
from hookmap.engine.record.numbering import note_numbering
from hookmap.model import jsontext
from hookmap.model.event import Dialect
from hookmap.model.gaps import GAP, SHORTENED
from hookmap.model.problem import ProblemError
from hookmap.pipeline.erasure.words import Holds, words_in
from hookmap.pipeline.events import layout_of
from hookmap.project.compile import Connections
from hookmap.sources import SOURCE_TYPES, source_for
from hookmap.sources.kit.body import parse_body
from hookmap.sources.kit.content_types import JsonLines
from hookmap.sources.kit.members import member, text_of
from hookmap.sources.layout import Item, Layout, Place
from hookmap.store.messages import Arrival

RecordPaths = Collection[tuple[Search, Dialect]]
"""The paths by which mappings make several records of one event."""

_THEIRS = object()
"""Stands for data that has a value which no cut in a list removes."""


def cut(
    arrival: Arrival,
    body: bytes,
    connections: Connections,
    holds: Holds,
    paths: RecordPaths,
    *,
    going: Collection[int] = (),
    new: Collection[int] = (),
) -> bytes | None:
    """Without the events of a batch, or else the items of the outermost lists, that have a value. None if none is left.

    An object whose members `paths` make records of counts as a list. The events at the positions `going` go in any
    case, and those at `new` stay as they are.
    """
    try:
        layout = layout_of(arrival, body, connections)
    except ProblemError:
        return None
    return _Cut(layout, holds, paths, going, new).rest_of(body)


def cut_unknown(body: bytes, connections: Connections, holds: Holds, paths: RecordPaths) -> bytes | None:
    """As `cut`, for a body whose connection is not known. It counts as a batch if all that would split it agree."""
    try:
        parsed = parse_body(body)
    except ProblemError:
        return None
    batches: dict[tuple[Place, ...], Layout] = {}
    for settings in connections.values():
        with suppress(ProblemError):
            layout = source_for(settings).layout(parsed) if settings["type"] in SOURCE_TYPES else None
            if layout and any(item.in_batch for item in layout.items):
                batches[tuple(item.place for item in layout.items)] = layout
    agreed = batches.popitem()[1] if len(batches) == 1 else Layout(parsed, [Item(parsed)])
    return _Cut(agreed, holds, paths).rest_of(body)


def without_items(event_body: Any, holds: Holds, paths: RecordPaths = ()) -> Any:
    """As `cut`, for one event's parsed body."""
    rest = _Cut(Layout(event_body, [Item(event_body)]), holds, paths).rest()
    return None if rest is _THEIRS else rest


class _Cut:
    def __init__(
        self,
        layout: Layout,
        holds: Holds,
        paths: RecordPaths,
        going: Collection[int] = (),
        new: Collection[int] = (),
    ) -> None:
        self._body, self._holds, self._paths = layout.body, holds, paths
        self._keyed = {search.stem.names or () for search, _ in paths if ".." not in search.path.text}
        self._events = {item.place for item in layout.items}
        self._new = {item.place for item in layout.items if item.position in new}
        self._going = {item.place for item in layout.items if item.position in going}
        self._above_events, self._above_new = _above(self._events), _above(self._new)
        new_text = _text([item.body for item in layout.items if item.position in new])
        self._new_words, self._new_has_a_value = words_in(new_text), holds(new_text)
        self._events_left = 0

    def rest_of(self, sent: bytes) -> bytes | None:
        if (rest := self.rest()) is _THEIRS:
            return None
        # Other formats have parts that are not read, such as comments.
        if rest == self._body and sent.startswith((b"{", b"[")):
            return sent
        lines = rest if isinstance(self._body, JsonLines) else [rest]
        return b"\n".join(map(jsontext.dumps, lines)) + SHORTENED

    def rest(self) -> Any:
        rest = self._item(self._body, ())
        if not self._events_left:
            return _THEIRS
        if self._paths and self._events == {()} and rest != self._body:
            rest = deepcopy(rest)  # An earlier gap is shared with the body that was given.
            note_numbering(self._paths, self._body, rest)
        return rest

    def _item(self, node: Any, place: Place) -> Any:
        """The body, or an item of a list on the way to an event."""
        if place in self._going:
            return _THEIRS
        before = self._events_left
        self._events_left += place in self._events
        if place in self._new:
            return node
        if place in self._events and place:
            rest = _THEIRS if self._holds(_text(node)) else node
        else:
            rest = self._inner(node, place, needed=place in self._above_new)
        if rest is _THEIRS:
            self._events_left = before
        return rest

    def _inner(self, node: Any, place: Place, *, needed: bool) -> Any:
        """`needed` says that a new event lies beside it, and may read it through `_parent`."""
        if isinstance(node, list):
            return self._list(node, place, needed=needed)
        if not isinstance(node, dict):
            return node if needed or not self._holds(_text(node)) else _THEIRS
        if place in self._keyed and place not in self._above_events and all(type(one) is dict for one in node.values()):
            return dict(map(self._member, node.items(), count()))
        members = {name: self._inner(value, (*place, name), needed=needed) for name, value in node.items()}
        is_theirs = any(value is _THEIRS or self._holds(name) for name, value in members.items())
        return _THEIRS if is_theirs and not needed else members

    def _list(self, items: list[Any], place: Place, *, needed: bool) -> list[Any]:
        kept = []
        for index, item in enumerate(items):
            if (its_place := (*place, index)) in self._events or its_place in self._above_events:
                rest = self._item(item, its_place)
            else:
                rest = item if (needed and self._is_named(item)) or not self._holds(_text(item)) else _THEIRS
            kept.append(self._gap(item) if rest is _THEIRS else rest)
        return kept

    def _member(self, pair: tuple[str, Any], position: int) -> tuple[str, Any]:
        """A gap loses its name too, which is often the person's id."""
        return (f"{GAP}-{position}", self._gap(pair[1])) if self._holds(_text(pair)) else pair

    def _is_named(self, item: Any) -> bool:
        """Whether a new event may be about this item of a list beside it, such as a message's contact."""
        return self._new_has_a_value or text_of(member(item, "id")).lower() in self._new_words

    def _gap(self, item: Any) -> Any:
        """It keeps the lists and objects within, since they count towards later positions too."""
        if isinstance(item, list) and item:
            return list(map(self._gap, item))
        members = item.items() if isinstance(item, dict) else ()
        inner = {name: value for name, value in members if isinstance(value, dict | list) and not self._holds(name)}
        return {GAP: True, **{name: [] if value == [] else self._gap(value) for name, value in inner.items()}}


def _above(places: Iterable[Place]) -> set[Place]:
    return {place[:length] for place in places for length in range(len(place))}


def _text(node: Any) -> str:
    return jsontext.dumps(node).decode()
