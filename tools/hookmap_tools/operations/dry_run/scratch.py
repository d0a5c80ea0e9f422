"""Stand-ins that read the real stack and destination, and keep what would be written in memory."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from hookmap.api.outcome import Delivered, DeliveryError, Gone, Outcome, Rejected
from hookmap.destinations.base import Change, Destination, Probe, Row
from hookmap.model.problem import ProblemError
from hookmap.model.schema import Schema
from hookmap.model.values import Value
from hookmap.pipeline.deliver.outcome.record_run import RunRecorder
from hookmap.pipeline.deliver.units import Message
from hookmap.store.aws.table import Key
from hookmap.store.rows.carried_copies import CarriedCopies, CarriedCopy
from hookmap.store.rows.child_lists import ChildList, ChildLists, list_name
from hookmap.store.rows.first_times import FirstTimes
from hookmap.store.rows.key_holders import Holding, KeyHolders
from hookmap.store.rows.ledger import Lease, Ledger, RowState, Taken
from hookmap.store.rows.related_rows import Aliases
from hookmap.store.rows.unconfirmed import Unconfirmed, UnconfirmedWrite
from hookmap.store.runs import Run, Runs
from hookmap.store.store import Store

NEW_ROW = "(new row)"
"""Starts the id of a row that the replay would make."""
WrittenRows = dict[str, dict[str, Value] | None]
"""The cells that would be written, by row id. None for a row that would be deleted."""


def scratch_store(store: Store) -> Store:
    """Covers all that routing, mapping and the writer change."""
    scratch = copy(store)
    scratch.runs, scratch.ledger = _Runs(store), _Ledger(store)
    scratch.aliases, scratch.child_lists = _Aliases(store), _ChildLists(store)
    scratch.carried_copies, scratch.first_times = _CarriedCopies(store), _FirstTimes(store.table)
    scratch.key_holders = _KeyHolders(store)
    return scratch


class _Runs(Runs):
    def __init__(self, store: Store) -> None:
        super().__init__(store.table, shards=1)
        self._changed: dict[str, Run] = {}

    def get_many(self, ids: Iterable[str]) -> dict[str, Run]:
        ids = list(ids)
        stored = super().get_many(run_id for run_id in ids if run_id not in self._changed)
        return stored | {run_id: self._changed[run_id] for run_id in ids if run_id in self._changed}

    def of_key(self, mapping_id: str, key: str) -> list[Run]:
        return [self._changed.get(run.id, run) for run in super().of_key(mapping_id, key)]

    def put(self, run: Run, *, due: float | None = None) -> bool:
        self._changed[run.id] = run
        return True


class _FirstTimes(FirstTimes):
    def settle(self, mapping_id: str, event_id: str, time: int, expires: int) -> int:
        return self.get(mapping_id, event_id) or time


class _KeyHolders(KeyHolders):
    def __init__(self, store: Store) -> None:
        super().__init__(store.table)
        self._added: dict[str, list[Holding]] = {}

    def add(self, holdings: Iterable[tuple[str, Holding]]) -> None:
        for name, holding in holdings:
            self._added.setdefault(name, []).append(holding)

    def of(self, name: str, most: int) -> list[Holding]:
        return list(dict.fromkeys([*super().of(name, most), *self._added.get(name, ())]))


class _Ledger(Ledger):
    def __init__(self, store: Store) -> None:
        super().__init__(store.table)
        self._changed: dict[Key, Lease] = {}
        self._holders: dict[Key, UnconfirmedWrite] = {}

    def read(self, rows: Iterable[Key]) -> dict[Key, RowState]:
        return {
            row: self._changed[row].state if row in self._changed else state
            for row, state in super().read(rows).items()
        }

    def claim(self, row: Key, write: UnconfirmedWrite, now: float, until: float) -> Lease | Taken:
        if self._holders.setdefault(row, write) is not write:
            return Taken(until, writing=True)
        return self._changed.get(row) or self.peek(row, now)

    def commit(
        self, lease: Lease, state: RowState, unconfirmed: Unconfirmed, closed_until: float | None = None
    ) -> None:
        self._changed[lease.row] = replace(lease, state=state, unconfirmed=unconfirmed)
        del self._holders[lease.row]


class _Aliases(Aliases):
    def __init__(self, store: Store) -> None:
        super().__init__(store.table)
        self._changed: dict[tuple[str, str], str] = {}

    def get(self, scope: str, name: str) -> str | None:
        return self._changed.get((scope, name)) or super().get(scope, name)

    def settle(self, scope: str, name: str, key: str, *, instead_of: str = "") -> str:
        if (known := self.get(scope, name)) is not None and known != instead_of:
            return known
        self._changed[scope, name] = key
        return key


class _ChildLists(ChildLists):
    def __init__(self, store: Store) -> None:
        super().__init__(store.table, store.documents)
        self._changed: dict[str, ChildList] = {}

    def get(self, name: str) -> ChildList:
        return self._changed.get(name) or super().get(name)

    def revise(
        self, scope: str, mapping_id: str, parent: str, change: Callable[[ChildList], ChildList], *, save: bool = True
    ) -> ChildList:
        name = list_name(*(key := (scope, mapping_id, parent)))
        self._changed[name] = super().revise(*key, lambda stored: change(self._changed.get(name, stored)), save=False)
        return self._changed[name]


class _CarriedCopies(CarriedCopies):
    def __init__(self, store: Store) -> None:
        super().__init__(store.documents)
        self._changed: dict[Key, CarriedCopy] = {}

    def revise(self, key: Key, change: Callable[[CarriedCopy], CarriedCopy], *, save: bool = True) -> CarriedCopy:
        copy = super().revise(key, lambda stored: change(self._changed.get(key, stored)), save=False)
        self._changed |= {key: copy} if save else {}
        return copy


class ScratchRecorder(RunRecorder):
    """Takes a `scratch_store`. Announces, pins and logs nothing."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.settled: list[Run] = []

    def _put(self, message: Message, run: Run, *, wrote: bool, yields: bool) -> Run:
        self._store.runs.put(run)
        self.settled.append(run)
        return run


