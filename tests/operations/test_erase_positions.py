"""An item with no key goes by its position, which neither an erasure nor an edit may give to another."""

import random
from urllib.parse import urlencode

import pytest

from hookmap.engine.read.search import Search
from hookmap.model import jsontext
from hookmap.model.event import Dialect, Event
from hookmap.model.values import EPOCH
from hookmap.pipeline.erasure.cut import without_items
from tests.operations.test_erase import JO, KIM, erase, where
from tests.operations.test_erase_batches import PACKINGS, PADDING, feed, replayed_as_text
from tests.support.engine import plan_of
from tests.support.reading import files, iso, mapping
from tests.support.world import codes

AL = "al@example.org"
MEMBERS = [
    {"email": "guest@example.org", "note": 0, "guest": True},
    {"email": KIM, "note": 1, "fee": 5, "name": "Tanaka"},
    {"email": JO, "note": "two", "fee": 5},
    {"email": AL, "note": 3, "fee": 5},
]
PICKS = ["[?@.fee]", "[?@.fee == 5]", "[?!@.guest]", "[?@.fee == $.fee]", "[1:]", "[-3:]", "[3,1,2]", "[:0:-1]"]
RECORDS = [*(f"members{pick}" for pick in PICKS), "$..[?@.fee]"]


def club(world, members=MEMBERS, **more):
    return {"id": "e1", "at": iso(world.clock.now()), "fee": 5, "members": members} | more


@pytest.fixture
def make_club(make_world):
    def make(record, fields="{note: {from: note, type: integer}}", **others):
        notes = files(notes=mapping(f'connection: feed, record: "{record}"', fields), **others)
        return make_world(files={"connections.yaml": feed("eventTime: at, eventId: id")} | notes)

    return make


def notes_by_key(world):
    return {key: str(row["note"]) for key, row in world.rows_by_id("notes").items()}


@pytest.mark.parametrize("record", RECORDS)
def test_the_right_run_is_emptied_and_the_right_item_replayed(make_club, record):
    world = make_club(record)
    world.deliver("feed", club(world))
    before, (failed,) = notes_by_key(world), world.runs(status="failed")
    erase(world, KIM)
    assert [before[run.key] for run in world.runs() if run.is_erased] == ["1"]
    assert (where(world, "Tanaka"), world.runs(status="failed")) == (set(), [failed])
    replayed_as_text(world)
    assert notes_by_key(world) == before | {failed.key: "two"}


@pytest.mark.parametrize("record", ["members[?!@.fee]", "members[?@.fee != 5]"])
def test_a_gap_does_not_count_where_its_item_did_not(make_club, record):
    world = make_club(record)
    world.deliver("feed", club(world, [MEMBERS[1], {"note": "four"}, {"email": KIM, "note": 5}]))
    erase(world, KIM)
    replayed_as_text(world)
    assert notes_by_key(world) == {"e1:0": "four", "e1:1": "5"}


def test_a_record_that_is_a_member_of_each_item(make_club):
    world = make_club("members[*].note", fields="{note: {from: '@', type: integer}}")
    world.deliver("feed", club(world))
    erase(world, KIM)
    replayed_as_text(world)
    assert notes_by_key(world) == {"e1:0": "0", "e1:1": "1", "e1:2": "two", "e1:3": "3"}


@pytest.mark.parametrize("order", [(KIM, AL), (AL, KIM)])
def test_one_erasure_after_another(make_club, order):
    world = make_club("members[?@.fee]")
    world.deliver("feed", club(world, [*MEMBERS, {"note": "four", "fee": 1}]))
    for email in order:
        erase(world, email)
    assert sorted(run.key for run in world.runs() if run.is_erased) == ["e1:0", "e1:2"]
    replayed_as_text(world)
    assert notes_by_key(world) == {"e1:0": "1", "e1:1": "two", "e1:2": "3", "e1:3": "four"}


