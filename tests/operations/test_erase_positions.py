"""An item with no key goes by its position, which neither an erasure nor an edit may give to another."""

import random

import pytest

from hookmap.engine.read.search import Search
from hookmap.model import jsontext
from hookmap.model.event import Dialect, Event
from hookmap.model.values import EPOCH
from hookmap.pipeline.erasure.cut import without_items
from tests.operations.test_erase import JO, KIM, erase, where
from tests.operations.test_erase_batches import PADDING, feed, replayed_as_text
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
    def make(record, fields="{note: {from: note, type: integer}}"):
        notes = files(notes=mapping(f'connection: feed, record: "{record}"', fields))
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


def test_a_filter_that_came_after_the_erasure_gives_no_key(make_club):
    world = make_club("members[?@.fee]")
    world.deliver("feed", club(world))
    before = notes_by_key(world)
    erase(world, KIM)
    world.edit("notes", "[?@.fee]", "[?@.fee > 0]")
    world.edit("notes", "integer", "text")
    world.replay()
    assert notes_by_key(world) == before
    assert {code for run in world.runs(status="failed") for code in codes(run)} == {"missing_key"}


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
        ([{"note": "one"}, {"note": "two", "fee": 5}], "[?@.fee]", ["two"]),
    ],
    ids=["no item moves", "none is written"],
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
