"""Since when a record has named another by one key, as an invoice names its customer by an address."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from operator import itemgetter

from hookmap.model.references import References
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.linked_keys import AskedRows, Wanted, links_of, named_by
from hookmap.pipeline.events import stored_event, time_of_run
from hookmap.project.compile import plan_for
from hookmap.store.rows.ledger import Entry
from hookmap.store.runs import Run
from hookmap.store.store import Store

_Marks = tuple[int, Collection[str]]
"""An event's time, and the marks of the keys that it names in one mapping."""
_MOST_EVENTS_READ = 20
_AFTER_ANOTHER = " after another"
"""Marks a time before which the record named something else, so that no late event makes it earlier."""


class FirstNamed:
    def __init__(self, store: Store, bound: BoundMapping, references: References) -> None:
        self._store = store
        self._bound = bound
        self._references = references
        self._named: dict[tuple[str, str], dict[str | None, set[Wanted]]] = {}
        """By stored event, and then by the key of each of its records."""

    def other_times(
        self, wanted: Wanted, named: Collection[Wanted], key: str, entries: Sequence[Entry], time: int
    ) -> list[int]:
        """Of the record's events that are known to have named it, with none since that named another in its place.

        `named` is all that the record names now.
        """
        beside = {one.mark for one in named if one.mapping == wanted.mapping and one != wanted}
        looked_up = ((one.time, one.looked_up.get(wanted.mapping, ())) for one in reversed(entries))
        times = [*_times_linked(entries, wanted), *_while_marked(looked_up, wanted, beside)]
        if times and self._store.aliases.get(self._bound.scope, _name_of(wanted, key)):
            return times
        return times + _while_marked(self._in_history(wanted.mapping, key, min([time, *times])), wanted, beside)

    def settle(self, wanted: Wanted, key: str, entries: Sequence[Entry], others: Sequence[int], time: int) -> int:
        """Gives the first of the times, and notes it, as the ledger and history will forget the `others`."""
        scope, name = self._bound.scope, _name_of(wanted, key)
        noted = self._store.aliases.get(scope, name) or ""
        if others and noted.endswith(_AFTER_ANOTHER):
            return int(noted.removesuffix(_AFTER_ANOTHER))
        times = (time, *([int(noted)] if noted and others else others))
        if (since := min((one for one in times if one >= TIMELESS), default=None)) is None:
            return sys.maxsize
        note = f"{since}{_AFTER_ANOTHER if entries and not others else ''}"
        if note != noted and (others or all(entry.time <= time for entry in entries)):
            self._store.aliases.settle(scope, name, note, instead_of=noted)
        return since

    def _in_history(self, target: str, key: str, before: int) -> Iterator[_Marks]:
        """The newest first. The ledger has only the last events, and none that a filter has held back."""
        runs = (
            run for run in self._store.runs.of_key(self._bound.mapping.id, key) if run.event_time and not run.relink
        )
        earlier = sorted((run for run in runs if time_of_run(run) < before), key=time_of_run, reverse=True)
        for run in earlier[:_MOST_EVENTS_READ]:
            if (event := (run.arrival_id, run.event_id)) not in self._named:
                self._named[event] = self._named_in(run)
            yield time_of_run(run), [one.mark for one in self._named[event].get(key, ()) if one.mapping == target]

    def _named_in(self, run: Run) -> dict[str | None, set[Wanted]]:
        named: dict[str | None, set[Wanted]] = {}
        if (stored := stored_event(self._store, run, self._bound.mapping.connections)) is None:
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


def _times_linked(entries: Sequence[Entry], wanted: Wanted) -> Iterator[int]:
    for field in {field for entry in entries for field in entry.links}:
        yield from _while_named(
            (one.time, wanted.link in one.links[field]) for one in entries[::-1] if field in one.links
        )


def _while_marked(newest_first: Iterable[_Marks], wanted: Wanted, beside: set[str]) -> list[int]:
    """An event that names only records which are still named `beside` it may just have left this one out."""
    return _while_named((time, wanted.mark in marks) for time, marks in newest_first if not beside.issuperset(marks))


def _while_named(newest_first: Iterable[tuple[int, bool]]) -> list[int]:
    return [time for time, _ in takewhile(itemgetter(1), newest_first)]


def _name_of(wanted: Wanted, key: str) -> str:
    return f"named:{wanted.link}:{key}"
