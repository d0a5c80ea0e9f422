"""Twilio: incoming messages and status callbacks. It signs the URL and the form's fields, not the bytes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from typing import Annotated, Any, ClassVar

from hookmap.model.event import Dialect, Event, Stage
from hookmap.model.meaning import Meaning
from hookmap.model.rejection import Rejection
from hookmap.sources.base import Answer, Delivery, Incoming
from hookmap.sources.kit.base_source import BaseSource, an_object
from hookmap.sources.kit.content_types import FORM, content_type_of
from hookmap.sources.kit.forms import form_pairs
from hookmap.sources.kit.lifecycle import Lifecycle
from hookmap.sources.kit.members import text_of
from hookmap.sources.kit.settings import About, check_address
from hookmap.sources.kit.signing import base64_mac, query_of, signed_by, signed_url, to_bytes, with_and_without_port

_KINDS = (
    # The most particular first: a recording's callback names its call too.
    ("transcription", "TranscriptionStatus"),
    ("recording", "RecordingStatus"),
    ("message", "MessageStatus"),
    ("message", "SmsStatus"),
    ("call", "CallStatus"),
)
_CALL = Lifecycle(
    "queued < initiated < ringing < in-progress < completed busy failed no-answer canceled", state_member="CallStatus"
)
_MESSAGE = Lifecycle(
    "accepted < scheduled < queued < sending < sent < delivered undelivered failed canceled partially_delivered < read",
    state_member="MessageStatus",
)
_NUMBERS = {("Confidence",), ("Latitude",), ("Longitude",), ("Price",)}


@dataclass(frozen=True, kw_only=True)
class TwilioSource(BaseSource):
    title = "Twilio"
    secret_name = "Auth Token"
    setup_steps = (
        "Enter {url} as the number's or service's webhook or status callback, with the method POST.",
        "Copy the account's auth token from Twilio's console.",
    )
    event_types = (
        "message.received", "message.sent", "message.delivered", "message.undelivered", "message.failed",
        "call.ringing", "call.completed", "recording.completed",
    )  # fmt: skip
    dialect: ClassVar[Dialect] = Dialect(
        key=lambda event_type: ("MessageSid",) if event_type == "message.received" else (),
        meaning=lambda names: Meaning.MACHINE_NUMBER if names in _NUMBERS else None,
        money_unit="major",
    )

    public_url: Annotated[
        str | None, About("The webhook's URL as Twilio has it, without its query, where a proxy changes it.")
    ] = None

    def __post_init__(self) -> None:
        check_address("publicUrl", self.public_url)

    def rejection(self, request: Incoming, secrets: Sequence[str], now: float) -> Rejection | None:
        offered = [request.headers.get("x-twilio-signature", "")]
        if not any(offered):
            return Rejection.NO_SIGNATURE
        fields = _signed_fields(request.url, request.body)
        if fields is None:
            return Rejection.WRONG_SECRET
        settings = request.headers.get("x-twilio-webhooks-signature-settings", "")
        algorithm = "sha256" if "algorithm=HMAC_SHA256" in settings else "sha1"

        def signed_for(url: str) -> bool:
            return signed_by(secrets, offered, lambda secret: base64_mac(secret, to_bytes(url + fields), algorithm))

        urls = with_and_without_port(signed_url(request.url, self.public_url))
        return None if any(map(signed_for, urls)) else Rejection.WRONG_SECRET

    def accepted(self) -> Answer:
        """TwiML that does nothing. Plain text would be sent on to the person as a reply."""
        return Answer(200, "<Response/>", {"content-type": "text/xml"})

    def sign(self, url: str, body: bytes, secret: str, *, event_type: str | None, now: float) -> Incoming:
        content_type = content_type_of(body)
        if content_type != FORM or _signed_fields(url, body) is None:
            url += f"{'&' if '?' in url else '?'}bodySHA256={sha256(body).hexdigest()}"
        signed = signed_url(url, self.public_url) + (_signed_fields(url, body) or "")
        signature = base64_mac(secret, to_bytes(signed), "sha1")
        return Incoming(url, {"content-type": content_type, "x-twilio-signature": signature}, body)

    def events(self, body: Any, delivery: Delivery) -> list[Event]:
        form = an_object(body, "Twilio")
        named = (f"{kind}.{status}" for kind, field in _KINDS if (status := text_of(form.get(field))))
        event_type = next(named, text_of(form.get("EventType")))
        event_id = _event_id(form, event_type) or delivery.id
        time, stage = _stated_time(form), _stage(form)
        undated = time is None and stage is not None and event_type.startswith("message.")
        return [
            Event(event_type, event_id, time or delivery.received, form, delivery.headers, stage=stage, undated=undated)
        ]


def _stage(form: dict[str, Any]) -> Stage | None:
    if sid := text_of(form.get("MessageSid")):
        return _MESSAGE.stage(f"message:{sid}", form)
    sid = text_of(form.get("CallSid"))
    return _CALL.stage(f"call:{sid}", form) if sid else None


def _signed_fields(url: str, body: bytes) -> str | None:
    """What follows the URL in the signed text. None where no signature could cover this body."""
    digests = [pair.partition("=")[2] for pair in query_of(url).split("&") if pair.startswith("bodySHA256=")]
    if digests:
        return "" if digests == [sha256(body).hexdigest()] else None
    try:
        return "".join(name + value for name, value in sorted(set(form_pairs(body))))
    except ValueError:
        return None


def _event_id(form: dict[str, Any], event_type: str) -> str:
    if event_type.startswith("message.") and (sid := text_of(form.get("MessageSid"))):
        return f"{sid}:{event_type.removeprefix('message.')}"
    if sid := text_of(form.get("CallSid")):
        # One call posts many times in one status, such as once for each menu choice.
        return f"{sid}:{sha256(ascii(sorted(form.items())).encode()).hexdigest()[:16]}"
    return ""


def _stated_time(form: dict[str, Any]) -> datetime | None:
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError):
        time = parsedate_to_datetime(text_of(form.get("Timestamp")))
        return time.astimezone(UTC) if time.tzinfo else None
    return None