@pytest.mark.parametrize("way", ["late", "queued", "hidden"])
def test_an_event_that_is_cut_before_it_is_mapped(make_club, way):
    world = make_club("members[?@.fee]")
    event = jsontext.dumps(club(world, pad=PADDING * 2 if way == "hidden" else ""))
    if way != "late":
        world.post("feed", event)
    if way == "hidden":
        assert world.queues.take(world.queues.names["EventsQueue"], 1, hidden=900)
    erase(world, KIM)
    if way == "late":
        world.post("feed", event)
    world.clock.sleep(900)
    world.settle()
    replayed_as_text(world)
    assert (notes_by_key(world), where(world, "Tanaka")) == ({"e1:1": "two", "e1:2": "3"}, set())


def test_the_keys_are_those_of_the_version_that_made_the_runs(make_club):
    world = make_club("members[?@.fee]")
    world.deliver("feed", club(world))
    world.edit("notes", "[?@.fee]", "[*]")
    erase(world, KIM)
    assert [run.key for run in world.runs() if run.is_erased] == ["e1:0"]
    assert [run.key for run in world.runs(status="failed")] == ["e1:1"]


def test_a_filter_that_came_after_the_erasure_stops_the_replay_until_it_is_put_back(make_club):
    world = make_club("members[?@.fee]")
    world.deliver("feed", club(world))
    before = notes_by_key(world)
    erase(world, KIM)
    world.edit("notes", "[?@.fee]", "[?@.fee > 0]")
    world.edit("notes", "integer", "text")
    world.replay()
    assert notes_by_key(world) == before
    assert [codes(run) for run in world.runs(status="failed")] == [["records_renumbered"]]
    world.edit("notes", "[?@.fee > 0]", "[?@.fee]")
    world.replay()
    assert notes_by_key(world) == before | {"e1:1": "two"}


@pytest.mark.parametrize(("old", "new"), [("[*]", "[?@.fee]"), ("[?@.fee]", "[*]"), ("[*]", "[2:]")])
def test_a_replay_under_a_path_that_moves_the_items_fails(make_club, old, new):
    world = make_club(f"members{old}")
    world.deliver("feed", club(world))
    before, (failed,) = notes_by_key(world), world.runs(status="failed")
    world.edit("notes", old, new)
    world.edit("notes", "integer", "text")
    for _ in range(2):
        world.replay()
        assert notes_by_key(world) == before
        assert [codes(run) for run in world.runs(status="failed")] == [["records_renumbered"]]
    world.edit("notes", new, old)
    world.replay()
    assert notes_by_key(world) == before | {failed.key: "two"}


@pytest.mark.parametrize(
    ("members", "new", "notes"),
    [
        (MEMBERS, "[:3]", ["0", "1", "3", "two"]),
        ([{"note": 1, "fee": 5}, {"note": "two"}, {"note": "three", "fee": 5}], "[?@.fee]", ["1", "three"]),
        ([{"note": "one"}, {"note": "two", "fee": 5}], "[?@.fee]", ["two"]),
    ],
    ids=["no item moves", "no written item moves", "none is written"],
)
def test_a_replay_under_another_path_is_otherwise_free(make_club, members, new, notes):
    world = make_club("members[*]")
    world.deliver("feed", club(world, members))
    world.edit("notes", "[*]", new)
    assert replayed_as_text(world) == notes


def test_a_default_does_not_stand_in_for_an_erased_member(make_club):
    world = make_club(
        "$.guests.*", fields="{note: {from: note, type: integer}, fee: {from: $.guests.a.fee, default: 0}}"
    )
    world.deliver("feed", club(world, [], guests={"a": MEMBERS[1], "b": MEMBERS[2]}))
    erase(world, KIM)
    world.edit("notes", "integer", "text")
    world.replay()
    assert [codes(run) for run in world.runs(status="failed")] == [["cut_list"]]


