"""A late list that has an erased person in it leaves no other row behind silently, and takes none of theirs."""

from unittest.mock import patch

import pytest

from hookmap.model import jsontext
from hookmap.model.gaps import GAP, SHORTENED
from hookmap_tools.operations.erase.erasure import Erasure
from hookmap_tools.operations.erase.values import Values
from hookmap_tools.operations.runs.pause import set_paused
from tests.operations.test_erase import JO, KIM, erase, where
from tests.support.tables import DATED, column, mapped
from tests.support.world import codes

PEOPLE = {
    "kim": {"id": "m_kim", "email": KIM, "fee": 20},
    "jo": {"id": "m_jo", "email": JO, "fee": 40},
    "al": {"id": "m_al", "email": "al@example.org", "fee": 1},
}
APP = {"connections.yaml": DATED["connections.yaml"].replace("at}", "at, eventId: ref}")}
TEAMS = mapped("teams", "connection: app, record: $.team", {"Total": "{from: 'members[*].fee', steps: [sum]}"})


def team(second, *members, key="t1"):
    listed = [PEOPLE[one] if isinstance(one, str) else one for one in members]
    time = f"2020-01-01T00:00:{second:02}Z"
    return {"ref": f"{key}-{second}", "type": "saved", "at": time, "team": {"id": key, "members": listed}}


def members(more=", onRemoved: delete"):
    return mapped("members", f"connection: app, record: '$.team.members[*]'{more}", {"Fee": "fee"})


def fees(world):
    return sorted(int(row["Fee"]) for row in world.rows("members"))


def warned(world, code):
    return [run for run in world.runs() if code in codes(run)]


def forget_history(world):
    for run in world.runs():
        world.store.table.delete((f"EVENT#{run.arrival_id}", "-"))
        world.store.table.delete((f"RUN#{run.id[:10]}", run.id[10:]))


@pytest.mark.parametrize("key", ["id", "email"])
@pytest.mark.parametrize("in_history", [True, False])
def test_another_item_that_has_left_loses_its_row(make_world, key, in_history):
    world = make_world(files=APP | members(f", key: {key}, onRemoved: delete"))
    world.deliver("app", team(1, "kim", "jo", "al"))
    if not in_history:
        forget_history(world)
    erase(world, KIM)
    world.deliver("app", team(2, "kim", "al"))
    assert fees(world) == [1, 20]
    world.replay(runs=tuple(run.id for run in world.runs()))
    assert (fees(world), warned(world, "left_its_list")) == ([1, 20], [])
    world.deliver("app", team(3, "kim"))
    assert (fees(world), where(world, f'"{KIM}')) == ([20], set())


@pytest.mark.parametrize("key", ["id", "email"])
def test_their_row_stays_though_only_the_late_list_has_the_value(make_world, key):
    world = make_world(files=APP | members(f", key: {key}, id: id, onRemoved: delete"))
    world.deliver("app", team(1, PEOPLE["kim"] | {"email": "old@example.org"}, "jo", "al"))
    erase(world, KIM)
    world.deliver("app", team(2, "kim", "al"))
    assert (fees(world), where(world, f'"{KIM}')) == ([1, 20], set())


def test_a_row_that_is_kept_warns_as_for_a_whole_list(make_world):
    world = make_world(files=APP | members(""))
    world.deliver("app", team(1, "kim", "jo", "al"))
    erase(world, KIM)
    world.deliver("app", team(2, "kim", "al"))
    assert (fees(world), [run.key for run in warned(world, "left_its_list")]) == ([1, 20, 40], ["m_jo"])


def test_an_older_list_removes_nothing(make_world):
    world = make_world(files=APP | members())
    world.deliver("app", team(2, "kim", "jo", "al"))
    erase(world, KIM)
    world.deliver("app", team(1, "kim", "al"))
    assert (fees(world), warned(world, "left_its_list")) == ([1, 20, 40], [])


