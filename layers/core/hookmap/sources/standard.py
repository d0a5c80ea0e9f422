"""Standard Webhooks, and Svix, which uses the same headers with another prefix."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from hookmap.model.event import Dialect, Event
from hookmap.model.rejection import Rejection
from hookmap.net.standard_webhooks import key_of, v1
from hookmap.sources.base import Answer, Delivery, Incoming
from hookmap.sources.kit.base_source import from_iso, phase_of, random_id
from hookmap.sources.kit.batches import split
from hookmap.sources.kit.configurable import ConfigurableSource, listed, unknown_kind, value_at
from hookmap.sources.kit.members import member, text_of
from hookmap.sources.kit.request_parts import RequestParts
from hookmap.sources.kit.signature import Signature
from hookmap.sources.kit.signing import to_bytes

_SIGNATURES = {
    prefix: Signature(
        header=f"{prefix}-signature",
        separator=" ",
        prefix="v1,",
        encoding="base64",
        secret_encoding="base64",
        time_header=f"{prefix}-timestamp",
        signs=f"{{header:{prefix}-id}}.{{time}}.{{body}}",
    )
    for prefix in ("webhook", "svix")
}


@dataclass(frozen=True, kw_only=True)
class StandardSource(ConfigurableSource):
    title = "Standard Webhooks or Svix"
    secret_name = "Signing secret"
    setup_steps = (
        "In the sending app, add an endpoint with the URL {url}.",
        "Copy the endpoint's signing secret, which starts with whsec_.",
    )
    dialect: ClassVar[Dialect] = Dialect(
        record=lambda event_type: "$.data", kind=unknown_kind, key_optional=True, absent_means="unknown"
    )

    signature = _SIGNATURES["webhook"]

    def rejection(self, request: Incoming, secrets: Sequence[str], now: float) -> Rejection | None:
        if not _header(request, "id"):
            return Rejection.NO_SIGNATURE
        return _SIGNATURES[_prefix(request)].rejection(RequestParts(request), secrets, now)

    def handshake(self, request: Incoming, secrets: Sequence[str]) -> Answer | None:
        challenge = request.headers.get("webhook-challenge")
        signers = (secret for secret in secrets if self.rejection(request, [secret], 0) in (None, Rejection.TOO_OLD))
        if challenge is None or (secret := next(signers, None)) is None:
            return None
        proof = v1(hmac.digest(key_of(secret), b"wev-v1", "sha256"), to_bytes(challenge))
        return Answer(200, headers={"webhook-challenge-response": proof})

    def kept_headers(self, request: Incoming) -> dict[str, str]:
        # Always the id that was signed, whichever prefix it came under.
        return super().kept_headers(request) | {"webhook-id": _header(request, "id")}

    def event_headers(self, body: bytes, event_type: str | None, now: float) -> dict[str, str]:
        return {**self.headers_for(event_type, now), "webhook-id": f"msg_{random_id()}"}

    def events(self, body: Any, delivery: Delivery) -> list[Event]:
        return self._events(body, delivery, None, time_required=True)

    def sample(self, body: Any, delivery: Delivery, event_type: str | None) -> list[Event]:
        return self._events(body, delivery, event_type, time_required=False)

    def _events(self, body: Any, delivery: Delivery, event_type: str | None, *, time_required: bool) -> list[Event]:
        message_id, events = delivery.headers.get("webhook-id") or delivery.id, []
        for item in split(body, ()):
            its_type = event_type or self._type_of(item.body, delivery)
            event_id = f"{message_id}:{item.position}" if message_id and item.in_batch else message_id
            # Not `webhook-timestamp`, which is the time of this attempt: by it, a retry would overtake newer events.
            advised = from_iso(member(item.body, "timestamp")) if self.event_time is None else None
            time = advised or self.time_of(item.body, delivery, required=time_required)
            events.append(Event(its_type, event_id, time, item.body, delivery.headers, phase_of(its_type)))
        return events

    def _type_of(self, body: Any, delivery: Delivery) -> str:
        if self.event_type is None:
            return text_of(member(body, "type")) or text_of(member(body, "event_type"))
        parts = (text_of(value_at(place, body, delivery.headers)) for place in listed(self.event_type))
        return ".".join(filter(None, parts))

    def envelop(self, record: Any) -> Any:
        return record if isinstance(member(record, "data"), dict | list) else {"data": record}


def _prefix(request: Incoming) -> str:
    return "webhook" if "webhook-signature" in request.headers else "svix"


def _header(request: Incoming, name: str) -> str:
    return request.headers.get(f"{_prefix(request)}-{name}", "")
