"""Whether an old schema will do for a batch, or a change of type that no write shows would make a value wrong."""

from collections.abc import Callable, Sequence
from itertools import groupby

from msgspec.structs import replace

from hookmap.destinations.base import Change
from hookmap.model.jsontext import Json
from hookmap.model.record import Record
from hookmap.model.references import References
from hookmap.model.schema import Schema
from hookmap.model.values import Value
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.units import Meanings, PendingRecord, RoutedEvent
from hookmap.project.compile import plan_for

_ReferencesFor = Callable[[RoutedEvent, Meanings], References]


def depends_on_types(records: Sequence[PendingRecord], bound: BoundMapping, references_for: _ReferencesFor) -> bool:
    """Maps the events again as if each field had become its `Traits.lookalike`, and compares what would be sent."""
    lookalike = bound.traits.lookalike
    to_write = [pending for pending in records if pending.record.fields and not pending.record.failed]
    if not (lookalike and to_write):
        return False
    fields = tuple(one if one.id == bound.key_field else lookalike(one) for one in bound.schema.fields)
    plan = plan_for(bound.mapping.model, bound.mapping.connections, replace(bound.schema, fields=fields))
    for routed, of_event in groupby(to_write, lambda pending: pending.routed):
        own = list(of_event)
        references = references_for(routed, {key: meant for one in own for key, meant in one.meanings.items()})
        others = {other.key: other for other in plan.map(routed.event, references, on_error=problem_or_raise)}
        for pending in own:
            other = others.get(pending.record.key)
            if other is None or _differs(bound, pending.record, plan.schema, other):
                return True
    return False


def _differs(bound: BoundMapping, record: Record, other_schema: Schema, other: Record) -> bool:
    # A percent field refuses money and most plain numbers, so to count that would cost every payment a read. Such a
    # number is the same in any field that takes it.
    amounts = {one.field for one in other.problems if _is_money(one.value) or one.code == "unit_needed"}
    cells = {name: value for name, value in record.fields.items() if name not in amounts}
    other_cells = {name: other.fields[name] for name in cells if name in other.fields}
    return _request(bound, bound.schema, cells) != _request(bound, other_schema, other_cells)


def _is_money(shown: object) -> bool:
    return isinstance(shown, dict) and shown.keys() == {"amount", "currency"}


def _request(bound: BoundMapping, schema: Schema, cells: dict[str, Value]) -> Json:
    by_id = {schema.bindings[name]: value for name, value in cells.items()}
    return bound.adapter.build(schema, Change("", by_id, "")).to_json()
