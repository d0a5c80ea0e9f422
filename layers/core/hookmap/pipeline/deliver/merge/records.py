"""The pending records that a merge event stands for."""

from collections.abc import Sequence
from dataclasses import replace

from hookmap.engine.plan import Plan
from hookmap.mapping.model import MappingFile
from hookmap.model.event import Event
from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.new_runs import new_run, pending_records_of
from hookmap.pipeline.deliver.units import MergeRole, PendingRecord, RoutedEvent
from hookmap.pipeline.reading.corrections import fields_about_the_event


def of_the_survivor(records: list[Record], plan: Plan, event: Event, model: MappingFile) -> list[Record]:
    """For a mapping that does not listen to merges: without all that tells of the event, such as `occurredAt`."""
    own = {*plan.dialect.partial, *plan.dialect.key(event.type)}
    reads, about_the_event = plan.reads_for(event.type), fields_about_the_event(model)
    dropped = about_the_event | {name for name in model.fields if any(one[0] not in own for one in reads.get(name, ()))}
    filters_events = any(one[0] not in own for one in plan.filter_reads(event.type))
    for record in records:
        record.leave_out(dropped)
    return [record for record in records if not (record.filtered and filters_events)]


def with_merge(
    own: list[PendingRecord], routed: RoutedEvent, mapping: LiveMapping, keys: Sequence[str], *, may_create: bool
) -> list[PendingRecord]:
    """`own`, with a record for the survivor and one for each row left over. The survivor's key is the first."""
    for pending in own:
        pending.merge = replace(pending.merge, may_create=may_create and pending.merge.may_create)
    if len(keys) < 2:
        return own
    key, *formers = keys
    if survivor := next((one for one in own if one.record.key == key and one.record.status == "ok"), None):
        survivor.merge = MergeRole(formers, may_create)
    else:
        own = [*own, stand_in_for_survivor(routed, mapping, key)]
        own[-1].merge = replace(own[-1].merge, absorbs=formers)
    if mapping.model.source.on_removed == "keep":
        return own
    leftovers = pending_records_of(routed, mapping, (Record(former, {}, [], deleted=True) for former in formers))
    for leftover in leftovers:
        leftover.merge = MergeRole(is_leftover=True)
    return [*own, *leftovers]


def stand_in_for_survivor(
    routed: RoutedEvent, mapping: LiveMapping, key: str, parent: str | None = None
) -> PendingRecord:
    """Where the event itself is not written, and the rows are still to be joined."""
    run = new_run(routed.arrival, routed.event, mapping, key, "merge")
    return PendingRecord(routed, Record(key, {}, [], parent=parent), run, merge=MergeRole(may_create=False))
