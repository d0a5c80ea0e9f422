"""Stores the members that a record's events had, and has a later event played again when an earlier one comes late."""

from collections.abc import Collection

from msgspec import structs

from hookmap.engine.record.carried_members import CarriedMembers
from hookmap.engine.record.inputs import member_count
from hookmap.model.event import Phase
from hookmap.model.problem import ProblemError
from hookmap.pipeline.deliver.carry_over.states import RecordStates, Step
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.references.readings import wake_runs
from hookmap.pipeline.deliver.references.trimming import along
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.sources.kit.members import member, text_of
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy, carried_key
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MOST_VERSIONS = 20


def carried_by(pending: PendingRecord, bound: BoundMapping) -> CarriedMembers | None:
    """None where the record has no other events, or its destination shows each event as it is."""
    record, event = pending.record, pending.routed.event
    members = None if bound.traits.every_event else bound.plan.carried_for(event.type)
    has_others = record.key not in (None, event.id) and (record.deleted or type(record.data) is dict)
    return members if has_others else None


class CarriedCopies:
    def __init__(self, store: Store, mapping: LiveMapping, mappings: MappingSet, *, wakes: bool) -> None:
        self._store = store
        self._mapping = mapping
        self._mappings = mappings
        self._wakes = wakes

    def add(self, pending: PendingRecord, members: CarriedMembers, to_follow: Collection[str]) -> Step | None:
        """Gives what the record held before. `to_follow` are the runs that are about to be mapped anyway."""
        states = RecordStates(members, self._mapping.bare.dialect.absent_means == "unchanged")
        entry, record = self._entry(pending, members), pending.record
        follows_key = self._mapping.bare.key_may_change(pending.routed.event)
        key = carried_key(self._mapping.id, (record.parent if follows_key else None) or record.key or "")
        # An earlier try may have stored the copy, and got no further.
        is_new = pending.message.received.receives > 1 or pending.message.suspect

        def with_event(copy: SourceCopy) -> SourceCopy:
            nonlocal is_new
            known = copy.events if self._was_kept_up_since(copy.checked) else ()
            events = states.with_event([_trimmed(one, members) for one in known], entry)
            is_new = is_new or events != copy.events
            return SourceCopy(events, checked=self._mapping.version)

        is_live = self._mapping.version == self._mappings.stored[self._mapping.name].number
        events = self._store.source_copies.revise_item(key, with_event, save=is_live).events
        if is_new and is_live and self._wakes:
            later = (one for one in states.changed_by(events, entry.token) if one.token not in to_follow)
            wake_runs(self._store, key, entry, {one.token: one.time for one in later})
        return states.steps(events).get(entry.token)

    def _entry(self, pending: PendingRecord, members: CarriedMembers) -> Entry:
        record, event = pending.record, pending.routed.event
        entry = structs.replace(pending.order, token=pending.run.id)
        if record.deleted:
            return structs.replace(entry, phase=Phase.DELETED, creates=False, deletes=True)
        # Under the mapping's own key, several objects may share a row, and one's members are not another's.
        own_id = text_of(member(record.data, "id")) if self._mapping.model.has_own_key else ""
        subject = self._mapping.bare.dialect.object_kind(event.type), "" if own_id == event.id else own_id
        return structs.replace(
            entry,
            cells=along(record.data, members.routes),
            size=member_count(record.data, (event.type, event.id, record.key)),
            subject=digest(subject, length=6),
            abridged=event.abridged,
        )

    def _was_kept_up_since(self, version: int) -> bool:
        """A version that carried nothing over has let events pass unrecorded."""
        mapping = self._mapping
        between = range(version + 1, mapping.version) if version else ()
        try:
            versions = (self._mappings.version(mapping.name, number) for number in between)
            return len(between) <= MOST_VERSIONS and all(one.carries_like(mapping) for one in versions)
        except ProblemError:
            return False


def _trimmed(entry: Entry, members: CarriedMembers) -> Entry:
    """A member that the mapping has stopped reading is no longer kept up to date."""
    return structs.replace(entry, cells=along(entry.cells, members.routes))
