"""Any app that posts webhooks, as its settings describe it."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import cached_property
from typing import Any, ClassVar

from hookmap.model.event import Event
from hookmap.model.rejection import Rejection
from hookmap.sources.base import Answer, Delivery, Incoming, Nonce
from hookmap.sources.kit.base_source import an_object, random_id
from hookmap.sources.kit.batches import split
from hookmap.sources.kit.configurable import header_of, listed
from hookmap.sources.kit.content_types import GZIP_START, JSON, content_type_of
from hookmap.sources.kit.handshakes import answer_handshake, answer_of, find_handshake
from hookmap.sources.kit.members import member, set_member
from hookmap.sources.kit.request_parts import RequestParts
from hookmap.sources.kit.signature import Signature
from hookmap.sources.kit.signing import signed_by, signed_url
from hookmap.sources.layout import Layout
from hookmap.sources.webhook.events import dialect_of, events_in, layout_of, require_readable, unpack
from hookmap.sources.webhook.settings import SIGNED, WebhookSettings
from hookmap.sources.webhook.tokens import token_rejection, with_token


class WebhookSource(WebhookSettings):
    title = "Any other app"
    secret_name = "Token or signing secret"
    setup_steps: ClassVar[tuple[str, ...]] = (
        "In the sending app, have webhooks posted to {url}.",
        "Give it the secret, in the way that auth names. By default that is the header Authorization: Bearer SECRET.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        declared = self.records, self.kinds, self.fields, self.money_unit, self.exponents
        if any(declared) or self.key_optional is False or self.whole_records is not None:
            object.__setattr__(self, "dialect", dialect_of(self))

    @property
    def needs_secret(self) -> bool:
        return self.auth != "none"

    @property
    def methods(self) -> frozenset[str]:
        return frozenset({"POST", *(handshake.get("method", "POST") for handshake in self.handshakes or ())})

    @property
    def required_places(self) -> frozenset[str]:
        """The settings that fail an event if they find nothing in it."""
        return frozenset({"event_id", "event_time"})

    @cached_property
    def scheme(self) -> Signature:
        given: dict[str, Any] = {field.name: getattr(self, field.name, None) for field in fields(Signature)}
        given |= {"header": self.auth_header, "algorithm": self.auth, "prefix_optional": not self.separator}
        return Signature(**{name: value for name, value in given.items() if value is not None})

    def _parts(self, request: Incoming) -> RequestParts:
        return RequestParts(replace(request, url=signed_url(request.url, self.public_url)), self._parse_unverified)

    def _parse_unverified(self, request: Incoming) -> Any:
        """Never gzip, by which anyone could make a small request cost as much as a large one."""
        return None if request.body.startswith(GZIP_START) else self._parse(request)

    def _parse(self, request: Incoming) -> Any:
        from hookmap.sources.kit.body import parse_body

        return unpack(self, parse_body(request.body, request.headers.get("content-type", "")))

    def _signed_parts(self, request: Incoming) -> Iterable[RequestParts]:
        """A signature in the body of a batch is each item's own."""
        parts = self._parts(request)
        items = split(parts.fields, self.batch_paths, with_parents=False) if self.signature_field else ()
        return (parts.with_fields(item.body) for item in items) if items else [parts]

    def probe(self, request: Incoming, verify_token: str | None = None) -> Answer | Rejection | None:
        parts = self._parts(request)
        if (handshake := find_handshake(self.handshakes or (), parts, signed=False)) is None:
            return None
        reference = handshake.get("verifyToken")
        if reference and not signed_by([verify_token or ""], [parts.get(reference)], str):
            return Rejection.WRONG_VERIFY_TOKEN
        return answer_handshake(handshake, parts)

    def rejection(self, request: Incoming, secrets: Sequence[str], now: float) -> Rejection | None:
        if self.auth not in SIGNED:
            return token_rejection(self, request, secrets) if self.needs_secret else None
        reasons = (self.scheme.rejection(parts, secrets, now) for parts in self._signed_parts(request))
        return next(filter(None, reasons), None)

    def handshake(self, request: Incoming, secrets: Sequence[str]) -> Answer | None:
        parts = self._parts(request)
        if (handshake := find_handshake(self.handshakes or (), parts, signed=True)) is None:
            return None

        def sign(challenge: str) -> str:
            """During a rotation, with the secret that the sender has."""
            reasons = {secret: self.scheme.rejection(parts, [secret], 0) for secret in secrets}
            signer = next(secret for secret, reason in reasons.items() if reason is not Rejection.WRONG_SECRET)
            return self.scheme.digest(signer, challenge.encode())

        return answer_handshake(handshake, parts, sign)

    def nonce(self, request: Incoming) -> Nonce | None:
        if self.nonce_field is None:
            return None
        # The signed time may be ahead of ours by the tolerance, and holds for as long again.
        return Nonce(self._parts(request).get(f"field:{self.nonce_field}"), 2 * self.scheme.tolerance)

    def kept_body(self, request: Incoming) -> bytes:
        """A lone signature in the body does not cover the data, so whoever read it could send other data with it."""
        if not self.signature_field or self.each:
            return request.body
        return request.body.replace(self._parts(request).get(f"field:{self.signature_field}").encode(), b"")

    def accepted(self) -> Answer:
        return answer_of((self.replies or {}).get("accepted", {}), 202)

    def rejected(self) -> Answer:
        reply = (self.replies or {}).get("rejected")
        return super().rejected() if reply is None else answer_of(reply, 401)

    def unavailable(self) -> Answer:
        reply = (self.replies or {}).get("retry")
        return super().unavailable() if reply is None else answer_of(reply, 503)

    def sign(self, url: str, body: bytes, secret: str, *, event_type: str | None, now: float) -> Incoming:
        signed_headers = [one[7:].lower() for one in self.signed_references if one.startswith("header:")]
        id_headers = filter(None, map(header_of, listed(self.event_id)))
        headers = {name: random_id() for name in (*signed_headers, *id_headers)}
        headers |= {"content-type": content_type_of(body), **self.headers_for(event_type, now)}
        request = Incoming(url, headers, body)
        if self.auth not in SIGNED:
            return with_token(self, request, secret) if self.needs_secret else request
        if self.signature_field or self.time_field:
            request = self._with_signed_fields(request, secret, now)
        if self.signature_field:
            return request
        return replace(self.scheme.sign_headers(self._parts(request), secret, now), url=url)

    def _with_signed_fields(self, request: Incoming, secret: str, now: float) -> Incoming:
        from hookmap.model import jsontext

        body = an_object(self._parse(request), self.title)
        if self.nonce_field:
            set_member(body, self.nonce_field, random_id())
        for item in split(body, self.batch_paths if self.signature_field else (), with_parents=False):
            self.scheme.sign_fields(self._parts(request).request, an_object(item.body, self.title), secret, now)
        return Incoming(request.url, {**request.headers, "content-type": JSON}, jsontext.dumps(body))

    def events(self, body: Any, delivery: Delivery) -> list[Event]:
        return events_in(self, body, delivery, None, self.required_places)

    def layout(self, body: Any) -> Layout:
        return layout_of(self, body)

    def sample(self, body: Any, delivery: Delivery, event_type: str | None) -> list[Event]:
        events = require_readable(events_in(self, body, delivery, None, frozenset()))
        # One batch may mix several types, so there `event_type` only fills in for events that have none.
        if not event_type or (len(events) > 1 and all(event.type for event in events)):
            return events
        return events_in(self, body, delivery, event_type, frozenset())

    def envelop(self, record: Any) -> Any:
        """Only where every event type has its record in one place, and that is given by plain names."""
        paths = {rule["record"] for rule in (self.records or {}).values() if "record" in rule}
        path = self.dialect.record("")
        names = path.removeprefix("$").strip(".").split(".")
        if paths != {path} or not all(name.replace("-", "_").isidentifier() for name in names):
            return record
        is_batch = any(item.in_batch for item in split(record, self.batch_paths))
        if is_batch or member(record, *names) is not None:
            return record
        body: dict[str, Any] = {}
        set_member(body, ".".join(names), record)
        return body
