"""What the events queue carries, as ASCII JSON, since SQS refuses some characters. Light: WebhookFunction loads it."""

import json
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass, replace

from hookmap.store.aws.bucket import Bucket, folder_of
from hookmap.store.formats import FORMAT, require_known

INLINE_BYTES = 180_000
"""SQS bills each 64 KB of a message three times over, so past this the bucket is the cheaper way too."""


@dataclass(frozen=True, slots=True)
class Backfill:
    mapping_id: str
    event_type: str
    time: str | None
    """When the record last changed, in ISO 8601. None counts as older than any live event."""
    is_event: bool = False
    """The body is a whole event, with its own id, type and time."""


@dataclass(frozen=True, slots=True)
class Arrival:
    """A webhook that was accepted, or a record to backfill."""

    id: str
    connection: str
    received: float
    headers: dict[str, str]
    body: bytes | None
    """None where it lies in the bucket."""
    backfill: Backfill | None = None

    @property
    def is_snapshot(self) -> bool:
        """A backfilled record, and not an event that happened to it."""
        return self.backfill is not None and not self.backfill.is_event

    def with_body(self, bucket: Bucket) -> bytes:
        return bucket.get(folder_of(self.id) + "body") if self.body is None else self.body

    def spilled(self, bucket: Bucket) -> "Arrival":
        if self.body is not None:
            bucket.put(folder_of(self.id) + "body", self.body)
        return replace(self, body=None)

    def for_queue(self, bucket: Bucket) -> "Arrival":
        return self.spilled(bucket) if len(self.body or b"") > INLINE_BYTES else self


@dataclass(frozen=True, slots=True)
class Redo:
    """Take these waiting runs of one stored arrival up again."""

    arrival_id: str
    runs: list[str]


@dataclass(frozen=True, slots=True)
class ReadSchema:
    """Read this mapping's schema, unless that has been done `since`. `expiry` names the note that is then done with."""

    mapping_id: str
    expiry: float
    since: float


def encode(message: Arrival | Redo | ReadSchema, *, with_body: bool = True) -> str:
    parts = {"format": FORMAT, "kind": type(message).__name__.lower(), **asdict(message)}
    if isinstance(message, Arrival):
        parts["body"] = b64encode(message.body).decode() if with_body and message.body is not None else None
    return json.dumps(parts, separators=(",", ":"))


def decode(text: str) -> Arrival | Redo | ReadSchema:
    parts = json.loads(text)
    require_known(parts.pop("format"))
    if (kind := parts.pop("kind")) == "redo":
        return Redo(**parts)
    if kind == "readschema":
        return ReadSchema(**parts)
    body, backfill = parts.pop("body"), parts.pop("backfill")
    return Arrival(**parts, body=None if body is None else b64decode(body), backfill=backfill and Backfill(**backfill))
