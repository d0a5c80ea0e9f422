"""Stripe's API: its objects, their lists, and the last 30 days of events."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil
from typing import Any
from urllib.parse import urlencode

from hookmap.api.credentials import Credential
from hookmap.api.limits import Limit
from hookmap.api.statuses import ErrorReply, NotApplied, RefusedError, Throttled
from hookmap.model.event import Event
from hookmap.model.jsontext import Json
from hookmap.model.problem import ProblemError
from hookmap.readers.base import Found, Gap, Interest, Reader, Wanted, Window, no_history
from hookmap.readers.client import MISSING, REFUSALS, ReadingClient, one_by_one, utc_text
from hookmap.readers.stripe.addresses import path_of
from hookmap.readers.stripe.gaps import SUBJECT, gaps_in, scope_of
from hookmap.readers.stripe.history import KINDS, Kind
from hookmap.sources.kit.members import member, text_of
from hookmap.sources.stripe.fields import label_currencies

CALLS_A_SECOND = 20
"""Stripe allows each endpoint 25, and the account's own code needs some."""
MOST_TYPES = 20
THIN_EVENTS_VERSION = "2025-09-30.clover"
"""The v2 API insists on a version, though thin events have none."""
_THIN = ("v1.", "v2.")
_OWN_ACCOUNT = "events"


class Client(ReadingClient):
    title = "Stripe"
    statuses = (Throttled((429,), "Stripe's rate limit", 1), NotApplied((409,)), *REFUSALS)

    def explanation(self, body: Json) -> str:
        # Its message about a missing permission quotes part of the key.
        said = text_of(member(body, "error", "message"))
        return " ".join("the key" if word.lstrip("'\"").startswith(("rk_", "sk_")) else word for word in said.split())


