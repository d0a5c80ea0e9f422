"""A record that named a customer by an address goes on meaning that customer, even once another has the address."""

import sys
from collections.abc import Sequence

from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.order.former_keys import EARLIER
from hookmap.pipeline.deliver.references.first_named import FirstNamed
from hookmap.pipeline.deliver.references.linked_keys import Links, Wanted, linked_by, named_by
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.wakes import correct, settled_between
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import FormerHolder, NewKeys
from hookmap.store.rows.ledger import Entry, NewKey
from hookmap.store.store import Store


class FormerHolders:
    def __init__(self, store: Store, bound: BoundMapping, lookups: Lookups, *, wakes: bool = False) -> None:
        self._store = store
        self._mapping_id = bound.mapping.id
        self._lookups = lookups
        self._wakes = wakes
        self._rows = RowIdentity(store, bound)
        self._first_named = FirstNamed(store, bound, lookups)

    def of_record(self, record: Record, links: Links, time: int) -> NewKeys:
        found: NewKeys = {}
        named, key = named_by(record, links), record.key or ""
        left = list(filter(self._has_been_left, named))
        entries = self._rows.state_of(key).entries if left and key else ()
        for wanted in left:
            times = self._first_named.other_times(wanted, named, key, entries, time)
            since = self._first_named.settle(wanted, key, entries, times, time)
            found |= {wanted: holder} if (holder := self._holder(wanted, since)) else {}
            if self._wakes and since == time < min(times, default=time):
                self._correct_later_events(key, time, holder, self._holder(wanted, min(times)))
        return found

    def _correct_later_events(
        self, key: str, time: int, meant: FormerHolder | None, assumed: FormerHolder | None
    ) -> None:
        """The record's first event has come after them."""
        if (meant and meant.id) != (assumed and assumed.id):
            correct(self._store, settled_between(self._store, self._mapping_id, key, range(time + 1, sys.maxsize)))

    def of_ledger(self, key: str, entries: Sequence[Entry]) -> NewKeys:
        found: NewKeys = {}
        for wanted in filter(self._has_been_left, {one for entry in entries for one in linked_by(entry.links)}):
            if times := self._first_named.other_times(wanted, (), key, entries, entries[-1].time):
                holder = self._holder(wanted, self._first_named.settle(wanted, key, entries, times, times[0]))
                found |= {wanted: holder} if holder else {}
        return found

    def _has_been_left(self, wanted: Wanted) -> bool:
        return any(new.time for new in self._lookups.new_keys(wanted).values())

    def _is_ousted(self, wanted: Wanted, former: NewKey) -> bool:
        """A test record is no former holder of a key that a live one has taken."""
        is_live = self._lookups.held_since(wanted) and not self._lookups.is_test_row(wanted)
        return bool(is_live) and self._lookups.is_test_row(wanted._replace(key=former.key))

    def _holder(self, wanted: Wanted, since: int) -> FormerHolder | None:
        left = self._lookups.new_keys(wanted)
        holders = [
            (new.time, one) for one, new in left.items() if new.time > since and not self._is_ousted(wanted, new)
        ]
        had_it = [(time, one) for time, one in holders if 0 < left[one].since <= since]
        if not had_it and (not holders or 0 < self._lookups.held_since(wanted) <= since):
            return None
        _, name = min(had_it or holders)
        new, holder = left[name], name.removesuffix(EARLIER)
        for _ in range(MOST_HOPS):
            if (later := self._lookups.new_keys(Wanted(wanted.mapping, new.key)).get(holder)) is None:
                break
            new = later
        return FormerHolder(holder, new.key, since)


def grouped(named: Sequence[set[Wanted]], new_keys: Sequence[NewKeys]) -> list[tuple[NewKeys, list[int]]]:
    """The places of the records that have new keys, in groups that agree on them and so can be mapped together."""
    groups: list[tuple[dict[Wanted, FormerHolder | None], list[int]]] = []
    for place in (place for place, own in enumerate(new_keys) if own):
        meant = {wanted: new_keys[place].get(wanted) for wanted in named[place]}
        agreeing = (one for one in groups if all(one[0].get(wanted, new) == new for wanted, new in meant.items()))
        if (group := next(agreeing, None)) is None:
            groups.append(group := ({}, []))
        group[0].update(meant)
        group[1].append(place)
    return [({wanted: new for wanted, new in meant.items() if new is not None}, places) for meant, places in groups]
