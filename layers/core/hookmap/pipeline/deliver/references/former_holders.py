"""A record that named a customer by an address goes on meaning that customer, even once another has the address."""

import math
from collections.abc import Iterable, Iterator, Sequence

from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.linked_keys import Links, Wanted, id_read
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import NewKeys
from hookmap.store.rows.ledger import Entry, NewKey
from hookmap.store.store import Store


class FormerHolders:
    def __init__(self, store: Store, bound: BoundMapping, lookups: Lookups) -> None:
        self._aliases = store.aliases
        self._bound = bound
        self._lookups = lookups
        self._rows = RowIdentity(store, bound)

    def of_records(self, records: Sequence[Record], links: Sequence[Links], time: int) -> NewKeys:
        """The records of one event all mean the same by a key."""
        found: NewKeys = {}
        for record, own in zip(records, links, strict=True):
            named = [*_wanted_by(own), *(Wanted(*one) for one in record.looked_up)]
            for wanted in (one for one in named if one not in found and self._has_been_left(one)):
                entries = self._rows.state_of(record.key or "").entries
                naming = (one for one in entries if _links_to(one, wanted) or self._looks_up(one, wanted, record))
                found |= self._holder(wanted, record.key or "", [time, *(one.time for one in naming)])
        return found

    def of_ledger(self, key: str, entries: Sequence[Entry]) -> NewKeys:
        found: NewKeys = {}
        for wanted in filter(self._has_been_left, {one for entry in entries for one in _wanted_by(entry.links)}):
            found |= self._holder(wanted, key, [entry.time for entry in entries if _links_to(entry, wanted)])
        return found

    def _has_been_left(self, wanted: Wanted) -> bool:
        return any(new.time for new in self._lookups.new_keys(wanted).values())

    def _looks_up(self, entry: Entry, wanted: Wanted, record: Record) -> bool:
        inputs, ids = record.inputs, self._bound.schema.bindings
        names = (name for name in self._bound.mapping.lookup_fields & inputs.keys())
        naming = (name for name in names if wanted.key.casefold() in str(inputs[name][1]).casefold())
        return any(entry.read_for.get(ids[name]) == id_read(record, name) for name in naming)

    def _holder(self, wanted: Wanted, key: str, times: Iterable[int]) -> NewKeys:
        """`times` are those at which the record with this `key` named it. The ledger forgets them, hence the alias."""
        left, scope, name = self._lookups.new_keys(wanted), self._bound.scope, f"holder:{wanted.link}:{key}"
        if (holder := self._aliases.get(scope, name)) is None:
            since = min((time for time in times if time >= TIMELESS), default=math.inf)
            if not (holders := [(new.time, one) for one, new in left.items() if new.time > since]):
                return {}
            holder = self._aliases.settle(scope, name, min(holders)[1])
        if holder not in left:  # It has come back.
            return {}
        new = left[holder]
        for _ in range(MOST_HOPS):
            new = self._lookups.new_keys(Wanted(wanted.mapping, new.key)).get(holder, new)
        return {wanted: NewKey(new.key, left[holder].time)}


def _wanted_by(links: Links) -> Iterator[Wanted]:
    return (Wanted.of_link(link) for own in links.values() for link in own)


def _links_to(entry: Entry, wanted: Wanted) -> bool:
    return wanted in _wanted_by(entry.links)
