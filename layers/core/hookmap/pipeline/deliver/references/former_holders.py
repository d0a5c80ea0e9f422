"""A record that named a customer by an address goes on meaning that customer, even once another has the address."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import itemgetter

from hookmap.model.record import Record
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.merge.entries import MOST_HOPS
from hookmap.pipeline.deliver.order.former_keys import EARLIER
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.linked_keys import Links, Wanted, id_read
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.wakes import time_of_run
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import FormerHolder, NewKeys
from hookmap.pipeline.events import stored_event
from hookmap.store.rows.ledger import Entry
from hookmap.store.store import Store

_MOST_EVENTS_READ = 20
_AFTER_ANOTHER = " after another"
"""Marks a time before which the record named something else, so that no late event makes it earlier."""


class FormerHolders:
    def __init__(self, store: Store, bound: BoundMapping, lookups: Lookups) -> None:
        self._store = store
        self._bound = bound
        self._lookups = lookups
        self._rows = RowIdentity(store, bound)

    def of_record(self, record: Record, links: Links, time: int) -> NewKeys:
        found: NewKeys = {}
        left = list(filter(self._has_been_left, named_by(record, links)))
        entries = self._rows.state_of(record.key).entries if left and record.key else ()
        for wanted in left:
            times = [*_times_linked(entries, wanted), *self._times_looked_up(entries, wanted, record)]
            times = times or self._times_in_history(wanted, record, entries, time)
            found |= self._holder(wanted, self._named_since(wanted, record.key or "", entries, times, time))
        return found

    def of_ledger(self, key: str, entries: Sequence[Entry]) -> NewKeys:
        found: NewKeys = {}
        for wanted in filter(self._has_been_left, {one for entry in entries for one in _wanted_by(entry.links)}):
            if times := _times_linked(entries, wanted):
                found |= self._holder(wanted, self._named_since(wanted, key, entries, times, times[0]))
        return found

    def _has_been_left(self, wanted: Wanted) -> bool:
        return any(new.time for new in self._lookups.new_keys(wanted).values())

    def _times_looked_up(self, entries: Sequence[Entry], wanted: Wanted, record: Record) -> Iterator[int]:
        for name in self._bound.mapping.lookup_fields & record.inputs.keys():
            if _mentions(record.inputs[name][1], wanted):
                field, read = self._bound.schema.bindings[name], id_read(record, name)
                yield from _last_times(
                    (one.time, one.read_for[field] == read) for one in entries if field in one.read_for
                )

    def _times_in_history(self, wanted: Wanted, record: Record, entries: Sequence[Entry], time: int) -> list[int]:
        """The ledger has nothing of what a filter reads, or of an event that one has held back."""
        mapping, times = self._bound.mapping, list[int]()
        runs = (run for run in self._store.runs.of_key(mapping.id, record.key or "") if not run.relink)
        earlier = sorted((run for run in runs if run.event_time and time_of_run(run) < time), key=time_of_run)
        for run in earlier[::-1][:_MOST_EVENTS_READ]:
            if (stored := stored_event(self._store, run, mapping.connections)) is None:
                break
            own = (one.data for one in mapping.bare.map(stored[1], on_error=problem_or_raise) if one.key == record.key)
            if not any(_mentions(data, wanted) for data in own):
                return times
            times.append(time_of_run(run))
        is_only_tested = all(
            one.where[0] == "filters" for one in mapping.bare.references if one.mapping == wanted.mapping
        )
        return [*times, *(entry.time for entry in entries[:1] if is_only_tested and entry.time < time)]

    def _named_since(
        self, wanted: Wanted, key: str, entries: Sequence[Entry], earlier: Sequence[int], time: int
    ) -> int:
        """By the record with this `key`. Its ledger will forget the `earlier` times, so the first is noted."""
        scope, name = self._bound.scope, f"named:{wanted.link}:{key}"
        noted = self._store.aliases.get(scope, name) or ""
        if earlier and noted.endswith(_AFTER_ANOTHER):
            return int(noted.removesuffix(_AFTER_ANOTHER))
        times = (time, *([int(noted)] if noted and earlier else earlier))
        if (since := min((one for one in times if one >= TIMELESS), default=None)) is None:
            return sys.maxsize
        note = f"{since}{_AFTER_ANOTHER if entries and not earlier else ''}"
        if note != noted and (earlier or all(entry.time <= time for entry in entries)):
            self._store.aliases.settle(scope, name, note, instead_of=noted)
        return since

    def _holder(self, wanted: Wanted, since: int) -> NewKeys:
        left = self._lookups.new_keys(wanted)
        if not (holders := [(new.time, one) for one, new in left.items() if new.time > since]):
            return {}
        _, name = min(holders)
        new, holder = left[name], name.removesuffix(EARLIER)
        for _ in range(MOST_HOPS):
            if (later := self._lookups.new_keys(Wanted(wanted.mapping, new.key)).get(holder)) is None:
                break
            new = later
        return {wanted: FormerHolder(holder, new.key, since)}


def named_by(record: Record, links: Links) -> set[Wanted]:
    return {*_wanted_by(links), *(Wanted(*one) for one in record.looked_up)}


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


def _mentions(value: object, wanted: Wanted) -> bool:
    return re.search(rf"(?<![\w.+-]){re.escape(wanted.key)}(?![\w-]|\.\w)", str(value), re.IGNORECASE) is not None


def _wanted_by(links: Links) -> Iterator[Wanted]:
    return (Wanted.of_link(link) for own in links.values() for link in own)


def _times_linked(entries: Sequence[Entry], wanted: Wanted) -> list[int]:
    fields = {field for entry in entries for field in entry.links}
    by_field = (
        [(one.time, wanted.link in one.links[field]) for one in entries if field in one.links] for field in fields
    )
    return [time for events in by_field for time in _last_times(events)]


def _last_times(events: Iterable[tuple[int, bool]]) -> list[int]:
    """Of a field's last events, as far back as each has named it."""
    return [time for time, _ in takewhile(itemgetter(1), reversed(list(events)))]
