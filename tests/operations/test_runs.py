from hookmap_tools.operations.runs.history import Follower, RunFilter
from tests.support.tables import CONNECTIONS, mapped
from tests.support.world import body, charge, stripe_event

FIX = (
    "{from: status, required: true}",
    "{from: status, steps: [{lookup: {mapping: {Paused: Pending}, onMissing: keep}}]}",
)


def busy_world(make_world):
    world = make_world("payments", "customers")
    for number, status in enumerate(["succeeded", "Paused", "Paused", "Held", "failed"]):
        world.post("stripe", charge(f"ch_{number}", status=status))
    world.post("stripe", stripe_event("customer.created", {"id": "cus_1", "name": "\x1b[2J[bold]Kim"}))
    world.post("stripe", stripe_event("payout.paid", {"id": "po_1"}))
    world.settle()
    return world


def test_runs_are_filtered_and_paged_with_no_scan(make_world, cli):
    world = busy_world(make_world)
    operations = set()
    world.store.aws.dynamodb.meta.events.register("before-call.*.*", lambda model, **_: operations.add(model.name))

    def keys(*arguments):
        return sorted(line["key"] or "-" for line in cli(world, "runs", "--json", *arguments).lines)

    assert keys("--mapping", "customers") == ["cus_1"]
    assert keys("--status", "failed") == keys("--code", "no_such_option") == ["ch_1", "ch_2", "ch_3"]
    assert (keys("--key", "ch_4"), keys("--status", "unmatched")) == (["ch_4"], ["-"])
    assert keys("--since", "2030-01-01") == keys("--until", "2020-01-01") == []
    pages, cursor = [], []
    while cursor is not None:
        ran = cli(world, "runs", "--json", "--limit", 2, *cursor)
        pages += [line["id"] for line in ran.lines]
        cursor = ran.err.split()[-2:] if ran.err else None
    assert len(pages) == len(set(pages)) == 7
    assert operations == {"GetItem", "Query"}


def test_following_gives_each_change_once(make_world):
    world = make_world("payments")
    world.deliver("stripe", charge("ch_before"))
    follower = Follower(world.stack, RunFilter())
    world.deliver("stripe", charge("ch_after"))
    assert ([run.key for run in follower.poll()], follower.poll()) == (["ch_after"], [])


def test_a_run_shows_raw_and_written_values_in_the_users_zone(make_world, cli):
    world = busy_world(make_world)
    assert cli(world, "profile", "--timezone", "asia/tokyo").out == "Times are shown in Asia/Tokyo.\n"
    run = world.runs(key="ch_0")[0]
    shown = cli(world, "runs", "show", run.id).out
    assert ["Amount", "amount", "4900", "49.00", "written"] in [line.split() for line in shown.splitlines()]
    assert "2025-06-16 00:06:41 JST" in shown
    assert run.url in shown
    customer = cli(world, "runs", "show", world.runs(key="cus_1")[0].id).out
    assert "\x1b" not in customer
    assert "[bold]Kim" in customer
    assert cli(world, "runs", "show", "nope").code == cli(world, "profile", "--timezone", "Mars").code == 2


def test_history_says_which_zone_was_assumed(make_world, cli):
    world = make_world("orders")
    world.deliver("shop", body("webhook-order-placed"))
    shown = cli(world, "runs", "show", world.runs()[0].id).out
    assert "zone_assumed" in shown
    assert "Europe/Berlin" in shown


def test_failures_are_grouped_previewed_and_replayed(make_world, cli):
    world = busy_world(make_world)
    titles = [line for line in cli(world, "failures").out.splitlines() if "has no option" in line]
    assert titles == ["2 records: Status has no option 'Paused'", "1 record: Status has no option 'Held'"]
    world.edit("payments", *FIX)
    writes = len(world.writes("airtable"))
    predictions = {line["key"]: line for line in cli(world, "replay", "--all", "--dry-run", "--json").lines}
    assert {key: line["after"] for key, line in predictions.items()} == {
        "ch_1": "delivered",
        "ch_2": "delivered",
        "ch_3": "failed",
    }
    assert {"name": "Status", "after": "Pending", "written": True} in predictions["ch_1"]["fields"]
    assert {line["after"] for line in cli(world, "replay", "--all", "--dry-run", "--original", "--json").lines} == {
        "failed"
    }
    assert len(world.writes("airtable")) == writes

    ran = cli(world, "replay", "--mapping", "payments")
    assert ran.code == 1
    assert "2 delivered, 1 failed" in ran.out
    assert [message["key"] for message in world.failures_queue()] == ["ch_3"]
    assert cli(world, "discard", "--all").out == "Discarded 1 record.\n"
    assert (cli(world, "failures").out, world.failures_queue()) == ("No failures.\n", [])


def test_a_dry_run_knows_what_newer_events_have_overtaken(make_world, cli):
    world = make_world("payments")
    world.deliver("stripe", charge(status="Paused", created=1_750_000_001), charge(created=1_750_000_002))
    world.edit("payments", *FIX)
    assert [line["after"] for line in cli(world, "replay", "--all", "--dry-run", "--json").lines] == ["stale"]