class ScratchDestination:
    """Builds each request, so that the adapter refuses what it would refuse, and sends none."""

    def __init__(self, real: Destination, written: WrittenRows, *, own_rows: bool) -> None:
        """`written` is shared by the mappings of one table."""
        self._real = real
        self._written = written
        self._own_rows = own_rows

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def find(self, schema: Schema, probes: Sequence[Probe]) -> list[list[Row]]:
        asked = [probe for probe in probes if not _is_new(probe.record_id)]
        answers = iter(self._real.find(schema, asked) if asked else ())
        found = [[Row(probe.record_id or "")] if _is_new(probe.record_id) else next(answers) for probe in probes]
        return [
            [
                replace(row, cells={**row.cells, **written})
                for row in rows
                if (written := self._written.get(row.id, {})) is not None
            ]
            for rows in found
        ]

    def send(self, schema: Schema, changes: Sequence[Change]) -> list[Outcome]:
        # A real write would learn from the app's answer that its row has been deleted by hand.
        updates = [] if self._own_rows else [change for change in changes if change.record_id and not change.delete]
        try:
            found = self.find(schema, [Probe(change.key, change.record_id) for change in updates])
        except DeliveryError as error:
            return [error.failure] * len(changes)
        gone = {change.key for change, rows in zip(updates, found, strict=True) if not rows}
        return [Gone() if change.key in gone else self._pretend(schema, change) for change in changes]

    def _pretend(self, schema: Schema, change: Change) -> Outcome:
        try:
            self._real.build(schema, change)
        except ProblemError as error:
            return Rejected(error.problem)
        row_id = change.record_id or f"{NEW_ROW} {change.key}"
        self._written[row_id] = None if change.delete else {**(self._written.get(row_id) or {}), **change.cells}
        return Delivered(row_id, created=change.record_id is None)


def _is_new(row_id: str | None) -> bool:
    return row_id is not None and row_id.startswith(NEW_ROW)
