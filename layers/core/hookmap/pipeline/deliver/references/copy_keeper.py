"""Keeps the copies that `lookupField` reads up to date, and wakes the runs that a late event outdates."""

from functools import partial

from msgspec import structs

from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.references import copy_ties, copy_views, moved_copies
from hookmap.pipeline.deliver.references.copy_events import CopyEvents, values_of
from hookmap.pipeline.deliver.references.copy_members import trimmed_copy
from hookmap.pipeline.deliver.references.copy_pruning import noting_dropped
from hookmap.pipeline.deliver.references.late_changes import wake_readers
from hookmap.pipeline.deliver.references.side_copies import SideCopy, has_lost_its_object
from hookmap.pipeline.deliver.source_now import SourceNow
from hookmap.pipeline.deliver.units import PendingRecord, subject_of
from hookmap.store.rows.copy_reads import CopyChange
from hookmap.store.rows.ledger import Entry
from hookmap.store.rows.source_copies import SourceCopy, copy_key
from hookmap.store.store import Store


class CopyKeeper:
    def __init__(self, store: Store, mapping: LiveMapping, paths: frozenset[str], source_now: SourceNow) -> None:
        self._source_now = source_now
        self._store = store
        self._mapping = mapping
        self._paths = paths
        self._events = CopyEvents(mapping, paths, store)

    def keep(self, pending: PendingRecord) -> None:
        record = pending.record
        if self._mapping.keys_may_change and has_lost_its_object(pending):
            entry = self._events.entry_of(pending.order, pending.run.id, record, pending.routed.event)
            kept = trimmed_copy(SourceCopy((entry,), record.location), self._paths, [self._events.source.dialect])
            side = SideCopy(self._store, self._mapping.id, entry.address)
            side.add(kept.events, record.location)
            side.wake_readers(entry)
        elif not (
            record.key is None
            or pending.merge.is_leftover
            or pending.child.lives_on  # The record under its new key has the former copy say that it has left.
            or (pending.run.departure and pending.merge.survivor)
            or (record.data is None and not record.deleted)
        ):
            self._add(pending, record.key)

    def _add(self, pending: PendingRecord, own_key: str) -> None:
        record, mapping_id = pending.record, self._mapping.id
        removal, event = pending.child.removal, pending.routed.event
        if removal and record.deleted:
            entry = self._events.removal_of(removal, pending.run.id, record, event)
        else:
            entry = self._events.entry_of(pending.order, pending.run.id, record, event)
        if former_id := pending.merge.former_id:  # Until the merge, it was another record than the survivor.
            entry = structs.replace(entry, subject=subject_of(former_id))
        moves = bool(pending.keys) and not (pending.has_outrun_its_row or former_id)
        key, formers = (pending.newest_key, self._left_copies(pending, entry)) if moves else (own_key, [])
        added = [(entry, record)]
        if removal and not record.deleted and key == own_key:  # That came first, and could not find this key.
            gone = structs.replace(record, deleted=True)
            added.append((self._events.removal_of(removal, removal.token, gone, event), gone))

        before = SourceCopy()

        def with_event(known: SourceCopy) -> SourceCopy:
            nonlocal before
            before, copy = known, moved_copies.held_by(known, entry) if moves else known
            for former in formers:
                copy = moved_copies.inheriting(copy, former, entry)
            for one, its_record in added:
                own = moved_copies.ending_the_merged(copy, one, pending.merge.merged_ids)
                copy = self._events.added(*self._with_tie_settled(copy, own, pending), its_record)
            copy = moved_copies.left_by(copy, entry, entry.time) if former_id else copy
            return noting_dropped(known, entry, copy, self._store.clock.now(), self._events.history_from)

        copy = self._store.source_copies.revise(mapping_id, key, with_event)
        if doubted := copy_ties.outdated_answer(before, entry):
            wake_readers(self._store, copy_key(mapping_id, key), CopyChange(f"{entry.token} doubts", doubted.time))
        # A replay has woken its readers before, unless the copy had taken its record for deleted.
        if not pending.run.replay or (copy.has(entry) and not before.has(entry)):
            keys = dict.fromkeys([own_key, key, *_former_keys(pending)])
            change = self._change(copy, entry) if len(keys) == 1 else CopyChange(entry.token, entry.time)
            if entry.deletes:  # It is the last of its second, so it changes nothing for a reader of that time.
                change = structs.replace(change, time=change.time + 1)
            for read in keys:
                wake_readers(self._store, copy_key(mapping_id, read), change)
            if inherited := [one.time for former in formers for one in former.events if one.subject == entry.subject]:
                # A lookup may have followed the object here before its events had.
                since = max(ordering.TIMELESS, min(inherited))
                wake_readers(self._store, copy_key(mapping_id, key), CopyChange(f"{entry.token} inherits", since))

    def _with_tie_settled(self, copy: SourceCopy, entry: Entry, pending: PendingRecord) -> tuple[SourceCopy, Entry]:
        """An item's removal has been settled with its list."""

        def said(one: Entry) -> dict[str, str]:
            return values_of(self._events.data_of(structs.replace(copy, events=(one,))), self._paths)

        def now() -> dict[str, str] | None:
            if (event := self._source_now.of(pending.routed)) is None:
                return None
            own = (one for one in self._mapping.bare.map(event) if one.key in pending.own_keys)
            return next((said(self._events.entry_of(pending.order, "", one, event)) for one in own), None)

        if pending.child.removal:
            return copy, entry
        return copy_ties.with_tie_settled(copy, entry, said, now, int(self._store.clock.now() * 10**6))

    def _change(self, copy: SourceCopy, entry: Entry) -> CopyChange:
        """Only its values spare a reader, so it has none where that may have seen another object."""
        if self._events.has_namesakes(copy):
            return CopyChange(entry.token, entry.time)
        since = copy_views.whole_since(copy)
        if entry.time < since or not copy_views.without_deleted(copy).has(entry):
            # The copy does not show what came of it.
            return CopyChange(entry.token, entry.time, dict.fromkeys(self._paths, "unknown"))
        now, then = (
            values_of(self._events.data_of(one), self._paths)
            for one in (copy, copy_views.as_of(copy, entry.time, since))
        )
        # A newer event may have brought back the value that a reader saw. Two digests joined match none.
        values = {path: value if value == then[path] else value + then[path] for path, value in now.items()}
        return CopyChange(entry.token, entry.time, values)

    def _left_copies(self, pending: PendingRecord, entry: Entry) -> list[SourceCopy]:
        """Those of its object's former keys, which now say so. None once its row has the new one."""
        if (keys := pending.keys) is None:
            return []
        time = keys.changed_at

        def leaving(former: str, copy: SourceCopy) -> SourceCopy:
            """An empty one may yet be filled from history, unless this event is all that history has."""
            absorbed = {one.subject for one in copy.events} & set(map(subject_of, pending.merge.merged_ids))
            for subject in sorted(absorbed if self._mapping.bare.can_merge else ()):
                copy = moved_copies.left_by(copy, structs.replace(entry, subject=subject), time)
            is_known = copy.events or former == pending.record.key
            return moved_copies.left_by(copy, entry, time) if is_known else copy

        revise = partial(self._store.source_copies.revise, self._mapping.id)
        if not keys.has_left:
            return [revise(former, partial(leaving, former)) for former in keys.formers]
        if (key := pending.record.key) and key in keys.formers:  # An earlier try may have put it there since.
            revise(key, lambda copy: leaving(key, copy) if copy.events else copy)
        return []


def _former_keys(pending: PendingRecord) -> list[str]:
    """Only its timeline has that of an event which is held back."""
    left = pending.key_taken and pending.key_taken.former
    return [*(pending.keys.formers if pending.keys else ()), *filter(None, [left and left.key])]