def test_an_interrupted_replay_carries_on_and_writes_each_record_once(make_world, cli, monkeypatch):
    world = busy_world(make_world)
    world.edit("payments", FIX[0], "{value: Pending}")
    monkeypatch.setattr("hookmap_tools.operations.runs.replay._PIECE", 1)
    with monkeypatch.context() as interrupted:
        interrupted.setattr("hookmap.pipeline.replay.enqueue", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        assert cli(world, "replay", "--all").code == 130
    assert cli(world, "replay", "--all", "--json").lines == [{"replayed": 2, "skipped": 0, "delivered": 2}]
    world.settle()
    assert (len(world.rows("payments")), world.failures_queue()) == (5, [])


def test_a_replay_counts_its_warnings(make_world, cli):
    world = make_world(files=CONNECTIONS | mapped("notes", "connection: app", {"Text": "text"}))
    world.deliver("app", {"id": 1}, {"id": 2}, {"id": 3, "text": "x"})
    ran = cli(world, "replay", *(run.id for run in world.runs()))
    assert ran.out.splitlines()[1:] == [
        "2 records had the warning nothing_to_write. To list them: hookmap runs --code nothing_to_write"
    ]


def test_a_replay_says_what_a_pause_holds(make_world, cli):
    world = busy_world(make_world)
    assert cli(world, "pause", "payments", "--json").lines == [{"mapping": "payments", "paused": True, "held": 0}]
    assert "3 held.\nHeld ones go out when" in cli(world, "replay", "--all").out
    assert cli(world, "replay", "--all", "--json").lines == [{"replayed": 0, "skipped": 0}]


def test_a_choice_of_runs_is_never_half_ignored(make_world, cli):
    world = busy_world(make_world)
    assert cli(world, "discard", world.runs(status="failed")[0].id, "--mapping", "customers").code == 2
    assert cli(world, "replay", "--status", "unmatched", "--mapping", "payments").code == 2
    assert len(cli(world, "replay", "--status", "unmatched", "--dry-run", "--json").lines) == 1


def test_a_time_beyond_all_history_is_no_crash(make_world, cli):
    world = busy_world(make_world)
    assert len(cli(world, "failures", "--since", "999999w", "--json").lines) == 3
    assert cli(world, "failures", "--since", "9999-12-31T23:59-12:00", "--json").lines == []
    assert cli(world, "runs", "--since", "0001-01-01").code == 2


def test_bodies_that_are_unreadable_in_different_ways_are_different_causes(make_world, cli):
    world = make_world("payments")
    world.deliver("stripe", b'{"id": x}', b'{"ids": x}', b"[" * 500 + b"]" * 500)
    assert cli(world, "failures").out.endswith("3 failed records, 2 causes.\n")


AMOUNTS = """\
source: {connection: shop, events: [order]}
destination: {connection: backend, path: /orders}
fields: {Amount: {from: total, steps: [toNumber]}}
"""


def bad_amounts(make_world):
    world = make_world(files={"orders.yaml": AMOUNTS})
    world.deliver("shop", *({"type": "order", "id": total, "ref": "r", "total": total} for total in ("N/A", "free")))
    return world


def test_failures_shows_each_value_with_its_run_and_a_discard_can_be_undone(make_world, cli):
    world = bad_amounts(make_world)
    first, second = world.runs()
    listed = cli(world, "failures").out
    assert listed.startswith("2 records: Amount: not a number\n")
    places = [listed.index(text) for text in ('value: "free"', second.id, 'value: "N/A"', first.id)]
    assert places == sorted(places)

    assert f"hookmap discard --undo {first.id}" in cli(world, "discard", first.id).err
    assert (cli(world, "discard", "--undo").code, world.statuses(key="N/A")) == (2, ["discarded"])
    assert cli(world, "discard", "--undo", "--all").out == "Restored 1 record.\n"
    assert world.statuses() == ["failed"] * 2


def test_a_held_backlog_is_discarded_and_the_failures_stay(make_world, cli):
    world = bad_amounts(make_world)
    cli(world, "pause", "orders")
    world.deliver("shop", {"type": "order", "id": "held", "total": 5})
    assert cli(world, "discard", "--mapping", "orders", "--waiting").out == "Discarded 1 record.\n"
    cli(world, "resume", "orders")
    world.settle()
    assert (sorted(world.statuses()), list(world.rows("orders"))) == (["discarded", "failed", "failed"], [])


def test_a_replay_that_fails_under_a_new_key_says_so(make_world, cli):
    world = bad_amounts(make_world)
    world.edit("orders", "[order]", "[order], key: ref")
    ran = cli(world, "replay", "--all", "--json")
    assert (ran.code, ran.lines[0]["rerouted_to"]) == (1, {"failed": 2})


def test_a_schema_warning_is_dismissed_by_the_command_that_it_prints(make_world, cli):
    world = make_world(files={"orders.yaml": AMOUNTS})
    world.deliver("shop", {"type": "order", "id": 1, "total": 5}, {"type": "order", "id": 2, "total": "5"})
    command = cli(world, "schema", "changes").out.partition("harmless: hookmap ")[2].splitlines()[0]
    assert cli(world, *command.split()).out == "Dismissed 1 warning.\n"
    assert cli(world, "schema", "changes", "--open").out == "No open changes.\n"
