"""Maps an event again, with the members that it left out as the record's earlier events had them."""

from dataclasses import replace

from hookmap.engine.record.carried_members import CarriedMembers
from hookmap.model.event import Event
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.model.references import References
from hookmap.model.values import Value
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.carry_over.doubt import doubts_about
from hookmap.pipeline.deliver.carry_over.states import Step
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.reading.corrections import fields_about_the_event


def remapped(
    pending: PendingRecord, step: Step, members: CarriedMembers, bound: BoundMapping, references: References
) -> tuple[Record, Event] | None:
    """None where the record stays as its event has it, and at most gains a warning."""
    own, event, model = pending.record, pending.routed.event, bound.mapping.model

    def with_members(data: Value) -> tuple[Record, Event]:
        changed = replace(event, body=members.in_body(event.body, data))
        return bound.plan.map(changed, references, on_error=problem_or_raise)[0], changed

    def doubt(record: Record) -> list[Problem]:
        data = members.at_any_depth().merged(step.before, own.data)
        return doubts_about(record, with_members(data)[0]) if data != record.data else []

    if not step.is_partial:
        own.problems += doubt(own)
        return None
    whole, whole_event = with_members(members.merged(step.before, own.data))
    if whole.key != own.key:
        return None
    whole.problems += [*doubt(whole), *(problem for problem in own.problems if problem.code == "misspelt_path")]
    # Unless this event is what lets the record through, the row has had the others, and a person may have edited them.
    if not (model.filters and not whole.filtered and with_members(step.before)[0].filtered):
        whole.carried = frozenset(members.untouched(step.before, own.data) - fields_about_the_event(model))
        whole.leave_out(whole.carried.intersection(problem.field for problem in whole.problems))
    return whole, whole_event
