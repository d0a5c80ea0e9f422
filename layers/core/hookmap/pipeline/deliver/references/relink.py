"""Links a row again from its ledger alone, when a record that it links to gets a row, or another row.

The event that made the link may have left history long before. So a relink is a run of its own, with no event.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from msgspec import structs

from hookmap.model.event import Event, Phase
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.model.references import References
from hookmap.model.values import format_instant
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.order.relinked import link_field_names, relinked
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.units import Message, PendingRecord, RoutedEvent
from hookmap.store.messages import Arrival
from hookmap.store.rows.ledger import Entry, unfolded
from hookmap.store.rows.related_rows import Linker
from hookmap.store.runs import Run, run_id
from hookmap.transforms.steps.references import unresolved_reference

RELINK = "relink"


def relink_run(linker: Linker, now: float) -> Run:
    """Those of one moment share an arrival id, and so a message."""
    arrival_id = f"{RELINK}-{round(now * 1000)}"
    own_id = run_id(linker.mapping_id, linker.key, linker.connection, arrival_id)
    return Run(
        id=own_id,
        **structs.asdict(linker),
        arrival_id=arrival_id,
        event_id=f"{RELINK}-{own_id}",
        event_type=RELINK,
        event_time=format_instant(datetime.fromtimestamp(now, UTC)),
        started=round(now, 3),
        updated=round(now, 3),
        not_before=now,
        revision=1,
        relink=True,
    )


def stand_in_event(message: Message, run: Run) -> RoutedEvent:
    arrival = Arrival(run.arrival_id, run.connection, run.started, {}, b"")
    event = Event(RELINK, run.event_id, datetime.fromtimestamp(run.started, UTC), {})
    return RoutedEvent(message, arrival, event, Entry("", 0, Phase.UPDATED, event.id), relink=run)


def relink_record(
    routed: RoutedEvent, bound: BoundMapping, entries: Sequence[Entry], found: References
) -> PendingRecord:
    """Raises `DeliveryError` where a linked record cannot be looked for."""
    run, names = routed.relink, link_field_names(bound)
    assert run
    entries = unfolded(entries)
    links = {field: linked for entry in entries for field, linked in entry.links.items() if field in names}
    linked_rows: dict[str, str | None] = {}
    problems: list[Problem] = []
    every_link = ((field, link) for entry in entries for field in links for link in entry.links.get(field, ()))
    for field, link in dict.fromkeys(every_link):
        mapping, key = Wanted.of_link(link)
        row = found.row_id(mapping, key)
        linked_rows[link] = row if isinstance(row, str) else None
        if not isinstance(row, str):
            problem = unresolved_reference(mapping, key, row).at(field=names[field])
            problems.append(replace(problem, level="warning") if problem.level == "error" else problem)
    cells = ordering.cells_of(ordering.since_deletion(relinked(entries, linked_rows, bound)))
    record = Record(run.key, {names[field]: cells[field].value for field in links if field in cells}, problems)
    own_links = {names[field]: linked for field, linked in links.items()}
    run = structs.replace(run, version=bound.mapping.version)
    return PendingRecord(routed, record, run, links=own_links, linked_rows=linked_rows)