class StripeReader(Reader):
    credential = Credential("restricted key", "create one under Developers > API keys, with Read permissions only")
    kept_seconds = 30 * 86_400
    most_feeds = 2
    """A small account may make 10,000 reads in 30 days, and each feed that is read every time takes 2,880."""

    @staticmethod
    def hints_in(event: Event) -> dict[str, str]:
        version, account, _ = scope_of(event.body)
        return ({"version": version} if version else {}) | ({f"account:{account}": ""} if account else {})

    def check_access(self, interest: Interest) -> None:
        for path in ("v1/events", *(kind.path for kind in KINDS if kind.is_wanted(interest.types.__contains__))):
            self._get(_with_query(path, {"limit": 1}))

    @staticmethod
    def gaps(event: Event, interest: Interest) -> list[Gap]:
        return gaps_in(event, interest)

    def fetch(self, wanted: Sequence[Wanted]) -> Iterator[tuple[Wanted, Any]]:
        def fetch_one(kind: str, path: str, *scope: str) -> Any:
            if kind == "object":
                return self._object(path, *scope)
            return [item for page in self._pages(path, {}, *scope) for item in page]

        return one_by_one(wanted, fetch_one)

    def by_id(self, key: str) -> Found | None:
        found = self._object_if_any(path_of(key))
        return Found("", {"object": "event", "data": {"object": found}}) if found else None

    def as_it_is_now(self, event: Event) -> Json | None:
        found = self._object_if_any(path_of(text_of(member(event.body, *SUBJECT, "id"))), *scope_of(event.body))
        return event.body | {"data": {"object": found}} if found else None

    def objects(self, interest: Interest, since: float | None) -> Iterator[list[Found]]:
        if not (kinds := [kind for kind in KINDS if kind.is_wanted(interest.listens)]):
            raise ProblemError.of(no_history("Stripe", "charges, customers, invoices or another kind that it lists"))
        query = {} if since is None else {"created[gte]": ceil(since)}
        for account in self._accounts:
            for kind in kinds:
                for page in self._pages(kind.path, query, "", account):
                    yield [found for record in page if (found := self._as_event(kind, record, account, interest))]

    @staticmethod
    def changed_at(event: Event) -> float:
        created = str(member(event.body, *SUBJECT, "created"))
        return float(created) if created.isdecimal() else 0

    created_at = changed_at

    @staticmethod
    def event_shown_by(record: Json, listens: Callable[[str], bool]) -> str | None:
        name = record.get("object")
        kind = next((kind for kind in KINDS if name in (kind.prefix, kind.prefix.rpartition(".")[2])), None)
        if not (kind and record.get("status") and kind.is_wanted(listens)):
            return None
        return kind.event_type(record, listens) or kind.event_type(record, lambda name: not listens(name))

    def deletion_of(self, object_id: str, interest: Interest) -> Found | None:
        path = path_of(object_id) or ""
        kinds = (kind for kind in KINDS if path.rpartition("/")[0] == kind.path.partition("?")[0])
        if (kind := next(kinds, None)) is None or not kind.is_wanted(interest.listens):
            return None
        if any(self._object_if_any(path, "", account) for account in self._accounts):
            return None
        event_type = f"{kind.prefix}.deleted"
        body = {"object": "event", "type": event_type, "data": {"object": {"id": object_id, "deleted": True}}}
        # A test key finds no live object either, and test mode never deletes what live mode wrote.
        return Found(event_type, body | {"livemode": "_test_" not in (self.context.secret.token or "")})

    def feeds(self, interest: Interest) -> Collection[str]:
        return (
            [f"account:{account}" if account else _OWN_ACCOUNT for account in self._accounts] if interest.types else []
        )

    def changes(
        self, feed: str, interest: Interest, window: Window, is_known: Callable[[str], bool]
    ) -> Iterator[list[Found]]:
        account = "" if feed == _OWN_ACCOUNT else feed.removeprefix("account:")
        thin = {name for name in interest.types if name.startswith(_THIN)}
        if types := sorted(interest.types - thin):
            query: Json = {"created[gte]": ceil(window.since), "created[lte]": int(window.until)}
            query |= {"types[]": types} if len(types) <= MOST_TYPES else {}
            for page in self._pages("v1/events", query, "", account):
                heard = (event for event in page if event["type"] in interest.types)
                yield [Found(event["type"], self._as_sent(event, account, is_known)) for event in heard]
        if thin:
            for page in self._thin_events(window, account):
                yield [Found(event["type"], event) for event in page if event["type"] in thin]

    @property
    def _accounts(self) -> list[str]:
        """A Connect endpoint hears its connected accounts, and not its own."""
        return [account] if (account := self.connection.get("account")) else self.hinted("account:") or [""]

    @property
    def _version(self) -> str:
        return self.connection.get("apiVersion") or self.hints.get("version", "")

    def _as_event(self, kind: Kind, record: Json, account: str, interest: Interest) -> Found | None:
        if not (event_type := kind.event_type(record, interest.listens)):
            return None
        body = {"object": "event", "type": event_type, "livemode": record.get("livemode"), "data": {"object": record}}
        return Found(event_type, body | ({"account": account} if account else {}))

    def _as_sent(self, event: Json, account: str, is_known: Callable[[str], bool]) -> Json:
        """A listed event has the account's API version, whatever the endpoint's is."""
        if account in self.hinted("account:"):
            event.setdefault("account", account)
        if self._version in ("", event.get("api_version")) or is_known(event["id"]):
            return event
        found = self._object_if_any(path_of(text_of(member(event, *SUBJECT, "id"))), "", account)
        return event | {"api_version": self._version, "data": {"object": found}} if found else event

    def _thin_events(self, window: Window, account: str) -> Iterator[list[Json]]:
        times = {"created[gte]": window.since, "created[lte]": window.until}
        query = {name: utc_text(time) for name, time in times.items()}
        path: str | None = _with_query("v2/core/events", {**query, "limit": 100})
        while path:
            page = self._get(path, THIN_EVENTS_VERSION, account)
            yield page["data"]
            path = page.get("next_page_url") and f"v2/core/events?{page['next_page_url'].partition('?')[2]}"

    def _pages(self, path: str, query: Json, *scope: str) -> Iterator[list[Json]]:
        after: Json = {}
        while True:
            page = self._get(_with_query(path, {**query, "limit": 100, **after}), *scope)
            yield page["data"]
            if not (page["has_more"] and page["data"]):
                return
            after = {"starting_after": page["data"][-1]["id"]}

    def _object(self, path: str, *scope: str) -> Json:
        found = self._get(path, *scope)
        if found.get("deleted") is True:
            reply = ErrorReply(404, found, f"Stripe has deleted /{path}")
            raise RefusedError(MISSING.rejection(reply, self.context.connection), reply)
        return found

    def _object_if_any(self, path: str | None, *scope: str) -> Json | None:
        try:
            found = self._object(path, *scope) if path else None
        except RefusedError as error:
            if MISSING.matches(error.reply):
                return None
            raise
        label_currencies(found or {})
        return found

    def _get(self, path: str, version: str = "", account: str = "", context: str = "") -> Json:
        headers = {
            "Stripe-Version": version or self._version or (THIN_EVENTS_VERSION if path.startswith("v2/") else ""),
            "Stripe-Account": "" if context else account or self.connection.get("account"),
            "Stripe-Context": context,
        }
        plain = {name: value for name, value in headers.items() if value and value.isascii() and value.isprintable()}
        return self._client.send(replace(self._client.request("GET", path), headers=plain), writes=False)

    @cached_property
    def _client(self) -> Client:
        base_url = self.connection.get("baseUrl", "https://api.stripe.com").rstrip("/")
        return Client(self.context, base_url, Limit(f"stripe:{self.context.connection}", CALLS_A_SECOND, 1))


def _with_query(path: str, query: Json) -> str:
    return f"{path}{'&' if '?' in path else '?'}{urlencode(query, doseq=True)}"
