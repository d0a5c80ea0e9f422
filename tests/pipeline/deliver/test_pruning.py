"""The ledger drops most of what it has seen, and must still give the row that all of it would."""

from random import Random

import pytest
from msgspec.structs import replace

from hookmap.model.event import Phase
from hookmap.model.record import Rule
from hookmap.pipeline.deliver.order import pruning, reserve
from hookmap.pipeline.deliver.order.contest import copy_by, withdrawal_by
from hookmap.pipeline.deliver.order.ordering import cells_of, since_deletion, with_event
from hookmap.store.rows.ledger import Entry
from tests.support.tables import CONNECTIONS, column, mapped
from tests.support.world import codes, stripe_event


def entry(time, value, **more):
    return Entry(f"run{time}", 10**12 + time, 1, f"evt{time}", {"f": value}, **more)


def computed(random, time, kinds=("",), paths=6, sizes=(2, 3, 4, 9, 20)):
    """A template or a label, from an event that has some of the members that it reads."""
    had = tuple(path for path in range(paths) if random.random() < 0.5)
    missed = tuple(path for path in range(paths) if path not in had)
    kind = random.choice(kinds)
    told = {"had": had, "missed": {"f": missed} if missed else {}, "kind": kind, "size": random.choice(sizes)}
    if random.random() < 0.15:
        return entry(time, None, rules={"f": Rule.CLEAR_OWN}, choices={"f": withdrawal_by(kind)}, **told)
    return entry(time, f"v{time}", **told)


def from_a_file(random, time):
    one = computed(random, time, sizes=(0,))
    return entry(time, f"v{time}", had=one.had, missed=one.missed, abridged=True)


def of_an_object(random, time):
    """Most lack a key of their metadata."""
    number = random.randrange(30)
    told = {"subject": f"s{number}", "kind": random.choice("ab") if number == 0 else "ab"[number % 2]}
    if (chance := random.random()) < 0.1:
        return entry(time, f"v{time}", choices={"f": copy_by(told["kind"])} if chance < 0.02 else {}, **told)
    if chance < 0.14:
        return entry(time, None, choices={"f": withdrawal_by(told["kind"])} if chance < 0.13 else {}, **told)
    return entry(time, None, rules={"f": Rule.CLEAR_OWN}, of_one_object=("f",), **told)


def of_a_holder(random, time):
    """Most lack the member of their assignee."""
    read_for = {"f": f"id{random.choice([0] * 20 + [*range(8)])}"}
    if random.random() < 0.1:
        return entry(time, f"v{time}", read_for=read_for)
    return entry(time, None, rules={"f": Rule.CLEAR_OWN}, unread=("f",), read_for=read_for)


def of_two_kinds(random, time):
    """Each lacks what the other has, so the first holds the cell for good. Other members come and go."""
    own = random.randrange(2)
    return entry(time, f"v{time}", kind="ab"[own], had=(own, random.randint(2, 5)), missed={"f": (1 - own,)})


SORTS = {
    "small and large": computed,
    "small": lambda random, time: computed(random, time, sizes=(2,) * 30 + (20,)),
    "kinds": lambda random, time: computed(random, time, kinds="abc", paths=4, sizes=(0,)),
    "kinds of any size": lambda random, time: computed(random, time, kinds="ab", paths=4),
    "rivals": of_two_kinds,
    "files": from_a_file,
    "objects": of_an_object,
    "holders": of_a_holder,
}


def delivered(arrivals, random, doubts=None):
    """The ledger, its greatest length and the number of replays, which come in any order and among the others."""
    ledger, history, due, longest, replays = (), [], [], 0, 0
    arrivals = list(arrivals)
    while arrivals or due:
        is_replay = bool(due) and (not arrivals or random.random() < 0.8)
        new = due.pop(random.randrange(len(due))) if is_replay else arrivals.pop(0)
        living = since_deletion(with_event(ledger, new, corrects=is_replay))
        times = reserve.forgotten_among_authors(ledger, living, new, is_replay=is_replay) or ()
        due += [one for one in history if one.time in times and one is not new and one not in due]
        if doubts is not None and all(one.token != new.token for one in ledger):
            doubts += reserve.beyond_recall(ledger, new)
        history += [] if is_replay else [new]
        ledger = pruning.pruned(living)
        longest, replays = max(longest, len(ledger)), replays + is_replay
    return ledger, longest, replays


def value_of(entries):
    return (cell := cells_of(since_deletion(entries)).get("f")) and cell.value


