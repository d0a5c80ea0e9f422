"""The pending records that a merge event stands for."""

from collections.abc import Sequence

from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.new_runs import new_run, pending_records_of
from hookmap.pipeline.deliver.units import MergeRole, PendingRecord, RoutedEvent


def with_merge(
    own: list[PendingRecord], routed: RoutedEvent, mapping: LiveMapping, keys: Sequence[str], *, may_create: bool
) -> list[PendingRecord]:
    """`own`, with a record for the survivor and one for each row left over. The survivor's key is the first."""
    for pending in own:
        pending.merge = MergeRole(may_create=may_create)
    if len(keys) < 2:
        return own
    key, *formers = keys
    if survivor := next((one for one in own if one.record.key == key and one.record.status == "ok"), None):
        survivor.merge = MergeRole(formers, may_create)
    else:
        run = new_run(routed.arrival, routed.event, mapping, key, "merge")
        own = [*own, PendingRecord(routed, Record(key, {}, []), run, merge=MergeRole(formers, may_create=False))]
    if mapping.model.source.on_removed == "keep":
        return own
    leftovers = pending_records_of(routed, mapping, (Record(former, {}, [], deleted=True) for former in formers))
    for leftover in leftovers:
        leftover.merge = MergeRole(is_leftover=True)
    return [*own, *leftovers]
