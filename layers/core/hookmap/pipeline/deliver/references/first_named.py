"""Since when a record has named another by one key, as an invoice names its customer by an address."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import itemgetter

from hookmap.model.record import Record
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.linked_keys import Wanted, id_read
from hookmap.pipeline.deliver.references.wakes import time_of_run
from hookmap.pipeline.events import stored_event
from hookmap.store.rows.ledger import Entry
from hookmap.store.store import Store

_MOST_EVENTS_READ = 20
_AFTER_ANOTHER = " after another"
"""Marks a time before which the record named something else, so that no late event makes it earlier."""


class FirstNamed:
    def __init__(self, store: Store, bound: BoundMapping) -> None:
        self._store = store
        self._bound = bound

    def other_times(self, wanted: Wanted, record: Record, entries: Sequence[Entry], time: int) -> list[int]:
        """Of the record's other events that are known to have named it, with none between that named something else."""
        times = [*times_linked(entries, wanted), *self._times_looked_up(entries, wanted, record)]
        if times and self._store.aliases.get(self._bound.scope, _name_of(wanted, record.key or "")):
            return times
        return times + self._times_in_history(wanted, record, entries, min([time, *times]))

    def since(self, wanted: Wanted, key: str, entries: Sequence[Entry], earlier: Sequence[int], time: int) -> int:
        """By the record with this `key`. Its ledger will forget the `earlier` times, so the first is noted."""
        scope, name = self._bound.scope, _name_of(wanted, key)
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

    def _times_looked_up(self, entries: Sequence[Entry], wanted: Wanted, record: Record) -> Iterator[int]:
        for name in self._bound.mapping.lookup_fields & record.inputs.keys():
            if _mentions(record.inputs[name][1], wanted):
                field, read = self._bound.schema.bindings[name], id_read(record, name)
                yield from _last_times(
                    (one.time, one.read_for[field] == read) for one in entries if field in one.read_for
                )

    def _times_in_history(self, wanted: Wanted, record: Record, entries: Sequence[Entry], time: int) -> list[int]:
        """Before `time`. The ledger has only the last events, and nothing of what a filter reads or holds back."""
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


def times_linked(entries: Sequence[Entry], wanted: Wanted) -> list[int]:
    fields = {field for entry in entries for field in entry.links}
    by_field = (
        [(one.time, wanted.link in one.links[field]) for one in entries if field in one.links] for field in fields
    )
    return [time for events in by_field for time in _last_times(events)]


def _last_times(events: Iterable[tuple[int, bool]]) -> list[int]:
    """Of a field's last events, as far back as each has named it."""
    return [time for time, _ in takewhile(itemgetter(1), reversed(list(events)))]


def _name_of(wanted: Wanted, key: str) -> str:
    return f"named:{wanted.link}:{key}"


def _mentions(value: object, wanted: Wanted) -> bool:
    return re.search(rf"(?<![\w.+-]){re.escape(wanted.key)}(?![\w-]|\.\w)", str(value), re.IGNORECASE) is not None