@pytest.mark.parametrize(("key", "in_doubt"), [("id", {"m_jo", "m_kim"}), ("email", {JO})])
def test_a_list_that_was_stored_shortened_before_it_was_mapped_warns(make_world, key, in_doubt):
    files = members(f", key: {key}, onRemoved: delete, events: [saved]")
    world = make_world(files=APP | files)
    world.deliver("app", team(1, "kim", "jo", "al"), team(2, "kim", "al") | {"type": "changed"})
    (unmatched,) = world.runs(status="unmatched")
    arrival = world.store.arrivals.get(unmatched.arrival_id)
    gapped = jsontext.dumps(team(2, {GAP: True}, "al") | {"type": "changed"})
    world.store.arrivals.replace_body(arrival, gapped + SHORTENED)
    erase(world, KIM)
    world.edit("members", "[saved]", "[saved, changed]")
    world.replay(runs=(unmatched.id,))
    assert (fees(world), {run.key for run in warned(world, "left_its_list")}) == ([1, 20, 40], in_doubt)
    world.deliver("app", team(3, "kim", "al"))
    assert fees(world) == [1, 20]


def test_items_with_no_key_are_left_alone(make_world):
    world = make_world(files=APP | members(", onRemoved: delete, deleteOn: [gone], parent: $.team.id"))
    kim, jo = {"email": KIM, "fee": 20}, {"email": JO, "fee": 40}
    world.deliver("app", team(1, kim, jo))
    erase(world, KIM)
    world.deliver("app", team(2, kim), team(3, kim, jo))
    assert (fees(world), warned(world, "left_its_list")) == ([20, 40, 40], [])


def test_another_event_of_the_batch_has_its_list_whole(make_world):
    batches = APP["connections.yaml"].replace("ref}", "ref, each: '$[*]'}")
    world = make_world(files={"connections.yaml": batches} | members())
    world.deliver("app", [team(1, "jo", "al")])
    erase(world, KIM)
    world.deliver("app", [team(2, "al"), team(2, key="t2") | {"by": KIM}])
    assert fees(world) == [1]


@pytest.mark.parametrize("others", [{}, members()], ids=["alone", "beside its items"])
def test_a_total_that_stays_behind_is_named(make_world, others):
    world = make_world(files=APP | TEAMS | others)
    world.deliver("app", first := team(2, "kim", "jo", "al"))
    erase(world, KIM)
    world.deliver("app", first, team(1, "kim"), team(3, "kim", "al", key="t2"))
    assert warned(world, "row_outdated") == []
    world.deliver("app", team(3, "kim", "al"))
    (run,) = warned(world, "row_outdated")
    assert (run.mapping, run.record_id, run.problems[0].value) == ("teams", *world.rows_by_id("teams"), "t1")
    assert (column(world, "teams", "Total"), where(world, f'"{KIM}')) == ({"t1": "61"}, set())


@pytest.mark.parametrize("others", [{}, members()], ids=["alone", "beside its items"])
@pytest.mark.parametrize("held_up", ["paused", "failed", "queued"])
@pytest.mark.parametrize("first", [("kim", "al"), ("al",)])
def test_so_is_one_whose_event_the_erasure_discards(make_world, others, held_up, first):
    world = make_world(files=APP | TEAMS | others)
    world.deliver("app", team(1, *first))
    set_paused(world.stack, "teams", held_up == "paused")
    world.post("app", team(2, "kim", PEOPLE["jo"] | {"fee": "lots" if held_up == "failed" else 40}))
    if held_up != "queued":
        world.settle()
    for _ in range(2):
        erasure = Erasure(world.store, Values([KIM]))
        with patch.object(world.store.clock, "sleep", side_effect=lambda seconds: world.work()):
            erasure.remove(erasure.find())
    set_paused(world.stack, "teams", False)
    world.settle()
    (run,) = (run for run in warned(world, "row_outdated") if run.mapping == "teams")
    assert [run.record_id] == list(world.rows_by_id("teams"))
    assert where(world, f'"{KIM}') == set()


def test_but_not_by_a_key_that_was_erased(make_world):
    world = make_world(files=APP | TEAMS)
    world.edit("teams", "record: $.team", "record: $.team, key: 'members[0].email'")
    world.deliver("app", team(1, "kim", "jo"))
    erase(world, KIM)
    world.deliver("app", team(2, "kim"))
    assert where(world, f'"{KIM}') == set()
