"""Looks at a finished run from outside. Each check gives its complaints."""

import re
from collections import Counter, defaultdict

from tests.faults import model
from tests.faults.mappings import PEOPLE

_EVENT_ID = re.compile("evt_[0-9a-f]{16}")
_EMAILS = {person: email for people in PEOPLE.values() for email, person in people.items()}


def holdings(world):
    """By mapping, its rows without the ids that the app gave them. A Slack thread is the sorted list of its texts."""
    for app in world.apps.values():
        app.land_late_writes()
    linked = [name for name in ("customers", "companies") if name in world.project.mappings]
    keys = {row_id: row["key"] for name in linked for row_id, row in world.rows_by_id(name).items()}

    def cell(name, value):
        if name in ("owner", "customer", "company"):
            (one,) = value if isinstance(value, list) else [value]
            return keys.get(one) or _EMAILS.get(one, one)
        return int(value) if name in ("qty", "score") else value

    def comparable(row):
        if "text" in row:
            return sorted(one["text"].strip() for one in (row, *row.get("replies", ())))
        return {"key" if name == "email" else name: cell(name, value) for name, value in row.items()}

    shown = [name for name in world.project.mappings if name != "task-scores"]
    return {name: [comparable(row) for row in world.rows(name)] for name in shown}


def wrong_rows(world, story):
    held, wanted = defaultdict(list), model.expected(story)
    for table, rows in holdings(world).items():
        for row in rows:
            held[table, row[0].split()[0] if isinstance(row, list) else row["key"]].append(row)
    for place in sorted({*held, *wanted}):
        choices = wanted[place].choices if place in wanted else [[]]
        if sorted(held[place], key=str) not in choices:
            yield f"wrong row in {place[0]}: {held[place]}, and not {' or '.join(map(str, choices))}"


def wrong_warnings(world, story):
    """A row that a tie has decided says so in a run, and no run says so of two events that something else orders."""
    rivals, warned = model.left_to_arrival(story) | model.linked_only_by_others(story), set()
    addresses = {one.record["id"]: one.record["email"] for one in story.happenings if one.kind == "lead"}
    for run in world.runs():
        for problem in run.problems:
            if problem.code == "ordered_by_arrival":
                warned.add((run.mapping.replace("task-scores", "tasks"), addresses.get(run.key, run.key)))
                *_, one, other = run.event_id, *_EVENT_ID.findall(problem.message)
                if other not in rivals.get(one, ()):
                    yield f"needless warning in {run.mapping} for {run.key}: {run.event_id}: {problem.message}"
    for (table, key), wanted in model.expected(story).items():
        if wanted.tie_decides and (table, key) not in warned:
            yield f"no warning in {table} for {key}, which only arrival could settle"


def replaced_rows(world, story):
    """A changed key stays on its row. A new row would hold the same, but not what people had typed or linked."""
    payers = {one.id: one.record["id"] for one in story.happenings if one.kind == "payer"}
    deleted = {one.record["id"] for one in story.happenings if one.kind == "payer" and one.verb == "deleted"}
    rows = defaultdict(set)
    for run in world.runs(mapping="payers"):
        for event_id in _EVENT_ID.findall(run.event_id) if run.record_id else ():
            rows[payers[event_id]].add(run.record_id)
    yield from (f"{key} has had {len(ids)} rows" for key, ids in rows.items() if len(ids) > 1 and key not in deleted)
    steady = {sku: variant for life in story.lives if life[0].kind == "stock" for sku, variant in _steady_skus(life)}
    rows = {
        (steady[run.key], run.record_id) for run in world.runs(mapping="stock") if run.key in steady and run.record_id
    }
    counts = Counter(variant for variant, _ in rows)
    yield from (f"{variant} has had {count} rows" for variant, count in counts.items() if count > 1)


def _steady_skus(life):
    """Those of the variants that are in every list, and that no other variant has ever had, each with its variant."""
    lists = [one.record.get("variants", ()) for one in life]
    steady = set.intersection(*({variant["id"] for variant in listed} for listed in lists))
    variants = (variant for listed in lists for variant in listed if variant["id"] in steady)
    return [(one["sku"], one["id"]) for one in variants if one["sku"].startswith(f"{one['id']}_")]


def unsettled_events(world, happenings, *, may_fail):
    """Every event has a final run under each mapping that listens to it, or else a failure with a reason."""
    runs = world.runs()
    final = {"delivered", "filtered", "stale", "unmatched", *["failed"] * may_fail}
    yield from (
        f"{run.mapping} left {run.event_id} {run.status}: {run.problems}" for run in runs if run.status not in final
    )
    yield from (f"{run.id} failed for no reason" for run in runs if run.status == "failed" and not run.problems)
    seen = {(event_id, run.mapping) for run in runs for event_id in _EVENT_ID.findall(run.event_id)}
    # An event that kills its workers fails whole, and is known by its stored body.
    unread = [world.store.arrivals.get(run.arrival_id) for run in runs if not run.event_id]
    failed_whole = [f"{arrival.headers} {arrival.with_body(world.store.bucket)}" for arrival in unread]
    for one in happenings:
        listeners = [
            name
            for name, mapping in world.project.mappings.items()
            if mapping.data["source"]["connection"] == one.connection and mapping.plan.listens(one.type)
        ]
        for name in listeners or [""]:
            if (one.id, name) not in seen and not any(one.id in text for text in failed_whole):
                yield f"{one.id} has no run under {name or 'no mapping'}"


def queue_mismatches(world):
    failed = Counter((run.id, run.revision) for run in world.runs(status="failed"))
    queued = Counter((message["run"], message["revision"]) for message in world.failures_queue())
    yield from (f"the failures queue lacks {run}" for run in failed - queued)
    yield from (f"the failures queue has too many of {run}" for run in queued - failed)


def earned_429s(world):
    told = set(world.chaos.told_to_refuse)
    for name, app in world.apps.items():
        for call in app.calls:
            if call.status == 429 and (name, call.time) not in told:
                yield f"{name} answered {call.method} {call.url} with 429 at {call.time:.3f}"


def unfired_faults(chaos):
    yield from (f"{fault} never fired in {where}" for (where, fault), times in chaos.fired.items() if not times)
    for kind, crash in chaos.spared():
        yield f"{crash} never fired at {' '.join(kind)}"