def test_whatever_the_path_the_others_keep_their_keys():
    chance = random.Random(0)
    picks = ["[*]", "[?@.fee]", "[?!@.fee]", "[?@.fee != 1]", "[1:]", "[::-1]", "[2,0]", "[?@.fee, 0]"]

    def item(depth):
        own = {"n": f"n{chance.random()}n", "email": chance.choice([KIM, AL, "", "", "", "", "", ""])}
        own |= {"fee": chance.randrange(3)} if chance.random() < 0.6 else {}
        return own | ({"members": [item(depth - 1) for _ in range(chance.randrange(3))]} if depth else {})

    def keys(plan, body, **options):
        records = plan.map(Event("", "e1", EPOCH, body, **options))
        return {(record.key, record.fields["F"]) for record in records if record.key}

    compared = 0
    for _ in range(300):
        outer = chance.choice(["members" + chance.choice(picks) + ".", "$..", ""])
        path = outer + "members" + chance.choice(picks)
        plan = plan_of({"F": "n"}, source={"record": path}, dialect=Dialect(key_optional=True))
        body = {"members": [item(1) for _ in range(6)]}
        before = keys(plan, body)
        for email in (KIM, AL):
            body = without_items(body, lambda text, email=email: email in text, [(Search(path), plan.dialect)])
        left = {(key, number) for key, number in before if str(number) in str(body)}
        assert keys(plan, body, shortened=True) == left, path
        compared += len(left)
    assert compared > 300


@pytest.mark.parametrize(("old", "new"), [("[*]", "[?@.fee]"), ("[?@.fee]", "[*]"), ("[*]", "[::-1]"), ("[*]", "[3:]")])
def test_nor_does_a_replay_of_all_that_was_delivered_move_them(make_club, cli, old, new):
    world = make_club(f"members{old}", fields="{note: {from: note, type: text}}")
    world.deliver("feed", club(world))
    before = notes_by_key(world)
    world.edit("notes", old, new)
    assert "records_renumbered" in cli(world, "replay", "--mapping", "notes", "--status", "delivered", "--dry-run").out
    world.replay(runs=tuple(run.id for run in world.runs()))
    world.replay()
    assert (notes_by_key(world), len(world.runs(status="failed"))) == (before, len(before))
    world.edit("notes", new, old)
    world.replay()
    assert (notes_by_key(world), set(world.statuses())) == (before, {"delivered"})


def test_nor_does_a_repeat(make_club):
    world = make_club("members[?@.fee]", fields="{note: {from: note, type: text}}")
    world.deliver("feed", event := club(world))
    before = notes_by_key(world)
    world.edit("notes", "[?@.fee]", "[*]")
    world.deliver("feed", event)
    world.replay()
    assert (notes_by_key(world), [codes(run) for run in world.runs(status="failed")]) == (
        before,
        [["records_renumbered"]],
    )
    world.edit("notes", "[*]", "[?@.fee]")
    world.replay()
    assert (notes_by_key(world), set(world.statuses())) == (before, {"delivered"})


def test_a_record_whose_key_goes_and_comes_back_is_not_lost(make_club):
    world = make_club("members[*]")
    world.deliver("feed", club(world))
    world.edit("notes", "record:", "key: ref, record:")
    world.replay()
    world.edit("notes", "key: ref, record:", "record:")
    assert replayed_as_text(world) == ["0", "1", "3", "two"]


def erased_in(world, way, event):
    """Kim is erased after the event is delivered, while it is queued, or before it comes."""
    if way != "late":
        (world.deliver if way == "stored" else world.post)("feed", event)
    erase(world, KIM)
    if way == "late":
        world.post("feed", event)
    world.settle()
    assert where(world, "Tanaka") == set()
    return [note for note in replayed_as_text(world) if (note, way) != ("1", "stored")]


