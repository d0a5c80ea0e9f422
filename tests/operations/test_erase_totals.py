"""A list that an erasure has shortened gives no total."""

import pytest

from tests.operations.test_erase import JO, KIM, erase, where
from tests.operations.test_erase_batches import feed
from tests.support.reading import files, mapping
from tests.support.world import codes

TOTAL = "total: {from: '$.members[*].fee', type: number, steps: [sum]}"
PLAN = "plan: {from: $.plan, type: integer}"
FIELDS = {"members": PLAN, "shares": f"{TOTAL}, {PLAN}"}


def team(plan):
    members = [{"id": "m_kim", "email": KIM, "fee": 20}, {"id": "m_jo", "email": JO, "fee": 40}]
    return {"id": "e1", "type": "team", "plan": plan, "members": members}


def members(fields):
    return mapping("connection: shop, record: 'members[*]'", f"{{fee: fee, {fields}}}")


@pytest.mark.parametrize("plan", [1, "gold"])
def test_a_replay_writes_no_total_of_what_is_left(make_world, cli, plan):
    world = make_world(files=files(teams=mapping("connection: shop", f"{{{TOTAL}, {PLAN}}}"), members=members(PLAN)))
    world.deliver("shop", team(plan))
    erase(world, KIM)
    world.edit("teams", "integer", "text")
    (run,) = world.runs(mapping="teams")
    assert cli(world, "replay", run.id, "--dry-run", "--json").lines == []
    world.replay(runs=(run.id,))
    assert [row["total"] for row in world.rows("teams")] == ([60] if plan == 1 else [])
    assert (world.runs(mapping="teams"), codes(run)) == ([run], ["erased"] if plan == 1 else ["row_outdated", "erased"])


@pytest.mark.parametrize("path", ["$..fee", "$.*[*].fee"])
def test_nor_by_a_path_that_does_not_name_the_list(make_world, path):
    total = TOTAL.replace("$.members[*].fee", path)
    world = make_world(files=files(teams=mapping("connection: shop", f"{{{total}}}"), members=members(PLAN)))
    world.deliver("shop", team(1))
    erase(world, KIM)
    world.replay(runs=(world.runs(mapping="teams")[0].id,))
    assert world.rows("teams") == [{"total": 60}]


def test_a_record_that_does_not_read_the_list_can_be_replayed(make_world):
    world = make_world(files=files(teams=mapping("connection: shop", f"{{{PLAN}}}"), members=members(PLAN)))
    world.deliver("shop", team("gold"))
    erase(world, KIM)
    world.edit("teams", "integer", "text")
    world.replay(mapping="teams")
    assert world.rows("teams") == [{"plan": "gold"}]


def test_nor_is_a_total_written_that_the_mapping_has_gained_since(make_world):
    world = make_world(files=files(teams=mapping("connection: shop", f"{{{PLAN}}}"), members=members(PLAN)))
    world.deliver("shop", team("gold"))
    erase(world, KIM)
    world.edit("teams", "integer}", f"text}}, {TOTAL}")
    world.replay(mapping="teams")
    assert (world.rows("teams"), [codes(run) for run in world.runs(mapping="teams")]) == ([], [["erased"]])


@pytest.mark.parametrize(("place", "expected"), [(0, []), (1, [{"fee": 40, "other": 40, "plan": 1}])])
def test_a_default_does_not_stand_in_for_an_erased_item(make_world, place, expected):
    world = make_world(files=files(members=members(f"other: {{from: '$.members[{place}].fee', default: 0}}, {PLAN}")))
    world.post("shop", team(1))
    erase(world, KIM)
    world.settle()
    assert world.rows("members") == expected
    assert [codes(run) for run in world.runs(status="failed")] == ([] if expected else [["cut_list"]])


@pytest.mark.parametrize("way", ["stored", "queued"])
@pytest.mark.parametrize(
    ("record", "name"), [("members.*", "id"), ("members.*", "email"), ("members[*]", "id"), ("members[?@.fee]", None)]
)
def test_others_records_stay_however_the_path_picks_them(make_world, way, record, name):
    made = {name: members(fields).replace("members[*]", record) for name, fields in FIELDS.items()}
    world, event = make_world(files=files(**made)), team("gold")
    event["members"][0]["name"] = "Tanaka"
    event |= {"members": {one[name]: one for one in event["members"]}} if name else {}
    (world.deliver if way == "stored" else world.post)("shop", event)
    erase(world, KIM)
    world.settle()
    for mapping_name in FIELDS:
        world.edit(mapping_name, "integer", "text")
    world.replay()
    assert (world.rows("members"), where(world, "Tanaka")) == ([{"fee": 40, "plan": "gold"}], set())
    assert [(run.mapping, codes(run)) for run in world.runs(status="failed")] == [("shares", ["cut_list"])]


