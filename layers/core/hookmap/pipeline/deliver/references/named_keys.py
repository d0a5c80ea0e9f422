"""A record that named a customer by an address goes on meaning that customer, even once another has the address."""

import sys
from collections.abc import Iterable, Sequence
from itertools import filterfalse

from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.pipeline.deliver.child_lists.holder_index import MOST_HOLDERS
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.references.first_named import FirstNamed, Naming, occasion_of, time_named
from hookmap.pipeline.deliver.references.linked_keys import Links, Wanted, linked_by, named_by
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.rekeyed import Rekeyed
from hookmap.pipeline.deliver.references.wakes import correct, settled_between
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import Meanings, Meant, Occasion, Since
from hookmap.store.rows.ledger import Entry
from hookmap.store.store import Store

_TOO_MANY = Problem(
    "key_changed",
    f"Over {MOST_HOLDERS} records have had a key that this one refers to, so it now means whichever has that row.",
    "check the link or the value that was looked up; refer to such records by their id",
    "warning",
)


class NamedKeys:
    def __init__(self, store: Store, bound: BoundMapping, lookups: Lookups, *, wakes: bool = False) -> None:
        self._store = store
        self._mapping_id = bound.mapping.id
        self._lookups = lookups
        self._wakes = wakes
        self._rows = RowIdentity(store, bound)
        self._first_named = FirstNamed(store, bound, Rekeyed(lookups, lookups))

    def of_record(self, record: Record, links: Links, order: Entry) -> Since:
        named, key, time = named_by(record, links), record.key or "", time_named(order)
        in_doubt = self._in_doubt(named) if key else []
        entries = self._rows.state_of(key).entries if in_doubt else ()
        times = {one: self._first_named.settle(one, named, key, entries, Naming([time])).times for one in in_doubt}
        if self._wakes and any(own and min(own) == time < max(own) for own in times.values()):
            # The record's first event has come after others.
            later = settled_between(self._store, self._mapping_id, key, range(time + 1, sys.maxsize))
            correct(self._store, later)
        return {wanted: min([time, *own]) for wanted, own in times.items()}

    def differing(self, since: Since, order: Entry) -> Meanings:
        """What the keys mean, where a new record would mean another by them."""
        occasion, meant = occasion_of(order), self._lookups.meant
        own = {Wanted(*wanted): meant(Wanted(*wanted), first, occasion) for wanted, first in since.items()}
        return {wanted: one for wanted, one in own.items() if one != meant(wanted, occasion.time, occasion)}

    def of_ledger(self, key: str, entries: Sequence[Entry], occasion: Occasion) -> tuple[Since, Meanings]:
        since: Since = {}
        meanings: Meanings = {}
        named = {one for entry in entries for one in linked_by(entry.links)}
        for wanted in self._in_doubt(named):
            if times := self._first_named.settle(wanted, named, key, entries, Naming()).times:
                since[wanted] = min(times)
                meanings[wanted] = self._lookups.meant(wanted, min(times), occasion._replace(time=max(times)))
        return since, meanings

    def warnings(self, record: Record, links: Links) -> list[Problem]:
        """Where it has meant one of a key's holders, who are now too many to be told apart."""
        crowded = filter(self._lookups.is_placeholder, sorted(named_by(record, links)))
        return [_TOO_MANY.at(value=one.key) for one in crowded if self._first_named.is_noted(one, record.key or "")]

    def _in_doubt(self, named: Iterable[Wanted]) -> list[Wanted]:
        return list(filterfalse(self._lookups.is_plain, named))


def grouped(named: Sequence[set[Wanted]], meanings: Sequence[Meanings]) -> list[tuple[Meanings, list[int]]]:
    """The places of the records with meanings of their own, in groups that agree and so can be mapped together."""
    groups: list[tuple[dict[Wanted, list[Meant | None]], Meanings, list[int]]] = []
    for place in (place for place, own in enumerate(meanings) if own):
        own = meanings[place]
        views = {wanted: [own[wanted]] if wanted in own else [] for wanted in named[place]}
        agreeing = (one for one in groups if all(one[0].get(wanted, view) == view for wanted, view in views.items()))
        if (group := next(agreeing, None)) is None:
            groups.append(group := ({}, {}, []))
        group[0].update(views)
        group[1].update(own)
        group[2].append(place)
    return [(shared, places) for _, shared, places in groups]
