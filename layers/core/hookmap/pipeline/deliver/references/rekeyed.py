"""References as one event means them: to the keys that their records have changed to, and as of its time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import starmap

from hookmap.model.references import DELETED, DELETED_SINCE, References, SourceData, Unavailable
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.copy_views import NEWEST, ROUNDING, View, is_a_sample
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.units import Meanings, Meant, Occasion, PendingRecord, RoutedEvent
from hookmap.store.runs import NO_MAPPING, Run


@dataclass(frozen=True, slots=True)
class Rekeyed:
    newest: References
    lookups: Lookups
    occasion: Occasion = field(default_factory=Occasion)
    """A key means whoever had it then, unless it is among the `given`."""
    given: Meanings = field(default_factory=dict)
    view: View = NEWEST

    def row_id(self, mapping: str, key: str) -> str | Unavailable | None:
        meant = self.meant(named := Wanted(mapping, key))
        row = _row_meant(named, meant)
        found = self.newest.row_id(*row) if row.key else DELETED
        if isinstance(found, str):
            return found
        if meant and meant.was_there and self.lookups.has_had_a_row(named):
            return DELETED_SINCE
        was_there = row.key and found is DELETED and self.view.precedes(self.lookups.deleted_at(row) or 0)
        return DELETED_SINCE if was_there and self.lookups.has_had_a_row(row) else found

    def row_meant(self, wanted: Wanted) -> Wanted:
        """By the key that the row has. That is empty where its object has been deleted under another."""
        return _row_meant(wanted, self.meant(wanted))

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        meant = self.meant(named := Wanted(mapping, key))
        found = self._data_meant(named, meant)
        if found is None or (meant and not meant.came_later):
            return found
        if meant:
            self.newest.source_data(*named)
        absence = self.lookups.absence_of(named)
        if absence and (absence.covers(self.view) or (found is DELETED_SINCE and not meant)):
            return replace(found, last_values=partial(self._last_values, named, absence.last_values_for(self.view)))
        return found

    def _data_meant(self, named: Wanted, meant: Meant | None) -> SourceData | Unavailable | None:
        now, view = _copy_meant(named, meant, self.view)
        if meant and not now.key:
            return DELETED_SINCE if meant.was_there else DELETED
        newest = DELETED if view.is_of_the_deleted else self.newest.source_data(*now)
        found = newest and self.lookups.data_in(now, view)
        if not isinstance(found, SourceData):
            return found
        if self._is_of_another_mode(now, found):
            return DELETED
        return replace(found, is_older=True, is_as_it_was=False) if meant and meant.is_stand_in else found

    def _last_values(self, deleted: Wanted, view: View) -> SourceData | None:
        """None too where a newer event than those that history has may have left it."""
        found = self.lookups.data_in(deleted, view)
        if not isinstance(found, SourceData) or self._is_of_another_mode(deleted, found):
            return None
        return (
            replace(found, is_deleted=True) if found.is_as_it_was or found.is_older or self.view.only_samples else None
        )

    def _is_of_another_mode(self, wanted: Wanted, found: SourceData) -> bool:
        return found.test_mode and not self.occasion.test_mode and self.lookups.shares_the_readers_modes(wanted)

    def meant(self, wanted: Wanted) -> Meant | None:
        if wanted in self.given:
            return self.given[wanted]
        return self.lookups.meant(wanted, self.occasion.time, self.occasion)

    def meanings(self, named: Iterable[Wanted]) -> Meanings:
        return {wanted: self.meant(wanted) for wanted in named}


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
    if time_of_row := routed.looked_up_at:
        return View(time_of_row)
    started = min([round(routed.arrival.received, 3), *(run.started for run in runs)])
    time = min([routed.order.time, *(routed.order_for(run).time for run in runs)])
    if runs and all(run.is_correction for run in runs):
        return View(time)
    renewed = max((run.lookups_renewed for run in runs), default=0)
    view = View(time, round(max(started, renewed) * 10**6) + ROUNDING)
    if renewed or routed.arrival.backfill:
        return view._replace(takes_newer=bool(renewed) or time < TIMELESS)
    return view._replace(takes_newer=True, only_samples=True) if is_a_sample(time, round(started * 10**6)) else view


def lookups_of(pending: PendingRecord) -> list[tuple[Wanted, View]]:
    view, named = view_for(pending.routed, pending.run.mapping_id), starmap(Wanted, pending.record.looked_up)
    return [_copy_meant(wanted, pending.meanings.get(wanted), view) for wanted in named]


def _row_meant(wanted: Wanted, meant: Meant | None) -> Wanted:
    return wanted._replace(key=meant.row_key) if meant else wanted


def _copy_meant(wanted: Wanted, meant: Meant | None, view: View) -> tuple[Wanted, View]:
    if meant is None:
        return wanted, view
    if meant.subjects and not meant.key:
        return wanted, view._replace(subjects=meant.subjects, is_of_the_deleted=True)
    view = view._replace(subjects=meant.subjects, formers=meant.formers, since=meant.since)
    return wanted._replace(key=meant.key), view
