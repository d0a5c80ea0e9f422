"""What a mapping could read from a sample event."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hookmap.engine.read.location import Location
from hookmap.engine.read.scope import RecordScope, subject_currency
from hookmap.engine.read.search import Search
from hookmap.engine.read.source_units import ALWAYS, interpret
from hookmap.model.event import Event
from hookmap.model.problem import ProblemError
from hookmap.model.references import NO_REFERENCES
from hookmap.model.values import Value, is_blank
from hookmap.paths import format_path
from hookmap.sources import source_for
from hookmap.transforms.value_types import kind_of

Route = tuple[str | None, ...]
"""Member names, with None for every item of a list."""

_RECORDS_READ = 50
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_CAPITALS = frozenset({"api", "html", "id", "ip", "sku", "sms", "url"})


@dataclass(frozen=True, slots=True)
class SourceField:
    path: str
    label: str
    group: str
    value: Value
    """As the engine reads it, so perhaps `Money` or an instant. `model.values.plain` makes JSON of it."""
    kind: str
    """text, number, money, boolean, instant, list, object or null."""
    names: tuple[str, ...] = ()
    """The path's member names."""


@dataclass(frozen=True, slots=True)
class RecordChoice:
    path: str
    """For `source.record`."""
    label: str
    count: int
    """How many records the sample gives."""
    default: bool = False


def source_fields(
    source_connection: Mapping[str, Any], event: Event, record_path: str | None = None
) -> list[SourceField]:
    """The record's values, then those around it, then the delivery's. Raises `invalid_path` for `record_path`.

    Where the path makes several records, each value is that of the first record that has one.
    """
    sample = _Sample(source_connection, event)
    search = Search(record_path or sample.subject_path)
    found: dict[str, SourceField] = {}
    for record in search.in_body(sample.scope)[:_RECORDS_READ]:
        for field in sample.fields(record, ""):
            if field.path not in found or is_blank(found[field.path].value):
                found[field.path] = field
    if search.path.names != ():
        found |= {field.path: field for field in sample.fields(sample.root, "$", beside=search.path.pattern)}
    delivery = {"type": event.type, "id": event.id, "time": event.time}
    delivery |= {f"headers.{name.lower()}": value for name, value in event.headers.items()}
    return [
        *sorted(found.values(), key=lambda field: field.group != "Answers"),
        *(
            SourceField(f"$event.{name}", label_of(name), "Delivery", value, _kind(value), ("event", *name.split(".")))
            for name, value in delivery.items()
        ),
    ]


def record_choices(event: Event, source_connection: Mapping[str, Any] | None = None) -> list[RecordChoice]:
    """The source's own record, then each list of objects that could make a record an item."""
    sample = _Sample(source_connection or {"type": "webhook"}, event)
    counts: dict[Route, int] = {}
    for route, spot in _spots(sample.root, ()):
        if route[-1:] == (None,) and type(spot.value) is dict:
            counts[route] = counts.get(route, 0) + 1
    return [
        RecordChoice(sample.subject_path, sample.subject, 1, default=True),
        *(RecordChoice(format_route(route, "$"), sample.list_label(route), count) for route, count in counts.items()),
    ]


def words_of(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name)]


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "uses")):
        return word[:-2]
    return word if len(word) < 4 or word.endswith(("ss", "us", "is")) else word.removesuffix("s")


def label_of(*names: str) -> str:
    text = " ".join(word.upper() if word in _CAPITALS else word for name in names for word in words_of(name) or [name])
    return text[:1].upper() + text[1:]


def subject_of(source_connection: Mapping[str, Any], event: Event) -> str:
    """What the event is about, as people say it: Charge, Product."""
    return _Sample(source_connection, event).subject


