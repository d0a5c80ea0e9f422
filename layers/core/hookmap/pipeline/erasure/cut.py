"""Takes a person's events and list items out of a request, and leaves the others as they were."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any

from hookmap.engine.read.search import Search
from hookmap.engine.record.numbering import note_numbering, walk_over
from hookmap.model import jsontext
from hookmap.model.event import Dialect
from hookmap.model.gaps import GAP, SHORTENED, is_gap
from hookmap.model.problem import ProblemError
from hookmap.pipeline.erasure.words import Holds, words_in
from hookmap.pipeline.events import layout_of
from hookmap.project.compile import Connections
from hookmap.sources import SOURCE_TYPES, source_for
from hookmap.sources.kit.body import parse_body
from hookmap.sources.kit.content_types import JsonLines
from hookmap.sources.kit.forms import bracketed_parts
from hookmap.sources.kit.members import member, text_of
from hookmap.sources.layout import Item, Layout, Place
from hookmap.store.messages import Arrival

RecordPaths = Collection[tuple[Search, Dialect]]
"""The paths by which mappings make records of an event's items."""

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

    Where `paths` make records of a list within one of those, only its items go. An object whose members they make
    records of counts as a list. The events at the positions `going` go in any case, and those at `new` stay as they
    are.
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
        self._events = {item.place: item.body for item in layout.items}
        self._collections: set[Place] = set()
        """The lists and objects that `paths` go through, in the event at hand."""
        self._above_collections: set[Place] = set()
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
        return rest if self._events_left else _THEIRS

    def _item(self, node: Any, place: Place) -> Any:
        """The body, or an item of a list on the way to an event."""
        if place in self._going:
            return _THEIRS
        before = self._events_left
        self._events_left += place in self._events
        if place in self._new:
            return node
        if place in self._events:
            rest = self._event(node, place) if self._holds(_text(node)) else node
        else:
            rest = self._inner(node, place, needed=place in self._above_new)
        if rest is _THEIRS:
            self._events_left = before
        return rest

    def _event(self, node: Any, place: Place) -> Any:
        """`node` is its body, or the item of a batch that has that body as a member."""
        body = self._events[place]
        names = next(_names_to(body, node), ())
        for search, dialect in self._paths:
            with suppress(ProblemError):
                routes = walk_over(search, dialect, body).collections()
                self._collections |= {(*place, *names, *route) for route in routes}
        self._above_collections = _above(self._collections)
        rest = self._records(node, place) if place else self._inner(node, place, needed=False)
        if rest is not _THEIRS and self._paths:
            rest = deepcopy(rest)  # An earlier gap is shared with the body that was given.
            note_numbering(self._paths, body, member(rest, *names))
        self._collections, self._above_collections = set(), set()
        return rest

    def _inner(self, node: Any, place: Place, *, needed: bool) -> Any:
        """`needed` says that a new event lies beside it, and may read it through `_parent`."""
        if isinstance(node, list):
            return self._list(node, place, needed=needed)
        if not isinstance(node, dict):
            return node if needed or not self._holds(_text(node)) else _THEIRS
        if self._is_keyed(node, place):
            return self._keyed(node, place)
        members = {name: self._inner(value, (*place, name), needed=needed) for name, value in node.items()}
        members = {name: value for name, value in members.items() if not _spells_a_gap(name, members)}
        is_theirs = any(value is _THEIRS or self._holds(name) for name, value in members.items())
        return _THEIRS if is_theirs and not needed else members

    def _records(self, node: Any, place: Place) -> Any:
        """An item, or a part of one. It stays only if the values lie among records of which some are left."""
        if not self._holds(_text(node)):
            return node
        if not isinstance(node, list | dict) or not (place in self._collections or place in self._above_collections):
            return _THEIRS
        if isinstance(node, list):
            rest: Any = self._list(node, place, needed=False)
        elif self._is_keyed(node, place):
            rest = self._keyed(node, place)
        else:
            rest = {name: self._records(value, (*place, name)) for name, value in node.items()}
            return _THEIRS if any(value is _THEIRS or self._holds(name) for name, value in rest.items()) else rest
        return _THEIRS if all(map(is_gap, rest if isinstance(rest, list) else rest.values())) else rest

    def _list(self, items: list[Any], place: Place, *, needed: bool) -> list[Any]:
        kept = []
        for index, item in enumerate(items):
            if (its_place := (*place, index)) in self._events or its_place in self._above_events:
                rest = self._item(item, its_place)
            else:
                rest = item if needed and self._is_named(item) else self._records(item, its_place)
            kept.append(self._gap(item) if rest is _THEIRS else rest)
        return kept

    def _is_keyed(self, node: dict[str, Any], place: Place) -> bool:
        return place in self._collections and all(type(one) in (dict, list) for one in node.values())

    def _keyed(self, members: dict[str, Any], place: Place) -> dict[str, Any]:
        """A gap loses its name too, which is often the person's id."""
        kept: dict[str, Any] = {}
        for position, (name, value) in enumerate(members.items()):
            rest = _THEIRS if self._holds(name) else self._records(value, (*place, name))
            kept |= {f"{GAP}-{position}": self._gap(value)} if rest is _THEIRS else {name: rest}
        return kept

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


def _names_to(body: Any, node: Any) -> Iterator[tuple[str, ...]]:
    if node is body:
        yield ()
    elif isinstance(node, dict):
        yield from ((name, *names) for name, value in node.items() for names in _names_to(body, value))


def _spells_a_gap(name: str, members: dict[str, Any]) -> bool:
    """A form has each field of a list's items a second time, under a name such as `guests[0][email]`."""
    node: Any = members
    for part in bracketed_parts(name):
        if isinstance(node, list):
            node = node[int(part)] if part.isdecimal() and int(part) < len(node) else None
        elif isinstance(node, dict) and part not in node:
            return any(one.startswith(GAP) for one in node)
        else:
            node = member(node, part)
    return node is not members and type(node) is dict and is_gap(node)


def _above(places: Iterable[Place]) -> set[Place]:
    return {place[:length] for place in places for length in range(len(place))}


def _text(node: Any) -> str:
    return jsontext.dumps(node).decode()
