"""Takes a deleted object's keys, which may name people, out of its list once no retry needs them."""

from collections.abc import Sequence

from msgspec import structs

from hookmap.pipeline.deliver.carry_over.copies import MemberHistory, carried_by
from hookmap.pipeline.deliver.child_lists.child_rows import ChildRows
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.events import time_of_run
from hookmap.store.rows.child_lists import ChildList
from hookmap.store.store import Store


def deletions_by_parent(records: Sequence[PendingRecord], bound: BoundMapping) -> dict[str, list[PendingRecord]]:
    found: dict[str, list[PendingRecord]] = {}
    for one in (one for one in records if one.record.deleted and not one.child.lives_on):
        event = one.routed.event
        if one.record.parent and (bound.plan.deletes(event.type) or bound.follows_keys(event)):
            found.setdefault(one.record.parent, []).append(one)
    return found


def forget_keys(
    store: Store, bound: BoundMapping, mappings: MappingSet, parent: str, deletions: Sequence[PendingRecord]
) -> None:
    """Of those whose runs are settled."""
    settled = store.runs.settled(one.run.id for one in deletions)
    members = MemberHistory(store, bound.mapping, mappings, wakes=False)

    def is_in_use(deletion: PendingRecord) -> bool:
        """By events from after it."""
        runs = store.runs.of_key(bound.mapping.id, deletion.newest_key)
        has_later = any(run.event_time and time_of_run(run) > deletion.order.time for run in runs)
        return has_later or (bool(carried_by(deletion, bound)) and members.outlasts(deletion))

    if done := [one for one in deletions if one.run.id in settled]:
        unused = {one.record.key for one in done if bound.follows_keys(one.routed.event) and not is_in_use(one)}
        removed = {(one.record.key, one.routed.event.id) for one in done}

        def without_keys(known: ChildList) -> ChildList:
            left = {key: by for key, by in known.left.items() if (key, by) not in removed}
            unwritten_keys = tuple(key for key in known.unwritten_keys if key not in unused)
            return structs.replace(known, left=left, unwritten_keys=unwritten_keys, emptied_by=done[-1].routed.event.id)

        ChildRows(store, bound, mappings).revise(parent, without_keys)
