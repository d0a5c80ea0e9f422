"""References as one event means them: to the keys that their records have changed to, and as of its time."""

from dataclasses import dataclass

from hookmap.model.references import DELETED, References, SourceData, Unavailable
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.copy_views import NEWEST, View
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.moved_copies import subject_of
from hookmap.pipeline.deliver.units import NewKeys, PendingRecord, RoutedEvent


@dataclass(frozen=True, slots=True)
class Rekeyed:
    newest: References
    lookups: Lookups
    new_keys: NewKeys
    view: View = NEWEST

    def row_id(self, mapping: str, key: str) -> str | Unavailable | None:
        wanted, _ = _meant(Wanted(mapping, key), self.new_keys, self.view)
        return self.newest.row_id(*wanted) if wanted.key else DELETED

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        wanted, view = _meant(Wanted(mapping, key), self.new_keys, self.view)
        if not isinstance(found := self.newest.source_data(*wanted) if wanted.key else DELETED, SourceData):
            return found
        return self.lookups.data_in(wanted, view) or found


def view_for(routed: RoutedEvent, mapping_id: str) -> View:
    """A correction goes by its event's time. Other runs, but for replays, are not changed by how long they waited."""
    if (as_of := routed.lookups_as_of(mapping_id)) is not None:
        return NEWEST.at(as_of)
    order, is_replay = routed.order, any(run.replay for run in routed.redo_runs(mapping_id))
    arrived = None if is_replay else max(order.time, order.arrived[0])
    return View(time=order.time if order.time >= TIMELESS else None, arrived=arrived)


def lookups_of(pending: PendingRecord) -> list[tuple[Wanted, View]]:
    view = view_for(pending.routed, pending.run.mapping_id)
    return [_meant(Wanted(*one), pending.new_keys, view) for one in pending.record.looked_up]


def _meant(named: Wanted, new_keys: NewKeys, view: View) -> tuple[Wanted, View]:
    if (holder := new_keys.get(named)) is None:
        return named, view
    return named._replace(key=holder.key), view._replace(subject=subject_of(holder.id))
