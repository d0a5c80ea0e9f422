"""SweepFunction: enqueue the parked runs that are due, clean up, and report what is waiting."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, takewhile

from hookmap.pipeline.alerts.send import send_alerts
from hookmap.pipeline.deliver.references.wakes import finish_wakes
from hookmap.pipeline.deliver.units import in_parallel
from hookmap.pipeline.drift.affected_mappings import mapped_fields_gone
from hookmap.pipeline.requeue import REQUEUE_SECONDS, enqueue
from hookmap.pipeline.telemetry import emit
from hookmap.pipeline.upkeep.cleaning import clean
from hookmap.pipeline.upkeep.pins import renew_pins
from hookmap.pipeline.upkeep.rechecks import recheck_runs
from hookmap.pipeline.upkeep.rereads import ask_for_rereads
from hookmap.store.mappings.catalog import Catalog
from hookmap.store.runs import Summary
from hookmap.store.store import Store

_PAGE = 500
_MOST_COUNTED = 20_000


def sweep(store: Store, seconds_left: float) -> dict[str, float]:
    now, catalog = store.clock.now(), store.catalog()

    def within(share: float) -> bool:
        return store.clock.now() < now + seconds_left * share

    gauges = _gauges(store, now, lambda: within(0.1), lambda: within(0.2))
    emit(store.aws.env, gauges)
    finish_wakes(store, lambda: within(0.35))
    recheck_runs(store, catalog, lambda: within(0.4))
    ask_for_rereads(store, catalog, lambda: within(0.45))
    due = chain(store.runs.waiting(due_by=store.clock.now()), *_resumed(store, catalog))
    enqueued = 0
    while within(0.6) and (page := list(islice(due, _PAGE))):
        requeue(store, page)
        enqueued += len(page)
    store.failures.prune_if_due(now, lambda: within(0.7))
    renew_pins(store, catalog, lambda: within(0.75))
    # These come last, as they read mappings: whatever goes wrong there holds no record back.
    gone = {"MappedFieldsGone": mapped_fields_gone(store, catalog)}
    emit(store.aws.env, gone)
    send_alerts(store, catalog, lambda: within(0.8))
    clean(store, catalog, lambda: within(0.85))
    return {**gauges, **gone, "Enqueued": enqueued}


def requeue(store: Store, runs: list[Summary]) -> None:
    enqueue(store, runs)
    later = store.clock.now() + REQUEUE_SECONDS
    in_parallel(lambda run: store.runs.postpone(run, later), runs)


def _resumed(store: Store, catalog: Catalog) -> Iterator[Iterator[Summary]]:
    paused = {listing.id for listing in catalog.mappings.values() if listing.paused}
    running = (listing.id for listing in catalog.everything().values() if listing.id not in paused)
    return map(store.runs.held, store.runs.that_may_hold(running))


def _gauges(store: Store, now: float, counting: Callable[[], bool], looking: Callable[[], bool]) -> dict[str, float]:
    def some(runs: Iterator[Summary], in_time: Callable[[], bool]) -> Iterator[Summary]:
        return chain(islice(runs, 1), takewhile(lambda _: in_time(), islice(runs, _MOST_COUNTED - 1)))

    failures = sum(1 for _ in some(store.runs.failed(), counting))
    since = (run.waiting_since or now for run in some(store.runs.waiting(), looking))
    return {"FailuresWaiting": failures, "OldestWaitingSeconds": max(0, round(now - min(since, default=now)))}
