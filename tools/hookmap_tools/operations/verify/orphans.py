"""Judges the rows that no listed object has claimed. To be absent from a listing proves nothing, so each is read."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from hookmap.destinations.base import Row
from hookmap.model.meaning import Extent
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.events import FOUND_BY
from hookmap.pipeline.reading.history import Snapshot
from hookmap.store.rows.ledger import RowState
from hookmap.store.runs import is_run_of
from hookmap.store.store import Store
from hookmap_tools.operations.temporary_database import temporary_database
from hookmap_tools.operations.verify.report import Difference, Totals
from hookmap_tools.operations.verify.table_copy import TableCopy

_PAGE = 100
_MOST_RUNS_SEARCHED = 5000


def lists_what_webhooks_brought(store: Store, mapping_id: str, table: TableCopy) -> bool:
    """Whether the token is of the account that sends the webhooks. To any other, every object looks deleted.

    Rows from a backfill, a correction or a catch-up prove nothing, since this very token may have brought them.
    """
    for summary in islice(store.runs.newest_first([mapping_id], 0, store.clock.now() + 1), _MOST_RUNS_SEARCHED):
        run = store.runs.get(summary.id)
        arrival = store.arrivals.get(run.arrival_id) if run and table.is_claimed(run.record_id or "") else None
        if arrival and not arrival.backfill and FOUND_BY not in arrival.headers:
            return True
    return False


class Orphans:
    def __init__(self, store: Store, bound: BoundMapping, read_deletion: Callable[[str], Snapshot | None]) -> None:
        self._rows = RowIdentity(store, bound)
        self._mapping = bound.mapping
        self._source = bound.mapping.model.source
        self._deletion_of = lru_cache(1000)(read_deletion)  # The children of one parent mostly lie together.
        self._test_modes: set[bool] = set()
        self._parents = temporary_database("CREATE TABLE parents (key TEXT PRIMARY KEY, whole INTEGER)")

    def close(self) -> None:
        self._parents.close()

    def note_listed(self, snapshot: Snapshot) -> None:
        event, plan = snapshot.event, self._mapping.bare
        self._test_modes.add(event.test_mode)
        if (parent := plan.parent(event)) is not None:
            whole = plan.extent(event) in (Extent.WHOLE, None) and snapshot.problem is None
            self._parents.execute("REPLACE INTO parents VALUES (?, ?)", (parent, whole))

    def among(self, table: TableCopy, totals: Totals, progress: Callable[[int], None]) -> Iterator[Difference]:
        unclaimed = table.unclaimed()
        while page := list(islice(unclaimed, _PAGE)):
            for (key, row), state in zip(page, self._rows.states_of([key for key, _ in page]), strict=True):
                if self._is_this_mappings(key, state):
                    if orphan := self._confirmed(key, row, state):
                        yield orphan
                    else:
                        totals.unconfirmed += self._source.on_removed != "keep"
                progress(1)

    def _is_this_mappings(self, key: str, state: RowState) -> bool:
        """Another mapping may share the table, and a token sees only live mode or only test mode."""
        own = [entry for entry in state.entries if is_run_of(entry.token, self._mapping.id, key)]
        in_sight = not self._test_modes or any(entry.test_mode in self._test_modes for entry in own)
        return not state.entries or (bool(own) and in_sight)

    def _confirmed(self, key: str, row: Row, state: RowState) -> Difference | None:
        source = self._source
        parents = ordering.parents_of(state.entries)
        listed = [
            self._parents.execute("SELECT whole FROM parents WHERE key = ?", (one,)).fetchone() for one in parents
        ]
        if any(listed):  # It has left a list, and the mapping does not delete such rows.
            whole = all(found and found[0] for found in listed)
            return Difference(key, "orphaned", url=row.url) if whole and source.on_removed != "keep" else None
        has_own_ids = source.parent or (source.id and not self._mapping.record_search.path.many)
        if parents and not has_own_ids:  # The source's API would not find an object by one of those.
            object_ids = parents
        elif source.key is None and source.record is None:
            object_ids = [key]
        else:
            return None
        deletions = [self._deletion_of(one) for one in object_ids]
        if not (all(deletions) and (deletion := deletions[0])):
            return None
        if deletion.event.test_mode and not all(entry.test_mode for entry in state.entries):
            return None
        # A row that hookmap has never written may be another account's, whose objects this token cannot see.
        deletes = self._mapping.bare.deletes(deletion.event.type) and bool(state.entries)
        return Difference(key, "orphaned", url=row.url, correction=deletion.arrival if deletes else None)