@pytest.mark.parametrize("sort", SORTS)
def test_the_pruned_ledger_gives_the_value_that_the_whole_one_does(sort):
    for seed in range(25):
        random = Random(seed)
        story = [SORTS[sort](random, time) for time in range(random.randint(8, 45))]
        if seed % 5 == 0:
            story[5] = replace(entry(5, None), cells={}, phase=Phase.DELETED, creates=False, deletes=True)
        late = random.sample(story, len(story) if seed % 2 else 3)
        ledger, _, _ = delivered([one for one in story if one not in late] + late, random)
        assert value_of(ledger) == value_of(story), seed


def changing_hands(random, time):
    """Two kinds lack what the other has, until an event with nothing lets the next one take the cell."""
    if random.random() < 0.05:
        return entry(time, f"v{time}", kind=random.choice("ab"), missed={"f": (0, 1, 2)}, subject=f"s{time}")
    own, has_more = random.randrange(2), random.random() < 0.7
    had, missed = ((own, 2), (1 - own,)) if has_more else ((own,), (1 - own, 2))
    return entry(time, f"v{time}", kind="ab"[own], subject=f"s{time}", had=had, missed={"f": missed})


def test_so_it_does_where_the_cell_changes_hands():
    for seed in range(60):
        random = Random(seed)
        story = [changing_hands(random, time) for time in range(60)]
        assert value_of(delivered(story, random)[0]) == value_of(story), seed


def test_or_else_it_knows_that_it_cannot():
    outcomes = set()
    for seed in (*range(12), 64, 1171):
        random, doubts = Random(seed), []
        story = [changing_hands(random, time) for time in range(random.randint(20, 70))]
        late = random.sample(story, len(story) if seed % 2 else 3)
        ledger, _, _ = delivered([one for one in story if one not in late] + late, random, doubts)
        outcomes.add((value_of(ledger) == value_of(story), bool(doubts)))
    assert outcomes == {(True, False), (True, True), (False, True)}


@pytest.mark.parametrize("from_a_file", [False, True])
def test_many_objects_of_one_kind_leave_no_doubt(from_a_file):
    told = {"kind": "a", "had": (0,), "missed": {"f": (1,)}, "abridged": from_a_file}
    story, doubts = [entry(time, f"v{time}", subject=f"s{time}", **told) for time in range(40)], []
    assert (value_of(delivered(story[::-1], Random(1), doubts)[0]), doubts) == ("v39", [])


def of_a_customer(make_world, since):
    """Its charges have a note and a memo by turns. An invoice with neither comes after them, and happened first."""
    fields = {"F": "{template: '{name} {note} {memo}'}"}
    world = make_world(files=CONNECTIONS | mapped("rows", "connection: stripe, key: customer", fields))

    def event(second, kind, *members):
        record = {"id": f"{kind}_1", "customer": "cus_1", "name": "Kim", **dict.fromkeys(members, second)}
        return stripe_event(f"{kind}.updated", record, created=1_750_000_000 + second)

    world.deliver("stripe", *(event(at, "charge", ("note", "memo")[at % 2]) for at in range(1, since)))
    world.deliver("stripe", event(0, "invoice"))
    return world


def test_an_event_that_is_somewhat_late_is_put_in_its_place(make_world):
    world = of_a_customer(make_world, 6)
    assert {code for run in world.runs() for code in codes(run)} <= {"overtaken"}


def test_one_that_cannot_be_fails_until_a_person_replays_it(make_world):
    world = of_a_customer(make_world, 16)
    before, (failed,) = world.rows("rows"), world.runs(status="failed")
    assert codes(failed) == ["order_unknown"]
    world.replay(runs=[failed.id])
    assert "ordered_by_arrival" in codes(world.store.runs.get(failed.id))
    assert (world.runs(status="failed"), world.rows("rows")) == ([], before)


def test_a_deletion_is_carried_out_however_late(make_world):
    source = "connection: stripe, key: customer, deleteOn: [customer.deleted]"
    fields = {"F": "{template: '{name} {charge} {invoice}'}", "Early": "early"}
    world = make_world(files=CONNECTIONS | mapped("rows", source, fields))

    def event(second, **more):
        kind = ("invoice", "charge")[second % 2]
        record = {"id": f"{kind}_{second}", "customer": "cus_1", "name": "Kim", kind: second, **more}
        return stripe_event(f"{kind}.updated", record, created=1_750_000_000 + second)

    world.deliver("stripe", event(1, early="gone"), *map(event, range(3, 30)))
    world.deliver("stripe", stripe_event("customer.deleted", {"id": "cus_1"}, created=1_750_000_002))
    assert (world.runs(status="failed"), column(world, "rows", "Early")) == ([], {"cus_1": None})


