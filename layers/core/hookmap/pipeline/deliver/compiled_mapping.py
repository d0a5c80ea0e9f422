"""One version of a mapping, by itself and bound to its destination."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from hookmap.destinations.base import Destination, Probe, Traits
from hookmap.engine.plan import Plan
from hookmap.engine.read.search import Search
from hookmap.engine.record.changing_keys import names_in_key
from hookmap.mapping.model import MappingFile
from hookmap.model.event import Event
from hookmap.model.schema import Schema
from hookmap.model.secret import Secret
from hookmap.pipeline.stored_mapping import Referral, referrals_in
from hookmap.project.compile import Connections, plan_for
from hookmap.store.aws.table import Key
from hookmap.store.rows.ledger_names import LedgerNames
from hookmap.store.serialize import digest


@dataclass(frozen=True, eq=False)
class LiveMapping:
    """One version of a mapping."""

    id: str
    name: str
    version: int
    model: MappingFile
    connections: Connections
    pulled: Schema | None = None

    @cached_property
    def bare(self) -> Plan:
        """Compiled with no schema: enough to tell what it listens to, and to find keys."""
        return plan_for(self.model, self.connections, None)

    @cached_property
    def record_search(self) -> Search:
        return Search(self.model.source.record or "$")

    def paths_read(self, name: str) -> frozenset[str]:
        """What its lookups read of that mapping's records."""
        return paths_of(one for one in self._referrals if one.mapping == name)

    @cached_property
    def _referrals(self) -> list[Referral]:
        return referrals_in(self.model.model_dump(by_alias=True, exclude_unset=True))

    @cached_property
    def lookup_fields(self) -> frozenset[str]:
        return frozenset(one.field for one in self.bare.references if one.field and not one.links_rows)

    @cached_property
    def link_fields(self) -> frozenset[str]:
        return frozenset(one.field for one in self.bare.references if one.field and one.links_rows)

    @cached_property
    def links_tested(self) -> frozenset[str]:
        """The names of the mappings whose rows its filters ask for."""
        return frozenset(one.mapping for one in self.bare.references if one.links_rows and one.is_in_a_filter)

    @cached_property
    def updates_in_doubt(self) -> bool:
        """Whether a record of its `may_update`."""
        looks_up = any(not one.links_rows and one.is_in_a_filter for one in self.bare.references)
        return looks_up and self.model.on_filtered == "keep"

    @cached_property
    def keys_may_change(self) -> bool:
        return bool(self.model.source.id or names_in_key(self.model.source))

    @cached_property
    def key_rule(self) -> str:
        """Equal for versions that give a record the same key."""
        source = self.model.source
        return digest(source.model_dump(mode="json", include={"connection", "record", "key"}))

    @cached_property
    def schema_key(self) -> Key:
        destination = self.model.destination
        connection = self.connections[destination.connection]
        return f"SCHEMA#{self.id}", digest(destination.connection, connection, destination.model_extra)


@dataclass(frozen=True, eq=False)
class BoundMapping:
    mapping: LiveMapping
    adapter: Destination
    plan: Plan
    read_at: float
    secret: Secret
    ledger_names: LedgerNames

    @property
    def schema(self) -> Schema:
        return self.plan.schema

    def field_id(self, name: str | None) -> str | None:
        return self.schema.bindings.get(name) if name else None

    @cached_property
    def key_field(self) -> str | None:
        return self.field_id(self.mapping.model.destination.key)

    @cached_property
    def match_field(self) -> str | None:
        return self.field_id(self.mapping.model.destination.match_on)

    @property
    def joins_by_match(self) -> bool:
        """With no key field, records that share a `matchOn` value are one row, and so need one lease and one order."""
        return self.match_field is not None and self.key_field is None

    def follows_keys(self, event: Event) -> bool:
        """Whether the row of the event's object goes with it from one key to the next."""
        return self._can_change_keys and self.plan.key_may_change(event)

    def follows_item_keys(self, event: Event) -> bool:
        return self._can_change_keys and self.plan.item_keys_may_change(event)

    @property
    def _can_change_keys(self) -> bool:
        return bool(self.key_field) and not self.traits.own_rows and self.mapping.model.destination.mode != "create"

    def key_probe(self, key: str) -> Probe | None:
        if (field := self.schema.by_id(self.key_field or "")) is None:
            return None
        numeric = field.type in ("number", "integer")
        if numeric and not key.removeprefix("-").replace(".", "", 1).isdecimal():
            return None
        return Probe(key, field=field.id, value=Decimal(key) if numeric else key)

    @cached_property
    def traits(self) -> Traits:
        return self.adapter.traits(self.schema, self.key_field)

    @cached_property
    def scope(self) -> str:
        """Within which a key names one row. Built from ids, so that renaming a mapping or a table keeps it."""
        model, names = self.mapping.model, self.ledger_names
        key = (names.key or self.key_field) if self.key_field else model.source.connection
        app = self.mapping.connections[model.destination.connection]["type"]
        return digest(app, names.table or self.schema.id, self.mapping.id if self.traits.own_rows else key)


def paths_of(referrals: Iterable[Referral]) -> frozenset[str]:
    return frozenset(one.path for one in referrals if one.path is not None)
