"""After a deployment's first minutes, and then monthly: goes through the table and removes what nothing needs."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from hookmap.model.event import Dialect, Phase
from hookmap.model.problem import ProblemError
from hookmap.pipeline.deliver.order import pruning, replaced_values
from hookmap.pipeline.deliver.references.copy_members import trimmed_copy
from hookmap.pipeline.stored_mapping import StoredMapping
from hookmap.project.compile import plan_for
from hookmap.sources import SOURCE_TYPES, source_for
from hookmap.store.aws.table import ONLY, ConditionError, Item
from hookmap.store.formats import DAY
from hookmap.store.mappings.catalog import Catalog, Listing
from hookmap.store.progress import Progress
from hookmap.store.rows.carried_copies import CARRIED
from hookmap.store.rows.ledger import NOT_RECORDED, state_in, unfolded
from hookmap.store.runs import RECORD_DIGITS, summary_in
from hookmap.store.store import Store

FIRST_AFTER_SECONDS = 900
"""By then no worker of the release before is running."""
EVERY_SECONDS = 30 * DAY
_PAGE = 200


def clean(store: Store, catalog: Catalog, in_time: Callable[[], bool]) -> None:
    now = store.clock.now()
    progress = store.progress.get("clean") or store.progress.put("clean", Progress(now + FIRST_AFTER_SECONDS))
    cleaner = _Cleaner(store, catalog)
    scans = cleaner.take_note, cleaner.trim
    while progress.began <= now and in_time():
        began, stage, after = progress.began, progress.stage, progress.after
        if stage < len(scans):
            items, last = store.table.scan((after[0], after[1]) if after else None, _PAGE)
            for item in items:
                with suppress(ConditionError):  # A worker has just rewritten it, in today's way.
                    scans[stage](item["pk"].partition("#")[0], item)
                if not in_time():
                    last = item["pk"], item["sk"]
                    break
            progress = Progress(began, stage, last) if last else Progress(began, stage + 1)
        elif name := store.documents.remove_orphans(after[0] if after else "", _PAGE):
            progress = Progress(began, stage, (name,))
        else:
            store.runs.activity.complete()
            progress = Progress(now + EVERY_SECONDS)
        store.progress.put("clean", progress)


class _Cleaner:
    def __init__(self, store: Store, catalog: Catalog) -> None:
        self._store = store
        self._catalog = catalog
        self._expires = store.clock.now() + store.history_seconds
        self._live_ids = {listing.id for listing in catalog.mappings.values()}

    def take_note(self, kind: str, item: Item) -> None:
        """Of what release 0.1.0 did not record: which mappings have runs, and which records were deleted."""
        if kind == "RUN":
            run = summary_in(item)
            self._store.runs.activity.note(run.mapping_id, run.updated, held=item.get("ok", "").startswith("held#"))
        elif kind == "ROW":
            for entry in state_in(item).entries[-1:]:
                if entry.deletes and entry.phase == Phase.DELETED and entry.arrived == NOT_RECORDED:
                    note = {"time": entry.time, "expires": int(self._expires)}
                    self._store.table.put((f"DELETED#{entry.token[:RECORD_DIGITS]}", ONLY), note)

    def trim(self, kind: str, item: Item) -> None:
        store, key, name = self._store, (item["pk"], item["sk"]), item["pk"].partition("#")[2]
        store.documents.rename_old_object(item)
        if kind == "SOURCE" and "rank" in item and self._was_deleted(name, item["rank"]):
            store.documents.delete(item)
        elif kind == "SOURCE" and item["sk"] == CARRIED:
            copy = store.carried_copies.open(item)
            if copy.mapping_id not in (self._live_ids if copy.has_amounts else self._carrying):
                store.documents.delete(item)
        elif kind == "SOURCE" and "expires" not in item:  # Trimming would make a side copy last.
            store.source_copies.revise_item(
                key, lambda copy: trimmed_copy(copy, *self._lookups) if copy.events else copy
            )
        elif kind == "ROW":
            known = unfolded(state_in(item).entries)
            if (entries := replaced_values.released(known, int(store.clock.now() * 10**6))) != known:
                store.ledger.replace_entries(item, pruning.ledger_of(entries))
        elif kind in ("SCHEMA", "CHANGES", "TYPES", "SHAPE"):
            owners = self._live_ids if kind in ("SCHEMA", "CHANGES") else self._catalog.connections
            if name not in owners and "expires" not in item:
                store.table.expire(key, self._expires)

    def _was_deleted(self, name: str, rank: str) -> bool:
        """A copy's name starts as the ids of its record's runs do, and its rank with its time."""
        note = self._store.table.get((f"DELETED#{name[:RECORD_DIGITS]}", ONLY))
        return note is not None and note["time"] >= int(rank[:20])

    @cached_property
    def _carrying(self) -> set[str]:
        """The ids of the mappings that carry members over, or that cannot be read and so may."""
        catalog = self._store.catalog()
        versions = self._store.versions.get_many(catalog.mappings.values())

        def carries(name: str, listing: Listing) -> bool:
            try:
                model = StoredMapping(name, listing, versions.get(listing)).read(catalog.connections)
                return plan_for(model, catalog.connections, None).carries_members
            except ProblemError:
                return True

        return {listing.id for name, listing in catalog.mappings.items() if carries(name, listing)}

    @cached_property
    def _lookups(self) -> tuple[frozenset[str], list[Dialect]]:
        """All that any lookup reads, and from which sources, as a copy does not say whose it is."""
        catalog = self._store.catalog()
        versions = self._store.versions.get_many(catalog.mappings.values())
        mappings = {name: StoredMapping(name, one, versions.get(one)) for name, one in catalog.mappings.items()}
        read = {(one.mapping, one.path) for each in mappings.values() for one in each.referrals if one.path}
        named = {name for name, _ in read if name in mappings}
        dialects = [
            source_for(settings).dialect
            for connection, settings in catalog.connections.items()
            if settings["type"] in SOURCE_TYPES and any(mappings[name].may_use(connection) for name in named)
        ]
        return frozenset(path for name, path in read if name in named), dialects
