"""The other runs of a row. The ledger may have dropped their values for those of an event that is taken back."""

from collections.abc import Collection, Mapping

from hookmap.pipeline.deliver.order.former_keys import holders_of
from hookmap.pipeline.deliver.order.ordering import since_deletion
from hookmap.pipeline.deliver.order.replaced_values import LONG_STANDING_SECONDS
from hookmap.pipeline.deliver.references.wakes import correct
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.units import PendingRecord, subject_of
from hookmap.pipeline.events import time_of_run
from hookmap.store.formats import HISTORY_SECONDS
from hookmap.store.runs import RECORD_DIGITS, Run, record_of
from hookmap.store.store import Store


class RowHistory:
    def __init__(self, store: Store, rows: RowIdentity, pending: PendingRecord) -> None:
        self._store = store
        self._run = run = pending.run
        self.state = state = rows.state_of(pending.newest_key)
        self._entries = state.entries
        self._tokens = {entry.token for entry in state.entries}
        keys = [*pending.own_keys, *(rows.merged_with(pending.newest_key) if state.absorbed else ())]
        self._records = tuple(record_of(run.mapping_id, key) for key in keys)
        self._subjects = {"", *map(subject_of, pending.holder_ids)}
        holders = self._subjects.union(map(subject_of, holders_of(state)))
        formers = () if state.entries else rows.states_of(pending.own_keys[1:])  # Its row may have yet to move.
        ledgers = [state, *(former for former in formers if pending.record.parent in holders_of(former))]
        deletions = [entry.time for one in ledgers for entry in since_deletion(one.entries)[:1] if entry.deletes]
        records = {*self._records, *(token[:RECORD_DIGITS] for token in self._tokens)}
        runs = [one for record in sorted(records) for one in store.runs.of_record(record) if one.id != run.id]
        counting = (one for one in runs if _counts(one) and _subject_of(one) in holders)
        living = (one for one in counting if all(time_of_run(one) >= time for time in deletions))
        self._others = [one for one in living if time_of_run(one) >= pending.vacated_at(one.key or "")]
        self._passed_on = {record_of(run.mapping_id, key) for key in pending.keys_of_item if state.record_id} - records
        self._taken_back = [one for one in runs if one.verdict and one.verdict.state == "taken_back"]
        self.events_taken_back = {one.event_id for one in self._taken_back}

    def of_its_object(self) -> list[Run]:
        """Those that still count."""
        return [one for one in self._others if one.id.startswith(self._records) and _subject_of(one) in self._subjects]

    def holds_the_row(self, taken_back: Collection[str]) -> bool:
        """Whether an event that the ledger has dropped may have made it too."""
        dropped = (run for run in self._others if run.id not in self._tokens and run.id not in taken_back)
        return any(run.verdict is None or run.verdict.creates for run in dropped)

    def may_lose_values(self, taken_back: Collection[str], ids: Mapping[str, str]) -> bool:
        """Whether a cell would be emptied whose earlier value has left history. `ids` are by the name of each field."""
        now = self._store.clock.now()
        oldest = now - self._store.history_seconds
        others = [entry for entry in self._entries if entry.token != self._run.id and not entry.deletes]
        undone = (self._run, *self._taken_back, *(run for run in self._others if run.id in taken_back))
        is_in_reserve = min(run.started for run in undone) > max(oldest + LONG_STANDING_SECONDS, now - HISTORY_SECONDS)
        if is_in_reserve or all(entry.arrived[0] > oldest * 10**6 for entry in others):
            return False
        # What the ledger has kept for another event may have been replaced since by one that has left history.
        for_others = {token for entry in others for token in entry.replaced}
        others = [entry for entry in others if entry.token not in for_others and entry.token not in taken_back]

        def fields_of(*runs: Run) -> set[str | None]:
            return {ids.get(field.name) for run in runs for field in run.fields if field.state != "absent"}

        own = fields_of(self._run).union(*(entry.cells for entry in self._entries if entry.token == self._run.id))
        replayable = (run for run in self._others if run.started > oldest and run.id not in taken_back)
        return not own <= fields_of(*replayable).union(*(entry.cells for entry in others))

    def replay(self, fields: Collection[str], taken_back: Collection[str]) -> None:
        """Those of other records only if they have one of these fields."""
        names = set(map(str.casefold, fields))

        def is_affected(run: Run) -> bool:
            return run.id.startswith(self._records) or any(one.name.casefold() in names for one in run.fields)

        under_lost_keys = (run for record in sorted(self._passed_on) for run in self._store.runs.of_record(record))
        runs = (*filter(is_affected, self._others), *filter(_counts, under_lost_keys))
        # A correction that is under way may have been to the ledger already.
        settled = (run for run in runs if run.status not in ("waiting", "failed") or run.is_correction)
        correct(self._store, (run for run in settled if run.id not in taken_back and run.id != self._run.id))


def _counts(run: Run) -> bool:
    if run.relink or run.departure or not run.event_time:
        return False
    if run.verdict:
        return run.verdict.state == "counts"
    return run.action in ("created", "updated") or run.status == "stale"


def _subject_of(run: Run) -> str:
    return run.verdict.subject if run.verdict else ""
