"""Names the row that stays as it was, because its record's event has an erased person in a list and is not mapped."""

from collections.abc import Iterator

from msgspec import structs

from hookmap.api.outcome import DeliveryError
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.record import Record
from hookmap.pipeline.deliver.batch import Batch
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.erased.items import expands
from hookmap.pipeline.deliver.new_runs import new_run
from hookmap.pipeline.deliver.order.ordering import is_shut_out
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.throttle.rate_limiter import SharedRateLimiter
from hookmap.pipeline.deliver.units import RoutedEvent
from hookmap.pipeline.erasure.screen import has_erased_value
from hookmap.store.erasures import Erased
from hookmap.store.rows.ledger import RowState
from hookmap.store.runs import Run

ROW_OUTDATED = Problem(
    "row_outdated",
    "An event of this record names an erased person, and was not written. Any row of it may hold older values.",
    "have the source send the record again without them, or correct the row by hand; delete it if it is theirs",
    "warning",
)


def outdated_rows(
    batch: Batch, erased: Erased, mapping: LiveMapping, routed: RoutedEvent
) -> Iterator[tuple[Run, Problem]]:
    """The run has no key and nothing of the event's, as it is not among its record's runs and cannot be replayed."""
    event = routed.event
    for record in () if expands(mapping) else mapping.bare.map(event):
        if record.key is None or record.key == event.id:
            continue
        run = new_run(routed.arrival, None, mapping, None, f"{event.id} {record.key}")
        warning = ROW_OUTDATED.at(value=None if has_erased_value(erased, record.key) else record.key)
        try:
            bound = batch.live_mappings.bind(mapping, SharedRateLimiter(batch.store, batch.deadline), share=False)
        except (DeliveryError, ProblemError):  # Without the schema, nothing shows whether there is a row.
            yield run, warning
            continue
        state = RowIdentity(batch.store, bound).state_of(record.key)
        if state.record_id and not bound.traits.is_final and _is_news(record, routed, state, bound):
            names = {"record_id": state.record_id, "url": state.url}
            safe = {name: text for name, text in names.items() if text and not has_erased_value(erased, text)}
            yield structs.replace(run, **safe), warning


def _is_news(record: Record, routed: RoutedEvent, state: RowState, bound: BoundMapping) -> bool:
    """Unless the row has had this event, or newer ones with all of its fields."""
    if is_shut_out(state.entries, routed.order) or any(one.event_id == routed.event.id for one in state.entries):
        return False
    newer = [entry for entry in state.entries if entry.time > routed.order.time]
    names = (*record.fields, *(problem.field for problem in record.problems))
    fields = set(filter(None, map(bound.field_id, names)))
    return not (newer and fields <= {field for entry in newer for field in entry.cells})
