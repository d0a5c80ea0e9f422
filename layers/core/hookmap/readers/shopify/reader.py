"""Shopify keeps no log of its webhooks, so missed events are told from the objects that have changed."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from hookmap.api.credentials import Credential
from hookmap.api.statuses import ignoring
from hookmap.model.event import Event
from hookmap.model.jsontext import Json
from hookmap.model.meaning import Extent
from hookmap.model.problem import Problem, ProblemError
from hookmap.readers.base import Found, Gap, Interest, Reader, Wanted, Window, no_history
from hookmap.readers.client import missing, one_by_one, utc_text
from hookmap.readers.shopify.client import Client, Settings
from hookmap.readers.shopify.products import product_pages, variants_of
from hookmap.readers.states import Shows, always, has, latest_event
from hookmap.sources.kit.base_source import from_iso
from hookmap.sources.kit.members import member, text_of
from hookmap.sources.shopify.fields import extent

_SCOPES = "query Scopes { currentAppInstallation { accessScopes { handle } } }"
_GID = "admin_graphql_api_id"
_SHOP = "x-shopify-shop-domain"


@dataclass(frozen=True, slots=True)
class Kind:
    update: str
    once: Mapping[str, Shows]
    """The topics that an object has one time, the latest first."""
    query: Mapping[str, str] = field(default_factory=dict)


_ORDER_STATES = {
    "orders/cancelled": has("cancelled_at"),
    "orders/fulfilled": has("fulfillment_status", "fulfilled"),
    "orders/paid": has("financial_status", "paid", "partially_refunded", "refunded"),
    "orders/create": always,
}
KINDS = {
    "orders": Kind("orders/updated", _ORDER_STATES, {"status": "any"}),
    "customers": Kind("customers/update", {"customers/create": always}),
    "products": Kind("products/update", {"products/create": always}),
}
_ONCE = frozenset(topic for kind in KINDS.values() for topic in kind.once)
_UPDATES = frozenset(kind.update for kind in KINDS.values())


class ShopifyReader(Reader):
    credential = Credential(
        "access token, or client secret",
        "give your app's client secret and set clientId, or give an Admin API access token",
    )
    settings_model = Settings
    overlap_seconds = 900

    def check_access(self, interest: Interest) -> None:
        for name in _kinds(interest.listens):
            next(self._pages(name, self.context.clock.now()))

    @staticmethod
    def gaps(event: Event, interest: Interest) -> list[Gap]:
        body = event.body
        is_cut = type(body.get("variants")) is list and extent(("variants",), body) is Extent.CUT
        if not (is_cut and type(body.get("id")) is int and any(names[:1] == ("variants",) for names in interest.reads)):
            return []
        return [Gap((str(body["id"]), event.headers.get(_SHOP, "")), partial(_fill_variants, body))]

    def fetch(self, wanted: Sequence[Wanted]) -> Iterator[tuple[Wanted, Any]]:
        def fetch_one(product_id: str, shop: str) -> list[Json] | Problem:
            client, connection = self._client, self.context.connection
            if shop not in ("", self.connection["shop"]):
                return missing(f"The event is from another shop than that of {connection}", connection)
            variants = variants_of(client, int(product_id))
            return missing(f"Shopify has no product {product_id}", connection) if variants is None else variants

        return one_by_one(wanted, fetch_one)

    def objects(self, interest: Interest, since: float | None) -> Iterator[list[Found]]:
        if not (names := _kinds(interest.listens)):
            raise ProblemError.of(no_history("Shopify", "orders, customers or products"))
        for name in names:
            kind = KINDS[name]
            for page in self._pages(name, since):
                topics = ((latest_event(one, kind.once, kind.update, interest.listens), one) for one in page)
                yield [Found(topic, record, {_SHOP: self.connection["shop"]}) for topic, record in topics if topic]

    @staticmethod
    def created_at(event: Event) -> float:
        time = from_iso(member(event.body, "created_at"))
        return time.timestamp() if time else 0

    @staticmethod
    def event_shown_by(record: Json, listens: Callable[[str], bool]) -> str | None:
        update = KINDS["orders"].update
        if not record.get("financial_status") or listens(update) or not any(map(listens, _ORDER_STATES)):
            return None
        return latest_event(record, _ORDER_STATES, update, listens) or "orders/create"

    def deletion_of(self, object_id: str, interest: Interest) -> Found | None:
        names = _kinds(interest.listens)
        if (
            len(names) != 1
            or not (object_id.isascii() and object_id.isdecimal())
            or self._may_exist(names[0], int(object_id))
        ):
            return None
        return Found(f"{names[0]}/delete", {"id": int(object_id)}, {_SHOP: self.connection["shop"]})

    def _may_exist(self, name: str, object_id: int) -> bool:
        if name == "products":
            return variants_of(self._client, object_id) is not None
        if name == "orders" and not self._reads_all_orders:
            return True
        with ignoring(404):
            self._client.read(f"{name}/{object_id}.json")
            return True
        return False

    @cached_property
    def _reads_all_orders(self) -> bool:
        """Without this scope, an order that is over 60 days old looks deleted."""
        installation = self._client.graphql(_SCOPES)["currentAppInstallation"]
        return any(scope["handle"] == "read_all_orders" for scope in installation["accessScopes"])

    def feeds(self, interest: Interest) -> Collection[str]:
        return _kinds(interest.types.__contains__)

    def changes(
        self, feed: str, interest: Interest, window: Window, is_known: Callable[[str], bool]
    ) -> Iterator[list[Found]]:
        # A webhook's time is some moments after `updated_at`, so by that an older webhook could count as newer.
        read_at = datetime.fromtimestamp(self.context.clock.now(), UTC).isoformat()
        for page in self._pages(feed, window.since, window.until):
            yield [
                Found(topic, record, self._headers(topic, record, read_at))
                for record in page
                for topic in _topics_had(KINDS[feed], record, interest.types, window)
            ]

    @staticmethod
    def identity(event: Event) -> str | None:
        return None if event.test_mode else _identity(event.type, event.body)

    @staticmethod
    def is_covered_by(event: Event, past: Event) -> bool:
        return past.type == event.type and (
            event.type in _ONCE or past.time.timestamp() >= _time(event.body, "updated")
        )

    def _headers(self, topic: str, record: Json, read_at: str) -> dict[str, str]:
        return {
            "x-shopify-topic": topic,
            "x-shopify-webhook-id": _identity(topic, record) or "",
            "x-shopify-triggered-at": read_at,
            _SHOP: self.connection["shop"],
        }

    def _pages(self, name: str, since: float | None, until: float | None = None) -> Iterator[list[Json]]:
        bounds = {end: utc_text(time) for end, time in (("min", since), ("max", until)) if time is not None}
        if name == "products":
            terms = (f"updated_at:{'>=' if end == 'min' else '<='}'{time}'" for end, time in bounds.items())
            return product_pages(self._client, " AND ".join(terms) or None)
        query = {f"updated_at_{end}": time for end, time in bounds.items()}
        return self._client.linked_pages(f"{name}.json", {"limit": 250, **KINDS[name].query, **query}, name)

    @cached_property
    def _client(self) -> Client:
        return Client(self.connection, self.context)


def _kinds(listens: Callable[[str], bool]) -> list[str]:
    return [name for name, kind in KINDS.items() if any(map(listens, (kind.update, *kind.once)))]


def _topics_had(kind: Kind, record: Json, types: Collection[str], window: Window) -> list[str]:
    """An order does not say when it was paid. Unless it is new enough for that to be on record, it is left alone."""
    topics = [
        topic
        for topic, shows in reversed(list(kind.once.items()))
        if topic in types
        and shows(record)
        and _time(record, "cancelled" if topic == "orders/cancelled" else "created") >= window.began
    ]
    only_created = bool(topics) and _time(record, "updated") == _time(record, "created")
    return [*topics, kind.update] if kind.update in types and not only_created else topics


def _identity(topic: str, record: Json) -> str | None:
    if topic in _UPDATES and (updated := _time(record, "updated")):
        return f"{topic}:{text_of(record.get('id'))}:{int(updated)}"
    return f"{topic}:{text_of(record.get('id'))}" if topic in _ONCE else None


def _time(record: Json, name: str) -> float:
    time = from_iso(record.get(f"{name}_at"))
    return time.timestamp() if time else 0


def _fill_variants(product: Json, fetched: list[Json]) -> None:
    """Those that the webhook holds stay as they are. One that has been deleted since is left out."""
    named, sent = ({member(one, _GID) for one in product[name]} for name in ("variant_gids", "variants"))
    lacking = named - sent
    product["variants"] += [one for one in fetched if one[_GID] in lacking]
    product["variant_gids"] = [
        {name: member(one, name) for name in (_GID, "updated_at")} for one in product["variants"]
    ]
