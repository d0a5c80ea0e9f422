"""The behaviour that most sources share, so that each module holds only what is particular to its app."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, ClassVar

from hookmap.model.event import Dialect, Event, Phase, Succession
from hookmap.model.names import split_words
from hookmap.model.rejection import Rejection
from hookmap.sources.base import UNAVAILABLE, Answer, Delivery, Incoming, Nonce, error_answer
from hookmap.sources.kit.batches import split
from hookmap.sources.kit.content_types import content_type_of, unreadable
from hookmap.sources.kit.request_parts import RequestParts
from hookmap.sources.kit.settings import camel_case
from hookmap.sources.kit.signature import Signature
from hookmap.sources.layout import Layout

_PHASES = {
    **dict.fromkeys(("create", "created", "creation"), Phase.CREATED),
    **dict.fromkeys(("delete", "deleted", "deletion", "destroy", "destroyed"), Phase.DELETED),
}
_LAST_SECOND = 253_402_300_799  # of the year 9999


def an_object(body: Any, app: str) -> dict[str, Any]:
    if not isinstance(body, dict):
        raise unreadable(f"A {app} event is a JSON object, and this is not one.", "check the connection's type")
    return body


def from_epoch(value: Any, per_second: int = 1) -> datetime | None:
    if type(value) is not int or not 0 <= value <= _LAST_SECOND * per_second:
        return None
    if per_second == 1:
        return datetime.fromtimestamp(value, UTC)
    seconds, part = divmod(value, per_second)
    return datetime.fromtimestamp(seconds, UTC).replace(microsecond=part * 1_000_000 // per_second)


def from_iso(value: Any) -> datetime | None:
    """None unless the text is a time with its offset."""
    try:
        time = datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else None
    except (TypeError, ValueError, OverflowError):
        return None


@lru_cache(maxsize=64)
def phase_of(event_type: str) -> Phase:
    """By the type's last word, so that `undeleted` is no deletion and `ORDER_DELETED` is one."""
    words = split_words(event_type)
    return _PHASES.get(words[-1].lower(), Phase.UPDATED) if words else Phase.UPDATED


def random_id() -> str:
    return os.urandom(16).hex()


def json_in(body: Any, name: str) -> Any:
    """The JSON that a form carries as its only field, else the body as it is."""
    if not (isinstance(body, dict) and len(body) == 1 and isinstance(body.get(name), str)):
        return body
    from hookmap.sources.kit.body import parse_json

    return parse_json(body[name].encode())


@dataclass(frozen=True, kw_only=True)
class BaseSource(ABC):
    __pydantic_config__: ClassVar[dict[str, Any]] = {"alias_generator": camel_case, "extra": "forbid"}

    title: ClassVar[str]
    setup_steps: ClassVar[tuple[str, ...]]
    secret_name: ClassVar[str]
    event_types: ClassVar[tuple[str, ...]] = ()
    is_thin: ClassVar[bool] = False
    signature: ClassVar[Signature]
    """A source whose scheme this cannot describe overrides `rejection` and `sign`."""
    dialect: ClassVar[Dialect] = Dialect()
    header_names: ClassVar[tuple[str, ...]] = ()
    """Kept with the body, beside its content type."""

    @abstractmethod
    def events(self, body: Any, delivery: Delivery) -> list[Event]:
        """The events in a parsed body."""

    @property
    def needs_secret(self) -> bool:
        return True

    @property
    def methods(self) -> frozenset[str]:
        return frozenset({"POST"})

    @classmethod
    def setting_fields(cls) -> tuple[str, ...]:
        return tuple(field.name for field in fields(cls))

    def probe(self, request: Incoming, verify_token: str | None = None) -> Answer | Rejection | None:
        return None

    def rejection(self, request: Incoming, secrets: Sequence[str], now: float) -> Rejection | None:
        return self.signature.rejection(RequestParts(request), secrets, now)

    def verify(self, request: Incoming, secrets: Sequence[str], now: float) -> bool:
        return self.rejection(request, secrets, now) is None

    def nonce(self, request: Incoming) -> Nonce | None:
        return None

    def sign(self, url: str, body: bytes, secret: str, *, event_type: str | None, now: float) -> Incoming:
        headers = {"content-type": content_type_of(body), **self.event_headers(body, event_type, now)}
        return self.signature.sign_headers(RequestParts(Incoming(url, headers, body)), secret, now)

    def event_headers(self, body: bytes, event_type: str | None, now: float) -> dict[str, str]:
        """For `sign`: the headers in which the app gives an event's type, id or time."""
        return {}

    def handshake(self, request: Incoming, secrets: Sequence[str]) -> Answer | None:
        return None

    def kept_headers(self, request: Incoming) -> dict[str, str]:
        return {name: request.headers[name] for name in ("content-type", *self.header_names) if name in request.headers}

    def kept_body(self, request: Incoming) -> bytes:
        return request.body

    def accepted(self) -> Answer:
        return Answer(202)

    def rejected(self) -> Answer:
        return error_answer(401, "the signature or token is not right")

    def unavailable(self) -> Answer:
        return UNAVAILABLE

    def read(self, delivery: Delivery) -> list[Event]:
        from hookmap.sources.kit.body import parse_body

        return self.events(parse_body(delivery.body, delivery.headers.get("content-type", "")), delivery)

    def layout(self, body: Any) -> Layout:
        return Layout(body, split(body, (), with_parents=False))

    def sample(self, body: Any, delivery: Delivery, event_type: str | None) -> list[Event]:
        events = self.events(body, delivery)
        if event_type:
            for event in events:
                if event.type != event_type:
                    event.type, event.phase = event_type, phase_of(event_type)
        return events

    def succession(self, event: Event) -> Succession | None:
        return None

    def envelop(self, record: Any) -> Any:
        return record

    def file_hosts(self) -> frozenset[str]:
        return frozenset()