@pytest.mark.parametrize("late", [False, True])
def test_anothers_item_that_needs_the_total_fails_and_one_that_does_not_lands(make_world, late):
    world = make_world(files=files(shares=members(f"{TOTAL}, {PLAN}"), members=members(PLAN)))
    world.post("shop", team("gold"))
    if not late:
        world.settle()
    erase(world, KIM)
    for name in ("shares", "members"):
        world.edit(name, "integer", "text")
    world.replay()
    assert (world.rows("shares"), world.rows("members")) == ([], [{"fee": 40, "plan": "gold"}])
    assert [(run.mapping, run.key, codes(run)) for run in world.runs(status="failed")] == [
        ("shares", "m_jo", ["cut_list"])
    ]
    assert where(world, f'"{KIM}') == set()


def test_a_late_list_keeps_the_others_beside_a_mapping_that_takes_it_whole(make_world):
    world = make_world(files=files(teams=mapping("connection: shop", f"{{{TOTAL}}}"), members=members(PLAN)))
    world.post("shop", team(1))
    erase(world, KIM)
    world.settle()
    assert (world.rows("teams"), world.rows("members")) == ([], [{"fee": 40, "plan": 1}])
    assert where(world, f'"{KIM}') == set()


def test_a_late_event_of_theirs_goes_whole_though_the_value_is_in_a_list(make_world):
    world = make_world(files=files(members=members("buyer: $.name")))
    world.post("shop", team(1) | {"name": "Tanaka", "emails": [KIM], "members": [{"id": "m1", "fee": 1}]})
    erase(world, KIM)
    world.settle()
    assert (world.rows("members"), where(world, "Tanaka")) == ([], set())


def test_a_run_that_an_erasure_discarded_is_not_restored(make_world):
    world = make_world(files=files(members=members(PLAN)))
    world.deliver("shop", team("gold"))
    erase(world, KIM)
    (run,) = world.runs(status="discarded")
    world.replay(runs=(run.id,), action="restore")
    assert world.runs(status="discarded") == [run]


AROUND = "_parent.members"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (f"{{from: '{AROUND}[*].fee', steps: [sum]}}", None),
        (f"{{from: {AROUND}, steps: [count]}}", None),
        (f"{{from: '{AROUND}[?@.fee > 1].fee', steps: [sum]}}", None),
        (f"{{from: '{AROUND}[?@.team == $.team].fee', steps: [sum]}}", None),
        ("{from: _parent, steps: [{jsonPath: {path: '$.members[*].fee', multiple: array}}, sum]}", None),
        (f"{{from: plan, steps: [count, {{divide: {{from: '$.{AROUND}[*].fee', steps: [sum]}}}}]}}", None),
        (f"'{AROUND}[0]'", None),
        (f"'{AROUND}[1].fee'", 40),
        (f"{{from: '{AROUND}[?@.id == $.member].fee', type: number}}", 40),
        (f"{{from: member, steps: [{{lookup: {{in: $.{AROUND}, by: id, take: fee}}}}]}}", 40),
    ],
)
def test_an_event_of_a_batch_reads_only_single_items_of_the_list_around_it(make_world, spec, expected):
    notes = files(notes=mapping("connection: feed", f"{{value: {spec}}}"))
    world = make_world(files=notes | {"connections.yaml": feed("eventId: ref")})
    members = [one | {"team": "t1"} for one in team(1)["members"]]
    events = [{"ref": "e1", "member": "m_jo", "team": "t1", "plan": "a"}, {"ref": "e2", "email": KIM}]
    world.post("feed", {"members": members, "events": events})
    erase(world, KIM)
    world.settle()
    assert world.rows("notes") == ([{"value": expected}] if expected else [])
    assert [codes(run) for run in world.runs(status="failed")] == ([] if expected else [["cut_list"]])


@pytest.mark.parametrize(("fee", "failed"), [(40, []), (20, [["cut_list"]])])
def test_a_filter_that_the_erased_item_might_have_met_fails(make_world, fee, failed):
    filters = f"\nfilters: [{{field: '$.members[*].fee', op: equals, value: {fee}}}]"
    world = make_world(files=files(members=members(PLAN) + filters))
    world.deliver("shop", team("gold"))
    erase(world, KIM)
    world.edit("members", "integer", "text")
    world.replay()
    assert [codes(run) for run in world.runs(status="failed")] == failed
    assert len(world.rows("members")) == (0 if failed else 1)
