"""Under `keep`, a record whose filter looks up a deleted one with no history updates its own row, and no other."""

from itertools import permutations

import pytest

from tests.pipeline.deliver.test_late_sending import sending
from tests.pipeline.deliver.test_references import customer
from tests.pipeline.deliver.test_taking_back import BILLS, CUSTOMERS, GERMAN, bill, bills, with_an_old_customer
from tests.support.tables import DATED, column, dated, mapped
from tests.support.world import codes

USERS = "connection: app, events: [user.*], record: $.data, deleteOn: [user.deleted]"
VARIANTS = "connection: app, events: [product.*], record: '$.data.variants[*]', parent: $.data.id, key: sku, id: id"
FIRMS = mapped("firms", "connection: app, events: [firm.*], record: $.data, deleteOn: [firm.deleted]", {"Plan": "plan"})
PAYING = "filters: [{field: firm, steps: [{lookupField: {mapping: firms, path: plan}}], op: equals, value: paid}]"


def happened(second, kind, **data):
    return dated(second, type=kind, data=data)


def user(second, who, firm, email="a"):
    return happened(second, "user.updated", id=who, email=email, name=who, firm=firm)


def product(second, which, **firms):
    variants = [{"id": one, "sku": "a", "name": one, "firm": firm} for one, firm in firms.items()]
    return happened(second, "product.updated", id=which, variants=variants)


def with_firms(make_world, files):
    """One that pays, and one that is deleted."""
    world = make_world(files=DATED | FIRMS | files)
    world.deliver("app", happened(1, "firm.updated", id="good", plan="paid"), happened(2, "firm.deleted", id="gone"))
    return world


@pytest.mark.parametrize("more", ["key: id", "deleteOn: [bill.deleted]", "key: id, deleteOn: [bill.deleted]"])
def test_a_refund_lands_where_the_mapping_names_the_id_or_deletes(make_world, more):
    world = make_world(files=CUSTOMERS | mapped("bills", f"{BILLS}, {more}", {"Status": "status"}, GERMAN))
    with_an_old_customer(world).deliver("stripe", bill(2), customer(3, "DE", verb="deleted"), bill(4, "refunded"))
    assert column(world, "bills", "Status") == {"in_1": "refunded"}
    world.deliver("stripe", bill(3, verb="bill.deleted"))
    assert (world.rows("bills") == []) == ("deleteOn" in more)


def test_it_is_taken_back_if_the_customer_had_been_restored(make_world):
    world = bills(make_world, GERMAN)
    with_an_old_customer(world).deliver("stripe", bill(2), customer(3, "DE", verb="deleted"), bill(5, "refunded"))
    world.deliver("stripe", customer(4, "US"))
    assert column(world, "bills", "Status") == {"in_1": "open"}


def test_a_bad_value_fails_it_only_where_there_is_a_row(make_world):
    world = bills(make_world, GERMAN, {"Status": "{from: status, steps: [toNumber]}"})
    with_an_old_customer(world).deliver("stripe", bill(2, "1"), customer(3, "DE", verb="deleted"))
    world.deliver("stripe", bill(4, "x"), bill(4, "x", "in_2"))
    assert [run.key for run in world.runs(status="failed")] == ["in_1"]


def test_it_makes_no_row_again_that_was_deleted_by_hand(make_world):
    world = bills(make_world, GERMAN)
    with_an_old_customer(world).deliver("stripe", bill(2), customer(3, "DE", verb="deleted"))
    (row,) = world.rows_by_id("bills")
    world.by_hand("bills", row, None)
    world.deliver("stripe", bill(4, "refunded"))
    assert world.rows("bills") == []


def test_nor_a_slack_message(make_world):
    world = sending(make_world, "edit")
    with_an_old_customer(world).deliver("stripe", bill(2), customer(3, "DE", verb="deleted"))
    (row,) = world.rows_by_id("bills")
    world.by_hand("bills", row, None)
    world.deliver("stripe", bill(4, "refunded"))
    assert world.rows("bills") == []


@pytest.mark.parametrize("then", [user(5, "lee", "gone", "b"), happened(5, "user.deleted", id="lee")])
def test_a_row_that_was_made_by_hand_is_left_alone(make_world, then):
    world = with_firms(make_world, mapped("m", f"{USERS}, key: email", {"Name": "name"}, PAYING))
    world.by_hand("m", None, {"Id": "a", "Name": "typed"})
    world.deliver("app", user(4, "lee", "gone"), then)
    assert column(world, "m", "Name") == {"a": "typed"}


