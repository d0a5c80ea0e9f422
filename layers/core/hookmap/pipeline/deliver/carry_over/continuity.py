"""Whether a mapping has taken all of a record's events, and kept their members, since an earlier version of it."""

from functools import cached_property

from hookmap.engine.record.carried_members import CarriedMembers
from hookmap.model.problem import ProblemError
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.observe import MAX_EVENT_TYPES
from hookmap.store.rows.carried_copies import CarriedCopy
from hookmap.store.serialize import setting_digest
from hookmap.store.store import Store

MOST_VERSIONS = 100
"""So many before the live one are read. Under any older one, events count as missed."""


class Continuity:
    def __init__(self, store: Store, mapping: LiveMapping, mappings: MappingSet) -> None:
        self._store = store
        self._mapping = mapping
        self._mappings = mappings
        self._oldest_read = mapping.version - MOST_VERSIONS
        self._versions_between: dict[int, list[LiveMapping] | None] = {}
        self._missed_until: dict[int, int] = {}

    def has_same_records(self, version: int) -> bool:
        """Whether the versions in between found an event's record, and its key, as this one does."""
        return self._between(version) is not None

    def has_kept_up(self, copy: CarriedCopy, members: CarriedMembers) -> bool:
        """A version that carried nothing over has let events pass unrecorded, and so has `wholeRecords: true`."""

        def carries(one: LiveMapping) -> bool:
            # Only a schema shows that a field is such an amount.
            return one.bare.carries_members or not members.amounts.isdisjoint(one.model.fields)

        between = self._between(copy.version)
        return copy.resumed >= self.resumed and between is not None and all(map(carries, between))

    def _between(self, version: int) -> list[LiveMapping] | None:
        """The versions after that one and before this. None where one cannot be read, or has other records."""
        if version not in self._versions_between:
            numbers = range(max(version + 1, self._oldest_read), self._mapping.version) if version else ()
            self._mappings.read_versions_ahead(self._mapping.name, numbers)
            try:
                between = [self._version(number) for number in numbers]
            except ProblemError:
                return None
            is_alike = all(_record_rule(one) == _record_rule(self._mapping) for one in between)
            self._versions_between[version] = between if is_alike else None
        return self._versions_between[version]

    @cached_property
    def resumed(self) -> int:
        """When its connection last ceased to have `wholeRecords: true`, or 0."""
        edits = self._mappings.catalog.connection_edits.get(self._mapping.model.source.connection, ())
        return max((edit["at"] for edit in edits if edit["was"].get("wholeRecords") == setting_digest(True)), default=0)

    def missed_until(self, version: int) -> int:
        """Until when, from that version on, events may have passed it by that it now takes. 0 where none have."""
        if version not in self._missed_until:
            times = map(self._end_of_gap, range(self._mapping.version, version, -1) if version else ())
            self._missed_until[version] = round(next(filter(None, times), 0) * 10**6)
        return self._missed_until[version]

    def _end_of_gap(self, number: int) -> float:
        """When that version was pushed, if events were missed just before. Else 0."""
        pushed = self._mappings.pushed(self._mapping.name, number)
        if pushed is None:
            return self._store.clock.now()
        try:
            before = None if pushed.follows_removal or number <= self._oldest_read else self._version(number - 1)
        except ProblemError:
            before = None
        if before is None or before.model.source.connection != self._mapping.model.source.connection:
            return pushed.pushed
        return pushed.pushed if self._is_wider_than(before) and self._was_sent_more(before, pushed.pushed) else 0

    def _is_wider_than(self, other: LiveMapping) -> bool:
        """True also where only the types that are sent can show whether one pattern takes more than another."""
        own, others = self._mapping.model.source, other.model.source
        added = {*(own.events or ["*"]), *own.delete_on} - {*others.events, *others.delete_on}
        return bool(others.events and added)

    def _was_sent_more(self, than: LiveMapping, until: float) -> bool:
        """Whether the connection had by then sent a type of event that only this version takes."""
        drift, connection = self._store.drift, self._mapping.model.source.connection
        known = drift.event_types.get(connection).document.known
        added = [(connection, one) for one in known if self._mapping.bare.listens(one) and not than.bare.listens(one)]
        shapes = drift.shapes.get_many(added)
        first_seen = (min((one.first_seen for one in shape.fields), default=0) for shape in shapes.values())
        is_incomplete = len(known) >= MAX_EVENT_TYPES or len(shapes) < len(added)
        return is_incomplete or any(time <= until for time in first_seen)

    def _version(self, number: int) -> LiveMapping:
        return self._mappings.version(self._mapping.name, number)


def _record_rule(mapping: LiveMapping) -> object:
    return mapping.model.source.model_dump(exclude={"events", "delete_on"})