def test_any_number_of_objects_may_share_a_row_in_one_second(make_world):
    world = make_world(files=CONNECTIONS | mapped("rows", "connection: stripe, key: customer", {"F": "id"}))
    for number in range(pruning.MOST_TIED + 3):
        world.deliver("stripe", stripe_event("invoice.paid", {"id": f"in_{number}", "customer": "c", "status": "paid"}))
    assert set(world.statuses()) == {"delivered"}


def in_one_second(make_world, steps):
    world = make_world(files=CONNECTIONS | mapped("rows", "connection: stripe", {"F": "step"}))
    for step in steps:
        world.post("stripe", stripe_event("bill.updated", {"id": "in_1", "step": step}, previous={"step": step - 1}))
        world.work()
    world.settle()
    return world


def test_any_number_of_one_second_are_written_while_each_follows_the_last(make_world):
    world = in_one_second(make_world, range(1, pruning.MOST_TIED + 5))
    assert (column(world, "rows", "F"), set(world.statuses())) == ({"in_1": str(pruning.MOST_TIED + 4)}, {"delivered"})


def test_one_that_came_before_those_that_the_ledger_has_dropped_fails(make_world):
    world = in_one_second(make_world, [*range(2, pruning.MOST_TIED + 5), 1])
    assert column(world, "rows", "F") == {"in_1": str(pruning.MOST_TIED + 4)}
    assert [codes(run) for run in world.runs(status="failed")] == [["order_unknown"]]


def test_a_replay_of_such_a_failure_warns_even_where_the_gap_has_been_filled_since(make_world):
    last = pruning.MOST_TIED + 2
    world = in_one_second(make_world, [*range(1, last - 1), last, last - 1])
    (failed,) = world.runs(status="failed")
    world.replay()
    assert column(world, "rows", "F") == {"in_1": str(last)}
    assert codes(world.store.runs.get(failed.id)) == ["ordered_by_arrival"]


@pytest.mark.parametrize("sort", SORTS)
def test_it_stays_short(sort):
    random = Random(1)
    story = [SORTS[sort](random, time) for time in range(200)]
    ledger, longest, _ = delivered(story, random)
    assert (value_of(ledger), longest <= 60) == (value_of(story), True)


@pytest.mark.parametrize("sort", ["small and large", "files", "objects", "holders"])
def test_events_that_are_a_little_late_have_none_played_again(sort):
    random = Random(1)
    story = [SORTS[sort](random, time) for time in range(100)]
    ledger, _, replays = delivered(sorted(story, key=lambda one: one.time + random.randrange(8)), random)
    assert (value_of(ledger), replays) == (value_of(story), 0)


@pytest.mark.parametrize("sorts", [1, 3])
def test_nor_has_a_very_late_one_that_changes_nothing(sorts):
    story = [entry(time, f"v{time}", had=(time % sorts,), missed={"f": (9,)}, size=9) for time in range(100)]
    ledger, _, replays = delivered([*story[:20], *story[21:], story[20]], Random(1))
    assert (value_of(ledger), replays) == ("v99", 0)


def test_it_keeps_the_event_by_which_one_kind_took_the_cell_from_another():
    def of_kind(own, time):
        return entry(time, f"v{time}", kind="ab"[own], had=(own, 2 + time % 2), missed={"f": (1 - own,)})

    story = [*(of_kind(0, time) for time in range(20)), entry(20, "lacks all", kind="a", missed={"f": (9,)})]
    story += [of_kind(1, time) for time in range(21, 60)]
    ledger, _, replays = delivered([*story, of_kind(0, 60)], Random(1))
    assert (value_of(ledger), replays) == ("v59", 0)


@pytest.mark.parametrize("others", [8, 20])
def test_a_late_value_stays_withdrawn_however_many_objects_have_come_since(make_world, others):
    world = make_world(
        files=CONNECTIONS | mapped("rows", "connection: stripe, key: customer", {"F": "metadata.tier", "T": "id"})
    )

    def charge(second, number, **metadata):
        record = {"id": f"ch_{number}", "customer": "cus_1", "metadata": metadata}
        return stripe_event("charge.updated", record, created=1_750_000_000 + second)

    for second in range(2, 5 + others):
        world.deliver("stripe", charge(second, second))
    world.deliver("stripe", charge(1, 4, tier="gold"))
    world.sweep()
    world.settle()
    assert column(world, "rows", "F") == {"cus_1": None}