class _Sample:
    def __init__(self, connection: Mapping[str, Any], event: Event) -> None:
        self._type = connection["type"]
        self._dialect = source_for(connection).dialect
        self.scope = RecordScope(event, self._dialect, NO_REFERENCES)
        self.root = Location(event.body, (), ())
        self.subject_path = self._dialect.record(event.type)
        search = Search(self.subject_path)
        self._subject_names = search.path.pattern or ()
        self._currency = subject_currency(self.scope)
        subject = search.path.get(event.body)
        said = subject.get("object") if self._type == "stripe" and type(subject) is dict else None
        named = [name for name in self._subject_names if name not in ("data", "object", "event")]
        noun = said if type(said) is str else named[-1] if named else re.split(r"[./:]", event.type)[0]
        self.subject = singular(label_of(noun)) or "Record"
        self._questions = _questions(subject) if self._type == "typeform" else {}

    def fields(self, start: Location, root: str, beside: tuple[str, ...] | None = None) -> Iterator[SourceField]:
        """`beside` names the record, whose values are listed already."""
        places: dict[Route, list[Location]] = {}
        for route, spot in _spots(start, ()):
            if route and not (beside and spot.names[: len(beside)] == beside):
                places.setdefault(route, []).append(spot)
        for route, spots in places.items():
            if any(_opens(spot.value) for spot in spots):
                continue
            values = [self._read(spot) for spot in spots]
            value = values if None in route else values[0]
            group, label = self._heading(spots[0].names, route, len(start.names))
            names = tuple(name for name in route if name is not None)
            yield SourceField(format_route(route, root), label, group, value, _kind(value), names)

    def list_label(self, route: Route) -> str:
        return label_of(*self._within([name for name in route if name is not None])[1]) or "Items"

    def _read(self, spot: Location) -> Value:
        try:
            return interpret(spot, self._dialect, ALWAYS, self._currency)
        except ProblemError:  # An amount with no currency. Mapping it will say so.
            return spot.value

    def _within(self, names: list[str]) -> tuple[str, list[str]]:
        depth = len(self._subject_names)
        owner, names = (
            (self.subject, names[depth:]) if tuple(names[:depth]) == self._subject_names else ("Event", names)
        )
        return owner, [name for name in names[:-1] if name != "data"] + names[-1:]

    def _heading(self, from_root: tuple[str, ...], route: Route, record_depth: int) -> tuple[str, str]:
        owner, names = self._within(list(from_root))
        if self._type == "typeform" and names[0:1] == ["answer"] and len(names) > 1:
            return "Answers", " ".join([self._questions.get(names[1], label_of(names[1])), *names[2:]])
        if self._type == "shopify" and names[0:1] == ["variants"] and "inventory" in names[-1]:
            return "Inventory", label_of(*names[1:])
        if len(names) < 2:
            return owner, label_of(*names)
        is_item = None in route or record_depth > len(self._subject_names)
        return singular(label_of(names[0])) if is_item else label_of(names[0]), label_of(*names[1:])


def _opens(value: Value) -> bool:
    """A list of plain values is one value."""
    if type(value) is list:
        return any(type(item) is dict for item in value)
    return type(value) is dict and bool(value)


def _spots(spot: Location, route: Route) -> Iterator[tuple[Route, Location]]:
    yield route, spot
    if not _opens(spot.value):
        return
    parents = (*spot.parents, spot.value)
    if type(spot.value) is dict:
        for name, member in spot.value.items():
            yield from _spots(Location(member, (*spot.names, name), parents), (*route, name))
    else:
        for item in spot.value:
            if type(item) is dict:
                yield from _spots(Location(item, spot.names, parents), (*route, None))


def format_route(route: Route, root: str) -> str:
    text = "".join("[*]" if name is None else format_path(("_", name))[1:] for name in route)
    return root + text if root else text.removeprefix(".")


def _kind(value: Value) -> str:
    return (kind_of(value).name or "null").lower()


def _questions(response: Value) -> dict[str, str]:
    """A Typeform question's wording, by its id and by its ref."""
    definition = response.get("definition") if type(response) is dict else None
    questions = definition.get("fields") if type(definition) is dict else None
    return {
        question[name]: question["title"]
        for question in (questions if type(questions) is list else [])
        for name in ("id", "ref")
        if type(question) is dict and type(question.get(name)) is type(question.get("title")) is str
    }
