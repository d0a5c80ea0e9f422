"""A row stays while its list has its key, or holds its item back, whatever the order of arrival."""

from itertools import permutations

import pytest

from tests.pipeline.deliver.test_updates_in_doubt import PAYING, happened, with_firms
from tests.support.tables import DATED, column, dated, mapped
from tests.support.world import codes

ITEMS = "connection: app, record: '$.items[*]', parent: $.id, onRemoved: delete"
PASSING = "filters: [{field: passes, op: equals, value: true}]"


def outcomes(make_world, source, story):
    """A list is written as `xa yb!`: the item x has the key a, and y, which is held back, has b."""
    world = make_world(files=DATED | mapped("items", f"{ITEMS}, {source}", {"Name": "name"}, PASSING))
    orders = list(permutations(range(len(story))))

    def listing(second, n):
        items = [
            {"id": f"{one[0]}{n}", "code": f"{one[1]}{n}", "name": f"{one[0]}{second}", "passes": "!" not in one}
            for one in story[second].split()
        ]
        return dated(second, id=n, items=items)

    for step in range(len(story)):
        for n, order in enumerate(orders):
            world.post("app", listing(order[step], n))
        world.settle()
    rows = world.rows("items")
    own = (
        sorted(f"{row['Id'][0]}={row['Name']}" for row in rows if row["Id"][1:] == str(n)) for n in range(len(orders))
    )
    return set(map(" ".join, own))


@pytest.mark.parametrize("source", ["key: code", "key: code, id: id"])
@pytest.mark.parametrize(
    ("story", "rows"),
    [
        (["xa", "", "xa!"], ""),
        (["xa yb", "yb", "xa! yb!", "xa!"], ""),
        (["xa", "", "xa", "xa!"], "a=x2"),
        (["", "xa", "xa!"], "a=x1"),
        (["xa", "", "ya!"], ""),
    ],
)
def test_one_that_left_and_came_back_held_back_has_none(make_world, source, story, rows):
    assert outcomes(make_world, source, story) == {rows}


@pytest.mark.parametrize(
    ("story", "rows"),
    [
        (["xa!", "xa", "xb!"], "a=x1"),
        (["xa", "xa!", "xb!"], "a=x0"),
        (["xa", "xb!", "xa!"], "a=x0"),
        (["xa", "xb", "xa!"], "b=x1"),
        (["xa", "xb", "ya!"], ""),
        (["xa", "xb! ya!", "xb!"], "a=x0"),
        (["xa yb", "xb! ya!", "xb!"], "a=x0 b=y0"),
        (["xa yb", "xb! ya!", "xb!", "xc!"], "a=x0"),
        (["xa yb", "xb! ya!", "xb"], "b=x2"),
        (["xb! yc!", "ya xc", "xa!"], "a=y1 c=x1"),
        (["ya", "xb", "yc xa", "xa!"], "a=x2"),
    ],
)
def test_keys_that_are_held_back_take_no_row_along(make_world, story, rows):
    assert outcomes(make_world, "key: code, id: id", story) == {rows}


def renamed_on_a_lookup(make_world):
    """With x's list under the key a, a late change that holds back the next, and that list, in which x has b."""
    world = with_firms(
        make_world, mapped("items", f"{ITEMS}, key: code, id: id, events: [list]", {"Name": "name"}, PAYING)
    )

    def story(n):
        def listing(second, key, firm):
            items = [{"id": f"x{n}", "code": f"{key}{n}", "name": str(second), "firm": firm}]
            return dated(second, type="list", id=n, items=items)

        plans = (happened(second, "firm.updated", id=f"f{n}", plan=plan) for second, plan in ((3, "paid"), (5, "free")))
        return [listing(4, "a", "good"), *plans, listing(6, "b", f"f{n}"), listing(7, "c", "good")]

    return world, story


def test_a_change_of_key_that_is_taken_back_is_undone_in_any_order(make_world):
    (world, story), orders = renamed_on_a_lookup(make_world), list(permutations(range(4)))
    for step in range(4):
        world.deliver("app", *(story(n)[order[step]] for n, order in enumerate(orders)))
    assert column(world, "items", "Name") == {f"a{n}": "4" for n in range(len(orders))}
    assert "not_taken_back" not in [code for run in world.runs() for code in codes(run)]


