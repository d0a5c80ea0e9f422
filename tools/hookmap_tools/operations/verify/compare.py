"""Finds how rows differ from the source's objects, by having Deliver's own mapper and writer correct them in memory.

So filters, `write`, `mode`, child lists and links count here just as they do for a webhook, and what is reported is
what `--fix` would write.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

from hookmap.api.outcome import Delivered, Gone, Outcome, Rejected
from hookmap.destinations.base import Change, Destination, Probe, Row
from hookmap.model.problem import Problem, ProblemError, errors
from hookmap.model.record import Record
from hookmap.model.schema import Schema
from hookmap.model.values import Value
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.map_records import RecordMapper
from hookmap.pipeline.deliver.observe import SchemaObserver
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import Done, Message, PendingRecord, Result, RoutedEvent
from hookmap.pipeline.deliver.write.skip import is_skipped, skipped_outcome
from hookmap.pipeline.deliver.write.writer import Writer
from hookmap.pipeline.events import order_of, source_of
from hookmap.pipeline.reading.corrections import fields_about_the_event
from hookmap.pipeline.reading.history import Snapshot
from hookmap.project.write_rules import key_cell_of
from hookmap.store.aws.queue import Received
from hookmap.store.rows.ledger import RowState
from hookmap.store.store import Store
from hookmap.transforms.value_types import items_of
from hookmap_tools.operations.dry_run.context import problem_of
from hookmap_tools.operations.dry_run.same_value import holds
from hookmap_tools.operations.dry_run.scratch import NEW_ROW, scratch_store
from hookmap_tools.operations.verify.lookup_times import mapped_as_of_its_rows
from hookmap_tools.operations.verify.report import Difference, FieldDifference, Totals
from hookmap_tools.operations.verify.table_copy import TableCopy

_IN_FLIGHT_SECONDS = 120
"""An event that arrived this long before the table was read may have been written after it."""
_TWO_ROWS = Problem("duplicate_rows", "More than one row has this key.", "merge or delete the extra rows")


def compared_fields(bound: BoundMapping) -> dict[str, str]:
    """Names by id. Without those that the app rewrites, and those that tell of an event and not of its object."""
    model = bound.mapping.model
    of_events = fields_about_the_event(model)
    names = filter(None, (model.destination.key, *(name for name in model.fields if name not in of_events)))
    ids = bound.schema.bindings
    return {ids[name]: name for name in names if name in ids and ids[name] not in bound.traits.rewritten}


class _Unsent:
    """Notes each change with the row that it is for."""

    def __init__(self, table: TableCopy) -> None:
        self._table = table
        self.changes: dict[str, tuple[Change, Row | None]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._table, name)

    def send(self, schema: Schema, changes: Sequence[Change]) -> list[Outcome]:
        return [self._note(schema, change) for change in changes]

    def _note(self, schema: Schema, change: Change) -> Outcome:
        if change.record_id:
            if not (rows := self._table.with_id(change.record_id)):
                return Gone()
        else:  # An upsert finds its own row.
            rows = self._table.with_key(change.cells.get(change.key_field or ""))
        self.changes[change.key] = change, rows[0] if rows else None
        try:
            self._table.build(schema, change)
        except ProblemError as error:
            return Rejected(error.problem)
        return Delivered(rows[0].id if rows else NEW_ROW, created=not rows)


class Comparison:
    def __init__(
        self,
        store: Store,
        bound: BoundMapping,
        table: TableCopy,
        mappings: MappingSet,
        totals: Totals,
        started: float,
    ) -> None:
        self._store = store
        self._bound = bound
        self._table = table
        self._mappings = mappings
        self._totals = totals
        self._started = started
        self._model = bound.mapping.model
        self._names = compared_fields(bound)

    def verdicts(self, page: Sequence[Snapshot], lookups: Lookups) -> Iterator[tuple[Record, Difference | None]]:
        """Each record of the page, and each that has left a list in it. Raises `DeliveryError`."""
        store = scratch_store(self._store)
        mapper = RecordMapper(store, self._bound.mapping, self._mappings, lookups)
        mapped, doubtful = partial(self._records_of, mapper=mapper, observer=SchemaObserver(store)), []
        ledger = RowIdentity(store, self._bound)
        for snapshot in page:
            for pending in mapped_as_of_its_rows(snapshot, mapped, ledger, self._bound, self._names):
                record, rows = pending.record, self._rows_with_key(pending.record)
                self._table.claim(() if pending.child.warning_only else rows)
                if len(rows) > 1:
                    yield record, Difference(record.key, "differs", problems=[_TWO_ROWS], url=rows[0].url)
                elif rows and self._plainly_agrees(record, rows[0]):
                    yield record, None
                else:
                    doubtful.append(pending)
        states = self._states_of(doubtful, ledger)
        self._read_again_if_just_written(states)
        for pending in doubtful:
            if state := states.get(pending):
                self._table.claim(() if pending.child.warning_only else self._table.with_id(state.record_id or ""))
                self._totals.live_rows += ordering.is_shut_out(state.entries, pending.routed.order)
            if is_skipped(pending, self._model):
                yield pending.record, self._of_unwritable(pending, state)
        yield from self._by_writing([pending for pending in doubtful if not is_skipped(pending, self._model)], store)

    def _records_of(self, snapshot: Snapshot, mapper: RecordMapper, observer: SchemaObserver) -> list[PendingRecord]:
        arrival, event = snapshot.arrival, snapshot.event
        order = order_of(arrival, event, 0, source_of(arrival, self._bound.mapping.connections))
        routed = RoutedEvent(Message(Received("", "", "")), arrival, event, order)
        records = mapper.mapped(routed, self._bound, observer)
        for record in (pending.record for pending in records):
            if event.id in (record.key or ""):
                message = f"{self._bound.mapping.name} makes a row for each event, which no object can be held against."
                raise ProblemError("cannot_verify", message, fix="verify a mapping whose key is the object's own")
            if snapshot.problem and not record.filtered:
                record.failed, record.problems = True, [snapshot.problem, *record.problems]
        return records

    def _rows_with_key(self, record: Record) -> list[Row]:
        field = self._bound.schema.by_id(self._bound.key_field or "")
        return self._table.with_key(key_cell_of(record, field)) if field and record.key is not None else []

    def _plainly_agrees(self, record: Record, row: Row) -> bool:
        """True of most records, which then need no look at the ledger."""
        if record.failed or record.filtered or record.deleted or any(one.level != "note" for one in record.problems):
            return False
        ids = self._bound.schema.bindings
        values = dict.fromkeys(record.withdrawn) | record.fields
        return not self._differences({ids[name]: value for name, value in values.items()}, row, {})

    def _states_of(self, records: Sequence[PendingRecord], rows: RowIdentity) -> dict[PendingRecord, RowState]:
        keys = {pending: pending.record.key for pending in records if pending.record.key is not None}
        return dict(zip(keys, rows.states_of(list(keys.values())), strict=True))

    def _read_again_if_just_written(self, states: Mapping[PendingRecord, RowState]) -> None:
        since, size = (self._started - _IN_FLIGHT_SECONDS) * 10**6, self._bound.traits.batch
        probes = {
            state.record_id: Probe(pending.record.key or "", state.record_id)
            for pending, state in states.items()
            if state.record_id and any(entry.arrived[0] >= since for entry in state.entries)
        }
        for start in range(0, len(probes), size):
            self._table.read_again(list(probes.values())[start : start + size])

    def _of_unwritable(self, pending: PendingRecord, state: RowState | None) -> Difference | None:
        record = pending.record
        if skipped_outcome(pending, state if record.filtered else None, self._model):
            return None
        rows = self._rows_with_key(record) or self._table.with_id((state and state.record_id) or "")
        if not rows and self._model.destination.mode == "update":
            return None
        if rows and self._model.destination.mode == "create":
            return None
        return self._failed(pending, rows[0] if rows else None, errors(record.problems))

    def _failed(self, pending: PendingRecord, row: Row | None, problems: Sequence[Problem]) -> Difference:
        """Sent all the same, it becomes a failure that can be replayed, or waits for the record that it refers to."""
        key, url = pending.record.key, row.url if row else None
        return Difference(key, "differs" if row else "missing", (), problems, url, pending.routed.arrival)

    def _by_writing(self, records: list[PendingRecord], store: Store) -> Iterator[tuple[Record, Difference | None]]:
        unsent = _Unsent(self._table)
        bound = replace(self._bound, adapter=cast(Destination, unsent))
        rows = RowIdentity(store, bound)
        writer = Writer(store, bound, rows, self._started)
        for pending in records:
            pending.row = rows.row_for(pending)
        while records:
            batch = list({pending.row: pending for pending in reversed(records)}.values())[::-1]
            unsent.changes.clear()
            for pending, result in zip(batch, writer.write(batch), strict=True):
                yield pending.record, self._of_write(pending, result, unsent.changes.get(pending.record.key or ""))
            taken = set(batch)
            records = [pending for pending in records if pending not in taken]

    def _of_write(
        self, pending: PendingRecord, result: Result, unsent: tuple[Change, Row | None] | None
    ) -> Difference | None:
        change, row = unsent or (None, None)
        key, arrival = pending.record.key, pending.routed.arrival
        if not isinstance(result, Done):
            return self._failed(
                pending, row or next(iter(self._rows_with_key(pending.record)), None), [problem_of(result)]
            )
        self._table.claim([row] if row else self._table.with_id(result.record_id or ""))
        if change is None:
            self._totals.overtaken += result.status == "stale"
            return None
        if change.delete:
            return Difference(key, "orphaned", url=row.url, correction=arrival) if row else None
        if row is None:
            fields = self._differences(change.cells, Row(NEW_ROW), {})
            return Difference(key, "missing", fields, correction=arrival)
        fields = self._differences(change.cells, row, change.written)
        return Difference(key, "differs", fields, url=row.url, correction=arrival) if fields else None

    def _differences(self, cells: Mapping[str, Value], row: Row, written: Mapping[str, Value]) -> list[FieldDifference]:
        found = []
        for field_id, wanted in cells.items():
            if (name := self._names.get(field_id)) is None or (field := self._bound.schema.by_id(field_id)) is None:
                continue
            held = judged = row.cells.get(field_id)
            if field.type == "link" and self._bound.traits.keeps_others_links:
                ours = [*items_of(wanted), *items_of(written.get(field_id))]
                judged = [one for one in items_of(held) if one in ours]
            if not holds(field, judged, wanted):
                found.append(FieldDifference(name, wanted, held))
        return found
