"""HubSpot: one request holds a list of events, each of which names an object and at most one property."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar
from urllib.parse import unquote

from hookmap.model.event import Dialect, Event, before_action
from hookmap.model.rejection import Rejection
from hookmap.sources.base import Delivery, Incoming
from hookmap.sources.hubspot.fields import meaning
from hookmap.sources.hubspot.workflows import modified_at, object_of
from hookmap.sources.kit.base_source import BaseSource, an_object, from_epoch, phase_of
from hookmap.sources.kit.batches import split
from hookmap.sources.kit.members import text_of
from hookmap.sources.kit.settings import About, check_address
from hookmap.sources.kit.signature import Signature
from hookmap.sources.kit.signing import signed_url
from hookmap.sources.layout import Layout

OBJECT_TYPES = {
    "contact": "0-1",
    "company": "0-2",
    "deal": "0-3",
    "ticket": "0-5",
    "product": "0-7",
    "line_item": "0-8",
}

_DECODED_BEFORE_SIGNING = re.compile("%(3A|2F|3F|40|21|24|27|28|29|2A|2C|3B)")
# `eventId` alone is not unique, and `attemptNumber` changes with each retry.
_IDENTITY = ("portalId", "subscriptionId", "objectId", "eventId", "occurredAt")
_DETAILS = ("propertyName", "fromObjectId", "toObjectId", "associationTypeId", "associationType", "messageId")


_RECORDS_OF_THEIR_OWN = (".associationChange", ".newMessage")


def _key(event_type: str) -> tuple[str, ...]:
    """An object's id is unique only within its type."""
    return () if event_type.endswith(_RECORDS_OF_THEIR_OWN) else ("objectTypeId", "objectId")


def _kind(event_type: str) -> str:
    return event_type if event_type.endswith(_RECORDS_OF_THEIR_OWN) else before_action(event_type)


def _under_key(record: dict[str, Any], key: str) -> dict[str, Any]:
    object_id, properties = key.partition(":")[2], record.get("properties")
    repeated = {"properties": properties | {"hs_object_id": object_id}} if type(properties) is dict else {}
    return record | repeated | {"objectId": object_id}


def _merge_event(event_type: str) -> str | None:
    kind = _kind(event_type).rstrip("*")
    return f"{kind}.merge" if kind in OBJECT_TYPES or kind == "object" else None


@dataclass(frozen=True, kw_only=True)
class HubSpotSource(BaseSource):
    title = "HubSpot"
    secret_name = "Client secret"
    setup_steps = (
        "In your app's Webhooks settings, enter {url} as the target URL.",
        "Create a subscription for each event.",
        "Copy the client secret from the app's Auth tab.",
    )
    event_types = (
        "contact.creation", "contact.propertyChange", "contact.deletion", "contact.merge", "company.creation",
        "company.propertyChange", "company.deletion", "company.merge", "deal.creation", "deal.propertyChange",
        "deal.deletion", "deal.merge", "ticket.creation", "ticket.propertyChange", "ticket.deletion", "ticket.merge",
    )  # fmt: skip
    signature = Signature(
        header="x-hubspot-signature-v3",
        encoding="base64",
        time_header="x-hubspot-request-timestamp",
        time_unit="milliseconds",
        signs="POST{url}{body}{time}",
    )
    dialect: ClassVar[Dialect] = Dialect(
        key=_key,
        kind=_kind,
        partial=frozenset({"properties"}),
        merge_event=_merge_event,
        under_key=_under_key,
        meaning=meaning,
        money_unit="major",
    )

    public_url: Annotated[
        str | None, About("The webhook's URL as HubSpot has it, without its query, where a proxy changes it.")
    ] = None

    def __post_init__(self) -> None:
        check_address("publicUrl", self.public_url)

    def rejection(self, request: Incoming, secrets: Sequence[str], now: float) -> Rejection | None:
        return super().rejection(replace(request, url=self._signed_url(request.url)), secrets, now)

    def sign(self, url: str, body: bytes, secret: str, *, event_type: str | None, now: float) -> Incoming:
        return replace(super().sign(self._signed_url(url), body, secret, event_type=event_type, now=now), url=url)

    def _signed_url(self, url: str) -> str:
        return _DECODED_BEFORE_SIGNING.sub(lambda escape: unquote(escape[0]), signed_url(url, self.public_url))

    def events(self, body: Any, delivery: Delivery) -> list[Event]:
        return [_event(an_object(item.body, "HubSpot"), item.position, delivery) for item in self.layout(body).items]

    def layout(self, body: Any) -> Layout:
        return Layout(body, split(body, ("$[*]",)))

    def sample(self, body: Any, delivery: Delivery, event_type: str | None) -> list[Event]:
        """One list may mix several types, so `event_type` only fills in for an event that has none."""
        items = body if isinstance(body, list) else [body]
        return self.events([{"subscriptionType": event_type} | an_object(item, "HubSpot") for item in items], delivery)


def _event(item: dict[str, Any], position: int, delivery: Delivery) -> Event:
    event_type = text_of(item.get("subscriptionType"))
    kind = event_type.partition(".")[0]
    if "objectId" not in item and not event_type.endswith(_RECORDS_OF_THEIR_OWN):
        named_kind, object_id = object_of(item)
        if object_id is not None:
            kind, item["objectId"] = named_kind or kind, object_id
    item.setdefault("objectTypeId", OBJECT_TYPES.get(kind, kind or "object"))
    is_partial = "properties" not in item
    if name := text_of(item.get("propertyName")):
        item.setdefault("properties", {name: item.get("propertyValue")})
    if text_of(item.get("eventId")):
        event_id = ":".join(text_of(item[part]) for part in _IDENTITY + _DETAILS if part in item)
    else:
        event_id = f"{delivery.id or 'sample'}:{position}"
    time = from_epoch(item.get("occurredAt"), per_second=1000) or modified_at(item) or delivery.received
    event = Event(event_type, event_id, time, item, delivery.headers, phase_of(event_type), partial=is_partial)
    if event_type.endswith(".merge"):
        item["objectId"], merged = _merged(item)
        event.merged_keys = tuple(f"{text_of(item['objectTypeId'])}:{object_id}" for object_id in merged)
        event.survivor_is_primary = text_of(item.get("primaryObjectId")) in ("", text_of(item["objectId"]))
    return event


def _merged(item: dict[str, Any]) -> tuple[Any, list[str]]:
    """The id of the object that is left, and those of the others, the primary first."""
    survivor = item.get("newObjectId") or item.get("primaryObjectId") or item.get("objectId")
    listed = item["mergedObjectIds"] if type(item.get("mergedObjectIds")) is list else []
    named = dict.fromkeys(map(text_of, (item.get("primaryObjectId"), *listed, item.get("objectId"))))
    return survivor, [object_id for object_id in named if object_id not in ("", text_of(survivor))]
