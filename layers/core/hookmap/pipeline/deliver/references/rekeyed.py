"""References as one event means them: to the keys that their records have changed to, and as of its time."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import starmap

from hookmap.model.references import DELETED, References, SourceData, Unavailable
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.copy_views import NEWEST, Holder, View
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.moved_copies import subject_of
from hookmap.pipeline.deliver.units import NewKeys, PendingRecord, RoutedEvent
from hookmap.store.runs import NO_MAPPING, Run

_ROUNDING = 500
"""A run has its start to the millisecond."""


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
    runs = [run for one in (mapping_id, NO_MAPPING) for run in routed.redo_runs(one)]
    return _view_of_runs(routed, runs)


def has_another_view(pending: PendingRecord) -> bool:
    """Whether it was mapped for a repeat of its event, which knew nothing of the run that it has taken up."""
    routed, run = pending.routed, pending.run
    if routed.message.redo_runs or not (run.revision and pending.record.looked_up):
        return False
    return _view_of_runs(routed, [run]) != _view_of_runs(routed, [])


def _view_of_runs(routed: RoutedEvent, runs: Sequence[Run]) -> View:
    """A correction goes by its event's time. Any other run goes by its first arrival, or its last replay."""
    started = min([round(routed.arrival.received, 3), *(run.started for run in runs)])
    time = min([routed.order.time, *(routed.order_for(run).time for run in runs)])
    view = View(named_at=time if time >= TIMELESS else None)
    if runs and all(run.is_correction for run in runs):
        return view.at(time)
    arrived = max([started, *(run.replayed for run in runs)])
    return view._replace(time=time, arrived=round(arrived * 10**6) + _ROUNDING)


def lookups_of(pending: PendingRecord) -> list[tuple[Wanted, View]]:
    view, named = view_for(pending.routed, pending.run.mapping_id), starmap(Wanted, pending.record.looked_up)
    return [(wanted, _view_of(wanted, pending.new_keys, view)) for wanted in named]


def _view_of(wanted: Wanted, new_keys: NewKeys, view: View) -> View:
    if (former := new_keys.get(wanted)) is None:
        return view
    return view._replace(named_at=former.since, holder=Holder(subject_of(former.id), former.key))
