"""Whether it is certain that an event failed, or passed, the filters that first judged it."""

from collections.abc import Collection
from threading import Lock

from hookmap.engine.record.carried_members import Route
from hookmap.model.record import Record
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.carry_over.copies import carried_by
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.map_records import RecordMapper
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.verdicts.filter_rule import FilterRule
from hookmap.pipeline.deliver.verdicts.known_references import KnownReferences
from hookmap.pipeline.events import time_of_run
from hookmap.store.store import Store


class Doubts:
    """Ask only of records that were mapped as of their events' times."""

    def __init__(
        self, store: Store, bound: BoundMapping, mappings: MappingSet, mapper: RecordMapper, rule: FilterRule
    ) -> None:
        self._store = store
        self._bound = bound
        self._mappings = mappings
        self._mapper = mapper
        self._rule = rule
        self._tested: dict[object, dict[str | None, Record]] = {}
        self._locks: dict[object, Lock] = {}

    def about_failing(self, pending: PendingRecord) -> str | None:
        """None where one filter is enough to hold it back, whatever the others say."""
        routed, verdict = pending.routed, pending.run.verdict
        has_gaps = routed.event.shortened or (routed.lacking and not routed.event.partial)
        is_whole = not (has_gaps or pending.record.in_doubt)
        if is_whole and any(self._holds(one, pending) is False for one in self._rule.filters_behind(verdict)):
            return None
        if self._rule.gave(verdict):
            return "what the filters read is not known as it was at the event's time"
        return "the filters, or what they read, may have been edited since"

    def has_passed(self, pending: PendingRecord) -> bool:
        return all(self._holds(one, pending) for one in self._rule.filters_behind(pending.run.verdict))

    def _holds(self, only_filter: LiveMapping, pending: PendingRecord) -> bool | None:
        """None where that is not known. What today's mapping does not read is not kept up to date."""
        mapping, event_type = self._bound.mapping, pending.routed.event.type
        looked_up = {one.mapping for one in only_filter.bare.references}
        if any(only_filter.paths_read(name) - mapping.paths_read(name) for name in looked_up):
            return None
        record = self._tested_by(only_filter, pending).get(pending.record.key)
        if record is None or not set(record.looked_up).issubset(pending.record.looked_up):
            return None
        may_carry = only_filter.bare.carried_for(event_type) and not self._bound.traits.is_final
        if may_carry and not self._knows_the_members(only_filter.bare.filter_reads(event_type), pending):
            return None
        if record.filtered:
            return None if record.in_doubt else False
        return all(record.filter_results) or None

    def _tested_by(self, only_filter: LiveMapping, pending: PendingRecord) -> dict[str | None, Record]:
        """By key. The items of a list share one mapping of their event, unless a key means another record to them."""
        routed, by_default = pending.routed, self._mapper.references_for(pending.routed, {})
        given = {one: meant for one, meant in pending.meanings.items() if meant != by_default.meant(Wanted(*one))}
        with self._locks.setdefault(asked := (only_filter, routed, frozenset(given.items())), Lock()):
            if asked not in self._tested:
                known = KnownReferences(self._store, self._mappings, self._mapper.references_for(routed, given))
                records = only_filter.bare.map(pending.whole_event or routed.event, known, on_error=problem_or_raise)
                self._tested[asked] = {record.key: record for record in records}
        return self._tested[asked]

    def _knows_the_members(self, tested: Collection[Route], pending: PendingRecord) -> bool:
        members, run, event_type = carried_by(pending, self._bound), pending.run, pending.routed.event.type
        if not self._rule.has_kept(tested, event_type, run.verdict):
            return False
        if members is None or (pending.whole_event is None and members.settles_filters(pending.record.data)):
            return True
        others = [one for key in pending.own_keys for one in self._store.runs.of_key(run.mapping_id, key)]
        earlier = [one for one in others if one.attempts and time_of_run(one) <= pending.order.time and not one.relink]
        were_kept = (self._rule.has_kept(tested, event_type, one.verdict) for one in earlier if not one.departure)
        return not any(one.is_erased for one in others) and all(were_kept)
