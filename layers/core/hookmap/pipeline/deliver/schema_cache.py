"""Keeps the schema of each mapping's destination, and reads it again when it is too old."""

from collections import defaultdict, deque

from msgspec import Struct, structs

from hookmap.api.outcome import DeliveryError, Rejected, Retry, Wait
from hookmap.destinations.base import Destination
from hookmap.engine.plan import Plan
from hookmap.model.renames import renamed_fields
from hookmap.model.schema import Person, Schema
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.renamed_tables import ledger_names
from hookmap.pipeline.drift.changed_units import changed_units
from hookmap.pipeline.drift.destination_changes import record_changes
from hookmap.project.compile import plan_for
from hookmap.store.aws.table import sortable
from hookmap.store.rows.ledger_names import LedgerNames
from hookmap.store.store import Store
from hookmap.store.timers import Recheck, Reread

SCHEMA_SECONDS = 86_400
"""No copy of a schema is used for longer. Only a quiet mapping to an app whose calls are scarce keeps one so long."""
REREAD_SECONDS = 600
_BUSY_USES = 20
"""With so many uses in `REREAD_SECONDS`, reading the schema adds little to a mapping's calls."""
_LONGEST_LISTING_SECONDS = 60
_SCHEMA_READ_SECONDS = 1.0
"""How long the workers of a burst wait for the one that reads the schema, before they ask the app themselves."""
_LOOKS = 10
_LAST_WRITE_SECONDS = 120
"""How long a batch may go on with the schema that it began with."""
_INDEX_LAG_SECONDS = 120


class KnownSchema(Struct, frozen=True):
    """Shared through the table, so that the app is asked once for all workers."""

    schema: Schema
    read_at: float
    version: int
    """Of the mapping whose field names `schema.bindings` holds."""
    people: tuple[Person, ...] | None = None
    ledger_names: LedgerNames = LedgerNames()
    key_rule: str = ""
    has_units: bool = False
    """Release 0.1.0 did not read a field's currency or percent format, so to find one now is no change."""

    def serves(self, mapping: LiveMapping, oldest: float) -> bool:
        return self.version == mapping.version and self.read_at >= oldest


