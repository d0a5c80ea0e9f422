"""What a backfill would change, cell by cell, against the rows that the destination has now."""

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from typing import Any, cast

from hookmap.api.outcome import Delivered, DeliveryError, Outcome
from hookmap.destinations.base import Change, Destination, Probe
from hookmap.model.schema import Schema
from hookmap.model.values import ABSENT, Value
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.store.messages import Arrival
from hookmap.store.runs import Run
from hookmap_tools.operations.dry_run.context import DryRun, FieldChange, Prediction
from hookmap_tools.operations.dry_run.replay import Rehearsal
from hookmap_tools.operations.dry_run.same_value import holds
from hookmap_tools.operations.temporary_database import temporary_database

_BATCH_SIZE = 100
UNCHANGED = "unchanged"
Cells = Mapping[str, Value]


def predict_backfill(dry_run: DryRun, arrivals: Iterable[Arrival]) -> Iterator[Prediction]:
    """A batch knows only the cells that those before it would leave, which wait on disk so that memory stays flat."""
    arrivals = iter(arrivals)
    with closing(_PretendedRows()) as pretended:
        while batch := list(islice(arrivals, _BATCH_SIZE)):
            rehearsal = _Backfill(dry_run, pretended)
            rehearsal.deliver(batch)
            yield from rehearsal.take_predictions()


class _PretendedRows:
    def __init__(self) -> None:
        self._rows = temporary_database("CREATE TABLE rows (key TEXT PRIMARY KEY, cells BLOB)")

    def close(self) -> None:
        self._rows.close()

    def write(self, change: Change, real: Cells | None) -> Cells | None:
        """Gives what the row holds before this change. None stands for no row."""
        stored = self._rows.execute("SELECT cells FROM rows WHERE key = ?", (change.key,)).fetchone()
        held = real
        if stored:
            earlier = pickle.loads(stored[0])
            held = None if earlier is None else {**(real or {}), **earlier}
        after = None if change.delete else {**(held or {}), **change.cells}
        self._rows.execute("REPLACE INTO rows VALUES (?, ?)", (change.key, pickle.dumps(after)))
        return held


class _Watched:
    """Reads each row before it is pretended to be written."""

    def __init__(
        self, bound: BoundMapping, changes: dict[str, list[tuple[bool, list[FieldChange]]]], pretended: _PretendedRows
    ) -> None:
        self._pretended = pretended
        self._bound = bound
        self._changes = changes

    def __getattr__(self, name: str) -> Any:
        return getattr(self._bound.adapter, name)

    def send(self, schema: Schema, changes: Sequence[Change]) -> Sequence[Outcome]:
        adapter = self._bound.adapter
        probes = {change.key: probe for change in changes if (probe := self._probe_for(change))}
        try:
            found = dict(zip(probes, adapter.find(schema, list(probes.values())) if probes else (), strict=True))
        except DeliveryError as error:
            return [error.failure] * len(changes)
        outcomes = adapter.send(schema, changes)
        for change, outcome in zip(changes, outcomes, strict=True):
            if isinstance(outcome, Delivered):
                rows = found.get(change.key, ())
                before: Cells | None = rows[0].cells if rows else {} if change.record_id else None
                if not self._bound.traits.own_rows:
                    before = self._pretended.write(change, before)
                held = before or {}
                fields = [
                    FieldChange(field.name, held.get(field_id, ABSENT), value)
                    for field_id, value in change.cells.items()
                    if (field := schema.by_id(field_id)) and not holds(field, held.get(field_id), value)
                ]
                self._changes.setdefault(change.key, []).append((before is not None, fields))
        return outcomes

    def _probe_for(self, change: Change) -> Probe | None:
        traits = self._bound.traits
        if traits.own_rows or not (change.record_id or change.key_field):
            return None
        read = [field_id for field_id in change.cells if field_id not in traits.rewritten]
        return Probe(change.key, change.record_id, change.key_field, change.cells.get(change.key_field or ""), read)


class _Backfill(Rehearsal):
    def __init__(self, dry_run: DryRun, pretended: _PretendedRows) -> None:
        super().__init__(dry_run, ())
        self._pretended = pretended
        self._changes: dict[str, list[tuple[bool, list[FieldChange]]]] = {}
        """For each write to a key: whether its row was there, and the cells that it changes."""

    def _bind(self, mapping: LiveMapping) -> BoundMapping:
        bound = super()._bind(mapping)
        return replace(bound, adapter=cast(Destination, _Watched(bound, self._changes, self._pretended)))

    def _prediction(self, run: Run) -> Prediction:
        prediction = replace(super()._prediction(run), fields=[])
        if not (run.action and (writes := self._changes.get(run.key or ""))):
            return replace(prediction, after=UNCHANGED) if run.status in ("delivered", "stale") else prediction
        existed, fields = writes.pop(0)
        after = (
            "deleted" if run.action == "deleted" else "created" if not existed else "updated" if fields else UNCHANGED
        )
        return replace(prediction, after=after, fields=fields)