@pytest.mark.parametrize(
    ("source", "story"),
    [
        (f"{USERS}, key: email", [user(3, "kim", "good"), user(4, "lee", "gone")]),
        (VARIANTS, [product(3, "p", kim="good"), product(4, "q", lee="gone")]),
        (VARIANTS, [product(3, "p", kim="good"), product(4, "p", lee="gone")]),
        (VARIANTS, [product(3, "p", kim="good", lee="gone")]),
    ],
    ids=["a shared address", "a shared SKU", "a SKU that passes on", "one SKU twice in a list"],
)
def test_so_is_another_records(make_world, source, story):
    world = with_firms(make_world, mapped("m", source, {"Name": "name"}, PAYING))
    world.deliver("app", *story)
    assert (column(world, "m", "Name"), world.statuses(status="failed")) == ({"a": "kim"}, [])


def test_and_one_that_it_shares_by_match(make_world):
    files = mapped("m", USERS, {"Name": "name", "Email": "email"}, PAYING)
    world = with_firms(make_world, files | {"m.yaml": files["m.yaml"].replace("key: Id", "matchOn: Email")})
    world.deliver("app", user(3, "lee", "good"), user(4, "kim", "good"), user(5, "kim", "gone", "b"))
    assert world.rows("m") == [{"Name": "kim", "Email": "a"}]


def test_and_another_mappings(make_world):
    both = {"Name": "name", "Firm": "firm"}
    files = mapped("every", USERS, both, table="t") | mapped("m", USERS, both, PAYING, table="t")
    files["every.yaml"] = files["every.yaml"].replace(", Firm: firm", "")
    files["m.yaml"] = files["m.yaml"].replace("Name: name, ", "")
    world = with_firms(make_world, files)
    world.deliver("app", user(3, "lee", "gone"), user(4, "lee", "gone"))
    assert world.rows("m") == [{"Id": "lee", "Name": "lee"}]


def rows_in_any_order(make_world, source, story, *, match=False):
    """As `key=name`. A name is its event's second."""
    files = mapped("m", source, {"Name": "name", "Email": "email"}, PAYING)
    files["m.yaml"] = files["m.yaml"].replace("key: Id", "matchOn: Email" if match else "key: Id")
    world, orders = with_firms(make_world, files), list(permutations(range(len(story))))

    def event(second, n):
        who, firm, key = story[second].split()
        if firm == "-":
            return happened(second + 3, f"{key}.deleted", id=f"{who}{n}")
        data = {"id": f"{who}{n}", "email": f"{key}{n}", "sku": f"{key}{n}", "name": str(second), "firm": firm}
        if "variants" in source:
            return happened(second + 3, "product.updated", id=f"p{n}", variants=[] if key == "-" else [data])
        return happened(second + 3, "user.updated", **data)

    for step in range(len(story)):
        for n, order in enumerate(orders):
            world.post("app", event(order[step], n))
        world.settle()
    rows = [(row["Email"], row["Name"]) for row in world.rows("m")]
    return {" ".join(sorted(f"{key[0]}={name}" for key, name in rows if key[1:] == str(n))) for n in range(len(orders))}


REMOVING = ", onRemoved: delete, deleteOn: [product.deleted]"


@pytest.mark.parametrize("source", [VARIANTS + REMOVING, VARIANTS.replace(", key: sku, id: id", "") + REMOVING])
@pytest.mark.parametrize(
    ("story", "rows"),
    [
        (["x good a", "x gone a"], "a=1"),
        (["x good a", "x good -", "x gone a"], ""),
        (["x good a", "p - product", "x gone a"], ""),
        (["x good a", "x gone a", "x good -"], ""),
    ],
)
def test_an_item_updates_its_own_row(make_world, source, story, rows):
    assert rows_in_any_order(make_world, source, story) == {rows}


@pytest.mark.parametrize("match", [False, True])
@pytest.mark.parametrize(
    ("story", "rows"),
    [
        (["kim good a", "kim gone a"], "a=1"),
        (["kim good a", "kim good b", "kim gone b"], "b=2"),
        (["kim good a", "kim - user", "kim gone a"], ""),
        (["kim good a", "lee good a", "kim gone a", "lee - user"], "a=2"),
        (["kim good a", "lee good a", "kim gone a", "kim - user"], "a=1"),
        (["kim good a", "lee good b", "kim gone b"], "a=0 b=1"),
    ],
)
def test_so_does_one_whose_key_may_change_or_is_shared_unless_it_changes_that(make_world, match, story, rows):
    assert rows_in_any_order(make_world, USERS if match else f"{USERS}, key: email", story, match=match) == {rows}


