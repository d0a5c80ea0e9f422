"""What the destinations should hold, worked out from the story in its true order with none of hookmap's code."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, groupby, permutations, product

from tests.faults import account_model

_RULED = ("task", "page", "widget", "line")


@dataclass
class Expected:
    """Of one key in one table."""

    choices: list[list]
    """The rows under that key. There are several choices only where the rules leave the outcome to arrival."""
    tie_decides: bool = False


def _plain(record, names=("qty", "title", "score")):
    return {name: record[name] for name in names if name in record}


def _apply_rules(row, record, creates):
    row.update(_plain(record))
    if "status" in record:
        row["status"] = record["status"].replace("Paused", "Open")
    row.setdefault("status", "New")
    # A Stripe object leaves nothing out, so with no status, no case holds.
    row["label"] = {"Done": "Finished", "Paused": f"{record['id']} waits"}.get(record.get("status"))
    if "owner" in record:
        row["owner"] = None if record["owner"] == "nobody@example.com" else record["owner"]
    if "note" in record:
        row.setdefault("note", record["note"])
    if creates and "origin" in record:
        row["origin"] = record["origin"]


def _one_record(events):
    row, made, kind = {}, False, events[0].kind
    for happening in events:
        record = happening.record
        if happening.verb == "deleted":
            row, made = {}, False
        elif kind in _RULED and happening.verb != "rated":
            passes = kind != "page" or record["qty"] > 0
            _apply_rules(row, record, passes and not made)
            made = made or passes
        else:
            cells = _plain(record) | ({"note": record["status"]} if kind == "invoice" else {})
            row.update(cells | _plain(record, ["customer"]))
            has_value = any(value is not None for value in cells.values())
            made = made or has_value or kind in ("lead", "order")  # Those two map their address and their id.
    return {(f"{kind}s", _subject(events[0])): row} if made else {}


def _variants(events):
    rows, lists = {}, {}
    for happening in events:
        listed = {variant["id"]: variant for variant in happening.record.get("variants", ())}
        lists[happening.record["id"]] = listed
        rows |= {key: _plain(variant) for key, variant in listed.items()}
        rows = {key: row for key, row in rows.items() if row["qty"] and any(key in one for one in lists.values())}
    return {("variants", key): row for key, row in rows.items()}


def _contacts(events):
    rows = defaultdict(dict)
    for record in (happening.record for happening in events):
        if "newObjectId" in record:
            rows[record["newObjectId"]] = rows.pop(*record["mergedObjectIds"], {}) | rows.pop(record["objectId"], {})
        else:
            rows[record["objectId"]][record["propertyName"]] = record["propertyValue"]
    return {("contacts", str(key)): row for key, row in rows.items()}


def _signups(events):
    rows = defaultdict(dict)
    for record in (happening.record for happening in events):
        rows["companies", record["company"]].update(_plain(record))
        rows["signups", record["id"]].update(_plain(record), company=record["company"])
    return rows


_PLAYS = {
    "product": _variants,
    "contact": _contacts,
    "signup": _signups,
    "subscription": account_model.subscribers,
    "bill": account_model.subscribers,
    "member": account_model.members,
    "seat": account_model.seats,
    "payer": account_model.payers,
    "stock": account_model.stock,
}


def _tables(events):
    """By table and key, the row that these events leave in this order."""
    kind = events[0].kind
    play = _PLAYS.get(kind, _one_record)
    rows = {
        (table, key): {"key": key} | {name: value for name, value in row.items() if value is not None}
        for (table, key), row in play(events).items()
    }
    if kind == "task":
        rows |= {("task-messages", key): [f"{key} {row.get('title', '')}".strip()] for (_, key), row in rows.items()}
    return rows


def _subject(happening):
    if happening.kind in ("subscription", "bill"):
        return happening.record["customer"]
    if happening.kind in ("product", "contact"):
        return None
    return happening.record["email" if happening.kind == "lead" else "id"]


def _histories(story):
    """The events of each record, or of records that cannot be told apart, with each mode on its own."""
    for life in (*story.lives, story.afterwards):
        histories = defaultdict(list)
        for happening in life:
            if happening.kind != "unheard":
                histories[_subject(happening), happening.live].append(happening)
        yield from histories.values()


def _ties(events):
    return [list(tied) for _, tied in groupby(events, key=lambda happening: happening.moment)]


def left_to_arrival(story):
    """By event id, the ids of the events that nothing else puts before or after it."""
    ties = ({one.id for one in tied} for events in _histories(story) for tied in _ties(events))
    return {one: tied - {one} for tied in ties for one in tied}


def linked_only_by_others(story):
    """By event id, those of its chain that are not next to it. Only arrival orders them until the rest has come."""
    chains = [events for events in _histories(story) if events[0].kind == "seat"]
    return {
        one.id: {other.id for other in events if other.time == one.time and abs(other.step[1] - one.step[1]) > 1}
        for events in chains
        for one in events
    }


def _posts(events):
    """Slack's `post` and `thread` show every event."""
    key, kind = _subject(events[0]), events[0].kind
    said = sorted(f"{key} {one.id}" for one in events if one.verb != "deleted")
    if kind == "page":
        yield ("page-threads", key), Expected([[said]])
    if kind == "order":
        yield ("order-posts", key), Expected([[[text] for text in said]])


def _titles(events):
    return [one.record["title"] for one in events if one.verb != "deleted"]


def _current_at(time, events):
    """The record's newest at the end of that second, or of its first. Any of a tie may have been."""
    return _ties(one for one in events if one.time <= max(time, events[0].time))[-1]


def _with_customer(row, events, customers, wanted, *, settled):
    """The rows that are right once the link and the lookup of the customer's title are counted in."""

    named = row["customer"]
    unlinked = {name: value for name, value in row.items() if name != "customer"}
    if ("customers", named) in wanted:
        newest = [rows[0]["title"] for rows in wanted["customers", named].choices]
        read = newest if settled else _titles(_current_at(events[-1].time, customers[named]))
        return [row | {"origin": title} for title in read]
    if settled or named not in customers:
        return [unlinked]
    # The customer was deleted, before or after it was read. In the first case the cell has no value.
    return [unlinked, *(unlinked | {"origin": title} for title in _titles(customers[named]))]


def expected(story):
    """By table and key, in the form of `judge.holdings`. Any other key should have no row."""
    wanted, histories = {}, sorted(_histories(story), key=lambda events: events[0].kind != "customer")
    customers = {_subject(events[0]): events for events in histories if events[0].kind == "customer"}
    live = {_subject(events[0]) for events in histories if events[0].live}
    afterwards = {happening.id for happening in story.afterwards}
    for events in histories:
        if not events[0].live and _subject(events[0]) in live:
            continue
        orders = [list(chain(*order)) for order in product(*map(permutations, _ties(events)))]
        outcomes = list(map(_tables, orders))
        for place in dict.fromkeys(chain(*outcomes)):
            rows = list({repr(outcome.get(place)): outcome.get(place) for outcome in outcomes}.values())
            tie_decides = any(row != rows[0] for row in rows)
            if place[0] in ("invoices", "tickets"):
                settled = events[0].id in afterwards
                rows = [one for row in rows for one in _with_customer(row, events, customers, wanted, settled=settled)]
            wanted[place] = Expected([[row] if row else [] for row in rows], tie_decides)
        wanted.update(_posts(events))
    return wanted
