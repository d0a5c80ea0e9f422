"""Replays the runs that wrote to a field while its unit may already have changed.

Each then holds the value that the field's new unit asks for, or fails by name.
"""

from collections.abc import Callable
from functools import partial
from itertools import islice

from msgspec import structs

from hookmap.model.wording import first_few
from hookmap.pipeline.deliver.outcome.record_run import with_attempt
from hookmap.pipeline.deliver.outcome.retry_policy import due_for_replay
from hookmap.pipeline.deliver.units import in_parallel
from hookmap.store.mappings.catalog import Catalog
from hookmap.store.runs import Run
from hookmap.store.store import Store
from hookmap.store.timers import Recheck

_PAGE = 100
_WHY = "checked again, as the destination has changed "


def recheck_runs(store: Store, catalog: Catalog, in_time: Callable[[], bool]) -> None:
    live = {listing.id for listing in catalog.mappings.values()}
    for recheck in store.rechecks.due(store.clock.now()):
        listed = store.runs.newest_first({recheck.mapping_id} & live, recheck.since, recheck.until)
        while page := list(islice(listed, _PAGE)):
            runs = store.runs.get_many(run.id for run in page).values()
            in_parallel(partial(_replay, store, recheck), [run for run in runs if _is_in_doubt(run, recheck)])
            if not in_time():
                store.rechecks.put(structs.replace(recheck, until=page[-1].updated), store.clock.now())
                return
        store.rechecks.delete(recheck)


def _is_in_doubt(run: Run, recheck: Recheck) -> bool:
    wrote = any(field.state == "written" and field.name in recheck.fields for field in run.fields)
    # Once only, or a sheet whose format reads one way and then another would keep its runs going for ever.
    was_checked = any(attempt.outcome.startswith(_WHY) for attempt in run.attempts)
    return wrote and not was_checked and run.version == recheck.version and run.status not in ("waiting", "failed")


def _replay(store: Store, recheck: Recheck, run: Run) -> None:
    """Under its own version: nobody has asked for a newer one to be applied to it."""
    now = store.clock.now()
    if store.arrivals.pin(run.arrival_id, now):
        due = due_for_replay(with_attempt(run, _WHY + first_few(recheck.fields, 3), now), now)
        store.runs.put(
            structs.replace(due, replay_version=run.version, updated=round(now, 3), revision=run.revision + 1)
        )
