"""The pending records that a change in a child list stands for."""

from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from hookmap.model.record import Record
from hookmap.pipeline.deliver.child_lists.departures import Departures
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.new_runs import pending_records_of
from hookmap.pipeline.deliver.units import ListRole, PendingRecord, RoutedEvent


def with_departures(
    own: list[PendingRecord], routed: RoutedEvent, mapping: LiveMapping, departures: Departures, parent: str
) -> list[PendingRecord]:
    """`own`, updated from the parent's newest list, and a record for each other row that is affected."""
    listed = ListRole(arrived=departures.arrived)
    gone, warnings = dict.fromkeys(departures.keys), [departures.warning] if departures.warning else []

    def not_in_event(records: Iterable[Record], role: ListRole) -> list[PendingRecord]:
        added = pending_records_of(routed, mapping, records)
        for pending in added:
            pending.child, pending.run = role, structs.replace(pending.run, departure=True)
        return added

    for pending in own:
        pending.child = listed
        if pending.record.key in gone and not pending.record.deleted:
            pending.child = replace(listed, removal=departures.removal, may_create=departures.adds_back)
            pending.record.problems += warnings if departures.adds_back else []
        elif removal := departures.late.removals.get(pending.record.key or ""):
            pending.child = replace(listed, removal=removal, may_create=False)
        elif time := departures.late.stayed_until.get(pending.record.key or ""):
            pending.child = replace(listed, stayed_until=time)

    removes, in_event = departures.removal is not None, {pending.record.key for pending in own}
    left = [key for key in gone if key not in in_event] if removes or warnings else []
    records = (Record(key, {}, list(warnings), deleted=removes, filtered=not removes, parent=parent) for key in left)
    own = own + not_in_event(records, replace(listed, removal=departures.removal, warning_only=not removes))
    for key, removal in departures.late.removals.items():
        if key not in in_event and key not in gone:
            own += not_in_event([Record(key, {}, [], deleted=True, parent=parent)], replace(listed, removal=removal))
    for pending in (one for one in own if one.run.departure and one.record.key in departures.if_written):
        pending.child = replace(pending.child, if_written=True)

    disputed = dict(departures.disputed)
    for pending in own:
        if (warning := disputed.pop(pending.record.key or "", None)) and not pending.record.filtered:
            pending.record.problems.append(warning)
    records = (Record(key, {}, [warning], filtered=True, parent=parent) for key, warning in disputed.items())
    return own + not_in_event(records, replace(listed, warning_only=True))
