"""Stripe: snapshot events, which carry their object, and thin ones, which only name it."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from hookmap.model.event import Dialect, Event, Succession, before_action
from hookmap.model.problem import Problem
from hookmap.sources.base import Delivery
from hookmap.sources.kit.base_source import BaseSource, an_object, from_epoch, from_iso, phase_of
from hookmap.sources.kit.members import member, text_of
from hookmap.sources.kit.settings import About, check_address
from hookmap.sources.kit.signature import Signature
from hookmap.sources.stripe.fields import extent, label_currencies, meaning
from hookmap.sources.stripe.lifecycles import stage_of
from hookmap.sources.stripe.moved_members import fill_period

_KEYS: dict[str, tuple[str, ...]] = {
    # The objects of these have no id, or one that every account shares.
    "account.application.authorized": ("$.account", "id"),
    "account.application.deauthorized": ("$.account", "id"),
    "balance.available": (),
    "balance_settings.updated": (),
    "capability.updated": ("account", "id"),
    "cash_balance.funds_available": ("customer",),
    "entitlements.active_entitlement_summary.updated": ("customer",),
    "invoice.upcoming": (),
    "tax.settings.updated": (),
}


_FAMILIES = frozenset(
    """apps billing billing_portal checkout climate entitlements financial_connections identity radar reporting reserve
    sigma tax terminal test_helpers three_d_secure treasury v1""".split()  # noqa: SIM905
)
"""First parts of event types that name no object of their own."""


def _kind(event_type: str) -> str:
    if event_type == "invoice.upcoming":  # A forecast, which would become a second invoice.
        return event_type
    kind = before_action(event_type)
    return "" if kind.startswith("v2") or kind.removeprefix("v1.").rstrip("*") in _FAMILIES else kind


def _record(event_type: str) -> str:
    return "$" if event_type.startswith(("v1.", "v2.")) else "$.data.object"


def _earlier_metadata(names: tuple[str, ...]) -> tuple[str, ...] | None:
    return ("data", "previous_attributes", *names[2:]) if names[:-1] == ("data", "object", "metadata") else None


def _is_sent_whole(names: tuple[str, ...]) -> bool:
    """Not the subject or its `metadata`, as several objects may fill one row."""
    return names[:2] == ("data", "object") and names[2:] not in ((), ("metadata",))


@dataclass(frozen=True, kw_only=True)
class StripeSource(BaseSource):
    title = "Stripe"
    secret_name = "Signing secret"
    setup_steps = (
        "In Workbench, under Webhooks, add a destination and choose its events.",
        "Enter {url} as the endpoint URL.",
        "Reveal the signing secret, which starts with whsec_.",
    )
    event_types = (
        "charge.succeeded", "charge.failed", "charge.refunded", "charge.updated", "charge.dispute.created",
        "checkout.session.completed", "customer.created", "customer.updated", "customer.deleted",
        "customer.subscription.created", "customer.subscription.updated", "customer.subscription.deleted",
        "invoice.finalized", "invoice.paid", "invoice.payment_failed", "payment_intent.succeeded",
        "payment_intent.payment_failed", "payout.paid", "refund.created",
    )  # fmt: skip
    signature = Signature(
        header="stripe-signature", separator=",", prefix="v1=", time_prefix="t=", signs="{time}.{body}"
    )
    dialect: ClassVar[Dialect] = Dialect(
        record=_record,
        key=lambda event_type: _KEYS.get(event_type, ("id",)),
        kind=_kind,
        meaning=meaning,
        extent=extent,
        earlier_value=_earlier_metadata,
        is_sent_whole=_is_sent_whole,
        money_unit="minor",
        exponents={"ISK": 2, "MGA": 0, "UGX": 2},
    )

    livemode: Annotated[bool | None, About("true takes only live events, and false only test events.")] = None
    api_version: Annotated[str | None, About("The API version to read in. By default, that of the webhooks.")] = None
    account: Annotated[str | None, About("The connected account to read from.")] = None
    base_url: Annotated[str, About("Where the API is.")] = "https://api.stripe.com"

    def __post_init__(self) -> None:
        check_address("baseUrl", self.base_url)

    def events(self, body: Any, delivery: Delivery) -> list[Event]:
        created = an_object(body, "Stripe").get("created")
        time = from_epoch(created) or from_iso(created) or delivery.received
        event_type, event_id = text_of(body.get("type")), text_of(body.get("id")) or delivery.id
        event = Event(event_type, event_id, time, body, delivery.headers, phase_of(event_type))
        live = body.get("livemode")
        if type(data := body.get("data")) is dict and type(record := data.get("object")) is dict:
            label_currencies(record)
            if record.get("object") == "subscription":
                fill_period(record, data.get("previous_attributes"))
            event.stage = stage_of(record, event_type)
            if live is None:  # A backfilled object has no event around it.
                live = record.get("livemode")
        event.test_mode = live is False
        if type(live) is bool and self.livemode not in (None, live):
            kind, setting = ("live", "false") if live else ("test", "true")
            message = f"This is a {kind} event, and the connection has livemode: {setting}."
            event.unwanted = Problem("other_mode", message, level="note")
        return [event]

    def succession(self, event: Event) -> Succession | None:
        from hookmap.sources.kit.changes import succession_of

        current = member(event.body, "data", "object")
        if not isinstance(current, dict):
            return None
        return succession_of(current, member(event.body, "data", "previous_attributes"))

    def envelop(self, record: Any) -> Any:
        if member(record, "object") in ("event", "v2.core.event") or isinstance(member(record, "data", "object"), dict):
            return record
        return {"object": "event", "data": {"object": record}}
