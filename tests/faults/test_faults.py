"""The fault test at a size for CI, and proof that it can fail. `make soak` runs it at length."""

import threading

import pytest

from hookmap.engine.field import cases
from hookmap.pipeline.deliver import map_records
from hookmap.pipeline.deliver.changed_keys import ChangedKeys
from hookmap.pipeline.deliver.child_lists.child_rows import ChildRows
from hookmap.pipeline.deliver.order import ordering, pruning, shared_rows
from hookmap.pipeline.deliver.references import copy_keeper
from hookmap.sources.stripe import source
from hookmap.store.rows.ledger import Ledger
from tests.faults import model, scheduler
from tests.faults.mappings import MAPPINGS, files
from tests.faults.simulation import simulation
from tests.faults.trial import clean_run, faulty_run, story_of
from tests.support.world import stripe_event

pytestmark = pytest.mark.xdist_group("faults")
SEED = 1


@pytest.fixture(scope="module")
def story():
    return story_of(SEED, 200)


def complains(kind, of):
    """Under one of a few seeds: a race needs luck, and any change to the code shifts the dice."""
    runs = (faulty_run(story_of(seed, 30, (kind,)), seed) for seed in range(SEED, SEED + 5))
    return any(complaint.startswith(of) for verdict in runs for complaint in verdict.complaints)


def test_a_clean_run_leaves_what_an_independent_model_says(story):
    assert clean_run(story) == []
    wanted = model.expected(story)
    assert {table for (table, _), one in wanted.items() if all(one.choices)} == set(MAPPINGS) - {"task-scores"}
    assert any(one.tie_decides for one in wanted.values())


def test_every_fault_fires_and_the_end_is_what_the_model_says(story):
    verdict = faulty_run(story, SEED)
    assert verdict.complaints == []
    codes = {run.problems[0].code for run in verdict.failures}
    assert codes >= {"no_such_option", "destination_refused", "worker_crashed", "unreadable_mapping"}


def test_workers_whose_clocks_are_seconds_apart_leave_the_right_rows():
    verdict = faulty_run(story_of(SEED, 60), SEED, deliver_skew=2)
    assert [one for one in verdict.complaints if "with 429" not in one and "never fired" not in one] == []


def test_it_fails_without_the_lease(monkeypatch):
    claim = Ledger.claim
    monkeypatch.setattr(Ledger, "claim", lambda ledger, row, write, now, until: claim(ledger, row, write, now, now - 1))
    assert complains("page", of="wrong row")


def test_it_fails_without_the_order_check(monkeypatch):
    monkeypatch.setattr(ordering, "in_order", list)
    assert complains("gadget", of="wrong row")


def test_it_fails_with_lifecycles_ignored(monkeypatch):
    monkeypatch.setattr(source, "stage_of", lambda record, event_type: None)
    assert complains("invoice", of="wrong row in invoices")


def test_it_fails_where_a_filters_deletion_forgets_its_tie(monkeypatch):
    monkeypatch.setattr(pruning, "_set_aside", lambda ordered: ())
    assert complains("seat", of="wrong row in seats")


def test_it_fails_with_child_removal_off(monkeypatch):
    departures = ChildRows.departures

    def only_of_deleted_parents(rows, routed, parent, records, **more):
        found = departures(rows, routed, parent, records, **more)
        return found if any(record.deleted for record in records) else None

    monkeypatch.setattr(ChildRows, "departures", only_of_deleted_parents)
    assert complains("product", of="wrong row in variants")


@pytest.mark.parametrize(
    ("name", "broken", "complaint"),
    [("rivals", lambda *_: [], "no warning"), ("_precedes", lambda *_: False, "needless warning")],
)
def test_it_fails_where_ties_are_misreported(monkeypatch, name, broken, complaint):
    monkeypatch.setattr(ordering, name, broken)
    assert any(complaint in one for one in clean_run(story_of(SEED, 60, ("invoice",))))


@pytest.mark.parametrize(
    ("module", "name", "broken", "kind", "table"),
    [
        (shared_rows, "MOST_OBJECTS", 0, "subscriber", "subscribers"),
        (cases, "unmatched_label", lambda *_: None, "line", "lines"),
        (copy_keeper, "wake_readers", lambda *_: None, "ticket", "tickets"),
        (map_records, "carried_by", lambda *_: None, "member", "members"),
        (ChangedKeys, "of_object", lambda _, pending: [pending], "payer", "payers"),
    ],
    ids=["shared rows", "labels", "late changes", "carrying over", "changed keys"],
)
def test_it_fails_without(monkeypatch, module, name, broken, kind, table):
    monkeypatch.setattr(module, name, broken)
    assert any(f"wrong row in {table}" in one for one in clean_run(story_of(SEED, 40, (kind,))))


@pytest.mark.parametrize(("kind", "app"), [("order", "http"), ("line", "sheets")])  # Sheets' tokens are cached.
def test_a_seed_gives_the_same_run_again(tmp_path, kind, app):
    def calls():
        with simulation(tmp_path, files(f"{kind}s"), SEED) as world:
            world.chaos.active = True
            for number in range(12):
                world.post("stripe", stripe_event(f"{kind}.updated", {"id": f"k{number % 3}", "title": "t"}))
            world.settle()
            return list(world.apps[app].calls)

    assert calls() == calls() != []


def test_a_simulation_that_ends_in_the_middle_of_a_write_leaves_nothing_running(tmp_path):
    ended = []

    def never_answer(app, request):
        try:
            world.clock.doze()
        finally:
            ended.append(app)

    with simulation(tmp_path, files("orders"), SEED) as world:
        world.meddle = never_answer
        world.post("stripe", stripe_event("order.updated", {"id": "k1"}))
        world.clock.sleep(10)
        assert (world.busy["EventsQueue"], ended) == (1, [])
    assert ended == ["http"]


def test_a_real_lock_that_is_held_across_a_sleep_fails_the_test_and_does_not_hang_it(monkeypatch):
    monkeypatch.setattr(scheduler, "STUCK_SECONDS", 0.05)
    clock, lock = scheduler.Scheduler(), threading.Lock()

    def hold():
        with lock:
            clock.sleep(1)

    clock.spawn(hold)
    clock.spawn(hold)
    with pytest.raises(scheduler.Stuck):
        clock.sleep(2)
