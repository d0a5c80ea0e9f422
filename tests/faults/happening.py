"""One event of the story, and the request that its source would make of it."""

from dataclasses import dataclass

from tests.support.world import stripe_event

EPOCH = 1_750_000_000
RANK = {"created": 0, "deleted": 2}
_CONNECTIONS = {
    "member": "club",
    "product": "shopify",
    "stock": "outlet",
    "contact": "hubspot",
    "subscription": "billing",
    "bill": "billing",
    "payer": "billing",
}
_OBJECTS = {"subscription": "customer.subscription", "bill": "invoice", "payer": "customer"}


def event_id(random):
    """It says nothing of the order."""
    return f"evt_{random.getrandbits(64):016x}"


@dataclass
class Happening:
    kind: str
    verb: str
    time: int
    id: str
    record: dict
    previous: dict | None = None
    step: tuple[int, int] = (0, 0)
    """How far it shows itself to be within its second: by its lifecycle, and by what it says it followed."""
    live: bool = True

    @property
    def moment(self):
        """Only arrival can order two events of one record that have the same."""
        return self.time, RANK.get(self.verb, 1), self.step

    @property
    def connection(self):
        return _CONNECTIONS.get(self.kind, "stripe")

    @property
    def type(self):
        if self.kind in ("product", "stock"):
            return f"products/{self.verb.removesuffix('d')}"
        return f"{_OBJECTS.get(self.kind, self.kind)}.{self.verb}"

    def request(self, world):
        """Signed now, as a repeat would be."""
        if self.connection in ("stripe", "billing"):
            event = stripe_event(self.type, self.record, created=self.time, event_id=self.id, previous=self.previous)
            return world.signed(self.connection, event | {"livemode": self.live})
        if self.connection == "hubspot":
            envelope = {"subscriptionType": self.type, "eventId": self.id, "occurredAt": self.time * 1000}
            return world.signed("hubspot", [envelope | self.record])
        time = f"2025-06-15T00:{(self.time - EPOCH) // 60:02d}:{(self.time - EPOCH) % 60:02d}Z"
        if self.connection == "club":
            request = world.signed("club", self.record | {"type": self.type, "at": time})
            request.headers["x-event-id"] = self.id
            return request
        request = world.signed(self.connection, self.record, self.type)
        request.headers.update({"x-shopify-webhook-id": self.id, "x-shopify-triggered-at": time})
        return request
