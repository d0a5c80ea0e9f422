"""Stops items with no key from taking one another's, in an event that comes again after `source.record` has changed.

One would be written twice, and another would count as written. A run's version tells which path gave it its position.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache

from msgspec import structs

from hookmap.engine.record.numbering import Route, routes_by_position
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.record import Record
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.erased.items import expands
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.units import PendingRecord, RoutedEvent
from hookmap.store.runs import Run, run_id
from hookmap.store.store import Store

_Routes = Sequence[Route | None]


class Renumbering:
    def __init__(self, store: Store, mapping: LiveMapping, mappings: MappingSet) -> None:
        self._store = store
        self._mapping = mapping
        self._mappings = mappings

    def checked(self, pending_records: Sequence[PendingRecord], stored: Mapping[str, Run]) -> Sequence[PendingRecord]:
        """With failures in place of the records of such an event. `stored` are these records' runs."""
        if not expands(self._mapping):
            return pending_records
        by_event = defaultdict[RoutedEvent, list[PendingRecord]](list)
        for pending in pending_records:
            by_event[pending.routed].append(pending)
        return [pending for routed, own in by_event.items() for pending in self._checked(routed, own, stored)]

    def _checked(self, routed: RoutedEvent, own: list[PendingRecord], stored: Mapping[str, Run]) -> list[PendingRecord]:
        redone = (run for run in routed.message.redo_runs.values() if run.mapping_id == self._mapping.id)
        earlier = {run.id: run for run in redone if run.is_for(routed.event)}
        earlier |= {pending.run.id: stored[pending.run.id] for pending in own if pending.run.id in stored}
        versions = {run.version for run in earlier.values() if run.goes_by_position}
        if (version := self._version_in_conflict(routed, versions)) is None:
            return own
        problem = Problem(
            "records_renumbered",
            "These items have no key and go by their positions, which the new source.record has changed.",
            f"put back source.record of version {version}, leave items out with `filters` instead, and replay",
            path=self._mapping.model.source.record,
        )
        # Each keeps a version of the old path, so that the next try finds the conflict too.
        new = {pending.run.id: structs.replace(pending.run, version=version) for pending in own}
        runs = earlier if routed.message.redo_runs else new | earlier
        return [PendingRecord(routed, Record(run.key, {}, [problem], failed=True), run) for run in runs.values()]

    def _version_in_conflict(self, routed: RoutedEvent, versions: Iterable[int]) -> int | None:
        if not (others := list(filter(self._has_another_path, versions))):
            return None
        event, current = routed.event, self._mapping

        @cache
        def routes_under(version: int) -> _Routes | None:
            with suppress(ProblemError):
                mapping = self._mappings.version(current.name, version)
                return routes_by_position(mapping.record_search, mapping.bare.dialect, event.body)
            return None

        new = routes_under(current.version)
        most = max(len(routes_under(version) or ()) for version in (current.version, *others))
        ids = [run_id(current.id, f"{event.id}:{at}", routed.arrival.connection, event.id) for at in range(most)]
        runs, items = self._store.runs.get_many(ids), _Items(new or ())
        for position, run in enumerate(map(runs.get, ids)):
            if run and _is_settled(run) and self._has_another_path(run.version):
                old = routes_under(run.version)
                if old is None or new is None or position >= len(old) or items.has_moved(old[position], position):
                    return run.version
        return None

    def _has_another_path(self, version: int) -> bool:
        """With another `source.key`, the records are new ones, and have no positions."""
        if version != self._mapping.version:
            with suppress(ProblemError):
                old, new = self._mappings.version(self._mapping.name, version).model.source, self._mapping.model.source
                return old.record != new.record and old.key == new.key
        return False


class _Items:
    """Those of the new path, which may go further into each than the old one did, or less far."""

    def __init__(self, routes: _Routes) -> None:
        self._routes = routes
        self._exact = set(routes)
        self._above = {start for route in routes if route for start in _starts_of(route)}

    def has_moved(self, old: Route | None, position: int) -> bool:
        """Whether another item has the position now, or the item has another."""
        if position >= len(self._routes):
            return old is not None and (old in self._above or not self._exact.isdisjoint(_starts_of(old)))
        new = self._routes[position]
        return old is not new if old is None or new is None else old[: len(new)] != new[: len(old)]


def _starts_of(route: Route) -> list[Route]:
    return [route[:length] for length in range(1, len(route) + 1)]


def _is_settled(run: Run) -> bool:
    """One that has been written counts even while it is replayed."""
    return run.action is not None or run.status not in ("failed", "waiting", "replaced")