def test_and_it_is_the_same_row_which_goes_on_to_its_next_key(make_world):
    world, story = renamed_on_a_lookup(make_world)
    first, paid, free, renamed, last = story(1)
    world.deliver("app", first, paid, renamed)
    (row,) = world.rows_by_id("items")
    world.deliver("app", free)
    assert world.rows_by_id("items") == {row: {"Id": "a1", "Name": "4"}}
    world.deliver("app", last)
    assert world.rows_by_id("items") == {row: {"Id": "c1", "Name": "7"}}


@pytest.mark.parametrize("how", ["late", "repeated", "replayed"])
def test_an_old_list_deletes_no_row_that_was_made_by_hand(make_world, how):
    world = make_world(files=DATED | mapped("items", f"{ITEMS}, key: code", {"Name": "name"}, PASSING))
    world.by_hand("items", None, {"Id": "a", "Name": "typed"})
    a, b = {"code": "a", "name": "held", "passes": False}, {"code": "b", "name": "sent", "passes": True}
    old, new = dated(1, items=[b]), dated(2, items=[a, b])
    world.deliver("app", *{"late": [new, old], "repeated": [old, new, old], "replayed": [old, new]}[how])
    if how == "replayed":
        world.replay(runs=[run.id for run in world.runs()])
    assert (column(world, "items", "Name"), world.statuses(key="a")) == ({"a": "typed", "b": "sent"}, ["filtered"])


def lists(make_world, *story):
    """`xa yb!`: x has the key a, and y has b. `LATE` shows that those with `!` should have been held back."""
    files = mapped("items", f"{ITEMS}, key: code, id: id, events: [list]", {"Name": "name"}, PAYING)
    files["schemas/items.json"]["fields"].append({"id": "fldNote0000000000", "name": "Note", "type": "text"})
    world = with_firms(make_world, files)
    world.deliver("app", happened(3, "firm.updated", id="f", plan="paid"))
    for n, text in enumerate(story):
        if text == "LATE":
            world.deliver("app", happened(4, "firm.updated", id="f", plan="free"))
            continue
        items = [
            {"id": w[0], "code": w[1], "name": f"{w[0]}{n}", "firm": "f" if "!" in w else "good"} for w in text.split()
        ]
        world.deliver("app", dated(10 + n, type="list", items=items))
        for row_id, row in world.rows_by_id("items").items() if n == 0 else ():
            world.by_hand("items", row_id, {"Note": f"about {row['Name'][0]}"})
    return world


@pytest.mark.parametrize(
    "story",
    [
        "xa yb | xd yb! | xd! ya! | LATE | ya",
        "xa yb | xa yc! | xd yc | xd! ya! | LATE",
        "xa yb | xd yb | xd! ya! | LATE",
    ],
)
def test_a_taken_back_key_loses_no_typed_cell(make_world, story):
    world = lists(make_world, *story.split(" | "))
    assert "about y" in column(world, "items", "Note").values()


@pytest.mark.parametrize("story", ["xa yb | xc! yb | xc ya! | LATE", "xa yb | xa yc! | xb! yc | LATE"])
def test_a_taken_back_key_leaves_no_blank_row(make_world, story):
    assert None not in column(lists(make_world, *story.split(" | ")), "items", "Name").values()


def rows_and_warnings(world):
    rows = sorted(f"{row['Id']}={row.get('Name')}/{row.get('Note', '-')[-1]}" for row in world.rows("items"))
    return " ".join(rows), "not_taken_back" in [code for run in world.runs() for code in codes(run)]


@pytest.mark.parametrize(
    ("story", "rows"),
    [
        ("xa yb | xc yb | xc ya! | LATE", "b=y1/y c=x2/x"),
        ("xa yb | xa yd | xb! yd! | LATE", "a=x1/x d=y1/y"),
        ("xa yb | xa yc! | xd yc | xd! ya! | LATE", "c=y2/y d=x2/x"),
        ("xa | xb | xb! ya! | LATE", "b=x1/x"),
    ],
)
def test_a_key_that_another_item_had_earlier_is_taken_back_too(make_world, story, rows):
    assert rows_and_warnings(lists(make_world, *story.split(" | "))) == (rows, False)


def test_a_row_that_cannot_go_back_to_its_key_warns(make_world):
    assert rows_and_warnings(lists(make_world, "xa", "xb!", "xb! ya", "LATE")) == ("a=y2/- b=x0/x", True)


def test_an_old_list_makes_no_row_under_a_key_that_was_taken_back(make_world):
    world = lists(make_world, "xa", "", "xb!", "LATE")
    world.replay(runs=[run.id for run in world.runs(mapping="items", key="a")])
    assert world.rows("items") == []
