"""Since when a record has named another by one key, as an invoice names its customer by an address."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from hookmap.model.references import References
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.linked_keys import AskedRows, Wanted, linked_by, links_of, named_by
from hookmap.pipeline.deliver.units import Occasion
from hookmap.pipeline.events import time_of_run
from hookmap.pipeline.reading.stored import completed_event
from hookmap.project.compile import plan_for
from hookmap.store.rows.ledger import Entry
from hookmap.store.runs import Run
from hookmap.store.store import Store

_Marks = tuple[int, Collection[str]]
"""An event's time, and the marks of the keys that it names in one mapping."""
_MOST_EVENTS_READ = 20


class Naming(NamedTuple):
    """A record's last events that name one key."""

    times: Sequence[int] = ()
    after: int = 0
    """The time of the last that named another in its place."""


def time_named(order: Entry) -> int:
    """A backfill with no time means those who had the keys when it was loaded."""
    return order.time if order.time >= TIMELESS else order.arrived[0]


def occasion_of(order: Entry) -> Occasion:
    return Occasion(time_named(order), order.test_mode)


class FirstNamed:
    def __init__(self, store: Store, bound: BoundMapping, references: References) -> None:
        self._store = store
        self._bound = bound
        self._references = references
        self._named: dict[tuple[str, str], dict[str | None, set[Wanted]]] = {}
        """By stored event, and then by the key of each of its records."""

    def settle(
        self, wanted: Wanted, named: Collection[Wanted], key: str, entries: Sequence[Entry], own: Naming
    ) -> Naming:
        """All that is known, with an event's `own`. It notes the first time, as the ledger and history will forget it.

        `named` is all that the record names now.
        """
        scope, name = self._bound.scope, _name_of(wanted, key)
        noted = self._store.aliases.get(scope, name) or ""
        beside = {one.mark for one in named if one.mapping == wanted.mapping and one != wanted}
        known = _in_ledger(entries, wanted, beside)
        if not (noted and known.times):
            before = min([*own.times, *known.times], default=sys.maxsize)
            known = _joined(known, _while_marked(self._in_history(wanted.mapping, key, before), wanted, beside))
        while True:
            naming = _joined(own, known, _from_note(noted))
            note = " ".join(map(str, [naming.after, *sorted(naming.times)[:1]]))
            if note == noted or (noted := self._store.aliases.settle(scope, name, note, instead_of=noted)) == note:
                return naming

    def is_noted(self, wanted: Wanted, key: str) -> bool:
        return self._store.aliases.get(self._bound.scope, _name_of(wanted, key)) is not None

    def _in_history(self, target: str, key: str, before: int) -> Iterator[_Marks]:
        """The newest first. The ledger has only the last events, and none that a filter has held back."""
        runs = (
            run for run in self._store.runs.of_key(self._bound.mapping.id, key) if run.event_time and not run.relink
        )
        earlier = sorted((run for run in runs if _time_of(run) < before), key=_time_of, reverse=True)
        for run in earlier[:_MOST_EVENTS_READ]:
            if (event := (run.arrival_id, run.event_id)) not in self._named:
                self._named[event] = self._named_in(run)
            yield _time_of(run), [one.mark for one in self._named[event].get(key, ()) if one.mapping == target]

    def _named_in(self, run: Run) -> dict[str | None, set[Wanted]]:
        named: dict[str | None, set[Wanted]] = {}
        if (stored := completed_event(self._store, run, self._bound.mapping)) is None:
            return named
        for bound in self._with_and_without_filters:
            records = bound.plan.map(stored[1], AskedRows(self._references), on_error=problem_or_raise)
            for record, links in zip(records, links_of(bound, stored[1], self._references), strict=True):
                named.setdefault(record.key, set()).update(named_by(record, links))
        return named

    @cached_property
    def _with_and_without_filters(self) -> list[BoundMapping]:
        """The fields of a record that is held back are not read."""
        bound, model = self._bound, self._bound.mapping.model
        if not model.filters:
            return [bound]
        plan = plan_for(model.model_copy(update={"filters": ()}), bound.mapping.connections, bound.schema)
        return [bound, replace(bound, plan=plan)]


def has_named_earlier(store: Store, scope: str, key: str, since: Mapping[tuple[str, str], int]) -> bool:
    """Whether an event of the record has come meanwhile that named one of these keys before its time."""
    notes = ((store.aliases.get(scope, _name_of(Wanted(*wanted), key)), time) for wanted, time in since.items())
    return any(first < time for note, time in notes for first in _from_note(note or "").times)


def _in_ledger(entries: Sequence[Entry], wanted: Wanted, beside: set[str]) -> Naming:
    """By each link field and by the lookups. One of them that has named it throughout is enough."""
    dated = [(time, one) for one in reversed(entries) if (time := time_named(one))]
    looked_up = _while_marked(((time, one.looked_up.get(wanted.mapping, ())) for time, one in dated), wanted, beside)
    linked = (
        _while_named((time, wanted.link in one.links[field]) for time, one in dated if field in one.links)
        for field in {field for one in entries for field in one.links}
    )
    ways = [looked_up, *linked]
    if naming := [one for one in ways if one.times]:
        return Naming([time for one in naming for time in one.times], min(one.after for one in naming))
    others = (time for time, one in dated if not beside.issuperset(_marks_linked(one, wanted.mapping)))
    return Naming((), max(looked_up.after, next(others, 0)))


def _marks_linked(entry: Entry, mapping: str) -> list[str]:
    return [one.mark for one in linked_by(entry.links) if one.mapping == mapping]


def _while_marked(newest_first: Iterable[_Marks], wanted: Wanted, beside: set[str]) -> Naming:
    """An event that names only records which are still named `beside` it may just have left this one out."""
    return _while_named((time, wanted.mark in marks) for time, marks in newest_first if not beside.issuperset(marks))


def _while_named(newest_first: Iterable[tuple[int, bool]]) -> Naming:
    times: list[int] = []
    for time, names_it in newest_first:
        if not names_it:
            return Naming(times, time)
        times.append(time)
    return Naming(times)


def _joined(*namings: Naming) -> Naming:
    after = max(one.after for one in namings)
    return Naming([time for one in namings for time in one.times if time >= after], after)


def _from_note(note: str) -> Naming:
    after, *first = map(int, (note or "0").split())
    return Naming(first, after)


def _time_of(run: Run) -> int:
    return time if (time := time_of_run(run)) >= TIMELESS else round(run.started * 10**6)


def _name_of(wanted: Wanted, key: str) -> str:
    return f"named:{wanted.link}:{key}"
