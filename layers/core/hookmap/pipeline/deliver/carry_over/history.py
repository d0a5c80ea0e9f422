"""Reads from history a record's events that passed before its members were stored, or that have been dropped since."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from hookmap.model.event import Phase
from hookmap.model.gaps import has_gap
from hookmap.model.record import Record
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.carry_over.continuity import Continuity
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order.old_entries import is_from_the_future
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.erasure.age import is_old
from hookmap.pipeline.events import dated_ahead, order_of, source_of, time_of_run
from hookmap.pipeline.reading.stored import completed_event
from hookmap.store.erasures import Erased
from hookmap.store.rows.ledger import Entry
from hookmap.store.runs import Run, is_run_of, since_erasure
from hookmap.store.store import Store

MOST_RUNS_READ = 500


class Past(NamedTuple):
    entries: list[Entry]
    """Only those after the last event that is gone, which may have replaced the members of any before it."""
    lost_until: int
    """The time of that event. 0 where none is known of, or the record has been deleted since."""
    first_version: int = 0
    """The oldest version of the mapping that took one of the record's events in history."""


class RecordHistory:
    """The events of the `pending` record, other than its own, under any of these keys."""

    def __init__(
        self,
        store: Store,
        bound: BoundMapping,
        continuity: Continuity,
        pending: PendingRecord,
        keys: Sequence[str],
        entries_of: Callable[[PendingRecord], Iterable[Entry]],
    ) -> None:
        self._store = store
        self._bound = bound
        self._continuity = continuity
        self._pending = pending
        self._keys = keys
        self._entries_of = entries_of
        runs = (run for key in keys for run in store.runs.of_key(bound.mapping.id, key))
        self._runs = [run for run in runs if run.id != pending.run.id]
        self._dated = sorted((run for run in self._runs if run.event_time and not run.relink), key=time_of_run)

    def whole(self, noted: Iterable[Entry]) -> Past:
        """Those that are `noted` with its members show what has left history even where the ledger never had it."""
        store, mapping_id, now = self._store, self._bound.mapping.id, self._store.clock.now()
        read = list(self._read(reversed(self._dated)))
        found = [entry for entries in reversed(read) for entry in entries]
        lost = [(time_of_run(run), False) for run in self._dated[: len(self._dated) - len(read)][-1:]]
        seen = {self._pending.run.id, *(run.id for run in self._runs)}
        lost += [(one.time, False) for one in noted if one.token not in seen and not is_from_the_future(one, now)]
        for key, state in zip(self._keys, RowIdentity(store, self._bound).states_of(self._keys), strict=True):
            own = (one for one in state.entries if is_run_of(one.token, mapping_id, key) and one.token not in seen)
            lost += [(one.time, one.phase == Phase.DELETED) for one in own if not is_from_the_future(one, now)]
        time, is_a_deletion = max(lost, default=(0, False))
        versions = (run.first_version or run.version for run in (self._pending.run, *self._dated))
        return Past([one for one in found if one.time > time], 0 if is_a_deletion else time, min(versions))

    def until(self, time: int) -> Iterator[Entry]:
        """The newest first."""
        return chain.from_iterable(self._read(run for run in reversed(self._dated) if time_of_run(run) <= time))

    def after(self, time: int) -> Iterator[Entry]:
        return chain.from_iterable(self._read(run for run in self._dated if time_of_run(run) > time))

    def has_passed_since(self, time: int) -> bool:
        return any(run.status == "delivered" and time_of_run(run) >= time for run in self._dated)

    def _read(self, runs: Iterable[Run]) -> Iterator[list[Entry]]:
        """The entries of each, as far as the first that cannot be used."""
        store = self._store
        oldest = store.clock.now() - store.history_seconds
        usable = {run.id for run in since_erasure(self._runs) if run.started > oldest}
        erased = store.erasures.read() if self._dated else None
        for run in islice(runs, MOST_RUNS_READ):
            is_usable = run.id in usable and self._continuity.has_same_records(run.version)
            if not is_usable or (records := self._records_of(run, erased)) is None:
                return
            yield [entry for record in records for entry in self._entries_of(record)]

    def _records_of(self, run: Run, erased: Erased | None) -> list[PendingRecord] | None:
        """None where its event is gone, or cannot be used."""
        mapping, plan = self._bound.mapping, self._bound.mapping.bare
        if (stored := completed_event(self._store, run, mapping)) is None:
            return None
        arrival, event, position = stored
        order = order_of(arrival, event, position, source_of(arrival, mapping.connections))
        if erased and is_old(erased, arrival, event, order):  # An erasure that is under way may not have reached it.
            return None
        deletes = plan.deletes(event.type)
        if dated_ahead(arrival, event) or (run.departure and not deletes):
            return []
        record = next((one for one in plan.map(event, on_error=problem_or_raise) if one.key == run.key), None)
        if record is None and deletes:  # It named only its object's id.
            record = Record(run.key, {}, [], deleted=True, parent=plan.parent(event))
        if record is None or (event.shortened and has_gap(record.data)):
            return None
        return [PendingRecord(replace(self._pending.routed, arrival=arrival, event=event, order=order), record, run)]