WAYS = ["stored", "queued", "late"]
KIM_JO_AL = MEMBERS[1:]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("record", "members", "more"),
    [
        ("members[?!@.name]", KIM_JO_AL, {}),
        ("members[1:]", KIM_JO_AL, {}),
        ("members[*]", KIM_JO_AL[1:], {"waiting": KIM_JO_AL[:1]}),
        ("teams[*].members[*]", [], {"teams": [{"id": "t1", "members": KIM_JO_AL}]}),
        ("teams[*].members[?@.fee]", [], {"teams": [{"members": KIM_JO_AL[:2]}, {"members": KIM_JO_AL[2:]}]}),
        ("teams[0].members[*]", [], {"teams": [{"members": KIM_JO_AL}]}),
        ("$..members[*]", [], {"teams": [{"members": KIM_JO_AL}]}),
        ("teams.*.members.*", [], {"teams": {"red": {"members": dict(zip("abc", KIM_JO_AL, strict=True))}}}),
        ("teams[*][*]", [], {"teams": [KIM_JO_AL]}),
        (
            "teams[*].members[*]",
            [],
            {"teams": [{"lead": "Tanaka", "members": KIM_JO_AL[:1]}, {"members": KIM_JO_AL[1:]}]},
        ),
    ],
)
def test_the_others_stay_wherever_the_person_is_listed(make_club, record, members, more, way):
    world = make_club(record)
    assert erased_in(world, way, club(world, members, **more)) == ["3", "two"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("packing", ["envelope", "lines", "form"])
@pytest.mark.parametrize("record", ["members[*]", "members[?@.fee]"])
def test_and_within_an_event_of_a_batch(make_club, record, packing, way):
    world = make_club(record)
    events = [club(world, KIM_JO_AL), club(world, [{"note": 4, "fee": 5}], id="e2")]
    packed = as_form({"events": events}) if packing == "form" else PACKINGS[packing](events)
    assert erased_in(world, way, packed) == ["3", "4", "two"]
    assert notes_by_key(world)["e1:1"] == "two"


def as_form(body):
    def pairs(name, node):
        if not isinstance(node, dict | list):
            return [(name, node)]
        members = node.items() if isinstance(node, dict) else enumerate(node)
        return [pair for part, value in members for pair in pairs(f"{name}[{part}]" if name else part, value)]

    return urlencode(pairs("", body)).encode()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("members", [KIM_JO_AL, dict(zip("abc", KIM_JO_AL, strict=True))], ids=["list", "object"])
def test_and_in_a_form(make_club, members, way):
    world = make_club("members.*")
    assert erased_in(world, way, as_form(club(world, members))) == ["3", "two"]


@pytest.mark.parametrize("way", WAYS)
def test_an_item_goes_whole_though_the_value_is_in_a_list_of_its_own(make_club, way):
    world = make_club("members[*]")
    kim = {"name": "Tanaka", "note": 1, "emails": [KIM, "other@example.org"]}
    assert erased_in(world, way, club(world, [kim, *KIM_JO_AL[1:]])) == ["3", "two"]


@pytest.mark.parametrize("way", WAYS)
def test_an_order_of_theirs_goes_whole_though_its_lines_are_records(make_club, way):
    world = make_club("members[*]")
    assert erased_in(world, way, club(world, [{"note": "two"}], name="Tanaka", contacts=[{"email": KIM}])) == []


def test_a_teams_record_that_lists_its_members_is_theirs_too(make_club):
    lists = mapping('connection: feed, record: "teams[*]"', "{names: {from: 'members[*].name', steps: [join]}}")
    counts = mapping('connection: feed, record: "teams[*]"', "{size: {from: size, type: integer}}")
    world = make_club("teams[*].members[*]", lists=lists, counts=counts)
    assert erased_in(world, "stored", club(world, [], teams=[{"size": 3, "members": KIM_JO_AL}])) == ["3", "two"]
    assert [run.is_erased for name in ("lists", "counts") for run in world.runs(mapping=name)] == [True, False]


def test_the_last_item_can_still_be_read(make_club):
    world = make_club("members[*]", fields="{note: {from: note, type: integer}, last: '$.members[-1].note'}")
    assert erased_in(world, "stored", club(world, KIM_JO_AL)) == ["3", "two"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("record", ["members[0]", "teams[0].members[0]"])
@pytest.mark.parametrize(("order", "expected"), [((1, 0), ["two"]), ((0, 1), [])], ids=["another's", "theirs"])
def test_a_record_that_is_picked_by_its_position(make_club, record, order, expected, way):
    world, members = make_club(record), [KIM_JO_AL[at] for at in order]
    event = club(world, members) if record == "members[0]" else club(world, [], teams=[{"members": members}])
    assert erased_in(world, way, event | ({} if expected else {"sender": "Tanaka"})) == expected