class SchemaCache:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._compiled: dict[LiveMapping, tuple[KnownSchema, Plan]] = {}
        self._looked_at: dict[LiveMapping, float] = {}
        self._rereads: dict[LiveMapping, Reread] = {}
        self._uses: defaultdict[LiveMapping, deque[float]] = defaultdict(lambda: deque(maxlen=_BUSY_USES))

    def get(
        self, mapping: LiveMapping, adapter: Destination, *, read_since: float | None, share: bool, in_burst: bool
    ) -> tuple[KnownSchema, Plan]:
        """Raises `DeliveryError`."""
        now = self._store.clock.now()
        if read_since is None:
            self._uses[mapping].append(now)
        oldest = now - self._schema_lifetime(mapping, adapter, now) if read_since is None else read_since
        # Another worker may have read a change, and `_note_changes` allows for no longer than this until all know it.
        is_old = self._looked_at.get(mapping, 0) < now - REREAD_SECONDS
        if is_old or self._compiled[mapping][0].read_at < oldest:
            known = self._shared_schema(mapping, oldest, wait=in_burst and read_since is None)
            if known and known.serves(mapping, oldest):
                self._compiled[mapping] = known, _compile(mapping, known)
            else:
                self._compiled[mapping] = self._renew(
                    mapping, adapter, known, needed=read_since is not None, share=share
                )
            self._looked_at[mapping] = now
        return self._compiled[mapping]

    def reread_later(self, bound: BoundMapping) -> None:
        """Call before writing under a copy. A unit may have changed, and no further event may come to show it."""
        lifetime = self._schema_lifetime(bound.mapping, bound.adapter, self._store.clock.now())
        reread = Reread(bound.mapping.id, bound.read_at + lifetime)
        if self._rereads.get(bound.mapping) != reread:
            self._store.rereads.put(reread, due=reread.expiry + _LAST_WRITE_SECONDS + _INDEX_LAG_SECONDS)
            self._rereads[bound.mapping] = reread

    def _shared_schema(self, mapping: LiveMapping, oldest: float, *, wait: bool) -> KnownSchema | None:
        """The workers of a burst start together, and each one's read would take a write's turn under the limit."""
        store, now = self._store, self._store.clock.now()
        known = store.documents.get(mapping.schema_key, KnownSchema)
        if not wait or (known and known.serves(mapping, oldest)):
            return known
        if not store.rate_limits.take(f"schema#{mapping.id}", _SCHEMA_READ_SECONDS, now, now).taken:
            for _ in range(_LOOKS):
                store.clock.sleep(_SCHEMA_READ_SECONDS / _LOOKS)
                if (known := store.documents.get(mapping.schema_key, KnownSchema)) and known.serves(mapping, oldest):
                    break
        return known

    def _schema_lifetime(self, mapping: LiveMapping, adapter: Destination, now: float) -> float:
        uses = self._uses[mapping]
        busy = len(uses) == _BUSY_USES and uses[0] > now - REREAD_SECONDS
        return SCHEMA_SECONDS if adapter.traits(Schema(), None).calls_are_scarce and not busy else REREAD_SECONDS

    def _renew(
        self, mapping: LiveMapping, adapter: Destination, known: KnownSchema | None, *, needed: bool, share: bool
    ) -> tuple[KnownSchema, Plan]:
        now = self._store.clock.now()
        try:
            schema = adapter.schema(known.schema if known else None)
            numbering, names = adapter.numbering(), LedgerNames()
            if numbering:
                names = ledger_names(self._store, mapping, schema.id, numbering, save=share)
            fresh = KnownSchema(
                _rebound(schema, known, mapping),
                now,
                mapping.version,
                ledger_names=names,
                key_rule=mapping.key_rule,
                has_units=True,
            )
            plan = _compile(mapping, fresh)
            if plan.needs_people:
                fresh = structs.replace(fresh, people=self._people(adapter))
                plan = _compile(mapping, fresh)
        except DeliveryError as error:
            if needed or known is None or known.version != mapping.version or isinstance(error.failure, Rejected):
                raise
            return known, _compile(mapping, known)
        ids = {field.id for field in schema.fields}
        bindings = {**fresh.schema.bindings, **{name: id_ for name, id_ in plan.schema.bindings.items() if id_ in ids}}
        fresh = structs.replace(fresh, schema=structs.replace(schema, bindings=bindings))
        if key_field := plan.schema.bindings.get(mapping.model.destination.key or ""):
            key = self._key_in_ledger(key_field, fresh, known, share=share)
            fresh = structs.replace(fresh, ledger_names=structs.replace(names, key=key))
        if share:
            if known:
                self._note_changes(mapping, known, schema)
            self._store.documents.put(mapping.schema_key, fresh, f"{mapping.version:06d}{sortable(now)}")
        return fresh, plan

    def _key_in_ledger(
        self, key_field: str, fresh: KnownSchema, known: KnownSchema | None, *, share: bool
    ) -> str | None:
        """Keys that move to another field take their ledger along, unless that field has one. All mappings agree."""
        own, table = fresh.ledger_names.column(key_field), fresh.ledger_names.table or fresh.schema.id
        has_same_keys = known and (known.schema.id, known.key_rule) == (fresh.schema.id, fresh.key_rule)
        earlier = known.ledger_names.key if known and has_same_keys else None
        if fresh.schema.by_id(key_field) is None:  # The mapping fails until that is mended.
            return earlier
        aliases, name = self._store.aliases, f"key field:{own}"
        return aliases.get(table, name) or (aliases.settle(table, name, earlier or own) if share else earlier or own)

    def _note_changes(self, mapping: LiveMapping, known: KnownSchema, schema: Schema) -> None:
        record_changes(self._store, mapping.id, mapping.model, known.schema, schema, has_units=known.has_units)
        if known.has_units and (fields := changed_units(known.schema, schema)):
            until = self._store.clock.now() + REREAD_SECONDS + _LAST_WRITE_SECONDS
            recheck = Recheck(mapping.id, known.version, fields, known.read_at, until)
            self._store.rechecks.put(recheck, due=until + _INDEX_LAG_SECONDS)

    def _people(self, adapter: Destination) -> tuple[Person, ...]:
        began = self._store.clock.now()
        try:
            return tuple(adapter.people())
        except DeliveryError as error:
            # A wait would start the list again for ever. A retry ends, in a failure that says why.
            if isinstance(error.failure, Wait) and self._store.clock.now() > began + _LONGEST_LISTING_SECONDS:
                raise DeliveryError(Retry("the list of people is too long to be read in one go")) from None
            raise


def _compile(mapping: LiveMapping, known: KnownSchema) -> Plan:
    return plan_for(mapping.model, mapping.connections, structs.replace(known.schema, people=known.people or ()))


def _rebound(schema: Schema, known: KnownSchema | None, mapping: LiveMapping) -> Schema:
    """A name keeps meaning the field that it meant, until a new version of the mapping finds another under it."""
    bindings: dict[str, str] = {}
    for earlier in (mapping.pulled, known and known.schema):
        if earlier and earlier.id == schema.id:
            bindings |= renamed_fields(earlier, schema, earlier.bindings)
    if known and known.version == mapping.version and known.schema.id == schema.id:
        bindings |= {name: field_id for name, field_id in known.schema.bindings.items() if schema.by_id(field_id)}
    return structs.replace(schema, bindings=bindings)