@pytest.mark.parametrize("source", [f"{USERS}, key: email", VARIANTS + REMOVING])
def test_a_change_of_key_that_comes_after_it_does_not_take_it_back(make_world, source):
    assert rows_in_any_order(make_world, source, ["kim good a", "kim good b", "kim gone a"]) == {"b=1", "a=2"}


@pytest.mark.parametrize("source", [f"{USERS}, key: email", VARIANTS])
def test_one_that_changes_its_key_is_held_back_and_warns(make_world, source):
    world = with_firms(make_world, mapped("m", source, {"Name": "name"}, PAYING))
    for second, firm, key in ((3, "good", "a"), (4, "gone", "b")):
        listing = happened(
            second, "product.updated", id="p", variants=[{"id": 1, "sku": key, "name": "kim", "firm": firm}]
        )
        world.deliver("app", listing if source == VARIANTS else user(second, "kim", firm, key))
    assert column(world, "m", "Name") == {"a": "kim"}
    assert [codes(run).count("filter_in_doubt") for run in world.runs(mapping="m")] == [0, 1]


@pytest.mark.parametrize("on_filtered", ["keep", "update", "delete"])
@pytest.mark.parametrize("test", ["equals, value: paid", "notEquals, value: test", "notIn, value: [test]"])
def test_whatever_the_test_it_makes_no_row_and_warns(make_world, on_filtered, test):
    more = f"{PAYING.replace('equals, value: paid', test)}\nonFiltered: {on_filtered}"
    world = with_firms(make_world, mapped("m", USERS, {"Name": "firm"}, more))
    world.deliver("app", user(3, "kim", "good"), user(4, "kim", "gone"), user(5, "lee", "gone"))
    assert column(world, "m", "Name") == {"kim": "gone"}
    assert sorted(codes(run).count("filter_in_doubt") for run in world.runs(mapping="m")) == [0, 1, 1]


@pytest.mark.parametrize(("group", "name", "rows"), [("any", "kim", ["kim"]), ("all", "lee", [])])
def test_a_filter_that_its_other_members_settle_is_in_no_doubt(make_world, group, name, rows):
    members = f"[{{field: name, op: equals, value: {name}}}, {PAYING.removeprefix('filters: [')}"
    world = with_firms(make_world, mapped("m", USERS, {"Name": "name"}, f"filters: [{{{group}: {members}}}]"))
    world.deliver("app", user(3, "kim", "gone"))
    (run,) = world.runs(mapping="m")
    assert (list(column(world, "m", "Name")), "filter_in_doubt" in codes(run)) == (rows, False)


def test_of_several_ids_a_living_one_settles_contains(make_world):
    world = with_firms(make_world, mapped("m", USERS, {"Name": "name"}, PAYING.replace("op: equals", "op: contains")))
    world.deliver("app", user(3, "kim", ["good", "gone"]))
    assert column(world, "m", "Name") == {"kim": "kim"}


@pytest.mark.parametrize("on_filtered", ["keep", "delete"])
def test_doubt_does_not_hide_another_filters_error(make_world, on_filtered):
    filters = (
        f"{PAYING[:-1]}, {{field: email, steps: [toNumber], op: greaterThan, value: 0}}]\nonFiltered: {on_filtered}"
    )
    world = with_firms(make_world, mapped("m", USERS, {"Name": "email"}, filters))
    world.deliver("app", user(3, "kim", "good", "1"), user(5, "kim", "gone", "junk"))
    assert (column(world, "m", "Name"), world.statuses(mapping="m")) == ({"kim": "1"}, ["delivered", "failed"])


def test_a_first_list_with_no_key_fails_for_that(make_world):
    world = with_firms(make_world, mapped("m", VARIANTS + REMOVING, {"Name": "name"}, PAYING))
    world.deliver("app", happened(3, "product.updated", id="p", variants=[{"id": 1, "firm": "good"}]))
    assert [codes(run) for run in world.runs(mapping="m")] == [["missing_key"]]
