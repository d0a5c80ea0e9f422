"""Wakes the runs that depend on another mapping's record when that record is written, or gets a new row."""

from collections.abc import Iterable, Sequence
from functools import partial

from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.references.changed_hands import ChangedHands
from hookmap.pipeline.deliver.references.copy_keeper import CopyKeeper
from hookmap.pipeline.deliver.references.holder_reader import HolderReader
from hookmap.pipeline.deliver.references.late_changes import wake_readers
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.tested_links import wake_testers
from hookmap.pipeline.deliver.references.wakes import wake_linkers, wake_waiters
from hookmap.pipeline.deliver.row_identity import RowIdentity
from hookmap.pipeline.deliver.source_now import SourceNow
from hookmap.pipeline.deliver.units import Done, KeyTaken, PendingRecord, holder_id, subject_of
from hookmap.store.formats import DAY
from hookmap.store.rows.copy_reads import CopyChange
from hookmap.store.rows.related_rows import Linker
from hookmap.store.rows.source_copies import copy_key
from hookmap.store.runs import RECORD_DIGITS
from hookmap.store.store import Store

_RUN_WAITS_SECONDS = 400 * DAY


class Waiters:
    def __init__(self, store: Store, mapping: LiveMapping, mappings: MappingSet, lookups: Lookups) -> None:
        self._store = store
        self._mapping = mapping
        self._mappings = mappings
        self._lookups = lookups
        self._is_referred_to = mapping.name in mappings.referrals
        self._wake_linkers = partial(wake_linkers, store, mapping.id)
        self._wake_waiters = partial(wake_waiters, store, mapping.id)

    @property
    def is_looked_up(self) -> bool:
        return bool(self._mappings.paths_read(self._mapping.name))

    def share_source_data(self, pending: PendingRecord, source_now: SourceNow) -> None:
        """Raises `DeliveryError`."""
        CopyKeeper(self._store, self._mapping, self._mappings.paths_read(self._mapping.name), source_now).keep(pending)
        if not pending.run.awaiting_since:  # It has done so before, and two that await each other would never stop.
            self._wake_waiters(pending.record.key or "")

    def wait_for(self, pending: PendingRecord, wanted: Sequence[Wanted]) -> None:
        linker = None if pending.record.failed else _linker(pending)
        expires = self._expiry(pending) if linker else int(self._store.clock.now() + _RUN_WAITS_SECONDS)
        self._store.waiters.add(self._by_mapping_id(wanted), pending.run.id, linker, expires)

    def watch_links(self, pending: PendingRecord) -> None:
        """So that the record is linked again if a row that it links to is replaced. One item serves all its events."""
        if linker := _linker(pending):
            links = dict.fromkeys(link for links in pending.links.values() for link in links)
            linked: dict[Wanted, None] = {}
            for wanted in map(Wanted.of_link, links):
                meant = pending.meanings.get(wanted)
                now = [wanted._replace(key=key) for key in (meant.row_key, meant.key) if key] if meant else [wanted]
                linked |= dict.fromkeys(now if any(map(self._lookups.has_found_row, now)) else ())
            record_name = pending.run.id[:RECORD_DIGITS]
            self._store.linkers.add(self._by_mapping_id(linked), record_name, linker, self._expiry(pending))

    def _by_mapping_id(self, records: Iterable[Wanted]) -> list[tuple[str, str]]:
        return [(self._mappings[name].id, key) for name, key in records]

    def _expiry(self, pending: PendingRecord) -> int | None:
        """That of the record's ledger."""
        return int(self._store.clock.now() + self._store.history_seconds) if pending.stands_for_its_event else None

    def wake_dependents(self, pending: PendingRecord, done: Done, bound: BoundMapping) -> None:
        """Call before the run is stored: a crash after that would leave them waiting."""
        if not self._is_referred_to or (key := pending.record.key) is None or pending.run.relink:
            return
        if not _is_still_held_back(pending, done):
            self._wake_waiters(key)
        if done.action == "deleted" or (pending.record.deleted and done.status == "delivered" and not done.record_id):
            wake_testers(self._store, pending)
        if pending.child.lives_on and bound.joins_by_match:  # Its record has another row now.
            self._wake_linkers(key)
        if self._mapping.keys_may_change and _is_news(pending, done):
            self._wake_those_who_may_mean_another(pending, done, bound)
        if done.former_key:
            self._take_linkers_along(pending, done.former_key, has_new_id=done.former_id != done.record_id)
        for former in (*done.joined_keys, *done.kept_keys):
            self._wake_linkers(former)
        if pending.merge.absorbs and self.is_looked_up and _is_news(pending, done):
            merge = CopyChange(f"merge {pending.run.id}", pending.order.time)
            # Where its survivor has been merged away already, they have gone to the next.
            for merged in RowIdentity(self._store, bound).merged_with(key):
                wake_readers(self._store, copy_key(self._mapping.id, merged), merge)
        if pending.merge.is_leftover or done.action == "created":
            # Links may still name the records that were merged into this one before.
            formers = RowIdentity(self._store, bound).absorbed_by(key) if pending.merge.is_leftover else [key]
            for former in formers:
                self._wake_linkers(former)

    def _wake_those_who_may_mean_another(self, pending: PendingRecord, done: Done, bound: BoundMapping) -> None:
        """Where its object has come to a key, or left one, that others have had too."""
        made = KeyTaken(pending.order.time, pending.record.key or "", None) if done.action == "created" else None
        if taken := pending.key_taken or made:
            holders, own = HolderReader(self._store, bound, self._mappings), subject_of(holder_id(pending.record) or "")
            ChangedHands(self._store, self._mapping.id, holders, pending.run.id).taken(taken, own)

    def _take_linkers_along(self, pending: PendingRecord, former_key: str, *, has_new_id: bool) -> None:
        """Or a record that takes up the former key would get them."""
        linkers_of = partial(self._store.linkers.partition, self._mapping.id)
        if not has_new_id:
            self._store.linkers.move(linkers_of(former_key), linkers_of(pending.newest_key))
        for former in pending.keys.formers if pending.keys and has_new_id else ():
            self._wake_linkers(former)


def _is_news(pending: PendingRecord, done: Done) -> bool:
    """A run that has been woken must not wake others in its turn, or two could do so for ever."""
    run = pending.run
    return not (run.action or run.is_correction or (run.replay and run.awaiting_since and not done.action))


def _is_still_held_back(pending: PendingRecord, done: Done) -> bool:
    """Two whose filters test each other's rows would wake each other for ever."""
    run, was = pending.run, [one.outcome for one in pending.run.attempts[-1:]]
    return bool(run.awaiting_since) and not done.action and [done.status] == was == ["filtered"]


def _linker(pending: PendingRecord) -> Linker | None:
    run = pending.run
    return Linker(run.mapping_id, run.mapping, run.connection, run.key) if pending.links and run.key else None
