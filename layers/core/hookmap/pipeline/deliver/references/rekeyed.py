"""References as one event means them: to the keys that their records have changed to, and as of its time."""

from dataclasses import dataclass
from itertools import starmap

from hookmap.model.references import DELETED, References, SourceData, Unavailable
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.copy_views import NEWEST, Holder, View
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.moved_copies import subject_of
from hookmap.pipeline.deliver.units import NewKeys, PendingRecord, RoutedEvent
from hookmap.store.runs import NO_MAPPING


@dataclass(frozen=True, slots=True)
class Rekeyed:
    newest: References
    lookups: Lookups
    new_keys: NewKeys
    view: View = NEWEST

    def row_id(self, mapping: str, key: str) -> str | Unavailable | None:
        return self.newest.row_id(mapping, now) if (now := self._key_of(mapping, key)) else DELETED

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        wanted = Wanted(mapping, key)
        found = self.newest.source_data(mapping, now) if (now := self._key_of(mapping, key)) else DELETED
        return found and (self.lookups.data_in(wanted, _view_of(wanted, self.new_keys, self.view)) or found)

    def _key_of(self, mapping: str, key: str) -> str:
        return holder.key if (holder := self.new_keys.get((mapping, key))) else key


def view_for(routed: RoutedEvent, mapping_id: str) -> View:
    """A correction goes by its event's time. Other runs, but for replays, are not changed by how long they waited."""
    order = routed.order
    named_at = order.time if order.time >= TIMELESS else None
    if (as_of := routed.lookups_as_of(mapping_id)) is not None:
        return View(as_of, named_at=named_at)
    is_replay = any(run.is_asked_for for one in (mapping_id, NO_MAPPING) for run in routed.redo_runs(one))
    return View(arrived=None if is_replay else max(order.time, order.arrived[0]), named_at=named_at)


def lookups_of(pending: PendingRecord) -> list[tuple[Wanted, View]]:
    view, named = view_for(pending.routed, pending.run.mapping_id), starmap(Wanted, pending.record.looked_up)
    return [(wanted, _view_of(wanted, pending.new_keys, view)) for wanted in named]


def _view_of(wanted: Wanted, new_keys: NewKeys, view: View) -> View:
    if (former := new_keys.get(wanted)) is None:
        return view
    return view._replace(named_at=former.since, holder=Holder(subject_of(former.id), former.key))
