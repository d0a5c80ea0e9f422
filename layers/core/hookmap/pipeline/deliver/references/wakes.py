"""Takes up the runs and links that depend on a record, a page at a time."""

from collections.abc import Callable, Iterable
from itertools import takewhile

from msgspec import structs

from hookmap.pipeline.deliver.references.relink import relink_run
from hookmap.pipeline.deliver.units import in_parallel
from hookmap.pipeline.events import time_of_run
from hookmap.store.rows.copy_reads import CopyChange
from hookmap.store.rows.wakes import Wake
from hookmap.store.runs import Run, needs_pin
from hookmap.store.store import Store

WAKES_A_PAGE = 100
LONGEST_TRY_SECONDS = 900
"""No function runs for longer."""


def wake_all(store: Store, wake: Wake) -> None:
    """Wakes the first runs in a partition of waiters, linkers or readers, and leaves the others to Sweep."""
    if after := _wake_page(store, wake):
        store.wakes.leave(wake._replace(after=after), store.clock.now())


def wake_linkers(store: Store, mapping_id: str, key: str) -> None:
    wake_all(store, Wake(store.linkers.partition(mapping_id, key)))


def wake_waiters(store: Store, mapping_id: str, key: str) -> None:
    wake_all(store, Wake(store.waiters.partition(mapping_id, key)))


def finish_wakes(store: Store, in_time: Callable[[], bool]) -> None:
    for wake in store.wakes.unfinished():
        while in_time() and (after := _wake_page(store, wake)) != wake.after:
            store.wakes.advance(wake, after)
            if after is None:
                break
            wake = wake._replace(after=after)
        if not in_time():
            return


def _wake_page(store: Store, wake: Wake) -> str | None:
    """Gives the name to resume after, if there may be more."""
    if wake.change:
        return _wake_readers(store, wake, wake.change)
    are_runs = wake.partition.startswith("WAITERS#")
    dependents, now = store.waiters if are_runs else store.linkers, store.clock.now()
    page = dependents.page(wake.partition, wake.after, WAKES_A_PAGE)
    runs = store.runs.get_many(page) if are_runs else {}

    def wake_one(name: str) -> None:
        if not _wake(store, runs.get(name)) and (linker := page[name]):
            store.runs.put(relink_run(linker, now))

    in_parallel(wake_one, page)
    dependents.forget(wake.partition, page)
    return list(page)[-1] if len(page) == WAKES_A_PAGE else None


def _wake_readers(store: Store, wake: Wake, change: CopyChange) -> str | None:
    """It goes no further than a run that is about to be stored, as there is nothing to wake yet."""
    page, now = store.copy_reads.page(wake.partition, wake.after, WAKES_A_PAGE), store.clock.now()
    outdated = [read for read in page.values() if change.outdates(read.version)]
    runs = store.runs.get_many(read.run for read in outdated)
    revisions = {run.id: run.revision for run in runs.values()}
    recent = (read for read in outdated if now < read.noted + LONGEST_TRY_SECONDS)
    unstored = {read.run for read in recent if revisions.get(read.run, 0) < read.revision}
    stored = (read for read in outdated if read.run in runs and read.run not in unstored)
    correct(store, (runs[read.run] for read in stored))
    passed = [wake.after, *takewhile(lambda name: page[name].run not in unstored, page)]
    return passed[-1] if unstored or len(page) == WAKES_A_PAGE else None


def wake_run(store: Store, run_id: str) -> None:
    """Make a run that misses a reference due. Sweep enqueues it, as Deliver must not send to its own queue."""
    _wake(store, store.runs.get(run_id))


def replay_between(store: Store, cause: Run, times: range) -> None:
    """Makes the settled runs of the same record due, if their events have these times."""
    settled = settled_between(store, cause.mapping_id, cause.key or "", times)
    correct(store, (run for run in settled if run.id != cause.id))


def replay_those_missed(store: Store, deletion: Run) -> None:
    """For one that is played again as it has not ended its row. Earlier runs may not have been stored back then."""
    earlier = settled_between(store, deletion.mapping_id, deletion.key or "", range(time_of_run(deletion)))
    correct(store, (run for run in earlier if not run.corrections))


def settled_between(store: Store, mapping_id: str, key: str, times: range) -> list[Run]:
    settled = (run for run in store.runs.of_key(mapping_id, key) if run.status in ("delivered", "stale", "filtered"))
    return [run for run in settled if time_of_run(run) in times]


def correct(store: Store, runs: Iterable[Run]) -> None:
    in_parallel(lambda run: _wake(store, run, corrects=True), runs)


def _wake(store: Store, run: Run | None, *, corrects: bool = False) -> bool:
    """False where the run or its event has left history. Unless it `corrects`, only one that awaits a record."""
    while run and run.status not in ("discarded", "replaced") and (corrects or run.awaiting_since):
        if corrects and run.is_erased:
            break
        now, is_open = store.clock.now(), run.status in ("waiting", "failed")
        is_correction = corrects and (run.is_correction or not is_open)
        woken = structs.replace(
            run, status="waiting", not_before=now, updated=now, revision=run.revision + 1, is_correction=is_correction
        )
        woken = structs.replace(woken, corrections=run.corrections + corrects)
        if (needs_pin(woken, now) or not is_open) and not store.arrivals.pin(run.arrival_id, now) and not is_open:
            return False
        if store.runs.put(structs.replace(woken, replay=run.replay or not is_open or run.action is not None)):
            if run.status == "failed":
                store.failures.request_pruning()
            return True
        run = store.runs.get(run.id)
    return run is not None
