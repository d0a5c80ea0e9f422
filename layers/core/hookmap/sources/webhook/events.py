"""From a body to its events, as a connection's settings describe them."""

from collections.abc import Mapping
from typing import Any, Literal

from hookmap.model.event import Dialect, Event, Stage
from hookmap.model.problem import ProblemError
from hookmap.sources.base import Delivery, Incoming
from hookmap.sources.kit.base_source import phase_of
from hookmap.sources.kit.batches import split
from hookmap.sources.kit.configurable import format_places, header_of, listed, value_at
from hookmap.sources.kit.declared import kind_of, mark_utc, matches, meaning_reader, rule_for
from hookmap.sources.kit.forms import nest_brackets
from hookmap.sources.kit.lifecycle import Lifecycle
from hookmap.sources.kit.members import scalar_text, text_of
from hookmap.sources.kit.request_parts import RequestParts
from hookmap.sources.layout import Item, Layout
from hookmap.sources.webhook.last_change import last_change
from hookmap.sources.webhook.settings import WebhookSettings

_ABSENT_MEANS: dict[bool | None, Literal["unchanged", "unknown"]] = {False: "unchanged", None: "unknown"}
"""By `wholeRecords`."""


def dialect_of(settings: WebhookSettings) -> Dialect:
    rules, kinds = settings.records or {}, settings.kinds or ()
    whole = settings.whole_objects if settings.whole_records else None
    return Dialect(
        record=lambda event_type: rule_for(event_type, rules).get("record", "$"),
        key=lambda event_type: tuple(rule_for(event_type, rules).get("key", ["id"])),
        kind=lambda event_type: kind_of(event_type, kinds),
        key_optional=not rules if settings.key_optional is None else settings.key_optional,
        whole_records=bool(settings.whole_records),
        absent_means=_ABSENT_MEANS.get(settings.whole_records),
        is_sent_whole=(lambda names: matches(".".join(names), whole)) if whole else None,
        meaning=meaning_reader(settings.fields) if settings.fields else Dialect().meaning,
        money_unit=None if settings.money_unit == "unconfirmed" else settings.money_unit,
        unit_unconfirmed=settings.money_unit == "unconfirmed",
        exponents=settings.exponents or {},
    )


def unpack(settings: WebhookSettings, body: Any) -> Any:
    """With the JSON in `jsonField` parsed. If that is the form's only field, it is the body."""
    name = settings.json_field
    if not (name and isinstance(body, dict) and isinstance(body.get(name), str)):
        return body
    from hookmap.sources.kit.body import parse_json

    inner = parse_json(body[name].encode())
    return inner if len(body) == 1 else {**body, name: inner}


def layout_of(settings: WebhookSettings, body: Any) -> Layout:
    body = nest_brackets(unpack(settings, body))
    items = split(body, settings.batch_paths, with_parents=False)
    if type(body) is dict:  # A form has each field of its batch a second time, under a name such as events[0][id].
        flat = tuple({f"{item.place[0]}[" for item in items if item.in_batch})
        body = {name: value for name, value in body.items() if not name.startswith(flat)}
    return Layout(body, items)


def events_in(
    settings: WebhookSettings, body: Any, delivery: Delivery, event_type: str | None, required: frozenset[str]
) -> list[Event]:
    """`required` names the settings, of `event_id` and `event_time`, that have to find a value.

    An item whose id or time cannot be read is marked `unreadable`, so that it does not hold up the rest of its batch.
    """
    events = []
    for item in split(nest_brackets(unpack(settings, body)), settings.batch_paths):
        if settings.fields and "utcTimes" in settings.fields:
            mark_utc(item.body, settings.fields)
        its_type = event_type or _type_of(settings, item, delivery.headers)
        place_id = f"{delivery.id}:{item.position}"
        event = Event(its_type, place_id, delivery.received, item.body, delivery.headers, phase_of(its_type))
        event.place_id = place_id if item.in_batch else None
        try:  # An event with no id still needs its time, which tells whether it predates an erasure.
            event.time = settings.time_of(item.body, delivery, required="event_time" in required)
        except ProblemError as error:
            event.unreadable = error.problem
        try:
            event.id = _id_of(settings, item, delivery, required="event_id" in required)
        except ProblemError as error:
            event.unreadable = error.problem
        event.stage = _stage_of(settings, event)
        if not (event.stage or settings.event_time):
            event.stage = last_change(event)
            event.undated = event.stage is not None
        if settings.test_mode:
            parts = RequestParts(Incoming("", delivery.headers, b"")).with_fields(item.body)
            event.test_mode = parts.matches(settings.test_mode)
        events.append(event)
    if all(event.unreadable for event in events):  # Then the setting is at fault, and one failure says so.
        require_readable(events)
    return events


def require_readable(events: list[Event]) -> list[Event]:
    for event in events:
        if event.unreadable:
            raise ProblemError.of(event.unreadable)
    return events


def _type_of(settings: WebhookSettings, item: Item, headers: Mapping[str, str]) -> str:
    parts = [text_of(value_at(place, item.body, headers)) for place in listed(settings.event_type)] or [""]
    if not parts[-1] and len(settings.batch_paths) > 1:
        parts[-1] = item.list_name
    if not parts[0]:  # A file has no headers, and the parts that are left would make a type that is never sent.
        return settings.default_type or ""
    return ".".join(filter(None, parts))


def _id_of(settings: WebhookSettings, item: Item, delivery: Delivery, *, required: bool) -> str:
    places = listed(settings.event_id)
    values = [value_at(place, item.body, delivery.headers) for place in places]
    if values and (first := text_of(values[0]).strip()):
        others = [scalar_text(value) if type(value) in (str, int, bool) else "" for value in values[1:]]
        event_id, is_of_request = ":".join([first, *others]), header_of(places[0]) is not None
    elif values and required:
        raise ProblemError(
            "missing_event_id",
            f"The event has no id (text or a whole number) at {format_places(places[0])}.",
            fix="correct the connection's eventId, or remove it to take every request as new; then replay",
        )
    else:
        # Never a hash of the body: two real events can have the same one.
        event_id, is_of_request = delivery.id, True
    return f"{event_id}:{item.position}" if event_id and is_of_request and item.in_batch else event_id


def _stage_of(settings: WebhookSettings, event: Event) -> Stage | None:
    rule = rule_for(event.type, settings.records) if settings.records else {}
    if "states" not in rule or not isinstance(record := value_at(rule.get("record", "$"), event.body, {}), dict):
        return None
    key = [text_of(value_at(path, event.body if path[0] == "$" else record, {})) for path in rule.get("key", ["id"])]
    if not (key and all(key)):
        return None
    lifecycle = Lifecycle(rule["states"], state_member=rule.get("stateField", "status"))
    return lifecycle.stage(":".join([rule.get("record", "$"), *key]), record)
