"""Maps an event again, with the members that it left out as the record's earlier events had them."""

from dataclasses import replace

from hookmap.engine.record.carried_members import CarriedMembers, Route
from hookmap.model.event import Event
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.model.references import References
from hookmap.model.values import Value
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.carry_over.doubt import carried_over, fields_reading, not_known, taken_for_empty
from hookmap.pipeline.deliver.carry_over.states import Earlier
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.reading.corrections import fields_about_the_event


def remapped(
    pending: PendingRecord, earlier: Earlier, members: CarriedMembers, bound: BoundMapping, references: References
) -> tuple[Record, Event] | None:
    """None where the record stays as its event has it, and at most gains a warning."""
    whole = _with_earlier(pending, earlier, members, bound, references)
    record = whole[0] if whole else pending.record
    if earlier.unknown:
        record.problems += not_known(pending.record, record, earlier, members)
    return whole


def _with_earlier(
    pending: PendingRecord, earlier: Earlier, members: CarriedMembers, bound: BoundMapping, references: References
) -> tuple[Record, Event] | None:
    own, event, model = pending.record, pending.routed.event, bound.mapping.model

    def with_members(data: Value) -> tuple[Record, Event]:
        changed = replace(event, body=members.in_body(event.body, data))
        return bound.plan.map(changed, references, on_error=problem_or_raise)[0], changed

    def doubt(record: Record) -> list[Problem]:
        data = members.at_any_depth().merged(earlier.possible, own.data)
        return taken_for_empty(record, with_members(data)[0]) if data != record.data else []

    given = members.merged(earlier.members, own.data) if earlier.is_carried else own.data
    given = members.with_other_halves(earlier.possible, given, own.data, is_small=earlier.is_carried)
    if not earlier.is_carried and given == own.data:
        own.problems += doubt(own)
        return None
    whole, whole_event = with_members(given)
    if whole.key != own.key:
        return None
    whole.problems += [*doubt(whole), *(problem for problem in own.problems if problem.code == "misspelt_path")]
    untouched = members.untouched(earlier.members, own.data) if earlier.is_carried else set()
    whole.carried = frozenset(untouched - fields_about_the_event(model))
    whole.is_let_through = bool(model.filters) and not whole.filtered and with_members(earlier.possible)[0].filtered
    if not whole.is_let_through:  # Then the run of the event that brought them has said what is wrong with them.
        whole.leave_out(whole.carried.intersection(problem.field for problem in whole.problems))
    if earlier.lost:
        _leave_out_lost(whole, pending, earlier.lost, members)
    if whole.filtered and any(members.tells_of(whole.data, one) for one in earlier.unknown & set(members.tested)):
        whole.in_doubt = own.in_doubt  # A member that may have changed since deletes no row.
    if whole.data != own.data:
        whole.problems.append(carried_over(own, whole, is_declared=bound.plan.dialect.absent_means == "unchanged"))
    return whole, whole_event


def _leave_out_lost(whole: Record, pending: PendingRecord, lost: frozenset[Route], members: CarriedMembers) -> None:
    """The cell may have been made from a newer value than the one that is carried over."""
    own, run = pending.record, pending.run
    # To leave out of a replay what its run has written would put an older value back.
    written = {field.name for field in run.fields if run.action}
    reading = fields_reading(lost, whole, members)
    names = {name for name in reading if name not in own.fields or own.fields[name] != whole.fields.get(name)}
    if not whole.is_let_through:  # These would fill an empty cell, and no run would warn of it.
        names |= {name for name in whole.carried if lost & members.needed & members.read_by(name)}
    whole.leave_out(names - written)
