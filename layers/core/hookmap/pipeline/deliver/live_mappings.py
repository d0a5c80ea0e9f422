"""A worker's live mappings: each is read once, and bound to its destination for each batch."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from hookmap.api.context import AdapterContext
from hookmap.api.limits import RateLimiter
from hookmap.model.problem import ProblemError
from hookmap.net.http import Transport
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping, paths_of
from hookmap.pipeline.deliver.schema_cache import SchemaCache
from hookmap.pipeline.outlines import known_outlines
from hookmap.pipeline.stored_mapping import OutlinedMapping, Referral, StoredMapping
from hookmap.project.compile import adapter_for
from hookmap.store.aws.secrets import CACHE_SECONDS
from hookmap.store.mappings.catalog import Catalog, Listing
from hookmap.store.mappings.versions import Version
from hookmap.store.serialize import digest
from hookmap.store.store import Store


class LiveMappings:
    """Lives as long as the worker. Versions never change, so each is read and compiled once."""

    def __init__(self, store: Store, transport: Transport) -> None:
        self._store = store
        self.transport = transport
        self._mappings: dict[tuple[str, str, int, str], LiveMapping] = {}
        self._stored: dict[tuple[str, Listing], StoredMapping] = {}
        self._all: MappingSet | None = None
        self.schemas = SchemaCache(store)

    def all_live(self, catalog: Catalog) -> "MappingSet":
        if self._all is None or self._all.catalog != catalog:
            self._all = MappingSet(self, catalog)
        return self._all

    def outlined(self, catalog: Catalog) -> dict[str, OutlinedMapping]:
        known = known_outlines(self._store, catalog)
        known |= self.stored({name: listing for name, listing in catalog.mappings.items() if name not in known})
        return {name: known[name] for name in catalog.mappings}

    def stored(self, listings: Mapping[str, Listing]) -> dict[str, StoredMapping]:
        wanted = {name: Listing(listing.id, listing.version) for name, listing in listings.items()}
        new = {name: listing for name, listing in wanted.items() if (name, listing) not in self._stored}
        versions = self._store.versions.get_many(new.values())
        self._stored |= {(name, one): StoredMapping(name, one, versions.get(one)) for name, one in new.items()}
        return {name: self._stored[name, listing] for name, listing in wanted.items()}

    def read_versions(self, name: str, listings: Iterable[Listing]) -> None:
        new = [one for one in listings if (name, one) not in self._stored]
        versions = self._store.versions.get_many(new)
        self._stored |= {(name, one): StoredMapping(name, one, versions.get(one)) for one in new}

    def get(self, catalog: Catalog, name: str, version: int | None = None) -> LiveMapping:
        """Raises `ProblemError`."""
        listing = catalog.everything()[name]
        number = version or listing.version
        identity = listing.id, name, number, digest(catalog.connections)
        if identity not in self._mappings:
            if not 0 < number <= listing.version:
                raise ProblemError("no_such_version", f"{name} has no version {number}.", fix="see `hookmap versions`")
            stored = self.stored({name: Listing(listing.id, number)})[name]
            model, pulled = stored.read(catalog.connections), stored.version.pulled if stored.version else None
            mapping = LiveMapping(listing.id, name, number, model, catalog.connections, pulled)
            self._mappings.setdefault(identity, mapping)  # Another thread may have been quicker.
        return self._mappings[identity]

    def bind(
        self,
        mapping: LiveMapping,
        limiter: RateLimiter,
        *,
        read_since: float | None = None,
        share: bool = True,
        in_burst: bool = False,
        transport: Transport | None = None,
    ) -> BoundMapping:
        """Raises `DeliveryError`. With `read_since`, the schema and the token are no older than that."""
        now = self._store.clock.now()
        connection = mapping.model.destination.connection
        secret = self._store.secrets.get(connection, CACHE_SECONDS if read_since is None else now - read_since)
        context = AdapterContext(connection, secret, transport or self.transport, limiter, self._store.clock)
        adapter = adapter_for(mapping.model, mapping.connections, context)
        known, plan = self.schemas.get(mapping, adapter, read_since=read_since, share=share, in_burst=in_burst)
        return BoundMapping(mapping, adapter, plan, known.read_at, secret, known.ledger_names)


class MappingSet(Mapping[str, LiveMapping]):
    """A catalog's live mappings by name, each read and compiled when it is first asked for.

    Asking for one that cannot be read raises `ProblemError`. Iterating compiles them all, and leaves those out.
    """

    def __init__(self, live_mappings: LiveMappings, catalog: Catalog) -> None:
        self.catalog = catalog
        self.stored = live_mappings.outlined(catalog)
        self._live_mappings = live_mappings
        self._read: dict[str, LiveMapping] = {}

    def __getitem__(self, name: str) -> LiveMapping:
        if name not in self._read:
            self._read[name] = self._live_mappings.get(self.catalog, self.stored[name].name)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self.stored

    def __iter__(self) -> Iterator[str]:
        return iter([mapping.name for mapping in self.readable(self.stored)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def version(self, name: str, number: int) -> LiveMapping:
        """Also of one that has been removed. Raises `ProblemError`."""
        return self._live_mappings.get(self.catalog, name, number)

    def pushed(self, name: str, number: int) -> Version | None:
        """None where it is damaged."""
        return self._live_mappings.stored({name: Listing(self.stored[name].id, number)})[name].version

    def read_ahead(self, names: Iterable[str]) -> None:
        """In one call, rather than one each."""
        self._live_mappings.stored({name: self.catalog.mappings[name] for name in names if name in self.stored})

    def read_versions_ahead(self, name: str, numbers: Iterable[int]) -> None:
        self._live_mappings.read_versions(name, (Listing(self.stored[name].id, number) for number in numbers))

    def readable(self, names: Iterable[str]) -> Iterator[LiveMapping]:
        self.read_ahead(names := list(names))
        for name in names:
            with suppress(ProblemError):
                yield self[name]

    def using(self, connection: str) -> list[OutlinedMapping]:
        return [stored for stored in self.stored.values() if stored.may_use(connection)]

    @cached_property
    def referrals(self) -> Mapping[str, list[Referral]]:
        """By the name of the mapping that is referred to."""
        found = defaultdict(list)
        for stored in self.stored.values():
            for referral in stored.referrals:
                found[referral.mapping].append(referral)
        return dict(found)

    def paths_read(self, name: str) -> frozenset[str]:
        """What lookups read of that mapping's records."""
        return paths_of(self.referrals.get(name, ()))
