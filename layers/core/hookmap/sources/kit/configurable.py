"""For senders that have no code of their own: settings say where an event's type, id, time and record are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from hookmap.model.event import Dialect
from hookmap.model.problem import ProblemError
from hookmap.sources.base import Delivery, Incoming
from hookmap.sources.kit.base_source import BaseSource
from hookmap.sources.kit.settings import About, CompiledWhenChecked, camel_case

if TYPE_CHECKING:
    from hookmap.paths import Path

Place = str | dict[Literal["path", "header"], str]
Places = Annotated[Place | list[Place] | None, CompiledWhenChecked()]

HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
_CREDENTIAL = re.compile(
    r"authoriz|authentic|auth(?!or)|cookie|credential|hmac|jwt|passw|secret|signature"
    r"|(?<!idempotency.)(?<!event.)(token|key$)"
)


def unknown_kind(event_type: str) -> str:
    """Nothing says whether `order.status.changed` is about an order or a status, so a `*` matches anything."""
    return ""


def listed(places: Places) -> list[Place]:
    return places if isinstance(places, list) else [] if places is None else [places]


def header_of(place: Place) -> str | None:
    return place["header"].lower() if isinstance(place, dict) and "header" in place else None


def format_places(places: Places) -> str:
    def format_one(place: Place) -> str:
        if isinstance(place, str):
            return place
        return f"the header {place['header']}" if "header" in place else place["path"]

    return " or ".join(map(format_one, listed(places)))


@lru_cache(maxsize=256)
def _path(text: str) -> "Path":
    from hookmap.paths import compile_path

    return compile_path(text)


def value_at(place: Place, body: Any, headers: Mapping[str, str]) -> Any:
    if isinstance(place, str):
        return _path(place).get(body)
    return headers.get(place["header"].lower()) if "header" in place else _path(place["path"]).get(body)


@dataclass(frozen=True, kw_only=True)
class ConfigurableSource(BaseSource):
    dialect: ClassVar[Dialect] = Dialect(kind=unknown_kind, key_optional=True, absent_means="unknown")

    event_type: Annotated[
        Places, About("Where the event's type is: a path, or {header: NAME}. Several are joined with dots.")
    ] = None
    event_time: Annotated[
        Places, About("Where the time of the event is: a path, or {header: NAME}. Of several, the first found.")
    ] = None
    keep_headers: Annotated[tuple[str, ...], About("Further headers to keep, for $event.headers.")] = ()
    timezone: Annotated[str | None, About("The zone of times that have no offset.")] = None
    locale: Annotated[str | None, About("How this app formats numbers and dates.")] = None

    def __post_init__(self) -> None:
        for name, places in self.places().items():
            is_malformed = any(not one or (isinstance(one, dict) and len(one) != 1) for one in listed(places))
            if is_malformed or places == []:
                raise ValueError(f"{camel_case(name)} takes either a path or {{header: NAME}}.")
        for header in self.named_headers():
            if not HEADER_NAME.fullmatch(header):
                raise ValueError(f"{header!r} is not the name of a header.")
            if _CREDENTIAL.search(header):
                raise ValueError(f"The header {header} looks like a credential, and those are never kept.")

    def places(self) -> dict[str, Places]:
        return {"event_type": self.event_type, "event_time": self.event_time}

    def named_headers(self) -> list[str]:
        in_places = (header_of(place) for places in self.places().values() for place in listed(places))
        return [header.lower() for header in (*in_places, *self.keep_headers) if header is not None]

    def kept_headers(self, request: Incoming) -> dict[str, str]:
        named = {name: request.headers[name] for name in self.named_headers() if name in request.headers}
        return super().kept_headers(request) | named

    def headers_for(self, event_type: str | None, now: float) -> dict[str, str]:
        """The headers in which the sender would give this type and time."""
        time, type_places = datetime.fromtimestamp(now, UTC).isoformat(), listed(self.event_type)
        type_parts = event_type.split(".", len(type_places) - 1) if event_type else []
        values = [*zip(type_places, type_parts, strict=False), *((place, time) for place in listed(self.event_time))]
        return {header: value for place, value in values if (header := header_of(place))}

    def stated_time(self, body: Any, delivery: Delivery) -> datetime | None:
        """None where `eventTime` finds nothing."""
        from hookmap.model.values import is_blank
        from hookmap.transforms.date.times import instant_of, read_time

        values = (value_at(place, body, delivery.headers) for place in listed(self.event_time))
        value = next((one for one in values if not is_blank(one)), None)
        if value is None:
            return None
        try:
            return instant_of(read_time(value, timezone=self.timezone, locale=self.locale), self.timezone)
        except ProblemError as error:
            raise ProblemError(
                "unreadable_event_time",
                f"The event's time, at {format_places(self.event_time)}, cannot be read. {error.problem.message}",
                fix="correct the connection's eventTime, or set its timezone or locale; then replay",
                value=value,
            ) from None

    def time_of(self, body: Any, delivery: Delivery, *, required: bool) -> datetime:
        if self.event_time is None:
            return delivery.received
        time = self.stated_time(body, delivery)
        if time is None and required:
            raise ProblemError(
                "missing_event_time",
                f"The event has no time at {format_places(self.event_time)}.",
                fix="correct the connection's eventTime, or remove it to order events by arrival; then replay",
            )
        return time or delivery.received
