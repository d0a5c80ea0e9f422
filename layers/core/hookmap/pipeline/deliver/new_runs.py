"""Starts the run of a record, or of a whole event."""

from collections import Counter
from collections.abc import Iterable

from msgspec import structs

from hookmap.mapping.model import MappingFile
from hookmap.model.event import Event
from hookmap.model.record import Record
from hookmap.model.values import format_instant
from hookmap.model.wording import cut
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.units import PendingRecord, RoutedEvent
from hookmap.project.write_rules import holds_only_its_key
from hookmap.store.messages import Arrival
from hookmap.store.runs import LONGEST_NAME, NO_MAPPING, Run, run_id


def new_run(
    arrival: Arrival, event: Event | None, mapping: LiveMapping | None, key: str | None, place: int | str
) -> Run:
    mapping_id = mapping.id if mapping else NO_MAPPING
    return Run(
        id=run_id(mapping_id, key, arrival.connection, event.id if event else "", place),
        mapping_id=mapping_id,
        mapping=mapping.name if mapping else "",
        version=mapping.version if mapping else 0,
        first_version=mapping.version if mapping else 0,
        key=key,
        connection=arrival.connection,
        arrival_id=arrival.id,
        event_id=event.id[:LONGEST_NAME] if event else "",
        event_type=event.type[:LONGEST_NAME] if event else "",
        event_time=format_instant(event.time) if event else "",
        started=round(arrival.received, 3),
    )


def carried_on(stored: Run | None, new: Run) -> Run:
    if stored is None:
        return new
    renewed = ("mapping", "version", "arrival_id", "held_back_by", "departure")
    return structs.replace(stored, **{name: getattr(new, name) for name in renewed})


def pending_records_of(routed: RoutedEvent, mapping: LiveMapping, records: Iterable[Record]) -> list[PendingRecord]:
    places: Counter[str | None] = Counter()
    renewed = max((run.lookups_renewed for run in routed.message.redo_runs.values()), default=0)
    pending_records = []
    for record in records:
        run = new_run(routed.arrival, routed.event, mapping, record.key, places[record.key])
        run = structs.replace(run, held_back_by=held_back_by(record, mapping.model), lookups_renewed=renewed)
        pending_records.append(PendingRecord(routed, record, run))
        places[record.key] += 1
    return pending_records


def held_back_by(record: Record, model: MappingFile) -> str | None:
    if record.filtered and record.filter_results:
        number = record.filter_results.index(False)
        return cut(f"its filter {number + 1} ({model.filters[number].summary()})", 300)
    if model.destination.mode == "update":
        return "its mode, update"
    return "having no values" if not record.deleted and holds_only_its_key(record, model) else None
